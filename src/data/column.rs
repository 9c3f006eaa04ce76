//! The data of many rows.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::{Compact, Fields, Keys, Number, Object, Size, Text, Texts, Typed, Types, Value, Values, View, map_all};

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

    /// Its rows as texts, if they are kept as such and no values need be made.
    pub(crate) fn texts(&self) -> Option<Cow<'_, Texts>> {
        if let Self::Compact(compact) = self { compact.texts() } else { None }
    }

    /// The first `len` rows as texts, if all are texts or `null` and they are not too large.
    pub(crate) fn to_texts(&self, len: usize) -> Option<Cow<'_, Texts>> {
        self.texts().or_else(|| {
            match self.typed() {
                Some(Typed::Codes(codes, values)) => Texts::of(codes[..len].iter().map(|&code| &values[code as usize])),
                Some(_) => None,
                None if let Self::Same(value) = self => Texts::of(std::iter::repeat_n(value, len)),
                None => Texts::of(self.view(len).as_slice()?.iter()),
            }
            .map(Cow::Owned)
        })
    }

    /// [`Column::texts`], or else [`Column::to_texts`] if one of the first few is long.
    pub(crate) fn long_texts(&self, len: usize) -> Option<Cow<'_, Texts>> {
        let is_long = |row| matches!(self.get(row), Value::Text(text) if text.len() > Text::INLINE);
        let may_be = matches!(self, Self::Values(_)) || matches!(self.typed(), Some(Typed::Codes(..)));
        if may_be && (0..len.min(8)).any(is_long) { self.to_texts(len) } else { self.texts() }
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

    pub(super) fn pick(&self, rows: &(impl Iterator<Item = usize> + Clone)) -> Self {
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

    /// The types among the first `len` rows, and perhaps other scalar ones where that saves looking.
    pub(crate) fn possible_kinds(&self, len: usize) -> Types {
        match self {
            Self::Values(values) if let Some(kinds) = values.inline => kinds,
            _ if let Some(Typed::Cells(_)) = self.typed() => Types::SCALAR,
            _ => self.kinds(len),
        }
    }

    /// Whether one of the first `len` rows is an object.
    pub(crate) fn has_objects(&self, len: usize) -> bool {
        match self {
            Self::Compact(_) => false,
            Self::Values(values) if values.inline.is_some() => false,
            Self::Values(values) => values[..len].iter().any(|value| matches!(value, Value::Object(_))),
            _ => self.kinds(len) == Types::OBJECT,
        }
    }

    /// The types among the first `len` rows.
    pub(crate) fn kinds(&self, len: usize) -> Types {
        match self {
            Self::Values(values) => values[..len].iter().fold(Types::NONE, |kinds, value| kinds | value.kind()),
            Self::Same(value) => value.kind(),
            Self::Records(_) => Types::OBJECT,
            Self::Compact(compact) => compact.kinds(len),
        }
    }

    /// The bytes of the first `len` rows together, or somewhat more, and their greatest depth.
    pub(crate) fn total_size(&self, len: usize) -> Size {
        match self {
            Self::Values(values) if values.inline.is_none() => {
                let Size { bytes, depth } = Size::around(values[..len].iter().map(Value::size), 0);
                Size { bytes, depth: depth - 1 }
            }
            Self::Values(_) => Size { bytes: Size::WORD.bytes * len, depth: 0 },
            Self::Compact(compact) => compact.total_size(len),
            Self::Same(value) => Size { bytes: value.size().bytes.saturating_mul(len), ..value.size() },
            Self::Records(records) => {
                let columns = records.columns.iter().map(|column| column.total_size(len));
                Size::around(columns, (2 + records.keys.bytes()) * len)
            }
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
