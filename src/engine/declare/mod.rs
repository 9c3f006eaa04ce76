//! Declaring transforms, and what is known of them before they run.

mod arguments;
mod constant;
mod definition;
mod facts;
mod registry;
mod schema;
mod transform;
mod usage;

pub use arguments::Arguments;
pub(crate) use arguments::Given;
pub(crate) use constant::Constant;
pub(crate) use facts::{Facts, Kept};
pub use registry::Registry;
pub use schema::Schema;
pub use transform::{Argument, ArgumentKind, Example, Transform};
pub(crate) use transform::{Binding, DataUse, Implementation};
pub(crate) use usage::Usage;
