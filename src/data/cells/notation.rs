//! A column of cells as values, by the quickest loop that its first few cells suggest.

use super::decimals::Decimals;
use crate::data::json_read::Extent;
use crate::data::{Census, Column, Typed, Types, Value, map_all};

/// How a format's cells are read. The three readers may give up on any cell.
pub(crate) trait Notation: Sized {
    fn decimals(&self, cells: &[Extent]) -> Option<Decimals>;

    fn truth(&self, cell: Extent) -> Option<bool>;

    /// Puts a text that takes no allocation in an empty slot, and says whether it did.
    fn short_text(&self, cell: Extent, slot: &mut Value) -> bool;

    /// The values of `cells`. `store` puts that of any row in an empty slot.
    #[inline(always)]
    fn column(self, cells: &[Extent], mut store: impl FnMut(usize, &mut Value)) -> Column {
        if let Some(decimals) = self.decimals(cells) {
            return decimals.into_column(&mut store);
        }
        if let Some(truths) = map_all(cells.iter(), |&cell| self.truth(cell).map(Some)) {
            return Typed::Truths(truths).into();
        }
        if cells.iter().take(4).filter(|&&cell| self.short_text(cell, &mut Value::Null)).count() < 3 {
            return Column::filled(cells.len(), store);
        }
        short_texts(self, cells, &mut store)
    }
}

#[inline(never)]
fn short_texts(notation: impl Notation, cells: &[Extent], store: &mut dyn FnMut(usize, &mut Value)) -> Column {
    let mut census = Census(Types::STRING);
    let mut values = Vec::from_iter(cells.iter().map(|_| Value::Null));
    for (row, (&cell, slot)) in cells.iter().zip(&mut values).enumerate() {
        if !notation.short_text(cell, slot) {
            std::hint::cold_path();
            store(row, slot);
            census.add(slot);
        }
    }
    census.of(values).into()
}
