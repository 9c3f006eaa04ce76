//! The command line, through the binary.

#[path = "../common/mod.rs"]
mod common;

mod commands;
mod plots;
mod repl;
mod run;
mod tables;
#[cfg(unix)]
mod terminal;

use common::{Outcome, Scratch};

const STEPS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/steps.json");
const READINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/readings.csv");

/// Datapoints with these values, at the times 1, 2, 3.
fn points(values: &[&str]) -> String {
    values.iter().enumerate().map(|(at, value)| format!("{{\"t\":{},\"d\":{value}}}\n", at + 1)).collect()
}

/// A run whose output is drawn for a screen of this width.
fn run_within(width: usize, args: &[&str], stdin: &str) -> Outcome {
    common::finish(Scratch::new().command(args).env("COLUMNS", width.to_string()), stdin.as_bytes())
}

impl Outcome {
    /// What a run without any complaint wrote.
    #[track_caller]
    fn success(self) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (Some(0), ""));
        self.stdout
    }

    #[track_caller]
    fn fails(&self, status: i32, words: &str) {
        assert!(self.status == Some(status) && self.stderr.contains(words), "{self:?}");
    }
}
