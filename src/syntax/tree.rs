//! A script, as parsed.

use crate::Span;
use crate::data::{Duration, Text, Value};

/// A script or a library: its declarations, then the pipe that it runs.
#[derive(Debug)]
pub struct Program {
    /// The `let`s, in order.
    pub lets: Vec<Let>,
    /// The `def`s, in order.
    pub defs: Vec<Def>,
    /// What it runs; a library has nothing.
    pub body: Option<Expr>,
}

/// A name, and where it is written.
#[derive(Clone, Debug)]
pub struct Name {
    /// The name, without quotes or `@`.
    pub text: Text,
    /// Where it is written.
    pub span: Span,
}

/// `let name = value;`
#[derive(Debug)]
pub struct Let {
    /// The variable.
    pub name: Name,
    /// Its default.
    pub value: Expr,
    /// From `let` to `;`.
    pub span: Span,
}

/// `def name(params) -> schema = body;`
#[derive(Debug)]
pub struct Def {
    /// The transform.
    pub name: Name,
    /// Its parameters, each with its default.
    pub params: Vec<(Name, Option<Expr>)>,
    /// The JSON Schema of each output, as a constant.
    pub schema: Option<Expr>,
    /// What it stands for.
    pub body: Expr,
    /// The `##` lines above it, each without the `##` and one space.
    pub docs: Vec<Span>,
    /// From its first `##` line, or else `def`, to `;`.
    pub span: Span,
}

/// A part of a script, which is itself a script.
#[derive(Debug)]
pub struct Expr {
    /// What it is.
    pub kind: ExprKind,
    /// Where it is written.
    pub span: Span,
}

/// The forms of the language. Runs of pipes and operators are flat, so that only brackets make the tree deep.
#[derive(Debug)]
pub enum ExprKind {
    /// A number, a text, a boolean or `null`.
    Literal(Value),
    /// `5m`.
    Duration(Duration),
    /// `@name`, or `@a.b` with each part.
    Variable(Vec<Text>),
    /// `f(a, b)`, `f[a, b]`, `f a b` or `f`. `.a` is `$("a")`, and `.a[0]` a pipe of two such calls.
    Call(Name, Vec<Expr>),
    /// `a | b` or `a:b`, with two stages or more.
    Pipe(Vec<Expr>),
    /// `[a, b]`.
    Array(Vec<Expr>),
    /// `{a: x, "b": y}`, with distinct keys.
    Object(Vec<(Name, Expr)>),
    /// `not x`.
    Not(Box<Expr>),
    /// `-x`.
    Negate(Box<Expr>),
    /// Operators of one precedence, applied from the left. A comparison and `^` have just one.
    Operation(Box<Expr>, Vec<(Operator, Expr)>),
}

impl Def {
    pub(crate) fn has_param(&self, name: &str) -> bool {
        self.params.iter().any(|(param, _)| param.text.as_str() == name)
    }
}

impl Expr {
    /// The expressions directly inside it.
    pub(crate) fn children(&self) -> Box<dyn Iterator<Item = &Expr> + '_> {
        match &self.kind {
            ExprKind::Literal(_) | ExprKind::Duration(_) | ExprKind::Variable(_) => Box::new(std::iter::empty()),
            ExprKind::Call(_, parts) | ExprKind::Pipe(parts) | ExprKind::Array(parts) => Box::new(parts.iter()),
            ExprKind::Object(members) => Box::new(members.iter().map(|(_, value)| value)),
            ExprKind::Not(operand) | ExprKind::Negate(operand) => Box::new([&**operand].into_iter()),
            ExprKind::Operation(first, rest) => Box::new([&**first].into_iter().chain(rest.iter().map(|(_, it)| it))),
        }
    }
}

/// The binary operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}
