//! The places of a word's bits, listed without a step or a branch for each.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64, u16x8};

/// Where up to 64 places go. What follows the last is overwritten too.
pub(super) type Room = [u16; 64 + 8];

/// Lists the places of `bits`, the lowest of which stands for `first`.
#[inline(always)]
pub(super) fn list(simd: impl Simd, bits: u64, first: u16, room: &mut Room) {
    #[cfg(target_arch = "x86_64")]
    let can_compress = simd.level().as_avx512().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    let can_compress = false;
    if can_compress { by_compressing(simd, bits, first, room) } else { by_table(simd, bits, first, room) }
}

/// With AVX-512 this is a few instructions. Without, it takes four times as long as the table.
#[inline(always)]
fn by_compressing(simd: impl Simd, bits: u64, first: u16, room: &mut Room) {
    let (low, high) = u8x64::from_fn(simd, |lane| lane as u8).compress(mask8x64::from_bitmask(simd, bits)).widen();
    (low + first).store_slice(&mut room[..32]);
    if bits.count_ones() > 32 {
        (high + first).store_slice(&mut room[32..64]);
    }
}

#[inline(always)]
fn by_table(simd: impl Simd, bits: u64, first: u16, room: &mut Room) {
    /// The places of each byte's bits.
    static PLACES: [[u16; 8]; 256] = {
        let (mut places, mut bit) = ([[0; 8]; 256], 0usize);
        while bit < 256 * 8 {
            let (byte, place) = (bit / 8, bit % 8);
            if byte >> place & 1 == 1 {
                places[byte][(byte % (1 << place)).count_ones() as usize] = place as u16;
            }
            bit += 1;
        }
        places
    };
    let first = u16x8::splat(simd, first);
    for shift in [0, 8, 16, 24, 32, 40, 48, 56] {
        let places = u16x8::load_array_ref(simd, &PLACES[usize::from((bits >> shift) as u8)]);
        let before = bits.unbounded_shl(64 - shift).count_ones() as usize;
        (places + first + shift as u16).store_slice(&mut room[before..before + 8]);
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::{by_compressing, by_table};

    #[test]
    fn both_ways_list_every_bit() {
        let mut random = fastrand::Rng::with_seed(2);
        let words = (0..600).map(|round| (0..round % 3).fold(random.u64(..), |bits, _| bits & random.u64(..)));
        for bits in words.chain([0, 1 << 63, u64::MAX]) {
            let expected = Vec::from_iter((0..64).filter(|place| bits >> place & 1 == 1).map(|place| place + 128));
            for level in [Level::new(), Level::baseline()] {
                let [mut one, mut other] = [[0; _]; 2];
                dispatch!(level, simd => {
                    by_compressing(simd, bits, 128, &mut one);
                    by_table(simd, bits, 128, &mut other);
                });
                assert_eq!([&one[..expected.len()], &other[..expected.len()]], [&expected; 2]);
            }
        }
    }
}
