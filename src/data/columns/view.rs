//! Any column, read as values.

use std::cell::OnceCell;
use std::ops::Index;

use crate::data::{Column, Typed, Value};

/// A column's values, by row.
pub struct View<'a> {
    /// Empty while they are unbuilt, so that one bounds check also tells that.
    values: &'a [Value],
    /// 0 where all rows share one value, which saves loops a branch.
    mask: usize,
    unbuilt: Option<Box<Unbuilt<'a>>>,
}

/// A column, how many rows it has, and their values once someone has asked.
type Unbuilt<'a> = (&'a Column, usize, OnceCell<Vec<Value>>);

impl<'a> View<'a> {
    #[inline]
    pub(super) fn each(values: &'a [Value]) -> Self {
        Self { values, mask: usize::MAX, unbuilt: None }
    }

    /// One value for all rows.
    #[inline]
    pub fn same(value: &'a Value) -> Self {
        Self { values: std::slice::from_ref(value), mask: 0, unbuilt: None }
    }

    pub(super) fn unbuilt(column: &'a Column, len: usize) -> Self {
        Self { values: &[], mask: usize::MAX, unbuilt: Some(Box::new((column, len, OnceCell::new()))) }
    }

    /// The values, if there is one for each row already.
    #[inline]
    pub(crate) fn as_slice(&self) -> Option<&'a [Value]> {
        (self.mask != 0 && self.unbuilt.is_none()).then_some(self.values)
    }

    /// A copy of one row's value. Of records, only that row is built.
    #[inline(always)]
    pub fn cloned(&self, row: usize) -> Value {
        self.values.get(row & self.mask).map_or_else(|| self.built_alone(row), Value::clone)
    }

    #[inline(never)]
    fn built_alone(&self, row: usize) -> Value {
        let column = self.parts().0;
        if let Some(Typed::Cells(raw)) = column.typed() { raw.get(row) } else { column.get(row) }
    }

    #[cold]
    fn built(&self, row: usize) -> &Value {
        let (column, len, values) = self.parts();
        &values.get_or_init(|| Column::clone(column).into_values(*len))[row]
    }

    fn parts(&self) -> &Unbuilt<'a> {
        self.unbuilt.as_ref().expect("the row is in the column")
    }
}

impl Index<usize> for View<'_> {
    type Output = Value;

    #[inline(always)]
    fn index(&self, row: usize) -> &Value {
        self.values.get(row & self.mask).unwrap_or_else(|| self.built(row))
    }
}
