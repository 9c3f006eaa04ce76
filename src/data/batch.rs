//! Datapoints, one at a time and in batches.

use std::cell::OnceCell;
use std::ops::{Index, Range};
use std::sync::Arc;

use super::{Keys, Object, Size, Time, Types, Value, Values};

/// How many rows a batch should have: enough to spread the cost of a call, and few enough to stay in the cache.
pub(crate) const BATCH_ROWS: usize = 1024;

/// A value at a time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Datapoint {
    /// The time.
    pub t: Time,
    /// The data.
    pub d: Value,
}

impl Datapoint {
    /// A datapoint at a whole second. Seconds out of range give the first or last time there is.
    pub fn at(seconds: i64, d: impl Into<Value>) -> Self {
        Self { t: Time(seconds.saturating_mul(Time::SECOND)), d: d.into() }
    }
}

/// Where a datapoint came from, in a code that only its source understands. Errors carry it back there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(pub u64);

impl Origin {
    /// The origin of a datapoint that stands for many, or whose source does not say.
    pub const NONE: Self = Self(0);
}

/// The number of one of the streams that share a batch: a key of `by`, a window of `window`.
pub(crate) type Lane = u32;

/// All about a row but its data.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    /// Its time.
    pub time: Time,
    /// Where it came from.
    pub origin: Origin,
    pub(crate) lane: Lane,
    /// Which row of the enclosing transform's input made this one known.
    pub(crate) cause: u32,
}

impl Stamp {
    /// The stamp of an input row.
    #[inline]
    pub fn new(time: Time, origin: Origin) -> Self {
        Self { time, origin, lane: 0, cause: 0 }
    }
}

/// The data of a batch's rows. It may hold more rows than the batch, which are ignored. Cloning is cheap.
#[derive(Clone, Debug)]
pub enum Column {
    /// A value for each row.
    Values(Arc<Values>),
    /// One value for all rows.
    Same(Value),
    /// Objects with the same keys, field by field, so that reading or setting a field builds no object.
    Records(Arc<Records>),
}

/// Objects with the same keys, as a column for each.
#[derive(Clone, Debug)]
pub struct Records {
    /// The keys.
    pub keys: Keys,
    /// A column for each key.
    pub columns: Vec<Column>,
}

impl Column {
    /// Objects with these keys, and a column for each.
    pub fn records(keys: Keys, columns: Vec<Column>) -> Self {
        Self::Records(Arc::new(Records { keys, columns }))
    }

    /// The value of one row.
    #[inline]
    pub fn get(&self, row: usize) -> Value {
        match self {
            Self::Values(values) => values[row].clone(),
            Self::Same(value) => value.clone(),
            Self::Records(records) => records.object(row),
        }
    }

    /// The values of the first `len` rows, for indexing. Records are built into objects at the first use.
    #[inline]
    pub fn view(&self, len: usize) -> View<'_> {
        match self {
            Self::Values(values) => View { values: &values[..len], mask: usize::MAX, records: None },
            Self::Same(value) => View::same(value),
            Self::Records(records) => {
                View { values: &[], mask: usize::MAX, records: Some(Box::new((records, len, OnceCell::new()))) }
            }
        }
    }

    /// The values of the first `len` rows.
    pub fn into_values(mut self, len: usize) -> Vec<Value> {
        match &mut self {
            Self::Values(shared) => {
                let mut values = Arc::get_mut(shared)
                    .map(|own| std::mem::take(&mut own.0))
                    .unwrap_or_else(|| shared[..len].to_vec());
                values.truncate(len);
                values
            }
            other => (0..len).map(|row| other.get(row)).collect(),
        }
    }

    /// These rows, in this order.
    pub fn select(&self, rows: &[u32]) -> Self {
        self.reshape(&|values| rows.iter().map(|&row| values[row as usize].clone()).collect())
    }

    /// These consecutive rows.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.reshape(&|values| values[rows.clone()].to_vec())
    }

    fn reshape(&self, pick: &impl Fn(&[Value]) -> Vec<Value>) -> Self {
        match self {
            Self::Values(values) => pick(values).into(),
            Self::Same(_) => self.clone(),
            Self::Records(records) => {
                Self::records(records.keys.clone(), records.columns.iter().map(|column| column.reshape(pick)).collect())
            }
        }
    }

    /// This column, fit to be a field of records. Records nest only so far, or a script could double them at no cost.
    pub(crate) fn nested(&self, len: usize) -> Self {
        match self {
            Self::Records(records) if records.columns.iter().any(|column| matches!(column, Self::Records(_))) => {
                self.clone().into_values(len).into()
            }
            _ => self.clone(),
        }
    }

    /// The types among the first `len` rows.
    pub(crate) fn kinds(&self, len: usize) -> Types {
        match self {
            Self::Values(values) => values[..len].iter().fold(Types::NONE, |kinds, value| kinds | value.kind()),
            Self::Same(value) => value.kind(),
            Self::Records(_) => Types::OBJECT,
        }
    }

    /// The bytes of the first `len` rows together, and their greatest depth.
    pub(crate) fn total_size(&self, len: usize) -> Size {
        match self {
            Self::Values(values) => {
                let Size { bytes, depth } = Size::around(values[..len].iter().map(Value::size), 0);
                Size { bytes, depth: depth - 1 }
            }
            Self::Same(value) => Size { bytes: value.size().bytes.saturating_mul(len), ..value.size() },
            Self::Records(records) => {
                let columns = records.columns.iter().map(|column| column.total_size(len));
                Size::around(columns, (2 + records.keys.bytes()) * len)
            }
        }
    }
}

impl Records {
    fn object(&self, row: usize) -> Value {
        Object::new(self.keys.clone(), self.columns.iter().map(|column| column.get(row)).collect()).into()
    }
}

impl Default for Column {
    fn default() -> Self {
        Self::Same(Value::Null)
    }
}

impl From<Vec<Value>> for Column {
    fn from(values: Vec<Value>) -> Self {
        Self::Values(Arc::new(Values(values)))
    }
}

/// A column's values, by row.
pub struct View<'a> {
    /// Empty for records, so that one bounds check also tells them apart.
    values: &'a [Value],
    /// 0 where all rows share one value, which saves loops a branch.
    mask: usize,
    records: Option<Box<Unbuilt<'a>>>,
}

/// Records, how many they are, and their objects once someone has asked.
type Unbuilt<'a> = (&'a Records, usize, OnceCell<Vec<Value>>);

impl<'a> View<'a> {
    /// One value for all rows.
    #[inline]
    pub fn same(value: &'a Value) -> Self {
        Self { values: std::slice::from_ref(value), mask: 0, records: None }
    }

    /// A copy of one row's value. Of records, only that row is built.
    #[inline(always)]
    pub fn cloned(&self, row: usize) -> Value {
        self.values.get(row & self.mask).map_or_else(|| self.unbuilt().0.object(row), Value::clone)
    }

    #[cold]
    fn built(&self, row: usize) -> &Value {
        let (records, len, objects) = self.unbuilt();
        &objects.get_or_init(|| (0..*len).map(|row| records.object(row)).collect())[row]
    }

    fn unbuilt(&self) -> &Unbuilt<'a> {
        self.records.as_ref().expect("the row is in the column")
    }
}

impl Index<usize> for View<'_> {
    type Output = Value;

    #[inline(always)]
    fn index(&self, row: usize) -> &Value {
        self.values.get(row & self.mask).unwrap_or_else(|| self.built(row))
    }
}

/// Consecutive datapoints of a stream.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// A stamp for each row.
    pub stamps: Vec<Stamp>,
    /// The rows' data.
    pub data: Column,
}

impl Batch {
    /// How many rows it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.stamps.len()
    }

    /// Whether it has no rows.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.stamps.is_empty()
    }

    /// These rows, in this order.
    pub fn select(&self, rows: &[u32]) -> Self {
        Self { stamps: rows.iter().map(|&row| self.stamps[row as usize]).collect(), data: self.data.select(rows) }
    }

    /// These rows, which are in order.
    pub(crate) fn keep(self, rows: &[u32]) -> Self {
        if rows.len() == self.len() { self } else { self.select(rows) }
    }

    /// These consecutive rows.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { stamps: self.stamps[rows.clone()].to_vec(), data: self.data.slice(rows) }
    }

    /// Its rows, one by one.
    pub fn into_rows(self) -> impl ExactSizeIterator<Item = (Stamp, Value)> {
        let values = self.data.into_values(self.stamps.len());
        self.stamps.into_iter().zip(values)
    }

    /// Its datapoints, one by one.
    pub fn into_datapoints(self) -> impl ExactSizeIterator<Item = Datapoint> {
        self.into_rows().map(|(stamp, d)| Datapoint { t: stamp.time, d })
    }
}

impl FromIterator<(Stamp, Value)> for Batch {
    fn from_iter<I: IntoIterator<Item = (Stamp, Value)>>(rows: I) -> Self {
        let (stamps, values): (_, Vec<_>) = rows.into_iter().unzip();
        Self { stamps, data: values.into() }
    }
}

impl FromIterator<Datapoint> for Batch {
    fn from_iter<I: IntoIterator<Item = Datapoint>>(datapoints: I) -> Self {
        datapoints.into_iter().map(|datapoint| (Stamp::new(datapoint.t, Origin::NONE), datapoint.d)).collect()
    }
}
