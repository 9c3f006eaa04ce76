//! Durations, as scripts write them.

use std::fmt;

use super::{Number, Time, Value};
use crate::{Error, Result};

/// A constant such as `5m` or `3mo`. It remembers its unit, because `1w` cuts on Mondays and `7d` does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duration {
    /// Nanoseconds, and the smallest unit that went into them.
    Exact(i64, Unit),
    /// Calendar months, which have no length of their own.
    Months(i64),
}

/// What an exact [`Duration`] was written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    /// `ms`, `s`, `m` or `h`.
    Clock,
    /// `d`.
    Day,
    /// `w`.
    Week,
}

impl Duration {
    /// The nanoseconds in a day, where nothing is being cut.
    pub const DAY: i64 = 86_400 * Time::SECOND;

    /// One second.
    pub const SECOND: Self = Self::Exact(Time::SECOND, Unit::Clock);

    /// Every suffix, with one of what it stands for.
    pub const UNITS: [(&str, Self); 8] = [
        ("y", Self::Months(12)),
        ("mo", Self::Months(1)),
        ("w", Self::Exact(7 * Self::DAY, Unit::Week)),
        ("d", Self::Exact(Self::DAY, Unit::Day)),
        ("h", Self::Exact(3600 * Time::SECOND, Unit::Clock)),
        ("m", Self::Exact(60 * Time::SECOND, Unit::Clock)),
        ("s", Self::SECOND),
        ("ms", Self::Exact(Time::SECOND / 1000, Unit::Clock)),
    ];

    /// Reads a number and a suffix, such as `1.5h`.
    ///
    /// # Errors
    /// If `text` is no duration, or too long a one.
    pub fn parse(text: &str) -> Result<Self> {
        let digits = text.trim().trim_end_matches(char::is_alphabetic);
        let unit = Self::UNITS.iter().find(|(suffix, _)| *suffix == &text.trim()[digits.len()..]);
        let Some((number, (_, unit))) = Number::parse(digits.trim_end()).zip(unit) else {
            let error = Error::script(format_args!("{} is not a duration", Value::from(text).brief()));
            return Err(error.with_hint("durations look like 500ms, 30s, 5m, 1.5h, 1d, 1w, 1mo and 1y"));
        };
        unit.scaled(number)
    }

    /// This duration times a number.
    ///
    /// # Errors
    /// If the result is too long, or a fraction of a month.
    pub fn scaled(self, factor: Number) -> Result<Self> {
        match self {
            Self::Exact(nanos, unit) => match Number::Int(nanos) * factor {
                Number::Int(nanos) => Ok(Self::Exact(nanos, unit)),
                Number::Float(nanos) if nanos.abs() < i64::MAX as f64 => Ok(Self::Exact(nanos.round() as i64, unit)),
                Number::Float(_) => Err(too_long()),
            },
            Self::Months(months) => match (Number::Int(months) * factor).to_int() {
                Some(months) if months.unsigned_abs() <= 292 * 12 => Ok(Self::Months(months)),
                Some(_) => Err(too_long()),
                None => Err(Error::script("a duration in `mo` or `y` must come to a whole number of months")),
            },
        }
    }

    /// The sum of two durations.
    ///
    /// # Errors
    /// If it is too long, or only one of them is in months.
    pub fn plus(self, other: Self) -> Result<Self> {
        match (self, other) {
            (Self::Months(a), Self::Months(b)) => Self::Months(1).scaled(Number::Int(a + b)),
            (Self::Exact(a, first), Self::Exact(b, second)) => {
                Ok(Self::Exact(a.checked_add(b).ok_or_else(too_long)?, first.min(second)))
            }
            _ => Err(no_length()),
        }
    }

    /// Its length.
    ///
    /// # Errors
    /// For months and years.
    pub fn nanos(self) -> Result<i64> {
        match self {
            Self::Exact(nanos, _) => Ok(nanos),
            Self::Months(_) => Err(no_length()),
        }
    }
}

fn too_long() -> Error {
    Error::script("a duration can be 292 years at most")
}

fn no_length() -> Error {
    Error::script("`mo` and `y` have no fixed length, so they can only cut windows").with_hint("use days, such as 30d")
}

/// Text that [`Duration::parse`] reads back.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let whole = Self::UNITS.iter().find_map(|&(suffix, one)| match (*self, one) {
            (Self::Months(all), Self::Months(one)) if all % one == 0 => Some((all / one, suffix)),
            (Self::Exact(all, unit), Self::Exact(one, of)) if of <= unit && all % one == 0 => Some((all / one, suffix)),
            _ => None,
        });
        match whole {
            Some((count, suffix)) => write!(f, "{count}{suffix}"),
            None => write!(f, "{}s", Time(self.nanos().unwrap_or_default())),
        }
    }
}
