//! A lane for each run of rows.

use super::router::{Router, cut_short};
use crate::Result;
use crate::data::{Column, Lane, Stamp, Time, View};
use crate::engine::*;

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
                Err(error) => return (ended, Some(cut_short(stamps, row, error))),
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
