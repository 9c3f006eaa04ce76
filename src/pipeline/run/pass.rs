//! Runs one pass: its units on the workers, and the rest in order.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;

use super::collector::Collector;
use super::event::Event;
use super::flow::Flow;
use super::job::Job;
use super::lead::Lead;
use super::parallel::{Units, Workers};
use super::source::{self, Events, Files, Unit};
use crate::formats::read::Places;
use crate::pipeline::catalog::Store;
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
    let plain = Vec::from_iter(collector.outputs.iter().filter(|(_, output)| output.is_plain()).map(|(&id, _)| id));
    let mut lead = Lead::open(job, pass, &files, workers, &plain)?;
    if let Some(lead) = lead.take_if(|lead| lead.is_alone) {
        let (id, events) = (lead.output, RefCell::new(Vec::new()));
        let output = collector.outputs.get_mut(&id).expect("it is among the plain ones");
        lead.write(output, advance, &|event| {
            events.borrow_mut().push(event);
            Ok(())
        })?;
        return events.take().into_iter().try_for_each(|event| collector.take(event));
    }
    // What the units start from.
    let start = lead.as_ref().map_or(head, |lead| lead.output);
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
        let (events, places) = match lead {
            Some(lead) => lead.start()?,
            None => source::stream(job, pass, files.clone(), &[&first, &rest])?,
        };
        (cut(events, workers, slow, collector.live), places, None)
    };
    let has_work = in_units().any(|step| step.is_node && step.outputs.iter().all(|&(_, id)| id != start));
    let is_worth_sharing = by_file || slow || !collector.live && has_work;

    let place = |tag: &Tag| if is_documents { Files::place(&files, 0, tag) } else { places.describe(tag.origin) };
    let (collector, done, has_enough) = (RefCell::new(collector), Cell::new(0), Cell::new(false));
    let keep = |event| collector.borrow_mut().take(event);
    let leaving = (0..plan.datasets.len()).filter(|&id| plan.datasets[id].pass == pass && plan.leaves_units(id));
    // Past a lead with state there are no units, and the caller takes its outputs as they come.
    let has_units = plan.datasets[start].in_units;
    let leaving = if has_units { leaving.collect() } else { vec![start] };
    let marks = RefCell::new(BTreeMap::from_iter(leaving.into_iter().map(|id| (id, Mark::default()))));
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
    let outcome = if has_units && is_worth_sharing && (workers.count > 1 || workers.executor.is_some()) {
        workers.run(job, pass, units, &places, &take)
    } else {
        units.into_iter().try_for_each(|unit| unit.run(&first, pass, &places, &take))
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
