//! Rows as bytes, for `sort` to hold and spill.

use std::borrow::Cow;

use crate::data::packed::{Decoder, Encoder, Shapes};
use crate::data::{BATCH_ROWS, Batch, Column, Keys, Object, Origin, Stamp, Texts, Time, Value, View};
use crate::engine::{End, Flow, Sink};

pub(super) const INTACT: &str = "rows are read as they were written";

/// The first shapes of record that were met. A row names its shape by number, so that its keys cost nothing.
#[derive(Clone, Default)]
pub(super) struct RowShapes(Vec<Keys>);

/// Stands for a shape where the row is a whole value.
const UNSHAPED: u8 = 16;

impl RowShapes {
    /// Gives the means to write any of the first `len` rows of `data`, with its time.
    pub fn writer(&mut self, data: &Column, len: usize) -> impl FnMut(Time, usize, &mut Encoder) {
        let cells = |column| Cells::of(column, len);
        let (shape, columns): (_, Vec<_>) = match data {
            Column::Records(records) if let Some(shape) = self.number(&records.keys) => {
                (Some(shape), records.columns.iter().map(cells).collect())
            }
            _ => (None, vec![cells(data)]),
        };
        move |time, row, out| {
            out.word(time.0 as u64);
            match (shape, columns.first()) {
                (Some(shape), _) => columns.iter().fold(out.byte(shape), |out, column| column.write(row, out)),
                (_, Some(Cells::Values(values)))
                    if let Value::Object(object) = &values[row]
                        && let Some(shape) = self.number(object.keys()) =>
                {
                    out.byte(shape).values(object.values())
                }
                _ => columns[0].write(row, out.byte(UNSHAPED)),
            };
        }
    }

    fn number(&mut self, keys: &Keys) -> Option<u8> {
        let shape = self.0.iter().position(|known| known == keys).unwrap_or(self.0.len());
        match self.0.get_mut(shape) {
            Some(known) if known.as_ptr() == keys.as_ptr() => {}
            // The next row is likely to share this copy, which then compares at once.
            Some(known) => known.clone_from(keys),
            None if shape < UNSHAPED.into() => self.0.push(keys.clone()),
            None => return None,
        }
        Some(shape as u8)
    }
}

/// A column, read so that no long text becomes a value.
enum Cells<'a> {
    Texts(Cow<'a, Texts>),
    Values(View<'a>),
}

impl<'a> Cells<'a> {
    fn of(column: &'a Column, len: usize) -> Self {
        column.texts().map_or_else(|| Self::Values(column.view(len)), Self::Texts)
    }

    #[inline(always)]
    fn write<'e>(&self, row: usize, out: &'e mut Encoder) -> &'e mut Encoder {
        match self {
            Self::Texts(texts) => out.text_value(texts.bytes(row)),
            Self::Values(values) => out.value(&values[row]),
        }
    }
}

/// Reads rows into batches: as records while they have one shape, so that no object is built.
pub(super) struct RowReader<'a> {
    known: &'a RowShapes,
    inner_shapes: Shapes,
    stamps: Vec<Stamp>,
    /// That of all rows so far; without one, `columns` is just their values.
    shape: Option<&'a Keys>,
    columns: Vec<Vec<Value>>,
    bytes: usize,
}

impl<'a> RowReader<'a> {
    pub fn new(known: &'a RowShapes) -> Self {
        Self { known, inner_shapes: Shapes::default(), stamps: Vec::new(), shape: None, columns: Vec::new(), bytes: 0 }
    }

    #[inline]
    pub fn push(&mut self, end: End, row: &[u8], out: Sink) -> Flow {
        let shape = self.known.0.get(usize::from(row[size_of::<Time>()]));
        if self.stamps.is_empty() {
            self.shape = shape;
            self.columns = vec![Vec::new(); shape.map_or(1, |keys| keys.len())];
        } else if self.shape.is_some() && self.shape != shape {
            self.columns = vec![self.take_data().into_values(self.stamps.len())];
        }
        let mut decoder = Decoder { bytes: row, shapes: &mut self.inner_shapes };
        let (time, _) = decoder.word().zip(decoder.byte()).expect(INTACT);
        match (shape, self.shape) {
            (Some(keys), None) => {
                let values = keys.iter().map(|_| decoder.value().expect(INTACT)).collect();
                self.columns[0].push(Object::new(keys.clone(), values).into());
            }
            _ => self.columns.iter_mut().for_each(|column| decoder.value().expect(INTACT).push_to(column)),
        }
        self.stamps.push(end.stamp(Time(time as i64), Origin::NONE));
        self.bytes += row.len();
        if self.stamps.len() == BATCH_ROWS || self.bytes > 1 << 20 { self.flush(out) } else { Ok(()) }
    }

    fn take_data(&mut self) -> Column {
        let mut columns: Vec<Column> = self.columns.drain(..).map(Column::from).collect();
        match self.shape.take() {
            Some(keys) => Column::records(keys.clone(), columns),
            None => columns.pop().unwrap_or_default(),
        }
    }

    pub fn flush(&mut self, out: Sink) -> Flow {
        if self.stamps.is_empty() {
            return Ok(());
        }
        self.bytes = 0;
        out(Batch { data: self.take_data(), stamps: std::mem::take(&mut self.stamps) })
    }
}
