//! What a node does to the items that reach it.

mod each;
mod http;
mod permits;
mod plugins;
mod recipe;
mod script;
mod stop;

pub use permits::Permits;
pub use recipe::{Recipe, Traits, Work};
pub use script::Scripted;
pub use stop::Stop;

use super::rows::{Emit, Row, Rows, Tag, shown};
use crate::{Error, ErrorKind, Options, Registry, Result};
use plugins::Plugins;

/// What a node may use while it runs, and where it leaves the items that fail.
pub struct Context<'a> {
    pub stop: &'a Stop,
    /// Set where requests wait side by side.
    pub permits: Option<&'a Permits>,
    /// Where an item's source found it, if that is known here.
    pub place: &'a dyn Fn(&Tag) -> Option<String>,
    /// What messages call the node.
    pub name: &'a str,
    pub tolerant: bool,
    pub set_aside: &'a std::cell::RefCell<Vec<(Row, Error)>>,
}

impl Context<'_> {
    /// Sets an item aside, or stops the run.
    pub fn fail(&self, row: Row, error: Error) -> Result<()> {
        if !self.tolerant || error.kind() != ErrorKind::Data {
            return Err(self.fatal(Some(&row.0), error));
        }
        self.set_aside.borrow_mut().push((row, error));
        Ok(())
    }

    pub fn fatal(&self, item: Option<&Tag>, error: Error) -> Error {
        let error = error.with_context(self.name);
        match item {
            Some(tag) => error.with_place((self.place)(tag).unwrap_or_else(|| format!("item {}", shown(&tag.key())))),
            None => error,
        }
    }
}

/// A node's function with its plugins, and their state.
pub struct Runner<'a> {
    work: Running<'a>,
    plugins: Option<Plugins>,
}

enum Running<'a> {
    Script(Box<Scripted>),
    Each(&'a Work),
}

impl<'a> Runner<'a> {
    pub fn new(recipe: &'a Recipe, registry: &Registry, options: &Options) -> Result<Self> {
        let work = match &recipe.work {
            Work::Script(source) => Running::Script(Box::new(Scripted::new(source, registry, options)?)),
            other => Running::Each(other),
        };
        let plugins = (!recipe.plugins.is_empty()).then(|| Plugins::new(&recipe.plugins, registry, options));
        Ok(Self { work, plugins: plugins.transpose()? })
    }

    /// Its script, if that is all there is to it.
    pub fn script(&mut self) -> Option<&mut Scripted> {
        match &mut self.work {
            Running::Script(script) if self.plugins.is_none() => Some(script),
            _ => None,
        }
    }

    /// Runs some items. The last rows that it gives carry the mark of these.
    pub fn push(&mut self, rows: Rows, context: &Context, emit: Emit) -> Result<()> {
        let mut run = |rows, emit: Emit| match &mut self.work {
            Running::Script(script) => script.push(rows, context, emit),
            Running::Each(work) => work.push(rows, context, emit),
        };
        match &mut self.plugins {
            Some(plugins) => run(plugins.before(rows, context)?, &mut |rows| emit(plugins.after(rows, context)?)),
            None => run(rows, emit),
        }
    }
}

/// Runs `function` on each item, in order. Those before a failure are passed on first.
pub fn map_rows(
    rows: &Rows,
    context: &Context,
    emit: Emit,
    mut function: impl FnMut(Row) -> Result<Option<Row>>,
) -> Result<()> {
    let mut outputs = Vec::with_capacity(rows.len());
    for row in rows.iter() {
        context.stop.check()?;
        match function(row.clone()) {
            Ok(output) => outputs.extend(output),
            Err(error) => {
                let before = row.0.id - 1;
                if let Err(error) = context.fail(row, error) {
                    return emit(rows.mark.at(before).rows(outputs)).and(Err(error));
                }
            }
        }
    }
    emit(rows.mark.clone().rows(outputs))
}
