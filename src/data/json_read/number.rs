//! Numbers in JSON's syntax.

use super::lanes::{self, byte, padded, part};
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

/// A number with few enough digits for a `u64`, and no exponent, as nearly all are.
///
/// Lengths and signs vary at random in real data, so they are computed and not branched on.
#[derive(Clone, Copy)]
pub(crate) struct Decimal {
    negative: bool,
    /// Its digits, without the point.
    digits: u64,
    /// How many of them follow the point.
    places: usize,
}

impl Decimal {
    /// Reads the first `len` bytes of `window`, if they are such a number.
    #[inline(always)]
    pub(crate) fn read<const N: usize>(window: &[u8; N], len: usize, point: u8) -> Option<Self> {
        let negative = window[0] == b'-';
        let (start, count) = (usize::from(negative), len.wrapping_sub(negative.into()));
        let eight = |at: usize, count: usize| Run::read(u64::from_le_bytes(*part(window, at)), count, point);
        let Run { digits, from_point: after } = match count {
            1..=8 => eight(start, count)?,
            9..=16 => eight(start, count - 8)?.then(eight(start + count - 8, 8)?)?,
            17..=19 => {
                eight(start, count - 16)?.then(eight(start + count - 16, 8)?)?.then(eight(start + count - 8, 8)?)?
            }
            _ => return None,
        };
        // One digit before the point may be any; several must not start with a zero.
        let is_sound = after != 1 && window[start] >= b'0' + u8::from(count - after > 1);
        is_sound.then_some(Self { negative, digits, places: after.saturating_sub(1) })
    }

    /// Stores the number, unless it has more digits than a float is sure to keep.
    #[inline(always)]
    pub(crate) fn store(self, slot: &mut Value) -> bool {
        let (digits, sign) = (self.digits as i64, i64::from(self.negative));
        if self.places == 0 && digits >= 0 {
            slot.set(Value::Int((digits ^ -sign) + sign));
        } else if self.digits < POWERS[FLOAT_DIGITS] {
            // Both sides are exact, so the one division rounds correctly.
            let float = digits as f64 / POWERS[self.places] as i64 as f64;
            slot.set(Value::Float(f64::from_bits(float.to_bits() | (sign as u64) << 63)));
        } else {
            return false;
        }
        true
    }

    /// The time in units of `10^scale` nanoseconds, unless it is before 1970, takes rounding or is out of range.
    #[inline(always)]
    pub(crate) fn time(self, scale: u32) -> Option<Time> {
        let nanos = self.digits.checked_mul(*POWERS.get((scale as usize).wrapping_sub(self.places))?)?;
        i64::try_from(nanos).ok().filter(|_| !self.negative).map(Time)
    }

    /// Whether the number is sure to be written as it was spelled.
    #[inline(always)]
    pub(crate) fn is_plain(self) -> bool {
        let is_tiny = self.places > 4 && self.digits < POWERS[self.places - 4];
        if self.places == 0 { self.digits > 0 || !self.negative } else { !self.digits.is_multiple_of(10) && !is_tiny }
    }
}

/// Digits with at most one point among them, which are read up to eight at a time.
#[derive(Clone, Copy)]
struct Run {
    digits: u64,
    /// How many bytes there are from the point on, if there is one.
    from_point: usize,
}

impl Run {
    /// Reads the first `count` bytes of `word`.
    #[inline(always)]
    fn read(word: u64, count: usize, point: u8) -> Option<Self> {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        let mut digits = (word ^ (ONES * u64::from(b'0'))) << (64 - 8 * count);
        let (others, mut from_point) = ((digits | digits.wrapping_add(ONES * (0x7f - 9))) >> 7 & ONES, 0);
        if others != 0 {
            digits ^= others * u64::from(point ^ b'0');
            if digits & others.wrapping_mul(0xff) != 0 || others & (others - 1) != 0 {
                return None;
            }
            // The digits before the point move up into its place.
            digits += (digits & (others - 1)).wrapping_mul(0xff);
            from_point = 8 - others.trailing_zeros() as usize / 8;
        }
        let pairs = digits.wrapping_mul(1 + (10 << 8)) >> 8 & 0x00ff_00ff_00ff_00ff;
        let fours = pairs.wrapping_mul(1 + (100 << 16)) >> 16 & 0x0000_ffff_0000_ffff;
        Some(Self { digits: fours.wrapping_mul(1 + (10_000 << 32)) >> 32, from_point })
    }

    /// These digits, and then eight more bytes.
    #[inline(always)]
    fn then(self, next: Self) -> Option<Self> {
        match (self.from_point, next.from_point) {
            (0, 0) => Some(Self { digits: self.digits * POWERS[8] + next.digits, from_point: 0 }),
            (0, from_point) => Some(Self { digits: self.digits * POWERS[7] + next.digits, from_point }),
            (from_point, 0) => Some(Self { digits: self.digits * POWERS[8] + next.digits, from_point: from_point + 8 }),
            _ => None,
        }
    }
}

/// The end of any number at `at`, or else the byte that spoils it.
pub(crate) fn end(bytes: &[u8], at: usize) -> Result<usize, usize> {
    let digits = |from: usize| {
        let mut end = from;
        loop {
            let run = padded(bytes, end, |window: &[u8; 32]| lanes::digits(window, 0)).trailing_ones() as usize;
            end += run;
            if run < 32 {
                return if end > from { Ok(end) } else { Err(end) };
            }
        }
    };
    let start = at + usize::from(byte(bytes, at) == b'-');
    let mut end = digits(start)?;
    if bytes[start] == b'0' && end > start + 1 {
        return Err(start + 1);
    }
    if byte(bytes, end) == b'.' {
        end = digits(end + 1)?;
    }
    if byte(bytes, end) | 0x20 == b'e' {
        end = digits(end + 1 + usize::from(matches!(byte(bytes, end + 1), b'+' | b'-')))?;
    }
    Ok(end)
}

/// The value of any number, with its digits kept if neither an integer nor a float can hold them.
pub(crate) fn value(numeral: &str) -> Value {
    let float: f64 = fast_float2::parse(numeral).unwrap_or(f64::NAN);
    let mut buffer = zmij::Buffer::new();
    let printed = float.is_finite().then(|| buffer.format_finite(float));
    match printed {
        Some(printed) if printed == numeral => Value::Float(float),
        _ if !numeral.contains(['.', 'e', 'E']) => {
            numeral.parse().map_or_else(|_| Value::long_number(numeral, float), Value::Int)
        }
        Some(printed) if significant(printed).eq(significant(numeral)) => Value::Float(float),
        _ => Value::long_number(numeral, float),
    }
}

/// A number's digits, without the zeros at either end.
fn significant(numeral: &str) -> impl Iterator<Item = u8> {
    let mantissa = numeral.split(['e', 'E']).next().unwrap_or_default();
    mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit)
}
