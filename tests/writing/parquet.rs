use arrow_array::RecordBatch;
use pipescript::data::{Fields, Spelled};
use pipescript::formats::arrow::{FrameSink, open_table};
use pipescript::formats::read::ReadOptions;

use super::*;

/// The types of a table's columns, and its rows as JSON.
fn describe(tables: Vec<RecordBatch>) -> (String, Vec<String>) {
    let schema = tables[0].schema();
    let types = schema.fields().iter().map(|field| format!("{}: {}", field.name(), field.data_type()));
    let types = types.collect::<Vec<_>>().join(", ").replace("Large", "");
    let table = open_table(schema, tables, &ReadOptions::default()).unwrap();
    let chunks = (0..table.parts()).flat_map(|part| table.read(part, &Fields::all(), None).unwrap());
    let rows = chunks.map(Result::unwrap).flat_map(|chunk| chunk.data.into_values(chunk.len));
    (types, rows.map(|row| row.to_string()).collect())
}

/// What a Parquet file holds, which a table in memory must hold too.
fn stored(points: &[Datapoint], options: &WriteOptions) -> (String, Vec<String>) {
    let file = ::bytes::Bytes::from(bytes(points, options));
    let reader = ::parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(file, 1000).unwrap();
    let stored = describe(reader.map(|table| table.unwrap()).collect());
    let frame = FrameSink::new(options, 10);
    points.chunks(points.len() / 20 + 1).for_each(|points| frame.write(batch(points)).unwrap());
    assert!(describe(vec![frame.finish().unwrap()]) == stored);
    stored
}

fn column(json: &str) -> (String, String) {
    let (types, rows) = stored(&points(json), &values(Format::Parquet));
    let cells = rows.iter().map(|row| row.strip_prefix("{\"d\":").unwrap().strip_suffix('}').unwrap());
    (types.replacen("d: ", "", 1), cells.collect::<Vec<_>>().join(" "))
}

#[test]
fn a_type_widens_until_nothing_is_lost() {
    for (data, data_type, cells) in [
        ("[null, 1]", "Int64", "null 1"),
        ("[1, 2.5]", "Float64", "1 2.5"),
        ("[true, null]", "Boolean", "true null"),
        ("[1, 18446744073709551615]", "UInt64", "1 18446744073709551615"),
        ("[-1, 18446744073709551615]", "Utf8", r#""-1" "18446744073709551615""#),
        ("[9007199254740993, 0.5]", "Utf8", r#""9007199254740993" "0.5""#),
        (r#"[1, 2.5, true, "x"]"#, "Utf8", r#""1" "2.5" "true" "x""#),
        ("[[], [1], null, [2.5, null]]", "List(Float64)", "[] [1] null [2.5,null]"),
        (r#"[[1], ["x"]]"#, "Utf8", r#""[1]" "[\"x\"]""#),
        (r#"[[{"a": 1}]]"#, "Utf8", r#""[{\"a\":1}]""#),
    ] {
        assert_eq!(column(data), (data_type.to_owned(), cells.to_owned()), "{data}");
    }
}

#[test]
fn what_no_type_holds_is_text() {
    assert_eq!(column("[0.10000000000000001]"), ("Float64".into(), "0.1".into()));
    for json in
        ["3.14159265358979323846".into(), format!("0.{}", "1".repeat(70_000)), "[".repeat(200) + &"]".repeat(200)]
    {
        assert_eq!(column(&format!("[{json}]")), ("Utf8".into(), format!("\"{json}\"")));
    }
}

#[test]
fn a_cell_that_turns_out_to_be_text_keeps_its_spelling() {
    let version = Value::Spelled(Arc::new(Spelled { value: 1.1.into(), text: "1.10".into(), long: false }));
    let points = [Datapoint::at(0, version), Datapoint::at(1, "1.2.3")];
    assert_eq!(stored(&points, &values(Format::Parquet)).1, [r#"{"d":"1.10"}"#, r#"{"d":"1.2.3"}"#]);
    assert_eq!(stored(&points[..1], &values(Format::Parquet)).1, [r#"{"d":1.1}"#]);
}

#[test]
fn times_are_as_fine_as_they_need_to_be() {
    let at = |nanos| stored(&[Datapoint { t: pipescript::Time(nanos), d: 1.into() }], &to(Format::Parquet));
    assert_eq!(at(1000).0, "t: Timestamp(µs, \"UTC\"), d: Int64");
    assert_eq!(at(1001).1, [r#"{"t":"1970-01-01T00:00:00.000001001Z","d":1}"#]);
}

#[test]
fn a_field_and_a_type_may_come_in_the_last_of_many_row_groups() {
    let mut rows: Vec<_> = (0..140_000).map(|t| Datapoint::at(t, t)).collect();
    rows.extend(points(r#"[{"late": true}, 0.5]"#));
    let (types, rows) = stored(&rows, &values(Format::Parquet));
    assert_eq!(types, "d: Float64, late: Boolean");
    assert!(rows[..140_000].iter().enumerate().all(|(at, row)| *row == format!(r#"{{"d":{at},"late":null}}"#)));
    assert_eq!(rows[140_000..], [r#"{"d":null,"late":true}"#, r#"{"d":0.5,"late":null}"#]);
}

#[test]
fn texts_are_stored_however_many_differ() {
    let record = |row: usize| {
        let few = (row % 7 != 3).then(|| format!("{}{}", ["", "a text that is not short "][row % 2], row % 5));
        let mixed = if row == 5000 { 1.into() } else { Value::from("x") };
        let fields = [("few", few.into()), ("many", format!("{row:0120}").into()), ("mixed", mixed)];
        Value::Object(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
    };
    let points = Vec::from_iter((0..9000).map(|row| Datapoint::at(0, record(row))));
    let expected = points.iter().map(|point| point.d.to_string().replace(":1}", r#":"1"}"#));
    assert!(stored(&points, &values(Format::Parquet)).1.into_iter().eq(expected));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_row_is_stored(data in prop::collection::vec(any_value(), 1..12)) {
        let points: Vec<_> = (0..).zip(data).map(|(t, d)| Datapoint::at(t, d)).collect();
        prop_assert_eq!(stored(&points, &to(Format::Parquet)).1.len(), points.len());
    }
}
