//! Arrow record batches in memory, as an input.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use jiff::tz::TimeZone;

use super::decode::Decoder;
use crate::data::{BATCH_ROWS, Column, Fields, Keys, Text};
use crate::formats::read::{Chunk, Chunks, ReadOptions, Table};
use crate::{Error, Result};

/// Enough rows to be worth handing to a thread, and few enough to stay in its cache.
const PART_ROWS: usize = 8 * BATCH_ROWS;

struct Frame {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    /// The batch and the first row of each part.
    parts: Vec<(usize, usize)>,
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
    Ok(Arc::new(Frame { schema, batches, parts, zone: options.zone.clone() }))
}

impl Table for Frame {
    fn columns(&self) -> Vec<Text> {
        names(&self.schema)
    }

    fn schema(&self) -> Option<SchemaRef> {
        Some(self.schema.clone())
    }

    fn sample(&self, rows: usize, fields: &Fields) -> Result<Chunk> {
        sample(self, rows, fields)
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn read(&self, part: usize, fields: &Fields, time: Option<&[Text]>) -> Result<Chunks> {
        let (at, start) = self.parts[part];
        let mut decoder = Decoder::new(fields, time, &self.zone);
        let wanted = |&at: &usize| fields.whole || decoder.with_time.get(self.schema.field(at).name()).is_some();
        let columns: Vec<_> = (0..self.schema.fields().len()).filter(wanted).collect();
        let batch = self.batches[at].project(&columns).map_err(Error::data)?;
        let end = batch.num_rows().min(start + PART_ROWS);
        let starts = (start..end).step_by(BATCH_ROWS);
        Ok(Box::new(starts.map(move |start| decoder.chunk(&batch.slice(start, BATCH_ROWS.min(end - start))))))
    }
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
pub(super) fn sample(table: &dyn Table, rows: usize, fields: &Fields) -> Result<Chunk> {
    let mut names = table.columns();
    names.retain(|name| fields.whole || fields.get(name).is_some());
    let column = |name: &Text| {
        let (mut only, mut values) = (Fields::default(), Vec::new());
        only.entry(std::slice::from_ref(name)).whole = true;
        let parts = (0..table.parts()).map_while(|part| table.read(part, &only, None).ok());
        for chunk in parts.flatten().map_while(Result::ok) {
            let Column::Records(records) = &chunk.data else { break };
            values.extend(records.columns.iter().take(1).flat_map(|it| (0..chunk.len).map(|row| it.get(row))));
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
