//! Choosing a column's type from its values, so that none of them is lost.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, TimeUnit};

use super::stored::Times;
use super::temporal::Temporal;
use crate::data::{Column, Number, Stamp, Text, Typed, Value};
use crate::formats::write::{TimeOut, WriteOptions};

const BOOL: u16 = 1;
const INT: u16 = 1 << 1;
const FLOAT: u16 = 1 << 2;
const LIST: u16 = 1 << 3;
const TEXT: u16 = 1 << 4;
/// An object in a list, or a number that only text can hold.
const OTHER: u16 = 1 << 5;
const TYPES: u16 = (1 << 6) - 1;
/// An integer that no float holds.
const WIDE: u16 = 1 << 6;
const NEGATIVE: u16 = 1 << 7;
/// An integer that only `u64` holds.
const UNSIGNED: u16 = 1 << 8;
/// A value that the column's type in the input cannot hold.
const FOREIGN: u16 = 1 << 9;

/// Other programs refuse schemas that nest deeply, so deeper arrays are written as JSON.
const LIST_DEPTH: usize = 16;

/// What a column has held. Kinds can be joined in any grouping, so the type does not depend on batches.
#[derive(Clone, Debug, Default)]
pub(super) struct Kind {
    seen: u16,
    item: Option<Box<Kind>>,
    /// Its type in the input, where it is passed along.
    original: Option<DataType>,
}

impl Kind {
    /// The kind of a column without values at `path`.
    pub fn at(path: &[Text], types: &Fields) -> Self {
        let mut members = Some(types);
        let original = path.iter().try_fold(None, |_, name| {
            let found = members?.find(name)?.1.data_type();
            members = if let DataType::Struct(members) = found { Some(members) } else { None };
            Some(Some(found.clone()))
        });
        Self { original: original.flatten(), ..Self::default() }
    }

    /// This kind after the first `rows` of `column`.
    pub fn with(mut self, column: &Column, rows: usize) -> Self {
        let exact = self.original.as_ref().and_then(Exact::of);
        let is_passed = |(times, _): (&Times, _)| matches!(exact, Some(Exact::Temporal(it)) if it == times.temporal);
        if Times::within(column).is_some_and(is_passed) {
            self.seen |= TEXT * u16::from((0..rows).any(|row| !column.is_null(row)));
            return self;
        }
        let samples = exact.is_none().then(|| samples(column, rows)).flatten();
        let rows = samples.as_ref().map_or(rows, Vec::len);
        let samples = samples.map(Column::from);
        let values = samples.as_ref().unwrap_or(column).view(rows);
        let values = || (0..rows).map(|row| &values[row]);
        self.seen |= values().fold(0, |seen, value| seen | self.note(value));
        if values().any(|value| !value.is_null() && exact.is_none_or(|exact| exact.units(value).is_none())) {
            self.seen |= FOREIGN;
        }
        self
    }

    #[inline(always)]
    fn note(&mut self, value: &Value) -> u16 {
        match value {
            Value::Null => 0,
            Value::Bool(_) => BOOL,
            Value::Int(int) => {
                INT | (NEGATIVE * u16::from(*int < 0)) | (WIDE * u16::from(int.unsigned_abs() > 1 << 53))
            }
            Value::Float(_) => FLOAT,
            Value::Text(_) => TEXT,
            other => self.note_rare(other),
        }
    }

    #[inline(never)]
    fn note_rare(&mut self, value: &Value) -> u16 {
        match value {
            Value::Array(values) if value.size().depth <= LIST_DEPTH => {
                let item = self.item.get_or_insert_default();
                item.seen |= values.iter().fold(0, |seen, value| seen | item.note(value));
                LIST
            }
            Value::Spelled(spelled) if !spelled.long => self.note(&spelled.value),
            Value::Spelled(spelled) if spelled.text.parse::<u64>().is_ok() => INT | WIDE | UNSIGNED,
            Value::Spelled(spelled) if is_printed_float(&spelled.text, &spelled.value) => FLOAT,
            _ => OTHER,
        }
    }

    pub fn join(&mut self, other: &Self) {
        self.seen |= other.seen;
        match (&self.original, &other.original) {
            (None, _) => self.original.clone_from(&other.original),
            (Some(one), Some(another)) if one != another => self.seen |= FOREIGN,
            _ => {}
        }
        if let Some(item) = &other.item {
            self.item.get_or_insert_default().join(item);
        }
    }

    /// The type that holds all its values. Where there is none, they are written as text.
    pub fn data_type(&self) -> DataType {
        self.natural_type().unwrap_or(DataType::LargeUtf8)
    }

    fn natural_type(&self) -> Option<DataType> {
        let has = |flag| self.seen & flag != 0;
        if let Some(original) = self.original.as_ref().filter(|it| Exact::of(it).is_some() && !has(FOREIGN)) {
            return Some(original.clone());
        }
        let types = match (self.seen & TYPES, &self.original) {
            (0, Some(DataType::Boolean)) => BOOL,
            (0, Some(original)) if original.is_integer() => INT,
            (0, Some(original)) if original.is_floating() => FLOAT,
            (0, Some(original)) if original.is_string() => TEXT,
            (types, _) => types,
        };
        Some(match types {
            0 => DataType::Null,
            BOOL => DataType::Boolean,
            INT if !has(UNSIGNED) => DataType::Int64,
            INT if !has(NEGATIVE) => DataType::UInt64,
            _ if types | INT == INT | FLOAT && !has(WIDE) => DataType::Float64,
            TEXT => DataType::LargeUtf8,
            LIST => DataType::LargeList(Arc::new(Field::new_list_field(self.item.as_ref()?.natural_type()?, true))),
            _ => return None,
        })
    }
}

/// A few values that call for the same type as the first `rows` of a column, where all of those have one.
fn samples(column: &Column, rows: usize) -> Option<Vec<Value>> {
    let present = |sample: Value| Vec::from_iter((0..rows).any(|row| !column.is_null(row)).then_some(sample));
    Some(match column.typed()? {
        Typed::Ints(ints) => vec![ints[..rows].iter().min().copied().into(), ints[..rows].iter().max().copied().into()],
        Typed::Floats(_) => present(0.5.into()),
        Typed::Truths(_) => present(true.into()),
        Typed::Texts(_) | Typed::Codes(..) | Typed::Deferred(..) => present("".into()),
        Typed::Cells(_) | Typed::Arrays(..) => return None,
    })
}

/// Programs print floats with up to 17 digits, or with all the digits of their binary value. Those lose nothing as floats.
fn is_printed_float(text: &str, nearest: &Value) -> bool {
    let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0').map(char::from);
    let digits = String::from_iter(digits);
    let printed = |float: f64| format!("{:.*e}", digits.len().saturating_sub(1), float.abs()).replace('.', "");
    // No float has more digits than this.
    digits.len() <= 767
        && text.contains('.')
        && nearest.as_number().is_some_and(|it| printed(it.to_f64()).starts_with(&digits))
}

/// A type that scripts see as text or as a plain number, and that a column gets back if it is only passed along.
#[derive(Clone, Copy)]
pub(super) enum Exact {
    Temporal(Temporal),
    Decimal { precision: u8, scale: u8 },
}

impl Exact {
    pub fn of(data_type: &DataType) -> Option<Self> {
        match *data_type {
            DataType::Decimal128(precision, scale) => Some(Self::Decimal { precision, scale: scale.try_into().ok()? }),
            _ => Temporal::of(data_type).map(Self::Temporal),
        }
    }

    /// How `value` is stored in this type, if it can be.
    pub fn units(self, value: &Value) -> Option<i128> {
        match self {
            Self::Temporal(temporal) => temporal.count(value.as_str()?).map(i128::from),
            Self::Decimal { precision, scale } => {
                let digits = match (value, value.as_number()?) {
                    (Value::Spelled(spelled), _) if spelled.long => spelled.text.to_string(),
                    (_, Number::Int(int)) => int.to_string(),
                    (_, Number::Float(float)) => float.to_string(),
                };
                let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
                let scale = usize::from(scale);
                let units: i128 = format!("{whole}{fraction:0<scale$}").parse().ok()?;
                (fraction.len() <= scale && units.unsigned_abs() < 10u128.checked_pow(precision.into())?)
                    .then_some(units)
            }
        }
    }
}

/// What the column `t` has held.
#[derive(Clone, Copy, Default)]
pub(super) struct TimeKind {
    /// Whether a time has a part of a microsecond.
    fine: bool,
}

impl TimeKind {
    pub fn of(stamps: &[Stamp]) -> Self {
        Self { fine: stamps.iter().fold(false, |fine, stamp| fine | (stamp.time.0 % 1000 != 0)) }
    }

    pub fn join(&mut self, other: Self) {
        self.fine |= other.fine;
    }

    /// Microseconds where they are enough, as many programs read nothing finer.
    pub fn data_type(self, options: &WriteOptions) -> DataType {
        match options.time_out {
            Some(TimeOut::Unix) => DataType::Float64,
            Some(TimeOut::Rfc3339) => DataType::LargeUtf8,
            None => {
                let unit = if self.fine { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
                DataType::Timestamp(unit, Some(options.zone.iana_name().unwrap_or("UTC").into()))
            }
        }
    }
}
