use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use crate::common::Scratch;
use crate::server::{Reply, Server};
use crate::{PARALLELIZERS, lines, node, project};

fn partitions(outputs: &str, nodes: &str) -> Scratch {
    let project =
        project(&format!("in = {{type = 'csv', path = 'in/**/*.csv', partitioned = true}}\n{outputs}"), nodes);
    for file in 1..=7 {
        let rows = (0..file * 500).map(|row| format!("{},{file}.50", 1_700_000_000 + row));
        project.write(&format!("in/{file}.csv"), format!("ts,v\n{}", lines(rows)));
    }
    project
}

#[test]
fn each_partition_is_a_stream_of_its_own_until_they_are_gathered() {
    let outputs = "each = {type = 'json_multi', path = 'out/each'}\nall = {type = 'jsonl', path = 'out/all.jsonl', values = true}\n\
        copies = {type = 'csv', path = 'out/copies/*.csv'}\ntable = {type = 'parquet', path = 'out/table.parquet'}";
    let nodes = node("count", "in", "counts", "count | if last")
        + &node("save", "counts", "each", "$")
        + &node("copy", "in", "copies", "if .v < 7")
        + &node("minutes", "in", "table", "window(1m, .v:sum)")
        + &node("total", "in", "all", "count | if last")
        + "gather = true";
    let project = partitions(outputs, &nodes);
    project.all_ways();
    assert_eq!(project.read("out/each/3.1500.json"), "1500\n");
    assert_eq!(project.read("out/all.jsonl"), "14000\n");
    assert_eq!(project.read("out/copies/2.csv"), project.read("in/2.csv"));
    assert_eq!(project.read("out/copies/7.csv"), "ts,v\n");
}

#[test]
fn partitions_that_rejoin_a_gathered_branch_are_one_stream_to_its_end() {
    let catalog = "in = {type = 'jsonl', path = 'in', partitioned = true}\n\
        out = {type = 'jsonl', path = 'out/*.jsonl', values = true}";
    for (inputs, gather) in [("in sums", false), ("sums in", false), ("in sums", true)] {
        let nodes = node("sum", "in", "sums", "sum")
            + "gather = true\n"
            + &node("join", inputs, "out", "[.in, .sums] | collect")
            + &format!("gather = {gather}");
        let project = project(catalog, &nodes);
        project.write("in/a.jsonl", "1\n2\n");
        project.write("in/b.jsonl", "5\n6\n");
        project.all_ways();
        assert_eq!(project.list("out"), ["out.jsonl"]);
        assert_eq!(project.read("out/out.jsonl"), "[[1,1],[2,3],[5,8],[6,14]]\n");
    }
}

#[test]
fn partitions_with_one_stem_are_named_by_their_folders() {
    let project = partitions("out = {type = 'json_multi', path = 'out'}", &node("n", "in", "out", "collect | length"));
    project.write("in/more/1.csv", "v\n1\n");
    project.all_ways();
    assert_eq!([project.read("out/1.json"), project.read("out/more_1.json")], ["500\n", "1\n"]);
}

#[test]
fn documents_may_be_partitions() {
    let catalog =
        "in = {type = 'json_multi', path = 'in', partitioned = true}\nout = {type = 'json_multi', path = 'out'}";
    let project = project(catalog, &node("n", "in", "out", "each | sum | collect"));
    (1..=40).for_each(|n| drop(project.write(&format!("in/{n}.json"), format!("[{n}, 1]"))));
    project.all_ways();
    assert_eq!(project.read("out/40.json"), "[40,41]\n");
}

#[test]
fn results_too_large_to_wait_in_memory_keep_their_order() {
    let nodes = node("fill", "in", "wide", "take(1) | {n: .v, pad: @pad, i: @many} | explode(\"i\")")
        + &node("check", "wide", "out", ".n + .i + .pad:length | sum | if last")
        + "gather = true";
    let project = partitions("out = {type = 'jsonl', path = 'out/a.jsonl', values = true}", &nodes);
    project.write("config/parameters.toml", format!("pad = '{}'\nmany = {:?}", "x".repeat(5000), [1; 3000]));
    project.all_ways();
    assert_eq!(project.read("out/a.jsonl"), "105115500\n");
}

#[test]
fn the_first_error_in_order_is_reported_by_all() {
    let project = partitions("out = {type = 'jsonl', path = 'out/a.jsonl'}", &node("n", "in", "out", ".v + 1"));
    project.write("in/3.csv", format!("v\n{}first\n", "1\n".repeat(5000)));
    project.write("in/4.csv", "v\nsecond\n");
    for name in PARALLELIZERS {
        project.try_pipeline(&["--parallelizer", name]).fails(1, &["node `n`", "\"first\"", "3.csv, line 5002"]);
    }
    assert_eq!(project.list("out"), [""; 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_worker_process_that_is_killed_has_its_work_done_again() {
    let (reached, is_reached) = mpsc::channel();
    let is_first = AtomicBool::new(true);
    let server = Server::start(move |request| match &*request.path {
        "/7" if is_first.swap(false, Ordering::Relaxed) => reached.send(()).map(|()| Reply::Hang).unwrap(),
        path => Reply::ok(path),
    });
    let project = crate::http::fetching(&server, 20, "");
    let mut run = project
        .command(&["run", "pipelines", "p", "-q", "--parallelizer", "processes", "--workers", "2"])
        .spawn()
        .unwrap();
    is_reached.recv().unwrap();
    let threads = std::fs::read_dir(format!("/proc/{}/task", run.id())).unwrap();
    let children: String =
        threads.flatten().flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))).collect();
    assert!(!children.is_empty());
    for child in children.split_whitespace() {
        assert!(std::process::Command::new("sh").args(["-c", "kill -9 $0", child]).status().unwrap().success());
    }
    assert!(run.wait().unwrap().success());
    assert_eq!(project.read("out/a.txt"), lines((1..=20).map(|id| format!("/{id}"))));
}
