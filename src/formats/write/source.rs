//! Where one piece of each row of a text comes from.

use std::mem::ManuallyDrop;

use crate::data::json_write::{self, Rfc3339};
use crate::data::{Column, Stamp, Typed, Value, View};

pub(super) enum Source<'a> {
    Seconds,
    Rfc3339(Box<Rfc3339>),
    Ints(&'a [i64]),
    Floats(&'a [f64]),
    Values(View<'a>),
}

impl<'a> Source<'a> {
    pub fn of(column: &'a Column, rows: usize) -> Self {
        match column {
            Column::Compact(compact) if let Typed::Ints(ints) = &compact.typed => Self::Ints(ints),
            Column::Compact(compact) if let Typed::Floats(floats) = &compact.typed => Self::Floats(floats),
            _ => Self::Values(column.view(rows)),
        }
    }

    /// Appends one row's piece. `spell` is how the format writes a value.
    #[inline(always)]
    pub fn write(&mut self, row: usize, stamp: &Stamp, spell: impl Fn(&Value, &mut Vec<u8>), out: &mut Vec<u8>) {
        match self {
            Self::Seconds => json_write::time(stamp.time, out),
            Self::Rfc3339(clock) => clock.write(stamp.time, out),
            Self::Ints(ints) => spell(&ManuallyDrop::new(ints[row].into()), out),
            Self::Floats(floats) => spell(&ManuallyDrop::new(floats[row].into()), out),
            Self::Values(values) => spell(&values[row], out),
        }
    }
}
