//! What transforms are (`declare`), and how a chain of them runs (`run`).

mod declare;
mod options;
mod run;
mod script;
mod variables;

pub(crate) use declare::*;
pub use declare::{Argument, ArgumentKind, Arguments, Example, Registry, Schema, Transform};
pub use options::{Batches, Options, Stream};
pub(crate) use run::*;
pub use run::{Input, Interrupt, Next, TransformInstance, TransformIterator};
pub(crate) use script::Notes;
pub use script::{Properties, Script};
pub use variables::Variables;
