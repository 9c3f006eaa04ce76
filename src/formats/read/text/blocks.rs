//! Text in blocks that threads decode side by side.
//!
//! A block starts anywhere. Its thread guesses where the first record starts and decodes from there. In its turn it
//! decodes what lies between the last block's records and that guess: if that comes out even, the guess was right.

use std::mem::take;
use std::sync::{Arc, Mutex};

use super::decoder::{Cursor, Decoder, Step};
use super::supply::{Region, Supply};
use super::syntax::{Dialect, State};
use crate::formats::read::layout::Layout;
use crate::formats::read::part::{Claim, Context, Feed, Halt, Part, Piece, Plan, Settled};
use crate::formats::read::{ReadOptions, Sieve};
use crate::threads::lock;
use crate::{Error, Result};

/// What the threads that read one text share.
struct Text {
    /// `None` once the last block has been claimed.
    supply: Mutex<Option<Supply>>,
    seam: Mutex<Seam>,
    context: Context,
}

/// Where the blocks that have had their turn end.
#[derive(Default)]
struct Seam {
    /// The bytes that are not decoded yet, from the cursor on.
    carry: Vec<u8>,
    cursor: Cursor,
    /// How long they were when they last proved to be no whole record.
    tried: usize,
}

impl Seam {
    /// Drops the bytes that have been decoded, and adds more.
    fn extend(&mut self, bytes: &[u8], options: &ReadOptions) {
        self.carry.drain(..take(&mut self.cursor.at));
        let most = options.limits.value_bytes + 2 * options.block_bytes;
        if self.carry.len() > most / 3 {
            // Doubling from here could take twice what the longest record needs.
            self.carry.reserve_exact(most.saturating_sub(self.carry.len()));
        }
        self.carry.extend_from_slice(bytes);
    }

    /// Moves on past what was decoded ahead, as far as `end`.
    fn pass(&mut self, end: Cursor) {
        let cursor = &mut self.cursor;
        (cursor.state, cursor.recent) = (end.state, cursor.recent.followed_by(end.recent));
        cursor.count += end.count;
        self.tried = 0;
    }
}

/// `first` is the origin before that of the supply's first line.
pub(super) fn feed(
    supply: Supply,
    dialect: Dialect,
    layout: Layout,
    first: u64,
    context: Context,
    plan: Arc<Plan>,
) -> Feed {
    let seam = Seam { cursor: Cursor { count: first, ..Cursor::default() }, ..Seam::default() };
    let text = Arc::new(Text { supply: Mutex::new(Some(supply)), seam: Mutex::new(seam), context });
    Box::new(move || {
        let decoder = Decoder::new(&dialect, &layout, &plan, &text.context.options);
        Box::new(Blocks {
            text: text.clone(),
            before_record: dialect.before_record(),
            decoder,
            bytes: Vec::new(),
            block: Block::default(),
        })
    })
}

struct Blocks {
    text: Arc<Text>,
    before_record: State,
    decoder: Decoder,
    bytes: Vec<u8>,
    block: Block,
}

/// How far a thread is with its block.
#[derive(Default)]
struct Block {
    unread: Option<Region>,
    first: bool,
    last: bool,
    dry: bool,
    /// Why the input stops after it.
    failure: Option<Error>,
    /// Where decoding ahead started, and where it stands.
    guess: Option<(Cursor, Cursor)>,
    started: bool,
    /// Whether decoding, ahead or behind, has gone as far as it can.
    finished: bool,
}

impl Blocks {
    fn load(&mut self) {
        if let Some(Err(error)) = self.block.unread.take().map(|region| region.read(&mut self.bytes, 0)) {
            self.bytes.clear();
            (self.block.failure, self.block.last) = (Some(error), false);
        }
    }

    /// Whether it is worth trying the carry again. A long record is scanned only as often as it doubles.
    fn is_due(&self, seam: &Seam) -> bool {
        let (len, block) = (seam.carry.len(), &self.block);
        len >= 2 * seam.tried || block.last || block.dry || block.failure.is_some() || self.decoder.is_too_long(len)
    }

    /// Decodes up to the guess, and says whether a record starts there.
    fn confirm(&mut self, seam: &mut Seam, guess: Cursor, sieve: &mut Sieve) -> bool {
        if seam.carry.len() > self.bytes.len() && !self.is_due(seam) {
            return false;
        }
        let mut step = Step::More;
        while step == Step::More && seam.cursor.at < seam.carry.len() {
            step = self.decoder.step(&seam.carry, &mut seam.cursor, false, usize::MAX, sieve);
        }
        seam.cursor.at == seam.carry.len() && seam.cursor.state == guess.state
    }

    fn report_seen(&mut self) {
        self.decoder.seen.drain(..).for_each(|name| self.text.context.ledger.see(&name));
    }
}

impl Part for Blocks {
    fn claim(&mut self, halt: Halt) -> Result<Option<Claim>> {
        let mut slot = lock(&self.text.supply);
        let Some(supply) = &mut *slot else { return Ok(None) };
        let first = !supply.has_given();
        let unread = supply.take(&mut self.bytes, self.text.context.options.block_bytes, halt)?;
        let emptied = supply.head().is_empty();
        let (last, failure) = (emptied && supply.ended(), supply.failure().err().filter(|_| emptied));
        let dry = supply.is_dry();
        if last || failure.is_some() {
            *slot = None;
        }
        self.block = Block { unread, first, last, dry, failure, ..Block::default() };
        Ok(Some(Claim { dry, more: slot.is_some() && !dry }))
    }

    fn ahead(&mut self, sieve: &mut Sieve) -> Option<Result<Piece>> {
        if !std::mem::replace(&mut self.block.started, true) {
            self.load();
            let start = Cursor { guessed: true, ..Cursor::default() };
            let guess = |at| Cursor { at, state: self.before_record, ..start };
            let start = if self.block.first { Some(start) } else { self.decoder.guess(&self.bytes).map(guess) };
            self.block.guess = start.map(|start| (start, start));
        }
        let (_, cursor) = self.block.guess.as_mut()?;
        while self.decoder.pieces.is_empty() && !self.block.finished {
            self.block.finished = self.decoder.step(&self.bytes, cursor, false, usize::MAX, sieve) != Step::More;
        }
        self.decoder.pieces.pop_front()
    }

    fn settle(&mut self, early: Option<Vec<Piece>>, sieve: &mut Sieve) -> Settled {
        self.load();
        let text = self.text.clone();
        let seam = &mut *lock(&text.seam);
        let (mut queued, mut glimpsed) = (take(&mut self.decoder.pieces), take(&mut self.decoder.seen));
        let (mut settled, mut used, mut is_done) = (Settled::default(), 0, false);
        if let Some((mut early, (guess, end))) = early.zip(self.block.guess) {
            used = guess.at;
            seam.extend(&self.bytes[..used], &text.context.options);
            let is_right = self.confirm(seam, guess, sieve);
            settled.before = self.decoder.pieces.drain(..).collect();
            if is_right && queued.iter().all(Result::is_ok) {
                early.iter_mut().chain(queued.iter_mut().flatten()).for_each(|piece| piece.shift(seam.cursor.count));
                seam.pass(end);
                self.decoder.seen.append(&mut glimpsed);
                (settled.early, self.decoder.pieces, used) = (early, queued, end.at);
                is_done = self.block.finished && !self.block.last;
            }
        }
        // What was seen from a wrong guess may have been no record's field.
        self.decoder.unseen.append(&mut glimpsed);
        seam.extend(&self.bytes[used..], &text.context.options);
        self.block.finished = is_done || !self.is_due(seam);
        self.report_seen();
        settled
    }

    fn behind(&mut self, sieve: &mut Sieve) -> Option<Result<Piece>> {
        while self.decoder.pieces.is_empty() && !self.block.finished {
            let text = self.text.clone();
            let seam = &mut *lock(&text.seam);
            if self.decoder.step(&seam.carry, &mut seam.cursor, self.block.last, usize::MAX, sieve) != Step::More {
                (seam.tried, self.block.finished) = (seam.carry.len() - seam.cursor.at, true);
            }
            self.report_seen();
        }
        let piece = self.decoder.pieces.pop_front().or_else(|| self.block.failure.take().map(Err))?;
        Some(piece.map_err(|error| self.text.context.ledger.locate(error)))
    }
}
