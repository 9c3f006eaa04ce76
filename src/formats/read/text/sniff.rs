//! Looks at the start of a text for its format and layout.

use std::time::{Duration, Instant};

use super::blocks;
use super::csv::CsvDialect;
use super::decoder::{Cursor, Decoder, Step};
use super::header::Header;
use super::json::BOM;
use super::spacing::{InARow, JsonDialect};
use super::supply::Supply;
use super::syntax::Dialect;
use crate::data::json_read::Scanner;
use crate::data::{Keys, Needs, Value};
use crate::formats::Format;
use crate::formats::read::layout::Layout;
use crate::formats::read::part::{Context, Halt, Opened, Piece, Plan};
use crate::formats::read::{Found, ReadOptions, Sieve};
use crate::{Error, Limits, Result};

/// How long a live stream gets to send what would help to understand it: a few more rows, and many more.
const PATIENCE: Duration = Duration::from_millis(50);
const LONG_PATIENCE: Duration = Duration::from_millis(500);

/// More is only read for the first record.
const SAMPLE_BYTES: usize = 32 << 20;

/// Files that people take for tables, and what they are.
const NO_TEXT: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "a spreadsheet; save it as CSV"),
    (b"\xfd7zXZ\0", "packed with xz; pipe it through `xz -d`"),
    (b"BZh91AY&SY", "packed with bzip2; pipe it through `bzip2 -d`"),
    (b"SQLite format 3\0", "a database; export a table as CSV"),
    (b"ARROW1\0\0", "an Arrow file; save it as Parquet"),
];

pub(crate) fn open(
    name: &str,
    supply: Supply,
    format: Option<Format>,
    context: &Context,
    halt: Halt,
) -> Result<Opened> {
    let options = &*context.options;
    let mut start = Start { supply, options, halt, lines: 0 };
    start.pass_preamble(name)?;
    let format = format.map_or_else(|| start.format(), Ok)?;
    let mut dialect = match format {
        Format::Csv | Format::Tsv => {
            start.header(format).map_err(|error| error.with_place(name))?.map_or(Dialect::Lines, Dialect::Csv)
        }
        Format::Json | Format::Jsonl => Dialect::Json(start.json(format)?),
        _ => Dialect::Lines,
    };
    let table = if let Dialect::Csv(table) = &dialect { Some(table) } else { None };
    let (layout, found) =
        Layout::find(options, table.map(|table| &*table.names), |rows, _| start.sample(&dialect, rows))
            .map_err(|error| error.with_place(name))?;
    let delimiter = table.map(|table| char::from(table.delimiter));
    let is_empty = start.supply.head().trim_ascii().is_empty();
    let format = match &mut dialect {
        Dialect::Json(json) => {
            json.shape = Keys::new(if layout.datapoints { Vec::new() } else { found.fields.clone() });
            if json.array || is_empty && format == Format::Json { Format::Json } else { Format::Jsonl }
        }
        Dialect::Csv(table) => {
            if table.delimiter == b'\t' {
                Format::Tsv
            } else {
                Format::Csv
            }
        }
        Dialect::Lines => format,
    };
    let first = match dialect.counts_items() {
        true => context.ledger.enter(name, &format!("line {}, item", start.first_line())),
        false => context.ledger.enter(name, "line") + start.lines,
    };
    let (supply, context) = (start.supply, context.clone());
    let feed = Box::new(move |plan| blocks::feed(supply, dialect, layout, first, context, plan));
    Ok(Opened { found: Found { format: Some(format), delimiter, ..found }, feed })
}

/// How much of an answer the bytes so far give.
#[derive(PartialEq)]
enum Answer {
    None,
    /// One that more bytes could change.
    Likely,
    Sure,
}

struct Start<'a> {
    supply: Supply,
    options: &'a ReadOptions,
    halt: Halt<'a>,
    /// How many lines have been passed over.
    lines: u64,
}

impl Start<'_> {
    /// Asks `question` of more and more of the text, and of whether that is all, until the answer will do.
    fn ask<T>(
        &mut self,
        patience: Duration,
        mut question: impl FnMut(&[u8], bool) -> Result<(T, Answer)>,
    ) -> Result<T> {
        let mut deadline = None;
        loop {
            let head = self.supply.head();
            let (answer, certainty) = question(head, self.supply.ended())?;
            let most = match certainty {
                Answer::Sure => return Ok(answer),
                Answer::Likely => SAMPLE_BYTES,
                Answer::None => self.options.limits.value_bytes,
            };
            if certainty == Answer::Likely {
                deadline.get_or_insert_with(|| Instant::now() + patience);
            }
            if head.len() > most || !self.supply.grow(deadline, most, self.halt)? {
                return if certainty == Answer::None { self.supply.failure().map(|()| answer) } else { Ok(answer) };
            }
        }
    }

    /// Passes over a byte-order mark and the lines to skip.
    fn pass_preamble(&mut self, name: &str) -> Result<()> {
        self.ask(PATIENCE, |head, _| {
            Ok(((), if head.len() < BOM.len() && BOM.starts_with(head) { Answer::None } else { Answer::Sure }))
        })?;
        if let Some((_, what)) = NO_TEXT.iter().find(|(mark, _)| self.supply.head().starts_with(mark)) {
            return Err(Error::data(format_args!("cannot read {name}: it is {what}")));
        }
        if self.supply.head().starts_with(BOM) {
            self.supply.skip(BOM.len());
        }
        while self.lines < self.options.skip_rows as u64 {
            let head = self.supply.head();
            let end = memchr::memchr(b'\n', head);
            self.supply.skip(end.map_or(head.len(), |end| end + 1));
            self.lines += u64::from(end.is_some());
            if end.is_none() && !self.supply.grow(None, 0, self.halt)? {
                break;
            }
        }
        Ok(())
    }

    /// JSON if it opens like it or its first line is a value, and otherwise CSV.
    fn format(&mut self) -> Result<Format> {
        let options = self.options;
        if options.delimiter.is_some() || options.no_header || !options.text.is_empty() {
            return Ok(Format::Csv);
        }
        self.ask(PATIENCE, |head, ended| {
            let text = head.trim_ascii_start();
            let line = memchr::memchr(b'\n', text).or(ended.then_some(text.len())).map(|end| &text[..end]);
            Ok(match (text.first(), line) {
                (Some(b'[' | b'{'), _) => (Format::Json, Answer::Sure),
                (None, _) => (Format::Json, Answer::None),
                (_, None) => (Format::Csv, Answer::None),
                (_, Some(line)) => (if are_values(line) { Format::Json } else { Format::Csv }, Answer::Sure),
            })
        })
    }

    fn json(&mut self, format: Format) -> Result<JsonDialect> {
        let in_a_row = match format {
            Format::Jsonl if self.options.format.is_some() => InARow::Certain,
            Format::Jsonl => InARow::Likely,
            _ => InARow::Unknown,
        };
        let limits = self.options.limits;
        self.ask(PATIENCE, |head, _| {
            let (dialect, answer) = JsonDialect::find(head, in_a_row, &limits);
            Ok((dialect, answer.map_or(Answer::None, |sure| if sure { Answer::Sure } else { Answer::Likely })))
        })
    }

    /// Passes over the header. `None` if the text is blank.
    fn header(&mut self, format: Format) -> Result<Option<CsvDialect>> {
        let (options, usual) = (self.options, if format == Format::Tsv { b'\t' } else { b',' });
        let header = self.ask(PATIENCE, |head, ended| {
            let header = Header::find(head, ended, usual, options)?;
            let certainty = match &header {
                Some(header) if header.is_sure() => Answer::Sure,
                Some(header) if header.rows > 1 || options.no_header => Answer::Likely,
                _ => Answer::None,
            };
            Ok((header, certainty))
        })?;
        let Some(header) = header else {
            options.limits.check_bytes(self.supply.head().len())?;
            self.supply.skip(self.supply.head().len());
            return Ok(None);
        };
        self.supply.skip(header.len);
        self.lines += u64::from(header.lines);
        Ok(Some(header.dialect))
    }

    /// The first records that can be read, up to `rows` of them.
    fn sample(&mut self, dialect: &Dialect, rows: usize) -> Result<Vec<Value>> {
        let plan = Plan::new(Needs::all());
        // A datapoint is one level deeper than its data.
        let limits = Limits { data_depth: self.options.limits.data_depth.saturating_add(1), ..self.options.limits };
        let mut decoder =
            Decoder::new(dialect, &Layout::default(), &plan, &ReadOptions { limits, ..self.options.clone() });
        let (mut cursor, mut records, skips) = (Cursor::default(), Vec::new(), self.options.skips());
        self.ask(LONG_PATIENCE, |head, ended| {
            loop {
                let step = decoder.step(head, &mut cursor, ended, rows - records.len(), &mut Sieve::default());
                for piece in decoder.pieces.drain(..) {
                    match piece {
                        Ok(Piece::Rows(batch, _)) => records.extend(batch.into_rows().map(|(_, record)| record)),
                        Ok(Piece::Bad(_)) if skips => {}
                        // A record past the limit would only be copied to be refused again.
                        Err(error) if records.is_empty() && head.len() > SAMPLE_BYTES => return Err(error),
                        _ => return Ok(((), Answer::Sure)),
                    }
                }
                match step {
                    _ if records.len() == rows => return Ok(((), Answer::Sure)),
                    Step::More => {}
                    _ => return Ok(((), if records.is_empty() { Answer::None } else { Answer::Likely })),
                }
            }
        })?;
        Ok(records)
    }

    /// The number of the first line that is not blank.
    fn first_line(&self) -> u64 {
        let mut scanner = Scanner::new(self.supply.head(), 0);
        scanner.space(0);
        self.lines + u64::from(scanner.lines) + 1
    }
}

/// Whether a line holds nothing but JSON values. Several strings are rather a header.
fn are_values(line: &[u8]) -> bool {
    let mut scanner = Scanner::new(line, 0);
    let mut at = 0;
    while let Ok(end) = scanner.value(at) {
        at = scanner.space(end);
        if at == line.len() {
            return true;
        }
        if at == end || line[0] == b'"' || line[end] == b'\t' {
            break;
        }
    }
    false
}
