//! Calls: of parameters, of definitions, and of transforms in Rust.

use super::{Compiled, Compiler, Frame, Layer, Place};
use crate::engine::*;
use crate::syntax::{self, Def, Expr, ExprKind, Name};
use crate::{Error, Result, Source, Span};

impl<'a> Compiler<'a> {
    pub(super) fn call(&mut self, name: &Name, args: &[Expr], span: &Span, place: &Place) -> Result<Compiled> {
        if let Some((script, frame)) = parameter(name, place) {
            if !args.is_empty() {
                return Err(Error::script(format_args!("the parameter `{}` takes no arguments", name.text)));
            }
            return self.compile(script, &Place { frame, ..*place });
        }
        let Some((transform, layer)) = self.find(name, place) else {
            return Err(unknown(name, self.defs.keys().copied(), self.registry));
        };
        check_count(transform, args.len())?;
        match &transform.implementation {
            Implementation::Definition(def) => {
                self.expand(def, &Frame { transform, layer, args, span, caller: place.frame }, place)
            }
            Implementation::Generator(generator) => {
                let mut arguments = self.arguments(transform, args, span, place)?;
                let body = generator(&mut arguments)?;
                self.pattern_bytes = arguments.pattern_bytes;
                self.link(transform, body, arguments, place).map(Compiled::Chain)
            }
        }
    }

    fn find(&self, name: &Name, place: &Place) -> Option<(&'a Transform, Layer)> {
        let sees = place.frame.map_or(Layer::Script, |frame| frame.layer);
        let (name, registry) = (name.text.as_str(), self.registry);
        let (added, built_in) = (registry.added(name), registry.built_in(name));
        let layers = [(self.defs.get(name).copied(), Layer::Script), (added, Layer::Added), (built_in, Layer::BuiltIn)];
        layers.into_iter().find_map(|(transform, layer)| Some((transform.filter(|_| layer <= sees)?, layer)))
    }

    /// The arguments of `expr`, if it calls one of these built-ins.
    pub(super) fn built_in_call<'e>(&self, expr: &'e Expr, names: &[&str], place: &Place) -> Option<&'e [Expr]> {
        let ExprKind::Call(name, args) = &expr.kind else { return None };
        let called = names.contains(&name.text.as_str()) && parameter(name, place).is_none();
        (called && self.find(name, place)?.1 == Layer::BuiltIn).then_some(args)
    }

    pub(super) fn is_if_last(&self, expr: &Expr, place: &Place) -> bool {
        let is_last = |arg| self.built_in_call(arg, &["last"], place).is_some_and(<[_]>::is_empty);
        matches!(self.built_in_call(expr, &["if", "where"], place), Some([arg]) if is_last(arg))
    }

    fn expand(&mut self, def: &Def, frame: &Frame, place: &Place) -> Result<Compiled> {
        let mut callers = std::iter::successors(frame.caller, |caller| caller.caller);
        if callers.clone().any(|caller| std::ptr::eq(caller.transform, frame.transform)) {
            return Err(recursive(&def.name.text));
        }
        let limit = self.options.limits.script_depth;
        if callers.nth(limit - 1).is_some() {
            return Err(Error::script(format_args!("definitions nest deeper than the limit of {limit} levels")));
        }
        let compiled = self.compile(&def.body, &Place { frame: Some(frame), expanded: true, ..*place })?;
        if frame.transform.output_schema.allows_all() {
            return Ok(compiled);
        }
        let mut links = compiled.into_chain(frame.span)?.into_links();
        links.push(check(&def.name.text, &frame.transform.output_schema, frame.span));
        Ok(Compiled::Chain(Chain::new(links)))
    }

    fn arguments<'s>(
        &mut self,
        transform: &Transform,
        args: &[Expr],
        span: &'s Span,
        place: &Place,
    ) -> Result<Arguments<'s>>
    where
        'a: 's,
    {
        match transform.needs {
            Some(binding) if !place.has(binding) => return Err(unbound(binding)),
            _ => {}
        }
        let mut given = Vec::new();
        for (position, arg) in args.iter().enumerate() {
            let argument = &transform.arguments[position.min(transform.arguments.len() - 1)];
            given.push((self.argument(argument, arg, place)?, place.shown(&arg.span).clone()));
        }
        for argument in transform.arguments.iter().skip(args.len()) {
            let Some(default) = &argument.default else { break };
            let default = syntax::parse(&Source::new(&*argument.name, &**default), &self.options.limits)?.body;
            let default =
                default.ok_or_else(|| Error::script(format_args!("`{}` has an empty default", argument.name)))?;
            let frame = Frame { transform, layer: Layer::BuiltIn, args: &[], span, caller: None };
            given.push((self.argument(argument, &default, &Place { frame: Some(&frame), ..*place })?, span.clone()));
        }
        let (facts, usage) = declared(transform, span);
        Ok(Arguments {
            given,
            options: self.options,
            span,
            serial: self.stages as u64,
            facts,
            usage,
            in_pipe: place.in_pipe,
            pattern_bytes: self.pattern_bytes,
        })
    }

    fn argument(&mut self, argument: &Argument, arg: &Expr, place: &Place) -> Result<Given> {
        let inside = Place {
            in_pipe: true,
            has_key: place.has_key || argument.binds == Some(Binding::Key),
            has_acc: place.has_acc || argument.binds == Some(Binding::Acc),
            ..*place
        };
        Ok(match argument.kind {
            ArgumentKind::Constant => Given::Constant(self.constant(arg, place)?),
            ArgumentKind::Value => Given::Value(self.value(arg, place)?.into_chain(place.shown(&arg.span))?),
            ArgumentKind::Pipe => Given::Pipe(self.chain(arg, &inside)?),
        })
    }

    fn link(&mut self, transform: &Transform, body: Body, arguments: Arguments, place: &Place) -> Result<Chain> {
        let Arguments { given, span, facts, usage, .. } = arguments;
        if transform.data_use == DataUse::Passes && facts.one_to_one && facts.stateless && given.is_empty() {
            return Ok(Chain::default());
        }
        let named = usage.fields().named.into_iter().map(|(name, _)| (name, place.shown(span).clone()));
        self.notes.fields.extend(named);
        let value = |(given, _)| if let Given::Value(chain) = given { Some(chain) } else { None };
        let link = Link::new(body, given.into_iter().filter_map(value).collect(), facts, usage, span.clone());
        let checks_input = transform.custom && !transform.input_schema.allows_all();
        let input = checks_input.then(|| check(&transform.name, &transform.input_schema, span));
        Ok(Chain::new(input.into_iter().chain([link.promising(&transform.name, &transform.output_schema)]).collect()))
    }
}

/// The script that a parameter of the enclosing definition stands for, and the frame that it was written in.
fn parameter<'p>(name: &Name, place: &Place<'p>) -> Option<(&'p Expr, Option<&'p Frame<'p>>)> {
    let frame = place.frame?;
    let Implementation::Definition(def) = &frame.transform.implementation else { return None };
    let position = def.params.iter().position(|(param, _)| param.text == name.text)?;
    match frame.args.get(position) {
        Some(arg) => Some((arg, frame.caller)),
        // A default sees only the parameters before it, so it cannot lead back to itself.
        None if def.params[..=position]
            .iter()
            .any(|(_, default)| default.as_ref().is_some_and(|it| within(name, it))) =>
        {
            None
        }
        None => Some((def.params[position].1.as_ref()?, Some(frame))),
    }
}

fn within(name: &Name, expr: &Expr) -> bool {
    expr.span.range.contains(&name.span.range.start)
}

pub(super) fn unknown<'n>(name: &Name, local: impl Iterator<Item = &'n str>, registry: &'n Registry) -> Error {
    Error::script(format_args!("there is no transform called `{}`", name.text))
        .with_hint(format_args!("a field is written `.{0}`, and text `\"{0}\"`", name.text))
        .with_close_name(&name.text, local.chain(registry.transforms().map(|transform| &*transform.name)))
        .with_span(&name.span)
}

pub(super) fn recursive(name: &str) -> Error {
    Error::script(format_args!("`{name}` calls itself, and definitions cannot recurse"))
}

pub(super) fn check_count(transform: &Transform, given: usize) -> Result<()> {
    let least = transform.arguments.iter().rposition(|argument| !argument.optional).map_or(0, |last| last + 1);
    let most = transform.arguments.len();
    let repeats = transform.arguments.last().is_some_and(|argument| argument.repeated);
    let wanted = match given {
        _ if given < least && (repeats || least < most) => format!("at least {least}"),
        _ if given < least => least.to_string(),
        _ if given <= most || repeats => return Ok(()),
        _ if most == 0 => "no".to_owned(),
        _ if least < most => format!("at most {most}"),
        _ => most.to_string(),
    };
    let noun = if wanted.ends_with(" 1") || wanted == "1" { "argument" } else { "arguments" };
    let error = Error::script(format_args!("`{}` takes {wanted} {noun}, but got {given}", transform.name));
    Err(match most {
        0 => error.with_hint(format_args!("it works on its input: `.field:{0}` or `.field | {0}`", transform.name)),
        _ => error.with_hint(format_args!("it is called as {}", transform.signature())),
    })
}

fn unbound(binding: Binding) -> Error {
    Error::script(match binding {
        Binding::Key => "`key` only has a value inside the pipe of `by`, `map` or `imap`",
        Binding::Acc => "`acc` only has a value inside the expression of `scan`",
    })
}

/// What a transform declares, in the compiler's terms.
fn declared(transform: &Transform, span: &Span) -> (Facts, Usage) {
    let (facts, usage) = match transform.data_use {
        DataUse::Reads => (Facts::giving(transform.output_schema.types()), Usage::whole()),
        DataUse::Ignores => (Facts::giving(transform.output_schema.types()), Usage::nothing()),
        DataUse::Passes => (Facts::PLAIN, Usage::passes()),
    };
    let facts = Facts {
        one_to_one: transform.one_to_one,
        stateless: transform.stateless && !transform.peek,
        peek: transform.peek,
        in_step: transform.one_to_one,
        strict: transform.custom,
        foreign: transform.custom,
        scoped: transform.needs.is_some(),
        reads_time: transform.reads_time.then(|| span.clone()),
        moves_time: transform.moves_time,
        accepts: transform.input_schema.types(),
        memory: transform.memory,
        ..facts
    };
    (facts, usage)
}

/// The link that holds each value to the schema of the transform `name`.
fn check(name: &str, schema: &Schema, span: &Span) -> Link {
    let facts = Facts { gives: Some(schema.types()), ..Facts::PLAIN };
    Link::new(super::shapes::identity(), Vec::new(), facts, Usage::whole(), span.clone()).promising(name, schema)
}
