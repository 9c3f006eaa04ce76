//! The type of a table's cell.

use super::Value;

impl Value {
    /// Types text as a CSV cell is typed: empty is `null`, `true` and `false` are booleans, JSON's number syntax is a
    /// number, and the rest is text.
    pub fn from_cell(cell: &str) -> Self {
        match cell {
            "" => Self::Null,
            _ if cell.eq_ignore_ascii_case("true") => Self::Bool(true),
            _ if cell.eq_ignore_ascii_case("false") => Self::Bool(false),
            _ => cell.parse().map_or_else(|_| cell.into(), |number| serde_json::Value::Number(number).into()),
        }
    }
}
