//! What Python can give as input.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{Field, Schema, SchemaRef};
use pipescript::data::Needs;
use pipescript::formats::arrow::open_table;
use pipescript::formats::read::{self, Chunk, Input, ReadOptions, Reader};
use pipescript::pipeline::EntryInput;
use pipescript::{Error, Stream};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyDict, PyIterator, PyList, PyString, PyTuple};

use crate::errors::{OrRaise, caught};
use crate::pipeline::Entry;
use crate::result::Outcome;
use crate::values::Import;
use crate::waiting;

pub(crate) const ARROW_STREAM: &std::ffi::CStr = c"arrow_array_stream";
/// What messages call an input that is no file.
const NAME: &str = "the data";
const CHUNK_ROWS: usize = 1024;

pub(crate) enum Data {
    Files(Vec<PathBuf>),
    Bytes(Arc<[u8]>),
    Table(SchemaRef, Vec<RecordBatch>),
    /// A catalog entry, which has its own reading options.
    Entry(EntryInput),
    /// A list or a tuple.
    Sequence(Py<PyAny>),
    /// Any other iterable, which may be slow, endless, or good for one pass only.
    Iterator(Py<PyIterator>),
}

impl Data {
    pub fn new(data: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = data.py();
        let is_path = |item: &Bound<'_, PyAny>| item.hasattr(intern!(py, "__fspath__")).unwrap_or(false);
        if data.is_instance_of::<PyString>() || is_path(data) {
            Ok(Self::Files(vec![data.extract()?]))
        } else if let Ok(entry) = data.cast::<Entry>() {
            Ok(Self::Entry(entry.get().0.clone()))
        } else if let Ok(bytes) = data.cast::<PyBytes>() {
            Ok(Self::Bytes(bytes.as_bytes().into()))
        } else if data.is_instance_of::<PyList>() || data.is_instance_of::<PyTuple>() {
            let files = data.get_item(0).is_ok_and(|first| is_path(&first));
            Ok(if files { Self::Files(data.extract()?) } else { Self::Sequence(data.clone().unbind()) })
        } else if data.hasattr(intern!(py, "__arrow_c_stream__"))? && !data.is_instance_of::<Outcome>() {
            let is_series = data.get_type().name()? == "Series";
            table(&if is_series { data.call_method0("to_frame")? } else { data.clone() })
        } else {
            let items = data.try_iter().ok().filter(|_| !data.is_instance_of::<PyDict>() && !is_lazy_frame(data));
            items.map(|items| Self::Iterator(items.unbind())).ok_or_else(|| {
                let class = data.get_type().name().map(|name| name.to_string()).unwrap_or_default();
                PyTypeError::new_err(format!("data is a path, a table or an iterable of records, not a `{class}`"))
            })
        }
    }

    /// Whether reading it may run users' Python.
    pub fn is_iterator(&self) -> bool {
        matches!(self, Self::Iterator(_))
    }

    /// Whether it may be impossible to read it twice.
    pub fn is_fleeting(&self) -> bool {
        match self {
            Self::Files(paths) => {
                paths.iter().any(|path| path == "-" || path.exists() && !path.is_file() && !path.is_dir())
            }
            other => other.is_iterator(),
        }
    }

    pub fn open(&self, py: Python<'_>, options: &ReadOptions) -> PyResult<Reader> {
        let values = |items: Bound<'_, PyIterator>, rows| {
            let chunks = Chunks { items: Some(items.unbind()), rows, import: Import::default(), failure: None };
            vec![Input::Values { name: NAME.into(), chunks: Box::new(chunks) }]
        };
        let inputs = match self {
            Self::Files(paths) => paths.iter().cloned().map(Input::Path).collect(),
            Self::Entry(entry) => {
                let entry = entry.clone();
                return waiting::elsewhere(py, move || Reader::open(entry.inputs()?, entry.options()));
            }
            Self::Bytes(bytes) => {
                vec![Input::Bytes { name: NAME.into(), bytes: Box::new(std::io::Cursor::new(bytes.clone())) }]
            }
            Self::Table(schema, batches) => {
                let table = open_table(schema.clone(), batches.clone(), options).or_raise()?;
                vec![Input::Table { name: NAME.into(), table }]
            }
            Self::Sequence(items) => values(items.bind(py).try_iter()?, CHUNK_ROWS),
            // The next item may be long in coming, and must not hold back what is known before it.
            Self::Iterator(items) => values(items.bind(py).clone(), 1),
        };
        let options = options.clone();
        let open = move || Reader::open(inputs, &options);
        if self.is_iterator() { waiting::here(py, open) } else { waiting::elsewhere(py, open) }
    }

    /// The data as a side stream, which a script may open many times and on any thread.
    pub fn stream(&self, py: Python<'_>, options: &ReadOptions) -> PyResult<Stream> {
        if let Self::Files(paths) = self
            && let [path] = &paths[..]
        {
            return read::stream(path, options).or_raise();
        }
        let reader = self.open(py, options)?;
        let timed = reader.found().timed;
        let batches: Vec<_> = waiting::here(py, || reader.batches(&Needs::all()).collect::<Result<_, _>>())?;
        Ok(Stream::new(timed, move || Ok(Box::new(batches.clone().into_iter().map(Ok)))))
    }
}

/// Iterating one of these would run its query for each row.
fn is_lazy_frame(data: &Bound<'_, PyAny>) -> bool {
    data.get_type().name().is_ok_and(|name| name == "LazyFrame")
}

fn table(table: &Bound<'_, PyAny>) -> PyResult<Data> {
    let capsule = table.call_method0(intern!(table.py(), "__arrow_c_stream__"))?;
    let stream = capsule.cast::<PyCapsule>()?.pointer_checked(Some(ARROW_STREAM))?.cast::<FFI_ArrowArrayStream>();
    // SAFETY: by the Arrow PyCapsule interface, a capsule of this name points to a stream that its consumer may move out.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr()) };
    let read = || {
        let reader = RecordBatchStreamReader::try_new(stream)?;
        let (columns, schema) = without_row_labels(&reader.schema());
        Ok(Data::Table(
            schema.clone(),
            reader
                .map(|batch| RecordBatch::try_new(schema.clone(), batch?.project(&columns)?.columns().to_vec()))
                .collect::<Result<_, _>>()?,
        ))
    };
    let failed = |error: arrow_schema::ArrowError| Error::data(format_args!("cannot read the table: {error}"));
    waiting::here(table.py(), || read().map_err(failed))
}

/// pandas adds an index that has no name as a column. Row numbers are dropped; other labels are called `index`.
fn without_row_labels(schema: &Schema) -> (Vec<usize>, SchemaRef) {
    let is_index = |field: &Field| field.name() == "__index_level_0__";
    let kept =
        schema.fields().iter().enumerate().filter(|(_, field)| !(is_index(field) && field.data_type().is_integer()));
    let named = |field: Field| {
        if is_index(&field) && schema.index_of("index").is_err() { field.with_name("index") } else { field }
    };
    let (columns, fields): (_, Vec<_>) = kept.map(|(at, field)| (at, named(Field::clone(field)))).unzip();
    (columns, Arc::new(Schema::new(fields)))
}

/// The items of an iterator, so many at a time.
struct Chunks {
    items: Option<Py<PyIterator>>,
    rows: usize,
    import: Import,
    /// An error that waits for the items before it.
    failure: Option<Error>,
}

impl Iterator for Chunks {
    type Item = pipescript::Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut values = Vec::with_capacity(self.rows);
        if let Some(items) = self.items.take() {
            Python::attach(|py| {
                let mut items = items.into_bound(py);
                let pulled = items.by_ref().take(self.rows).try_for_each(|item| {
                    values.push(self.import.value(&item?)?);
                    Ok(())
                });
                self.failure = pulled.and_then(|()| py.check_signals()).err().map(|exception| caught(py, exception));
                self.items = (self.failure.is_none() && values.len() == self.rows).then(|| items.unbind());
            });
        }
        if values.is_empty() {
            return self.failure.take().map(Err);
        }
        Some(Ok(Chunk { len: values.len(), data: values.into(), ..Chunk::default() }))
    }
}
