//! One column of a batch as bytes, in bulk where all its cells have one type.

use arrow_array::Int64Array;
use jiff::tz::TimeZone;

use super::lexicon::{Coded, Lexicons, Words};
use super::stored::Times;
use super::temporal::Temporal;
use crate::data::packed::{Decoder, Encoder};
use crate::data::{Column, Compact, Size, Text, Texts, Typed, Value};

const VALUES: u8 = 0;
const FLOATS: u8 = 1;
const INTS: u8 = 2;
const TEXTS: u8 = 3;
const TIMES: u8 = 4;
const TRUTHS: u8 = 5;
const CODES: u8 = 6;

/// No time is stored as this.
const NO_TIME: i64 = i64::MIN;

/// Appends the first `rows` of a column. Gives their weight, which does not depend on the form that they are in.
pub(super) fn pack(
    (path, column): (&[Text], &Column),
    rows: usize,
    zone: &TimeZone,
    lexicons: &Lexicons,
    out: &mut Encoder,
) -> usize {
    let word = Size::WORD.bytes;
    if let Some((times, chosen)) = Times::within(column).filter(|(times, _)| times.zone == *zone) {
        let counts = chosen[..rows].iter().map(|&row| times.get(row));
        times.temporal.pack(out.byte(TIMES)).words(counts.clone().map(|count| count.unwrap_or(NO_TIME) as u64));
        return Times::LONGEST * counts.flatten().count();
    }
    match column.typed() {
        Some(Typed::Floats(floats)) => {
            out.byte(FLOATS).words(floats[..rows].iter().map(|float| float.to_bits()));
            word * floats[..rows].iter().filter(|float| float.is_finite()).count()
        }
        Some(Typed::Ints(ints)) => {
            out.byte(INTS).words(ints[..rows].iter().map(|&int| int as u64));
            word * rows
        }
        Some(Typed::Truths(truths)) => {
            out.byte(TRUTHS).0.extend(truths[..rows].iter().map(|truth| truth.map_or(2, u8::from)));
            word * truths[..rows].iter().flatten().count()
        }
        _ if let Some(Coded { lexicon, codes, weight }) = lexicons.code(path, column, rows, text_weight) => {
            out.byte(CODES).len(lexicon).0.extend(codes.iter().flat_map(|code| code.to_le_bytes()));
            weight
        }
        _ if let Some(texts) = column.to_texts(rows) => {
            let lengths = (0..rows).map(|row| texts.lines(row..row + 1).len());
            out.byte(TEXTS).words(lengths.clone().map(|len| len as u64)).bytes(texts.lines(0..rows));
            lengths.filter_map(|len| len.checked_sub(1)).map(text_weight).sum()
        }
        _ => {
            let values = column.view(rows);
            let values = (0..rows).map(|row| &values[row]);
            values.clone().fold(out.byte(VALUES), |out, value| out.value(value));
            let weight = |value: &Value| value.as_str().map_or(value.size().bytes, |text| text_weight(text.len()));
            values.filter(|value| !value.is_null()).map(weight).sum()
        }
    }
}

/// Any that could be a time weighs what a time does.
fn text_weight(len: usize) -> usize {
    len.max(Times::LONGEST)
}

/// Reads what [`pack`] wrote.
pub(super) fn unpack(bytes: &mut Decoder, rows: usize, zone: &TimeZone, lexicons: &[Words]) -> Option<Column> {
    Some(match bytes.byte()? {
        TIMES => {
            let temporal = Temporal::unpack(bytes)?;
            let counts = bytes.words(rows)?.map(|count| Some(count as i64).filter(|&count| count != NO_TIME));
            Times { temporal, counts: Int64Array::from_iter(counts), zone: zone.clone() }.into()
        }
        FLOATS => Compact::floats(Vec::from_iter(bytes.words(rows)?.map(f64::from_bits))).into(),
        INTS => Compact::ints(Vec::from_iter(bytes.words(rows)?.map(|word| word as i64))).into(),
        TRUTHS => {
            Typed::Truths(bytes.bytes.split_off(..rows)?.iter().map(|&it| (it < 2).then_some(it == 1)).collect()).into()
        }
        CODES => {
            let values = lexicons.get(bytes.len()?)?.values.clone();
            let codes = bytes.bytes.split_off(..2 * rows)?.as_chunks().0.iter();
            Typed::Codes(codes.map(|&code| u16::from_le_bytes(code).into()).collect(), values).into()
        }
        TEXTS => {
            let lengths = bytes.words(rows)?.map(|len| len as usize);
            Typed::Texts(Texts::from_lines(bytes.slice()?, lengths)?).into()
        }
        _ => bytes.many(rows, Decoder::value)?.into(),
    })
}
