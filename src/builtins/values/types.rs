//! Telling types apart, and converting between them.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::{Answer, on_text};
use crate::data::{Array, Text, Types, Value, json_write};
use crate::engine::{Arguments, Row};
use crate::{Argument, Error, Result, Transform};

pub fn transforms() -> Vec<Transform> {
    vec![
        Transform::scalar(
            "type",
            "The name of the data's type: `null`, `boolean`, `number`, `string`, `array` or `object`.",
            |_| Ok(|row: &mut Row| Ok(row.data().kind().names().next())),
        )
        .types(Types::ANY, Types::STRING)
        .keywords(&["typeof", "kind"])
        .example("type", r#"[1, "1", null]"#, r#"["number", "string", "null"]"#),
        Transform::scalar("number", "The data as a number, or `null` if it does not convert. It never fails.", |_| {
            Ok(number)
        })
        .types(Types::ANY, Types::NUMBER.or_null())
        .keywords(&["tonumber", "cast", "parse", "float", "int"])
        .example("number", r#"["007", true, "n/a", "error"]"#, "[7, 1, null, null]"),
        Transform::scalar("string", "A number or a boolean as text. For arrays and objects there is `tojson`.", |_| {
            Ok(on_text(|text, _| Ok(text.clone())))
        })
        .types(Types::SCALAR, Types::STRING.or_null())
        .keywords(&["tostring", "cast", "text"])
        .example("string", "[2.5, true, null]", r#"["2.5", "true", null]"#),
        Transform::scalar("default", "The data, or `x` where the data is `null`.", |_| {
            Ok(|row: &mut Row| Ok(if row.data().is_null() { row.arg(0) } else { row.data() }.clone()))
        })
        .argument(Argument::value("x"))
        .keywords(&["coalesce", "fillna", "missing", "null"])
        .example("default(0)", "[4, null]", "[4, 0]"),
        Transform::scalar("in", "Whether the data equals one of the choices. An array stands for its elements.", is_in)
            .argument(Argument::value("choice").repeated())
            .types(Types::ANY, Types::BOOLEAN)
            .keywords(&["isin", "member", "oneof"])
            .example(r#"in("warn", "error")"#, r#"["info", "error"]"#, "[false, true]")
            .example("in([200, 204])", "[204, 404]", "[true, false]"),
        Transform::scalar("fromjson", "The value that a JSON text spells.", |_| Ok(on_text(from_json)))
            .types(Types::SCALAR, Types::ANY)
            .keywords(&["parse", "decode", "payload"])
            .example("fromjson", r#"["[1, 2]", "true"]"#, "[[1, 2], true]"),
        Transform::scalar("tojson", "The data as JSON text.", |_| Ok(to_json()))
            .types(Types::ANY, Types::STRING)
            .keywords(&["encode", "serialize", "stringify"])
            .example("tojson", "[[1, 2], null]", r#"["[1,2]", "null"]"#),
        Transform::scalar(
            "fail",
            "Stops the run with a data error. Use it in a branch of `ifelse`, or after `or`.",
            fail,
        )
        .argument(Argument::value("message"))
        .keywords(&["error", "assert", "raise", "validate"])
        .example(r#"ifelse($ < 0, fail("a negative reading"))"#, "[3, 0]", "[3, 0]"),
    ]
}

fn number(row: &mut Row) -> Result<Value> {
    let data = row.data();
    Ok(if data.kind() == Types::NUMBER { data.clone() } else { data.convert_to_number().flatten().into() })
}

fn from_json(text: &Text, row: &Row) -> Result<Value> {
    let context = || format!("cannot read {} as JSON", row.data().brief());
    Value::from_json(text, row.limits()).map_err(|error| error.with_context(context()))
}

fn to_json() -> impl Answer<Text> {
    let mut json = Vec::new();
    move |row: &mut Row| {
        json.clear();
        json_write::value(row.data(), &mut json);
        row.limits().check_bytes(json.len())?;
        Ok(Text::new(simdutf8::basic::from_utf8(&json).map_err(Error::data)?))
    }
}

fn fail(args: &mut Arguments) -> Result<impl Answer<Value> + use<>> {
    args.facts.strict = true;
    Ok(|row: &mut Row| Err(Error::data(format_args!("{} (the data is {})", row.arg(0).to_key(), row.data().brief()))))
}

fn is_in(args: &mut Arguments) -> Result<impl Answer<bool> + use<>> {
    let mut indexes = vec![Index::default(); args.len()];
    Ok(move |row: &mut Row| {
        Ok(row.args().zip(&mut indexes).any(|(choice, index)| match choice {
            Value::Array(choices) => index.finds(row.data(), choices),
            choice => row.data().equals(choice),
        }))
    })
}

/// Speeds up the search of a long array that stays the same from row to row, such as a list of identifiers.
#[derive(Clone, Default)]
struct Index {
    of: Option<Array>,
    /// The hash and the position of each element, in order. Empty until the array has come twice.
    hashes: Vec<(u64, usize)>,
}

impl Index {
    fn finds(&mut self, value: &Value, choices: &Array) -> bool {
        const SEARCHED: usize = 8;
        if choices.len() <= SEARCHED || self.of.as_ref().is_none_or(|of| of.as_ptr() != choices.as_ptr()) {
            *self = Self { of: (choices.len() > SEARCHED).then(|| choices.clone()), hashes: Vec::new() };
            return choices.iter().any(|choice| value.equals(choice));
        }
        if self.hashes.is_empty() {
            self.hashes.extend(choices.iter().map(loose_hash).zip(0..));
            self.hashes.sort_unstable();
        }
        let hash = loose_hash(value);
        let from = self.hashes.partition_point(|&(other, _)| other < hash);
        self.hashes[from..].iter().take_while(|(other, _)| *other == hash).any(|&(_, at)| value.equals(&choices[at]))
    }
}

/// The same for any two values that `==` finds equal, such as `1`, `"1.0"` and `true`.
fn loose_hash(value: &Value) -> u64 {
    match value.convert_to_number().flatten() {
        Some(number) => (number.to_f64() + 0.0).to_bits(),
        None => FixedState::default().hash_one(value.as_str()),
    }
}
