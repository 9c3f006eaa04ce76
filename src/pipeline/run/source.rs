//! Reads a pass's source, and cuts it into units of work.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::event::{Event, Tell};
use super::flow::Flow;
use super::job::{Job, Kept};
use super::rejects::line;
use super::spool::Replay;
use crate::data::{BATCH_ROWS, Batch, Datapoint, Needs, Origin, Text};
use crate::formats::read::{Found, Input, Places, Reader, Reject};
use crate::pipeline::Items;
use crate::pipeline::catalog::{Entry, Store, document, stem};
use crate::pipeline::plan::{PassId, Source};
use crate::pipeline::rows::{End, Id, Mark, Row, Rows, Tag, joined_key, partition_start};
use crate::{Error, ErrorKind, Result, Time, Value};

/// Large items travel in smaller batches.
const BATCH_BYTES: usize = 128 << 10;

/// A part of a source, which any worker can take through the first steps.
pub enum Unit {
    Files(Files),
    /// What the caller has read.
    Events(Vec<Event>),
}

/// Consecutive files of an entry: partitions, or documents.
#[derive(Serialize, Deserialize)]
pub struct Files {
    /// How many come before them.
    pub first: usize,
    pub paths: Vec<PathBuf>,
    /// Where stems alone would not tell the partitions apart: the folder that their names start from.
    pub base: Option<PathBuf>,
}

pub type Events<'a> = Box<dyn Iterator<Item = Result<Event>> + Send + 'a>;

/// The folder that all `paths` lie in, if two of them have the same stem.
pub fn base(paths: &[PathBuf]) -> Option<PathBuf> {
    let mut stems = HashSet::default();
    paths.iter().find(|path| !stems.insert(stem(path, None)))?;
    let last = paths.last()?;
    paths[0].ancestors().skip(1).find(|folder| last.starts_with(folder)).map(Path::to_owned)
}

/// Opens an entry's inputs for the scripts that `flows` hold.
pub fn open(job: &Job, pass: PassId, entry: &Entry, inputs: Vec<Input>, flows: &[&Flow]) -> Result<Reader> {
    let mut reader = Reader::open(inputs, &entry.read)?;
    reader.keep_spelling(job.plan.keeps_spelling());
    flows
        .iter()
        .try_for_each(|flow| flow.scripts_on(job.plan.passes[pass].head, &mut |script| reader.check(script)))?;
    // The first input speaks for all, so a later one must not lack the times that it has.
    let mut steps = job.plan.steps_of(pass).map(|(_, step)| &step.traits);
    if let Some(span) = steps.find_map(|traits| traits.reads_time.clone()).filter(|_| reader.found().timed) {
        reader.require_time(span);
    }
    Ok(reader)
}

/// The start of a stream that was found to be like this.
pub fn start(found: &Found) -> Mark {
    Mark { timed: found.timed, time_fields: found.time_fields.clone(), fields: found.fields.clone(), ..Mark::default() }
}

/// A source that is read as one stream.
pub fn stream<'a>(job: &'a Job, pass: PassId, files: Vec<PathBuf>, flows: &[&Flow]) -> Result<(Events<'a>, Places)> {
    let head = job.plan.passes[pass].head;
    let events: Events = match &job.plan.passes[pass].source {
        Source::Once => {
            let rows = Mark::default().number(Batch::from_iter([Datapoint::default()]));
            Box::new([Ok(Event::Rows(head, rows))].into_iter())
        }
        Source::Spool(dataset) => Box::new(Replay::open(&job.path(*dataset, Kept::Stream))?.rows().map(move |rows| {
            let mut rows = rows?;
            rows.mark.end = if rows.mark.end == End::Stream { End::Nothing } else { rows.mark.end };
            Ok(Event::Rows(head, rows))
        })),
        Source::Entry(entry) => match &entry.store {
            Store::Handler(handler) => Box::new(batched(handler.read()?).map(move |rows| Ok(Event::Rows(head, rows?)))),
            _ => {
                let reader = open(job, pass, entry, entry.inputs(files)?, flows)?;
                let mark = start(reader.found());
                return Ok(records(job, pass, entry, reader, mark));
            }
        },
    };
    Ok((events, Places::default()))
}

fn records<'a>(job: &'a Job, pass: PassId, entry: &'a Entry, reader: Reader, mut mark: Mark) -> (Events<'a>, Places) {
    let head = job.plan.passes[pass].head;
    let (places, mut reading) = (reader.places(), reader.batches(&job.plan.needs(pass)));
    let first = Event::Rows(head, mark.clone().rows([]));
    let (own_places, mut has_ended) = (places.clone(), false);
    let next = move || {
        if has_ended {
            return None;
        }
        let next = if job.tolerant {
            reading.next_or_bad(&|| false)
        } else {
            reading.next().transpose().map(|next| next.map(Ok))
        };
        has_ended = !matches!(next, Ok(Some(_)));
        match next {
            Ok(Some(Ok(batch))) => Some(Ok(Event::Rows(head, mark.number(batch)))),
            Ok(Some(Err(Reject { error, origin, bytes }))) => {
                let place = own_places.describe(origin).unwrap_or_default();
                let record = String::from_utf8_lossy(&bytes).trim_end().into();
                Some(Ok(unread(job, pass, entry, None, &error.with_context(file_part(&place)), record)))
            }
            Ok(None) => reading.skipped_note().map(|note| Ok(Event::Warning(note.to_string().into()))),
            Err(error) => Some(Err(error)),
        }
    };
    (Box::new([Ok(first)].into_iter().chain(std::iter::from_fn(next))), places)
}

/// A place without its folders, so that a rejects file is the same wherever the project lies.
fn file_part(place: &str) -> &str {
    place.rsplit(std::path::is_separator).next().unwrap_or(place)
}

fn unread(job: &Job, pass: PassId, entry: &Entry, key: Option<&str>, error: &Error, item: Value) -> Event {
    Event::Rejected(job.plan.steps.len() + pass, line(false, &entry.name, key, error, item))
}

/// A datahandler's items, in batches. Those before an error come first.
fn batched(items: Items) -> impl Iterator<Item = Result<Rows>> + Send {
    let mut items = items.zip(1..).peekable();
    std::iter::from_fn(move || {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while rows.len() < BATCH_ROWS
            && bytes < BATCH_BYTES
            && let Some((item, id)) = items.next_if(|(item, _)| item.is_ok() || rows.is_empty())
        {
            let Ok(item) = item else { return item.err().map(Err) };
            bytes += item.data.size().bytes;
            let (numbered, name) = match &item.key {
                Value::Null => (true, Text::default()),
                Value::Array(parts) => (false, joined_key(parts.iter())),
                key => (false, key.to_key().into_owned()),
            };
            rows.push((Tag { id, origin: Origin::NONE, name, numbered }, Time::default(), item.data));
        }
        let settled = rows.last()?.0.id;
        Some(Ok(Mark { settled, ..Mark::default() }.rows(rows)))
    })
}

impl Unit {
    /// Takes the unit through the steps that run in units. `places` are those of what the caller has read.
    pub fn run(self, flow: &Flow, pass: PassId, places: &Places, tell: Tell) -> Result<()> {
        let outcome = match (self, &flow.job.plan.passes[pass].source) {
            (Self::Files(files), Source::Entry(entry)) => match entry.store {
                Store::Documents(_) => files.documents(flow, pass, entry, tell),
                _ => files.partitions(flow, pass, entry, tell),
            }
            .and_then(|()| tell(Event::Done(files.paths.len() as u64))),
            (Self::Events(events), _) => events.into_iter().try_for_each(|event| {
                let count = if let Event::Rows(_, rows) = &event { rows.len() } else { 0 };
                feed(flow, event, places, tell).and_then(|()| tell(Event::Done(count as u64)))
            }),
            (Self::Files(_), _) => Err(Error::script("the pipeline has changed while it ran")),
        };
        outcome.and(flow.report(tell))
    }
}

fn feed(flow: &Flow, event: Event, places: &Places, tell: Tell) -> Result<()> {
    flow.job.stop.check()?;
    match event {
        Event::Rows(head, rows) if flow.job.plan.datasets[head].in_units => {
            flow.push(head, rows, &|tag| places.describe(tag.origin), tell)
        }
        Event::Failed(error) => Err(error),
        other => tell(other),
    }
}

impl Files {
    fn partitions(&self, flow: &Flow, pass: PassId, entry: &Entry, tell: Tell) -> Result<()> {
        let (job, head) = (flow.job, flow.job.plan.passes[pass].head);
        for (path, number) in self.paths.iter().zip(self.first..) {
            let reader = open(job, pass, entry, vec![Input::Path(path.clone())], &[flow])?;
            let (settled, partition) = (partition_start(number), stem(path, self.base.as_deref()));
            let mark = Mark { settled, partition, ..start(reader.found()) };
            let end = Event::Rows(head, mark.ended(End::Partition));
            let (events, places) = records(job, pass, entry, reader, mark);
            events.chain([Ok(end)]).try_for_each(|event| feed(flow, event?, &places, tell))?;
        }
        Ok(())
    }

    /// The file of a document. Its origin is its number, from 1.
    pub fn place(paths: &[PathBuf], first: usize, tag: &Tag) -> Option<String> {
        Some(paths.get((tag.origin.0 as usize).checked_sub(first + 1)?)?.display().to_string())
    }

    fn documents(&self, flow: &Flow, pass: PassId, entry: &Entry, tell: Tell) -> Result<()> {
        let (job, head) = (flow.job, flow.job.plan.passes[pass].head);
        let push = |rows| flow.push(head, rows, &|tag| Self::place(&self.paths, self.first, tag), tell);
        let time_fields = Vec::from_iter(entry.read.timestamp.as_deref().map(Text::new));
        let mut mark = Mark { timed: !time_fields.is_empty(), time_fields, ..Mark::default() };
        let (mut rows, mut bytes) = (Vec::<Row>::new(), 0);
        for (path, number) in self.paths.iter().zip(self.first..) {
            job.stop.check()?;
            let (id, name) = if entry.partitioned {
                mark.partition = stem(path, self.base.as_deref());
                (partition_start(number) + 1, mark.partition.clone())
            } else {
                (number as Id + 1, stem(path, None))
            };
            match document(path, &entry.read.limits).and_then(|item| with_time(entry, item)) {
                Ok(Datapoint { t, d }) => {
                    bytes += d.size().bytes;
                    rows.push((Tag { id, origin: Origin(number as u64 + 1), name, numbered: false }, t, d));
                }
                Err(error) if job.tolerant && error.kind() == ErrorKind::Data => {
                    tell(unread(job, pass, entry, Some(&name), &error, Value::Null))?;
                }
                Err(error) => return push(mark.at(id - 1).rows(rows)).and(Err(error.with_place(path.display()))),
            }
            mark.settled = id;
            if entry.partitioned || bytes > BATCH_BYTES || number + 1 == self.first + self.paths.len() {
                let mark = if entry.partitioned { mark.ended(End::Partition).mark } else { mark.clone() };
                push(mark.rows(rows.drain(..)))?;
                bytes = 0;
            }
        }
        Ok(())
    }
}

/// A document has a time only where the entry names its field.
fn with_time(entry: &Entry, item: Value) -> Result<Datapoint> {
    if entry.read.timestamp.is_none() {
        return Ok(Datapoint { t: Time::default(), d: item });
    }
    let mut reading = Reader::open(vec![entry.values([Ok(item)].into_iter())], &entry.read)?.batches(&Needs::all());
    Ok(reading.next().transpose()?.and_then(|batch| batch.into_datapoints().next()).unwrap_or_default())
}
