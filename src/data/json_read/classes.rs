//! Which bytes of a text are digits, which stop a string, and which are likely to follow a value.
//!
//! Each value starts where the last one ends, so the time it takes to find an end would limit a scan. Nearly always it is
//! the next comma or brace. The scan takes that from a list, and the processor goes on while the value is checked.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::lanes::{self, part};

/// How many bytes are covered at a time: few enough to stay in the first-level cache.
const STRETCH: usize = 4096;
const WORDS: usize = STRETCH / 64;

/// How many bytes ahead must be covered for a scan to go on in the same stretch.
const AHEAD: usize = 128;

/// What usually follows a value in an object.
pub(super) const ENDS: [u8; 2] = *b",}";

/// A bit for each byte, at its place in the text modulo the stretch. The first word is repeated after the last.
type Ring = [[u8; 8]; WORDS + 1];

pub(super) struct Classes {
    /// Where the bytes that are covered end.
    pub end: usize,
    non_digits: Ring,
    stops: Ring,
    start: usize,
    /// Where the commas and closing braces are, counted from `start`.
    ends: [u16; STRETCH + 64],
    /// For each word, a bit for each of those, and how many come before.
    ranks: [(u64, usize); WORDS],
}

impl Default for Classes {
    fn default() -> Self {
        Self { end: 0, non_digits: [[0; 8]; _], stops: [[0; 8]; _], start: 0, ends: [0; _], ranks: [(0, 0); _] }
    }
}

impl Classes {
    /// Whether the stretch ends soon after `at`, and there is more to cover.
    #[inline(always)]
    pub(super) fn is_spent(&self, bytes: &[u8], at: usize) -> bool {
        at + AHEAD > self.end && bytes.len() >= self.end + 64
    }

    /// Moves on to the stretch from `at`, if this one is spent.
    #[inline(always)]
    pub(super) fn cover(&mut self, level: Level, bytes: &[u8], at: usize) {
        if self.is_spent(bytes, at) {
            let start = at - at % 64;
            let chunks = bytes[start..bytes.len().min(start + STRETCH)].as_chunks::<64>().0;
            self.start = start;
            dispatch!(level, simd => self.classify(simd, chunks));
            (self.non_digits[WORDS], self.stops[WORDS]) = (self.non_digits[0], self.stops[0]);
            self.end = start + 64 * chunks.len();
        }
    }

    #[inline(always)]
    fn classify(&mut self, simd: impl Simd, chunks: &[[u8; 64]]) {
        let (first, mut listed) = (self.start / 64, 0);
        for (at, chunk) in chunks.iter().enumerate() {
            let (word, chunk) = ((first + at) % WORDS, u8x64::load_array_ref(simd, chunk));
            self.non_digits[word] = (!lanes::are_digits(chunk)).to_le_bytes();
            self.stops[word] = lanes::are_string_stops(chunk).to_le_bytes();
            let ends = (chunk.simd_eq(ENDS[0]) | chunk.simd_eq(ENDS[1])).to_bitmask();
            self.ranks[word] = (ends, listed);
            listed += lanes::list_places(simd, ends, 64 * at, &mut self.ends[listed % STRETCH..]);
        }
    }

    /// The number of the first comma or closing brace from `at` on.
    #[inline(always)]
    pub(super) fn rank(&self, at: usize) -> usize {
        let (ends, before) = self.ranks[at / 64 % WORDS];
        before + (ends & !(u64::MAX << (at % 64))).count_ones() as usize
    }

    /// Finds the `end` of a value. If that is the comma or brace with this `rank`, it is `Ok`, and is known at once.
    #[inline(always)]
    pub(super) fn confirm(&self, rank: usize, end: impl FnOnce() -> Option<usize>) -> Option<Result<usize, usize>> {
        let listed = self.ends[rank % STRETCH];
        let (expected, end) = (self.start + usize::from(listed), end()?);
        // Compared in full, the two would be one to the compiler, which might keep the slow one.
        Some(if end.wrapping_sub(self.start) as u16 == listed { Ok(expected) } else { Err(end) })
    }

    /// Those of the 57 or more bytes from `at` that are no digits.
    #[inline(always)]
    pub(super) fn non_digits(&self, at: usize) -> u64 {
        word(&self.non_digits, at) >> (at % 8)
    }

    /// The quotes, backslashes and control characters among the 56 or more bytes after `at`.
    #[inline(always)]
    pub(super) fn stops_after(&self, at: usize) -> u64 {
        word(&self.stops, at) >> (at % 8 + 1)
    }
}

#[inline(always)]
fn word(ring: &Ring, at: usize) -> u64 {
    u64::from_le_bytes(*part(ring.as_flattened(), at % STRETCH / 8))
}
