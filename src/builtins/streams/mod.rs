//! Transforms that choose, order, multiply or join datapoints.

mod expand;
mod neighbours;
mod regular;
mod reorder;
mod select;
mod side;
mod sort;

use crate::engine::Transform;

pub(super) fn all() -> Vec<Transform> {
    [select::all(), vec![sort::sort(), reorder::reorder()], expand::all(), regular::all(), side::all()].concat()
}
