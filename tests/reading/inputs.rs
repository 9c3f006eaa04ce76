//! Several inputs, inputs that are already values, and records that are set aside.

use std::sync::Arc;

use pipescript::data::Needs;
use pipescript::formats::read::{Chunk, Input, ReadOptions, Reader};
use pipescript::{Limits, Value};

use crate::common::Scratch;
use crate::support::{bytes, options, read_with, run_on};

fn two() -> Vec<Input> {
    vec![bytes("a.json", r#"[{"t":1,"d":"a"},{"t":3,"d":"a"}]"#), bytes("b.csv", "t,d\n2,b\n3,b\n")]
}

#[test]
fn inputs_follow_one_another_or_are_merged() {
    assert_eq!(run_on("$", two(), &ReadOptions::default(), 2).ok(), ["1 \"a\"", "3 \"a\"", "2 \"b\"", "3 \"b\""]);
    let merge = options(|options| (options.merge, options.block_bytes) = (true, 5));
    assert_eq!(run_on("$", two(), &merge, 2).ok(), ["1 \"a\"", "2 \"b\"", "3 \"a\"", "3 \"b\""]);
    run_on("if $ == \"b\" | $ * 2", two(), &merge, 2).fails(&["b.csv, line 2"]);
    run_on("$", vec![bytes("a", "t,v\n1,2\n"), bytes("b", "u,v\n1,2\n")], &merge, 1)
        .fails(&["--merge", "b has no time"]);
}

#[test]
fn a_column_need_only_be_in_one_file() {
    let scratch = Scratch::new();
    let files = || {
        [("old.csv", "a,b\n1,2\n"), ("new.csv", "a,c\n3,4\n")]
            .map(|(name, text)| Input::Path(scratch.write(name, text)))
            .into()
    };
    assert_eq!(run_on(".c", files(), &ReadOptions::default(), 1).ok(), ["0 null", "0 4"]);
    assert_eq!(run_on(".x", files(), &ReadOptions::default(), 1).fails(&["no column `x`"]), [""; 0]);
}

#[test]
fn bad_records_are_counted_and_kept() {
    let scratch = Scratch::new();
    let keep = options(|options| options.rejects = Some(scratch.path().join("bad")));
    for (text, bad) in [
        ("{\"a\":1}\n{\"a\":\n{\"a\":2}\n404 not found\n", "{\"a\":\n404 not found\n"),
        (
            "[\n {\n  \"a\": 1\n },\n {\n  \"a\": x\n },\n {\n  \"a\": y\n },\n {\n  \"a\": 2\n }\n]",
            "{\n  \"a\": x\n },\n{\n  \"a\": y\n },\n",
        ),
        ("a,b\n1,x\n\"7\n\",y,z\n8,\"y\n2,x\n", "\"7\n\",y,z\n8,\"y\n"),
    ] {
        let seen = read_with(".a", text, &keep);
        assert!(seen.notes.concat().contains("skipped 2 records"), "{seen:?}");
        assert_eq!(seen.ok(), ["0 1", "0 2"]);
        assert_eq!(scratch.read("bad"), bad);
    }
    run_on("$", vec![Input::Path(scratch.path().join("bad"))], &keep, 1).fails(&["would overwrite"]);
}

#[test]
fn values_get_their_times_as_text_does() {
    let values = |texts: [&str; 2]| {
        let chunk = |text| {
            Ok(Chunk { len: 1, data: vec![Value::from_json(text, &Limits::default())?].into(), ..Chunk::default() })
        };
        vec![Input::Values { name: "list".into(), chunks: Box::new(texts.map(chunk).into_iter()) }]
    };
    let usual = ReadOptions::default();
    assert_eq!(
        run_on(".v", values([r#"{"date":"01/02/1970","v":1}"#, r#"{"date":"01/13/1970"}"#]), &usual, 2).ok(),
        ["86400 1", "1036800 null"]
    );
    assert_eq!(run_on("$", values([r#"{"t":1,"d":2}"#, "3"]), &usual, 2).fails(&["list, record 2"]), ["1 2"]);
}

#[test]
fn decoded_batches_remember_their_lines() {
    let reader = Reader::open(two(), &ReadOptions::default()).unwrap();
    let found = reader.found().clone();
    let batches = Arc::new(reader.batches(&Needs::all()).collect::<Result<_, _>>().unwrap());
    run_on("if $ == \"b\" | $ * 2", vec![Input::Decoded { found, batches }], &ReadOptions::default(), 2)
        .fails(&["b.csv, line 2"]);
}
