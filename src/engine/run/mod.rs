//! Running a compiled script.
//!
//! One batch can hold rows of many streams, its *lanes*: the keys of a `by`, the windows of a `window`. A step keeps
//! its state for each lane, so a pipe argument costs the same for a million small groups as for one large one.

mod adapters;
mod chain;
mod finals;
mod instance;
mod lanes;
mod link;
mod lookahead;
mod queue;
mod quickly;
mod sliding;
mod statistic;
mod step;

pub(crate) use adapters::{Row, each_row, first_view, running, scalar, views};
pub(crate) use chain::Chain;
pub(crate) use finals::{Finals, gather};
pub(crate) use instance::Instances;
pub use instance::{Input, Interrupt, Next, TransformInstance, TransformIterator};
pub(crate) use lanes::{InnerLanes, Nesting, PerLane};
pub(crate) use link::Link;
pub(crate) use queue::only_lane;
pub(crate) use quickly::{Rows, quickly};
pub(crate) use sliding::{Mergeable, Slide, Tick, mergeable, slidable};
pub(crate) use statistic::{Statistic, statistic, summary};
pub(crate) use step::*;
