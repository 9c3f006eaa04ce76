use crate::common::Scratch;
use crate::{lines, node, project};

const NUMBERS: &str =
    "in = {type = 'jsonl', path = 'in.jsonl'}\nout = {type = 'jsonl', path = 'out/a.jsonl', values = true}\n";

fn on_numbers(count: u32, nodes: &[String]) -> Scratch {
    let project = project(NUMBERS, &nodes.concat());
    project.write("in.jsonl", lines(1..=count));
    project
}

#[test]
fn a_wrong_graph_is_refused_before_anything_is_written() {
    let good = node("good", "in", "out", "$");
    for (nodes, words) in [
        (node("a", "y", "x", "$") + &node("b", "x", "y", "$"), "a cycle through `a`, `b`"),
        (node("a", "x", "x", "$"), "a cycle through `a`"),
        (node("a", "inn", "x", "$"), "did you mean `in`"),
        (node("a", "in", "out", "$"), "`out` is written twice"),
        (node("good", "in", "x", "$"), "two nodes are named `good`"),
        (node("a", "in", "x", "sum("), "--> a:1"),
        (node("a", "in", "x", "@unset"), "`unset` is not set"),
        (node("a", "in params:unset", "x", "$"), "`unset` is not set"),
        (node("a", "in", "x", "$") + "file = 'a.ps'", "exactly one of"),
        (node("a", "in", "x", "$") + "gahter = true", "did you mean `gather`"),
        (node("a", "in", "x", "$") + &node("b", "in x", "y", ".z"), "no input `z`"),
        (node("a", "in", "x", "window(2, sum)") + &node("b", "in x", "y", "$"), "cannot be matched"),
    ] {
        let project = on_numbers(3, &[good.clone(), nodes]);
        project.try_pipeline(&[]).fails(2, &[words]);
        assert!(!project.path().join("out").exists(), "{words}");
    }
}

#[test]
fn branches_rejoin_on_their_items_through_filters_state_and_look_ahead() {
    let nodes = [
        node("joined", "odd running ahead", "out", "[.odd, .running, .ahead]"),
        node("odd", "in", "odd", "if $ % 2 == 1"),
        node("running", "in", "running", "sum | if $ % 3 != 0"),
        node("ahead", "in", "ahead", "next(2000) | if not last"),
    ];
    let project = on_numbers(9000, &nodes);
    project.all_ways();
    let kept = (1..9000_u64).filter(|n| n % 2 == 1 && n * (n + 1) / 2 % 3 != 0);
    let row = |n: u64| {
        format!("[{n},{},{}]", n * (n + 1) / 2, if n <= 7000 { (n + 2000).to_string() } else { "null".into() })
    };
    assert_eq!(project.read("out/a.jsonl"), lines(kept.map(row)));
}

#[test]
fn a_branch_that_waits_long_for_another_loses_nothing() {
    let nodes = [node("rare", "in", "rare", "if next % 90000 == 0"), node("joined", "in rare", "out", "[.in, .rare]")];
    let project = on_numbers(200_000, &nodes);
    project.pipeline(&[]);
    assert_eq!(project.read("out/a.jsonl"), "[89999,89999]\n[179999,179999]\n");
}

#[test]
fn an_item_that_look_ahead_holds_to_the_end_keeps_its_key() {
    let project = on_numbers(20_000, &[node("n", "in", "out", "sum | if last")]);
    project
        .write("config/catalog.toml", NUMBERS.replace("'jsonl', path = 'out/a.jsonl'", "'json_multi', path = 'out'"));
    project.all_ways();
    assert_eq!(project.read("out/20000.json"), "200010000\n");
}

#[test]
fn a_chain_gives_the_same_whichever_node_comes_first() {
    for (first, expected) in
        [("$ + 1", "[3000,4504500]"), ("if $ > 2000", "[1000,2500500]"), ("window(1000, sum)", "[3,4501500]")]
    {
        let nodes =
            [node("a", "in", "x", first), node("b", "x", "y", "$"), node("c", "y", "out", "[count, sum] | if last")];
        let project = on_numbers(3000, &nodes);
        project.all_ways();
        assert_eq!(project.read("out/a.jsonl"), lines([expected]));
        project.write("in.jsonl", lines(1..=3000) + "{\n");
        project.try_pipeline(&[]).fails(1, &["in.jsonl, line 300"]);
    }
}

#[test]
fn several_outputs_are_the_fields_of_one_object() {
    let nodes = [node("split", "in", "a b", "{a: $ * 2, b: $ * 3}"), node("sum", "a b", "out", ".a + .b")];
    let project = on_numbers(2, &nodes);
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), "5\n10\n");
    on_numbers(2, &[node("split", "in", "out b", "{out: 1}")])
        .try_pipeline(&[])
        .fails(1, &["a field for each output (out, b)"]);
}

#[test]
fn a_node_without_inputs_runs_once_and_goes_with_every_item() {
    let project =
        on_numbers(3, &[node("once", "", "factor", "10"), node("scale", "factor in", "out", ".factor * .in")]);
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), "10\n20\n30\n");
}

fn two_tables(nodes: &str, left: &str, right: &str) -> Scratch {
    let tables =
        "a = {type = 'csv', path = 'a.csv', keys = ['id']}\nb = {type = 'jsonl', path = 'b.jsonl', keys = ['id']}";
    let project = project(&format!("{NUMBERS}{tables}"), nodes);
    project.write("a.csv", format!("id,v\n{left}"));
    project.write("b.jsonl", lines(right.chars().map(|id| format!(r#"{{"id": "{id}", "w": {id}0}}"#))));
    project
}

#[test]
fn entries_are_joined_on_their_keys_in_the_order_of_the_first() {
    let nodes = node("some", "b", "some", "if .w != 20") + &node("join", "a some", "out", ".a.v + .some.w");
    let project = two_tables(&nodes, "3,3\n2,2\n1,1\n", "123");
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), "33\n11\n");
}

#[test]
fn a_key_that_either_entry_lacks_is_an_error() {
    let join = node("join", "a b", "out", ".a.v");
    two_tables(&join, "1,1\n2,2\n", "1")
        .try_pipeline(&[])
        .fails(1, &["`b` has no item with the key `2`", "a.csv, line 3"]);
    two_tables(&join, "1,1\n", "12").try_pipeline(&[]).fails(1, &["`a` has no item with the key `2`"]);
    two_tables(&join, "1,1\n", "11").try_pipeline(&[]).fails(1, &["two items have the key `1`"]);
}

#[test]
fn a_summary_rejoins_its_own_input_as_a_side_stream() {
    let hourly = node("hourly", "clean", "hourly", "window(1h, mean)");
    let compare = node("compare", "clean twice", "out", ".twice - align(\"hourly\")") + "streams = ['hourly']\n";
    let project =
        project(NUMBERS, &[compare, hourly, node("a", "in", "clean", "$"), node("b", "in", "twice", "$ * 2")].concat());
    project.write("in.jsonl", lines([(0, 1), (60, 3), (3600, 10)].map(|(t, d)| format!(r#"{{"t": {t}, "d": {d}}}"#))));
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), "0\n4\n10\n");
}

#[test]
fn an_entry_that_the_pipeline_writes_is_read_as_staged() {
    let nodes = [node("second", "mid", "out", "$ + 1"), node("first", "in", "mid", "$ * 10")];
    let project = on_numbers(2, &nodes);
    project.write("config/catalog.toml", format!("{NUMBERS}mid = {{type = 'json_multi', path = 'out/mid'}}"));
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), "11\n21\n");
}

#[test]
fn a_script_may_be_a_file_and_use_the_projects_transforms() {
    let project = on_numbers(2, &["[[node]]\nname = 'n'\ninput = ['in']\noutput = ['out']\nfile = 'n.ps'".into()]);
    project.write("n.ps", "triple + 1");
    project.write("transforms/own.ps", "def triple = $ * 3;");
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), "4\n7\n");
}

#[test]
fn plugins_change_the_input_in_order_and_the_output_in_reverse() {
    let plugins = "plugins = [{name = 'wrap', mark = 'a'}, 'cache', {name = 'wrap', mark = 'b'}]\n\
        [plugin.wrap]\npre = 'string + @mark'\npost = '.output + @mark:upper'\n\
        [plugin.cache]\nanswer = 'ifelse($ == \"2a\", \"cached\", null)'\npost = '.output + \"<\" + .input + \">\"'\n";
    let project = on_numbers(3, &[node("n", "in", "out", "$ + \"!\" + next:default(\"\")"), plugins.into()]);
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), lines(["\"1ab!3abB<1ab>A\"", "\"cachedB<2a>A\"", "\"3ab!B<3ab>A\""]));
    on_numbers(1, &[node("n", "in", "out", "if $"), plugins.into()])
        .try_pipeline(&[])
        .fails(2, &["one output for each item"]);
}
