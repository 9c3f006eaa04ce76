//! Many JSON values at once, decoded field by field.

use super::predict::{Predictor, Table};
use super::scan::{Scan, Scanner};
use super::{Builder, Cells, Extent, Row};
use crate::data::{Column, Fields, Keys, Text, Value};

/// Each level of objects that is split into columns is scanned once more, so deeper ones are built whole.
const SPLIT_LEVELS: usize = 4;

/// Wide records come in smaller batches.
const MOST_CELLS: usize = 1 << 16;

/// A batch of scanned values, which are usually objects, with the places of their wanted fields.
pub(crate) struct Objects {
    /// All that will be asked of them.
    wanted: Fields,
    /// The keys that objects are expected to have, where whole ones are wanted. They have the first slots.
    shape: Keys,
    /// The shape for the next batch, once this one has gone out of use.
    next_shape: Option<Keys>,
    predictor: Predictor,
    gap: Option<Vec<u8>>,
    pub rows: Vec<Row>,
    /// For each row, a cell for the unwanted fields and then one for each of the predictor's keys.
    cells: Vec<Extent>,
    width: usize,
    /// For each of those keys, the same again for the objects under it.
    inner: Vec<Option<Objects>>,
    level: usize,
}

impl Objects {
    /// `shape` is a guess at the objects' keys. `gap` may stand between two of them. Results depend on neither.
    pub(crate) fn new(wanted: Fields, shape: &Keys, gap: Option<Vec<u8>>) -> Self {
        let shape = if wanted.whole { shape.clone() } else { Keys::default() };
        let others = wanted.named.iter().map(|(name, _)| name).filter(|name| shape.position(name).is_none());
        let keys = Keys::new(shape.iter().chain(others).cloned().collect());
        let (width, inner) = (keys.len() + 1, keys.iter().map(|_| None).collect());
        let (predictor, rows, cells) = (Predictor::new(keys, gap.as_deref()), Vec::new(), Vec::new());
        Self { wanted, shape, next_shape: None, predictor, gap, rows, cells, width, inner, level: 0 }
    }

    /// Starts a new batch with room for `rows`, or for fewer if they are wide. Says how many.
    pub(crate) fn clear(&mut self, rows: usize) -> usize {
        if let Some(shape) = self.next_shape.take() {
            *self = Self { level: self.level, ..Self::new(std::mem::take(&mut self.wanted), &shape, self.gap.take()) };
        }
        self.predictor.leave_text();
        // Only the cells that were used need wiping, with those of a row that failed.
        self.cells.iter_mut().take((self.rows.len() + 1) * self.width).for_each(|cell| *cell = Extent::default());
        self.rows.clear();
        let rows = rows.min((MOST_CELLS / self.width).max(1));
        self.cells.resize(self.cells.len().max(rows * self.width), Extent::default());
        rows
    }

    /// Scans the value at `at` as the next row, and perhaps more, until there are `most`. Gives the last one's end. If
    /// one fails, the rows before it stay.
    #[inline]
    pub(crate) fn push(&mut self, scanner: &mut Scanner, at: usize, most: usize) -> Scan {
        let (first, line) = (scanner.byte(at), scanner.lines);
        if first == b'{' {
            let (rows, width) = (&mut self.rows, self.width);
            return self.predictor.records(
                scanner,
                at,
                &mut Table { rows, cells: &mut self.cells[..most * width], width },
            );
        }
        let (end, members) = (scanner.value(at)?, if first == b'n' { Row::NULL } else { Row::OTHER });
        self.rows.push(Row { extent: Extent::new(at, end), line, members });
        Ok(end)
    }

    /// Whether a row is an object with none but the wanted fields.
    #[inline]
    pub(crate) fn has_only_wanted(&self, row: usize) -> bool {
        self.rows[row].members < Row::OTHER && self.cells[row * self.width].is_empty()
    }

    /// Whether a row is an object with just the expected keys, in order.
    fn is_regular(&self, row: usize) -> bool {
        let starts = self.cells[row * self.width + 1..][..self.shape.len()].iter().map(|cell| cell.start);
        let (_, rises) = starts.fold((0, true), |(last, rises), start| (start, rises & (start > last)));
        rises && self.rows[row].members as usize == self.shape.len()
    }

    /// Where a wanted field lies in each row.
    pub(crate) fn cells(&self, name: &Text) -> Option<Cells<'_>> {
        Some(Cells { table: self.cells.get(self.predictor.joints.keys.position(name)? + 1..)?, width: self.width })
    }

    /// Decodes `fields` of these rows. `text` is what was scanned.
    pub(crate) fn column(&mut self, text: &str, rows: &[u32], fields: &Fields, builder: &mut Builder) -> Column {
        let is_object = |&row: &u32| self.rows[row as usize].members < Row::OTHER;
        if !fields.whole && (fields.named.is_empty() || rows.iter().all(is_object)) {
            let columns =
                fields.named.iter().map(|(name, fields)| self.field(text, rows, name, fields, builder)).collect();
            return Column::records(Keys::new(fields.named.iter().map(|(name, _)| name.clone()).collect()), columns);
        }
        let regular = rows.iter().filter(|&&row| self.is_regular(row as usize)).count();
        if fields.whole && regular == rows.len() {
            let (shape, all) = (self.shape.clone(), Fields::all());
            let columns = shape.iter().map(|name| self.field(text, rows, name, &all, builder)).collect();
            return Column::records(shape, columns);
        }
        let values = Vec::from_iter(rows.iter().map(|&row| match self.rows[row as usize] {
            Row { members: Row::NULL, .. } => Value::Null,
            Row { extent, .. } => builder.value(text, extent.range().start),
        }));
        if let (0, true, [.., Value::Object(a), Value::Object(b)]) = (regular, fields.whole, &values[..]) {
            self.next_shape = (a.keys() == b.keys()).then(|| a.keys().clone());
        }
        values.into()
    }

    /// Decodes `fields` of the wanted field `name`.
    pub(crate) fn field(
        &mut self,
        text: &str,
        rows: &[u32],
        name: &Text,
        fields: &Fields,
        builder: &mut Builder,
    ) -> Column {
        if !fields.whole && fields.named.is_empty() {
            return Column::default();
        }
        let Some(cells) = self.cells(name) else { return Column::default() };
        let is_object = |&row: &u32| text.as_bytes()[cells.get(row as usize).range()].starts_with(b"{");
        if self.level < SPLIT_LEVELS
            && rows.iter().all(is_object)
            && let Some(inner) = self.split(text, rows, name, fields.whole)
        {
            return inner.column(text, &Vec::from_iter(0..rows.len() as u32), fields, builder);
        }
        let Some(cells) = self.cells(name) else { return Column::default() };
        cells.values(
            rows,
            #[inline(always)]
            |cell, slot| {
                if !cell.is_empty() {
                    builder.store(text, cell, slot);
                }
            },
        )
    }

    /// Scans the values of the field `name` in these rows as a batch of their own, unless they are wanted `whole`
    /// and are too wide.
    pub(crate) fn split(&mut self, text: &str, rows: &[u32], name: &Text, whole: bool) -> Option<&mut Self> {
        let slot = self.predictor.joints.keys.position(name)?;
        let cells = Cells { table: self.cells.get(slot + 1..)?, width: self.width };
        let inner = self.inner[slot].get_or_insert_with(|| {
            let mut wanted = self.wanted.get(name).cloned().unwrap_or_default();
            wanted.whole |= self.wanted.whole;
            Self { level: self.level + 1, ..Self::new(wanted, &Keys::default(), None) }
        });
        // A narrow batch here may hold wide objects, whose cells would take far more memory than their text.
        if inner.clear(rows.len()) * 16 < rows.len() && whole {
            return None;
        }
        inner.cells.resize(inner.cells.len().max(rows.len() * inner.width), Extent::default());
        let mut scanner = Scanner::new(text.as_bytes(), usize::MAX);
        for extent in rows.iter().map(|&row| cells.get(row as usize)) {
            match extent.is_empty() {
                true => inner.rows.push(Row { extent, line: 0, members: Row::NULL }),
                false => _ = inner.push(&mut scanner, extent.range().start, rows.len()).ok()?,
            }
        }
        Some(inner)
    }
}
