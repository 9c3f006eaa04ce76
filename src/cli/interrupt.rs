//! Ctrl-C, for work that must outlive it or clean up after itself.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock, Once};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag::{register, register_conditional_default};

/// What shells report for a process that Ctrl-C has ended.
pub(super) const STATUS: u8 = 130;

/// Set by the signals that have been taken over. Where that fails, they still end the process.
pub(super) static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The flag that Ctrl-C and `kill` set from now on. Only a second signal ends the process, in case the work is stuck.
pub(super) fn flag() -> &'static AtomicBool {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        for signal in [SIGINT, SIGTERM] {
            register_conditional_default(signal, REQUESTED.clone())
                .and_then(|_| register(signal, REQUESTED.clone()))
                .ok();
        }
    });
    &REQUESTED
}

/// The flag that Ctrl-C sets from now on, however often it is pressed.
pub(super) fn session_flag() -> &'static AtomicBool {
    register(SIGINT, REQUESTED.clone()).ok();
    &REQUESTED
}
