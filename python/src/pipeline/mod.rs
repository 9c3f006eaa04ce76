//! Catalog pipelines.

mod host;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc;

use pipescript::pipeline::{self, EntryInput, Executor, Report, RunOptions};
use pipescript::{Error, ErrorKind, Value, Variables};
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub(crate) use host::extensions;

use crate::errors::{OrRaise, StopPipeline, exception};
use crate::program::warn;
use crate::script::Registry;
use crate::values::{to_python, to_value};
use crate::waiting::{self, Flag, Stop};
use host::{Causes, Submitter};

/// Adds this part's functions and classes to the module.
pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Project>()?;
    module.add_class::<Entry>()?;
    module.add_function(wrap_pyfunction!(work, module)?)
}

/// Does a task that a run has sent to an executor.
#[pyfunction]
fn work(py: Python<'_>, task: &str) -> PyResult<()> {
    let extensions = extensions(py, Causes::default())?;
    py.detach(|| pipeline::work(task, &extensions)).or_raise()
}

/// A catalog entry, as the data of `run`.
#[pyclass(frozen, module = "pipescript._native")]
pub(crate) struct Entry(pub EntryInput);

#[pyclass(frozen, module = "pipescript._native")]
struct Project(pipeline::Project);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Request<'py> {
    is_system: bool,
    variables: Bound<'py, PyDict>,
    parallelizer: Option<String>,
    workers: Option<usize>,
    seed: Option<u64>,
    executor: Option<Py<PyAny>>,
    registry: PyRef<'py, Registry>,
}

#[pymethods]
impl Project {
    #[new]
    fn new(folder: PathBuf) -> PyResult<Self> {
        pipeline::Project::open(&folder).map(Self).or_raise()
    }

    fn root(&self) -> PathBuf {
        self.0.root().into()
    }

    fn entry_names(&self) -> Vec<&str> {
        self.0.entry_names()
    }

    fn pipeline_names(&self) -> Vec<String> {
        self.0.pipeline_names()
    }

    fn system_names(&self) -> Vec<String> {
        self.0.system_names()
    }

    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.0.parameters().or_raise()?.into())
    }

    fn credentials(&self, name: &str) -> PyResult<Vec<(String, String)>> {
        self.0.credentials(name).or_raise()
    }

    /// The broker, the result backend and the time-out in seconds.
    fn celery(&self) -> PyResult<(Option<String>, Option<String>, f64)> {
        let celery = self.0.settings().celery();
        Ok((celery.broker.clone(), celery.result_backend.clone(), celery.timeout().or_raise()?.as_secs_f64()))
    }

    /// The entry `name`, if the catalog has it.
    fn entry(&self, name: &str, variables: &Bound<'_, PyDict>) -> PyResult<Option<Entry>> {
        let mut options = self.0.options().or_raise()?;
        options.variables.extend(&self.variables(variables)?);
        let project = self.0.clone().with_extensions(extensions(variables.py(), Causes::default())?);
        Ok(project.input(name, &options).or_raise()?.map(Entry))
    }

    /// Runs a pipeline or a system, and gives the fields of each report.
    fn run<'py>(&self, py: Python<'py>, name: &str, request: Request<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let pipelines =
            if request.is_system { self.0.system_pipelines(name) } else { self.0.pipeline(name).map(|one| vec![one]) };
        let (pipelines, causes, flag) = (pipelines.or_raise()?, Causes::default(), Flag::new());
        let mut extensions = extensions(py, causes.clone())?;
        extensions.registry = Some(request.registry.snapshot());
        let project = self.0.clone().with_extensions(extensions);
        let options = RunOptions {
            variables: self.variables(&request.variables)?,
            parallelizer: request.parallelizer.map(|name| name.parse()).transpose().or_raise()?,
            executor: request.executor.map(|executor| Arc::new(Submitter(executor)) as Arc<dyn Executor>),
            workers: request.workers,
            seed: request.seed,
            progress: None,
            cancel: Some(flag.0),
        };
        let (sender, mut receiver) = mpsc::sync_channel::<pipescript::Result<Vec<Report>>>(1);
        let stop = Stop(flag.clone());
        waiting::spawn(move || {
            let _watched = flag;
            let reports = project.run_all(&pipelines, &options).and_then(Iterator::collect);
            // Python's objects are let go while the caller still waits, and the interpreter cannot be ending.
            drop((project, options));
            let _ = sender.send(reports);
        })?;
        let outcome = waiting::receive(py, &mut receiver).inspect_err(|_| {
            // The run gives up its locks before Ctrl-C is raised, unless that is pressed again.
            drop(stop);
            let _ = waiting::receive(py, &mut receiver);
        })?;
        let reports = outcome.map_err(|error| {
            let cause = causes.of(&error);
            let raised = if error.kind() == ErrorKind::Interrupted {
                StopPipeline::new_err(error.to_string())
            } else {
                exception(error)
            };
            raised.set_cause(py, cause);
            raised
        })?;
        reports.into_iter().map(|report| fields(py, report)).collect()
    }
}

impl Project {
    /// A dict sets the parts that it has, and so does a dotted name.
    fn variables(&self, given: &Bound<'_, PyDict>) -> PyResult<Variables> {
        let mut variables = Variables::default();
        for (name, value) in given {
            let (name, value) = (name.extract::<String>()?, to_value(&value)?);
            match value {
                _ if name == "execution_date" => {
                    let time = value.to_time(&self.0.options().or_raise()?.zone).or_raise()?;
                    variables.set(
                        &name,
                        time.ok_or_else(|| Error::script("`execution_date` is no time")).or_raise()?.to_value(),
                    );
                }
                Value::Object(_) if !name.contains('.') => {
                    variables.set_all(&[(name.into(), value)].into_iter().collect())
                }
                value => variables.set(&name, value),
            }
        }
        Ok(variables)
    }
}

fn fields(py: Python<'_>, report: Report) -> PyResult<Bound<'_, PyAny>> {
    warn(py, &report.warnings)?;
    let nodes =
        report.nodes.into_iter().map(|node| (node.name, node.items_in, node.items_out, node.time.as_secs_f64()));
    let fields = (report.pipeline, Vec::from_iter(nodes), report.rejected, report.rejects, report.time.as_secs_f64());
    Ok(fields.into_pyobject(py)?.into_any())
}
