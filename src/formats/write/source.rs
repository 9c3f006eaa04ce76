//! Where one piece of each row of a text comes from.

use std::borrow::Cow;
use std::ops::Range;

use crate::data::json_read::{Extent, lanes};
use crate::data::spell::{self, Rfc3339, Room};
use crate::data::{Sheet, Stamp, Texts, Value, View};

/// How a format writes values.
pub(super) trait Style {
    /// Whether it is a table's, in which texts need no quotes and any cell stays as it was spelt.
    const IS_TABLE: bool;

    fn spell(&self, value: &Value, out: &mut Vec<u8>);

    /// Whether it is sure to write as it is the text in the first `len` of these bytes.
    fn is_plain(&self, bytes: &[u8; 16], len: usize) -> bool;

    /// The same for many texts. Each is followed by a line break or the `separator`, and holds neither.
    fn are_plain(&self, lines: &[u8], separator: u8) -> bool;
}

/// Where a hole is filled from.
#[repr(u8)] // A tag of its own is quicker to read.
pub(super) enum Source<'a> {
    Seconds,
    Rfc3339(Box<Rfc3339>),
    Ints(&'a [i64]),
    Floats(&'a [f64]),
    Truths(&'a [Option<bool>]),
    Codes(&'a [u32], &'a [Value]),
    /// With whether each is plain, unless all are.
    Texts(Cow<'a, Texts>, Vec<bool>),
    /// Plain cells, or runs of them, the last of which has this place.
    Cells(&'a Sheet, Cow<'a, [Extent]>, usize),
    Values(View<'a>),
    /// Fixed text that is too long to copy at once; or, if empty, a place for fixed text that no value comes before.
    Fixed(Vec<u8>),
}

impl Source<'_> {
    /// Writes a row's piece if it is short and plain, as nearly all are, and gives its length.
    #[inline(always)]
    pub fn write<S: Style>(&mut self, row: usize, stamp: &Stamp, style: &S, room: &mut Room) -> Option<usize> {
        let null = |room: &mut Room| spell::put(*b"null", if S::IS_TABLE { 0 } else { 4 }, room, 0);
        let value = match self {
            Self::Seconds => return Some(spell::seconds(stamp.time, room)),
            Self::Rfc3339(clock) => return Some(clock.write(stamp.time, room)),
            Self::Ints(ints) => return Some(spell::int(ints[row], room)),
            Self::Floats(floats) if floats[row].is_finite() => return Some(spell::float(floats[row], room)),
            Self::Truths(truths) if let Some(truth) = truths[row] => return Some(spell::truth(truth, room)),
            Self::Floats(_) | Self::Truths(_) => return Some(null(room)),
            Self::Texts(texts, plain) => {
                let Some(range) = texts.range(row) else { return Some(null(room)) };
                let lines = (plain.get(row) != Some(&false)).then(|| texts.lines(0..texts.len()))?;
                return short_part::<S>(lines, range, room);
            }
            Self::Cells(sheet, cells, _) => return short_part::<S>(sheet.lines.as_bytes(), cells[row].range(), room),
            Self::Fixed(text) => return text.is_empty().then_some(0),
            Self::Codes(codes, texts) => &texts[codes[row] as usize],
            Self::Values(values) => &values[row],
        };
        match value {
            Value::Text(text) => {
                let (bytes, len) = (text.padded()?, text.len());
                if style.is_plain(&bytes, len) { Some(plain_text::<S, _>(&bytes, len, room)) } else { None }
            }
            Value::Float(float) => Some(spell::float(*float, room)),
            Value::Int(int) => Some(spell::int(*int, room)),
            Value::Bool(truth) => Some(spell::truth(*truth, room)),
            Value::Null => Some(null(room)),
            _ => None,
        }
    }

    /// Appends any other piece.
    #[inline(never)]
    pub fn append<S: Style>(&self, row: usize, style: &S, out: &mut Vec<u8>) {
        match self {
            Self::Cells(sheet, cells, _) => out.extend_from_slice(&sheet.lines.as_bytes()[cells[row].range()]),
            Self::Fixed(text) => out.extend_from_slice(text),
            Self::Texts(texts, plain) if let (Some(text), None | Some(true)) = (texts.bytes(row), plain.get(row)) => {
                out.extend((!S::IS_TABLE).then_some(b'"'));
                out.extend_from_slice(text);
                out.extend((!S::IS_TABLE).then_some(b'"'));
            }
            Self::Texts(texts, _) => style.spell(&texts.get(row), out),
            Self::Codes(codes, texts) => style.spell(&texts[codes[row] as usize], out),
            Self::Values(values) => style.spell(&values[row], out),
            _ => unreachable!("numbers, truths and times are short"),
        }
    }
}

/// [`plain_text`] for a part of `bytes`, if it can be copied at once.
#[inline(always)]
fn short_part<S: Style>(bytes: &[u8], part: Range<usize>, room: &mut Room) -> Option<usize> {
    let (window, len) = (lanes::window::<64>(bytes, part.start)?, part.end - part.start);
    if len <= window.len() { Some(plain_text::<S, _>(window, len, room)) } else { None }
}

/// Writes the text in the first `len` of `bytes`, which needs no escape.
#[inline(always)]
fn plain_text<S: Style, const N: usize>(bytes: &[u8; N], len: usize, room: &mut Room) -> usize {
    if S::IS_TABLE {
        return spell::put(*bytes, len, room, 0);
    }
    room[0] = b'"';
    let end = spell::put(*bytes, len, room, 1);
    room[end] = b'"';
    end + 1
}
