//! Arrays that scripts see as texts, and that stay as they are until those are needed.

use std::any::Any;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, Int64Array, StringArrayType};
use arrow_schema::DataType;
use jiff::tz::TimeZone;

use super::temporal::Temporal;
use crate::data::{Column, Stored, Text, Texts, Typed, Value};

/// The column of `array`, if every row is sure to become a text or `null`. Instants are shown in `zone`.
pub(super) fn deferred(array: &dyn Array, zone: &TimeZone) -> Option<Column> {
    Some(match array.data_type() {
        DataType::Utf8 => all(array.len(), Strings(array.as_string::<i32>().clone())),
        DataType::LargeUtf8 => all(array.len(), Strings(array.as_string::<i64>().clone())),
        DataType::Utf8View => all(array.len(), Strings(array.as_string_view().clone())),
        other => {
            let (temporal, counts) = (Temporal::of(other)?, Temporal::counts(array));
            temporal.are_times(counts.values()).then(|| Times { temporal, counts, zone: zone.clone() }.into())?
        }
    })
}

fn all(rows: usize, stored: impl Stored) -> Column {
    Typed::Deferred((0..rows as u32).collect(), Arc::new(stored)).into()
}

struct Strings<A>(A);

impl<A: Array + 'static> Strings<A>
where
    for<'a> &'a A: StringArrayType<'a>,
{
    #[inline(always)]
    fn get(&self, row: usize) -> Option<&str> {
        self.0.is_valid(row).then(|| arrow_array::ArrayAccessor::value(&&self.0, row))
    }
}

impl<A: Array + 'static> Stored for Strings<A>
where
    for<'a> &'a A: StringArrayType<'a>,
{
    fn len(&self, row: usize) -> Option<usize> {
        self.get(row).map(str::len)
    }

    fn values(&self, rows: &[u32]) -> Vec<Value> {
        rows.iter().map(|&row| self.get(row as usize).into()).collect()
    }

    fn add_texts(&self, rows: &[u32], texts: &mut Texts) {
        rows.iter().for_each(|&row| texts.push(self.get(row as usize)));
    }
}

/// Counts of a temporal type, all of which are times.
pub(super) struct Times {
    pub temporal: Temporal,
    pub counts: Int64Array,
    pub zone: TimeZone,
}

impl Times {
    pub const LONGEST: usize = "2024-03-01T12:30:00.123456789+01:00".len();

    /// The times that a column still holds, and which of them are its rows. A writer need not spell and read these.
    pub fn within(column: &Column) -> Option<(&Self, &[u32])> {
        let Typed::Deferred(rows, stored) = column.typed()? else { return None };
        Some(((&**stored as &dyn Any).downcast_ref()?, rows))
    }

    #[inline(always)]
    pub fn get(&self, row: u32) -> Option<i64> {
        self.counts.is_valid(row as usize).then(|| self.counts.value(row as usize))
    }
}

impl From<Times> for Column {
    fn from(times: Times) -> Self {
        all(times.counts.len(), times)
    }
}

impl Stored for Times {
    fn len(&self, row: usize) -> Option<usize> {
        self.counts.is_valid(row).then_some(Self::LONGEST)
    }

    fn values(&self, rows: &[u32]) -> Vec<Value> {
        let (mut spell, mut bytes) = (self.temporal.speller(&self.zone), Vec::new());
        let mut text = |count| {
            bytes.clear();
            spell(count, &mut bytes);
            Text::from_utf8(&bytes)
        };
        rows.iter().map(|&row| self.get(row).and_then(&mut text).into()).collect()
    }

    fn add_texts(&self, rows: &[u32], texts: &mut Texts) {
        let mut spell = self.temporal.speller(&self.zone);
        for &row in rows {
            match self.get(row) {
                Some(count) => texts.push_with(|out| spell(count, out)),
                None => texts.push(None),
            }
        }
    }
}
