//! The tokens that are left to parse, and the combinators that know about spans and nesting.

use std::iter::{Copied, Enumerate};
use std::ops::Range;
use std::sync::Arc;

use nom::combinator::opt;
use nom::error::{ErrorKind, ParseError};
use nom::{IResult, Needed, Parser};

use super::{Token, advice};
use crate::{Error, Limits, Source, Span};

/// What nom reads from.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub source: &'a Arc<Source>,
    tokens: &'a [Token<'a>],
    /// Where the previous token ends.
    pub behind: usize,
    depth: usize,
    limits: &'a Limits,
}

/// Why a rule gave nothing.
pub enum Stop {
    /// Its first token is not there, so another rule may match. No rule gives up later, which keeps parsing linear.
    Mismatch,
    /// The script is wrong.
    Refused(Error),
}

pub type Parsed<'a, T> = IResult<Input<'a>, T, Stop>;

/// A parser of tokens.
pub trait Rule<'a, T>: Parser<Input<'a>, Output = T, Error = Stop> {}

impl<'a, T, P: Parser<Input<'a>, Output = T, Error = Stop>> Rule<'a, T> for P {}

impl<'a> Input<'a> {
    pub fn new(source: &'a Arc<Source>, tokens: &'a [Token<'a>], limits: &'a Limits) -> Self {
        Self { source, tokens, behind: 0, depth: 0, limits }
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.tokens.first().copied()
    }

    /// Whether the next token follows the previous one with no space between.
    pub fn touches(&self) -> bool {
        self.peek().is_some_and(|token| token.start == self.behind)
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span { source: self.source.clone(), range }
    }

    /// The next token, or else the end of the last.
    pub fn ahead(&self) -> Span {
        self.span(self.peek().map_or(self.behind..self.behind, |token| token.range()))
    }

    /// From the next token up to where `rest` starts.
    pub fn until(&self, rest: Self) -> Span {
        self.span(self.peek().map_or(self.behind, |token| token.start)..rest.behind)
    }
}

/// Ends parsing with an error.
pub fn refuse(error: Error) -> nom::Err<Stop> {
    nom::Err::Failure(Stop::Refused(error))
}

/// The next token, if `select` makes something of it.
pub fn select<'a, T>(select: impl Fn(Token<'a>) -> Option<T>) -> impl Rule<'a, T> {
    move |input: Input<'a>| match input.peek().and_then(&select) {
        Some(selected) => Ok((nom::Input::take_from(&input, 1), selected)),
        None => Err(nom::Err::Error(Stop::Mismatch)),
    }
}

/// A symbol or a keyword.
pub fn symbol<'a>(text: &'static str) -> impl Rule<'a, ()> {
    select(move |token| (token.text == text).then_some(()))
}

/// `rule`, where no space comes before it.
pub fn touching<'a, T>(mut rule: impl Rule<'a, T>) -> impl Rule<'a, T> {
    move |input: Input<'a>| if input.touches() { rule.parse(input) } else { Err(nom::Err::Error(Stop::Mismatch)) }
}

/// `rule`, where nothing else may stand. `wanted` describes it.
pub fn expect<'a, T>(wanted: &'static str, rule: impl Rule<'a, T>) -> impl Rule<'a, T> {
    let mut rule = opt(rule);
    move |input| match rule.parse(input)? {
        (rest, Some(found)) => Ok((rest, found)),
        (_, None) => Err(refuse(advice::unexpected(input, wanted))),
    }
}

/// `rule`, and all that it covers.
pub fn spanned<'a, T>(mut rule: impl Rule<'a, T>) -> impl Rule<'a, (T, Span)> {
    move |input: Input<'a>| rule.parse(input).map(|(rest, found)| (rest, (found, input.until(rest))))
}

/// `rule`, one level deeper. All recursion passes through here.
pub fn nested<'a, T>(mut rule: impl Rule<'a, T>) -> impl Rule<'a, T> {
    /// Well above what one level takes without optimisation, where nom's frames are large.
    const LEVEL_BYTES: usize = 256 << 10;
    move |input: Input<'a>| {
        let limit = input.limits.script_depth;
        if input.depth >= limit {
            let error = Error::script(format_args!("the script nests deeper than the limit of {limit} levels"));
            return Err(refuse(error.with_span(&input.ahead())));
        }
        let inner = Input { depth: input.depth + 1, ..input };
        let (rest, found) = stacker::maybe_grow(LEVEL_BYTES, 8 * LEVEL_BYTES, || rule.parse(inner))?;
        Ok((Input { depth: input.depth, ..rest }, found))
    }
}

/// Items between brackets, separated by commas; and whether a comma follows the last.
pub fn list<'a, T>(
    [open, close]: [&'static str; 2],
    wanted: &'static str,
    item: fn(Input<'a>) -> Parsed<'a, T>,
) -> impl Rule<'a, (Vec<T>, bool)> {
    move |start: Input<'a>| {
        let (inside, ()) = symbol(open).parse(start)?;
        let items = |mut input: Input<'a>| {
            let (mut items, mut comma) = (Vec::new(), None);
            loop {
                match input.peek() {
                    None => return Err(refuse(advice::unclosed(start, close))),
                    Some(token) if token.text == close => {
                        return Ok((nom::Input::take_from(&input, 1), (items, comma.is_some())));
                    }
                    Some(_) if items.is_empty() || comma.is_some() => {}
                    Some(_) => return Err(refuse(advice::unexpected(input, &format!("`,` or `{close}`")))),
                }
                let found;
                (input, (found, comma)) = (expect(wanted, item), opt(symbol(","))).parse(input)?;
                items.push(found);
            }
        };
        nested(items).parse(inside)
    }
}

impl ParseError<Input<'_>> for Stop {
    fn from_error_kind(_: Input, _: ErrorKind) -> Self {
        Self::Mismatch
    }

    fn append(_: Input, _: ErrorKind, other: Self) -> Self {
        other
    }
}

impl<'a> nom::Input for Input<'a> {
    type Item = Token<'a>;
    type Iter = Copied<std::slice::Iter<'a, Token<'a>>>;
    type IterIndices = Enumerate<Self::Iter>;

    fn input_len(&self) -> usize {
        self.tokens.len()
    }

    fn take(&self, count: usize) -> Self {
        Self { tokens: &self.tokens[..count], ..*self }
    }

    fn take_from(&self, count: usize) -> Self {
        let (taken, tokens) = self.tokens.split_at(count);
        Self { tokens, behind: taken.last().map_or(self.behind, |token| token.range().end), ..*self }
    }

    fn take_split(&self, count: usize) -> (Self, Self) {
        (self.take_from(count), self.take(count))
    }

    fn position<P: Fn(Self::Item) -> bool>(&self, predicate: P) -> Option<usize> {
        self.iter_elements().position(predicate)
    }

    fn iter_elements(&self) -> Self::Iter {
        self.tokens.iter().copied()
    }

    fn iter_indices(&self) -> Self::IterIndices {
        self.iter_elements().enumerate()
    }

    fn slice_index(&self, count: usize) -> Result<usize, Needed> {
        if count <= self.tokens.len() { Ok(count) } else { Err(Needed::new(count - self.tokens.len())) }
    }
}
