//! Values as JSON text.

use super::{Number, Time, Value};

/// Appends `value` as compact JSON.
pub fn value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(truth) => out.extend_from_slice(if *truth { b"true" } else { b"false" }),
        Value::Int(number) => int(*number, out),
        Value::Float(number) => float(*number, out),
        Value::Text(string) => text(string, out),
        Value::Array(values) => list(*b"[]", values.iter(), out, self::value),
        Value::Object(members) => list(*b"{}", members.iter(), out, |(key, member), out| {
            text(key, out);
            out.push(b':');
            self::value(member, out);
        }),
        Value::Spelled(spelled) if spelled.long => out.extend_from_slice(spelled.text.as_bytes()),
        Value::Spelled(spelled) => self::value(&spelled.value, out),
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

fn int(number: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

fn float(number: f64, out: &mut Vec<u8>) {
    match Number::Float(number).to_int() {
        Some(whole) => int(whole, out),
        None => out.extend_from_slice(zmij::Buffer::new().format(number).trim_end_matches(".0").as_bytes()),
    }
}

/// Appends `text` in quotes.
pub fn text(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a vector takes any bytes");
}

/// Appends `time` as decimal seconds.
pub fn time(time: Time, out: &mut Vec<u8>) {
    let nanos = time.0.unsigned_abs();
    let sign = if time.0 < 0 { "-" } else { "" };
    let digits = format!("{sign}{}.{:09}", nanos / 1_000_000_000, nanos % 1_000_000_000);
    out.extend_from_slice(digits.trim_end_matches('0').trim_end_matches('.').as_bytes());
}
