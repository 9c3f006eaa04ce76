//! Columns whose texts are stored once, with a key for each row.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef};
use jiff::tz::TimeZone;

use super::decode;
use crate::data::{Census, Column, Compact, Typed, Value, Values};

/// A dictionary with up to this many texts for each row of a batch is decoded whole: later batches share it.
const TEXTS_PER_ROW: usize = 8;

/// The last dictionary of a column, and its texts as values, with a `null` after them.
#[derive(Clone, Default)]
pub(super) struct Dictionary(Option<(ArrayRef, Arc<Values>)>);

impl Dictionary {
    /// The column of `array`, if it has a dictionary of texts that is small enough.
    pub fn decode(&mut self, array: &dyn Array) -> Option<Column> {
        let coded = array.as_any_dictionary_opt()?;
        let texts = coded.values();
        self.0.take_if(|(known, _)| !known.to_data().ptr_eq(&texts.to_data()));
        if self.0.is_none() && texts.data_type().is_string() && (1..=TEXTS_PER_ROW * array.len()).contains(&texts.len())
        {
            let (mut values, mut census) = (decode::all(texts, &TimeZone::UTC).ok()?, Census::EMPTY);
            values.push(Value::Null);
            values.iter().for_each(|value| census.add(value));
            self.0 = Some((texts.clone(), census.of(values).into()));
        }
        let (_, values) = self.0.as_ref()?;
        let mut codes: Vec<_> = match coded.keys().as_primitive_opt::<Int32Type>() {
            Some(keys) => keys.values().iter().map(|&key| key as u32).collect(),
            None => coded.normalized_keys().into_iter().map(|key| key as u32).collect(),
        };
        let null = texts.len() as u32;
        array.nulls().iter().for_each(|nulls| (!nulls.inner()).set_indices().for_each(|row| codes[row] = null));
        Some(Compact::new(Typed::Codes(codes, values.clone())).into())
    }
}
