//! Catalog pipelines: a project names its data in a catalog, and wires scripts between the entries.
//!
//! ```no_run
//! use pipescript::pipeline::{Node, Project, RunOptions};
//!
//! let project = Project::open("examples/rockets".as_ref())?;
//! let show = Node::closure("show", |inputs| {
//!     println!("{}", inputs[0]);
//!     Ok(None)
//! });
//! let pipeline = project.pipeline("convert")?.with_node(show.with_input(["launches"]));
//! let mut options = RunOptions::default();
//! options.variables.set("conversion_factor", 3.6);
//! project.run(&pipeline, &options)?;
//! # Ok::<(), pipescript::Error>(())
//! ```

// A definition is checked (`graph`) and compiled into passes over the data (`plan`). A pass cuts its source into units
// of work, which a parallelizer runs through the first nodes; the caller runs the rest in order and commits (`stage`).
mod catalog;
mod definition;
mod extensions;
mod graph;
mod node;
mod parallelizer;
mod plan;
mod project;
mod rows;
mod run;
mod stage;
mod template;
mod view;

pub use catalog::{Datahandler, EntryInput, Item, Items, Listing};
pub use definition::{Function, Node, Pipeline, System};
pub use extensions::{Extensions, Host};
pub use parallelizer::Parallelizer;
pub use project::{CelerySettings, LogLevel, Project, Settings};
pub use run::{Executor, NodeReport, Progress, Report, RunOptions, serve, work};
pub use view::Diagram;

use crate::Error;

/// Says in an error which pipeline it is about.
fn in_pipeline(pipeline: &Pipeline) -> impl Fn(Error) -> Error {
    |error| error.with_context(format_args!("pipeline `{}`", pipeline.name))
}
