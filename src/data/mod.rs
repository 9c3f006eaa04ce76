//! Values, times, datapoints and batches of them.

mod batch;
pub mod calendar;
pub(crate) mod cell;
mod column;
mod compact;
mod containers;
mod convert;
pub mod dates;
pub(crate) mod decimal;
pub(crate) mod decimals;
mod duration;
mod fields;
pub(crate) mod json_read;
pub(crate) mod json_write;
mod number;
pub(crate) mod packed;
mod text;
mod time;
mod types;
mod value;
mod values;

pub(crate) use batch::{BATCH_ROWS, Lane};
pub use batch::{Batch, Datapoint, Origin, Stamp};
pub use column::{Column, Records, View};
pub use compact::Compact;
pub(crate) use compact::Typed;
pub use containers::{Array, Keys, Object, Size};
pub use duration::{Duration, Unit};
pub use fields::{Fields, Needs};
pub use number::Number;
pub use text::Text;
pub use time::Time;
pub use types::Types;
pub use value::{Spelled, Value};
pub use values::Values;
pub(crate) use values::{Census, map_all};
