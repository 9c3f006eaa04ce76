//! JSON: the items of an array, or values in a row.

use super::spacing::JsonDialect;
use super::syntax::{Scan, State, Stop, Syntax, Wants};
use crate::data::json_read::{Builder, Cells, Flaw, Objects, Scanner};
use crate::data::{Column, Fields, Text, Value};
use crate::formats::read::layout::{DATAPOINT_KEYS, no_datapoint};
use crate::{Error, Limits};

pub(super) const BOM: &[u8] = b"\xef\xbb\xbf";

pub(super) struct Json {
    dialect: JsonDialect,
    objects: Objects,
    builder: Builder,
    overwritten: Vec<Text>,
    datapoints: bool,
    limits: Limits,
}

impl Json {
    pub(super) fn new(dialect: JsonDialect, Wants { mut fields, overwritten, datapoints, limits, .. }: Wants) -> Self {
        if datapoints {
            DATAPOINT_KEYS.into_iter().for_each(|key| _ = fields.entry(&[key.into()]));
        }
        Self {
            objects: Objects::new(fields, &dialect.shape, Some(dialect.between.clone())),
            dialect,
            builder: Builder::default(),
            overwritten,
            datapoints,
            limits,
        }
    }

    /// Scans records until `scan` has `most` or the bytes run out. It stands at the start of the one that fails.
    fn scan_records(&mut self, scanner: &mut Scanner, ended: bool, most: usize, scan: &mut Scan) -> Result<(), Flaw> {
        let (len, array) = (scanner.bytes.len(), self.dialect.array);
        let mut at = 0;
        loop {
            at = scanner.space(at);
            (scan.len, scan.lines) = (at, scanner.lines);
            let state = scan.state;
            (at, scan.state) = match (state, scanner.byte(at)) {
                (State::Outside, _) if at == len => return Ok(()),
                (State::AfterItem, b',') => (at + 1, State::BeforeItem),
                (State::AfterItem | State::Opened, b']') => (at + 1, State::Outside),
                (State::AfterItem, _) => return Err(Flaw::after_item(at)),
                // Files that were joined end to end each bring their mark.
                (State::Outside, 0xef) if scanner.bytes[at..].starts_with(BOM) => (at + BOM.len(), state),
                (State::Outside, b'[') if array => (at + 1, State::Opened),
                (State::Outside, _) if array => return Err(Flaw::after_end(at)),
                _ if self.objects.rows.len() == most => return Ok(()),
                (_, first) => {
                    let count = self.objects.rows.len();
                    let end = match (self.objects.push(scanner, at, most), self.objects.rows[count..].last()) {
                        (Ok(end), _) => end,
                        (Err(flaw), None) => return Err(flaw),
                        // The record that failed is scanned again, so that it is known where that starts.
                        (Err(_), Some(last)) => scanner.rewind(last),
                    };
                    if !matches!(first, b'{' | b'[') {
                        check_after_scalar(scanner.bytes, end, array, ended)
                            .inspect_err(|_| self.objects.rows.truncate(count))?;
                    }
                    (end, if array { State::AfterItem } else { state })
                }
            };
        }
    }

    #[cold]
    fn no_datapoint(&self, record: &[u8]) -> Error {
        Value::from_json(&String::from_utf8_lossy(record), &self.limits)
            .map_or_else(|error| error, |value| no_datapoint(&value))
    }
}

/// Only what follows shows that a number is complete, and that a line like `404 not found` is no number.
fn check_after_scalar(bytes: &[u8], end: usize, array: bool, ended: bool) -> Result<(), Flaw> {
    let next = end + bytes[end..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
    match bytes.get(next) {
        Some(b'\n') => Ok(()),
        Some(b',' | b']') if array => Ok(()),
        _ if array => Err(Flaw::after_item(next)),
        None if ended => Ok(()),
        Some(b'{' | b'[') => Ok(()),
        Some(_) if next > end => match Scanner::new(bytes, 0).value(next)? {
            // More bytes could still spoil it.
            end if end == bytes.len() && !ended => Err(Flaw::after_end(end)),
            _ => Ok(()),
        },
        _ => Err(Flaw::after_end(next)),
    }
}

impl Syntax for Json {
    fn scan(&mut self, bytes: &[u8], ended: bool, most: usize, scan: &mut Scan) -> Stop {
        let most = self.objects.clear(most.min(bytes.len() + 1));
        // A datapoint is one level deeper than its data.
        let mut scanner = Scanner::new(bytes, self.limits.data_depth.saturating_add(self.datapoints.into()));
        let scanned = self.scan_records(&mut scanner, ended, most, scan);
        scan.rows.extend_from_slice(&self.objects.rows);
        for row in
            (0..if self.datapoints { scan.rows.len() } else { 0 }).filter(|&row| !self.objects.has_only_wanted(row))
        {
            scan.faults.insert(row, self.no_datapoint(&bytes[scan.rows[row].extent.range()]));
        }
        let Err(flaw) = scanned else {
            return if scan.len < bytes.len() { Stop::Full } else { Stop::Dry };
        };
        if !ended && flaw.may_be_cut_short(bytes) {
            return Stop::Dry;
        }
        let lines = scanner.lines - scan.lines;
        match flaw.explain(bytes, &self.limits) {
            _ if scan.len == bytes.len() => {
                Stop::Broken(Error::data("invalid JSON: the input ends before the array's `]`"), 0)
            }
            _ if lines > 0 && !self.dialect.spread => {
                Stop::Broken(Error::data("invalid JSON: the line ends in the middle of a value"), 0)
            }
            error => Stop::Broken(error, lines),
        }
    }

    fn cells(&self, name: &Text) -> Option<Cells<'_>> {
        self.objects.cells(name)
    }

    fn records(&mut self, text: &str, rows: &[u32], fields: &Fields) -> Column {
        self.objects.column(text, rows, fields, &self.overwritten, &mut self.builder)
    }

    fn has(&self, rows: &[u32], name: &Text) -> bool {
        if self.datapoints {
            return self.objects.has_within(rows, &"d".into(), name);
        }
        self.objects.cells(name).is_some_and(|cells| rows.iter().any(|&row| !cells.get(row as usize).is_empty()))
    }
}
