//! Values as compact bytes, for files that last only as long as a run: `sort`'s, a Parquet writer's, and a worker's.
//!
//! JSON would not do: it is slower, and it loses the spelling of cells.

use std::slice::from_ref;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Keys, Object, Spelled, Text, Value, json_write};

const NULL: u8 = 0;
const BOOL: u8 = 1;
const INT: u8 = 2;
const FLOAT: u8 = 3;
const TEXT: u8 = 4;
const ARRAY: u8 = 5;
const OBJECT: u8 = 6;
const SPELLED: u8 = 7;

#[derive(Clone, Default)]
pub(crate) struct Encoder(pub Vec<u8>);

impl Encoder {
    #[inline]
    pub fn byte(&mut self, byte: u8) -> &mut Self {
        self.0.push(byte);
        self
    }

    #[inline]
    pub fn word(&mut self, word: u64) -> &mut Self {
        self.0.extend_from_slice(&word.to_le_bytes());
        self
    }

    #[cfg(feature = "parquet")]
    pub fn words(&mut self, words: impl ExactSizeIterator<Item = u64>) -> &mut Self {
        let start = self.0.len();
        self.0.resize(start + 8 * words.len(), 0);
        self.0[start..].as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        self
    }

    /// A length: one byte where that will do.
    #[inline]
    pub fn len(&mut self, len: usize) -> &mut Self {
        match u8::try_from(len) {
            Ok(small) if small < u8::MAX => self.byte(small),
            _ => self.byte(u8::MAX).word(len as u64),
        }
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.len(bytes.len()).0.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    /// [`Encoder::value`] for a text, or for `null`.
    #[inline]
    pub fn text_value(&mut self, text: Option<&[u8]>) -> &mut Self {
        match text {
            Some(text) => self.byte(TEXT).bytes(text),
            None => self.byte(NULL),
        }
    }

    pub fn texts(&mut self, texts: &[Text]) -> &mut Self {
        texts.iter().fold(self.len(texts.len()), |encoder, text| encoder.text(text))
    }

    #[inline(always)]
    pub fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Null => self.byte(NULL),
            Value::Bool(truth) => self.byte(BOOL).byte(u8::from(*truth)),
            Value::Int(int) => self.byte(INT).word(*int as u64),
            Value::Float(float) => self.byte(FLOAT).word(float.to_bits()),
            Value::Text(text) if let Some(padded) = text.padded() => {
                json_write::put(padded, text.len(), &mut self.byte(TEXT).len(text.len()).0);
                self
            }
            Value::Text(text) => self.byte(TEXT).text(text),
            Value::Array(values) => self.byte(ARRAY).len(values.len()).values(values),
            Value::Object(fields) => self.byte(OBJECT).texts(fields.keys()).values(fields.values()),
            Value::Spelled(spelled) => {
                self.byte(SPELLED).text(&spelled.text).byte(spelled.long.into()).values(from_ref(&spelled.value))
            }
        }
    }

    #[inline(never)]
    pub fn values(&mut self, values: &[Value]) -> &mut Self {
        for value in values {
            self.value(value);
        }
        self
    }
}

/// The lists of keys met so far, by their bytes, so that objects of one shape share theirs again.
pub(crate) type Shapes = HashMap<Box<[u8]>, Keys>;

/// Each method gives `None` where the bytes are not what an [`Encoder`] wrote.
pub(crate) struct Decoder<'a> {
    pub bytes: &'a [u8],
    pub shapes: &'a mut Shapes,
}

impl<'a> Decoder<'a> {
    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    #[inline]
    pub fn flag(&mut self) -> Option<bool> {
        Some(self.byte()? != 0)
    }

    #[inline]
    pub fn word(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes.split_off(..8)?.try_into().ok()?))
    }

    #[cfg(feature = "parquet")]
    pub fn words(&mut self, count: usize) -> Option<impl Iterator<Item = u64> + use<'a>> {
        Some(self.bytes.split_off(..8 * count)?.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)))
    }

    #[inline]
    pub fn len(&mut self) -> Option<usize> {
        match self.byte()? {
            u8::MAX => self.word()?.try_into().ok(),
            small => Some(small.into()),
        }
    }

    #[inline]
    pub fn slice(&mut self) -> Option<&'a [u8]> {
        let len = self.len()?;
        self.bytes.split_off(..len)
    }

    #[inline(always)]
    pub fn text(&mut self) -> Option<Text> {
        Text::from_utf8(self.slice()?)
    }

    pub fn many<T>(&mut self, len: usize, one: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut all = Vec::with_capacity(len.min(self.bytes.len()));
        for _ in 0..len {
            all.push(one(self)?);
        }
        Some(all)
    }

    pub fn list<T>(&mut self, one: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let len = self.len()?;
        self.many(len, one)
    }

    fn keys(&mut self) -> Option<Keys> {
        const KEPT: usize = 256;
        let start = self.bytes;
        (0..self.len()?).try_for_each(|_| self.slice().map(drop))?;
        let spelling = &start[..start.len() - self.bytes.len()];
        if let Some(keys) = self.shapes.get(spelling) {
            return Some(keys.clone());
        }
        self.bytes = start;
        let keys = Keys::new(self.list(Self::text)?);
        if self.shapes.len() == KEPT {
            self.shapes.clear();
        }
        self.shapes.insert(spelling.into(), keys.clone());
        Some(keys)
    }

    #[inline(always)]
    pub fn value(&mut self) -> Option<Value> {
        Some(match self.byte()? {
            NULL => Value::Null,
            BOOL => Value::Bool(self.flag()?),
            INT => Value::Int(self.word()? as i64),
            FLOAT => Value::Float(f64::from_bits(self.word()?)),
            TEXT => Value::Text(self.text()?),
            tag => self.shared_value(tag)?,
        })
    }

    #[inline(never)]
    fn shared_value(&mut self, tag: u8) -> Option<Value> {
        Some(match tag {
            ARRAY => self.list(Self::value)?.into(),
            OBJECT => {
                let keys = self.keys()?;
                let values = self.many(keys.len(), Self::value)?;
                Object::new(keys, values).into()
            }
            SPELLED => {
                Value::Spelled(Arc::new(Spelled { text: self.text()?, long: self.flag()?, value: self.value()? }))
            }
            _ => return None,
        })
    }
}
