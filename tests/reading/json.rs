//! The JSON scanner, held to serde_json.

use pipescript::formats::Format;
use pipescript::{Limits, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value as Json;

use crate::support::{bytes, damaged, for_all, options, read, read_with, run_on};

fn joined(pieces: &'static [&'static str], len: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    vec(select(pieces), len).prop_map(|pieces| pieces.concat())
}

fn number() -> impl Strategy<Value = String> {
    const DIGITS: &[&str] = &["0", "1", "2", "5", "7", "9", "9999", "0000"];
    let whole = prop_oneof![Just("0".to_owned()), (1..10, joined(DIGITS, 0..8)).prop_map(|(a, b)| format!("{a}{b}"))];
    let fraction = prop_oneof![Just(String::new()), joined(DIGITS, 1..8).prop_map(|digits| format!(".{digits}"))];
    (select(&["", "-"][..]), whole, fraction, select(&["", "", "", "e5", "E-12", "e+3", "e-320"][..]))
        .prop_map(|(sign, whole, fraction, exponent)| format!("{sign}{whole}{fraction}{exponent}"))
}

fn string() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "a",
        "é",
        "😀",
        "\\n",
        "\\\"",
        "\\\\",
        "\\/",
        "\\u00e9",
        "\\ud83d\\ude00",
        "},{",
        " ",
        "sixteen letters.",
        ":",
    ];
    joined(PIECES, 0..6).prop_map(|inside| format!("\"{inside}\""))
}

fn object(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let key = select(&["a", "a", "b", "b", "c", "\\u0061", "", "a key that is longer than two registers"][..]);
    (vec((key, value), 0..5), select(&["", "", " ", "\n  "][..])).prop_map(|(members, space)| {
        let members = Vec::from_iter(members.iter().map(|(key, value)| format!("{space}\"{key}\":{space}{value}")));
        format!("{{{}{space}}}", members.join(","))
    })
}

fn value() -> impl Strategy<Value = String> {
    let word = select(&["true", "false", "null"][..]).prop_map(String::from);
    prop_oneof![number(), string(), word].prop_recursive(3, 12, 3, |inner| {
        prop_oneof![object(inner.clone()), vec(inner, 0..4).prop_map(|items| format!("[{}]", items.join(", ")))]
    })
}

/// Records that repeat their shapes, in a row or in an array.
pub fn records() -> impl Strategy<Value = String> {
    let layouts = &[("", "\n", "\n"), ("", " ", ""), ("[", ",", "]"), ("[\n", ",\n", "\n]\n")][..];
    (vec(object(value()), 1..4), vec(0..6usize, 1..30), select(layouts)).prop_map(
        |(pool, picks, (open, gap, close))| {
            let records = Vec::from_iter(picks.iter().map(|pick| pool.get(*pick).unwrap_or(&pool[0]).as_str()));
            format!("{open}{}{close}", records.join(gap))
        },
    )
}

/// Numbers as floats, since serde_json has no longer ones, and keys in their order.
fn comparable(json: &Json) -> String {
    match json {
        Json::Number(number) => format!("{:?}", number.as_f64().unwrap() + 0.0),
        Json::Array(items) => format!("{:?}", Vec::from_iter(items.iter().map(comparable))),
        Json::Object(fields) => {
            format!("{{{:?}}}", Vec::from_iter(fields.iter().map(|(key, value)| (key, comparable(value)))))
        }
        other => other.to_string(),
    }
}

#[test]
fn values_and_refusals_are_those_of_serde_json() {
    for_all(4000, damaged(value()), |bytes| {
        let Ok(text) = String::from_utf8(bytes) else { return };
        let ours = Value::from_json(&text, &Limits::default());
        match serde_json::from_str::<Json>(&text) {
            Ok(theirs) => assert_eq!(comparable(&(&ours.unwrap()).into()), comparable(&theirs)),
            Err(error) => assert!(ours.is_err() || error.to_string().contains("out of range"), "{error}"),
        }
    });
}

#[test]
fn records_and_their_fields_are_those_of_serde_json() {
    let options = options(|options| options.format = Some(Format::Json));
    for_all(120, damaged(records()), |bytes| {
        let values: Result<Vec<Json>, _> = serde_json::Deserializer::from_slice(&bytes).into_iter().collect();
        let records = match values.as_deref() {
            Ok([Json::Array(items)]) => Some(items.clone()),
            Ok(values) if values.iter().all(Json::is_object) => Some(values.to_vec()),
            Err(error) if !error.to_string().contains("out of range") && !bytes.contains(&0xef) => None,
            _ => return,
        };
        for (script, pointer) in [("$", ""), (".a", "/a"), (".b.a", "/b/a"), ("if .c == null | $", "")] {
            let seen = read_with(script, &bytes, &options);
            let Some(records) = &records else {
                assert!(seen.error.is_some(), "{script} accepts it");
                continue;
            };
            let parents =
                records.iter().flat_map(|record| [Some(record), record.get("b").filter(|_| pointer == "/b/a")]);
            if parents.flatten().any(|parent| !parent.is_object() && !parent.is_null()) {
                continue;
            }
            let kept = records.iter().filter(|record| !script.starts_with("if") || record["c"].is_null());
            let expected =
                Vec::from_iter(kept.map(|record| comparable(record.pointer(pointer).unwrap_or(&Json::Null))));
            let got =
                Vec::from_iter(seen.ok().iter().map(|line| comparable(&serde_json::from_str(&line[2..]).unwrap())));
            assert_eq!(got, expected, "{script}");
        }
    });
}

#[test]
fn nested_fields_are_those_of_the_whole_record() {
    let innermost = object(number());
    let inner = object(prop_oneof![6 => innermost.boxed(), 1 => Just("null".to_owned()).boxed()]);
    let record = vec(inner, 1..3).prop_map(|all| format!("{{\"a\":{}}}\n", all.join(",\"x\":{\"a\":1},\"a\":")));
    for_all(150, (vec(record, 1..3), 1..8usize), |(records, copies)| {
        let (text, fields) = (records.concat().repeat(copies), "[.a.a.a, .a.a.b, .a.b, .a.c.a]");
        assert_eq!(read(fields, &text).ok(), read(&format!("[$, 0] | $(0) | {fields}"), &text).ok());
    });
}

#[test]
fn a_null_is_not_taken_for_an_object_without_the_field() {
    let text = "{\"o\":{\"x\":1}}\n{\"o\":null}\n{}\n";
    assert_eq!(read(".o | pick(\"x\")", text).ok(), ["0 {\"x\":1}", "0 null", "0 null"]);
}

#[test]
fn numbers_keep_their_value_however_long() {
    for number in [
        "9007199254740993",
        "-9223372036854775808",
        "18446744073709551616",
        "0.12345678901234567891",
        "1e400",
        "1e-400",
    ] {
        assert_eq!(read("$", format!("{number}\n")).ok(), [format!("0 {number}")]);
    }
    assert_eq!(
        read("$", "[2.50, 1e2, 0.30000000000000004, 1.00000000000000000000]").ok(),
        ["0 2.5", "0 100", "0 0.30000000000000004", "0 1"]
    );
}

#[test]
fn what_python_writes_for_no_number_is_null() {
    assert_eq!(
        read("$", r#"{"a": [NaN, Infinity, -Infinity], "b": -Infinity}"#).ok(),
        [r#"0 {"a":[null,null,null],"b":null}"#]
    );
}

#[test]
fn datapoints_are_told_from_records() {
    assert_eq!(read("$", r#"[{"d":5,"t":1,"o":"me","dt":3},{"t":2}]"#).ok(), ["1 5", "2 null"]);
    assert_eq!(read("$", r#"{"t":1,"d":5,"x":0}"#).ok(), [r#"1 {"t":1,"d":5,"x":0}"#]);
    let stranger = "{\"t\":1,\"d\":5}\n{\"t\":2,\"d\":6,\"x\":0}\n";
    assert_eq!(read("$", stranger).fails(&["`x`", "--records", "line 2"]), ["1 5"]);
    assert_eq!(read_with(".d", stranger, &options(|options| options.records = true)).ok(), ["1 5", "2 6"]);
}

#[test]
fn arrays_are_unpacked_unless_each_line_has_one() {
    assert_eq!(read("$", "[[1,2],[3]]\n").ok(), ["0 [1,2]", "0 [3]"]);
    assert_eq!(read("$", "[1,2]\n[3]\n").ok(), ["0 [1,2]", "0 [3]"]);
    assert_eq!(read(".a", "[{\"a\":1}]\n[{\"a\":2}]\n").ok(), ["0 1", "0 2"]);
    let named = |text| run_on("$", vec![bytes("a.jsonl", text)], &options(|_| {}), 1).ok();
    assert_eq!(named("[1,2]\n"), ["0 [1,2]"]);
    assert_eq!(named("[{},{}]\n"), ["0 {}", "0 {}"]);
    assert_eq!(named("[{}]\n[{}]\n"), ["0 [{}]", "0 [{}]"]);
    assert_eq!(read("$", " [ ] ").ok(), [""; 0]);
}

#[test]
fn errors_name_the_line_or_the_item() {
    read("$", "{\"a\":1}\n\n{\"a\":\n{\"a\":3}\n{\"a\":4}\n").fails(&["middle of a value", "in, line 3"]);
    read("$", "[\n {\n  \"a\": 1\n },\n {\n  \"a\": oops\n }\n]").fails(&["oops", "in, line 6"]);
    read("$ * 2", "[1,2,\"x\"]").fails(&["in, line 1, item 3"]);
    read(".a * 2", "{\n\"a\":1\n}\n{\n\"a\":1\n}\n{\n\"a\":\"x\"\n}\n").fails(&["in, line 7"]);
    read(".a", b"{\"a\":1}\n{\"a\":1,\"b\":\"\xe9\"}\n").fails(&["--encoding", "in, line 2"]);
    assert_eq!(read("$", "[1,2,]").fails(&["expected a value"]), ["0 1", "0 2"]);
}

#[test]
fn a_field_that_no_record_has_is_noted() {
    let notes = |script, text| read(script, text).notes.concat();
    assert!(notes(".tmep", "{\"temp\":1}\n").contains("did you mean `temp`"));
    assert!(notes("if .tmep > 1", r#"{"t":1,"d":{"temp":1}}"#).contains("`tmep`"));
    assert_eq!(notes(".b", "{\"a\":1}\n{\"a\":1}\n{\"b\":null}\n"), "");
    assert_eq!(notes(".b", r#"{"t":1,"d":{"a":1}} {"t":1,"d":{"b":null}}"#), "");
}

#[test]
fn a_line_that_only_starts_with_numbers_is_skipped_wherever_a_block_ends() {
    let text = "1\n".repeat(40) + "678 901234000.x\n2 3\n";
    for block_bytes in 1..100 {
        let options = options(|it| (it.format, it.skip_bad, it.block_bytes) = (Some(Format::Json), true, block_bytes));
        assert_eq!(run_on("sum | if last", vec![bytes("in", &text)], &options, 1).ok(), ["0 45"], "{block_bytes}");
    }
}
