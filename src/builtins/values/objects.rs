//! Looking into objects.

use super::Answer;
use crate::data::{Keys, Object, Types, Value};
use crate::engine::{Arguments, Row};
use crate::{Argument, Result, Transform};

const OBJECT: Types = Types::OBJECT.or_null();

pub fn transforms() -> Vec<Transform> {
    vec![
        Transform::scalar("keys", "An array of the object's keys, in their order.", |_| Ok(keys()))
            .types(OBJECT, Types::ARRAY.or_null())
            .keywords(&["fields", "names", "columns"])
            .example("keys", r#"[{"temp": 20, "lux": 5}]"#, r#"[["temp", "lux"]]"#),
        Transform::scalar("entries", "An array with a `{key, value}` for each field of the object.", |_| Ok(entries()))
            .types(OBJECT, Types::ARRAY.or_null())
            .keywords(&["to_entries", "unpivot", "melt", "items"])
            .example(
                "entries | each",
                r#"[{"temp": 20, "lux": 5}]"#,
                r#"[{"key": "temp", "value": 20}, {"key": "lux", "value": 5}]"#,
            ),
        Transform::scalar("lookup", "What a constant object holds under `key`, or `null`.", lookup)
            .argument(Argument::constant("object"))
            .argument(Argument::value("key"))
            .ignores_data()
            .keywords(&["dictionary", "translate", "recode", "table"])
            .example(r#"lookup({"0": "off", "1": "on"}, $)"#, "[1, 0, 7]", r#"["on", "off", null]"#),
        Transform::scalar(
            "percent",
            "The object with each value as its share of their sum, from 0 to 1. A negative value counts as 0.",
            |_| Ok(on_object(percent)),
        )
        .types(OBJECT, OBJECT)
        .keywords(&["share", "fraction", "normalize"])
        .example("percent", r#"[{"on": 3, "off": 1}]"#, r#"[{"on": 0.75, "off": 0.25}]"#),
    ]
}

/// Applies `answer` to the data, which must be an object. `null` gives `null`.
fn on_object<V>(mut answer: impl FnMut(&Object) -> Result<V> + Clone + Send + 'static) -> impl Answer<Option<V>> {
    move |row: &mut Row| match row.data() {
        Value::Object(object) => answer(object).map(Some),
        Value::Null => Ok(None),
        other => Err(other.unexpected("an object")),
    }
}

fn keys() -> impl Answer<Option<Value>> {
    let mut latest = (Keys::default(), Value::from(Vec::new()));
    on_object(move |object| {
        if *object.keys() != latest.0 {
            latest = (object.keys().clone(), Value::Array(object.keys().iter().cloned().map(Value::Text).collect()));
        }
        Ok(latest.1.clone())
    })
}

fn entries() -> impl Answer<Option<Vec<Value>>> {
    let shape = Keys::new(vec!["key".into(), "value".into()]);
    on_object(move |object| {
        let pairs = object.iter().map(|(key, value)| vec![key.clone().into(), value.clone()]);
        Ok(pairs.map(|pair| Object::new(shape.clone(), pair).into()).collect())
    })
}

fn lookup(args: &mut Arguments) -> Result<impl Answer<Option<Value>> + use<>> {
    let table = args.convert(0, |table| match table {
        Value::Object(table) => Ok(table.clone()),
        other => Err(other.unexpected("an object")),
    })?;
    Ok(move |row: &mut Row| Ok(table.get(&row.arg(0).to_key()).cloned()))
}

fn percent(object: &Object) -> Result<Object> {
    let weights = || object.values().iter().map(|value| Ok(value.to_f64()?.map(|weight| weight.max(0.0))));
    let total = weights().map(|weight| Ok(weight?.unwrap_or(0.0))).sum::<Result<f64>>()?;
    let shares = weights().map(|weight: Result<_>| Ok(weight?.map(|weight| weight / total).into()));
    Ok(Object::new(object.keys().clone(), shares.collect::<Result<_>>()?))
}
