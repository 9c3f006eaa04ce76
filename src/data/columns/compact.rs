//! Columns that have not been made into values.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::data::{Column, RawCells, Text, Texts, Types, Value, Values};

/// Data of one type in the form that it came in, and perhaps in a table's own memory. Statistics, arithmetic, searches,
/// grouping and writers read it as it is. Other transforms read values, which are made at the first use.
pub struct Compact {
    pub(crate) typed: Typed,
    values: OnceLock<Values>,
}

#[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Arrow has texts in two of these forms"))]
pub(crate) enum Typed {
    /// One that is not finite stands for `null`.
    Floats(Slab<f64>),
    Ints(Slab<i64>),
    Truths(Vec<Option<bool>>),
    Texts(Texts),
    Cells(RawCells),
    /// Positions in a dictionary of texts and `null`, which other batches share.
    Codes(Vec<u32>, Arc<Values>),
    /// These rows of stored texts. Those that a filter drops are never made.
    Deferred(Vec<u32>, Arc<dyn Stored>),
    /// So many arrays, as a column for each item.
    Arrays(Vec<Column>, usize),
}

/// Texts that are costly to make.
pub(crate) trait Stored: Any + Send + Sync {
    /// At most how long a row's text is, unless it is `null`.
    fn len(&self, row: usize) -> Option<usize>;

    fn values(&self, rows: &[u32]) -> Vec<Value>;

    fn add_texts(&self, rows: &[u32], texts: &mut Texts);
}

type Slab<T> = Box<dyn Deref<Target = [T]> + Send + Sync>;

impl Compact {
    pub(crate) fn new(typed: Typed) -> Self {
        Self { typed, values: OnceLock::new() }
    }

    pub(crate) fn floats(floats: impl Deref<Target = [f64]> + Send + Sync + 'static) -> Self {
        Self::new(Typed::Floats(Box::new(floats)))
    }

    pub(crate) fn ints(ints: impl Deref<Target = [i64]> + Send + Sync + 'static) -> Self {
        Self::new(Typed::Ints(Box::new(ints)))
    }

    #[inline]
    pub(super) fn get(&self, row: usize) -> Value {
        match &self.typed {
            Typed::Floats(floats) => floats[row].into(),
            Typed::Ints(ints) => ints[row].into(),
            Typed::Truths(truths) => truths[row].into(),
            Typed::Codes(codes, dictionary) => dictionary[codes[row] as usize].clone(),
            Typed::Texts(texts) => texts.get(row),
            Typed::Cells(_) | Typed::Deferred(..) => self.values()[row].clone(),
            Typed::Arrays(items, _) => Value::Array(items.iter().map(|item| item.get(row)).collect()),
        }
    }

    pub(super) fn is_null(&self, row: usize) -> bool {
        match &self.typed {
            Typed::Texts(texts) => texts.range(row).is_none(),
            Typed::Cells(raw) => raw.cells[row].is_empty(),
            Typed::Deferred(rows, stored) => stored.len(rows[row] as usize).is_none(),
            _ => self.get(row).is_null(),
        }
    }

    pub(crate) fn values(&self) -> &Values {
        self.values.get_or_init(|| Values::new(self.make(usize::MAX), self.inline()))
    }

    /// As [`Values::inline`].
    fn inline(&self) -> Option<Types> {
        match &self.typed {
            Typed::Floats(_) | Typed::Ints(_) => Some(Types::NUMBER.or_null()),
            Typed::Truths(_) => Some(Types::BOOLEAN.or_null()),
            Typed::Codes(_, dictionary) => dictionary.inline,
            Typed::Texts(_) | Typed::Cells(_) | Typed::Deferred(..) | Typed::Arrays(..) => None,
        }
    }

    pub(super) fn to_values(&self, most: usize) -> Vec<Value> {
        self.made().map_or_else(|| self.make(most), |values| values.iter().take(most).cloned().collect())
    }

    fn make(&self, most: usize) -> Vec<Value> {
        match &self.typed {
            Typed::Floats(floats) => floats.iter().take(most).map(|&float| float.into()).collect(),
            Typed::Ints(ints) => ints.iter().take(most).map(|&int| int.into()).collect(),
            Typed::Truths(truths) => truths.iter().take(most).map(|&truth| truth.into()).collect(),
            Typed::Codes(codes, texts) => codes.iter().take(most).map(|&code| texts[code as usize].clone()).collect(),
            Typed::Texts(texts) => {
                let (joined, len) = (texts.joined(), most.min(texts.len()));
                let store =
                    |row, slot: &mut _| texts.range(row).into_iter().for_each(|it| Text::store(joined, it, slot));
                Column::filled(len, store).into_values(len)
            }
            Typed::Cells(raw) => raw.spelled().into_values(most.min(raw.cells.len())),
            Typed::Deferred(rows, stored) => stored.values(&rows[..most.min(rows.len())]),
            Typed::Arrays(_, len) => (0..most.min(*len)).map(|row| self.get(row)).collect(),
        }
    }

    /// Whether its values are costly to make.
    pub(super) fn is_lazy(&self) -> bool {
        matches!(self.typed, Typed::Texts(_) | Typed::Cells(_) | Typed::Deferred(..) | Typed::Arrays(..))
    }

    /// Its values, if they have been made and are costly to make again.
    pub(super) fn made(&self) -> Option<&Values> {
        self.values.get().filter(|_| self.is_lazy())
    }

    /// Its rows as texts, if they are kept as such and no values need be made.
    pub(super) fn texts(&self) -> Option<Cow<'_, Texts>> {
        match &self.typed {
            Typed::Texts(texts) => Some(Cow::Borrowed(texts)),
            Typed::Deferred(rows, stored) => {
                let bytes = rows.iter().filter_map(|&row| stored.len(row as usize)).sum();
                let mut texts = (bytes <= Texts::MOST_BYTES).then(|| Texts::with_capacity(rows.len(), bytes))?;
                stored.add_texts(rows, &mut texts);
                Some(Cow::Owned(texts))
            }
            _ => None,
        }
    }

    pub(super) fn pick(&self, rows: &(impl Iterator<Item = usize> + Clone)) -> Self {
        fn pick<T: Copy>(all: &[T], rows: &(impl Iterator<Item = usize> + Clone)) -> Vec<T> {
            rows.clone().map(|row| all[row]).collect()
        }
        Self::new(match &self.typed {
            Typed::Floats(floats) => return Self::floats(pick(floats, rows)),
            Typed::Ints(ints) => return Self::ints(pick(ints, rows)),
            Typed::Truths(truths) => Typed::Truths(pick(truths, rows)),
            Typed::Texts(texts) => Typed::Texts(texts.pick(rows.clone())),
            Typed::Cells(raw) => Typed::Cells(RawCells::new(raw.sheet.clone(), raw.place, pick(&raw.cells, rows))),
            Typed::Codes(codes, dictionary) => Typed::Codes(pick(codes, rows), dictionary.clone()),
            Typed::Deferred(known, stored) => Typed::Deferred(pick(known, rows), stored.clone()),
            Typed::Arrays(items, _) => {
                Typed::Arrays(items.iter().map(|item| item.pick(rows)).collect(), rows.clone().count())
            }
        })
    }
}

impl From<Typed> for Column {
    fn from(typed: Typed) -> Self {
        Compact::new(typed).into()
    }
}

impl fmt::Debug for Compact {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.values().fmt(f)
    }
}
