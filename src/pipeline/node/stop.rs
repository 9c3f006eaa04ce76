//! When to give up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::{Error, ErrorKind, Result};

/// Whether work is still wanted.
pub struct Stop {
    /// The caller's flag.
    pub cancel: Option<&'static AtomicBool>,
    /// Set while a pass that has failed, or has had enough, waits for its workers.
    abandoned: AtomicBool,
}

impl Stop {
    /// How often whoever waits should look.
    pub const POLL: Duration = Duration::from_millis(50);

    pub fn new(cancel: Option<&'static AtomicBool>) -> Self {
        Self { cancel, abandoned: AtomicBool::new(false) }
    }

    pub fn abandon(&self, abandoned: bool) {
        self.abandoned.store(abandoned, Ordering::Relaxed);
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        let is_set = |flag: &AtomicBool| flag.load(Ordering::Relaxed);
        if is_set(&self.abandoned) || self.cancel.is_some_and(is_set) {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
        }
        Ok(())
    }
}
