//! What can be read, and what opening it shows.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use super::ledger::Places;
use crate::Result;
use crate::data::{Batch, Column, Fields, Text, Time};
use crate::formats::Format;

/// Something to read datapoints from. Each `name` is what messages call it.
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Input {
    /// A file or a named pipe. `-` is standard input.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// Bytes in any format, compressed or not. The name's extension counts as a path's does.
    Bytes { name: String, bytes: Box<dyn Read + Send> },
    /// Records in parts that can be decoded side by side.
    Table { name: String, table: Arc<dyn Table> },
    /// Records, or `{"t", "d"}` objects, that are already values. They are pulled as they are needed.
    Values { name: String, chunks: Chunks },
    /// The batches of an earlier reading, with what that found. It must be the only input.
    Decoded { found: Found, batches: Arc<Vec<Batch>> },
}

/// Records with known columns, such as a Parquet file's.
pub trait Table: Send + Sync {
    /// The names of its columns.
    fn columns(&self) -> Vec<Text>;

    /// The types of its columns, if it is an Arrow table.
    #[cfg(feature = "parquet")]
    fn schema(&self) -> Option<arrow_schema::SchemaRef> {
        None
    }

    /// `fields` of its first records: `rows` of them, if it has that many. Timestamps are RFC 3339 text.
    ///
    /// # Errors
    /// If they cannot be decoded.
    fn sample(&self, rows: usize, fields: &Fields) -> Result<Chunk>;

    /// How many parts it has.
    fn parts(&self) -> usize;

    /// How many records come before a part, if that is known without reading. It saves numbering them twice.
    fn rows_before(&self, _part: usize) -> Option<u64> {
        None
    }

    /// Reads `fields` of one part. The field at the path `time` is wanted too: in [`Chunk::times`] where it holds
    /// timestamps and no `null`, and otherwise among the data.
    ///
    /// # Errors
    /// If the part cannot be decoded.
    fn read(&self, part: usize, fields: &Fields, time: Option<&[Text]>) -> Result<Chunks>;
}

/// Chunks, in order.
pub type Chunks = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

/// Consecutive records, a few thousand at most.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    /// How many.
    pub len: usize,
    /// The records.
    pub data: Column,
    /// The time field's values, where they are stored as times.
    pub times: Option<Vec<Time>>,
    /// Whether `times` are readings of a local clock, stored as if it showed UTC.
    pub local: bool,
}

/// What the start of an input shows.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// What messages call the input.
    pub name: String,
    /// Its format, if it is bytes. JSON values in a row are `Jsonl`, however they are spaced.
    pub format: Option<Format>,
    /// Whether it holds datapoints, not records.
    pub datapoints: bool,
    /// Whether its datapoints have times. An empty input counts as timed.
    pub timed: bool,
    /// The fields of the data that hold the time: none for datapoints, two for a date and a time of day. A nested one is
    /// a dotted path.
    pub time_fields: Vec<Text>,
    /// The fields of the first datapoint's data.
    pub fields: Vec<Text>,
    /// Whether those are the columns of a table, so that there can be no others.
    pub columns: bool,
    /// What separates the cells, in CSV.
    pub delimiter: Option<char>,
    /// The types of the columns, in Parquet and Arrow.
    #[cfg(feature = "parquet")]
    pub schema: Option<arrow_schema::SchemaRef>,
    pub(super) places: Places,
}
