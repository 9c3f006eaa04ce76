//! What each thread of a run does.

use std::sync::Mutex;

use super::outbox::{Exit, Outbox, Outcome, weight};
use super::turnstile::Turnstile;
use super::{Progress, RunOptions};
use crate::data::Batch;
use crate::formats::read::{Claim, Hand, Inputs, Ledger, Part, Piece, Sieve, halted};
use crate::formats::write::Sink;
use crate::threads::lock;
use crate::{Result, Script, threads};

/// How many bytes of datapoints a thread prepares before its turn, and how many make it start again in its turn.
const AHEAD_BYTES: usize = 40 << 20;
const RUNAWAY_BYTES: usize = 2 * AHEAD_BYTES;

pub(super) struct Totals {
    pub read: u64,
    pub written: u64,
    /// Whether the script wanted all of the input.
    pub read_all: bool,
}

pub(super) fn work(inputs: Inputs, script: &Script, sink: &dyn Sink, options: &RunOptions) -> Result<Totals> {
    let (front, mut rest) = script.split_stateless()?;
    rest.threads = options.threads;
    let run = Run {
        ledger: &inputs.ledger().clone(),
        queue: Mutex::new(Queue { inputs: Some(inputs), tickets: 0 }),
        script: Turnstile::new(Ordered { rest, read: 0 }),
        exit: Exit { sink, options, turnstile: Turnstile::new(Outcome::default()) },
    };
    std::thread::scope(|scope| {
        let mut helped = false;
        let call_for_help = |front: &Script| {
            for _ in 1..if std::mem::replace(&mut helped, true) { 1 } else { threads::count(options.threads) } {
                let Ok(front) = front.copy() else { break };
                let (run, sieve) = (&run, Sieve::new(script));
                threads::help(scope, move || Worker { run, front, sieve }.work(|_| {}));
            }
        };
        Worker { run: &run, front, sieve: Sieve::new(script) }.work(call_for_help);
    });
    let (mut ordered, queue) = (run.script.inside(), lock(&run.queue));
    let read_all = !ordered.rest.is_satisfied();
    if !run.exit.turnstile.is_closed() {
        run.exit.turnstile.skip_to(queue.tickets);
        let mut outbox = Outbox::new(&run.exit, queue.tickets, 0);
        let finished = ordered.rest.finish(&mut |batch| outbox.push(batch));
        outbox.close(finished, || Ok(()));
    }
    let Outcome { written, error } = std::mem::take(&mut *run.exit.turnstile.inside());
    error.map_or(Ok(Totals { read: ordered.read, written, read_all }), Err)
}

/// What the threads share.
struct Run<'a> {
    ledger: &'a Ledger,
    queue: Mutex<Queue>,
    script: Turnstile<Ordered>,
    exit: Exit<'a>,
}

struct Queue {
    /// `None` once they have ended or failed.
    inputs: Option<Inputs>,
    tickets: u64,
}

/// The stages that must see the stream in order.
struct Ordered {
    rest: Script,
    read: u64,
}

struct Worker<'a> {
    run: &'a Run<'a>,
    front: Script,
    sieve: Sieve,
}

impl Worker<'_> {
    fn work(mut self, mut call_for_help: impl FnMut(&Script)) {
        let (run, mut hand) = (self.run, Hand::None);
        while let Some((ticket, mut claimed)) = self.claim(&mut hand) {
            let claim = claimed.as_ref().map(|&(_, claim)| claim).unwrap_or_default();
            if claim.more {
                call_for_help(&self.front);
            }
            let (early, bytes) = claimed.as_mut().ok().and_then(|(part, _)| self.look_ahead(*part)).unzip();
            let Some(mut ordered) = run.script.enter(ticket) else { return };
            let mut outbox = Outbox::new(&run.exit, ticket, bytes.unwrap_or(0));
            let mut outcome = claimed.and_then(|(part, _)| self.take_turn(part, early, &mut ordered, &mut outbox));
            if outcome.is_err() || ordered.rest.is_satisfied() {
                run.script.close();
                outcome = outcome.or_else(|error| if ordered.rest.is_satisfied() { Ok(()) } else { Err(error) });
            }
            drop(ordered);
            let written = outbox.close(outcome, || {
                let (done, total) = run.ledger.progress();
                run.exit.options.progress.inspect(|report| report(Progress { done, total }));
                if claim.dry { run.exit.sink.flush() } else { Ok(()) }
            });
            if !written {
                return run.script.close();
            }
        }
    }

    /// The next part and its ticket. A failure to read gets a ticket too, as the parts before it come first.
    #[expect(clippy::type_complexity)]
    fn claim<'h>(&self, hand: &'h mut Hand) -> Option<(u64, Result<(&'h mut dyn Part, Claim)>)> {
        let run = self.run;
        let mut queue = lock(&run.queue);
        let halt = || run.script.is_closed() || run.exit.options.is_cancelled();
        let inputs = queue.inputs.as_mut().filter(|_| !run.script.is_closed())?;
        let claimed = if halt() { Some(Err(halted())) } else { inputs.claim(hand, &halt).transpose() };
        if !matches!(claimed, Some(Ok(_))) {
            queue.inputs = None;
        }
        let ticket = queue.tickets;
        claimed.map(|claimed| (ticket, claimed)).inspect(|_| queue.tickets += 1)
    }

    /// Decodes a part and runs the front of the script on it, and also gives the outputs' weight. `None` if anything goes
    /// wrong: it is then done again in its turn, when it is known whether it matters and where it is.
    fn look_ahead(&mut self, part: &mut dyn Part) -> Option<(Vec<Piece>, usize)> {
        let (mut early, mut bytes) = (Vec::new(), 0usize);
        while bytes < AHEAD_BYTES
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
            let pushed = self.front.push(batch, &mut |batch| {
                bytes = bytes.saturating_add(weight(&batch));
                early.push(Piece::Rows(batch, 0));
                if bytes > RUNAWAY_BYTES { Err(halted()) } else { Ok(()) }
            });
            pushed.inspect_err(|_| self.front.reset()).ok()?;
        }
        Some((early, bytes))
    }

    fn take_turn(
        &mut self,
        part: &mut dyn Part,
        early: Option<Vec<Piece>>,
        ordered: &mut Ordered,
        outbox: &mut Outbox,
    ) -> Result<()> {
        let settled = part.settle(early, &mut self.sieve);
        let behind = std::iter::from_fn(|| part.behind(&mut self.sieve));
        let raw = |piece| (piece, true);
        let prepared = settled.early.into_iter().map(|piece| (Ok(piece), false));
        let mut pieces = settled.before.into_iter().map(raw).chain(prepared).chain(behind.map(raw));
        while !ordered.rest.is_satisfied()
            && let Some((piece, is_raw)) = pieces.next()
        {
            if self.run.exit.options.is_cancelled() {
                return Err(halted());
            }
            match piece? {
                Piece::Rows(batch, read) => {
                    ordered.read += read as u64;
                    let mut rest = |batch| ordered.rest.push(batch, &mut |batch| outbox.push(batch));
                    match batch {
                        _ if batch.is_empty() => {}
                        _ if is_raw => self.front.push(batch, &mut rest)?,
                        _ => rest(batch)?,
                    }
                }
                Piece::Bad(reject) => self.run.ledger.reject(reject)?,
            }
        }
        Ok(())
    }
}

/// A thread that panics must not leave the others waiting for its turn.
impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.run.script.close();
            self.run.exit.turnstile.close();
        }
    }
}
