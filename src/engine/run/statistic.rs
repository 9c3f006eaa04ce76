//! Statistics: one piece of code for running results, and for a window's last result.

use std::ops::Range;

use super::adapters::{RowWise, lone_data, with_number};
use super::*;
use crate::data::{BATCH_ROWS, Batch, Column, Lane, Origin, Stamp, Time, Typed, Value};
use crate::{Error, Result};

/// Something known of all rows so far. Its result is only asked for where it is used.
pub(crate) trait Statistic: Clone + Send + 'static {
    /// Whether it only measures its argument or, without one, its data. Their spellings are then not needed.
    const MEASURES: bool = true;

    fn update(&mut self, row: &Row) -> Result<()>;

    /// Takes in what it can of many floats at once, and gives those that are left for `update`. Some may be missing,
    /// and so not finite.
    fn skim(&mut self, floats: &[f64]) -> Range<usize> {
        0..floats.len()
    }

    fn result(&mut self) -> Value;

    /// The result, where no other has been or will be asked for.
    fn only_result(&mut self) -> Value {
        self.result()
    }

    /// The result's time, where that is not the latest row's.
    #[inline(always)]
    fn time(&self) -> Option<Time> {
        None
    }
}

/// A transform that gives a statistic so far, for each row.
pub(crate) fn statistic<S: Statistic>(empty: S) -> Body {
    Body::operator(SoFar { states: PerLane::new(empty), sliding: None })
}

/// A transform that gives a statistic once, at the end of the stream.
pub(crate) fn summary<S: Statistic>(empty: S) -> Body {
    Body::stage(Summary::new(empty))
}

/// Makes the operator that keeps a statistic over a rolling window.
type MakeSliding<S> = fn(&S) -> Box<dyn Operator>;

#[derive(Clone)]
pub(super) struct SoFar<S> {
    pub states: PerLane<S>,
    pub sliding: Option<MakeSliding<S>>,
}

impl<S: Statistic> RowWise for SoFar<S> {
    const IS_STATISTIC: bool = true;

    #[inline(always)]
    fn answer(&mut self, row: &mut Row) -> Result<Value> {
        let state = self.states.get(row.lane);
        state.update(row)?;
        row.time = state.time().unwrap_or(row.time);
        Ok(state.result())
    }

    fn forget(&mut self, lanes: &[Lane]) {
        self.states.reset(lanes);
    }

    fn as_summary(&self) -> Option<Box<dyn Stage>> {
        Some(Box::new(Summary::new(self.states.fresh().clone())))
    }

    fn as_sliding(&self) -> Option<Box<dyn Operator>> {
        self.sliding.map(|make| make(self.states.fresh()))
    }
}

#[derive(Clone)]
struct Summary<S>(PerLane<Tally<S>>);

#[derive(Clone)]
struct Tally<S> {
    state: S,
    latest: Option<(Time, Origin)>,
}

impl<S: Statistic> Summary<S> {
    fn new(state: S) -> Self {
        Self(PerLane::new(Tally { state, latest: None }))
    }
}

/// Takes in the rows from `start` on that share its lane, and gives where they end. It is a call of its own because
/// only a parameter is known not to alias, which lets the state stay in registers.
#[inline(never)]
fn update_run<S>(
    state: &mut S,
    stamps: &[Stamp],
    start: usize,
    update: impl Fn(&mut S, &Stamp, usize) -> Result<()>,
) -> Result<usize, (usize, Error)> {
    let (lane, mut index) = (stamps[start].lane, start);
    while let Some(stamp) = stamps.get(index).filter(|stamp| stamp.lane == lane) {
        update(state, stamp, index).map_err(|error| (index, error))?;
        index += 1;
    }
    Ok(index)
}

impl<S: Statistic> Summary<S> {
    /// Updates each row's lane, given the row's stamp and position.
    #[inline(always)]
    fn tally(
        &mut self,
        stamps: &[Stamp],
        update: impl Fn(&mut S, &Stamp, usize) -> Result<()> + Copy,
    ) -> Option<Failure> {
        let mut index = 0;
        while let Some(first) = stamps.get(index) {
            let tally = self.0.get(first.lane);
            let alone = stamps.get(index + 1).is_none_or(|next| next.lane != first.lane);
            let updated = match alone {
                true => update(&mut tally.state, first, index).map_err(|error| (index, error)).map(|()| index + 1),
                false => update_run(&mut tally.state, stamps, index, update),
            };
            match updated {
                Ok(end) => index = end,
                Err((row, error)) => return Some(stamps[row].fail(error).at(row)),
            }
            tally.latest = Some((stamps[index - 1].time, stamps[index - 1].origin));
        }
        None
    }

    /// [`Summary::tally`] for numbers that are [`lone_data`].
    fn tally_numbers(
        &mut self,
        scope: &Scope,
        stamps: &[Stamp],
        numbers: &[impl Copy + Into<Value>],
    ) -> Option<Failure> {
        self.tally(
            stamps,
            #[inline(always)]
            move |state, stamp, index| {
                with_number(
                    (scope, stamp, index),
                    numbers[index],
                    #[inline(always)]
                    |row| state.update(row),
                )
            },
        )
    }

    /// [`Summary::tally_numbers`] where the rows are [in runs](Scope::in_runs), so that most need no look.
    fn skim(&mut self, scope: &Scope, stamps: &[Stamp], floats: &[f64]) -> Option<Failure> {
        let mut start = 0;
        while let Some(lane) = stamps.get(start).map(|stamp| stamp.lane) {
            let end = start + stamps[start..].partition_point(|stamp| stamp.lane == lane);
            let left = self.0.get(lane).state.skim(&floats[start..end]);
            let left = start + left.start..start + left.end;
            if let Some(failure) = self.tally_numbers(scope, &stamps[left.clone()], &floats[left.clone()]) {
                return Some(Failure { cause: failure.cause + left.start as u32, ..failure });
            }
            (self.0.get(lane).latest, start) = (Some((stamps[end - 1].time, stamps[end - 1].origin)), end);
        }
        None
    }
}

impl<S: Statistic> Stage for Summary<S> {
    fn push(&mut self, scope: Scope, batch: Batch, args: &[Column], _: Sink) -> Flow {
        raise(self.absorb(scope, &batch.stamps, &batch.data, args).map(|failure| failure.among(&batch.stamps)))
    }

    fn absorb(&mut self, scope: Scope, stamps: &[Stamp], data: &Column, args: &[Column]) -> Option<Failure> {
        let (scope, unspelled) = (&scope, args.first().filter(|_| S::MEASURES).map(|arg| [arg.unspelled().clone()]));
        let args = unspelled.as_ref().map_or(args, |args| args);
        let data = if S::MEASURES && args.is_empty() { data.unspelled() } else { data };
        match lone_data(data, args) {
            // Adding in another order can change a sum's last digit. Only a table has batches this long, and its layout
            // fixes where they end.
            Some(Typed::Floats(floats)) if scope.in_runs && stamps.len() > BATCH_ROWS => {
                self.skim(scope, stamps, floats)
            }
            Some(Typed::Floats(floats)) => self.tally_numbers(scope, stamps, floats),
            Some(Typed::Ints(ints)) => self.tally_numbers(scope, stamps, ints),
            _ => {
                let input = &if S::MEASURES { data.sparse_view(stamps.len()) } else { data.view(stamps.len()) };
                let args = views(args, stamps.len());
                let args = &args[..];
                self.tally(
                    stamps,
                    #[inline(always)]
                    move |state, stamp, index| state.update(&Row::new(scope, stamp, index, input, args)),
                )
            }
        }
    }

    fn finish(&mut self, _: Scope, ends: &[End], out: Sink) -> Flow {
        Emitter::run(out, |emitter| {
            for end in ends {
                if let Tally { state, latest: Some((time, origin)) } = self.0.get(end.lane) {
                    emitter.push(end.stamp(state.time().unwrap_or(*time), *origin), state.only_result())?;
                }
            }
            Ok(())
        })
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.0.reset(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(self.clone()))
    }
}
