//! A script that is its source's only reader is run by the driver of `run`, which decodes in parallel, and only those
//! fields of those records that the script needs.

use std::path::PathBuf;
use std::time::Instant;

use crossbeam_channel::{Sender, bounded};

use super::event::{Event, Tally, Tell};
use super::job::Job;
use super::output::Output;
use super::parallel::Workers;
use super::pass::Advance;
use super::source::{self, Events};
use crate::data::Batch;
use crate::formats::read::{Places, Reader};
use crate::formats::write::{Commit, Sink};
use crate::formats::{self, RunOptions};
use crate::pipeline::catalog::Store;
use crate::pipeline::node::{Scripted, Work};
use crate::pipeline::plan::{DatasetId, PassId, Source, StepId};
use crate::pipeline::rows::Mark;
use crate::{Error, ErrorKind, Result, Script};

pub struct Lead {
    pub output: DatasetId,
    /// Whether it is all that its pass does.
    pub is_alone: bool,
    mark: Mark,
    driver: Driver,
}

struct Driver {
    step: StepId,
    label: String,
    script: Script,
    reader: Reader,
    options: RunOptions<'static>,
}

impl Lead {
    /// Opens the source of a pass, if that has such a script. `outputs` are those that can take a driver's batches.
    pub fn open(
        job: &Job,
        pass: PassId,
        files: &[PathBuf],
        workers: &Workers,
        outputs: &[DatasetId],
    ) -> Result<Option<Self>> {
        let plan = &job.plan;
        let head = &plan.datasets[plan.passes[pass].head];
        let (Source::Entry(entry), &[(id, _)]) = (&plan.passes[pass].source, &head.readers[..]) else {
            return Ok(None);
        };
        let step = &plan.steps[id];
        let (Work::Script(source), &[(_, output)]) = (&step.recipe.work, &step.outputs[..]) else { return Ok(None) };
        let is_plain = step.recipe.plugins.is_empty() && step.has_one_input() && !step.tolerant && !job.tolerant;
        let needs_items = head.is_kept() || head.keyed || head.joined || head.partitioned;
        if !is_plain || needs_items || step.in_units && workers.executor.is_some() {
            return Ok(None);
        }
        let scripted = Scripted::new(source, &plan.registry, &job.options(step)?)
            .map_err(|error| error.with_context(&step.label))?;
        let is_alone = plan.steps_of(pass).count() == 1 && outputs.contains(&output);
        // The outputs are numbered as they come, which after a filter are not the rows' own numbers.
        let loses_keys = step.traits.in_step && !scripted.script.properties().one_to_one && plan.uses_keys();
        if !is_alone && (loses_keys || workers.threads() == 1 || !matches!(entry.store, Store::Files(_))) {
            return Ok(None);
        }
        let reader = source::open(job, pass, entry, entry.inputs(files.into())?, &[])?;
        let (threads, time_is_written) = (workers.threads(), plan.needs(pass).time);
        let options = RunOptions { threads, time_is_written, progress: None, cancel: job.stop.cancel };
        let mark = scripted.pass(&source::start(reader.found()));
        let driver = Driver { step: id, label: step.label.clone(), script: scripted.script, reader, options };
        Ok(Some(Self { output, is_alone, mark, driver }))
    }

    /// Runs straight into an output, and so encodes in parallel too.
    pub fn write(mut self, output: &mut Output, advance: Advance, tell: Tell) -> Result<()> {
        self.driver.options.time_is_written = output.options(&self.mark).writes_time();
        self.driver.run(output.writer(&self.mark)?, advance, tell)
    }

    /// Runs on a thread of its own, which ends when its events are dropped.
    pub fn start(self) -> Result<(Events<'static>, Places)> {
        const AHEAD: usize = 16;
        let Self { output, mut mark, driver, .. } = self;
        let (places, (sender, receiver)) = (driver.reader.places(), bounded(AHEAD));
        let run = move || {
            let channel = Channel(sender);
            driver.run(&channel, &|_, _| {}, &|event| channel.send(Err(event)))
        };
        let thread = crate::threads::builder().spawn(run);
        let thread = thread.map_err(|error| Error::io("cannot start a thread", error))?;
        let first = Event::Rows(output, mark.clone().rows([]));
        let event = move |message: Result<Batch, Event>| {
            message.map_or_else(|event| event, |batch| Event::Rows(output, mark.number(batch)))
        };
        let end = std::iter::once_with(|| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        let events = [first].into_iter().chain(receiver.into_iter().map(event)).map(Ok);
        Ok((Box::new(events.chain(end.filter_map(|outcome| outcome.err().map(Err)))), places))
    }
}

impl Driver {
    fn run(mut self, sink: &dyn Sink, advance: Advance, tell: Tell) -> Result<()> {
        let (started, in_step) = (Instant::now(), |error: Error| error.with_context(&self.label));
        let options = RunOptions { progress: Some(&|progress| advance(progress.done, progress.total)), ..self.options };
        let summary = formats::run(self.reader, &mut self.script, sink, &options).map_err(in_step)?;
        summary.notes.into_iter().try_for_each(|note| tell(Event::Warning(in_step(note).to_string().into())))?;
        let (items_in, items_out) = (summary.read, summary.written);
        tell(Event::Tally(self.step, Tally { items_in, items_out, time: started.elapsed(), seen: u64::MAX }))
    }
}

/// Carries batches, and after them the other events.
struct Channel(Sender<Result<Batch, Event>>);

impl Channel {
    fn send(&self, message: Result<Batch, Event>) -> Result<()> {
        self.0.send(message).map_err(|_| Error::new(ErrorKind::ClosedPipe, "the pass has ended"))
    }
}

impl Sink for Channel {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        Ok(Box::new(|| self.send(Ok(batch))))
    }
}
