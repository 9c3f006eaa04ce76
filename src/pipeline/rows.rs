//! Items on their way through a pipeline.

use std::ops::Range;

use crate::data::{Batch, Origin, Stamp, Text};
use crate::{Time, Value};

/// An item's position in its stream: the partition's number above the row's, which counts from 1.
/// Ids rise along a stream, and an item keeps its id through one-to-one and filtering nodes.
pub type Id = u64;

const ROW_BITS: u32 = 40;
/// The part of an id that is the row's number.
pub const ROW: Id = (1 << ROW_BITS) - 1;

/// The id before the first of a partition.
pub fn partition_start(partition: usize) -> Id {
    (partition as Id) << ROW_BITS
}

/// Stands between the values of several `keys`. Joined by anything printable, two keys could be mistaken for one.
const KEY_SEPARATOR: &str = "\u{1f}";

/// Which item a row is.
#[derive(Clone, Default)]
pub struct Tag {
    pub id: Id,
    /// Where its source found it.
    pub origin: Origin,
    /// Its key; or, if it is `numbered`, the name of its partition.
    pub name: Text,
    pub numbered: bool,
}

impl Tag {
    pub fn key(&self) -> Text {
        match self.id & ROW {
            _ if !self.numbered => self.name.clone(),
            row if self.name.is_empty() => itoa::Buffer::new().format(row).into(),
            1 => self.name.clone(),
            row => format!("{}.{row}", self.name).into(),
        }
    }
}

/// The key that several values make together.
pub fn joined_key<'a>(parts: impl Iterator<Item = &'a Value>) -> Text {
    Vec::from_iter(parts.map(|part| part.to_key().to_string())).join(KEY_SEPARATOR).into()
}

/// A key as messages and file names spell it.
pub fn shown(key: &str) -> String {
    key.replace(KEY_SEPARATOR, "_")
}

/// What ends after some rows.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    #[default]
    Nothing,
    Partition,
    Stream,
}

/// What is known of a stream at one point.
#[derive(Clone, Default)]
pub struct Mark {
    /// No item up to this id is still to come.
    pub settled: Id,
    pub end: End,
    /// The name of the partition; empty in a stream that has none.
    pub partition: Text,
    pub timed: bool,
    /// The fields of the data that still spell each item's time.
    pub time_fields: Vec<Text>,
    /// The fields that the items are known to have, which a table without rows takes for its columns.
    pub fields: Vec<Text>,
}

/// Consecutive items, and the point of the stream just after them.
#[derive(Clone, Default)]
pub struct Rows {
    pub batch: Batch,
    /// A tag for each row.
    pub tags: Vec<Tag>,
    pub mark: Mark,
}

/// Where rows go next.
pub type Emit<'a> = &'a mut dyn FnMut(Rows) -> crate::Result<()>;

/// One item.
pub type Row = (Tag, Time, Value);

impl Mark {
    pub fn rows(self, rows: impl IntoIterator<Item = Row>) -> Rows {
        let split = |(tag, time, value)| (tag, (Stamp::new(time, Origin::NONE), value));
        let (tags, rows): (_, Vec<_>) = rows.into_iter().map(split).unzip();
        Rows { batch: rows.into_iter().collect(), tags, mark: self }
    }

    /// An earlier point of the same stream.
    pub fn at(&self, settled: Id) -> Self {
        Self { settled, end: End::Nothing, ..self.clone() }
    }

    /// The end of this partition or stream, with no rows.
    pub fn ended(&self, end: End) -> Rows {
        let settled = if end == End::Stream { Id::MAX } else { self.settled | ROW };
        Self { settled, end, ..self.clone() }.rows([])
    }

    /// Takes the batch's rows for the next items of a stream that has no keys.
    pub fn number(&mut self, batch: Batch) -> Rows {
        let tag =
            |(stamp, id): (&Stamp, Id)| Tag { id, origin: stamp.origin, name: self.partition.clone(), numbered: true };
        let tags = batch.stamps.iter().zip(self.settled + 1..).map(tag).collect();
        self.settled += batch.len() as Id;
        Rows { batch, tags, mark: self.clone() }
    }
}

impl Rows {
    pub fn len(&self) -> usize {
        self.tags.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tags.is_empty()
    }

    pub fn row(&self, at: usize) -> Row {
        (self.tags[at].clone(), self.batch.stamps[at].time, self.batch.data.get(at))
    }

    pub fn iter(&self) -> impl Iterator<Item = Row> {
        (0..self.len()).map(|at| self.row(at))
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let mark = self.tags.get(rows.end).map_or_else(|| self.mark.clone(), |next| self.mark.at(next.id - 1));
        Self { batch: self.batch.slice(rows.clone()), tags: self.tags[rows].to_vec(), mark }
    }
}
