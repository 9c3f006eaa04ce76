//! Many texts in one piece of memory.

use std::borrow::Cow;
use std::ops::Range;

use crate::data::json_read::Extent;
use crate::data::json_write::put;
use crate::data::{Column, Text, Typed, Value};

/// Texts, each followed by a line break. A row without even that is `null`.
///
/// As a value, a long text takes an allocation. These can be searched and written without any, and tested all at once.
#[derive(Clone)]
pub(crate) struct Texts {
    bytes: Vec<u8>,
    /// Where each row starts, and where the last ends.
    starts: Vec<usize>,
}

/// A text up to this long is copied without a branch on its length.
const WINDOW: usize = 64;

impl Texts {
    /// Choosing rows copies them, so texts that take more than this together are better kept as values.
    pub const MOST_BYTES: usize = 1 << 20;

    pub fn with_capacity(rows: usize, bytes: usize) -> Self {
        let mut starts = Vec::with_capacity(rows + 1);
        starts.push(0);
        Self { bytes: Vec::with_capacity(bytes + rows + WINDOW), starts }
    }

    /// Whether texts of these lengths are worth keeping so: some of the first are long, and all fit.
    pub fn are_long(lengths: impl Iterator<Item = usize> + Clone) -> bool {
        lengths.clone().take(8).any(|len| len > Text::INLINE) && lengths.sum::<usize>() <= Self::MOST_BYTES
    }

    pub fn fit(&self) -> bool {
        self.bytes.len() <= Self::MOST_BYTES
    }

    /// These values, if all are texts or `null` and they fit.
    pub fn of<'a>(values: impl ExactSizeIterator<Item = &'a Value>) -> Option<Self> {
        let mut texts = Self::with_capacity(values.len(), Text::INLINE * values.len());
        for value in values {
            match value {
                Value::Text(text) if let Some(padded) = text.padded() => {
                    texts.push_with(|out| put(padded, text.len(), out));
                }
                Value::Text(text) if texts.bytes.len() + text.len() <= Self::MOST_BYTES => texts.push(Some(text)),
                Value::Null => texts.push(None),
                _ => return None,
            }
        }
        Some(texts)
    }

    /// Copies of these parts of `source`.
    #[inline(always)]
    pub fn gather(source: &[u8], ranges: impl Iterator<Item = Option<Range<usize>>> + Clone) -> Self {
        let (rows, bytes) = (ranges.size_hint().0, ranges.clone().map(|range| range.map_or(0, |it| it.len())).sum());
        let texts = Self::with_capacity(rows, bytes);
        if bytes <= 12 * rows { texts.fill::<16>(source, ranges) } else { texts.fill::<WINDOW>(source, ranges) }
    }

    /// Copies of a table's `cells`, of which an empty one is `null`.
    pub fn of_cells(table: &str, cells: &[Extent]) -> Self {
        Self::gather(table.as_bytes(), cells.iter().map(|cell| Some(cell.range()).filter(|range| !range.is_empty())))
    }

    /// Copies each text that is shorter than `N` without a branch on its length.
    #[inline(always)]
    fn fill<const N: usize>(self, source: &[u8], ranges: impl Iterator<Item = Option<Range<usize>>>) -> Self {
        // The end is kept here, as a vector's own would not stay in a register.
        let (Self { mut bytes, mut starts }, mut end) = (self, 0);
        bytes.resize(bytes.capacity(), 0);
        let room = &mut bytes[..];
        starts.extend(ranges.map(
            #[inline(always)]
            move |range| {
                let Some(range) = range else { return end };
                let len = range.len();
                match (source.get(range.start..range.start + N), room.get_mut(end..end + N)) {
                    (Some(window), Some(room)) if len < N => room.copy_from_slice(window),
                    _ => room[end..end + len].copy_from_slice(&source[range]),
                }
                room[end + len] = b'\n';
                end += len + 1;
                end
            },
        ));
        bytes.truncate(starts[starts.len() - 1]);
        Self { bytes, starts }
    }

    #[inline(always)]
    pub fn push(&mut self, text: Option<&str>) {
        match text {
            Some(text) => self.push_with(|out| out.extend_from_slice(text.as_bytes())),
            None => self.starts.push(self.bytes.len()),
        }
    }

    /// Adds the text that `write` appends, and gives what that does.
    #[inline(always)]
    pub fn push_with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let outcome = write(&mut self.bytes);
        self.bytes.push(b'\n');
        self.starts.push(self.bytes.len());
        outcome
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// All of them, with their line breaks.
    pub fn joined(&self) -> &str {
        simdutf8::basic::from_utf8(&self.bytes).expect("only texts were added")
    }

    /// The bytes of these rows, with their line breaks.
    #[inline(always)]
    pub fn lines(&self, rows: Range<usize>) -> &[u8] {
        &self.bytes[self.starts[rows.start]..self.starts[rows.end]]
    }

    /// Where each row starts in [`Texts::joined`], and where the last ends.
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// Where a row's text is in [`Texts::joined`], unless it is `null`.
    #[inline(always)]
    pub fn range(&self, row: usize) -> Option<Range<usize>> {
        let (start, end) = (self.starts[row], self.starts[row + 1]);
        (start < end).then(|| start..end - 1)
    }

    #[inline(always)]
    pub fn bytes(&self, row: usize) -> Option<&[u8]> {
        self.range(row).map(|range| &self.bytes[range])
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<&str>> {
        let joined = self.joined();
        (0..self.len()).map(|row| self.range(row).map(|range| &joined[range]))
    }

    pub fn get(&self, row: usize) -> Value {
        self.bytes(row).and_then(Text::from_utf8).into()
    }

    /// How many of the first `len` rows are not `null`.
    pub fn present(&self, len: usize) -> usize {
        self.starts[..len].iter().zip(&self.starts[1..]).filter(|(start, end)| start < end).count()
    }

    pub(super) fn pick(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        Self::gather(&self.bytes, rows.map(|row| self.range(row)))
    }

    /// Each of the first `len` with the same row of `other` after it, if none is `null` and they fit.
    pub fn followed_by(&self, other: &Self, len: usize) -> Option<Self> {
        let mut both = Self::with_capacity(len, self.starts[len] + other.starts[len]);
        for row in 0..len {
            let parts = [(self, self.range(row)?), (other, other.range(row)?)];
            both.push_with(|out| {
                for (texts, part) in parts {
                    match texts.bytes[part.start..].first_chunk::<32>() {
                        Some(window) if part.len() <= window.len() => put(*window, part.len(), out),
                        _ => out.extend_from_slice(&texts.bytes[part]),
                    }
                }
            });
        }
        both.fit().then_some(both)
    }

    /// [`Texts::joined`] and [`Texts::starts`], to keep.
    pub fn into_parts(self) -> (String, Vec<usize>) {
        (String::from_utf8(self.bytes).expect("only texts were added"), self.starts)
    }

    /// The rows that have these `lengths` with their line breaks, if that is what `bytes` holds.
    #[cfg(feature = "parquet")]
    pub fn from_lines(bytes: &[u8], lengths: impl Iterator<Item = usize>) -> Option<Self> {
        let ends = lengths.scan(0, |end, len| {
            *end += len;
            Some(*end)
        });
        let starts = Vec::from_iter(std::iter::once(0).chain(ends));
        (starts.last() == Some(&bytes.len())).then(|| Self { bytes: bytes.into(), starts })
    }
}

impl Column {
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
}
