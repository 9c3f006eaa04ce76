//! Dates and times as people spell them.

mod iso;
mod loose;
mod pattern;

pub(crate) use iso::Iso;
use jiff::civil::{self, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
pub use pattern::Pattern;

use super::{Time, Value};
use crate::{Error, Result};

/// Reads a date, with or without a time of day. One that has no offset is in `zone`; of a local time that occurs
/// twice, the earlier is taken.
///
/// # Errors
/// If `text` is no date, could be two different ones (`03/04/2024`), or is out of range.
pub fn parse(text: &str, zone: &TimeZone) -> Result<Time> {
    Ok(read(text, None).map_err(|fault| fault.explain(text))?.locate(zone)?.0)
}

impl Value {
    /// The time that a number of seconds or a date's text stands for, or `None` if the value is missing.
    ///
    /// # Errors
    /// For any other value, and where [`parse`] fails.
    pub fn to_time(&self, zone: &TimeZone) -> Result<Option<Time>> {
        match (self.plain(), self.convert_to_number()) {
            (Self::Bool(_) | Self::Array(_) | Self::Object(_), _) => Err(self.unexpected("a time")),
            (_, Some(None)) => Ok(None),
            (Self::Text(text), None) => parse(text, zone).map(Some),
            _ => Time::from_number(self, 9).map(Some),
        }
    }
}

/// Which comes first in a date like `03/04/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

/// Why a text gives no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    NoDate,
    /// It has the form of a date, but the calendar has no such day or hour.
    Impossible,
    UnknownOrder,
    ShortYear,
    UnknownZone,
}

impl Fault {
    #[cold]
    pub(crate) fn explain(self, text: &str) -> Error {
        let value = Value::from(text);
        let problem = match self {
            Self::NoDate => return value.unexpected("a time"),
            Self::Impossible => "does not exist",
            Self::UnknownOrder => "could have the day or the month first",
            Self::ShortYear => "does not show which part is the year",
            Self::UnknownZone => "ends in an abbreviation that names no single time zone",
        };
        Error::data(format_args!("the date {} {problem}", value.brief()))
    }
}

/// A time as it is written: what a clock showed, and that clock's offset if the text gives one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Written {
    /// Seconds since the clock showed the start of 1970.
    seconds: i64,
    nanos: i32,
    /// Seconds ahead of UTC.
    offset: Option<i32>,
}

const EPOCH: DateTime = civil::date(1970, 1, 1).at(0, 0, 0, 0);

impl Written {
    #[inline]
    fn new(date: civil::Date, second_of_day: i32, nanos: i32, offset: Option<i32>) -> Self {
        Self { seconds: date.duration_since(EPOCH.date()).as_secs() + i64::from(second_of_day), nanos, offset }
    }

    /// The reading of a local clock that is stored as if the clock showed UTC.
    pub(crate) fn local(Time(nanos): Time) -> Self {
        Self { seconds: nanos.div_euclid(Time::SECOND), nanos: nanos.rem_euclid(Time::SECOND) as i32, offset: None }
    }

    fn from_civil(clock: DateTime, offset: Option<Offset>) -> Self {
        let since_midnight = clock.time().duration_since(civil::Time::midnight());
        Self::new(clock.date(), since_midnight.as_secs() as i32, clock.subsec_nanosecond(), offset.map(Offset::seconds))
    }

    /// The time, and the later one too if clocks in `zone` showed it twice. A time that they skipped is read with
    /// the offset from before the change.
    #[inline]
    pub(crate) fn locate(self, zone: &TimeZone) -> Result<(Time, Option<Time>)> {
        match self.offset.or_else(|| (*zone == TimeZone::UTC).then_some(0)) {
            Some(offset) => Ok((self.at(offset)?, None)),
            None => self.locate_locally(zone),
        }
    }

    /// The time, if that needs no zone and it is in range.
    #[inline(always)]
    pub(crate) fn fixed(self, in_utc: bool) -> Option<Time> {
        let seconds = self.seconds - i64::from(self.offset.or(in_utc.then_some(0))?);
        seconds.checked_mul(Time::SECOND)?.checked_add(self.nanos.into()).map(Time)
    }

    fn locate_locally(self, zone: &TimeZone) -> Result<(Time, Option<Time>)> {
        let clock = Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH + SignedDuration::from_nanos(self.at(0)?.0));
        let (earlier, later) = match zone.to_ambiguous_timestamp(clock).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => (offset, None),
            AmbiguousOffset::Fold { before, after } => (before, Some(after)),
        };
        Ok((self.at(earlier.seconds())?, later.map(|offset| self.at(offset.seconds())).transpose()?))
    }

    #[inline]
    fn at(self, offset: i32) -> Result<Time> {
        Time::from_nanos(
            i128::from(self.seconds - i64::from(offset)) * i128::from(Time::SECOND) + i128::from(self.nanos),
        )
    }
}

/// Reads any spelling that needs no pattern. Without an `order`, a date like `03/04/2024` must prove its own.
#[inline]
pub(crate) fn read(text: &str, order: Option<Order>) -> Result<Written, Fault> {
    Iso::default().read(text.as_bytes()).map_or_else(|| read_rare(text.trim(), order), Ok)
}

fn read_rare(text: &str, order: Option<Order>) -> Result<Written, Fault> {
    loose::read(text, order).or_else(|fault| iso::any(text).ok_or(fault))
}

/// Whether `text` has the form of a date, even if it gives no time by itself.
pub(crate) fn is_date(text: &str) -> bool {
    read(text, None) != Err(Fault::NoDate)
}

/// Whether `text` is a time of day, with no date.
pub(crate) fn is_time_of_day(text: &str) -> bool {
    text.contains(':') && loose::read(&format!("2000-01-01 {text}"), None).is_ok()
}

/// Whether `text` is a date like `03/04/2024`, which can have the day or the month first.
pub(crate) fn has_order(text: &str) -> bool {
    let mut parts = text.trim().splitn(3, ['/', '-']);
    let mut short_number = || parts.next().is_some_and(|part| part.len() <= 2 && part.parse::<u8>().is_ok());
    short_number() && short_number()
}
