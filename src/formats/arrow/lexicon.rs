//! The texts of a column that has few different ones, numbered.
//!
//! Their rows take two bytes in the spool, and the Parquet encoder looks at each text once and not for each row.

use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use arrow_array::{ArrayRef, LargeStringArray};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use indexmap::IndexMap;

use crate::data::{Column, Text, Typed, Value, Values};
use crate::threads::lock;

/// A dictionary page holds this much whole, so a file is the same whether its texts were numbered or not.
const MOST_BYTES: usize = 768 << 10;
const MOST_COLUMNS: usize = 64;

/// The code of `null`.
pub(super) const NULL: u16 = 0;

/// One for each of the first columns of text, by path. All threads share them.
#[derive(Default)]
pub(super) struct Lexicons(Mutex<IndexMap<Vec<Text>, Arc<RwLock<Lexicon>>, RandomState>>);

/// Rows as the codes in a lexicon, which is given by its number.
pub(super) struct Coded {
    pub lexicon: usize,
    pub codes: Vec<u16>,
    pub weight: usize,
}

/// A lexicon that no longer grows.
pub(super) struct Words {
    pub values: Arc<Values>,
    /// The same for the encoder, unless the column has had more texts.
    pub array: Option<ArrayRef>,
}

impl Lexicons {
    /// A column's first `rows`, if they are texts that fit its lexicon. `weigh` is given the length of each.
    pub fn code(&self, path: &[Text], column: &Column, rows: usize, weigh: impl Fn(usize) -> usize) -> Option<Coded> {
        let is_text = match column.typed() {
            Some(typed) => matches!(typed, Typed::Texts(_) | Typed::Codes(..) | Typed::Deferred(..)),
            None => (0..rows.min(8)).any(|row| column.get(row).as_str().is_some()),
        };
        let (number, lexicon) = is_text.then(|| self.at(path))??;
        let (codes, weight) = match column.typed() {
            Some(Typed::Codes(own, values)) => {
                let codes = translation(&lexicon, values)?;
                let own = own[..rows].iter().map(|&own| own as usize);
                let weights = own.clone().filter_map(|own| values[own].as_str()).map(|text| weigh(text.len()));
                (own.map(|own| codes[own]).collect(), weights.sum())
            }
            _ => codes_in(&lexicon, column, rows, weigh)?,
        };
        Some(Coded { lexicon: number, codes, weight })
    }

    fn at(&self, path: &[Text]) -> Option<(usize, Arc<RwLock<Lexicon>>)> {
        let mut all = lock(&self.0);
        if all.len() < MOST_COLUMNS && !all.contains_key(path) {
            all.insert(path.to_vec(), Arc::default());
        }
        all.get_full(path).map(|(number, _, lexicon)| (number, lexicon.clone()))
    }

    /// All of them, by number.
    pub fn words(&self) -> Vec<Words> {
        let words = |lexicon: &Arc<RwLock<Lexicon>>| {
            let lexicon = read(lexicon);
            let mut values = vec![Value::Null; 1 + lexicon.codes.len()];
            lexicon.codes.iter().for_each(|(text, code)| values[usize::from(*code)] = text.clone().into());
            let texts = values.iter().map(|value| value.as_str().unwrap_or_default());
            let array = (!lexicon.is_full).then(|| Arc::new(LargeStringArray::from_iter_values(texts)) as _);
            Words { array, values: Values::new(values, None).into() }
        };
        lock(&self.0).values().map(words).collect()
    }
}

/// [`codes`] in a lexicon. Only a batch with a new text keeps other threads from it.
fn codes_in(
    lexicon: &RwLock<Lexicon>,
    column: &Column,
    rows: usize,
    weigh: impl Fn(usize) -> usize,
) -> Option<(Vec<u16>, usize)> {
    let known = read(lexicon);
    let find = |text: Key| Some((known.find(text)?, weigh(text.as_str().len())));
    let found = (!known.is_full).then(|| codes(column, rows, find))?;
    drop(known);
    found.or_else(|| {
        let mut lexicon = write(lexicon);
        codes(column, rows, |text| {
            Some((lexicon.find(text).or_else(|| lexicon.add(text.as_str()))?, weigh(text.as_str().len())))
        })
    })
}

/// The code of each text in an input's own dictionary.
fn translation(lexicon: &RwLock<Lexicon>, dictionary: &Arc<Values>) -> Option<Arc<[u16]>> {
    const KEPT: usize = 16;
    if let Some((_, codes)) =
        read(lexicon).translations.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(dictionary))
    {
        return Some(codes.clone());
    }
    let codes: Arc<[u16]> = codes_in(lexicon, &Column::Values(dictionary.clone()), dictionary.len(), |_| 0)?.0.into();
    let translations = &mut write(lexicon).translations;
    translations.truncate(KEPT);
    translations.insert(0, (Arc::downgrade(dictionary), codes.clone()));
    Some(codes)
}

fn read(lexicon: &RwLock<Lexicon>) -> RwLockReadGuard<'_, Lexicon> {
    lexicon.read().unwrap_or_else(PoisonError::into_inner)
}

fn write(lexicon: &RwLock<Lexicon>) -> RwLockWriteGuard<'_, Lexicon> {
    lexicon.write().unwrap_or_else(PoisonError::into_inner)
}

/// A text to look up. A value is quicker to hash and to compare.
#[derive(Clone, Copy)]
enum Key<'a> {
    Value(&'a Text),
    Bare(&'a str),
}

impl<'a> Key<'a> {
    #[inline(always)]
    fn as_str(self) -> &'a str {
        match self {
            Self::Value(text) => text,
            Self::Bare(text) => text,
        }
    }
}

/// A code, and the weight of its text.
type Entry = (u16, usize);

/// The codes of the first `rows` and their weight, if all are `null` or texts that `look_up` finds.
fn codes(column: &Column, rows: usize, mut look_up: impl FnMut(Key) -> Option<Entry>) -> Option<(Vec<u16>, usize)> {
    #[inline(always)]
    fn all(rows: usize, mut one: impl FnMut(usize) -> Option<Entry>) -> Option<(Vec<u16>, usize)> {
        let (mut codes, mut weight) = (vec![NULL; rows], 0);
        for (row, slot) in codes.iter_mut().enumerate() {
            let (code, own) = one(row)?;
            (*slot, weight) = (code, weight + own);
        }
        Some((codes, weight))
    }
    if let Some(texts) = column.texts() {
        let mut texts = texts.iter();
        return all(rows, |_| texts.next()?.map_or(Some((NULL, 0)), |text| look_up(Key::Bare(text))));
    }
    let values = column.view(rows);
    all(rows, |row| match &values[row] {
        Value::Text(text) => look_up(Key::Value(text)),
        other => other.is_null().then_some((NULL, 0)),
    })
}

#[derive(Default)]
struct Lexicon {
    codes: HashTable<(Text, u16)>,
    hasher: RandomState,
    bytes: usize,
    /// Whether a text has found no room.
    is_full: bool,
    /// Those of the latest dictionaries.
    translations: Vec<(Weak<Values>, Arc<[u16]>)>,
}

impl Lexicon {
    #[inline(always)]
    fn find(&self, key: Key) -> Option<u16> {
        let entry = match key {
            Key::Value(text) => self.codes.find(text.hash_with(&self.hasher), |(known, _)| known == text),
            Key::Bare(text) => self.codes.find(Text::hash_of(text, &self.hasher), |(known, _)| **known == *text),
        };
        entry.map(|&(_, code)| code)
    }

    fn add(&mut self, text: &str) -> Option<u16> {
        self.bytes += size_of::<u32>() + text.len();
        let code = u16::try_from(1 + self.codes.len()).ok().filter(|_| self.bytes <= MOST_BYTES);
        self.is_full = code.is_none();
        let (code, text) = (code?, Text::new(text));
        self.codes.insert_unique(text.hash_with(&self.hasher), (text, code), |(text, _)| text.hash_with(&self.hasher));
        Some(code)
    }
}
