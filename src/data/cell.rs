//! The type of a table's cell.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::decimal::Decimal;
use super::decimals::Decimals;
use super::json_read::lanes::{part, window};
use super::json_read::{Extent, number};
use super::{Column, Spelled, Text, Texts, Typed, Value};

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

    /// The values of cells that are without their quotes.
    pub(crate) fn of_texts(self, cells: Cow<Texts>) -> Column {
        let all = || (0..cells.len()).filter_map(|row| cells.bytes(row));
        if all().take(8).any(|cell| cell.len() > Text::INLINE) && all().all(is_text) {
            return Typed::Texts(cells.into_owned()).into();
        }
        let text = cells.joined();
        let cells = Vec::from_iter((0..cells.len()).map(|row| Extent::from(cells.range(row).unwrap_or_default())));
        self.column(
            text,
            &cells,
            #[inline(always)]
            |row, slot| self.store(text, cells[row].range(), slot),
        )
    }

    /// The values of `cells`. Those that are no everyday numbers are left to `store`, which is given their row.
    #[inline(always)]
    pub(crate) fn column(self, text: &str, cells: &[Extent], store: impl FnMut(usize, &mut Value)) -> Column {
        let mut decimals = Decimals::read(text.as_bytes(), cells, self.point());
        if let Some(decimals) = decimals.as_mut().filter(|_| self.keep_spelling) {
            decimals.retain(|number| self.is_plain(number));
        }
        Decimals::column(decimals, cells.len(), store)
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
        let Some(window) = window::<32>(text.as_bytes(), range.start).filter(|_| len > 0) else {
            return slot.set(self.value(&text[range]));
        };
        if window[0] <= b'9' {
            return match Decimal::read(window, len, self.point()) {
                Some(number) if let Some(value) = number.value() => {
                    slot.set(if self.is_plain(number) { value } else { spelled(value, &text[range]) })
                }
                _ => self.store_other(text, range, slot),
            };
        }
        // Which of the two words it could be is not branched on.
        let word = u64::from_le_bytes(*part(window, 0)) & u64::MAX >> (32 - 8 * (len & 1));
        let truth = u64::from_le_bytes([*b"true\0\0\0\0", *b"false\0\0\0"][len & 1]);
        match (word ^ truth) & !u64::from_le_bytes([0x20; 8]) | (len as u64 >> 1 ^ 2) {
            0 if word == truth || !self.keep_spelling => slot.set(Value::Bool(len == 4)),
            0 => slot.set(self.value(&text[range])),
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
