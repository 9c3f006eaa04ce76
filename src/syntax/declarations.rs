//! A whole script: its `let`s and `def`s, then its pipe.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{eof, opt};
use nom::multi::many0;
use nom::sequence::{delimited, preceded, terminated};

use super::expressions::{EXPRESSION, expression, pipe};
use super::input::{Input, Parsed, expect, list, refuse, spanned, symbol};
use super::terms::{ROUND, distinct, name};
use super::token::is_space;
use super::{Def, Expr, Let, Name, Program, TokenKind, tokens};
use crate::{Error, Span};

/// Every name in a definition's body is looked for among its parameters.
const MOST_PARAMETERS: usize = 256;

pub fn program(input: Input) -> Parsed<Program> {
    let (mut lets, mut defs) = (Vec::new(), Vec::new());
    let declaration = alt((variable.map(|found| lets.push(found)), definition.map(|found| defs.push(found))));
    let (rest, (_, body)) = (many0(declaration), opt(terminated(pipe, opt(symbol(";"))))).parse(input)?;
    let wanted = if body.is_some() { "the end of the script" } else { EXPRESSION };
    let (rest, _) = expect(wanted, eof).parse(rest)?;
    Ok((rest, Program { lets, defs, body }))
}

fn variable(input: Input) -> Parsed<Let> {
    let name = expect("the variable's name, without `@`", new_name);
    let (rest, ((name, value), span)) = spanned(preceded(symbol("let"), (name, right_side))).parse(input)?;
    Ok((rest, Let { name, value, span }))
}

fn definition(input: Input) -> Parsed<Def> {
    let name = expect("the transform's name", new_name);
    let params = opt(list(ROUND, "a parameter's name", parameter)).map(|params| params.unwrap_or_default().0);
    let schema = opt(preceded(symbol("->"), expect("a JSON Schema", expression)));
    let (rest, (name, params, schema, body)) =
        preceded(symbol("def"), (name, params, schema, right_side)).parse(input)?;
    distinct("parameter", params.iter().map(|(name, _)| name))?;
    if let Some((surplus, _)) = params.get(MOST_PARAMETERS) {
        let error = Error::script(format_args!("`{}` is past the limit of {MOST_PARAMETERS} parameters", name.text));
        return Err(refuse(error.with_span(&surplus.span)));
    }
    if let Some([_, (late, _)]) = params.windows(2).find(|pair| pair[0].1.is_some() && pair[1].1.is_none()) {
        let error = Error::script(format_args!("`{}` needs a default, as the parameter before it has one", late.text));
        return Err(refuse(error.with_span(&late.span)));
    }
    let lines = documentation(input);
    let span = lines.first().unwrap_or(&input.ahead()).to(&input.until(rest));
    let docs = lines.iter().map(|line| {
        let text = line.text()[2..].trim_end();
        let start = line.range.start + 2 + usize::from(text.starts_with(' '));
        input.span(start..line.range.start + 2 + text.len())
    });
    Ok((rest, Def { name, params, schema, body, docs: docs.collect(), span }))
}

fn parameter(input: Input) -> Parsed<(Name, Option<Expr>)> {
    (new_name, opt(preceded(symbol("="), expect(EXPRESSION, pipe)))).parse(input)
}

/// `$` cannot be given a new meaning, since every field is short for a call of it.
fn new_name(input: Input) -> Parsed<Name> {
    name(|token| (token.kind == TokenKind::Name && token.text != "$").then(|| token.text.into())).parse(input)
}

fn right_side(input: Input) -> Parsed<Expr> {
    delimited(expect("`=`", symbol("=")), expect(EXPRESSION, pipe), expect("`;`", symbol(";"))).parse(input)
}

/// The `##` lines before the next token. One that trails code, or a banner of `###`, is an ordinary comment.
fn documentation(input: Input) -> Vec<Span> {
    let (script, from) = (&input.source.text, input.behind);
    let starts_line = |at: usize| {
        let before = script[..at].trim_end_matches(|c| is_space(c) && !matches!(c, '\n' | '\r'));
        before.is_empty() || before.ends_with(['\n', '\r'])
    };
    tokens(&script[from..input.ahead().range.start])
        .filter(|line| line.text.starts_with("##") && !line.text.starts_with("###") && starts_line(from + line.start))
        .map(|line| input.span(from + line.start..from + line.range().end))
        .collect()
}
