//! The columns of a table: the union of the fields seen so far.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::{WriteOptions, flatten};
use crate::data::Text;

/// Columns keep their place once they have one. Each has a name of its own: a second `t` becomes `t_2`.
#[derive(Clone, Default)]
pub(crate) struct Columns {
    named: IndexMap<Text, Usage, RandomState>,
    places: HashMap<Vec<Text>, usize>,
    time: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// Whether the time or a field has taken the name.
    taken: bool,
    /// Whether it must be written: it was asked for, or has held more than `null`.
    filled: bool,
}

impl Columns {
    /// The columns of the `old` table that is added to, then `t`, then the headers that `options` ask for.
    pub fn new(old: Vec<Text>, options: &WriteOptions) -> Self {
        let mut columns = Self::default();
        let has_time = options.has_time_column();
        let time = (has_time && !options.headers.iter().any(|name| name == "t")).then(|| "t".into());
        let wanted = Usage { taken: false, filled: true };
        for name in old {
            columns.named.insert(columns.spare(&name, |_| false), wanted);
        }
        columns.named.extend(
            time.into_iter().chain(options.headers.iter().map(|name| Text::new(name))).map(|name| (name, wanted)),
        );
        columns.time = has_time.then(|| columns.take(&"t".into()));
        columns
    }

    /// `name`, or the first of `name_2`, `name_3`, … that is new or `free`.
    fn spare(&self, name: &Text, free: impl Fn(&Usage) -> bool) -> Text {
        let mut names = std::iter::once(name.clone()).chain((2u64..).map(|nth| format!("{name}_{nth}").into()));
        names.find(|name| self.named.get(name).is_none_or(&free)).expect("the names never run out")
    }

    fn take(&mut self, name: &Text) -> usize {
        let entry = self.named.entry(self.spare(name, |usage| !usage.taken));
        let place = entry.index();
        entry.or_default().taken = true;
        place
    }

    /// The place of the field at `path`, which has one from now on.
    pub fn add(&mut self, path: &[Text], filled: bool) -> usize {
        let place = self.place(path).unwrap_or_else(|| {
            let place = self.take(&flatten::name(path));
            self.places.insert(path.to_vec(), place);
            place
        });
        self.named[place].filled |= filled;
        place
    }

    /// The place of the field at `path`.
    pub fn place(&self, path: &[Text]) -> Option<usize> {
        self.places.get(path).copied()
    }

    /// The place of `t`.
    pub fn time(&self) -> Option<usize> {
        self.time
    }

    /// Whether a column is sure to be written.
    pub fn is_filled(&self, place: usize) -> bool {
        self.named[place].filled
    }

    /// The names, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &Text> {
        self.named.keys()
    }

    /// Settles the columns, and gives the place that each had. A table without rows gets the `expected` fields, or `d`.
    ///
    /// Where some rows have an object and the others `null`, the object's fields are enough: the nulls get no column.
    pub fn settle(&mut self, expected: &[Text]) -> Vec<usize> {
        if self.named.len() == usize::from(self.time.is_some()) {
            expected.chunks(1).chain(expected.is_empty().then_some(expected)).for_each(|path| _ = self.add(path, true));
        }
        let parents: HashSet<_> = self.places.keys().flat_map(|path| (0..path.len()).map(|len| &path[..len])).collect();
        let idle: HashSet<_> =
            parents.iter().filter_map(|path| self.place(path)).filter(|&at| !self.is_filled(at)).collect();
        let kept: Vec<_> = (0..self.named.len()).filter(|place| !idle.contains(place)).collect();
        let moved = |place: usize| kept.binary_search(&place).ok();
        self.named = kept
            .iter()
            .filter_map(|&at| self.named.get_index(at))
            .map(|(name, &usage)| (name.clone(), usage))
            .collect();
        self.places.retain(|_, place| moved(*place).map(|moved| *place = moved).is_some());
        self.time = self.time.and_then(moved);
        kept
    }
}
