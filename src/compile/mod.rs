//! From a script's text to a chain: names, variables, definitions, constants and types.

mod calls;
mod columns;
mod definitions;
mod examples;
mod operators;
mod shapes;
mod variables;
mod warnings;

use std::sync::Arc;

use foldhash::HashMap;

use crate::data::{Stamp, Text, Value};
use crate::engine::{Binding, Chain, Constant, Facts, Link, Notes, Scope, Transform, Usage, deeper};
use crate::limits::grouped;
use crate::syntax::{self, Expr, ExprKind, Let};
use crate::{Error, ErrorKind, Options, Registry, Result, Script, Source, Span};

pub(crate) use shapes::identity;

impl Script {
    /// Compiles a script with the transforms of `registry`.
    ///
    /// # Errors
    /// A script error, which underlines the cause.
    pub fn compile_with(source: &Arc<Source>, registry: &Registry, options: &Options) -> Result<Self> {
        let program = syntax::parse(source, &options.limits)?;
        let Some(body) = &program.body else {
            let end =
                Span { source: source.clone(), range: source.text.trim_end().len()..source.text.trim_end().len() };
            let error = Error::script("the script has nothing to run").with_span(&end);
            return Err(error.with_hint("end it with a pipe; `$` gives the input as it is"));
        };
        let defs = registry.prepare(program.defs)?;
        definitions::check(defs.values(), registry, &|name| defs.get(name).or_else(|| registry.added(name)))?;
        let own = defs.iter().map(|(name, transform)| (&**name, transform)).collect();
        let mut compiler = Compiler::new(registry, options, own, &program.lets);
        compiler.declare(&program.lets)?;
        let chain = compiler.chain(body, &Place::SCRIPT)?;
        compiler.notes.variables.sort();
        compiler.notes.variables.dedup();
        Self::new(chain, options, Arc::new(compiler.notes))
    }
}

struct Compiler<'a> {
    registry: &'a Registry,
    options: &'a Options,
    /// The script's own definitions.
    defs: HashMap<&'a str, &'a Transform>,
    lets: HashMap<&'a str, &'a Let>,
    /// The variables worked out so far; `None` while one is being worked out.
    variables: HashMap<Text, Option<Constant>>,
    notes: Notes,
    stages: usize,
    pattern_bytes: usize,
}

/// Where an expression stands.
#[derive(Clone, Copy)]
struct Place<'p> {
    /// The call of the definition that it is written in.
    frame: Option<&'p Frame<'p>>,
    /// Whether it is being compiled for a definition, and so may be compiled many times.
    expanded: bool,
    in_pipe: bool,
    has_key: bool,
    has_acc: bool,
}

/// One call of a definition.
struct Frame<'p> {
    transform: &'p Transform,
    layer: Layer,
    /// The scripts passed, which are compiled wherever their parameters stand.
    args: &'p [Expr],
    /// The call, as far as the user wrote it.
    span: &'p Span,
    caller: Option<&'p Frame<'p>>,
}

/// Where a transform was defined. Its body sees that layer and those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Layer {
    BuiltIn,
    Added,
    Script,
}

impl Place<'_> {
    const SCRIPT: Self = Self { frame: None, expanded: false, in_pipe: false, has_key: false, has_acc: false };

    fn has(&self, binding: Binding) -> bool {
        if binding == Binding::Key { self.has_key } else { self.has_acc }
    }

    /// The span to show for `span`: inside a built-in definition, that of the user's call.
    fn shown<'s>(&'s self, span: &'s Span) -> &'s Span {
        self.frame.filter(|frame| frame.layer == Layer::BuiltIn).map_or(span, |frame| frame.span)
    }
}

/// What an expression compiles to.
enum Compiled {
    Constant(Constant),
    Chain(Chain),
}

impl Compiled {
    fn into_chain(self, span: &Span) -> Result<Chain> {
        match self {
            Self::Constant(constant) => {
                Ok(Link::constant(constant.to_value().map_err(|error| error.with_span(span))?, span.clone()).into())
            }
            Self::Chain(chain) => Ok(chain),
        }
    }
}

impl<'a> Compiler<'a> {
    /// `defs` and `lets` are the script's own.
    fn new(
        registry: &'a Registry,
        options: &'a Options,
        defs: HashMap<&'a str, &'a Transform>,
        lets: &'a [Let],
    ) -> Self {
        let lets = registry.lets.iter().map(|it| &**it).chain(lets).map(|it| (it.name.text.as_str(), it)).collect();
        Self {
            registry,
            options,
            defs,
            lets,
            variables: HashMap::default(),
            notes: Notes::default(),
            stages: 0,
            pattern_bytes: 0,
        }
    }

    fn compile(&mut self, expr: &Expr, place: &Place) -> Result<Compiled> {
        let span = place.shown(&expr.span);
        if place.expanded || matches!(expr.kind, ExprKind::Call(..)) {
            self.count_stage(span)?;
        }
        self.warn_about(expr, place);
        let compiled = deeper(|| match &expr.kind {
            ExprKind::Literal(value) => Ok(Compiled::Constant(Constant::Value(value.clone()))),
            ExprKind::Duration(duration) => Ok(Compiled::Constant(Constant::Duration(*duration))),
            ExprKind::Variable(path) => self.variable(path).map(Compiled::Constant),
            ExprKind::Call(..) if self.is_if_last(expr, place) => if_last(Chain::default(), span).map(Compiled::Chain),
            ExprKind::Call(name, args) => self.call(name, args, span, place),
            ExprKind::Pipe(stages) => self.pipe(stages, place).map(Compiled::Chain),
            ExprKind::Array(items) => self.array(items, span, place),
            ExprKind::Object(members) => self.object(members, span, place),
            ExprKind::Not(operand) => self.not(operand, span, place),
            ExprKind::Negate(operand) => self.negate(operand, span, place),
            ExprKind::Operation(first, rest) => self.operation(first, rest, place),
        });
        compiled.map_err(|error| error.with_kind(ErrorKind::Script).with_span(span))
    }

    fn count_stage(&mut self, span: &Span) -> Result<()> {
        self.stages += 1;
        let limit = self.options.limits.stages;
        if self.stages > limit {
            let message =
                format!("with its definitions expanded, the script is past the limit of {} stages", grouped(limit));
            return Err(Error::script(message).with_span(span));
        }
        Ok(())
    }

    fn chain(&mut self, expr: &Expr, place: &Place) -> Result<Chain> {
        self.compile(expr, place)?.into_chain(place.shown(&expr.span))
    }

    /// Compiles a value argument, an operand or a member.
    fn value(&mut self, expr: &Expr, place: &Place) -> Result<Compiled> {
        let compiled = self.compile(expr, place)?;
        if let Compiled::Chain(chain) = &compiled
            && let Some(link) = chain.links.iter().find(|link| !link.facts.one_to_one)
        {
            let error = Error::script("a value is needed for each datapoint here, but this is not one-to-one");
            return Err(error
                .with_span(&link.span)
                .with_hint("make it a stage of its own, or use `ifelse` for a condition"));
        }
        Ok(compiled)
    }

    fn constant(&mut self, expr: &Expr, place: &Place) -> Result<Constant> {
        let span = place.shown(&expr.span);
        match self.compile(expr, place)? {
            Compiled::Constant(constant) => Ok(constant),
            Compiled::Chain(mut chain) if is_constant(&chain) => self.evaluate(&mut chain).map(Constant::Value),
            Compiled::Chain(_) => {
                Err(Error::script("a constant is needed here, but this depends on the data").with_span(span))
            }
        }
    }

    /// The value of a chain that does not depend on its input.
    fn evaluate(&self, chain: &mut Chain) -> Result<Value> {
        let mut value = Value::Null;
        let answered = chain.one(&Scope::top(&self.options.limits), &mut Stamp::default(), &Value::Null, &mut value);
        answered.map(|()| value).map_err(|error| error.with_kind(ErrorKind::Script).without_datapoint())
    }

    fn pipe(&mut self, stages: &[Expr], place: &Place) -> Result<Chain> {
        let (mut links, mut gives) = (Vec::new(), None);
        for stage in stages {
            if self.is_if_last(stage, place) {
                // Only what follows the last stage that regroups is rewritten, so a long pipe is not walked again.
                let start = links.iter().rposition(|link: &Link| !link.facts.one_to_one).map_or(0, |at| at + 1);
                let tail = Chain::new(links.split_off(start));
                links.extend(if_last(tail, place.shown(&stage.span))?.into_links());
                continue;
            }
            for link in self.chain(stage, place)?.into_links() {
                if let Some(gives) = gives.filter(|gives| !link.facts.accepts.meets(*gives)) {
                    let stage = link.span.text();
                    let message =
                        format!("the stage before `{stage}` always gives the type {gives}, which it cannot take");
                    return Err(Error::script(message).with_span(&link.span));
                }
                gives = link.facts.gives.or(gives);
                links.push(link);
            }
        }
        Ok(Chain::new(links))
    }
}

/// `chain | if last`.
fn if_last(chain: Chain, span: &Span) -> Result<Chain> {
    let mut links = chain.last_only(span)?.into_links();
    // Where a statistic does the waiting, the stage is still there for `check` to list.
    if links.last().is_some_and(|link| link.span != *span) {
        links.push(Link::new(identity(), Vec::new(), Facts::PLAIN, Usage::passes(), span.clone()));
    }
    links.last_mut().into_iter().for_each(|link| link.facts.peek = true);
    Ok(Chain::new(links))
}

fn is_constant(chain: &Chain) -> bool {
    let facts = chain.facts();
    chain.is_direct() && facts.stateless && facts.reads_time.is_none() && !facts.scoped && chain.usage().is_nothing()
}
