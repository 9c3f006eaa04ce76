//! Bytes to datapoints, and back.

#[cfg(feature = "parquet")]
pub mod arrow;
mod format;
pub mod read;
mod run;
pub mod write;

pub use format::*;
pub use run::*;
