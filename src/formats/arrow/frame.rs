//! A run's outputs as an Arrow table in memory.

use std::sync::{Arc, Mutex};

use arrow_array::{Array, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Schema};

use super::builder::{self, Builder};
use super::decode;
use super::kind::{Kind, TimeKind};
use crate::data::{Batch, Value};
use crate::formats::write::{Columns, Commit, Leaf, Sink, WriteOptions, typed_leaves};
use crate::threads::lock;
use crate::{Error, Result};

/// Collects datapoints as a table, with the columns and types that a Parquet file would get.
pub struct FrameSink {
    options: WriteOptions,
    room: usize,
    state: Mutex<State>,
}

struct State {
    columns: Columns,
    /// By place.
    growing: Vec<Growing>,
    rows: usize,
    nanos: Vec<i64>,
    time: TimeKind,
}

/// A column whose type may still have to widen.
struct Growing {
    kind: Kind,
    data_type: DataType,
    builder: Builder,
    /// The cells whose spelling comes back if the column turns out to be text: `1.10` is then a version.
    spelled: Vec<(usize, Value)>,
}

impl Growing {
    fn new(kind: Kind) -> Self {
        let data_type = kind.data_type();
        Self { builder: Builder::new(&data_type, 0), data_type, kind, spelled: Vec::new() }
    }

    fn widen(&mut self, kind: &Kind, options: &WriteOptions, room: usize) -> Result<()> {
        self.kind.join(kind);
        let data_type = self.kind.data_type();
        if data_type != self.data_type {
            let mut values = decode::all(&self.builder.finish(), &options.zone)?;
            self.spelled.iter().for_each(|(row, value)| values[*row] = value.clone());
            self.builder = Builder::new(&data_type, room);
            self.data_type = data_type;
            values.iter().for_each(|value| self.builder.push(value));
        }
        Ok(())
    }

    fn extend(&mut self, start: usize, leaf: &Leaf, rows: usize) {
        self.builder.pad(start);
        self.builder.extend(&leaf.column, 0..rows);
        if leaf.column.typed().is_none() {
            let values = leaf.column.view(rows);
            let spelled = (0..rows).filter(|&row| matches!(values[row], Value::Spelled(_)));
            self.spelled.extend(spelled.map(|row| (start + row, values[row].clone())));
        }
    }
}

impl FrameSink {
    /// An empty table. The options that concern bytes do not count.
    ///
    /// It sets aside `room` for that many rows, which costs nothing until it is used. Growing means copying.
    pub fn new(options: &WriteOptions, room: usize) -> Self {
        let (columns, nanos) = (Columns::new(Vec::new(), options), Vec::with_capacity(room));
        let state = State { columns, growing: Vec::new(), rows: 0, nanos, time: TimeKind::default() };
        Self { options: options.clone(), room, state: Mutex::new(state) }
    }

    /// The table.
    ///
    /// # Errors
    /// If Arrow does not accept it.
    pub fn finish(self) -> Result<RecordBatch> {
        let (options, state) = (&self.options, &mut *lock(&self.state));
        let kept = state.columns.settle(&options.expected_fields);
        let mut arrays = Vec::new();
        for (place, (old, path)) in kept.into_iter().zip(state.columns.paths()).enumerate() {
            arrays.push(if state.columns.time() == Some(place) {
                builder::times(std::mem::take(&mut state.nanos), &state.time.data_type(options), &options.zone)
            } else {
                let mut empty = Growing::new(Kind::at(path, &options.types));
                let column = state.growing.get_mut(old).unwrap_or(&mut empty);
                column.builder.pad(state.rows);
                column.builder.finish()
            });
        }
        if state.rows < self.room / 2 {
            arrays.iter_mut().for_each(Array::shrink_to_fit);
        }
        let named = state.columns.names().zip(&arrays);
        let fields: Vec<_> = named.map(|(name, it)| Field::new(name.as_str(), it.data_type().clone(), true)).collect();
        let rows = RecordBatchOptions::new().with_row_count(Some(state.rows));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &rows).map_err(Error::data)
    }
}

impl Sink for FrameSink {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        let (rows, leaves) = (batch.len(), if batch.is_empty() { Vec::new() } else { typed_leaves(&batch) });
        let kinds: Vec<_> =
            leaves.iter().map(|leaf| Kind::at(&leaf.path, &self.options.types).with(&leaf.column, rows)).collect();
        let timed = if self.options.has_time_column() { rows } else { 0 };
        let time = TimeKind::of(&batch.stamps[..timed]);
        Ok(Box::new(move || {
            let state = &mut *lock(&self.state);
            for (leaf, kind) in leaves.iter().zip(&kinds) {
                let first = leaf.first_filled(rows).map(|row| batch.stamps[row]);
                let Some(place) = state.columns.admit(&leaf.path, first)? else { continue };
                state.growing.resize_with(state.growing.len().max(place + 1), || Growing::new(Kind::default()));
                state.growing[place].widen(kind, &self.options, self.room)?;
                state.growing[place].extend(state.rows, leaf, rows);
            }
            state.nanos.extend(batch.stamps[..timed].iter().map(|stamp| stamp.time.0));
            state.time.join(time);
            state.rows += rows;
            Ok(())
        }))
    }
}
