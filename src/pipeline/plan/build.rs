//! Gives each node its pass.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use petgraph::algo::{has_path_connecting, toposort};
use petgraph::graphmap::DiGraphMap;

use super::{Dataset, DatasetId, Lineage, Pass, PassId, Plan, Source, Step};
use crate::data::Text;
use crate::pipeline::catalog::{Entry, Store};
use crate::pipeline::node::{Recipe, Work};
use crate::pipeline::{Node, Pipeline, Project, graph};
use crate::{Error, Options, Result, Stream};

pub fn build(project: &Project, pipeline: &Pipeline, options: Options, remote: bool) -> Result<Plan> {
    let (datasets, steps, passes, order) = Default::default();
    let plan = Plan { datasets, steps, passes, order, registry: project.registry()?, options };
    let (readable, written, before) = Default::default();
    let mut builder = Builder { project, pipeline, remote, plan, readable, written, before };
    for node in graph::order(pipeline, &project.entry_names())? {
        builder.add_node(node).map_err(|error| error.with_context(format_args!("node `{}`", node.name)))?;
    }
    builder.plan.order = toposort(&builder.before, None).expect("no step joins a pass that it must wait for");
    Ok(builder.plan)
}

struct Builder<'a> {
    project: &'a Project,
    pipeline: &'a Pipeline,
    remote: bool,
    plan: Plan,
    /// What a node gets for each name.
    readable: HashMap<String, DatasetId>,
    /// The pass that writes each entry.
    written: HashMap<String, PassId>,
    /// An edge from each pass to those that must wait for it.
    before: DiGraphMap<PassId, ()>,
}

impl Builder<'_> {
    fn add_node(&mut self, node: &Node) -> Result<()> {
        let recipe = Recipe::new(node, self.pipeline, self.project, &self.plan.options)?;
        let mut options = self.plan.options.clone();
        options.streams.extend(node.streams.iter().map(|name| (name.clone(), Stream::from_iter([]))));
        let traits = recipe.check(&self.plan.registry, &options)?;
        let mut read = |name: &String| Ok((Text::new(name), self.read(name)?));
        let mut inputs = node.data_inputs().map(&mut read).collect::<Result<Vec<_>>>()?;
        let streams = node.streams.iter().map(read).collect::<Result<Vec<_>>>()?;
        let is_input = |name: &Text| inputs.len() < 2 || inputs.iter().any(|(input, _)| input == name);
        if let Some((name, span)) = traits.fields.iter().find(|(name, _)| !is_input(name)) {
            let names = Vec::from_iter(inputs.iter().map(|(name, _)| name.as_str()));
            return Err(Error::script(format_args!("it has no input `{name}`"))
                .with_span(span)
                .with_hint(format_args!("several inputs arrive as one object, with the fields {}", names.join(", ")))
                .with_close_name(name, names));
        }
        if inputs.is_empty() {
            inputs.push((Text::default(), self.add_pass(Source::Once, &node.name, Lineage::Single, false)));
        }
        let streams: Vec<_> = streams.into_iter().map(|(name, id)| (name.to_string(), id)).collect();
        let wants_units = self.remote && traits.slow && traits.stateless && !node.gather;
        let pass = self.choose_pass(&mut inputs, &streams, wants_units)?;
        let mut step = Step {
            name: node.name.clone(),
            is_node: true,
            label: format!("node `{}`", node.name),
            tolerant: node.error_tolerant.unwrap_or(self.pipeline.error_tolerant),
            streams,
            ..blank(recipe, traits, pass)
        };
        for (place, (name, id)) in inputs.into_iter().enumerate() {
            if self.plan.datasets[id].pass == pass {
                step.inputs.push((name, id));
            } else {
                step.lookups.push((place, name, id));
            }
        }
        for &(_, _, id) in &step.lookups {
            self.plan.datasets[id].indexed = true;
            if let (Lineage::Entry(own), Lineage::Entry(other)) = (self.lineage(step.inputs[0].1), self.lineage(id))
                && own != other
            {
                (self.plan.datasets[own].joined, self.plan.datasets[other].joined) = (true, true);
            }
        }
        for id in step.lookups.iter().map(|&(_, _, id)| id).chain(step.streams.iter().map(|&(_, id)| id)) {
            self.before.add_edge(self.plan.datasets[id].pass, pass, ());
        }
        step.streams.iter().for_each(|&(_, id)| self.plan.datasets[id].spooled = true);
        let tolerant = step.tolerant;
        let outputs = self.add_step(step, &node.output, node.gather);
        node.output.iter().zip(outputs).try_for_each(|(name, id)| self.write(name, id, tolerant))
    }

    fn lineage(&self, id: DatasetId) -> Lineage {
        self.plan.datasets[id].lineage
    }

    /// The pass of an input whose items the node follows, unless it must wait for that pass to end: then a new pass,
    /// which replays that input.
    fn choose_pass(
        &mut self,
        inputs: &mut [(Text, DatasetId)],
        streams: &[(String, DatasetId)],
        wants_units: bool,
    ) -> Result<PassId> {
        let is_single = |id| matches!(self.lineage(id), Lineage::Single(_));
        let first = inputs.iter().position(|&(_, id)| !is_single(id)).unwrap_or_default();
        let lineage = self.lineage(inputs[first].1);
        let can_match = |id| match (lineage, self.lineage(id)) {
            (Lineage::Entry(_), Lineage::Entry(_)) | (_, Lineage::Single(_)) => true,
            (own, other) => own == other,
        };
        if let Some((other, _)) = inputs.iter().find(|&&(_, id)| !can_match(id)) {
            let own = &inputs[first].0;
            return Err(Error::script(format_args!(
                "the items of `{own}` and `{other}` cannot be matched: a node before it is neither one-to-one nor a filter"
            ))
            .with_hint("write that node's output to a catalog entry with `keys`, or read it through `streams`"));
        }
        let datasets = &self.plan.datasets;
        let is_done_before = |id: DatasetId, pass| !has_path_connecting(&self.before, pass, datasets[id].pass, None);
        let streams_in = |id: DatasetId, pass| datasets[id].pass == pass && datasets[id].lineage == lineage;
        // Other processes only get work that comes straight from a source. A live source is not held up for that.
        let is_live = |pass: PassId| matches!(&self.plan.passes[pass].source, Source::Entry(entry) if matches!(entry.store, Store::Standard));
        let suits = |&pass: &PassId| {
            let can_stream = |id: DatasetId| !wants_units || datasets[id].in_units || is_live(pass);
            inputs.iter().all(|&(_, id)| if streams_in(id, pass) { can_stream(id) } else { is_done_before(id, pass) })
                && streams.iter().all(|&(_, id)| is_done_before(id, pass))
        };
        let own = inputs.iter().map(|&(_, id)| &datasets[id]).filter(|dataset| dataset.lineage == lineage);
        if let Some(pass) = own.map(|dataset| dataset.pass).find(suits) {
            return Ok(pass);
        }
        let replayed = &mut self.plan.datasets[inputs[first].1];
        replayed.spooled = true;
        let (name, partitioned, earlier) = (replayed.name.clone(), replayed.partitioned, replayed.pass);
        inputs[first].1 = self.add_pass(Source::Spool(inputs[first].1), &name, |_| lineage, partitioned);
        let pass = self.plan.datasets[inputs[first].1].pass;
        self.before.add_edge(earlier, pass, ());
        Ok(pass)
    }

    fn add_pass(
        &mut self,
        source: Source,
        name: &str,
        lineage: impl FnOnce(DatasetId) -> Lineage,
        partitioned: bool,
    ) -> DatasetId {
        let (pass, head) = (self.plan.passes.len(), self.plan.datasets.len());
        self.plan.passes.push(Pass { source, head });
        self.plan.datasets.push(dataset(name, pass, lineage(head), partitioned, true));
        self.before.add_node(pass);
        head
    }

    /// Adds a step, and gives its outputs.
    fn add_step(&mut self, mut step: Step, outputs: &[String], gather: bool) -> Vec<DatasetId> {
        let Plan { datasets, steps, passes, .. } = &mut self.plan;
        let inputs = || step.inputs.iter().map(|&(_, id)| &datasets[id]);
        let units_are_partitions = matches!(&passes[step.pass].source, Source::Entry(entry) if entry.partitioned);
        let partitioned = !gather && inputs().all(|input| input.partitioned);
        let in_units = !gather
            && inputs().all(|input| input.in_units)
            && (units_are_partitions || step.traits.stateless && step.traits.in_step);
        (step.partitioned, step.in_units) = (partitioned, in_units);
        let kept = datasets[step.inputs[0].1].lineage;
        let lineage = if step.traits.in_step { kept } else { Lineage::Regrouped(datasets.len()) };
        for (place, &(_, id)) in step.inputs.iter().enumerate() {
            datasets[id].readers.push((steps.len(), place));
        }
        for name in outputs {
            step.outputs.push((name.as_str().into(), datasets.len()));
            datasets.push(dataset(name, step.pass, lineage, partitioned, in_units));
        }
        steps.push(step);
        (datasets.len() - outputs.len()..datasets.len()).collect()
    }

    /// Adds a step of the run's own after `input`.
    fn add_check(&mut self, work: Work, entry: &Entry, input: DatasetId, tolerant: bool) -> Result<DatasetId> {
        let recipe = Recipe::of(work);
        let traits = recipe.check(&self.plan.registry, &self.plan.options)?;
        let step = Step {
            name: entry.name.clone(),
            label: format!("entry `{}`", entry.name),
            inputs: vec![(Text::default(), input)],
            tolerant,
            ..blank(recipe, traits, self.plan.datasets[input].pass)
        };
        Ok(self.add_step(step, std::slice::from_ref(&entry.name), false)[0])
    }

    fn read(&mut self, name: &str) -> Result<DatasetId> {
        if let Some(&id) = self.readable.get(name) {
            return Ok(id);
        }
        let entry = Arc::new(self.project.entry(name, &self.plan.options)?.expect("the graph is checked"));
        let is_standard = |entry: &Entry| matches!(entry.store, Store::Standard);
        if is_standard(&entry) && self.plan.sources().any(|(_, other)| is_standard(other)) {
            return Err(Error::script("only one entry can be standard input"));
        }
        check_command(&entry, false)?;
        let mut id = self.add_pass(Source::Entry(entry.clone()), name, Lineage::Entry, entry.partitioned);
        if let Some(&writer) = self.written.get(name) {
            if entry.location().is_none() {
                let error =
                    Error::script(format_args!("`{name}` is no file, so it cannot be read before it is committed"));
                return Err(error.with_hint("read it in a later pipeline of a system"));
            }
            self.before.add_edge(writer, self.plan.datasets[id].pass, ());
        }
        if !entry.keys.is_empty() || entry.schema.is_some() {
            id = self.add_check(Work::Load(entry.clone()), &entry, id, self.pipeline.error_tolerant)?;
        }
        let dataset = &mut self.plan.datasets[id];
        (dataset.lineage, dataset.keyed) = (Lineage::Entry(id), entry.has_keys());
        self.readable.insert(name.into(), id);
        Ok(id)
    }

    fn write(&mut self, name: &str, mut id: DatasetId, tolerant: bool) -> Result<()> {
        let Some(entry) = self.project.entry(name, &self.plan.options)?.map(Arc::new) else {
            self.readable.insert(name.into(), id);
            return Ok(());
        };
        check_command(&entry, true)?;
        let is_same_place = |other: &Entry| match (entry.location(), other.location()) {
            (Some(own), Some(other)) => own.path == other.path,
            _ => matches!((&entry.store, &other.store), (Store::Standard, Store::Standard)),
        };
        if let Some((_, other)) = self.plan.sinks().find(|(_, other)| is_same_place(other)) {
            return Err(Error::script(format_args!("`{name}` and `{}` are written to the same place", other.name)));
        }
        let holds_project =
            |folder: &Path| folder.canonicalize().is_ok_and(|folder| self.project.root().starts_with(folder));
        if entry.folder()?.is_some_and(|(folder, _)| holds_project(folder)) {
            let error = Error::script(format_args!("the folder of `{name}` is replaced whole, but holds the project"));
            return Err(error.with_hint("give it a folder of its own"));
        }
        if !entry.keys.is_empty() || entry.schema.is_some() || matches!(entry.store, Store::Documents(_)) {
            id = self.add_check(Work::Store(entry.clone()), &entry, id, tolerant)?;
        }
        self.written.insert(name.into(), self.plan.datasets[id].pass);
        self.plan.datasets[id].sink = Some(entry);
        Ok(())
    }
}

fn check_command(entry: &Entry, writing: bool) -> Result<()> {
    let Store::Command(command) = &entry.store else { return Ok(()) };
    command.prepare(writing).map(drop).map_err(|error| error.with_context(format_args!("entry `{}`", entry.name)))
}

fn dataset(name: &str, pass: PassId, lineage: Lineage, partitioned: bool, in_units: bool) -> Dataset {
    let (readers, sink, spooled, indexed, keyed, joined) = Default::default();
    Dataset { name: name.into(), pass, lineage, partitioned, in_units, readers, sink, spooled, indexed, keyed, joined }
}

fn blank(recipe: Recipe, traits: crate::pipeline::node::Traits, pass: PassId) -> Step {
    let (name, label, inputs, lookups, streams, outputs) = Default::default();
    let (is_node, partitioned, tolerant, in_units) = Default::default();
    Step {
        name,
        is_node,
        label,
        recipe,
        traits,
        pass,
        inputs,
        lookups,
        streams,
        outputs,
        partitioned,
        tolerant,
        in_units,
    }
}
