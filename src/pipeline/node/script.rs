//! A script as a node: its outputs get their items' tags back, and it can go on past an item that fails.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Context;
use crate::data::{Batch, Origin, Text};
use crate::pipeline::rows::{Emit, End, Id, Mark, ROW, Rows, Tag};
use crate::{Error, ErrorKind, Options, Properties, Registry, Result, Script, Source, Value};

pub struct Scripted {
    pub script: Script,
    properties: Properties,
    /// The tags of the items that it may still give. Of a run of numbered ones, the first can stand for all.
    held: VecDeque<Tag>,
    /// How many outputs a script that regroups has given in this stream.
    given: Id,
    checkpoint: Option<Checkpoint>,
    /// The data of the latest item that a tolerant script with state has taken in this stream.
    accepted: Option<Value>,
    /// A script with side streams cannot be copied, so it cannot be taken back either.
    can_rewind: bool,
}

/// A state to go back to when an item fails, and what has been pushed since.
struct Checkpoint {
    script: Script,
    since: Vec<Batch>,
    /// When a new one is worth its cost: a large state is copied seldom.
    stale: Instant,
}

impl Scripted {
    pub fn new(source: &Arc<Source>, registry: &Registry, options: &Options) -> Result<Self> {
        let script = Script::compile_with(source, registry, options)?;
        let (properties, can_rewind) = (script.properties(), options.streams.is_empty());
        Ok(Self { script, properties, held: VecDeque::new(), given: 0, checkpoint: None, accepted: None, can_rewind })
    }

    /// What is known of its output, given its input.
    pub fn pass(&self, mark: &Mark) -> Mark {
        let mut mark = mark.clone();
        mark.timed |= self.properties.sets_time;
        mark.fields.retain(|name: &Text| self.script.keeps_field(name));
        if self.properties.sets_time || self.properties.moves_time {
            mark.time_fields.clear();
        }
        mark
    }

    pub fn push(&mut self, mut rows: Rows, context: &Context, emit: Emit) -> Result<()> {
        if self.properties.reads_time && !rows.mark.timed && !rows.is_empty() {
            let error = Error::script("the script reads time, but its input has none")
                .with_hint("name the time field with `timestamp` in the catalog, or set the time with `at`");
            return Err(
                context.fatal(None, self.script.time_span().into_iter().fold(error, |e, span| e.with_span(&span)))
            );
        }
        rows.batch.stamps.iter_mut().zip(&rows.tags).for_each(|(stamp, tag)| stamp.origin = Origin(tag.id));
        let mark = self.pass(&rows.mark);
        let Properties { in_step, peek, .. } = self.properties;
        let (mut held, mut given) = (std::mem::take(&mut self.held), self.given);
        if in_step {
            held.extend(rows.tags.iter().cloned());
        }
        // Each output waits for the next, so that the last can carry the mark.
        let (mut waiting, mut downstream) = (None::<Rows>, Ok(()));
        let outcome = self.drive(&rows, context, &mut |mut batch: Batch| {
            let output = if in_step {
                let tags: Vec<_> = batch.stamps.iter().map(|stamp| claim(&mut held, stamp.origin.0)).collect();
                Rows { mark: mark.at(tags.last().map_or(0, |tag| tag.id)), batch, tags }
            } else {
                batch.stamps.iter_mut().for_each(|stamp| stamp.origin = Origin::NONE);
                let mut before = mark.at(start(&mark) + given);
                given += batch.len() as Id;
                before.number(batch)
            };
            downstream = waiting.replace(output).map_or(Ok(()), &mut *emit);
            downstream.clone()
        });
        downstream?;
        let mut last = waiting.unwrap_or_else(|| mark.at(0).rows([]));
        if let Err(error) = outcome {
            emit(last)?;
            let is_it = |tag: &&Tag| error.origin() == Some(Origin(tag.id));
            return Err(context.fatal(rows.tags.iter().chain(&held).find(is_it), error));
        }
        if mark.end != End::Nothing {
            (last.mark, given) = (mark.ended(mark.end).mark, 0);
            held.clear();
        } else if in_step && (!peek || self.script.is_satisfied()) {
            last.mark = mark;
            held.clear();
        } else if held.len() > 4 * rows.len() && held.back().is_some_and(|tag| tag.numbered) {
            let mut runs = Vec::from(held);
            runs.dedup_by(|tag, first| tag.numbered && first.numbered && tag.name == first.name);
            held = runs.into();
        }
        (self.held, self.given) = (held, given);
        emit(last)
    }

    /// Runs a one-to-one script without look-ahead.
    pub fn apply(&mut self, rows: Rows, context: &Context) -> Result<Rows> {
        let mut parts = Vec::new();
        self.push(rows, context, &mut |rows| {
            parts.push(rows);
            Ok(())
        })?;
        let last = parts.pop().unwrap_or_default();
        Ok(if parts.is_empty() {
            last
        } else {
            last.mark.clone().rows(parts.iter().chain([&last]).flat_map(Rows::iter))
        })
    }

    fn drive(&mut self, rows: &Rows, context: &Context, sink: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let mut sink =
            |batch: Batch| if batch.is_empty() { Ok(()) } else { context.stop.check().and_then(|()| sink(batch)) };
        if context.tolerant && self.can_rewind {
            self.push_tolerantly(rows, context, &mut sink)?;
        } else if !rows.is_empty() && !self.script.is_satisfied() {
            let pushed = self.script.push(rows.batch.clone(), &mut sink);
            if !self.script.is_satisfied() {
                pushed?;
            }
        }
        // Where each partition is a stream of its own, nothing is left to end after the last.
        if rows.mark.end == if rows.mark.partition.is_empty() { End::Stream } else { End::Partition } {
            (self.checkpoint, self.accepted) = (None, None);
            self.script.finish(&mut sink)?;
        }
        Ok(())
    }

    /// An item that makes the script fail is left out, as if it had never come.
    fn push_tolerantly(
        &mut self,
        rows: &Rows,
        context: &Context,
        sink: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        // After a failure the pieces start at one row and double, which finds the culprit and gets up to speed again.
        let (mut from, mut len) = (0, rows.len());
        while from < rows.len() && !self.script.is_satisfied() {
            let piece = rows.batch.slice(from..rows.len().min(from + len));
            self.keep_checkpoint();
            let mut outputs = Vec::new();
            let pushed = self.script.push(piece.clone(), &mut |batch| {
                outputs.push(batch);
                Ok(())
            });
            match pushed {
                Err(error) if !self.script.is_satisfied() => {
                    if error.kind() != ErrorKind::Data || self.rewind().is_none() {
                        return Err(error);
                    }
                    if piece.len() == 1 {
                        if self.fails_anyway(&piece, &error) {
                            return Err(error);
                        }
                        context.fail(rows.row(from), error)?;
                        from += 1;
                    }
                    len = 1;
                }
                _ => {
                    (from, len) = (from + piece.len(), 2 * len);
                    self.accepted = (!self.properties.stateless).then(|| piece.data.get(piece.len() - 1));
                    self.checkpoint.iter_mut().for_each(|checkpoint| checkpoint.since.push(piece.clone()));
                    outputs.into_iter().try_for_each(&mut *sink)?;
                }
            }
        }
        Ok(())
    }

    /// Whether `item` has only brought out a fault in what the script holds, as when it closes a window. Data that was
    /// accepted then fails in its place too, and leaving items out would lose all that follow.
    fn fails_anyway(&self, item: &Batch, error: &Error) -> bool {
        let is_items_own = error.origin() == Some(item.stamps[0].origin);
        let Some(data) = self.accepted.clone().filter(|_| !is_items_own) else { return false };
        let Ok(mut trial) = self.script.copy() else { return false };
        let stand_in = Batch { stamps: item.stamps.clone(), data: vec![data].into() };
        let outcome = trial.push(stand_in, &mut |_| Ok(()));
        outcome.is_err_and(|again| again.message() == error.message() && again.origin() == error.origin())
    }

    fn keep_checkpoint(&mut self) {
        let now = Instant::now();
        if !self.properties.stateless && self.checkpoint.as_ref().is_none_or(|checkpoint| checkpoint.stale < now) {
            let stale = || now + (now.elapsed() * 5).max(Duration::from_micros(200));
            self.checkpoint =
                self.script.copy().ok().map(|script| Checkpoint { script, since: Vec::new(), stale: stale() });
        }
    }

    /// Goes back to the state before the last push.
    fn rewind(&mut self) -> Option<()> {
        if self.properties.stateless {
            self.script.reset();
            return Some(());
        }
        let Checkpoint { script, since, .. } = self.checkpoint.take()?;
        self.script = script;
        since.into_iter().try_for_each(|batch| self.script.push(batch, &mut |_| Ok(())).ok())
    }
}

/// The id before the first of the partition that `mark` is in.
fn start(mark: &Mark) -> Id {
    if mark.partition.is_empty() { 0 } else { mark.settled & !ROW }
}

/// The tag of the item `id`. Those before it were filtered out.
fn claim(held: &mut VecDeque<Tag>, id: Id) -> Tag {
    while held.get(1).is_some_and(|next| next.id <= id) {
        held.pop_front();
    }
    let tag = held.front().cloned().unwrap_or_default();
    if tag.id == id { tag } else { Tag { id, origin: Origin::NONE, ..tag } }
}
