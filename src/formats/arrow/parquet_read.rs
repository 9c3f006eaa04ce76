//! Parquet files as an input: a part for each row group, and only the columns that are used.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use arrow_schema::{DataType, SchemaRef};
use bytes::Bytes;
use jiff::tz::TimeZone;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetStatisticsPolicy;
use parquet::file::reader::{ChunkReader, Length};

use super::decode::Decoder;
use super::table;
use crate::data::{BATCH_ROWS, Fields, Text};
use crate::formats::read::{Chunk, Chunks, ReadOptions, Table};
use crate::formats::write::lock;
use crate::{Error, Result};

struct Parquet {
    file: SharedFile,
    metadata: ArrowReaderMetadata,
    zone: TimeZone,
}

/// Reads the footer of a Parquet file.
pub(crate) fn open_parquet(file: File, options: &ReadOptions) -> Result<Arc<dyn Table>> {
    let file = SharedFile { len: file.len(), file: Arc::new(Mutex::new(file)), at: 0 };
    let settings = ArrowReaderOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let metadata = guarded(|| ArrowReaderMetadata::load(&file, settings))?;
    table::check_names(metadata.schema())?;
    Ok(Arc::new(Parquet { file, metadata, zone: options.zone.clone() }))
}

impl Table for Parquet {
    fn columns(&self) -> Vec<Text> {
        table::names(self.metadata.schema())
    }

    fn schema(&self) -> Option<SchemaRef> {
        Some(self.metadata.schema().clone())
    }

    fn sample(&self, rows: usize, fields: &Fields) -> Result<Chunk> {
        table::sample(self, rows, fields)
    }

    fn parts(&self) -> usize {
        self.metadata.metadata().num_row_groups()
    }

    fn read(&self, part: usize, fields: &Fields, time: Option<&[Text]>) -> Result<Chunks> {
        let mut decoder = Decoder::new(fields, time, &self.zone);
        let stored = self.metadata.parquet_schema();
        let is_wanted = |&leaf: &usize| {
            is_wanted(stored.column(leaf).path().parts(), self.metadata.schema().fields(), &decoder.with_time)
        };
        let mask = ProjectionMask::leaves(stored, (0..stored.num_columns()).filter(is_wanted));
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), self.metadata.clone());
        let builder = builder.with_row_groups(vec![part]).with_projection(mask).with_batch_size(BATCH_ROWS);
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
