//! The rows of a text, woven from columns and the fixed text between them.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{Level, dispatch};

use crate::data::spell::{self, Rfc3339, Room};
use crate::data::{Column, Stamp, Text, Texts, Typed, Value, View};

/// How a format writes values.
pub(super) trait Style {
    /// Whether it is a table's, in which texts need no quotes and any cell stays as it was spelt.
    const IS_TABLE: bool;

    fn spell(&self, value: &Value, out: &mut Vec<u8>);

    /// Whether it is sure to write as it is the text in the first `len` of these bytes.
    fn is_plain(&self, bytes: &[u8; 16], len: usize) -> bool;

    /// The same for many texts. Each is followed by a line break, and holds none.
    fn are_plain(&self, lines: &[u8]) -> bool;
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
}

impl<'a, S: Style> Template<'a, S> {
    pub fn new(style: &'a S, stamps: &'a [Stamp]) -> Self {
        Self { style, stamps, holes: Vec::new(), text: Vec::new() }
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
            (_, Some(Typed::Codes(codes, texts))) => Source::Codes(codes, texts),
            (_, Some(Typed::Cells(cells))) if S::IS_TABLE => self.texts(Cow::Borrowed(cells)),
            _ => column.texts().map_or_else(|| Source::Values(column.view(self.stamps.len())), |it| self.texts(it)),
        };
        self.hole(source);
    }

    fn texts(&self, texts: Cow<'a, Texts>) -> Source<'a> {
        let are_plain = |lines: &[u8], count: usize| {
            memchr::memchr_iter(b'\n', lines).count() <= count
                && dispatch!(Level::new(), _simd => self.style.are_plain(lines))
        };
        let rows = self.stamps.len();
        let doubtful = if are_plain(texts.lines(0..rows), texts.present(rows)) { 0 } else { rows };
        let plain = (0..doubtful).map(|row| are_plain(texts.lines(row..row + 1), 1)).collect();
        Source::Texts(texts, plain)
    }

    /// A row for each stamp. `row_bytes` is what one took lately, so that the buffer seldom grows.
    pub fn weave(self, row_bytes: &AtomicUsize) -> Vec<u8> {
        let (Self { style, stamps, holes, text }, mut strands) = (self, Vec::new());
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
            let len = match room.first_chunk_mut().and_then(|room| source.write(row, stamp, style, room)) {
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
                let window = texts.window(range.start).filter(|it| range.len() <= it.len())?;
                return (plain.get(row) != Some(&false)).then(|| plain_text::<S, _>(window, range.len(), room));
            }
            Self::Fixed(text) => return text.is_empty().then_some(0),
            Self::Codes(codes, texts) => &texts[codes[row] as usize],
            Self::Values(values) => &values[row],
        };
        let short = |text: &Text, room: &mut Room| {
            let (bytes, len) = (text.padded()?, text.len());
            style.is_plain(&bytes, len).then(|| plain_text::<S, _>(&bytes, len, room))
        };
        match value {
            Value::Text(text) => short(text, room),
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
