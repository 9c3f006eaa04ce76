//! What a thread can do to a part before its turn.

use super::parcel::weight;
use crate::data::{Batch, Fields};
use crate::formats::read::{Part, Piece, Sieve, halted};
use crate::{Result, Script};

/// How many bytes of datapoints are prepared before their turn, and how many make a part start again in its turn.
const AHEAD_BYTES: usize = 40 << 20;
const RUNAWAY_BYTES: usize = 2 * AHEAD_BYTES;

/// Past this many they leave the cache, so a part whose turn has come is better run as it is decoded.
const CACHED_BYTES: usize = 1 << 20;

/// One thread's copy of a script's leading stateless stages.
pub(super) struct Front {
    pub stages: Script,
    pub sieve: Sieve,
    /// What the rest of the script looks at.
    looked_at: Fields,
}

impl Front {
    /// The front of `script`, and the rest.
    pub(super) fn split(script: &Script) -> Result<(Self, Script)> {
        let (stages, rest) = script.split_stateless()?;
        Ok((Self { stages, sieve: Sieve::new(script), looked_at: rest.needs_to_filter().fields }, rest))
    }

    /// Decodes a part and runs the stages on it, and also gives the outputs' weight. `None` if anything goes wrong: it
    /// is then done again in its turn, when it is known whether it matters and where it is.
    pub(super) fn look_ahead(&mut self, part: &mut dyn Part, is_due: impl Fn() -> bool) -> Option<(Vec<Piece>, usize)> {
        let (mut early, mut bytes) = (Vec::new(), 0usize);
        while bytes < AHEAD_BYTES
            && !(bytes > CACHED_BYTES && is_due())
            && let Some(piece) = part.ahead(&mut self.sieve)
        {
            let (batch, read) = match piece.ok()? {
                Piece::Rows(batch, read) => (batch, read),
                bad => {
                    early.push(bad);
                    continue;
                }
            };
            early.push(Piece::Rows(Batch::default(), read));
            let pushed = self.stages.push(batch, &mut |mut batch| {
                // Whatever is left to do in the turn keeps the other threads waiting.
                batch.data.make(&self.looked_at, batch.stamps.len());
                bytes = bytes.saturating_add(weight(&batch));
                early.push(Piece::Rows(batch, 0));
                if bytes > RUNAWAY_BYTES { Err(halted()) } else { Ok(()) }
            });
            pushed.inspect_err(|_| self.stages.reset()).ok()?;
        }
        Some((early, bytes))
    }
}
