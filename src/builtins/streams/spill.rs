//! Rows as compact bytes, for `sort` to hold and spill. The bytes never outlive the run.

use std::sync::Arc;

use crate::data::{Column, Keys, Object, Spelled, Text, Value};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const FLOAT: u8 = 4;
const TEXT: u8 = 5;
const ARRAY: u8 = 6;
/// An object, followed by its keys.
const OBJECT: u8 = 7;
const SPELLED: u8 = 8;
/// This tag and those above it are objects of a known shape.
const SHAPED: u8 = 9;

/// Writes and reads values. It remembers the first shapes of object that it meets, so that their keys cost nothing.
#[derive(Clone, Default)]
pub(super) struct Codec {
    shapes: Vec<Keys>,
}

impl Codec {
    pub fn write_row(&mut self, column: &Column, row: usize, out: &mut Vec<u8>) {
        match column {
            Column::Values(values) => self.write(&values[row], out),
            Column::Same(value) => self.write(value, out),
            Column::Records(records) => {
                self.write_keys(&records.keys, out);
                records.columns.iter().for_each(|column| self.write_row(column, row, out));
            }
        }
    }

    pub fn write(&mut self, value: &Value, out: &mut Vec<u8>) {
        let mut word = |tag, bytes: [u8; 8]| {
            out.push(tag);
            out.extend_from_slice(&bytes);
        };
        match value {
            Value::Null => out.push(NULL),
            Value::Bool(truth) => out.push(if *truth { TRUE } else { FALSE }),
            Value::Int(int) => word(INT, int.to_ne_bytes()),
            Value::Float(float) => word(FLOAT, float.to_ne_bytes()),
            Value::Text(text) => {
                out.push(TEXT);
                write_text(text, out);
            }
            Value::Array(items) => {
                out.push(ARRAY);
                write_len(items.len(), out);
                items.iter().for_each(|item| self.write(item, out));
            }
            Value::Object(object) => {
                self.write_keys(object.keys(), out);
                object.values().iter().for_each(|value| self.write(value, out));
            }
            Value::Spelled(spelled) => {
                out.extend([SPELLED, spelled.long.into()]);
                write_text(&spelled.text, out);
                self.write(&spelled.value, out);
            }
        }
    }

    fn write_keys(&mut self, keys: &Keys, out: &mut Vec<u8>) {
        const SHAPES: usize = 16;
        match self.shapes.iter().position(|shape| shape == keys) {
            // The latest copy is the one that the next row is likely to share.
            Some(shape) if self.shapes[shape].as_ptr() == keys.as_ptr() => out.push(SHAPED + shape as u8),
            Some(shape) => {
                self.shapes[shape] = keys.clone();
                out.push(SHAPED + shape as u8);
            }
            None if self.shapes.len() < SHAPES => {
                out.push(SHAPED + self.shapes.len() as u8);
                self.shapes.push(keys.clone());
            }
            None => {
                out.push(OBJECT);
                write_len(keys.len(), out);
                keys.iter().for_each(|key| write_text(key, out));
            }
        }
    }

    /// The keys of the object that `bytes` start with, if it has a known shape. Its values follow one byte on.
    pub fn shape(&self, bytes: &[u8]) -> Option<&Keys> {
        self.shapes.get(usize::from(bytes[0].checked_sub(SHAPED)?))
    }

    pub fn read(&self, bytes: &mut &[u8]) -> Value {
        let shape = self.shape(bytes);
        match take::<1>(bytes)[0] {
            NULL => Value::Null,
            tag @ (FALSE | TRUE) => Value::Bool(tag == TRUE),
            INT => Value::Int(i64::from_ne_bytes(take(bytes))),
            FLOAT => Value::Float(f64::from_ne_bytes(take(bytes))),
            TEXT => Value::Text(read_text(bytes)),
            ARRAY => Value::Array((0..read_len(bytes)).map(|_| self.read(bytes)).collect()),
            SPELLED => {
                let (long, text) = (take::<1>(bytes)[0] == 1, read_text(bytes));
                Value::Spelled(Arc::new(Spelled { value: self.read(bytes), text, long }))
            }
            _ => {
                let keys = shape
                    .cloned()
                    .unwrap_or_else(|| Keys::new((0..read_len(bytes)).map(|_| read_text(bytes)).collect()));
                let values = keys.iter().map(|_| self.read(bytes)).collect();
                Object::new(keys, values).into()
            }
        }
    }
}

pub(super) fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    let (taken, rest) = bytes.split_first_chunk().expect("rows are read as they were written");
    *bytes = rest;
    *taken
}

fn write_len(len: usize, out: &mut Vec<u8>) {
    out.push(len.min(u8::MAX.into()) as u8);
    if len >= u8::MAX.into() {
        out.extend_from_slice(&len.to_ne_bytes());
    }
}

fn read_len(bytes: &mut &[u8]) -> usize {
    match take(bytes) {
        [u8::MAX] => usize::from_ne_bytes(take(bytes)),
        [len] => len.into(),
    }
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    write_len(text.len(), out);
    out.extend_from_slice(text.as_bytes());
}

fn read_text(bytes: &mut &[u8]) -> Text {
    let len = read_len(bytes);
    let text = bytes.split_off(..len).and_then(|text| simdutf8::basic::from_utf8(text).ok());
    text.expect("rows are read as they were written").into()
}
