//! Keys of several parts, such as `[.site, .sensor]`, compared part by part so that none is built or spelt.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use smallvec::SmallVec;

use crate::data::{Column, Keys, Typed, Value, View};

/// The names of an object's fields, or else the length of an array.
#[derive(Clone, PartialEq)]
pub(super) enum Shape {
    Object(Keys),
    Array(usize),
}

/// One key's parts. Two are kept in place, which saves a look-up a cache miss.
pub(super) type Parts = SmallVec<[Value; 2]>;

/// A column of arrays or of objects that is still a column for each part.
pub(super) struct Composite<'a> {
    pub shape: Shape,
    parts: Vec<View<'a>>,
}

impl<'a> Composite<'a> {
    pub fn of(column: &'a Column, len: usize) -> Option<Self> {
        let (shape, parts) = match column {
            Column::Records(records) => (Shape::Object(records.keys.clone()), &records.columns),
            Column::Compact(it) if let Typed::Arrays(items, _) = &it.typed => (Shape::Array(items.len()), items),
            _ => return None,
        };
        Some(Self { shape, parts: parts.iter().map(|part| part.view(len)).collect() })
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

    /// A row's parts, if [`Composite::has`] would know them again.
    pub fn parts(&self, row: usize) -> Option<Parts> {
        Some(self.parts.iter().map(|part| part.cloned(row)).collect()).filter(|parts| self.has(row, parts))
    }

    /// Whether a row has these very scalars. If not, it may still be the same key: `[1.0]` is spelt `[1]`.
    #[inline(always)]
    pub fn has(&self, row: usize, parts: &Parts) -> bool {
        let mut same = true;
        for (known, part) in parts.iter().zip(&self.parts) {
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
