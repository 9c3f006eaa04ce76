//! Outputs on their way to the sink.

use crate::Result;
use crate::data::{Batch, Stamp};
use crate::formats::write::{Commit, Sink};

/// Roughly how much memory a batch takes, judging by its first rows.
pub(super) fn weight(batch: &Batch) -> usize {
    let sampled = batch.len().min(64);
    let row = batch.data.total_size(sampled).bytes.checked_div(sampled).unwrap_or_default();
    row.saturating_add(size_of::<Stamp>()).saturating_mul(batch.len())
}

/// Batches that one thread encodes, and one writes.
#[derive(Default)]
pub(super) struct Parcel<T> {
    pub batches: Vec<T>,
    pub bytes: usize,
    pub after: After,
}

/// A batch's number of rows, and how to write them.
pub(super) type Encoded<'a> = (usize, Result<Commit<'a>>);

/// What comes after a parcel.
#[derive(Default)]
pub(super) enum After {
    /// More outputs of the same part.
    #[default]
    More,
    /// The next part. If the input was `dry`, that could be long in coming.
    Part {
        dry: bool,
    },
    End(Result<()>),
}

impl Parcel<Batch> {
    /// Adds a batch, and says whether the parcel is then worth a task.
    pub(super) fn add(&mut self, batch: Batch) -> bool {
        const FULL_BYTES: usize = 1 << 20;
        self.bytes = self.bytes.saturating_add(weight(&batch));
        self.batches.push(batch);
        self.bytes > FULL_BYTES
    }

    pub(super) fn encode(self, sink: &dyn Sink) -> Parcel<Encoded<'_>> {
        let batches = self.batches.into_iter().map(|batch| (batch.len(), sink.encode(batch))).collect();
        Parcel { batches, bytes: self.bytes, after: self.after }
    }
}
