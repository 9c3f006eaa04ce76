//! Numbers in JSON's syntax.

use super::lanes::{self, byte, padded};
use crate::data::Value;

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
