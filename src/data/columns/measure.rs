//! The types and the size of a column's rows, found without making values where its form allows.

use super::{Column, Compact, Typed};
use crate::data::{Size, Types, Value};

impl Column {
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

impl Compact {
    /// As [`Column::total_size`].
    fn total_size(&self, len: usize) -> Size {
        let words = Size::WORD.bytes * len;
        let bytes = match &self.typed {
            Typed::Arrays(items, _) => return Size::around(items.iter().map(|item| item.total_size(len)), 2 * len),
            Typed::Texts(texts) => words + texts.lines(0..len).len(),
            Typed::Cells(raw) => words + raw.cells[..len].iter().map(|cell| cell.len() as u32).sum::<u32>() as usize,
            Typed::Deferred(rows, stored) => {
                words + rows[..len].iter().filter_map(|&row| stored.len(row as usize)).sum::<usize>()
            }
            Typed::Codes(codes, texts) if texts.inline.is_none() => {
                codes[..len].iter().map(|&code| texts[code as usize].size().bytes).sum()
            }
            _ => words,
        };
        Size { bytes, depth: 0 }
    }

    fn kinds(&self, len: usize) -> Types {
        let (kind, present) = match &self.typed {
            Typed::Floats(floats) => {
                (Types::NUMBER, floats[..len].iter().filter(|it| it.abs() < f64::INFINITY).count())
            }
            Typed::Ints(_) => (Types::NUMBER, len),
            Typed::Truths(truths) => (Types::BOOLEAN, truths[..len].iter().filter(|it| it.is_some()).count()),
            Typed::Arrays(..) => (Types::ARRAY, len),
            Typed::Texts(texts) => (Types::STRING, texts.present(len)),
            Typed::Codes(codes, texts) => {
                (Types::STRING, codes[..len].iter().filter(|&&code| !texts[code as usize].is_null()).count())
            }
            Typed::Deferred(..) => (Types::STRING, (0..len).filter(|&row| !self.is_null(row)).count()),
            Typed::Cells(_) => return self.values()[..len].iter().fold(Types::NONE, |kinds, it| kinds | it.kind()),
        };
        let only = |kind, is_there| if is_there { kind } else { Types::NONE };
        only(kind, present > 0) | only(Types::NULL, present < len)
    }
}
