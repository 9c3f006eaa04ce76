//! Lets threads through one at a time, in the order of their tickets.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::threads::lock;

/// Waking a thread takes about as long as decoding a block, so a thread stays awake for that long first.
const SPIN: Duration = Duration::from_micros(200);

const CLOSED: u64 = u64::MAX;

pub(super) struct Turnstile<T> {
    /// The ticket whose turn it is.
    now: AtomicU64,
    /// How many threads are asleep.
    sleepers: Mutex<usize>,
    moved: Condvar,
    inside: Mutex<T>,
}

/// A thread's turn, which ends when it is dropped.
pub(super) struct Turn<'a, T> {
    turnstile: &'a Turnstile<T>,
    inside: Option<MutexGuard<'a, T>>,
    ticket: u64,
}

impl<T> Turnstile<T> {
    pub(super) fn new(inside: T) -> Self {
        Self { now: AtomicU64::new(0), sleepers: Mutex::new(0), moved: Condvar::new(), inside: Mutex::new(inside) }
    }

    /// Waits for the turn of `ticket`. `None` if the turnstile closes first.
    pub(super) fn enter(&self, ticket: u64) -> Option<Turn<'_, T>> {
        let is_early = || self.now.load(Ordering::Acquire) < ticket;
        let since = Instant::now();
        while is_early() && since.elapsed() < SPIN {
            // Where there are more threads than cores, the one that is waited for may need this core.
            (0..16).for_each(|_| std::hint::spin_loop());
            if is_early() {
                std::thread::yield_now();
            }
        }
        if is_early() {
            let mut sleepers = lock(&self.sleepers);
            *sleepers += 1;
            *self.moved.wait_while(sleepers, |_| is_early()).unwrap_or_else(PoisonError::into_inner) -= 1;
        }
        (!self.is_closed()).then(|| Turn { turnstile: self, inside: Some(lock(&self.inside)), ticket })
    }

    /// Lets nobody else through.
    pub(super) fn close(&self) {
        self.skip_to(CLOSED);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.now.load(Ordering::Acquire) == CLOSED
    }

    /// What is inside, once no thread takes turns any more.
    pub(super) fn inside(&self) -> MutexGuard<'_, T> {
        lock(&self.inside)
    }

    /// Makes it the turn of `ticket`, if that is a later one.
    pub(super) fn skip_to(&self, ticket: u64) {
        self.now.fetch_max(ticket, Ordering::AcqRel);
        if *lock(&self.sleepers) > 0 {
            self.moved.notify_all();
        }
    }
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.inside.as_ref().expect("a turn holds its lock until it is dropped")
    }
}

impl<T> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.inside.as_mut().expect("a turn holds its lock until it is dropped")
    }
}

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        // Unlocked first, or the next thread would go to sleep on the lock.
        self.inside = None;
        self.turnstile.skip_to(if std::thread::panicking() { CLOSED } else { self.ticket + 1 });
    }
}
