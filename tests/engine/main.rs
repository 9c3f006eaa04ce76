//! The engine: groups against their definitions, and results against every way of feeding a script.

mod feeding;
mod groups;
mod limits;
mod scripts;

use pipescript::data::{Batch, Origin, Stamp};
use pipescript::{Datapoint, Limits, Script, Time, Value};

/// The outputs of a run, and then its error in full.
#[derive(Debug)]
struct Outcome {
    outputs: Vec<Datapoint>,
    error: Option<String>,
}

impl PartialEq for Outcome {
    fn eq(&self, other: &Self) -> bool {
        self.error == other.error && close(&self.outputs, &other.outputs)
    }
}

fn close(a: &[Datapoint], b: &[Datapoint]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.t == b.t && a.d.is_close_to(&b.d))
}

fn compile(text: &str) -> Script {
    Script::compile(text).unwrap_or_else(|error| panic!("{error}"))
}

fn json(text: &str) -> Value {
    Value::from_json(text, &Limits::default()).unwrap()
}

/// Pushes `input` in batches of `size` rows.
fn run_in_batches(script: &mut Script, input: &[Datapoint], size: usize) -> Outcome {
    let mut outputs = Vec::new();
    let mut keep = |batch: Batch| {
        outputs.extend(batch.into_datapoints());
        Ok(())
    };
    let rows: Vec<_> = input.iter().zip(1..).map(|(it, line)| (Stamp::new(it.t, Origin(line)), it.d.clone())).collect();
    let pushed = rows.chunks(size).try_for_each(|rows| script.push(rows.iter().cloned().collect(), &mut keep));
    let error = pushed.and_then(|()| script.finish(&mut keep)).err();
    Outcome { outputs, error: error.map(|error| format!("{error}\n{:?}", error.origin())) }
}

fn run(script: &mut Script, input: &[Datapoint]) -> Vec<Datapoint> {
    script.run(input.to_vec()).collect::<Result<_, _>>().unwrap_or_else(|error| panic!("{error}"))
}

/// Numbers and nulls, at times that sometimes repeat and sometimes jump.
fn series(random: &mut fastrand::Rng, len: usize) -> Vec<Datapoint> {
    let mut time = random.i64(-20..20) * Time::SECOND;
    let datapoint = |_| {
        time += [0, 1, 1, 2, 3, 14][random.usize(..6)] * Time::SECOND / 2;
        let d = match random.u8(..10) {
            0 => Value::Null,
            1..6 => random.i64(-3..9).into(),
            _ => (random.i64(-400..900) as f64 / 8.0).into(),
        };
        Datapoint { t: Time(time), d }
    };
    (0..len).map(datapoint).collect()
}
