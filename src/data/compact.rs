//! Columns that have not been made into values.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::{Column, Size, Types, Value, Values};

/// Data of one type in the form that it came in, and perhaps in a table's own memory. Statistics, arithmetic and
/// grouping read it as it is. Other transforms read values, which are made at the first use.
pub struct Compact {
    pub(crate) typed: Typed,
    values: OnceLock<Values>,
}

#[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Arrow has texts in these forms"))]
pub(crate) enum Typed {
    /// One that is not finite stands for `null`.
    Floats(Slab<f64>),
    Ints(Slab<i64>),
    /// Positions in a dictionary of texts and `null`, which other batches share.
    Codes(Vec<u32>, Arc<Values>),
    /// Some rows, or else all, of texts that are costly to make. Those that a filter drops never are.
    Deferred(Option<Vec<u32>>, Arc<MakeTexts>),
    /// So many arrays, as a column for each item.
    Arrays(Vec<Column>, usize),
}

type MakeTexts = dyn Fn(Option<&[u32]>) -> Vec<Value> + Send + Sync;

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
            Typed::Codes(codes, dictionary) => dictionary[codes[row] as usize].clone(),
            Typed::Deferred(..) => self.values()[row].clone(),
            Typed::Arrays(items, _) => Value::Array(items.iter().map(|item| item.get(row)).collect()),
        }
    }

    pub(crate) fn values(&self) -> &Values {
        let make = || match &self.typed {
            Typed::Deferred(rows, make) => make(rows.as_deref()),
            _ => self.to_values(usize::MAX),
        };
        self.values.get_or_init(|| Values::new(make(), self.inline()))
    }

    /// As [`Values::inline`].
    fn inline(&self) -> Option<Types> {
        match &self.typed {
            Typed::Floats(_) | Typed::Ints(_) => Some(Types::NUMBER.or_null()),
            Typed::Codes(_, dictionary) => dictionary.inline,
            Typed::Deferred(..) | Typed::Arrays(..) => None,
        }
    }

    pub(super) fn to_values(&self, most: usize) -> Vec<Value> {
        match &self.typed {
            Typed::Floats(floats) => floats.iter().take(most).map(|&float| float.into()).collect(),
            Typed::Ints(ints) => ints.iter().take(most).map(|&int| int.into()).collect(),
            Typed::Codes(codes, texts) => codes.iter().take(most).map(|&code| texts[code as usize].clone()).collect(),
            Typed::Deferred(..) => self.values().iter().take(most).cloned().collect(),
            Typed::Arrays(_, len) => (0..most.min(*len)).map(|row| self.get(row)).collect(),
        }
    }

    /// Its values, if they have been made and are costly to make again.
    pub(super) fn made(&self) -> Option<&Values> {
        self.values.get().filter(|_| matches!(self.typed, Typed::Deferred(..) | Typed::Arrays(..)))
    }

    pub(super) fn pick(&self, rows: &(impl Iterator<Item = usize> + Clone)) -> Self {
        fn pick<T: Copy>(all: &[T], rows: &(impl Iterator<Item = usize> + Clone)) -> Vec<T> {
            rows.clone().map(|row| all[row]).collect()
        }
        match &self.typed {
            Typed::Floats(floats) => Self::floats(pick(floats, rows)),
            Typed::Ints(ints) => Self::ints(pick(ints, rows)),
            Typed::Codes(codes, dictionary) => Self::new(Typed::Codes(pick(codes, rows), dictionary.clone())),
            Typed::Deferred(known, make) => {
                let rows = rows.clone().map(|row| known.as_ref().map_or(row as u32, |known| known[row]));
                Self::new(Typed::Deferred(Some(rows.collect()), make.clone()))
            }
            Typed::Arrays(items, _) => {
                Self::new(Typed::Arrays(items.iter().map(|item| item.pick(rows)).collect(), rows.clone().count()))
            }
        }
    }

    /// As [`Column::total_size`].
    pub(super) fn total_size(&self, len: usize) -> Size {
        let bytes = match &self.typed {
            Typed::Arrays(items, _) => return Size::around(items.iter().map(|item| item.total_size(len)), 2 * len),
            _ if self.inline().is_some() => Size::WORD.bytes * len,
            Typed::Codes(codes, texts) => codes[..len].iter().map(|&code| texts[code as usize].size().bytes).sum(),
            _ => self.values()[..len].iter().map(|value| value.size().bytes).sum(),
        };
        Size { bytes, depth: 0 }
    }

    pub(super) fn kinds(&self, len: usize) -> Types {
        let (kind, present) = match &self.typed {
            Typed::Floats(floats) => {
                (Types::NUMBER, floats[..len].iter().filter(|it| it.abs() < f64::INFINITY).count())
            }
            Typed::Ints(_) => (Types::NUMBER, len),
            Typed::Arrays(..) => (Types::ARRAY, len),
            Typed::Codes(codes, texts) => {
                (Types::STRING, codes[..len].iter().filter(|&&code| !texts[code as usize].is_null()).count())
            }
            Typed::Deferred(..) => (Types::STRING, self.values()[..len].iter().filter(|it| !it.is_null()).count()),
        };
        let only = |kind, is_there| if is_there { kind } else { Types::NONE };
        only(kind, present > 0) | only(Types::NULL, present < len)
    }
}

impl fmt::Debug for Compact {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.values().fmt(f)
    }
}
