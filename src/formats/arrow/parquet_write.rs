//! Parquet files as an output.
//!
//! A file has one schema, but any row may bring a new field or change a type. So rows wait in a spool, and are encoded
//! at the end, a row group on each core.

use std::io::{self, BufWriter, Read};
use std::sync::{Arc, Mutex};

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use jiff::tz::TimeZone;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowWriterOptions, compute_leaves};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::builder::{self, Builder};
use super::kind::{Kind, TimeKind};
use super::lexicon::Lexicons;
use super::open_parquet;
use super::spool::{Piece, Spool, Spooled};
use super::step::Step;
use crate::data::{Batch, Column, Fields, Origin, Stamp, Text, Time, Value};
use crate::formats::read::ReadOptions;
use crate::formats::write::{Columns, Commit, Encoder, Jobs, Output, Sink, Staged, WriteOptions, typed_leaves};
use crate::threads::lock;
use crate::{Error, Result};

const GROUP_ROWS: usize = 1 << 17;
const GROUP_BYTES: usize = 32 << 20;
/// The rows that are handed to the encoder at once. It cuts pages between them, so they must not follow the batches.
const STEP_ROWS: usize = 2048;

pub(crate) struct ParquetWriter {
    options: WriteOptions,
    lexicons: Lexicons,
    state: Mutex<State>,
}

struct State {
    output: Output,
    spool: Spool,
    columns: Columns,
    /// By place.
    kinds: Vec<Kind>,
    time: TimeKind,
}

impl State {
    fn note(&mut self, place: usize, kind: &Kind) {
        self.kinds.resize(self.kinds.len().max(place + 1), Kind::default());
        self.kinds[place].join(kind);
    }
}

impl ParquetWriter {
    pub fn new(output: Output, options: &WriteOptions) -> Result<Self> {
        let old = if options.append { output.old()? } else { None };
        let (spool, columns) = (Spool::new(output.spool()), Columns::new(Vec::new(), options));
        let state = Mutex::new(State { output, spool, columns, kinds: Vec::new(), time: TimeKind::default() });
        let mut writer = Self { options: options.clone(), lexicons: Lexicons::default(), state };
        if let Some(old) = old {
            writer.keep(old).map_err(|error| lock(&writer.state).output.failed(io::Error::other(error)))?;
        }
        Ok(writer)
    }

    /// Spools the rows of an `old` file.
    fn keep(&mut self, mut old: impl Read) -> Result<()> {
        let copied = tempfile::tempfile().and_then(|mut file| io::copy(&mut old, &mut file).map(|_| file));
        let table = open_parquet(copied.map_err(Error::data)?, &ReadOptions::default())?;
        let types = table.schema().map(|schema| schema.fields().clone()).unwrap_or_default();
        if types.iter().any(|field| matches!(field.data_type(), DataType::Struct(_) | DataType::Map(..))) {
            return Err(Error::data("it has nested columns, so it cannot be added to"));
        }
        self.options.types = types.iter().chain(&self.options.types).cloned().collect();
        let state = &mut *lock(&self.state);
        state.columns = Columns::new(table.columns(), &self.options);
        let time = state.columns.time();
        for part in 0..table.parts() {
            for chunk in table.read(part, &Fields::all(), None)? {
                let chunk = chunk?;
                let Column::Records(records) = &chunk.data else { continue };
                let stamp = |row| {
                    let time = time.map(|place| records.columns.get(place).map_or(Value::Null, |times| times.get(row)));
                    let time = time.map_or(Ok(Some(Time(0))), |time| time.to_time(&self.options.zone))?;
                    Ok(Stamp::new(time.ok_or_else(|| Error::data("a row of it has no time `t`"))?, Origin::NONE))
                };
                let stamps = (0..chunk.len).map(stamp).collect::<Result<Vec<_>>>()?;
                state.time.join(TimeKind::of(&stamps));
                for (place, (name, column)) in records.keys.iter().zip(&records.columns).enumerate() {
                    state.note(place, &Kind::at(std::slice::from_ref(name), &types).with(column, chunk.len));
                }
                let places: Vec<_> =
                    (0..records.columns.len()).map(|at| Some(at).filter(|_| time != Some(at))).collect();
                let leaves = records.keys.chunks(1).zip(&records.columns);
                let piece = Piece::new(&stamps, leaves, &self.options.zone, &self.lexicons);
                state.spool.add(&piece, &places).map_err(Error::data)?;
            }
        }
        Ok(())
    }
}

impl Sink for ParquetWriter {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        let (rows, leaves) = (batch.len(), typed_leaves(&batch));
        let columns = leaves.iter().map(|leaf| (&leaf.path[..], &leaf.column));
        let piece = Piece::new(&batch.stamps, columns, &self.options.zone, &self.lexicons);
        let time = TimeKind::of(&batch.stamps);
        let notes: Vec<_> = (leaves.into_iter())
            .map(|leaf| {
                let kind = Kind::at(&leaf.path, &self.options.types).with(&leaf.column, rows);
                (leaf.first_filled(rows).map(|row| batch.stamps[row]), kind, leaf.path)
            })
            .collect();
        Ok(Box::new(move || {
            let state = &mut *lock(&self.state);
            let mut places = Vec::new();
            for (first, kind, path) in &notes {
                let place = state.columns.admit(path, *first)?;
                place.inspect(|&place| state.note(place, kind));
                places.push(place);
            }
            state.time.join(time);
            state.spool.add(&piece, &places).map_err(|error| state.output.failed(error))
        }))
    }
}

impl Encoder for ParquetWriter {
    fn close(&mut self) -> Result<Staged> {
        let (options, state) = (&self.options, &mut *lock(&self.state));
        let places = state.columns.settle(&options.expected_fields);
        let time = state.columns.time();
        let field = |(at, (name, path)): (usize, (&Text, _))| {
            let data_type = match state.kinds.get(places[at]) {
                _ if time == Some(at) => state.time.data_type(options),
                Some(kind) => kind.data_type(),
                None => Kind::at(path, &options.types).data_type(),
            };
            Field::new(name.as_str(), data_type, true)
        };
        let fields: Vec<_> = state.columns.names().zip(state.columns.paths()).enumerate().map(field).collect();
        let spool = state.spool.close(self.lexicons.words()).map_err(|error| state.output.failed(error))?;
        let table = Table { schema: Arc::new(Schema::new(fields)), places, time, zone: options.zone.clone(), spool };
        Arc::new(table).write(&mut state.output, options.threads).map_err(|error| state.output.failed(cause(error)))?;
        state.output.close()
    }
}

/// The I/O error within, so that a closed pipe is still known as one.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |inner| *inner),
        other => io::Error::other(other),
    }
}

/// All rows, with their schema settled.
struct Table {
    schema: SchemaRef,
    /// The place in the spool of each column.
    places: Vec<usize>,
    /// Which column is `t`.
    time: Option<usize>,
    zone: TimeZone,
    spool: Spooled,
}

impl Table {
    fn write(self: Arc<Self>, output: &mut Output, threads: Option<usize>) -> Result<(), ParquetError> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_dictionary_enabled(false);
        for text in self.schema.fields().iter().filter(|field| field.data_type().is_string()) {
            properties = properties.set_column_dictionary_enabled(text.name().as_str().into(), true);
        }
        // Parquet's own types say it all, and Arrow's would make other readers use 64-bit offsets too.
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(BufWriter::new(output), self.schema.clone(), options)?;
        let (mut file, encoders) = writer.into_serialized_writer()?;

        let mut append = |chunks: Result<Vec<ArrowColumnChunk>, ParquetError>| {
            let mut group = file.next_row_group()?;
            chunks?.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            group.close().map(drop)
        };
        let (rows, mut jobs) = (self.spool.rows(), Jobs::new(threads));
        let group_rows = (GROUP_BYTES / self.spool.row_bytes()).clamp(1, GROUP_ROWS);
        for (nth, start) in (0..rows).step_by(group_rows).enumerate() {
            let (table, encoders) = (self.clone(), encoders.create_column_writers(nth)?);
            jobs.start(move || table.group(start, group_rows.min(rows - start), encoders))
                .map_or(Ok(()), &mut append)?;
        }
        std::iter::from_fn(|| jobs.collect()).try_for_each(append)?;
        Ok(file.into_inner()?.into_inner().map(drop).map_err(io::Error::from)?)
    }

    fn group(
        &self,
        start: usize,
        rows: usize,
        mut encoders: Vec<ArrowColumnWriter>,
    ) -> Result<Vec<ArrowColumnChunk>, ParquetError> {
        let mut cursor = self.spool.cursor(start, &self.places, &self.zone);
        let step = |(at, field): (usize, &FieldRef)| {
            let data_type = if self.time == Some(at) { &DataType::Null } else { field.data_type() };
            Step::new(Builder::new(data_type, STEP_ROWS), &self.spool.lexicons)
        };
        let mut builders = Vec::from_iter(self.schema.fields().iter().enumerate().map(step));
        for done in (0..rows).step_by(STEP_ROWS) {
            let mut nanos = cursor.read(STEP_ROWS.min(rows - done), &mut builders)?;
            for (at, (field, encoder)) in self.schema.fields().iter().zip(&mut encoders).enumerate() {
                let mut array = builders[at].finish();
                if self.time == Some(at) {
                    array = builder::times(std::mem::take(&mut nanos), field.data_type(), &self.zone);
                }
                compute_leaves(field, &array)?.iter().try_for_each(|leaf| encoder.write(leaf))?;
            }
        }
        encoders.into_iter().map(ArrowColumnWriter::close).collect()
    }
}
