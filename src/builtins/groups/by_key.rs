//! A lane for each key.

use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::router::{Router, cut_short};
use crate::builtins::guards::check_keys;
use crate::data::{Column, Lane, Stamp, Text, Typed, Value, Values, View};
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
}

/// The last dictionary of keys, and for each of those the outer and the inner lane where it last came.
type Coded = (Arc<Values>, Vec<(Lane, Lane)>);

#[derive(Clone, Default)]
struct Table {
    lanes: HashTable<(Text, Lane)>,
    in_order: Vec<Lane>,
}

impl Table {
    #[inline(always)]
    fn find(&self, key: &Text, hasher: &RandomState) -> Option<Lane> {
        self.lanes.find(key.hash_with(hasher), |(known, _)| known == key).map(|&(_, lane)| lane)
    }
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
        // Keys become text in a pass of their own, so that the cache misses of the look-ups can overlap.
        let text = |row| Value::Text(keys[row].to_key().into_owned());
        let converts = len > 0 && keys[0].as_str().is_none();
        let texts = if converts { &Vec::from_iter((0..len).map(text)).into() } else { column };
        let texts = texts.view(len);
        let mut row = self.route_known(stamps, &texts, 0);
        while let Some(stamp) = stamps.get_mut(row) {
            stamp.lane = self.find_or_open(scope, stamp.lane, &keys[row]).map_err(|error| (row, error))?;
            row = self.route_known(stamps, &texts, row + 1);
        }
        Ok(())
    }

    /// [`ByKey::route_values`] for keys in a dictionary, of which each is looked up only once.
    fn route_codes(
        &mut self,
        scope: Scope,
        stamps: &mut [Stamp],
        codes: &[u32],
        keys: &Arc<Values>,
    ) -> Result<(), (usize, Error)> {
        let known = self.coded.take().filter(|(known, _)| Arc::ptr_eq(known, keys));
        let mut lanes = known.map_or_else(|| vec![(Lane::MAX, 0); keys.len()], |(_, lanes)| lanes);
        for (row, (stamp, &code)) in stamps.iter_mut().zip(codes).enumerate() {
            let (outer, inner) = &mut lanes[code as usize];
            if *outer != stamp.lane {
                *inner = self.find_or_open(scope, stamp.lane, &keys[code as usize]).map_err(|error| (row, error))?;
                *outer = stamp.lane;
            }
            stamp.lane = *inner;
        }
        self.coded = Some((keys.clone(), lanes));
        Ok(())
    }

    #[inline(never)]
    fn find_or_open(&mut self, scope: Scope, outer: Lane, key: &Value) -> Result<Lane> {
        let (table, hasher, text) = (self.tables.get(outer), &self.hasher, key.to_key());
        if let Some(lane) = table.find(&text, hasher) {
            return Ok(lane);
        }
        check_keys(table.in_order.len() + 1, scope.limits)?;
        let lane = self.inner.open(outer);
        let (len, hash) = (table.lanes.len(), |(key, _): &(Text, Lane)| key.hash_with(hasher));
        // While a table fits the cache, a second probe is what a look-up costs most, and a sparse one seldom needs it.
        table.lanes.reserve(if (32..1 << 13).contains(&len) { 2 * len } else { 1 }, hash);
        table.lanes.insert_unique(text.hash_with(hasher), (text.into_owned(), lane), hash);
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
                self.route_codes(scope, stamps, codes, keys)
            }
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
