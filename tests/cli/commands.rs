//! `check`, `transforms`, `test`, `completions` and the help.

use crate::common::Scratch;

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn check_describes_a_script_without_running_it() {
    let scratch = Scratch::new();
    let report = squeezed(&scratch.run(&["check", "if .a.b > 1 | .\"odd one\" | sum"], "").success());
    for fact in
        ["one-to-one: no", "stateless: no", "reads time: no", ".a.b", ".\"odd one\"", "\"number\"", "keeps in memory"]
    {
        assert!(report.contains(fact), "{fact} is not in {report}");
    }
    scratch.run(&["check", "{a: 1} | sum"], "").fails(2, "^^^");
}

#[test]
fn transforms_are_listed_searched_and_shown() {
    let scratch = Scratch::new();
    scratch.write("lib.ps", "## Twice the value.\ndef double = $ * 2;");
    let output = |args: &[&str]| scratch.run(&[&["transforms", "--lib", "lib.ps"], args].concat(), "").success();
    assert!(output(&[]).contains("Twice the value") && output(&[]).contains("rolling("));
    assert!(output(&["average"]).contains("mean") && !output(&["average"]).contains("double"));
    assert!(output(&["mysum"]).contains("example:") && output(&["mysum"]).contains("def mysum"));
    let all: Vec<serde_json::Value> = serde_json::from_str(&output(&["--json"])).unwrap();
    assert_eq!(all.len(), pipescript::Registry::standard().transforms().count() + 1);
    assert_eq!(all.iter().find(|it| it["name"] == "double").unwrap()["description"], "Twice the value.");
    scratch.run(&["transforms", "meadian"], "").fails(2, "did you mean `median`?");
}

#[test]
fn test_runs_the_examples_of_definitions_that_need_each_other() {
    let scratch = Scratch::new();
    scratch.write("transforms/a.ps", "## example: fourfold on [1] gives [4]\ndef fourfold = twice | twice;");
    scratch.write("transforms/b.ps", "## example: twice on [1, 2] gives [2, 4]\ndef twice = $ * 2;");
    assert_eq!(scratch.run(&["test"], "").success(), "2 passed, 0 failed\n");
    scratch.write("wrong.ps", "## example: twice on [1] gives [3]\ndef twice = $ * 2;");
    scratch.run(&["test", "wrong.ps"], "").fails(1, "FAILED wrong.ps");
    Scratch::new().run(&["test"], "").fails(2, "no examples or cases");
}

#[test]
fn each_expectation_of_a_case_can_fail() {
    let scratch = Scratch::new();
    let case = |expectation: &str| {
        format!(r#"{{"script": "$ / 3", "input": [[1, 1]], "files": {{"f": "x"}}, {expectation}}}"#)
    };
    let right = [
        r#""output": [[1, 0.333333333333]]"#,
        r#""gives": [0.333333333333]"#,
        r#""args": ["--values", "-m"], "stdout": "[0.3333333333333333]\n""#,
        r#""args": ["absent"], "exit": 1, "stderr": ["absent"]"#,
        r#""after": {"f": "x"}"#,
    ];
    let wrong = [
        r#""output": [[1, 0.3333]]"#,
        r#""output": [[2, 0.333333333333]]"#,
        r#""output": []"#,
        r#""gives": [0.333333333333, 1]"#,
        r#""stdout": """#,
        r#""exit": 1"#,
        r#""stderr": ["absent"]"#,
        r#""after": {"f": "y"}"#,
        r#""ouptut": []"#,
    ];
    scratch.write("right.jsonl", right.map(case).join("\n"));
    scratch.write("wrong.jsonl", wrong.map(case).join("\n"));
    assert_eq!(scratch.run(&["test", "right.jsonl"], "").success(), "5 passed, 0 failed\n");
    let failed = scratch.run(&["test", "wrong.jsonl"], "");
    failed.fails(1, "FAILED wrong.jsonl:3");
    assert_eq!(failed.stdout, "0 passed, 9 failed\n");
}

#[test]
fn a_case_writes_only_in_its_own_folder() {
    let scratch = Scratch::new();
    let case = serde_json::json!({"script": "$", "files": {scratch.path().join("out").to_str().unwrap(): "x"}});
    scratch.write("cases.jsonl", case.to_string());
    scratch.run(&["test", "cases.jsonl"], "").fails(1, "outside the case's folder");
    assert!(!scratch.path().join("out").exists());
}

#[test]
fn help_has_examples_and_completions_have_the_options() {
    let scratch = Scratch::new();
    for args in [&["--help"][..], &["run", "--help"], &["repl", "-h"], &["check", "--help"], &["transforms", "-h"]] {
        assert!(scratch.run(args, "").success().contains("\n  pipescript "), "{args:?}");
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(scratch.run(&["completions", shell], "").success().contains("time-format"), "{shell}");
    }
}
