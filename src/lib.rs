//! jq for time series: a pipe language for timestamped datapoints.

#![warn(missing_docs)]

mod builtins;

#[cfg(feature = "cli")]
pub mod cli;
mod compile;
pub mod data;
#[cfg(feature = "cli")]
pub mod display;
mod engine;
mod error;
pub mod formats;
mod limits;
#[cfg(feature = "pipeline")]
pub mod pipeline;
pub mod syntax;
mod testing;
mod threads;

pub use data::{Datapoint, Time, Value};
pub use engine::{
    Argument, ArgumentKind, Arguments, Batches, Example, Input, Interrupt, Next, Options, Properties, Registry, Schema,
    Script, Stream, Transform, TransformInstance, TransformIterator, Variables,
};
pub use error::{Error, ErrorKind, Result, Source, Span};
pub use limits::Limits;
pub use testing::TestCase;

/// The manual's Rust examples.
#[cfg(doctest)]
#[doc = include_str!("../docs/custom-transforms.md")]
#[doc = include_str!("../docs/embedding.md")]
struct Manual;

#[cfg(all(doctest, feature = "pipeline"))]
#[doc = include_str!("../docs/pipelines.md")]
struct PipelinesManual;
