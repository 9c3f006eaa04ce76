//! Which bytes of a text are digits, and which stop a string.
//!
//! Each value starts where the last one ends, so the time it takes to find an end is what limits a scan. Looking it up
//! here takes less than half as long as testing the bytes on the spot.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::lanes::{self, part};

/// How many bytes are covered at a time: few enough to stay in the first-level cache.
const STRETCH: usize = 4096;

/// A bit for each byte, and room to read a word from the last.
type Bits = [u8; STRETCH / 8 + 8];

pub(super) struct Classes {
    /// The bytes that are covered.
    pub start: usize,
    pub end: usize,
    digits: Bits,
    stops: Bits,
}

impl Default for Classes {
    fn default() -> Self {
        Self { start: 0, end: 0, digits: [0; _], stops: [0; _] }
    }
}

impl Classes {
    /// Covers a stretch of `bytes` from `start`.
    #[inline(never)]
    pub(super) fn cover(&mut self, bytes: &[u8], start: usize) {
        let chunks = bytes[start..bytes.len().min(start + STRETCH)].as_chunks::<64>().0;
        (self.start, self.end) = (start, start + 64 * chunks.len());
        let words = self.digits.as_chunks_mut::<8>().0.iter_mut().zip(self.stops.as_chunks_mut::<8>().0);
        dispatch!(Level::new(), simd => for (chunk, (digits, stops)) in chunks.iter().zip(words) {
            let chunk = u8x64::load_array_ref(simd, chunk);
            (*digits, *stops) = (lanes::are_digits(chunk).to_le_bytes(), lanes::are_string_stops(chunk).to_le_bytes());
        });
    }

    /// The digits among the 56 or more bytes from `offset` into the stretch.
    #[inline(always)]
    pub(super) fn digits(&self, offset: usize) -> u64 {
        from(&self.digits, offset)
    }

    /// Likewise the quotes, backslashes and control characters.
    #[inline(always)]
    pub(super) fn string_stops(&self, offset: usize) -> u64 {
        from(&self.stops, offset)
    }
}

#[inline(always)]
fn from(bits: &Bits, offset: usize) -> u64 {
    u64::from_le_bytes(*part(bits, offset % STRETCH / 8)) >> (offset % 8)
}
