//! Values as JSON text.

use super::json_read::lanes;
use super::spell::{self, append};
use super::{Text, Value};

/// Appends `value` as compact JSON.
#[inline(always)]
pub fn value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(truth) => append(out, |room| spell::truth(*truth, room)),
        Value::Int(number) => append(out, |room| spell::int(*number, room)),
        Value::Float(number) => append(out, |room| spell::float(*number, room)),
        Value::Text(string) => text(string, out),
        _ => compound(value, out),
    }
}

#[inline(never)]
fn compound(compound: &Value, out: &mut Vec<u8>) {
    match compound {
        Value::Array(values) => list(*b"[]", values.iter(), out, value),
        Value::Object(members) => list(*b"{}", members.iter(), out, |(key, member), out| {
            text(key, out);
            out.push(b':');
            value(member, out);
        }),
        Value::Spelled(spelled) if spelled.long => out.extend_from_slice(spelled.text.as_bytes()),
        other => value(other.plain(), out),
    }
}

fn list<T>([open, close]: [u8; 2], items: impl Iterator<Item = T>, out: &mut Vec<u8>, item: impl Fn(T, &mut Vec<u8>)) {
    out.push(open);
    for (at, each) in items.enumerate() {
        if at > 0 {
            out.push(b',');
        }
        item(each, out);
    }
    out.push(close);
}

/// Appends the first `len` of `bytes`.
#[inline(always)]
pub fn put<const N: usize>(bytes: [u8; N], len: usize, out: &mut Vec<u8>) {
    let end = out.len() + len;
    out.extend_from_slice(&bytes);
    out.truncate(end);
}

/// Appends `text` unless a byte of it is `special`, and says whether it did. `special` gives a bit for each of sixteen.
#[inline(always)]
pub fn put_unless(text: &Text, special: impl Fn(&[u8; 16]) -> u64, out: &mut Vec<u8>) -> bool {
    let bytes = text.as_bytes();
    match text.padded() {
        Some(padded) if special(&padded).trailing_zeros() as usize >= bytes.len() => put(padded, bytes.len(), out),
        None if bytes.as_chunks().0.iter().chain(bytes.last_chunk()).fold(0, |all, it| all | special(it)) == 0 => {
            out.extend_from_slice(bytes)
        }
        _ => return false,
    }
    true
}

/// Appends `text` in quotes.
#[inline(always)]
pub fn text(text: &Text, out: &mut Vec<u8>) {
    out.push(b'"');
    if put_unless(text, lanes::escaped, out) {
        return out.push(b'"');
    }
    out.pop();
    escaped(text, out);
}

#[inline(never)]
fn escaped(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a vector takes any bytes");
}
