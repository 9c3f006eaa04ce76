//! Errors and warnings, as people read them. After a change, `cargo insta review` shows what differs.

use pipescript::{Datapoint, Script};

/// What each script reports, when it is compiled and then run on a number, a text and an object.
fn reports(scripts: &[&str]) -> String {
    let report = |text: &&str| {
        let input = [Datapoint::at(60, 1), Datapoint::at(30, "two"), Datapoint::at(90, serde_json::json!({"a": 3}))];
        let outcome = Script::compile(text).and_then(|mut script| match script.warnings().first().cloned() {
            Some(warning) => Err(warning),
            None => script.run(input).collect::<Result<Vec<_>, _>>(),
        });
        outcome.expect_err(text).to_string()
    };
    scripts.iter().map(report).collect::<Vec<_>>().join("\n\n")
}

#[test]
fn syntax_errors() {
    let reports = reports(&[
        "window(1h, {n: count)",
        "if $ > 5\n| window(1h, sum",
        "sum |",
        "if .room == \"hall",
        "if .room == “hall”",
        ".größe – 1",
        "if .a = 1",
        "if .a && .b",
        "0 < $ < 5",
        ".temp\nmean",
        "window (1h, sum)",
        "window(5min, sum)",
        "{a: 1, a: 2}",
        "{a, b}",
        ". | sum",
        ".items[]",
        "$ * .5",
        "$ > $limit",
        "$ +\u{200b}1",
        "let @k = 1; @k",
        "def f = $ + 1\ndef g = f; g",
        "def f(a=1, b) = a; f",
    ]);
    insta::assert_snapshot!(reports);
}

#[test]
fn compile_errors() {
    let reports = reports(&[
        "window(1h, meen)",
        "mean(.temp)",
        "window(1h)",
        "round($)",
        "1 + (if $)",
        "{a: 1} | sum",
        "let limit = 1; @limt",
        "def f = g; def g = f; f",
        "day(\"Berlin\")",
        "regex(\"(a\")",
        "replace(\"a\", \"$1\")",
        "capture(\"(a)\")",
        "strftime(\"%!\")",
        "rolling(1mo, sum)",
        "window(1h, by(.k, count))",
        "key",
    ]);
    insta::assert_snapshot!(reports);
}

#[test]
fn data_errors() {
    let reports = reports(&[
        "$ | sum | if last",
        ".a",
        "window(1m, count)",
        "def small -> {\"maximum\": 1} = count; small",
        "ifelse(type == \"string\", fail(\"no text, please\"))",
        "fromjson",
    ]);
    insta::assert_snapshot!(reports);
}

#[test]
fn warnings() {
    let reports = reports(&["{open: .p:first}", "if hour < 6", "($ > 1):count", "window(1h, increase)"]);
    insta::assert_snapshot!(reports);
}
