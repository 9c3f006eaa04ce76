//! Runs one pass: its units on the workers, and the rest in order.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use super::collector::Collector;
use super::event::{Event, Tally};
use super::flow::Flow;
use super::job::Job;
use super::source::{self, Events, Files, Unit};
use crate::formats::{self, read::Places};
use crate::pipeline::catalog::Store;
use crate::pipeline::node::Runner;
use crate::pipeline::parallel::{Units, Workers};
use crate::pipeline::plan::{PassId, Source};
use crate::pipeline::rows::{End, Mark, Tag};
use crate::{Error, ErrorKind, Result};

/// Is told how much of the source is done, and of how much.
pub type Advance<'a> = &'a (dyn Fn(u64, Option<u64>) + Sync);

pub fn run(
    job: &Job,
    pass: PassId,
    files: Vec<PathBuf>,
    workers: &Workers,
    collector: &mut Collector,
    advance: Advance,
) -> Result<()> {
    let plan = &job.plan;
    let (head, entry) = match &plan.passes[pass].source {
        Source::Entry(entry) => (plan.passes[pass].head, Some(entry)),
        _ => (plan.passes[pass].head, None),
    };
    let is_documents = entry.is_some_and(|entry| matches!(entry.store, Store::Documents(_)));
    let by_file = is_documents || entry.is_some_and(|entry| entry.partitioned);
    collector.live = entry.is_some_and(|entry| matches!(entry.store, Store::Standard));
    if !by_file && run_direct(job, pass, &files, workers, collector, advance)? {
        return Ok(());
    }
    let (first, rest) = (Flow::new(job, pass, true)?, Flow::new(job, pass, false)?);
    let in_units = || plan.steps_of(pass).map(|(_, step)| step).filter(|step| step.in_units);
    let slow = in_units().any(|step| step.traits.slow);
    let (units, places, total) = if by_file {
        let per_unit = if is_documents { workers.files_per_unit(files.len(), slow) } else { 1 };
        let base = entry.filter(|entry| entry.partitioned).and_then(|_| source::base(&files));
        let unit = move |(at, paths): (usize, &[PathBuf])| Files {
            first: at * per_unit,
            paths: paths.into(),
            base: base.clone(),
        };
        (
            Box::new(files.chunks(per_unit).enumerate().map(unit).map(Unit::Files)) as Units,
            Places::default(),
            Some(files.len() as u64),
        )
    } else {
        let (events, places) = source::stream(job, pass, files.clone(), &[&first, &rest])?;
        (cut(events, workers, slow, collector.live), places, None)
    };
    let is_worth_sharing = by_file || slow || !collector.live && in_units().any(|step| step.is_node);

    let place = |tag: &Tag| if is_documents { Files::place(&files, 0, tag) } else { places.describe(tag.origin) };
    let (collector, done, has_enough) = (RefCell::new(collector), Cell::new(0), Cell::new(false));
    let keep = |event| collector.borrow_mut().take(event);
    let leaving = (0..plan.datasets.len()).filter(|&id| plan.datasets[id].pass == pass && plan.leaves_units(id));
    let marks = RefCell::new(BTreeMap::from_iter(leaving.map(|id| (id, Mark::default()))));
    let take = |event| match event {
        Event::Rows(id, rows) => {
            marks.borrow_mut().insert(id, rows.mark.clone());
            rest.push(id, rows, &place, &keep)?;
            has_enough.set(!job.tolerant && !rest.wants(head));
            if has_enough.get() { Err(Error::new(ErrorKind::Interrupted, "no more is needed")) } else { Ok(()) }
        }
        Event::Done(count) => {
            done.set(done.get() + count);
            advance(done.get(), total);
            Ok(())
        }
        other => keep(other),
    };
    let outcome = match workers.count {
        _ if is_worth_sharing && (workers.count > 1 || workers.executor.is_some()) => {
            workers.run(job, pass, units, &places, &take)
        }
        _ => units.into_iter().try_for_each(|unit| unit.run(&first, pass, &places, &take)),
    };
    if !has_enough.get() {
        outcome?;
    }
    marks.take().into_iter().try_for_each(|(id, mark)| rest.push(id, mark.ended(End::Stream), &place, &keep))?;
    rest.report(&keep)
}

/// Cuts a stream into units: finely where items are slow, and coarsely where units are costly to send.
fn cut<'a>(events: Events<'a>, workers: &Workers, slow: bool, live: bool) -> Units<'a> {
    const SENT_BYTES: usize = 8 << 20;
    let pieces = if slow { workers.pieces() } else { 1 };
    let least = if workers.executor.is_some() && !slow && !live { SENT_BYTES } else { 0 };
    let mut events = events.flat_map(move |event| match event.unwrap_or_else(Event::Failed) {
        Event::Rows(id, rows) if pieces > 1 && rows.len() > 1 => {
            let len = rows.len().div_ceil(pieces);
            (0..rows.len()).step_by(len).map(|at| Event::Rows(id, rows.slice(at..rows.len().min(at + len)))).collect()
        }
        event => vec![event],
    });
    Box::new(std::iter::from_fn(move || {
        let (mut unit, mut bytes) = (Vec::new(), 0);
        for event in events.by_ref() {
            let has_items = matches!(&event, Event::Rows(_, rows) if !rows.is_empty());
            let has_failed = matches!(event, Event::Failed(_));
            bytes += if least > 0 { event.bytes() } else { 0 };
            unit.push(event);
            if has_failed || has_items && bytes >= least || unit.len() >= crate::data::BATCH_ROWS {
                break;
            }
        }
        (!unit.is_empty()).then_some(Unit::Events(unit))
    }))
}

/// A pass of one script between files is just what `run` does, and its driver also decodes and encodes in parallel.
/// Gives `false` for any other pass.
fn run_direct(
    job: &Job,
    pass: PassId,
    files: &[PathBuf],
    workers: &Workers,
    collector: &mut Collector,
    advance: Advance,
) -> Result<bool> {
    let plan = &job.plan;
    let (head, steps) = (&plan.datasets[plan.passes[pass].head], Vec::from_iter(plan.steps_of(pass)));
    let (Source::Entry(entry), &[(id, step)]) = (&plan.passes[pass].source, &steps[..]) else { return Ok(false) };
    let [(_, last)] = step.outputs[..] else { return Ok(false) };
    let Some(output) = collector.outputs.get_mut(&last).filter(|output| output.is_plain()) else { return Ok(false) };
    let needs_items =
        head.is_kept() || head.keyed || head.joined || job.tolerant || step.tolerant || !step.has_one_input();
    if needs_items || step.in_units && workers.executor.is_some() {
        return Ok(false);
    }
    let in_step = |error: Error| error.with_context(&step.label);
    let mut runner = Runner::new(&step.recipe, &plan.registry, &job.options(step)?).map_err(in_step)?;
    let Some(scripted) = runner.script() else { return Ok(false) };

    let started = Instant::now();
    let reader = source::open(job, pass, entry, entry.inputs(files.into())?, &[])?;
    let mark = scripted.pass(&source::start(reader.found()));
    let options = formats::RunOptions {
        threads: workers.threads(),
        time_is_written: output.options(&mark).writes_time(),
        progress: Some(&|progress| advance(progress.done, progress.total)),
        cancel: job.stop.cancel,
    };
    let summary = formats::run(reader, &mut scripted.script, output.writer(&mark)?, &options).map_err(in_step)?;
    collector.warnings.extend(summary.notes.into_iter().map(in_step));
    collector.tallies[id] =
        Tally { items_in: summary.read, items_out: summary.written, time: started.elapsed(), seen: u64::MAX };
    Ok(true)
}
