//! Makes values of JSON that has been checked.

use foldhash::HashMap;

use super::lanes::byte;
use super::number::Numeral;
use super::scan::{Scanner, escape, plain_end};
use crate::data::{Keys, Object, Text, Value};

/// How many bytes of keys are remembered. Where keys are data, there is no end to them.
const REMEMBERED_BYTES: usize = 1 << 20;

const CHECKED: &str = "the scanner has checked this text";

/// Makes values of text that a [`Scanner`] has passed. Objects with the same keys share them.
#[derive(Default)]
pub(crate) struct Builder {
    /// The members of the arrays and objects that are open, innermost last.
    values: Vec<Value>,
    /// The keys of those objects, as they are spelled.
    spelled_keys: String,
    known: HashMap<Box<str>, Keys>,
    known_bytes: usize,
    unescaped: String,
}

impl Builder {
    /// The value that starts at `at`.
    #[inline(always)]
    pub(crate) fn value(&mut self, text: &str, at: usize) -> Value {
        self.read(text, at).0
    }

    #[inline(always)]
    fn read(&mut self, text: &str, at: usize) -> (Value, usize) {
        let first = byte(text.as_bytes(), at);
        if first == b'"' {
            let (string, end) = self.string(text, at);
            return (Value::Text(string), end);
        }
        if first <= b'9'
            && let Ok(numeral) = Numeral::scan(text.as_bytes(), at)
        {
            return (numeral.value(text), numeral.end);
        }
        // Truth is as good as random, so it is not branched on.
        if (first ^ b't').min(first ^ b'f') == 0 {
            return (Value::Bool(first == b't'), at + 4 + usize::from(first == b'f'));
        }
        self.read_other(text, at)
    }

    fn read_other(&mut self, text: &str, at: usize) -> (Value, usize) {
        let mut scanner = Scanner::new(text.as_bytes(), 0);
        let first_value = self.values.len();
        match scanner.byte(at) {
            b'[' => {
                let mut at = scanner.space(at + 1);
                while scanner.byte(at) != b']' {
                    at = scanner.space(self.push(text, at));
                    at = scanner.space(at + usize::from(scanner.byte(at) == b','));
                }
                (self.pop_values(first_value).into(), at + 1)
            }
            b'{' => {
                let first_key = self.spelled_keys.len();
                let mut joint = scanner.joint(at, true).expect(CHECKED);
                while let Some(key) = joint.key {
                    self.spelled_keys.push_str(&text[key]);
                    joint = scanner.joint(self.push(text, joint.end), false).expect(CHECKED);
                }
                (self.pop_object(first_key, first_value).into(), joint.end)
            }
            _ => (Value::Null, scanner.value(at).expect(CHECKED)),
        }
    }

    #[inline(always)]
    fn push(&mut self, text: &str, at: usize) -> usize {
        let (value, end) = self.read(text, at);
        self.values.push(value);
        end
    }

    fn pop_values(&mut self, first: usize) -> Vec<Value> {
        self.values.drain(first..).collect()
    }

    fn pop_object(&mut self, first_key: usize, first_value: usize) -> Object {
        let values = self.pop_values(first_value);
        let object = match self.known.get(&self.spelled_keys[first_key..]) {
            Some(keys) => Object::new(keys.clone(), values),
            None => self.new_shape(self.spelled_keys[first_key..].into(), values),
        };
        self.spelled_keys.truncate(first_key);
        object
    }

    fn new_shape(&mut self, spelled: Box<str>, values: Vec<Value>) -> Object {
        let (count, mut at, mut key) = (values.len(), 0, Text::default());
        let members = values.into_iter().map(|value| {
            (key, at) = self.string(&spelled, at);
            (key.clone(), value)
        });
        let object: Object = members.collect();
        if object.keys().len() == count && spelled.len() < REMEMBERED_BYTES {
            self.known_bytes += spelled.len();
            if self.known_bytes > REMEMBERED_BYTES {
                self.known.clear();
                self.known_bytes = spelled.len();
            }
            self.known.insert(spelled, object.keys().clone());
        }
        object
    }

    /// The string whose quote is at `at`, and its end.
    #[inline(always)]
    pub(super) fn string(&mut self, text: &str, at: usize) -> (Text, usize) {
        let stop = plain_end(text.as_bytes(), at + 1);
        if text.as_bytes()[stop] == b'"' {
            (Text::new(&text[at + 1..stop]), stop + 1)
        } else {
            self.unescape(text, at + 1)
        }
    }

    #[inline(never)]
    fn unescape(&mut self, text: &str, mut at: usize) -> (Text, usize) {
        self.unescaped.clear();
        loop {
            let stop = plain_end(text.as_bytes(), at);
            self.unescaped.push_str(&text[at..stop]);
            if text.as_bytes()[stop] == b'"' {
                return (Text::new(&self.unescaped), stop + 1);
            }
            let (character, end) = escape(text.as_bytes(), stop).expect(CHECKED);
            self.unescaped.push(character);
            at = end;
        }
    }
}
