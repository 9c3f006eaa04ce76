//! Runs a script from inputs to a sink, on all cores.
//!
//! There are four tasks: to decode a part of the input and run the script's leading stateless stages on it, to run the
//! rest of the script on it, to encode the outputs, and to write them. The second and the last are done in order. Any
//! thread does any task, and usually all four for one part, so that its data stays in one core's cache.

mod board;
mod front;
mod line;
mod outputs;
mod parcel;
mod worker;

use std::sync::atomic::{AtomicBool, Ordering};

pub use outputs::Outputs;

use super::read::{Found, Ledger, Reader};
use super::write::Sink;
use crate::{Error, Result, Script};

/// How a run goes about its work.
#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    /// How many threads may work. 0 means one for each core.
    pub threads: usize,
    /// Whether the sink looks at times. If it does not, and nor does the script, they are not read.
    pub time_is_written: bool,
    /// Called after each part of the input or more often, from any thread.
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    /// Once this is set, the run soon fails as [`Interrupted`](crate::ErrorKind::Interrupted).
    pub cancel: Option<&'a AtomicBool>,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self { threads: 0, time_is_written: true, progress: None, cancel: None }
    }
}

impl RunOptions<'_> {
    fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed))
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The bytes of the inputs that have been taken.
    pub done: u64,
    /// How many there are, if all inputs are files.
    pub total: Option<u64>,
}

/// What a run has done.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// How many datapoints were read.
    pub read: u64,
    /// How many went to the sink.
    pub written: u64,
    /// How many records could not be read, and were skipped.
    pub skipped: u64,
    /// Warnings for the user: of skipped records, and of fields that the script names and no record had.
    pub notes: Vec<Error>,
}

/// Runs `script` on all that `reader` gives. The sink is not finished.
///
/// # Errors
/// The first in the stream's order, whether of reading, the script or writing. The outputs before it have been written.
pub fn run(reader: Reader, script: &mut Script, sink: &dyn Sink, options: &RunOptions) -> Result<Summary> {
    let found = reader.found().clone();
    let inputs = reader.inputs_for(script, options.time_is_written)?;
    let ledger = inputs.ledger().clone();
    let totals = worker::work(inputs, script, sink, options).map_err(|error| ledger.locate(error))?;
    let notes = notes(script, &found, &ledger, totals.read_all && totals.read > 0);
    Ok(Summary { read: totals.read, written: totals.written, skipped: ledger.skipped(), notes })
}

/// A field can only be called missing if there were records, and the run `saw_all` of them.
fn notes(script: &Script, found: &Found, ledger: &Ledger, saw_all: bool) -> Vec<Error> {
    let mut unseen = if saw_all { script.field_spans() } else { Vec::new() };
    unseen.retain(|(name, _)| !ledger.has_seen(name));
    ledger.skipped_note().into_iter().chain(unseen.iter().map(|(name, span)| found.never_seen(name, span))).collect()
}
