//! Keys of several parts, such as `[.site, .sensor]`, compared part by part so that none is built or spelt.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::data::{Column, Keys, Typed, Value, View};

/// A column of arrays or of objects that is still a column for each part.
pub(super) struct Composite<'a> {
    /// The names of the parts, if they have any.
    keys: Option<&'a Keys>,
    parts: Vec<View<'a>>,
}

impl<'a> Composite<'a> {
    pub fn of(column: &'a Column, len: usize) -> Option<Self> {
        let (keys, parts) = match column {
            Column::Records(records) => (Some(&records.keys), &records.columns),
            Column::Compact(it) if let Typed::Arrays(items, _) = &it.typed => (None, items),
            _ => return None,
        };
        Some(Self { keys, parts: parts.iter().map(|part| part.view(len)).collect() })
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

    /// Whether `key` has just the scalars that a row has. If not, it may still be the same key: `[1.0]` is spelt `[1]`.
    #[inline(always)]
    pub fn is(&self, row: usize, key: &Value) -> bool {
        let known = match (key, self.keys) {
            (Value::Array(items), None) => items,
            (Value::Object(object), Some(keys)) if object.keys() == keys => object.values(),
            _ => return false,
        };
        let mut same = known.len() == self.parts.len();
        for (known, part) in known.iter().zip(&self.parts) {
            same &= match (known, &part[row]) {
                (Value::Text(a), Value::Text(b)) => a == b,
                (Value::Int(a), Value::Int(b)) => a == b,
                (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
                (Value::Bool(a), Value::Bool(b)) => a == b,
                (a, b) => a.is_null() && b.is_null(),
            };
        }
        same
    }
}
