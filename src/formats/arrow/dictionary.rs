//! Columns whose texts are stored once, with a key for each row.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use jiff::tz::TimeZone;

use super::decode;
use crate::data::{Census, Column, Value};

/// A dictionary with up to this many texts for each row of a batch is decoded whole: later batches share it.
const TEXTS_PER_ROW: usize = 8;

/// The last dictionary of a column, and its texts as values.
#[derive(Clone, Default)]
pub(super) struct Dictionary(Option<(ArrayRef, Vec<Value>, Census)>);

impl Dictionary {
    /// The values of `array`, if it has a dictionary of texts that is small enough.
    pub fn decode(&mut self, array: &dyn Array) -> Option<Column> {
        let coded = array.as_any_dictionary_opt()?;
        let texts = coded.values();
        self.0.take_if(|(known, ..)| !known.to_data().ptr_eq(&texts.to_data()));
        if self.0.is_none() && texts.data_type().is_string() && (1..=TEXTS_PER_ROW * array.len()).contains(&texts.len())
        {
            let (values, mut census) = (decode::all(texts, &TimeZone::UTC).ok()?, Census::EMPTY);
            values.iter().chain([&Value::Null]).for_each(|value| census.add(value));
            self.0 = Some((texts.clone(), values, census));
        }
        let (_, texts, census) = self.0.as_ref()?;
        let mut values = Vec::from_iter(coded.normalized_keys().into_iter().map(|key| texts[key].clone()));
        array.nulls().iter().for_each(|nulls| (!nulls.inner()).set_indices().for_each(|row| values[row] = Value::Null));
        Some(census.of(values).into())
    }
}
