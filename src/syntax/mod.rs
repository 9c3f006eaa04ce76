//! The parser and its tree. `grammar/pipescript.ebnf` is the same grammar, for people.

mod advice;
mod declarations;
mod expressions;
mod input;
mod terms;
mod token;
mod tree;

use std::sync::Arc;

pub use token::{Token, TokenKind, is_name, is_unfinished, tokens};
pub use tree::*;

use crate::limits::describe_bytes;
use crate::{Error, Limits, Result, Source};

/// Parses a script, or a library of definitions, in time proportional to its length.
///
/// # Errors
/// A script error at the first place where the text is no PipeScript, or if it is longer or nests deeper than `limits`
/// allow.
pub fn parse(source: &Arc<Source>, limits: &Limits) -> Result<Program> {
    if source.text.len() > limits.script_bytes {
        let limit = describe_bytes(limits.script_bytes);
        return Err(Error::script(format_args!("the script is longer than the limit of {limit}")));
    }
    let code: Vec<_> = tokens(&source.text).filter(|token| token.kind != TokenKind::Comment).collect();
    let input = input::Input::new(source, &code, limits);
    match declarations::program(input) {
        Ok((_, program)) => Ok(program),
        Err(nom::Err::Failure(input::Stop::Refused(error))) => Err(error),
        Err(_) => Err(advice::unexpected(input, expressions::EXPRESSION)),
    }
}
