//! What the text formats have in common.

use super::csv::{Csv, CsvDialect};
use super::json::Json;
use super::lines::Lines;
use super::spacing::JsonDialect;
use crate::data::json_read::{Cells, Row};
use crate::data::{Column, Fields, Text};
use crate::formats::read::part::{Faults, Spelling};
use crate::{Error, Limits};

/// A format, with what the start of an input shows about its spelling.
#[derive(Clone)]
pub(super) enum Dialect {
    Json(JsonDialect),
    Csv(CsvDialect),
    Lines,
}

/// What a [`Syntax`] will be asked for.
pub(super) struct Wants {
    /// Fields of the records.
    pub fields: Fields,
    /// Those that may be `null` in a whole record.
    pub overwritten: Vec<Text>,
    pub datapoints: bool,
    pub spelling: Spelling,
    pub limits: Limits,
}

impl Dialect {
    pub(super) fn syntax(&self, wants: Wants) -> Box<dyn Syntax> {
        match self {
            Self::Json(dialect) => Box::new(Json::new(dialect.clone(), wants)),
            Self::Csv(dialect) => Box::new(Csv::new(dialect.clone(), &wants)),
            Self::Lines => Box::new(Lines::default()),
        }
    }

    /// Where the record after a broken one at the start of `bytes` is taken to start.
    pub(super) fn resume(&self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Json(dialect) => dialect.resume(bytes),
            _ => memchr::memchr(self.line_break(), bytes).map(|at| at + 1),
        }
    }

    /// Where a record is likely to start.
    pub(super) fn guess(&self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Json(dialect) => dialect.guess(bytes),
            _ => self.resume(bytes),
        }
    }

    /// The state at those places.
    pub(super) fn before_record(&self) -> State {
        if matches!(self, Self::Json(JsonDialect { array: true, .. })) { State::BeforeItem } else { State::Outside }
    }

    pub(super) fn line_break(&self) -> u8 {
        if let Self::Csv(dialect) = self { dialect.line_break } else { b'\n' }
    }

    /// Whether origins count records, as all are on one line.
    pub(super) fn counts_items(&self) -> bool {
        matches!(self, Self::Json(JsonDialect { one_line: true, .. }))
    }
}

/// Where a text stands with respect to a JSON array around its records.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum State {
    #[default]
    Outside,
    Opened,
    BeforeItem,
    AfterItem,
}

/// Finds the records in a text, a batch at a time, and then decodes parts of them.
pub(super) trait Syntax: Send {
    /// Adds the complete records at the start of `bytes` to an empty `scan`, `most` at most. `ended` says that no
    /// more bytes will follow.
    fn scan(&mut self, bytes: &[u8], ended: bool, most: usize, scan: &mut Scan) -> Stop;

    /// Where a field lies in each of those records.
    fn cells(&self, name: &Text) -> Option<Cells<'_>>;

    /// Decodes `fields` of some of those records.
    fn records(&mut self, text: &str, rows: &[u32], fields: &Fields) -> Column;

    /// [`Syntax::records`] for a filter, which passes none of them on.
    fn glance(&mut self, text: &str, rows: &[u32], fields: &Fields) -> Column {
        self.records(text, rows, fields)
    }

    /// Whether the data of one of those records has the field `name`.
    fn has(&self, _rows: &[u32], _name: &Text) -> bool {
        true
    }
}

/// The records that a scan has found.
#[derive(Default)]
pub(super) struct Scan {
    pub rows: Vec<Row>,
    /// The rows that are whole, but wrong.
    pub faults: Faults,
    /// How many bytes and line breaks it has passed, and the state there.
    pub len: usize,
    pub lines: u32,
    pub state: State,
}

/// Why a scan went no further.
pub(super) enum Stop {
    Full,
    /// The next record has not arrived in full.
    Dry,
    /// The next record has no clear end. The fault lies this many lines into it.
    Broken(Error, u32),
}
