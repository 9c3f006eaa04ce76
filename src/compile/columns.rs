//! Operators over whole columns, in loops that have no value to take apart or to make.

use std::borrow::Cow;
use std::mem::ManuallyDrop;

use crate::Result;
use crate::data::{Column, Compact, Number, Stamp, Typed, Value, map_all};
use crate::engine::{Body, Operator, Partial, Scope, Stamps};

/// `general`, or else `apply` where both operands are columns of numbers.
pub(super) fn arithmetic(general: Body, apply: impl Fn(Number, Number) -> Number + Clone + Send + 'static) -> Body {
    quickly(general, move |args, len| {
        let [a, b] = [&args[0], &args[1]].map(Column::unspelled);
        let is_float = |arg: &Column| {
            matches!(arg, Column::Same(Value::Float(_))) || matches!(arg.typed(), Some(Typed::Floats(_)))
        };
        if !(is_float(&a) || is_float(&b)) {
            let (a, b) = (ints(&a, len)?, ints(&b, len)?);
            let answers = || a.iter().zip(&*b).map(|(&a, &b)| apply(Number::Int(a), Number::Int(b)));
            let int = |number| if let Number::Int(int) = number { Some(int) } else { None };
            let float = |number| if let Number::Float(float) = number { Some(float) } else { None };
            let floats = || map_all(answers(), float).map(Compact::floats);
            return map_all(answers(), int).map(Compact::ints).or_else(floats).map(Column::from);
        }
        let answer = |pair| present(pair).map_or(f64::NAN, |(a, b)| apply(a, b).to_f64());
        Some(Compact::floats(Vec::from_iter(floats(&a, len)?.iter().zip(&*floats(&b, len)?).map(answer))).into())
    })
}

/// `general`, or else `holds` where both operands are numbers.
pub(super) fn comparison(general: Body, holds: impl Fn(Number, Number) -> bool + Clone + Send + 'static) -> Body {
    quickly(general, move |args, len| {
        let [a, b] = [&args[0], &args[1]].map(Column::unspelled);
        let answer = |pair| present(pair).map(|(a, b)| holds(a, b));
        Some(Typed::Truths(floats(&a, len)?.iter().zip(&*floats(&b, len)?).map(answer).collect()).into())
    })
}

/// `general`, or else whether a column's being equal to a constant is as `wanted`.
pub(super) fn equality(general: Body, wanted: bool) -> Body {
    quickly(general, move |args, len| {
        let ([Column::Same(constant), column] | [column, Column::Same(constant)]) = args else { return None };
        let answer = |value: &Value| Some(value.equals(constant) == wanted);
        let truths = match column.typed() {
            Some(Typed::Codes(codes, texts)) if texts.len() <= len => {
                let answers = Vec::from_iter(texts.iter().map(answer));
                codes[..len].iter().map(|&code| answers[code as usize]).collect()
            }
            _ => column.view(len).as_slice()?.iter().map(answer).collect(),
        };
        Some(Typed::Truths(truths).into())
    })
}

/// `general`, or else `apply` to the first operand and the last where both are truths.
pub(super) fn logic(general: Body, apply: impl Fn(bool, bool) -> bool + Clone + Send + 'static) -> Body {
    quickly(general, move |args, len| {
        let (Typed::Truths(a), Typed::Truths(b)) = (args[0].typed()?, args.last()?.typed()?) else { return None };
        let answer = |(&a, &b)| Some(apply(a == Some(true), b == Some(true)));
        Some(Typed::Truths(a[..len].iter().zip(b).map(answer).collect()).into())
    })
}

#[inline(always)]
fn present((&a, &b): (&f64, &f64)) -> Option<(Number, Number)> {
    (a.is_finite() & b.is_finite()).then_some((Number::Float(a), Number::Float(b)))
}

/// The first `len` rows, if they are kept as integers.
fn ints(column: &Column, len: usize) -> Option<Cow<'_, [i64]>> {
    match (column, column.typed()) {
        (_, Some(Typed::Ints(ints))) => Some(ints[..len].into()),
        (&Column::Same(Value::Int(int)), _) => Some(vec![int; len].into()),
        _ => None,
    }
}

/// The first `len` rows as floats, if all are numbers or `null`, and that changes none of them.
fn floats(column: &Column, len: usize) -> Option<Cow<'_, [f64]>> {
    #[inline(always)]
    fn float(value: &Value) -> Option<f64> {
        match *value {
            Value::Float(float) => Some(float),
            Value::Int(int) if int.unsigned_abs() <= 1 << 53 => Some(int as f64),
            Value::Null => Some(f64::NAN),
            _ => None,
        }
    }
    match (column, column.typed()) {
        (_, Some(Typed::Floats(floats))) => Some(floats[..len].into()),
        (_, Some(Typed::Ints(ints))) => {
            map_all(ints[..len].iter(), |&int| float(&ManuallyDrop::new(int.into()))).map(Cow::from)
        }
        (Column::Values(values), _) => map_all(values[..len].iter(), float).map(Cow::from),
        (Column::Same(value), _) => Some(vec![float(value)?; len].into()),
        _ => None,
    }
}

/// `general`, unless `quick` answers for so many rows of the arguments.
fn quickly(general: Body, quick: impl Fn(&[Column], usize) -> Option<Column> + Clone + Send + 'static) -> Body {
    let Body::Operator(general) = general else { return general };
    Body::operator(Quickly { general, quick })
}

struct Quickly<F> {
    general: Box<dyn Operator>,
    quick: F,
}

impl<F: Fn(&[Column], usize) -> Option<Column> + Clone + Send + 'static> Operator for Quickly<F> {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        match (self.quick)(args, stamps.len()) {
            Some(answers) => Partial::whole(answers, stamps.len()),
            None => self.general.all(scope, stamps, input, args),
        }
    }

    fn one(
        &mut self,
        scope: &Scope,
        stamp: &mut Stamp,
        input: &Value,
        args: &[Value],
        answer: &mut Value,
    ) -> Result<()> {
        self.general.one(scope, stamp, input, args, answer)
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(Self { general: self.general.copy()?, quick: self.quick.clone() }))
    }
}
