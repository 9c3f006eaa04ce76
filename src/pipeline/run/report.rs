//! What a run says of itself.

use std::path::PathBuf;
use std::time::Duration;

use super::event::Tally;
use crate::Error;
use crate::pipeline::plan::Plan;

/// How far a run has come through one of its sources.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The pipeline.
    pub pipeline: &'a str,
    /// What is being read.
    pub source: &'a str,
    /// How many files, items or bytes are done.
    pub done: u64,
    /// How many there are, if that is known.
    pub total: Option<u64>,
}

/// What a run did.
#[derive(Clone, Debug)]
pub struct Report {
    /// The pipeline.
    pub pipeline: String,
    /// Its nodes, each after those that it reads from.
    pub nodes: Vec<NodeReport>,
    /// How many items were set aside.
    pub rejected: u64,
    /// The file that holds them, if the pipeline is error-tolerant.
    pub rejects: Option<PathBuf>,
    /// What may not be as its author meant it.
    pub warnings: Vec<Error>,
    /// How long it took.
    pub time: Duration,
}

/// What a node did.
#[derive(Clone, Debug)]
pub struct NodeReport {
    /// The node.
    pub name: String,
    /// How many items reached it.
    pub items_in: u64,
    /// How many it gave.
    pub items_out: u64,
    /// The time spent in it, added up over all workers.
    pub time: Duration,
}

/// Each node's report, and the warnings about them.
pub(super) fn summarise(plan: &Plan, tallies: &[Tally]) -> (Vec<NodeReport>, Vec<Error>) {
    let (mut nodes, mut warnings) = (Vec::new(), Vec::new());
    for (step, &Tally { items_in, items_out, time, seen }) in
        plan.steps.iter().zip(tallies).filter(|(step, _)| step.is_node)
    {
        nodes.push(NodeReport { name: step.name.clone(), items_in, items_out, time });
        let unseen =
            step.traits.fields.iter().zip(0..u64::BITS).filter(|(_, bit)| items_in > 0 && seen >> bit & 1 == 0);
        let unseen = unseen
            .map(|((name, span), _)| Error::script(format_args!("no item has the field `{name}`")).with_span(span));
        let unused = step
            .outputs
            .iter()
            .map(|&(_, id)| &plan.datasets[id])
            .filter(|output| !output.is_kept() && output.readers.is_empty());
        let unused = unused.map(|output| {
            Error::script(format_args!(
                "`{}` is not saved, as it is not in the catalog, and no node reads it",
                output.name
            ))
        });
        let all = step.traits.warnings.iter().cloned().chain(unseen).chain(unused);
        warnings.extend(all.map(|warning| warning.with_context(&step.label)));
    }
    (nodes, warnings)
}
