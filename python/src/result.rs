//! `Result`: the outputs of a script, as dicts, a table, a file or a picture.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, TryLockError};

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use pipescript::data::Batch;
use pipescript::display::{self, Screen, Times};
use pipescript::formats::Format;
use pipescript::formats::arrow::FrameSink;
use pipescript::formats::read::Found;
use pipescript::formats::write::{Passage, Sink, Target, WriteOptions, Writer};
use pipescript::{Datapoint, Error, Result};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use crate::data::{ARROW_STREAM, Data};
use crate::errors::OrRaise;
use crate::notebook::{self, Plot};
use crate::program::{Compiled, Program, wrong_option};
use crate::replay::Replay;
use crate::run::{Pull, Run};
use crate::values::{Export, to_value};
use crate::waiting::{self, lock};

const SHOWN_ROWS: usize = 10;
const WRITING: [&str; 9] =
    ["format", "compression", "values", "minify", "time_out", "raw_text", "append", "headers", "delimiter"];

/// The outputs of a script. They are worked out when they are asked for.
#[pyclass(frozen, name = "Result", module = "pipescript")]
pub(crate) struct Outcome {
    program: Program,
    data: Data,
    next: Mutex<Next>,
    /// A notebook asks for both text and HTML.
    preview: OnceLock<(display::Table, Times)>,
}

/// How the next pass over the outputs begins.
#[derive(Default)]
enum Next {
    /// From the start.
    #[default]
    Anew,
    /// With the data still to be opened.
    Compiled(Box<Compiled>),
    Ready(Box<Run>),
    Replay(Arc<Mutex<Replay>>),
}

enum Pass {
    Run(Box<Run>),
    Replay(Arc<Mutex<Replay>>),
}

impl Outcome {
    /// A missing file or a misspelt column is reported at once. An iterator is not touched yet.
    pub fn new(py: Python<'_>, program: Program, compiled: Compiled, data: Data) -> PyResult<Self> {
        let next = match data.is_fleeting() {
            true => Next::Compiled(Box::new(compiled)),
            false => Next::Ready(Box::new(Run::new(py, &program, compiled, &data)?)),
        };
        Ok(Self { program, data, next: Mutex::new(next), preview: OnceLock::new() })
    }

    fn pass(&self, py: Python<'_>) -> PyResult<Pass> {
        let mut next = lock(&self.next);
        if let Next::Replay(replay) = &*next {
            return Ok(Pass::Replay(replay.clone()));
        }
        let taken = std::mem::take(&mut *next);
        drop(next);
        let open = |compiled| Run::new(py, &self.program, compiled, &self.data);
        match taken {
            Next::Ready(run) => Ok(Pass::Run(run)),
            Next::Compiled(compiled) => {
                let replay = Arc::new(Mutex::new(Replay::new(open(*compiled)?)?));
                *lock(&self.next) = Next::Replay(replay.clone());
                Ok(Pass::Replay(replay))
            }
            _ if self.data.is_fleeting() => {
                Err(Error::script("the data of this result cannot be read again")).or_raise()
            }
            _ => Ok(Pass::Run(Box::new(open(self.program.compile(py)?)?))),
        }
    }

    /// Runs into the sink that `make` gives for options that are fitted to the script and the data. With
    /// `keep`, all outputs of data that can be read only once stay for later passes.
    fn push<S: Sink + Send + 'static, T: Send + 'static>(
        &self,
        py: Python<'_>,
        mut options: WriteOptions,
        keep: bool,
        make: impl FnOnce(&mut WriteOptions, &Found, &Passage) -> Result<S>,
        finish: impl FnOnce(S) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let pass = self.pass(py)?;
        let (found, passage) = match &pass {
            Pass::Run(run) => run.shape(),
            Pass::Replay(replay) => with(replay, |replay| Ok(replay.shape.clone()))?,
        };
        (options.zone, options.threads) = (self.program.options.zone.clone(), self.program.threads()?);
        options.fit_table(&found, &passage);
        let sink = make(&mut options, &found, &passage).or_raise()?;
        let replay = match pass {
            Pass::Run(run) => return run.push(py, &options, sink, finish),
            Pass::Replay(replay) => replay,
        };
        for number in 0.. {
            let Some(batch) = with(&replay, |replay| replay.get(py, number, keep))? else { break };
            sink.write(batch).or_raise()?;
        }
        waiting::here(py, || finish(sink))
    }

    fn preview(&self, py: Python<'_>) -> PyResult<&(display::Table, Times)> {
        if let Some(preview) = self.preview.get() {
            return Ok(preview);
        }
        let mut times = Times::Readable;
        let make = |options: &mut WriteOptions, _: &_, _: &_| {
            times = if options.has_time_column() { times } else { Times::Hidden };
            Ok(display::Table::new(SHOWN_ROWS))
        };
        let table = self.push(py, WriteOptions::default(), true, make, Ok)?;
        Ok(self.preview.get_or_init(|| (table, times)))
    }
}

/// Waiting for the lock could hold the GIL that its owner needs, so a second user is refused, as by a generator.
fn with<T, U>(shared: &Mutex<T>, action: impl FnOnce(&mut T) -> PyResult<U>) -> PyResult<U> {
    match shared.try_lock() {
        Ok(mut guard) => action(&mut guard),
        Err(TryLockError::WouldBlock) => Err(PyRuntimeError::new_err("this result is already being worked out")),
        Err(TryLockError::Poisoned(_)) => Err(PyRuntimeError::new_err("the run ended unexpectedly")),
    }
}

#[pymethods]
impl Outcome {
    fn __iter__(&self, py: Python<'_>) -> PyResult<Rows> {
        let batches = match self.pass(py)? {
            Pass::Run(run) => Batches::Pull(run.pull()?),
            Pass::Replay(replay) => Batches::Replay(replay, 0),
        };
        Ok(Rows(Mutex::new(Position { batches, batch: Batch::default(), row: 0, export: Export::default() })))
    }

    /// The Arrow PyCapsule interface. A requested schema is only a wish, and is passed over.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let room =
            if let Data::Table(_, batches) = &self.data { batches.iter().map(RecordBatch::num_rows).sum() } else { 0 };
        let options = WriteOptions { format: Some(Format::Parquet), ..WriteOptions::default() };
        let table =
            self.push(py, options, true, |options, _, _| Ok(FrameSink::new(options, room)), FrameSink::finish)?;
        let batches = RecordBatchIterator::new([Ok(table.clone())], table.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), ARROW_STREAM)
    }

    /// The outputs as a `pyarrow.Table`.
    fn to_arrow<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("pyarrow")?.call_method1("table", (this,))
    }

    /// The outputs as a `polars.DataFrame`.
    fn to_polars<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("polars")?.call_method1("DataFrame", (this,))
    }

    /// The outputs as a `pandas.DataFrame`.
    fn to_pandas<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        Self::to_arrow(this)?.call_method0("to_pandas")
    }

    /// Writes the outputs to a file, in the format of its extension. The old file stays unless the run succeeds.
    #[pyo3(signature = (path, /, **options))]
    fn write(&self, py: Python<'_>, path: PathBuf, options: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        let given = options.map_or(Ok(serde_json::json!({})), |options| to_value(options).map(|it| (&it).into()))?;
        if let Some(name) =
            given.as_object().into_iter().flatten().map(|(name, _)| name).find(|name| !WRITING.contains(&name.as_str()))
        {
            return Err(Error::script(format_args!("there is no option `{name}`")).with_close_name(name, WRITING))
                .or_raise();
        }
        let make = |options: &mut WriteOptions, found: &_, passage: &_| {
            let target = Target::File(path);
            options.fit(&target, found, passage);
            Writer::create(target, options)
        };
        self.push(py, serde_json::from_value(given).map_err(wrong_option)?, false, make, Writer::stage)?
            .commit()
            .or_raise()
    }

    /// A chart of the outputs: a line over time for each numeric field, or bars for one object.
    #[pyo3(signature = (title = None))]
    fn plot(&self, py: Python<'_>, title: Option<&str>) -> PyResult<Plot> {
        let make = |options: &mut WriteOptions, found: &Found, passage: &Passage| {
            let time_field = found.time_fields.first().filter(|field| passage.kept.contains(field));
            Ok(display::Plot::new(options.zone.clone(), time_field.map(|field| field.as_str())))
        };
        let plot = self.push(py, WriteOptions::default(), true, make, Ok)?;
        Plot::new(&plot, title.unwrap_or(&self.program.source.text)).or_raise()
    }

    fn _repr_html_(&self, py: Python<'_>) -> PyResult<String> {
        let (table, times) = self.preview(py)?;
        Ok(notebook::html(&table.cells(*times, &self.program.options.zone), table.count()))
    }

    /// A debugger calls this too, so it leaves data alone that may be endless.
    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        if self.data.is_fleeting() && self.preview.get().is_none() {
            return Ok("<pipescript.Result>".into());
        }
        let (table, times) = self.preview(py)?;
        let text = table.render(*times, &self.program.options.zone, Screen { width: Some(120), colour: false });
        Ok(if text.is_empty() { "no datapoints".into() } else { text.trim_end().into() })
    }
}

/// An iterator over the outputs, as `{"t", "d"}` dicts.
#[pyclass(frozen, module = "pipescript._native")]
pub(crate) struct Rows(Mutex<Position>);

struct Position {
    batches: Batches,
    batch: Batch,
    row: usize,
    export: Export,
}

enum Batches {
    Pull(Pull),
    /// With the number of the next batch.
    Replay(Arc<Mutex<Replay>>, usize),
}

#[pymethods]
impl Rows {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        with(&self.0, |Position { batches, batch, row, export }| {
            while *row == batch.len() {
                let next = match batches {
                    Batches::Pull(pull) => pull.next(py)?,
                    Batches::Replay(replay, number) => {
                        with(replay, |replay| replay.get(py, *number, false))?.inspect(|_| *number += 1)
                    }
                };
                let Some(next) = next else { return Ok(None) };
                (*batch, *row) = (next, 0);
            }
            let datapoint = Datapoint { t: batch.stamps[*row].time, d: batch.data.get(*row) };
            *row += 1;
            export.datapoint(py, &datapoint).map(Some)
        })
    }
}
