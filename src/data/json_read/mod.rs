//! JSON text as values.
//!
//! A [`Scanner`] checks text and finds where its values lie. Only then does a [`Builder`] make values, of just the
//! parts that are wanted. [`Objects`] does both for many objects at once, field by field.

mod build;
mod classes;
mod joint;
pub(crate) mod lanes;
pub(crate) mod number;
mod objects;
mod predict;
mod scan;
mod slots;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use build::Builder;
pub(crate) use objects::Objects;
pub(crate) use scan::{Flaw, Scanner};

use super::Value;
use crate::{Limits, Result};

/// Where a value lies in a text. An empty one stands for a value that is not there.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    start: u32,
    end: u32,
}

impl Extent {
    /// The longest record. A text of several such can still be covered.
    pub(crate) const MAX: usize = 1 << 30;

    #[inline]
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.end.wrapping_sub(self.start) as usize
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// The same part of a text in which what stood at `from` stands at `to`.
    #[inline]
    pub(crate) fn moved(self, from: usize, to: usize) -> Self {
        let by = (to as u32).wrapping_sub(from as u32);
        Self { start: self.start.wrapping_add(by), end: self.end.wrapping_add(by) }
    }
}

impl From<Range<usize>> for Extent {
    #[inline]
    fn from(range: Range<usize>) -> Self {
        Self::new(range.start, range.end)
    }
}

/// A record that has been scanned.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub extent: Extent,
    /// How many line breaks come before it.
    pub line: u32,
    /// How many members it has, if it is a JSON object.
    members: u32,
}

impl Row {
    const NULL: u32 = u32::MAX;
    const OTHER: u32 = u32::MAX - 1;

    /// One that is no JSON object.
    #[inline]
    pub(crate) fn new(extent: Extent, line: u32) -> Self {
        Self { extent, line, members: Self::OTHER }
    }
}

/// One field of many records, in a table that holds them record by record.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'a> {
    /// From the first record's cell on.
    pub table: &'a [Extent],
    pub width: usize,
}

impl<'a> Cells<'a> {
    #[inline]
    pub(crate) fn get(self, row: usize) -> Extent {
        self.table[row * self.width]
    }

    /// The cells of these rows, which are in order.
    pub(crate) fn pick(self, rows: &[u32]) -> Cow<'a, [Extent]> {
        match rows {
            [.., last] if self.width == 1 && *last as usize + 1 == rows.len() => self.table[..rows.len()].into(),
            _ => rows.iter().map(|&row| self.get(row as usize)).collect(),
        }
    }
}

/// Goes into nested data, on a new stack if this one is nearly full: a caller's thread may have a small one. Finding
/// that out is slow the first time, so the first levels do without.
#[inline]
fn deeper<T>(level: usize, inside: impl FnOnce() -> T) -> T {
    if level < 8 { inside() } else { stacker::maybe_grow(96 << 10, 1 << 20, inside) }
}

impl Value {
    /// Reads one JSON value. `NaN` and `Infinity` are `null`, and of repeated keys the last wins.
    ///
    /// # Errors
    /// If `text` is not JSON, or is past a limit.
    pub fn from_json(text: &str, limits: &Limits) -> Result<Self> {
        Limits { value_bytes: limits.value_bytes.min(Extent::MAX), ..*limits }.check_bytes(text.len())?;
        let mut scanner = Scanner::new(text.as_bytes(), limits.data_depth);
        let start = scanner.space(0);
        scanner.only_value(start).map_err(|flaw| flaw.explain(text.as_bytes(), limits))?;
        Ok(Builder::default().value(text, start))
    }
}
