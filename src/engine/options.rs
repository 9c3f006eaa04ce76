//! What a script is compiled with, apart from its text.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jiff::tz::TimeZone;

use super::Variables;
use crate::data::{Batch, Datapoint};
use crate::{Limits, Result};

/// What a script is compiled with, apart from its text and the registry.
#[derive(Clone)]
pub struct Options {
    /// The zone of calendars, and of dates without an offset. UTC by default.
    pub zone: TimeZone,
    /// The runtime variables.
    pub variables: Variables,
    /// The side streams of `align` and `asof`, by name.
    pub streams: HashMap<String, Stream>,
    /// Makes `rand` repeatable.
    pub seed: Option<u64>,
    /// How large scripts and data may be.
    pub limits: Limits,
    /// Once this is set, a running script stops soon, with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted).
    pub cancel: Option<&'static AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        let (variables, streams, limits) = Default::default();
        Self { zone: TimeZone::UTC, variables, streams, seed: None, limits, cancel: None }
    }
}

/// A stream that is read a batch at a time.
pub type Batches = Box<dyn Iterator<Item = Result<Batch>> + Send>;

/// A side stream. Every `align` or `asof` opens it for itself, once for each run.
#[derive(Clone)]
pub struct Stream {
    pub(crate) timed: bool,
    pub(crate) open: Arc<dyn Fn() -> Result<Batches> + Send + Sync>,
}

impl Stream {
    /// A stream that `open` reads from its start. One that is not `timed` is a lookup table for `asof`.
    pub fn new(timed: bool, open: impl Fn() -> Result<Batches> + Send + Sync + 'static) -> Self {
        Self { timed, open: Arc::new(open) }
    }
}

impl FromIterator<Datapoint> for Stream {
    fn from_iter<I: IntoIterator<Item = Datapoint>>(datapoints: I) -> Self {
        let batch = Batch::from_iter(datapoints);
        Self::new(true, move || Ok(Box::new(std::iter::once(Ok(batch.clone())))))
    }
}
