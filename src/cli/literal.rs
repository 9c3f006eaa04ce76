//! Names and values, as a script spells them.

use crate::Value;
use crate::data::Text;
use crate::engine::Constant;
use crate::syntax::is_name;

/// `.name`, or `."odd name"`.
pub(super) fn field_step(name: &str) -> String {
    if is_name(name) { format!(".{name}") } else { format!(".{}", quoted(name)) }
}

pub(super) fn quoted(text: &str) -> String {
    let escapes = [("\\", "\\\\"), ("\"", "\\\""), ("\n", "\\n"), ("\r", "\\r"), ("\t", "\\t")];
    format!("\"{}\"", escapes.iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped)))
}

/// The script that gives `known`.
pub(super) fn constant(known: &Constant) -> String {
    match known {
        Constant::Value(value) => data(value),
        Constant::Duration(duration) => duration.to_string(),
        Constant::Object(members) => object(members.iter().map(|(key, member)| (key, constant(member)))),
    }
}

fn data(value: &Value) -> String {
    match value {
        Value::Text(text) => quoted(text),
        Value::Array(values) if values.len() == 1 => format!("[{},]", data(&values[0])),
        Value::Array(values) => format!("[{}]", values.iter().map(data).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => object(members.iter().map(|(key, member)| (key, data(member)))),
        scalar => scalar.to_string(),
    }
}

fn object<'a>(members: impl Iterator<Item = (&'a Text, String)>) -> String {
    let members: Vec<_> = members.map(|(key, member)| format!("{}: {member}", quoted(key))).collect();
    format!("{{{}}}", members.join(", "))
}
