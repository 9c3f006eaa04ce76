//! Pushes items through the steps of a pass: those within a unit of work, or those that the caller runs in order.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use super::event::{Event, Tally, Tell};
use super::job::{Job, Kept};
use super::join::Join;
use super::rejects::line;
use crate::data::{Batch, Column, Keys, Object, Text};
use crate::pipeline::node::{Context, Runner, map_rows};
use crate::pipeline::plan::{DatasetId, Lineage, PassId, Step, StepId};
use crate::pipeline::rows::{Emit, End, Rows, Tag, shown};
use crate::{Error, Result, Script, Value};

/// Where an item's source found it.
pub type Place<'a> = &'a dyn Fn(&Tag) -> Option<String>;

pub struct Flow<'a> {
    pub job: &'a Job,
    in_units: bool,
    /// By step; `None` for those that run elsewhere. The graph has no cycle, so none is borrowed twice.
    states: Vec<Option<State<'a>>>,
}

struct State<'a> {
    join: Option<RefCell<Join>>,
    runner: RefCell<Runner<'a>>,
    tally: Cell<Tally>,
}

impl<'a> Flow<'a> {
    pub fn new(job: &'a Job, pass: PassId, in_units: bool) -> Result<Self> {
        let state = |step: &'a Step| {
            let names = step.inputs.iter().map(|(name, _)| name.clone());
            let join = (!step.has_one_input()).then(|| RefCell::new(Join::new(Keys::new(names.collect()))));
            let runner = Runner::new(&step.recipe, &job.plan.registry, &job.options(step)?);
            Ok(State {
                join,
                runner: runner.map_err(|error| error.with_context(&step.label))?.into(),
                tally: Cell::default(),
            })
        };
        let states =
            job.plan.steps.iter().map(|step| (step.pass == pass && step.in_units == in_units).then(|| state(step)));
        Ok(Self { job, in_units, states: states.map(Option::transpose).collect::<Result<_>>()? })
    }

    /// Shows `check` each script here that gets a dataset's items as they are.
    pub fn scripts_on(&self, dataset: DatasetId, check: &mut dyn FnMut(&Script) -> Result<()>) -> Result<()> {
        for &(id, _) in &self.job.plan.datasets[dataset].readers {
            let step = &self.job.plan.steps[id];
            if !step.is_node {
                self.scripts_on(step.outputs[0].1, check)?;
            } else if let Some(state) = self.states[id].as_ref().filter(|_| step.has_one_input())
                && let Some(scripted) = state.runner.borrow_mut().script()
            {
                check(&scripted.script).map_err(|error| error.with_context(&step.label))?;
            }
        }
        Ok(())
    }

    /// Whether more of a dataset could change anything: not once every `take` after it has had enough.
    pub fn wants(&self, dataset: DatasetId) -> bool {
        let dataset = &self.job.plan.datasets[dataset];
        let is_wanted = |&(id, _): &(StepId, usize)| {
            let step = &self.job.plan.steps[id];
            let is_satisfied =
                |state: &State| state.runner.borrow_mut().script().is_some_and(|own| own.script.is_satisfied());
            if !step.partitioned && self.states[id].as_ref().is_some_and(is_satisfied) {
                return false;
            }
            let has_effects = step.tolerant || step.outputs.is_empty() || !step.has_one_input();
            has_effects || step.outputs.iter().any(|&(_, output)| self.wants(output) || self.is_loose(output))
        };
        dataset.is_kept() || dataset.joined || dataset.readers.iter().any(is_wanted)
    }

    fn is_loose(&self, dataset: DatasetId) -> bool {
        self.job.plan.datasets[dataset].readers.is_empty()
    }

    /// Tells what the steps have done since the last time.
    pub fn report(&self, tell: Tell) -> Result<()> {
        let states = self.states.iter().enumerate().filter_map(|(id, state)| Some((id, state.as_ref()?)));
        states.into_iter().try_for_each(|(id, state)| tell(Event::Tally(id, state.tally.take())))
    }

    /// Takes a dataset's next rows.
    pub fn push(&self, id: DatasetId, rows: Rows, place: Place, tell: Tell) -> Result<()> {
        let plan = &self.job.plan;
        let dataset = &plan.datasets[id];
        if self.in_units && (dataset.keyed || dataset.joined) && !rows.is_empty() {
            tell(Event::Keys(id, rows.tags.iter().map(Tag::key).collect()))?;
        }
        let is_told = if self.in_units { plan.leaves_units(id) } else { dataset.is_kept() };
        let mut readers = dataset.readers.iter().filter(|&&(step, _)| self.states[step].is_some());
        let last = readers.next_back();
        match last {
            None if is_told => return tell(Event::Rows(id, rows)),
            _ if is_told => tell(Event::Rows(id, rows.clone()))?,
            _ => {}
        }
        readers.try_for_each(|&reader| self.arrive(reader, rows.clone(), place, tell))?;
        last.map_or(Ok(()), |&reader| self.arrive(reader, rows, place, tell))
    }

    fn arrive(&self, (id, branch): (StepId, usize), rows: Rows, place: Place, tell: Tell) -> Result<()> {
        let (step, state) = (&self.job.plan.steps[id], self.states[id].as_ref().expect("it runs here"));
        let (started, mut downstream, mut tally) = (Instant::now(), Duration::ZERO, state.tally.get());
        let set_aside = RefCell::default();
        let (stop, permits) = (&self.job.stop, self.job.permits.as_ref());
        let context =
            Context { stop, permits, place, name: &step.label, tolerant: step.tolerant, set_aside: &set_aside };
        let mut items_out = 0;
        let mut pass_on = |rows: Rows| {
            let started = Instant::now();
            items_out += rows.len() as u64;
            let passed = match &step.outputs[..] {
                [(_, output)] => self.push(*output, rows, place, tell),
                outputs => {
                    outputs.iter().try_for_each(|(name, output)| self.push(*output, member(&rows, name), place, tell))
                }
            };
            downstream += started.elapsed();
            passed
        };
        let mut run = |mut rows: Rows| {
            if !step.partitioned {
                rows.mark.partition = Text::default();
                rows.mark.end = if rows.mark.end == End::Partition { End::Nothing } else { rows.mark.end };
            }
            tally.items_in += rows.len() as u64;
            tally.seen |= seen(step, &rows.batch, tally.seen);
            state
                .runner
                .borrow_mut()
                .push(rows, &context, &mut |rows| check_members(step, rows, &context, &mut pass_on))
        };
        match &state.join {
            None => run(rows)?,
            Some(join) => {
                join.borrow_mut().push(branch, rows, &mut |rows| self.look_up(step, rows, &context, &mut run))?
            }
        }
        tally += Tally { items_out, time: started.elapsed().saturating_sub(downstream), ..Tally::default() };
        state.tally.set(tally);
        let mut set_aside = set_aside.take();
        set_aside.sort_by_key(|((tag, ..), _)| tag.id);
        set_aside.into_iter().try_for_each(|((tag, _, item), error)| {
            tell(Event::Rejected(id, line(step.is_node, &step.name, Some(&tag.key()), &error, item)))
        })
    }

    /// Adds the inputs that earlier passes have indexed. An item that was filtered out of one is left out.
    fn look_up(&self, step: &Step, rows: Rows, context: &Context, emit: Emit) -> Result<()> {
        if step.lookups.is_empty() {
            return emit(rows);
        }
        let datasets = &self.job.plan.datasets;
        let mut names: Vec<_> = step.inputs.iter().map(|(name, _)| name.clone()).collect();
        step.lookups.iter().for_each(|(place, name, _)| names.insert(*place, name.clone()));
        let (names, own) = (Keys::new(names), datasets[step.inputs[0].1].lineage);
        map_rows(&rows, context, emit, |(tag, time, item)| {
            let mut values = if let Value::Object(streamed) = &item { streamed.values().to_vec() } else { Vec::new() };
            for &(place, _, id) in &step.lookups {
                let key = if let Lineage::Single(_) = datasets[id].lineage { "1".into() } else { tag.key() };
                match (self.job.index(id, Kept::Items)?.get(&key)?, datasets[id].lineage) {
                    (Some(value), _) => values.insert(place, value),
                    (None, other @ Lineage::Entry(entry))
                        if other != own && !self.job.index(entry, Kept::Keys)?.contains(&key) =>
                    {
                        return Err(lacks(&datasets[entry].name, &key));
                    }
                    (None, _) => return Ok(None),
                }
            }
            Ok(Some((tag, time, Object::new(names.clone(), values).into())))
        })
    }
}

pub fn lacks(entry: &str, key: &str) -> Error {
    Error::data(format_args!("`{entry}` has no item with the key `{}`", shown(key)))
        .with_hint("inputs are matched on the values of `keys`, else on their files' stems, else on their row numbers")
}

/// With several outputs, each item must have a field for each.
fn check_members(step: &Step, rows: Rows, context: &Context, emit: Emit) -> Result<()> {
    let has_all = |keys: &Keys| step.outputs.iter().all(|(name, _)| keys.position(name).is_some());
    if step.outputs.len() < 2 || matches!(&rows.batch.data, Column::Records(records) if has_all(&records.keys)) {
        return emit(rows);
    }
    map_rows(&rows, context, emit, |row| match &row.2 {
        Value::Object(fields) if has_all(fields.keys()) => Ok(Some(row)),
        other => {
            let names = Vec::from_iter(step.outputs.iter().map(|(name, _)| name.as_str())).join(", ");
            Err(other.unexpected(&format!("an object with a field for each output ({names})")))
        }
    })
}

/// One field of each item; `None` where no item can have it.
fn column(batch: &Batch, name: &Text) -> Option<Column> {
    match &batch.data {
        Column::Records(records) => records.keys.position(name).map(|at| records.columns[at].clone()),
        data => Some(
            Vec::from_iter((0..batch.len()).map(|row| data.get(row).field(name).cloned().unwrap_or_default())).into(),
        ),
    }
}

fn member(rows: &Rows, name: &Text) -> Rows {
    let batch = Batch { stamps: rows.batch.stamps.clone(), data: column(&rows.batch, name).unwrap_or_default() };
    let mut mark = rows.mark.clone();
    mark.fields.clear();
    Rows { batch, tags: rows.tags.clone(), mark }
}

/// The bits of the named fields, among those not yet `known`, that have a value in this batch.
fn seen(step: &Step, batch: &Batch, known: u64) -> u64 {
    let has_value =
        |name| column(batch, name).is_some_and(|column| (0..batch.len()).any(|row| !column.get(row).is_null()));
    let bits = step.traits.fields.iter().zip(0..u64::BITS).map(|((name, _), at)| (name, 1 << at));
    bits.filter(|(name, bit)| known & bit == 0 && has_value(name)).map(|(_, bit)| bit).sum()
}
