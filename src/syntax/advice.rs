//! Syntax errors, and what the writer probably meant.

use super::input::Input;
use super::{Token, TokenKind};
use crate::Error;

/// The error for the next token, where `wanted` should be.
pub fn unexpected(input: Input, wanted: &str) -> Error {
    let Some(token) = input.peek() else {
        return Error::script(format_args!("expected {wanted}, but the script ends")).with_span(&input.ahead());
    };
    let message = match token.kind {
        TokenKind::Unclosed => "this quote is never closed".to_owned(),
        TokenKind::Invalid => format!("{} is not part of the language", describe(token)),
        _ => format!("expected {wanted}, but found {}", describe(token)),
    };
    let error = Error::script(message).with_span(&input.ahead());
    match hint(token, input.touches()) {
        Some(hint) => error.with_hint(hint),
        None => error,
    }
}

/// The error for the next token, a bracket that lacks its `close`.
pub fn unclosed(input: Input, close: &str) -> Error {
    let span = input.ahead();
    Error::script(format_args!("this `{}` is never closed", span.text()))
        .with_span(&span)
        .with_hint(format_args!("a `{close}` is missing"))
}

fn describe(token: Token) -> String {
    const SHOWN: usize = 40;
    match token.text.chars().next() {
        Some(quote @ ('\u{2018}'..='\u{201f}' | '«' | '»' | '‹' | '›' | '´' | '′' | '″')) => {
            format!("the typographic quote {quote}")
        }
        Some(dash @ ('\u{2010}'..='\u{2015}' | '−')) => format!("the typographic dash {dash}"),
        Some(c) if token.kind == TokenKind::Invalid && !c.is_ascii_graphic() => {
            format!("the character `{c}` (U+{:04X})", u32::from(c))
        }
        _ if token.text.len() > SHOWN => format!("`{}…`", &token.text[..token.text.floor_char_boundary(SHOWN)]),
        _ => format!("`{}`", token.text),
    }
}

fn hint(token: Token, touches: bool) -> Option<String> {
    let hint = match (token.kind, token.text) {
        (_, "=" | "===") => "compare with `==`",
        (_, "<>" | "!==" | "≠") => "write `!=`",
        (_, "=>" | "≥") => "write `>=`",
        (_, "≤") => "write `<=`",
        (_, "&" | "&&") => "write `and`",
        (_, "||") => "write `or`",
        (_, "!") => "write `not`",
        (_, "**") => "write `^`",
        (_, "//") => "comments start with `#`, and `default(x)` replaces `null`",
        (_, "=~" | "~") => "match text with `regex(\"…\")`",
        (_, "?") => "choose with `ifelse(cond, a, b)`; a field that is not there is `null` anyway",
        (_, "\\") => "a script may span lines without a `\\`",
        (_, "\0") => "the file may be UTF-16: save it as UTF-8",
        (_, "\x1b") => "it starts a terminal's colour code: remove those",
        (_, ".") => "the data is `$`, and its parts are `.name`, `.\"odd name\"` and `$[0]`; `each` gives them all",
        (_, "@") => "a variable is `@name`",
        (_, "not") => "put `not` and its operand in parentheses",
        (_, "def" | "let") => "definitions come before the pipe, and each ends with `;`",
        (_, "(" | "[") if !touches => "a call takes no space before its bracket",
        (TokenKind::Invalid, text) => return invalid_hint(token, text),
        (TokenKind::Name | TokenKind::Field, _) => "is a `|`, a `,` or an operator missing before it?",
        _ => return None,
    };
    Some(hint.to_owned())
}

fn invalid_hint(token: Token, text: &str) -> Option<String> {
    if let Some(name) = text.strip_prefix('$') {
        let numbered = name.starts_with(|c: char| c.is_ascii_digit());
        return Some(match numbered {
            true => format!("a field or an element is `$({name})`"),
            false => format!("a field is `.{name}`, and a variable is `@{name}`"),
        });
    }
    if let Some(digits) = text.strip_prefix('.') {
        return Some(format!("write `0.{digits}` for the number, or `.\"{digits}\"` for the field"));
    }
    match describe(token) {
        what if what.contains("quote") || text == "`" => Some("write text between straight quotes, \" or '".to_owned()),
        what if what.contains("dash") => Some("write a plain `-`".to_owned()),
        _ => None,
    }
}
