//! Operators over whole columns of floats, in loops that have no value to take apart.

use std::borrow::Cow;
use std::mem::ManuallyDrop;

use crate::Result;
use crate::data::{Column, Compact, Number, Stamp, Typed, Types, Value, Values, map_all};
use crate::engine::{Body, Operator, Partial, Scope, Stamps};

/// `general`, or else `apply` where one operand is a column of floats and the other is numbers.
pub(super) fn arithmetic(general: Body, apply: impl Fn(Number, Number) -> Number + Clone + Send + 'static) -> Body {
    on_floats(general, false, move |a, b| {
        let answer = |pair| present(pair).map_or(f64::NAN, |(a, b)| apply(a, b).to_f64());
        Compact::floats(Vec::from_iter(a.iter().zip(b).map(answer))).into()
    })
}

/// `general`, or else `holds` where both operands are numbers.
pub(super) fn comparison(general: Body, holds: impl Fn(Number, Number) -> bool + Clone + Send + 'static) -> Body {
    on_floats(general, true, move |a, b| {
        let answer = |pair| present(pair).map(|(a, b)| holds(a, b)).into();
        Values::new(a.iter().zip(b).map(answer).collect(), Some(Types::BOOLEAN.or_null())).into()
    })
}

#[inline(always)]
fn present((&a, &b): (&f64, &f64)) -> Option<(Number, Number)> {
    (a.is_finite() & b.is_finite()).then_some((Number::Float(a), Number::Float(b)))
}

fn on_floats(
    general: Body,
    takes_ints: bool,
    quick: impl Fn(&[f64], &[f64]) -> Column + Clone + Send + 'static,
) -> Body {
    let Body::Operator(general) = general else { return general };
    Body::operator(OnFloats { general, takes_ints, quick })
}

struct OnFloats<F> {
    general: Box<dyn Operator>,
    /// Whether two integers give the same answer as their floats.
    takes_ints: bool,
    quick: F,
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
    match column {
        Column::Compact(compact) => match &compact.typed {
            Typed::Floats(floats) => Some(floats[..len].into()),
            Typed::Ints(ints) => map_all(&ints[..len], |&int| float(&ManuallyDrop::new(int.into()))).map(Cow::from),
            Typed::Codes(..) | Typed::Deferred(..) | Typed::Arrays(..) => None,
        },
        Column::Values(values) => map_all(&values[..len], float).map(Cow::from),
        Column::Same(value) => Some(vec![float(value)?; len].into()),
        Column::Records(_) => None,
    }
}

impl<F: Fn(&[f64], &[f64]) -> Column + Clone + Send + 'static> Operator for OnFloats<F> {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        let is_float = |arg: &Column| match arg {
            Column::Compact(compact) => matches!(compact.typed, Typed::Floats(_)),
            other => matches!(other, Column::Same(Value::Float(_))),
        };
        let len = stamps.len();
        if (self.takes_ints || args.iter().any(is_float))
            && let Some(a) = floats(&args[0], len)
            && let Some(b) = floats(&args[1], len)
        {
            return Partial::whole((self.quick)(&a, &b), len);
        }
        self.general.all(scope, stamps, input, args)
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
        Ok(Box::new(Self { general: self.general.copy()?, takes_ints: self.takes_ints, quick: self.quick.clone() }))
    }
}
