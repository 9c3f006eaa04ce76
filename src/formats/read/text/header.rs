//! Finds a CSV file's delimiter and header, below any title.

use foldhash::HashSet;

use super::csv::CsvDialect;
use super::rows::{Marks, NoRow, Rows, is_blank, unquote};
use crate::data::json_read::Extent;
use crate::data::{Keys, Text, Value, dates};
use crate::formats::read::ReadOptions;
use crate::formats::read::layout::list_fields;
use crate::{Error, Result};

/// The rarer in text first, as that wins a tie.
const DELIMITERS: [u8; 4] = *b"\t;|,";

/// How many rows are looked at.
const ROWS: usize = 60;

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
        let first_line = &bytes[..memchr::memchr(b'\n', bytes).unwrap_or(bytes.len())];
        let old_mac = first_line.len() == bytes.len() && first_line.trim_ascii_end().contains(&b'\r')
            || ended && first_line == bytes && bytes.ends_with(b"\r");
        let line_break = if old_mac { b'\r' } else { b'\n' };
        let declared = declared_delimiter(bytes, line_break);
        let given = options.delimiter.map(|delimiter| delimiter as u8).or(declared.map(|(delimiter, _)| delimiter));
        let skipped = declared.map_or(0, |(_, len)| len);
        let bytes = &bytes[skipped..];
        let delimiters = given.map_or_else(|| DELIMITERS.to_vec(), |given| vec![given]);
        let tables =
            Vec::from_iter(delimiters.iter().map(|&delimiter| Table::split(bytes, ended, delimiter, line_break)));
        let fits = tables.iter().filter_map(|table| Some((table, table.fit(&tables, options.no_header)?)));
        let best = fits.min_by_key(|&(table, (at, misfits))| (misfits, table.rows[at].lines.start));
        let first_width = |table: &&Table| (table.rows.first().map(|row| row.cells.len()), table.delimiter == usual);
        let widest = || tables.iter().max_by_key(first_width).map(|table| (table, (0, 0)));
        let Some((table, (at, _))) = best.or_else(widest) else { return Ok(None) };
        let Some(row) = table.rows.get(at) else {
            return table.broken.map_or(Ok(None), |problem| Err(NoRow::error(problem)));
        };
        let names = if options.no_header {
            (1..=row.cells.len()).map(|number| number.to_string().into()).collect()
        } else {
            table.names(at, bytes)?
        };
        let untyped = Vec::from_iter(options.text.iter().map(|name| Text::new(name)));
        if let Some(name) = untyped.iter().find(|name| !names.contains(name)) {
            return Err(Error::script(format_args!("the input has no column `{name}` to keep as text"))
                .with_hint(list_fields(&names))
                .with_close_name(name, &names));
        }
        let dialect = CsvDialect {
            delimiter: table.delimiter,
            line_break,
            names: Keys::new(names),
            width: row.cells.len(),
            untyped,
        };
        let (len, lines) =
            if options.no_header { (row.bytes.start, row.lines.start) } else { (row.bytes.end, row.lines.end) };
        Ok(Some(Self { dialect, len: skipped + len, lines: lines + u32::from(skipped > 0), rows: table.rows.len() }))
    }
}

/// The delimiter that a first line like `sep=;` gives, and that line's length.
fn declared_delimiter(bytes: &[u8], line_break: u8) -> Option<(u8, usize)> {
    let line = bytes.split_inclusive(|&byte| byte == line_break).next()?;
    let (word, rest) = line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(4)?;
    let (&delimiter, rest) =
        rest.split_first().filter(|(delimiter, _)| DELIMITERS.contains(delimiter) || b" :^~".contains(delimiter))?;
    let padding = rest.iter().all(|&byte| byte == delimiter || b"\" \r\n".contains(&byte));
    (word.eq_ignore_ascii_case(b"sep=") && padding && line.ends_with(&[line_break])).then_some((delimiter, line.len()))
}

/// The first rows that are not blank, as one delimiter splits them.
struct Table {
    delimiter: u8,
    rows: Vec<Row>,
    broken: Option<&'static str>,
}

struct Row {
    cells: Vec<String>,
    bytes: std::ops::Range<usize>,
    lines: std::ops::Range<u32>,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }

    /// How many of its cells are numbers, booleans or dates.
    fn typed(&self) -> usize {
        self.filled().filter(|cell| is_typed(cell)).count()
    }
}

fn is_typed(cell: &str) -> bool {
    !cell.is_empty() && (Value::from_cell(&cell.replace(',', ".")).as_str().is_none() || dates::is_date(cell))
}

impl Table {
    fn split(bytes: &[u8], ended: bool, delimiter: u8, line_break: u8) -> Self {
        let mut table = Self { delimiter, rows: Vec::new(), broken: None };
        let (mut marks, mut cells) = (Marks::default(), vec![Extent::default(); 64]);
        let mut rows = Rows::new(bytes, ended, [delimiter, line_break], &mut marks);
        while table.rows.len() < ROWS {
            let (start, line) = (rows.at, rows.lines);
            match rows.next(&mut cells) {
                Ok((_, count)) if count > cells.len() => {
                    cells.resize(count * 2, Extent::default());
                    table.rows.clear();
                    rows = Rows::new(bytes, ended, [delimiter, line_break], &mut marks);
                }
                Ok((row, count)) if is_blank(&bytes[row.range()], count, delimiter) => {}
                Ok((_, count)) => {
                    let text = |cell: &Extent| {
                        let text = String::from_utf8_lossy(&bytes[cell.range()]);
                        unquote(&text, Extent::new(0, text.len())).trim().to_owned()
                    };
                    table.rows.push(Row {
                        cells: cells[..count].iter().map(text).collect(),
                        bytes: start..rows.at,
                        lines: line..rows.lines,
                    });
                }
                Err(NoRow::Dry) => break,
                Err(NoRow::Broken(problem)) => return Self { broken: Some(problem), ..table },
            }
        }
        table
    }

    /// The first row of a table with several columns, if this delimiter makes one, and the share of rows below that
    /// do not fit it, in tenths.
    fn fit(&self, all: &[Table], no_header: bool) -> Option<(usize, usize)> {
        let widths = Vec::from_iter(self.rows.iter().map(|row| row.cells.len()));
        let count = |from: usize, width: usize| widths[from..].iter().filter(|&&other| other == width).count();
        let width = widths.iter().copied().filter(|&width| width > 1).rev().max_by_key(|&width| count(0, width))?;
        let candidates = Vec::from_iter((0..widths.len()).filter(|&at| widths[at] == width));
        // What a spreadsheet pads to the table's width, or a sentence with a comma, is told by the header below it.
        let is_title = |at: usize| {
            let row = &self.rows[at];
            let set_apart = |below: usize| self.rows[below - 1].lines.end < self.rows[below].lines.start;
            let sparse = row.filled().count() == 1 && !row.cells[0].is_empty() || row.cells[0].starts_with('#');
            let mut below =
                (at + 1..widths.len()).take_while(|&below| !is_typed(&self.rows[below - 1].cells[0])).take(8);
            !no_header
                && below.any(|below| {
                    widths[below] == width
                        && self.is_clear_header(below)
                        && (sparse && self.rows[below].filled().count() > 1 || set_apart(below))
                })
        };
        let at = *candidates.iter().find(|&&at| !is_title(at))?;
        let row = &self.rows[at];
        if at > 0 {
            let above = |table: &Table| {
                table.rows.iter().any(|above| {
                    above.lines.start < row.lines.start
                        && above.filled().count() > 1
                        && !above.cells[0].starts_with('#')
                })
            };
            let set_apart = self.rows[at - 1].lines.end < row.lines.start;
            let named = row.typed() * 2 < row.filled().count() || row.typed() < row.filled().count() && set_apart;
            if no_header && !set_apart
                || !no_header && !named
                || all.iter().any(above) && !set_apart && !self.is_clear_header(at)
            {
                return None;
            }
        }
        let (below, fitting) = (widths.len() - at, count(at, width));
        let misfits = below - fitting + if self.broken.is_some() { below } else { 0 };
        (at == 0 || fitting * 2 > below).then_some((at, misfits * 10 / below))
    }

    /// Whether a row is all words, and the one below it is not.
    fn is_clear_header(&self, at: usize) -> bool {
        self.rows[at].typed() == 0 && self.rows.get(at + 1).is_some_and(|below| below.typed() > 0)
    }

    /// The names in a row. An empty one is the column's number, and a repeated one gets a suffix.
    fn names(&self, at: usize, bytes: &[u8]) -> Result<Vec<Text>> {
        let row = &self.rows[at];
        let line = &bytes[row.bytes.clone()];
        if line.contains(&0) || str::from_utf8(line).is_err() {
            return Err(super::not_utf8());
        }
        let is_used = |&column: &usize| {
            self.rows[at..].iter().any(|row| row.cells.get(column).is_some_and(|cell| !cell.is_empty()))
        };
        let cells = &row.cells[..=(0..row.cells.len()).rfind(is_used).unwrap_or(0)];
        let given = HashSet::from_iter(cells.iter().map(String::as_str));
        let mut repeats = foldhash::HashMap::<String, usize>::default();
        let name = |(column, cell): (usize, &String)| {
            let stem = if cell.is_empty() { (column + 1).to_string() } else { cell.clone() };
            let taken = cell.is_empty() && given.contains(stem.as_str());
            let repeat = repeats.entry(stem.clone()).or_insert(taken.into());
            loop {
                *repeat += 1;
                match format!("{stem}_{repeat}") {
                    _ if *repeat == 1 => return Text::new(&stem),
                    name if !given.contains(name.as_str()) => return name.into(),
                    _ => {}
                }
            }
        };
        Ok(cells.iter().enumerate().map(name).collect())
    }
}
