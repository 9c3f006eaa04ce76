//! Operators with a second loop, for columns in a form that has no value to take apart or to make.

use super::{Body, Operator, Partial, Scope, Stamps};
use crate::data::{Column, Stamp, Value};
use crate::{Limits, Result};

/// The rows that an operator is asked about.
pub(crate) struct Rows<'a> {
    pub input: &'a Column,
    pub args: &'a [Column],
    pub len: usize,
    pub limits: &'a Limits,
}

/// A stateless operator that is `general`, unless `quick` answers for all rows.
pub(crate) fn quickly(general: Body, quick: impl FnMut(Rows) -> Option<Column> + Clone + Send + 'static) -> Body {
    let Body::Operator(general) = general else { return general };
    Body::operator(Quickly { general, quick })
}

struct Quickly<F> {
    general: Box<dyn Operator>,
    quick: F,
}

impl<F: FnMut(Rows) -> Option<Column> + Clone + Send + 'static> Operator for Quickly<F> {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        match (self.quick)(Rows { input, args, len: stamps.len(), limits: scope.limits }) {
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
