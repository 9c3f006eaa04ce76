//! Finding the time field, and reading its spellings.

use jiff::tz::TimeZone;
use pipescript::Time;
use pipescript::data::dates::{self, Pattern};
use pipescript::formats::read::TimeUnit;
use proptest::prelude::*;

use crate::support::{for_all, options, read, read_with};

fn times(outputs: Vec<String>) -> Vec<String> {
    outputs.iter().map(|line| line.split(' ').next().unwrap().into()).collect()
}

#[test]
fn every_spelling_gives_the_same_time() {
    for text in [
        "2024-03-21T14:30:00Z",
        "2024-03-21 14:30",
        "2024-03-21t14:30:00.000z",
        "2024-03-21T20:00:00+05:30",
        "2024-03-21T09:30-0500",
        "2024-03-21 15:30:00+01",
        "2024-03-21 14:30:00,000",
        "2024-03-21 14:30:00 +0000 UTC",
        "20240321T143000Z",
        "2024-03-21T15:30:00.25+01:00:00.25",
        "2024-03-21T15:30[Europe/Rome]",
        "2024/03/21 14:30",
        "21.3.2024 14:30",
        "21/03/2024 14:30",
        "3/21/2024 2:30 PM",
        "March 21st, 2024 at 2:30pm",
        "21-Mar-24 14:30",
        "Thu, 21 Mar 2024 09:30:00 EST",
        "Thu Mar 21 14:30:00 UTC 2024",
        "[21/Mar/2024:07:30:00 -0700]",
        "Thu Mar 21 2024 15:30:00 GMT+0100 (Central European Standard Time)",
    ] {
        assert_eq!(dates::parse(text, &TimeZone::UTC).unwrap().to_string(), "1711031400", "{text}");
    }
}

#[test]
fn what_is_no_single_time_is_refused() {
    for (text, why) in [
        ("03/04/2024", "day or the month"),
        ("03/04/24", "year"),
        ("2023-02-29", "does not exist"),
        ("2024-03-01T25:00:00Z", "does not exist"),
        ("2024-03-01 10:00 IST", "zone"),
        ("2300-01-01", "out of range"),
        ("May 5", "expected a time"),
        ("10.0.0.1", "expected a time"),
    ] {
        assert!(dates::parse(text, &TimeZone::UTC).unwrap_err().to_string().contains(why), "{text}");
    }
}

#[test]
fn rfc_3339_is_read_as_jiff_reads_it() {
    for_all(3000, (any::<i64>(), -23 * 60..23 * 60, 0..10usize), |(nanos, minutes, places)| {
        let offset = jiff::tz::Offset::from_seconds(minutes * 60).unwrap();
        let text = format!("{:.places$}", Time(nanos / 2).timestamp().display_with_offset(offset));
        assert_eq!(dates::parse(&text, &TimeZone::UTC).unwrap().timestamp(), text.parse().unwrap(), "{text}");
    });
}

#[test]
fn patterns_fill_in_what_they_leave_out() {
    let parse = |pattern, text| Pattern::new(pattern)?.parse(text, &TimeZone::UTC).map(|time| time.to_string());
    assert_eq!(parse("%H:%M", "01:00").unwrap(), "3600");
    assert_eq!(parse("%Y-%m", "1970-02").unwrap(), "2678400");
    assert_eq!(parse("%s%.f", "12.5").unwrap(), "12.5");
    assert_eq!(parse("%d/%m/%y %H:%M %z", "02/01/70 01:00 +0100").unwrap(), "86400");
    assert!(parse("%Y", "1970 and more").is_err());
    assert!(Pattern::new("yyyy-MM-dd").is_err() && Pattern::new("%K").is_err());
}

#[test]
fn the_time_field_is_found() {
    for (text, time) in [
        (r#"{"t":21.5,"TS":1700000000}"#, "1700000000"),
        (r#"{"born":"2000-01-01","created_at":"1970-01-02"}"#, "86400"),
        (r#"{"time":"soon","version":"1.2.10","when":"1970-01-02"}"#, "86400"),
        (r#"{"time":5,"v":1}"#, "5"),
        (r#"{"ts":"1700000000.123456789"}"#, "1700000000.123456789"),
        (r#"{"ts":1700000000123.5}"#, "1700000000.1235"),
        (r#"{"ts":1700000000123456}"#, "1700000000.123456"),
        (r#"{"ts":1700000000123456789}"#, "1700000000.123456789"),
        (r#"{"ts":1.7e9}"#, "1700000000"),
        ("Time,Date\n06:30,1970-01-02\n", "109800"),
        ("Datum;Uhrzeit\n2.1.1970;06:30:00\n", "109800"),
        ("date,duration\n1970-01-02,06:30\n", "86400"),
        ("date,v\n19700102,1\n", "86400"),
        ("id,v\n1700000000,1\n", "0"),
    ] {
        assert_eq!(times(read("$", text).ok()), [time], "{text}");
    }
}

#[test]
fn options_name_the_field_and_its_spelling() {
    let nested =
        options(|options| (options.timestamp, options.time_unit) = (Some("meta.at".into()), Some(TimeUnit::Ms)));
    assert_eq!(read_with(".v", r#"{"meta":{"at":1500},"v":1}"#, &nested).ok(), ["1.5 1"]);
    read_with(".v", r#"{"met":1}"#, &nested).fails(&["no field `meta.at`", "`met`"]);
    let spelled = options(|options| options.time_format = Some("%m/%d/%y".into()));
    assert_eq!(read_with(".v", "date,time,v\n01/02/70,00:01,1\n", &spelled).ok(), ["86460 1"]);
    read_with(".v", "date,v\n1970-01-02,1\n", &spelled).fails(&["%m/%d/%y", "line 2"]);
    assert_eq!(read_with(".v", "ts,v\nnever,1\n", &options(|options| options.notimestamp = true)).ok(), ["0 1"]);
}

#[test]
fn the_first_thousand_records_prove_the_order_of_day_and_month() {
    let table = |doubtful| format!("date,v\n{}01/13/1970,1\n", "01/02/1970,1\n".repeat(doubtful));
    assert_eq!(read(".v", table(999)).ok()[0], "86400 1");
    read(".v", table(1000)).fails(&["--time-format", "line 2"]);
}

#[test]
fn every_record_needs_its_time() {
    let text = "ts,v\n,1\n1700000000,2\nnever,3\n";
    read(".v", text).fails(&["has no time", "line 2"]);
    assert_eq!(read_with(".v", text, &options(|options| options.skip_bad = true)).ok(), ["1700000000 2"]);
    read(".v", "date,v\n45355,1\n").fails(&["spreadsheet", "--time-unit"]);
    read("dt", "a,b\n1,2\n").fails(&["--timestamp", "`a`, `b`"]);
    assert_eq!(read("at(.a) | t", "a,b\n1,2\n").ok(), ["1 1"]);
}

#[test]
fn a_repeated_local_time_keeps_the_stream_in_order() {
    let berlin = options(|options| options.zone = TimeZone::get("Europe/Berlin").unwrap());
    let minutes = |clocks: &str| {
        let rows = String::from_iter(clocks.split(' ').map(|clock| format!("2024-10-27 {clock},1\n")));
        let seconds = times(read_with(".v", format!("time,v\n{rows}"), &berlin).ok());
        Vec::from_iter(seconds.iter().map(|time| (time.parse::<i64>().unwrap() - 1_729_987_200) / 60))
    };
    assert_eq!(minutes("01:30 02:00 02:30 02:00 02:30 03:00"), [-30, 0, 30, 60, 90, 120]);
    assert_eq!(minutes("00:00 01:00 02:00 02:00 03:00"), [-120, -60, 0, 60, 120]);
    assert_eq!(minutes("01:30 01:30 02:30 02:30"), [-30, -30, 30, 30]);
    assert_eq!(minutes("03:30 03:00 02:30 02:00 02:30 02:00 01:30"), [150, 120, 90, 60, 30, 0, -30]);
}
