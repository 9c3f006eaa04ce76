//! Many JSON values at once, decoded field by field.

use super::predict::{Predictor, Table};
use super::scan::{Scan, Scanner};
use super::slots::{LEVELS, RECORD, Slots};
use super::{Builder, Cells, Extent, Row};
use crate::data::{Column, Fields, Keys, Text, Value};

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
    /// For each row, a cell for each of the predictor's slots.
    cells: Vec<Extent>,
    width: usize,
    /// For each slot, the same again for the objects in it, if all their fields are needed.
    inner: Vec<Option<Objects>>,
    level: usize,
}

impl Objects {
    /// `shape` is a guess at the objects' keys. `gap` may stand between two of them. Results depend on neither.
    pub(crate) fn new(wanted: Fields, shape: &Keys, gap: Option<Vec<u8>>) -> Self {
        let shape = if wanted.whole { shape.clone() } else { Keys::default() };
        let others = wanted.named.iter().map(|(name, _)| name).filter(|name| shape.position(name).is_none());
        let keys = Keys::new(shape.iter().chain(others).cloned().collect());
        let slots = Slots::new(keys, &wanted);
        let (width, inner) = (slots.width(), (0..slots.width()).map(|_| None).collect());
        let (predictor, rows, cells) = (Predictor::new(slots, gap.as_deref()), Vec::new(), Vec::new());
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
        Some(self.cells_in(self.slots().of(RECORD, name)?))
    }

    fn cells_in(&self, slot: usize) -> Cells<'_> {
        Cells { table: self.cells.get(slot..).unwrap_or_default(), width: self.width }
    }

    fn slots(&self) -> &Slots {
        &self.predictor.joints.slots
    }

    /// Decodes `fields` of these rows. `text` is what was scanned. In whole objects, the `spared` fields may be `null`.
    pub(crate) fn column(
        &mut self,
        text: &str,
        rows: &[u32],
        fields: &Fields,
        spared: &[Text],
        builder: &mut Builder,
    ) -> Column {
        let is_object = |&row: &u32| self.rows[row as usize].members < Row::OTHER;
        if !fields.whole && (fields.named.is_empty() || rows.iter().all(is_object)) {
            let columns =
                fields.named.iter().map(|(name, fields)| self.field(text, rows, name, fields, builder)).collect();
            return Column::records(fields.keys(), columns);
        }
        let regular = rows.iter().filter(|&&row| self.is_regular(row as usize)).count();
        if fields.whole && regular == rows.len() {
            let (shape, fields) =
                (self.shape.clone(), |name| Fields { whole: !spared.contains(name), named: Vec::new() });
            let columns = shape.iter().map(|name| self.field(text, rows, name, &fields(name), builder)).collect();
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
    fn field(&mut self, text: &str, rows: &[u32], name: &Text, fields: &Fields, builder: &mut Builder) -> Column {
        let Some(slot) = self.slots().of(RECORD, name) else { return Column::default() };
        self.part(text, rows, (slot, self.cells_in(slot).pick(rows).into()), fields, builder)
    }

    /// Decodes `fields` of the values that these rows have in a slot.
    fn part(
        &mut self,
        text: &str,
        rows: &[u32],
        (slot, cells): Part,
        fields: &Fields,
        builder: &mut Builder,
    ) -> Column {
        if !fields.whole && fields.named.is_empty() {
            return Column::default();
        }
        if cells.iter().all(|cell| text.as_bytes()[cell.range()].starts_with(b"{")) {
            let parts = fields.named.iter().map(|(name, _)| self.inner_part(rows, slot, &cells, name));
            if let Some(parts) = (!fields.whole).then(|| parts.collect::<Option<Vec<_>>>()).flatten() {
                let column = |(part, (_, fields)): (Part, &(_, _))| self.part(text, rows, part, fields, builder);
                return Column::records(fields.keys(), parts.into_iter().zip(&fields.named).map(column).collect());
            }
            if let Some(inner) = self.split(text, slot, &cells) {
                return inner.column(text, &Vec::from_iter(0..rows.len() as u32), fields, &[], builder);
            }
        }
        builder.column(text, &cells)
    }

    /// The field `name` of the `objects` that these rows have in a slot, if it has a slot of its own.
    fn inner_part(&self, rows: &[u32], slot: usize, objects: &[Extent], name: &Text) -> Option<Part> {
        let slot = self.slots().of(self.slots().inside(slot), name)?;
        let mut cells = self.cells_in(slot).pick(rows).into_owned();
        // Where a key is repeated, a cell may be left from an object that does not count.
        for (cell, _) in cells.iter_mut().zip(objects).filter(|(cell, object)| cell.start < object.start) {
            *cell = Extent::default();
        }
        Some((slot, cells))
    }

    /// Whether one of these rows has the wanted field `name` within its field `outer`.
    pub(crate) fn has_within(&self, rows: &[u32], outer: &Text, name: &Text) -> bool {
        let part = |slot| self.inner_part(rows, slot, &self.cells_in(slot).pick(rows), name);
        self.slots()
            .of(RECORD, outer)
            .and_then(part)
            .is_some_and(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
    }

    /// Scans the `objects` of a slot once more, as a batch of their own, unless they are too deep or too wide.
    fn split(&mut self, text: &str, slot: usize, objects: &[Extent]) -> Option<&mut Self> {
        let level = Some(self.level + 1).filter(|&level| level <= LEVELS)?;
        let wanted = self.predictor.joints.slots.wanted(slot);
        let inner =
            self.inner[slot].get_or_insert_with(|| Self { level, ..Self::new(wanted.clone(), &Keys::default(), None) });
        // A narrow batch here may hold wide objects, whose cells would take far more memory than their text.
        if inner.clear(objects.len()) * 16 < objects.len() {
            return None;
        }
        inner.cells.resize(inner.cells.len().max(objects.len() * inner.width), Extent::default());
        let mut scanner = Scanner::new(text.as_bytes(), usize::MAX);
        for object in objects {
            inner.push(&mut scanner, object.range().start, objects.len()).ok()?;
        }
        Some(inner)
    }
}

/// A slot, and its cells in some rows.
type Part = (usize, Vec<Extent>);
