//! Operators over whole columns, in loops that have no value to take apart or to make.

use std::borrow::Cow;
use std::mem::ManuallyDrop;

use crate::data::{Column, Compact, Number, Typed, Value, map_all};
use crate::engine::{Body, Rows, quickly};

/// `general`, or else `apply` where both operands are columns of numbers.
pub(super) fn arithmetic(general: Body, apply: impl Fn(Number, Number) -> Number + Clone + Send + 'static) -> Body {
    quickly(general, move |Rows { args, len, .. }| {
        let [a, b] = [&args[0], &args[1]].map(Column::unspelled);
        let is_float = |arg: &Column| {
            matches!(arg, Column::Same(Value::Float(_))) || matches!(arg.typed(), Some(Typed::Floats(_)))
        };
        if !(is_float(a) || is_float(b)) {
            let (a, b) = (ints(a, len)?, ints(b, len)?);
            return Column::of_numbers(a.iter().zip(&*b).map(|(&a, &b)| apply(Number::Int(a), Number::Int(b))));
        }
        let answer = |pair| present(pair).map_or(f64::NAN, |(a, b)| apply(a, b).to_f64());
        Some(Compact::floats(Vec::from_iter(floats(a, len)?.iter().zip(&*floats(b, len)?).map(answer))).into())
    })
}

/// `general`, or else each text followed by the other, where both operands are texts in every row.
pub(super) fn joining(general: Body) -> Body {
    quickly(general, move |Rows { args, len, .. }| {
        let [a, b] = [&args[0], &args[1]].map(Column::unspelled);
        let starts_with_text = |column: &Column| len > 0 && column.get(0).as_str().is_some();
        let (a, b) = (starts_with_text(a) && starts_with_text(b)).then(|| a.to_texts(len).zip(b.to_texts(len)))??;
        Some(Typed::Texts(a.followed_by(&b, len)?).into())
    })
}

/// `general`, or else `holds` where both operands are numbers.
pub(super) fn comparison(general: Body, holds: impl Fn(Number, Number) -> bool + Clone + Send + 'static) -> Body {
    quickly(general, move |Rows { args, len, .. }| {
        let [a, b] = [&args[0], &args[1]].map(Column::unspelled);
        let answer = |pair| present(pair).map(|(a, b)| holds(a, b));
        Some(Typed::Truths(floats(a, len)?.iter().zip(&*floats(b, len)?).map(answer).collect()).into())
    })
}

/// `general`, or else whether a column's being equal to a constant is as `wanted`.
pub(super) fn equality(general: Body, wanted: bool) -> Body {
    quickly(general, move |Rows { args, len, .. }| {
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
    quickly(general, move |Rows { args, len, .. }| {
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
