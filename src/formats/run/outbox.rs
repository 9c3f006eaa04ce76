//! Takes a part's outputs to the sink: encoded on its own thread, and written in its turn.

use super::RunOptions;
use super::turnstile::{Turn, Turnstile};
use crate::data::{Batch, Stamp};
use crate::formats::read::halted;
use crate::formats::write::Sink;
use crate::{Error, Result, threads};

/// How many bytes of outputs are held before they are written. One block can make any number of them.
const HELD_BYTES: usize = 4 << 20;

/// Roughly how much memory a batch takes, judging by its first rows.
pub(super) fn weight(batch: &Batch) -> usize {
    let sampled = batch.len().min(64);
    let row = batch.data.total_size(sampled).bytes.checked_div(sampled).unwrap_or_default();
    row.saturating_add(size_of::<Stamp>()).saturating_mul(batch.len())
}

/// The end of a run that threads reach in the stream's order.
pub(super) struct Exit<'a> {
    pub sink: &'a dyn Sink,
    pub options: &'a RunOptions<'a>,
    pub turnstile: Turnstile<Outcome>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub written: u64,
    pub error: Option<Error>,
}

pub(super) struct Outbox<'a> {
    exit: &'a Exit<'a>,
    ticket: u64,
    turn: Option<Turn<'a, Outcome>>,
    held: Vec<Batch>,
    bytes: usize,
    /// How many bytes are held at most.
    room: usize,
    /// Why the outputs could not be written.
    failure: Option<Error>,
}

impl<'a> Outbox<'a> {
    /// The outputs may take the place of the `ahead` bytes that the thread holds already. They then wait until its turn
    /// with the script is over, so that the next thread need not wait for them to be encoded.
    pub(super) fn new(exit: &'a Exit<'a>, ticket: u64, ahead: usize) -> Self {
        Self { exit, ticket, turn: None, held: Vec::new(), bytes: 0, room: HELD_BYTES + ahead, failure: None }
    }

    pub(super) fn push(&mut self, batch: Batch) -> Result<()> {
        if self.exit.options.is_cancelled() {
            self.failure = Some(halted());
        }
        if !batch.is_empty() {
            self.bytes = self.bytes.saturating_add(weight(&batch));
            self.held.push(batch);
        }
        if self.bytes > self.room {
            // The other threads are waiting for the script, so their cores are free.
            self.deliver(threads::count(self.exit.options.threads));
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Writes what is left. The run fails with the first error: of writing, or else `outcome`. Says whether it goes on.
    pub(super) fn close(mut self, outcome: Result<()>, then: impl FnOnce() -> Result<()>) -> bool {
        self.deliver(1);
        let Some(mut turn) = self.turn else { return false };
        turn.error = self.failure.map_or(outcome, Err).and_then(|()| then()).err();
        if turn.error.is_some() {
            self.exit.turnstile.close();
        }
        turn.error.is_none()
    }

    fn deliver(&mut self, threads: usize) {
        self.bytes = 0;
        let batches = std::mem::take(&mut self.held);
        let (sink, wanted) = (self.exit.sink, if self.failure.is_none() { batches } else { Vec::new() });
        let commits = threads::share(wanted, threads, |batch| (batch.len(), sink.encode(batch)));
        self.turn = self.turn.take().or_else(|| self.exit.turnstile.enter(self.ticket));
        let written = self.turn.as_mut().ok_or_else(halted).and_then(|turn| {
            commits.into_iter().try_for_each(|(rows, commit)| commit?().map(|()| turn.written += rows as u64))
        });
        self.failure = self.failure.take().or(written.err());
    }
}
