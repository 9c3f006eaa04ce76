//! Errors as exceptions, and exceptions as errors.

use std::cell::RefCell;

use pipescript::{Error, ErrorKind};
use pyo3::exceptions::{PyException, PyKeyboardInterrupt};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(pipescript.errors, ScriptError);
import_exception!(pipescript.errors, DataError);
import_exception!(pipescript.errors, FileError);
import_exception!(pipescript.errors, SkipItem);
import_exception!(pipescript.errors, StopPipeline);

thread_local! {
    /// The exception that last became an error on this thread, with its text. An `Error` has no room for it.
    static CAUSE: RefCell<Option<(String, PyErr)>> = const { RefCell::new(None) };
}

/// An exception as an error, for its way through the engine. Ctrl-C and `sys.exit` interrupt; the rest is about data.
pub(crate) fn caught(py: Python<'_>, exception: PyErr) -> Error {
    let kind = if exception.is_instance_of::<PyException>(py) { ErrorKind::Data } else { ErrorKind::Interrupted };
    let text = exception.to_string();
    CAUSE.set(Some((text.clone(), exception)));
    Error::new(kind, text)
}

/// The exception for an error. One that was [`caught`] on this thread becomes its cause, or goes on if it interrupts.
pub(crate) fn exception(error: Error) -> PyErr {
    let cause = CAUSE.take().filter(|(text, _)| error.message().contains(text)).map(|(_, cause)| cause);
    let exception = match error.kind() {
        ErrorKind::Script => ScriptError::new_err(error.to_string()),
        ErrorKind::Data => DataError::new_err(error.to_string()),
        ErrorKind::Io | ErrorKind::ClosedPipe => FileError::new_err(error.to_string()),
        ErrorKind::Interrupted => return cause.unwrap_or_else(|| PyKeyboardInterrupt::new_err(())),
    };
    let described = Python::attach(|py| {
        let value = exception.value(py);
        value.setattr("message", error.message())?;
        value.setattr("hint", error.hint())?;
        value.setattr("fragment", error.span().map(|span| span.text()))?;
        exception.set_cause(py, cause);
        Ok(())
    });
    described.err().unwrap_or(exception)
}

/// Lets `?` raise our errors.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for pipescript::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}
