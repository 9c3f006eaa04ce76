//! A bound on requests.

use crossbeam_channel::{Receiver, Sender, bounded};

/// Bounds how many requests wait at once, over all threads.
pub struct Permits(Sender<()>, Receiver<()>);

pub struct Permit<'a>(&'a Receiver<()>);

impl Permits {
    pub fn new(count: usize) -> Self {
        let (take, give_back) = bounded(count);
        Self(take, give_back)
    }

    /// Waits until one is free.
    pub fn take(&self) -> Permit<'_> {
        self.0.send(()).expect("both ends are here");
        Permit(&self.1)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let _ = self.0.try_recv();
    }
}
