//! ISO 8601 and RFC 3339.

use jiff::civil::Date;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::Written;

/// Reads `2024-03-01T12:30:00`, with any fraction and a `Z` or `+01:00`. Nearly all times in files are spelled so, and
/// reading them by position is several times as fast as a parser.
#[derive(Default)]
pub(crate) struct Iso {
    /// The last date, which the next is likely to repeat, and its midnight.
    day: Option<([u8; 10], i64)>,
}

impl Iso {
    /// `None` says nothing: the other spellings get their turn.
    #[inline(always)]
    pub(crate) fn read(&mut self, text: &[u8]) -> Option<Written> {
        let (head, mut rest) = text.split_first_chunk::<19>()?;
        let clock = digit_pairs(head.last_chunk()?, b"00:00:00")?;
        let [hour, minute, second] = [0, 24, 48].map(|shift| (clock >> shift & 0xff) as i64);
        if !matches!(head[10], b'T' | b' ') || hour > 23 || minute > 59 || second > 59 {
            return None;
        }
        let midnight = match &self.day {
            Some((date, midnight)) if Some(date) == head.first_chunk() => *midnight,
            _ => self.new_day(head.first_chunk()?)?,
        };
        let mut nanos = 0;
        if let [b'.', digits @ ..] = rest {
            (nanos, rest) = fraction(digits)?;
        }
        let offset = match *rest {
            [] => None,
            [b'Z'] => Some(0),
            [sign @ (b'+' | b'-'), a @ b'0'..=b'1', b @ b'0'..=b'9', b':', c @ b'0'..=b'5', d @ b'0'..=b'9'] => {
                let [a, b, c, d] = [a, b, c, d].map(|digit| i32::from(digit - b'0'));
                Some((a * 600 + b * 60 + c * 10 + d) * if sign == b'+' { 60 } else { -60 })
            }
            _ => return None,
        };
        Some(Written { seconds: midnight + hour * 3600 + minute * 60 + second, nanos, offset })
    }

    fn new_day(&mut self, date: &[u8; 10]) -> Option<i64> {
        let start = digit_pairs(date.first_chunk()?, b"0000-00-")?.to_le_bytes();
        let end = digit_pairs(date.last_chunk()?, b"00-00-00")?.to_le_bytes();
        let day = Date::new(i16::from(start[0]) * 100 + i16::from(start[2]), end[3] as i8, end[6] as i8).ok()?;
        Some(self.day.insert((*date, Written::new(day, 0, 0, None).seconds)).1)
    }
}

/// If `bytes` has digits where `form` has zeros and equals it elsewhere: at each place, the two digits from there.
#[inline(always)]
fn digit_pairs(bytes: &[u8; 8], form: &[u8; 8]) -> Option<u64> {
    let digits = u64::from_le_bytes(*bytes) ^ u64::from_le_bytes(*form);
    let headroom = u64::from_le_bytes(form.map(|byte| if byte == b'0' { 0x7f - 9 } else { 0x7f }));
    let fits = (digits | digits.wrapping_add(headroom)) & 0x8080_8080_8080_8080 == 0;
    fits.then(|| digits * 10 + (digits >> 8))
}

/// The nanoseconds that the leading digits of `text` stand for after a point, and the rest of it.
#[inline(always)]
pub(super) fn fraction(text: &[u8]) -> Option<(i32, &[u8])> {
    const WEIGHTS: [i32; 9] = [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
    // Most have milliseconds or more, and these take no loop.
    let (mut nanos, mut len) = match *text {
        [a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', ..] => {
            ([a, b, c].iter().zip(WEIGHTS).map(|(digit, weight)| i32::from(digit - b'0') * weight).sum(), 3)
        }
        _ => (0, 0),
    };
    while let Some(digit @ b'0'..=b'9') = text.get(len) {
        nanos += i32::from(digit - b'0') * WEIGHTS.get(len).unwrap_or(&0);
        len += 1;
    }
    (len > 0).then(|| (nanos, &text[len..]))
}

/// Reads the rarer forms with a time of day, such as `20240301T123000Z` and `2024-03-01T12:30[Europe/Rome]`.
pub(super) fn any(text: &str) -> Option<Written> {
    let pieces = Pieces::parse(text).ok()?;
    let clock = pieces.date().to_datetime(pieces.time()?);
    let offset = match (pieces.to_numeric_offset(), pieces.to_time_zone().ok()?) {
        (None, Some(zone)) => Some(zone.to_offset(zone.to_timestamp(clock).ok()?)),
        // The pieces round an offset to whole seconds.
        (Some(_), _) => {
            return Some(Written::from_civil(Offset::UTC.to_datetime(text.parse().ok()?), Some(Offset::UTC)));
        }
        (None, None) => None,
    };
    Some(Written::from_civil(clock, offset))
}
