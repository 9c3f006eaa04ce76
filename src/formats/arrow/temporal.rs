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

use crate::data::json_write::Rfc3339;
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

    /// The times of `counts`, if all are in range.
    pub fn times(self, counts: &[i64]) -> Option<Vec<Time>> {
        #[inline(always)]
        fn scale(counts: &[i64], unit: i64, times: &mut [Time]) -> u64 {
            let mut furthest = 0;
            for (time, count) in times.iter_mut().zip(counts) {
                (*time, furthest) = (Time(count.wrapping_mul(unit)), count.unsigned_abs().max(furthest));
            }
            furthest
        }
        let mut times = vec![Time(0); counts.len()];
        // Only the newer instructions multiply and compare several words at once.
        let furthest = dispatch!(Level::new(), _simd => scale(counts, self.unit, &mut times));
        (furthest <= (i64::MAX / self.unit) as u64).then_some(times)
    }

    /// Turns counts into text. Instants are shown in `zone`.
    pub fn printer(self, zone: &TimeZone) -> impl FnMut(i64) -> Result<Value> {
        let mut clock = Rfc3339::new(&if self.is_local() { TimeZone::UTC } else { zone.clone() });
        let mut bytes = Vec::new();
        move |count| {
            bytes.clear();
            match count.checked_mul(self.unit) {
                Some(nanos) => clock.write(Time(nanos), &mut bytes),
                None => bytes = self.distant(count)?.into_bytes(),
            }
            let end = match self.shape {
                Shape::Instant => bytes.len(),
                Shape::Local => bytes.len() - 1,
                Shape::Date => bytes.iter().position(|&byte| byte == b'T').unwrap_or_default(),
            };
            Ok(Text::from_utf8(&bytes[..end]).into())
        }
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
