//! Times spelled as a `strptime` pattern says.

use jiff::civil;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::{Offset, TimeZone};

use super::{Written, is_time_of_day, loose};
use crate::data::{Time, Value};
use crate::{Error, Result};

/// A `strptime` pattern, such as `%d/%m/%Y %H:%M`. Parts that it leaves out are those of 1970-01-01 00:00.
#[derive(Clone, Debug)]
pub struct Pattern(String);

impl Pattern {
    /// Checks a pattern.
    ///
    /// # Errors
    /// A script error if it has no `%` directive, or one that cannot be read.
    pub fn new(pattern: &str) -> Result<Self> {
        let refuse = |why: &dyn std::fmt::Display| {
            Error::script(format_args!("`{pattern}` is no time format: {why}"))
                .with_hint("a format looks like `%d/%m/%Y %H:%M:%S`")
        };
        if !pattern.contains('%') {
            return Err(refuse(&"it has no `%` directive"));
        }
        // What a pattern writes, it must be able to read.
        let example =
            strtime::format(pattern, &Time(1_700_000_000_123_456_789).timestamp().to_zoned_datetime(TimeZone::UTC));
        strtime::parse(pattern, example.map_err(|error| refuse(&error))?).map_err(|error| refuse(&error))?;
        Ok(Self(pattern.into()))
    }

    /// Reads `text`. A time with no offset is in `zone`.
    ///
    /// # Errors
    /// If `text` does not fit the pattern, or the time is out of range.
    pub fn parse(&self, text: &str, zone: &TimeZone) -> Result<Time> {
        Ok(self.read(text)?.locate(zone)?.0)
    }

    /// A time of day may follow a pattern that has none.
    pub(crate) fn read(&self, text: &str) -> Result<Written> {
        let misfit = |why: &dyn std::fmt::Display| {
            Error::data(format_args!("{} does not fit the time format `{}`: {why}", Value::from(text).brief(), self.0))
        };
        let text = text.trim();
        let (parts, len) = BrokenDownTime::parse_prefix(&self.0, text).map_err(|error| misfit(&error))?;
        let dated = parts.hour().is_none() && parts.timestamp().is_none();
        let written = complete(parts).map_err(|error| misfit(&error))?;
        match text.get(len..) {
            Some("") => Ok(written),
            Some(rest) if dated && is_time_of_day(rest) => {
                let clock = loose::read(&format!("1970-01-01 {rest}"), None).map_err(|fault| fault.explain(text))?;
                Ok(Written { seconds: written.seconds + clock.seconds, ..clock })
            }
            _ => Err(misfit(&"there is more text at its end")),
        }
    }
}

fn complete(mut parts: BrokenDownTime) -> Result<Written, jiff::Error> {
    if let Some(timestamp) = parts.timestamp() {
        let written = Written::from_civil(Offset::UTC.to_datetime(timestamp), Some(Offset::UTC));
        return Ok(Written { nanos: parts.subsec_nanosecond().unwrap_or(written.nanos), ..written });
    }
    if parts.iso_week_year().is_none() {
        parts.set_year(parts.year().or(Some(1970)))?;
        if parts.day_of_year().is_none() && parts.sunday_based_week().or(parts.monday_based_week()).is_none() {
            parts.set_month(parts.month().or(Some(1)))?;
            parts.set_day(parts.day().or(Some(1)))?;
        }
    }
    let clock: civil::DateTime = parts.to_datetime()?;
    let offset =
        if parts.iana_time_zone().is_some() { Some(parts.to_zoned_datetime()?.offset()) } else { parts.offset() };
    Ok(Written::from_civil(clock, offset))
}
