//! Transforms that pull their input one datapoint at a time: the way to write a custom one.

use std::collections::VecDeque;

use super::*;
use crate::data::{Batch, Column, Datapoint, Lane, Origin, Stamp, Time, Value};
use crate::{Error, Result};

/// One running copy of a transform: an iterator over its outputs, which pulls the inputs that it needs.
///
/// Every stream, and so every key and window, gets a [`copy`](Self::copy) of an instance that has seen no input.
/// There is no need to reset anything.
pub trait TransformInstance: Send {
    /// The next output, or `None` when there will be no more.
    ///
    /// Input can run dry without ending. Pulling then gives [`Interrupt::NeedInput`]: pass it on with `?`, and `next`
    /// is called again when there is more. So **a `next` that pulls twice must keep its progress in `self`**, or
    /// [`peek`](TransformIterator::peek) before it pulls.
    ///
    /// # Errors
    /// `?` turns any [`Error`] into an [`Interrupt`]. The engine adds the script's span and the datapoint.
    fn next(&mut self, input: &mut TransformIterator) -> Next;

    /// An independent instance that goes on as this one would.
    ///
    /// # Errors
    /// If it holds something that cannot be copied, such as an open file.
    fn copy(&self) -> Result<Box<dyn TransformInstance>>;
}

/// What [`TransformInstance::next`] gives.
pub type Next = Result<Option<Datapoint>, Interrupt>;

/// Why [`TransformInstance::next`] has no answer.
#[derive(Debug)]
pub enum Interrupt {
    /// There is no input yet, but the stream has not ended.
    NeedInput,
    /// The run fails.
    Error(Error),
}

impl From<Error> for Interrupt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// A datapoint on its way into a transform.
#[derive(Clone, Debug)]
pub struct Input {
    /// Its time.
    pub t: Time,
    /// Its data.
    pub d: Value,
    /// The values of the transform's value arguments for it. Constants and pipes are not among them.
    pub args: Vec<Value>,
}

impl Input {
    /// An output at this datapoint's time.
    #[inline]
    pub fn with(&self, d: impl Into<Value>) -> Datapoint {
        Datapoint { t: self.t, d: d.into() }
    }
}

impl From<Input> for Datapoint {
    #[inline]
    fn from(input: Input) -> Self {
        Self { t: input.t, d: input.d }
    }
}

/// The input of a [`TransformInstance`].
#[derive(Clone, Default)]
pub struct TransformIterator {
    queue: VecDeque<(Stamp, Input)>,
    ended: bool,
    /// The last row pulled.
    pulled: Stamp,
    /// The origins of the rows pulled, while a one-to-one transform has yet to answer them.
    unanswered: Option<VecDeque<Origin>>,
    /// How many of the queue's rows have been looked at, and the cause of the furthest.
    seen: usize,
    cause: u32,
}

impl TransformIterator {
    /// Takes the next datapoint. `None` is the end of the stream.
    ///
    /// # Errors
    /// [`Interrupt::NeedInput`] if it has yet to arrive.
    #[inline]
    #[expect(clippy::should_implement_trait, reason = "unlike an iterator, it can run dry without ending")]
    pub fn next(&mut self) -> Result<Option<Input>, Interrupt> {
        self.peek(0)?;
        let Some((stamp, input)) = self.queue.pop_front() else { return Ok(None) };
        (self.pulled, self.seen) = (stamp, self.seen - 1);
        if let Some(unanswered) = &mut self.unanswered {
            unanswered.push_back(stamp.origin);
        }
        Ok(Some(input))
    }

    /// Looks at a datapoint without taking it: 0 is the one that `next` would give. `None` is past the end.
    ///
    /// # Errors
    /// [`Interrupt::NeedInput`] if it has yet to arrive.
    #[inline]
    pub fn peek(&mut self, ahead: usize) -> Result<Option<&Input>, Interrupt> {
        let Some((stamp, input)) = self.queue.get(ahead) else {
            return if self.ended { Ok(None) } else { Err(Interrupt::NeedInput) };
        };
        if ahead >= self.seen {
            (self.seen, self.cause) = (ahead + 1, if self.ended { self.cause } else { stamp.cause });
        }
        Ok(Some(input))
    }
}

/// Runs a copy of an instance for each lane.
pub(crate) struct Instances {
    fresh: Box<dyn TransformInstance>,
    lanes: Vec<Option<Running>>,
    one_to_one: bool,
    /// Whether one copy will do for all lanes.
    stateless: bool,
    /// Whether an output stands for other rows than the last one pulled, and so has no origin.
    regroups: bool,
    /// Whether it looks at the data. If not, it gets `null`, and records need not be built into objects.
    reads_data: bool,
}

struct Running {
    /// Gone once it has said that there is no more.
    instance: Option<Box<dyn TransformInstance>>,
    input: TransformIterator,
}

impl Instances {
    pub fn body(fresh: Box<dyn TransformInstance>, facts: &crate::engine::Facts, reads_data: bool) -> Body {
        let (one_to_one, regroups) = (facts.one_to_one, facts.regroups);
        let direct = one_to_one && !facts.peek;
        let stateless = direct && facts.stateless;
        let instances = Self { fresh, lanes: Vec::new(), one_to_one, stateless, regroups, reads_data };
        if direct { Body::operator(instances) } else { Body::stage(instances) }
    }

    fn running(&mut self, lane: Lane) -> Result<&mut Running> {
        let lane = if self.stateless { 0 } else { lane as usize };
        if lane >= self.lanes.len() {
            self.lanes.resize_with(lane + 1, || None);
        }
        match &mut self.lanes[lane] {
            Some(running) => Ok(running),
            empty => {
                let input = TransformIterator { unanswered: self.one_to_one.then(VecDeque::new), ..Default::default() };
                Ok(empty.insert(Running { instance: Some(self.fresh.copy()?), input }))
            }
        }
    }

    /// Queues rows of one lane, or ends it, and emits what its instance then gives.
    fn feed(&mut self, at: End, rows: Option<impl Iterator<Item = (Stamp, Input)>>, emitter: &mut Emitter) -> Flow {
        let regroups = self.regroups;
        let Running { instance, input } = self.running(at.lane).map_err(|error| Failure { cause: at.cause, error })?;
        input.cause = at.cause;
        match rows {
            Some(rows) => input.queue.extend(rows),
            None => input.ended = true,
        }
        while let Some(running) = instance {
            let next = running.next(input);
            let stamp = Stamp { lane: at.lane, cause: input.cause, ..input.pulled };
            match next {
                Ok(Some(Datapoint { t, d })) => {
                    let origin = match &mut input.unanswered {
                        Some(unanswered) => unanswered.pop_front().ok_or_else(|| stamp.fail(not_one_to_one()))?,
                        None if regroups => Origin::NONE,
                        None => stamp.origin,
                    };
                    emitter.push(Stamp { time: t, origin, ..stamp }, d)?;
                }
                Ok(None) => *instance = None,
                Err(Interrupt::NeedInput) if !input.ended => return Ok(()),
                Err(Interrupt::NeedInput) => *instance = None,
                Err(Interrupt::Error(error)) => return Err(stamp.fail(error).into()),
            }
        }
        if input.unanswered.as_ref().is_some_and(|unanswered| unanswered.len() + input.queue.len() > 0) {
            return Err(Stamp { cause: input.cause, ..input.pulled }.fail(not_one_to_one()).into());
        }
        input.queue.clear();
        Ok(())
    }

    fn feed_batch(&mut self, stamps: &[Stamp], data: &Column, args: &[Column], out: Sink) -> Flow {
        let data = if self.reads_data { data } else { &Column::default() };
        let input = |(row, stamp): (usize, &Stamp)| {
            (*stamp, Input { t: stamp.time, d: data.get(row), args: args.iter().map(|arg| arg.get(row)).collect() })
        };
        let mut rows = stamps.iter().enumerate().map(input);
        Emitter::run(out, |emitter| {
            stamps.chunk_by(|a, b| a.lane == b.lane).try_for_each(|run| {
                self.feed(End { lane: run[0].lane, cause: run[0].cause }, Some(rows.by_ref().take(run.len())), emitter)
            })
        })
    }

    fn forget(&mut self, lanes: &[Lane]) {
        for &lane in lanes {
            self.lanes.get_mut(lane as usize).map(Option::take);
        }
    }

    fn try_clone(&self) -> Result<Self> {
        let copy = |running: &Running| {
            let instance = running.instance.as_ref().map(|instance| instance.copy()).transpose()?;
            Ok(Running { instance, input: running.input.clone() })
        };
        let lanes = self.lanes.iter().map(|lane| lane.as_ref().map(copy).transpose()).collect::<Result<_>>()?;
        Ok(Self { fresh: self.fresh.copy()?, lanes, ..*self })
    }
}

fn not_one_to_one() -> Error {
    Error::script("the transform is declared one-to-one, but did not give one output for this input")
        .with_hint("if it looks ahead, declare `peek`")
}

impl Stage for Instances {
    fn push(&mut self, _: Scope, batch: Batch, args: &[Column], out: Sink) -> Flow {
        self.feed_batch(&batch.stamps, &batch.data, args, out)
    }

    fn finish(&mut self, _: Scope, ends: &[End], out: Sink) -> Flow {
        Emitter::run(out, |emitter| {
            ends.iter().try_for_each(|&end| self.feed(end, None::<std::iter::Empty<_>>, emitter))
        })
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.forget(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(self.try_clone()?))
    }
}

impl Operator for Instances {
    fn all(&mut self, _: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        let (outputs, failure) = gather(|out| self.feed_batch(&numbered(stamps), input, args, out));
        // An output that waited for a later row has looked ahead.
        let prompt = outputs.stamps.iter().zip(0..).take_while(|(stamp, row)| stamp.cause == *row).count();
        let (len, failure) = match failure {
            Some(failure) if failure.cause as usize <= prompt => (failure.cause as usize, Some(failure.among(stamps))),
            _ => (prompt, stamps.get(prompt).map(|stamp| stamp.fail(not_one_to_one()))),
        };
        stamps.to_mut().iter_mut().zip(&outputs.stamps).for_each(|(stamp, output)| stamp.time = output.time);
        Partial { data: outputs.data, len, failure }
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.forget(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(self.try_clone()?))
    }
}
