//! Tests on many bytes at once. Each gives a bit for each byte, the first byte lowest.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

/// Tests 16 bytes with the instructions that every processor of the target has, so that scalar code can inline it.
macro_rules! test_16 {
    ($bytes:expr, |$lanes:ident| $test:expr) => {
        dispatch!(const { Level::baseline() }, simd => {
            let $lanes = u8x16::load_array_ref(simd, $bytes);
            $test
        })
    };
}

/// The byte at `at`, or 0 past the end.
#[inline(always)]
pub(crate) fn byte(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(0)
}

/// The `N` bytes from `at`, if there are that many. Within them, most indexing needs no further check.
#[inline(always)]
pub(crate) fn window<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    // No text is longer than extents can cover. The cast tells the compiler that the sum cannot overflow.
    let at = at as u32 as usize;
    bytes.get(at..at + N)?.try_into().ok()
}

/// What `test` makes of the `N` bytes from `at`, with zeros past the end.
#[inline(always)]
pub(crate) fn padded<const N: usize, T>(bytes: &[u8], at: usize, test: impl FnOnce(&[u8; N]) -> T) -> T {
    #[cold]
    #[inline(never)]
    fn pad<'a, const N: usize>(bytes: &[u8], at: usize, spare: &'a mut Option<[u8; N]>) -> &'a [u8; N] {
        let (window, rest) = (spare.insert([0; N]), bytes.get(at..).unwrap_or_default());
        window[..rest.len()].copy_from_slice(rest);
        window
    }
    let mut spare = None;
    test(window(bytes, at).unwrap_or_else(|| pad(bytes, at, &mut spare)))
}

/// The `N` bytes from `at` of a window.
#[inline(always)]
pub(crate) fn part<const N: usize>(window: &[u8], at: usize) -> &[u8; N] {
    window[at..at + N].try_into().expect("the lengths are equal")
}

#[inline(always)]
pub(super) fn are_digits<S: Simd, V: SimdInt<S, Element = u8>>(lanes: V) -> u64 {
    (lanes - b'0').simd_le(9).to_bitmask()
}

/// Quotes, backslashes and control characters.
#[inline(always)]
pub(super) fn are_string_stops<S: Simd, V: SimdInt<S, Element = u8>>(lanes: V) -> u64 {
    // Flipping one bit moves the quote next to the control characters, so that one comparison finds both.
    ((lanes ^ 2).simd_le(b' ') | lanes.simd_eq(b'\\')).to_bitmask()
}

/// The digits among the 32 bytes from `at` of a window.
#[inline(always)]
pub(super) fn digits(window: &[u8], at: usize) -> u64 {
    let half = |at| test_16!(part(window, at), |lanes| are_digits(lanes));
    half(at) | half(at + 16) << 16
}

/// Likewise the bytes that stop a string.
#[inline(always)]
pub(super) fn string_stops(window: &[u8], at: usize) -> u64 {
    escaped(part(window, at)) | escaped(part(window, at + 16)) << 16
}

/// The bytes that a JSON string cannot hold as they are.
#[inline(always)]
pub(crate) fn escaped(bytes: &[u8; 16]) -> u64 {
    test_16!(bytes, |lanes| are_string_stops(lanes))
}

/// The bytes that are among the `wanted`.
#[inline(always)]
pub(crate) fn among<const N: usize>(bytes: &[u8; 16], wanted: [u8; N]) -> u64 {
    test_16!(bytes, |lanes| wanted[1..]
        .iter()
        .fold(lanes.simd_eq(wanted[0]), |all, &it| all | lanes.simd_eq(it))
        .to_bitmask())
}

/// Whether the first `len` of these bytes, at most all of them, are without `byte`.
#[inline(always)]
pub(crate) fn lacks(bytes: &[u8; 16], len: usize, byte: u8) -> bool {
    (among(bytes, [byte]) | 1 << 16).trailing_zeros() as usize >= len
}

/// The bytes that have their highest bit set.
#[inline(always)]
pub(crate) fn high_bits(bytes: &[u8; 64]) -> u64 {
    let part = |at| test_16!(part(bytes, at), |lanes| lanes.simd_ge(0x80).to_bitmask()) << at;
    part(0) | part(16) | part(32) | part(48)
}

/// Which of the first 32 bytes of a window are `a` or `b`.
#[inline(always)]
pub(super) fn either(window: &[u8], a: u8, b: u8) -> u64 {
    among(part(window, 0), [a, b]) | among(part(window, 16), [a, b]) << 16
}
