//! What the clock and the calendar show at a datapoint's time.

use jiff::civil::Date;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;

use super::{Answer, on_text};
use crate::data::calendar::{self, Clock, FIRST_MONDAY};
use crate::data::dates::Pattern;
use crate::data::{Duration, Text, Time, Types, Value};
use crate::engine::{Arguments, Row};
use crate::{Argument, Error, Result, Transform};

/// The examples' input: 2024-03-04, a Monday, at 23:30 UTC.
const MONDAY_NIGHT: &str = r#"[{"t": 1709595000, "d": 0}]"#;

pub fn transforms() -> Vec<Transform> {
    let hour = |clock: &mut Clock, time| clock.seconds(time).div_euclid(3600);
    let months = |date: Date| 12 * (i64::from(date.year()) - 1970) + i64::from(date.month());
    vec![
        of_clock(
            "hour",
            "The hours on the clock since 1970, a different number for each hour. For 0 to 23 there is `dayhour`.",
            hour,
        )
        .keywords(&["hourly"])
        .example("hour", MONDAY_NIGHT, "[474887]"),
        of_clock("day", "The days since 1970-01-01.", Clock::day).keywords(&["daily", "date"]).example(
            r#"[day, day("Asia/Tokyo")]"#,
            MONDAY_NIGHT,
            "[[19786, 19787]]",
        ),
        of_clock("week", "The weeks since Monday 1970-01-05.", |clock, time| {
            (clock.day(time) - FIRST_MONDAY).div_euclid(7)
        })
        .keywords(&["weekly"])
        .example("week", MONDAY_NIGHT, "[2826]"),
        of_date(
            "month",
            "The number of the month, where January 1970 is 1 and January 1971 is 13.",
            Types::NUMBER,
            move |date| months(date).into(),
        )
        .keywords(&["monthly"])
        .example("month", MONDAY_NIGHT, "[651]"),
        of_date("year", "The year.", Types::NUMBER, |date| i64::from(date.year()).into())
            .keywords(&["yearly", "annual"])
            .example("year", MONDAY_NIGHT, "[2024]"),
        of_clock("dayhour", "The hour of the day, from 0 to 23.", move |clock, time| hour(clock, time).rem_euclid(24))
            .keywords(&["clock", "night"])
            .example(r#"[dayhour, dayhour("America/Chicago")]"#, MONDAY_NIGHT, "[[23, 17]]"),
        of_date("weekday", "The English name of the day of the week.", Types::STRING, |date| {
            const NAMES: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
            NAMES[date.weekday().to_monday_zero_offset() as usize].into()
        })
        .keywords(&["dayofweek", "weekend"])
        .example("weekday", MONDAY_NIGHT, r#"["Monday"]"#),
        of_date("monthday", "The day of the month, from 1 to 31.", Types::NUMBER, |date| i64::from(date.day()).into())
            .keywords(&["dayofmonth"])
            .example("monthday", MONDAY_NIGHT, "[4]"),
        of_date("yearday", "The day of the year, from 1 to 366.", Types::NUMBER, |date| {
            i64::from(date.day_of_year()).into()
        })
        .keywords(&["dayofyear", "ordinal"])
        .example("yearday", MONDAY_NIGHT, "[64]"),
        of_date("yearmonth", "The English name of the month.", Types::STRING, |date| {
            #[rustfmt::skip]
            const NAMES: [&str; 12] = [
                "January", "February", "March", "April", "May", "June",
                "July", "August", "September", "October", "November", "December",
            ];
            NAMES[date.month() as usize - 1].into()
        })
        .keywords(&["monthname", "season"])
        .example("yearmonth", MONDAY_NIGHT, r#"["March"]"#),
        of_time(
            Transform::scalar(
                "strftime",
                "The datapoint's time as text, in a format with directives such as `%Y`, `%m`, `%d`, `%H`, `%M`, `%S`, \
             `%.3f` and `%z`.",
                strftime,
            )
            .argument(Argument::constant("format")),
            Types::STRING,
        )
        .keywords(&["format", "date", "iso"])
        .example(r#"strftime("%a %d %b, %H:%M", "Europe/Paris")"#, MONDAY_NIGHT, r#"["Tue 05 Mar, 00:30"]"#),
        Transform::scalar(
            "strptime",
            "The unix seconds of a date text, which is read by a format like that of `strftime`. Empty text gives \
             `null`.",
            strptime,
        )
        .argument(Argument::constant("format"))
        .argument(zone())
        .types(Types::SCALAR, Types::NUMBER.or_null())
        .keywords(&["parse", "date", "timestamp"])
        .example(r#"strptime("%d.%m.%Y %H:%M")"#, r#"["04.03.2024 23:30"]"#, "[1709595000]"),
    ]
}

fn zone() -> Argument {
    Argument::constant("zone").optional()
}

fn of_time(transform: Transform, gives: Types) -> Transform {
    transform.argument(zone()).types(Types::ANY, gives).ignores_data().reads_time()
}

fn of_clock(
    name: &'static str,
    description: &'static str,
    read: impl Fn(&mut Clock, Time) -> i64 + Copy + Send + Sync + 'static,
) -> Transform {
    let generator = move |args: &mut Arguments| {
        let mut clock = Clock::new(args.zone(0)?);
        Ok(move |row: &mut Row| Ok(read(&mut clock, row.time)))
    };
    of_time(Transform::scalar(name, description, generator), Types::NUMBER)
}

/// A transform of the date, which is worked out only when the day changes.
fn of_date(
    name: &'static str,
    description: &'static str,
    gives: Types,
    read: impl Fn(Date) -> Value + Copy + Send + Sync + 'static,
) -> Transform {
    let generator = move |args: &mut Arguments| {
        let (mut clock, mut latest) = (Clock::new(args.zone(0)?), (i64::MIN, Value::Null));
        Ok(move |row: &mut Row| {
            let day = clock.day(row.time);
            if day != latest.0 {
                latest = (day, read(calendar::date(day)));
            }
            Ok(latest.1.clone())
        })
    };
    of_time(Transform::scalar(name, description, generator), gives)
}

fn strftime(args: &mut Arguments) -> Result<impl Answer<Text> + use<>> {
    let (format, mut clock, mut buffer) = (args.text(0)?, Clock::new(args.zone(1)?), String::new());
    let mut write = move |time: Time, zone: &TimeZone| {
        let parts = BrokenDownTime::from(&time.timestamp().to_zoned_datetime(zone.clone()));
        buffer.clear();
        let written = parts.format_with_config(&Config::new().custom(PosixCustom::new()), format.as_str(), &mut buffer);
        written.map(|()| Text::new(&buffer)).map_err(|error| Error::data(format_args!("invalid time format: {error}")))
    };
    let midnight = args.convert(0, |_| write(Time(0), &TimeZone::UTC))?;
    // The text is kept for as long as the format cannot show a difference: a day, an hour, a minute or a second.
    let units = [Duration::DAY / Time::SECOND, 3600, 60, 1].into_iter();
    let steady = |unit: &i64| write(Time(unit * Time::SECOND - 1), &TimeZone::UTC).is_ok_and(|text| text == midnight);
    let unit = units.filter(steady).max();
    let mut latest = (None, midnight);
    Ok(move |row: &mut Row| {
        let period = unit.map(|unit| (clock.seconds(row.time).div_euclid(unit), clock.last_change()));
        if period.is_none() || period != latest.0 {
            latest = (period, write(row.time, clock.zone())?);
        }
        Ok(latest.1.clone())
    })
}

fn strptime(args: &mut Arguments) -> Result<impl Answer<Option<Value>> + use<>> {
    let (format, zone) = (args.text(0)?, args.zone(1)?);
    let pattern = args.convert(0, |_| Pattern::new(&format))?;
    Ok(on_text(
        move |text, _| if text.is_empty() { Ok(Value::Null) } else { pattern.parse(text, &zone).map(Time::to_value) },
    ))
}
