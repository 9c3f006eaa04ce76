//! Runs a script over an input, with a progress bar and the warnings at the end.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use indicatif::ProgressBar;

use super::terminal;
use crate::data::Batch;
use crate::formats::read::Reader;
use crate::formats::write::{Commit, Sink};
use crate::formats::{self, Progress, RunOptions, Summary};
use crate::{Result, Script};

/// How long work may take before it shows its progress.
const PATIENCE: Duration = Duration::from_millis(500);

/// How a run is carried out.
#[derive(Clone, Copy, Default)]
pub(super) struct Driver {
    pub threads: Option<usize>,
    pub quiet: bool,
    pub cancel: Option<&'static AtomicBool>,
    /// Whether the sink leaves the times out.
    pub timeless: bool,
    /// Whether the sink writes to the terminal as it goes, so that the bar has to make way.
    pub shares_terminal: bool,
}

impl Driver {
    pub fn run(self, reader: Reader, script: &mut Script, sink: &dyn Sink) -> Result<Summary> {
        let bar = terminal::percent_bar();
        let show = |Progress { done, total }| {
            if let Some(total) = total.filter(|_| bar.elapsed() > PATIENCE && !bar.is_finished()) {
                bar.set_length(total);
                bar.set_position(done);
            }
        };
        let shown = !self.quiet && !bar.is_hidden();
        let options = RunOptions {
            threads: self.threads.unwrap_or(0),
            time_is_written: !self.timeless,
            progress: if shown { Some(&show) } else { None },
            cancel: self.cancel,
        };
        let clearing = ClearsBar { sink, bar: &bar };
        let summary =
            formats::run(reader, script, if shown && self.shares_terminal { &clearing } else { sink }, &options);
        bar.finish_and_clear();
        summary
    }

    /// Prints what the run has to say about its input.
    pub fn report(self, summary: &Summary) {
        summary.notes.iter().filter(|_| !self.quiet).for_each(terminal::warn);
    }
}

/// Takes the bar off the screen before the first output.
struct ClearsBar<'a> {
    sink: &'a dyn Sink,
    bar: &'a ProgressBar,
}

impl Sink for ClearsBar<'_> {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        if !batch.is_empty() && !self.bar.is_finished() {
            self.bar.finish_and_clear();
        }
        self.sink.encode(batch)
    }

    fn flush(&self) -> Result<()> {
        self.sink.flush()
    }
}
