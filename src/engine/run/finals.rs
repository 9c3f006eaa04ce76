//! Chains of which only the last output is used, rewritten so that the others are never built.

use super::*;
use crate::data::{Batch, Column, Lane, Stamp, Value};
use crate::engine::{Facts, Usage};
use crate::{Result, Span};

impl Chain {
    /// A chain that gives only this one's last output, when its stream ends. `span` is what asked for that.
    pub fn last_only(self, span: &Span) -> Result<Self> {
        let mut links = self.into_links();
        // What merely reworks a statistic, such as `round`, can wait for it.
        let waits = |link: &&mut Link| link.is_direct() && link.facts.stateless && !link.facts.strict;
        let summarised = match links.iter_mut().rev().find(|link| !waits(link)) {
            Some(link) => deeper(|| link.summarise())?,
            None => false,
        };
        if links.iter().any(|link| link.facts.takes.is_some()) {
            let chain = Self::new(links);
            let (facts, usage) = (chain.facts(), chain.usage());
            links = vec![Link::new(Body::stage(chain), Vec::new(), facts, usage, span.clone()), keep_last(span)];
        } else if !summarised {
            links.push(keep_last(span));
        }
        Ok(Self::new(links))
    }

    /// Whether it gives the same for all rows of a lane, as a constant does, or what is made of the key alone.
    fn is_label(&self) -> bool {
        let facts = self.facts();
        let is_timeless = !facts.moves_time && facts.reads_time.is_none();
        self.is_direct() && facts.stateless && !facts.strict && is_timeless && self.usage().is_nothing()
    }
}

impl Link {
    fn summarise(&mut self) -> Result<bool> {
        let Body::Operator(operator) = &self.body else { return Ok(false) };
        if let Some(summary) = operator.summary()? {
            self.body = Body::Stage(summary);
            self.facts.bulky = self.args.iter().any(|arg| arg.facts().bulky);
        } else if self.pure && !self.facts.strict {
            let mut parts: Vec<_> = self.args.drain(..).collect();
            let args = parts.len();
            // An argument that keeps its rows' times can stand in for an input that is not read.
            let stands_in = |arg: &Chain| !self.reads_input && !arg.facts().moves_time && !arg.is_label();
            let input = parts.iter().position(stands_in).unwrap_or_else(|| {
                let unread = Link::constant(Value::Null, self.span.clone());
                parts.push(if self.reads_input { Chain::default() } else { unread.into() });
                args
            });
            let last = |(at, part): (usize, Chain)| {
                if at != input && part.is_label() { Ok(part) } else { part.last_only(&self.span) }
            };
            let parts = parts.into_iter().enumerate().map(last).collect::<Result<Vec<_>>>()?;
            self.facts.bulky = parts.iter().any(|part| part.facts().bulky);
            self.body = Body::stage(OfLast { operator: operator.copy()?, parts, args, input });
            self.zip = None;
        } else {
            return Ok(false);
        }
        (self.facts.one_to_one, self.absorbs) = (false, true);
        Ok(true)
    }
}

/// The link that gives only the last row: `if last`.
fn keep_last(span: &Span) -> Link {
    let facts = Facts { one_to_one: false, stateless: false, memory: "one datapoint", ..Facts::PLAIN };
    let mut link = Link::new(Body::stage(KeepLast::default()), Vec::new(), facts, Usage::passes(), span.clone());
    link.absorbs = true;
    link
}

#[derive(Clone, Default)]
struct KeepLast(PerLane<Option<(Stamp, Value)>>);

impl Stage for KeepLast {
    fn push(&mut self, scope: Scope, batch: Batch, args: &[Column], _: Sink) -> Flow {
        raise(self.absorb(scope, &batch.stamps, &batch.data, args))
    }

    fn absorb(&mut self, _: Scope, stamps: &[Stamp], data: &Column, _: &[Column]) -> Option<Failure> {
        let (data, mut end) = (data.view(stamps.len()), 0);
        for run in stamps.chunk_by(|a, b| a.lane == b.lane) {
            end += run.len();
            *self.0.get(run[0].lane) = Some((stamps[end - 1], data.cloned(end - 1)));
        }
        None
    }

    fn finish(&mut self, _: Scope, ends: &[End], out: Sink) -> Flow {
        let mut last = ends.iter().filter_map(|end| Some((end, self.0.get(end.lane).take()?)));
        Emitter::run(out, |emitter| {
            last.try_for_each(|(end, (stamp, value))| emitter.push(end.stamp(stamp.time, stamp.origin), value))
        })
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.0.reset(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(self.clone()))
    }
}

/// A stateless operator, such as an object or a subtraction, run once on the last values of its input and arguments.
struct OfLast {
    operator: Box<dyn Operator>,
    /// The arguments, and then perhaps the input. Those that are direct are labels, and run only at the end.
    parts: Vec<Chain>,
    args: usize,
    /// The part whose rows the operator runs on.
    input: usize,
}

impl Stage for OfLast {
    fn push(&mut self, scope: Scope, batch: Batch, args: &[Column], _: Sink) -> Flow {
        raise(self.absorb(scope, &batch.stamps, &batch.data, args).map(|failure| failure.among(&batch.stamps)))
    }

    fn absorb(&mut self, scope: Scope, stamps: &[Stamp], data: &Column, _: &[Column]) -> Option<Failure> {
        let fed = self.parts.iter_mut().filter(|part| !part.is_direct());
        fed.map(|part| part.absorb(scope, stamps, data)).fold(None, Failure::earliest)
    }

    fn finish(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        let (mut rows, mut unfinished) = gather(|out| self.parts[self.input].finish(scope, ends, out));
        let (mut args, mut len, mut failure) = (Vec::new(), rows.len(), None);
        for (at, part) in self.parts.iter_mut().enumerate() {
            let lasts = if at == self.input {
                Partial { data: rows.data.clone(), len, failure: unfinished.take() }
            } else if part.is_direct() {
                part.all(scope, &mut Stamps::Borrowed(&rows.stamps), &Column::default())
            } else {
                let (lasts, failure) = gather(|out| part.finish(scope, ends, out));
                Partial { len: lasts.len(), data: lasts.data, failure }
            };
            (len, failure) = (len.min(lasts.len), Failure::earliest(failure, lasts.failure));
            args.extend((at < self.args).then_some(lasts.data));
        }
        rows.stamps.truncate(len);
        let mut stamps = Stamps::Owned(rows.stamps);
        let answers = self.operator.all(scope, &mut stamps, &rows.data, &args).or(failure);
        truncate(&mut stamps, answers.len);
        out(Batch { stamps: stamps.into_owned(), data: answers.data })?;
        raise(answers.failure)
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.parts.iter_mut().for_each(|part| part.reset(lanes));
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        let parts = self.parts.iter().map(Chain::copy).collect::<Result<_>>()?;
        Ok(Box::new(Self { operator: self.operator.copy()?, parts, ..*self }))
    }
}

/// All outputs of a run, as one batch.
pub(crate) fn gather(run: impl FnOnce(Sink) -> Flow) -> (Batch, Option<Failure>) {
    let mut batches = Vec::new();
    let flow = run(&mut |batch| {
        batches.push(batch);
        Ok(())
    });
    let batch = match <[Batch; 1]>::try_from(batches) {
        Ok([batch]) => batch,
        Err(batches) => batches.into_iter().flat_map(Batch::into_rows).collect(),
    };
    (batch, failure_of(flow))
}

/// A pipe argument of which each lane's last output is wanted.
pub(crate) struct Finals(Chain);

impl Finals {
    pub fn new(pipe: Chain, span: &Span) -> Result<Self> {
        pipe.last_only(span).map(Self)
    }

    pub fn copy(&self) -> Result<Self> {
        self.0.copy().map(Self)
    }

    pub fn reset(&mut self, lanes: &[Lane]) {
        self.0.reset(lanes);
    }

    pub fn push(&mut self, scope: Scope, batch: Batch) -> Option<Failure> {
        failure_of(self.0.push(scope, batch, &mut |_| Ok(())))
    }

    /// [`Finals::push`], where the cause of a failure is its row's position.
    pub fn absorb(&mut self, scope: Scope, batch: &Batch) -> Option<Failure> {
        self.0.absorb(scope, &batch.stamps, &batch.data)
    }

    /// Ends and forgets these lanes. The cause of each output, and of a failure, is its lane's position among them.
    pub fn close(&mut self, scope: Scope, lanes: &[Lane]) -> (Batch, Option<Failure>) {
        let ends: Vec<_> = lanes.iter().zip(0..).map(|(&lane, cause)| End { lane, cause }).collect();
        let outputs = gather(|out| self.0.finish(scope, &ends, out));
        self.0.reset(lanes);
        outputs
    }

    /// [`Finals::close_each`] for whole streams: the lanes from 0 up to `lanes`, where each row's cause is its lane.
    pub fn run(&mut self, scope: Scope, batch: Batch, lanes: usize) -> (Vec<Option<Value>>, Option<Failure>) {
        let failure = self.push(scope, batch);
        let whole = failure.as_ref().map_or(lanes as Lane, |failure| failure.cause);
        let (outputs, earlier) = self.close_each(scope, &Vec::from_iter(0..whole));
        (outputs, earlier.or(failure))
    }

    /// [`Finals::close`], with a place for each lane before the one that failed.
    pub fn close_each(&mut self, scope: Scope, lanes: &[Lane]) -> (Vec<Option<Value>>, Option<Failure>) {
        let (outputs, failure) = self.close(scope, lanes);
        let mut each = vec![None; lanes.len()];
        outputs.into_rows().for_each(|(stamp, value)| each[stamp.cause as usize] = Some(value));
        each.truncate(failure.as_ref().map_or(lanes.len(), |failure| failure.cause as usize));
        (each, failure)
    }
}
