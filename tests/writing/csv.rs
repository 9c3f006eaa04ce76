use pipescript::data::Spelled;
use pipescript::formats::write::TimeOut;

use super::*;

fn csv(json: &str) -> String {
    text(json, &values(Format::Csv))
}

#[test]
fn columns_are_the_time_and_the_data() {
    assert_eq!(text("[1.5]", &to(Format::Csv)), "t,d\n1970-01-01T00:00:01Z,1.5\n");
    let unix = WriteOptions { time_out: Some(TimeOut::Unix), ..to(Format::Tsv) };
    assert_eq!(text(r#"[{"a": {"b": 1}, "t": [1, "x"]}]"#, &unix), "t\ta.b\tt_2\n1\t1\t\"[1,\"\"x\"\"]\"\n");
    assert_eq!(csv(r#"[{"a.b": 1, "a": {"b": 2}}]"#), "a.b,a.b_2\n1,2\n");
}

#[test]
fn late_fields_are_kept() {
    assert_eq!(csv(r#"[{"a": "x\ny"}, {"a": null}, {"c": 3, "b": 2}, 4]"#), "a,c,b,d\n\"x\ny\",,,\n,,,\n,3,2,\n,,,4\n");
}

#[test]
fn null_in_place_of_an_object_gets_no_column() {
    assert_eq!(csv(r#"[null, {"a": null}, {"a": {"b": 1}}, {"a": {}}]"#), "a.b\n\"\"\n\"\"\n1\n\"\"\n");
    assert_eq!(csv(r#"[{"a": null, "b": 1}]"#), "a,b\n,1\n");
}

#[test]
fn a_table_without_rows_has_a_header() {
    assert_eq!(text("[]", &to(Format::Csv)), "t,d\n");
    let expected_fields = vec!["time".into(), "v".into()];
    assert_eq!(text("[]", &WriteOptions { omit_time: true, expected_fields, ..to(Format::Csv) }), "time,v\n");
}

#[test]
fn text_is_quoted_where_it_must_be() {
    assert_eq!(
        csv(r#"["a,b", "say \"hi\"", " padded", "a\rb", "a;b"]"#),
        "d\n\"a,b\"\n\"say \"\"hi\"\"\"\n\" padded\"\n\"a\rb\"\na;b\n"
    );
}

#[test]
fn formulas_stay_text() {
    let data = r#"[{"=h": "=1,2"}, {"=h": "-5"}, {"=h": "@SUM(A1)"}, {"=h": "+cmd|x"}, {"=h": "@home"}]"#;
    assert_eq!(csv(data), "'=h\n\"'=1,2\"\n-5\n'@SUM(A1)\n'+cmd|x\n@home\n");
    assert_eq!(text(r#"["=1"]"#, &WriteOptions { raw_text: true, ..values(Format::Csv) }), "d\n=1\n");
}

#[test]
fn cells_keep_their_spelling() {
    let cell = |text: &str, value: Value| Value::Spelled(Arc::new(Spelled { value, text: text.into(), long: false }));
    let points =
        [cell("2.50", 2.5.into()), cell("TRUE", true.into()), cell("1,50", 1.5.into())].map(|d| Datapoint::at(0, d));
    assert_eq!(bytes(&points, &values(Format::Csv)), b"d\n2.50\nTRUE\n1.50\n");
    assert_eq!(bytes(&points, &WriteOptions { delimiter: Some(';'), ..values(Format::Csv) }), b"d\n2.50\nTRUE\n1,50\n");
    assert_eq!(bytes(&points, &values(Format::Jsonl)), b"2.5\ntrue\n1.5\n");
}

#[test]
fn given_headers_are_the_only_columns() {
    let options = WriteOptions { headers: vec!["b".into(), "a.x".into()], ..values(Format::Csv) };
    assert_eq!(text(r#"[{"a": {"x": 1}}, {"b": 2, "a": null}]"#, &options), "b,a.x\n,1\n2,\n");
    assert_eq!(text("[]", &options), "b,a.x\n");
    let error = write(Capture::default().writer(&options), &points(r#"[{"c": 1}]"#), 1).unwrap_err();
    assert_eq!(error.message(), "the field `c` is not among the headers");
}

#[test]
fn a_stream_refuses_a_field_once_its_header_is_out() {
    let mut rows = vec![points(r#"[{"a": 1}]"#).remove(0); 10_000];
    rows.extend(points(r#"[{"a": 2, "b": null}, {"b": 3}, {"a": 4}]"#));
    for size in [7, 1000, 20_000] {
        let stream = Capture::default();
        let error = write(stream.writer(&values(Format::Csv)), &rows, size).unwrap_err();
        assert_eq!(error.message(), "the field `b` first appears after the header has gone out");
        assert_eq!(stream.text(), format!("a\n{}2\n", "1\n".repeat(10_000)));
    }
    assert!(bytes(&rows[2..], &values(Format::Csv)).ends_with(b"2,\n,3\n4,\n"));
}

#[test]
fn held_rows_go_out_when_the_input_runs_dry_or_the_run_fails() {
    let stream = Capture::default();
    let writer = stream.writer(&values(Format::Csv));
    writer.flush().unwrap();
    writer.write(batch(&points(r#"[{"a": 1}]"#))).unwrap();
    writer.flush().unwrap();
    assert_eq!(stream.text(), "a\n1\n");

    let stream = Capture::default();
    stream.writer(&values(Format::Csv)).write(batch(&points("[1]"))).unwrap();
    assert_eq!(stream.text(), "d\n1\n");
}
