//! Rows as bytes, for the time until a Parquet file's columns and types are known.
//!
//! The spool is a run of pieces. Each has its rows' times, the cells of one leaf after another, and at its end the
//! place and the length of each leaf. It has no name on disk, and lives only as long as the run.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use tempfile::SpooledTempFile;

use super::builder::Builder;
use crate::data::{Column, Spelled, Stamp, Value, json_write};
use crate::formats::write::lock;
use crate::{Limits, Result};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const FLOAT: u8 = 4;
const TEXT: u8 = 5;
const JSON: u8 = 6;
/// The spelling, then the value.
const SPELLED: u8 = 7;

/// The bytes of a batch.
pub(super) struct Piece {
    rows: usize,
    bytes: Vec<u8>,
    /// Where each leaf's cells end.
    ends: Vec<usize>,
    /// Its bytes without the nulls, whose number depends on where batches end.
    weight: usize,
}

impl Piece {
    pub fn new<'a>(stamps: &[Stamp], leaves: impl IntoIterator<Item = &'a Column>) -> Self {
        let (rows, mut ends, mut nulls) = (stamps.len(), Vec::new(), 0);
        let mut bytes = Vec::with_capacity(rows * 64);
        stamps.iter().for_each(|stamp| bytes.extend_from_slice(&stamp.time.0.to_le_bytes()));
        for leaf in leaves {
            let values = leaf.view(rows);
            for row in 0..rows {
                write(&values[row], &mut bytes);
                nulls += usize::from(values[row].is_null());
            }
            ends.push(bytes.len());
        }
        Self { rows, weight: bytes.len() - nulls, bytes, ends }
    }
}

/// Where a piece ends.
#[derive(Clone, Copy, Default)]
struct End {
    row: usize,
    byte: usize,
}

/// Pieces that are being collected.
pub(super) struct Spool {
    file: SpooledTempFile,
    ends: Vec<End>,
    weight: usize,
}

impl Spool {
    pub fn new(file: SpooledTempFile) -> Self {
        Self { file, ends: vec![End::default()], weight: 0 }
    }

    /// Adds a piece, with the place of each leaf that has one.
    pub fn add(&mut self, piece: &Piece, places: &[Option<usize>]) -> io::Result<()> {
        let leaves = places.iter().zip(&piece.ends).flat_map(|(place, &end)| [place.unwrap_or(usize::MAX), end]);
        let index: Vec<_> = leaves.chain([places.len()]).flat_map(usize::to_le_bytes).collect();
        self.file.write_all(&piece.bytes)?;
        self.file.write_all(&index)?;
        let last = self.ends[self.ends.len() - 1];
        self.ends.push(End { row: last.row + piece.rows, byte: last.byte + piece.bytes.len() + index.len() });
        self.weight += piece.weight;
        Ok(())
    }

    /// Takes all pieces, for reading.
    pub fn close(&mut self) -> Spooled {
        let file = Mutex::new(mem::replace(&mut self.file, SpooledTempFile::new(0)));
        Spooled { file, ends: mem::take(&mut self.ends), weight: self.weight }
    }
}

/// Pieces that any thread can read.
pub(super) struct Spooled {
    file: Mutex<SpooledTempFile>,
    ends: Vec<End>,
    weight: usize,
}

impl Spooled {
    pub fn rows(&self) -> usize {
        self.ends.last().map_or(0, |end| end.row)
    }

    /// The average size of a row; at least 1.
    pub fn row_bytes(&self) -> usize {
        (self.weight / self.rows().max(1)).max(1)
    }

    /// Reads from `row` on. `places`, which ascend, say which leaves are wanted.
    pub fn cursor<'a>(&'a self, row: usize, places: &'a [usize]) -> Cursor<'a> {
        Cursor { spool: self, places, row, rows: 0..0, bytes: Vec::new(), next: Vec::new() }
    }
}

/// A position among the rows.
pub(super) struct Cursor<'a> {
    spool: &'a Spooled,
    places: &'a [usize],
    row: usize,
    /// The piece at hand.
    rows: Range<usize>,
    bytes: Vec<u8>,
    /// For each of its wanted leaves: the builder, and the byte of the next cell.
    next: Vec<(usize, usize)>,
}

impl Cursor<'_> {
    /// Moves `rows` rows to empty builders, one for each place, and gives their times.
    pub fn read(&mut self, rows: usize, builders: &mut [Builder]) -> io::Result<Vec<i64>> {
        let mut nanos = Vec::with_capacity(rows);
        while nanos.len() < rows {
            if !self.rows.contains(&self.row) {
                self.load()?;
            }
            let count = (rows - nanos.len()).min(self.rows.end - self.row);
            for (builder, at) in &mut self.next {
                let (builder, mut cells) = (&mut builders[*builder], Cells(&self.bytes[*at..]));
                builder.pad(nanos.len());
                (0..count).try_for_each(|_| cells.move_to(builder)).map_err(io::Error::other)?;
                *at = self.bytes.len() - cells.0.len();
            }
            let times = &self.bytes.as_chunks().0[self.row - self.rows.start..][..count];
            nanos.extend(times.iter().map(|time| i64::from_le_bytes(*time)));
            self.row += count;
        }
        builders.iter_mut().for_each(|builder| builder.pad(rows));
        Ok(nanos)
    }

    fn load(&mut self) -> io::Result<()> {
        let piece = self.spool.ends.partition_point(|end| end.row <= self.row);
        let (start, end) = (self.spool.ends[piece - 1], self.spool.ends[piece]);
        self.rows = start.row..end.row;
        self.bytes.resize(end.byte - start.byte, 0);
        let mut file = lock(&self.spool.file);
        file.seek(SeekFrom::Start(start.byte as u64))?;
        file.read_exact(&mut self.bytes)?;
        drop(file);

        let mut index = self.bytes.as_rchunks().1.iter().map(|word| usize::from_le_bytes(*word));
        let leaves = index.next_back().unwrap_or_default();
        let index: Vec<_> = index.rev().take(2 * leaves).collect();
        let mut at = size_of::<i64>() * self.rows.len();
        self.next.clear();
        for &[end, place] in index.as_chunks().0.iter().rev() {
            let mut cells = Cells(&self.bytes[mem::replace(&mut at, end)..]);
            if let Ok(builder) = self.places.binary_search(&place) {
                (self.rows.start..self.row).try_for_each(|_| cells.value().map(drop)).map_err(io::Error::other)?;
                self.next.push((builder, self.bytes.len() - cells.0.len()));
            }
        }
        Ok(())
    }
}

/// Appends a cell.
#[inline]
fn write(value: &Value, out: &mut Vec<u8>) {
    let mut word =
        |tag, word: u64| out.extend_from_slice(&(u128::from(word) << 8 | u128::from(tag)).to_le_bytes()[..9]);
    match value {
        Value::Null => out.push(NULL),
        Value::Bool(truth) => out.push(if *truth { TRUE } else { FALSE }),
        Value::Int(int) => word(INT, *int as u64),
        Value::Float(float) => word(FLOAT, float.to_bits()),
        Value::Text(text) => sized(TEXT, text.as_bytes(), out),
        Value::Spelled(spelled) if !spelled.long => {
            sized(SPELLED, spelled.text.as_bytes(), out);
            write(&spelled.value, out);
        }
        _ => {
            let mut json = Vec::new();
            json_write::value(value, &mut json);
            sized(JSON, &json, out);
        }
    }
}

fn sized(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    match u8::try_from(bytes.len()) {
        Ok(len) if len < u8::MAX => out.extend_from_slice(&[tag, len]),
        _ => out.extend([tag, u8::MAX].into_iter().chain((bytes.len() as u64).to_le_bytes())),
    }
    out.extend_from_slice(bytes);
}

/// Cells that [`write`] has made.
struct Cells<'a>(&'a [u8]);

impl<'a> Cells<'a> {
    fn take<const N: usize>(&mut self) -> [u8; N] {
        let (taken, rest) = self.0.split_first_chunk().expect("a spool holds whole cells");
        self.0 = rest;
        *taken
    }

    fn text(&mut self) -> &'a str {
        let len = match self.take() {
            [u8::MAX] => u64::from_le_bytes(self.take()) as usize,
            [len] => len.into(),
        };
        let text;
        (text, self.0) = self.0.split_at(len);
        simdutf8::basic::from_utf8(text).expect("a spool holds the text that it was given")
    }

    /// Reads the next cell.
    #[inline]
    fn value(&mut self) -> Result<Value> {
        Ok(match self.take() {
            [NULL] => Value::Null,
            [tag @ (FALSE | TRUE)] => Value::Bool(tag == TRUE),
            [INT] => Value::Int(i64::from_le_bytes(self.take())),
            [FLOAT] => Value::Float(f64::from_le_bytes(self.take())),
            [TEXT] => self.text().into(),
            [SPELLED] => {
                Value::Spelled(Arc::new(Spelled { text: self.text().into(), value: self.value()?, long: false }))
            }
            _ => Value::from_json(
                self.text(),
                &Limits { data_depth: usize::MAX, value_bytes: usize::MAX, ..Limits::default() },
            )?,
        })
    }

    /// Moves the next cell to `builder`, without an allocation where it can.
    #[inline]
    fn move_to(&mut self, builder: &mut Builder) -> Result<()> {
        match self.0.first() {
            Some(&TEXT) => {
                self.take::<1>();
                builder.push_text(self.text());
            }
            Some(&SPELLED) if !matches!(builder, Builder::Text(_)) => {
                self.take::<1>();
                self.text();
                builder.push(&self.value()?);
            }
            _ => builder.push(&self.value()?),
        }
        Ok(())
    }
}
