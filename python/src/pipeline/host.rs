//! Python's functions, datahandlers and executors, as the pipelines' own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use pipescript::data::Object;
use pipescript::pipeline::{Datahandler, Executor, Extensions, Function, Host, Item, Items, Project};
use pipescript::{Error, ErrorKind, Result, Value};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyTuple};

use crate::errors::{SkipItem, StopPipeline};
use crate::values::{Export, to_python, to_value};
use crate::waiting::lock;

/// What Python adds to a project.
pub(crate) fn extensions(py: Python<'_>, causes: Causes) -> PyResult<Extensions> {
    let mut extensions = Extensions::default();
    extensions.host = Some(Arc::new(PythonHost(causes)));
    // Without the current folder on its path, where a file of the user's could pass for this package.
    let start = "import sys; del sys.path[0]; from pipescript.__main__ import main; main()";
    extensions.program = vec![py.import("sys")?.getattr("executable")?.extract()?, "-c".into(), start.into()];
    Ok(extensions)
}

/// The latest exceptions that became errors, on whatever thread. An `Error` has no room for one.
#[derive(Clone, Default)]
pub(crate) struct Causes(Arc<Mutex<VecDeque<(String, PyErr)>>>);

impl Causes {
    const KEPT: usize = 64;

    pub fn of(&self, error: &Error) -> Option<PyErr> {
        let causes = std::mem::take(&mut *lock(&self.0));
        causes.into_iter().find(|(text, _)| error.message().ends_with(text)).map(|(_, cause)| cause)
    }

    /// Runs Python. An exception becomes an error of `kind` that says where it was raised, unless it asks to stop.
    fn attach<T>(&self, kind: ErrorKind, work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| {
            work(py).map_err(|exception| {
                let stops =
                    exception.is_instance_of::<StopPipeline>(py) || !exception.is_instance_of::<PyException>(py);
                let error = Error::new(if stops { ErrorKind::Interrupted } else { kind }, &exception);
                let raised_at = || glue(py)?.call_method1("raised_at", (exception.traceback(py),))?.extract();
                let hint: Option<String> = raised_at().ok().flatten();
                let _oldest = {
                    let mut causes = lock(&self.0);
                    causes.push_back((error.message().into(), exception));
                    (causes.len() > Self::KEPT).then(|| causes.pop_front())
                };
                hint.into_iter().fold(error, Error::with_hint)
            })
        })
    }
}

fn glue(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("pipescript._host")
}

struct PythonHost(Causes);

impl Host for PythonHost {
    fn function(&self, project: &Project, name: &str) -> Result<Function> {
        let causes = self.0.clone();
        let function = causes
            .attach(ErrorKind::Script, |py| Ok(glue(py)?.call_method1("load", (project.root(), name))?.unbind()))?;
        Ok(Arc::new(move |inputs| {
            causes.attach(ErrorKind::Data, |py| {
                let mut export = Export::default();
                let arguments = inputs.iter().map(|input| export.value(py, input)).collect::<PyResult<Vec<_>>>()?;
                match function.bind(py).call1(PyTuple::new(py, arguments)?) {
                    Err(skip) if skip.is_instance_of::<SkipItem>(py) => Ok(None),
                    output => to_value(&output?).map(Some),
                }
            })
        }))
    }

    fn datahandler(
        &self,
        project: &Project,
        kind: &str,
        name: &str,
        entry: &Object,
    ) -> Result<Option<Arc<dyn Datahandler>>> {
        self.0.attach(ErrorKind::Script, |py| {
            let entry = to_python(py, &entry.clone().into())?;
            let handler = glue(py)?.call_method1("datahandler", (project.root(), kind, name, entry))?;
            Ok((!handler.is_none()).then(|| Arc::new(Handler(handler.unbind(), self.0.clone())) as _))
        })
    }

    fn celery(&self, project: &Project) -> Result<Arc<dyn Executor>> {
        let submitter =
            self.0.attach(ErrorKind::Script, |py| Ok(glue(py)?.call_method1("celery", (project.root(),))?.unbind()))?;
        Ok(Arc::new(Submitter(submitter)))
    }
}

struct Handler(Py<PyAny>, Causes);

impl Datahandler for Handler {
    fn read(&self) -> Result<Items> {
        let causes = self.1.clone();
        let pairs: Py<PyIterator> =
            causes.attach(ErrorKind::Io, |py| Ok(self.0.bind(py).call_method0("read")?.try_iter()?.unbind()))?;
        let next = move |py: Python<'_>| {
            let Some(pair) = pairs.bind(py).clone().next() else { return Ok(None) };
            let (key, data): (Bound<'_, PyAny>, Bound<'_, PyAny>) = pair?.extract()?;
            Ok(Some(Item { key: to_value(&key)?, data: to_value(&data)? }))
        };
        Ok(Box::new(std::iter::from_fn(move || causes.attach(ErrorKind::Io, &next).transpose())))
    }

    fn write(&self, mut items: Items) -> Result<()> {
        let handler = self.1.attach(ErrorKind::Io, |py| self.0.call_method0(py, "make"))?;
        let save =
            |data: Value| self.1.attach(ErrorKind::Io, |py| handler.call_method1(py, "save", (to_python(py, &data)?,)));
        items.try_for_each(|item| save(item?.data).map(drop))?;
        self.1.attach(ErrorKind::Io, |py| {
            handler.bind(py).getattr_opt("close")?.map_or(Ok(()), |close| close.call0().map(drop))
        })
    }
}

/// An object with `workers()`, and with `execute(task)`: a generator that yields for as long as it waits.
pub(super) struct Submitter(pub Py<PyAny>);

impl Submitter {
    /// An error of ours comes with a whole message; any other is named by its class.
    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| {
            call(self.0.bind(py)).map_err(|exception| {
                let is_ours = exception.value(py).hasattr("hint").unwrap_or(false);
                Error::new(ErrorKind::Io, if is_ours { exception.value(py).to_string() } else { exception.to_string() })
            })
        })
    }
}

impl Executor for Submitter {
    fn workers(&self) -> Result<usize> {
        self.call(|submitter| submitter.call_method0("workers")?.extract())
    }

    fn execute(&self, task: &str, wanted: &dyn Fn() -> Result<()>) -> Result<()> {
        // One stay in Python, since Celery keeps a connection for each thread, and Python forgets a thread that leaves.
        let outcome = self.call(|submitter| {
            for step in submitter.call_method1("execute", (task,))?.try_iter()? {
                step?;
                if wanted().is_err() {
                    break;
                }
            }
            Ok(())
        });
        wanted().and(outcome)
    }
}
