//! Pipes and operators, from the loosest to the tightest.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::multi::many0;
use nom::sequence::preceded;

use super::Operator::{self, *};
use super::input::{Input, Parsed, Rule, expect, nested, refuse, select, spanned, symbol};
use super::terms::{bare_name, number, term};
use super::{Expr, ExprKind, TokenKind};
use crate::Error;

/// What messages call an expression.
pub const EXPRESSION: &str = "a transform or a value";

type Operators = &'static [(&'static str, Operator)];

/// `a | b`.
pub fn pipe(input: Input) -> Parsed<Expr> {
    (stage, many0(preceded(symbol("|"), expect(EXPRESSION, stage))))
        .map(|(first, rest)| piped(first, rest))
        .parse(input)
}

/// `first`, followed by any further stages.
pub fn piped(first: Expr, mut rest: Vec<Expr>) -> Expr {
    let Some(last) = rest.last() else { return first };
    let span = first.span.to(&last.span);
    rest.insert(0, first);
    Expr { kind: ExprKind::Pipe(rest), span }
}

fn stage(input: Input) -> Parsed<Expr> {
    if let Ok((rest, _)) = bare_name(input)
        && starts_argument(rest)
    {
        let call = (bare_name, many0(expression)).map(|(name, arguments)| ExprKind::Call(name, arguments));
        return node(call).parse(input);
    }
    expression(input)
}

/// Whether what follows a name makes it a shell-style call. A `-` never does: `f -5` subtracts.
fn starts_argument(input: Input) -> bool {
    input.peek().is_some_and(|token| match (token.kind, token.text) {
        (TokenKind::Field, _) | (_, "(" | "[") => !input.touches(),
        (TokenKind::Symbol | TokenKind::Keyword, text) => matches!(text, "{" | "not"),
        _ => true,
    })
}

/// Anything but a pipe with `|` or a shell-style call.
pub fn expression(input: Input) -> Parsed<Expr> {
    operation(&[("or", Or)], conjunction).parse(input)
}

fn conjunction(input: Input) -> Parsed<Expr> {
    operation(&[("and", And)], negation).parse(input)
}

fn negation(input: Input) -> Parsed<Expr> {
    let not = preceded(symbol("not"), nested(expect(EXPRESSION, negation)));
    alt((node(not.map(|operand| ExprKind::Not(Box::new(operand)))), comparison)).parse(input)
}

fn comparison(input: Input) -> Parsed<Expr> {
    const COMPARISONS: Operators =
        &[("==", Equal), ("!=", NotEqual), ("<", Less), ("<=", LessOrEqual), (">", Greater), (">=", GreaterOrEqual)];
    let (rest, (left, right)) = (sum, opt((operator(COMPARISONS), expect(EXPRESSION, sum)))).parse(input)?;
    if operator(COMPARISONS).parse(rest).is_ok() {
        let error = Error::script("comparisons cannot be chained").with_span(&rest.ahead());
        return Err(refuse(error.with_hint("write `a < b and b < c`, or use `between(lo, hi)`")));
    }
    Ok((rest, applied(left, right.into_iter().collect())))
}

fn sum(input: Input) -> Parsed<Expr> {
    operation(&[("+", Add), ("-", Subtract)], product).parse(input)
}

fn product(input: Input) -> Parsed<Expr> {
    operation(&[("*", Multiply), ("/", Divide), ("%", Remainder)], signed).parse(input)
}

fn signed(input: Input) -> Parsed<Expr> {
    let negate = |operand: Expr| {
        // Read with its sign, a number keeps every digit.
        let is_number = matches!(operand.kind, ExprKind::Literal(_));
        let negative = is_number.then(|| number(&format!("-{}", operand.span.text()))).flatten();
        negative.map_or_else(|| ExprKind::Negate(Box::new(operand)), ExprKind::Literal)
    };
    alt((node(preceded(symbol("-"), nested(expect(EXPRESSION, signed))).map(negate)), power)).parse(input)
}

fn power(input: Input) -> Parsed<Expr> {
    let exponent = (operator(&[("^", Power)]), nested(expect(EXPRESSION, signed)));
    (tight_pipe, opt(exponent)).map(|(base, exponent)| applied(base, exponent.into_iter().collect())).parse(input)
}

/// `a:b`.
fn tight_pipe(input: Input) -> Parsed<Expr> {
    (term, many0(preceded(symbol(":"), expect(EXPRESSION, term)))).map(|(first, rest)| piped(first, rest)).parse(input)
}

fn operation<'a>(operators: Operators, operand: fn(Input<'a>) -> Parsed<'a, Expr>) -> impl Rule<'a, Expr> {
    (operand, many0((operator(operators), expect(EXPRESSION, operand)))).map(|(first, rest)| applied(first, rest))
}

fn operator<'a>(operators: Operators) -> impl Rule<'a, Operator> {
    select(move |token| operators.iter().find(|(text, _)| *text == token.text).map(|&(_, operator)| operator))
}

fn applied(first: Expr, rest: Vec<(Operator, Expr)>) -> Expr {
    let Some((_, last)) = rest.last() else { return first };
    Expr { span: first.span.to(&last.span), kind: ExprKind::Operation(Box::new(first), rest) }
}

/// An expression that spans all that `rule` covers.
pub fn node<'a>(rule: impl Rule<'a, ExprKind>) -> impl Rule<'a, Expr> {
    spanned(rule).map(|(kind, span)| Expr { kind, span })
}
