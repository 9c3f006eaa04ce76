//! The language: its grammar, its calendar, its transforms and its messages.

#[cfg(feature = "cli")]
mod binary;
mod calendar;
#[cfg(feature = "cli")]
#[path = "../common/mod.rs"]
mod common;
mod corpus;
mod ebnf;
mod grammar;
mod library;
mod messages;
mod random_scripts;
mod reference;
mod registry;
mod syntax;
mod test_case;
mod values;
