//! What the targets for JSON and CSV share.

use std::sync::Mutex;

use pipescript::data::Batch;
use pipescript::formats::read::{Input, ReadOptions, Reader};
use pipescript::formats::write::{Commit, Sink};
use pipescript::formats::{Format, RunOptions, run};
use pipescript::{Result, Script};

#[derive(Default)]
struct Collect(Mutex<Vec<String>>);

impl Sink for Collect {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        let lines = batch.into_datapoints().map(|datapoint| format!("{} {}", datapoint.t, datapoint.d));
        self.0.lock().unwrap().extend(lines);
        Ok(Box::new(|| Ok(())))
    }
}

/// Reads `text` whole and in small blocks, which must give the same outputs and the same error. Its length chooses the
/// script and the options.
pub fn read_both_ways(text: &[u8], format: Format) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let script = ["$", ".a", "if .a == 1", ".a.b", "count"][text.len() % 5];
    let read = |block_bytes| {
        let options =
            ReadOptions { format: Some(format), skip_bad: text.len() % 2 == 1, block_bytes, ..Default::default() };
        let (sink, mut script) = (Collect::default(), Script::compile(script).unwrap());
        let summary = Reader::open(vec![Input::Path(file.path().into())], &options)
            .and_then(|reader| run(reader, &mut script, &sink, &RunOptions { threads: 1, ..Default::default() }));
        let notes = summary.map(|summary| Vec::from_iter(summary.notes.iter().map(ToString::to_string)));
        (sink.0.into_inner().unwrap(), notes.map_err(|error| error.to_string()))
    };
    assert_eq!(read(1 << 20), read(text.len() / 7 + 1));
}
