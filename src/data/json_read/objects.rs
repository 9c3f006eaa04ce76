//! Many JSON values at once, decoded field by field.

use super::predict::Predictor;
use super::scan::{Scan, Scanner};
use super::{Builder, Cells, Extent};
use crate::data::{BATCH_ROWS, Column, Fields, Keys, Text, Value};

/// Each level of objects that is split into columns is scanned once more, so deeper ones are built whole.
const SPLIT_LEVELS: usize = 4;

/// Wide records come in smaller batches.
const MOST_CELLS: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// An object with just the expected keys, in order.
    Regular,
    Irregular,
    Null,
    Other,
}

/// A batch of scanned values, which are usually objects, with the places of their wanted fields.
pub(crate) struct Objects {
    /// All that will be asked of them.
    wanted: Fields,
    /// The keys of a regular object, where whole ones are wanted. They have the first slots.
    shape: Keys,
    /// The shape for the next batch, once this one has gone out of use.
    next_shape: Option<Keys>,
    predictor: Predictor,
    rows: Vec<(u32, Kind)>,
    /// For each row, a cell for the unwanted fields and then one for each of the predictor's keys.
    cells: Vec<Extent>,
    width: usize,
    /// For each of those keys, the same again for the objects under it.
    inner: Vec<Option<Objects>>,
    level: usize,
}

impl Objects {
    /// `shape` is a guess at the objects' keys. Results do not depend on it.
    pub(crate) fn new(wanted: Fields, shape: &Keys) -> Self {
        let shape = if wanted.whole { shape.clone() } else { Keys::default() };
        let others = wanted.named.iter().map(|(name, _)| name).filter(|name| shape.position(name).is_none());
        let keys = Keys::new(shape.iter().chain(others).cloned().collect());
        let (width, inner) = (keys.len() + 1, keys.iter().map(|_| None).collect());
        let (rows, cells) = (Vec::new(), Vec::new());
        Self { wanted, shape, next_shape: None, predictor: Predictor::new(keys), rows, cells, width, inner, level: 0 }
    }

    /// Starts a new batch, and says how many rows it should have.
    pub(crate) fn clear(&mut self) -> usize {
        if let Some(shape) = self.next_shape.take() {
            *self = Self { level: self.level, ..Self::new(std::mem::take(&mut self.wanted), &shape) };
        }
        self.predictor.leave_text();
        self.rows.clear();
        self.cells.clear();
        (MOST_CELLS / self.width).clamp(1, BATCH_ROWS)
    }

    /// Scans the value at `at` as the next row.
    #[inline(always)]
    pub(crate) fn push(&mut self, scanner: &mut Scanner, at: usize) -> Scan {
        let (end, kind) = match scanner.byte(at) {
            b'{' => {
                let cells = next_cells(&mut self.cells, self.rows.len(), self.width);
                let (end, count) = self.predictor.record(scanner, at, cells)?;
                (end, if count == Some(self.shape.len() as u32) { Kind::Regular } else { Kind::Irregular })
            }
            first => {
                next_cells(&mut self.cells, self.rows.len(), self.width);
                (scanner.value(at)?, if first == b'n' { Kind::Null } else { Kind::Other })
            }
        };
        self.rows.push((at as u32, kind));
        Ok(end)
    }

    /// Whether a row is an object with none but the wanted fields.
    #[inline]
    pub(crate) fn has_only_wanted(&self, row: usize) -> bool {
        matches!(self.rows[row].1, Kind::Regular | Kind::Irregular) && self.cells[row * self.width].is_empty()
    }

    /// Where a wanted field lies in each row.
    pub(crate) fn cells(&self, name: &Text) -> Option<Cells<'_>> {
        Some(Cells { table: self.cells.get(self.predictor.keys.position(name)? + 1..)?, width: self.width })
    }

    /// Decodes `fields` of these rows. `text` is what was scanned.
    pub(crate) fn column(&mut self, text: &str, rows: &[u32], fields: &Fields, builder: &mut Builder) -> Column {
        let count = |kind| rows.iter().filter(|&&row| self.rows[row as usize].1 == kind).count();
        if !fields.whole && (fields.named.is_empty() || count(Kind::Other) == 0) {
            let columns =
                fields.named.iter().map(|(name, fields)| self.field(text, rows, name, fields, builder)).collect();
            return Column::records(Keys::new(fields.named.iter().map(|(name, _)| name.clone()).collect()), columns);
        }
        let regular = count(Kind::Regular);
        if fields.whole && regular == rows.len() {
            let (shape, all) = (self.shape.clone(), Fields::all());
            let columns = shape.iter().map(|name| self.field(text, rows, name, &all, builder)).collect();
            return Column::records(shape, columns);
        }
        let values = Vec::from_iter(rows.iter().map(|&row| match self.rows[row as usize] {
            (_, Kind::Null) => Value::Null,
            (start, _) => builder.value(text, start as usize),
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
        if let Some(inner) = self.split(text, rows, name, fields.whole) {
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

    /// Scans the values of the field `name` in these rows as a batch of their own, if that is likely to pay.
    pub(crate) fn split(&mut self, text: &str, rows: &[u32], name: &Text, whole: bool) -> Option<&mut Self> {
        let slot = self.predictor.keys.position(name)?;
        let cells = Cells { table: self.cells.get(slot + 1..)?, width: self.width };
        let mut extents = rows.iter().map(|&row| cells.get(row as usize));
        let is_object = |cell: Extent| text[cell.range()].starts_with('{');
        if whole && !(self.level < SPLIT_LEVELS && extents.clone().all(is_object)) {
            return None;
        }
        let inner = self.inner[slot].get_or_insert_with(|| {
            let mut wanted = self.wanted.get(name).cloned().unwrap_or_default();
            wanted.whole |= self.wanted.whole;
            Self { level: self.level + 1, ..Self::new(wanted, &Keys::default()) }
        });
        // A narrow batch here may hold wide objects, whose cells would take far more memory than their text.
        if inner.clear() * 16 < rows.len() && whole {
            return None;
        }
        let mut scanner = Scanner::new(text.as_bytes(), usize::MAX);
        let scanned = extents.try_for_each(|cell| {
            if cell.is_empty() {
                next_cells(&mut inner.cells, inner.rows.len(), inner.width);
                inner.rows.push((0, Kind::Null));
                return Ok(());
            }
            inner.push(&mut scanner, cell.range().start).map(drop)
        });
        scanned.is_ok().then_some(inner)
    }
}

/// The empty cells of row number `row`.
#[inline(always)]
fn next_cells(cells: &mut Vec<Extent>, row: usize, width: usize) -> &mut [Extent] {
    let range = row * width..(row + 1) * width;
    if cells.len() < range.end {
        cells.resize(range.end + 512, Extent::default());
    }
    &mut cells[range]
}
