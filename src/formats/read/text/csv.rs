//! The rows of a CSV file as records.

use std::borrow::Cow;

use super::grid::{Grid, STRETCH};
use super::rows::{Marks, NoRow, Rows, bare, is_blank, unquote};
use super::syntax::{Scan, Stop, Syntax, Wants};
use crate::Error;
use crate::data::cell::{Typing, is_text};
use crate::data::json_read::{Cells, Extent, Row};
use crate::data::{BATCH_ROWS, Column, Fields, Keys, Text, Texts, Typed, Value};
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
    grid: Grid,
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
            self.grid.column(place, &mut cells[first..scan.rows.len()]);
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
        let is_needed = |name| !(fields.whole && self.overwritten.contains(name));
        let column = |name| if is_needed(name) { self.column(text, rows, name, spelling) } else { Column::default() };
        let columns = keys.iter().map(column).collect();
        Column::records(keys, columns)
    }

    fn column(&self, text: &str, rows: &[u32], name: &Text, spelling: Spelling) -> Column {
        let Some(cells) = self.cells(name).map(|cells| cells.pick(rows)) else { return Column::default() };
        if self.dialect.untyped.contains(name) {
            let as_text = |cell| Some(&*unquote(text, cell)).filter(|text| !text.is_empty()).into();
            return Column::filled(cells.len(), |row, slot| *slot = as_text(cells[row]));
        }
        let (decimal_comma, grouped) = (self.dialect.delimiter == b';', self.dialect.grouped.position(name).is_some());
        let typing = Typing { decimal_comma, grouped, keep_spelling: spelling != Spelling::Dropped };
        let lengths = cells.iter().map(|cell| cell.len());
        if spelling == Spelling::Passed
            && typing == Typing::SPELLED
            && let Some(room) = Texts::if_fitting(lengths.clone())
        {
            return Typed::Cells(unquoted(text, &cells, room)).into();
        }
        let is_text = |&cell: &Extent| cell.is_empty() || is_text(&text.as_bytes()[bare(text.as_bytes(), cell).0]);
        if let Some(room) = cells.iter().take(4).all(is_text).then(|| Texts::if_long(lengths)).flatten() {
            return typing.of_texts(Cow::Owned(unquoted(text, &cells, room)));
        }
        let inside = |cell: &Extent| Extent::from(bare(text.as_bytes(), *cell).0);
        let is_bare = cells.iter().take(4).all(|cell| inside(cell).len() == cell.len());
        let cells = &cells[..];
        typing.column(
            text,
            &if is_bare { Cow::from(cells) } else { cells.iter().map(inside).collect() },
            #[inline(always)]
            move |row, slot| store(typing, text, cells[row], slot),
        )
    }
}

/// `texts` with those of `cells`. An empty one is `null`.
fn unquoted(text: &str, cells: &[Extent], mut texts: Texts) -> Texts {
    let inside = |&cell: &Extent| Some(bare(text.as_bytes(), cell).0).filter(|inside| !inside.is_empty());
    texts.gather(text.as_bytes(), cells.iter().map(inside));
    if memchr::memchr(b'"', texts.lines(0..cells.len())).is_some() {
        texts.clear();
        cells.iter().for_each(|&cell| texts.push(Some(&*unquote(text, cell)).filter(|text| !text.is_empty())));
    }
    texts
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
