//! A pipeline, checked and cut into passes.
//!
//! A pass reads one source once and streams it through its steps. What a step needs whole (a side stream, the other
//! side of a join, an entry that the pipeline writes) comes from an earlier pass, through a file.

mod build;

use std::sync::Arc;

use super::catalog::{Entry, Store};
use super::node::{Recipe, Traits};
use super::{Pipeline, Project};
use crate::data::{Needs, Text};
use crate::{Options, Registry, Result};

/// The caller and its workers each make the plan for themselves, and agree on these numbers.
pub type DatasetId = usize;
pub type StepId = usize;
pub type PassId = usize;

pub struct Plan {
    pub datasets: Vec<Dataset>,
    /// Each comes after those that it reads from.
    pub steps: Vec<Step>,
    pub passes: Vec<Pass>,
    /// The order in which the passes run.
    pub order: Vec<PassId>,
    pub registry: Registry,
    pub options: Options,
}

pub struct Pass {
    pub source: Source,
    /// What the source gives.
    pub head: DatasetId,
}

pub enum Source {
    Entry(Arc<Entry>),
    /// One item, for a node without inputs.
    Once,
    /// What an earlier pass gave.
    Spool(DatasetId),
}

/// A stream between steps.
pub struct Dataset {
    pub name: String,
    pub pass: PassId,
    pub lineage: Lineage,
    pub partitioned: bool,
    /// Whether it is made within units of work, rather than in order by the caller.
    pub in_units: bool,
    /// The steps of its pass that read it, each with the place that it has among their inputs.
    pub readers: Vec<(StepId, usize)>,
    pub sink: Option<Arc<Entry>>,
    /// Whether a later pass reads it in order.
    pub spooled: bool,
    /// Whether a later pass looks its items up.
    pub indexed: bool,
    /// Whether its keys must be unique.
    pub keyed: bool,
    /// Whether a join must know which keys it has.
    pub joined: bool,
}

/// Whose items a dataset holds. Datasets of one lineage can be matched item by item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lineage {
    /// Those of a catalog entry, whose keys mean something to other entries.
    Entry(DatasetId),
    /// The one item of a node without inputs, which goes with every item.
    Single(DatasetId),
    /// New ones, of a node that regroups.
    Regrouped(DatasetId),
}

/// A node, or a check that the run adds.
pub struct Step {
    /// The node's name, or the entry's.
    pub name: String,
    pub is_node: bool,
    /// What messages call it.
    pub label: String,
    pub recipe: Recipe,
    pub traits: Traits,
    pub pass: PassId,
    /// The inputs that stream in.
    pub inputs: Vec<(Text, DatasetId)>,
    /// The inputs that it looks up, each with its place among all inputs.
    pub lookups: Vec<(usize, Text, DatasetId)>,
    pub streams: Vec<(String, DatasetId)>,
    pub outputs: Vec<(Text, DatasetId)>,
    /// Whether it starts afresh for each partition.
    pub partitioned: bool,
    pub tolerant: bool,
    pub in_units: bool,
}

impl Dataset {
    /// Whether its items outlive its pass.
    pub fn is_kept(&self) -> bool {
        self.sink.is_some() || self.spooled || self.indexed
    }
}

impl Step {
    /// Whether its one input reaches its function as it is.
    pub fn has_one_input(&self) -> bool {
        self.inputs.len() + self.lookups.len() == 1
    }
}

impl Plan {
    /// Checks a pipeline and plans it. `remote` says that the workers are other processes.
    pub fn new(project: &Project, pipeline: &Pipeline, options: Options, remote: bool) -> Result<Self> {
        build::build(project, pipeline, options, remote).map_err(super::in_pipeline(pipeline))
    }

    pub fn steps_of(&self, pass: PassId) -> impl Iterator<Item = (StepId, &Step)> {
        self.steps.iter().enumerate().filter(move |(_, step)| step.pass == pass)
    }

    pub fn sinks(&self) -> impl Iterator<Item = (DatasetId, &Arc<Entry>)> {
        self.datasets.iter().enumerate().filter_map(|(id, dataset)| Some((id, dataset.sink.as_ref()?)))
    }

    pub fn sources(&self) -> impl Iterator<Item = (PassId, &Arc<Entry>)> {
        self.passes.iter().enumerate().filter_map(|(id, pass)| match &pass.source {
            Source::Entry(entry) => Some((id, entry)),
            _ => None,
        })
    }

    /// The variables that its scripts and templates declare or use.
    pub fn variables(&self) -> impl Iterator<Item = &String> {
        let entries = self.sinks().chain(self.sources()).flat_map(|(_, entry)| &entry.variables);
        self.steps.iter().flat_map(|step| &step.traits.variables).chain(entries)
    }

    /// Whether a table is written, which repeats the spelling of cells.
    pub fn keeps_spelling(&self) -> bool {
        self.sinks().any(|(_, entry)| entry.write.keeps_spelling())
    }

    /// Whether anything goes by items' keys: a file's name, a datahandler, a look-up or a rejects file.
    pub fn uses_keys(&self) -> bool {
        self.sinks().any(|(_, entry)| matches!(entry.store, Store::Documents(_) | Store::Handler(_)))
            || self.steps.iter().any(|step| step.tolerant || !step.lookups.is_empty())
    }

    /// Whether the caller needs a dataset that units of work make.
    pub fn leaves_units(&self, id: DatasetId) -> bool {
        let dataset = &self.datasets[id];
        dataset.in_units && (dataset.is_kept() || dataset.readers.iter().any(|&(step, _)| !self.steps[step].in_units))
    }

    /// What must be decoded of a pass's source.
    pub fn needs(&self, pass: PassId) -> Needs {
        let mut wants_time = vec![false; self.datasets.len()];
        let mut want = |id: DatasetId, wanted: bool| {
            let dataset = &self.datasets[id];
            let is_written = dataset.sink.as_ref().is_some_and(|entry| entry.write.writes_time());
            wants_time[id] |= wanted || is_written || dataset.spooled;
            wants_time[id]
        };
        for step in self.steps.iter().rev() {
            let wanted = step.traits.needs.time || step.outputs.iter().any(|&(_, id)| want(id, false));
            step.inputs.iter().for_each(|&(_, id)| _ = want(id, wanted));
        }
        let head = self.passes[pass].head;
        let mut needs = Needs { time: want(head, false), fields: Default::default() };
        needs.fields.whole = self.datasets[head].is_kept();
        for step in self.datasets[head].readers.iter().map(|&(step, _)| &self.steps[step]) {
            // An item that is set aside is kept whole.
            needs.fields.whole |= step.tolerant || !step.has_one_input();
            needs.fields.add(&step.traits.needs.fields);
        }
        needs
    }
}
