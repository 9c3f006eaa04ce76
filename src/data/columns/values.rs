//! Columns of any values.

use std::ops::Deref;

use crate::data::containers::Items;
use crate::data::{Types, Value};

/// A value for each row. It dereferences to a slice.
#[derive(Debug)]
pub struct Values {
    items: Items,
    /// The types that they may have, if none owns memory. Their maker often knows, which saves several passes.
    pub(super) inline: Option<Types>,
}

impl Values {
    pub(crate) fn new(values: Vec<Value>, inline: Option<Types>) -> Self {
        Self { items: Items(values), inline }
    }

    pub(super) fn pick(&self, rows: impl Iterator<Item = usize>) -> Self {
        Self::new(rows.map(|row| self[row].clone()).collect(), self.inline)
    }

    pub(super) fn take(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.items.0)
    }
}

impl Deref for Values {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.items.0
    }
}

impl Drop for Values {
    fn drop(&mut self) {
        if self.inline.is_some() {
            self.items.forget();
        }
    }
}

/// What `convert` makes of each item, unless it fails on one. The loop has no way out but its end, which makes it quick.
#[inline(always)]
pub(crate) fn map_all<T, U: Default>(
    items: impl Iterator<Item = T> + Clone,
    convert: impl Fn(T) -> Option<U>,
) -> Option<Vec<U>> {
    items.clone().next().map_or(Some(U::default()), &convert)?;
    let mut is_complete = true;
    let converted = items.map(|item| {
        let converted = convert(item);
        is_complete &= converted.is_some();
        converted.unwrap_or_default()
    });
    Some(converted.collect()).filter(|_| is_complete)
}

/// Notes the types of values as they are made, which costs nothing where the compiler knows them.
#[derive(Clone, Copy)]
pub(crate) struct Census(pub Types);

impl Census {
    pub const EMPTY: Self = Self(Types::NONE);

    #[inline(always)]
    pub fn add(&mut self, value: &Value) {
        self.0 = self.0 | if value.is_inline() { value.kind() } else { Types::CONTAINER };
    }

    /// The column of the `values` that it has seen.
    pub fn of(self, values: Vec<Value>) -> Values {
        Values::new(values, Some(self.0).filter(|kinds| !kinds.meets(Types::CONTAINER)))
    }
}
