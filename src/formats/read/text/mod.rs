//! Inputs that are text: JSON, CSV and plain lines.

mod blocks;
mod cells;
mod csv;
mod decoder;
mod grid;
mod header;
mod json;
mod lines;
mod places;
mod preview;
mod pump;
mod rows;
mod sniff;
mod spacing;
mod supply;
mod syntax;

pub(super) use pump::Wrapping;
pub(super) use sniff::open;
pub(super) use supply::{Raw, Supply, cannot_read};

use crate::Error;

#[cold]
fn not_utf8() -> Error {
    Error::data("the text is not UTF-8")
        .with_hint("`--encoding` names another encoding, such as `windows-1252` or `utf-16le`")
}
