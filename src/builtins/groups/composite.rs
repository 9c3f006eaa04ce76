//! Keys of several parts, such as `[.site, .sensor]`, compared part by part so that none is built or spelt.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::data::{Column, Keys, Typed, Value, View};

/// A column of arrays or of objects that is still a column for each part.
pub(super) struct Composite<'a> {
    /// `None` for arrays.
    names: Option<&'a Keys>,
    parts: Vec<View<'a>>,
}

impl<'a> Composite<'a> {
    pub fn of(column: &'a Column, len: usize) -> Option<Self> {
        let (names, parts) = match column {
            Column::Records(records) => (Some(&records.keys), &records.columns),
            Column::Compact(compact) if let Typed::Arrays(items, _) = &compact.typed => (None, items),
            _ => return None,
        };
        Some(Self { names, parts: parts.iter().map(|part| part.view(len)).collect() })
    }

    /// A hash for each of the first `len` rows.
    pub fn hashes(&self, len: usize, hasher: &RandomState) -> Vec<u64> {
        let mut hashes = vec![0; len];
        for part in &self.parts {
            for (row, hash) in hashes.iter_mut().enumerate() {
                let word = match &part[row] {
                    Value::Text(text) => text.hash_with(hasher),
                    Value::Int(int) => *int as u64,
                    Value::Float(float) => float.to_bits(),
                    Value::Bool(truth) => u64::from(*truth),
                    _ => u64::MAX,
                };
                *hash = hasher.hash_one((*hash, word));
            }
        }
        hashes
    }

    /// Whether a row is sure to be spelt as `key` is. If not, it still may be: `[1.0]` is `[1]`.
    #[inline(always)]
    pub fn is(&self, row: usize, key: &Value) -> bool {
        let known = match (key, self.names) {
            (Value::Array(items), None) if items.len() == self.parts.len() => &items[..],
            (Value::Object(object), Some(names)) if object.keys() == names => object.values(),
            _ => return false,
        };
        known.iter().zip(&self.parts).all(|(known, part)| match (known, &part[row]) {
            (Value::Text(a), Value::Text(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (a, b) => a.is_null() && b.is_null(),
        })
    }
}
