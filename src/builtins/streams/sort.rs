//! `sort`: in memory while the rows fit, and by merging sorted runs on disk when they do not.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use super::spill::{INTACT, RowReader, RowShapes};
use crate::builtins::statistics::turn;
use crate::data::packed::{Decoder, Encoder, Shapes};
use crate::data::{Batch, Column, Lane, Number, Text, Time, Value};
use crate::engine::*;
use crate::{Error, Result};

pub(super) fn sort() -> Transform {
    Transform::stream(
        "sort",
        "The stream in stable order of a key, or else of time. Numbers and texts that spell one come first, then other \
         texts, then null. For descending numbers, negate the key. A large stream spills to the temporary folder.",
        |args| {
            if args.len() == 0 {
                args.reads_time();
            }
            Ok(Body::stage(Sort { lanes: Vec::new(), shapes: RowShapes::default() }))
        },
    )
    .passes_data()
    .argument(Argument::value("key").optional())
    .memory("up to 256 MiB of datapoints; the rest on disk")
    .keywords(&["order by", "rank"])
    .example("sort", r#"[{"t": 2, "d": "b"}, {"t": 1, "d": "a"}]"#, r#"["a", "b"]"#)
    .example("sort(-$)", "[2, 9, 5]", "[9, 5, 2]")
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Number(Number),
    Text(Text),
    Null,
}

impl Key {
    fn new(value: &Value) -> Result<Self> {
        match value {
            Value::Text(text) => Ok(Number::parse(text.trim()).map_or_else(|| Self::Text(text.clone()), Self::Number)),
            Value::Array(_) | Value::Object(_) => Err(value.unexpected("a number or text to sort by")),
            _ => Ok(value.to_number()?.map_or(Self::Null, Self::Number)),
        }
    }

    /// A word that orders as the key does, though different keys may share one.
    fn rank(&self) -> u64 {
        match self {
            Self::Number(number) => (turn((number.to_f64() + 0.0).to_bits() as i64) ^ i64::MIN) as u64 >> 1,
            Self::Text(text) => {
                let start = text.bytes().chain([0; 7]).take(7).fold(0, |rank, byte| rank << 8 | u64::from(byte));
                1 << 63 | start
            }
            Self::Null => u64::MAX,
        }
    }

    fn to_value(&self) -> Value {
        match self {
            Self::Number(number) => (*number).into(),
            Self::Text(text) => text.clone().into(),
            Self::Null => Value::Null,
        }
    }
}

struct Sort {
    lanes: Vec<Rows>,
    shapes: RowShapes,
}

/// One lane's rows.
#[derive(Default)]
struct Rows {
    /// Each row's time and data.
    bytes: Encoder,
    /// Each row's key, and where it starts and ends in `bytes`.
    index: Vec<(Key, u32, u32)>,
    /// What `bytes` and `index` hold together.
    size: usize,
    /// Sorted runs. Each row is its length, its key, and then as in `bytes`.
    runs: Vec<File>,
}

impl Rows {
    fn add(&mut self, key: Key, time: Time, data: &Column, row: usize, shapes: &mut RowShapes) -> io::Result<()> {
        let start = self.bytes.0.len();
        shapes.write(time, data, row, &mut self.bytes);
        let key_bytes = if let Key::Text(text) = &key { text.len() + size_of::<Text>() } else { 0 };
        self.size += self.bytes.0.len() - start + key_bytes + size_of::<((Key, u32, u32), u128)>();
        self.index.push((key, start as u32, u32::try_from(self.bytes.0.len()).map_err(io::Error::other)?));
        if self.size > memory_budget() { self.spill() } else { Ok(()) }
    }

    fn sorted(&self) -> impl Iterator<Item = (&Key, &[u8])> {
        const FETCHED: usize = 128;
        // Plain words sort several times as fast as keys. With their positions no two are equal, so the order is stable.
        let ranked = self.index.iter().zip(0..).map(|((key, ..), row)| u128::from(key.rank()) << 64 | row);
        let mut order: Vec<u128> = ranked.collect();
        order.sort_unstable();
        let entry = |ranked: u128| &self.index[ranked as u64 as usize];
        for tied in order.chunk_by_mut(|a, b| a >> 64 == b >> 64).filter(|tied| tied.len() > 1) {
            tied.sort_by(|&a, &b| entry(a).0.cmp(&entry(b).0));
        }
        // Rows lie all over memory. Touching a few before any is used lets their cache misses overlap.
        (0..order.len()).step_by(FETCHED).flat_map(move |first| {
            let entries = order[first..].iter().take(FETCHED).map(|&ranked| entry(ranked));
            let rows =
                Vec::from_iter(entries.map(|(key, start, end)| (key, &self.bytes.0[*start as usize..*end as usize])));
            std::hint::black_box(rows.iter().fold(0, |all, (_, row)| all ^ row[0] ^ row[row.len() - 1]));
            rows
        })
    }

    fn spill(&mut self) -> io::Result<()> {
        let (mut run, mut key_bytes) = (BufWriter::with_capacity(1 << 18, tempfile::tempfile()?), Encoder::default());
        for (key, row) in self.sorted() {
            key_bytes.0.clear();
            let key_bytes = &key_bytes.value(&key.to_value()).0;
            for part in [&(key_bytes.len() + row.len()).to_ne_bytes()[..], key_bytes, row] {
                run.write_all(part)?;
            }
        }
        self.runs.push(run.into_inner()?);
        self.bytes.0.clear();
        self.index.clear();
        self.size = 0;
        Ok(())
    }

    /// Hands `emit` each row, in order.
    fn drain(mut self, fail: impl Fn(io::Error) -> Halt, mut emit: impl FnMut(&[u8]) -> Flow) -> Flow {
        let mut runs = Vec::new();
        let mut heads = BinaryHeap::new();
        for mut file in std::mem::take(&mut self.runs) {
            file.rewind().map_err(&fail)?;
            let mut run = Run { file: BufReader::with_capacity(1 << 16, file), row: Vec::new(), start: 0 };
            heads.extend(run.advance().map_err(&fail)?.map(|key| Reverse((key, runs.len()))));
            runs.push(run);
        }
        // The rows still in memory came last, so they lose ties.
        for latest in self.sorted().map(Some).chain([None]) {
            while let Some(mut head) = heads.peek_mut().filter(|head| latest.is_none_or(|(key, _)| head.0.0 <= *key)) {
                let run = &mut runs[head.0.1];
                emit(&run.row[run.start..])?;
                match run.advance().map_err(&fail)? {
                    Some(key) => head.0.0 = key,
                    None => drop(PeekMut::pop(head)),
                }
            }
            latest.map_or(Ok(()), |(_, row)| emit(row))?;
        }
        Ok(())
    }
}

/// Unit tests spill after a few rows.
fn memory_budget() -> usize {
    if cfg!(test) { 1 << 10 } else { 256 << 20 }
}

struct Run {
    file: BufReader<File>,
    row: Vec<u8>,
    /// Where the row's key ends.
    start: usize,
}

impl Run {
    /// Reads the next row, and gives its key.
    fn advance(&mut self) -> io::Result<Option<Key>> {
        if io::BufRead::fill_buf(&mut self.file)?.is_empty() {
            return Ok(None);
        }
        let mut len = [0; size_of::<usize>()];
        self.file.read_exact(&mut len)?;
        self.row.resize(usize::from_ne_bytes(len), 0);
        self.file.read_exact(&mut self.row)?;
        let mut decoder = Decoder { bytes: &self.row, shapes: &mut Shapes::default() };
        let key = decoder.value().expect(INTACT);
        self.start = self.row.len() - decoder.bytes.len();
        Ok(Key::new(&key).ok())
    }
}

fn spill_error(error: io::Error) -> Error {
    Error::io("cannot sort through a temporary file", error).with_hint("TMPDIR chooses the folder")
}

impl Stage for Sort {
    fn push(&mut self, _: Scope, batch: Batch, args: &[Column], _: Sink) -> Flow {
        let keys = args.first().map(|keys| keys.view(batch.len()));
        for (row, stamp) in batch.stamps.iter().enumerate() {
            let key = keys.as_ref().map_or(Ok(Key::Number(Number::Int(stamp.time.0))), |keys| Key::new(&keys[row]));
            self.lanes.resize_with(self.lanes.len().max(stamp.lane as usize + 1), Rows::default);
            let rows = &mut self.lanes[stamp.lane as usize];
            let added =
                key.and_then(|key| rows.add(key, stamp.time, &batch.data, row, &mut self.shapes).map_err(spill_error));
            added.map_err(|error| stamp.fail(error))?;
        }
        Ok(())
    }

    fn finish(&mut self, _: Scope, ends: &[End], out: Sink) -> Flow {
        let mut reader = RowReader::new(&self.shapes);
        for &end in ends {
            let rows = self.lanes.get_mut(end.lane as usize).map(std::mem::take).unwrap_or_default();
            let fail = |error| Failure { cause: end.cause, error: spill_error(error) }.into();
            rows.drain(fail, |row| reader.push(end, row, out))?;
        }
        reader.flush(out)
    }

    fn reset(&mut self, lanes: &[Lane]) {
        for &lane in lanes {
            self.lanes.get_mut(lane as usize).map(std::mem::take);
        }
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        let copy = |rows: &Rows| match rows.runs[..] {
            [] => Ok(Rows { bytes: rows.bytes.clone(), index: rows.index.clone(), size: rows.size, runs: Vec::new() }),
            _ => Err(Error::script("a script whose `sort` has spilled to disk cannot be copied")),
        };
        Ok(Box::new(Self { lanes: self.lanes.iter().map(copy).collect::<Result<_>>()?, shapes: self.shapes.clone() }))
    }
}

#[cfg(test)]
mod tests {
    use crate::{Datapoint, Limits, Script, Value};

    #[test]
    fn a_spilled_sort_is_stable_and_keeps_every_value() {
        let mut random = fastrand::Rng::with_seed(7);
        let record = |i: usize| {
            let key =
                [random.i32(0..20).to_string(), format!("\"k{}\"", random.u8(0..5)), "null".into()][i % 3].clone();
            let json = format!(
                r#"{{"k":{key},"f{}":[{i},1.5,true,123456789012345678901234567890,"{}"]}}"#,
                i % 40,
                "é".repeat(i)
            );
            Datapoint::at(i as i64, Value::from_json(&json, &Limits::default()).unwrap())
        };
        let input: Vec<_> = (0..300).map(record).collect();
        let mut script = Script::compile("sort(.k)").unwrap();
        let sorted: Vec<_> = script.run(input.clone()).map(|output| format!("{:?}", output.unwrap())).collect();
        let mut expected = input.clone();
        expected.sort_by_key(|datapoint| super::Key::new(datapoint.d.field(&"k".into()).unwrap()).unwrap());
        assert_eq!(sorted, expected.iter().map(|datapoint| format!("{datapoint:?}")).collect::<Vec<_>>());

        input.into_iter().for_each(|datapoint| assert!(script.feed(datapoint).unwrap().is_empty()));
        assert!(script.copy().is_err_and(|error| error.message().contains("spilled")));
    }
}
