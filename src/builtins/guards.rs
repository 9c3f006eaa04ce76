//! What several transforms demand of their input.

use crate::data::Time;
use crate::limits::grouped;
use crate::{Error, Limits, Result};

/// Holds a stream to times that do not decrease.
#[derive(Clone, Copy)]
pub(super) struct Order(Time);

impl Default for Order {
    fn default() -> Self {
        Self(Time(i64::MIN))
    }
}

impl Order {
    /// Moves on to `time`, and gives the time before.
    #[inline(always)]
    pub fn advance(&mut self, time: Time) -> Result<Time> {
        if time < self.0 { Err(step_back(self.0, time)) } else { Ok(std::mem::replace(&mut self.0, time)) }
    }

    pub fn latest(self) -> Time {
        self.0
    }
}

#[cold]
fn step_back(from: Time, to: Time) -> Error {
    Error::data(format_args!("time steps back from {} to {}", from.describe(), to.describe())).with_hint(
        "put `sort` before it, or on a live stream `reorder` with the greatest lateness, such as `reorder(1m)`",
    )
}

/// Refuses one key more than the limit allows.
pub(super) fn check_keys(keys: usize, limits: &Limits) -> Result<()> {
    if keys > limits.keys {
        return Err(Error::data(format_args!("there are more keys than the limit of {}", grouped(limits.keys))));
    }
    Ok(())
}
