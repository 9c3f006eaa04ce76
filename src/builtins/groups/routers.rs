//! Dealing rows out to inner lanes: by their keys, or in runs.

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::Result;
use crate::builtins::guards::check_keys;
use crate::data::{Column, Lane, Stamp, Text, Time, Value, View};
use crate::engine::*;

/// Decides which of its pipe's lanes each row belongs to.
pub(super) trait Router: Clone + Send + 'static {
    /// Moves each stamp to its inner lane, and cuts them short at a failure. Also gives the inner lanes that these rows
    /// have ended, each with the position of the row that did. They are not used again until they are released.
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
    hasher: RandomState,
    inner: InnerLanes,
    /// Each inner lane's key, as it first appeared.
    pub keys: Vec<Value>,
}

#[derive(Clone, Default)]
struct Table {
    lanes: HashTable<(Text, Lane)>,
    in_order: Vec<Lane>,
}

impl Table {
    #[inline(always)]
    fn find(&self, key: &Text, hasher: &RandomState) -> Option<Lane> {
        self.lanes.find(key.hash_with(hasher), |(known, _)| known == key).map(|&(_, lane)| lane)
    }
}

impl ByKey {
    /// Routes the rows from `start` on whose keys are texts that have come before, and gives where they end.
    #[inline(never)]
    fn route_known(&self, stamps: &mut [Stamp], keys: &View, start: usize) -> usize {
        for (row, stamp) in stamps.iter_mut().enumerate().skip(start) {
            let (Some(table), Value::Text(key)) = (self.tables.peek(stamp.lane), &keys[row]) else { return row };
            let Some(lane) = table.find(key, &self.hasher) else { return row };
            stamp.lane = lane;
        }
        stamps.len()
    }

    fn find_or_open(&mut self, scope: Scope, outer: Lane, key: &Value) -> Result<Lane> {
        let (table, hasher, text) = (self.tables.get(outer), &self.hasher, key.to_key());
        if let Some(lane) = table.find(&text, hasher) {
            return Ok(lane);
        }
        check_keys(table.in_order.len() + 1, scope.limits)?;
        let lane = self.inner.open(outer);
        let (len, hash) = (table.lanes.len(), |(key, _): &(Text, Lane)| key.hash_with(hasher));
        // While a table fits the cache, a second probe is what a look-up costs most, and a sparse one seldom needs it.
        table.lanes.reserve(if (32..1 << 13).contains(&len) { 2 * len } else { 1 }, hash);
        table.lanes.insert_unique(text.hash_with(hasher), (text.into_owned(), lane), hash);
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
        let converts = len > 0 && keys[0].as_str().is_none();
        let texts = if converts { &Vec::from_iter((0..len).map(text)).into() } else { &args[0] };
        let (texts, mut row) = (texts.view(len), 0);
        loop {
            row = self.route_known(stamps, &texts, row);
            let Some(stamp) = stamps.get_mut(row) else { return (Vec::new(), None) };
            match self.find_or_open(scope, stamp.lane, &keys[row]) {
                Ok(lane) => (stamp.lane, row) = (lane, row + 1),
                Err(error) => {
                    let failure = stamp.fail(error);
                    stamps.truncate(row);
                    return (Vec::new(), Some(failure));
                }
            }
        }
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
pub(super) trait Divide<S>: FnMut(&mut S, Time, Cell) -> Result<Option<Time>> + Clone + Send + 'static {}

impl<S, F: FnMut(&mut S, Time, Cell) -> Result<Option<Time>> + Clone + Send + 'static> Divide<S> for F {}

/// A column and a row of it, which is only looked up if it is wanted.
pub(super) type Cell<'a> = (&'a View<'a>, usize);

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

/// Moves the rows from `start` on to the run that is `open`, for as long as they are in the lane of the first and begin
/// no other. Gives the row where it stops, and the start of the run that this begins. It is a call of its own so that
/// the state stays in registers.
#[inline(never)]
fn extend_run<S>(
    divide: &mut impl Divide<S>,
    (state, open): &mut (S, Option<Lane>),
    stamps: &mut [Stamp],
    start: usize,
    arg: &View,
) -> (usize, Result<Option<Time>>) {
    let (outer, open) = (stamps[start].lane, *open);
    for (row, stamp) in (start..).zip(&mut stamps[start..]) {
        if stamp.lane != outer {
            return (row, Ok(None));
        }
        match (divide(state, stamp.time, (arg, row)), open) {
            (Ok(None), Some(lane)) => stamp.lane = lane,
            (begins, _) => return (row, begins.map(|start| start.or(Some(stamp.time)))),
        }
    }
    (stamps.len(), Ok(None))
}

impl<S: Copy + Send + 'static, F: Divide<S>> Router for InRuns<S, F> {
    fn route(&mut self, _: Scope, stamps: &mut Vec<Stamp>, args: &[Column]) -> (Vec<End>, Option<Failure>) {
        let (arg, mut ended, mut row) = (first_view(args, stamps.len()), Vec::new(), 0);
        while let Some(outer) = stamps.get(row).map(|stamp| stamp.lane) {
            let state = self.outer.get(outer);
            let begins;
            (row, begins) = extend_run(&mut self.divide, state, stamps, row, &arg);
            match begins {
                Ok(None) => {}
                Ok(Some(start)) => {
                    let lane = self.inner.open(outer);
                    if let Some(before) = state.1.replace(lane) {
                        self.starts.get(before).1 = Some(start);
                        ended.push(End { lane: before, cause: row as u32 });
                    }
                    *self.starts.get(lane) = (start, None);
                    (stamps[row].lane, row) = (lane, row + 1);
                }
                Err(error) => {
                    let failure = stamps[row].fail(error);
                    stamps.truncate(row);
                    return (ended, Some(failure));
                }
            }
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
