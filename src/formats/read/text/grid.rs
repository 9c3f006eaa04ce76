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

/// A bit for each byte of a stretch, after a word for what comes before it.
type Mask = [u64; 1 + STRETCH / 64];

/// The places in a stretch of text where cells end.
pub(super) struct Grid {
    separators: [u8; 2],
    width: usize,
    /// Where the stretch starts.
    start: usize,
    /// They start with the one before the stretch, so that the first cell follows an end too.
    ends: [u16; 1 + STRETCH + size_of::<Room>()],
    /// Whether the last stretch had quotes. The masks are only needed for one that has.
    has_quotes: bool,
    edges: Mask,
    breaks: Mask,
    quotes: Mask,
    returns: Mask,
    /// From each opening quote up to its closing one.
    quoted: Mask,
    /// How many line breaks come before each word.
    lines: [u32; STRETCH / 64],
}

#[derive(Default)]
struct Counts {
    cells: usize,
    rows: usize,
    has_quoted_breaks: bool,
}

/// The edges, which are delimiters and line breaks, and the line breaks alone.
#[inline(always)]
fn find<S: Simd>(chunk: u8x64<S>, [delimiter, line_break]: [u8; 2]) -> [u64; 2] {
    let breaks = chunk.simd_eq(line_break);
    [(chunk.simd_eq(delimiter) | breaks).to_bitmask(), breaks.to_bitmask()]
}

impl Grid {
    /// For rows of `width` cells, given the delimiter and the line break.
    pub(super) fn new(separators: [u8; 2], width: usize) -> Box<Self> {
        let [mut edges, breaks, quotes, returns, quoted] = [[0; _]; _];
        edges[0] = 1 << 63;
        Box::new(Self {
            separators,
            width,
            start: 0,
            ends: [u16::MAX; _],
            has_quotes: false,
            edges,
            breaks,
            quotes,
            returns,
            quoted,
            lines: [0; _],
        })
    }

    /// Adds the rows that end in the stretch from `start` to `rows`, if all are regular, until that has `most`. The
    /// first has `lines` line breaks before it. Gives how many the row after them has.
    pub(super) fn search(&mut self, bytes: &[u8], start: usize, lines: u32, rows: &mut Vec<Row>, most: usize) -> u32 {
        self.start = start;
        let stretch = &bytes[start..bytes.len().min(start + STRETCH)];
        let chunks = stretch.as_chunks().0;
        dispatch!(Level::new(), simd => {
            let unquoted = if self.has_quotes { None } else { self.list_unquoted(simd, chunks) };
            let counts = match unquoted {
                None if self.find_quoted(simd, chunks) => self.list_quoted(simd, chunks.len()),
                counts => counts.unwrap_or_default(),
            };
            self.add_rows(stretch, counts, lines, rows, most)
        })
    }

    /// Lists the ends of the cells, unless there is a quote.
    #[inline(always)]
    fn list_unquoted(&mut self, simd: impl Simd, chunks: &[[u8; 64]]) -> Option<Counts> {
        let (separators, mut counts) = (self.separators, Counts::default());
        for (word, chunk) in chunks.iter().enumerate() {
            let chunk = u8x64::load_array_ref(simd, chunk);
            if chunk.simd_eq(b'"').any_true() {
                return None;
            }
            self.list(simd, word, find(chunk, separators), &mut counts);
        }
        Some(counts)
    }

    /// Finds what is in quotes, and says whether only whole cells are. The compiler takes several words at once in the
    /// loops that have much to do.
    #[inline(always)]
    fn find_quoted(&mut self, simd: impl Simd, chunks: &[[u8; 64]]) -> bool {
        let Self { separators, edges, breaks, quotes, returns, quoted, .. } = self;
        let words = 1..1 + chunks.len().min(STRETCH / 64);
        for (word, chunk) in words.clone().zip(chunks) {
            let chunk = u8x64::load_array_ref(simd, chunk);
            [edges[word], breaks[word]] = find(chunk, *separators);
            (quotes[word], returns[word]) = (chunk.simd_eq(b'"').to_bitmask(), chunk.simd_eq(b'\r').to_bitmask());
        }
        self.has_quotes = quotes[words.clone()].iter().any(|&quotes| quotes != 0);
        // A doubled quote closes, and opens again.
        for word in words.clone() {
            quoted[word] = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes[word], |bits, shift| bits ^ bits << shift);
        }
        let mut open = 0;
        for quoted in &mut quoted[words.clone()] {
            *quoted ^= open;
            open = (*quoted >> 63).wrapping_neg();
        }
        let mut odd = 0;
        for word in words {
            let after = |bits: &dyn Fn(usize) -> u64, bytes: u32| bits(word) << bytes | bits(word - 1) >> (64 - bytes);
            let (closing, lone_returns) =
                (|word: usize| quotes[word] & !quoted[word], |word: usize| returns[word] & !breaks[word]);
            odd |= quotes[word] & quoted[word] & !(after(&|word| edges[word], 1) | after(&closing, 1))
                | after(&closing, 1) & !(edges[word] | quotes[word] | returns[word])
                | after(&closing, 2) & after(&lone_returns, 1) & !breaks[word];
        }
        odd == 0
    }

    /// Lists the ends of the cells once it is known what is in quotes.
    #[inline(always)]
    fn list_quoted(&mut self, simd: impl Simd, words: usize) -> Counts {
        let (mut counts, mut lines) = (Counts::default(), 0);
        for word in 0..words.min(STRETCH / 64) {
            let (bare, breaks) = (!self.quoted[1 + word], self.breaks[1 + word]);
            self.list(simd, word, [self.edges[1 + word] & bare, breaks & bare], &mut counts);
            (self.lines[word], lines) = (lines, lines + breaks.count_ones());
        }
        Counts { has_quoted_breaks: lines as usize > counts.rows, ..counts }
    }

    #[inline(always)]
    fn list(&mut self, simd: impl Simd, word: usize, [edges, breaks]: [u64; 2], counts: &mut Counts) {
        let room = self.ends[1 + counts.cells % STRETCH..].first_chunk_mut().expect("the list has room to spare");
        places::list(simd, edges, 64 * word as u16, room);
        counts.cells += edges.count_ones() as usize;
        counts.rows += breaks.count_ones() as usize;
    }

    #[inline(always)]
    fn add_rows(&self, stretch: &[u8], counts: Counts, lines: u32, rows: &mut Vec<Row>, most: usize) -> u32 {
        let Counts { cells, rows: count, has_quoted_breaks } = counts;
        // If a line break is wherever a row must end, none is left for any other place.
        let end = |row: usize| usize::from(self.ends[(row + 1) * self.width]);
        if count * self.width > cells || (0..count).any(|row| stretch[end(row)] != self.separators[1]) {
            return lines;
        }
        let (first, mut start, mut line) = (rows.len(), self.start, lines);
        rows.resize(most.min(first + count), Row::new(Extent::default(), 0));
        for (at, row) in rows[first..].iter_mut().enumerate() {
            let (end, word) = (end(at), end(at) % STRETCH / 64);
            *row = Row::new(Extent::new(start, self.start + end), line);
            let breaks_so_far = || self.lines[word] + (self.breaks[1 + word] << (63 - end % 64)).count_ones();
            (start, line) = (self.start + end + 1, if has_quoted_breaks { lines + breaks_so_far() } else { line + 1 });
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
