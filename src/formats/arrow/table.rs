//! Arrow record batches in memory, as an input.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use jiff::tz::TimeZone;

use super::decode::Decoder;
use crate::data::{BATCH_ROWS, Column, Fields, Keys, Text, Value};
use crate::formats::read::{Chunk, Chunks, ReadOptions, Table};
use crate::{Error, Result};

/// Enough rows to be worth handing to a thread, and few enough to stay in its cache.
const PART_ROWS: usize = 16 * BATCH_ROWS;

/// How many rows to decode at a time, given the stored bytes that each column takes for one. A table's rows cost so
/// little that narrow ones need larger batches to make up for the calls.
pub(super) fn batch_rows(columns: impl Iterator<Item = usize>) -> usize {
    const BATCH_BYTES: usize = 256 << 10;
    let row_bytes = columns.map(|bytes| bytes.max(size_of::<Value>())).fold(0, usize::saturating_add);
    (BATCH_BYTES / row_bytes.max(1)).clamp(BATCH_ROWS, 8 * BATCH_ROWS)
}

struct Frame {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    /// The batch and the first row of each part.
    parts: Vec<(usize, usize)>,
    /// How many rows come before each batch.
    before: Vec<u64>,
    zone: TimeZone,
}

/// Record batches of one `schema` as a table to read, without a copy.
///
/// # Errors
/// If two columns have the same name.
pub fn open_table(schema: SchemaRef, batches: Vec<RecordBatch>, options: &ReadOptions) -> Result<Arc<dyn Table>> {
    check_names(&schema)?;
    let starts =
        |(at, batch): (usize, &RecordBatch)| (0..batch.num_rows()).step_by(PART_ROWS).map(move |row| (at, row));
    let parts = batches.iter().enumerate().flat_map(starts).collect();
    let before = rows_before(batches.iter().map(|batch| batch.num_rows() as u64));
    Ok(Arc::new(Frame { schema, batches, parts, before, zone: options.zone.clone() }))
}

impl Table for Frame {
    fn columns(&self) -> Vec<Text> {
        names(&self.schema)
    }

    fn schema(&self) -> Option<SchemaRef> {
        Some(self.schema.clone())
    }

    fn sample(&self, rows: usize, fields: &Fields) -> Result<Chunk> {
        sample(self, rows, fields, |_| None)
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn rows_before(&self, part: usize) -> Option<u64> {
        self.parts.get(part).map(|&(at, start)| self.before[at] + start as u64)
    }

    fn read(&self, part: usize, fields: &Fields, time: Option<&[Text]>) -> Result<Chunks> {
        let (at, start) = self.parts[part];
        let mut decoder = Decoder::new(fields, time, &self.zone);
        let wanted = |&at: &usize| fields.whole || decoder.with_time.get(self.schema.field(at).name()).is_some();
        let columns: Vec<_> = (0..self.schema.fields().len()).filter(wanted).collect();
        let batch = self.batches[at].project(&columns).map_err(Error::data)?;
        let end = batch.num_rows().min(start + PART_ROWS);
        let rows = batch_rows(columns.iter().map(|_| 0));
        let starts = (start..end).step_by(rows);
        Ok(Box::new(starts.map(move |start| decoder.chunk(&batch.slice(start, rows.min(end - start))))))
    }
}

/// For each of some runs of rows, how many come before it.
pub(super) fn rows_before(lengths: impl Iterator<Item = u64>) -> Vec<u64> {
    lengths.scan(0, |before: &mut u64, rows| Some(std::mem::replace(before, before.wrapping_add(rows)))).collect()
}

pub(super) fn names(schema: &Schema) -> Vec<Text> {
    schema.fields().iter().map(|field| Text::new(field.name())).collect()
}

pub(super) fn check_names(schema: &Schema) -> Result<()> {
    let mut seen = HashSet::new();
    match schema.fields().iter().find(|field| !seen.insert(field.name())) {
        Some(field) => Err(Error::data(format_args!("two columns are named `{}`", field.name()))),
        None => Ok(()),
    }
}

/// The first `rows` of the columns in `fields`. One that cannot be decoded is `null` here: the script may not need it.
/// For one row, a column's `typical` value will do, if that is known.
pub(super) fn sample(
    table: &dyn Table,
    rows: usize,
    fields: &Fields,
    typical: impl Fn(&str) -> Option<Value>,
) -> Result<Chunk> {
    let mut names = table.columns();
    names.retain(|name| fields.whole || fields.get(name).is_some());
    let column = |name: &Text| {
        if rows == 1
            && let Some(value) = typical(name)
        {
            return vec![value];
        }
        let (mut only, mut values) = (Fields::default(), Vec::new());
        only.entry(std::slice::from_ref(name)).whole = true;
        let parts = (0..table.parts()).map_while(|part| table.read(part, &only, None).ok());
        for chunk in parts.flatten().map_while(Result::ok) {
            let Column::Records(records) = &chunk.data else { break };
            values
                .extend(records.columns.iter().take(1).flat_map(|it| (0..chunk.len.min(rows)).map(|row| it.get(row))));
            if values.len() >= rows {
                break;
            }
        }
        values
    };
    let mut columns: Vec<_> = names.iter().map(column).collect();
    let len = columns.iter().map(Vec::len).max().unwrap_or_default().min(rows);
    columns.iter_mut().for_each(|values| values.resize(len, Default::default()));
    let data = Column::records(Keys::new(names), columns.into_iter().map(Column::from).collect());
    Ok(Chunk { len, data, ..Chunk::default() })
}
