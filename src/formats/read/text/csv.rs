//! The rows of a CSV file as records.

use super::rows::{Marks, NoRow, Rows, bare, is_blank, unquote};
use super::syntax::{Scan, Stop, Syntax, Wants};
use crate::Error;
use crate::data::cell::Typing;
use crate::data::json_read::{Cells, Extent, Row};
use crate::data::{BATCH_ROWS, Column, Fields, Keys, Text, Value};

/// Wide tables come in smaller batches.
const MOST_CELLS: usize = 1 << 16;

/// What the top of a CSV file shows.
#[derive(Clone)]
pub(super) struct CsvDialect {
    pub delimiter: u8,
    pub line_break: u8,
    pub names: Keys,
    /// How many cells a row has. Those beyond the names are empty, as a spreadsheet leaves them.
    pub width: usize,
    /// The columns that stay text.
    pub untyped: Vec<Text>,
}

pub(super) struct Csv {
    dialect: CsvDialect,
    typing: Typing,
    marks: Marks,
    /// The cells of the batch, row by row.
    cells: Vec<Extent>,
}

impl Csv {
    pub(super) fn new(dialect: CsvDialect, wants: &Wants) -> Self {
        let typing = Typing { decimal_comma: dialect.delimiter == b';', keep_spelling: wants.keep_spelling };
        Self { dialect, typing, marks: Marks::default(), cells: Vec::new() }
    }

    fn column(&self, text: &str, rows: &[u32], name: &Text) -> Column {
        let Some(cells) = self.cells(name) else { return Column::default() };
        if self.dialect.untyped.contains(name) {
            return cells
                .values(rows, |cell, slot| *slot = Some(&*unquote(text, cell)).filter(|text| !text.is_empty()).into());
        }
        cells.values(
            rows,
            #[inline(always)]
            |cell, slot| match bare(text.as_bytes(), cell) {
                (inside, true) if memchr::memchr(b'"', &text.as_bytes()[inside.clone()]).is_some() => {
                    *slot = Value::from(&*unquote(text, cell))
                }
                (inside, _) => self.typing.store(text, inside, slot),
            },
        )
    }
}

impl Syntax for Csv {
    fn scan(&mut self, bytes: &[u8], ended: bool, most: usize, scan: &mut Scan) -> Stop {
        let CsvDialect { delimiter, line_break, width, ref names, .. } = self.dialect;
        let most = most.min((MOST_CELLS / width).clamp(1, BATCH_ROWS)).min(bytes.len() + 1);
        self.cells.resize(self.cells.len().max(most * width), Extent::default());
        let mut rows = Rows::new(bytes, ended, [delimiter, line_break], &mut self.marks);
        let stop = loop {
            let (index, line) = (scan.rows.len(), rows.lines);
            if index == most {
                break Stop::Full;
            }
            let cells = &mut self.cells[index * width..][..width];
            let (row, count) = match rows.next(cells) {
                Ok((row, count)) if is_blank(&bytes[row.range()], count, delimiter) => continue,
                Ok(row) => row,
                Err(NoRow::Dry) => break Stop::Dry,
                Err(NoRow::Broken(problem)) => break Stop::Broken(NoRow::error(problem), 0),
            };
            if count != width || width > names.len() {
                let unnamed = cells
                    .get(names.len()..count)
                    .is_none_or(|cells| cells.iter().any(|&cell| !bare(bytes, cell).0.is_empty()));
                if unnamed {
                    scan.faults.insert(index, wrong_width(count, names.len()));
                    cells.fill(Extent::default());
                }
            }
            scan.rows.push(Row::new(row, line));
        };
        (scan.len, scan.lines) = (rows.at, rows.lines);
        stop
    }

    fn cells(&self, name: &Text) -> Option<Cells<'_>> {
        Some(Cells { table: self.cells.get(self.dialect.names.position(name)?..)?, width: self.dialect.width })
    }

    fn records(&mut self, text: &str, rows: &[u32], fields: &Fields) -> Column {
        let named = || Keys::new(fields.named.iter().map(|(name, _)| name.clone()).collect());
        let keys = if fields.whole { self.dialect.names.clone() } else { named() };
        let columns = keys.iter().map(|name| self.column(text, rows, name)).collect();
        Column::records(keys, columns)
    }

    fn has(&mut self, _: &str, _: &[u32], name: &Text) -> bool {
        self.dialect.names.position(name).is_some()
    }
}

#[cold]
fn wrong_width(count: usize, width: usize) -> Error {
    let cells = if count == 1 { "cell" } else { "cells" };
    Error::data(format_args!("the row has {count} {cells}, but the table has {width}"))
        .with_hint("`--delimiter` and `--skip-rows` say where the columns and the header are, and `--skip-bad` leaves such rows out")
}
