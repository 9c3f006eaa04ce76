//! The choice of who does a pipeline's work.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// What runs a pipeline's units of work. All write the same bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Parallelizer {
    /// One thread.
    Sequential,
    /// A thread for each core.
    #[default]
    Threads,
    /// A child process for each core. The work of one that dies is done again.
    Processes,
    /// Hundreds of `http` requests at once.
    Io,
    /// Celery workers, through the Python package.
    Celery,
}

impl Parallelizer {
    /// Their names.
    pub const NAMES: [&str; 5] = ["sequential", "threads", "processes", "io", "celery"];
}

impl FromStr for Parallelizer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let name = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name);
        Self::deserialize(name)
            .map_err(|error| super::project::misread(&error.to_string()).with_context("parallelizer"))
    }
}
