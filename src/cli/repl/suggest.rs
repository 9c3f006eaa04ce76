//! What could come next in a half-typed line.

use super::commands::{self, Argument, COMMANDS};
use super::session::Session;
use crate::cli::literal::quoted;
use crate::cli::transforms::summary;
use crate::syntax::{Token, TokenKind, tokens};

/// Where the word at the end of `typed` starts, and the words that it could become.
pub(super) fn completions(session: &Session, typed: &str) -> (usize, Vec<String>) {
    let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
    let owned = |names: &mut dyn Iterator<Item = &str>| names.map(String::from).collect();
    let (start, mut words): (_, Vec<String>) = match commands::being_typed(typed).map(|command| command.argument) {
        Some(Argument::Stream) => (typed.len() - word.len(), owned(&mut session.streams.keys().map(String::as_str))),
        Some(Argument::Variable) => (typed.len() - word.trim_start_matches('@').len(), session.variable_names()),
        Some(Argument::Zone) => {
            (typed.len() - word.len(), jiff::tz::db().available().map(|name| name.to_string()).collect())
        }
        Some(Argument::File | Argument::None) => return (0, Vec::new()),
        None if commands::is_command(typed) => {
            (typed.len() - word.len(), owned(&mut COMMANDS.iter().map(|command| command.name)))
        }
        Some(Argument::Script) | None => {
            let script = commands::script_start(typed);
            let (start, words) = in_script(session, &typed[script..]);
            (script + start, words)
        }
    };
    let begun = typed[start..].to_lowercase().replace('"', "");
    words.retain(|word| word.to_lowercase().replace('"', "").starts_with(&begun) && !word.contains(char::is_control));
    words.sort();
    words.dedup();
    (start, words)
}

fn in_script(session: &Session, typed: &str) -> (usize, Vec<String>) {
    let tokens: Vec<_> = tokens(typed).collect();
    let names = || session.workspace.registry.transforms().map(|transform| transform.name.to_string()).collect();
    let Some(last) = tokens.last().filter(|last| last.range().end == typed.len()) else {
        return (typed.len(), names());
    };
    let is_field = |token: &Token| token.text.starts_with('.');
    match last.kind {
        _ if is_field(last) => {
            let joined =
                tokens.windows(2).rev().take_while(|pair| is_field(&pair[0]) && pair[0].range().end == pair[1].start);
            (
                joined.last().map_or(last.start, |pair| pair[0].start),
                session.field_names(typed.trim_start().starts_with('|')),
            )
        }
        TokenKind::Variable => (last.start + 1, session.variable_names()),
        TokenKind::Unclosed => (last.start, session.streams.keys().map(|name| quoted(name)).collect()),
        TokenKind::Name | TokenKind::Keyword => (last.start, names()),
        TokenKind::Symbol => (typed.len(), names()),
        _ => (typed.len(), Vec::new()),
    }
}

/// The usage and the summary of the command on this line, or of the transform that the cursor is on or within.
pub(super) fn hint(session: &Session, line: &str, cursor: usize) -> Option<(String, String)> {
    let script = commands::script_start(line);
    let mut calls = Vec::new();
    let mut previous: Option<Token> = None;
    for token in tokens(&line[script..]).take_while(|token| script + token.start < cursor) {
        match (token.kind, token.text) {
            (TokenKind::Symbol, "(" | "[" | "{") => calls.push(previous.filter(|name| name.range().end == token.start)),
            (TokenKind::Symbol, ")" | "]" | "}") => drop(calls.pop()),
            _ => {}
        }
        previous = Some(token);
    }
    let touched = previous.filter(|token| script + token.range().end + 1 >= cursor);
    let mut innermost_first = [touched].into_iter().chain(calls.into_iter().rev()).flatten();
    match innermost_first.find_map(|name| session.transform(name.text)) {
        Some(transform) => Some((transform.signature(), summary(transform))),
        None => commands::being_typed(&format!("{line} ")).map(|command| (command.usage(), command.help.into())),
    }
}
