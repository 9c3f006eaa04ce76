//! Spares a decoder the records that a script's first filters will drop.

use crate::Script;
use crate::data::{Batch, Column, Fields, Origin, Stamp};

/// After a batch that mostly passed, this many are decoded without asking.
const REST_BATCHES: u32 = 32;

/// A script's leading filters. The rows that pass still go through the whole script, so this changes no result.
#[derive(Default)]
pub(crate) struct Sieve {
    filters: Option<(Script, Fields)>,
    resting: u32,
}

impl Sieve {
    /// Sifts only where the filters read much less than the script does.
    pub(crate) fn new(script: &Script) -> Self {
        let Ok((filters, _)) = script.split_filters() else { return Self::default() };
        let (few, all) = (filters.needs_to_filter().fields, script.needs(false).fields);
        let saves = !filters.is_empty() && !few.whole && (all.whole || all.named.len() >= few.named.len() + 2);
        Self { filters: saves.then_some((filters, few)), resting: 0 }
    }

    /// Which of the rows with these stamps pass, given a way to decode some of their fields. `None` means all.
    pub(super) fn sift(&mut self, stamps: &[Stamp], decode: impl FnOnce(&Fields) -> Column) -> Option<Vec<u32>> {
        let (filters, fields) = self.filters.as_mut()?;
        if self.resting > 0 || stamps.len() < 8 {
            self.resting = self.resting.saturating_sub(1);
            return None;
        }
        let numbered = stamps.iter().zip(1..).map(|(stamp, number)| Stamp::new(stamp.time, Origin(number)));
        let mut passed = Vec::with_capacity(stamps.len());
        let outcome = filters.push(Batch { stamps: numbered.collect(), data: decode(fields) }, &mut |batch| {
            passed.extend(batch.stamps.iter().map(|stamp| stamp.origin.0 as u32 - 1));
            Ok(())
        });
        if outcome.is_err() {
            // The script itself will fail on the same row, and say where it is.
            filters.reset();
            return None;
        }
        if passed.len() * 3 > stamps.len() * 2 {
            self.resting = REST_BATCHES;
        }
        Some(passed)
    }
}
