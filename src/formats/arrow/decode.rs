//! Arrow arrays as values.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayAccessor, ArrayRef, GenericListArray, OffsetSizeTrait, PrimitiveArray, RecordBatch};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType, TimeUnit};
use jiff::tz::TimeZone;

use super::dictionary::Dictionary;
use super::stored::deferred;
use super::temporal::{Temporal, nanos_in};
use crate::data::{Column, Compact, Fields, Keys, Object, Text, Time, Typed, Value};
use crate::formats::read::Chunk;
use crate::{Error, Result};

/// Decodes the parts of record batches that a script needs.
pub(super) struct Decoder {
    fields: Fields,
    /// `fields` and the time field.
    pub with_time: Fields,
    time: Option<Vec<Text>>,
    zone: TimeZone,
    /// The keys of the last chunk. Shared keys let the engine skip comparing them.
    keys: Keys,
    /// By column.
    dictionaries: Vec<Dictionary>,
}

impl Decoder {
    pub fn new(fields: &Fields, time: Option<&[Text]>, zone: &TimeZone) -> Self {
        let mut with_time = fields.clone();
        time.iter().for_each(|path| with_time.entry(path).whole = true);
        let (keys, dictionaries) = Default::default();
        Self { fields: fields.clone(), with_time, time: time.map(Vec::from), zone: zone.clone(), keys, dictionaries }
    }

    pub fn chunk(&mut self, batch: &RecordBatch) -> Result<Chunk> {
        let (times, rows) = (self.times(batch), Rows::First(batch.num_rows()));
        let fields = if times.is_some() { &self.fields } else { &self.with_time };
        self.dictionaries.resize(batch.num_columns(), Dictionary::default());
        let (names, columns) = members(batch.schema_ref().fields(), fields, |at, fields| {
            let array = batch.column(at);
            self.dictionaries[at].decode(array).map_or_else(|| column(array, &rows, fields, &self.zone), Ok)
        })?;
        if *self.keys != names {
            self.keys = Keys::new(names);
        }
        let (times, local) = times.unzip();
        Ok(Chunk {
            len: rows.len(),
            data: Column::records(self.keys.clone(), columns),
            times,
            local: local == Some(true),
        })
    }

    /// Times that are null or out of range are left to the reader, which knows what to say about them.
    fn times(&self, batch: &RecordBatch) -> Option<(Vec<Time>, bool)> {
        let complete = |array: &&ArrayRef| array.null_count() == 0;
        let (top, nested) = self.time.as_ref()?.split_first()?;
        let mut array = batch.column_by_name(top).filter(complete)?;
        for name in nested {
            array = array.as_struct_opt()?.column_by_name(name).filter(complete)?;
        }
        let temporal = Temporal::of(array.data_type())?;
        Some((temporal.times(Temporal::counts(array).values())?, temporal.is_local()))
    }
}

/// Some rows of an array.
enum Rows {
    First(usize),
    /// What a dictionary's keys point at.
    Picked(Vec<Option<usize>>),
}

impl Rows {
    fn len(&self) -> usize {
        match self {
            Self::First(rows) => *rows,
            Self::Picked(rows) => rows.len(),
        }
    }

    /// `value` of each row that is not null.
    #[inline]
    fn map(&self, array: &dyn Array, mut value: impl FnMut(usize) -> Value) -> Vec<Value> {
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        let mut checked = |row| if nulls.is_some_and(|nulls| nulls.is_null(row)) { Value::Null } else { value(row) };
        match self {
            Self::First(rows) => (0..*rows).map(checked).collect(),
            Self::Picked(rows) => rows.iter().map(|row| row.map_or(Value::Null, &mut checked)).collect(),
        }
    }

    fn try_map(&self, array: &dyn Array, mut value: impl FnMut(usize) -> Result<Value>) -> Result<Vec<Value>> {
        let mut failure = None;
        let values =
            self.map(array, |row| value(row).map_err(|error| failure.get_or_insert(error)).unwrap_or_default());
        failure.map_or(Ok(values), Err)
    }

    fn each<A: ArrayAccessor>(&self, array: A, value: impl Fn(A::Item) -> Value) -> Vec<Value> {
        self.map(&array, |row| value(array.value(row)))
    }

    fn numbers<T: ArrowPrimitiveType>(&self, array: &dyn Array, value: impl Fn(T::Native) -> Value) -> Vec<Value> {
        let numbers = array.as_primitive::<T>().values();
        match self {
            Self::First(rows) if array.null_count() == 0 => numbers[..*rows].iter().map(|&it| value(it)).collect(),
            _ => self.map(array, |row| value(numbers[row])),
        }
    }

    fn ints<T: ArrowPrimitiveType<Native: Into<i64>>>(&self, array: &dyn Array) -> Vec<Value> {
        self.numbers::<T>(array, |int| Value::Int(int.into()))
    }

    fn decimals<T: DecimalType>(&self, array: &dyn Array) -> Vec<Value> {
        let array: &PrimitiveArray<T> = array.as_primitive();
        self.map(array, |row| decimal(array, row))
    }
}

/// The wanted members of a struct, given how to decode parts of the one at a position.
fn members(
    schema: &arrow_schema::Fields,
    fields: &Fields,
    mut decode: impl FnMut(usize, &Fields) -> Result<Column>,
) -> Result<(Vec<Text>, Vec<Column>)> {
    let (mut names, mut columns) = (Vec::new(), Vec::new());
    for (at, field) in schema.iter().enumerate() {
        let Some(wanted) = (if fields.whole { Some(fields) } else { fields.get(field.name()) }) else { continue };
        let column = decode(at, wanted);
        columns.push(column.map_err(|error| error.with_context(format_args!("the column `{}`", field.name())))?);
        names.push(Text::new(field.name()));
    }
    Ok((names, columns))
}

fn column(array: &dyn Array, rows: &Rows, fields: &Fields, zone: &TimeZone) -> Result<Column> {
    let is_complete = matches!(rows, Rows::First(_)) && array.null_count() == 0;
    let array = match array.data_type() {
        DataType::Float64 if is_complete => {
            return Ok(Compact::floats(array.as_primitive::<Float64Type>().values().clone()).into());
        }
        DataType::Float64 if let (Rows::First(_), Some(nulls)) = (rows, array.nulls()) => {
            let mut floats = array.as_primitive::<Float64Type>().values().to_vec();
            (!nulls.inner()).set_indices().for_each(|row| floats[row] = f64::NAN);
            return Ok(Compact::floats(floats).into());
        }
        DataType::Boolean if let Rows::First(_) = rows => {
            let mut truths = Vec::from_iter(array.as_boolean().values().iter().map(Some));
            array.nulls().iter().for_each(|nulls| (!nulls.inner()).set_indices().for_each(|row| truths[row] = None));
            return Ok(Typed::Truths(truths).into());
        }
        DataType::Int64 if is_complete => {
            return Ok(Compact::ints(array.as_primitive::<Int64Type>().values().clone()).into());
        }
        DataType::Struct(_) => array.as_struct(),
        _ if let (Rows::First(_), Some(texts)) = (rows, deferred(array, zone)) => return Ok(texts),
        _ => return values(array, rows, zone).map(Column::from),
    };
    let (names, columns) = members(array.fields(), fields, |at, fields| column(array.column(at), rows, fields, zone))?;
    let records = Column::records(Keys::new(names), columns);
    if is_complete {
        return Ok(records);
    }
    let present = rows.map(array, |_| true.into()).into_iter().enumerate();
    Ok(present
        .map(|(at, present)| if present.is_null() { present } else { records.get(at) })
        .collect::<Vec<_>>()
        .into())
}

/// The values of some rows. Instants are shown in `zone`.
fn values(array: &dyn Array, rows: &Rows, zone: &TimeZone) -> Result<Vec<Value>> {
    if let Some(temporal) = Temporal::of(array.data_type()) {
        let (counts, mut print) = (Temporal::counts(array), temporal.printer(zone));
        return rows.try_map(array, |row| print(counts.value(row)));
    }
    Ok(match array.data_type() {
        DataType::Null => rows.map(array, |_| Value::Null),
        DataType::Boolean => {
            let bits = array.as_boolean().values();
            rows.map(array, |row| Value::Bool(bits.value(row)))
        }
        DataType::Int8 => rows.ints::<Int8Type>(array),
        DataType::Int16 => rows.ints::<Int16Type>(array),
        DataType::Int32 => rows.ints::<Int32Type>(array),
        DataType::Int64 => rows.ints::<Int64Type>(array),
        DataType::UInt8 => rows.ints::<UInt8Type>(array),
        DataType::UInt16 => rows.ints::<UInt16Type>(array),
        DataType::UInt32 => rows.ints::<UInt32Type>(array),
        DataType::UInt64 => rows.numbers::<UInt64Type>(array, Value::from),
        DataType::Float16 => rows.numbers::<Float16Type>(array, |half| half.to_f64().into()),
        DataType::Float32 => rows.numbers::<Float32Type>(array, single),
        DataType::Float64 => rows.numbers::<Float64Type>(array, Value::from),
        DataType::Decimal32(..) => rows.decimals::<Decimal32Type>(array),
        DataType::Decimal64(..) => rows.decimals::<Decimal64Type>(array),
        DataType::Decimal128(..) => rows.decimals::<Decimal128Type>(array),
        DataType::Decimal256(..) => rows.decimals::<Decimal256Type>(array),
        DataType::Utf8 => rows.each(array.as_string::<i32>(), Value::from),
        DataType::LargeUtf8 => rows.each(array.as_string::<i64>(), Value::from),
        DataType::Utf8View => rows.each(array.as_string_view(), Value::from),
        DataType::Binary => rows.each(array.as_binary::<i32>(), binary),
        DataType::LargeBinary => rows.each(array.as_binary::<i64>(), binary),
        DataType::BinaryView => rows.each(array.as_binary_view(), binary),
        DataType::FixedSizeBinary(16) => rows.each(array.as_fixed_size_binary(), uuid),
        DataType::FixedSizeBinary(_) => rows.each(array.as_fixed_size_binary(), binary),
        DataType::Duration(unit @ TimeUnit::Second) => {
            rows.numbers::<DurationSecondType>(array, |it| seconds(it, unit))
        }
        DataType::Duration(unit @ TimeUnit::Millisecond) => {
            rows.numbers::<DurationMillisecondType>(array, |it| seconds(it, unit))
        }
        DataType::Duration(unit @ TimeUnit::Microsecond) => {
            rows.numbers::<DurationMicrosecondType>(array, |it| seconds(it, unit))
        }
        DataType::Duration(unit) => rows.numbers::<DurationNanosecondType>(array, |it| seconds(it, unit)),
        DataType::Time32(unit @ TimeUnit::Second) => {
            rows.numbers::<Time32SecondType>(array, |it| of_day(it.into(), unit))
        }
        DataType::Time32(unit) => rows.numbers::<Time32MillisecondType>(array, |it| of_day(it.into(), unit)),
        DataType::Time64(unit @ TimeUnit::Microsecond) => {
            rows.numbers::<Time64MicrosecondType>(array, |it| of_day(it, unit))
        }
        DataType::Time64(unit) => rows.numbers::<Time64NanosecondType>(array, |it| of_day(it, unit)),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let place = |key: &Value| key.as_number()?.to_int()?.try_into().ok();
            let places = values(dictionary.keys(), rows, zone)?.iter().map(place).collect();
            values(dictionary.values(), &Rows::Picked(places), zone)?
        }
        DataType::Struct(_) => column(array, rows, &Fields::all(), zone)?.into_values(rows.len()),
        DataType::List(_) => lists(array.as_list::<i32>(), rows, zone)?,
        DataType::LargeList(_) => lists(array.as_list::<i64>(), rows, zone)?,
        DataType::FixedSizeList(..) => {
            let lists = array.as_fixed_size_list();
            rows.try_map(array, |row| all(&lists.value(row), zone).map(Value::from))?
        }
        DataType::Map(..) => rows.try_map(array, |row| {
            let entries = array.as_map().value(row);
            let keys = all(entries.column(0), zone)?.into_iter().map(|key| key.to_key().into_owned());
            Ok(keys.zip(all(entries.column(1), zone)?).collect::<Object>().into())
        })?,
        other => {
            return Err(Error::data(format_args!("its type, {other}, cannot be read"))
                .with_hint("name the fields that are needed in the script: `{a: .a, b: .b}`"));
        }
    })
}

/// The values of all rows.
pub(super) fn all(array: &dyn Array, zone: &TimeZone) -> Result<Vec<Value>> {
    values(array, &Rows::First(array.len()), zone)
}

fn lists<O: OffsetSizeTrait>(lists: &GenericListArray<O>, rows: &Rows, zone: &TimeZone) -> Result<Vec<Value>> {
    rows.try_map(lists, |row| all(&lists.value(row), zone).map(Value::from))
}

/// A single-precision float as the decimal that it prints as: 0.1, not 0.10000000149011612.
fn single(float: f32) -> Value {
    fast_float2::parse::<f64, _>(zmij::Buffer::new().format(float)).ok().into()
}

fn decimal<T: DecimalType>(array: &PrimitiveArray<T>, row: usize) -> Value {
    match (array.value(row).to_i64(), array.scale()) {
        (Some(units), 0) => Value::Int(units),
        // Both are exact floats, so their quotient is the nearest one, and it prints as these 15 digits.
        (Some(units), scale @ 1..=18) if units.unsigned_abs() < 10u64.pow(15) => {
            Value::Float(units as f64 / 10i64.pow(scale as u32) as f64)
        }
        (_, scale) => {
            let digits = array.value_as_string(row);
            Value::from_cell(if scale > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits })
        }
    }
}

fn seconds(count: i64, unit: &TimeUnit) -> Value {
    let in_second = Time::SECOND / nanos_in(unit);
    if count % in_second == 0 { Value::Int(count / in_second) } else { Value::Float(count as f64 / in_second as f64) }
}

fn of_day(count: i64, unit: &TimeUnit) -> Value {
    let since_midnight = jiff::SignedDuration::from_nanos(count.saturating_mul(nanos_in(unit)));
    jiff::civil::Time::MIN.saturating_add(since_midnight).to_string().into()
}

/// Older writers store text as plain bytes. Other bytes are shown as PostgreSQL does.
fn binary(bytes: &[u8]) -> Value {
    str::from_utf8(bytes).map_or_else(|_| format!("\\x{}", hex(bytes)).into(), Value::from)
}

fn uuid(bytes: &[u8]) -> Value {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-").into()
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}
