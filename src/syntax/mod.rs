//! The parser and its tree.

mod tree;

pub use tree::*;
