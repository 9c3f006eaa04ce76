//! The scripts that wrap a node.

use std::collections::VecDeque;
use std::sync::Arc;

use super::recipe::Plugin;
use super::{Context, Scripted};
use crate::data::{Keys, Object};
use crate::pipeline::rows::{Row, Rows};
use crate::{Error, Options, Registry, Result, Script, Source, Value};

pub struct Plugins {
    /// Each plugin's `pre`, `answer` and `post`.
    layers: Vec<[Option<Scripted>; 3]>,
    /// The items that have gone in and not come out, as the node saw them, each with the answer that stands in for it.
    waiting: VecDeque<(Row, Option<Value>)>,
}

impl Plugins {
    pub fn new(plugins: &[Plugin], registry: &Registry, options: &Options) -> Result<Self> {
        let layer = |plugin: &Plugin| {
            let mut options = options.clone();
            options.variables.set_all(&plugin.arguments);
            let compile = |source: &Option<Arc<Source>>| {
                let Some(source) = source else { return Ok(None) };
                let scripted = Scripted::new(source, registry, &options)?;
                let properties = scripted.script.properties();
                if !properties.one_to_one || properties.peek {
                    let name = &source.name;
                    return Err(Error::script(format_args!("{name} must be one-to-one, without look-ahead")));
                }
                Ok(Some(scripted))
            };
            Ok([compile(&plugin.pre)?, compile(&plugin.answer)?, compile(&plugin.post)?])
        };
        Ok(Self { layers: plugins.iter().map(layer).collect::<Result<_>>()?, waiting: VecDeque::new() })
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.layers.iter().flatten().flatten().map(|scripted| &scripted.script)
    }

    /// The items that the node itself must see.
    pub fn before(&mut self, mut rows: Rows, context: &Context) -> Result<Rows> {
        let mut entered = Vec::with_capacity(rows.len());
        for [pre, answer, _] in &mut self.layers {
            if let Some(pre) = pre {
                rows = pre.apply(rows, context)?;
            }
            let Some(answer) = answer else { continue };
            let (mut inputs, mut open) = (rows.iter(), Vec::new());
            for (tag, _, answer) in answer.apply(rows.clone(), context)?.iter() {
                let input = inputs.find(|(input, ..)| input.id == tag.id);
                if answer.is_null() { open.extend(input) } else { entered.extend(input.zip(Some(Some(answer)))) }
            }
            drop(inputs);
            rows = rows.mark.rows(open);
        }
        entered.extend(rows.iter().map(|row| (row, None)));
        entered.sort_by_key(|((tag, ..), _)| tag.id);
        self.waiting.extend(entered);
        Ok(rows)
    }

    /// The node's outputs and the answers among them, through each `post`.
    pub fn after(&mut self, outputs: Rows, context: &Context) -> Result<Rows> {
        let (mut inputs, mut merged, mut given) = (Vec::new(), Vec::new(), outputs.iter().peekable());
        while let Some(((tag, time, input), answer)) =
            self.waiting.pop_front_if(|((tag, ..), _)| tag.id <= outputs.mark.settled)
        {
            inputs.push((tag.id, input));
            let own = given.next_if(|(output, ..)| output.id == tag.id);
            merged.extend(answer.map(|answer| (tag, time, answer)).or(own));
        }
        let keys = Keys::new(vec!["input".into(), "output".into()]);
        let mut rows = outputs.mark.clone().rows(merged);
        for post in self.layers.iter_mut().rev().filter_map(|[_, _, post]| post.as_mut()) {
            let mut inputs = inputs.iter();
            let pair = |(tag, time, output): Row| {
                let input = inputs.find(|(id, _)| *id == tag.id).map(|(_, input)| input.clone()).unwrap_or_default();
                (tag, time, Object::new(keys.clone(), vec![input, output]).into())
            };
            rows.mark.fields.clear();
            rows = post.apply(rows.mark.clone().rows(rows.iter().map(pair)), context)?;
        }
        Ok(rows)
    }
}
