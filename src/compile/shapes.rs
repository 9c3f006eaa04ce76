//! Arrays and objects written out.

use super::{Compiled, Compiler, Place};
use crate::data::{Column, Keys, Object, Stamp, Text, Types, Value};
use crate::engine::{Body, Constant, Facts, Kept, Operator, Partial, Scope, Stamps};
use crate::syntax::{Expr, Name};
use crate::{Result, Span};

impl Compiler<'_> {
    pub(super) fn array(&mut self, items: &[Expr], span: &Span, place: &Place) -> Result<Compiled> {
        let items = items.iter().map(|item| self.value(item, place)).collect::<Result<_>>()?;
        self.combine(Body::operator(MakeArray), Facts::giving(Types::ARRAY), items, span)
    }

    pub(super) fn object(&mut self, members: &[(Name, Expr)], span: &Span, place: &Place) -> Result<Compiled> {
        let keys = Keys::new(members.iter().map(|(key, _)| key.text.clone()).collect());
        let values = members.iter().map(|(_, value)| self.value(value, place)).collect::<Result<Vec<_>>>()?;
        if let Some(object) = with_durations(&keys, &values) {
            return Ok(Compiled::Constant(object));
        }
        let copies = |(key, value): &(&Text, &Compiled)| match value {
            Compiled::Chain(chain) => chain.links.len() == 1 && chain.facts().stateless && chain.usage().is_field(key),
            Compiled::Constant(_) => false,
        };
        let kept = Kept::Only(keys.iter().zip(&values).filter(copies).map(|(key, _)| key.clone()).collect());
        let facts = Facts { keys: Some(keys.clone()), kept, ..Facts::giving(Types::OBJECT) };
        self.combine(Body::operator(MakeObject(keys)), facts, values, span)
    }
}

/// The object, if it is made of constants among which are durations. As data they would become seconds, and
/// `window(@config.size, …)` would count datapoints.
fn with_durations(keys: &Keys, values: &[Compiled]) -> Option<Constant> {
    let constants =
        values.iter().map(|value| if let Compiled::Constant(constant) = value { Some(constant) } else { None });
    let constants = constants.collect::<Option<Vec<_>>>()?;
    let object = || Constant::Object(keys.iter().cloned().zip(constants.iter().copied().cloned()).collect());
    constants.iter().any(|constant| !matches!(constant, Constant::Value(_))).then(object)
}

struct MakeArray;

impl Operator for MakeArray {
    fn all(&mut self, _: Scope, stamps: &mut Stamps, _: &Column, args: &[Column]) -> Partial {
        Partial::whole(Column::arrays(args.to_vec(), stamps.len()), stamps.len())
    }

    fn one(&mut self, _: &Scope, _: &mut Stamp, _: &Value, args: &[Value], answer: &mut Value) -> Result<()> {
        answer.assign(args.to_vec().into())
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(Self))
    }
}

#[derive(Clone)]
struct MakeObject(Keys);

impl Operator for MakeObject {
    fn all(&mut self, _: Scope, stamps: &mut Stamps, _: &Column, args: &[Column]) -> Partial {
        let columns = args.iter().map(|arg| arg.nested(stamps.len())).collect();
        Partial::whole(Column::records(self.0.clone(), columns), stamps.len())
    }

    fn one(&mut self, _: &Scope, _: &mut Stamp, _: &Value, args: &[Value], answer: &mut Value) -> Result<()> {
        answer.assign(Object::new(self.0.clone(), args.to_vec()).into())
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(self.clone()))
    }
}

/// The body that gives its input.
pub(crate) fn identity() -> Body {
    struct Identity;

    impl Operator for Identity {
        fn all(&mut self, _: Scope, stamps: &mut Stamps, input: &Column, _: &[Column]) -> Partial {
            Partial::whole(input.clone(), stamps.len())
        }

        fn one(&mut self, _: &Scope, _: &mut Stamp, input: &Value, _: &[Value], answer: &mut Value) -> Result<()> {
            answer.assign(input.clone())
        }

        fn copy(&self) -> Result<Box<dyn Operator>> {
            Ok(Box::new(Self))
        }
    }

    Body::operator(Identity)
}
