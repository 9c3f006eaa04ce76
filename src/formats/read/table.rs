//! Inputs whose records are already values.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::clock::Recent;
use super::layout::{DATAPOINT_KEYS, Layout, no_datapoint};
use super::part::{Claim, Context, Faults, Halt, Opened, Part, Piece, Plan, Reject, Settled};
use super::{Chunk, Chunks, Found, Sieve, Table};
use crate::Result;
use crate::data::{Batch, Column, Fields, Keys, Origin, Stamp, Text, Value, dates};
use crate::threads::lock;

/// `bytes` is how much of the reading's progress the table stands for.
pub(super) fn open_table(name: &str, table: Arc<dyn Table>, bytes: u64, context: &Context) -> Result<Opened> {
    let sample = |rows, fields: &_| table.sample(rows, fields).map(|chunk| chunk.data.into_values(chunk.len.min(rows)));
    let (layout, found) =
        Layout::find(&context.options, Some(&table.columns()), sample).map_err(|error| error.with_place(name))?;
    #[cfg(feature = "parquet")]
    let found = Found { schema: table.schema(), ..found };
    let (next, done) = (AtomicUsize::new(0), context.ledger.done.clone());
    let supply = move |layout: &Layout, plan: &Plan| {
        let (table, part) = (table.clone(), next.fetch_add(1, Ordering::Relaxed));
        let (mut fields, mut time) = (layout.record_fields(&plan.needs.fields), None);
        let all = (!layout.datapoints && !plan.overwritten.is_empty()).then(|| Keys::new(table.columns()));
        if let Some(all) = &all {
            let used = all.iter().filter(|name| !plan.overwritten.contains(name));
            fields = Fields { whole: false, named: used.map(|name| (name.clone(), Fields::all())).collect() };
        }
        if let Some(clock) = &layout.clock {
            time = Some(clock.path.clone()).filter(|_| clock.time_of_day.is_none());
            time.is_none().then(|| fields.add(&clock.fields()));
        }
        let (parts, share) = (table.parts(), |parts: usize| bytes * parts as u64 / table.parts().max(1) as u64);
        (part < parts).then(|| done.fetch_add(share(part + 1) - share(part), Ordering::Relaxed))?;
        let before = table.rows_before(part);
        let read = Box::new(move || {
            let (chunks, all) = (table.read(part, &fields, time.as_deref())?, all.clone());
            Ok(Box::new(chunks.map(move |chunk| Ok(with_columns(chunk?, all.as_ref())))) as Chunks)
        });
        Some(Ok((Source { read, before }, Claim { dry: false, more: part + 1 < parts })))
    };
    Ok(opened(found, layout, context.ledger.enter(name, "row"), Box::new(supply), context))
}

/// The chunk with `all` these columns, if they are given. Those that were not read are `null`.
fn with_columns(chunk: Chunk, all: Option<&Keys>) -> Chunk {
    let (Some(all), Column::Records(read)) = (all, &chunk.data) else { return chunk };
    let column = |name| read.keys.position(name).map(|at| read.columns[at].clone()).unwrap_or_default();
    Chunk { data: Column::records(all.clone(), all.iter().map(column).collect()), ..chunk }
}

/// The chunks are only ever pulled by the thread that runs the script, which is what a Python iterator may need.
pub(super) fn open_values(name: &str, chunks: Chunks, context: &Context) -> Result<Opened> {
    let (mut chunks, mut held) = (chunks.fuse(), Vec::<Result<Chunk>>::new());
    let sample = |rows: usize, _: &_| {
        while held.iter().flatten().map(|chunk| chunk.len).sum::<usize>() < rows && held.iter().all(Result::is_ok) {
            let Some(chunk) = chunks.next() else { break };
            held.push(chunk);
        }
        Ok(held.iter().flatten().flat_map(|chunk| (0..chunk.len).map(|row| chunk.data.get(row))).take(rows).collect())
    };
    let (layout, found) = Layout::find(&context.options, None, sample).map_err(|error| error.with_place(name))?;
    let mut chunks = held.into_iter().chain(chunks);
    let supply = move |_: &Layout, _: &Plan| {
        let source = |chunk: Chunk| Source {
            read: Box::new(move || Ok(Box::new(std::iter::once(Ok(chunk.clone()))))),
            before: None,
        };
        Some(chunks.next()?.map(|chunk| (source(chunk), Claim { dry: true, more: false })))
    };
    Ok(opened(found, layout, context.ledger.enter(name, "record"), Box::new(supply), context))
}

/// A part that has been claimed.
struct Source {
    /// Reads it from its start, as often as it is called.
    read: Box<dyn Fn() -> Result<Chunks> + Send>,
    /// How many records come before it, if that is known.
    before: Option<u64>,
}

type Supply = Box<dyn FnMut(&Layout, &Plan) -> Option<Result<(Source, Claim)>> + Send>;

fn opened(found: Found, layout: Layout, first: u64, supply: Supply, context: &Context) -> Opened {
    let context = context.clone();
    let feed = move |plan: Arc<Plan>| -> super::part::Feed {
        let layout = Layout { clock: layout.clock.filter(|_| plan.needs.time), ..layout };
        let position = Mutex::new(Position { count: first, ..Position::default() });
        let shared = Arc::new(Shared { supply: Mutex::new(supply), position, first, layout, plan, context });
        Box::new(move || {
            Box::new(Parts {
                shared: shared.clone(),
                source: None,
                chunks: None,
                position: Position::default(),
                pieces: VecDeque::new(),
            })
        })
    };
    Opened { found, feed: Box::new(feed) }
}

struct Shared {
    supply: Mutex<Supply>,
    /// Where the parts that have had their turn end.
    position: Mutex<Position>,
    /// The origin before that of the first record.
    first: u64,
    layout: Layout,
    plan: Arc<Plan>,
    context: Context,
}

#[derive(Clone, Copy, Default)]
struct Position {
    /// The origin before that of the next record.
    count: u64,
    recent: Recent,
    /// Whether that and the times before it are known.
    settled: bool,
}

struct Parts {
    shared: Arc<Shared>,
    source: Option<Source>,
    chunks: Option<Chunks>,
    position: Position,
    pieces: VecDeque<Piece>,
}

impl Parts {
    /// The origin before that of the part's first record, if it is known before its turn.
    fn start(&self) -> Option<u64> {
        Some(self.shared.first + self.source.as_ref()?.before?)
    }

    fn rewind(&mut self) {
        (self.chunks, self.position) = (None, Position { count: self.start().unwrap_or(0), ..Position::default() });
        self.pieces.clear();
    }

    fn next(&mut self) -> Result<Option<Piece>> {
        while self.pieces.is_empty() {
            if self.chunks.is_none() {
                let read = |source: &Source| (source.read)().map(|chunks| Box::new(chunks.fuse()) as Chunks);
                self.chunks = self.source.as_ref().map(read).transpose()?;
            }
            let Some(chunk) = self.chunks.iter_mut().flatten().next().transpose()? else { break };
            self.stamp(chunk)?;
        }
        Ok(self.pieces.pop_front())
    }

    /// Makes pieces of a chunk.
    fn stamp(&mut self, chunk: Chunk) -> Result<()> {
        let Shared { layout, plan, context, .. } = &*self.shared;
        let first = self.position.count + 1;
        let origins = (0..chunk.len).map(|row| Origin(first + row as u64));
        let mut faults = Faults::new();
        let mut stamps: Vec<_> = match &chunk.times {
            Some(times) if layout.clock.is_some() => {
                times.iter().zip(origins).map(|(&time, origin)| Stamp::new(time, origin)).collect()
            }
            _ => origins.map(|origin| Stamp::new(Default::default(), origin)).collect(),
        };
        let data = if layout.datapoints { unwrap_datapoints(&chunk, &mut faults) } else { chunk.data.clone() };
        if let Some(clock) = &layout.clock {
            let read = |row: usize| match &chunk.times {
                Some(times) => dates::Written::local(times[row]).locate(&clock.zone),
                None => clock.read(&chunk.data, row),
            };
            let is_read = chunk.times.is_some() && (!chunk.local || clock.zone == jiff::tz::TimeZone::UTC);
            let left = Vec::from_iter(0..if is_read { 0 } else { chunk.len as u32 });
            self.position.recent.resolve(&mut stamps, &left, read, &mut faults, self.position.settled)?;
        }
        for name in
            plan.watched.iter().filter(|name| !context.ledger.has_seen(name) && has_field(&data, chunk.len, name))
        {
            context.ledger.see(name);
        }
        self.position.count += chunk.len as u64;
        let (batch, mut start) = (Batch { stamps, data }, 0);
        for (row, error) in faults {
            let bytes = chunk.data.get(row).to_string().into_bytes();
            self.pieces.push_back(Piece::Rows(batch.slice(start..row), row - start));
            self.pieces.push_back(Piece::Bad(Reject { error, origin: batch.stamps[row].origin, bytes }));
            start = row + 1;
        }
        self.pieces
            .push_back(Piece::Rows(if start == 0 { batch } else { batch.slice(start..chunk.len) }, chunk.len - start));
        Ok(())
    }
}

impl Part for Parts {
    fn claim(&mut self, _: Halt) -> Result<Option<Claim>> {
        let part = lock(&self.shared.supply)(&self.shared.layout, &self.shared.plan).transpose()?;
        let claim;
        (self.source, claim) = part.unzip();
        self.rewind();
        Ok(claim)
    }

    fn ahead(&mut self, _: &mut Sieve) -> Option<Result<Piece>> {
        self.next().transpose()
    }

    fn settle(&mut self, early: Option<Vec<Piece>>, _: &mut Sieve) -> Settled {
        if early.is_none() {
            self.rewind();
        }
        let (mut early, Position { count, recent, .. }) = (early.unwrap_or_default(), *lock(&self.shared.position));
        if self.start().is_none() {
            early.iter_mut().chain(&mut self.pieces).for_each(|piece| piece.shift(count));
            self.position.count += count;
        }
        self.position = Position { recent: recent.followed_by(self.position.recent), settled: true, ..self.position };
        Settled { before: Vec::new(), early }
    }

    fn behind(&mut self, _: &mut Sieve) -> Option<Result<Piece>> {
        let piece = self.next().transpose();
        *lock(&self.shared.position) = self.position;
        piece
    }
}

/// The data of a chunk of datapoints. Records among them are faulted.
fn unwrap_datapoints(chunk: &Chunk, faults: &mut Faults) -> Column {
    let (d, known) = (Text::new("d"), |keys: &[Text]| keys.iter().all(|key| DATAPOINT_KEYS.contains(&key.as_str())));
    if let Column::Records(records) = &chunk.data
        && known(&records.keys)
    {
        return records.keys.position(&d).map(|at| records.columns[at].clone()).unwrap_or_default();
    }
    let data = (0..chunk.len).map(|row| match chunk.data.get(row) {
        Value::Object(object) if known(object.keys()) => object.get(&d).cloned().unwrap_or_default(),
        other => {
            faults.insert(row, no_datapoint(&other));
            Value::Null
        }
    });
    Vec::from_iter(data).into()
}

/// Whether one of the first `len` rows is an object with the field `name`.
pub(super) fn has_field(column: &Column, len: usize, name: &Text) -> bool {
    if let Column::Records(records) = column {
        return records.keys.position(name).is_some();
    }
    let values = column.view(len);
    (0..len).any(|row| matches!(&values[row], Value::Object(object) if object.get(name).is_some()))
}
