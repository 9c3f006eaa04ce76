//! The lexical rules, which the parser shares with whatever colours or completes a script.

use std::ops::Range;

use nom::branch::alt;
use nom::bytes::complete::{is_not, take_till, take_while};
use nom::character::complete::{anychar, char, digit1, one_of, satisfy};
use nom::combinator::{consumed, opt, recognize, value};
use nom::multi::many0_count;
use nom::{IResult, Parser};
use unicode_ident::{is_xid_continue, is_xid_start};

/// A word, a constant, a symbol or a comment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// What it is.
    pub kind: TokenKind,
    /// How it is written, with any quotes, `.` or `@`.
    pub text: &'a str,
    /// Where it starts, in bytes.
    pub start: usize,
}

/// The kinds of [`Token`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// From `#` to the end of the line.
    Comment,
    /// `2.5`.
    Number,
    /// A number with letters after it, such as `5m`.
    Duration,
    /// Quoted text.
    Text,
    /// Quoted text or a quoted field whose closing quote is missing.
    Unclosed,
    /// `true`, `false` or `null`.
    Constant,
    /// `and`, `or`, `not`, `def` or `let`.
    Keyword,
    /// The name of a transform, `$` included.
    Name,
    /// `.a` or `."odd name"`; also a `.` whose name is yet to be typed.
    Field,
    /// `@a`; also an `@` whose name is yet to be typed.
    Variable,
    /// An operator, a bracket or other punctuation.
    Symbol,
    /// Something that is no part of the language.
    Invalid,
}

impl Token<'_> {
    /// Where it is written, in bytes.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// Splits any text into tokens, leaving out only white space. It never fails, so it suits a half-typed script.
pub fn tokens(script: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = script;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(is_space);
        let start = script.len() - rest.len();
        let (after, (text, kind)) = consumed(token).parse(rest).ok()?;
        rest = after;
        Some(Token { kind, text, start })
    })
}

/// Whether a script plainly goes on: a bracket or a quote is open, or it ends in `|`, an operator or a `##` line.
pub fn is_unfinished(script: &str) -> bool {
    let (mut open, mut wants_more, mut has_code) = (0usize, false, false);
    for token in tokens(script) {
        match (token.kind, token.text) {
            (TokenKind::Comment, text) => {
                wants_more |= !has_code && text.starts_with("##");
                continue;
            }
            (TokenKind::Symbol, "(" | "[" | "{") => open += 1,
            (TokenKind::Symbol, ")" | "]" | "}") if open == 0 => return false,
            (TokenKind::Symbol, ")" | "]" | "}") => (open, wants_more) = (open - 1, false),
            (TokenKind::Symbol, text) => wants_more = text != ";",
            (kind, _) => wants_more = matches!(kind, TokenKind::Keyword | TokenKind::Unclosed),
        }
        has_code = true;
    }
    open > 0 || wants_more
}

/// Whether `text` can stand after `.` or `@`, or as an object's key, without quotes.
pub fn is_name(text: &str) -> bool {
    matches!(name(text), Ok(("", _)))
}

/// Editors on Windows start a file with a byte order mark, and joining files puts it anywhere.
pub(super) fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

type Lexed<'a, T> = IResult<&'a str, T, ()>;

fn token(input: &str) -> Lexed<'_, TokenKind> {
    let comment = value(TokenKind::Comment, (char('#'), take_till(|c| c == '\n' || c == '\r')));
    let variable = value(TokenKind::Variable, (char('@'), opt(name)));
    alt((word, symbol, number, field, text, dollar, variable, comment, value(TokenKind::Invalid, anychar))).parse(input)
}

fn name(input: &str) -> Lexed<'_, &str> {
    recognize((satisfy(|c| is_xid_start(c) || c == '_'), name_tail)).parse(input)
}

fn name_tail(input: &str) -> Lexed<'_, &str> {
    take_while(is_xid_continue)(input)
}

fn word(input: &str) -> Lexed<'_, TokenKind> {
    let kind = |word| match word {
        "true" | "false" | "null" => TokenKind::Constant,
        "and" | "or" | "not" | "def" | "let" => TokenKind::Keyword,
        _ => TokenKind::Name,
    };
    name.map(kind).parse(input)
}

/// `$name` is a variable in jq and the shell. Read as `$ name`, it would fail with a baffling message.
fn dollar(input: &str) -> Lexed<'_, TokenKind> {
    let kind = |(_, tail): (_, &str)| if tail.is_empty() { TokenKind::Name } else { TokenKind::Invalid };
    (char('$'), name_tail).map(kind).parse(input)
}

fn number(input: &str) -> Lexed<'_, TokenKind> {
    let digits = (digit1, opt((char('.'), digit1)), opt((one_of("eE"), opt(one_of("+-")), digit1)));
    let kind = |(_, unit): (_, &str)| if unit.is_empty() { TokenKind::Number } else { TokenKind::Duration };
    (digits, name_tail).map(kind).parse(input)
}

fn text(input: &str) -> Lexed<'_, TokenKind> {
    let (input, quote) = one_of("\"'")(input)?;
    let plain = is_not(if quote == '"' { "\\\"" } else { "\\'" });
    let inside = many0_count(alt((plain, recognize((char('\\'), opt(anychar))))));
    let kind = |(_, end): (_, Option<_>)| if end.is_some() { TokenKind::Text } else { TokenKind::Unclosed };
    (inside, opt(char(quote))).map(kind).parse(input)
}

fn field(input: &str) -> Lexed<'_, TokenKind> {
    let quoted = text.map(|kind| if kind == TokenKind::Text { TokenKind::Field } else { kind });
    let (input, _) = char('.')(input)?;
    alt((quoted, value(TokenKind::Invalid, number), value(TokenKind::Field, opt(name)))).parse(input)
}

fn symbol(input: &str) -> Lexed<'_, TokenKind> {
    /// Operators of other languages, kept whole so that the message can name ours.
    const FOREIGN: [&str; 9] = ["===", "!==", "&&", "||", "**", "//", "<>", "=>", "=~"];
    const LONG: [&str; 5] = ["==", "!=", "<=", ">=", "->"];
    let any_of = |symbols: &[&str]| symbols.iter().find_map(|symbol| input.strip_prefix(symbol));
    match (any_of(&FOREIGN), any_of(&LONG)) {
        (Some(rest), _) => Ok((rest, TokenKind::Invalid)),
        (_, Some(rest)) => Ok((rest, TokenKind::Symbol)),
        _ => value(TokenKind::Symbol, one_of("|:,;=()[]{}<>+-*/%^")).parse(input),
    }
}

/// What closed, quoted text stands for. A line break within it is `\n`, however the file was saved.
pub(super) fn unquote(quoted: &str) -> String {
    let mut chars = quoted[1..quoted.len() - 1].chars().peekable();
    let mut text = String::with_capacity(quoted.len());
    while let Some(c) = chars.next() {
        let pair = match (c, chars.peek()) {
            ('\\', Some('n')) | ('\r', Some('\n')) => Some('\n'),
            ('\\', Some('r')) => Some('\r'),
            ('\\', Some('t')) => Some('\t'),
            ('\\', Some(&escaped @ ('\\' | '"' | '\''))) => Some(escaped),
            _ => None,
        };
        if pair.is_some() {
            chars.next();
        }
        text.push(pair.unwrap_or(c));
    }
    text
}
