//! The outputs of data that can be read only once, kept so that a result can be looked at twice.

use std::collections::VecDeque;

use pipescript::Error;
use pipescript::data::Batch;
use pipescript::formats::read::Found;
use pipescript::formats::write::Passage;
use pyo3::prelude::*;

use crate::errors::OrRaise;
use crate::run::{Pull, Run};

/// How many outputs iterating keeps. It must stay in constant memory, since the data may be endless.
const KEPT_ROWS: usize = 100_000;

pub(crate) struct Replay {
    pub shape: (Found, Passage),
    pull: Pull,
    kept: VecDeque<Batch>,
    rows: usize,
    /// How many batches came before those that are kept.
    lost: usize,
    /// What ended the run early. Every later pass ends with it too, so that none passes for complete.
    failure: Option<PyErr>,
}

impl Replay {
    pub fn new(run: Run) -> PyResult<Self> {
        Ok(Self { shape: run.shape(), pull: run.pull()?, kept: VecDeque::new(), rows: 0, lost: 0, failure: None })
    }

    /// The batch with this number, after all before it have been asked for. With `keep`, none is let go for it.
    pub fn get(&mut self, py: Python<'_>, number: usize, keep: bool) -> PyResult<Option<Batch>> {
        let Some(at) = number.checked_sub(self.lost) else {
            let error = Error::script("this result has been iterated over, and its data cannot be read again");
            return Err(error.with_hint("keep `list(result)`, or ask for the table first")).or_raise();
        };
        if let Some(batch) = self.kept.get(at) {
            return Ok(Some(batch.clone()));
        }
        if let Some(failure) = &self.failure {
            return Err(failure.clone_ref(py));
        }
        let next = self.pull.next(py).inspect_err(|failure| self.failure = Some(failure.clone_ref(py)))?;
        let Some(batch) = next else { return Ok(None) };
        if !keep && (self.lost > 0 || self.rows >= KEPT_ROWS) {
            self.lost += std::mem::take(&mut self.kept).len();
        }
        self.rows += batch.len();
        self.kept.push_back(batch.clone());
        Ok(Some(batch))
    }
}
