//! The whole program: its defaults, and runs that are cut short.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::common::{Scratch, finish};

const FILES: [&str; 5] = ["out.json", "out.jsonl.gz", "out.csv", "out.tsv.zst", "out.parquet"];

/// Enough rows for several writes. The last brings a field of its own, so that CSV is written twice.
fn rows(count: u64) -> String {
    let row = |t: u64| format!("{{\"t\":{t},\"d\":{{\"a\":\"{:x}\"}}}}\n", t.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (0..count).map(row).chain([format!("{{\"t\":{count},\"d\":{{\"late\":1}}}}\n")]).collect()
}

#[test]
fn the_time_is_a_column_unless_the_data_holds_it() {
    let header = |script, input| {
        let outcome = Scratch::new().run(&["run", script, "--to", "csv"], input);
        outcome.stdout.lines().next().unwrap_or(&outcome.stderr).to_owned()
    };
    let timed = "time,v\n2024-03-01,1\n";
    assert_eq!(header("if .v > 0", timed), "time,v");
    assert_eq!(header("if .v > 5", timed), "time,v");
    assert_eq!(header(r#"set("w", 1)"#, timed), "time,v,w");
    assert_eq!(header(".v", timed), "t,d");
    assert_eq!(header("tshift(1h)", timed), "t,time,v");
    assert_eq!(header(".v", "v\n1\n"), "d");
    assert_eq!(header("at(.v)", "v\n1\n"), "t,v");
}

#[test]
fn cells_that_are_passed_along_are_written_as_they_were() {
    let table =
        "time,a,b,c,d\n2024-03-01 10:00,1.10,TRUE,007,1e3\n2024-03-01 11:00,-0,\" x\",12345678901234567890123,\n";
    assert_eq!(Scratch::new().run(&["run", "$", "--to", "csv"], table).stdout, table);
}

#[test]
fn cells_are_written_in_bulk_as_their_values_are() {
    const PLAIN: [&str; 9] = ["1", "2.50", "-3.0", "7.25", "", "TRUE", "a b", "é", "a text that is not short"];
    const ODD: [&str; 12] =
        ["=1", "-f(x)", " x ", "\"a,b\"", "\"a\nb\"", "\"\"", "\"a\"\"b\"", "5\"", "a;b", "a\tb", "\" x\"", "@a|b"];
    let scripts =
        ["$", "if i % 3", "pick(\"c\", \"a\", \"b\")", "{b: .b, c: next:.c}", "max(.n)", "map(.a, .n:[max, sum])"];
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(4));
    for round in 0..2 * ODD.len() {
        let row = |row: usize| {
            let mut cells = [(); 3].map(|()| random.choice(PLAIN).unwrap());
            if row == 100 && round < ODD.len() {
                cells[round % 3] = ODD[round];
            }
            format!("{},{:.2}{}", cells.join(","), random.f64() * 9.0, ["\n", "\r\n"][round / 2 % 2])
        };
        scratch.write("in.csv", String::from_iter(["a,b,c,n\n".into()].into_iter().chain((0..150).map(row))));
        let run = |script: &str| {
            let outcome =
                scratch.run(&["run", script, "in.csv", "--values", "--to", ["csv", "csv", "tsv"][round % 3]], "");
            assert_eq!(outcome.status, Some(0), "{outcome:?}");
            outcome.stdout
        };
        for script in scripts {
            assert_eq!(run(script), run(&format!("[$, last] | $(0) | {script}")), "{script} in round {round}");
        }
    }
}

#[test]
fn a_killed_run_leaves_the_old_file() {
    let (scratch, input) = (Scratch::new(), rows(20_000));
    for name in FILES {
        scratch.write(name, "old");
        for fed in [0, 100, input.len() / 2, input.len()] {
            let mut child = scratch.command(&["run", "$", "-o", name]).stdin(Stdio::piped()).spawn().unwrap();
            child.stdin.as_mut().unwrap().write_all(&input.as_bytes()[..fed]).unwrap();
            child.kill().unwrap();
            assert!(!child.wait().unwrap().success());
            assert_eq!(scratch.read(name), "old");
        }
    }
}

/// A limit on the size of files stops the run at a chosen write: with a signal that kills it, or else with an error.
#[test]
fn a_run_that_ends_at_any_write_leaves_the_old_file() {
    for name in FILES {
        let scratch = Scratch::new();
        scratch.write("in.jsonl", rows(400));
        let limited = |blocks: u32, signal: &str| {
            let script = format!(
                "trap '{signal}' XFSZ; ulimit -c 0; ulimit -f {blocks}; exec \"$0\" run '$' in.jsonl -o {name}"
            );
            finish(
                Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_pipescript")]).current_dir(scratch.path()),
                b"",
            )
        };
        scratch.write(name, "old");
        let fails = |&blocks: &u32| {
            let outcome = limited(blocks, "");
            if outcome.status != Some(0) {
                assert_eq!(outcome.status, Some(1));
                assert!(outcome.stderr.contains(&format!("cannot write {name}: File too large")), "{outcome:?}");
                assert_eq!((scratch.read(name).as_str(), scratch.path().read_dir().unwrap().count()), ("old", 2));
            }
            outcome.status != Some(0)
        };
        let needed = (0..).take_while(fails).count() as u32;
        assert!(needed > 3, "{name}");
        scratch.write(name, "old");
        for blocks in 0..needed {
            assert_eq!((limited(blocks, "-").status, scratch.read(name).as_str()), (None, "old"));
        }
        assert_eq!(limited(needed, "-").status, Some(0));
        assert_eq!(scratch.run(&["run", "count | if last", name, "--values", "--to", "jsonl"], "").stdout, "401\n");
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", rows(30_000));
    for format in ["json", "csv", "parquet"] {
        let mut command = scratch.command(&["run", ".a", "in.jsonl", "--to", format]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).fill_buf().unwrap();
        let outcome = child.wait_with_output().unwrap();
        assert_eq!((outcome.status.code(), str::from_utf8(&outcome.stderr)), (Some(0), Ok("")));
    }
}

#[test]
fn a_descriptor_is_written_to_and_stays() {
    let scratch = Scratch::new();
    let log = std::fs::OpenOptions::new().append(true).open(scratch.write("log", "earlier\n")).unwrap();
    scratch.write("in.jsonl", "1\n");
    let mut command = scratch.command(&["run", "$", "in.jsonl", "--values", "-o", "/dev/fd/1"]);
    assert!(command.stdout(log).status().unwrap().success());
    assert_eq!(scratch.read("log"), "earlier\n1\n");
}
