//! Arithmetic, comparisons and logic.

use std::cmp::Ordering;

use super::{Compiled, Compiler, Place, columns};
use crate::data::{Column, Duration, Fields, Number, Stamp, Text, Typed, Types, Value};
use crate::engine::{self, Body, Chain, Constant, Facts, Link, Partial, Row, Scope, Stamps, Usage, scalar};
use crate::syntax::{Expr, Operator};
use crate::{Result, Span};

impl Compiler<'_> {
    pub(super) fn operation(&mut self, first: &Expr, rest: &[(Operator, Expr)], place: &Place) -> Result<Compiled> {
        let mut left = self.value(first, place)?;
        for (operator, operand) in rest {
            let span = first.span.to(&operand.span);
            let span = place.shown(&span);
            let right = self.value(operand, place)?;
            left = self.binary(*operator, left, right, span).map_err(|error| error.with_span(span))?;
        }
        Ok(left)
    }

    pub(super) fn not(&mut self, operand: &Expr, span: &Span, place: &Place) -> Result<Compiled> {
        let operand = self.value(operand, place)?;
        let body = columns::logic(scalar(|row| Ok(!row.arg(0).to_bool()?)), |truth, _| !truth);
        self.combine(body, Facts::giving(Types::BOOLEAN), vec![operand], span)
    }

    pub(super) fn negate(&mut self, operand: &Expr, span: &Span, place: &Place) -> Result<Compiled> {
        let negate = |row: &mut Row| match row.arg(1).plain() {
            Value::Bool(truth) => Ok(Value::Bool(!truth)),
            other => Ok(other.to_number()?.map(|number| -number).into()),
        };
        match self.value(operand, place)? {
            Compiled::Constant(Constant::Duration(duration)) => duration.scaled(Number::Int(-1)).map(Compiled::from),
            operand => {
                let body = columns::arithmetic(scalar(negate), |zero, number| zero - number);
                let operands = vec![Compiled::Constant(Constant::Value(Value::Int(0))), operand];
                self.combine(body, Facts::giving(NUMBER | Types::BOOLEAN), operands, span)
            }
        }
    }

    fn binary(&mut self, operator: Operator, left: Compiled, right: Compiled, span: &Span) -> Result<Compiled> {
        if let (Compiled::Constant(left), Compiled::Constant(right)) = (&left, &right)
            && let Some(duration) = duration(operator, left, right)
        {
            return duration.map(Compiled::from);
        }
        let logical = matches!(operator, Operator::And | Operator::Or);
        match right {
            Compiled::Chain(right) if logical && right.facts().stateless => {
                Ok(Compiled::Chain(lazily(operator == Operator::Or, left.into_chain(span)?, right, span)))
            }
            right => {
                let (body, gives) = eagerly(operator);
                self.combine(body, Facts::giving(gives), vec![left, right], span)
            }
        }
    }

    /// A stateless body with these value arguments. It is worked out now if they are all constants.
    pub(super) fn combine(&mut self, body: Body, facts: Facts, args: Vec<Compiled>, span: &Span) -> Result<Compiled> {
        let constant = args.iter().all(|arg| matches!(arg, Compiled::Constant(_)));
        if !constant {
            self.count_stage(span)?;
        }
        let args = args.into_iter().map(|arg| arg.into_chain(span)).collect::<Result<_>>()?;
        let mut chain = Link::new(body, args, facts, Usage::nothing(), span.clone()).into();
        Ok(if constant {
            Compiled::Constant(Constant::Value(self.evaluate(&mut chain)?))
        } else {
            Compiled::Chain(chain)
        })
    }
}

const NUMBER: Types = Types::NUMBER.or_null();

impl From<Duration> for Compiled {
    fn from(duration: Duration) -> Self {
        Self::Constant(Constant::Duration(duration))
    }
}

/// The result, where arithmetic on these constants gives a duration.
fn duration(operator: Operator, left: &Constant, right: &Constant) -> Option<Result<Duration>> {
    use Constant::Duration as Of;
    let spelled = |other: &Constant| other.to_duration().ok().filter(|_| other.number().is_none());
    Some(match (operator, left, right) {
        (Operator::Add, Of(a), b) | (Operator::Add, b, Of(a)) => a.plus(spelled(b)?),
        (Operator::Subtract, Of(a), b) => spelled(b)?.scaled(Number::Int(-1)).and_then(|b| a.plus(b)),
        (Operator::Multiply, Of(a), b) | (Operator::Multiply, b, Of(a)) => a.scaled(b.number()?),
        (Operator::Divide, Of(a), b) => {
            a.scaled(Number::Float(1.0 / b.number().map(Number::to_f64).filter(|b| *b != 0.0)?))
        }
        _ => return None,
    })
}

fn eagerly(operator: Operator) -> (Body, Types) {
    fn arithmetic(apply: impl Fn(Number, Number) -> Number + Copy + Send + 'static) -> (Body, Types) {
        let general = scalar(
            #[inline(always)]
            move |row| Ok(row.arg(0).numbers(row.arg(1))?.map(|(a, b)| apply(a, b))),
        );
        (columns::arithmetic(general, apply), NUMBER)
    }
    fn ordering(holds: impl Fn(Ordering) -> bool + Copy + Send + 'static) -> (Body, Types) {
        let general = scalar(
            #[inline(always)]
            move |row| Ok(row.arg(0).compare(row.arg(1))?.map(holds)),
        );
        (columns::comparison(general, move |a, b| holds(a.cmp(&b))), Types::BOOLEAN.or_null())
    }
    fn logic(apply: impl Fn(bool, bool) -> bool + Copy + Send + 'static) -> (Body, Types) {
        let body = scalar(
            #[inline(always)]
            move |row| Ok(apply(row.arg(0).to_bool()?, row.arg(1).to_bool()?)),
        );
        (columns::logic(body, apply), Types::BOOLEAN)
    }
    fn equality(wanted: bool) -> (Body, Types) {
        let general = scalar(
            #[inline(always)]
            move |row| Ok(row.arg(0).equals(row.arg(1)) == wanted),
        );
        (columns::equality(general, wanted), Types::BOOLEAN)
    }
    match operator {
        Operator::Or => logic(|a, b| a | b),
        Operator::And => logic(|a, b| a & b),
        Operator::Equal => equality(true),
        Operator::NotEqual => equality(false),
        Operator::Less => ordering(Ordering::is_lt),
        Operator::LessOrEqual => ordering(Ordering::is_le),
        Operator::Greater => ordering(Ordering::is_gt),
        Operator::GreaterOrEqual => ordering(Ordering::is_ge),
        Operator::Add => (columns::arithmetic(columns::joining(scalar(add)), |a, b| a + b), NUMBER | Types::STRING),
        Operator::Subtract => arithmetic(|a, b| a - b),
        Operator::Multiply => arithmetic(|a, b| a * b),
        Operator::Divide => arithmetic(|a, b| Number::Float(a.to_f64() / b.to_f64())),
        Operator::Remainder => arithmetic(|a, b| a % b),
        Operator::Power => arithmetic(Number::pow),
    }
}

#[inline(always)]
fn add(row: &mut Row) -> Result<Value> {
    match (row.arg(0), row.arg(1)) {
        (Value::Text(a), Value::Text(b)) => {
            row.limits().check_bytes(a.len() + b.len())?;
            Ok(Text::joined(a, b).into())
        }
        (a, b) => Ok(a.numbers(b)?.map(|(a, b)| a + b).into()),
    }
}

/// `and` or `or` with a stateless right side, which runs only on the rows that the left side does not decide.
fn lazily(decisive: bool, left: Chain, right: Chain, span: &Span) -> Chain {
    let mut facts = Facts::giving(Types::BOOLEAN);
    facts.add_argument(&right.facts());
    let fields = right.usage().fields();
    let usage = Usage::reading(fields.clone());
    Link::new(Body::operator(Lazy { decisive, right, fields }), vec![left], facts, usage, span.clone()).into()
}

struct Lazy {
    /// The left side's value that makes the right one needless.
    decisive: bool,
    right: Chain,
    /// What that reads.
    fields: Fields,
}

impl engine::Operator for Lazy {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        let (mut sides, failure) = engine::partition(stamps, &args[0]);
        let open = std::mem::take(&mut sides[usize::from(!self.decisive)]);
        let len = open.len() + sides[usize::from(self.decisive)].len();
        let (right, chosen) = self.right.all_of(scope, stamps, &input.only(&self.fields), &open);
        let (sides, unconverted) = engine::partition(&chosen, &right.data);
        let mut truths = vec![Some(self.decisive); len];
        sides[usize::from(!self.decisive)]
            .iter()
            .for_each(|&at| truths[open[at as usize] as usize] = Some(!self.decisive));
        let len = open.get(sides[0].len() + sides[1].len()).map_or(len, |&row| row as usize);
        let unconverted = unconverted.map(|failure| stamps[len].fail(failure.error.without_datapoint()));
        Partial { data: Typed::Truths(truths).into(), len, failure: unconverted.or(right.failure).or(failure) }
    }

    fn one(
        &mut self,
        scope: &Scope,
        stamp: &mut Stamp,
        input: &Value,
        args: &[Value],
        answer: &mut Value,
    ) -> Result<()> {
        if args[0].to_bool()? == self.decisive {
            return answer.assign(self.decisive.into());
        }
        self.right.one(scope, &mut { *stamp }, input, answer)?;
        answer.assign(answer.to_bool()?.into())
    }

    fn copy(&self) -> Result<Box<dyn engine::Operator>> {
        Ok(Box::new(Self { decisive: self.decisive, right: self.right.copy()?, fields: self.fields.clone() }))
    }
}
