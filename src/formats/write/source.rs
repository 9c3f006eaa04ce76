//! Where one piece of each row of a text comes from.

use std::borrow::Cow;
use std::mem::ManuallyDrop;

use fearless_simd::{Level, dispatch};

use crate::data::json_write::{self, Rfc3339};
use crate::data::{Column, Numerals, Stamp, Texts, Typed, Value, View};

/// How a format writes values.
pub(super) trait Style {
    /// Whether it is a table's, in which texts need no quotes and any cell stays as it was spelt.
    const IS_TABLE: bool;

    fn spell(&self, value: &Value, out: &mut Vec<u8>);

    /// Whether it writes all of these texts as they are. Each is followed by a line break, and holds none.
    fn is_plain(&self, lines: &[u8]) -> bool;
}

pub(super) enum Source<'a> {
    Seconds,
    Rfc3339(Box<Rfc3339>),
    Ints(&'a [i64], Option<Numerals>),
    Floats(&'a [f64], Option<Numerals>),
    Truths(&'a [Option<bool>]),
    Codes(&'a [u32], &'a [Value]),
    /// With whether each is plain, unless all are.
    Texts(Cow<'a, Texts>, Vec<bool>),
    Values(View<'a>),
}

impl<'a> Source<'a> {
    pub fn of<S: Style>(column: &'a Column, rows: usize, style: &S) -> Self {
        match column.typed() {
            Some(Typed::Ints(ints)) => Self::Ints(ints, Numerals::of(&ints[..rows], |int| int as f64)),
            Some(Typed::Floats(floats)) => Self::Floats(floats, Numerals::of(&floats[..rows], |float| float)),
            Some(Typed::Truths(truths)) => Self::Truths(truths),
            Some(Typed::Codes(codes, texts)) => Self::Codes(codes, texts),
            Some(Typed::Cells(cells)) if S::IS_TABLE => Self::texts(Cow::Borrowed(cells), rows, style),
            _ => column.texts().map_or_else(|| Self::Values(column.view(rows)), |it| Self::texts(it, rows, style)),
        }
    }

    fn texts(texts: Cow<'a, Texts>, rows: usize, style: &impl Style) -> Self {
        let are_plain = |lines: &[u8], count: usize| {
            memchr::memchr_iter(b'\n', lines).count() <= count
                && dispatch!(Level::new(), _simd => style.is_plain(lines))
        };
        let doubtful = if are_plain(texts.lines(0..rows), texts.present(rows)) { 0 } else { rows };
        let plain = (0..doubtful).map(|row| are_plain(texts.lines(row..row + 1), 1)).collect();
        Self::Texts(texts, plain)
    }

    /// Appends one row's piece.
    #[inline(always)]
    pub fn write<S: Style>(&mut self, row: usize, stamp: &Stamp, style: &S, out: &mut Vec<u8>) {
        match self {
            Self::Seconds => json_write::time(stamp.time, out),
            Self::Rfc3339(clock) => clock.write(stamp.time, out),
            Self::Ints(_, Some(numerals)) | Self::Floats(_, Some(numerals)) if numerals.write(row, out) => {}
            Self::Ints(ints, _) => style.spell(&ManuallyDrop::new(ints[row].into()), out),
            Self::Floats(floats, _) => style.spell(&ManuallyDrop::new(floats[row].into()), out),
            Self::Truths(truths) => style.spell(&ManuallyDrop::new(truths[row].into()), out),
            Self::Codes(codes, texts) => style.spell(&texts[codes[row] as usize], out),
            Self::Texts(texts, plain) if plain.get(row) != Some(&false) && texts.range(row).is_some() => {
                out.extend((!S::IS_TABLE).then_some(b'"'));
                texts.write(row, out);
                out.extend((!S::IS_TABLE).then_some(b'"'));
            }
            Self::Texts(texts, _) => style.spell(&texts.get(row), out),
            Self::Values(values) => style.spell(&values[row], out),
        }
    }
}
