//! Numbers and times as text.
//!
//! Each is written to a [`Room`], and its length given back. Digits are looked up four at a time, and placed by stores of
//! a fixed size: a copy of unknown length costs more than the digits do.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::calendar::Clock;
use super::{Number, Time};

/// More space than any spelling takes. What follows the spelling may be overwritten.
pub type Room = [u8; 80];

const EIGHT_DIGITS: u64 = 100_000_000;
const TEN_MILLION: u64 = 10_000_000;
const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// Appends what `spell` writes.
#[inline(always)]
pub fn append(out: &mut Vec<u8>, spell: impl FnOnce(&mut Room) -> usize) {
    let start = out.len();
    out.extend_from_slice(&[0; size_of::<Room>()]);
    let len = out.last_chunk_mut().map_or(0, spell);
    out.truncate(start + len);
}

/// Writes `bytes` at `at`, and gives where the first `len` of them end.
#[inline(always)]
pub fn put<const N: usize>(bytes: [u8; N], len: usize, room: &mut Room, at: usize) -> usize {
    room[at % 64..][..N].copy_from_slice(&bytes);
    at + len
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
fn whole(negative: bool, number: u64, room: &mut Room) -> usize {
    let at = put([b'-'], negative.into(), room, 0);
    if number < EIGHT_DIGITS {
        unpadded(number, room, at)
    } else if number < EIGHT_DIGITS * EIGHT_DIGITS {
        let at = unpadded(number / EIGHT_DIGITS, room, at);
        put((digits(number % EIGHT_DIGITS) | ASCII_ZEROS).to_le_bytes(), 8, room, at)
    } else {
        copy(itoa::Buffer::new().format(number), room, at)
    }
}

#[inline(always)]
fn unpadded(number: u64, room: &mut Room, at: usize) -> usize {
    let digits = digits(number);
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    put(((digits | ASCII_ZEROS) >> (8 * zeros)).to_le_bytes(), 8 - zeros as usize, room, at)
}

fn copy(text: &str, room: &mut Room, at: usize) -> usize {
    room[at..at + text.len()].copy_from_slice(text.as_bytes());
    at + text.len()
}

/// A point and up to seven digits, without the zeros at their end; nothing for 0.
#[inline(always)]
fn fraction(ten_millionths: u64, room: &mut Room, at: usize) -> usize {
    let digits = digits(ten_millionths);
    let text = (digits | ASCII_ZEROS) - u64::from(b'0' - b'.');
    put(text.to_le_bytes(), 8 - digits.leading_zeros() as usize / 8, room, at)
}

/// [`fraction`] for nine digits.
#[inline(always)]
fn nanoseconds(nanos: u64, room: &mut Room, at: usize) -> usize {
    if nanos.is_multiple_of(100) {
        return fraction(nanos / 100, room, at);
    }
    let at = put([b'.', b'0' + (nanos / EIGHT_DIGITS) as u8], 2, room, at);
    put((digits(nanos % EIGHT_DIGITS) | ASCII_ZEROS).to_le_bytes(), 8 - usize::from(nanos.is_multiple_of(10)), room, at)
}

/// `true` or `false`.
#[inline(always)]
pub fn truth(truth: bool, room: &mut Room) -> usize {
    put([*b"false   ", *b"true    "][usize::from(truth)], 5 - usize::from(truth), room, 0)
}

/// An integer.
#[inline(always)]
pub fn int(number: i64, room: &mut Room) -> usize {
    whole(number < 0, number.unsigned_abs(), room)
}

/// A finite float, in the fewest digits that give it back. Measurements have few, and if 15 or fewer will do, there are
/// no fewer that do.
#[inline(always)]
pub fn float(number: f64, room: &mut Room) -> usize {
    // Beyond this, floats are integers: adding it rounds, and leaves the result in the low bits.
    const ROUNDING: f64 = (1u64 << 52) as f64;
    let size = number.abs();
    let rounded = size * 1e7 + ROUNDING;
    if !((1e-5..1e8).contains(&size) && (rounded - ROUNDING) / 1e7 == size) {
        return any_float(number, room);
    }
    let ten_millionths = rounded.to_bits() - ROUNDING.to_bits();
    let at = whole(number < 0.0, ten_millionths / TEN_MILLION, room);
    fraction(ten_millionths % TEN_MILLION, room, at)
}

#[inline(never)]
fn any_float(number: f64, room: &mut Room) -> usize {
    if let Some(whole) = Number::Float(number).to_int() {
        return int(whole, room);
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(number);
    copy(if number.abs() < 1e15 { text } else { text.trim_end_matches(".0") }, room, 0)
}

/// A time as decimal seconds.
#[inline(always)]
pub fn seconds(time: Time, room: &mut Room) -> usize {
    let (nanos, second) = (time.0.unsigned_abs(), Time::SECOND as u64);
    let at = whole(time.0 < 0, nanos / second, room);
    nanoseconds(nanos % second, room, at)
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

    /// Writes `time`, with as much of a fraction as it needs.
    #[inline]
    pub fn write(&mut self, time: Time, room: &mut Room) -> usize {
        // RFC 3339 has no room for the odd seconds of old offsets. Without them the instant is still exact.
        let minutes = self.clock.offset(time).seconds() / 60;
        let local = time.0.div_euclid(Time::SECOND) + i64::from(minutes) * 60;
        let (day, of_day) = (local.div_euclid(86_400), local.rem_euclid(86_400) as u64);
        if self.known != (day, minutes) {
            self.known = (day, minutes);
            self.spell(local, minutes);
        }
        let spaced = of_day / 3600 * 1_000_000 + of_day / 60 % 60 * 1000 + of_day % 60;
        let at = put(self.date, self.date.len(), room, 0);
        let at = put((digits(spaced) | u64::from_le_bytes(*b"00:00:00")).to_le_bytes(), 8, room, at);
        let at = nanoseconds(time.0.rem_euclid(Time::SECOND) as u64, room, at);
        put(self.offset.0, self.offset.1, room, at)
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
