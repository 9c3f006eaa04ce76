//! What operators apply to: constants, variables, calls, fields, and whatever is in brackets.

use std::collections::HashSet;

use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::multi::many0;

use super::expressions::{EXPRESSION, node, pipe, piped};
use super::input::{Input, Parsed, Rule, Stop, expect, list, refuse, select, spanned, symbol, touching};
use super::token::unquote;
use super::{Expr, ExprKind, Name, Token, TokenKind};
use crate::data::{Duration, Number, Text, Value};
use crate::{Error, Span};

pub const ROUND: [&str; 2] = ["(", ")"];
const SQUARE: [&str; 2] = ["[", "]"];
const CURLY: [&str; 2] = ["{", "}"];

/// An atom, and the fields and indexes that touch it.
pub fn term(input: Input) -> Parsed<Expr> {
    let atom = alt((field, node(alt((call, constant, variable, group, array, object)))));
    (atom, many0(touching(alt((field, index))))).map(|(atom, parts)| piped(atom, parts)).parse(input)
}

/// The name of a transform.
pub fn bare_name(input: Input) -> Parsed<Name> {
    name(|token| (token.kind == TokenKind::Name).then(|| token.text.into())).parse(input)
}

pub fn name<'a>(read: fn(Token<'a>) -> Option<Text>) -> impl Rule<'a, Name> {
    spanned(select(read)).map(|(text, span)| Name { text, span })
}

fn call(input: Input) -> Parsed<ExprKind> {
    let arguments = touching(alt((list(ROUND, EXPRESSION, pipe), list(SQUARE, EXPRESSION, pipe))));
    let (rest, (name, arguments)) = (bare_name, opt(arguments)).parse(input)?;
    Ok((rest, ExprKind::Call(name, arguments.unwrap_or_default().0)))
}

fn field_name(token: Token) -> Option<Text> {
    let name = token.text.strip_prefix('.').filter(|name| token.kind == TokenKind::Field && !name.is_empty())?;
    Some(if name.starts_with(['"', '\'']) { unquote(name).into() } else { name.into() })
}

fn field(input: Input) -> Parsed<Expr> {
    let (rest, Name { text, span }) = name(field_name).parse(input)?;
    Ok((rest, part(Expr { kind: ExprKind::Literal(text.into()), span: span.clone() }, span)))
}

fn index(input: Input) -> Parsed<Expr> {
    let (rest, (items, span)) = spanned(list(SQUARE, "an index", pipe)).parse(input)?;
    let error = || Error::script("an index is one number or text").with_hint("`each` gives every element");
    let key = only(items).map_err(|_| refuse(error().with_span(&span)))?;
    Ok((rest, part(key, span)))
}

/// `$(key)`.
fn part(key: Expr, span: Span) -> Expr {
    Expr { kind: ExprKind::Call(Name { text: "$".into(), span: span.clone() }, vec![key]), span }
}

fn constant(input: Input) -> Parsed<ExprKind> {
    let read = |token: Token| match (token.kind, token.text) {
        (TokenKind::Constant, word) => Some(Ok(ExprKind::Literal(word.parse::<bool>().ok().into()))),
        (TokenKind::Text, quoted) => Some(Ok(ExprKind::Literal(unquote(quoted).into()))),
        (TokenKind::Number, digits) => {
            Some(number(digits).map(ExprKind::Literal).ok_or_else(|| Error::script("this number is too large")))
        }
        (TokenKind::Duration, text) => Some(Duration::parse(text).map(ExprKind::Duration)),
        _ => None,
    };
    let (rest, constant) = select(read).parse(input)?;
    Ok((rest, constant.map_err(|error| refuse(error.with_span(&input.ahead())))?))
}

/// The number that `text` spells, if it is finite.
pub fn number(text: &str) -> Option<Value> {
    Some(match Number::parse(text)? {
        Number::Float(nearest) if !text.contains(['.', 'e', 'E']) => {
            let sign = if nearest < 0.0 { "-" } else { "" };
            Value::long_number(&format!("{sign}{}", text.trim_start_matches(['-', '0'])), nearest)
        }
        number => number.into(),
    })
}

fn variable(input: Input) -> Parsed<ExprKind> {
    let first = select(|token| token.text.strip_prefix('@').filter(|name| !name.is_empty()).map(Text::new));
    let (rest, (first, mut path)) = (first, many0(touching(select(field_name)))).parse(input)?;
    path.insert(0, first);
    Ok((rest, ExprKind::Variable(path)))
}

fn group(input: Input) -> Parsed<ExprKind> {
    let (rest, (items, span)) = spanned(list(ROUND, EXPRESSION, pipe)).parse(input)?;
    let hint = "an array is `[a, b]`, and a call takes no space before its bracket";
    let error = || Error::script("parentheses hold one expression").with_span(&span).with_hint(hint);
    Ok((rest, only(items).map_err(|_| refuse(error()))?.kind))
}

fn array(input: Input) -> Parsed<ExprKind> {
    list(SQUARE, EXPRESSION, pipe)
        .map(|items| only(items).map_or_else(ExprKind::Array, |group| group.kind))
        .parse(input)
}

/// The one item of a list that has no comma.
fn only((items, comma): (Vec<Expr>, bool)) -> Result<Expr, Vec<Expr>> {
    if comma { Err(items) } else { <[Expr; 1]>::try_from(items).map(|[item]| item) }
}

fn object(input: Input) -> Parsed<ExprKind> {
    let (rest, (members, _)) = list(CURLY, "a key, as in `{key: value}`", member).parse(input)?;
    distinct("key", members.iter().map(|(key, _)| key))?;
    Ok((rest, ExprKind::Object(members)))
}

fn member(input: Input) -> Parsed<(Name, Expr)> {
    let key = name(|token| match token.kind {
        TokenKind::Text => Some(unquote(token.text).into()),
        _ => super::is_name(token.text).then(|| token.text.into()),
    });
    let colon = expect("`:` and the key's value", symbol(":"));
    (key, colon, expect(EXPRESSION, pipe)).map(|(key, (), value)| (key, value)).parse(input)
}

/// Refuses the first of `names` that came before.
pub fn distinct<'n>(what: &str, mut names: impl Iterator<Item = &'n Name>) -> Result<(), nom::Err<Stop>> {
    let mut seen = HashSet::new();
    let Some(Name { text, span }) = names.find(|name| !seen.insert(&name.text)) else { return Ok(()) };
    Err(refuse(Error::script(format_args!("the {what} `{text}` is repeated")).with_span(span)))
}
