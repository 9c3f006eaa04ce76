//! The text of CSV rows and cells.

use std::io::{self, Read, Write};
use std::sync::atomic::AtomicUsize;

use simd_csv::{ZeroCopyReader, ZeroCopyReaderBuilder};

use super::source::{Source, Style};
use super::weave::{EMPTY_ROW, Template};
use super::{Columns, Leaf, TimeOut, WriteOptions};
use crate::data::json_read::lanes;
use crate::data::spell::Rfc3339;
use crate::data::{Stamp, Text, Value, json_write};
use crate::formats::Format;
use crate::{Error, Result};

/// How cells are spelt and separated.
pub(super) struct Dialect {
    pub options: WriteOptions,
    delimiter: u8,
    row_bytes: AtomicUsize,
}

impl Dialect {
    pub fn new(format: Format, options: &WriteOptions) -> Result<Self> {
        let delimiter = options.delimiter.unwrap_or(if format == Format::Tsv { '\t' } else { ',' });
        // Numbers and times are never quoted.
        if !(delimiter.is_ascii_punctuation() || matches!(delimiter, '\t' | ' ')) || "\".+-:".contains(delimiter) {
            return Err(Error::script(format_args!("{delimiter:?} cannot separate the cells that are written")));
        }
        Ok(Self { options: options.clone(), delimiter: delimiter as u8, row_bytes: 0.into() })
    }

    pub fn header(&self, columns: &Columns) -> Vec<u8> {
        let mut out = Vec::new();
        for name in columns.names() {
            self.text(name, &mut out);
            out.push(self.delimiter);
        }
        end_row(0, &mut out);
        out
    }

    /// A row for each stamp. Leaves without a column are left out.
    pub fn rows(&self, stamps: &[Stamp], leaves: &[Leaf], columns: &Columns) -> Vec<u8> {
        let mut cells = vec![None; columns.names().len()];
        for leaf in leaves {
            columns.place(&leaf.path).inspect(|&place| cells[place] = Some(&leaf.column));
        }
        let mut row = Template::new(self, stamps);
        for (place, cell) in cells.into_iter().enumerate() {
            row.text.extend((place > 0).then_some(self.delimiter));
            match cell {
                Some(column) => row.column(column),
                None if columns.time() != Some(place) => {}
                None if self.options.time_out == Some(TimeOut::Unix) => row.hole(Source::Seconds),
                None => row.hole(Source::Rfc3339(Rfc3339::new(&self.options.zone).into())),
            }
        }
        row.text.push(b'\n');
        row.weave(&self.row_bytes)
    }

    fn rare_cell(&self, value: &Value, out: &mut Vec<u8>) {
        match value {
            Value::Spelled(spelled) => {
                // A decimal comma only makes a number between semicolons.
                let point = if self.delimiter == b';' { b',' } else { b'.' };
                out.extend(spelled.text.bytes().map(|byte| if byte == b',' { point } else { byte }));
            }
            _ => self.text(&value.to_key(), out),
        }
    }

    /// The bytes that put a cell in quotes.
    #[inline(always)]
    fn specials(&self, bytes: &[u8; 16]) -> u64 {
        lanes::among(bytes, [self.delimiter, b'"', b'\n', b'\r'])
    }

    fn text(&self, text: &Text, out: &mut Vec<u8>) {
        let bytes = text.as_bytes();
        let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) else { return };
        let runs = first == b'=' || matches!(first, b'+' | b'-' | b'@') && text.contains(['(', '|', '!']);
        let start = out.len();
        if runs && !self.options.raw_text {
            out.push(b'\'');
        }
        // Spaces around a bare cell are not read as part of it.
        let padded = first <= b' ' || last <= b' ';
        if padded || !json_write::put_unless(text, |bytes| self.specials(bytes), out) {
            quote(bytes, start, out);
        }
    }

    /// Reads rows of any length back, the header among them.
    pub fn reader<R: Read>(&self, rows: R) -> ZeroCopyReader<R> {
        let mut builder = ZeroCopyReaderBuilder::with_capacity(1 << 18);
        builder.delimiter(self.delimiter).flexible(true).has_headers(false).from_reader(rows)
    }

    /// Copies the `kept` cells of `rows`, which are empty in rows that were written before their column was known.
    pub fn refit(&self, rows: impl Read, has_header: bool, kept: &[usize], out: &mut impl Write) -> io::Result<()> {
        let mut reader = self.reader(rows);
        if has_header {
            reader.read_byte_record()?;
        }
        let mut fitted = Vec::new();
        while let Some(row) = reader.read_byte_record()? {
            fitted.clear();
            for &place in kept {
                fitted.extend_from_slice(row.get(place).filter(|&cell| cell != EMPTY_ROW).unwrap_or_default());
                fitted.push(self.delimiter);
            }
            end_row(0, &mut fitted);
            out.write_all(&fitted)?;
        }
        Ok(())
    }
}

impl Style for Dialect {
    const IS_TABLE: bool = true;

    fn spell(&self, value: &Value, out: &mut Vec<u8>) {
        match value {
            Value::Null => {}
            Value::Text(text) => self.text(text, out),
            Value::Int(_) | Value::Float(_) | Value::Bool(_) => json_write::value(value, out),
            Value::Spelled(spelled) if json_write::put_unless(&spelled.text, |it| lanes::among(it, [b',']), out) => {}
            _ => self.rare_cell(value, out),
        }
    }

    #[inline(always)]
    fn is_plain(&self, bytes: &[u8; 16], len: usize) -> bool {
        let is_bare = matches!(bytes[0], b'.'..=b'9' | b'A'..) & (bytes[len.wrapping_sub(1) % 16] > b' ');
        is_bare & (self.specials(bytes).trailing_zeros() as usize >= len)
    }

    /// It has no branch, so that many bytes are tested at once.
    #[inline(always)]
    fn are_plain(&self, lines: &[u8], separator: u8) -> bool {
        const ODD: u8 = 1;
        const SIGNED: u8 = 2;
        const CALLS: u8 = 4;
        let marks = |before: u8, byte: u8| {
            let (starts, ends) = ((before == b'\n') | (before == separator), (byte == b'\n') | (byte == separator));
            let is_special = ((byte == self.delimiter) | (byte == b'"') | (byte < b' ')) & !ends;
            let is_odd = is_special | starts & ((byte == b' ') | (byte == b'=')) | ends & (before == b' ');
            let is_signed = starts & ((byte == b'+') | (byte == b'-') | (byte == b'@'));
            let calls = ((byte == b'(') | (byte == b'|') | (byte == b'!')) & !ends;
            (ODD * u8::from(is_odd)) | (SIGNED * u8::from(is_signed)) | (CALLS * u8::from(calls))
        };
        let mut all = lines.first().map_or(0, |&first| marks(b'\n', first));
        for (&before, &byte) in lines.iter().zip(lines.get(1..).unwrap_or_default()) {
            all |= marks(before, byte);
        }
        all & ODD == 0 && all != SIGNED | CALLS
    }
}

/// Appends `bytes` to the cell that began at `start`, and puts that in quotes.
fn quote(bytes: &[u8], start: usize, out: &mut Vec<u8>) {
    out.insert(start, b'"');
    let mut from = 0;
    for quote in memchr::memchr_iter(b'"', bytes) {
        out.extend_from_slice(&bytes[from..=quote]);
        from = quote;
    }
    out.extend_from_slice(&bytes[from..]);
    out.push(b'"');
}

/// Ends the row that began at `start`, each of whose cells is followed by a delimiter.
#[inline]
fn end_row(start: usize, out: &mut Vec<u8>) {
    out.pop();
    if out.len() == start {
        out.extend_from_slice(EMPTY_ROW);
    }
    out.push(b'\n');
}
