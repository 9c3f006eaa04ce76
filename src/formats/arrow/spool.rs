//! Rows as bytes, for the time until a Parquet file's columns and types are known.
//!
//! The spool is a run of pieces. Each has its rows' times, the cells of one leaf after another, and at its end the
//! place and the length of each leaf. It has no name on disk, and lives only as long as the run.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem;
use std::ops::Range;
use std::sync::Mutex;

use jiff::tz::TimeZone;
use tempfile::SpooledTempFile;

use super::leaf;
use super::lexicon::{Lexicons, Words};
use super::step::Step;
use crate::data::packed::{Decoder, Encoder, Shapes};
use crate::data::{Column, Stamp, Text};
use crate::formats::write::Aligned;
use crate::threads::lock;

/// The bytes of a batch.
pub(super) struct Piece {
    rows: usize,
    bytes: Vec<u8>,
    /// Where each leaf's cells end.
    ends: Vec<usize>,
    /// About how many bytes it takes, in a way that does not depend on where batches end.
    weight: usize,
}

impl Piece {
    pub fn new<'a>(
        stamps: &[Stamp],
        leaves: impl Iterator<Item = (&'a [Text], &'a Column)>,
        zone: &TimeZone,
        lexicons: &Lexicons,
    ) -> Self {
        let (rows, mut ends) = (stamps.len(), Vec::new());
        let mut bytes = Encoder(Vec::with_capacity(rows * 64));
        let mut weight = bytes.words(stamps.iter().map(|stamp| stamp.time.0 as u64)).0.len();
        for leaf in leaves {
            weight += leaf::pack(leaf, rows, zone, lexicons, &mut bytes);
            ends.push(bytes.0.len());
        }
        Self { rows, weight, bytes: bytes.0, ends }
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
    file: Aligned<SpooledTempFile>,
    ends: Vec<End>,
    weight: usize,
}

impl Spool {
    pub fn new(file: SpooledTempFile) -> Self {
        Self { file: Aligned::new(file), ends: vec![End::default()], weight: 0 }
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
    pub fn close(&mut self, lexicons: Vec<Words>) -> io::Result<Spooled> {
        self.file.flush()?;
        let file = Mutex::new(mem::replace(self.file.0.get_mut(), SpooledTempFile::new(0)));
        Ok(Spooled { file, ends: mem::take(&mut self.ends), weight: self.weight, lexicons })
    }
}

/// Pieces that any thread can read.
pub(super) struct Spooled {
    file: Mutex<SpooledTempFile>,
    ends: Vec<End>,
    weight: usize,
    pub lexicons: Vec<Words>,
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
    pub fn cursor<'a>(&'a self, row: usize, places: &'a [usize], zone: &'a TimeZone) -> Cursor<'a> {
        Cursor {
            spool: self,
            places,
            zone,
            row,
            rows: 0..0,
            bytes: Vec::new(),
            leaves: Vec::new(),
            shapes: Shapes::default(),
        }
    }
}

/// A position among the rows.
pub(super) struct Cursor<'a> {
    spool: &'a Spooled,
    places: &'a [usize],
    zone: &'a TimeZone,
    row: usize,
    /// The piece at hand.
    rows: Range<usize>,
    bytes: Vec<u8>,
    /// Its wanted leaves, each with its builder.
    leaves: Vec<(usize, Column)>,
    shapes: Shapes,
}

impl Cursor<'_> {
    /// Moves `rows` rows to empty builders, one for each place, and gives their times.
    pub fn read(&mut self, rows: usize, builders: &mut [Step]) -> io::Result<Vec<i64>> {
        let mut nanos = Vec::with_capacity(rows);
        while nanos.len() < rows {
            if !self.rows.contains(&self.row) {
                self.load()?;
            }
            let count = (rows - nanos.len()).min(self.rows.end - self.row);
            let start = self.row - self.rows.start;
            for (builder, leaf) in &self.leaves {
                builders[*builder].pad(nanos.len());
                builders[*builder].extend(leaf, start..start + count);
            }
            let times = &self.bytes.as_chunks().0[start..start + count];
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
        self.leaves.clear();
        for &[end, place] in index.as_chunks().0.iter().rev() {
            let mut cells = Decoder { bytes: &self.bytes[mem::replace(&mut at, end)..], shapes: &mut self.shapes };
            if let Ok(builder) = self.places.binary_search(&place) {
                let leaf = leaf::unpack(&mut cells, self.rows.len(), self.zone, &self.spool.lexicons);
                self.leaves.push((builder, leaf.ok_or_else(damaged)?));
            }
        }
        Ok(())
    }
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a temporary file is damaged")
}
