//! Datapoints, one at a time and in batches.

use std::ops::Range;

use super::{Column, Time, Value};

/// How many rows a batch should have: enough to spread the cost of a call, and few enough to stay in the cache.
pub(crate) const BATCH_ROWS: usize = 1024;

/// A value at a time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Datapoint {
    /// The time.
    pub t: Time,
    /// The data.
    pub d: Value,
}

impl Datapoint {
    /// A datapoint at a whole second. Seconds out of range give the first or last time there is.
    pub fn at(seconds: i64, d: impl Into<Value>) -> Self {
        Self { t: Time(seconds.saturating_mul(Time::SECOND)), d: d.into() }
    }
}

/// Where a datapoint came from, in a code that only its source understands. Errors carry it back there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(pub u64);

impl Origin {
    /// The origin of a datapoint that stands for many, or whose source does not say.
    pub const NONE: Self = Self(0);
}

/// The number of one of the streams that share a batch: a key of `by`, a window of `window`.
pub(crate) type Lane = u32;

/// All about a row but its data.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    /// Its time.
    pub time: Time,
    /// Where it came from.
    pub origin: Origin,
    pub(crate) lane: Lane,
    /// Which row of the enclosing transform's input made this one known.
    pub(crate) cause: u32,
}

impl Stamp {
    /// The stamp of an input row.
    #[inline]
    pub fn new(time: Time, origin: Origin) -> Self {
        Self { time, origin, lane: 0, cause: 0 }
    }
}

/// Consecutive datapoints of a stream.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// A stamp for each row.
    pub stamps: Vec<Stamp>,
    /// The rows' data.
    pub data: Column,
}

impl Batch {
    /// How many rows it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.stamps.len()
    }

    /// Whether it has no rows.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.stamps.is_empty()
    }

    /// These rows, in this order.
    pub fn select(&self, rows: &[u32]) -> Self {
        Self { stamps: rows.iter().map(|&row| self.stamps[row as usize]).collect(), data: self.data.select(rows) }
    }

    /// These rows, which are in order.
    pub(crate) fn keep(self, rows: &[u32]) -> Self {
        if rows.len() == self.len() { self } else { self.select(rows) }
    }

    /// These consecutive rows.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { stamps: self.stamps[rows.clone()].to_vec(), data: self.data.slice(rows) }
    }

    /// Its rows, one by one.
    pub fn into_rows(self) -> impl ExactSizeIterator<Item = (Stamp, Value)> {
        let values = self.data.into_values(self.stamps.len());
        self.stamps.into_iter().zip(values)
    }

    /// Its datapoints, one by one.
    pub fn into_datapoints(self) -> impl ExactSizeIterator<Item = Datapoint> {
        self.into_rows().map(|(stamp, d)| Datapoint { t: stamp.time, d })
    }
}

impl FromIterator<(Stamp, Value)> for Batch {
    fn from_iter<I: IntoIterator<Item = (Stamp, Value)>>(rows: I) -> Self {
        let (stamps, values): (_, Vec<_>) = rows.into_iter().unzip();
        Self { stamps, data: values.into() }
    }
}

impl FromIterator<Datapoint> for Batch {
    fn from_iter<I: IntoIterator<Item = Datapoint>>(datapoints: I) -> Self {
        datapoints.into_iter().map(|datapoint| (Stamp::new(datapoint.t, Origin::NONE), datapoint.d)).collect()
    }
}
