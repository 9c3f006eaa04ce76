//! Time zones, and where they cut time into windows.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::{Duration, Time, Unit};
use crate::{Error, Result};

/// The zone with an IANA name such as `Europe/Berlin`, a fixed offset such as `+05:30`, or the machine's for `Local`.
///
/// # Errors
/// A script error that offers a close name.
pub fn zone(name: &str) -> Result<TimeZone> {
    if name.eq_ignore_ascii_case("UTC") {
        return Ok(TimeZone::UTC);
    }
    if name.eq_ignore_ascii_case("Local") {
        return Ok(TimeZone::system());
    }
    let found = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name);
    found.ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        let error = Error::script(format_args!("unknown time zone {}", super::Value::from(name).brief()));
        let known: Vec<_> = jiff::tz::db().available().map(|name| name.to_string()).collect();
        let city = |name: &str| name.rsplit('/').next().unwrap_or(name).replace(' ', "_").to_lowercase();
        match known.iter().find(|known| city(known) == city(name)) {
            Some(known) => error.with_hint(format_args!("did you mean `{known}`?")),
            None => error.with_hint("zones look like Europe/Berlin, UTC, +05:30 or Local").with_close_name(name, known),
        }
    })
}

/// A zone's wall clock. It remembers how long the present offset lasts, so most readings cost one comparison.
#[derive(Clone, Debug)]
pub struct Clock {
    zone: TimeZone,
    offset: Offset,
    /// The times at which `offset` holds.
    steady: Range<Time>,
}

impl Clock {
    /// The clock of `zone`.
    pub fn new(zone: TimeZone) -> Self {
        Self { zone, offset: Offset::UTC, steady: Time(0)..Time(0) }
    }

    /// Its zone.
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// How far it is ahead of UTC at `time`.
    #[inline]
    pub fn offset(&mut self, time: Time) -> Offset {
        if !self.steady.contains(&time) {
            self.look_up(time);
        }
        self.offset
    }

    /// What it shows at `time`, in whole seconds since it showed 1970.
    #[inline]
    pub fn seconds(&mut self, time: Time) -> i64 {
        time.0.div_euclid(Time::SECOND) + i64::from(self.offset(time).seconds())
    }

    /// The days from 1970-01-01 to the date that it shows at `time`.
    #[inline]
    pub fn day(&mut self, time: Time) -> i64 {
        self.seconds(time).div_euclid(SECONDS_A_DAY)
    }

    /// What it shows at `time`.
    #[inline]
    pub fn datetime(&mut self, time: Time) -> DateTime {
        self.offset(time).to_datetime(time.timestamp())
    }

    /// When the zone last changed its offset or its abbreviation, as of the latest reading.
    pub(crate) fn last_change(&self) -> Time {
        self.steady.start
    }

    #[cold]
    fn look_up(&mut self, time: Time) {
        let second = time.0.div_euclid(Time::SECOND);
        let start = self.zone.preceding(at_second(second + 1)).next().map(|change| change.timestamp().as_nanosecond());
        let end = self.zone.following(at_second(second)).next().map(|change| change.timestamp().as_nanosecond());
        self.offset = self.zone.to_offset(at_second(second));
        self.steady = saturate(start.unwrap_or(i128::MIN))..saturate(end.unwrap_or(i128::MAX));
    }

    fn nanos(&mut self, time: Time) -> i128 {
        i128::from(time.0) + i128::from(i64::from(self.offset(time).seconds()) * Time::SECOND)
    }

    /// Midnight, the first of two, or the moment at which the clock jumps past it.
    fn start_of(&self, day: i64) -> Time {
        let midnight = day * SECONDS_A_DAY;
        let under = |offset: Offset| at_second(midnight - i64::from(offset.seconds()));
        let start = match self.zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(at_second(midnight))).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => under(offset),
            AmbiguousOffset::Gap { before, after } => {
                self.zone.following(under(after)).next().map_or(under(before), |change| change.timestamp())
            }
        };
        saturate(start.as_nanosecond())
    }
}

/// The day of 1970-01-05, from which weeks are counted.
pub const FIRST_MONDAY: i64 = 4;

const SECONDS_A_DAY: i64 = Duration::DAY / Time::SECOND;

/// The date that many days after 1970-01-01.
pub(crate) fn date(day: i64) -> Date {
    Offset::UTC.to_datetime(at_second(day * SECONDS_A_DAY)).date()
}

/// Times and durations both stay within three centuries, so no edge comes near the end of jiff's range.
fn at_second(second: i64) -> Timestamp {
    Timestamp::from_second(second).expect("within jiff's range")
}

fn saturate(nanos: i128) -> Time {
    Time(nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

/// The edges of windows of one size, in one zone.
#[derive(Clone, Debug)]
pub struct Cuts {
    size: Size,
    clock: Clock,
}

#[derive(Clone, Copy, Debug)]
enum Size {
    Nanos(i64),
    Days { count: i32, from: i8 },
    Months(i64),
}

impl Cuts {
    /// Whole days, weeks, months and years follow the calendar. Any other size cuts where the wall clock is a multiple
    /// of it, or jumps over one.
    ///
    /// # Errors
    /// Unless `size` is above zero.
    pub fn new(size: Duration, zone: TimeZone) -> Result<Self> {
        let days = |nanos: i64, from: i64| Size::Days { count: (nanos / Duration::DAY) as i32, from: from as i8 };
        let size = match size {
            Duration::Exact(..=0, _) | Duration::Months(..=0) => {
                return Err(Error::script(format_args!("a window must be longer than zero, but this is {size}")));
            }
            Duration::Months(months) => Size::Months(months),
            Duration::Exact(nanos, Unit::Week) if nanos % (7 * Duration::DAY) == 0 => days(nanos, FIRST_MONDAY),
            Duration::Exact(nanos, Unit::Week | Unit::Day) if nanos % Duration::DAY == 0 => days(nanos, 0),
            Duration::Exact(nanos, _) => Size::Nanos(nanos),
        };
        Ok(Self { size, clock: Clock::new(zone) })
    }

    /// The window that holds `time`. An edge beyond the range of times is that range's end.
    #[inline]
    pub fn window(&mut self, time: Time) -> Range<Time> {
        match self.size {
            Size::Nanos(size) => {
                let window = self.ticks_around(time, size);
                let steady = &self.clock.steady;
                if steady.start <= window.start && window.end < steady.end {
                    return window;
                }
                self.start_across_changes(time, size)..self.end_across_changes(time, size)
            }
            Size::Days { count, from } => {
                let (count, from) = (i64::from(count), i64::from(from));
                let index = (self.clock.day(time) - from).div_euclid(count);
                self.dated_window(time, index, |index| index * count + from)
            }
            Size::Months(count) => {
                let today = date(self.clock.day(time));
                let month = i64::from(today.year() - 1970) * 12 + i64::from(today.month() - 1);
                self.dated_window(time, month.div_euclid(count), |index| first_day(index * count))
            }
        }
    }

    fn dated_window(&self, time: Time, index: i64, first_day: impl Fn(i64) -> i64) -> Range<Time> {
        let edge = |index| self.clock.start_of(first_day(index));
        match edge(index + 1) {
            // A clock that is set back across midnight shows the old date within the new window.
            end if end <= time && end < Time(i64::MAX) => end..edge(index + 2),
            end => edge(index)..end,
        }
    }

    /// The multiples of `size` on either side of `time`, as if the offset never changed.
    #[inline]
    fn ticks_around(&mut self, time: Time, size: i64) -> Range<Time> {
        let wall = self.clock.nanos(time);
        let past =
            i64::try_from(wall).map_or_else(|_| wall.rem_euclid(size.into()) as i64, |wall| wall.rem_euclid(size));
        Time(time.0.saturating_sub(past))..Time(time.0.saturating_add(size - past))
    }

    fn start_across_changes(&mut self, mut time: Time, size: i64) -> Time {
        loop {
            let (tick, change) = (self.ticks_around(time, size).start, self.clock.steady.start);
            if tick >= change || self.cuts_at(change, size) {
                return tick.max(change);
            }
            time = Time(change.0 - 1);
        }
    }

    fn end_across_changes(&mut self, mut time: Time, size: i64) -> Time {
        loop {
            let (tick, change) = (self.ticks_around(time, size).end, self.clock.steady.end);
            if tick < change || change == Time(i64::MAX) || self.cuts_at(change, size) {
                return tick.min(change);
            }
            time = change;
        }
    }

    /// Whether a change of offset lands on a multiple of `size`, or jumps over one.
    fn cuts_at(&mut self, change: Time, size: i64) -> bool {
        let (before, after, size) = (self.clock.nanos(Time(change.0 - 1)), self.clock.nanos(change), i128::from(size));
        after % size == 0 || before.div_euclid(size) != after.div_euclid(size)
    }
}

/// The day on which the month starts that is `month` months after January 1970.
fn first_day(month: i64) -> i64 {
    let first = jiff::civil::date(1970 + month.div_euclid(12) as i16, month.rem_euclid(12) as i8 + 1, 1);
    first.duration_since(date(0)).as_secs() / SECONDS_A_DAY
}
