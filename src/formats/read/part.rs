//! The parts that an input is read in.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ledger::Ledger;
use super::sieve::Sieve;
use super::{Found, ReadOptions};
use crate::data::{Batch, Needs, Origin, Text};
use crate::{Error, ErrorKind, Result};

/// An input whose start has been looked at.
pub(super) struct Opened {
    pub found: Found,
    pub feed: Box<dyn FnOnce(Arc<Plan>) -> Feed + Send>,
}

/// Gives each thread its own means of reading an input.
pub(super) type Feed = Box<dyn Fn() -> Box<dyn Part> + Send>;

/// What all inputs of a reading share.
#[derive(Clone)]
pub(super) struct Context {
    pub options: Arc<ReadOptions>,
    pub ledger: Arc<Ledger>,
}

/// What is to be decoded.
pub(super) struct Plan {
    pub needs: Needs,
    pub spelling: Spelling,
    /// The fields to tell the ledger of, once a record has them.
    pub watched: Vec<Text>,
    /// The fields that may be `null` in data that is needed whole.
    pub overwritten: Vec<Text>,
}

/// What becomes of a cell's spelling, such as `2.50`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    Dropped,
    Kept,
    /// It is kept, and most cells are likely to reach the output unread.
    Passed,
}

impl Plan {
    pub(super) fn new(needs: Needs) -> Self {
        Self { needs, spelling: Spelling::Dropped, watched: Vec::new(), overwritten: Vec::new() }
    }
}

/// Asked now and then while waiting for input: whether to give up.
pub(crate) type Halt<'a> = &'a dyn Fn() -> bool;

pub(crate) fn halted() -> Error {
    Error::new(ErrorKind::Interrupted, "interrupted")
}

/// One thread's means of reading an input, one part after another.
///
/// A part is claimed, then decoded ahead while earlier parts may still be under way. That can rest on a guess, so
/// once it is the part's turn it is settled, and whatever is left is decoded behind.
pub(crate) trait Part: Send {
    /// Takes the input's next part. Threads do this one at a time.
    fn claim(&mut self, halt: Halt) -> Result<Option<Claim>>;

    /// The next piece. An error only means that the part must be decoded in its turn.
    fn ahead(&mut self, sieve: &mut Sieve) -> Option<Result<Piece>>;

    /// Joins the part to those before it. `early` holds the pieces from [`Part::ahead`], or `None` if the caller has
    /// given them up. They come back with their true origins, unless the guess was wrong.
    fn settle(&mut self, early: Option<Vec<Piece>>, sieve: &mut Sieve) -> Settled;

    /// The next of the pieces that follow those.
    fn behind(&mut self, sieve: &mut Sieve) -> Option<Result<Piece>>;
}

/// What is known of a part when it is claimed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Claim {
    /// Nothing more had arrived, so the outputs should not wait for more.
    pub dry: bool,
    /// There is more for another thread to do.
    pub more: bool,
}

/// The pieces at the start of a part.
#[derive(Default)]
pub(crate) struct Settled {
    /// What lay across the edge of the part.
    pub before: Vec<Result<Piece>>,
    pub early: Vec<Piece>,
}

pub(crate) enum Piece {
    /// Datapoints, and how many records were read for them.
    Rows(Batch, usize),
    Bad(Reject),
}

/// The rows of a batch that are wrong, and what is wrong with each.
pub(super) type Faults = BTreeMap<usize, Error>;

/// A record that cannot be read.
pub(crate) struct Reject {
    pub(crate) error: Error,
    pub(crate) origin: Origin,
    pub(crate) bytes: Vec<u8>,
}

impl Piece {
    /// Moves its origins on by `count`.
    pub(super) fn shift(&mut self, count: u64) {
        let shift = |origin: &mut Origin| origin.0 += if *origin == Origin::NONE { 0 } else { count };
        match self {
            Self::Rows(batch, _) => batch.stamps.iter_mut().for_each(|stamp| shift(&mut stamp.origin)),
            Self::Bad(reject) => shift(&mut reject.origin),
        }
    }
}
