//! One pass of a script over its data, pushed into a sink or pulled batch by batch.

use std::sync::mpsc::{self, Receiver, SyncSender};

use pipescript::data::Batch;
use pipescript::formats::read::{Found, Reader};
use pipescript::formats::write::{Commit, Passage, Sink, WriteOptions};
use pipescript::formats::{self, Outputs, RunOptions};
use pipescript::{Error, ErrorKind, Result};
use pyo3::prelude::*;

use crate::data::Data;
use crate::errors::OrRaise;
use crate::program::{Compiled, Program, warn};
use crate::waiting::{self, Stop};

/// A script, and the input that it is about to read.
pub(crate) struct Run {
    reader: Reader,
    compiled: Compiled,
    /// Whether users' Python takes part. All then stays on the caller's thread, as generators and connections may demand.
    is_python: bool,
    threads: usize,
}

impl Run {
    /// Opens the data, and checks that the script suits it.
    pub fn new(py: Python<'_>, program: &Program, compiled: Compiled, data: &Data) -> PyResult<Self> {
        let reader = data.open(py, &program.read_options()?)?;
        reader.check(&compiled.script).or_raise()?;
        let is_python = compiled.is_python || data.is_iterator();
        let threads = program.threads()?.unwrap_or_default();
        Ok(Self { reader, compiled, is_python, threads: if is_python { 1 } else { threads } })
    }

    /// What decides the columns of a table.
    pub fn shape(&self) -> (Found, Passage) {
        (self.reader.found().clone(), Passage::of(&self.compiled.script, self.reader.found()))
    }

    /// The work of running into a sink, which gives the notes for the user.
    fn work<S: Sink>(self, time_is_written: bool) -> (Stop, impl FnOnce(&S) -> Result<Vec<Error>> + Send + use<S>) {
        let Self { reader, compiled: Compiled { mut script, flag, .. }, threads, .. } = self;
        (Stop(flag.clone()), move |sink: &S| {
            let options = RunOptions { threads, time_is_written, cancel: Some(flag.0), ..RunOptions::default() };
            Ok(formats::run(reader, &mut script, sink, &options)?.notes)
        })
    }

    /// Runs into `sink`, which wants what `options` say, and makes something of it.
    pub fn push<S: Sink + Send + 'static, T: Send + 'static>(
        mut self,
        py: Python<'_>,
        options: &WriteOptions,
        sink: S,
        finish: impl FnOnce(S) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        self.reader.keep_spelling(options.keeps_spelling());
        let is_python = self.is_python;
        let (_stop, work) = self.work(options.writes_time());
        let work = move || Ok((work(&sink)?, finish(sink)?));
        let (notes, made) = if is_python { waiting::here(py, work) } else { waiting::elsewhere(py, work) }?;
        warn(py, &notes).map(|()| made)
    }

    /// Starts a run whose outputs are asked for.
    pub fn pull(self) -> PyResult<Pull> {
        if self.is_python {
            let outputs = Box::new(Outputs::new(self.reader, self.compiled.script).or_raise()?);
            return Ok(Pull(Some((Source::Here(outputs), Stop(self.compiled.flag)))));
        }
        const AHEAD: usize = 8;
        let ((sender, receiver), (stop, work)) = (mpsc::sync_channel(AHEAD), self.work(true));
        let channel = Channel(sender);
        waiting::spawn(move || _ = channel.0.send(Message::End(work(&channel))))?;
        Ok(Pull(Some((Source::Elsewhere(receiver), stop))))
    }
}

/// The outputs of a run that has begun. Dropping it stops the run.
pub(crate) struct Pull(Option<(Source, Stop)>);

enum Source {
    Here(Box<Outputs>),
    Elsewhere(Receiver<Message>),
}

enum Message {
    Outputs(Batch),
    End(Result<Vec<Error>>),
}

impl Pull {
    /// The next outputs. There are none after an exception.
    pub fn next(&mut self, py: Python<'_>) -> PyResult<Option<Batch>> {
        let Some((mut source, stop)) = self.0.take() else { return Ok(None) };
        let message = match &mut source {
            Source::Here(outputs) => match waiting::here(py, || outputs.next().transpose())? {
                Some(batch) => Message::Outputs(batch),
                None => Message::End(Ok(outputs.notes())),
            },
            Source::Elsewhere(receiver) => waiting::receive(py, receiver)?,
        };
        match message {
            Message::Outputs(batch) => {
                self.0 = Some((source, stop));
                Ok(Some(batch))
            }
            Message::End(notes) => warn(py, &notes.or_raise()?).map(|()| None),
        }
    }
}

struct Channel(SyncSender<Message>);

impl Sink for Channel {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        let gone = |_| Error::new(ErrorKind::ClosedPipe, "nobody wants the outputs any more");
        Ok(Box::new(move || self.0.send(Message::Outputs(batch)).map_err(gone)))
    }
}
