//! Results do not depend on blocks or threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use pipescript::data::Batch;
use pipescript::formats::read::{Input, ReadOptions, Reader};
use pipescript::formats::write::{Commit, Sink};
use pipescript::formats::{RunOptions, run};
use pipescript::{Error, Result, Script};
use proptest::prelude::*;
use proptest::sample::select;

use crate::common::Scratch;
use crate::support::{bytes, damaged, for_all, options, read, run_on};
use crate::{csv, json};

#[test]
fn any_bytes_give_the_same_in_any_blocks_on_any_threads() {
    let scratch = Scratch::new();
    let text = damaged(prop_oneof![json::records(), csv::table().prop_map(|(text, _)| text)]);
    let script = select(&["$", ".a", "count", "if .a != null", ".a | take(3)", ".a * 2"][..]);
    for_all(
        400,
        (text, script, any::<bool>(), 1..200usize, 1..4usize),
        |(text, script, skip_bad, block_bytes, threads)| {
            let (path, rejects) = (scratch.write("in", text), scratch.path().join("rejects"));
            let usual = options(|options| options.rejects = skip_bad.then(|| rejects.clone()));
            let outcome = |options, threads| {
                (
                    run_on(script, vec![Input::Path(path.clone())], options, threads),
                    std::fs::read(&rejects).ok().filter(|_| skip_bad),
                )
            };
            let small = ReadOptions { block_bytes, ..usual.clone() };
            assert_eq!(outcome(&small, threads), outcome(&usual, 1));
        },
    );
}

fn datapoints(count: usize, data: impl Fn(usize) -> String) -> String {
    String::from_iter((1..=count).map(|t| format!("{{\"t\":{t},\"d\":{}}}\n", data(t))))
}

#[test]
fn a_long_sort_is_stable_on_any_threads() {
    let key = |t: usize| t * 7919 % 1000;
    let text =
        datapoints(140_000, |t| if t % 2 == 0 { key(t).to_string() } else { format!("\"a long key {:03}\"", key(t)) });
    let mut times = Vec::from_iter(1..=140_000);
    times.sort_by_key(|&t| (t % 2, key(t)));
    for threads in [1, 3] {
        let outputs = run_on("sort($) | 0", vec![bytes("in", &text)], &ReadOptions::default(), threads).ok();
        assert!(outputs.into_iter().eq(times.iter().map(|t| format!("{t} 0"))));
    }
}

#[test]
fn the_first_of_a_sort_are_those_of_all_of_it() {
    let text = datapoints(3000, |t| format!("\"a long key {}\"", t * 7919 % 101));
    for key in ["$", "t % 7", "-t", "t"] {
        let all = read(&format!("sort({key})"), &text).ok();
        for rows in [1, 40, 200] {
            assert_eq!(read(&format!("sort({key}) | take({rows})"), &text).ok(), all[..rows], "{key}");
        }
    }
}

#[test]
fn the_first_error_wins_after_the_outputs_before_it() {
    let data = |t| match t {
        3000 => "\"x\"".into(),
        3010 => "oops".into(),
        _ => "1".to_owned(),
    };
    let text = datapoints(5000, data);
    let small = options(|options| options.block_bytes = 4096);
    for script in ["$ * 2", "sum", "$ * 2 | sum", "if $ > 0"] {
        assert_eq!(run_on(script, vec![bytes("in", &text)], &small, 4).fails(&["\"x\"", "line 3000"]).len(), 2999);
        assert_eq!(run_on(&format!("{script} | take(2999)"), vec![bytes("in", &text)], &small, 4).ok().len(), 2999);
    }
    assert_eq!(run_on("if last", vec![bytes("in", &text)], &small, 4).fails(&["line 3010"]), [""; 0]);
}

#[test]
fn a_filter_sees_the_same_records_as_the_script_after_it() {
    let text = datapoints(300, |t| {
        format!("{{\"a\":{},\"b\":[{t}]}}", if t == 250 { "[]".into() } else { (t % 50).to_string() })
    });
    let expected = [49, 99, 149, 199, 249].map(|t| format!("{t} {{\"a\":49,\"b\":[{t}]}}"));
    assert_eq!(read("if .a > 48", text).fails(&["line 250"]), expected);
}

#[test]
fn outputs_too_many_to_hold_keep_their_order() {
    let text = "{\"t\":0,\"d\":1}\n{\"t\":300000,\"d\":2}\n{\"t\":300001,\"d\":3}\n";
    let outputs = run_on("resample(1s)", vec![bytes("in", text)], &options(|options| options.block_bytes = 20), 3).ok();
    assert_eq!(outputs.len(), 300_002);
    assert!(outputs.iter().enumerate().all(|(t, line)| line.starts_with(&format!("{t} "))));
}

/// Counts its commits, and fails on one of them.
struct Failing(AtomicUsize, usize);

impl Sink for Failing {
    fn encode(&self, _: Batch) -> Result<Commit<'_>> {
        Ok(Box::new(|| if self.0.fetch_add(1, Ordering::SeqCst) == self.1 { Err(Error::data("full")) } else { Ok(()) }))
    }
}

#[test]
fn nothing_is_written_after_a_failed_write() {
    let text = datapoints(200, |t| t.to_string());
    for nth in 0..20 {
        let reader = Reader::open(vec![bytes("in", &text)], &options(|options| options.block_bytes = 100)).unwrap();
        let (sink, mut script) = (Failing(AtomicUsize::new(0), nth), Script::compile("sum").unwrap());
        let error = run(reader, &mut script, &sink, &RunOptions { threads: 3, ..Default::default() }).unwrap_err();
        assert_eq!((error.message(), sink.0.into_inner()), ("full", nth + 1));
    }
}
