//! Values as Arrow arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::{
    ArrayBuilder, BooleanBuilder, Decimal128Builder, Float64Builder, Int64Builder, LargeBinaryBuilder, UInt64Builder,
};
use arrow_array::types::Date32Type;
use arrow_array::{Array, ArrayRef, Int64Array, LargeListArray, LargeStringArray, NullArray, make_array};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{DataType, FieldRef, TimeUnit};
use jiff::tz::TimeZone;

use super::kind::Exact;
use super::stored::Times;
use super::temporal::Temporal;
use crate::data::spell::Rfc3339;
use crate::data::{Column, Number, Text, Time, Typed, Value, map_all};

/// Builds an array of a type that [`Kind`](super::kind::Kind) has chosen for the values that it is given.
pub(super) enum Builder {
    Null(usize),
    Bool(BooleanBuilder),
    Int(Int64Builder),
    Unsigned(UInt64Builder),
    Float(Float64Builder),
    /// The texts are checked all at once, at the end.
    Text(LargeBinaryBuilder),
    Temporal(Temporal, DataType, Int64Builder),
    Decimal(Exact, Decimal128Builder),
    List {
        field: FieldRef,
        items: Box<Builder>,
        ends: Vec<i64>,
        nulls: NullBufferBuilder,
    },
}

impl Builder {
    /// A builder with room for `rows` values.
    pub fn new(data_type: &DataType, rows: usize) -> Self {
        match data_type {
            DataType::Null => Self::Null(0),
            DataType::Boolean => Self::Bool(BooleanBuilder::with_capacity(rows)),
            DataType::Int64 => Self::Int(Int64Builder::with_capacity(rows)),
            DataType::UInt64 => Self::Unsigned(UInt64Builder::with_capacity(rows)),
            DataType::Float64 => Self::Float(Float64Builder::with_capacity(rows)),
            DataType::LargeList(field) => {
                let items = Box::new(Self::new(field.data_type(), 0));
                Self::List { field: field.clone(), items, ends: vec![0], nulls: NullBufferBuilder::new(0) }
            }
            other => match Exact::of(other) {
                Some(Exact::Temporal(temporal)) => {
                    Self::Temporal(temporal, other.clone(), Int64Builder::with_capacity(rows))
                }
                Some(exact) => {
                    Self::Decimal(exact, Decimal128Builder::with_capacity(rows).with_data_type(other.clone()))
                }
                None => Self::Text(LargeBinaryBuilder::with_capacity(rows, 0)),
            },
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Null(len) => *len,
            Self::Bool(builder) => builder.len(),
            Self::Int(builder) | Self::Temporal(.., builder) => builder.len(),
            Self::Unsigned(builder) => builder.len(),
            Self::Float(builder) => builder.len(),
            Self::Text(builder) => builder.len(),
            Self::Decimal(_, builder) => builder.len(),
            Self::List { nulls, .. } => nulls.len(),
        }
    }

    /// Adds nulls until it has `len` values.
    pub fn pad(&mut self, len: usize) {
        let missing = len - self.len();
        match self {
            Self::Null(len) => *len += missing,
            _ => (0..missing).for_each(|_| self.push(&Value::Null)),
        }
    }

    /// Adds these rows of a column, all at once where they have its type.
    pub fn extend(&mut self, column: &Column, rows: Range<usize>) {
        match (&mut *self, column.typed()) {
            (Self::Int(builder), Some(Typed::Ints(ints))) => builder.append_slice(&ints[rows]),
            (Self::Bool(builder), Some(Typed::Truths(truths))) => {
                truths[rows].iter().for_each(|&it| builder.append_option(it))
            }
            (Self::Float(builder), Some(Typed::Floats(floats))) => match &floats[rows] {
                floats if floats.iter().fold(true, |all, float| all & float.is_finite()) => {
                    builder.append_slice(floats)
                }
                floats => builder.extend(floats.iter().map(|&float| float.is_finite().then_some(float))),
            },
            (Self::Temporal(temporal, _, builder), _)
                if let Some((times, chosen)) = Times::within(column).filter(|(it, _)| it.temporal == *temporal) =>
            {
                builder.extend(chosen[rows].iter().map(|&row| times.get(row)));
            }
            (Self::Text(builder), _) if let Some(texts) = column.texts() => {
                builder.extend(rows.map(|row| texts.bytes(row)))
            }
            _ => {
                let values = column.view(rows.end);
                if !values.as_slice().is_some_and(|values| self.push_numbers(&values[rows.clone()])) {
                    rows.for_each(|row| self.push(&values[row]));
                }
            }
        }
    }

    /// Adds all of `values` at once if they are plain numbers of its type, and says whether they were.
    fn push_numbers(&mut self, values: &[Value]) -> bool {
        let int = |value: &Value| if let Value::Int(int) = *value { Some(int) } else { None };
        let float = |value: &Value| if let Value::Float(it) = *value { Some(it) } else { Some(int(value)? as f64) };
        match self {
            Self::Int(builder) => map_all(values.iter(), int).map(|ints| builder.append_slice(&ints)).is_some(),
            Self::Float(builder) => map_all(values.iter(), float).map(|floats| builder.append_slice(&floats)).is_some(),
            _ => false,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, value: &Value) {
        match (self, value) {
            (Self::Float(builder), _) => builder.append_option(value.as_number().map(Number::to_f64)),
            (Self::Int(builder), _) => builder.append_option(value.as_number().and_then(Number::to_int)),
            (Self::Text(builder), Value::Text(text)) => builder.append_value(text.as_bytes()),
            (Self::Bool(builder), Value::Bool(truth)) => builder.append_value(*truth),
            (builder, _) => builder.push_rare(value),
        }
    }

    fn push_rare(&mut self, value: &Value) {
        match (self, value) {
            (Self::Null(len), _) => *len += 1,
            (Self::Bool(builder), _) => builder.append_option((!value.is_null()).then(|| *value == Value::Bool(true))),
            (Self::Unsigned(builder), _) => builder.append_option(value.to_key().parse().ok()),
            (Self::Text(builder), Value::Null) => builder.append_null(),
            (Self::Text(builder), Value::Spelled(spelled)) => builder.append_value(spelled.text.as_bytes()),
            (Self::Text(builder), _) => builder.append_value(value.to_key().as_bytes()),
            (Self::Temporal(temporal, _, builder), _) => {
                builder.append_option(value.as_str().and_then(|text| temporal.count(text)))
            }
            (Self::Decimal(exact, builder), _) => builder.append_option(exact.units(value)),
            (Self::List { items, ends, nulls, .. }, _) => {
                if let Value::Array(values) = value {
                    values.iter().for_each(|value| items.push(value));
                }
                ends.push(items.len() as i64);
                nulls.append(!value.is_null());
            }
            (builder @ (Self::Int(_) | Self::Float(_)), _) => builder.push(value),
        }
    }

    /// The array so far. The builder starts anew.
    pub fn finish(&mut self) -> ArrayRef {
        match self {
            Self::Null(len) => Arc::new(NullArray::new(std::mem::take(len))),
            Self::Bool(builder) => Arc::new(builder.finish()),
            Self::Int(builder) => Arc::new(builder.finish()),
            Self::Unsigned(builder) => Arc::new(builder.finish()),
            Self::Float(builder) => Arc::new(builder.finish()),
            Self::Text(builder) => {
                Arc::new(LargeStringArray::try_from_binary(builder.finish()).expect("only texts were added"))
            }
            Self::Temporal(_, data_type, builder) => temporal(builder.finish(), data_type),
            Self::Decimal(_, builder) => Arc::new(builder.finish()),
            Self::List { field, items, ends, nulls } => {
                let offsets = OffsetBuffer::new(std::mem::replace(ends, vec![0]).into());
                Arc::new(LargeListArray::new(field.clone(), offsets, items.finish(), nulls.finish()))
            }
        }
    }
}

fn temporal(counts: Int64Array, data_type: &DataType) -> ArrayRef {
    if *data_type == DataType::Date32 {
        return Arc::new(counts.unary::<_, Date32Type>(|days| days as i32));
    }
    let data = counts.into_data().into_builder().data_type(data_type.clone()).build();
    make_array(data.expect("the other temporal types are 64-bit counts"))
}

/// The column `t`, from nanoseconds, in a type that [`TimeKind`](super::kind::TimeKind) has chosen.
pub(super) fn times(mut nanos: Vec<i64>, data_type: &DataType, zone: &TimeZone) -> ArrayRef {
    if let DataType::Timestamp(unit, _) = data_type {
        if *unit == TimeUnit::Microsecond {
            nanos.iter_mut().for_each(|time| *time /= 1000);
        }
        return temporal(nanos.into(), data_type);
    }
    let (mut builder, mut clock, mut room) = (Builder::new(data_type, nanos.len()), Rfc3339::new(zone), [0; _]);
    for time in nanos.into_iter().map(Time) {
        if *data_type == DataType::Float64 {
            builder.push(&time.to_value());
        } else {
            let len = clock.write(time, &mut room);
            builder.push(&Text::from_utf8(&room[..len]).into());
        }
    }
    builder.finish()
}
