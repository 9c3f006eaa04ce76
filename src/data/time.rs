//! Exact times.

use std::fmt;

use super::{Value, spell};
use crate::{Error, Result};

/// Nanoseconds since 1970, which reach from 1678 to 2261. `Display` gives decimal seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    /// The nanoseconds in a second.
    pub const SECOND: i64 = 1_000_000_000;

    /// The present.
    pub fn now() -> Self {
        Self::try_from(jiff::Timestamp::now()).unwrap_or_default()
    }

    /// The time that many nanoseconds after 1970.
    ///
    /// # Errors
    /// If it is out of range.
    #[inline]
    pub fn from_nanos(nanos: i128) -> Result<Self> {
        i64::try_from(nanos).map(Self).map_err(|_| out_of_range(nanos / i128::from(Self::SECOND)))
    }

    /// Reads a decimal number, never through a float. A unit has `10^scale` nanoseconds: 9 for seconds, 6 for
    /// milliseconds. Digits beyond the nanosecond are rounded.
    ///
    /// # Errors
    /// If `text` is no number, or the time is out of range.
    pub fn parse_decimal(text: &str, scale: u32) -> Result<Self> {
        let no_number = || Value::from(text).unexpected("a time");
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let mut digits = whole.bytes().chain(fraction.bytes());
        if whole.len() + fraction.len() == 0 || !digits.clone().all(|digit| digit.is_ascii_digit()) {
            return Err(no_number());
        }
        let exponent: i16 = exponent.parse().map_err(|_| no_number())?;
        let places = whole.len() as i64 + i64::from(exponent) + i64::from(scale);
        let mut nanos = 0i64;
        for _ in 0..places {
            let digit = digits.next().map_or(0, |digit| i64::from(digit - b'0'));
            nanos = nanos.checked_mul(10).and_then(|n| n.checked_add(digit)).ok_or_else(|| out_of_range(text))?;
        }
        let nanos = nanos.saturating_add((places >= 0 && digits.next() >= Some(b'5')).into());
        Ok(Self(if mantissa.starts_with('-') { -nanos } else { nanos }))
    }

    /// The time of a number in units of `10^scale` nanoseconds. A float counts as the digits that it prints as.
    ///
    /// # Errors
    /// If `number` is none, or the time is out of range.
    #[inline]
    pub fn from_number(number: &Value, scale: u32) -> Result<Self> {
        let scaled = |int: i64, scale: u32| int.checked_mul(10i64.pow(scale)).map(Self);
        let quick = match *number {
            Value::Int(int) => scaled(int, scale),
            Value::Float(float) if scale >= 3 && float.abs() < 1e12 => {
                let thousandths = (float * 1e3 + 0.5f64.copysign(float)) as i64;
                scaled(thousandths, scale - 3).filter(|_| thousandths as f64 / 1e3 == float)
            }
            _ => None,
        };
        quick.map_or_else(|| Self::parse_decimal(number.to_key().trim(), scale), Ok)
    }

    /// The time in seconds, as scripts see it.
    #[inline]
    pub fn to_value(self) -> Value {
        self.seconds_since(Self(0))
    }

    /// The seconds from `earlier` to this time: an integer if they are whole.
    #[inline]
    pub fn seconds_since(self, earlier: Self) -> Value {
        let (nanos, sign) = (self.0.abs_diff(earlier.0), if self < earlier { -1 } else { 1 });
        match nanos {
            _ if nanos % Self::SECOND as u64 == 0 => Value::Int(sign * (nanos / Self::SECOND as u64) as i64),
            // One division of exact floats rounds correctly; today's nanoseconds are too many to be exact.
            _ if nanos % 1000 == 0 => Value::Float((sign * (nanos / 1000) as i64) as f64 / 1e6),
            _ => Value::Float(sign as f64 * nanos as f64 / 1e9),
        }
    }

    /// The same instant for jiff.
    #[inline]
    pub fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_nanosecond(self.0.into()).expect("jiff's range is wider than ours")
    }

    /// The time both ways, for a message: `60 (1970-01-01T00:01:00Z)`.
    pub fn describe(self) -> String {
        format!("{self} ({})", self.timestamp())
    }
}

#[cold]
fn out_of_range(time: impl fmt::Display) -> Error {
    Error::data(format_args!("the time {time} is out of range: times reach from 1678 to 2261"))
}

impl TryFrom<jiff::Timestamp> for Time {
    type Error = Error;

    #[inline]
    fn try_from(timestamp: jiff::Timestamp) -> Result<Self> {
        Self::from_nanos(timestamp.as_nanosecond()).map_err(|_| out_of_range(timestamp))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut digits = Vec::new();
        spell::append(&mut digits, |room| spell::seconds(*self, room));
        f.pad(&String::from_utf8_lossy(&digits))
    }
}

#[cfg(test)]
mod tests {
    use super::Time;

    #[test]
    fn decimals_are_read_exactly() {
        let nanos = |text| Time::parse_decimal(text, 9).map(|time| time.0).ok();
        assert_eq!(nanos("1700000000.123456789"), Some(1_700_000_000_123_456_789));
        assert_eq!(nanos("-1.5e-3"), Some(-1_500_000));
        assert_eq!(nanos("0.0000000005"), Some(1));
        assert_eq!(nanos("9e-30"), Some(0));
        assert_eq!(nanos("1e10"), None);
        assert_eq!(nanos("."), None);
        assert_eq!(Time::from_number(&1700000000.3.into(), 9).ok(), Some(Time(1_700_000_000_300_000_000)));
    }
}
