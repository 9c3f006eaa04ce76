//! Dealing rows out to inner lanes: by their keys, or in runs.

use foldhash::HashMap;

use crate::Result;
use crate::builtins::guards::check_keys;
use crate::data::{Column, Lane, Stamp, Text, Time, Types, Value};
use crate::engine::*;

/// Decides which of its pipe's lanes each row belongs to.
pub(super) trait Router: Clone + Send + 'static {
    /// Moves each stamp to its inner lane, and cuts them short at a failure. Also gives the inner lanes that these rows
    /// have ended, which are not used again until they are released.
    fn route(&mut self, scope: Scope, stamps: &mut Vec<Stamp>, args: &[Column]) -> (Vec<End>, Option<Failure>);

    /// The inner lanes that are open in an outer one, in order of appearance.
    fn open_in(&self, outer: Lane) -> &[Lane];

    /// Starts an outer lane afresh.
    fn clear(&mut self, outer: Lane);

    fn lanes(&self) -> &InnerLanes;

    /// Takes back inner lanes that the pipe has forgotten.
    fn release(&mut self, inner: &[Lane]);

    fn nesting<'a>(&'a self, outer: &'a Nesting<'a>) -> Nesting<'a>;

    /// Forgets outer lanes, and gives the inner ones for the pipe to forget.
    fn reset(&mut self, outer: &[Lane]) -> Vec<Lane> {
        let inner: Vec<_> = outer.iter().flat_map(|&lane| self.open_in(lane)).copied().collect();
        outer.iter().for_each(|&lane| self.clear(lane));
        self.release(&inner);
        inner
    }
}

#[derive(Clone, Default)]
pub(super) struct ByKey {
    tables: PerLane<Table>,
    inner: InnerLanes,
    /// Each inner lane's key, as it first appeared.
    pub keys: Vec<Value>,
}

#[derive(Clone, Default)]
struct Table {
    lanes: HashMap<Text, Lane>,
    in_order: Vec<Lane>,
}

impl ByKey {
    #[cold]
    fn open(&mut self, scope: Scope, outer: Lane, key: &Value) -> Result<Lane> {
        let table = self.tables.get(outer);
        check_keys(table.in_order.len() + 1, scope.limits)?;
        let lane = self.inner.open(outer);
        table.lanes.insert(key.to_key().into_owned(), lane);
        table.in_order.push(lane);
        self.keys.resize(self.inner.outer.len(), Value::Null);
        self.keys[lane as usize] = key.clone();
        Ok(lane)
    }
}

impl Router for ByKey {
    fn route(&mut self, scope: Scope, stamps: &mut Vec<Stamp>, args: &[Column]) -> (Vec<End>, Option<Failure>) {
        let (len, keys) = (stamps.len(), args[0].view(stamps.len()));
        // Keys become text in a pass of their own, so that the cache misses of the look-ups can overlap.
        let text = |row| Value::Text(keys[row].to_key().into_owned());
        let texts = if args[0].kinds(len) == Types::STRING {
            args[0].clone()
        } else {
            Vec::from_iter((0..len).map(text)).into()
        };
        let texts = texts.view(len);
        for (row, stamp) in stamps.iter_mut().enumerate() {
            let known = self.tables.get(stamp.lane).lanes.get(&*texts[row].to_key()).copied();
            match known.map_or_else(|| self.open(scope, stamp.lane, &keys[row]), Ok) {
                Ok(lane) => stamp.lane = lane,
                Err(error) => {
                    let failure = stamp.fail(error);
                    stamps.truncate(row);
                    return (Vec::new(), Some(failure));
                }
            }
        }
        (Vec::new(), None)
    }

    fn open_in(&self, outer: Lane) -> &[Lane] {
        self.tables.peek(outer).map_or(&[], |table| &table.in_order)
    }

    fn clear(&mut self, outer: Lane) {
        self.tables.reset(&[outer]);
    }

    fn lanes(&self) -> &InnerLanes {
        &self.inner
    }

    fn release(&mut self, inner: &[Lane]) {
        self.inner.close(inner);
    }

    fn nesting<'a>(&'a self, _: &'a Nesting<'a>) -> Nesting<'a> {
        Nesting::Keys(&self.keys)
    }
}

/// From a lane's state, a row's time and its value argument: the start of the run that the row begins, if it does.
pub(super) trait Divide<S>:
    FnMut(&mut S, Time, &Value) -> Result<Option<Time>> + Clone + Send + 'static
{
}

impl<S, F: FnMut(&mut S, Time, &Value) -> Result<Option<Time>> + Clone + Send + 'static> Divide<S> for F {}

#[derive(Clone)]
pub(super) struct InRuns<S, F> {
    divide: F,
    /// For each outer lane, the state of `divide` and the open run.
    outer: PerLane<(S, Option<Lane>)>,
    inner: InnerLanes,
    /// For each run, its start and that of the run after it, once that is known.
    pub starts: PerLane<(Time, Option<Time>)>,
}

impl<S: Clone, F: Divide<S>> InRuns<S, F> {
    pub fn new(state: S, divide: F) -> Self {
        Self { divide, outer: PerLane::new((state, None)), inner: InnerLanes::default(), starts: PerLane::default() }
    }
}

impl<S: Copy + Send + 'static, F: Divide<S>> Router for InRuns<S, F> {
    fn route(&mut self, _: Scope, stamps: &mut Vec<Stamp>, args: &[Column]) -> (Vec<End>, Option<Failure>) {
        let (arg, mut ended, mut row) = (first_view(args, stamps.len()), Vec::new(), 0);
        while let Some(outer) = stamps.get(row).map(|stamp| stamp.lane) {
            // In locals, so that they stay in registers.
            let (mut state, mut open) = *self.outer.get(outer);
            while let Some(stamp) = stamps.get_mut(row).filter(|stamp| stamp.lane == outer) {
                stamp.lane = match ((self.divide)(&mut state, stamp.time, &arg[row]), open) {
                    (Ok(None), Some(lane)) => lane,
                    (Ok(start), before) => {
                        let start = start.unwrap_or(stamp.time);
                        if let Some(lane) = before {
                            self.starts.get(lane).1 = Some(start);
                            ended.push(End { lane, cause: stamp.cause });
                        }
                        let lane = *open.insert(self.inner.open(outer));
                        *self.starts.get(lane) = (start, None);
                        lane
                    }
                    (Err(error), _) => {
                        let failure = stamp.fail(error);
                        stamps.truncate(row);
                        return (ended, Some(failure));
                    }
                };
                row += 1;
            }
            *self.outer.get(outer) = (state, open);
        }
        (ended, None)
    }

    fn open_in(&self, outer: Lane) -> &[Lane] {
        self.outer.peek(outer).map_or(&[], |(_, open)| open.as_slice())
    }

    fn clear(&mut self, outer: Lane) {
        self.outer.reset(&[outer]);
    }

    fn lanes(&self) -> &InnerLanes {
        &self.inner
    }

    fn release(&mut self, inner: &[Lane]) {
        self.inner.close(inner);
    }

    fn nesting<'a>(&'a self, outer: &'a Nesting<'a>) -> Nesting<'a> {
        Nesting::Inside(&self.inner.outer, outer)
    }
}
