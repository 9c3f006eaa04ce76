//! What is written, in every format, and what a failure leaves behind.

#[cfg(all(unix, feature = "cli"))]
mod command;
#[cfg(all(unix, feature = "cli"))]
#[path = "../common/mod.rs"]
mod common;
mod csv;
mod files;
mod json;
#[cfg(feature = "parquet")]
mod parquet;

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use pipescript::data::Batch;
use pipescript::formats::Format;
use pipescript::formats::write::{Sink, Target, WriteOptions, Writer};
use pipescript::{Datapoint, Limits, Result, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// A stream that can be looked at while it is written.
#[derive(Clone, Default)]
struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    fn writer(&self, options: &WriteOptions) -> Writer {
        Writer::create(Target::Stream(Box::new(self.clone())), options).unwrap()
    }

    fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }

    fn text(&self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn to(format: Format) -> WriteOptions {
    WriteOptions { format: Some(format), ..WriteOptions::default() }
}

fn values(format: Format) -> WriteOptions {
    WriteOptions { values: true, ..to(format) }
}

/// A datapoint for each item of a JSON array, at the seconds 1, 2, ….
fn points(json: &str) -> Vec<Datapoint> {
    let Ok(Value::Array(items)) = Value::from_json(json, &Limits::default()) else { panic!("no array: {json}") };
    (1..).zip(items.iter()).map(|(t, d)| Datapoint::at(t, d.clone())).collect()
}

fn batch(points: &[Datapoint]) -> Batch {
    points.iter().cloned().collect()
}

/// Writes batches of `size`, encoding some ahead of their commits as the driver does.
fn write(writer: Writer, points: &[Datapoint], size: usize) -> Result<()> {
    for ahead in points.chunks(3 * size) {
        let commits: Vec<_> = ahead.chunks(size).map(|points| writer.encode(batch(points))).collect();
        commits.into_iter().try_for_each(|commit| commit?())?;
    }
    writer.finish()
}

/// What is written, which must be the same for any size of batch, and to a file as to a stream.
fn bytes(points: &[Datapoint], options: &WriteOptions) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut all = Vec::new();
    for size in [points.len() / 50 + 1, points.len() / 3 + 1, points.len() + 1] {
        let (stream, path) = (Capture::default(), folder.path().join("out"));
        write(stream.writer(options), points, size).unwrap();
        write(Writer::create(Target::File(path.clone()), options).unwrap(), points, size).unwrap();
        all.extend([stream.bytes(), std::fs::read(path).unwrap()]);
    }
    all.dedup();
    assert!(all.len() == 1, "{:#?}", all.iter().map(|it| String::from_utf8_lossy(it)).collect::<Vec<_>>());
    all.remove(0)
}

fn text(json: &str, options: &WriteOptions) -> String {
    String::from_utf8(bytes(&points(json), options)).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Values whose keys and types keep changing.
fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-9..9).prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "[a-c ,\"\n\r=é]{0,20}".prop_map(Value::from),
    ];
    scalar.prop_recursive(3, 12, 4, |inner| {
        let members = prop::collection::vec(("[abt]|a\\.b".prop_map(Into::into), inner.clone()), 0..4);
        prop_oneof![
            1 => prop::collection::vec(inner, 0..3).prop_map(Value::from),
            3 => members.prop_map(|members| Value::Object(members.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn bytes_do_not_depend_on_batches(data in prop::collection::vec(any_value(), 0..12), values: bool) {
        let points: Vec<_> = (0..).zip(data).map(|(t, d)| Datapoint::at(t, d)).collect();
        for format in Format::ALL.into_iter().filter(|&format| cfg!(feature = "parquet") || format != Format::Parquet) {
            bytes(&points, &WriteOptions { values, ..to(format) });
        }
    }
}
