//! Transforms of one value at a time.

use crate::Registry;

pub(super) fn add_to(_registry: &mut Registry) {}
