//! The REPL, with a script on standard input.

use crate::common::{Outcome, Scratch};
use crate::points;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", points(&["1", "2", "3"]));
    scratch.write("my rooms.csv", "when;room;temp\n01.03.2024 10:00;hall;19,50\n02.03.2024 10:00;attic;\n");
    scratch
}

fn session(scratch: &Scratch, lines: &str) -> Outcome {
    scratch.run(&["repl", "a.jsonl", "--quiet"], lines)
}

/// The last column of each table's rows.
fn results(output: &str) -> Vec<&str> {
    output.lines().filter(|line| line.starts_with("1970")).filter_map(|line| line.split_whitespace().last()).collect()
}

#[test]
fn loading_says_what_it_found() {
    let shown = scratch().run(&["repl"], ":load 'my rooms.csv' as rooms\n:streams").success();
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    for fact in [
        "2 records",
        "(csv)",
        "`when`: 2024-03-01 10:00:00 to 2024-03-02",
        ".room string",
        ".temp number or null",
        "* rooms 2",
    ] {
        assert!(shown.contains(fact), "{fact} is not in {shown}");
    }
}

#[test]
fn a_query_goes_on_from_the_last_that_worked() {
    let outcome = session(&scratch(), "sum # so far\n| summ\n| if last |\n$ * 2\n");
    outcome.fails(2, "did you mean `sum`?");
    assert_eq!(results(&outcome.stdout), ["1", "3", "6", "12"]);
}

#[test]
fn declarations_stay_until_a_good_one_replaces_them() {
    let lines = "let k = 2\ndef f = $ * @k;\ndef g = f | if last\ng\ndef f = nonsense;\ng\n\
        def f = $ + @k; g\n:set k 10\ng\n:set k ten\ng\nlet k = 1;\ng";
    let outcome = session(&scratch(), lines);
    assert_eq!(outcome.stderr.matches("error:").count(), 2, "{outcome:?}");
    assert_eq!(results(&outcome.stdout), ["6", "6", "5", "13", "13", "4"]);
}

#[test]
fn a_pipe_at_the_start_goes_on_with_a_definition_if_it_is_indented_or_ends_it() {
    let output = session(&scratch(), "def f = sum\n  | $ * 2\n| if last;\nf\ndef g = $ + 1\n| g").success();
    assert_eq!(results(&output), ["12", "13"]);
}

#[test]
fn quotes_make_a_setting_text() {
    let output = session(&scratch(), "let site = 'a'\n:set site \"b c\"\n:set id='7'\n:set n = 7\n:vars").success();
    let output = output.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(output.ends_with("@id \"7\" @n 7 @site \"b c\""), "{output}");
}

#[test]
fn loaded_streams_are_side_streams() {
    let scratch = scratch();
    scratch.write("other/a.csv", "t,d\n2,10\n");
    let output = session(&scratch, ":load other/a.csv\n$\n:use a\n$ + align(\"a2\")").success();
    assert_eq!(results(&output), ["10", "null", "12", "13"]);
}

#[test]
fn a_zone_applies_to_what_is_already_loaded() {
    let output = scratch().run(&["repl", "my rooms.csv", "-q"], ":tz Asia/Tokyo\ntake(1) | t").success();
    assert!(output.contains("2024-03-01 10:00:00  1709254800"), "{output}");
}

#[test]
fn a_saved_script_gives_the_saved_result() {
    let scratch = scratch();
    let lines = "let span = 1s;\n## Pairs.\ndef pair = [$, @tag];\n:set span 2s\n:set tag [\"a\\\"b\"]\n\
        window(@span, sum)\n| pair\n:save out.jsonl\n:save out.ps\n:save out.csv --values\n:plot sum\n:save out.svg";
    session(&scratch, lines).success();
    assert_eq!(scratch.read("out.jsonl"), "{\"t\":0,\"d\":[1,[\"a\\\"b\"]]}\n{\"t\":2,\"d\":[5,[\"a\\\"b\"]]}\n");
    assert_eq!(scratch.run(&["run", "out.ps", "a.jsonl"], "").success(), scratch.read("out.jsonl"));
    assert!(scratch.read("out.csv").starts_with("d\n") && scratch.read("out.svg").starts_with("<svg"));
    assert_eq!(results(&session(&scratch, ":load out.ps").success()).len(), 2);
}

#[test]
fn durations_keep_their_units() {
    let scratch = scratch();
    let lines = "let period = 1mo\nlet span = 1s\n:set span 90\nlet band = {size: 1h, low: 1}\n:set band.low 2\n\
        window(@period, sum)\n:save out.ps";
    assert_eq!(results(&session(&scratch, lines).success()), ["6"]);
    let saved = "let period = 1mo;\nlet span = 90s;\nlet band = {\"size\": 1h, \"low\": 2};\nwindow(@period, sum)\n";
    assert_eq!(scratch.read("out.ps"), saved);
}

#[test]
fn times_are_readable_and_the_rows_can_be_chosen() {
    let scratch = scratch();
    scratch.write("epoch.csv", "ts\n1700000000\n1700000001\n1700000002\n");
    let output = session(&scratch, ":load epoch.csv\n:rows 2\n$").success();
    assert!(output.contains("2023-11-14 22:13:20  1700000000") && output.contains("1 row not shown"), "{output}");
}

#[test]
fn a_data_error_names_its_line() {
    scratch().run(&["repl", "my rooms.csv"], ".room * 2").fails(1, "my rooms.csv, line 2");
}

#[test]
fn a_wrong_command_says_what_is_right() {
    let scratch = scratch();
    let advice = [
        (":plto", "did you mean `:plot`?"),
        (":use", ":use NAME"),
        (":load -", "must be in a file"),
        (":use b", "no stream `b`"),
        (":set k", ":set NAME VALUE"),
        (":save out.xlsx", ".parquet"),
        (":load a.jsonl --timestmap t", "--timestamp"),
        ("window(1d,", "^"),
    ];
    advice.iter().for_each(|(line, words)| session(&scratch, line).fails(2, words));
    scratch.run(&["repl"], "sum").fails(2, ":load FILE");
    assert_eq!(session(&scratch, ":q\nsum").success(), "");
}
