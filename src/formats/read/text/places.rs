//! The places of a word's bits, listed without a step or a branch for each.

use fearless_simd::prelude::*;
use fearless_simd::u16x8;

/// Where up to 64 places go. What follows the last is overwritten too.
pub(super) type Room = [u16; 64 + 8];

/// Lists the places of `bits`, the lowest of which stands for `first`.
#[inline(always)]
pub(super) fn list(simd: impl Simd, bits: u64, first: u16, room: &mut Room) {
    /// The places of each byte's bits.
    static PLACES: [[u16; 8]; 256] = {
        let (mut places, mut bit) = ([[0; 8]; 256], 0);
        while bit < 256 * 8 {
            let (byte, place) = (bit / 8, bit % 8);
            places[byte][(byte % (1 << place)).count_ones() as usize] += (place * (byte >> place & 1)) as u16;
            bit += 1;
        }
        places
    };
    // Here one instruction does it. Elsewhere `compress` takes four times as long as the table.
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx512().is_some() {
        let chosen = fearless_simd::mask8x64::from_bitmask(simd, bits);
        let (low, high) = fearless_simd::u8x64::from_fn(simd, |lane| lane as u8).compress(chosen).widen();
        (low + first).store_slice(&mut room[..32]);
        if bits.count_ones() > 32 {
            (high + first).store_slice(&mut room[32..64]);
        }
        return;
    }
    let first = u16x8::splat(simd, first);
    for shift in [0, 8, 16, 24, 32, 40, 48, 56] {
        let (places, before) =
            (&PLACES[usize::from((bits >> shift) as u8)], bits.unbounded_shl(64 - shift).count_ones() as usize);
        (u16x8::load_array_ref(simd, places) + first + shift as u16).store_slice(&mut room[before..before + 8]);
    }
}
