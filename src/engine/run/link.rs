//! One transform in a chain: its value arguments, its body, and the checks on what it gives.

use std::sync::Arc;

use super::lookahead::Zip;
use super::*;
use crate::data::{Batch, Column, Lane, Stamp, Types, Value};
use crate::engine::{Facts, Schema, Usage};
use crate::{Limits, Result, Span};

pub(crate) struct Link {
    pub(super) args: Vec<Chain>,
    /// Where [`Link::one`] puts the arguments' values. The constant ones are there from the start.
    arg_values: Vec<Value>,
    pub(super) body: Body,
    /// Holds rows back while an argument looks ahead.
    pub(super) zip: Option<Zip>,
    /// Whether the body keeps no state, whatever the arguments do.
    pub(super) pure: bool,
    /// Whether the body looks at its input, and not just at the arguments.
    pub(super) reads_input: bool,
    /// Whether the body gives nothing until its stream ends, so that it need not own its rows.
    pub(super) absorbs: bool,
    /// The name of the transform, and the schema that it promises.
    promise: Option<Arc<(String, Schema)>>,
    /// The constant that it gives, if that is all it does.
    pub(super) constant: Option<Value>,
    /// Of the body and the arguments together.
    pub facts: Facts,
    pub usage: Usage,
    pub span: Span,
}

/// A batch and its arguments' values, and what failed on the row after its last.
pub(super) type Prepared = (Batch, Vec<Column>, Option<Failure>);

impl Link {
    /// `facts` and `usage` are the body's; those of the value arguments are added.
    pub fn new(body: Body, mut args: Vec<Chain>, mut facts: Facts, mut usage: Usage, span: Span) -> Self {
        let (pure, reads_input) = (facts.stateless, !usage.is_nothing());
        for arg in &mut args {
            facts.add_argument(&arg.facts());
            usage.add_reads(&arg.take_usage());
        }
        let zip = args.iter().any(|arg| !arg.is_direct()).then(|| Zip::new(args.len()));
        let arg_values = args.iter().map(|arg| arg.constant().cloned().into()).collect();
        let (absorbs, promise, constant) = (false, None, None);
        Self { args, arg_values, body, zip, pure, reads_input, absorbs, promise, constant, facts, usage, span }
    }

    pub fn constant(value: Value, span: Span) -> Self {
        struct Constant(Value);

        impl Operator for Constant {
            fn all(&mut self, _: Scope, stamps: &mut Stamps, _: &Column, _: &[Column]) -> Partial {
                Partial::whole(Column::Same(self.0.clone()), stamps.len())
            }

            fn one(&mut self, _: &Scope, _: &mut Stamp, _: &Value, _: &[Value], answer: &mut Value) -> Result<()> {
                answer.assign(self.0.clone())
            }

            fn copy(&self) -> Result<Box<dyn Operator>> {
                Ok(Box::new(Self(self.0.clone())))
            }
        }

        let facts = Facts { builds: false, ..Facts::giving(value.kind()) };
        let link = Self::new(Body::operator(Constant(value.clone())), Vec::new(), facts, Usage::nothing(), span);
        Self { constant: Some(value), ..link }
    }

    /// Validates each output against the schema that the transform `name` promises.
    pub fn promising(self, name: &str, schema: &Schema) -> Self {
        Self { promise: (!schema.allows_all()).then(|| Arc::new((name.into(), schema.clone()))), ..self }
    }

    pub fn schema(&self) -> Option<&Schema> {
        self.promise.as_ref().map(|promise| &promise.1)
    }

    /// Whether it answers each row at once.
    pub(super) fn is_direct(&self) -> bool {
        matches!(self.body, Body::Operator(_)) && self.zip.is_none()
    }

    pub(super) fn copy(&self) -> Result<Self> {
        Ok(Self {
            args: self.args.iter().map(Chain::copy).collect::<Result<_>>()?,
            body: self.body.copy().map_err(|error| error.with_span(&self.span))?,
            arg_values: self.arg_values.clone(),
            zip: self.zip.clone(),
            promise: self.promise.clone(),
            constant: self.constant.clone(),
            facts: self.facts.clone(),
            usage: self.usage.clone(),
            span: self.span.clone(),
            ..*self
        })
    }

    pub(super) fn reset(&mut self, lanes: &[Lane]) {
        if self.facts.stateless && self.is_direct() {
            return;
        }
        self.args.iter_mut().for_each(|arg| arg.reset(lanes));
        self.zip.iter_mut().for_each(|zip| zip.reset(lanes));
        match &mut self.body {
            Body::Operator(operator) => operator.reset(lanes),
            Body::Stage(stage) => stage.reset(lanes),
        }
    }

    /// A direct link's answer for one row.
    pub(super) fn one(&mut self, scope: &Scope, stamp: &mut Stamp, input: &Value, answer: &mut Value) -> Result<()> {
        let Body::Operator(operator) = &mut self.body else { unreachable!("the link is direct") };
        for (arg, value) in self.args.iter_mut().zip(&mut self.arg_values) {
            if arg.constant().is_none() {
                deeper(|| arg.one(scope, &mut { *stamp }, input, value))?;
            }
        }
        let answered = operator.one(scope, stamp, input, &self.arg_values, answer);
        answered.and_then(|()| self.checks().value(scope.limits, answer)).map_err(|error| error.with_span(&self.span))
    }

    /// A direct link's answers, and whether they are so large that later links should take them in parts.
    pub(super) fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column) -> (Partial, bool) {
        let (args, failure) = self.evaluate_args(scope, stamps, input);
        let (answers, heavy) = self.operate(scope, stamps, input, &args);
        (answers.or(failure), heavy)
    }

    pub(super) fn push(&mut self, scope: Scope, batch: Batch, out: Sink) -> Flow {
        let prepared = match &mut self.zip {
            Some(zip) => zip.push(scope, &mut self.args, batch, self.reads_input),
            None => {
                let mut stamps = Stamps::Owned(batch.stamps);
                let (args, failure) = self.evaluate_args(scope, &mut stamps, &batch.data);
                (Batch { stamps: stamps.into_owned(), data: batch.data }, args, failure)
            }
        };
        self.deliver(scope, prepared, out)
    }

    /// [`Stage::absorb`], for a link with direct arguments.
    pub(super) fn absorb(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column) -> Option<Failure> {
        let (args, failure) = self.evaluate_args(scope, stamps, input);
        let Body::Stage(stage) = &mut self.body else { unreachable!("the link is not direct") };
        let absorbed = stage.absorb(scope, stamps, input, &args).map(|failure| located(failure, &self.span));
        absorbed.or(failure.map(|failure| failure.at(stamps.len())))
    }

    /// Hands the body the rows that look-ahead was still holding.
    pub(super) fn finish_args(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        let Some(zip) = &mut self.zip else { return Ok(()) };
        let prepared = zip.finish(scope, &mut self.args, ends);
        self.deliver(scope, prepared, out)
    }

    pub(super) fn finish_body(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        self.run_stage(scope, out, |stage, out| stage.finish(scope, ends, out))
    }

    /// The direct arguments' values. `stamps` is cut to the rows that all of them have answered.
    fn evaluate_args(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column) -> (Vec<Column>, Option<Failure>) {
        let mut failure = None;
        let evaluate = |arg: &mut Chain| {
            let answers = deeper(|| arg.all(scope, &mut Stamps::Borrowed(stamps), input));
            truncate(stamps, answers.len);
            failure = answers.failure.or(failure.take());
            answers.data
        };
        (self.args.iter_mut().map(evaluate).collect(), failure)
    }

    fn operate(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> (Partial, bool) {
        let Body::Operator(operator) = &mut self.body else { unreachable!("the body is an operator") };
        let mut answers = operator.all(scope, stamps, input, args);
        truncate(stamps, answers.len);
        let (violation, heavy) = self.checks().column(scope.limits, stamps, &answers.data);
        answers.len = stamps.len();
        answers.failure = violation.or(answers.failure).map(|failure| located(failure, &self.span));
        (answers, heavy)
    }

    fn deliver(&mut self, scope: Scope, (batch, args, failure): Prepared, out: Sink) -> Flow {
        if batch.is_empty() {
        } else if let Body::Operator(_) = self.body {
            let mut stamps = Stamps::Owned(batch.stamps);
            let (answers, _) = self.operate(scope, &mut stamps, &batch.data, &args);
            out(Batch { stamps: stamps.into_owned(), data: answers.data })?;
            raise(answers.failure)?;
        } else {
            self.run_stage(scope, out, |stage, out| stage.push(scope, batch, &args, out))?;
        }
        raise(failure)
    }

    fn run_stage(&mut self, scope: Scope, out: Sink, run: impl FnOnce(&mut dyn Stage, Sink) -> Flow) -> Flow {
        let Body::Stage(stage) = &mut self.body else { return Ok(()) };
        let checks = Checks { promise: self.promise.as_deref(), builds: self.facts.builds };
        let mut checked = |batch: Batch| {
            let mut stamps = Stamps::Owned(batch.stamps);
            let (violation, _) = checks.column(scope.limits, &mut stamps, &batch.data);
            out(Batch { stamps: stamps.into_owned(), data: batch.data })?;
            raise(violation)
        };
        match deeper(|| run(&mut **stage, &mut checked)) {
            Err(Halt::Failed(failure)) => Err(located(failure, &self.span).into()),
            flow => flow,
        }
    }

    #[inline]
    fn checks(&self) -> Checks<'_> {
        Checks { promise: self.promise.as_deref(), builds: self.facts.builds }
    }
}

fn located(failure: Failure, span: &Span) -> Failure {
    Failure { error: failure.error.with_span(span), ..failure }
}

/// What each output must pass: the transform's schema and, if it builds values, the limits.
struct Checks<'a> {
    promise: Option<&'a (String, Schema)>,
    builds: bool,
}

impl Checks<'_> {
    #[inline(always)]
    fn value(&self, limits: &Limits, value: &Value) -> Result<()> {
        if self.builds {
            limits.check_bytes(value.size().bytes)?;
            limits.check_depth(value.size().depth)?;
        }
        self.promise.map_or(Ok(()), |(name, schema)| schema.validate(value, name))
    }

    /// Cuts `stamps` at the first row that fails, and tells whether the values are heavy together.
    fn column(&self, limits: &Limits, stamps: &mut Stamps, data: &Column) -> (Option<Failure>, bool) {
        const HEAVY_BYTES: usize = 4 << 20;
        let looked_at = self.builds || self.promise.is_some();
        let kinds = if looked_at { data.possible_kinds(stamps.len()) } else { Types::NONE };
        let sized = self.builds && kinds.meets(Types::STRING | Types::ARRAY | Types::OBJECT);
        let total = if sized { data.total_size(stamps.len()) } else { Default::default() };
        let fits = total.bytes <= limits.value_bytes && total.depth <= limits.data_depth;
        let heavy = total.bytes > HEAVY_BYTES;
        if fits && self.promise.is_none_or(|(_, schema)| schema.allows(kinds)) {
            return (None, heavy);
        }
        let failed = (0..stamps.len()).find_map(|row| Some((row, self.value(limits, &data.get(row)).err()?)));
        let failure = failed.map(|(row, error)| {
            let failure = stamps[row].fail(error);
            truncate(stamps, row);
            failure
        });
        (failure, heavy)
    }
}
