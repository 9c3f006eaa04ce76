//! Values that wait for their rows to be complete.

use std::collections::VecDeque;

use crate::data::{Column, Lane, Stamp, Value};

/// So many rows are worth keeping in their column.
const MANY_ROWS: usize = 64;

/// The lane of `stamps`, if they are many and all have the same.
pub(crate) fn only_lane(stamps: &[Stamp]) -> Option<Lane> {
    let lane = stamps.get(MANY_ROWS)?.lane;
    stamps.iter().all(|stamp| stamp.lane == lane).then_some(lane)
}

/// The column of some values. Data that is not kept has none, and is `null`.
pub(super) fn column(values: Vec<Value>) -> Column {
    if values.is_empty() { Column::default() } else { values.into() }
}

#[derive(Clone, Default)]
pub(super) struct Queue {
    values: VecDeque<Value>,
    /// The rows after those, and their number. Most leave again at once, and need not become values.
    latest: Option<(Column, usize)>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.values.len() + self.latest.as_ref().map_or(0, |(_, len)| *len)
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.latest = None;
    }

    #[inline]
    fn values(&mut self) -> &mut VecDeque<Value> {
        if let Some((column, len)) = self.latest.take() {
            self.values.extend(column.into_values(len));
        }
        &mut self.values
    }

    pub fn add_values(&mut self, values: impl Iterator<Item = Value>) {
        self.values().extend(values);
    }

    pub fn add_column(&mut self, column: Column, len: usize) {
        self.values();
        self.latest = Some((column, len));
    }

    /// Takes out up to `len` from the front.
    pub fn take_values(&mut self, len: usize) -> impl Iterator<Item = Value> {
        let values = self.values();
        values.drain(..len.min(values.len()))
    }

    /// [`Queue::take_values`] as a column.
    pub fn take_column(&mut self, len: usize) -> Column {
        let (held, all) = (self.values.len(), self.len());
        match self.latest.take_if(|_| (held..=all).contains(&len) && all - len < MANY_ROWS) {
            Some((latest, rows)) => {
                let taken = latest.after(self.values.make_contiguous(), len - held);
                self.values.clear();
                self.values.extend((len - held..rows).map(|row| latest.get(row)));
                taken
            }
            None => column(self.take_values(len).collect()),
        }
    }
}
