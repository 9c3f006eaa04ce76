//! jq for time series: a pipe language for timestamped datapoints.

#![warn(missing_docs)]

#[cfg(feature = "cli")]
pub mod cli;
pub mod data;
#[cfg(feature = "cli")]
pub mod display;
mod error;
pub mod formats;
mod limits;
#[cfg(feature = "pipeline")]
pub mod pipeline;
pub mod syntax;
mod testing;

pub use data::{Datapoint, Time, Value};
pub use error::{Error, ErrorKind, Result, Source, Span};
pub use limits::Limits;
pub use testing::*;
