//! Tests on many bytes at once. Each gives a bit for each byte, the first byte lowest.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

/// Uses the instructions that every processor of the target has, so that it can be inlined into scalar code.
macro_rules! test_lanes {
    ($bytes:expr, |$lanes:ident, $simd:ident| $test:expr) => {
        dispatch!(const { Level::baseline() }, $simd => {
            let $lanes = u8x16::load_array($simd, $bytes);
            $test.to_bitmask() as u32
        })
    };
}

/// The byte at `at`, or 0 past the end.
#[inline(always)]
pub(crate) fn byte(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(0)
}

/// The bytes from `at`, with zeros past the end.
#[inline(always)]
pub(crate) fn window<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    #[cold]
    #[inline(never)]
    fn padded<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
        let (mut window, rest) = ([0; N], bytes.get(at..).unwrap_or_default());
        window[..rest.len()].copy_from_slice(rest);
        window
    }
    bytes.get(at..at + N).and_then(|bytes| bytes.try_into().ok()).unwrap_or_else(|| padded(bytes, at))
}

#[inline(always)]
pub(super) fn digits(bytes: [u8; 16]) -> u32 {
    test_lanes!(bytes, |lanes, simd| (lanes - b'0').simd_le(9))
}

/// Quotes, backslashes and control characters.
#[inline(always)]
pub(super) fn string_stops(bytes: [u8; 16]) -> u32 {
    // Flipping one bit moves the quote next to the control characters, so that one comparison finds both.
    test_lanes!(bytes, |lanes, simd| ((lanes ^ 2).simd_le(b' ') | lanes.simd_eq(b'\\')))
}

#[inline(always)]
pub(super) fn equal(a: [u8; 16], b: [u8; 16]) -> u32 {
    test_lanes!(a, |lanes, simd| lanes.simd_eq(u8x16::load_array(simd, b)))
}

#[inline(always)]
pub(crate) fn any_of(bytes: [u8; 16], [a, b, c]: [u8; 3]) -> u32 {
    test_lanes!(bytes, |lanes, simd| (lanes.simd_eq(a) | lanes.simd_eq(b) | lanes.simd_eq(c)))
}
