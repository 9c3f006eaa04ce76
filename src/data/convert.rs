//! The language's conversions, comparisons and field access.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::{Number, Text, Value, json_write};
use crate::{Error, Result};

/// Texts that stand for no number, in any case.
const MISSING: [&str; 5] = ["", "NA", "N/A", "NaN", "null"];

impl Value {
    /// The value as a number, or `None` if it is missing.
    ///
    /// # Errors
    /// For an array, an object, or text that spells no number.
    #[inline(always)]
    pub fn to_number(&self) -> Result<Option<Number>> {
        match *self {
            Self::Float(float) => Ok(Some(Number::Float(float))),
            Self::Int(int) => Ok(Some(Number::Int(int))),
            Self::Null => Ok(None),
            Self::Bool(truth) => Ok(Some(Number::Int(truth.into()))),
            _ => self.other_to_number(),
        }
    }

    #[cold]
    fn other_to_number(&self) -> Result<Option<Number>> {
        self.convert_to_number().ok_or_else(|| self.unexpected("a number"))
    }

    /// [`Value::to_number`], as a float.
    #[inline(always)]
    pub fn to_f64(&self) -> Result<Option<f64>> {
        Ok(self.to_number()?.map(Number::to_f64))
    }

    /// [`Value::to_number`] without the cost of a message: `None` where that fails.
    pub(crate) fn convert_to_number(&self) -> Option<Option<Number>> {
        match self.plain() {
            Self::Null => Some(None),
            Self::Bool(truth) => Some(Some(Number::Int((*truth).into()))),
            Self::Text(text) => {
                let text = text.trim();
                let is = |word: &&str| text.eq_ignore_ascii_case(word);
                let truth = || ["false", "true"].iter().position(is).map(|truth| Number::Int(truth as i64));
                Number::parse(text).or_else(truth).map(Some).or_else(|| MISSING.iter().any(is).then_some(None))
            }
            other => other.as_number().map(Some),
        }
    }

    /// The value as a boolean: 0 and missing values are false.
    ///
    /// # Errors
    /// Where [`Value::to_number`] fails.
    #[inline(always)]
    pub fn to_bool(&self) -> Result<bool> {
        match *self {
            Self::Bool(truth) => Ok(truth),
            Self::Null => Ok(false),
            _ => self.other_to_bool(),
        }
    }

    fn other_to_bool(&self) -> Result<bool> {
        let number = self.convert_to_number().ok_or_else(|| self.unexpected("a boolean"))?;
        Ok(number.is_some_and(|number| number.to_f64() != 0.0))
    }

    /// The value as text, or `None` if it is `null`.
    ///
    /// # Errors
    /// For an array or an object.
    #[inline]
    pub fn to_text(&self) -> Result<Option<Cow<'_, Text>>> {
        match self {
            Self::Text(text) => Ok(Some(Cow::Borrowed(text))),
            Self::Null => Ok(None),
            Self::Array(_) | Self::Object(_) => Err(self.unexpected("text")),
            _ => Ok(Some(self.to_key())),
        }
    }

    /// The value as a key: text is itself, and anything else is its JSON.
    #[inline(always)]
    pub fn to_key(&self) -> Cow<'_, Text> {
        if let Self::Text(text) = self { Cow::Borrowed(text) } else { Cow::Owned(self.to_json_text()) }
    }

    fn to_json_text(&self) -> Text {
        match self {
            Self::Int(int) => itoa::Buffer::new().format(*int).into(),
            Self::Bool(truth) => if *truth { "true" } else { "false" }.into(),
            _ => {
                let mut json = Vec::with_capacity(128);
                json_write::value(self, &mut json);
                Text::from_utf8(&json).unwrap_or_default()
            }
        }
    }

    /// The language's `==`, under which text or a boolean beside a number is a number.
    #[inline(always)]
    pub fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Null, Self::Null) => true,
            (Self::Null, _) | (_, Self::Null) => false,
            _ => self == other || self.kind() != other.kind() && self.equals_as_number(other),
        }
    }

    fn equals_as_number(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(text), long) | (long, Self::Text(text)) if long.long_text() == Some(text) => true,
            _ => self.convert_to_number().flatten().is_some_and(|a| Some(a) == other.convert_to_number().flatten()),
        }
    }

    /// The language's ordering: two texts by code point, anything else as numbers. `None` if either is missing.
    ///
    /// # Errors
    /// Where [`Value::to_number`] fails.
    #[inline(always)]
    pub fn compare(&self, other: &Self) -> Result<Option<Ordering>> {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => Ok(Some(a.cmp(b))),
            _ => Ok(self.numbers(other)?.map(|(a, b)| a.cmp(&b))),
        }
    }

    /// Both operands as numbers, or `None` if either is missing.
    #[inline(always)]
    pub(crate) fn numbers(&self, other: &Self) -> Result<Option<(Number, Number)>> {
        match (self, other) {
            (&Self::Float(a), &Self::Float(b)) => Ok(Some((Number::Float(a), Number::Float(b)))),
            (&Self::Float(a), &Self::Int(b)) => Ok(Some((Number::Float(a), Number::Int(b)))),
            (&Self::Int(a), &Self::Float(b)) => Ok(Some((Number::Int(a), Number::Float(b)))),
            (&Self::Int(a), &Self::Int(b)) => Ok(Some((Number::Int(a), Number::Int(b)))),
            _ => self.others_to_numbers(other),
        }
    }

    #[cold]
    fn others_to_numbers(&self, other: &Self) -> Result<Option<(Number, Number)>> {
        if self.is_null() || other.is_null() {
            return Ok(None);
        }
        Ok(self.to_number()?.zip(other.to_number()?))
    }

    /// The field `name`; `null` if there is none, or if this is `null`.
    ///
    /// # Errors
    /// For anything but an object or `null`.
    #[inline]
    pub fn field(&self, name: &Text) -> Result<&Self> {
        match self {
            Self::Object(object) => Ok(object.get(name).unwrap_or(&Self::Null)),
            Self::Null => Ok(self),
            _ => Err(self.unexpected(&format!("an object with the field `{name}`"))),
        }
    }

    /// The data error for this value where `wanted`, such as `"a number"`, was expected.
    #[cold]
    pub fn unexpected(&self, wanted: &str) -> Error {
        Error::data(format_args!("expected {wanted}, but got {}", self.brief()))
    }
}
