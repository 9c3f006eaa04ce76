//! Bytes to datapoints.

mod input;
mod options;

pub use input::{Chunk, Chunks, Found, Input, Table};
pub use options::{ReadOptions, TimeUnit};
