//! A datapoint for each value inside one.

use crate::builtins::elements::elements;
use crate::data::{Batch, Column, Fields, Object, Stamp, Text, Types, Value};
use crate::engine::*;
use crate::{Error, Result};

pub(super) fn all() -> Vec<Transform> {
    vec![
        Transform::stream("each", "A datapoint for each value of an array or object. Null gives none.", |args| {
            args.facts.builds = false;
            Ok(expanding(|stamp, value, emitter| {
                let values = elements(value).map_err(|error| stamp.fail(error))?;
                values.unwrap_or_default().iter().try_for_each(|value| emitter.push(stamp, value.clone()))
            }))
        })
        .stateless()
        .types(Types::CONTAINER.or_null(), Types::ANY)
        .keywords(&["flatten", "unnest", "iterate"])
        .example("each", r#"[[1, 2], {"a": 3}]"#, "[1, 2, 3]"),
        Transform::stream(
            "explode",
            "The record once for each element of these arrays, taken in step, with the element in its array's place. The \
             arrays must be equally long, and null is an empty one.",
            |args| {
                let keys = (0..args.len()).map(|position| args.text(position)).collect::<Result<Vec<_>>>()?;
                let arrays = Fields { whole: false, named: keys.iter().map(|key| (key.clone(), Fields::all())).collect() };
                args.usage = Usage::reading(arrays).or(Usage::replacing(keys.clone()));
                (args.facts.kept, args.facts.builds) = (Kept::AllBut(keys.clone()), false);
                Ok(expanding(move |stamp, record, emitter| explode(&keys, stamp, record, emitter)))
            },
        )
        .stateless()
        .types(Types::OBJECT.or_null(), Types::OBJECT)
        .argument(Argument::constant("key").repeated())
        .keywords(&["unnest", "flatten", "zip"])
        .example(r#"explode("v")"#, r#"[{"id": "a", "v": [1, 2]}]"#, r#"[{"id": "a", "v": 1}, {"id": "a", "v": 2}]"#),
    ]
}

fn explode(keys: &[Text], stamp: Stamp, record: &Value, emitter: &mut Emitter) -> Flow {
    let array = |key| match record.field(key)? {
        Value::Array(items) => Ok(&items[..]),
        Value::Null => Ok(&[][..]),
        other => Err(other.unexpected(&format!("an array in `{key}`"))),
    };
    let arrays = keys.iter().map(array).collect::<Result<Vec<_>>>().map_err(|error| stamp.fail(error))?;
    if let Some(other) = arrays.iter().position(|array| array.len() != arrays[0].len()) {
        let [first, other] = [0, other].map(|at| format!("`{}` has {}", keys[at], arrays[at].len()));
        return Err(stamp.fail(Error::data(format_args!("the arrays differ in length: {first}, and {other}"))).into());
    }
    let Value::Object(record) = record else { return Ok(()) };
    let arrays: Vec<_> =
        record.keys().iter().map(|key| keys.iter().position(|it| it == key).map(|at| arrays[at])).collect();
    (0..arrays.iter().flatten().next().map_or(0, |array| array.len())).try_for_each(|index| {
        let values =
            arrays.iter().zip(record.values()).map(|(array, value)| array.map_or(value, |array| &array[index]));
        emitter.push(stamp, Object::new(record.keys().clone(), values.cloned().collect()).into())
    })
}

/// A stateless transform that emits any number of rows for each.
fn expanding(expand: impl Fn(Stamp, &Value, &mut Emitter) -> Flow + Clone + Send + 'static) -> Body {
    struct Expand<F>(F);

    impl<F: Fn(Stamp, &Value, &mut Emitter) -> Flow + Clone + Send + 'static> Stage for Expand<F> {
        fn push(&mut self, _: Scope, batch: Batch, _: &[Column], out: Sink) -> Flow {
            Emitter::run(out, |emitter| batch.into_rows().try_for_each(|(stamp, value)| self.0(stamp, &value, emitter)))
        }

        fn copy(&self) -> Result<Box<dyn Stage>> {
            Ok(Box::new(Self(self.0.clone())))
        }
    }

    Body::stage(Expand(expand))
}
