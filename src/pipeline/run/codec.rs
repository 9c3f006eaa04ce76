//! Events and values as bytes. JSON would not do: it loses the spelling of cells, and that `2.0` is a float.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::event::{Event, Tally};
use crate::data::{Keys, Object, Origin, Spelled, Text};
use crate::pipeline::rows::{End, Mark, Rows, Tag};
use crate::{Error, ErrorKind, Time, Value};

const ENDS: [End; 3] = [End::Nothing, End::Partition, End::Stream];
const KINDS: [ErrorKind; 5] =
    [ErrorKind::Script, ErrorKind::Data, ErrorKind::Io, ErrorKind::ClosedPipe, ErrorKind::Interrupted];

#[derive(Default)]
pub struct Encoder(pub Vec<u8>);

impl Encoder {
    fn byte(&mut self, byte: u8) -> &mut Self {
        self.0.push(byte);
        self
    }

    fn word(&mut self, word: u64) -> &mut Self {
        self.0.extend_from_slice(&word.to_le_bytes());
        self
    }

    /// A length: one byte where that will do.
    fn len(&mut self, len: usize) -> &mut Self {
        match u8::try_from(len) {
            Ok(small) if small < u8::MAX => self.byte(small),
            _ => self.byte(u8::MAX).word(len as u64),
        }
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.len(text.len()).0.extend_from_slice(text.as_bytes());
        self
    }

    fn texts(&mut self, texts: &[Text]) -> &mut Self {
        texts.iter().fold(self.len(texts.len()), |encoder, text| encoder.text(text))
    }

    pub fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Null => self.byte(0),
            Value::Bool(truth) => self.byte(1).byte(u8::from(*truth)),
            Value::Int(int) => self.byte(2).word(*int as u64),
            Value::Float(float) => self.byte(3).word(float.to_bits()),
            Value::Text(text) => self.byte(4).text(text),
            Value::Array(values) => values.iter().fold(self.byte(5).len(values.len()), Self::value),
            Value::Object(fields) => fields.values().iter().fold(self.byte(6).texts(fields.keys()), Self::value),
            Value::Spelled(spelled) => self.byte(7).value(&spelled.value).text(&spelled.text).byte(spelled.long.into()),
        }
    }

    fn rows(&mut self, rows: &Rows) -> &mut Self {
        let Mark { settled, end, partition, timed, time_fields, fields } = &rows.mark;
        self.word(*settled).byte(*end as u8).text(partition).byte(u8::from(*timed)).texts(time_fields).texts(fields);
        rows.iter().fold(self.len(rows.len()), |encoder, (tag, time, value)| {
            encoder.word(tag.id).word(tag.origin.0).text(&tag.name).byte(tag.numbered.into());
            encoder.word(time.0 as u64).value(&value)
        })
    }

    pub fn event(&mut self, event: &Event) -> &mut Self {
        match event {
            Event::Rows(dataset, rows) => self.byte(0).len(*dataset).rows(rows),
            Event::Keys(dataset, keys) => self.byte(1).len(*dataset).texts(keys),
            Event::Rejected(section, line) => self.byte(2).len(*section).text(line),
            Event::Tally(step, Tally { items_in, items_out, time, seen }) => {
                self.byte(3).len(*step).word(*items_in).word(*items_out).word(time.as_nanos() as u64).word(*seen)
            }
            Event::Warning(text) => self.byte(4).text(text),
            Event::Done(count) => self.byte(5).word(*count),
            Event::Failed(error) => {
                let kind = KINDS.iter().position(|&kind| kind == error.kind()).unwrap_or_default();
                self.byte(6).len(kind).text(&error.to_string())
            }
        }
    }
}

/// The lists of keys met so far, by their bytes, so that objects of one shape share theirs again.
pub type Shapes = HashMap<Box<[u8]>, Keys>;

/// Each method gives `None` where the bytes are not what an [`Encoder`] wrote.
pub struct Decoder<'a> {
    pub bytes: &'a [u8],
    pub shapes: &'a mut Shapes,
}

impl<'a> Decoder<'a> {
    fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    fn flag(&mut self) -> Option<bool> {
        Some(self.byte()? != 0)
    }

    fn word(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes.split_off(..8)?.try_into().ok()?))
    }

    fn len(&mut self) -> Option<usize> {
        match self.byte()? {
            u8::MAX => self.word()?.try_into().ok(),
            small => Some(small.into()),
        }
    }

    fn slice(&mut self) -> Option<&'a [u8]> {
        let len = self.len()?;
        self.bytes.split_off(..len)
    }

    pub fn text(&mut self) -> Option<Text> {
        Some(simdutf8::basic::from_utf8(self.slice()?).ok()?.into())
    }

    fn many<T>(&mut self, len: usize, one: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut all = Vec::with_capacity(len.min(self.bytes.len()));
        for _ in 0..len {
            all.push(one(self)?);
        }
        Some(all)
    }

    fn list<T>(&mut self, one: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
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

    pub fn value(&mut self) -> Option<Value> {
        Some(match self.byte()? {
            0 => Value::Null,
            1 => Value::Bool(self.flag()?),
            2 => Value::Int(self.word()? as i64),
            3 => Value::Float(f64::from_bits(self.word()?)),
            4 => Value::Text(self.text()?),
            5 => self.list(Self::value)?.into(),
            6 => {
                let keys = self.keys()?;
                let values = self.many(keys.len(), Self::value)?;
                Object::new(keys, values).into()
            }
            7 => Value::Spelled(Arc::new(Spelled { value: self.value()?, text: self.text()?, long: self.flag()? })),
            _ => return None,
        })
    }

    fn rows(&mut self) -> Option<Rows> {
        let mark = Mark {
            settled: self.word()?,
            end: *ENDS.get(self.len()?)?,
            partition: self.text()?,
            timed: self.flag()?,
            time_fields: self.list(Self::text)?,
            fields: self.list(Self::text)?,
        };
        let row = |this: &mut Self| {
            let tag =
                Tag { id: this.word()?, origin: Origin(this.word()?), name: this.text()?, numbered: this.flag()? };
            Some((tag, Time(this.word()? as i64), this.value()?))
        };
        Some(mark.rows(self.list(row)?))
    }

    pub fn event(&mut self) -> Option<Event> {
        Some(match self.byte()? {
            0 => Event::Rows(self.len()?, self.rows()?),
            1 => Event::Keys(self.len()?, self.list(Self::text)?),
            2 => Event::Rejected(self.len()?, self.text()?),
            3 => {
                let (step, items_in, items_out) = (self.len()?, self.word()?, self.word()?);
                let (time, seen) = (Duration::from_nanos(self.word()?), self.word()?);
                Event::Tally(step, Tally { items_in, items_out, time, seen })
            }
            4 => Event::Warning(self.text()?),
            5 => Event::Done(self.word()?),
            6 => Event::Failed(Error::new(*KINDS.get(self.len()?)?, self.text()?)),
            _ => return None,
        })
    }
}
