//! What all who work on a run share.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::spool::{Index, Replay};
use crate::pipeline::node::{Permits, Stop};
use crate::pipeline::plan::{DatasetId, Plan, Step};
use crate::{Options, Result, Stream};

pub struct Job {
    pub plan: Plan,
    /// Where the run keeps its spools.
    pub folder: PathBuf,
    /// Whether an item that cannot be read is set aside.
    pub tolerant: bool,
    pub stop: Stop,
    pub permits: Option<Permits>,
    /// For each dataset, its items and its keys.
    indexes: Vec<[OnceLock<Result<Index>>; 2]>,
}

/// What is kept of a dataset for later passes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kept {
    Items,
    Keys,
    Stream,
}

impl Job {
    pub fn new(plan: Plan, folder: PathBuf, tolerant: bool) -> Self {
        let stop = Stop::new(plan.options.cancel);
        let indexes = plan.datasets.iter().map(|_| Default::default()).collect();
        Self { plan, folder, tolerant, stop, permits: None, indexes }
    }

    pub fn path(&self, dataset: DatasetId, kept: Kept) -> PathBuf {
        self.folder.join(format!("{dataset}.{}", ["items", "keys", "stream"][kept as usize]))
    }

    /// The items or the keys of a dataset whose pass has ended.
    pub fn index(&self, dataset: DatasetId, kept: Kept) -> Result<&Index> {
        let index = self.indexes[dataset][kept as usize].get_or_init(|| Index::open(&self.path(dataset, kept)));
        index.as_ref().map_err(Clone::clone)
    }

    /// What a step is compiled with: the run's options, and its own side streams.
    pub fn options(&self, step: &Step) -> Result<Options> {
        let mut options = self.plan.options.clone();
        for (name, dataset) in &step.streams {
            let path = self.path(*dataset, Kept::Stream);
            let open =
                move || Ok(Replay::open(&path)?.rows().filter(|rows| !rows.as_ref().is_ok_and(|rows| rows.is_empty())));
            let timed = open()?.next().transpose()?.is_none_or(|rows| rows.mark.timed);
            let batches = move || Ok(Box::new(open()?.map(|rows| Ok(rows?.batch))) as crate::Batches);
            options.streams.insert(name.clone(), Stream::new(timed, batches));
        }
        Ok(options)
    }
}
