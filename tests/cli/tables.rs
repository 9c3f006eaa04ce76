//! `--to table`.

use crate::{points, run_within};

fn table(width: usize, options: &[&str], input: &str) -> String {
    run_within(width, &[&["run", "$", "--to", "table"], options].concat(), input).success()
}

#[test]
fn numbers_line_up_on_their_points() {
    let input = points(&[r#"{"a":1.25,"b":{"c":"x"}}"#, r#"{"a":100,"e":[1]}"#, r#"{"a":0.333333333333}"#]);
    let expected = "\
t                              a  b.c  e
──────────────────── ─────────── ──── ────
1970-01-01T00:00:01Z    1.25      x
1970-01-01T00:00:02Z  100              [1]
1970-01-01T00:00:03Z    0.333333
";
    assert_eq!(table(80, &[], &input), expected);
}

#[test]
fn a_long_result_shows_its_two_ends() {
    let input: String = (1..=5000).map(|number| format!("{number}\n")).collect();
    let shown = table(80, &["--rows", "4"], &input);
    assert_eq!(
        shown.lines().skip(2).map(str::trim).collect::<Vec<_>>(),
        ["1", "2", "…", "4999", "5000", "4,996 rows not shown"]
    );
}

#[test]
fn a_wide_result_fits_and_names_what_it_leaves_out() {
    let fields: Vec<_> = (0..30).map(|at| format!("\"field{at}\":123456")).collect();
    let record = format!("{{\"text\":\"{}\",{}}}", "長".repeat(100), fields.join(","));
    for width in [60, 80, 200] {
        let shown = table(width, &[], &points(&[&record, &record]));
        assert!(shown.lines().all(|line| console::measure_text_width(line) <= width), "{shown}");
        assert!(shown.contains("長…") && shown.contains("123456") && shown.contains("more columns: field"), "{shown}");
    }
}

#[test]
fn an_object_of_objects_has_a_row_for_each_key() {
    let shown = table(80, &["--values"], &points(&[r#"{"a":{"n":1,"m":2},"b":{"n":3,"m":4}}"#]));
    let words: Vec<Vec<_>> = shown.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!([&words[0], &words[2], &words[3]], [&["key", "n", "m"], &["a", "1", "2"], &["b", "3", "4"]]);
}

#[test]
fn any_number_of_rows_may_be_asked_for() {
    let rows = (usize::MAX / 2 + 1).to_string();
    let input = points(&[r#"{"a":{"n":1},"b":{"n":2}}"#]);
    assert_eq!(table(80, &["--rows", &rows], &input), table(80, &[], &input));
}

#[test]
fn fields_with_the_same_path_each_get_a_column() {
    let shown = table(80, &["--values"], &points(&[r#"{"a.b":1,"a":{"b":2}}"#]));
    let words: Vec<Vec<_>> = shown.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!([&words[0], &words[2]], [&["a.b", "a.b_2"], &["1", "2"]]);
}

#[test]
fn control_characters_stay_text() {
    let shown = table(80, &[], &points(&[r#"{"\u001b[2J":"a\nb\u009b\u202e"}"#]));
    assert!(shown.contains(r"\u{1b}[2J") && shown.contains(r"a\nb\u{9b}\u{202e}"), "{shown}");
}
