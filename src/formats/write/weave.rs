//! The rows of a text, woven from columns and the fixed text between them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{Level, dispatch};

use crate::data::json_read::{Extent, lanes};
use crate::data::spell::{self, Rfc3339, Room};
use crate::data::{Column, RawCells, Sheet, Stamp, Texts, Typed, Value, View};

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

/// A table's row of one empty cell. As a blank line it would be skipped.
pub(super) const EMPTY_ROW: &[u8] = b"\"\"";

/// Fixed text up to this long is copied at once.
const LITERAL: usize = 32;

/// The space that a hole and the text after it may overwrite.
const REACH: usize = 128 + LITERAL;

/// Where a hole is filled from.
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
    /// Fixed text that is too long to copy at once, or that a row without holes ends in.
    Fixed(Vec<u8>),
}

/// The text that all rows of a batch share, and the holes in it. Keys are escaped once, and no object is built.
pub(super) struct Template<'a, S> {
    style: &'a S,
    stamps: &'a [Stamp],
    /// Each with the text before it.
    holes: Vec<(Vec<u8>, Source<'a>)>,
    /// What follows the last hole.
    pub text: Vec<u8>,
    /// The last sheet, and whether its cells are all plain.
    sheet: Option<(&'a Sheet, bool)>,
}

impl<'a, S: Style> Template<'a, S> {
    pub fn new(style: &'a S, stamps: &'a [Stamp]) -> Self {
        Self { style, stamps, holes: Vec::new(), text: Vec::new(), sheet: None }
    }

    pub fn hole(&mut self, source: Source<'a>) {
        self.holes.push((std::mem::take(&mut self.text), source));
    }

    pub fn column(&mut self, column: &'a Column) {
        let source = match (column, column.typed()) {
            (Column::Same(value), _) => return self.style.spell(value, &mut self.text),
            (_, Some(Typed::Ints(ints))) => Source::Ints(ints),
            (_, Some(Typed::Floats(floats))) => Source::Floats(floats),
            (_, Some(Typed::Truths(truths))) => Source::Truths(truths),
            _ if let Some(texts) = column.long_texts(self.stamps.len()) => self.texts(texts),
            (_, Some(Typed::Codes(codes, texts))) => Source::Codes(codes, texts),
            (_, Some(Typed::Cells(raw))) if S::IS_TABLE && self.is_plain(&raw.sheet) => return self.cells(raw),
            (_, Some(Typed::Cells(raw))) if S::IS_TABLE => self.texts(Cow::Owned(raw.to_texts())),
            _ => Source::Values(column.view(self.stamps.len())),
        };
        self.hole(source);
    }

    fn texts(&self, texts: Cow<'a, Texts>) -> Source<'a> {
        let rows = self.stamps.len();
        let doubtful = if self.are_plain(texts.lines(0..rows), texts.present(rows), b'\n') { 0 } else { rows };
        let plain = (0..doubtful).map(|row| self.are_plain(texts.lines(row..row + 1), 1, b'\n')).collect();
        Source::Texts(texts, plain)
    }

    /// Adds plain cells to the last hole if they follow its own in their sheet, and otherwise as a new one.
    fn cells(&mut self, raw: &'a RawCells) {
        if let Some((_, Source::Cells(sheet, spans, place))) = self.holes.last_mut()
            && std::ptr::eq(*sheet, &*raw.sheet)
            && (*place + 1, &self.text[..]) == (raw.place, &[sheet.delimiter][..])
            && raw.extend(spans)
        {
            *place = raw.place;
            return self.text.clear();
        }
        self.hole(Source::Cells(&raw.sheet, Cow::Borrowed(&raw.cells), raw.place));
    }

    fn is_plain(&mut self, sheet: &'a Sheet) -> bool {
        let known = self.sheet.filter(|(known, _)| std::ptr::eq(*known, sheet)).map(|(_, is_plain)| is_plain);
        let is_plain = known.unwrap_or_else(|| self.are_plain(sheet.lines.as_bytes(), sheet.rows, sheet.delimiter));
        self.sheet.insert((sheet, is_plain)).1
    }

    fn are_plain(&self, lines: &[u8], count: usize, separator: u8) -> bool {
        memchr::memchr_iter(b'\n', lines).count() <= count
            && dispatch!(Level::new(), _simd => self.style.are_plain(lines, separator))
    }

    /// A row for each stamp. `row_bytes` is what one took lately, so that the buffer seldom grows.
    pub fn weave(self, row_bytes: &AtomicUsize) -> Vec<u8> {
        let (Self { style, stamps, holes, text, .. }, mut strands) = (self, Vec::new());
        for (text, source) in holes {
            Strand::add_text(text, &mut strands);
            strands.push(Strand { source, after: [0; _], after_len: 0 });
        }
        Strand::add_text(text, &mut strands);
        let mut page = vec![0; row_bytes.load(Relaxed).min(1024) * stamps.len() + REACH];
        dispatch!(Level::new(), _simd => weave(style, stamps, &mut strands, &mut page));
        row_bytes.store(page.len() / stamps.len().max(1) + 4, Relaxed);
        page
    }
}

/// A hole, and the short text after it.
struct Strand<'a> {
    source: Source<'a>,
    after: [u8; LITERAL],
    after_len: usize,
}

impl Strand<'_> {
    fn add_text(text: Vec<u8>, strands: &mut Vec<Self>) {
        if text.len() > LITERAL {
            return strands.push(Self { source: Source::Fixed(text), after: [0; _], after_len: 0 });
        }
        if strands.is_empty() && !text.is_empty() {
            strands.push(Self { source: Source::Fixed(Vec::new()), after: [0; _], after_len: 0 });
        }
        if let Some(last) = strands.last_mut() {
            last.after[..text.len()].copy_from_slice(&text);
            last.after_len = text.len();
        }
    }
}

/// Writes over `page`, and cuts it to length. Its end is kept here, as a vector's own would not stay in a register.
#[inline(always)]
fn weave<S: Style>(style: &S, stamps: &[Stamp], strands: &mut [Strand], page: &mut Vec<u8>) {
    let (mut at, mut scratch) = (0, Vec::new());
    for (row, stamp) in stamps.iter().enumerate() {
        let start = at;
        for Strand { source, after, after_len } in &mut *strands {
            let mut room = reach(page, at);
            let len = match source.write(row, stamp, style, room.first_chunk_mut().expect("a room is in reach")) {
                Some(len) => len % 128,
                None => {
                    at = source.write_any(row, style, &mut scratch, page, at);
                    room = reach(page, at);
                    0
                }
            };
            room[len..][..LITERAL].copy_from_slice(after);
            at += len + *after_len;
        }
        if S::IS_TABLE && at == start + 1 {
            at = place(&[EMPTY_ROW, b"\n"].concat(), page, start);
        }
    }
    page.truncate(at);
}

#[inline(always)]
fn reach(page: &mut Vec<u8>, at: usize) -> &mut [u8; REACH] {
    if page.len() < at + REACH {
        grow(page, at + REACH);
    }
    page[at..].first_chunk_mut().expect("the page has grown")
}

#[cold]
fn grow(page: &mut Vec<u8>, len: usize) {
    page.resize(len + 4096, 0);
}

/// Writes `bytes` at `at`, and gives their end.
fn place(bytes: &[u8], page: &mut Vec<u8>, at: usize) -> usize {
    let end = at + bytes.len();
    if page.len() < end {
        grow(page, end);
    }
    page[at..end].copy_from_slice(bytes);
    end
}

impl Source<'_> {
    /// Writes a row's piece if it is short and plain, as nearly all are, and gives its length.
    #[inline(always)]
    fn write<S: Style>(&mut self, row: usize, stamp: &Stamp, style: &S, room: &mut Room) -> Option<usize> {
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

    /// Writes any other piece at `at`, and gives its end.
    #[inline(never)]
    fn write_any<S: Style>(
        &self,
        row: usize,
        style: &S,
        scratch: &mut Vec<u8>,
        page: &mut Vec<u8>,
        at: usize,
    ) -> usize {
        scratch.clear();
        match self {
            Self::Cells(sheet, cells, _) => return place(&sheet.lines.as_bytes()[cells[row].range()], page, at),
            Self::Fixed(text) => return place(text, page, at),
            Self::Texts(texts, plain) if let (Some(text), None | Some(true)) = (texts.bytes(row), plain.get(row)) => {
                let quote = if S::IS_TABLE { &[][..] } else { b"\"" };
                return [quote, text, quote].iter().fold(at, |at, bytes| place(bytes, page, at));
            }
            Self::Texts(texts, _) => style.spell(&texts.get(row), scratch),
            Self::Codes(codes, texts) => style.spell(&texts[codes[row] as usize], scratch),
            Self::Values(values) => style.spell(&values[row], scratch),
            _ => unreachable!("numbers, truths and times are short"),
        }
        place(scratch, page, at)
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
