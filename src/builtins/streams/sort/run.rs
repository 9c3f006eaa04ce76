//! Sorted rows on disk.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use super::rank::Rank;
use super::rows::{LEN_BYTES, parts};

/// A sorted run on disk, at its next row. Runs order as those rows do, and then as they were made.
pub(super) struct Run {
    file: BufReader<File>,
    number: usize,
    rank: Rank,
    row: Vec<u8>,
}

impl Run {
    /// The run in `file`, unless that is empty.
    pub fn open(mut file: File, number: usize) -> io::Result<Option<Self>> {
        file.rewind()?;
        let mut run = Self { file: BufReader::with_capacity(1 << 16, file), number, rank: Rank(0), row: Vec::new() };
        Ok(run.advance()?.then_some(run))
    }

    /// Reads the next row, if there is one.
    pub fn advance(&mut self) -> io::Result<bool> {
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

    /// The row's time and data.
    pub fn row(&self) -> &[u8] {
        parts(self.rank, &self.row).1
    }

    pub fn key(&self) -> (Rank, &[u8]) {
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
