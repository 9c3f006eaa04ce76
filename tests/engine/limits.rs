//! Past each limit there is a refusal that names it; below it, size is no problem.

use pipescript::{Options, Registry, Source};

use super::*;

fn error_of(text: &str, limits: Limits, input: impl IntoIterator<Item = Datapoint>) -> String {
    let options = Options { limits, ..Options::default() };
    let script = Script::compile_with(&Source::new("script", text), &Registry::standard(), &options);
    let outputs = script.and_then(|mut script| script.run(input).try_for_each(|output| output.map(drop)));
    outputs.expect_err("the script is past a limit").message().to_owned()
}

#[test]
fn definitions_that_double_are_refused() {
    for body in ["PREVIOUS | PREVIOUS", "[PREVIOUS, PREVIOUS]", "PREVIOUS + PREVIOUS"] {
        let defs = (1..60).map(|n| format!("def f{n} = {};", body.replace("PREVIOUS", &format!("f{}", n - 1))));
        let text = format!("def f0 = $ + 1; {} f59", String::from_iter(defs));
        assert!(error_of(&text, Limits::default(), []).contains("100,000"), "{body}");
    }
}

#[test]
fn values_that_double_are_refused() {
    let limits = Limits { value_bytes: 1 << 20, ..Limits::default() };
    let doubling =
        ["$ + $", "[$, $]", "{a: $, b: $}", "tojson | [$, $]", "[$, $] | each | $ + $", "rolling(2, collect)"];
    let scans = ["scan(\"x\", acc + acc)", "scan(0, [acc, acc])", "scan(0, {a: acc, b: acc})"].map(String::from);
    for text in doubling.map(|stage| vec![stage; 60].join(" | ")).into_iter().chain(scans) {
        let input: Vec<_> = (0..100).map(|second| Datapoint::at(second, "text")).collect();
        assert!(error_of(&text, limits, input).contains("1 MiB"), "{text}");
    }
}

#[test]
fn values_that_nest_are_refused() {
    let input = (0..1000).map(|second| Datapoint::at(second, 0));
    assert!(error_of("scan(0, [acc,])", Limits::default(), input).contains("512"));
}

#[test]
fn too_many_keys_are_refused() {
    for text in ["map($, count)", "imap($, count)", "by($, count)", "new", "distinct"] {
        let input = (0..20).map(|second| Datapoint::at(second, second));
        assert!(error_of(text, Limits { keys: 10, ..Limits::default() }, input).contains("limit of 10"), "{text}");
    }
}

#[test]
fn long_scripts_need_no_deep_stack() {
    let input = [Datapoint::at(1, 1)];
    assert_eq!(run(&mut compile(&vec!["if true"; 20_000].join("|")), &input), input);
    assert_eq!(run(&mut compile(&vec!["$"; 20_000].join("+")), &input), [Datapoint::at(1, 20_000)]);
    assert_eq!(
        run(&mut compile(&format!("{} | if last", vec!["sum"; 5000].join("+"))), &input),
        [Datapoint::at(1, 5000)]
    );
}
