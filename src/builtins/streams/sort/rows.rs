//! One lane's rows: in memory while they fit, and then in sorted runs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use super::codec::INTACT;
use super::rank::{self, Rank};
use super::run::Run;
use crate::data::Text;
use crate::data::packed::Encoder;
use crate::engine::{Flow, Halt};
use crate::threads;

/// Unit tests spill after a few rows.
const MEMORY_BYTES: usize = if cfg!(test) { 1 << 10 } else { 256 << 20 };

/// Fewer rows are not worth a thread.
const ROWS_PER_THREAD: usize = 1 << 15;

#[derive(Default)]
pub(super) struct Rows {
    /// Each row's length, its key if that is a long text, its time and its data.
    bytes: Encoder,
    /// With each row's position in `bytes`.
    pub ranks: Vec<Rank>,
    /// Sorted runs. Each row is its rank, and then as in `bytes`.
    runs: Vec<File>,
    /// A row that ranks higher cannot be among those that are wanted.
    pub worst: Option<Rank>,
}

pub(super) const LEN_BYTES: usize = size_of::<u32>();

/// The row at the start of `bytes`, with its length.
fn framed(bytes: &[u8]) -> &[u8] {
    &bytes[..LEN_BYTES + u32::from_le_bytes(*bytes.first_chunk().expect(INTACT)) as usize]
}

/// A framed row's key, if that is a long text, and its time and data.
pub(super) fn parts(rank: Rank, row: &[u8]) -> (&[u8], &[u8]) {
    let row = &row[LEN_BYTES..];
    if !rank.is_of_long_text() {
        // A dangling pointer, as in `&[]`, makes comparing even no bytes slow.
        return row.split_at(0);
    }
    let (key, rest) = row.split_at(framed(row).len());
    (&key[LEN_BYTES..], rest)
}

/// Makes room for `more`. Large lists grow in few steps: each step is a copy, and room that is not used costs nothing.
fn make_room<T>(list: &mut Vec<T>, more: usize) {
    if list.capacity() - list.len() < more && size_of_val(&list[..]) > 1 << 20 {
        list.reserve_exact((7 * list.len()).min((MEMORY_BYTES / size_of::<T>()).saturating_sub(list.len())) + more);
    }
}

impl Rows {
    /// Says whether they are now too many to hold.
    pub fn add(&mut self, (rank, key): (Rank, Option<&Text>), write: impl FnOnce(&mut Encoder)) -> io::Result<bool> {
        if self.worst.is_some_and(|worst| rank > worst) {
            return Ok(false);
        }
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
        Ok(self.bytes.0.len() + size_of_val(&self.ranks[..]) > MEMORY_BYTES)
    }

    pub fn has_spilled(&self) -> bool {
        !self.runs.is_empty()
    }

    /// How long the rows in memory are; at least 1.
    pub fn mean_bytes(&self) -> usize {
        self.bytes.0.len() / self.ranks.len().max(1) + 1
    }

    /// A copy of the rows in memory.
    pub fn copy(&self) -> Self {
        Self { bytes: self.bytes.clone(), ranks: self.ranks.clone(), runs: Vec::new(), worst: self.worst }
    }

    /// Sorts the rows in memory, on as many of the threads `asked` for as they are worth. Gives that number.
    pub fn sort(&mut self, asked: usize) -> usize {
        let worth = self.ranks.len() / ROWS_PER_THREAD;
        let threads = if worth < 2 { 1 } else { threads::count(asked).min(worth) };
        let bytes = &self.bytes.0;
        rank::sort(&mut self.ranks, threads, &|rank| parts(rank, framed(&bytes[rank.position() as usize..])).0);
        threads
    }

    /// Hands `take` the rows with these ranks, framed.
    pub fn each<E>(&self, ranks: &[Rank], mut take: impl FnMut(Rank, &[u8]) -> Result<(), E>) -> Result<(), E> {
        let bytes = &self.bytes.0;
        ranks.chunks(128).try_for_each(|ranks| {
            // Rows lie all over memory. Touching a few before any is used lets their cache misses overlap.
            let touch = |at: usize| bytes.get(at).unwrap_or(&0) ^ bytes.get(at + 48).unwrap_or(&0);
            std::hint::black_box(ranks.iter().fold(0, |all, rank| all ^ touch(rank.position() as usize)));
            ranks.iter().try_for_each(|&rank| take(rank, framed(&bytes[rank.position() as usize..])))
        })
    }

    /// Drops all but the first `wanted` rows, if the others have become many.
    #[inline]
    pub fn trim(&mut self, wanted: usize, threads: usize) {
        if self.ranks.len() / 2 <= wanted.max(64) {
            return;
        }
        self.sort(threads);
        self.ranks.truncate(wanted);
        let mut kept = Vec::new();
        for rank in &mut self.ranks {
            let row = framed(&self.bytes.0[rank.position() as usize..]);
            *rank = rank.at(kept.len() as u32);
            kept.extend_from_slice(row);
        }
        (self.bytes.0, self.worst) = (kept, self.ranks.last().copied());
    }

    pub fn spill(&mut self, threads: usize) -> io::Result<()> {
        let mut run = BufWriter::with_capacity(1 << 18, tempfile::tempfile()?);
        self.sort(threads);
        self.each(&self.ranks, |rank, row| run.write_all(&rank.0.to_le_bytes()).and_then(|()| run.write_all(row)))?;
        self.runs.push(run.into_inner()?);
        self.bytes.0.clear();
        self.ranks.clear();
        Ok(())
    }

    /// Merges the runs with the rows in memory, which have been sorted, and hands `emit` each row's time and data.
    pub fn merge(mut self, fail: impl Fn(io::Error) -> Halt, mut emit: impl FnMut(&[u8]) -> Flow) -> Flow {
        let mut heads = BinaryHeap::new();
        for (number, file) in self.runs.drain(..).enumerate() {
            heads.extend(Run::open(file, number).map_err(&fail)?.map(Reverse));
        }
        // The rows still in memory came last, so they lose ties.
        let mut merge = |latest: Option<(Rank, &[u8])>| {
            let key = |(rank, row)| (Rank::at(rank, 0), parts(rank, row).0);
            while let Some(mut head) = heads.peek_mut().filter(|head| latest.is_none_or(|row| head.0.key() <= key(row)))
            {
                emit(head.0.row())?;
                if !head.0.advance().map_err(&fail)? {
                    PeekMut::pop(head);
                }
            }
            latest.map_or(Ok(()), |(rank, row)| emit(parts(rank, row).1))
        };
        self.each(&self.ranks, |rank, row| merge(Some((rank, row))))?;
        merge(None)
    }
}
