//! What a unit of work tells its caller.

use std::ops::AddAssign;
use std::time::Duration;

use crate::data::Text;
use crate::pipeline::plan::{DatasetId, StepId};
use crate::pipeline::rows::Rows;
use crate::{Error, Result};

pub enum Event {
    Rows(DatasetId, Rows),
    /// The keys of an entry's next items.
    Keys(DatasetId, Vec<Text>),
    /// A line for the rejects file. Those of one section are in order, however the work was cut up.
    Rejected(usize, Text),
    Tally(StepId, Tally),
    Warning(Text),
    /// That many more files, or items, of the source are done.
    Done(u64),
    Failed(Error),
}

impl Event {
    /// Roughly how much memory it takes.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Rows(_, rows) => 2 * rows.batch.data.total_size(rows.len()).bytes + 64 * rows.len() + 256,
            Self::Keys(_, keys) => 64 * keys.len(),
            Self::Rejected(_, line) => line.len(),
            _ => 0,
        }
    }
}

/// Where events go.
pub type Tell<'a> = &'a dyn Fn(Event) -> Result<()>;

/// What a step has done.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub items_in: u64,
    pub items_out: u64,
    pub time: Duration,
    /// A bit for each of the first fields that its script names: whether an item has had it.
    pub seen: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.items_in += more.items_in;
        self.items_out += more.items_out;
        self.time += more.time;
        self.seen |= more.seen;
    }
}
