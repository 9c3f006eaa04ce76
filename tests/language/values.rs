//! The caches and limits of the value transforms, which single cases do not reach.

use jiff::fmt::strtime;
use pipescript::data::calendar;
use pipescript::{Datapoint, Limits, TestCase, Time, Value};

fn numbered(values: impl IntoIterator<Item = impl Into<Value>>) -> Vec<Datapoint> {
    (1..).zip(values).map(|(t, d)| Datapoint::at(t, d)).collect()
}

#[test]
fn strftime_never_repeats_a_stale_text() {
    let zone = calendar::zone("Australia/Lord_Howe").unwrap();
    // Two hours on either side of a change by half an hour, and so across midnight, in uneven steps.
    let times = (0..400).map(|step| Time(1_712_404_800 * Time::SECOND + step * step * 130_000_000));
    for format in ["%F", "%F %z", "%p", "%I", "%H:%M", "%T", "%s", "%S%.f", "%3f"] {
        let text = |t: Time| strtime::format(format, &t.timestamp().to_zoned_datetime(zone.clone())).unwrap();
        let output: Vec<_> = times.clone().map(|t| Datapoint { t, d: text(t).into() }).collect();
        let script = format!("strftime('{format}', 'Australia/Lord_Howe')");
        TestCase { input: output.clone(), output, ..TestCase::new(script) }.run().unwrap();
    }
}

#[test]
fn rounding_agrees_with_the_decimal_digits() {
    let thousandths = (-3000..3000).chain(1_700_000_000_000..1_700_000_000_100i64);
    let input = numbered(thousandths.clone().map(|n| n as f64 / 1e3));
    let rounded = thousandths.map(|n| ((n + 5 * n.signum()) / 10) as f64 / 1e2);
    let output = numbered(rounded.map(|float| Value::from(float + 0.0).to_string()));
    TestCase { input, output, ..TestCase::new("round(2) | string") }.run().unwrap();
}

#[test]
fn rounding_far_from_the_point_gives_the_nearest_float() {
    for (digits, from, to) in [(30, 1.5e-30, 2e-30), (300, 1e-300, 1e-300), (-300, 2.6e300, 3e300), (40, 0.1, 0.1)] {
        let output = numbered([Value::from(to).to_string()]);
        TestCase { input: numbered([from]), output, ..TestCase::new(format!("round({digits}) | string")) }
            .run()
            .unwrap();
    }
}

#[test]
fn a_long_list_of_choices_is_searched_by_the_rules_of_equality() {
    let script = "in([0, 1, 2.5, '7', '08', 'a', 'NA', null, [1,], {a: 1}])";
    let data = serde_json::json!([5, -0.0, true, "2.50", 7, "7.0", 8, "a", "b", "", null, [1.0], [2], {"a": 1}]);
    let found = [false, true, true, true, true, false, true, true, false, false, true, true, false, true];
    let input = numbered(data.as_array().unwrap());
    TestCase { input, output: numbered(found), ..TestCase::new(script) }.run().unwrap();
}

#[test]
fn sentiment_is_the_same_for_new_and_known_words() {
    let input = numbered(["GOOD", "good Good", "n00b", "good2", "Bad good bad", "xyzzy"]);
    TestCase { input, output: numbered([0.6, 0.6, -0.4, 0.0, -0.2, 0.0]), ..TestCase::new("sentiment") }.run().unwrap();
}

#[test]
fn regular_expressions_are_limited_together() {
    let compile = |count: usize| pipescript::Script::compile(&vec!["regex('a')"; count].join(" | "));
    assert!(compile(100).is_ok());
    assert!(compile(8193).err().unwrap().message().contains("limit of 128 MiB"));
}

#[test]
fn values_that_grow_stop_at_the_limit() {
    let text = "\"".repeat(600);
    for script in ["replace('', $$)", "split('')", "[1, 2, 3]:join($$)", "tojson", "capture('(?<a>(?<b>.*))')"] {
        let mut case = TestCase::new(script.replace("$$", &format!("'{text}'")));
        (case.input, case.error) = (numbered([&*text]), Some("limit of 1000 bytes".into()));
        case.options.limits = Limits { value_bytes: 1000, ..Limits::default() };
        case.run().unwrap();
    }
}
