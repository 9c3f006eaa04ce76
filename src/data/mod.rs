//! Values, times, datapoints and batches of them.

mod batch;
pub mod calendar;
pub(crate) mod cells;
mod columns;
mod containers;
mod convert;
pub mod dates;
mod duration;
mod fields;
pub(crate) mod json_read;
pub(crate) mod json_write;
mod number;
pub(crate) mod packed;
mod per_shape;
pub(crate) mod spell;
mod text;
mod time;
mod types;
mod value;

pub(crate) use batch::{BATCH_ROWS, Lane};
pub use batch::{Batch, Datapoint, Origin, Stamp};
#[cfg(feature = "parquet")]
pub(crate) use columns::Stored;
pub(crate) use columns::{Census, RawCells, Sheet, Texts, Typed, map_all};
pub use columns::{Column, Compact, Records, Values, View};
pub use containers::{Array, Keys, Object, Size};
pub use duration::{Duration, Unit};
pub use fields::{Fields, Needs};
pub use number::Number;
pub(crate) use per_shape::PerShape;
pub use text::Text;
pub use time::Time;
pub use types::Types;
pub use value::{Spelled, Value};
