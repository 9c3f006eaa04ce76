//! Long jobs that run side by side and are collected in order.

use std::collections::VecDeque;
use std::thread::{self, JoinHandle};

/// Each job gets a thread of its own, so it should take milliseconds.
pub(crate) struct Jobs<T> {
    running: VecDeque<JoinHandle<T>>,
    threads: usize,
}

impl<T: Send + 'static> Jobs<T> {
    /// Runs up to `threads` jobs at once; by default, one for each core.
    pub fn new(threads: Option<usize>) -> Self {
        let threads = threads.unwrap_or_else(|| crate::threads::count(0));
        Self { running: VecDeque::new(), threads }
    }

    /// Starts `job`. If too many are running, gives the result of the oldest.
    pub fn start(&mut self, job: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        if self.threads <= 1 {
            return Some(job());
        }
        let oldest = if self.running.len() < self.threads { None } else { self.collect() };
        self.running.push_back(thread::spawn(job));
        oldest
    }

    /// Waits for the oldest job.
    pub fn collect(&mut self) -> Option<T> {
        Some(self.running.pop_front()?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}
