//! Splits CSV into rows and cells.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use crate::Error;
use crate::data::json_read::Extent;
use crate::data::json_read::lanes::{byte, padded};

/// How many bytes are searched for marks at a time.
const STRETCH: usize = 1024;

/// Why there is no next row.
pub(super) enum NoRow {
    /// It has not arrived in full, or there is none.
    Dry,
    Broken(&'static str),
}

impl NoRow {
    pub(super) fn error(problem: &str) -> Error {
        Error::data(format_args!("invalid CSV: {problem}"))
    }
}

/// Goes through the delimiters, quotes and line breaks of a text, which it finds many at a time.
pub(super) struct Rows<'a> {
    bytes: &'a [u8],
    ended: bool,
    delimiter: u8,
    line_break: u8,
    /// Where the next row starts, and how many line breaks come before it.
    pub at: usize,
    pub lines: u32,
    marks: &'a mut Marks,
    /// Those of `marks` that have not been passed.
    ahead: Range<usize>,
    searched: usize,
}

pub(super) struct Marks([u32; STRETCH + 64]);

impl Default for Marks {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Marks {
    /// Lists where `wanted` bytes stand in the stretch from `start`, and the end of `bytes` if it is there. Gives their
    /// number.
    #[inline(never)]
    fn search(&mut self, bytes: &[u8], start: usize, wanted: [u8; 3]) -> usize {
        dispatch!(Level::new(), simd => self.search_with(simd, bytes, start, wanted))
    }

    #[inline(always)]
    fn search_with(&mut self, simd: impl Simd, bytes: &[u8], start: usize, [a, b, c]: [u8; 3]) -> usize {
        let mut count = 0;
        for at in (start..bytes.len().min(start + STRETCH)).step_by(64) {
            let chunk = padded(
                bytes,
                at,
                #[inline(always)]
                |chunk| u8x64::load_array_ref(simd, chunk),
            );
            let mut bits = (chunk.simd_eq(a) | chunk.simd_eq(b) | chunk.simd_eq(c)).to_bitmask();
            let found = bits.count_ones() as usize;
            // Writing eight whether or not they are there costs less than a branch for each.
            for eight in self.0[count..].as_chunks_mut::<8>().0 {
                for mark in eight {
                    *mark = (at as u32).wrapping_add(bits.trailing_zeros());
                    bits &= bits.wrapping_sub(1);
                }
                if bits == 0 {
                    break;
                }
            }
            count += found;
        }
        self.0[count] = bytes.len() as u32;
        count + usize::from(start + STRETCH >= bytes.len())
    }
}

impl<'a> Rows<'a> {
    pub(super) fn new(bytes: &'a [u8], ended: bool, [delimiter, line_break]: [u8; 2], marks: &'a mut Marks) -> Self {
        Self { bytes, ended, delimiter, line_break, at: 0, lines: 0, marks, ahead: 0..0, searched: 0 }
    }

    /// Starts with the row at `at`, which has so many line breaks before it.
    pub(super) fn starting_at(self, at: usize, lines: u32) -> Self {
        Self { at, lines, searched: at, ..self }
    }

    /// The place of the next delimiter, quote or line break, or else the end.
    #[inline(always)]
    fn mark(&mut self) -> usize {
        loop {
            if let Some(index) = self.ahead.next() {
                return self.marks.0[index] as usize;
            }
            self.ahead = 0..self.marks.search(self.bytes, self.searched, [self.delimiter, b'"', self.line_break]);
            self.searched += STRETCH;
        }
    }

    /// Passes the next row, and gives its extent and its number of cells. As many as fit go to `cells`, with any
    /// quotes and spaces.
    #[inline(always)]
    pub(super) fn next(&mut self, cells: &mut [Extent]) -> Result<(Extent, usize), NoRow> {
        let (mut start, mut count, mut lines) = (self.at, 0, 1);
        let end = loop {
            let mut end = self.mark();
            if byte(self.bytes, end) == b'"' {
                end = self.pass_quotes(start, end, &mut lines)?;
            }
            if let Some(cell) = cells.get_mut(count) {
                *cell = Extent::new(start, end);
            }
            (start, count) = (end + 1, count + 1);
            if byte(self.bytes, end) != self.delimiter {
                break end;
            }
        };
        if end == self.bytes.len() && (!self.ended || end == self.at) {
            return Err(NoRow::Dry);
        }
        let row = Extent::new(self.at, end);
        (self.at, self.lines) = (start.min(self.bytes.len()), self.lines + lines);
        Ok((row, count))
    }

    /// The end of the cell from `start`, whose first mark is the quote at `quote`.
    #[inline(always)]
    fn pass_quotes(&mut self, start: usize, quote: usize, lines: &mut u32) -> Result<usize, NoRow> {
        let (bytes, mut mark, mut swallowed) = (self.bytes, quote, false);
        if bytes[start..quote].iter().all(u8::is_ascii_whitespace) {
            loop {
                mark = self.mark();
                match bytes.get(mark) {
                    Some(b'"') if byte(bytes, mark + 1) == b'"' => _ = self.mark(),
                    Some(b'"') => break,
                    Some(&other) => (swallowed, *lines) = (true, *lines + u32::from(other == self.line_break)),
                    None if self.ended => return Err(NoRow::Broken("a quoted cell has no closing quote")),
                    None => return Err(NoRow::Dry),
                }
            }
            let closing = mark;
            mark = self.mark();
            if byte(bytes, mark) != b'"' && bytes[closing + 1..mark].iter().all(u8::is_ascii_whitespace) {
                return Ok(mark);
            }
            // Many programs write tab-separated text without quoting, so a cell there may just start with a quotation.
            if swallowed || self.delimiter != b'\t' {
                return Err(NoRow::Broken(
                    "a quoted cell goes on after its closing quote; a quote inside one is written twice",
                ));
            }
        }
        while byte(bytes, mark) == b'"' {
            mark = self.mark();
        }
        Ok(mark)
    }
}

/// A cell without the spaces around it, and without its quotes if it has them. Also says whether it had.
#[inline(always)]
pub(super) fn bare(bytes: &[u8], cell: Extent) -> (Range<usize>, bool) {
    let Range { mut start, mut end } = cell.range();
    if start == end || bytes[start].min(bytes[end - 1]) > b'"' {
        return (start..end, false);
    }
    if bytes[start].min(bytes[end - 1]) < b'"' {
        end = start + bytes[start..end].trim_ascii_end().len();
        start = end - bytes[start..end].trim_ascii_start().len();
    }
    match bytes[start..end] {
        [b'"', .., b'"'] => (start + 1..end - 1, true),
        _ => (start..end, false),
    }
}

/// The text of a cell.
pub(super) fn unquote(text: &str, cell: Extent) -> Cow<'_, str> {
    match bare(text.as_bytes(), cell) {
        (inside, true) if text[inside.clone()].contains('"') => text[inside].replace("\"\"", "\"").into(),
        (inside, _) => text[inside].into(),
    }
}

/// Whether a row has nothing in any cell. A lone `""` is how a single column shows an empty cell.
#[inline(always)]
pub(super) fn is_blank(row: &[u8], cells: usize, delimiter: u8) -> bool {
    let plain = |&byte: &u8| byte == delimiter || byte.is_ascii_whitespace();
    let empty = |cell: &[u8]| matches!(cell.trim_ascii(), b"" | b"\"\"");
    row.iter().all(|byte| plain(byte) || *byte == b'"')
        && (row.iter().all(plain) || cells > 1 && row.split(|&byte| byte == delimiter).all(empty))
}
