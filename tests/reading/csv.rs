//! CSV as people save it.

use pipescript::formats::Format;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{damaged, for_all, options, read, read_with};

#[test]
fn every_way_of_saving_a_table_gives_the_same_records() {
    let clean = read("$", "date,room,temp\n2024-03-01,hall,1.5\n2024-03-02,den,2\n").ok();
    assert_eq!(clean[0], r#"1709251200 {"date":"2024-03-01","room":"hall","temp":1.5}"#);
    for saved in [
        "\u{feff}date,room,temp\r\n2024-03-01,hall,1.5\r\n2024-03-02,den,2",
        "date,room,temp\r2024-03-01,hall,1.5\r2024-03-02,den,2\r",
        "date;room;temp\n2024-03-01;hall;1,5\n2024-03-02;den;2\n",
        "date\troom\ttemp\n2024-03-01\thall\t1.5\n2024-03-02\tden\t2\n",
        "sep=|\ndate|room|temp\n2024-03-01|hall|1.5\n2024-03-02|den|2\n",
        " date , room , temp \n 2024-03-01 , \"hall\" , 1.5\n \n,,\n2024-03-02,den,2\n\n",
        "\"date\",\"room\",\"temp\"\n\"2024-03-01\",\"hall\",\"1.5\"\n\"\",\"\",\"\"\n\"2024-03-02\",\"den\",\"2\"\n",
        "date,room,temp,\n2024-03-01,hall,1.5,\n2024-03-02,den,2,\n",
        "Where,,Values\ndate,room,temp\n2024-03-01,hall,1.5\n2024-03-02,den,2\n",
        "Export\ndate,room,temp\n2024-03-01,hall,1.5\n2024-03-02,den,2\n",
        "Export,,\n,,\ndate,room,temp\n2024-03-01,hall,1.5\n2024-03-02,den,2\n",
        "Export, house, March\n\ndate,room,temp\n2024-03-01,hall,1.5\n2024-03-02,den,2\n",
        "Export, March\n\ndate;room;temp\n2024-03-01;hall;1,5\n2024-03-02;den;2\n",
        "Station,Berlin\nHeight,34\nSince,2020-01-01\nUnit,C\ndate,room,temp\n2024-03-01,hall,1.5\n2024-03-02,den,2\n",
        "# saved by a logger, version 2, at noon\ndate,room,temp\n2024-03-01,hall,1.5\n2024-03-02,den,2\n",
    ] {
        assert_eq!(read("$", saved).ok(), clean, "{saved:?}");
    }
}

#[test]
fn a_header_is_not_taken_for_a_title() {
    assert_eq!(read("$", "a,b\n\nx,y\nz,1\n").ok(), [r#"0 {"a":"x","b":"y"}"#, r#"0 {"a":"z","b":1}"#]);
    assert_eq!(read("$", ",a\n0,5\n").ok(), [r#"0 {"1":0,"a":5}"#]);
    assert_eq!(read(".land", "land,2019,2020\nfr,1,2\n").ok(), ["0 \"fr\""]);
    read("count", "2024-03-01,1\n2024-03-02,2\n").fails(&["--no-header"]);
    read("count", "1700000000,a\n1700000060,b\n").fails(&["--no-header"]);
    read("$", "v\n1,5\n2,5\n").fails(&["2 cells", "line 2"]);
    read("$", "a,b\n1,2,3\n4,5,6\n").fails(&["3 cells", "line 2"]);
}

#[test]
fn each_cell_is_typed_by_itself() {
    let cells = [
        ("", "null"),
        ("TRUE", "true"),
        ("False", "false"),
        ("trues", "\"trues\""),
        ("-0.5e1", "-5"),
        ("00742", "\"00742\""),
        ("1.", "\"1.\""),
        (".5", "\".5\""),
        ("+1", "\"+1\""),
        ("NaN", "\"NaN\""),
        ("5\" disk", r#""5\" disk""#),
        ("\" 1\"", "\" 1\""),
        ("\"1,5\"", "\"1,5\""),
        ("\"a\"\"b\nc\"", r#""a\"b\nc""#),
        ("12345678901234567890", "12345678901234567890"),
    ];
    for (cell, value) in cells {
        assert_eq!(read(".v", format!("n,v\n1,{cell}\n")).ok(), [format!("0 {value}")], "{cell}");
    }
}

#[test]
fn beside_decimal_commas_a_point_sets_thousands_apart() {
    let amounts = |text: &str| Vec::from_iter(read(".v", text).ok().iter().map(|line| line[2..].to_owned())).join(" ");
    assert_eq!(
        amounts("v;w\n950;0,5\n1.200;1\n-12.345.678,50;1\n10.100.200.250;1\n"),
        r#"950 1200 -12345678.5 "10.100.200.250""#
    );
    assert_eq!(amounts("v;w\n1.200;0.5\n"), "1.2");
    assert_eq!(amounts("v;w\n1.200;0,5\n52.52;1\n"), "1.2 52.52");
    assert_eq!(amounts("v,w\n1.200,\"0,5\"\n"), "1.2");
}

#[test]
fn a_wrong_row_names_its_line() {
    assert_eq!(read(".a", "a,b\n1,\"x\ny\"\n\n3\n").fails(&["1 cell,", "line 5"]), ["0 1"]);
    read(".a", "a,b\n1,2\n3,\"4\n5,6\n").fails(&["no closing quote", "line 3"]);
    read(".a", "a,b\n1,2\n3,\"4\"5\n").fails(&["after its closing quote", "line 3"]);
    read(".a", b"a,b\n1,2\n3,\xe9\n").fails(&["--encoding", "line 3"]);
    read(".a", b"a,\xe9\n1,2\n").fails(&["--encoding"]);
    read(".a * 2", "Title\n\na,b\n1,2\nx,3\n").fails(&["line 5"]);
}

#[test]
fn columns_get_distinct_names() {
    assert_eq!(read("$", "a,a,a_2,,a\n1,2,3,4,5\n").ok(), [r#"0 {"a":1,"a_3":2,"a_2":3,"4":4,"a_4":5}"#]);
    read(".tmep", "temp,b\n1,2\n").fails(&["no column `tmep`", "did you mean `temp`"]);
}

#[test]
fn options_say_what_cannot_be_seen() {
    let headless = options(|options| (options.no_header, options.skip_rows, options.delimiter) = (true, 1, Some(':')));
    assert_eq!(read_with("$", "junk\na:1\n", &headless).ok(), [r#"0 {"1":"a","2":1}"#]);
    let untyped = options(|options| options.text = vec!["zip".into()]);
    assert_eq!(read_with("$", "zip,n\n10115,1\n", &untyped).ok(), [r#"0 {"zip":"10115","n":1}"#]);
    let latin = options(|options| options.encoding = Some("latin-1".into()));
    assert_eq!(read_with(".b", b"a,b\n1,\xe9\n", &latin).ok(), ["0 \"é\""]);
    let utf16 = Vec::from_iter("\u{feff}a\tb\r\n1\té\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(read(".b", utf16).ok(), ["0 \"é\""]);
    let lines = options(|options| options.format = Some(Format::Lines));
    assert_eq!(read_with("$", "a,b\r\n\n12", &lines).ok(), ["0 \"a,b\"", "0 \"\"", "0 \"12\""]);
}

/// The text of a table, and the texts in its last column.
pub fn table() -> impl Strategy<Value = (String, Vec<String>)> {
    let cell = vec(select(&["x", "é", ",", "\"", "\n", "\r\n", " ", "7,8\n", "a rather long piece of text"][..]), 0..5);
    vec(cell.prop_map(|pieces| format!("<{}", pieces.concat())), 1..30).prop_map(|cells| {
        let quoted = |cell: &String| {
            if cell.contains([',', '"', '\n', ' ']) {
                format!("\"{}\"", cell.replace('"', "\"\""))
            } else {
                cell.clone()
            }
        };
        let rows = cells.iter().enumerate().map(|(row, cell)| format!("{row},{}\n", quoted(cell)));
        (String::from_iter(["t,a\n".into()].into_iter().chain(rows)), cells)
    })
}

/// Small blocks are read a row at a time, and a large one in bulk, so `read` holds the two ways to each other.
#[test]
fn long_tables_are_read_in_bulk_as_they_are_row_by_row() {
    let cell =
        select(&["", "7", "word", "\"a,b\"", "\"\"", "\"x\"\"y\"", "\"two\nlines\"", "a cell of some length"][..]);
    let row = (vec(cell, 3), select(&["\n", "\r\n"][..])).prop_map(|(cells, end)| cells.join(",") + end);
    let text = vec(row, 20..700).prop_map(|rows| format!("a,b,c\n{}{}", "1,2,3\n".repeat(50), rows.concat()));
    let skipping = options(|options| (options.skip_bad, options.delimiter) = (true, Some(',')));
    for_all(40, damaged(text), |text| {
        let seen = read_with("[.a, .c]", &text, &skipping);
        assert!(seen.error.is_some() || seen.outputs.len() > 40);
        assert!(read(".b", [&text[..], b"\n1,2\n"].concat()).error.is_some());
    });
}

#[test]
fn quoted_cells_come_back_as_they_were() {
    for_all(100, table(), |(text, cells)| {
        let expected =
            cells.iter().enumerate().map(|(row, cell)| format!("{row} {}", serde_json::Value::from(&**cell)));
        assert_eq!(read(".a", text).ok(), Vec::from_iter(expected));
    });
}
