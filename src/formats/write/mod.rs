//! Datapoints to bytes.

mod aligned;
mod columns;
mod csv;
mod csv_rows;
mod flatten;
mod jobs;
mod json;
mod options;
mod output;
mod page;
mod source;
mod staged;
mod weave;

pub(crate) use aligned::Aligned;
pub(crate) use columns::Columns;
#[cfg(feature = "parquet")]
pub(crate) use flatten::typed_leaves;
pub(crate) use flatten::{Leaf, leaves};
pub(crate) use jobs::Jobs;
pub use options::{Passage, TimeOut, WriteOptions};
pub(crate) use output::Output;
pub use output::Target;
pub use staged::Staged;
pub(crate) use staged::StagedFile;

use super::Format;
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

/// The sink of one format.
pub(crate) trait Encoder: Sink + Send {
    /// Writes all that is left.
    fn close(&mut self) -> Result<Staged>;
}

/// Writes datapoints to a file or a stream, in any format.
///
/// If it is dropped unfinished, a file stays as it was, and a stream gets what was committed but no end: a JSON array
/// is left open.
pub struct Writer(Box<dyn Encoder>);

impl Writer {
    /// Starts writing. A file's extension gives the format and compression that `options` leave open.
    ///
    /// # Errors
    /// If the target cannot be written, or cannot be added to.
    pub fn create(target: Target, options: &WriteOptions) -> Result<Self> {
        let format = options.format_for(&target).unwrap_or(Format::Json);
        let output = Output::open(target, format, options)?;
        Ok(Self(match format {
            Format::Json | Format::Jsonl | Format::Lines => Box::new(json::Json::new(output, format, options)?),
            Format::Csv | Format::Tsv => Box::new(csv::Csv::new(output, format, options)?),
            #[cfg(feature = "parquet")]
            Format::Parquet => Box::new(super::arrow::ParquetWriter::new(output, options)?),
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => return Err(crate::Error::script("this build has no Parquet: it lacks that feature")),
        }))
    }

    /// Completes the output, but leaves a file beside its target, so that several can be put in place together.
    ///
    /// # Errors
    /// If writing fails.
    pub fn stage(mut self) -> Result<Staged> {
        self.0.close()
    }

    /// Completes the output, and puts a file in place.
    ///
    /// # Errors
    /// If writing or renaming fails. The old file is then whole.
    pub fn finish(self) -> Result<()> {
        self.stage()?.commit()
    }
}

impl Sink for Writer {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        if batch.is_empty() { Ok(Box::new(|| Ok(()))) } else { self.0.encode(batch) }
    }

    fn flush(&self) -> Result<()> {
        self.0.flush()
    }
}
