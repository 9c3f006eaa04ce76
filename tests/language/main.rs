//! The language: its grammar, its calendar, its transforms and its messages.

mod calendar;
mod ebnf;
mod grammar;
mod syntax;
