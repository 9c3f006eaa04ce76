//! Values as Python objects, and back.

use pipescript::data::{Keys, Object, Text};
use pipescript::{Datapoint, Limits, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use crate::errors::OrRaise;

/// The value of a Python object.
pub(crate) fn to_value(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    Import::default().value(object)
}

/// The Python object of a value.
pub(crate) fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    Export::default().value(py, value)
}

/// Turns objects into values. Dicts in a row that have the same keys share them.
#[derive(Default)]
pub(crate) struct Import {
    /// The last keys at each depth.
    shapes: Vec<Keys>,
    limits: Limits,
    /// Counted on the way, as a list can hold one list twice over, and so on down.
    bytes: usize,
}

impl Import {
    pub fn value(&mut self, object: &Bound<'_, PyAny>) -> PyResult<Value> {
        self.bytes = 0;
        self.at(object, 0)
    }

    fn at(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
        self.bytes += 8;
        self.limits.check_depth(depth).and_then(|()| self.limits.check_bytes(self.bytes)).or_raise()?;
        if object.is_none() {
            Ok(Value::Null)
        } else if let Ok(float) = object.cast::<PyFloat>() {
            Ok(float.value().into())
        } else if let Ok(text) = object.cast::<PyString>() {
            let text = text.to_str()?;
            self.bytes += text.len();
            Ok(text.into())
        } else if let Ok(truth) = object.cast::<PyBool>() {
            Ok(truth.is_true().into())
        } else if object.is_instance_of::<PyInt>() {
            object.extract().map(Value::Int).or_else(|_| number(object))
        } else if let Ok(dict) = object.cast::<PyDict>() {
            self.object(dict, depth)
        } else if let Ok(list) = object.cast::<PyList>() {
            list.iter().map(|item| self.at(&item, depth + 1)).collect::<PyResult<Vec<_>>>().map(Value::from)
        } else {
            self.unusual(object, depth + 1)
        }
    }

    fn object(&mut self, dict: &Bound<'_, PyDict>, depth: usize) -> PyResult<Value> {
        let (mut names, mut values) = (Vec::with_capacity(dict.len()), Vec::with_capacity(dict.len()));
        for (key, value) in dict {
            names.push(self.at(&key, depth + 1)?.to_key().into_owned());
            values.push(self.at(&value, depth + 1)?);
        }
        self.shapes.resize_with(self.shapes.len().max(depth + 1), Keys::default);
        if *self.shapes[depth] == names {
            return Ok(Object::new(self.shapes[depth].clone(), values).into());
        }
        let object: Object = names.into_iter().zip(values).collect();
        self.shapes[depth] = object.keys().clone();
        Ok(object.into())
    }

    /// What JSON lacks: times, decimals, NumPy's numbers, and other kinds of records and lists.
    #[cold]
    fn unusual(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
        let py = object.py();
        let is = |module: &str, class: &str| object.is_instance(&py.import(module)?.getattr(class)?);
        let (class, has) = (object.get_type().name()?, |name| object.hasattr(name));
        let plain = if class == "NaTType" || class == "NAType" {
            return Ok(Value::Null);
        } else if has(intern!(py, "isoformat"))? && !has(intern!(py, "total_seconds"))? {
            object.call_method0(intern!(py, "isoformat"))?
        } else if has(intern!(py, "_asdict"))? {
            object.call_method0(intern!(py, "_asdict"))?
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            tuple.to_list().into_any()
        } else if class == "datetime64" {
            let text = object.str()?;
            return Ok((text != "NaT").then_some(text.to_str()?).into());
        } else if class == "timedelta64" {
            object.div(py.import("numpy")?.call_method1("timedelta64", (1, "s"))?)?
        } else if has(intern!(py, "tolist"))? {
            object.call_method0(intern!(py, "tolist"))?
        } else if has(intern!(py, "total_seconds"))? {
            object.call_method0(intern!(py, "total_seconds"))?
        } else if object.cast::<PyMapping>().is_ok() {
            py.get_type::<PyDict>().call1((object,))?
        } else if has(intern!(py, "__dataclass_fields__"))? {
            py.import("dataclasses")?.call_method1("asdict", (object,))?
        } else if is("decimal", "Decimal")? {
            return Ok(number(object).unwrap_or_default());
        } else if is("uuid", "UUID")? || is("os", "PathLike")? {
            object.str()?.into_any()
        } else {
            return Err(PyTypeError::new_err(format!("a value of the type `{class}` cannot be data")));
        };
        self.at(&plain, depth)
    }
}

/// A number with all its digits.
fn number(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    Value::from_json(object.str()?.to_str()?, &Limits::default()).or_raise()
}

/// Turns values into objects. Dicts in a row that have the same keys share their strings.
#[derive(Default)]
pub(crate) struct Export {
    /// The last few keys.
    shapes: Vec<(Keys, Py<PyTuple>)>,
}

impl Export {
    /// `{"t": seconds, "d": data}`.
    pub fn datapoint<'py>(&mut self, py: Python<'py>, datapoint: &Datapoint) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        dict.set_item(intern!(py, "t"), self.value(py, &datapoint.t.to_value())?)?;
        dict.set_item(intern!(py, "d"), self.value(py, &datapoint.d)?)?;
        Ok(dict)
    }

    pub fn value<'py>(&mut self, py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
        match value {
            Value::Null => Ok(py.None().into_bound(py)),
            Value::Bool(truth) => truth.into_bound_py_any(py),
            Value::Int(int) => int.into_bound_py_any(py),
            Value::Float(float) => float.into_bound_py_any(py),
            Value::Text(text) => text.as_str().into_bound_py_any(py),
            Value::Array(values) => {
                values.iter().map(|value| self.value(py, value)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
            }
            Value::Object(object) => {
                let dict = PyDict::new(py);
                for (key, value) in self.keys(py, object.keys())?.iter().zip(object.values()) {
                    dict.set_item(key, self.value(py, value)?)?;
                }
                Ok(dict.into_any())
            }
            Value::Spelled(number) if number.long && !number.text.contains(['.', 'e', 'E']) => {
                py.get_type::<PyInt>().call1((number.text.as_str(),))
            }
            Value::Spelled(spelled) => self.value(py, &spelled.value),
        }
    }

    fn keys<'py>(&mut self, py: Python<'py>, keys: &Keys) -> PyResult<Bound<'py, PyTuple>> {
        const KEPT: usize = 8;
        if let Some((_, strings)) = self.shapes.iter().find(|(known, _)| known == keys) {
            return Ok(strings.bind(py).clone());
        }
        let strings = PyTuple::new(py, keys.iter().map(Text::as_str))?;
        self.shapes.truncate(KEPT - 1);
        self.shapes.insert(0, (keys.clone(), strings.clone().unbind()));
        Ok(strings)
    }
}
