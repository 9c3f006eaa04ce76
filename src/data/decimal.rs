//! Numbers with few enough digits for a `u64`, and no exponent, as nearly all are.

use super::json_read::lanes::part;
use super::{Time, Value};

/// The powers of ten that fit a `u64`.
const POWERS: [u64; 20] = {
    let (mut powers, mut at) = ([1; 20], 1);
    while at < 20 {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

/// A float keeps any number with this many digits.
const FLOAT_DIGITS: usize = 15;

/// The most bytes that a decimal has: a sign, and digits with perhaps a point.
pub(super) const LONGEST: usize = 20;

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Such a number, in JSON's syntax.
#[derive(Clone, Copy)]
pub(crate) struct Decimal {
    pub(super) negative: bool,
    /// Its digits, without the point.
    pub(super) digits: u64,
    /// How many of them follow the point.
    pub(super) places: usize,
}

impl Decimal {
    /// Reads the first `len` bytes of `window`, if they are such a number.
    #[inline(always)]
    pub(crate) fn read(window: &[u8; 32], len: usize, point: u8) -> Option<Self> {
        #[inline(always)]
        fn words<const N: usize>(window: &[u8; 32], len: usize) -> [u64; N] {
            let word = |at: usize| u64::from_le_bytes(*part(window, at));
            std::array::from_fn(|at| if at == 0 { word(0) << (8 * (8 * N - len)) } else { word(len + 8 * at - 8 * N) })
        }
        let (number, is_sound) = match len {
            1..=8 => Self::from_words(words::<1>(window, len), len as u64, point),
            9..=16 => Self::from_words(words::<2>(window, len), len as u64, point),
            17..=LONGEST => Self::from_words(words::<3>(window, len), len as u64, point),
            _ => return None,
        };
        is_sound.then_some(number)
    }

    /// Reads the last `len` bytes of `words`, and says whether they are such a number.
    ///
    /// It has no branch: lengths and signs vary at random in real data, and a loop can then read several at once.
    #[inline(always)]
    pub(super) fn from_words<const N: usize>(words: [u64; N], len: u64, point: u8) -> (Self, bool) {
        let from_end = |count: u64| {
            let word =
                (1..N).fold(words[N - 1], |word, at| if count > 8 * at as u64 { words[N - 1 - at] } else { word });
            word >> (8 * (count.wrapping_neg() % 8)) & 0xff
        };
        let negative = from_end(len) == u64::from(b'-');
        let count = len.wrapping_sub(negative.into());
        let (mut digits, mut from_point, mut flaws) = (0u64, 0, 0);
        for (at, word) in words.into_iter().enumerate() {
            let after = 8 * (N - 1 - at) as u64;
            let half = 4 * count.saturating_sub(after).min(8);
            let mut bytes = (word ^ (ONES * u64::from(b'0'))) & !(u64::MAX >> half >> half);
            let others = (bytes | bytes.wrapping_add(ONES * (0x7f - 9))) >> 7 & ONES;
            let (has_point, marked, before) = (others != 0, (others << 8).wrapping_sub(others), others.wrapping_sub(1));
            bytes ^= marked & (ONES * u64::from(point ^ b'0'));
            flaws |= bytes & marked | others & before | if has_point { from_point } else { 0 };
            // The digits before the point move up into its place.
            let moved = if has_point { bytes & before } else { 0 };
            bytes = bytes ^ moved | moved << 8;
            from_point = if has_point { after + 8 - u64::from(others.trailing_zeros()) / 8 } else { from_point };
            digits = digits.wrapping_mul(if has_point { POWERS[7] } else { POWERS[8] }).wrapping_add(eight(bytes));
        }
        // One digit before the point may be any; several must not start with a zero.
        let starts_well = from_end(count) >= u64::from(b'0') + u64::from(count.wrapping_sub(from_point) > 1);
        let fits = (len <= 8 * N as u64) & (count.wrapping_sub(1) < LONGEST as u64 - 1);
        let is_sound = fits & starts_well & (flaws == 0) & (from_point != 1) & (from_point != count);
        (Self { negative, digits, places: from_point.saturating_sub(1) as usize }, is_sound)
    }

    /// Whether an integer holds it, or a float is sure to keep its digits.
    #[inline(always)]
    pub(super) fn is_kept(self) -> bool {
        self.digits < if self.places == 0 { 1 << 63 } else { POWERS[FLOAT_DIGITS] }
    }

    /// The number, where it is kept and has no places.
    #[inline(always)]
    pub(super) fn int(self) -> i64 {
        let sign = i64::from(self.negative);
        (self.digits as i64 ^ -sign).wrapping_add(sign)
    }

    /// The number, where it is kept and has places.
    #[inline(always)]
    pub(super) fn float(self) -> f64 {
        static DIVISORS: [f64; 32] = {
            let (mut divisors, mut at) = ([1.0; 32], 0);
            while at < POWERS.len() {
                divisors[at] = POWERS[at] as f64;
                at += 1;
            }
            divisors
        };
        // Both sides are exact, so the one division rounds correctly.
        let size = self.digits as i64 as f64 / DIVISORS[self.places % 32];
        f64::from_bits(size.to_bits() | u64::from(self.negative) << 63)
    }

    /// The float, if the number is how that float prints: the closest of the shortest decimals that give it back. This
    /// is exact, and takes a tenth of the time of parsing the float and printing it. `None` says nothing.
    pub(super) fn printed_float(self) -> Option<f64> {
        const FRACTION: u64 = (1 << 52) - 1;
        let near = self.float().abs().to_bits();
        // A float is an integer over `2^shift`. All below is scaled by that and by `10^places`, and so is whole.
        let shift =
            1075u64.checked_sub(near >> 52).filter(|shift| (1..70).contains(shift) && self.digits < POWERS[17])?;
        let (ulp, digit) = (i128::from(POWERS[self.places]), 1i128 << shift);
        let error = i128::from(self.digits) * digit - i128::from(near & FRACTION | 1 << 52) * ulp;
        let step = i64::from(2 * error > ulp) - i64::from(2 * error < -ulp);
        let (bits, error) = (near.wrapping_add_signed(step), error - i128::from(step) * ulp);
        let below = error - i128::from(self.digits % 10) * digit;
        let is_shortest = 2 * below.abs().min((below + 10 * digit).abs()) > ulp;
        // At a power of two, the floats on either side are not equally far.
        let is_printed =
            is_shortest & (2 * error.abs() < ulp.min(digit)) & (bits & FRACTION != 0) & (near & FRACTION != 0);
        (is_printed && self.places > 0).then(|| f64::from_bits(bits | u64::from(self.negative) << 63))
    }

    /// Its value, unless that may have to keep its digits beside it.
    #[inline(always)]
    pub(crate) fn value(self) -> Option<Value> {
        match (self.is_kept(), self.places) {
            (true, 0) => Some(Value::Int(self.int())),
            (true, _) => Some(Value::Float(self.float())),
            (false, _) => self.printed_float().map(Value::Float),
        }
    }

    /// The time in units of `10^scale` nanoseconds, unless it is before 1970, takes rounding or is out of range.
    #[inline(always)]
    pub(crate) fn time(self, scale: u32) -> Option<Time> {
        let nanos = self.digits.checked_mul(*POWERS.get((scale as usize).wrapping_sub(self.places))?)?;
        i64::try_from(nanos).ok().filter(|_| !self.negative).map(Time)
    }

    /// Whether the number is sure to be written as it was spelled.
    #[inline(always)]
    pub(super) fn is_plain(self) -> bool {
        let is_tiny = self.places > 4 && self.digits < POWERS[self.places - 4];
        if self.places == 0 { self.digits > 0 || !self.negative } else { !self.digits.is_multiple_of(10) && !is_tiny }
    }
}

/// The number that eight digits make, a byte for each, the first in the lowest.
#[inline(always)]
fn eight(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(1 + (10 << 8)) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(1 + (100 << 16)) >> 16 & 0x0000_ffff_0000_ffff;
    (fours & 0xffff) * 10_000 + (fours >> 32)
}

#[cfg(test)]
mod tests {
    use super::super::json_read::lanes::padded;
    use super::super::json_read::number;
    use super::{Decimal, Value};

    #[test]
    fn long_decimals_are_floats_just_where_parsing_and_printing_says_so() {
        let (mut random, mut quick) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..100_000 {
            let near_power = f64::from_bits(2f64.powi(random.i32(-9..52)).to_bits() - 2 + random.u64(..5));
            let float = if random.u8(..10) == 0 { near_power } else { random.f64() * 10f64.powi(random.i32(-2..16)) };
            let mut text = if random.bool() { format!("-{float}") } else { format!("{float:.*}", random.usize(1..18)) };
            if random.u8(..4) == 0 {
                text.replace_range(text.len() - 1.., &random.u8(..10).to_string());
            }
            let decimal = padded(text.as_bytes(), 0, |window| Decimal::read(window, text.len(), b'.'));
            if let Some(float) = decimal.filter(|it| !it.is_kept()).and_then(Decimal::printed_float) {
                assert!(matches!(number::value(&text), Value::Float(slow) if slow == float), "{text}");
                quick += 1;
            }
        }
        assert!(quick > 25_000, "{quick}");
    }
}
