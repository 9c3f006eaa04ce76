//! Finds the cells of many CSV rows at once, for as long as the rows are regular.
//!
//! A regular row has the table's width and a line break, and quotes only whole cells. Nearly all rows are, and finding
//! theirs takes no step for each cell. [`Rows`](super::rows::Rows) reads any row, and says what is wrong with one.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::places::{self, Room};
use crate::data::json_read::{Extent, Row};

/// How many bytes are searched at a time: few enough that they and their places stay in the first-level cache.
pub(super) const STRETCH: usize = 8192;

/// The places in a stretch of text where cells end.
pub(super) struct Grid {
    separators: [u8; 2],
    width: usize,
    /// Where the stretch starts.
    start: usize,
    /// They start with the one before the stretch, so that the first cell follows an end too.
    ends: Box<[u16; 1 + STRETCH + size_of::<Room>()]>,
    /// For each 64 bytes, the line breaks within cells and how many came before.
    quoted_breaks: Box<[(u64, u32); STRETCH / 64]>,
}

/// How many of each a stretch has, before any odd quote.
#[derive(Default)]
struct Counts {
    cells: usize,
    rows: usize,
    quoted_breaks: u32,
}

/// What the last 64 bytes ended in, each as the lowest bit.
#[derive(Default)]
struct Carry {
    quoted: u64,
    edge: u64,
    closing: u64,
    closing_and_return: u64,
}

impl Carry {
    /// Takes the next 64 bytes. Gives those in quotes, and those where a quote is odd.
    #[inline(always)]
    fn pass(&mut self, quotes: u64, edges: u64, breaks: u64, returns: u64) -> (u64, u64) {
        // From each opening quote up to its closing one. A doubled quote closes, and opens again.
        let parity = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |bits, shift| bits ^ bits << shift);
        let quoted = parity ^ self.quoted.wrapping_neg();
        let closing = quotes & !quoted;
        let after_closing = closing << 1 | self.closing;
        let returns = after_closing & returns & !breaks;
        let odd = quotes & quoted & !(edges << 1 | self.edge | after_closing)
            | after_closing & !(edges | quotes | returns)
            | (returns << 1 | self.closing_and_return) & !breaks;
        let [quoted_last, edge, closing, closing_and_return] = [quoted, edges, closing, returns].map(|bits| bits >> 63);
        *self = Self { quoted: quoted_last, edge, closing, closing_and_return };
        (quoted, odd)
    }
}

impl Grid {
    /// For rows of `width` cells, given the delimiter and the line break.
    pub(super) fn new(separators: [u8; 2], width: usize) -> Self {
        Self { separators, width, start: 0, ends: Box::new([u16::MAX; _]), quoted_breaks: Box::new([(0, 0); _]) }
    }

    /// Adds the rows that end in the stretch from `start` to `rows`, if all are regular, until that has `most`. The
    /// first has `lines` line breaks before it. Gives how many the row after them has.
    pub(super) fn search(&mut self, bytes: &[u8], start: usize, lines: u32, rows: &mut Vec<Row>, most: usize) -> u32 {
        self.start = start;
        let stretch = &bytes[start..bytes.len().min(start + STRETCH)];
        dispatch!(Level::new(), simd => {
            let chunks = stretch.as_chunks().0;
            let counts = match self.find_ends::<false>(simd, chunks) {
                None => self.find_ends::<true>(simd, chunks).unwrap_or_default(),
                Some(counts) => counts,
            };
            let found = if self.is_regular(stretch, &counts) { counts.rows } else { 0 };
            self.add_rows(found.min(most - rows.len()), counts.quoted_breaks > 0, lines, rows)
        })
    }

    /// Without `QUOTES`, this takes two thirds of the time, and gives up on a stretch that has any.
    #[inline(always)]
    fn find_ends<const QUOTES: bool>(&mut self, simd: impl Simd, chunks: &[[u8; 64]]) -> Option<Counts> {
        let ([delimiter, line_break], mut counts) = (self.separators, Counts::default());
        let (mut carry, ends) = (Carry { edge: 1, ..Carry::default() }, &mut *self.ends);
        for (at, (chunk, quoted_breaks)) in chunks.iter().zip(&mut *self.quoted_breaks).enumerate() {
            let chunk = u8x64::load_array_ref(simd, chunk);
            let (breaks, quotes) = (chunk.simd_eq(line_break), chunk.simd_eq(b'"'));
            let (edges, breaks) = ((chunk.simd_eq(delimiter) | breaks).to_bitmask(), breaks.to_bitmask());
            let (mut counted, mut odd) = (u64::MAX, 0);
            if QUOTES {
                let quoted;
                (quoted, odd) = carry.pass(quotes.to_bitmask(), edges, breaks, chunk.simd_eq(b'\r').to_bitmask());
                counted = !quoted & !odd & odd.wrapping_sub(1);
                *quoted_breaks = (breaks & quoted, counts.quoted_breaks);
                counts.quoted_breaks += quoted_breaks.0.count_ones();
            } else if quotes.any_true() {
                return None;
            }
            let room = ends[1 + counts.cells % STRETCH..].first_chunk_mut()?;
            places::list(simd, edges & counted, 64 * at as u16, room);
            counts.cells += (edges & counted).count_ones() as usize;
            counts.rows += (breaks & counted).count_ones() as usize;
            if odd != 0 {
                break;
            }
        }
        Some(counts)
    }

    /// If a line break is wherever a row must end, none is left for any other place.
    #[inline(always)]
    fn is_regular(&self, stretch: &[u8], counts: &Counts) -> bool {
        let ends_in_break = |row: usize| stretch[usize::from(self.ends[(row + 1) * self.width])] == self.separators[1];
        counts.rows * self.width <= counts.cells && (0..counts.rows).all(ends_in_break)
    }

    #[inline(always)]
    fn add_rows(&self, count: usize, has_quoted_breaks: bool, lines: u32, rows: &mut Vec<Row>) -> u32 {
        let (first, mut start, mut line) = (rows.len(), self.start, lines);
        rows.resize(first + count, Row::new(Extent::default(), 0));
        for (row, passed) in rows[first..].iter_mut().zip(1..) {
            let end = usize::from(self.ends[passed * self.width]);
            *row = Row::new(Extent::new(start, self.start + end), line);
            (start, line) = (self.start + end + 1, lines + passed as u32);
            if has_quoted_breaks {
                let (breaks, before) = self.quoted_breaks[end % STRETCH / 64];
                line += before + (breaks << (63 - end % 64)).count_ones();
            }
        }
        line
    }

    /// Fills `cells` with those that the first of these rows have in one `column`.
    #[inline]
    pub(super) fn column(&self, column: usize, cells: &mut [Extent]) {
        for (cell, ends) in cells.iter_mut().zip(self.ends[column..].windows(2).step_by(self.width)) {
            let [start, end] = [ends[0].wrapping_add(1), ends[1]].map(usize::from);
            *cell = Extent::new(self.start + start, self.start + end);
        }
    }
}
