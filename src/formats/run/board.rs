//! Which task a thread does next.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::line::{Line, Ticket};
use super::parcel::{Encoded, Parcel};
use crate::Result;
use crate::data::Batch;
use crate::formats::read::{Claim, Hand, Piece};
use crate::threads::lock;

/// Waking a thread takes about as long as decoding a block, so a thread stays awake for that long first.
const SPIN: Duration = Duration::from_micros(200);

/// While parts are this light together, so many for each thread may be under way. A thread then need not wait for a
/// slower one.
const LIGHT_BYTES: usize = 12 << 20;
const PARTS_PER_THREAD: usize = 4;

/// Past this many bytes of outputs that are not written, the script waits. One part can make any number of them.
const UNWRITTEN_BYTES: usize = 4 << 20;

/// What the script gets next.
pub(super) enum Turn {
    /// A part, with the pieces that have been through the front of the script already.
    Part(Hand, Claim, Option<Vec<Piece>>),
    /// The end of the inputs, or the failure to read on.
    End(Result<()>),
}

pub(super) enum Task<'a> {
    /// Claim the next part with these means, and decode it.
    Read(Ticket, Hand),
    Run(Turn),
    Encode(Ticket, Parcel<Batch>),
    Write(Parcel<Encoded<'a>>),
}

/// What a thread has done.
pub(super) enum Done<'a> {
    Nothing,
    /// A turn is ready, and takes so many bytes.
    Read(Ticket, Turn, usize),
    /// The script has made these outputs, and goes on with its turn.
    Gave(Parcel<Batch>),
    /// Its turn is over, and the means of reading are free.
    Ran(Parcel<Batch>, Hand),
    Encoded(Ticket, Parcel<Encoded<'a>>),
    /// So many rows are written, and perhaps the run is over.
    Wrote(u64, Option<Result<()>>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The thread that started the run.
    Caller,
    Helper,
    /// A thread in the middle of the script's turn, which only makes room for more outputs.
    Giver,
}

#[derive(Default)]
pub(super) struct Board<'a> {
    state: Mutex<State<'a>>,
    /// Counts the changes to the state, for threads that wait awake.
    changes: AtomicU64,
    changed: Condvar,
    /// Whether no more input is wanted.
    closed: AtomicBool,
}

#[derive(Default)]
struct State<'a> {
    turns: Line<Turn>,
    /// Whether a thread is claiming a part, or the last has been claimed.
    claiming: bool,
    /// Whether helpers may read and run the script. A Python iterator must stay with the caller's thread.
    shared: bool,
    /// Means of reading that are not in use, the warmest last.
    hands: Vec<Hand>,
    unencoded: VecDeque<(Ticket, Parcel<Batch>)>,
    outputs: Line<Parcel<Encoded<'a>>>,
    helpers: usize,
    sleepers: usize,
    written: u64,
    outcome: Option<Result<()>>,
}

impl<'a> Board<'a> {
    /// Notes what a thread has done, and waits for its next task. There is none once the run is over or, for a giver,
    /// once there is room.
    pub(super) fn next(&self, done: Done<'a>, role: Role) -> Option<Task<'a>> {
        let mut state = match done {
            Done::Nothing => lock(&self.state),
            done => self.change(|state| state.note(done)),
        };
        while state.outcome.is_none() && (role != Role::Giver || state.is_backed_up()) {
            match state.task(role, self.is_closed()) {
                None => state = self.wait(state),
                task => return task,
            }
        }
        if state.outcome.is_some() {
            self.close();
        }
        None
    }

    /// Lets the next part be claimed.
    pub(super) fn claimed(&self, claim: Claim) {
        drop(self.change(|state| (state.claiming, state.shared) = (false, state.shared || claim.more)));
    }

    /// Whether the script is waiting for this part.
    pub(super) fn is_due(&self, ticket: Ticket) -> bool {
        lock(&self.state).turns.is_first(ticket)
    }

    pub(super) fn add_helper(&self) {
        lock(&self.state).helpers += 1;
    }

    /// Ends the reading. The outputs so far are still written.
    pub(super) fn close(&self) {
        self.closed.store(true, Ordering::Release);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Acquire)
    }

    /// Ends the run, unless it is over.
    pub(super) fn end(&self, outcome: Result<()>) {
        drop(self.change(|state| _ = state.outcome.get_or_insert(outcome)));
        self.close();
    }

    pub(super) fn is_over(&self) -> bool {
        lock(&self.state).outcome.is_some()
    }

    /// How many rows a run that is over has written.
    pub(super) fn outcome(&self) -> Result<u64> {
        let state = lock(&self.state);
        state.outcome.clone().unwrap_or(Ok(())).map(|()| state.written)
    }

    fn change(&self, change: impl FnOnce(&mut State<'a>)) -> MutexGuard<'_, State<'a>> {
        let mut state = lock(&self.state);
        change(&mut state);
        self.changes.fetch_add(1, Ordering::Release);
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
        state
    }

    fn wait<'s>(&'s self, state: MutexGuard<'s, State<'a>>) -> MutexGuard<'s, State<'a>> {
        let (seen, since) = (self.changes.load(Ordering::Acquire), Instant::now());
        let is_same = || self.changes.load(Ordering::Acquire) == seen;
        drop(state);
        while is_same() && since.elapsed() < SPIN {
            // Where there are more threads than cores, the one that is waited for may need this core.
            (0..16).for_each(|_| std::hint::spin_loop());
            if is_same() {
                std::thread::yield_now();
            }
        }
        let mut state = lock(&self.state);
        state.sleepers += 1;
        state = self.changed.wait_while(state, |_| is_same()).unwrap_or_else(PoisonError::into_inner);
        state.sleepers -= 1;
        state
    }
}

impl<'a> State<'a> {
    fn note(&mut self, done: Done<'a>) {
        match done {
            Done::Nothing => {}
            Done::Read(ticket, turn, bytes) => {
                self.turns.weigh(ticket, bytes);
                self.turns.fill(ticket, turn);
            }
            Done::Gave(parcel) => self.send(parcel),
            Done::Ran(parcel, hand) => {
                self.send(parcel);
                self.turns.advance();
                self.hands.push(hand);
            }
            Done::Encoded(ticket, parcel) => self.outputs.fill(ticket, parcel),
            Done::Wrote(rows, outcome) => {
                self.outputs.advance();
                (self.written, self.outcome) = (self.written + rows, self.outcome.take().or(outcome));
            }
        }
    }

    fn send(&mut self, parcel: Parcel<Batch>) {
        let ticket = self.outputs.join();
        self.outputs.weigh(ticket, parcel.bytes);
        self.unencoded.push_back((ticket, parcel));
    }

    fn is_backed_up(&self) -> bool {
        self.outputs.bytes() > UNWRITTEN_BYTES
    }

    /// What only one thread can do at a time comes first, as the others may be waiting for it. Reading comes last, so a
    /// thread that waits for a pipe leaves nothing undone.
    fn task(&mut self, role: Role, is_closed: bool) -> Option<Task<'a>> {
        let reads = !is_closed && !self.is_backed_up() && (role == Role::Caller || role == Role::Helper && self.shared);
        let threads = 1 + self.helpers;
        let most = if self.turns.bytes() < LIGHT_BYTES { PARTS_PER_THREAD * threads } else { threads };
        if reads && let Some(turn) = self.turns.take() {
            Some(Task::Run(turn))
        } else if let Some(parcel) = self.outputs.take() {
            Some(Task::Write(parcel))
        } else if let Some((ticket, parcel)) = self.unencoded.pop_front() {
            Some(Task::Encode(ticket, parcel))
        } else if reads && !self.claiming && self.turns.len() < most {
            self.claiming = true;
            Some(Task::Read(self.turns.join(), self.hands.pop().flatten()))
        } else {
            None
        }
    }
}
