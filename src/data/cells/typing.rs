//! The type of a table's cell.

use std::ops::Range;
use std::sync::Arc;

use super::decimal::Decimal;
use super::decimals::Decimals;
use super::notation::Notation;
use crate::data::json_read::lanes::{lacks, padded, part, window};
use crate::data::json_read::{Extent, number};
use crate::data::{Column, Spelled, Text, Value};

/// How a table's cells become values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Typing {
    /// `1,5` is a number.
    pub decimal_comma: bool,
    /// `1.200` is twelve hundred.
    pub grouped: bool,
    /// A cell that would be written differently keeps its spelling.
    pub keep_spelling: bool,
}

impl Typing {
    /// For cells that another table may repeat.
    pub(crate) const SPELLED: Self = Self { decimal_comma: false, grouped: false, keep_spelling: true };

    /// Whether the first few of these `cells` are numbers, of which one would keep its spelling.
    pub(crate) fn has_spellings(self, text: &str, cells: &[Extent]) -> bool {
        let filled = cells.iter().take(32).filter(|cell| !cell.is_empty());
        filled
            .map_while(|cell| Decimal::read(&text.as_bytes()[cell.range()], self.point()))
            .any(|it| !self.is_plain(it))
    }

    /// The values of `cells`. Any that are out of the ordinary are left to `store`, which is given their row.
    #[inline(always)]
    pub(crate) fn column(self, text: &str, cells: &[Extent], store: impl FnMut(usize, &mut Value)) -> Column {
        InTable(self, text).column(cells, store)
    }

    fn point(self) -> u8 {
        if self.decimal_comma { b',' } else { b'.' }
    }

    #[inline(always)]
    fn is_plain(self, number: Decimal) -> bool {
        !self.keep_spelling || number.is_plain() && !(self.decimal_comma && number.places > 0)
    }

    /// Puts the value of the cell at `range` in an empty slot. The text around it lets many bytes be read at once.
    #[inline(always)]
    pub(crate) fn store(self, text: &str, range: Range<usize>, slot: &mut Value) {
        let len = range.len();
        let Some(window) = window::<8>(text.as_bytes(), range.start).filter(|_| len > 0) else {
            return slot.set(self.value(&text[range]));
        };
        if window[0] <= b'9' {
            return match Decimal::read(&text.as_bytes()[range.clone()], self.point()) {
                Some(number) if let Some(value) = number.value() => {
                    slot.set(if self.is_plain(number) { value } else { spelled(value, &text[range]) })
                }
                _ => self.store_other(text, range, slot),
            };
        }
        match from_truth(window, len) {
            0 => slot.set(Value::Bool(len == 4)),
            case if case & !CASE == 0 => slot.set(self.value(&text[range])),
            _ => Text::store(text, range, slot),
        }
    }

    /// Stores a cell that starts like a number, but is no everyday one. Most are dates.
    fn store_other(self, text: &str, range: Range<usize>, slot: &mut Value) {
        match is_text(&text.as_bytes()[range.clone()]) {
            true => Text::store(text, range, slot),
            false => *slot = self.value(&text[range]),
        }
    }

    /// The value of any cell.
    fn value(self, cell: &str) -> Value {
        if self.grouped && is_grouped(cell) {
            return self.value(&cell.replace('.', ""));
        }
        let is_number = |text: &str| number::end(text.as_bytes(), 0) == Ok(text.len());
        let value = match cell {
            "" => return Value::Null,
            _ if is_number(cell) => number::value(cell),
            _ if cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false") => {
                Value::Bool(cell.len() == 4)
            }
            _ => match cell
                .split_once(',')
                .filter(|_| self.decimal_comma)
                .map(|(whole, fraction)| [whole, fraction].join("."))
            {
                Some(pointed) if is_number(&pointed) => number::value(&pointed),
                _ => return cell.into(),
            },
        };
        if !self.keep_spelling || matches!(value, Value::Spelled(_)) || value.to_string() == cell {
            return value;
        }
        spelled(value, cell)
    }
}

/// The bits in which capitals differ from small letters.
const CASE: u64 = u64::from_le_bytes([0x20; 8]);

/// The bits in which the first `len` of these bytes differ from `true` or `false`. Which they could be is not branched on.
#[inline(always)]
fn from_truth(bytes: &[u8; 8], len: usize) -> u64 {
    static WORDS: [([u8; 8], u64); 2] = [(*b"true    ", u64::MAX >> 32), (*b"false   ", u64::MAX >> 24)];
    let (word, used) = WORDS[len & 1];
    (u64::from_le_bytes(*bytes) ^ u64::from_le_bytes(word)) & used | u64::from(len >> 1 != 2)
}

/// The text that cells lie in, perhaps with spaces and quotes, and how they are typed.
struct InTable<'a>(Typing, &'a str);

impl Notation for InTable<'_> {
    fn decimals(&self, cells: &[Extent]) -> Option<Decimals> {
        let Self(typing, text) = *self;
        let mut decimals = Decimals::read(text.as_bytes(), cells, typing.point())?;
        if typing.keep_spelling {
            decimals.retain(|number| typing.is_plain(number));
        }
        Some(decimals)
    }

    #[inline(always)]
    fn truth(&self, cell: Extent) -> Option<bool> {
        let difference = padded(self.1.as_bytes(), cell.range().start, |bytes| from_truth(bytes, cell.len()));
        (difference & if self.0.keep_spelling { u64::MAX } else { !CASE } == 0).then_some(cell.len() == 4)
    }

    #[inline(always)]
    fn short_text(&self, cell: Extent, slot: &mut Value) -> bool {
        Text::cut(
            self.1,
            cell.range(),
            #[inline(always)]
            |bytes, len| {
                lacks(bytes, len, b'"')
                    && len > 0
                    && bytes[len - 1] > b' '
                    && match bytes[0] {
                        b':'.. => from_truth(part(bytes, 0), len) & !CASE != 0,
                        first => first > b' ' && is_text(&bytes[..len]),
                    }
            },
            slot,
        )
    }
}

/// Whether a cell is sure to stay text.
#[inline(always)]
pub(crate) fn is_text(cell: &[u8]) -> bool {
    match cell {
        [b':'..=u8::MAX, ..] => !(cell.eq_ignore_ascii_case(b"true") || cell.eq_ignore_ascii_case(b"false")),
        _ => !matches!(cell.iter().skip(1).find(|byte| !byte.is_ascii_digit()), None | Some(b'.' | b',' | b'e' | b'E')),
    }
}

fn spelled(value: Value, cell: &str) -> Value {
    Value::Spelled(Arc::new(Spelled { value, text: cell.into(), long: false }))
}

/// Whether a cell is a number with points between its thousands, like `-1.200,50`. Four groups alone are an address.
pub(crate) fn is_grouped(cell: &str) -> bool {
    let are_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = cell.strip_prefix('-').unwrap_or(cell);
    let (whole, fraction) = unsigned.split_once(',').map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    let Some((first, groups)) = whole.split_once('.') else { return false };
    are_digits(first)
        && first.len() <= 3
        && !first.starts_with('0')
        && groups.split('.').all(|group| group.len() == 3 && are_digits(group))
        && fraction.map_or(groups.split('.').count() != 3, are_digits)
}

impl Value {
    /// Types text as a CSV cell is typed: empty is `null`, `true` and `false` are booleans, JSON's number syntax is a
    /// number, and the rest is text.
    pub fn from_cell(cell: &str) -> Self {
        Typing::default().value(cell)
    }
}
