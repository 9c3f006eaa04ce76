//! Finds a CSV file's delimiter and header, below any title.

use foldhash::{HashMap, HashSet};

use super::csv::CsvDialect;
use super::preview::{Preview, ROWS, Row};
use super::rows::NoRow;
use crate::data::cells::is_grouped;
use crate::data::dates::{self, Order};
use crate::data::{Keys, Text, Value};
use crate::formats::read::ReadOptions;
use crate::formats::read::layout::list_fields;
use crate::{Error, Result};

/// The rarer in text first, as that wins a tie.
const DELIMITERS: [u8; 4] = *b"\t;|,";

/// The top of a CSV file.
pub(super) struct Header {
    pub dialect: CsvDialect,
    /// The bytes and the lines before the first record.
    pub len: usize,
    pub lines: u32,
    /// How many rows were seen, the header's too.
    pub rows: usize,
}

impl Header {
    /// Whether more rows would change nothing.
    pub(super) fn is_sure(&self) -> bool {
        self.rows >= ROWS
    }

    /// `None` if there is no row yet. `usual` is the delimiter of a table with one column.
    pub(super) fn find(bytes: &[u8], ended: bool, usual: u8, options: &ReadOptions) -> Result<Option<Self>> {
        let line_break = line_break(bytes, ended);
        let (declared, skipped) = declared_delimiter(bytes, line_break).unzip();
        let bytes = &bytes[skipped.unwrap_or(0)..];
        let delimiters = match options.delimiter.map(|delimiter| delimiter as u8).or(declared) {
            Some(given) => vec![given],
            None => DELIMITERS.into_iter().filter(|&it| it == usual || memchr::memchr(it, bytes).is_some()).collect(),
        };
        let previews = Vec::from_iter(delimiters.into_iter().map(|it| Preview::new(bytes, ended, it, line_break)));
        let Some((preview, start)) = choose(&previews, usual, !options.no_header) else { return Ok(None) };
        let rows = &preview.rows[start..];
        let Some(row) = rows.first() else { return preview.broken.map_or(Ok(None), |why| Err(NoRow::error(why))) };
        let (names, len, lines) = match &bytes[row.bytes.clone()] {
            _ if options.no_header => {
                let numbers = (1..=row.cells.len()).map(|number| number.to_string().into());
                (numbers.collect(), row.bytes.start, row.lines.start)
            }
            line if line.contains(&0) || str::from_utf8(line).is_err() => return Err(super::not_utf8()),
            _ if starts_with_data(rows) => {
                let error = Error::data("the first row holds a time, so it looks like data and not like a header");
                return Err(error.with_hint("`--no-header` reads it as data, with the fields `1`, `2` and so on"));
            }
            _ => (names(rows), row.bytes.end, row.lines.end),
        };
        let untyped = Vec::from_iter(options.text.iter().map(|name| Text::new(name)));
        if let Some(name) = untyped.iter().find(|name| !names.contains(name)) {
            let error = Error::script(format_args!("the input has no column `{name}` to keep as text"));
            return Err(error.with_hint(list_fields(&names)).with_close_name(name, &names));
        }
        let (delimiter, width) = (preview.delimiter, row.cells.len());
        let grouped = Keys::new(if delimiter == b';' { grouped(&names, rows) } else { Vec::new() });
        let dialect = CsvDialect { delimiter, line_break, names: Keys::new(names), width, untyped, grouped };
        let (len, lines) = (len + skipped.unwrap_or(0), lines + u32::from(skipped.is_some()));
        Ok(Some(Self { dialect, len, lines, rows: preview.rows.len() }))
    }
}

/// The preview whose rows fit its table best, and where that starts. If none has a table, the first row decides.
fn choose(previews: &[Preview], usual: u8, has_header: bool) -> Option<(&Preview, usize)> {
    let tables = previews.iter().filter_map(|preview| Some((preview, preview.table(previews, has_header)?)));
    let best = tables.min_by_key(|&(preview, (start, misfits))| (misfits, preview.rows[start].lines.start));
    let first_width = |it: &&Preview| (it.rows.first().map(|row| row.cells.len()), it.delimiter == usual);
    best.map(|(preview, (start, _))| (preview, start)).or_else(|| Some((previews.iter().max_by_key(first_width)?, 0)))
}

/// `\n`, unless the lines end in `\r` alone, as some Mac programs still write them.
fn line_break(bytes: &[u8], ended: bool) -> u8 {
    let first_line = &bytes[..memchr::memchr(b'\n', bytes).unwrap_or(bytes.len())];
    let settled = if ended && first_line.len() == bytes.len() { bytes } else { first_line.trim_ascii_end() };
    // One between quotes is part of a cell.
    let mut unquoted = settled.split(|&byte| byte == b'"').step_by(2);
    if unquoted.any(|text| text.contains(&b'\r')) { b'\r' } else { b'\n' }
}

/// The delimiter that a first line like `sep=;` gives, and that line's length.
fn declared_delimiter(bytes: &[u8], line_break: u8) -> Option<(u8, usize)> {
    let line = &bytes[..=memchr::memchr(line_break, bytes)?];
    let (word, rest) = line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(4)?;
    let (&delimiter, rest) = rest.split_first().filter(|(it, _)| DELIMITERS.contains(it) || b" :^~".contains(it))?;
    let is_padding = |&byte: &u8| byte == delimiter || b"\" \r\n".contains(&byte);
    (word.eq_ignore_ascii_case(b"sep=") && rest.iter().all(is_padding)).then_some((delimiter, line.len()))
}

/// Whether the first column has times in both of the first two rows. Taking the first for names would lose it.
fn starts_with_data(rows: &[Row]) -> bool {
    let is_time = |cell: &str| {
        dates::read(cell, Some(Order::DayFirst)).or(dates::read(cell, None)).is_ok()
            || cell.parse::<f64>().is_ok_and(|number| (1e9..2e18).contains(&number))
    };
    matches!(rows, [first, second, ..] if is_time(&first.cells[0]) && is_time(&second.cells[0]))
}

/// The columns in which `1.200` is twelve hundred: where the table has decimal commas, those with no decimal point.
fn grouped(names: &[Text], rows: &[Row]) -> Vec<Text> {
    let is_number = |cell: &str| Value::from_cell(cell).as_number().is_some();
    let has_comma = |cell: &String| cell.contains(',') && (is_grouped(cell) || is_number(&cell.replace(',', ".")));
    let has_point = |cell: &String| cell.contains('.') && is_number(cell) && !is_grouped(cell);
    if !rows.iter().flat_map(|row| &row.cells).any(has_comma) {
        return Vec::new();
    }
    let lacks_points = |column: usize| !rows.iter().filter_map(|row| row.cells.get(column)).any(has_point);
    names.iter().enumerate().filter(|&(column, _)| lacks_points(column)).map(|(_, name)| name.clone()).collect()
}

/// The names in the first of `rows`. An empty one is the column's number, and a repeated one gets a suffix. Empty
/// columns at the end are left out.
fn names(rows: &[Row]) -> Vec<Text> {
    let is_used = |&column: &usize| rows.iter().any(|row| row.cells.get(column).is_some_and(|cell| !cell.is_empty()));
    let cells = &rows[0].cells[..=(0..rows[0].cells.len()).rfind(is_used).unwrap_or(0)];
    let given = HashSet::from_iter(cells.iter().map(String::as_str));
    let mut repeats = HashMap::<String, usize>::default();
    let name = |(column, cell): (usize, &String)| {
        let stem = if cell.is_empty() { (column + 1).to_string() } else { cell.clone() };
        let is_taken = cell.is_empty() && given.contains(stem.as_str());
        let repeat = repeats.entry(stem.clone()).or_insert(is_taken.into());
        loop {
            *repeat += 1;
            match format!("{stem}_{repeat}") {
                _ if *repeat == 1 => return Text::new(&stem),
                name if !given.contains(name.as_str()) => return name.into(),
                _ => {}
            }
        }
    };
    cells.iter().enumerate().map(name).collect()
}
