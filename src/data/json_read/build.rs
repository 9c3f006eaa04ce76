//! Makes values of JSON that has been checked.

use std::ops::Range;

use foldhash::HashMap;

use super::lanes::{self, part, window};
use super::number;
use super::scan::{Scanner, escape, plain_end, short_len};
use super::{Extent, deeper};
use crate::data::cells::{Decimal, Decimals, Notation};
use crate::data::{Column, Keys, Object, Text, Texts, Typed, Value};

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
    pub(crate) fn value(&mut self, text: &str, at: usize) -> Value {
        self.read(text, at, 0).0
    }

    /// The values in `cells`.
    pub(super) fn column(&mut self, text: &str, cells: &[Extent]) -> Column {
        if let Some(texts) = self.texts(text, cells) {
            return Typed::Texts(texts).into();
        }
        InJson(text).column(
            cells,
            #[inline(always)]
            |row, slot| self.store(text, cells[row], slot),
        )
    }

    /// The strings in `cells`, if they hold nothing else but `null` and are worth keeping together.
    fn texts(&mut self, text: &str, cells: &[Extent]) -> Option<Texts> {
        let first = |cell: &Extent| if cell.is_empty() { b'n' } else { text.as_bytes()[cell.range().start] };
        let is_text = |cell: &Extent| matches!(first(cell), b'"' | b'n');
        let lengths = cells.iter().map(|cell| cell.len().saturating_sub(2));
        if !(cells.first().is_some_and(is_text) && Texts::are_long(lengths) && cells.iter().all(is_text)) {
            return None;
        }
        let inside = |cell: &Extent| (first(cell) == b'"').then(|| cell.range().start + 1..cell.range().end - 1);
        let texts = Texts::gather(text.as_bytes(), cells.iter().map(inside));
        let lines = texts.lines(0..cells.len());
        if memchr::memchr(b'\\', lines).is_none() {
            return Some(texts);
        }
        let mut unescaped = Texts::with_capacity(cells.len(), lines.len());
        cells.iter().for_each(|cell| unescaped.push(inside(cell).map(|_| self.chars(text, cell.range().start).0)));
        Some(unescaped)
    }

    /// Puts the value in `cell` in an empty slot.
    #[inline(always)]
    fn store(&mut self, text: &str, cell: Extent, slot: &mut Value) {
        let start = cell.range().start;
        if !cell.is_empty() && !store_scalar(text, start, cell.len(), slot) {
            *slot = self.value(text, start);
        }
    }

    fn read(&mut self, text: &str, at: usize, level: usize) -> (Value, usize) {
        let mut scanner = Scanner::new(text.as_bytes(), 0);
        let first_value = self.values.len();
        match scanner.byte(at) {
            b'[' => {
                let mut at = scanner.space(at + 1);
                while scanner.byte(at) != b']' {
                    at = scanner.space(self.push(text, at, level));
                    at = scanner.space(at + usize::from(scanner.byte(at) == b','));
                }
                (self.values.split_off(first_value).into(), at + 1)
            }
            b'{' => {
                let first_key = self.spelled_keys.len();
                let mut joint = scanner.joint(at, true).expect(CHECKED);
                while let Some(key) = joint.key {
                    self.spelled_keys.push_str(&text[key]);
                    joint = scanner.joint(self.push(text, joint.end, level), false).expect(CHECKED);
                }
                (self.pop_object(first_key, first_value).into(), joint.end)
            }
            b'"' => {
                let (string, end) = self.string(text, at);
                (string.into(), end)
            }
            first => {
                let end = scanner.other_value(at).expect(CHECKED);
                match first {
                    b't' | b'f' => (Value::Bool(first == b't'), end),
                    _ if text.as_bytes()[end - 1].is_ascii_digit() => (number::value(&text[at..end]), end),
                    _ => (Value::Null, end),
                }
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, text: &str, at: usize, level: usize) -> usize {
        let index = self.values.len();
        self.values.extend(std::iter::once_with(Value::default));
        match window(text.as_bytes(), at).and_then(short_len) {
            Some(len) if store_scalar(text, at, len, &mut self.values[index]) => at + len,
            _ => {
                let (value, end) = deeper(level, || self.read(text, at, level + 1));
                self.values[index] = value;
                end
            }
        }
    }

    fn pop_object(&mut self, first_key: usize, first_value: usize) -> Object {
        let values = self.values.split_off(first_value);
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
    pub(super) fn string(&mut self, text: &str, at: usize) -> (Text, usize) {
        let (chars, end) = self.chars(text, at);
        (Text::new(chars), end)
    }

    #[inline(always)]
    fn chars<'a>(&'a mut self, text: &'a str, at: usize) -> (&'a str, usize) {
        let stop = plain_end(text.as_bytes(), at + 1);
        if text.as_bytes()[stop] == b'"' { (&text[at + 1..stop], stop + 1) } else { self.unescape(text, at + 1) }
    }

    #[inline(never)]
    fn unescape(&mut self, text: &str, mut at: usize) -> (&str, usize) {
        self.unescaped.clear();
        loop {
            let stop = plain_end(text.as_bytes(), at);
            self.unescaped.push_str(&text[at..stop]);
            if text.as_bytes()[stop] == b'"' {
                return (&self.unescaped, stop + 1);
            }
            let (character, end) = escape(text.as_bytes(), stop).expect(CHECKED);
            self.unescaped.push(character);
            at = end;
        }
    }
}

/// JSON that has been checked.
struct InJson<'a>(&'a str);

impl Notation for InJson<'_> {
    fn decimals(&self, cells: &[Extent]) -> Option<Decimals> {
        Decimals::read(self.0.as_bytes(), cells, b'.')
    }

    #[inline(always)]
    fn truth(&self, cell: Extent) -> Option<bool> {
        let first = self.0.as_bytes().get(cell.range())?.first()?;
        // One test finds both `t` and `f`, so that which it is is not branched on.
        ((*first | 0x12) == b'v').then_some(*first == b't')
    }

    #[inline(always)]
    fn short_text(&self, cell: Extent, slot: &mut Value) -> bool {
        let Range { start, end } = cell.range();
        let is_plain = |bytes: &_, len| lanes::lacks(bytes, len, b'\\');
        lanes::byte(self.0.as_bytes(), start) == b'"'
            && Text::cut(self.0, start + 1..end.wrapping_sub(1), is_plain, slot)
    }
}

/// Stores the value of `len` bytes at `at`, if it is a plain scalar.
#[inline(always)]
fn store_scalar(text: &str, at: usize, len: usize, slot: &mut Value) -> bool {
    let Some(window) = window::<32>(text.as_bytes(), at) else { return false };
    let is_plain = || match len {
        ..=17 => lanes::among(part(window, 1), [b'\\']).trailing_zeros() as usize >= len - 2,
        18..=128 => plain_end(text.as_bytes(), at + 1) == at + len - 1,
        _ => memchr::memchr(b'\\', &text.as_bytes()[at..at + len]).is_none(),
    };
    match window[0] {
        b'"' if is_plain() => Text::store(text, at + 1..at + len - 1, slot),
        b'"' => return false,
        ..=b'9' if let Some(number) = Decimal::read(&text.as_bytes()[at..at + len], b'.').and_then(Decimal::value) => {
            slot.set(number)
        }
        ..=b'9' if window[1] != b'I' => *slot = number::value(&text[at..at + len]),
        b'n' => {}
        first @ b'f'..=b't' => slot.set(Value::Bool(first == b't')),
        _ => return false,
    }
    true
}
