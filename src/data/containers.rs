//! Arrays and objects, which share their contents and know their own size.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use super::{Text, Value};

/// Roughly how large a value is once written out, and how deeply it nests.
///
/// Parts are shared, so a value that doubles at each step is small in memory; this is what tells that it is not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// The length of its keys and long texts, and eight for each other scalar.
    pub bytes: usize,
    /// 0 for a scalar, 1 for an array of scalars, and so on.
    pub depth: usize,
}

impl Size {
    pub(crate) const WORD: Self = Self { bytes: 8, depth: 0 };

    /// The size of a container with these parts, and keys of this length.
    #[inline]
    pub(super) fn around(parts: impl Iterator<Item = Size>, key_bytes: usize) -> Self {
        parts.fold(Self { bytes: 2 + key_bytes, depth: 1 }, |all, part| Self {
            bytes: all.bytes.saturating_add(part.bytes),
            depth: all.depth.max(part.depth + 1),
        })
    }
}

/// A list of values that is quick to drop.
#[derive(Debug)]
pub(super) struct Items(pub Vec<Value>);

impl Items {
    /// Empties it, where no value owns anything.
    pub fn forget(&mut self) {
        std::mem::forget(self.0.drain(..));
    }
}

impl Drop for Items {
    fn drop(&mut self) {
        // The compiler's own drop is a call for every value, though most own nothing.
        self.0.iter_mut().filter(|value| !value.is_inline()).for_each(|value| drop(std::mem::take(value)));
        self.forget();
    }
}

/// An immutable array. It dereferences to a slice.
#[derive(Clone, Debug)]
pub struct Array(Arc<(Items, Size)>);

impl Array {
    pub(super) fn size(&self) -> Size {
        self.0.1
    }
}

impl From<Vec<Value>> for Array {
    fn from(values: Vec<Value>) -> Self {
        let size = Size::around(values.iter().map(Value::size), 0);
        Self(Arc::new((Items(values), size)))
    }
}

impl FromIterator<Value> for Array {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl Deref for Array {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.0.0.0
    }
}

impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

/// The keys of an object, in order. Objects of the same shape share one. It dereferences to a slice.
#[derive(Clone, Debug, Default)]
pub struct Keys(Arc<KeyList>);

#[derive(Debug, Default)]
struct KeyList {
    names: Vec<Text>,
    bytes: usize,
    /// Built at the first look-up in a list too long to search.
    index: OnceLock<Box<IndexSet<Text, RandomState>>>,
}

impl Keys {
    /// Keys that the caller knows to be distinct.
    pub fn new(names: Vec<Text>) -> Self {
        let bytes = names.iter().map(|name| name.len()).sum();
        Self(Arc::new(KeyList { names, bytes, index: OnceLock::new() }))
    }

    /// Where `key` stands.
    #[inline]
    pub fn position(&self, key: &Text) -> Option<usize> {
        const SEARCHED: usize = 24;
        if self.len() <= SEARCHED {
            return self.iter().position(|name| name == key);
        }
        self.0.index.get_or_init(|| Box::new(self.iter().cloned().collect())).get_index_of(key)
    }

    /// Whether one is a clone of the other.
    #[inline]
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.bytes
    }
}

impl Deref for Keys {
    type Target = [Text];

    #[inline]
    fn deref(&self) -> &[Text] {
        &self.0.names
    }
}

/// The same keys in the same order. Clones compare at once.
impl PartialEq for Keys {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.is(other) || **self == **other
    }
}

/// An immutable object that keeps the order of its keys.
#[derive(Clone, Debug)]
pub struct Object(Arc<Members>);

#[derive(Debug)]
struct Members {
    keys: Keys,
    values: Items,
    size: Size,
}

impl Object {
    /// An object with one value for each key.
    ///
    /// # Panics
    /// If their numbers differ.
    #[inline]
    pub fn new(keys: Keys, values: Vec<Value>) -> Self {
        assert_eq!(keys.len(), values.len(), "an object has one value for each key");
        let size = Size::around(values.iter().map(Value::size), keys.bytes());
        Self(Arc::new(Members { keys, values: Items(values), size }))
    }

    /// Its keys.
    #[inline]
    pub fn keys(&self) -> &Keys {
        &self.0.keys
    }

    /// Its values, in the order of the keys.
    #[inline]
    pub fn values(&self) -> &[Value] {
        &self.0.values.0
    }

    /// The value of `key`.
    #[inline]
    pub fn get(&self, key: &Text) -> Option<&Value> {
        self.keys().position(key).map(|at| &self.values()[at])
    }

    /// Its keys and values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> {
        self.keys().iter().zip(self.values())
    }

    /// This object with `key` set: in its old place, or else last.
    pub fn with(&self, key: &Text, value: Value) -> Self {
        let mut values = self.values().to_vec();
        if let Some(at) = self.keys().position(key) {
            values[at] = value;
            return Self::new(self.keys().clone(), values);
        }
        values.push(value);
        Self::new(Keys::new(self.keys().iter().chain([key]).cloned().collect()), values)
    }

    pub(super) fn size(&self) -> Size {
        self.0.size
    }
}

impl Default for Object {
    fn default() -> Self {
        Self::new(Keys::default(), Vec::new())
    }
}

/// Of a repeated key, the first gives the place and the last the value.
impl FromIterator<(Text, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(members: I) -> Self {
        let (keys, values) = IndexMap::<_, _, RandomState>::from_iter(members).into_iter().unzip();
        Self::new(Keys::new(keys), values)
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        if self.keys() == other.keys() {
            return Arc::ptr_eq(&self.0, &other.0) || self.values() == other.values();
        }
        self.keys().len() == other.keys().len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}
