//! The columns of a table: the union of the fields seen so far.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::{WriteOptions, flatten};
use crate::Error;
use crate::data::{Stamp, Text};

/// Columns keep their place once they have one. Each has a name of its own: a second `t` becomes `t_2`.
#[derive(Clone, Default)]
pub(crate) struct Columns {
    named: IndexMap<Text, Usage, RandomState>,
    places: HashMap<Vec<Text>, usize>,
    time: Option<usize>,
    /// Whether the columns were given, so that no field makes another.
    fixed: bool,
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
        let mut columns = Self { fixed: !options.headers.is_empty(), ..Self::default() };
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

    /// The place of the field at `path`, which has one from now on, unless the columns are fixed and lack it.
    pub fn add(&mut self, path: &[Text], filled: bool) -> Option<usize> {
        let place = self.place(path).or_else(|| {
            let name = flatten::name(path);
            let allowed = !self.fixed || self.named.contains_key(&self.spare(&name, |usage| !usage.taken));
            let place = allowed.then(|| self.take(&name))?;
            self.places.insert(path.to_vec(), place);
            Some(place)
        })?;
        self.named[place].filled |= filled;
        Some(place)
    }

    /// [`Columns::add`] for a leaf whose `first` value that is not `null` has this stamp. No value may go without a place.
    #[cfg(feature = "parquet")]
    pub fn admit(&mut self, path: &[Text], first: Option<Stamp>) -> crate::Result<Option<usize>> {
        match (self.add(path, first.is_some()), first) {
            (None, Some(stamp)) => Err(self.refusal(path, stamp)),
            (place, _) => Ok(place),
        }
    }

    /// The path of each column's field; empty where it has none.
    #[cfg(feature = "parquet")]
    pub fn paths(&self) -> Vec<&[Text]> {
        let mut paths = vec![&[][..]; self.named.len()];
        self.places.iter().for_each(|(path, &place)| paths[place] = path);
        paths
    }

    /// The error for a value that has no column.
    pub fn refusal(&self, path: &[Text], stamp: Stamp) -> Error {
        let name = flatten::name(path);
        let error = match self.fixed {
            true => Error::data(format_args!("the field `{name}` is not among the headers"))
                .with_close_name(&name, self.names()),
            false => Error::data(format_args!("the field `{name}` first appears after the header has gone out"))
                .with_hint("write to a file with `-o`, or name the fields in the script: `{a: .a, b: .b}`"),
        };
        error.with_datapoint(stamp.time, stamp.origin)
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
        if self.places.is_empty() && self.named.len() == usize::from(self.time.is_some()) {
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
