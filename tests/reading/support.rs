//! Runs a script on some bytes, within this process.

use std::io::Cursor;
use std::sync::Mutex;

use pipescript::data::Batch;
use pipescript::formats::read::{Input, ReadOptions, Reader};
use pipescript::formats::write::{Commit, Sink};
use pipescript::formats::{RunOptions, run};
use pipescript::{Result, Script};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// All that a user would see of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seen {
    /// Each output as its time and its data: `1 {"a":2}`.
    pub outputs: Vec<String>,
    pub error: Option<String>,
    pub notes: Vec<String>,
}

impl Seen {
    /// The outputs of a run that must succeed.
    #[track_caller]
    pub fn ok(self) -> Vec<String> {
        assert_eq!(self.error, None);
        self.outputs
    }

    /// The outputs of a run that must fail with all of `words`.
    #[track_caller]
    pub fn fails(self, words: &[&str]) -> Vec<String> {
        let error = self.error.unwrap_or_else(|| panic!("no error, but {:?}", self.outputs));
        words.iter().for_each(|word| assert!(error.contains(word), "no {word:?} in: {error}"));
        self.outputs
    }
}

#[derive(Default)]
pub struct Collect(pub Mutex<Vec<String>>);

impl Sink for Collect {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        let lines = Vec::from_iter(batch.into_datapoints().map(|datapoint| format!("{} {}", datapoint.t, datapoint.d)));
        Ok(Box::new(move || {
            self.0.lock().unwrap().extend(lines);
            Ok(())
        }))
    }
}

pub fn bytes(name: &str, bytes: impl AsRef<[u8]>) -> Input {
    Input::Bytes { name: name.into(), bytes: Box::new(Cursor::new(bytes.as_ref().to_vec())) }
}

pub fn options(change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    let mut options = ReadOptions::default();
    change(&mut options);
    options
}

pub fn run_on(script: &str, inputs: Vec<Input>, options: &ReadOptions, threads: usize) -> Seen {
    let (sink, mut script) = (Collect::default(), Script::compile(script).unwrap());
    let reader = Reader::open(inputs, options);
    let summary =
        reader.and_then(|reader| run(reader, &mut script, &sink, &RunOptions { threads, ..Default::default() }));
    let notes = summary.iter().flat_map(|summary| &summary.notes).map(ToString::to_string).collect();
    Seen { outputs: sink.0.into_inner().unwrap(), error: summary.err().map(|error| error.to_string()), notes }
}

/// Runs `script` in one block and in many small ones, which must make no difference.
#[track_caller]
pub fn read_with(script: &str, text: impl AsRef<[u8]>, options: &ReadOptions) -> Seen {
    let whole = run_on(script, vec![bytes("in", &text)], options, 1);
    for (block_bytes, threads) in [(13, 1), (211, 3)] {
        let options = ReadOptions { block_bytes, ..options.clone() };
        assert_eq!(run_on(script, vec![bytes("in", &text)], &options, threads), whole, "in blocks of {block_bytes}");
    }
    whole
}

#[track_caller]
pub fn read(script: &str, text: impl AsRef<[u8]>) -> Seen {
    read_with(script, text, &ReadOptions::default())
}

/// Holds `test` to the same `cases` values of `strategy` on every run.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 500,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// `text` with some bytes replaced by pieces of syntax, or taken out.
pub fn damaged(text: impl Strategy<Value = String>) -> impl Strategy<Value = Vec<u8>> {
    #[rustfmt::skip]
    const PIECES: [&[u8]; 28] = [
        b"", b"\"", b"\\", b",", b":", b"{", b"}", b"[", b"]", b"\n", b"\r", b" ", b"\t", b"0", b"-", b".", b"e", b"+",
        b"\\u", b"\\ud83d", b"\\udc00", b"\0", b"\xff", b"\xc3", b"null", b"tru", b";", b"\xef\xbb\xbf",
    ];
    let edits = proptest::collection::vec((0..10_000usize, 0..3usize, 0..PIECES.len()), 0..4);
    (text, edits).prop_map(|(text, edits)| {
        let mut bytes = text.into_bytes();
        for (at, len, piece) in edits {
            let at = at % (bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + len), PIECES[piece].iter().copied());
        }
        bytes
    })
}
