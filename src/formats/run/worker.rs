//! What each thread of a run does.

use std::mem::take;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Scope;

use super::board::{Board, Done, Role, Task, Turn};
use super::front::Front;
use super::line::Ticket;
use super::parcel::{After, Encoded, Parcel};
use super::{Progress, RunOptions};
use crate::data::Batch;
use crate::formats::read::{Hand, Inputs, Ledger, Part, Piece, halted};
use crate::formats::write::Sink;
use crate::threads::lock;
use crate::{Result, Script, threads};

pub(super) struct Totals {
    pub read: u64,
    pub written: u64,
    /// Whether the script wanted all of the input.
    pub read_all: bool,
}

pub(super) fn work(inputs: Inputs, script: &mut Script, sink: &dyn Sink, options: &RunOptions) -> Result<Totals> {
    let (front, mut rest) = Front::split(script)?;
    rest.threads = options.threads;
    let run = Run {
        board: Board::default(),
        ledger: &inputs.ledger().clone(),
        inputs: Mutex::new(inputs),
        script: Mutex::new(script),
        ordered: Mutex::new(Ordered { rest, read: 0, read_all: true }),
        is_helped: AtomicBool::new(false),
        sink,
        options,
    };
    std::thread::scope(|scope| Worker { run: &run, scope }.work(front, Role::Caller));
    let Ordered { read, read_all, .. } = *lock(&run.ordered);
    run.board.outcome().map(|written| Totals { read, written, read_all })
}

/// What the threads share. The board sees to it that no two want the same lock.
struct Run<'a> {
    board: Board<'a>,
    ledger: &'a Ledger,
    inputs: Mutex<Inputs>,
    /// The whole script, from which each helper takes a front of its own.
    script: Mutex<&'a mut Script>,
    ordered: Mutex<Ordered>,
    is_helped: AtomicBool,
    sink: &'a dyn Sink,
    options: &'a RunOptions<'a>,
}

/// The stages that must see the stream in order.
struct Ordered {
    rest: Script,
    read: u64,
    read_all: bool,
}

struct Worker<'scope, 'env, 'a> {
    run: &'scope Run<'a>,
    scope: &'scope Scope<'scope, 'env>,
}

impl<'a> Worker<'_, '_, 'a> {
    fn work(&self, mut front: Front, role: Role) {
        let mut done = Done::Nothing;
        while let Some(task) = self.run.board.next(done, role) {
            done = match task {
                Task::Read(ticket, hand) => self.read(ticket, hand, &mut front),
                Task::Run(turn) => self.take_turn(turn, &mut front),
                other => self.deliver(other),
            };
        }
    }

    fn call_for_help(&self) {
        let Self { run, scope } = *self;
        for _ in 1..if run.is_helped.swap(true, Ordering::Relaxed) { 1 } else { threads::count(run.options.threads) } {
            threads::help(scope, move || {
                let worker = Worker { run, scope };
                let Ok((front, _)) = Front::split(&lock(&run.script)) else { return };
                run.board.add_helper();
                worker.work(front, Role::Helper);
            });
        }
    }

    fn read(&self, ticket: Ticket, mut hand: Hand, front: &mut Front) -> Done<'a> {
        let Run { board, inputs, options, .. } = self.run;
        let halt = || board.is_closed() || options.is_cancelled();
        let claimed = if halt() { Err(halted()) } else { lock(inputs).claim(&mut hand, &halt) };
        let Ok(Some((part, claim))) = claimed else { return Done::Read(ticket, Turn::End(claimed.map(drop)), 0) };
        board.claimed(claim);
        if claim.more {
            self.call_for_help();
        }
        let (early, bytes) = front.look_ahead(part, || board.is_due(ticket)).unzip();
        Done::Read(ticket, Turn::Part(hand, claim, early), bytes.unwrap_or(0))
    }

    fn take_turn(&self, turn: Turn, front: &mut Front) -> Done<'a> {
        let (ordered, mut parcel) = (&mut *lock(&self.run.ordered), Parcel::default());
        let out = &mut |batch| self.give(batch, &mut parcel);
        let outcome = match turn {
            Turn::Part(mut hand, claim, mut early) => {
                let ran = hand
                    .iter_mut()
                    .try_for_each(|(_, part)| self.run_part(&mut **part, early.take(), front, ordered, out));
                if ran.is_ok() && !ordered.rest.is_satisfied() {
                    return Done::Ran(Parcel { after: After::Part { dry: claim.dry }, ..parcel }, hand);
                }
                ran
            }
            Turn::End(read) => read,
        };
        self.run.board.close();
        ordered.read_all = !ordered.rest.is_satisfied();
        // Whatever lies beyond a `take` that has had enough does not matter.
        let outcome = if ordered.read_all { outcome } else { Ok(()) };
        let after = After::End(outcome.and_then(|()| ordered.rest.finish(out)));
        Done::Ran(Parcel { after, ..parcel }, None)
    }

    fn run_part(
        &self,
        part: &mut dyn Part,
        early: Option<Vec<Piece>>,
        Front { stages, sieve, .. }: &mut Front,
        ordered: &mut Ordered,
        out: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let settled = part.settle(early, sieve);
        let behind = std::iter::from_fn(|| part.behind(sieve));
        let raw = |piece| (piece, true);
        let prepared = settled.early.into_iter().map(|piece| (Ok(piece), false));
        let mut pieces = settled.before.into_iter().map(raw).chain(prepared).chain(behind.map(raw));
        while !ordered.rest.is_satisfied()
            && let Some((piece, is_raw)) = pieces.next()
        {
            if self.run.options.is_cancelled() {
                return Err(halted());
            }
            match piece? {
                Piece::Rows(batch, read) => {
                    ordered.read += read as u64;
                    let mut rest = |batch| ordered.rest.push(batch, out);
                    match batch {
                        _ if batch.is_empty() => {}
                        _ if is_raw => stages.push(batch, &mut rest)?,
                        _ => rest(batch)?,
                    }
                }
                Piece::Bad(reject) => self.run.ledger.reject(reject)?,
            }
        }
        Ok(())
    }

    /// Adds an output to the `parcel`, and sends that on when it is full.
    fn give(&self, batch: Batch, parcel: &mut Parcel<Batch>) -> Result<()> {
        let Run { board, options, .. } = self.run;
        if options.is_cancelled() {
            board.end(Err(halted()));
        } else if !parcel.add(batch) {
            return Ok(());
        }
        self.call_for_help();
        let mut done = Done::Gave(take(parcel));
        while let Some(task) = board.next(done, Role::Giver) {
            done = self.deliver(task);
        }
        if board.is_over() { Err(halted()) } else { Ok(()) }
    }

    fn deliver(&self, task: Task<'a>) -> Done<'a> {
        match task {
            Task::Encode(ticket, parcel) => Done::Encoded(ticket, parcel.encode(self.run.sink)),
            Task::Write(parcel) => self.write(parcel),
            Task::Read(..) | Task::Run(_) => unreachable!("a giver only encodes and writes"),
        }
    }

    fn write(&self, parcel: Parcel<Encoded>) -> Done<'a> {
        let (Run { sink, ledger, options, .. }, mut written) = (self.run, 0);
        let mut batches = parcel.batches.into_iter();
        let committed = batches.try_for_each(|(rows, commit)| commit?().map(|()| written += rows as u64));
        let (done, total) = ledger.progress();
        options.progress.inspect(|report| report(Progress { done, total }));
        let outcome = match (committed, parcel.after) {
            (Err(error), _) => Some(Err(error)),
            (_, After::Part { dry: true }) => sink.flush().err().map(Err),
            (_, After::End(outcome)) => Some(outcome),
            _ => None,
        };
        Done::Wrote(written, outcome)
    }
}

/// A thread that panics must not leave the others waiting for its task.
impl Drop for Worker<'_, '_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.run.board.end(Err(halted()));
        }
    }
}
