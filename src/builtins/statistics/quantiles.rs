//! Exact quantiles: by selection for a last result, and from two heaps for running and rolling ones.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::Result;
use crate::data::{Time, Value};
use crate::engine::{Row, Slide, Statistic};

/// A float's bits, turned so that they order as it does. Turning them again gives them back.
#[inline(always)]
pub(in crate::builtins) fn turn(bits: i64) -> i64 {
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

fn ordered(row: &Row) -> Result<Option<i64>> {
    Ok(row.data().to_f64()?.map(|float| turn(float.to_bits() as i64)))
}

/// The rank of the value at or below the quantile, and how far it is from there to the next.
fn rank(q: f64, len: usize) -> (usize, f64) {
    let position = q * len.saturating_sub(1) as f64;
    (position as usize, position - (position as usize) as f64)
}

fn interpolate(below: i64, above: Option<i64>, fraction: f64) -> Value {
    let [below, above] = [below, above.unwrap_or(below)].map(|bits| f64::from_bits(turn(bits) as u64));
    Value::from(if fraction == 0.0 { below } else { below + (above - below) * fraction })
}

#[derive(Clone)]
pub(super) struct Quantile {
    q: f64,
    /// The values that have come since the last result.
    unsorted: Vec<i64>,
    /// Only running results need these.
    halves: Option<Box<Halves>>,
}

impl Quantile {
    pub fn new(q: f64) -> Self {
        Self { q, unsorted: Vec::new(), halves: None }
    }
}

impl Statistic for Quantile {
    #[inline]
    fn update(&mut self, row: &Row) -> Result<()> {
        self.unsorted.extend(ordered(row)?);
        Ok(())
    }

    fn result(&mut self) -> Value {
        let halves = self.halves.get_or_insert_default();
        self.unsorted.drain(..).for_each(|value| halves.insert(value));
        halves.quantile(self.q)
    }

    fn only_result(&mut self) -> Value {
        if self.unsorted.is_empty() {
            return Value::Null;
        }
        let (rank, fraction) = rank(self.q, self.unsorted.len());
        let (_, below, above) = self.unsorted.select_nth_unstable(rank);
        interpolate(*below, above.iter().min().copied(), fraction)
    }
}

/// A value and its serial number, which tells equal values apart and shows whether it has been removed.
type Entry = (i64, u64);

/// The values up to the quantile, and those above it. Removed ones stay until they surface or are too many.
#[derive(Clone, Default)]
struct Halves {
    low: BinaryHeap<Entry>,
    high: BinaryHeap<Reverse<Entry>>,
    /// How many of `low` have not been removed.
    low_len: usize,
    inserted: u64,
    removed: u64,
}

impl Halves {
    fn is_low(&self, entry: Entry) -> bool {
        self.low.peek().is_some_and(|&top| entry <= top)
    }

    fn insert(&mut self, value: i64) {
        let entry = (value, self.inserted);
        self.inserted += 1;
        if self.is_low(entry) {
            self.low.push(entry);
            self.low_len += 1;
        } else {
            self.high.push(Reverse(entry));
        }
    }

    fn remove_oldest(&mut self, value: i64) {
        self.low_len -= usize::from(self.is_low((value, self.removed)));
        self.removed += 1;
        if self.low.len() + self.high.len() > 2 * self.len() + 32 {
            self.low.retain(|entry| entry.1 >= self.removed);
            self.high.retain(|entry| entry.0.1 >= self.removed);
        }
        self.clear_tops();
    }

    fn len(&self) -> usize {
        (self.inserted - self.removed) as usize
    }

    fn clear_tops(&mut self) {
        while self.low.peek().is_some_and(|top| top.1 < self.removed) {
            self.low.pop();
        }
        while self.high.peek().is_some_and(|top| top.0.1 < self.removed) {
            self.high.pop();
        }
    }

    fn quantile(&mut self, q: f64) -> Value {
        let (rank, fraction) = rank(q, self.len());
        let wanted = self.len().min(rank + 1);
        while self.low_len != wanted {
            if self.low_len > wanted {
                self.high.extend(self.low.pop().map(Reverse));
                self.low_len -= 1;
            } else {
                self.low.extend(self.high.pop().map(|top| top.0));
                self.low_len += 1;
            }
            self.clear_tops();
        }
        self.low.peek().map(|below| interpolate(below.0, self.high.peek().map(|above| above.0.0), fraction)).into()
    }
}

#[derive(Clone)]
pub(super) struct QuantileWindow {
    q: f64,
    /// The position and value of each row in the window.
    rows: VecDeque<(i64, i64)>,
    halves: Halves,
}

impl From<&Quantile> for QuantileWindow {
    fn from(quantile: &Quantile) -> Self {
        Self { q: quantile.q, rows: VecDeque::new(), halves: Halves::default() }
    }
}

impl Slide for QuantileWindow {
    fn enter(&mut self, at: i64, row: &Row) -> Result<()> {
        if let Some(value) = ordered(row)? {
            self.rows.push_back((at, value));
            self.halves.insert(value);
        }
        Ok(())
    }

    fn expire(&mut self, position: i64) {
        while let Some((_, value)) = self.rows.pop_front_if(|(at, _)| *at <= position) {
            self.halves.remove_oldest(value);
        }
    }

    fn result(&mut self) -> (Value, Option<Time>) {
        (self.halves.quantile(self.q), None)
    }
}
