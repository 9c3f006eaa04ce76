//! From the cells of a table or of JSON records to values, one at a time or a column at once.

mod decimal;
mod decimals;
mod digits;
mod notation;
mod typing;

pub(crate) use decimal::Decimal;
pub(crate) use decimals::Decimals;
pub(crate) use notation::Notation;
pub(crate) use typing::{Typing, is_grouped, is_text};
