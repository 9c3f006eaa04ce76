//! Goes through the parts of all inputs.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::ledger::Ledger;
use super::merge::Merge;
use super::open::{Ready, feed_of, open};
use super::part::{Claim, Context, Feed, Halt, Opened, Part, Piece, Plan, Reject};
use super::reader::TimeUse;
use super::{Input, ReadOptions, Reader, Sieve};
use crate::data::{Batch, Needs};
use crate::threads::lock;
use crate::{Error, Result, Stream};

/// Hands out the parts of one input after another.
pub(crate) struct Inputs {
    opened: Option<Opened>,
    unopened: VecDeque<Input>,
    /// The input being read, and its number.
    current: Option<Feed>,
    number: usize,
    context: Context,
    plan: Arc<Plan>,
    time_use: TimeUse,
}

/// One thread's means of reading the current input, and that input's number.
pub(crate) type Hand = Option<(usize, Box<dyn Part>)>;

impl Inputs {
    pub(super) fn new(
        first: Opened,
        unopened: VecDeque<Input>,
        context: Context,
        plan: Arc<Plan>,
        time_use: TimeUse,
    ) -> Self {
        Self { opened: Some(first), unopened, current: None, number: 0, context, plan, time_use }
    }

    /// The same inputs, interleaved by time.
    pub(super) fn merged(mut self) -> Self {
        let alone = |opened, unopened| Self {
            opened,
            unopened,
            current: None,
            number: 0,
            context: self.context.clone(),
            plan: self.plan.clone(),
            time_use: self.time_use.clone(),
        };
        let first = alone(self.opened.take(), VecDeque::new());
        let others = self.unopened.drain(..).map(|input| alone(None, [input].into()));
        let mut merge = Merge::new([first].into_iter().chain(others).map(Reading::new).collect());
        self.current = Some(feed_of(move |halt| {
            let ready = |batch: Batch| -> Ready { Box::new(move |at| (at == 0).then(|| batch.clone())) };
            Ok(merge.next(halt)?.map(|(batch, claim)| (ready(batch), claim)))
        }));
        self
    }

    pub(crate) fn ledger(&self) -> &Arc<Ledger> {
        &self.context.ledger
    }

    /// Claims the next part, with the means in `hand` if they are for its input.
    pub(crate) fn claim<'a>(&mut self, hand: &'a mut Hand, halt: Halt) -> Result<Option<(&'a mut dyn Part, Claim)>> {
        let claim = loop {
            if let Some(feed) = &self.current {
                hand.take_if(|(number, _)| *number != self.number);
                let (_, part) = hand.get_or_insert_with(|| (self.number, feed()));
                if let Some(claim) = part.claim(halt)? {
                    break claim;
                }
            }
            self.current = None;
            let next =
                self.opened.take().map(Ok).or_else(|| Some(open(self.unopened.pop_front()?, &self.context, halt)));
            let Some(Opened { found, feed }) = next.transpose()? else { return Ok(None) };
            self.time_use.check(&found)?;
            (self.current, self.number) = (Some(feed(self.plan.clone())), self.number + 1);
        };
        // What follows this input may be a pipe with nothing in it yet.
        let file_follows = matches!(self.unopened.front(), Some(Input::Path(path)) if claim.more || path.is_file());
        let claim = Claim {
            dry: claim.dry || !claim.more && !file_follows && !self.unopened.is_empty(),
            more: claim.more || file_follows,
        };
        Ok(hand.as_mut().map(|(_, part)| (&mut **part as &mut dyn Part, claim)))
    }
}

/// The datapoints of a [`Reader`]'s inputs, in batches. It ends after the first error.
pub struct Reading {
    inputs: Inputs,
    hand: Hand,
    dry: bool,
    ended: bool,
}

impl Reading {
    pub(crate) fn new(inputs: Inputs) -> Self {
        Self { inputs, hand: None, dry: false, ended: false }
    }

    /// Adds the file and line of the datapoint that a script failed on.
    pub fn locate(&self, error: Error) -> Error {
        self.inputs.ledger().locate(error)
    }

    /// How many records have been skipped so far.
    pub fn skipped(&self) -> u64 {
        self.inputs.ledger().skipped()
    }

    #[cfg(feature = "pipeline")]
    pub(crate) fn skipped_note(&self) -> Option<Error> {
        self.inputs.ledger().skipped_note()
    }

    /// Whether the next batch could be long in coming.
    pub(super) fn is_dry(&self) -> bool {
        self.dry
    }

    /// The next batch, which is never empty.
    pub(super) fn pull(&mut self, halt: Halt) -> Result<Option<Batch>> {
        loop {
            match self.next_or_bad(halt)? {
                Some(Err(reject)) => self.inputs.ledger().reject(reject)?,
                next => return Ok(next.and_then(Result::ok)),
            }
        }
    }

    /// The next batch, or the record that could not be read in its place.
    pub(crate) fn next_or_bad(&mut self, halt: Halt) -> Result<Option<Result<Batch, Reject>>> {
        let sieve = &mut Sieve::default();
        loop {
            match self.hand.as_mut().and_then(|(_, part)| part.behind(sieve)).transpose()? {
                Some(Piece::Rows(batch, _)) if batch.is_empty() => {}
                Some(Piece::Rows(batch, _)) => return Ok(Some(Ok(batch))),
                Some(Piece::Bad(reject)) => return Ok(Some(Err(reject))),
                None => {
                    let Some((part, claim)) = self.inputs.claim(&mut self.hand, halt)? else {
                        self.hand = None;
                        return Ok(None);
                    };
                    part.settle(None, sieve);
                    self.dry = claim.dry;
                }
            }
        }
    }
}

impl Iterator for Reading {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = if self.ended { None } else { self.pull(&|| false).transpose() };
        self.ended = !matches!(next, Some(Ok(_)));
        next
    }
}

/// A file as a side stream for `align`. It is read anew for each use.
///
/// # Errors
/// Where [`Reader::open`] fails.
pub fn stream(path: &Path, options: &ReadOptions) -> Result<Stream> {
    // Bad records are not skipped here: nobody would be told of them.
    let options = ReadOptions { skip_bad: false, rejects: None, ..options.clone() };
    let (path, is_file) = (path.to_owned(), path.is_file());
    let name = path.display().to_string();
    let open = move || Reader::open(vec![Input::Path(path.clone())], &options);
    let first = open()?;
    let (timed, first) = (first.found().timed, Mutex::new(Some(first)));
    Ok(Stream::new(timed, move || {
        let again = || {
            if is_file {
                open()
            } else {
                Err(Error::script(format_args!("{name} can be read only once, as it is no file")))
            }
        };
        Ok(Box::new(lock(&first).take().map_or_else(again, Ok)?.batches(&Needs::all())))
    }))
}
