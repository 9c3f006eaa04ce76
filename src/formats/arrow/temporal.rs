//! Arrow's timestamps and dates, which scripts see as text.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Date64Type, TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType,
    TimestampSecondType,
};
use arrow_array::{Array, Int64Array};
use arrow_schema::{DataType, TimeUnit};
use fearless_simd::{Level, dispatch};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use crate::data::packed::{Decoder, Encoder};
use crate::data::spell::{self, Rfc3339};
use crate::data::{Text, Time, Value, dates};
use crate::{Error, Result};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const DAY: i64 = 86_400 * Time::SECOND;

/// A type that counts units since 1970.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Temporal {
    /// The nanoseconds in a unit.
    unit: i64,
    shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Instant,
    /// A reading of some clock, counted as if that showed UTC.
    Local,
    Date,
}

pub(super) fn nanos_in(unit: &TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => Time::SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}

impl Temporal {
    pub fn of(data_type: &DataType) -> Option<Self> {
        let (unit, shape) = match data_type {
            DataType::Timestamp(unit, Some(_)) => (nanos_in(unit), Shape::Instant),
            DataType::Timestamp(unit, None) => (nanos_in(unit), Shape::Local),
            DataType::Date32 => (DAY, Shape::Date),
            DataType::Date64 => (1_000_000, Shape::Date),
            _ => return None,
        };
        Some(Self { unit, shape })
    }

    /// The counts in an array of this type.
    pub fn counts(array: &dyn Array) -> Int64Array {
        match array.data_type() {
            DataType::Date32 => array.as_primitive::<Date32Type>().unary(i64::from),
            DataType::Date64 => array.as_primitive::<Date64Type>().reinterpret_cast(),
            DataType::Timestamp(TimeUnit::Second, _) => array.as_primitive::<TimestampSecondType>().reinterpret_cast(),
            DataType::Timestamp(TimeUnit::Millisecond, _) => {
                array.as_primitive::<TimestampMillisecondType>().reinterpret_cast()
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                array.as_primitive::<TimestampMicrosecondType>().reinterpret_cast()
            }
            _ => array.as_primitive::<TimestampNanosecondType>().reinterpret_cast(),
        }
    }

    /// Whether it needs a zone to become a time.
    pub fn is_local(self) -> bool {
        self.shape != Shape::Instant
    }

    /// Whether all of `counts` are in the range of times.
    pub fn are_times(self, counts: &[i64]) -> bool {
        // Only the newer instructions compare and multiply several words at once.
        let furthest =
            dispatch!(Level::new(), _simd => counts.iter().fold(0, |most, count| count.unsigned_abs().max(most)));
        furthest <= (i64::MAX / self.unit) as u64
    }

    /// The times of `counts`, if all are in range.
    pub fn times(self, counts: &[i64]) -> Option<Vec<Time>> {
        let mut times = self.are_times(counts).then(|| vec![Time(0); counts.len()])?;
        dispatch!(Level::new(), _simd => for (time, count) in times.iter_mut().zip(counts) {
            *time = Time(count.wrapping_mul(self.unit));
        });
        Some(times)
    }

    /// Appends the text of counts that [are times](Self::are_times). Instants are shown in `zone`.
    pub fn speller(self, zone: &TimeZone) -> impl FnMut(i64, &mut Vec<u8>) + use<> {
        let mut clock = Rfc3339::new(&if self.is_local() { TimeZone::UTC } else { zone.clone() });
        move |count, out| {
            spell::append(out, |room| {
                let len = clock.write(Time(count * self.unit), room);
                self.shown(&room[..len])
            });
        }
    }

    /// Turns any counts into text.
    pub fn printer(self, zone: &TimeZone) -> impl FnMut(i64) -> Result<Value> {
        let (mut spell, mut bytes) = (self.speller(zone), Vec::new());
        move |count| {
            if count.checked_mul(self.unit).is_none() {
                return self.distant(count).map(|text| text[..self.shown(text.as_bytes())].into());
            }
            bytes.clear();
            spell(count, &mut bytes);
            Ok(Text::from_utf8(&bytes).into())
        }
    }

    /// How much of an instant's text belongs to this type.
    #[inline(always)]
    fn shown(self, instant: &[u8]) -> usize {
        match self.shape {
            Shape::Instant => instant.len(),
            Shape::Local => instant.len() - 1,
            Shape::Date => instant.iter().position(|&byte| byte == b'T').unwrap_or_default(),
        }
    }

    pub fn pack(self, out: &mut Encoder) -> &mut Encoder {
        out.word(self.unit as u64).byte(self.shape as u8)
    }

    pub fn unpack(bytes: &mut Decoder) -> Option<Self> {
        let unit = bytes.word()? as i64;
        Some(Self { unit, shape: *[Shape::Instant, Shape::Local, Shape::Date].get(usize::from(bytes.byte()?))? })
    }

    /// Dates such as 9999-12-31 stand for "never" in many tables. They are no times of ours, but they are data.
    #[cold]
    fn distant(self, count: i64) -> Result<String> {
        let since = SignedDuration::try_from_nanos_i128(i128::from(count) * i128::from(self.unit));
        let reading = since.and_then(|since| EPOCH.checked_add(since).ok());
        reading.map(|reading| format!("{reading}Z")).ok_or_else(|| Error::data("a date lies beyond the year 9999"))
    }

    /// The count of text that [`Temporal::printer`] could have made.
    pub fn count(self, text: &str) -> Option<i64> {
        let clock = text.as_bytes().get("2024-03-01".len()..).and_then(|rest| rest.strip_prefix(b"T"));
        let has_offset = clock.map(|clock| matches!(clock, [.., b'Z'] | [.., b'+' | b'-', _, _, b':', _, _]));
        let nanos = match (self.shape, has_offset) {
            (Shape::Date, None) if text.len() == "2024-03-01".len() => {
                DateTime::from(text.parse::<Date>().ok()?).duration_since(EPOCH).as_nanos()
            }
            (Shape::Instant, Some(true)) | (Shape::Local, Some(false)) => match dates::parse(text, &TimeZone::UTC) {
                Ok(time) => return (time.0 % self.unit == 0).then(|| time.0 / self.unit),
                Err(_) => {
                    let reading = if self.is_local() { text } else { text.strip_suffix('Z')? };
                    reading.parse::<DateTime>().ok()?.duration_since(EPOCH).as_nanos()
                }
            },
            _ => return None,
        };
        (nanos % i128::from(self.unit) == 0).then(|| (nanos / i128::from(self.unit)).try_into().ok())?
    }
}
