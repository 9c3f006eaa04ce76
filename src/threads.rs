//! Sharing work among threads.

use std::num::NonZero;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{Builder, Scope};

/// Makes a thread with as much stack as a main thread has, so that what runs on one runs on all.
pub(crate) fn builder() -> Builder {
    Builder::new().stack_size(8 << 20)
}

/// How many threads may work, where 0 was `asked` for one on each core. Counting the cores reads several files, so
/// this is best left until a second thread has work.
pub(crate) fn count(asked: usize) -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    let cores = || *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    NonZero::new(asked).map_or_else(cores, |threads| threads.get().min(256))
}

/// Starts a thread if it can. With fewer than were asked for, work only takes longer.
pub(crate) fn help<'scope>(scope: &'scope Scope<'scope, '_>, work: impl FnOnce() + Send + 'scope) {
    builder().spawn_scoped(scope, work).ok();
}

/// What `work` makes of each job, in order. This thread is one of the `threads` that share them.
pub(crate) fn share<J: Send, R: Send>(jobs: Vec<J>, threads: usize, work: impl Fn(J) -> R + Sync) -> Vec<R> {
    let mut results = Vec::from_iter(jobs.iter().map(|_| None));
    let (threads, queue) = (threads.min(jobs.len()), Mutex::new(jobs.into_iter().zip(&mut results)));
    let take = || lock(&queue).next();
    let drain = || std::iter::from_fn(take).for_each(|(job, result)| *result = Some(work(job)));
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| help(scope, drain));
        drain();
    });
    drop(queue);
    results.into_iter().flatten().collect()
}

/// A panic on another thread is reported there; the lock is still needed here to clean up.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
