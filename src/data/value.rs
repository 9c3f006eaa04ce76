//! The data of a datapoint.

use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::{Array, Number, Object, Size, Text, Types, json_write};

/// Any JSON value. Cloning is cheap: texts, arrays and objects are shared.
///
/// `==` compares content: `1` equals `1.0`, and the order of keys does not count. `Display` gives JSON.
#[derive(Default)]
pub enum Value {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An exact integer.
    Int(i64),
    /// A finite float. `Value::from` turns the others into `Null`.
    Float(f64),
    /// Text.
    Text(Text),
    /// An array.
    Array(Array),
    /// An object, in the order of its keys.
    Object(Object),
    /// A number or boolean that is written out as it was read. [`Value::plain`] sees through it.
    Spelled(Arc<Spelled>),
}

/// A value together with its spelling in the input.
#[derive(Debug)]
pub struct Spelled {
    /// What scripts compute with: an `Int`, a `Float` or a `Bool`, or `Null` for a number beyond every float.
    pub value: Value,
    /// The spelling.
    pub text: Text,
    /// Whether `text` is a JSON number that `value` only comes close to. If not, it is a table's cell (`2.50`, `1,5`,
    /// `TRUE`), and only matters to another table.
    pub long: bool,
}

impl Value {
    /// A JSON number with more digits than an `Int` or a `Float` keeps.
    pub fn long_number(text: &str, nearest: f64) -> Self {
        Self::Spelled(Arc::new(Spelled { value: nearest.into(), text: text.into(), long: true }))
    }

    /// The value without its spelling: never a `Spelled`.
    #[inline]
    pub fn plain(&self) -> &Self {
        match self {
            Self::Spelled(spelled) => &spelled.value,
            plain => plain,
        }
    }

    /// Whether it is `null`.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The text, if it is one. [`Value::to_text`] also converts.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The number, if it is one. [`Value::to_number`] also converts.
    #[inline]
    pub fn as_number(&self) -> Option<Number> {
        match *self.plain() {
            Self::Int(int) => Some(Number::Int(int)),
            Self::Float(float) => Some(Number::Float(float)),
            _ => None,
        }
    }

    /// Its JSON type.
    #[inline(always)]
    pub fn kind(&self) -> Types {
        match self {
            Self::Null => Types::NULL,
            Self::Bool(_) => Types::BOOLEAN,
            Self::Int(_) | Self::Float(_) => Types::NUMBER,
            Self::Text(_) => Types::STRING,
            Self::Array(_) => Types::ARRAY,
            Self::Object(_) => Types::OBJECT,
            Self::Spelled(spelled) if matches!(spelled.value, Self::Bool(_)) => Types::BOOLEAN,
            Self::Spelled(_) => Types::NUMBER,
        }
    }

    /// How large and deep it is. This takes constant time.
    #[inline(always)]
    pub fn size(&self) -> Size {
        if self.is_inline() { Size::WORD } else { self.shared_size() }
    }

    fn shared_size(&self) -> Size {
        match self {
            Self::Array(array) => array.size(),
            Self::Object(object) => object.size(),
            Self::Text(text) => Size { bytes: text.len(), depth: 0 },
            Self::Spelled(spelled) => Size { bytes: spelled.text.len(), depth: 0 },
            _ => Size::WORD,
        }
    }

    /// Its JSON, cut to a length that suits a message.
    pub fn brief(&self) -> String {
        const SHOWN: usize = 120;
        let mut json = self.to_string();
        if json.len() > SHOWN {
            json.replace_range(json.floor_char_boundary(SHOWN).., "…");
        }
        json
    }

    /// Whether it owns nothing beyond its two words.
    #[inline(always)]
    pub(super) fn is_inline(&self) -> bool {
        const fn bit(value: Value) -> u64 {
            let bit = 1 << value.last_byte();
            std::mem::forget(value);
            bit
        }
        const SHORT_TEXTS: u64 = 0xffff;
        const SCALARS: u64 = bit(Value::Null) | bit(Value::Bool(true)) | bit(Value::Int(0)) | bit(Value::Float(0.0));
        const { assert!(SCALARS.count_ones() == 4 && SCALARS & SHORT_TEXTS == 0) };
        (SHORT_TEXTS | SCALARS) >> self.last_byte() & 1 == 1
    }

    /// The length of a short text, and otherwise the tag. A `match` takes three times as long to sort these out.
    #[inline(always)]
    const fn last_byte(&self) -> u8 {
        const { assert!(size_of::<Self>() == 16) };
        // SAFETY: a short text fills all 16 bytes, and only its last has values to spare, so every tag is there.
        unsafe { std::ptr::from_ref(self).cast::<u8>().add(15).read() }
    }

    /// `*self = value`, for hot loops. As `value` need not be dropped if a panic unwinds, it can be written straight from
    /// registers; otherwise it is built on the stack and read back before its stores have settled, which costs 5 ns.
    #[inline(always)]
    pub(crate) fn set(&mut self, value: Self) {
        let value = ManuallyDrop::new(value);
        if !self.is_inline() {
            drop(std::mem::take(self));
        }
        std::mem::forget(std::mem::replace(self, ManuallyDrop::into_inner(value)));
    }

    /// `values.push(self)`, in the manner of [`Value::set`].
    #[inline(always)]
    pub(crate) fn push_to(self, values: &mut Vec<Self>) {
        let value = ManuallyDrop::new(self);
        values.extend(std::iter::once_with(Self::default));
        if let Some(slot) = values.last_mut() {
            std::mem::forget(std::mem::replace(slot, ManuallyDrop::into_inner(value)));
        }
    }

    #[inline(never)]
    fn clone_shared(&self) -> Self {
        match self {
            Self::Text(text) => Self::Text(text.clone()),
            Self::Array(array) => Self::Array(array.clone()),
            Self::Object(object) => Self::Object(object.clone()),
            Self::Spelled(spelled) => Self::Spelled(spelled.clone()),
            inline => inline.clone(),
        }
    }

    pub(super) fn long_text(&self) -> Option<&Text> {
        match self {
            Self::Spelled(spelled) if spelled.long => Some(&spelled.text),
            _ => None,
        }
    }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        // SAFETY: an inline value owns nothing, so its bits are a copy. The derived clone jumps on the tag, and takes
        // three times as long.
        if self.is_inline() { unsafe { std::ptr::read(self) } } else { self.clone_shared() }
    }
}

impl PartialEq for Value {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            _ => self.has_content_of(other),
        }
    }
}

impl Value {
    fn has_content_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => a == b,
            (Self::Spelled(_), _) | (_, Self::Spelled(_)) => spelled_equal(self, other),
            _ => self.as_number().is_some_and(|a| Some(a) == other.as_number()),
        }
    }
}

/// Two long identifiers may well share their nearest float, so their digits decide.
#[cold]
fn spelled_equal(a: &Value, b: &Value) -> bool {
    let whole = |text: &Text| !text.contains(['.', 'e', 'E']);
    match (a.long_text(), b.long_text()) {
        (Some(a), Some(b)) if whole(a) && whole(b) => a == b,
        _ => a.plain() == b.plain(),
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut json = Vec::new();
        json_write::value(self, &mut json);
        f.pad(&String::from_utf8_lossy(&json))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! value_from {
    ($($from:ty => |$it:ident| $value:expr,)*) => {$(
        impl From<$from> for Value {
            #[inline(always)]
            fn from($it: $from) -> Self {
                $value
            }
        }
    )*};
}

value_from! {
    bool => |it| Self::Bool(it),
    i32 => |it| Self::Int(it.into()),
    i64 => |it| Self::Int(it),
    u64 => |it| i64::try_from(it).map_or_else(|_| Self::long_number(&it.to_string(), it as f64), Self::Int),
    usize => |it| Self::from(it as u64),
    f64 => |it| if it.is_finite() { Self::Float(it) } else { Self::Null },
    Number => |it| match it {
        Number::Int(int) => Self::Int(int),
        Number::Float(float) => float.into(),
    },
    &str => |it| Self::Text(it.into()),
    String => |it| Self::Text(it.into()),
    Text => |it| Self::Text(it),
    Array => |it| Self::Array(it),
    Vec<Value> => |it| Self::Array(it.into()),
    Object => |it| Self::Object(it),
    serde_json::Value => |it| Self::from(&it),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline(always)]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(n) => n.as_i64().map(Self::Int).or(n.as_u64().map(Self::from)).unwrap_or(n.as_f64().into()),
            Json::String(text) => text.as_str().into(),
            Json::Array(values) => Self::Array(values.iter().map(Self::from).collect()),
            Json::Object(fields) => Self::Object(fields.iter().map(|(k, v)| (Text::new(k), v.into())).collect()),
        }
    }
}

/// A number beyond `u64` becomes the nearest float, as serde_json has nothing longer.
impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Int(int) => (*int).into(),
            Value::Float(float) => Number::Float(*float).to_int().map_or((*float).into(), Self::from),
            Value::Text(text) => text.as_str().into(),
            Value::Array(values) => values.iter().map(Self::from).collect(),
            Value::Object(fields) => fields.iter().map(|(key, value)| (key.as_str(), Self::from(value))).collect(),
            Value::Spelled(spelled) => spelled.text.parse::<u64>().map_or_else(|_| (&spelled.value).into(), Self::from),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_and_its_result_fit_two_words() {
        assert_eq!(size_of::<super::Value>(), 16);
        assert_eq!(size_of::<crate::Result<super::Value>>(), 16);
    }
}
