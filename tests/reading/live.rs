//! A pipe that stays open.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use pipescript::formats::read::{Input, ReadOptions, Reader};
use pipescript::formats::{RunOptions, run};
use pipescript::{ErrorKind, Script};

use crate::common::Scratch;
use crate::support::{Collect, run_on};

/// Only a run that hangs takes this long.
const FOREVER: Duration = Duration::from_secs(60);

#[test]
fn each_datapoint_is_answered_before_the_next_is_sent() {
    for sent in [
        ["{\"t\":1,\"d\":1}\n", "{\"t\":2,\"d\":2}\n", "{\"t\":3,\"d\":3}\n"],
        ["[{\"t\":1,\"d\":1}", ",{\"t\":2,\"d\":2},{\"t\"", ":3,\"d\":3}"],
        ["t,d\n1,1\n", "2,2\n", "3,3\n"],
        ["1\n", "2\n", "3\n"],
    ] {
        let scratch = Scratch::new();
        let mut command = scratch.command(&["run", "sum", "--values", "--to", "jsonl"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (mut stdin, stdout) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        for (text, sum) in sent.into_iter().zip(["1", "3", "6"]) {
            stdin.write_all(text.as_bytes()).unwrap();
            assert_eq!(answers.recv_timeout(FOREVER).as_deref(), Ok(sum), "after {text:?}");
        }
        drop(stdin);
        child.wait().unwrap();
    }
}

fn open_pipe(text: &str) -> (Input, std::io::PipeWriter) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(text.as_bytes()).unwrap();
    (Input::Bytes { name: "pipe".into(), bytes: Box::new(reader) }, writer)
}

#[test]
fn a_run_that_is_over_does_not_wait_for_the_pipe() {
    let small = ReadOptions { block_bytes: 2, ..ReadOptions::default() };
    let (input, _open) = open_pipe("1\n2\n3\n");
    assert_eq!(run_on("take(3)", vec![input], &small, 3).ok(), ["0 1", "0 2", "0 3"]);
    let (input, _open) = open_pipe("1\n2\noops\n");
    assert_eq!(run_on("$", vec![input], &small, 3).fails(&["line 3"]), ["0 1", "0 2"]);
}

#[test]
fn a_run_on_an_idle_pipe_can_be_cancelled() {
    let ((input, _open), cancel) = (open_pipe("1\n"), AtomicBool::new(false));
    let reader = Reader::open(vec![input], &ReadOptions::default()).unwrap();
    let (sink, options) = (Collect::default(), RunOptions { cancel: Some(&cancel), ..RunOptions::default() });
    std::thread::scope(|scope| {
        let running = scope.spawn(|| run(reader, &mut Script::compile("$").unwrap(), &sink, &options));
        while sink.0.lock().unwrap().is_empty() && !running.is_finished() {
            std::thread::yield_now();
        }
        cancel.store(true, Ordering::Relaxed);
        assert_eq!(running.join().unwrap().unwrap_err().kind(), ErrorKind::Interrupted);
    });
}
