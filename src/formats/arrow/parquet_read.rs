//! Parquet files as an input: a part for each row group, and only the columns that are used.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use jiff::tz::TimeZone;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Encoding;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::statistics::Statistics;

use super::decode::Decoder;
use super::table;
use super::temporal::Temporal;
use crate::data::{Fields, Text, Value};
use crate::formats::read::{Chunk, Chunks, ReadOptions, Table};
use crate::threads::lock;
use crate::{Error, Result};

struct Parquet {
    file: SharedFile,
    schema: SchemaRef,
    /// Its schema asks for texts that are stored in a dictionary to stay there.
    metadata: ArrowReaderMetadata,
    /// How many rows come before each row group.
    before: Vec<u64>,
    zone: TimeZone,
}

/// Reads the footer of a Parquet file.
pub(crate) fn open_parquet(file: File, options: &ReadOptions) -> Result<Arc<dyn Table>> {
    let file = SharedFile { len: file.len(), file: Arc::new(Mutex::new(file)), at: 0 };
    let metadata = guarded(|| ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()))?;
    table::check_names(metadata.schema())?;
    let (schema, groups) = (metadata.schema().clone(), metadata.metadata().row_groups());
    let before = table::rows_before(groups.iter().map(|group| group.num_rows().clamp(0, u32::MAX.into()) as u64));
    let metadata = guarded(|| keeping_dictionaries(&metadata)).unwrap_or(metadata);
    Ok(Arc::new(Parquet { file, schema, metadata, before, zone: options.zone.clone() }))
}

fn keeping_dictionaries(metadata: &ArrowReaderMetadata) -> Result<ArrowReaderMetadata, ParquetError> {
    let is_coded = |chunk: &ColumnChunkMetaData| {
        // A writer gives up on a dictionary that grows too large. The rest of the pages are then plain.
        let pages = chunk.page_encoding_stats_mask().unwrap_or(chunk.encodings_mask());
        let gave_up = chunk.page_encoding_stats_mask().is_some() && pages.is_set(Encoding::PLAIN);
        (pages.is_set(Encoding::RLE_DICTIONARY) || pages.is_set(Encoding::PLAIN_DICTIONARY)) && !gave_up
    };
    let (stored, groups) = (metadata.parquet_schema(), metadata.metadata().row_groups());
    let mut fields = metadata.schema().fields().to_vec();
    for leaf in 0..stored.num_columns() {
        let field = &mut fields[stored.get_column_root_idx(leaf)];
        if field.data_type().is_string() && groups.iter().all(|group| is_coded(group.column(leaf))) {
            let coded = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
            *field = Arc::new(Field::clone(field).with_data_type(coded));
        }
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)
}

impl Parquet {
    /// The earliest time at the start of a column of timestamps that has no `null` there. The footer says, where reading
    /// even one row would unpack a page.
    fn earliest(&self, name: &str) -> Option<Value> {
        let data_type = self.schema.fields().find(name)?.1.data_type();
        let chunks = self.metadata.metadata().row_groups().first()?.columns();
        match (data_type, chunks.iter().find(|chunk| chunk.column_path().parts() == [name])?.statistics()?) {
            (DataType::Timestamp(..), Statistics::Int64(counts)) if counts.null_count_opt() == Some(0) => {
                Temporal::of(data_type)?.printer(&self.zone)(*counts.min_opt()?).ok()
            }
            _ => None,
        }
    }
}

impl Table for Parquet {
    fn columns(&self) -> Vec<Text> {
        table::names(&self.schema)
    }

    fn schema(&self) -> Option<SchemaRef> {
        Some(self.schema.clone())
    }

    fn sample(&self, rows: usize, fields: &Fields) -> Result<Chunk> {
        table::sample(self, rows, fields, |name| self.earliest(name))
    }

    fn parts(&self) -> usize {
        self.metadata.metadata().num_row_groups()
    }

    fn rows_before(&self, part: usize) -> Option<u64> {
        self.before.get(part).copied()
    }

    fn read(&self, part: usize, fields: &Fields, time: Option<&[Text]>) -> Result<Chunks> {
        let mut decoder = Decoder::new(fields, time, &self.zone);
        let stored = self.metadata.parquet_schema();
        let is_wanted = |&leaf: &usize| {
            is_wanted(stored.column(leaf).path().parts(), self.metadata.schema().fields(), &decoder.with_time)
        };
        let leaves = Vec::from_iter((0..stored.num_columns()).filter(is_wanted));
        let group = self.metadata.metadata().row_group(part);
        let row_bytes = |chunk: &ColumnChunkMetaData| (chunk.uncompressed_size() / group.num_rows().max(1)) as usize;
        let rows = table::batch_rows(leaves.iter().filter_map(|&leaf| group.columns().get(leaf)).map(row_bytes));
        let mask = ProjectionMask::leaves(stored, leaves);
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), self.metadata.clone());
        let builder = builder.with_row_groups(vec![part]).with_projection(mask).with_batch_size(rows);
        let mut batches = Some(guarded(|| builder.build())?);
        Ok(Box::new(std::iter::from_fn(move || {
            let mut rest = batches.take()?;
            let batch = guarded(|| rest.next().transpose()).transpose()?;
            batches = batch.is_ok().then_some(rest);
            Some(batch.and_then(|batch| decoder.chunk(&batch)))
        })))
    }
}

/// Whether the stored column at `path` holds any of `fields`. Lists and maps are read whole.
fn is_wanted(path: &[String], schema: &arrow_schema::Fields, fields: &Fields) -> bool {
    let Some((name, below)) = path.split_first().filter(|_| !fields.whole) else { return true };
    fields.get(name).is_some_and(|fields| match schema.find(name).map(|(_, field)| field.data_type()) {
        Some(DataType::Struct(members)) => is_wanted(below, members, fields),
        _ => true,
    })
}

/// The parquet crate meets some kinds of damage with a panic.
fn guarded<T, E: ToString>(step: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(step)).map_err(|_| "its data is damaged".to_owned());
    let outcome = outcome.and_then(|outcome| outcome.map_err(|error| error.to_string()));
    outcome.map_err(|why| {
        Error::data(format_args!("not valid Parquet: {}", why.rsplit("Parquet error: ").next().unwrap_or(&why)))
    })
}

/// A file with a position for each reader. The clones of a plain `File` share theirs, so threads cannot use those.
#[derive(Clone)]
struct SharedFile {
    file: Arc<Mutex<File>>,
    len: u64,
    at: u64,
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.at))?;
        let read = file.read(buffer)?;
        self.at += read as u64;
        Ok(read)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, at: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(Self { at, ..self.clone() }))
    }

    fn get_bytes(&self, at: u64, len: usize) -> Result<Bytes, ParquetError> {
        if at.saturating_add(len as u64) > self.len {
            return Err(ParquetError::General("the file is cut short".into()));
        }
        let mut bytes = vec![0; len];
        Self { at, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
