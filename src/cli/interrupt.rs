//! Ctrl-C, for work that must clean up after itself.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

/// What shells report for a process that Ctrl-C has ended.
pub(super) const STATUS: u8 = 130;

pub(super) static REQUESTED: AtomicBool = AtomicBool::new(false);

/// The flag that Ctrl-C sets from now on, instead of ending the process. If it is still set, the next one does end it.
pub(super) fn flag() -> &'static AtomicBool {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let handler = || {
            if REQUESTED.swap(true, Ordering::Relaxed) {
                std::process::exit(STATUS.into());
            }
        };
        // Without the handler, Ctrl-C still ends the process.
        ctrlc::set_handler(handler).ok();
    });
    &REQUESTED
}
