//! Whole columns give what their cells would give one by one.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, DictionaryArray, Float64Array, Int64Array, RecordBatch, StringArray, TimestampMillisecondArray,
};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use pipescript::formats::arrow::open_table;
use pipescript::formats::read::{Input, ReadOptions};
use pipescript::{Datapoint, Limits, Script, Value};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{bytes, for_all, read, run_on};

#[test]
fn cells_that_look_like_numbers_are_typed_as_they_are_alone() {
    let cell = prop_oneof![
        4 => "-?[1-9][0-9]{0,2}\\.[0-9]{1,4}",
        2 => "-?[0-9]{1,20}",
        2 => "-?[0-9]{0,12}\\.[0-9]{0,12}",
        1 => "[-0-9.e:/é+]{0,22}",
    ];
    for_all(300, vec(cell, 1..100), |cells| {
        let text =
            String::from_iter(["v,n\n".into()].into_iter().chain(cells.iter().map(|cell| format!("{cell},1\n"))));
        let options = ReadOptions { notimestamp: true, delimiter: Some(','), ..ReadOptions::default() };
        let expected = Vec::from_iter(cells.iter().map(|cell| format!("0 {}", Value::from_cell(cell))));
        assert_eq!(run_on(".v", vec![bytes("in", text)], &options, 1).ok(), expected);
    });
}

#[test]
fn cells_that_look_like_words_are_typed_as_they_are_alone() {
    let truths = || vec("true|false|TRUE|False", 4..40);
    let words =
        vec(prop_oneof![4 => "[a-zé][a-z é:0-9]{0,16}[a-zé]", 1 => "true|FALSE|truest|fals|1e5|10-3|-|"], 1..100);
    for_all(
        200,
        prop_oneof![truths(), (truths(), words.clone()).prop_map(|it| [it.0, it.1].concat()), words],
        |cells| {
            let values = Vec::from_iter(cells.iter().map(|cell| Value::from_cell(cell)));
            let expected = Vec::from_iter(values.iter().map(|value| format!("0 {value}")));
            let table =
                String::from_iter(["v,n\n".into()].into_iter().chain(cells.iter().map(|cell| format!("{cell},1\n"))));
            let records =
                String::from_iter(values.iter().map(|value| format!("{{\"v\":{value}}}\n").replace("bé", "b\\u00e9")));
            for text in [table, records] {
                let options = ReadOptions { notimestamp: true, ..ReadOptions::default() };
                assert_eq!(run_on(".v", vec![bytes("in", text)], &options, 1).ok(), expected);
            }
        },
    );
}

#[test]
fn long_columns_give_what_single_rows_give() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut record = |row: usize| {
        let float = if random.u8(..20) == 0 { "null".into() } else { format!("{:.2}", random.f64() * 40.0 - 9.0) };
        let text = ["pump one has stopped", "Ölstand zu niedrig!", "ok", "pump two has stopped"][random.usize(..4)];
        let text = if row == 2200 { Value::Null } else { text.into() };
        format!("{{\"v\":{float},\"n\":{},\"b\":{},\"s\":{text}}}\n", random.i8(-3..9), random.bool())
    };
    let records = Vec::from_iter((0..2500).map(&mut record));
    for script in [
        "if .v > prev:.v and .v > next:.v",
        "[.n | prev(3), .v | next(2), .b | next, .s | prev, .v | prev(2000), last]",
        "by(i > 1500, .v - (.v | next(70)))",
        "{a: .v:floor, b: .v:round(1), c: .v:sqrt, d: .v:bucket(0.1), e: .n * 3, f: .n / 2, g: .n % (.n - 1), h: .n ^ 40}",
        ".s | [upper, length, startswith(\"pump\"), replace(\"p\", \"pp\"), split(\" \"), capture(\"pump (?<n>\\w+)\")]",
        "if .s != null | .s + \"/\" + .s:lower",
        "map(.s, map([.n, .b], count))",
        "sort(.v) | take(5)",
    ] {
        let (mut alone, mut expected) = (Script::compile(script).unwrap(), Vec::new());
        for record in &records {
            expected
                .extend(alone.feed(Datapoint::at(0, Value::from_json(record, &Limits::default()).unwrap())).unwrap());
        }
        expected.extend(alone.end().unwrap());
        let expected = Vec::from_iter(expected.iter().map(|output| format!("0 {}", output.d)));
        assert!(
            run_on(script, vec![bytes("in", records.concat())], &ReadOptions::default(), 1).ok() == expected,
            "{script}"
        );
    }
}

#[test]
fn operators_on_columns_of_numbers_agree_with_those_on_values() {
    let number = || prop_oneof!["-?[0-9]\\.[0-9]", "-?[0-3]", "900719925474099[1-5]", "0\\.0"];
    for_all(60, vec((number(), number()), 1..4), |pairs| {
        let records = Vec::from_iter(pairs.iter().map(|(a, b)| format!("{{\"a\":{a},\"b\":{b}}}\n")));
        let values = records.iter().map(|record| Value::from_json(record, &Limits::default()).unwrap());
        let points = Vec::from_iter(values.map(|value| Datapoint::at(0, value)));
        for operator in ["+", "-", "*", "/", "%", "^", "<", "<=", ">", ">="] {
            let script =
                format!("[.a {operator} .b, .a {operator} 2, 0.5 {operator} .b, 1 / (.a / .b) {operator} -.a]");
            assert_eq!(read(&script, records.concat()).ok(), on_values(&script, &points), "{script}");
        }
    });
}

#[test]
fn keys_of_several_parts_group_as_their_json_does() {
    let part = || proptest::sample::select(&["1", "1.0", "\"1\"", "0.0", "-0.0", "0", "null", "true", "[1]", "1.5"]);
    for_all(100, vec((part(), part()), 1..40), |pairs| {
        let text = String::from_iter(pairs.iter().map(|(a, b)| format!("{{\"a\":{a},\"b\":{b}}}\n")));
        for key in ["[.a, .b]", "{a: .a, b: .b}", "$", "[.b, 1]"] {
            let counts = |key: &str| read(&format!("window(15, map({key}, count))"), text.clone()).ok();
            assert_eq!(counts(key), counts(&format!("{key} | tojson")), "{key}");
        }
    });
}

fn on_values(script: &str, points: &[Datapoint]) -> Vec<String> {
    let mut script = Script::compile(script).unwrap();
    script.run(points.to_vec()).map(Result::unwrap).map(|output| format!("{} {}", output.t, output.d)).collect()
}

/// A table of 20,000 rows, and the same as datapoints.
fn table() -> (RecordBatch, Vec<Datapoint>) {
    let mut random = fastrand::Rng::with_seed(3);
    let mut reading = |row: i64| match random.u8(..100) {
        _ if (7000..9500).contains(&row) => f64::NAN,
        0 => f64::INFINITY,
        _ => f64::from(random.i32(-500..500)) / 100.0,
    };
    let (rows, labels) = (0..20_000, [Some("a"), None, Some("a label that is not short")]);
    let floats = Vec::from_iter(rows.clone().map(&mut reading));
    let label = |row: i64| labels[(row * row / 7) as usize % 3];
    let times = TimestampMillisecondArray::from_iter_values(rows.clone().map(|row| row * 3000)).with_timezone_utc();
    let columns: [(&str, ArrayRef); 5] = [
        ("time", Arc::new(times)),
        ("k", Arc::new(rows.clone().map(label).collect::<DictionaryArray<Int32Type>>())),
        ("v", Arc::new(Float64Array::from_iter(floats.iter().map(|&it| Some(it).filter(|it| *it != 1.0))))),
        ("s", Arc::new(StringArray::from_iter_values(rows.clone().map(|row| format!("t{}", row % 11))))),
        ("n", Arc::new(Int64Array::from_iter_values(rows.clone()))),
    ];
    let point = |row: i64| {
        let v = Some(floats[row as usize]).filter(|it| *it != 1.0);
        let record = serde_json::json!({"time": 0, "k": label(row), "v": v, "s": format!("t{}", row % 11), "n": row});
        Datapoint::at(row * 3, record)
    };
    (RecordBatch::try_from_iter(columns).unwrap(), rows.map(point).collect())
}

fn as_parquet(table: &RecordBatch) -> Input {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(9000)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties)).unwrap();
    writer.write(table).unwrap();
    bytes("in.parquet", writer.into_inner().unwrap())
}

#[test]
fn a_table_gives_what_its_datapoints_give() {
    let ((table, points), options) = (table(), ReadOptions::default());
    let frame = || Input::Table {
        name: "in".into(),
        table: open_table(table.schema(), vec![table.slice(0, 1500), table.slice(1500, 18_500)], &options).unwrap(),
    };
    for script in [
        ".v | window(1h, [count, sum, mean, min, max, max:t, stddev, median])",
        ".v | window(1d, window(2h, max) | sum)",
        ".v | [sum, min, min:t] | if last",
        ".v | rolling(1m, [mean, max])",
        ".n | window(1h, [sum, max])",
        "map(.k, [.v:mean, count])",
        "map([.k, -.v > 0, .n % 3], {k: key:$(0), n: count})",
        "by({k: .k, s: .s}, count)",
        "window(2h, map(.n % 5, map(.k, count)))",
        "if .v > 3 | if .s != \"t1\" | [.s, .s:length]",
        "if .v > 4 | max(.v) | [.k, .n]",
        "set(\"time\", 1) | del(\"v\")",
    ] {
        let expected = on_values(script, &points);
        assert!(run_on(script, vec![frame()], &options, 2).ok() == expected, "{script}");
        assert!(run_on(script, vec![as_parquet(&table)], &options, 2).ok() == expected, "{script} on Parquet");
    }
    for input in [frame(), as_parquet(&table)] {
        run_on("if .n == 19000 | \"x\" * .n", vec![input], &options, 2).fails(&["row 19001"]);
    }
}

#[test]
fn a_field_that_is_overwritten_keeps_its_place_and_is_read_where_it_matters() {
    for text in ["a,b,c\n1,2,3\n", "{\"a\":1,\"b\":2,\"c\":3}\n"] {
        assert_eq!(read("set(\"a\", 5) | del(\"b\")", text).ok(), [r#"0 {"a":5,"c":3}"#]);
        assert_eq!(read("set(\"c\", .b) | del(\"b\")", text).ok(), [r#"0 {"a":1,"c":2}"#]);
        assert_eq!(read("ifelse(.c > 5, del(\"b\"))", text).ok(), [r#"0 {"a":1,"b":2,"c":3}"#]);
        assert_eq!(read("ifelse(.c > 5, del(\"b\"), .b)", text).ok(), ["0 2"]);
    }
}
