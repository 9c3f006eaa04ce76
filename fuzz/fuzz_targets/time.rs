//! Times: no panic, and jiff's reading wherever both have one. A second line is a pattern for the first.

#![no_main]

use jiff::tz::TimeZone;
use pipescript::Value;
use pipescript::data::dates::{self, Pattern};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let zone = TimeZone::get("Europe/Berlin").unwrap();
    if let Some((text, pattern)) = text.split_once('\n') {
        Pattern::new(pattern).and_then(|pattern| pattern.parse(text, &zone)).ok();
    }
    Value::from(text).to_time(&zone).ok();
    if let (Ok(ours), Ok(theirs)) = (dates::parse(text, &zone), text.parse::<jiff::Timestamp>()) {
        assert_eq!(ours.timestamp(), theirs);
    }
});
