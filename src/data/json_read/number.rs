//! Numbers in JSON's syntax.

use super::lanes::{self, byte, window};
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

/// Where the parts of a number lie.
#[derive(Clone, Copy)]
pub(crate) struct Numeral {
    negative: bool,
    /// The first digit.
    start: usize,
    /// The counts of digits before and after the point.
    whole: usize,
    places: usize,
    exponent: bool,
    pub end: usize,
}

impl Numeral {
    /// Finds the number at `at`, or else the byte that spoils it.
    #[inline(always)]
    pub(crate) fn scan(bytes: &[u8], at: usize) -> Result<Self, usize> {
        // Lengths and signs vary at random in real data, so they are computed, never branched on.
        let negative = byte(bytes, at) == b'-';
        let others = !lanes::digits(window(bytes, at)) & !u32::from(negative);
        let (start, point) = (at + usize::from(negative), at + others.trailing_zeros() as usize);
        let (mut end, mut places) = (point, 0);
        if byte(bytes, point) == b'.' {
            end = at + (others & (others - 1)).trailing_zeros() as usize;
            places = end - point - 1;
        }
        let whole = point - start;
        let odd = (whole == 0) | (end == point + 1) | ((byte(bytes, start) == b'0') & (whole > 1));
        if odd | (end >= at + 16) | (byte(bytes, end) | 0x20 == b'e') {
            return Self::scan_any(bytes, start, negative);
        }
        Ok(Self { negative, start, whole, places, exponent: false, end })
    }

    #[inline(never)]
    fn scan_any(bytes: &[u8], start: usize, negative: bool) -> Result<Self, usize> {
        let digits = |from: usize| {
            let mut end = from;
            loop {
                let run = lanes::digits(window(bytes, end)).trailing_ones() as usize;
                end += run;
                if run < 16 {
                    return if end > from { Ok(end) } else { Err(end) };
                }
            }
        };
        let point = digits(start)?;
        if bytes[start] == b'0' && point > start + 1 {
            return Err(start + 1);
        }
        let mut end = if byte(bytes, point) == b'.' { digits(point + 1)? } else { point };
        let (places, exponent) = ((end - point).saturating_sub(1), byte(bytes, end) | 0x20 == b'e');
        if exponent {
            end = digits(end + 1 + usize::from(matches!(byte(bytes, end + 1), b'+' | b'-')))?;
        }
        Ok(Self { negative, start, whole: point - start, places, exponent, end })
    }

    /// The number, with its digits kept if neither an integer nor a float can hold them.
    #[inline(always)]
    pub(crate) fn value(self, text: &str) -> Value {
        if self.exponent || self.whole + self.places > FLOAT_DIGITS {
            return long_value(&text[self.start - usize::from(self.negative)..self.end]);
        }
        let whole = integer(text.as_bytes(), self.start, self.whole) as i64;
        if self.places == 0 {
            return Value::Int(if self.negative { -whole } else { whole });
        }
        // Both sides are exact, so the one division rounds correctly.
        let power = POWERS[self.places] as i64;
        let float = (whole * power + self.fraction(text.as_bytes()) as i64) as f64 / power as f64;
        Value::Float(f64::from_bits(float.to_bits() | u64::from(self.negative) << 63))
    }

    /// The time in units of `10^scale` nanoseconds, unless it takes rounding or is out of range.
    #[inline(always)]
    pub(crate) fn time(self, bytes: &[u8], scale: u32) -> Option<Time> {
        let spare = (scale as usize).checked_sub(self.places).filter(|_| !self.exponent && self.whole < 20)?;
        let whole = integer(bytes, self.start, self.whole).checked_mul(POWERS[scale as usize])?;
        let nanos = i64::try_from(whole.checked_add(self.fraction(bytes) * POWERS[spare])?).ok()?;
        Some(Time(if self.negative { -nanos } else { nanos }))
    }

    /// Whether the number is sure to be written as it is spelled here.
    #[inline]
    pub(crate) fn is_plain(self, bytes: &[u8]) -> bool {
        let padded = self.places > 0 && bytes[self.end - 1] == b'0';
        let tiny = bytes[self.start] == b'0' && (self.places > 4 || self.negative && self.places == 0);
        !(self.exponent || padded || tiny || self.whole + self.places > FLOAT_DIGITS)
    }

    #[inline(always)]
    fn fraction(self, bytes: &[u8]) -> u64 {
        integer(bytes, self.start + self.whole + 1, self.places)
    }
}

/// The value of `len` digits, 19 at most.
#[inline(always)]
fn integer(bytes: &[u8], at: usize, len: usize) -> u64 {
    let eight = |at: usize, len: usize| {
        let digits = (u64::from_le_bytes(window(bytes, at)) & 0x0f0f_0f0f_0f0f_0f0f).unbounded_shl(64 - 8 * len as u32);
        let pairs = digits.wrapping_mul(1 + (10 << 8)) >> 8 & 0x00ff_00ff_00ff_00ff;
        let fours = pairs.wrapping_mul(1 + (100 << 16)) >> 16 & 0x0000_ffff_0000_ffff;
        fours.wrapping_mul(1 + (10_000 << 32)) >> 32
    };
    match len {
        ..=8 => eight(at, len),
        9..=16 => eight(at, len - 8) * POWERS[8] + eight(at + len - 8, 8),
        _ => eight(at, len - 16) * POWERS[16] + eight(at + len - 16, 8) * POWERS[8] + eight(at + len - 8, 8),
    }
}

fn long_value(numeral: &str) -> Value {
    if let Ok(int) = numeral.parse() {
        return Value::Int(int);
    }
    let float: f64 = fast_float2::parse(numeral).unwrap_or(f64::NAN);
    let is_integer = || !numeral.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
    let mut buffer = zmij::Buffer::new();
    let kept = float.is_finite() && {
        let printed = buffer.format_finite(float);
        printed == numeral || !is_integer() && significant(printed).eq(significant(numeral))
    };
    if kept { Value::Float(float) } else { Value::long_number(numeral, float) }
}

/// A number's digits, without the zeros at either end.
fn significant(numeral: &str) -> impl Iterator<Item = u8> {
    let mantissa = numeral.split(['e', 'E']).next().unwrap_or_default();
    mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit)
}
