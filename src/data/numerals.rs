//! A column of numbers, spelt several at a time by the processor's widest instructions.

use fearless_simd::{Level, dispatch};

use super::json_write::{ASCII_ZEROS, TEN_MILLION, put, ten_millionths};

/// The spellings of those numbers that have at most seven digits on either side of the point, as measurements do.
pub(crate) struct Numerals {
    /// For each number eight places, then a point and seven more. One spare follows.
    slots: Vec<[u8; 16]>,
    /// Where in its slot each spelling starts, and its length. That is 0 for any other number.
    spans: Vec<[u8; 2]>,
}

impl Numerals {
    /// Spells `numbers`, unless the first few suggest that they are longer.
    pub fn of<T: Copy>(numbers: &[T], float: impl Fn(T) -> f64 + Copy) -> Option<Self> {
        if !numbers.iter().take(4).any(|&number| spell(float(number)).1[1] > 0) {
            return None;
        }
        let (mut slots, mut spans) = (vec![[0; 16]; numbers.len() + 1], vec![[0; 2]; numbers.len()]);
        dispatch!(Level::new(), _simd => fill(numbers, float, &mut slots, &mut spans));
        Some(Self { slots, spans })
    }

    /// Appends a row's number, and says whether it could.
    #[inline(always)]
    pub fn write(&self, row: usize, out: &mut Vec<u8>) -> bool {
        let [start, len] = self.spans[row].map(usize::from);
        let window = self.slots.as_flattened()[16 * row + start..].first_chunk::<16>();
        window.filter(|_| len > 0).map(|window| put(*window, len, out)).is_some()
    }
}

#[inline(always)]
fn fill<T: Copy>(numbers: &[T], float: impl Fn(T) -> f64, slots: &mut [[u8; 16]], spans: &mut [[u8; 2]]) {
    for ((&number, slot), span) in numbers.iter().zip(slots).zip(spans) {
        let ([whole, fraction], own) = spell(float(number));
        slot[..8].copy_from_slice(&whole.to_le_bytes());
        slot[8..].copy_from_slice(&fraction.to_le_bytes());
        *span = own;
    }
}

/// A number's slot and span. It has no branch.
#[inline(always)]
fn spell(number: f64) -> ([u64; 2], [u8; 2]) {
    // Adding this rounds a float, and leaves the result in the low bits.
    const ROUNDING: f64 = (3u64 << 51) as f64;
    let (size, sign) = (number.abs(), u64::from(number < 0.0));
    let (scaled, is_exact) = ten_millionths(size);
    let units = u64::from((size - 0.499_999_95 + ROUNDING).to_bits() as u32);
    let (whole, fraction) = (digits(units), digits(scaled.wrapping_sub(units * TEN_MILLION)));
    let start = (u64::from((whole | 1 << 56).trailing_zeros()) / 8).wrapping_sub(sign);
    let end = 16 - u64::from(fraction.leading_zeros()) / 8;
    let minus = (sign * u64::from(b'0' - b'-')) << (8 * (start % 8));
    let slot = [(whole | ASCII_ZEROS) - minus, (fraction | ASCII_ZEROS) - u64::from(b'0' - b'.')];
    (slot, if is_exact & (size < 1e7) { [start as u8, end.wrapping_sub(start) as u8] } else { [0, 0] })
}

/// The eight digits of a number, a byte for each, the first in the lowest. A table is quicker for one number, but cannot
/// be read for several at once.
#[inline(always)]
fn digits(number: u64) -> u64 {
    let halve =
        |parts: u64, high: u64, unit: u64, bits: u32| high | parts.wrapping_sub(high.wrapping_mul(unit)) << bits;
    let number = u64::from(number as u32);
    let fours = halve(number, (number * 109_951_163) >> 40, 10_000, 32);
    let pairs = halve(fours, fours.wrapping_mul(10_486) >> 20 & 0x0000_007f_0000_007f, 100, 16);
    halve(pairs, pairs.wrapping_mul(103) >> 10 & 0x000f_000f_000f_000f, 10, 8)
}

#[cfg(test)]
mod tests {
    use super::Numerals;
    use crate::Value;

    #[test]
    fn numbers_are_spelt_together_as_they_are_alone() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut numbers = vec![1.0, 0.0, -0.0, 1e-5, 9e-6, -9_999_999.999_999_9, 1e7, 0.5, f64::NAN, 1e300];
        numbers.extend((0..50_000).map(|_| {
            let most = 10i64.pow(random.u32(1..16));
            random.i64(-most..=most) as f64 / 10f64.powi(random.i32(0..10))
        }));
        let (numerals, mut spelt) = (Numerals::of(&numbers, |float| float).unwrap(), 0);
        for (row, &number) in numbers.iter().enumerate() {
            let mut out = Vec::new();
            if numerals.write(row, &mut out) {
                assert_eq!(String::from_utf8(out).unwrap(), Value::from(number).to_string());
                spelt += 1;
            }
        }
        assert!(spelt > 20_000, "{spelt}");
    }
}
