//! Names and values, as a script spells them.

use crate::Value;
use crate::syntax::is_name;

/// `.name`, or `."odd name"`.
pub(super) fn field_step(name: &str) -> String {
    if is_name(name) { format!(".{name}") } else { format!(".{}", quoted(name)) }
}

pub(super) fn quoted(text: &str) -> String {
    let escapes = [("\\", "\\\\"), ("\"", "\\\""), ("\n", "\\n"), ("\r", "\\r"), ("\t", "\\t")];
    format!("\"{}\"", escapes.iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped)))
}

/// The constant that gives `value`.
pub(super) fn constant(value: &Value) -> String {
    match value {
        Value::Text(text) => quoted(text),
        Value::Array(values) if values.len() == 1 => format!("[{},]", constant(&values[0])),
        Value::Array(values) => format!("[{}]", values.iter().map(constant).collect::<Vec<_>>().join(", ")),
        Value::Object(object) => {
            let members = object.iter().map(|(key, member)| format!("{}: {}", quoted(key), constant(member)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}
