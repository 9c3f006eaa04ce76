//! Finds the cells of many CSV rows at once, for as long as the rows are regular.
//!
//! A regular row has the table's width and a line break, and quotes only whole cells. Nearly all rows are, and finding
//! theirs takes no step for each cell. [`Rows`](super::rows::Rows) reads any row, and says what is wrong with one.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64};

use crate::data::json_read::Extent;

/// How many bytes are searched at a time: few enough that they and their places stay in the first-level cache.
pub(super) const STRETCH: usize = 8192;

/// The places in a stretch of text where cells and rows end.
#[derive(Default)]
pub(super) struct Grid {
    /// Where the stretch starts.
    start: usize,
    cell_ends: Places,
    row_ends: Places,
    /// The line breaks within cells.
    quoted_breaks: Places,
}

/// A list of places. It starts with the one before the stretch, so that the first cell follows an end too.
struct Places {
    all: Box<[u16; 1 + STRETCH + 64]>,
    len: usize,
}

impl Default for Places {
    fn default() -> Self {
        Self { all: Box::new([u16::MAX; _]), len: 0 }
    }
}

impl Places {
    /// Puts the places of `bits`, in the 64 bytes from `at`, after the first `len`. Gives how many there then are.
    #[inline(always)]
    fn put(&mut self, simd: impl Simd, len: usize, at: usize, bits: u64) -> usize {
        let places = u8x64::from_fn(simd, |lane| lane as u8).compress(mask8x64::from_bitmask(simd, bits));
        let ((low, high), count) = (places.widen(), bits.count_ones() as usize);
        let room = &mut self.all[1 + len % STRETCH..];
        (low + at as u16).store_slice(&mut room[..32]);
        if count > 32 {
            (high + at as u16).store_slice(&mut room[32..64]);
        }
        len + count
    }

    fn found(&self) -> &[u16] {
        &self.all[1..=self.len]
    }
}

/// What the last 64 bytes ended in, each as the lowest bit.
#[derive(Default)]
struct Carry {
    quoted: u64,
    edge: u64,
    closing: u64,
    closing_and_return: u64,
}

impl Grid {
    /// Searches the stretch from `start`, where a row starts.
    pub(super) fn search(&mut self, bytes: &[u8], start: usize, separators: [u8; 2]) {
        self.start = start;
        let chunks = bytes[start..bytes.len().min(start + STRETCH)].as_chunks().0;
        dispatch!(Level::new(), simd => self.search_with(simd, chunks, separators));
    }

    #[inline(always)]
    fn search_with(&mut self, simd: impl Simd, chunks: &[[u8; 64]], [delimiter, line_break]: [u8; 2]) {
        let (mut cells, mut rows, mut quoted_breaks) = (0, 0, 0);
        let (mut carry, mut has_quotes) = (Carry { edge: 1, ..Carry::default() }, false);
        for (at, chunk) in (0..).step_by(64).zip(chunks) {
            let chunk = u8x64::load_array_ref(simd, chunk);
            let (breaks, quotes) = (chunk.simd_eq(line_break).to_bitmask(), chunk.simd_eq(b'"').to_bitmask());
            let edges = chunk.simd_eq(delimiter).to_bitmask() | breaks;
            let (mut counted, mut odd) = (u64::MAX, 0);
            // Testing each chunk for quotes would be mispredicted all the time where there are some.
            has_quotes |= quotes != 0;
            if has_quotes {
                // From each opening quote up to its closing one. A doubled quote closes, and opens again.
                let parity = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |bits, shift| bits ^ bits << shift);
                let quoted = parity ^ carry.quoted.wrapping_neg();
                let closing = quotes & !quoted;
                let after_closing = closing << 1 | carry.closing;
                let returns = after_closing & chunk.simd_eq(b'\r').to_bitmask() & !breaks;
                odd = quotes & quoted & !(edges << 1 | carry.edge | after_closing)
                    | after_closing & !(edges | quotes | returns)
                    | (returns << 1 | carry.closing_and_return) & !breaks;
                counted = !quoted & !odd & odd.wrapping_sub(1);
                quoted_breaks = self.quoted_breaks.put(simd, quoted_breaks, at, breaks & quoted);
                (carry.quoted, carry.closing, carry.closing_and_return) = (quoted >> 63, closing >> 63, returns >> 63);
            }
            carry.edge = edges >> 63;
            cells = self.cell_ends.put(simd, cells, at, edges & counted);
            rows = self.row_ends.put(simd, rows, at, breaks & counted);
            if odd != 0 {
                break;
            }
        }
        (self.cell_ends.len, self.row_ends.len, self.quoted_breaks.len) = (cells, rows, quoted_breaks);
    }

    /// How many rows end in the stretch, before any odd quote.
    pub(super) fn len(&self) -> usize {
        self.row_ends.len
    }

    /// The leading rows that have `width` cells, each with the number of line breaks in its cells.
    #[inline]
    pub(super) fn rows(&self, width: usize) -> impl Iterator<Item = (Extent, u32)> {
        let (mut start, mut quoted_breaks) = (self.start, self.quoted_breaks.found());
        let rows = self.cell_ends.found().chunks_exact(width).zip(self.row_ends.found());
        rows.take_while(|(cells, end)| cells.last() == Some(end)).map(move |(_, &end)| {
            let inside = quoted_breaks.iter().take_while(|&&at| at < end).count();
            let row = Extent::new(start, self.start + usize::from(end));
            (start, quoted_breaks) = (row.range().end + 1, &quoted_breaks[inside..]);
            (row, inside as u32)
        })
    }

    /// Fills `cells` with those that the first of these rows have in one `column`.
    #[inline]
    pub(super) fn column(&self, column: usize, width: usize, cells: &mut [Extent]) {
        let ends = &self.cell_ends.all[column..];
        for (row, cell) in cells.iter_mut().enumerate() {
            let [start, end] = [ends[row * width].wrapping_add(1), ends[row * width + 1]].map(usize::from);
            *cell = Extent::new(self.start + start, self.start + end);
        }
    }
}
