//! A script with all that it is compiled with, and the keywords that set those things.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use pipescript::data::calendar;
use pipescript::formats::read::ReadOptions;
use pipescript::{Error, Options, Registry, Script, Source, Time};
use pyo3::exceptions::{PyTypeError, PyUserWarning};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::data::Data;
use crate::errors::OrRaise;
use crate::transform;
use crate::values::to_value;
use crate::waiting::{self, Flag};

/// The keywords that say how to read, unless the script has a variable of that name.
const READING: [&str; 15] = [
    "format",
    "records",
    "timestamp",
    "notimestamp",
    "time_format",
    "time_unit",
    "delimiter",
    "no_header",
    "skip_rows",
    "text",
    "encoding",
    "skip_bad",
    "rejects",
    "merge",
    "threads",
];
/// The keywords that always mean the same.
const FIXED: [&str; 5] = ["tz", "seed", "streams", "execution_date", "event"];

/// Every run compiles it anew, which is quick, and lets each be stopped by itself.
#[derive(Clone)]
pub(crate) struct Program {
    pub source: Arc<Source>,
    registry: Registry,
    pub options: Options,
    /// The reading options, as they were given.
    reading: serde_json::Map<String, serde_json::Value>,
}

/// A script that is ready for input.
pub(crate) struct Compiled {
    pub script: Script,
    /// Whether it calls Python.
    pub is_python: bool,
    pub flag: Arc<Flag>,
}

impl Program {
    /// `script` is a script's text, or the path of a `.ps` file.
    pub fn new(script: &Bound<'_, PyAny>, registry: Registry) -> PyResult<Self> {
        let options = Options::default();
        let text = script.cast::<PyString>().ok().map(|text| text.to_str()).transpose()?;
        let source = match text.filter(|text| !text.ends_with(".ps")) {
            Some(text) => Source::new("script", text),
            None => Source::read(&script.extract::<PathBuf>()?, &options.limits).or_raise()?,
        };
        Ok(Self { source, registry, options, reading: Default::default() })
    }

    /// Applies keywords, and compiles.
    pub fn configure(&mut self, py: Python<'_>, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Compiled> {
        let mut keywords: Vec<(String, Bound<'_, PyAny>)> = keywords
            .into_iter()
            .flatten()
            .map(|(name, value)| Ok((name.extract()?, value)))
            .collect::<PyResult<_>>()?;
        // Dates and side streams are read in the zone.
        keywords.sort_by_key(|(name, _)| name != "tz");
        for (name, value) in &keywords {
            self.set(name, value)?;
        }
        let compiled = self.compile(py)?;
        let variables: Vec<_> = compiled.script.variables().iter().filter_map(|path| path.split('.').next()).collect();
        for (name, value) in keywords {
            let top = name.split('.').next().unwrap_or_default();
            if variables.contains(&top) || FIXED.contains(&top) {
                continue;
            }
            if !READING.contains(&name.as_str()) {
                let unknown = Error::script(format_args!("`{name}` is no variable of the script, and no option"));
                return Err(unknown.with_close_name(&name, variables.iter().chain(&READING).chain(&FIXED))).or_raise();
            }
            let value = serde_json::Value::from(&to_value(&value)?);
            let one_column = name == "text" && value.is_string();
            self.reading.insert(name, if one_column { vec![value].into() } else { value });
        }
        self.read_options()?;
        Ok(compiled)
    }

    fn set(&mut self, name: &str, given: &Bound<'_, PyAny>) -> PyResult<()> {
        let options = &mut self.options;
        let value = match name {
            "streams" => {
                let read = ReadOptions { zone: options.zone.clone(), ..ReadOptions::default() };
                for (name, data) in given.extract::<HashMap<String, Bound<'_, PyAny>>>()? {
                    options.streams.insert(name, Data::new(&data)?.stream(given.py(), &read)?);
                }
                return Ok(());
            }
            "tz" => {
                let name = given.str()?;
                options.zone = calendar::zone(name.to_str()?).or_raise()?;
                name.to_str()?.into()
            }
            "seed" => {
                options.seed = given.extract()?;
                options.seed.into()
            }
            "execution_date" => {
                to_value(given)?.to_time(&options.zone).or_raise()?.unwrap_or_else(Time::now).to_value()
            }
            _ => to_value(given)?,
        };
        options.variables.set(name, value);
        Ok(())
    }

    /// Settles what would differ from one run to the next, so that all views of a result show the same.
    pub fn pin(&mut self) {
        let now = Time::now();
        self.options.seed.get_or_insert(now.0 as u64);
        if !self.options.variables.names().any(|name| name == "execution_date") {
            self.options.variables.set("execution_date", now.to_value());
        }
    }

    pub fn compile(&self, py: Python<'_>) -> PyResult<Compiled> {
        let flag = Flag::new();
        let options = Options { cancel: Some(flag.0), ..self.options.clone() };
        let before = transform::instances_made();
        let script = waiting::here(py, || Script::compile_with(&self.source, &self.registry, &options))?;
        Ok(Compiled { script, is_python: transform::instances_made() != before, flag })
    }

    pub fn read_options(&self) -> PyResult<ReadOptions> {
        let options = serde_json::from_value(self.reading.clone().into()).map_err(wrong_option)?;
        Ok(ReadOptions { zone: self.options.zone.clone(), ..options })
    }

    /// How many threads were asked for.
    pub fn threads(&self) -> PyResult<Option<usize>> {
        serde_json::from_value(self.reading.get("threads").cloned().unwrap_or_default()).map_err(wrong_option)
    }
}

pub(crate) fn wrong_option(error: serde_json::Error) -> PyErr {
    PyTypeError::new_err(format!("an option has a wrong value: {error}"))
}

/// Hands notes to Python's `warnings`.
pub(crate) fn warn(py: Python<'_>, notes: &[Error]) -> PyResult<()> {
    notes.iter().try_for_each(|note| {
        py.import("warnings")?.call_method1("warn", (note.to_string(), py.get_type::<PyUserWarning>())).map(drop)
    })
}
