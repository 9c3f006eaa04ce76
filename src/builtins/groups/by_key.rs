//! A lane for each key.

use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::composite::{Composite, Parts, Shape};
use super::router::{Router, cut_short};
use crate::builtins::guards::check_keys;
use crate::data::{Column, Lane, Stamp, Text, Texts, Typed, Value, Values, View, map_all};
use crate::engine::*;
use crate::{Error, Result};

#[derive(Clone, Default)]
pub(super) struct ByKey {
    tables: PerLane<Table>,
    hasher: RandomState,
    inner: InnerLanes,
    /// Each inner lane's key, as it first appeared.
    pub keys: Vec<Value>,
    coded: Option<Coded>,
    /// That of the first composite keys. Only those of this shape take the short cut.
    shape: Option<Shape>,
}

/// Keys below this, such as hours and status codes, index a list.
const SMALL: i64 = 1 << 14;

/// The last dictionary of keys, or none for small integers, and the outer and the inner lane where each last came.
type Coded = (Option<Arc<Values>>, Vec<(Lane, Lane)>);

#[derive(Clone, Default)]
struct Table {
    lanes: HashTable<(Text, Lane)>,
    /// A short cut to the lanes whose keys have come as a [`Composite`], with its hash.
    composite: HashTable<(u64, Parts, Lane)>,
    in_order: Vec<Lane>,
}

impl Table {
    #[inline(always)]
    fn find(&self, key: &Text, hasher: &RandomState) -> Option<Lane> {
        self.lanes.find(key.hash_with(hasher), |(known, _)| known == key).map(|&(_, lane)| lane)
    }
}

fn insert<T>(table: &mut HashTable<T>, entry: T, hash: impl Fn(&T) -> u64) {
    // While a table fits the cache, a second probe is what a look-up costs most, and a sparse one seldom needs it.
    table.reserve(if (32..1 << 13).contains(&table.len()) { 2 * table.len() } else { 1 }, &hash);
    table.insert_unique(hash(&entry), entry, hash);
}

impl ByKey {
    /// Routes the rows from `start` on whose keys are texts that have come before, and gives where they end.
    #[inline(never)]
    fn route_known(&self, stamps: &mut [Stamp], keys: &View, start: usize) -> usize {
        for (row, stamp) in (start..).zip(&mut stamps[start..]) {
            let (Some(table), Value::Text(key)) = (self.tables.peek(stamp.lane), &keys[row]) else { return row };
            let Some(lane) = table.find(key, &self.hasher) else { return row };
            stamp.lane = lane;
        }
        stamps.len()
    }

    /// Routes the rows by their keys. Gives the row that fails, if one does.
    fn route_values(&mut self, scope: Scope, stamps: &mut [Stamp], column: &Column) -> Result<(), (usize, Error)> {
        let (len, keys) = (stamps.len(), column.view(stamps.len()));
        let small = |key: &Value| if let Value::Int(int @ 0..SMALL) = *key { Some(int as u32) } else { None };
        if let Some(codes) = keys.as_slice().and_then(|keys| map_all(keys.iter(), small)) {
            return self.route_codes(scope, stamps, &codes, None);
        }
        // Keys become text in a pass of their own, so that the cache misses of the look-ups can overlap.
        let text = |row| Value::Text(keys[row].to_key().into_owned());
        let converts = len > 0 && keys[0].as_str().is_none();
        let texts = if converts { &Vec::from_iter((0..len).map(text)).into() } else { column };
        let texts = texts.view(len);
        let mut row = self.route_known(stamps, &texts, 0);
        while let Some(stamp) = stamps.get_mut(row) {
            let lane = self.find_or_open(scope, stamp.lane, &keys[row], &texts[row].to_key());
            stamp.lane = lane.map_err(|error| (row, error))?;
            row = self.route_known(stamps, &texts, row + 1);
        }
        Ok(())
    }

    /// [`ByKey::route_values`] for long texts, of which only a new one becomes a value.
    fn route_texts(&mut self, scope: Scope, stamps: &mut [Stamp], keys: &Texts) -> Result<(), (usize, Error)> {
        for (row, (stamp, key)) in stamps.iter_mut().zip(keys.iter()).enumerate() {
            let table = self.tables.get(stamp.lane);
            let is_key = |(known, _): &(Text, Lane)| Some(known.as_str()) == key;
            stamp.lane = match key.and_then(|key| table.lanes.find(Text::hash_of(key, &self.hasher), is_key)) {
                Some(&(_, lane)) => lane,
                None => {
                    let key = Value::from(key);
                    self.find_or_open(scope, stamp.lane, &key, &key.to_key()).map_err(|error| (row, error))?
                }
            };
        }
        Ok(())
    }

    /// [`ByKey::route_values`] for the keys at these places in a `dictionary`, or else for these integers. Each is looked
    /// up only once.
    fn route_codes(
        &mut self,
        scope: Scope,
        stamps: &mut [Stamp],
        codes: &[u32],
        dictionary: Option<&Arc<Values>>,
    ) -> Result<(), (usize, Error)> {
        let known =
            self.coded.take().filter(|(known, _)| known.as_ref().map(Arc::as_ptr) == dictionary.map(Arc::as_ptr));
        let mut lanes = known.map(|(_, lanes)| lanes).unwrap_or_default();
        let most =
            dictionary.map_or_else(|| codes.iter().max().map_or(0, |&code| code as usize + 1), |keys| keys.len());
        lanes.resize(lanes.len().max(most), (Lane::MAX, 0));
        for (row, (stamp, &code)) in stamps.iter_mut().zip(codes).enumerate() {
            let (outer, inner) = &mut lanes[code as usize];
            if *outer != stamp.lane {
                let key = dictionary.map_or(Value::Int(code.into()), |keys| keys[code as usize].clone());
                *inner = self.find_or_open(scope, stamp.lane, &key, &key.to_key()).map_err(|error| (row, error))?;
                *outer = stamp.lane;
            }
            stamp.lane = *inner;
        }
        self.coded = Some((dictionary.cloned(), lanes));
        Ok(())
    }

    /// [`ByKey::route_values`] for the `keys` that a `column` has as parts.
    fn route_composite(
        &mut self,
        scope: Scope,
        stamps: &mut [Stamp],
        column: &Column,
        keys: &Composite,
    ) -> Result<(), (usize, Error)> {
        let hashes = keys.hashes(stamps.len(), &self.hasher);
        for (row, (stamp, hash)) in stamps.iter_mut().zip(hashes).enumerate() {
            let known = self.tables.get(stamp.lane).composite.find(hash, |&(other, ..)| other == hash);
            let is_new = known.is_none();
            if let Some(&(.., lane)) = known.filter(|(_, parts, _)| keys.has(row, parts)) {
                stamp.lane = lane;
                continue;
            }
            let (outer, key) = (stamp.lane, column.get(row));
            stamp.lane = self.find_or_open(scope, outer, &key, &key.to_key()).map_err(|error| (row, error))?;
            if let Some(parts) = is_new.then(|| keys.parts(row)).flatten() {
                insert(&mut self.tables.get(outer).composite, (hash, parts, stamp.lane), |&(hash, ..)| hash);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn find_or_open(&mut self, scope: Scope, outer: Lane, key: &Value, text: &Text) -> Result<Lane> {
        let (table, hasher) = (self.tables.get(outer), &self.hasher);
        if let Some(lane) = table.find(text, hasher) {
            return Ok(lane);
        }
        check_keys(table.in_order.len() + 1, scope.limits)?;
        let lane = self.inner.open(outer);
        insert(&mut table.lanes, (text.clone(), lane), |(key, _)| key.hash_with(hasher));
        table.in_order.push(lane);
        self.keys.resize(self.inner.outer.len(), Value::Null);
        self.keys[lane as usize] = key.clone();
        Ok(lane)
    }
}

impl Router for ByKey {
    fn route(&mut self, scope: Scope, stamps: &mut Vec<Stamp>, args: &[Column]) -> (Vec<End>, Option<Failure>) {
        let routed = match &args[0] {
            Column::Compact(keys) if let Typed::Codes(codes, keys) = &keys.typed => {
                self.route_codes(scope, stamps, codes, Some(keys))
            }
            column
                if let Some(keys) = Composite::of(column, stamps.len())
                    && *self.shape.get_or_insert_with(|| keys.shape.clone()) == keys.shape =>
            {
                self.route_composite(scope, stamps, column, &keys)
            }
            keys if let Some(Typed::Texts(keys)) = keys.typed() => self.route_texts(scope, stamps, keys),
            keys => self.route_values(scope, stamps, keys),
        };
        (Vec::new(), routed.err().map(|(row, error)| cut_short(stamps, row, error)))
    }

    fn open_in(&self, outer: Lane) -> &[Lane] {
        self.tables.peek(outer).map_or(&[], |table| &table.in_order)
    }

    fn clear(&mut self, outer: Lane) {
        self.tables.reset(&[outer]);
        self.coded = None;
    }

    fn lanes(&self) -> &InnerLanes {
        &self.inner
    }

    fn release(&mut self, inner: &[Lane]) {
        self.inner.close(inner);
    }

    fn nesting<'a>(&'a self, _: &'a Nesting<'a>) -> Nesting<'a> {
        Nesting::Keys(&self.keys)
    }
}
