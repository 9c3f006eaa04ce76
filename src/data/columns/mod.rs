//! The data of many rows.

mod compact;
mod measure;
mod raw_cells;
mod splice;
mod texts;
mod values;
mod view;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub use compact::Compact;
#[cfg(feature = "parquet")]
pub(crate) use compact::Stored;
pub(crate) use compact::Typed;
pub(crate) use raw_cells::{RawCells, Sheet};
pub(crate) use texts::Texts;
pub use values::Values;
pub(crate) use values::{Census, map_all};
pub use view::View;

use crate::data::{Fields, Keys, Number, Object, Types, Value};

/// The data of a batch's rows. It may hold more rows than the batch, which are ignored. Cloning is cheap.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Column {
    /// A value for each row.
    Values(Arc<Values>),
    /// One value for all rows.
    Same(Value),
    /// Objects with the same keys, field by field, so that reading or setting a field builds no object.
    Records(Arc<Records>),
    /// Numbers, booleans or texts as a table stores them, or arrays item by item.
    Compact(Arc<Compact>),
}

/// Objects with the same keys, as a column for each.
#[derive(Clone, Debug)]
pub struct Records {
    /// The keys.
    pub keys: Keys,
    /// A column for each key.
    pub columns: Vec<Column>,
}

impl Column {
    /// Objects with these keys, and a column for each.
    pub fn records(keys: Keys, columns: Vec<Column>) -> Self {
        Self::Records(Arc::new(Records { keys, columns }))
    }

    /// `len` arrays, with a column for each item. Those of scalars are built at the first use; if others were, a script
    /// could double them at no cost.
    pub(crate) fn arrays(items: Vec<Column>, len: usize) -> Self {
        let is_flat = !items.iter().any(|item| item.possible_kinds(len).meets(Types::CONTAINER));
        let arrays = Compact::new(Typed::Arrays(items, len));
        if is_flat { arrays.into() } else { arrays.to_values(len).into() }
    }

    /// What `store` puts in an empty slot for each of `len` rows. A value that it leaves alone is `null`.
    #[inline(never)]
    pub(crate) fn filled(len: usize, mut store: impl FnMut(usize, &mut Value)) -> Self {
        let (mut values, mut are_inline) = (Vec::from_iter((0..len).map(|_| Value::Null)), true);
        for (row, slot) in values.iter_mut().enumerate() {
            // The compiler cannot see that the slot is empty, and would ask what it must drop.
            std::mem::forget(std::mem::take(slot));
            store(row, slot);
            are_inline &= slot.is_inline();
        }
        Values::new(values, are_inline.then_some(Types::SCALAR)).into()
    }

    /// These numbers, if all are integers or all are floats.
    #[inline(always)]
    pub(crate) fn of_numbers(numbers: impl Iterator<Item = Number> + Clone) -> Option<Self> {
        let int = |number| if let Number::Int(int) = number { Some(int) } else { None };
        let float = |number| if let Number::Float(float) = number { Some(float) } else { None };
        let ints = map_all(numbers.clone(), int).map(Compact::ints);
        ints.or_else(|| map_all(numbers, float).map(Compact::floats)).map(Self::from)
    }

    /// The form that it is kept in, if that is a compact one.
    #[inline]
    pub(crate) fn typed(&self) -> Option<&Typed> {
        if let Self::Compact(compact) = self { Some(&compact.typed) } else { None }
    }

    /// This column with any cells typed, for a use that spellings do not matter to.
    pub(crate) fn unspelled(&self) -> &Self {
        if let Some(Typed::Cells(raw)) = self.typed() { raw.unspelled() } else { self }
    }

    /// This column with any cells typed, as its values would be.
    pub(crate) fn spelled(self) -> Self {
        if let Some(Typed::Cells(raw)) = self.typed() { raw.spelled() } else { self }
    }

    /// Does now what reading `fields` of the first `len` rows would do at the first use.
    pub(crate) fn make(&mut self, fields: &Fields, len: usize) {
        if let Self::Records(records) = self {
            let Records { keys, columns } = Arc::make_mut(records);
            for (key, column) in keys.iter().zip(columns) {
                let wanted = if fields.whole { Some(fields) } else { fields.get(key) };
                wanted.inspect(|fields| column.make(fields, len));
            }
        } else if let Some(Typed::Cells(raw)) = self.typed()
            && raw.has_spellings()
        {
            raw.unspelled();
        } else if fields.whole {
            *self = std::mem::take(self).spelled();
            if let Some(Typed::Deferred(..)) = self.typed() {
                *self = std::mem::take(self).into_values(len).into();
            }
        }
    }

    /// This column, perhaps without the fields that are not among `fields`.
    pub(crate) fn only(&self, fields: &Fields) -> Cow<'_, Self> {
        let (Self::Records(records), false) = (self, fields.whole) else { return Cow::Borrowed(self) };
        let wanted = records.keys.iter().zip(&records.columns).filter(|(key, _)| fields.get(key).is_some());
        let (keys, columns) = wanted.map(|(key, column)| (key.clone(), column.clone())).unzip();
        Cow::Owned(Self::records(Keys::new(keys), columns))
    }

    /// Whether one row is `null`. No value is made for it.
    pub(crate) fn is_null(&self, row: usize) -> bool {
        if let Self::Compact(compact) = self { compact.is_null(row) } else { self.get(row).is_null() }
    }

    /// The value of one row.
    #[inline]
    pub fn get(&self, row: usize) -> Value {
        match self {
            Self::Values(values) => values[row].clone(),
            Self::Same(value) => value.clone(),
            Self::Records(records) => records.object(row),
            Self::Compact(compact) => compact.get(row),
        }
    }

    /// The values of the first `len` rows, for indexing. Records are built into objects at the first use.
    #[inline]
    pub fn view(&self, len: usize) -> View<'_> {
        match self {
            Self::Values(values) => View::each(&values[..len]),
            Self::Compact(compact) => View::each(&compact.values()[..len]),
            Self::Same(value) => View::same(value),
            Self::Records(_) => View::unbuilt(self, len),
        }
    }

    /// [`Column::view`] for a reader that takes [copies](View::cloned) of only a few rows.
    pub(crate) fn sparse_view(&self, len: usize) -> View<'_> {
        if let Some(Typed::Cells(_)) = self.typed() { View::unbuilt(self, len) } else { self.view(len) }
    }

    /// The values of the first `len` rows.
    pub fn into_values(mut self, len: usize) -> Vec<Value> {
        match &mut self {
            Self::Values(shared) => {
                let mut values = Arc::get_mut(shared).map(Values::take).unwrap_or_else(|| shared[..len].to_vec());
                values.truncate(len);
                values
            }
            Self::Compact(compact) => compact.to_values(len),
            Self::Same(value) => vec![value.clone(); len],
            Self::Records(records) => (0..len).map(|row| records.object(row)).collect(),
        }
    }

    /// These rows, in this order.
    pub fn select(&self, rows: &[u32]) -> Self {
        self.pick(&rows.iter().map(|&row| row as usize))
    }

    /// These consecutive rows.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.pick(&rows)
    }

    fn pick(&self, rows: &(impl Iterator<Item = usize> + Clone)) -> Self {
        match self {
            Self::Values(values) => values.pick(rows.clone()).into(),
            Self::Compact(compact) if let Some(values) = compact.made() => values.pick(rows.clone()).into(),
            Self::Compact(compact) => compact.pick(rows).into(),
            Self::Same(_) => self.clone(),
            Self::Records(records) => {
                Self::records(records.keys.clone(), records.columns.iter().map(|column| column.pick(rows)).collect())
            }
        }
    }

    /// This column, fit to be a field of records. Records nest only so far, or a script could double them at no cost.
    pub(crate) fn nested(&self, len: usize) -> Self {
        match self {
            Self::Records(records) if records.columns.iter().any(|column| matches!(column, Self::Records(_))) => {
                self.clone().into_values(len).into()
            }
            _ => self.clone(),
        }
    }
}

impl Records {
    fn object(&self, row: usize) -> Value {
        Object::new(self.keys.clone(), self.columns.iter().map(|column| column.get(row)).collect()).into()
    }
}

impl Default for Column {
    fn default() -> Self {
        Self::Same(Value::Null)
    }
}

impl From<Vec<Value>> for Column {
    fn from(values: Vec<Value>) -> Self {
        Values::new(values, None).into()
    }
}

impl From<Values> for Column {
    fn from(values: Values) -> Self {
        Self::Values(Arc::new(values))
    }
}

impl From<Compact> for Column {
    fn from(compact: Compact) -> Self {
        Self::Compact(Arc::new(compact))
    }
}
