//! State for each lane, and lanes within lanes.

use crate::data::{Lane, Value};

/// A state for each lane, made when the lane is first seen.
#[derive(Clone, Default)]
pub(crate) struct PerLane<T> {
    fresh: T,
    states: Vec<T>,
}

impl<T: Clone> PerLane<T> {
    pub fn new(fresh: T) -> Self {
        Self { fresh, states: Vec::new() }
    }

    pub fn fresh(&self) -> &T {
        &self.fresh
    }

    #[inline(always)]
    pub fn get(&mut self, lane: Lane) -> &mut T {
        if lane as usize >= self.states.len() {
            self.grow(lane);
        }
        &mut self.states[lane as usize]
    }

    pub fn peek(&self, lane: Lane) -> Option<&T> {
        self.states.get(lane as usize)
    }

    #[cold]
    fn grow(&mut self, lane: Lane) {
        self.states.resize(lane as usize + 1, self.fresh.clone());
    }

    /// A lane's state, leaving a fresh one.
    pub fn take(&mut self, lane: Lane) -> T {
        let fresh = self.fresh.clone();
        std::mem::replace(self.get(lane), fresh)
    }

    pub fn reset(&mut self, lanes: &[Lane]) {
        for &lane in lanes {
            if let Some(state) = self.states.get_mut(lane as usize) {
                state.clone_from(&self.fresh);
            }
        }
    }
}

/// The lanes that a transform has opened for its pipe. Closed ones are used again, so states stay few.
#[derive(Clone, Default)]
pub(crate) struct InnerLanes {
    /// The transform's own lane for each of them.
    pub outer: Vec<Lane>,
    free: Vec<Lane>,
}

impl InnerLanes {
    pub fn open(&mut self, outer: Lane) -> Lane {
        let inner = self.free.pop().unwrap_or_else(|| {
            self.outer.push(outer);
            (self.outer.len() - 1) as Lane
        });
        self.outer[inner as usize] = outer;
        inner
    }

    /// Takes back lanes that the pipe has forgotten.
    pub fn close(&mut self, lanes: &[Lane]) {
        self.free.extend(lanes.iter().rev());
    }
}

/// How lanes lead back to the key of the enclosing `by`, `map` or `imap`.
pub(crate) enum Nesting<'a> {
    Top,
    /// Each lane's key.
    Keys(&'a [Value]),
    /// Each lane's outer lane.
    Inside(&'a [Lane], &'a Nesting<'a>),
}

impl Nesting<'_> {
    pub fn key(&self, lane: Lane) -> &Value {
        match self {
            Self::Top => &Value::Null,
            Self::Keys(keys) => &keys[lane as usize],
            Self::Inside(outer, nesting) => nesting.key(outer[lane as usize]),
        }
    }
}
