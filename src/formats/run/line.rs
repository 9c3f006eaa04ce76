//! Things that threads make side by side, and use one at a time in order.

use std::collections::VecDeque;

/// A place in a [`Line`].
#[derive(Clone, Copy)]
pub(super) struct Ticket(u64);

pub(super) struct Line<T> {
    /// Each place's thing, once it has been made, and how many bytes that stands for.
    places: VecDeque<(Option<T>, usize)>,
    /// The ticket of the first place.
    first: u64,
    bytes: usize,
}

impl<T> Default for Line<T> {
    fn default() -> Self {
        Self { places: VecDeque::new(), first: 0, bytes: 0 }
    }
}

impl<T> Line<T> {
    pub(super) fn len(&self) -> usize {
        self.places.len()
    }

    /// The bytes of all places.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn is_first(&self, Ticket(ticket): Ticket) -> bool {
        ticket == self.first
    }

    /// Adds an empty place at the end.
    pub(super) fn join(&mut self) -> Ticket {
        self.places.push_back((None, 0));
        Ticket(self.first + self.places.len() as u64 - 1)
    }

    /// Counts `bytes` against a place, until that is given up.
    pub(super) fn weigh(&mut self, Ticket(ticket): Ticket, bytes: usize) {
        let bytes = bytes.min(u32::MAX as usize);
        self.places[(ticket - self.first) as usize].1 = bytes;
        self.bytes += bytes;
    }

    pub(super) fn fill(&mut self, Ticket(ticket): Ticket, thing: T) {
        self.places[(ticket - self.first) as usize].0 = Some(thing);
    }

    /// The first thing, if it is there. Its empty place holds up the others until [`Line::advance`].
    pub(super) fn take(&mut self) -> Option<T> {
        self.places.front_mut()?.0.take()
    }

    pub(super) fn advance(&mut self) {
        self.bytes -= self.places.pop_front().map_or(0, |(_, bytes)| bytes);
        self.first += 1;
    }
}
