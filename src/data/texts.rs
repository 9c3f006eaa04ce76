//! Many texts in one piece of memory.

use std::ops::Range;

use super::json_write::put;
use super::{Text, Value};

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
    const MOST_BYTES: usize = 1 << 20;

    fn with_capacity(rows: usize, bytes: usize) -> Self {
        let mut starts = Vec::with_capacity(rows + 1);
        starts.push(0);
        Self { bytes: Vec::with_capacity(bytes + rows + WINDOW), starts }
    }

    /// Room for the texts of these lengths, if they are worth keeping so: some of the first are long, and all fit.
    pub fn if_long(lengths: impl ExactSizeIterator<Item = usize> + Clone) -> Option<Self> {
        lengths.clone().take(8).any(|len| len > Text::INLINE).then(|| Self::if_fitting(lengths))?
    }

    /// Room for the texts of these lengths, if all fit.
    pub fn if_fitting(lengths: impl ExactSizeIterator<Item = usize>) -> Option<Self> {
        let (rows, bytes) = (lengths.len(), lengths.sum());
        (bytes <= Self::MOST_BYTES).then(|| Self::with_capacity(rows, bytes))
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

    /// Fills them with the parts of `source` at these `ranges`, which they have room for. They must be empty.
    #[inline(always)]
    pub fn gather(&mut self, source: &[u8], ranges: impl Iterator<Item = Option<Range<usize>>>) {
        match (self.bytes.capacity() - WINDOW) / self.starts.capacity() {
            ..=12 => self.gather_by::<16>(source, ranges),
            _ => self.gather_by::<WINDOW>(source, ranges),
        }
    }

    /// Copies each text that is shorter than `N` without a branch on its length.
    #[inline(always)]
    fn gather_by<const N: usize>(&mut self, source: &[u8], ranges: impl Iterator<Item = Option<Range<usize>>>) {
        // The end is kept here, as a vector's own would not stay in a register.
        let (mut end, mut bytes) = (0, std::mem::take(&mut self.bytes));
        bytes.resize(bytes.capacity(), 0);
        let room = &mut bytes[..];
        self.starts.extend(ranges.map(
            #[inline(always)]
            move |range| {
                let Some(Range { start, end: own_end }) = range else { return end };
                let len = own_end - start;
                match (source.get(start..start + N), room.get_mut(end..end + N)) {
                    (Some(window), Some(room)) if len < N => room.copy_from_slice(window),
                    _ => room[end..end + len].copy_from_slice(&source[start..own_end]),
                }
                room[end + len] = b'\n';
                end += len + 1;
                end
            },
        ));
        bytes.truncate(self.starts[self.len()]);
        self.bytes = bytes;
    }

    #[inline(always)]
    pub fn push(&mut self, text: Option<&str>) {
        match text {
            Some(text) => self.push_with(|out| out.extend_from_slice(text.as_bytes())),
            None => self.starts.push(self.bytes.len()),
        }
    }

    /// Adds the text that `write` appends.
    #[inline(always)]
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.bytes);
        self.bytes.push(b'\n');
        self.starts.push(self.bytes.len());
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.starts.truncate(1);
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

    /// The bytes from `start` in [`Texts::joined`], if there are enough to copy at once.
    #[inline(always)]
    pub fn window(&self, start: usize) -> Option<&[u8; WINDOW]> {
        self.bytes.get(start..start + WINDOW)?.first_chunk()
    }

    pub fn get(&self, row: usize) -> Value {
        self.bytes(row).and_then(Text::from_utf8).into()
    }

    /// How many of the first `len` rows are not `null`.
    pub fn present(&self, len: usize) -> usize {
        self.starts[..len].iter().zip(&self.starts[1..]).filter(|(start, end)| start < end).count()
    }

    pub(super) fn pick(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let bytes = rows.clone().map(|row| self.starts[row + 1] - self.starts[row]).sum();
        let mut picked = Self::with_capacity(rows.size_hint().0, bytes);
        picked.gather(&self.bytes, rows.map(|row| self.range(row)));
        picked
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
