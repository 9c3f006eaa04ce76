//! Long work without the GIL, which Ctrl-C still ends.
//!
//! Python only notices a signal when its main thread asks. So work either runs on another thread while the caller asks,
//! or, if it calls back into Python, runs on the caller's thread and asks at each call.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::OrRaise;

const PATIENCE: Duration = Duration::from_millis(50);
/// As much as a main thread has, which the limits on nesting count on.
const STACK_BYTES: usize = 8 << 20;

/// Flags that no run is watching. Scripts need theirs to be static, so they are used again instead of being freed.
static SPARE_FLAGS: Mutex<Vec<&'static AtomicBool>> = Mutex::new(Vec::new());

/// The flag that stops a run. It must outlive the scripts that watch it.
pub(crate) struct Flag(pub &'static AtomicBool);

impl Flag {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(lock(&SPARE_FLAGS).pop().unwrap_or_else(|| Box::leak(Box::default()))))
    }
}

impl Drop for Flag {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
        lock(&SPARE_FLAGS).push(self.0);
    }
}

/// Stops a run when it is dropped: nobody is waiting for the run then.
pub(crate) struct Stop(pub Arc<Flag>);

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.0.store(true, Relaxed);
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does `work` on this thread.
pub(crate) fn here<T: Send>(py: Python<'_>, work: impl FnOnce() -> pipescript::Result<T> + Send) -> PyResult<T> {
    py.detach(work).or_raise()
}

/// Does `work` on a thread of its own. After Ctrl-C, that is left to end by itself.
pub(crate) fn elsewhere<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> pipescript::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::sync_channel(1);
    spawn(move || _ = sender.send(work()))?;
    receive(py, &mut receiver)?.or_raise()
}

pub(crate) fn spawn(work: impl FnOnce() + Send + 'static) -> PyResult<()> {
    Ok(std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(drop)?)
}

/// Waits for the next message.
pub(crate) fn receive<T: Send>(py: Python<'_>, receiver: &mut Receiver<T>) -> PyResult<T> {
    loop {
        py.check_signals()?;
        let receiver = &mut *receiver;
        match py.detach(move || receiver.recv_timeout(PATIENCE)) {
            Ok(message) => return Ok(message),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("the run ended unexpectedly")),
        }
    }
}
