//! The cases in `tests/cases/`, one JSON object a line.

use std::collections::BTreeMap;

use pipescript::{Datapoint, Limits, Time, Value};
use serde::Deserialize;

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

/// The parts of a case that do not depend on the command line. `pipescript test` reads the rest.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Case {
    pub name: String,
    pub script: String,
    pub args: Vec<String>,
    pub files: BTreeMap<String, String>,
    #[serde(skip)]
    pub input: Option<Vec<Datapoint>>,
    #[serde(skip)]
    output: Option<Vec<Datapoint>>,
    exit: i32,
    /// Words that the messages must hold.
    stderr: Vec<String>,
}

impl Case {
    fn read(line: &str) -> Self {
        // serde_json would round long numbers.
        let exact = json(line);
        let pairs = |name: &str| datapoints(exact.field(&name.into()).unwrap());
        Self { input: pairs("input"), output: pairs("output"), ..serde_json::from_str(line).unwrap() }
    }

    /// Checks the outputs, allowing for rounding in floats.
    pub fn check_output(&self, got: &[Datapoint]) -> Result<(), String> {
        let close = |(a, b): (&Datapoint, &Datapoint)| a.t.0.abs_diff(b.t.0) <= 1000 && a.d.is_close_to(&b.d);
        match &self.output {
            Some(want) if want.len() != got.len() || !want.iter().zip(got).all(close) => {
                Err(format!("expected {}\n     got {}", show(want), show(got)))
            }
            _ => Ok(()),
        }
    }

    pub fn check_messages(&self, exit: i32, messages: &str) -> Result<(), String> {
        if exit != self.exit || !self.stderr.iter().all(|word| messages.contains(word)) {
            return Err(format!("expected status {} and {:?}, got {exit}: {messages}", self.exit, self.stderr));
        }
        Ok(())
    }
}

pub fn json(text: &str) -> Value {
    Value::from_json(text, &Limits::default()).unwrap()
}

/// The datapoints in an array of `[t, d]` pairs or of `{t, d}` objects.
pub fn datapoints(array: &Value) -> Option<Vec<Datapoint>> {
    let Value::Array(items) = array else { return None };
    let parts = items.iter().map(|item| match item {
        Value::Array(pair) => &pair[..],
        Value::Object(object) => object.values(),
        _ => panic!("{item} is no datapoint"),
    });
    Some(parts.map(|pair| Datapoint { t: Time::from_number(&pair[0], 9).unwrap(), d: pair[1].clone() }).collect())
}

pub fn show(datapoints: &[Datapoint]) -> String {
    let pairs: Vec<_> = datapoints.iter().map(|Datapoint { t, d }| format!("[{t}, {d}]")).collect();
    format!("[{}]", pairs.join(", "))
}

/// Every case, with its file and line.
pub fn all() -> Vec<(String, Case)> {
    let mut cases = Vec::new();
    for file in ["edges", "files", "language", "library", "original", "series"] {
        let path = format!("{FOLDER}/{file}.jsonl");
        let text = std::fs::read_to_string(path).unwrap();
        cases.extend(text.lines().zip(1..).map(|(line, number)| (format!("{file}.jsonl:{number}"), Case::read(line))));
    }
    cases
}

/// Fails with all the cases that `check` finds fault with.
pub fn check_all(check: impl Fn(&Case) -> Result<(), String>) {
    let describe = |(place, case): &(String, Case)| {
        check(case).err().map(|fault| format!("\n{place} ({}): {:.200}\n{fault:.1200}\n", case.name, case.script))
    };
    let faults: String = all().iter().filter_map(describe).collect();
    assert!(faults.is_empty(), "{faults}");
}
