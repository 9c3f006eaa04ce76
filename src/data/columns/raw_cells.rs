//! A table's cells as they were read.
//!
//! They become values only if the script looks at them. Another table can repeat them as they are, and a run of
//! neighbours in one copy.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::data::cells::{Typing, is_text};
use crate::data::json_read::Extent;
use crate::data::{Column, Texts, Typed, Value};

/// Some neighbouring columns of a table, with a line for each row.
pub(crate) struct Sheet {
    pub lines: String,
    pub rows: usize,
    pub delimiter: u8,
}

/// One column of a sheet.
pub(crate) struct RawCells {
    pub sheet: Arc<Sheet>,
    /// Which of its columns.
    pub place: usize,
    /// Without their quotes and spaces. None holds a doubled quote, and an empty one is `null`.
    pub cells: Vec<Extent>,
    unspelled: OnceLock<Column>,
}

impl RawCells {
    pub fn new(sheet: Arc<Sheet>, place: usize, cells: Vec<Extent>) -> Self {
        Self { sheet, place, cells, unspelled: OnceLock::new() }
    }

    /// Their values, with the spellings that [`Typing::SPELLED`] keeps.
    pub(super) fn spelled(&self) -> Column {
        self.typed(Typing::SPELLED)
    }

    /// Their values without spellings, each of which takes an allocation.
    pub(super) fn unspelled(&self) -> &Column {
        self.unspelled.get_or_init(|| self.typed(Typing::default()))
    }

    pub(super) fn has_spellings(&self) -> bool {
        Typing::SPELLED.has_spellings(&self.sheet.lines, &self.cells)
    }

    pub(super) fn get(&self, row: usize) -> Value {
        let mut value = Value::Null;
        Typing::SPELLED.store(&self.sheet.lines, self.cells[row].range(), &mut value);
        value
    }

    fn typed(&self, typing: Typing) -> Column {
        let (lines, cells) = (&self.sheet.lines, &self.cells[..]);
        let are_texts = || cells.iter().all(|cell| cell.is_empty() || is_text(&lines.as_bytes()[cell.range()]));
        if Texts::are_long(cells.iter().map(|cell| cell.len())) && are_texts() {
            return Typed::Texts(self.to_texts()).into();
        }
        typing.column(
            lines,
            cells,
            #[inline(always)]
            |row, slot| typing.store(lines, cells[row].range(), slot),
        )
    }

    /// Each cell as the text that it is spelt with.
    pub fn to_texts(&self) -> Texts {
        Texts::of_cells(&self.sheet.lines, &self.cells)
    }

    /// Makes the `spans`, which end in the column before these cells, take them in, if each one's neighbour is there.
    pub fn extend(&self, spans: &mut Cow<[Extent]>) -> bool {
        let pairs = || spans.iter().zip(&self.cells).map(|(span, cell)| (span.range(), cell.range()));
        let touch = pairs().fold(true, |all, (span, cell)| all & (span.end + 1 == cell.start));
        if touch {
            *spans = pairs().map(|(Range { start, .. }, Range { end, .. })| Extent::new(start, end)).collect();
        }
        touch
    }
}
