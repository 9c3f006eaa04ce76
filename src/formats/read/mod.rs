//! Bytes to datapoints.
//!
//! Opening an input looks at its start and settles its format and its time field. It is then read in parts, which
//! threads can decode side by side: blocks of text, or the parts of a [`Table`].

mod clock;
mod input;
mod layout;
mod ledger;
mod merge;
mod open;
mod options;
mod part;
mod reader;
mod reading;
mod sieve;
mod table;
mod text;

pub use input::{Chunk, Chunks, Found, Input, Table};
pub use options::{ReadOptions, TimeUnit};
pub use reader::Reader;
pub use reading::{Reading, stream};

pub(super) use ledger::Ledger;
pub(super) use part::{Claim, Part, Piece, halted};
pub(super) use reading::{Hand, Inputs};
pub(super) use sieve::Sieve;
#[cfg(feature = "pipeline")]
pub(crate) use {ledger::Places, part::Reject};
