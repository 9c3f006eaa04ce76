//! The caller's end of a run: it keeps what the passes give, and commits it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::event::{Event, Tally};
use super::flow::lacks;
use super::job::{Job, Kept};
use super::output::{Output, repeated};
use super::rejects::{Rejects, line};
use super::spool::Spool;
use crate::data::Text;
use crate::pipeline::plan::{DatasetId, Lineage, PassId};
use crate::{Error, Result, Value};

pub struct Collector<'a> {
    job: &'a Job,
    pub outputs: BTreeMap<DatasetId, Output>,
    pub rejects: Option<Rejects>,
    spools: HashMap<(DatasetId, Kept), Spool>,
    keys: HashMap<DatasetId, IndexSet<Text, RandomState>>,
    pub tallies: Vec<Tally>,
    pub warnings: Vec<Error>,
    /// Whether the source may keep the run waiting, so that outputs are passed on at once.
    pub live: bool,
}

impl<'a> Collector<'a> {
    pub fn new(job: &'a Job, outputs: BTreeMap<DatasetId, Output>, rejects: Option<Rejects>) -> Self {
        let (spools, keys, warnings) = Default::default();
        let tallies = vec![Tally::default(); job.plan.steps.len()];
        Self { job, outputs, rejects, spools, keys, tallies, warnings, live: false }
    }

    /// The staged files of an entry, if the run writes it.
    pub fn staged(&self, entry: &str) -> Option<Result<Vec<PathBuf>>> {
        self.outputs.values().find(|output| output.entry.name == entry).map(Output::staged_files)
    }

    pub fn begin(&mut self, pass: PassId) -> Result<()> {
        for (id, dataset) in self.job.plan.datasets.iter().enumerate().filter(|(_, dataset)| dataset.pass == pass) {
            let kinds = [(Kept::Items, dataset.indexed), (Kept::Keys, dataset.joined), (Kept::Stream, dataset.spooled)];
            for (kept, _) in kinds.into_iter().filter(|&(_, is_kept)| is_kept) {
                self.spools.insert((id, kept), Spool::create(&self.job.path(id, kept))?);
            }
        }
        Ok(())
    }

    pub fn take(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Rows(id, rows) => {
                if let Some(spool) = self.spools.get_mut(&(id, Kept::Items)) {
                    rows.iter().try_for_each(|(tag, _, item)| spool.push_keyed(&tag.key(), &item))?;
                }
                if let Some(spool) = self.spools.get_mut(&(id, Kept::Stream)) {
                    spool.push(&Event::Rows(id, rows.clone()))?;
                }
                self.outputs.get_mut(&id).map_or(Ok(()), |output| output.write(rows, self.live))?;
            }
            Event::Keys(id, keys) => {
                if let Some(spool) = self.spools.get_mut(&(id, Kept::Keys)) {
                    keys.iter().try_for_each(|key| spool.push_keyed(key, &Value::Null))?;
                }
                let known = self.keys.entry(id).or_default();
                if let Some(key) = keys.into_iter().find_map(|key| known.replace(key)) {
                    return Err(
                        repeated(&key).with_context(format_args!("entry `{}`", self.job.plan.datasets[id].name))
                    );
                }
            }
            Event::Rejected(section, line) => {
                self.rejects.as_mut().map_or(Ok(()), |rejects| rejects.add(section, &line))?
            }
            Event::Tally(step, tally) => self.tallies[step] += tally,
            Event::Warning(text) => self.warnings.push(Error::data(text)),
            Event::Done(_) => {}
            Event::Failed(error) => return Err(error),
        }
        Ok(())
    }

    pub fn end(&mut self, pass: PassId) -> Result<()> {
        let datasets = &self.job.plan.datasets;
        self.spools.drain().try_for_each(|(_, spool)| spool.close().map(drop))?;
        self.keys.retain(|&id, _| datasets[id].joined);
        self.check_joins(pass)?;
        self.outputs.iter_mut().filter(|(id, _)| datasets[**id].pass == pass).try_for_each(|(_, output)| output.close())
    }

    /// A join meets the keys of its first entry. Any other key of the others would be lost without a word.
    fn check_joins(&mut self, pass: PassId) -> Result<()> {
        let (plan, none) = (&self.job.plan, IndexSet::default());
        let entry =
            |id: DatasetId| if let Lineage::Entry(entry) = plan.datasets[id].lineage { Some(entry) } else { None };
        for (section, step) in plan.steps_of(pass) {
            let Some(own) = entry(step.inputs[0].1) else { continue };
            for (other, id) in
                step.lookups.iter().filter_map(|&(_, _, id)| Some((entry(id).filter(|&other| other != own)?, id)))
            {
                let keys = |entry| self.keys.get(&entry).unwrap_or(&none);
                for key in keys(other).difference(keys(own)) {
                    let Some(item) = self.job.index(id, Kept::Items)?.get(key)? else { continue };
                    let error = lacks(&plan.datasets[own].name, key);
                    match &mut self.rejects {
                        Some(rejects) if step.tolerant => {
                            rejects.add(section, &line(true, &step.name, Some(key), &error, item))?
                        }
                        _ => return Err(error.with_context(&step.label)),
                    }
                }
            }
        }
        Ok(())
    }

    /// Puts the outputs in place: first those of others' making, which are the likeliest to fail.
    pub fn commit(&mut self) -> Result<()> {
        self.rejects.iter_mut().try_for_each(Rejects::seal)?;
        let mut outputs = Vec::from_iter(std::mem::take(&mut self.outputs).into_values());
        outputs.iter_mut().try_for_each(Output::deliver)?;
        self.rejects.take().map_or(Ok(()), |rejects| rejects.stage.commit_file())?;
        outputs.sort_by_key(|output| std::cmp::Reverse(output.depth()));
        outputs.into_iter().try_for_each(Output::commit)
    }
}
