use crate::common::Scratch;
use crate::{lines, node, project};

fn tolerant(input: &str, nodes: &str) -> Scratch {
    let catalog = format!("in = {{{input}}}\nout = {{type = 'jsonl', path = 'out/a.jsonl', values = true}}");
    project(&catalog, &format!("error_tolerant = true\nrejects = 'out/rejects.jsonl'\n{nodes}"))
}

/// The numbers to 5,000, with text in the place of each that `is_bad`.
fn spoilt(nodes: &str, is_bad: fn(&u64) -> bool) -> Scratch {
    let project = tolerant("type = 'jsonl', path = 'in.jsonl'", nodes);
    project.write("in.jsonl", lines((1..=5000).map(|n| if is_bad(&n) { "\"x\"".into() } else { n.to_string() })));
    project.all_ways();
    project
}

#[test]
fn a_failing_item_is_skipped_counted_and_kept_with_its_reason() {
    let project = spoilt(&(node("a", "in", "x", "$ + 1") + &node("b", "in x", "out", ".x - .in")), |n| n % 1000 == 0);
    assert_eq!(project.read("out/a.jsonl"), "1\n".repeat(4995));
    let reject = |n| format!(r#"{{"node":"a","key":"{n}000","reason":"expected a number, but got \"x\"","item":"x"}}"#);
    assert_eq!(project.read("out/rejects.jsonl"), lines((1..=5).map(reject)));
    project.try_pipeline(&[]).fails(0, &["skipped 5 items, kept in out/rejects.jsonl"]);
}

#[test]
fn a_script_with_state_goes_on_as_if_the_item_had_never_come() {
    let is_bad = |n: &u64| n % 97 < 3 || *n == 5000;
    let good = Vec::from_iter((1..=5000).filter(|n| !is_bad(n)));
    let total: u64 = good.iter().sum();
    let project = spoilt(&node("n", "in", "out", "[count, sum] | if last"), is_bad);
    assert_eq!(project.read("out/a.jsonl"), format!("[{},{total}]\n", good.len()));
    assert_eq!(project.read("out/rejects.jsonl").lines().count(), 5000 - good.len());
    let project = spoilt(&node("n", "in", "out", "window(10, sum)"), is_bad);
    assert_eq!(project.read("out/a.jsonl"), lines(good.chunks(10).map(|ten| ten.iter().sum::<u64>())));
}

#[test]
fn records_and_files_that_cannot_be_read_are_set_aside_too() {
    let project = tolerant("type = 'csv', path = 'in.csv', keys = ['id']", &node("n", "in", "out", ".id"));
    project.write("in.csv", "id,v\n1,a\n2,b,extra\n,c\n4,d\n");
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), "1\n4\n");
    let rejects = project.read("out/rejects.jsonl");
    assert!(
        ["in.csv, line 3", "2,b,extra", "the key `id` is missing"].iter().all(|words| rejects.contains(words)),
        "{rejects}"
    );

    let project = tolerant("type = 'json_multi', path = 'in'", &node("n", "in", "out", "$"));
    project.write("in/broken.json", "{");
    project.write("in/whole.json", "1");
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), "1\n");
    assert!(project.read("out/rejects.jsonl").starts_with(r#"{"entry":"in","key":"broken""#));
    project.write("pipelines/p.toml", node("n", "in", "out", "$"));
    project.try_pipeline(&[]).fails(1, &["broken.json"]);
}

#[test]
fn a_failure_that_is_no_items_own_still_stops_the_run() {
    let project =
        tolerant("type = 'jsonl', path = 'in.jsonl'", &node("n", "in", "out", "collect | fail(\"at the end\")"));
    project.write("in.jsonl", "1\n2\n");
    project.try_pipeline(&[]).fails(1, &["at the end"]);
}

#[test]
fn later_items_are_not_blamed_for_one_that_the_script_holds() {
    let holding = |script: &str| {
        let project = tolerant("type = 'jsonl', path = 'in.jsonl'", &node("n", "in", "out", script));
        project.write("in.jsonl", "1\n\"x\"\n\"x\"\n4\n5\n");
        project
    };
    holding("if not last | $ * 2").try_pipeline(&[]).fails(1, &["expected a number", "in.jsonl, line 2"]);
    let project = holding("next - $");
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), "3\n1\nnull\n");
}
