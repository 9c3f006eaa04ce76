//! Which cell of a row each wanted value goes to, at any depth.

use crate::data::{Fields, Keys, Text};

/// The number of an object in which keys are looked for.
pub(super) type Place = u8;

/// The record itself, and any object in it of which no field is wanted by name.
pub(super) const RECORD: Place = 0;
const PASSED_OVER: Place = 1;

/// How deep the fields of nested objects get slots.
pub(super) const LEVELS: usize = 4;

/// Slot 0 takes the record's unwanted values, which saves a branch, and the last one those of nested objects.
pub(super) struct Slots {
    /// By place: the keys, and the slot of the first.
    objects: Vec<(Keys, usize)>,
    /// By slot: what is wanted of its value, and the place of that if it is an object.
    values: Vec<(Fields, Place)>,
}

impl Slots {
    /// The record's `keys` get the slots from 1 on.
    pub(super) fn new(keys: Keys, wanted: &Fields) -> Self {
        let unwanted = || (Fields::default(), PASSED_OVER);
        let mut slots = Self { objects: Vec::new(), values: vec![unwanted()] };
        slots.add(keys, wanted);
        slots.add(Keys::default(), wanted);
        let mut level = 1..slots.values.len();
        for _ in 0..LEVELS {
            for slot in level.clone() {
                let wanted = slots.values[slot].0.clone();
                if let (Ok(place), false) = (slots.objects.len().try_into(), wanted.named.is_empty()) {
                    slots.values[slot].1 = place;
                    slots.add(wanted.keys(), &wanted);
                }
            }
            level = level.end..slots.values.len();
        }
        slots.values.push(unwanted());
        slots
    }

    fn add(&mut self, keys: Keys, wanted: &Fields) {
        let first = self.values.len();
        self.values.extend(keys.iter().map(|key| {
            let own = wanted.get(key).cloned().unwrap_or_default();
            (Fields { whole: own.whole || wanted.whole, ..own }, PASSED_OVER)
        }));
        self.objects.push((keys, first));
    }

    /// How many there are.
    pub(super) fn width(&self) -> usize {
        self.values.len()
    }

    pub(super) fn of(&self, place: Place, key: &Text) -> Option<usize> {
        let (keys, first) = &self.objects[usize::from(place)];
        Some(first + keys.position(key)?)
    }

    pub(super) fn unwanted(&self, place: Place) -> usize {
        if place == RECORD { 0 } else { self.width() - 1 }
    }

    pub(super) fn wanted(&self, slot: usize) -> &Fields {
        &self.values[slot].0
    }

    /// The place of an object in this slot.
    pub(super) fn inside(&self, slot: usize) -> Place {
        self.values[slot].1
    }
}
