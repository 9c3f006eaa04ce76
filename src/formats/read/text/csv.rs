//! The rows of a CSV file as records.

use super::cells::{self, Unread};
use super::grid::{Grid, STRETCH};
use super::rows::{Marks, NoRow, Rows, bare, is_blank};
use super::syntax::{Scan, Stop, Syntax, Wants};
use crate::Error;
use crate::data::cells::Typing;
use crate::data::json_read::{Cells, Extent, Row};
use crate::data::{BATCH_ROWS, Column, Fields, Keys, Text};
use crate::formats::read::part::Spelling;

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
    /// The columns in which a point sets thousands apart.
    pub grouped: Keys,
}

pub(super) struct Csv {
    dialect: CsvDialect,
    spelling: Spelling,
    overwritten: Vec<Text>,
    grid: Box<Grid>,
    marks: Marks,
    /// The names of the columns that are wanted, and their places in a row.
    wanted: Keys,
    places: Vec<usize>,
    /// The cells of the batch in those columns, one column after another, with room for so many rows.
    cells: Vec<Extent>,
    room: usize,
    /// All cells of one row.
    row: Vec<Extent>,
}

impl Csv {
    pub(super) fn new(dialect: CsvDialect, Wants { fields, overwritten, spelling, .. }: &Wants) -> Self {
        let is_wanted = |(_, name): &(usize, Text)| fields.whole || fields.get(name).is_some();
        let (places, wanted) = dialect.names.iter().cloned().enumerate().filter(is_wanted).unzip();
        Self {
            spelling: *spelling,
            overwritten: overwritten.clone(),
            grid: Grid::new([dialect.delimiter, dialect.line_break], dialect.width),
            marks: Marks::default(),
            wanted: Keys::new(wanted),
            places,
            cells: Vec::new(),
            room: 0,
            row: vec![Extent::default(); dialect.width],
            dialect,
        }
    }

    /// Adds the rows of the next stretch if they are regular, and says whether it did.
    fn scan_regular(&mut self, bytes: &[u8], scan: &mut Scan) -> bool {
        let (CsvDialect { delimiter, width, .. }, first) = (&self.dialect, scan.rows.len());
        let lines = self.grid.search(bytes, scan.len, scan.lines, &mut scan.rows, self.room);
        let has_blanks = scan.rows[first..].iter().any(|row| is_blank(&bytes[row.extent.range()], *width, *delimiter));
        let (Some(last), false) = (scan.rows[first..].last(), has_blanks) else {
            scan.rows.truncate(first);
            return false;
        };
        (scan.len, scan.lines) = (last.extent.range().end + 1, lines);
        for (&place, cells) in self.places.iter().zip(self.cells.chunks_mut(self.room)) {
            let cells = &mut cells[first..scan.rows.len()];
            self.grid.column(place, cells);
            // Without the `\r` of a line break, the last cells can be taken in bulk like any others.
            let has_return = |cell: &Extent| bytes[cell.range()].ends_with(b"\r");
            if has_return(&cells[0]) {
                for cell in cells.iter_mut().filter(|cell| has_return(cell)) {
                    *cell = Extent::new(cell.range().start, cell.range().end - 1);
                }
            }
        }
        true
    }

    /// Adds the rows of the next stretch, whatever they are like. Gives the reason if it gets no further.
    fn scan_any(&mut self, bytes: &[u8], ended: bool, scan: &mut Scan) -> Option<Stop> {
        let CsvDialect { delimiter, line_break, ref names, .. } = self.dialect;
        let mut rows =
            Rows::new(bytes, ended, [delimiter, line_break], &mut self.marks).starting_at(scan.len, scan.lines);
        let mut stop = None;
        while stop.is_none() && scan.rows.len() < self.room && rows.at < scan.len + STRETCH {
            let (index, line, cells) = (scan.rows.len(), rows.lines, &mut self.row);
            match rows.next(cells) {
                Ok((row, count)) if is_blank(&bytes[row.range()], count, delimiter) => {}
                Ok((row, count)) => {
                    let is_filled = |cells: &[Extent]| cells.iter().any(|&cell| !bare(bytes, cell).0.is_empty());
                    if cells.get(names.len()..count).is_none_or(is_filled) {
                        scan.faults.insert(index, wrong_width(count, names.len()));
                        cells.fill(Extent::default());
                    }
                    for (column, &place) in self.places.iter().enumerate() {
                        self.cells[column * self.room + index] = cells[place];
                    }
                    scan.rows.push(Row::new(row, line));
                }
                Err(NoRow::Dry) => stop = Some(Stop::Dry),
                Err(NoRow::Broken(problem)) => stop = Some(Stop::Broken(NoRow::error(problem), 0)),
            }
        }
        (scan.len, scan.lines) = (rows.at, rows.lines);
        stop
    }

    fn columns(&self, text: &str, rows: &[u32], fields: &Fields, spelling: Spelling) -> Column {
        let keys = if fields.whole { self.dialect.names.clone() } else { fields.keys() };
        let needed = |(at, name): (usize, &Text)| {
            let cells = self.cells(name).filter(|_| !(fields.whole && self.overwritten.contains(name)))?.pick(rows);
            let typing = (!self.dialect.untyped.contains(name)).then(|| Typing {
                decimal_comma: self.dialect.delimiter == b';',
                grouped: self.dialect.grouped.position(name).is_some(),
                keep_spelling: spelling != Spelling::Dropped,
            });
            Some((at, Unread { place: self.dialect.names.position(name)?, cells, typing }))
        };
        let mut columns = vec![Column::default(); keys.len()];
        let mut unread = Vec::from_iter(keys.iter().enumerate().filter_map(needed));
        unread.sort_by_key(|(_, column)| column.place);
        let (positions, unread): (Vec<_>, Vec<_>) = unread.into_iter().unzip();
        for (at, column) in positions.into_iter().zip(cells::read(text, &unread, self.dialect.delimiter, spelling)) {
            columns[at] = column;
        }
        Column::records(keys, columns)
    }
}

impl Syntax for Csv {
    fn scan(&mut self, bytes: &[u8], ended: bool, most: usize, scan: &mut Scan) -> Stop {
        self.room = most.min((MOST_CELLS / self.places.len().max(1)).clamp(1, BATCH_ROWS)).min(bytes.len() + 1);
        self.cells.resize(self.cells.len().max(self.room * self.places.len()), Extent::default());
        // Cells beyond the names must be seen to be empty.
        let may_be_regular = self.dialect.width == self.dialect.names.len();
        while scan.rows.len() < self.room {
            if !(may_be_regular && self.scan_regular(bytes, scan))
                && let Some(stop) = self.scan_any(bytes, ended, scan)
            {
                return stop;
            }
        }
        Stop::Full
    }

    fn cells(&self, name: &Text) -> Option<Cells<'_>> {
        Some(Cells { table: self.cells.get(self.wanted.position(name)? * self.room..)?, width: 1 })
    }

    fn records(&mut self, text: &str, rows: &[u32], fields: &Fields) -> Column {
        self.columns(text, rows, fields, self.spelling)
    }

    fn glance(&mut self, text: &str, rows: &[u32], fields: &Fields) -> Column {
        self.columns(text, rows, fields, Spelling::Dropped)
    }

    fn has(&self, _: &[u32], name: &Text) -> bool {
        self.dialect.names.position(name).is_some()
    }
}

#[cold]
fn wrong_width(count: usize, width: usize) -> Error {
    let cells = if count == 1 { "cell" } else { "cells" };
    Error::data(format_args!("the row has {count} {cells}, but the table has {width}"))
        .with_hint("`--delimiter` and `--skip-rows` say where the columns and the header are, and `--skip-bad` leaves such rows out")
}
