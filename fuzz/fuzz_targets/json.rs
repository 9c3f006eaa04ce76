//! JSON: no panic, the same result in any blocks, and serde_json's verdict.

#![no_main]

use pipescript::formats::Format;
use pipescript::{Limits, Value};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    pipescript_fuzz::read_both_ways(bytes, Format::Json);
    let Ok(text) = str::from_utf8(bytes) else { return };
    let ours = Value::from_json(text, &Limits::default());
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(theirs) => assert!(ours.unwrap().is_close_to(&theirs.into())),
        Err(error) => {
            let is_limit = ["out of range", "recursion limit"].iter().any(|it| error.to_string().contains(it));
            assert!(ours.is_err() || is_limit || text.contains("NaN") || text.contains("Infinity"));
        }
    }
});
