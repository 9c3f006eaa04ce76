//! Turns scanned records into datapoints.

use std::collections::VecDeque;
use std::ops::Range;

use super::rows::bare;
use super::syntax::{Dialect, Scan, State, Stop, Syntax, Wants};
use crate::data::{BATCH_ROWS, Batch, Column, Fields, Origin, Stamp, Text};
use crate::formats::read::clock::{Clock, Recent};
use crate::formats::read::layout::Layout;
use crate::formats::read::part::{Faults, Piece, Plan, Reject};
use crate::formats::read::{ReadOptions, Sieve};
use crate::limits::describe_bytes;
use crate::{Error, Result};

/// Where decoding stands in a text.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    pub at: usize,
    pub state: State,
    /// The origin before that of the next line, or of the next item where those are counted.
    pub count: u64,
    pub recent: Recent,
    /// Whether it started at a guess, so that the count and the times before it are not known.
    pub guessed: bool,
}

/// What a step of decoding has led to.
#[derive(PartialEq)]
pub(super) enum Step {
    More,
    /// The next record has not arrived in full.
    Dry,
    /// A record that cannot be read ends the input.
    Stuck,
}

pub(super) struct Decoder {
    dialect: Dialect,
    syntax: Box<dyn Syntax>,
    layout: Layout,
    /// What is needed of the records.
    fields: Fields,
    skip_bad: bool,
    most_bytes: usize,
    scan: Scan,
    /// The watched fields that no record has had, and those that one has.
    pub unseen: Vec<Text>,
    pub seen: Vec<Text>,
    pub pieces: VecDeque<Result<Piece>>,
}

impl Decoder {
    pub(super) fn new(dialect: &Dialect, layout: &Layout, plan: &Plan, options: &ReadOptions) -> Self {
        let layout = Layout { datapoints: layout.datapoints, clock: layout.clock.clone().filter(|_| plan.needs.time) };
        let mut data = plan.needs.fields.clone();
        plan.watched.iter().for_each(|name| _ = data.entry(std::slice::from_ref(name)));
        let mut wanted = layout.record_fields(&data);
        layout.clock.iter().for_each(|clock| wanted.add(&clock.fields()));
        let overwritten = if layout.datapoints { Vec::new() } else { plan.overwritten.clone() };
        let (datapoints, spelling, limits) = (layout.datapoints, plan.spelling, options.limits);
        Self {
            dialect: dialect.clone(),
            syntax: dialect.syntax(Wants { fields: wanted, overwritten, datapoints, spelling, limits }),
            fields: layout.record_fields(&plan.needs.fields),
            layout,
            skip_bad: options.skips(),
            most_bytes: limits.value_bytes,
            scan: Scan::default(),
            unseen: plan.watched.clone(),
            seen: Vec::new(),
            pieces: VecDeque::new(),
        }
    }

    fn scan(&mut self, bytes: &[u8], state: State, ended: bool, most: usize) -> Stop {
        let scan = &mut self.scan;
        scan.rows.clear();
        scan.faults.clear();
        (scan.len, scan.lines, scan.state) = (0, 0, state);
        self.syntax.scan(bytes, ended, most, scan)
    }

    /// The first place in `bytes` that looks like the start of a record, and has records after it.
    pub(super) fn guess(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        for _ in 0..16 {
            at += self.dialect.guess(&bytes[at..])?;
            let stop = self.scan(&bytes[at..], self.dialect.before_record(), false, 2);
            if !matches!(stop, Stop::Broken(..)) && self.scan.faults.is_empty() {
                return Some(at);
            }
        }
        None
    }

    /// Whether an unfinished record of this length is already past the limit.
    pub(super) fn is_too_long(&self, len: usize) -> bool {
        len > self.most_bytes
    }

    /// Decodes up to `most` records at the cursor into `pieces`. `ended` says that no more bytes will follow.
    pub(super) fn step(
        &mut self,
        bytes: &[u8],
        cursor: &mut Cursor,
        ended: bool,
        most: usize,
        sieve: &mut Sieve,
    ) -> Step {
        let bytes = &bytes[cursor.at..];
        let stop = self.scan(bytes, cursor.state, ended, most.min(BATCH_ROWS));
        if let Err(error) = self.decode(&bytes[..self.scan.len], cursor, sieve) {
            self.pieces.push_back(Err(error));
            return Step::Stuck;
        }
        let by_item = self.dialect.counts_items();
        cursor.count += if by_item { self.scan.rows.len() as u64 } else { self.scan.lines.into() };
        (cursor.at, cursor.state) = (cursor.at + self.scan.len, self.scan.state);
        let rest = &bytes[self.scan.len..];
        let (error, lines) = match stop {
            Stop::Full => return Step::More,
            Stop::Dry => return self.wait(rest, cursor),
            Stop::Broken(error, lines) => (error, if by_item { 0 } else { u64::from(lines) }),
        };
        let resume = self.dialect.resume(rest);
        if self.skip_bad && resume.is_none() && !ended {
            return self.wait(rest, cursor);
        }
        let record = &rest[..resume.unwrap_or(rest.len())];
        let origin = Origin(cursor.count + lines + 1);
        self.pieces.push_back(Ok(Piece::Bad(Reject { error, origin, bytes: record.trim_ascii_end().to_vec() })));
        cursor.count += if by_item { 1 } else { memchr::memchr_iter(self.dialect.line_break(), record).count() as u64 };
        cursor.at += record.len();
        cursor.state = resume.map_or(State::Outside, |_| self.dialect.before_record());
        if self.skip_bad { Step::More } else { Step::Stuck }
    }

    fn wait(&mut self, unfinished: &[u8], cursor: &Cursor) -> Step {
        if !self.is_too_long(unfinished.len()) {
            return Step::Dry;
        }
        self.pieces.push_back(Err(self.too_long(Origin(cursor.count + 1))));
        Step::Stuck
    }

    fn too_long(&self, origin: Origin) -> Error {
        let limit = describe_bytes(self.most_bytes);
        Error::data(format_args!("a record is larger than the limit of {limit}"))
            .with_datapoint(Default::default(), origin)
    }

    /// Makes pieces of the scanned records, which lie in `bytes`.
    fn decode(&mut self, bytes: &[u8], cursor: &mut Cursor, sieve: &mut Sieve) -> Result<()> {
        let (rows, first) = (&self.scan.rows, cursor.count + 1);
        let stamp = |count: u64| Stamp::new(Default::default(), Origin(first + count));
        let mut stamps = match self.dialect.counts_items() {
            true => Vec::from_iter((0..rows.len() as u64).map(stamp)),
            false => Vec::from_iter(rows.iter().map(|row| stamp(row.line.into()))),
        };
        let oversized = self
            .is_too_long(bytes.len())
            .then(|| rows.iter().position(|row| self.is_too_long(row.extent.range().len())));
        let failure = oversized.flatten().map(|row| self.too_long(stamps.split_off(row)[0].origin));
        let mended;
        let text = match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => text,
            Err(_) => {
                mended = self.mend(bytes);
                &mended
            }
        };
        let mut faults = std::mem::take(&mut self.scan.faults);
        if let Some(clock) = &self.layout.clock {
            read_times(clock, &mut *self.syntax, text, &mut stamps, &mut faults, cursor)?;
        }
        let (mut start, len) = (0, stamps.len());
        for (row, error) in faults.into_iter().take_while(|&(row, _)| row < len) {
            self.emit(text, start..row, stamps[start..row].to_vec(), sieve);
            let bytes = bytes[self.scan.rows[row].extent.range()].trim_ascii_end().to_vec();
            self.pieces.push_back(Ok(Piece::Bad(Reject { error, origin: stamps[row].origin, bytes })));
            start = row + 1;
        }
        stamps.drain(..start);
        self.emit(text, start..len, stamps, sieve);
        failure.map_or(Ok(()), Err)
    }

    /// Faults the rows that are not UTF-8, and gives a text in which the others have their places.
    #[cold]
    fn mend(&mut self, bytes: &[u8]) -> String {
        let invalid = (0..).zip(&self.scan.rows).filter(|(_, row)| str::from_utf8(&bytes[row.extent.range()]).is_err());
        self.scan.faults.extend(invalid.map(|(row, _)| (row, super::not_utf8())));
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        text
    }

    fn emit(&mut self, text: &str, rows: Range<usize>, mut stamps: Vec<Stamp>, sieve: &mut Sieve) {
        if rows.is_empty() {
            return;
        }
        let (read, mut rows) = (rows.len(), Vec::from_iter(rows.start as u32..rows.end as u32));
        let Self { syntax, layout, .. } = self;
        self.seen.extend(self.unseen.extract_if(.., |name| syntax.has(&rows, name)));
        let data = |records| match records {
            Column::Records(datapoints) if layout.datapoints => datapoints.columns[0].clone(),
            records => records,
        };
        if let Some(passed) =
            sieve.sift(&stamps, |fields| data(syntax.glance(text, &rows, &layout.record_fields(fields))))
        {
            stamps = passed.iter().map(|&at| stamps[at as usize]).collect();
            rows = passed.iter().map(|&at| rows[at as usize]).collect();
        }
        let data = data(syntax.records(text, &rows, &self.fields));
        self.pieces.push_back(Ok(Piece::Rows(Batch { stamps, data }, read)));
    }
}

/// Gives each stamp its record's time, and faults the records that have none.
fn read_times(
    clock: &Clock,
    syntax: &mut dyn Syntax,
    text: &str,
    stamps: &mut [Stamp],
    faults: &mut Faults,
    cursor: &mut Cursor,
) -> Result<()> {
    let left = match clock.only_field().and_then(|name| syntax.cells(name)) {
        Some(cells) => clock.read_quickly(
            text,
            #[inline(always)]
            |row| bare(text.as_bytes(), cells.get(row)).0,
            stamps,
        ),
        None => Vec::from_iter(0..stamps.len() as u32),
    };
    let records = if left.is_empty() { Column::default() } else { syntax.records(text, &left, &clock.fields()) };
    cursor.recent.resolve(stamps, &left, |at| clock.read(&records, at), faults, !cursor.guessed)
}
