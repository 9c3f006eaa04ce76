//! Statistics over a rolling window, at a constant cost for each row.

use super::adapters::RowWise;
use super::statistic::SoFar;
use super::{Body, Chain, Link, PerLane, Row, Statistic, deeper};
use crate::Result;
use crate::data::{Lane, Time, Value};

/// Where a rolling window stands at one row. Positions are times, or counts of rows.
#[derive(Clone, Copy)]
pub(crate) struct Tick {
    /// The row's position.
    pub at: i64,
    /// Rows at or before this position have left the window.
    pub expired: i64,
    /// Whether the row enters the window, which one that a filter dropped does not.
    pub enters: bool,
}

/// A statistic of the rows in a window.
pub(crate) trait Slide: Clone + Send + 'static {
    fn enter(&mut self, at: i64, row: &Row) -> Result<()>;

    fn expire(&mut self, position: i64);

    /// The result, and its time where that is not the latest row's.
    fn result(&mut self) -> (Value, Option<Time>);
}

/// A statistic that can be put together from its parts.
pub(crate) trait Mergeable: Statistic + Default {
    /// The statistic of these rows followed by those.
    fn merged(&self, later: &Self) -> Self;
}

/// [`super::statistic`], for one that `rolling` can keep by merging.
pub(crate) fn mergeable<S: Mergeable>(empty: S) -> Body {
    slidable::<S, TwoStacks<S>>(empty)
}

/// [`super::statistic`], for one that `rolling` can keep as a `W`.
pub(crate) fn slidable<S: Statistic, W: Slide + for<'a> From<&'a S>>(empty: S) -> Body {
    let sliding = |empty: &S| Box::new(Sliding(PerLane::new(W::from(empty)))) as _;
    Body::operator(SoFar { states: PerLane::new(empty), sliding: Some(sliding) })
}

#[derive(Clone)]
struct Sliding<W>(PerLane<W>);

impl<W: Slide> RowWise for Sliding<W> {
    const IS_STATISTIC: bool = true;

    #[inline(always)]
    fn answer(&mut self, row: &mut Row) -> Result<Value> {
        let (window, tick) = (self.0.get(row.lane), row.scope.ticks[row.index]);
        window.expire(tick.expired);
        if tick.enters {
            window.enter(tick.at, row)?;
        }
        let (value, time) = window.result();
        row.time = time.unwrap_or(row.time);
        Ok(value)
    }

    fn forget(&mut self, lanes: &[Lane]) {
        self.0.reset(lanes);
    }
}

/// A queue made of two stacks. Nothing is ever subtracted, so a value that has left leaves no rounding error.
#[derive(Clone, Default)]
struct TwoStacks<S> {
    /// Oldest first. Those before `newer` are each merged with the rest of those, and the others stand by themselves.
    rows: Vec<S>,
    positions: Vec<i64>,
    /// The first row that has not left.
    oldest: usize,
    newer: usize,
    all_newer: S,
}

impl<S: Mergeable> From<&S> for TwoStacks<S> {
    fn from(_: &S) -> Self {
        Self::default()
    }
}

impl<S: Mergeable> TwoStacks<S> {
    /// Makes the newer rows the older ones, of which there are none left.
    #[inline(never)]
    fn turn_over(&mut self) {
        self.rows.drain(..self.oldest);
        self.positions.drain(..self.oldest);
        let mut later = S::default();
        for row in self.rows.iter_mut().rev() {
            later = row.merged(&later);
            *row = later.clone();
        }
        (self.oldest, self.newer, self.all_newer) = (0, self.rows.len(), S::default());
    }
}

impl<S: Mergeable> Slide for TwoStacks<S> {
    #[inline(always)]
    fn enter(&mut self, at: i64, row: &Row) -> Result<()> {
        let mut alone = S::default();
        alone.update(row)?;
        self.all_newer = self.all_newer.merged(&alone);
        self.rows.push(alone);
        self.positions.push(at);
        Ok(())
    }

    #[inline(always)]
    fn expire(&mut self, position: i64) {
        // How many leave varies at random, so the first few are counted without a branch.
        if let Some(few) = self.positions[self.oldest..].first_chunk::<4>() {
            self.oldest += few.iter().filter(|&&at| at <= position).count();
        }
        self.oldest += self.positions[self.oldest..].iter().take_while(|&&at| at <= position).count();
        if self.oldest > self.newer {
            self.turn_over();
        }
    }

    #[inline(always)]
    fn result(&mut self) -> (Value, Option<Time>) {
        let older = self.rows[..self.newer].get(self.oldest);
        let mut all = older.map_or_else(|| self.all_newer.clone(), |older| older.merged(&self.all_newer));
        (all.result(), all.time())
    }
}

impl Chain {
    /// This one-to-one chain with each statistic kept over the window of [`super::Scope::ticks`], if its answer for a
    /// row is then what a fresh copy's last answer over that window would be. If rows may have been `filtered` out,
    /// that only holds where nothing but statistics reads them.
    pub fn sliding(&self, filtered: bool) -> Result<Option<Self>> {
        let mut chain = self.copy()?;
        let mut stateful = chain.links.iter_mut().filter(|link| !link.facts.stateless);
        let slides = match (stateful.next(), stateful.next()) {
            _ if !self.is_direct() => false,
            (None, _) => !filtered || self.constant().is_some(),
            (Some(link), None) => deeper(|| link.slide(filtered))?,
            (Some(_), Some(_)) => false,
        };
        let reads_dropped_rows = || {
            let around = self.links.iter().skip_while(|link| link.facts.stateless).skip(1);
            self.facts().strict || around.into_iter().any(|link| link.facts.reads_time.is_some())
        };
        Ok((slides && !(filtered && reads_dropped_rows())).then_some(chain))
    }
}

impl Link {
    fn slide(&mut self, filtered: bool) -> Result<bool> {
        let Body::Operator(operator) = &mut self.body else { return Ok(false) };
        if let Some(sliding) = operator.sliding() {
            *operator = sliding;
            return Ok(self.args.iter().all(|arg| arg.facts().stateless));
        }
        if !self.pure || filtered && self.reads_input {
            return Ok(false);
        }
        let args = self.args.iter().map(|arg| arg.sliding(filtered)).collect::<Result<Option<_>>>()?;
        Ok(args.map(|args| self.args = args).is_some())
    }
}
