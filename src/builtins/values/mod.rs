//! Transforms of one value at a time.

mod calendar;
mod numbers;
mod objects;
mod patterns;
mod search;
mod text;
mod textual;
mod types;
mod words;

use crate::data::{Number, Text, Value};
use crate::engine::Row;
use crate::{Registry, Result};

pub(super) fn add_to(registry: &mut Registry) {
    registry.add_built_ins("numbers", numbers::transforms());
    registry.add_built_ins("types", types::transforms());
    registry
        .add_built_ins("text", [text::transforms(), patterns::transforms(), words::transforms()].into_iter().flatten());
    registry.add_built_ins("objects", objects::transforms());
    registry.add_built_ins("calendar", calendar::transforms());
}

/// A function of a row, as `Transform::scalar` takes it.
trait Answer<V>: FnMut(&mut Row) -> Result<V> + Clone + Send + 'static {}

impl<V, F: FnMut(&mut Row) -> Result<V> + Clone + Send + 'static> Answer<V> for F {}

/// Applies `answer` to the data as a number. A missing one gives `null`.
fn on_number<V: Into<Value>>(mut answer: impl FnMut(Number) -> V + Clone + Send + 'static) -> impl Answer<Option<V>> {
    move |row: &mut Row| Ok(row.data().to_number()?.map(&mut answer))
}

/// Applies `answer` to the data as text. `null` gives `null`.
fn on_text<V: Into<Value>>(
    mut answer: impl FnMut(&Text, &Row) -> Result<V> + Clone + Send + 'static,
) -> impl Answer<Option<V>> {
    move |row: &mut Row| row.data().to_text()?.map(|text| answer(&text, row)).transpose()
}
