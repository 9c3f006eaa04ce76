//! The first rows of a CSV file as one delimiter splits them, and where among them a table starts.

use std::ops::Range;

use super::rows::{Marks, NoRow, Rows, is_blank, unquote};
use crate::data::json_read::Extent;
use crate::data::{Value, dates};

/// How many rows are looked at.
pub(super) const ROWS: usize = 40;

/// How many rows of a table's own width can be its title.
const TITLE_ROWS: usize = 12;

pub(super) struct Preview {
    pub delimiter: u8,
    /// Those that are not blank.
    pub rows: Vec<Row>,
    /// What is wrong with the next.
    pub broken: Option<&'static str>,
}

pub(super) struct Row {
    pub cells: Vec<String>,
    pub bytes: Range<usize>,
    pub lines: Range<u32>,
    /// Whether a space follows its first delimiter, as in a sentence.
    spaced: bool,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn typed(&self) -> usize {
        self.cells.iter().filter(|cell| is_typed(cell)).count()
    }

    /// Whether it is a comment, or a single piece of text.
    fn is_remark(&self) -> bool {
        self.cells[0].starts_with('#') || self.filled() == 1 && !self.cells[0].is_empty()
    }
}

/// Whether a cell is a number, a boolean or a date.
fn is_typed(cell: &str) -> bool {
    !cell.is_empty() && (Value::from_cell(&cell.replace(',', ".")).as_str().is_none() || dates::is_date(cell))
}

impl Preview {
    pub(super) fn new(bytes: &[u8], ended: bool, delimiter: u8, line_break: u8) -> Self {
        let mut preview = Self { delimiter, rows: Vec::new(), broken: None };
        let (mut marks, mut cells) = (Marks::default(), vec![Extent::default(); 64]);
        let mut rows = Rows::new(bytes, ended, [delimiter, line_break], &mut marks);
        let text = |cell: &Extent| {
            let text = String::from_utf8_lossy(&bytes[cell.range()]);
            unquote(&text, Extent::new(0, text.len())).trim().to_owned()
        };
        while preview.rows.len() < ROWS {
            let (start, line) = (rows.at, rows.lines);
            match rows.next(&mut cells) {
                Ok((row, count)) if is_blank(&bytes[row.range()], count, delimiter) => {}
                Ok((_, count)) if count > cells.len() => {
                    cells.resize(count * 2, Extent::default());
                    preview.rows.clear();
                    rows = Rows::new(bytes, ended, [delimiter, line_break], &mut marks);
                }
                Ok((_, count)) => preview.rows.push(Row {
                    cells: cells[..count].iter().map(text).collect(),
                    bytes: start..rows.at,
                    lines: line..rows.lines,
                    spaced: count > 1 && bytes[cells[1].range()].starts_with(b" "),
                }),
                Err(NoRow::Dry) => break,
                Err(NoRow::Broken(problem)) => return Self { broken: Some(problem), ..preview },
            }
        }
        preview
    }

    /// The first row of a table with several columns, if this delimiter makes one, and how many tenths of the rows
    /// from there do not fit it. `all` are the previews with every delimiter.
    pub(super) fn table(&self, all: &[Self], has_header: bool) -> Option<(usize, usize)> {
        let width = self.width()?;
        let fitting = Vec::from_iter((0..self.rows.len()).filter(|&at| self.rows[at].cells.len() == width));
        let start = *fitting.iter().find(|&&at| !(has_header && self.is_title(at)))?;
        let (rows, fits) = (self.rows.len() - start, fitting.iter().filter(|&&at| at >= start).count());
        if start > 0 && !(fits * 2 > rows && self.may_start_at(start, all, has_header)) {
            return None;
        }
        Some((start, 10 * (rows - fits) / rows + if self.broken.is_some() { 10 } else { 0 }))
    }

    /// That of the last rows if they have a header and are wider than all above, and otherwise the most common.
    fn width(&self) -> Option<usize> {
        let widths = Vec::from_iter(self.rows.iter().map(|row| row.cells.len()));
        let last = *widths.last()?;
        let run = widths.iter().position(|&width| width >= last)?;
        if last > 1 && widths[run..].iter().all(|&width| width == last) && self.is_clear_header(run) {
            return Some(last);
        }
        let count = |width: &usize| widths.iter().filter(|&other| other == width).count();
        widths.iter().copied().filter(|&width| width > 1).rev().max_by_key(count)
    }

    /// Whether a row of the table's width is only a title: one that a spreadsheet has padded, a sentence with a comma,
    /// or a name and its value. It takes a clear header below to show that.
    fn is_title(&self, at: usize) -> bool {
        let row = &self.rows[at];
        let before_data = (at + 1..self.rows.len()).take_while(|&below| !is_typed(&self.rows[below - 1].cells[0]));
        before_data.take(TITLE_ROWS).any(|below| {
            let (header, first) = (&self.rows[below], self.rows.get(below + 1));
            let heads_data = first.is_some_and(|first| first.typed() * 2 > first.filled() || is_typed(&first.cells[0]));
            let differs = row.spaced && !header.spaced || row.filled() < header.filled() || heads_data;
            let groups_columns = heads_data && row.filled() < header.filled();
            let stands_out =
                row.is_remark() && header.filled() > 1 || groups_columns || self.is_set_apart(below) && differs;
            header.cells.len() == row.cells.len() && self.is_clear_header(below) && stands_out
        })
    }

    /// Whether the rows above this one can be passed over. The more they look like a table, the more that takes.
    fn may_start_at(&self, at: usize, all: &[Self], has_header: bool) -> bool {
        let (row, set_apart) = (&self.rows[at], self.is_set_apart(at));
        if !has_header {
            return set_apart;
        }
        let above = all.iter().flat_map(|preview| &preview.rows).filter(|above| above.lines.start < row.lines.start);
        let has_names = row.typed() * 2 < row.filled() || set_apart && !is_typed(&row.cells[0]);
        has_names && (set_apart || self.is_clear_header(at) || above.into_iter().all(Row::is_remark))
    }

    /// Whether a blank row comes before this one.
    fn is_set_apart(&self, at: usize) -> bool {
        self.rows[at - 1].lines.end < self.rows[at].lines.start
    }

    /// Whether a row is all words, and the one below it is not.
    fn is_clear_header(&self, at: usize) -> bool {
        self.rows[at].typed() == 0 && self.rows.get(at + 1).is_some_and(|below| below.typed() > 0)
    }
}
