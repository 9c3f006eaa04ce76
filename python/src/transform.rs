//! Transforms that are written in Python.

use std::cell::Cell;
use std::sync::Arc;

use pipescript::{
    Argument, Arguments, Error, Input, Next, Result, Transform, TransformInstance, TransformIterator, Value,
};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};

use crate::errors::{SkipItem, caught};
use crate::values::{Export, Import, to_python, to_value};

thread_local! {
    static MADE: Cell<u64> = const { Cell::new(0) };
}

/// How many calls of Python transforms this thread has compiled. If it grows, a script uses one.
pub(crate) fn instances_made() -> u64 {
    MADE.get()
}

/// What the decorator found out about a function or a class.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Declaration<'py> {
    name: String,
    description: String,
    callable: Bound<'py, PyAny>,
    /// Each argument's name, and whether it is `required`, `optional` or `repeated`.
    arguments: Vec<(String, String)>,
    takes_time: bool,
    filter: bool,
    output_schema: Bound<'py, PyAny>,
}

impl Declaration<'_> {
    /// A function's arguments have a value for each datapoint. A class's are constants, for its constructor.
    pub fn transform(self) -> PyResult<Transform> {
        let Self { takes_time, filter, .. } = self;
        let (is_class, callable) = (self.callable.is_instance_of::<PyType>(), Arc::new(self.callable.unbind()));
        let mut transform = Transform::new(self.name, self.description, move |args: &mut Arguments| {
            MADE.set(MADE.get() + 1);
            let callable = if is_class { Arc::new(construct(&callable, args)?) } else { callable.clone() };
            Ok(Instance::new(callable, Manner { is_class, takes_time, filter }))
        });
        for (name, need) in self.arguments {
            let argument = if is_class { Argument::constant(name) } else { Argument::value(name) };
            transform = transform.argument(match need.as_str() {
                "required" => argument,
                "optional" => argument.optional(),
                _ => argument.optional().repeated(),
            });
        }
        if !self.output_schema.is_none() {
            transform = transform.output_schema((&to_value(&self.output_schema)?).into());
        }
        transform = if takes_time { transform.reads_time() } else { transform };
        transform = if is_class { transform } else { transform.stateless() };
        Ok(if filter { transform } else { transform.one_to_one() }.keeps_time())
    }
}

fn construct(class: &Py<PyAny>, args: &Arguments) -> Result<Py<PyAny>> {
    let constants: Vec<_> = (0..args.len()).map(|at| args.constant(at)).collect::<Result<_>>()?;
    call(|py| {
        let constants: Vec<_> = constants.iter().map(|it| to_python(py, it)).collect::<PyResult<_>>()?;
        class.call1(py, PyTuple::new(py, constants)?)
    })
}

fn call<T>(python: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    Python::attach(|py| python(py).map_err(|exception| caught(py, exception)))
}

#[derive(Clone, Copy)]
struct Manner {
    is_class: bool,
    takes_time: bool,
    filter: bool,
}

struct Instance {
    callable: Arc<Py<PyAny>>,
    manner: Manner,
    import: Import,
    export: Export,
}

impl Instance {
    fn new(callable: Arc<Py<PyAny>>, manner: Manner) -> Self {
        Self { callable, manner, import: Import::default(), export: Export::default() }
    }

    /// `None` if the datapoint is skipped.
    fn answer(&mut self, py: Python<'_>, input: &Input) -> PyResult<Option<Value>> {
        py.check_signals()?;
        let values = std::iter::once(&input.d).chain(&input.args);
        let args = PyTuple::new(py, values.map(|value| self.export.value(py, value)).collect::<PyResult<Vec<_>>>()?)?;
        let keywords = self.manner.takes_time.then(|| PyDict::new(py));
        if let Some(keywords) = &keywords {
            keywords.set_item(intern!(py, "t"), to_python(py, &input.t.to_value())?)?;
        }
        match self.callable.bind(py).call(args, keywords.as_ref()) {
            Err(exception) if exception.is_instance_of::<SkipItem>(py) => Ok(None),
            answer => self.import.value(&answer?).map(Some),
        }
    }
}

impl TransformInstance for Instance {
    fn next(&mut self, inputs: &mut TransformIterator) -> Next {
        while let Some(input) = inputs.next()? {
            match call(|py| self.answer(py, &input))? {
                Some(answer) => return Ok(Some(input.with(answer))),
                None if self.manner.filter => {}
                None => {
                    let error = Error::script("this transform raised `SkipItem`, but must answer every datapoint");
                    return Err(error.with_hint("declare it with `filter=True`").into());
                }
            }
        }
        Ok(None)
    }

    fn copy(&self) -> Result<Box<dyn TransformInstance>> {
        let copy = |py: Python<'_>| Ok(py.import("copy")?.call_method1("deepcopy", (&*self.callable,))?.unbind());
        let callable = if self.manner.is_class { Arc::new(call(copy)?) } else { self.callable.clone() };
        Ok(Box::new(Self::new(callable, self.manner)))
    }
}
