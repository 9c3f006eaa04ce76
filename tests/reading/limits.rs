//! Records that are too large or too deep.

use std::io::Read;

use pipescript::formats::read::Input;

use crate::support::{options, read, read_with, run_on};

#[test]
fn data_may_nest_to_the_limit_and_no_deeper() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let datapoint = |depth| format!("{{\"t\":1,\"d\":{}}}\n", nested(depth));
    assert_eq!(read("$", datapoint(512)).ok(), [format!("1 {}", nested(512))]);
    read("count", datapoint(513)).fails(&["512", "line 1"]);
    read(".a", format!("{{\"a\":1}}\n{{\"a\":1,\"b\":{}}}\n", nested(512))).fails(&["512", "line 2"]);
}

#[test]
fn a_record_past_the_limit_ends_the_run() {
    let small = options(|options| (options.limits.value_bytes, options.skip_bad) = (100, true));
    let long = "x".repeat(100);
    for text in [format!("{{\"a\":1}}\n{{\"a\":\"{long}\"}}\n{{\"a\":2}}\n"), format!("a\n1\n{long}y\n2\n")] {
        assert_eq!(read_with(".a", text, &small).fails(&["limit of 100 bytes", "in, line"]), ["0 1"]);
    }
}

#[test]
fn a_record_without_end_is_refused() {
    let small = options(|options| options.limits.value_bytes = 1 << 17);
    for start in ["{\"a\":\"", "[1,\"", "a,b\n1,\"", "a,b\n1,2\n3,", "header"] {
        let endless =
            Input::Bytes { name: "in".into(), bytes: Box::new(start.as_bytes().chain(std::io::repeat(b'x'))) };
        run_on("$", vec![endless], &small, 2).fails(&["limit of 131072 bytes"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn limits_refuse_under_a_memory_cap() {
    for (input, format, limit) in [("cat /dev/zero", "lines", "256 MiB"), ("tr '\\0' '[' < /dev/zero", "json", "512")] {
        let line = format!("{input} | (ulimit -d 1500000; exec \"$0\" run count --from {format} --threads 2)");
        let outcome = crate::common::finish(
            std::process::Command::new("sh").args(["-c", &line, env!("CARGO_BIN_EXE_pipescript")]),
            b"",
        );
        assert!(outcome.status == Some(1) && outcome.stderr.contains(limit), "{outcome:?}");
    }
}
