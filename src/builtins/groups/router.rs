//! Dealing rows out to inner lanes.

use crate::Error;
use crate::data::{Column, Lane, Stamp};
use crate::engine::*;

/// Decides which of its pipe's lanes each row belongs to.
pub(super) trait Router: Clone + Send + 'static {
    /// Moves each stamp to its inner lane, and cuts them short at a failure. Also gives the inner lanes that these rows
    /// have ended, each with the position of the row that did. They are not used again until they are released.
    fn route(&mut self, scope: Scope, stamps: &mut Vec<Stamp>, args: &[Column]) -> (Vec<End>, Option<Failure>);

    /// The inner lanes that are open in an outer one, in order of appearance.
    fn open_in(&self, outer: Lane) -> &[Lane];

    /// Starts an outer lane afresh.
    fn clear(&mut self, outer: Lane);

    fn lanes(&self) -> &InnerLanes;

    /// Takes back inner lanes that the pipe has forgotten.
    fn release(&mut self, inner: &[Lane]);

    fn nesting<'a>(&'a self, outer: &'a Nesting<'a>) -> Nesting<'a>;

    /// Forgets outer lanes, and gives the inner ones for the pipe to forget.
    fn reset(&mut self, outer: &[Lane]) -> Vec<Lane> {
        let inner: Vec<_> = outer.iter().flat_map(|&lane| self.open_in(lane)).copied().collect();
        outer.iter().for_each(|&lane| self.clear(lane));
        self.release(&inner);
        inner
    }
}

/// Keeps the rows before the one that met `error`.
pub(super) fn cut_short(stamps: &mut Vec<Stamp>, row: usize, error: Error) -> Failure {
    stamps.split_off(row)[0].fail(error)
}
