//! The type of a table's cell.

use std::ops::Range;
use std::sync::Arc;

use super::json_read::lanes::{byte, window};
use super::json_read::number::Numeral;
use super::{Spelled, Text, Value};

/// How a table's cells become values.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Typing {
    /// `1,5` is a number.
    pub decimal_comma: bool,
    /// A cell that would be written differently keeps its spelling.
    pub keep_spelling: bool,
}

impl Typing {
    /// The value of the cell at `range`. The text around it only spares reads of many bytes their padding.
    #[inline(always)]
    pub(crate) fn value(self, text: &str, range: Range<usize>) -> Value {
        let (bytes, len) = (text.as_bytes(), range.len());
        if len == 0 {
            return Value::Null;
        }
        if byte(bytes, range.start) <= b'9' {
            return match Numeral::scan(bytes, range.start) {
                Ok(numeral) if numeral.end != range.end => self.other(&text[range]),
                Ok(numeral) if !self.keep_spelling || numeral.is_plain(bytes) => numeral.value(text),
                Ok(numeral) => spelled(numeral.value(text), &text[range]),
                Err(_) => Value::Text(Text::new(&text[range])),
            };
        }
        const SMALL: u64 = u64::from_le_bytes([0x20; 8]);
        let word = u64::from_le_bytes(window(bytes, range.start));
        let expected = u64::from_le_bytes(*[b"true\0\0\0\0", b"false\0\0\0"][len & 1]);
        let used = u64::MAX >> (32 - 8 * (len & 1));
        match ((word | SMALL) & used == expected) & (len >> 1 == 2) {
            true if self.keep_spelling && word & used != expected => spelled(Value::Bool(len == 4), &text[range]),
            true => Value::Bool(len == 4),
            false => Value::Text(Text::new(&text[range])),
        }
    }

    /// A cell that only starts like a number.
    fn other(self, cell: &str) -> Value {
        if self.decimal_comma && cell.contains(',') {
            let pointed = cell.replacen(',', ".", 1);
            if let Some(numeral) = Numeral::scan(pointed.as_bytes(), 0).ok().filter(|number| number.end == cell.len()) {
                let number = numeral.value(&pointed);
                return if self.keep_spelling { spelled(number, cell) } else { number };
            }
        }
        cell.into()
    }
}

fn spelled(value: Value, cell: &str) -> Value {
    // Only a long cell can be the plain spelling after all: the caller has seen to the short ones.
    if matches!(value, Value::Spelled(_)) || cell.len() > 15 && value.to_string() == cell {
        return value;
    }
    Value::Spelled(Arc::new(Spelled { value, text: cell.into(), long: false }))
}

impl Value {
    /// Types text as a CSV cell is typed: empty is `null`, `true` and `false` are booleans, JSON's number syntax is a
    /// number, and the rest is text.
    pub fn from_cell(cell: &str) -> Self {
        Typing::default().value(cell, 0..cell.len())
    }
}
