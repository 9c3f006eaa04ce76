//! `Registry` and `Script`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pipescript::{Datapoint, Source, Value};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::data::Data;
use crate::errors::OrRaise;
use crate::program::{Compiled, Program, warn};
use crate::result::Outcome;
use crate::transform::Declaration;
use crate::values::{Export, to_python, to_value};
use crate::waiting::{self, Flag, lock};

/// The transforms that scripts can call.
#[pyclass(frozen, subclass, module = "pipescript._native")]
pub(crate) struct Registry(Mutex<pipescript::Registry>);

impl Registry {
    /// Its transforms as they are now.
    pub fn snapshot(&self) -> pipescript::Registry {
        lock(&self.0).clone()
    }

    /// Makes a change, if what it leaves is sound. The old transforms are dropped outside the lock, as that runs Python.
    fn change(&self, change: impl FnOnce(&mut pipescript::Registry) -> pipescript::Result<()>) -> PyResult<()> {
        let mut registry = self.snapshot();
        change(&mut registry).or_raise()?;
        std::mem::swap(&mut *lock(&self.0), &mut registry);
        Ok(())
    }
}

#[pymethods]
impl Registry {
    #[new]
    fn new() -> Self {
        Self(Mutex::new(pipescript::Registry::standard()))
    }

    /// Runs a script over data. Keywords are the script's variables, and options such as `tz` and `timestamp`.
    #[pyo3(signature = (script, data, /, **keywords))]
    fn run(
        &self,
        script: &Bound<'_, PyAny>,
        data: &Bound<'_, PyAny>,
        keywords: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Outcome> {
        let (py, mut program) = (script.py(), Program::new(script, self.snapshot())?);
        program.pin();
        let compiled = program.configure(py, keywords)?;
        warn(py, compiled.script.warnings())?;
        Outcome::new(py, program, compiled, Data::new(data)?)
    }

    /// Compiles a script, to be run many times or fed one datapoint at a time. It takes the keywords of `run`.
    #[pyo3(signature = (script, /, **keywords))]
    fn compile(&self, script: &Bound<'_, PyAny>, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Script> {
        let (py, mut program) = (script.py(), Program::new(script, self.snapshot())?);
        let compiled = program.configure(py, keywords)?;
        warn(py, compiled.script.warnings())?;
        Ok(Script::new(program, compiled))
    }

    /// Adds the `def`s and `let`s of a text.
    fn define(&self, text: &str) -> PyResult<()> {
        self.change(|registry| registry.define(&Source::new("definitions", text)))
    }

    /// Adds the definitions of a `.ps` file, or of a folder of them.
    fn load(&self, path: PathBuf) -> PyResult<()> {
        self.change(|registry| registry.load(&path))
    }

    fn _register(&self, declaration: Declaration<'_>) -> PyResult<()> {
        let transform = declaration.transform()?;
        self.change(|registry| registry.register(transform))
    }
}

/// A compiled script.
#[pyclass(module = "pipescript")]
pub(crate) struct Script {
    program: Program,
    /// The stream that is being fed. The lock only makes it `Sync`: PyO3 already lets one caller in at a time.
    fed: Mutex<pipescript::Script>,
    flag: Arc<Flag>,
}

impl Script {
    fn new(program: Program, compiled: Compiled) -> Self {
        Self { program, fed: Mutex::new(compiled.script), flag: compiled.flag }
    }

    fn step<'py>(
        &mut self,
        py: Python<'py>,
        step: impl FnOnce(&mut pipescript::Script) -> pipescript::Result<Vec<Datapoint>> + Send,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let (outputs, mut export) = (waiting::here(py, || step(&mut lock(&self.fed)))?, Export::default());
        outputs.iter().map(|output| export.datapoint(py, output)).collect()
    }
}

#[pymethods]
impl Script {
    /// Runs it over data, from its start. What it has been fed does not count. Keywords override those of `compile`.
    #[pyo3(signature = (data, /, **keywords))]
    fn run(&self, data: &Bound<'_, PyAny>, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Outcome> {
        let (py, mut program) = (data.py(), self.program.clone());
        program.pin();
        let compiled = program.configure(py, keywords)?;
        Outcome::new(py, program, compiled, Data::new(data)?)
    }

    /// Gives it the next datapoint, `{"t": time, "d": data}`, and returns the outputs that this makes known.
    fn feed<'py>(&mut self, datapoint: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let (given, zone) = (to_value(datapoint)?, &self.program.options.zone);
        let member = |name: &str| if let Value::Object(members) = &given { members.get(&name.into()) } else { None };
        let time = member("t").map(|time| time.to_time(zone)).transpose().or_raise()?.flatten();
        let (Some(t), Some(d)) = (time, member("d").cloned()) else {
            return Err(given.unexpected(r#"a datapoint, {"t": time, "d": data}"#)).or_raise();
        };
        self.step(datapoint.py(), |script| script.feed(Datapoint { t, d }))
    }

    /// Ends the stream that it is fed, and returns the last outputs. It can then be fed another.
    fn end<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        self.step(py, pipescript::Script::end)
    }

    /// An independent script that goes on from where this one is.
    fn copy(&mut self) -> PyResult<Self> {
        let fed = Mutex::new(lock(&self.fed).copy().or_raise()?);
        Ok(Self { program: self.program.clone(), fed, flag: self.flag.clone() })
    }

    fn __copy__(&mut self) -> PyResult<Self> {
        self.copy()
    }

    fn __deepcopy__(&mut self, _memo: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.copy()
    }

    /// The JSON Schema of its outputs.
    #[getter]
    fn output_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let schema = lock(&self.fed).output_schema();
        to_python(py, &schema.into())
    }

    /// The variables that it declares or uses.
    #[getter]
    fn variables(&self) -> Vec<String> {
        lock(&self.fed).variables().iter().map(ToString::to_string).collect()
    }

    fn __repr__(&self) -> String {
        format!("<pipescript.Script {}>", Value::from(self.program.source.text.as_str()).brief())
    }
}
