//! Matches the branches of one stream where they meet again.

use super::spool::Queue;
use crate::Result;
use crate::data::{Batch, Column, Keys};
use crate::pipeline::rows::{Emit, End, Id, Mark, Rows};

/// Ids rise along each branch, so an item waits only until every branch has passed it.
pub struct Join {
    keys: Keys,
    branches: Vec<Branch>,
}

#[derive(Default)]
struct Branch {
    /// Long only while another branch looks far ahead.
    waiting: Queue,
    /// How many of the first waiting rows are dealt with.
    taken: usize,
    mark: Mark,
}

impl Branch {
    /// The next item among the first waiting rows.
    fn next_id(&self) -> Option<Id> {
        Some(self.waiting.front()?.tags.get(self.taken)?.id)
    }

    /// Passes over the items up to `id`.
    fn skip_to(&mut self, id: Id) -> Result<()> {
        while let Some(rows) = self.waiting.front() {
            self.taken = self.taken.max(rows.tags.partition_point(|tag| tag.id <= id));
            if self.taken < rows.len() {
                break;
            }
            self.taken = 0;
            self.waiting.pop()?;
        }
        Ok(())
    }
}

impl Join {
    /// A join whose outputs are objects with a key for each branch.
    pub fn new(keys: Keys) -> Self {
        Self { branches: keys.iter().map(|_| Branch::default()).collect(), keys }
    }

    /// Takes rows of one branch, and gives the items that all branches now have, at the first one's times.
    pub fn push(&mut self, branch: usize, rows: Rows, emit: Emit) -> Result<()> {
        let branch = &mut self.branches[branch];
        branch.mark = Mark { settled: rows.mark.settled.max(branch.mark.settled), ..rows.mark.clone() };
        if !rows.is_empty() {
            branch.waiting.push(rows)?;
        }
        let marks = || self.branches.iter().map(|branch| &branch.mark);
        let (settled, end) = (marks().map(|mark| mark.settled).min(), marks().map(|mark| mark.end).min());
        let mut mark = self.branches[0].mark.at(settled.unwrap_or_default());
        mark.fields.clear();
        // Each output waits for the next, so that the last can carry the mark.
        let mut last = None;
        while let Some(rows) = self.match_fronts(&mark) {
            if !rows.is_empty() {
                last.replace(rows).map_or(Ok(()), &mut *emit)?;
            }
            self.branches.iter_mut().try_for_each(|branch| branch.skip_to(0))?;
        }
        // An item that a branch has passed by is of no use on the others.
        let passed =
            self.branches.iter().filter(|branch| branch.next_id().is_none()).map(|branch| branch.mark.settled).max();
        self.branches.iter_mut().try_for_each(|branch| branch.skip_to(passed.unwrap_or_default()))?;
        mark.end = end.unwrap_or_default();
        if mark.end == End::Partition {
            // A gathered branch may have ended already, and will not say so again.
            let between_partitions = self.branches.iter_mut().filter(|branch| branch.mark.end == End::Partition);
            between_partitions.for_each(|branch| branch.mark.end = End::Nothing);
        }
        emit(Rows { mark, ..last.unwrap_or_default() })
    }

    /// Matches the first waiting rows of the branches, until those of one are used up. `None` if one has none.
    fn match_fronts(&mut self, mark: &Mark) -> Option<Rows> {
        let mut picks = vec![Vec::new(); self.branches.len()];
        while let Some(furthest) = self.branches.iter().try_fold(0, |most, branch| Some(branch.next_id()?.max(most))) {
            let is_match = self.branches.iter().all(|branch| branch.next_id() == Some(furthest));
            for (branch, picks) in self.branches.iter_mut().zip(&mut picks) {
                picks.extend(is_match.then_some(branch.taken as u32));
                branch.taken += usize::from(is_match || branch.next_id() < Some(furthest));
            }
        }
        let fronts: Vec<_> = self.branches.iter().map(|branch| branch.waiting.front()).collect::<Option<_>>()?;
        let column = |(rows, picks): (&&Rows, &Vec<u32>)| {
            if rows.len() == picks.len() { rows.batch.data.clone() } else { rows.batch.data.select(picks) }
        };
        let data = Column::records(self.keys.clone(), fronts.iter().zip(&picks).map(column).collect());
        let pick = |&at: &u32| (fronts[0].batch.stamps[at as usize], fronts[0].tags[at as usize].clone());
        let (stamps, tags): (_, Vec<_>) = picks[0].iter().map(pick).unzip();
        Some(Rows { mark: mark.at(tags.last().map_or(0, |tag| tag.id)), batch: Batch { stamps, data }, tags })
    }
}
