//! Which bytes of a text are digits, and which stop a string.
//!
//! Each value starts where the last one ends, so the time it takes to find an end is what limits a scan. Looking it up
//! here takes less than half as long as testing the bytes on the spot.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::lanes::{self, part};

/// How many bytes are covered at a time: few enough to stay in the first-level cache.
const STRETCH: usize = 4096;
const WORDS: usize = STRETCH / 64;

/// How many bytes ahead must be covered for a scan to go on in the same stretch.
const AHEAD: usize = 128;

/// A bit for each byte, at its place in the text modulo the stretch. The first word is repeated after the last.
type Ring = [[u8; 8]; WORDS + 1];

pub(super) struct Classes {
    /// Where the bytes that are covered end.
    pub end: usize,
    non_digits: Ring,
    stops: Ring,
}

impl Default for Classes {
    fn default() -> Self {
        Self { end: 0, non_digits: [[0; 8]; _], stops: [[0; 8]; _] }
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
            dispatch!(level, simd => for (word, chunk) in (start / 64..).zip(chunks) {
                let chunk = u8x64::load_array_ref(simd, chunk);
                self.non_digits[word % WORDS] = (!lanes::are_digits(chunk)).to_le_bytes();
                self.stops[word % WORDS] = lanes::are_string_stops(chunk).to_le_bytes();
            });
            (self.non_digits[WORDS], self.stops[WORDS]) = (self.non_digits[0], self.stops[0]);
            self.end = start + 64 * chunks.len();
        }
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
