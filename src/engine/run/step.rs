//! The two kinds of step in a chain, and what passes between them.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Nesting, Tick};
use crate::data::{BATCH_ROWS, Batch, Column, Lane, Origin, Stamp, Time, Typed, Value};
use crate::{Error, ErrorKind, Limits, Result};

/// What a transform does, once its constant and pipe arguments are known.
pub(crate) enum Body {
    Operator(Box<dyn Operator>),
    Stage(Box<dyn Stage>),
}

impl Body {
    pub fn operator(operator: impl Operator + 'static) -> Self {
        Self::Operator(Box::new(operator))
    }

    pub fn stage(stage: impl Stage + 'static) -> Self {
        Self::Stage(Box::new(stage))
    }

    pub fn copy(&self) -> Result<Self> {
        match self {
            Self::Operator(operator) => operator.copy().map(Self::Operator),
            Self::Stage(stage) => stage.copy().map(Self::Stage),
        }
    }
}

/// A step that answers each row at once with one value. `args` holds the values of its value arguments.
pub(crate) trait Operator: Send {
    /// The answers for many rows. It may change their times, and nothing else of `stamps`.
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial;

    /// The answer for one row, for `scan`, which cannot know a row before it has finished the last. It is written
    /// in place, because a value that is returned is copied before its stores have settled, which stalls the processor.
    fn one(
        &mut self,
        scope: &Scope,
        stamp: &mut Stamp,
        input: &Value,
        args: &[Value],
        answer: &mut Value,
    ) -> Result<()> {
        let args: Vec<_> = args.iter().cloned().map(Column::Same).collect();
        let mut stamps = Stamps::Owned(vec![*stamp]);
        let answers = self.all(*scope, &mut stamps, &Column::Same(input.clone()), &args);
        answers.failure.map_or(Ok(()), |failure| Err(failure.error))?;
        *stamp = stamps[0];
        answer.assign(answers.data.get(0))
    }

    /// Forgets these lanes.
    fn reset(&mut self, _lanes: &[Lane]) {}

    fn copy(&self) -> Result<Box<dyn Operator>>;

    /// A stage that gives only each lane's last answer, without working out the others.
    fn summary(&self) -> Result<Option<Box<dyn Stage>>> {
        Ok(None)
    }

    /// An operator that answers for the rolling window in [`Scope::ticks`] instead of for all rows so far.
    fn sliding(&self) -> Option<Box<dyn Operator>> {
        None
    }
}

/// A step that gives any number of rows, whenever it knows them.
pub(crate) trait Stage: Send {
    fn push(&mut self, scope: Scope, batch: Batch, args: &[Column], out: Sink) -> Flow;

    /// [`Stage::push`] for a stage that gives nothing until it finishes, and so need not own its rows. The cause of a
    /// failure is the row's position.
    fn absorb(&mut self, scope: Scope, stamps: &[Stamp], data: &Column, args: &[Column]) -> Option<Failure> {
        failure_of(self.push(scope, Batch { stamps: numbered(stamps), data: data.clone() }, args, &mut |_| Ok(())))
    }

    /// Gives what is left of these lanes, in their order. `reset` follows.
    fn finish(&mut self, _scope: Scope, _ends: &[End], _out: Sink) -> Flow {
        Ok(())
    }

    /// Learns that no more than the first `rows` of each lane's outputs are used.
    fn give_only(&mut self, _rows: usize) {}

    /// Forgets these lanes.
    fn reset(&mut self, _lanes: &[Lane]) {}

    fn copy(&self) -> Result<Box<dyn Stage>>;
}

/// What the transforms around a step let it see.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub limits: &'a Limits,
    pub nesting: &'a Nesting<'a>,
    /// The previous result of the enclosing `scan`.
    pub acc: &'a Value,
    /// The enclosing `rolling`'s window at each row.
    pub ticks: &'a [Tick],
    pub cancel: Option<&'a AtomicBool>,
    /// How many threads a long piece of work may take; 0 for one on each core.
    pub threads: usize,
    /// Whether the rows of each lane lie together, and are many.
    pub in_runs: bool,
}

impl<'a> Scope<'a> {
    pub fn top(limits: &'a Limits) -> Self {
        Self { limits, nesting: &Nesting::Top, acc: &Value::Null, ticks: &[], cancel: None, threads: 1, in_runs: true }
    }

    /// Fails at `stamp` if the caller has asked the run to stop.
    pub fn unless_cancelled(self, stamp: Option<&Stamp>) -> Flow {
        let cancelled = stamp.filter(|_| self.cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed)));
        raise(cancelled.map(|stamp| stamp.fail(Error::new(ErrorKind::Interrupted, "interrupted"))))
    }

    pub fn within(self, nesting: &'a Nesting<'a>) -> Self {
        Self { nesting, in_runs: false, ..self }
    }
}

/// Stamps that are only copied if a step moves their times.
pub(crate) type Stamps<'a> = Cow<'a, [Stamp]>;

/// Where a stage sends its rows.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(Batch) -> Flow;

/// Whether a run goes on.
pub(crate) type Flow = Result<(), Halt>;

/// Why a run does not go on.
pub(crate) enum Halt {
    Failed(Failure),
    /// This `take` wants no more of a lane. Its chain finishes the later stages.
    Satisfied(End),
    /// Whoever halted the run knows why; everyone else just returns.
    Stop,
}

/// An error, and the cause of the row that met it.
pub(crate) struct Failure {
    pub cause: u32,
    pub error: Error,
}

impl Failure {
    /// The earlier of two failures, and the first of two that tie.
    pub fn earliest(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).min_by_key(|failure| failure.cause)
    }

    /// The same failure, with a row's position as its cause.
    pub fn at(self, row: usize) -> Self {
        Self { cause: row as u32, ..self }
    }

    /// Undoes [`numbered`] for a failure among those `stamps`.
    pub fn among(self, stamps: &[Stamp]) -> Self {
        Self { cause: stamps[self.cause as usize].cause, ..self }
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// Reports a failure, now that the rows before it have been delivered.
pub(crate) fn raise(failure: Option<Failure>) -> Flow {
    failure.map_or(Ok(()), |failure| Err(failure.into()))
}

/// The failure of a run whose sink never halts.
pub(crate) fn failure_of(flow: Flow) -> Option<Failure> {
    match flow {
        Err(Halt::Failed(failure)) => Some(failure),
        _ => None,
    }
}

impl Value {
    /// Ends [`Operator::one`].
    #[inline(always)]
    pub(crate) fn assign(&mut self, answer: Self) -> Result<()> {
        self.set(answer);
        Ok(())
    }
}

impl Stamp {
    #[cold]
    pub(crate) fn fail(&self, error: Error) -> Failure {
        Failure { cause: self.cause, error: error.with_datapoint(self.time, self.origin) }
    }
}

/// Copies of `stamps` whose causes are their positions, by which a transform can tell what led to each inner output.
pub(crate) fn numbered(stamps: &[Stamp]) -> Vec<Stamp> {
    stamps.iter().zip(0..).map(|(stamp, cause)| Stamp { cause, ..*stamp }).collect()
}

/// [`numbered`] in place. It gives the causes that they had.
pub(crate) fn number(stamps: &mut [Stamp]) -> Vec<u32> {
    stamps.iter_mut().zip(0..).map(|(stamp, cause)| std::mem::replace(&mut stamp.cause, cause)).collect()
}

/// The end of one lane's stream. In a list of them, causes increase.
#[derive(Clone, Copy)]
pub(crate) struct End {
    pub lane: Lane,
    pub cause: u32,
}

impl End {
    /// The stamp of a row that this end brings about.
    pub fn stamp(self, time: Time, origin: Origin) -> Stamp {
        Stamp { time, origin, lane: self.lane, cause: self.cause }
    }
}

/// An operator's answers: for every row, or for the `len` rows before a failure.
pub(crate) struct Partial {
    pub data: Column,
    pub len: usize,
    pub failure: Option<Failure>,
}

impl Partial {
    pub fn whole(data: Column, len: usize) -> Self {
        Self { data, len, failure: None }
    }

    pub fn of(values: Vec<Value>, failure: Option<Failure>) -> Self {
        Self { len: values.len(), data: values.into(), failure }
    }

    /// These answers were for the rows before `later`, which counts unless they failed first.
    pub fn or(self, later: Option<Failure>) -> Self {
        Self { failure: self.failure.or(later), ..self }
    }
}

/// The rows where `condition` is false, and those where it is true, as far as it converts to a boolean.
pub(crate) fn partition(stamps: &[Stamp], condition: &Column) -> ([Vec<u32>; 2], Option<Failure>) {
    if let Some(Typed::Truths(truths)) = condition.typed() {
        return partition_by(stamps, |row| Ok(truths[row] == Some(true)));
    }
    let condition = condition.view(stamps.len());
    partition_by(stamps, |row| condition[row].to_bool())
}

#[inline(always)]
fn partition_by(stamps: &[Stamp], holds: impl Fn(usize) -> Result<bool>) -> ([Vec<u32>; 2], Option<Failure>) {
    let [mut no, mut yes] = [vec![0; stamps.len()], vec![0; stamps.len()]];
    let (mut noes, mut yeses, mut failure) = (0, 0, None);
    for (row, stamp) in stamps.iter().enumerate() {
        match holds(row) {
            // Both are written and one is kept, because a branch on the data would often be mispredicted.
            Ok(truth) => {
                (no[noes], yes[yeses]) = (row as u32, row as u32);
                (noes, yeses) = (noes + usize::from(!truth), yeses + usize::from(truth));
            }
            Err(error) => {
                failure = Some(stamp.fail(error));
                break;
            }
        }
    }
    no.truncate(noes);
    yes.truncate(yeses);
    ([no, yes], failure)
}

/// Keeps the first `len` stamps.
pub(crate) fn truncate(stamps: &mut Stamps, len: usize) {
    match stamps {
        Cow::Borrowed(borrowed) => *borrowed = &borrowed[..len],
        Cow::Owned(owned) => owned.truncate(len),
    }
}

/// Gathers rows into batches of a bounded size.
pub(crate) struct Emitter<'a> {
    stamps: Vec<Stamp>,
    values: Vec<Value>,
    bytes: usize,
    out: Sink<'a>,
}

impl<'a> Emitter<'a> {
    /// Runs `emit`, and delivers all its rows, also those before an error.
    pub fn run(out: Sink<'a>, emit: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let mut emitter = Self { stamps: Vec::new(), values: Vec::new(), bytes: 0, out };
        let flow = emit(&mut emitter);
        emitter.flush().and(flow)
    }

    #[inline(always)]
    pub fn push(&mut self, stamp: Stamp, value: Value) -> Flow {
        const BATCH_BYTES: usize = 1 << 20;
        value.push_to(&mut self.values);
        self.bytes += self.values[self.stamps.len()].size().bytes;
        self.stamps.push(stamp);
        if self.stamps.len() == BATCH_ROWS || self.bytes > BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Flow {
        if self.stamps.is_empty() {
            return Ok(());
        }
        self.bytes = 0;
        let full = if self.stamps.len() == BATCH_ROWS { BATCH_ROWS } else { 0 };
        let stamps = std::mem::replace(&mut self.stamps, Vec::with_capacity(full));
        let values = std::mem::replace(&mut self.values, Vec::with_capacity(full));
        (self.out)(Batch { stamps, data: values.into() })
    }
}

/// Runs a step of a recursion that is as deep as the script is long, on more stack if need be.
#[inline]
pub(crate) fn deeper<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}
