//! `sort`: in memory while the rows fit, and by merging sorted runs on disk when they do not.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use super::rank::{PREFIX, Rank};
use super::spill::{INTACT, RowReader, RowShapes};
use crate::data::packed::Encoder;
use crate::data::{Batch, Column, Lane, Number, Text};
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

struct Sort {
    lanes: Vec<Rows>,
    shapes: RowShapes,
}

/// One lane's rows.
#[derive(Default)]
struct Rows {
    /// Each row's length, its key if that is a long text, its time and its data.
    bytes: Encoder,
    /// With each row's position in `bytes`.
    ranks: Vec<Rank>,
    /// Sorted runs. Each row is its rank, and then as in `bytes`.
    runs: Vec<File>,
}

const LEN_BYTES: usize = size_of::<u32>();

/// The row at the start of `bytes`, with its length.
fn framed(bytes: &[u8]) -> &[u8] {
    &bytes[..LEN_BYTES + u32::from_le_bytes(*bytes.first_chunk().expect(INTACT)) as usize]
}

/// A framed row's key, if that is a long text, and its time and data.
fn parts(rank: Rank, row: &[u8]) -> (&[u8], &[u8]) {
    let row = &row[LEN_BYTES..];
    if !rank.is_of_long_text() {
        return (&[], row);
    }
    let (key, rest) = row.split_at(framed(row).len());
    (&key[LEN_BYTES..], rest)
}

/// Makes room for `more`. Large lists grow in few steps: each step is a copy, and room that is not used costs nothing.
fn make_room<T>(list: &mut Vec<T>, more: usize) {
    if list.capacity() - list.len() < more && size_of_val(&list[..]) > 1 << 20 {
        list.reserve_exact((7 * list.len()).min((memory_budget() / size_of::<T>()).saturating_sub(list.len())) + more);
    }
}

impl Rows {
    fn add(&mut self, (rank, key): (Rank, Option<&Text>), write: impl FnOnce(&mut Encoder)) -> io::Result<()> {
        let as_len = |len: usize| u32::try_from(len).map_err(io::Error::other);
        make_room(&mut self.bytes.0, 1 << 12);
        make_room(&mut self.ranks, 1);
        let start = self.bytes.0.len();
        self.bytes.0.extend_from_slice(&[0; LEN_BYTES]);
        if let Some(key) = key {
            self.bytes.0.extend_from_slice(&as_len(key.len())?.to_le_bytes());
            self.bytes.0.extend_from_slice(key.as_bytes());
        }
        write(&mut self.bytes);
        let len = as_len(self.bytes.0.len() - start - LEN_BYTES)?;
        self.bytes.0[start..start + LEN_BYTES].copy_from_slice(&len.to_le_bytes());
        self.ranks.push(rank.at(start as u32));
        if self.bytes.0.len() + size_of_val(&self.ranks[..]) > memory_budget() { self.spill() } else { Ok(()) }
    }

    /// Sorts the rows, and hands each to `take`, framed.
    fn each_sorted<E>(&mut self, mut take: impl FnMut(Rank, &[u8]) -> Result<(), E>) -> Result<(), E> {
        let bytes = &self.bytes.0;
        let row = |rank: Rank| framed(&bytes[rank.position() as usize..]);
        sort_ranks(&mut self.ranks, 0, &|rank| parts(rank, row(rank)).0);
        self.ranks.chunks(128).try_for_each(|ranks| {
            // Rows lie all over memory. Touching a few before any is used lets their cache misses overlap.
            let touch = |at: usize| bytes.get(at).unwrap_or(&0) ^ bytes.get(at + 48).unwrap_or(&0);
            std::hint::black_box(ranks.iter().fold(0, |all, rank| all ^ touch(rank.position() as usize)));
            ranks.iter().try_for_each(|&rank| take(rank, row(rank)))
        })
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut run = BufWriter::with_capacity(1 << 18, tempfile::tempfile()?);
        self.each_sorted(|rank, row| run.write_all(&rank.0.to_le_bytes()).and_then(|()| run.write_all(row)))?;
        self.runs.push(run.into_inner()?);
        self.bytes.0.clear();
        self.ranks.clear();
        Ok(())
    }

    /// Hands `emit` each row's time and data, in order.
    fn drain(mut self, fail: impl Fn(io::Error) -> Halt, mut emit: impl FnMut(&[u8]) -> Flow) -> Flow {
        let mut heads = BinaryHeap::new();
        for (number, mut file) in std::mem::take(&mut self.runs).into_iter().enumerate() {
            file.rewind().map_err(&fail)?;
            let mut run = Run { file: BufReader::with_capacity(1 << 16, file), number, rank: Rank(0), row: Vec::new() };
            heads.extend(run.advance().map_err(&fail)?.then_some(Reverse(run)));
        }
        // The rows still in memory came last, so they lose ties.
        let mut merge = |latest: Option<(Rank, &[u8])>| {
            let key = |(rank, row)| (Rank::at(rank, 0), parts(rank, row).0);
            while let Some(mut head) = heads.peek_mut().filter(|head| latest.is_none_or(|row| head.0.key() <= key(row)))
            {
                emit(parts(head.0.rank, &head.0.row).1)?;
                if !head.0.advance().map_err(&fail)? {
                    PeekMut::pop(head);
                }
            }
            latest.map_or(Ok(()), |(rank, row)| emit(parts(rank, row).1))
        };
        self.each_sorted(|rank, row| merge(Some((rank, row))))?;
        merge(None)
    }
}

/// Sorts by rank, and long texts that share one by what follows their first `known` bytes. `key` gives such a text.
fn sort_ranks<'a>(ranks: &mut [Rank], known: usize, key: &dyn Fn(Rank) -> &'a [u8]) {
    const RANKED_BYTES: usize = 6 * PREFIX;
    ranks.sort_unstable();
    for tied in ranks.chunk_by_mut(|a, b| a.at(0) == b.at(0)).filter(|tied| tied.len() > 1 && tied[0].is_of_long_text())
    {
        let (shared, known) = (tied[0], known + PREFIX);
        let key = |rank: Rank| key(shared.at(rank.position()));
        if known == RANKED_BYTES {
            tied.sort_by_key(|&rank| &key(rank)[known..]);
            continue;
        }
        tied.iter_mut().for_each(|rank| *rank = Rank::of_text(&key(*rank)[known..]).at(rank.position()));
        sort_ranks(tied, known, &key);
        tied.iter_mut().for_each(|rank| *rank = shared.at(rank.position()));
    }
}

/// Unit tests spill after a few rows.
fn memory_budget() -> usize {
    if cfg!(test) { 1 << 10 } else { 256 << 20 }
}

/// A sorted run on disk, at its next row. Runs order as those rows do, and then as they were made.
struct Run {
    file: BufReader<File>,
    number: usize,
    rank: Rank,
    row: Vec<u8>,
}

impl Run {
    /// Reads the next row, if there is one.
    fn advance(&mut self) -> io::Result<bool> {
        if io::BufRead::fill_buf(&mut self.file)?.is_empty() {
            return Ok(false);
        }
        let (mut rank, mut len) = ([0; _], [0; LEN_BYTES]);
        self.file.read_exact(&mut rank)?;
        self.file.read_exact(&mut len)?;
        self.rank = Rank(u128::from_le_bytes(rank)).at(0);
        self.row.resize(LEN_BYTES + u32::from_le_bytes(len) as usize, 0);
        self.file.read_exact(&mut self.row[LEN_BYTES..]).map(|()| true)
    }

    fn key(&self) -> (Rank, &[u8]) {
        (self.rank, parts(self.rank, &self.row).0)
    }
}

impl Ord for Run {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.key(), self.number).cmp(&(other.key(), other.number))
    }
}

impl PartialOrd for Run {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Run {}

fn spill_error(error: io::Error) -> Error {
    Error::io("cannot sort through a temporary file", error).with_hint("TMPDIR chooses the folder")
}

impl Stage for Sort {
    fn push(&mut self, _: Scope, batch: Batch, args: &[Column], _: Sink) -> Flow {
        let keys = args.first().map(|keys| keys.view(batch.len()));
        let mut write = self.shapes.writer(&batch.data, batch.len());
        for (row, stamp) in batch.stamps.iter().enumerate() {
            let by_time = || Ok((Rank::of_number(Number::Int(stamp.time.0)), None));
            let key = keys.as_ref().map_or_else(by_time, |keys| Rank::of(&keys[row]));
            if stamp.lane as usize >= self.lanes.len() {
                self.lanes.resize_with(stamp.lane as usize + 1, Rows::default);
            }
            let write = |bytes: &mut Encoder| write(stamp.time, row, bytes);
            let added = key.and_then(|key| self.lanes[stamp.lane as usize].add(key, write).map_err(spill_error));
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
            [] => Ok(Rows { bytes: rows.bytes.clone(), ranks: rows.ranks.clone(), runs: Vec::new() }),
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
            let text = format!("\"{}{}\"", "k".repeat([1, 9, 10, 25, 70][random.usize(0..5)]), random.u8(0..5));
            let large = ((1i64 << 62) + random.i64(-3..3)) * [1, -1][i % 2];
            let key =
                [random.i32(-9..9).to_string(), text, "null".into(), large.to_string(), "2.5".into()][i % 5].clone();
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
        expected.sort_by_key(|datapoint| {
            let key = datapoint.d.field(&"k".into()).unwrap();
            (key.is_null(), key.as_str().map(String::from), key.as_number())
        });
        assert_eq!(sorted, expected.iter().map(|datapoint| format!("{datapoint:?}")).collect::<Vec<_>>());

        input.into_iter().for_each(|datapoint| assert!(script.feed(datapoint).unwrap().is_empty()));
        assert!(script.copy().is_err_and(|error| error.message().contains("spilled")));
    }
}
