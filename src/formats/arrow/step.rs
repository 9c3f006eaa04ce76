//! The rows of one column that go to the Parquet encoder together.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::builder::Builder;
use super::lexicon::{NULL, Words};
use crate::data::{Column, Typed};

/// A builder that keeps codes as they are, for as long as all its rows are codes of one lexicon.
pub(super) struct Step<'a> {
    builder: Builder,
    lexicons: &'a [Words],
    /// While there are any, the builder is empty.
    coded: Option<(&'a Words, Vec<u32>)>,
}

impl<'a> Step<'a> {
    pub fn new(builder: Builder, lexicons: &'a [Words]) -> Self {
        Self { builder, lexicons, coded: None }
    }

    /// Adds nulls until it has `len` rows.
    pub fn pad(&mut self, len: usize) {
        match &mut self.coded {
            Some((_, codes)) => codes.resize(len, NULL.into()),
            None => self.builder.pad(len),
        }
    }

    pub fn extend(&mut self, column: &Column, rows: Range<usize>) {
        if let (Builder::Text(_), Some(Typed::Codes(codes, values))) = (&self.builder, column.typed())
            && let Some(words) = self.lexicons.iter().find(|words| Arc::ptr_eq(&words.values, values))
            && words.array.is_some()
            && self.builder.len() == 0
            && let (own, coded) = self.coded.get_or_insert((words, Vec::new()))
            && std::ptr::eq(*own, words)
        {
            return coded.extend_from_slice(&codes[rows]);
        }
        if let Some((words, codes)) = self.coded.take() {
            let len = codes.len();
            self.builder.extend(&Typed::Codes(codes, words.values.clone()).into(), 0..len);
        }
        self.builder.extend(column, rows);
    }

    /// The array so far. It starts anew.
    pub fn finish(&mut self) -> ArrayRef {
        let Some((Words { array: Some(texts), .. }, codes)) = self.coded.take() else { return self.builder.finish() };
        let present = NullBuffer::new(BooleanBuffer::collect_bool(codes.len(), |row| codes[row] != u32::from(NULL)));
        let nulls = Some(present).filter(|present| present.null_count() > 0);
        Arc::new(DictionaryArray::new(UInt32Array::new(codes.into(), nulls), texts.clone()))
    }
}
