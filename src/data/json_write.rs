//! Values and times as text.
//!
//! Digits are looked up four at a time, and appended by stores of a fixed size: a copy of unknown length
//! costs more than the digits do.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::calendar::Clock;
use super::json_read::lanes;
use super::{Number, Text, Time, Value};

const EIGHT_DIGITS: u64 = 100_000_000;
pub(super) const TEN_MILLION: u64 = 10_000_000;
pub(super) const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// Appends `value` as compact JSON.
#[inline(always)]
pub fn value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(truth) => put(if *truth { *b"true " } else { *b"false" }, 5 - usize::from(*truth), out),
        Value::Int(number) => int(*number, out),
        Value::Float(number) => float(*number, out),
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

/// The eight decimal digits of a number below `EIGHT_DIGITS`, a byte for each, the first in the lowest.
#[inline(always)]
fn digits(number: u64) -> u64 {
    static FOURS: [u32; 10_000] = {
        let (mut table, mut n) = ([0; 10_000], 0);
        while n < 10_000 {
            table[n] =
                u32::from_le_bytes([(n / 1000) as u8, (n / 100 % 10) as u8, (n / 10 % 10) as u8, (n % 10) as u8]);
            n += 1;
        }
        table
    };
    let number = number as u32;
    u64::from(FOURS[number as usize / 10_000]) | u64::from(FOURS[number as usize % 10_000]) << 32
}

#[inline(always)]
fn whole(negative: bool, number: u64, out: &mut Vec<u8>) {
    put([b'-'], negative.into(), out);
    let unpadded = |number, out: &mut Vec<u8>| {
        let digits = digits(number);
        let zeros = (digits | 1 << 56).trailing_zeros() / 8;
        put(((digits | ASCII_ZEROS) >> (8 * zeros)).to_le_bytes(), 8 - zeros as usize, out);
    };
    if number < EIGHT_DIGITS {
        unpadded(number, out);
    } else if number < EIGHT_DIGITS * EIGHT_DIGITS {
        unpadded(number / EIGHT_DIGITS, out);
        out.extend_from_slice(&(digits(number % EIGHT_DIGITS) | ASCII_ZEROS).to_le_bytes());
    } else {
        out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }
}

/// Appends a point and up to seven digits, without the zeros at their end; nothing for 0.
#[inline(always)]
fn fraction(ten_millionths: u64, out: &mut Vec<u8>) {
    let digits = digits(ten_millionths);
    let text = (digits | ASCII_ZEROS) - u64::from(b'0' - b'.');
    put(text.to_le_bytes(), 8 - digits.leading_zeros() as usize / 8, out);
}

/// [`fraction`] for nine digits.
#[inline(always)]
fn nanoseconds(nanos: u64, out: &mut Vec<u8>) {
    if nanos.is_multiple_of(100) {
        return fraction(nanos / 100, out);
    }
    out.extend_from_slice(&[b'.', b'0' + (nanos / EIGHT_DIGITS) as u8]);
    put((digits(nanos % EIGHT_DIGITS) | ASCII_ZEROS).to_le_bytes(), 8 - usize::from(nanos.is_multiple_of(10)), out);
}

#[inline(always)]
fn int(number: i64, out: &mut Vec<u8>) {
    whole(number < 0, number.unsigned_abs(), out);
}

/// A size in ten-millionths, and whether that is its shortest spelling. Measurements have few digits, and if 15 or fewer
/// give a float back, there are no fewer that do.
#[inline(always)]
pub(super) fn ten_millionths(size: f64) -> (u64, bool) {
    // Beyond this, floats are integers: adding it rounds, and leaves the result in the low bits.
    const ROUNDING: f64 = (1u64 << 52) as f64;
    let rounded = size * 1e7 + ROUNDING;
    let is_exact = ((size >= 1e-5) | (size == 0.0)) & (size < 1e8) & ((rounded - ROUNDING) / 1e7 == size);
    (rounded.to_bits().wrapping_sub(ROUNDING.to_bits()), is_exact)
}

#[inline(always)]
fn float(number: f64, out: &mut Vec<u8>) {
    let (scaled, true) = ten_millionths(number.abs()) else { return any_float(number, out) };
    whole(number < 0.0, scaled / TEN_MILLION, out);
    fraction(scaled % TEN_MILLION, out);
}

#[inline(never)]
fn any_float(number: f64, out: &mut Vec<u8>) {
    if let Some(whole) = Number::Float(number).to_int() {
        return int(whole, out);
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(number);
    out.extend_from_slice(if number.abs() < 1e15 { text } else { text.trim_end_matches(".0") }.as_bytes());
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

/// Appends `time` as decimal seconds.
#[inline(always)]
pub fn time(time: Time, out: &mut Vec<u8>) {
    let (nanos, second) = (time.0.unsigned_abs(), Time::SECOND as u64);
    whole(time.0 < 0, nanos / second, out);
    nanoseconds(nanos % second, out);
}

/// Writes times in RFC 3339. It spells a date and an offset once, not for each time.
pub struct Rfc3339 {
    clock: Clock,
    /// The day and the minutes of offset that the fields below spell.
    known: (i64, i32),
    date: [u8; 11],
    offset: ([u8; 6], usize),
}

impl Rfc3339 {
    /// Shows times as they are in `zone`.
    pub fn new(zone: &TimeZone) -> Self {
        Self { clock: Clock::new(zone.clone()), known: (i64::MIN, 0), date: [0; 11], offset: ([0; 6], 0) }
    }

    /// Appends `time`, with as much of a fraction as it needs.
    #[inline]
    pub fn write(&mut self, time: Time, out: &mut Vec<u8>) {
        // RFC 3339 has no room for the odd seconds of old offsets. Without them the instant is still exact.
        let minutes = self.clock.offset(time).seconds() / 60;
        let local = time.0.div_euclid(Time::SECOND) + i64::from(minutes) * 60;
        let (day, of_day) = (local.div_euclid(86_400), local.rem_euclid(86_400) as u64);
        if self.known != (day, minutes) {
            self.known = (day, minutes);
            self.spell(local, minutes);
        }
        let spaced = of_day / 3600 * 1_000_000 + of_day / 60 % 60 * 1000 + of_day % 60;
        out.extend_from_slice(&self.date);
        out.extend_from_slice(&(digits(spaced) | u64::from_le_bytes(*b"00:00:00")).to_le_bytes());
        nanoseconds(time.0.rem_euclid(Time::SECOND) as u64, out);
        put(self.offset.0, self.offset.1, out);
    }

    fn spell(&mut self, local: i64, minutes: i32) {
        let text = |number: i32| (digits(number.unsigned_abs().into()) | ASCII_ZEROS).to_le_bytes();
        let date = Offset::UTC.to_datetime(Timestamp::from_second(local).expect("jiff's range is wider than ours"));
        let [a, b, c, d, e, f, g, h] =
            text(i32::from(date.year()) * 10_000 + i32::from(date.month()) * 100 + i32::from(date.day()));
        self.date = [a, b, c, d, b'-', e, f, b'-', g, h, b'T'];
        let [.., a, b, c, d] = text(minutes / 60 * 100 + minutes % 60);
        let sign = if minutes < 0 { b'-' } else { b'+' };
        self.offset = if minutes == 0 { ([b'Z'; 6], 1) } else { ([sign, a, b, b':', c, d], 6) };
    }
}
