//! What a reading keeps track of: where datapoints came from, the records it skipped and the fields it saw.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::ReadOptions;
use super::part::Reject;
use crate::data::{Origin, Text};
use crate::threads::lock;
use crate::{Error, Result};

/// An origin holds the number of its input above these bits, and a count within that input in them.
const COUNT_BITS: u32 = 40;

/// For each input, the words that go before a count: `a.csv, line`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Places(Arc<Mutex<Vec<String>>>);

impl Places {
    /// The file and line that an origin stands for.
    pub(crate) fn describe(&self, Origin(origin): Origin) -> Option<String> {
        let places = lock(&self.0);
        let words = places.get((origin >> COUNT_BITS) as usize).filter(|_| Origin(origin) != Origin::NONE)?;
        Some(format!("{words} {}", origin % (1 << COUNT_BITS)))
    }
}

pub(crate) struct Ledger {
    pub(super) places: Places,
    skip_bad: bool,
    rejects: Option<(PathBuf, File)>,
    /// How many records were skipped, and what was wrong with the first.
    skipped: Mutex<(u64, Option<Error>)>,
    seen: Mutex<Vec<Text>>,
    /// How many bytes of the inputs have been taken, and how many there are.
    pub(super) done: Arc<AtomicU64>,
    total: Option<u64>,
}

impl Ledger {
    pub(super) fn new(options: &ReadOptions, places: Places, total: Option<u64>) -> Result<Self> {
        let create = |path: &PathBuf| match File::create(path) {
            Ok(file) => Ok((path.clone(), file)),
            Err(error) => Err(Error::io(format_args!("cannot write {}", path.display()), error)),
        };
        let rejects = options.rejects.as_ref().map(create).transpose()?;
        let (skipped, seen, done) = Default::default();
        Ok(Self { places, skip_bad: options.skips(), rejects, skipped, seen, done, total })
    }

    /// Enters an input, whose origins count `unit`s. Adding a count from 1 on to the result gives an origin.
    pub(super) fn enter(&self, name: &str, unit: &str) -> u64 {
        let mut places = lock(&self.places.0);
        places.push(format!("{name}, {unit}"));
        (places.len() as u64 - 1) << COUNT_BITS
    }

    /// Adds the file and line of the datapoint that a script failed on.
    pub(crate) fn locate(&self, error: Error) -> Error {
        match error.origin() {
            Some(origin) => self.place(error, origin),
            None => error,
        }
    }

    pub(super) fn place(&self, error: Error, origin: Origin) -> Error {
        match self.places.describe(origin) {
            Some(place) => error.with_place(place),
            None => error,
        }
    }

    /// Sets a record aside, or fails with what is wrong with it.
    pub(crate) fn reject(&self, Reject { error, origin, mut bytes }: Reject) -> Result<()> {
        if !self.skip_bad {
            let hint = error.hint().unwrap_or("`--skip-bad` goes on past records that cannot be read").to_owned();
            return Err(self.place(error, origin).with_hint(hint));
        }
        let (count, first) = &mut *lock(&self.skipped);
        *count += 1;
        first.get_or_insert_with(|| self.place(error, origin));
        let Some((path, mut file)) = self.rejects.as_ref().map(|(path, file)| (path, file)) else { return Ok(()) };
        if !bytes.ends_with(b"\n") {
            bytes.push(b'\n');
        }
        file.write_all(&bytes).map_err(|error| Error::io(format_args!("cannot write {}", path.display()), error))
    }

    pub(crate) fn skipped(&self) -> u64 {
        lock(&self.skipped).0
    }

    /// Says how many records were skipped, and why the first was.
    pub(crate) fn skipped_note(&self) -> Option<Error> {
        let (count, first) = lock(&self.skipped).clone();
        let kept = self.rejects.as_ref().map(|(path, _)| format!(", kept in {}", path.display())).unwrap_or_default();
        Some(first?.with_context(match count {
            1 => format!("skipped 1 record that cannot be read{kept}"),
            _ => format!("skipped {count} records that cannot be read{kept}; the first"),
        }))
    }

    pub(super) fn see(&self, field: &Text) {
        if !self.has_seen(field) {
            lock(&self.seen).push(field.clone());
        }
    }

    pub(crate) fn has_seen(&self, field: &Text) -> bool {
        lock(&self.seen).contains(field)
    }

    /// How many bytes have been taken, and of how many.
    pub(crate) fn progress(&self) -> (u64, Option<u64>) {
        (self.done.load(Ordering::Relaxed), self.total)
    }
}
