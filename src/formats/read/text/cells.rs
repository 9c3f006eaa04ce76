//! Columns of the cells that a scan of CSV has found.

use std::borrow::Cow;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::rows::{bare, unquote};
use crate::data::cells::{Typing, is_text};
use crate::data::json_read::Extent;
use crate::data::{Column, RawCells, Sheet, Texts, Typed, Value};
use crate::formats::read::part::Spelling;

/// One column's cells, with any quotes and spaces.
pub(super) struct Unread<'a> {
    /// Where it stands in a row.
    pub place: usize,
    pub cells: Cow<'a, [Extent]>,
    /// `None` if they stay text.
    pub typing: Option<Typing>,
}

/// Reads `columns`, which are in the order of their places.
pub(super) fn read(text: &str, columns: &[Unread], delimiter: u8, spelling: Spelling) -> Vec<Column> {
    let stays_raw = |column: &Unread| {
        column.typing == Some(Typing::SPELLED)
            && (spelling == Spelling::Passed || Typing::SPELLED.has_spellings(text, &column.cells))
    };
    let run = |run: &[Unread]| {
        let raw = stays_raw(&run[0]).then(|| raw(text, run, delimiter)).flatten();
        raw.unwrap_or_else(|| run.iter().map(|column| column.typed(text)).collect())
    };
    columns.chunk_by(|a, b| a.place + 1 == b.place && stays_raw(a) && stays_raw(b)).flat_map(run).collect()
}

/// Neighbouring columns as they are, in one sheet, if that is not too large.
#[inline(never)]
fn raw(text: &str, run: &[Unread], delimiter: u8) -> Option<Vec<Column>> {
    let (bytes, firsts, lasts) = (text.as_bytes(), &run.first()?.cells[..], &run.last()?.cells[..]);
    let span = |(first, last): (&Extent, &Extent)| Extent::new(first.range().start, last.range().end);
    let spans = Vec::from_iter(firsts.iter().zip(lasts).map(span));
    if text.len() > Texts::MOST_BYTES && spans.iter().map(|span| span.len()).sum::<usize>() > Texts::MOST_BYTES {
        return None;
    }
    let (lines, starts) = Texts::gather(bytes, spans.iter().map(|span| Some(span.range()))).into_parts();
    let are_bare = dispatch!(Level::new(), _simd => are_bare(lines.as_bytes(), delimiter));
    let has_doubled_quotes = !are_bare && memchr::memmem::find(lines.as_bytes(), b"\"\"").is_some();
    let sheet = Arc::new(Sheet { lines, rows: spans.len(), delimiter });
    let column = |column: &Unread| {
        if has_doubled_quotes && column.cells.iter().any(|&cell| matches!(unquote(text, cell), Cow::Owned(_))) {
            return column.typed(text);
        }
        let mut cells = if are_bare { column.cells.to_vec() } else { insides(bytes, &column.cells) };
        for ((cell, span), &start) in cells.iter_mut().zip(&spans).zip(&starts) {
            *cell = cell.moved(span.range().start, start);
        }
        Typed::Cells(RawCells::new(sheet.clone(), column.place, cells)).into()
    };
    Some(run.iter().map(column).collect())
}

/// Whether these lines are sure to have no quotes or spaces around a cell. It has no branch, so that many bytes are
/// tested at once.
#[inline(always)]
fn are_bare(lines: &[u8], delimiter: u8) -> bool {
    let is_edge = |byte: u8| (byte == delimiter) | (byte == b'\n');
    let is_padding = |byte: u8| (byte <= b'"') & !is_edge(byte);
    let mut padded = u8::from(lines.first().is_some_and(|&first| is_padding(first)));
    for (&before, &byte) in lines.iter().zip(lines.get(1..).unwrap_or_default()) {
        padded |= u8::from(is_edge(before) & is_padding(byte) | is_padding(before) & is_edge(byte));
    }
    padded == 0
}

/// The cells without their quotes and spaces.
fn insides(bytes: &[u8], cells: &[Extent]) -> Vec<Extent> {
    cells.iter().map(|&cell| bare(bytes, cell).0.into()).collect()
}

impl Unread<'_> {
    fn typed(&self, text: &str) -> Column {
        let (bytes, cells) = (text.as_bytes(), &self.cells[..]);
        let Some(typing) = self.typing else {
            let as_text = |cell| Some(&*unquote(text, cell)).filter(|text| !text.is_empty()).into();
            return Column::filled(cells.len(), |row, slot| *slot = as_text(cells[row]));
        };
        let inside = |cell: &Extent| Extent::from(bare(bytes, *cell).0);
        let is_text = |cell: &Extent| cell.is_empty() || is_text(&bytes[inside(cell).range()]);
        if Texts::are_long(cells.iter().map(|cell| cell.len())) && cells.iter().all(is_text) {
            return Typed::Texts(unquoted(text, cells)).into();
        }
        let is_bare = cells.iter().take(4).all(|cell| inside(cell).len() == cell.len());
        typing.column(
            text,
            &if is_bare { Cow::from(cells) } else { insides(bytes, cells).into() },
            #[inline(always)]
            move |row, slot| store(typing, text, cells[row], slot),
        )
    }
}

/// The texts of `cells`. An empty one is `null`.
fn unquoted(text: &str, cells: &[Extent]) -> Texts {
    let texts = Texts::of_cells(text, &insides(text.as_bytes(), cells));
    let lines = texts.lines(0..cells.len());
    if memchr::memchr(b'"', lines).is_none() {
        return texts;
    }
    let mut unquoted = Texts::with_capacity(cells.len(), lines.len());
    cells.iter().for_each(|&cell| unquoted.push(Some(&*unquote(text, cell)).filter(|text| !text.is_empty())));
    unquoted
}

/// Puts the value of a cell, with any quotes and spaces, in an empty slot.
#[inline(always)]
fn store(typing: Typing, text: &str, cell: Extent, slot: &mut Value) {
    match bare(text.as_bytes(), cell) {
        (inside, true) if memchr::memchr(b'"', &text.as_bytes()[inside.clone()]).is_some() => {
            *slot = Value::from(&*unquote(text, cell))
        }
        (inside, _) => typing.store(text, inside, slot),
    }
}
