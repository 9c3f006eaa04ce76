use jiff::tz::TimeZone;
use pipescript::Time;
use pipescript::data::{Column, Keys};
use pipescript::formats::write::TimeOut;

use super::*;

#[test]
fn each_layout() {
    let data = r#"[1, {"a": "x"}]"#;
    assert_eq!(text(data, &to(Format::Json)), "[\n{\"t\":1,\"d\":1},\n{\"t\":2,\"d\":{\"a\":\"x\"}}\n]\n");
    assert_eq!(text(data, &to(Format::Jsonl)), "{\"t\":1,\"d\":1}\n{\"t\":2,\"d\":{\"a\":\"x\"}}\n");
    assert_eq!(text(data, &WriteOptions { minify: true, ..values(Format::Json) }), "[1,{\"a\":\"x\"}]\n");
    assert_eq!(text(r#"["a b", [1]]"#, &to(Format::Lines)), "a b\n[1]\n");
    assert_eq!(text("[]", &to(Format::Json)), "[]\n");
    assert_eq!(text("[]", &to(Format::Jsonl)), "");
}

#[test]
fn records_are_written_as_their_objects() {
    let keys = |names: &[&str]| Keys::new(names.iter().map(|&name| name.into()).collect());
    let inner =
        Column::records(keys(&["same", "none"]), vec![Column::Same("x".into()), Column::records(keys(&[]), vec![])]);
    let mut records = batch(&points("[0, 0]"));
    let values = vec![1.into(), Value::Null, "beyond the batch".into()];
    records.data = Column::records(keys(&["a \"long\" key, this one", "b"]), vec![values.into(), inner]);
    for format in [Format::Json, Format::Csv] {
        let stream = Capture::default();
        let writer = stream.writer(&to(format));
        writer.write(records.clone()).unwrap();
        writer.finish().unwrap();
        assert_eq!(stream.bytes(), bytes(&records.clone().into_datapoints().collect::<Vec<_>>(), &to(format)));
    }
}

#[test]
fn a_failed_run_leaves_the_array_open() {
    let stream = Capture::default();
    stream.writer(&values(Format::Json)).write(batch(&points("[1, 2]"))).unwrap();
    assert_eq!(stream.text(), "[\n1,\n2\n");
}

#[test]
fn numbers_at_the_edges() {
    let floats = [0.0, -0.0, 3.0, 1e-5, 9.9e-6, 0.1 + 0.2, 99_999_999.999_999_9, 1e8, 1e15, 1e16, 1e300, -2.5e-7];
    let expected =
        "[0,0,3,0.00001,9.9e-6,0.30000000000000004,99999999.9999999,100000000,1000000000000000,1e+16,1e+300,-2.5e-7]";
    assert_eq!(Value::from(floats.map(Value::from).to_vec()).to_string(), expected);
    for int in (0..19).flat_map(|power| [10i64.pow(power) - 1, -(10i64.pow(power))]).chain([i64::MIN, i64::MAX]) {
        assert_eq!(Value::from(int).to_string(), int.to_string());
    }
}

fn rfc3339(times: &[i64], zone: &str) -> Vec<String> {
    let zone = TimeZone::get(zone).unwrap();
    let stream = Capture::default();
    let writer = stream.writer(&WriteOptions { time_out: Some(TimeOut::Rfc3339), zone, ..to(Format::Jsonl) });
    write(writer, &times.iter().map(|&t| Datapoint { t: Time(t), d: Value::Null }).collect::<Vec<_>>(), 100).unwrap();
    stream.text().lines().map(|line| line.split('"').nth(3).unwrap().to_owned()).collect()
}

#[test]
fn times_follow_the_zone() {
    let change = 1_729_990_800 * Time::SECOND;
    let expected = ["2024-10-27T02:59:59.999999999+02:00", "2024-10-27T02:00:00+01:00", "1970-01-01T00:59:59.5+01:00"];
    assert_eq!(rfc3339(&[change - 1, change, -Time::SECOND / 2], "Europe/Berlin"), expected);
    assert_eq!(rfc3339(&[0], "America/St_Johns"), ["1969-12-31T20:30:00-03:30"]);
}

fn any_nanos() -> impl Strategy<Value = i64> {
    (any::<i64>(), 0..19u32).prop_map(|(nanos, zeros)| nanos - nanos % 10i64.pow(zeros))
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_float_has_its_shortest_digits(digits in any::<i64>(), cut in 0..19u32, scale in 0..14) {
        let float = (digits / 10i64.pow(cut)) as f64 / 10f64.powi(scale);
        let written = Value::from(float).to_string();
        prop_assert_eq!(written.parse(), Ok(float));
        prop_assert!(written.contains('e') || written.len() == float.to_string().len(), "{written}");
    }

    #[test]
    fn text_is_escaped_as_serde_json_does(text in "[a-zé]{0,40}[\\x00-\\x20\"\\\\a]?[a-z]{0,20}") {
        prop_assert_eq!(Value::from(text.as_str()).to_string(), serde_json::to_string(&text).unwrap());
    }

    #[test]
    fn times_are_exact(nanos in any_nanos()) {
        let time = Time(nanos);
        prop_assert_eq!(Time::parse_decimal(&time.to_string(), 9).unwrap(), time);
        prop_assert!(!(time.to_string().contains('.') && time.to_string().ends_with(['0', '.'])));
        prop_assert_eq!(&rfc3339(&[nanos], "UTC")[0], &time.timestamp().to_string());
        prop_assert_eq!(rfc3339(&[nanos], "Europe/Amsterdam")[0].parse::<jiff::Timestamp>().unwrap(), time.timestamp());
    }
}
