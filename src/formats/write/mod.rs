//! Datapoints to bytes.

use crate::Result;
use crate::data::Batch;

/// The part of writing a batch that must run in the stream's order.
pub type Commit<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// Where a run's outputs go.
pub trait Sink: Sync {
    /// Prepares a batch. This may run on any thread and in any order; a commit that is dropped leaves no trace.
    ///
    /// # Errors
    /// If the batch cannot be written in this form.
    fn encode(&self, batch: Batch) -> Result<Commit<'_>>;

    /// Passes on what has been committed, as the input has run dry for now.
    ///
    /// # Errors
    /// If writing fails.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// Encodes and commits a batch.
    ///
    /// # Errors
    /// If either step fails.
    fn write(&self, batch: Batch) -> Result<()> {
        self.encode(batch)?()
    }
}
