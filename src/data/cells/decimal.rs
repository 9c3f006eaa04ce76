//! Numbers with few enough digits for a `u64`, and no exponent, as nearly all are.

use crate::data::{Time, Value};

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
    /// Reads `text`, if it is such a number. [`digits`](super::digits) does the same for a column.
    #[inline(always)]
    pub(crate) fn read(text: &[u8], point: u8) -> Option<Self> {
        let negative = text.first() == Some(&b'-');
        let unsigned = Some(&text[usize::from(negative)..]).filter(|unsigned| unsigned.len() < LONGEST)?;
        let (mut digits, mut whole) = (0, unsigned.len());
        for (at, &byte) in unsigned.iter().enumerate() {
            match byte {
                b'0'..=b'9' => digits = 10 * digits + u64::from(byte - b'0'),
                _ if byte == point && whole == unsigned.len() && at + 1 < whole => whole = at,
                _ => return None,
            }
        }
        let starts_well = whole == 1 || whole > 1 && unsigned[0] != b'0';
        starts_well.then_some(Self { negative, digits, places: unsigned.len().saturating_sub(whole + 1) })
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

    /// What its digits are to be divided by, with its sign.
    #[inline(always)]
    pub(super) fn unit(self) -> f64 {
        static UNITS: [f64; 128] = {
            let (mut units, mut at) = ([1.0; _], 0);
            while at < POWERS.len() {
                (units[at], units[64 + at]) = (POWERS[at] as f64, -(POWERS[at] as f64));
                at += 1;
            }
            units
        };
        UNITS[64 * usize::from(self.negative) + self.places % 32]
    }

    /// The float of a number that is not kept, if the number is how that float prints: the closest of the shortest
    /// decimals that give it back. This is exact, and takes a tenth of the time of parsing the float and printing it.
    /// `None` says nothing.
    #[inline]
    pub(super) fn printed_float(self) -> Option<f64> {
        const FRACTION: u64 = (1 << 52) - 1;
        let near = (self.digits as i64 as f64 / self.unit()).abs().to_bits();
        // A float is an integer over `2^shift`. All below is scaled by that and by `10^places`, and so is whole.
        let shift = 1075u64.wrapping_sub(near >> 52);
        if !(1..61).contains(&shift) || self.digits >= POWERS[17] || self.places == 0 {
            return None;
        }
        // The products overflow, but their difference is at most two ulps; and a digit is at most nine.
        let (ulp, digit) = (POWERS[self.places] as i64, 1i64 << shift);
        let error = (self.digits << shift).wrapping_sub((near & FRACTION | 1 << 52).wrapping_mul(ulp as u64)) as i64;
        let step = i64::from(2 * error > ulp) - i64::from(2 * error < -ulp);
        let (bits, error) = (near.wrapping_add_signed(step), error - step * ulp);
        let last = (self.digits % 10) as i64;
        let is_shortest = ((error - last * digit).abs() > ulp / 2) & ((error + (10 - last) * digit).abs() > ulp / 2);
        // At a power of two, the floats on either side are not equally far.
        let is_printed =
            is_shortest & (2 * error.abs() < ulp.min(digit)) & (bits & FRACTION != 0) & (near & FRACTION != 0);
        is_printed.then(|| f64::from_bits(bits | u64::from(self.negative) << 63))
    }

    /// Its value, unless that may have to keep its digits beside it.
    #[inline(always)]
    pub(crate) fn value(self) -> Option<Value> {
        match (self.is_kept(), self.places) {
            (true, 0) => Some(Value::Int(self.int())),
            (true, _) => Some(Value::Float(over(self.digits, self.unit()))),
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

/// The float of a number that is kept, given its digits and unit. Both are exact, so the division rounds correctly.
#[inline(always)]
pub(super) fn over(digits: u64, unit: f64) -> f64 {
    // The low bits of this float count ones. Few processors convert integers in bulk, but all subtract.
    const WHOLE: f64 = (1u64 << 52) as f64;
    (f64::from_bits(WHOLE.to_bits() | digits) - WHOLE) / unit
}

#[cfg(test)]
mod tests {
    use super::{Decimal, Value};
    use crate::data::json_read::number;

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
            let decimal = Decimal::read(text.as_bytes(), b'.');
            if let Some(float) = decimal.filter(|it| !it.is_kept()).and_then(Decimal::printed_float) {
                assert!(matches!(number::value(&text), Value::Float(slow) if slow == float), "{text}");
                quick += 1;
            }
        }
        assert!(quick > 25_000, "{quick}");
    }
}
