//! Matches the branches of one stream where they meet again.

use std::collections::VecDeque;

use crate::data::{Batch, Column, Keys};
use crate::pipeline::rows::{End, Id, Mark, Rows};

/// Ids rise along each branch, so an item waits only until every branch has passed it.
pub struct Join {
    keys: Keys,
    branches: Vec<Branch>,
}

#[derive(Default)]
struct Branch {
    waiting: VecDeque<Rows>,
    /// How many of the first waiting rows are dealt with.
    taken: usize,
    mark: Mark,
}

impl Branch {
    fn next_id(&mut self) -> Option<Id> {
        if self.waiting.front()?.len() == self.taken {
            self.waiting.pop_front();
            self.taken = 0;
        }
        Some(self.waiting.front()?.tags[self.taken].id)
    }
}

impl Join {
    /// A join whose outputs are objects with a key for each branch.
    pub fn new(keys: Keys) -> Self {
        Self { branches: keys.iter().map(|_| Branch::default()).collect(), keys }
    }

    /// Takes rows of one branch, and gives the items that all branches now have, at the first one's times.
    pub fn push(&mut self, branch: usize, rows: Rows) -> Vec<Rows> {
        let branch = &mut self.branches[branch];
        branch.mark = Mark { settled: rows.mark.settled.max(branch.mark.settled), ..rows.mark.clone() };
        branch.waiting.extend((!rows.is_empty()).then_some(rows));

        let marks = || self.branches.iter().map(|branch| &branch.mark);
        let (settled, end) = (marks().map(|mark| mark.settled).min(), marks().map(|mark| mark.end).min());
        let mut mark = self.branches[0].mark.at(settled.unwrap_or_default());
        mark.fields.clear();
        let mut joined = Vec::new();
        while let Some(rows) = self.match_fronts(&mark) {
            joined.extend((!rows.is_empty()).then_some(rows));
        }
        // An item that a branch has passed by is of no use on the others.
        if let Some(passed) = self.branches.iter().filter(|b| b.waiting.is_empty()).map(|b| b.mark.settled).max() {
            for branch in &mut self.branches {
                while branch.next_id().is_some_and(|id| id <= passed) {
                    branch.taken += 1;
                }
            }
        }
        mark.end = end.unwrap_or_default();
        if mark.end == End::Partition {
            self.branches.iter_mut().for_each(|branch| branch.mark.end = End::Nothing);
        }
        match joined.last_mut() {
            Some(last) => last.mark = mark,
            None => joined.push(mark.rows([])),
        }
        joined
    }

    /// Matches the first waiting rows of the branches, until those of one are used up. `None` if one has none.
    fn match_fronts(&mut self, mark: &Mark) -> Option<Rows> {
        self.branches.iter_mut().try_for_each(|branch| branch.next_id().map(drop))?;
        let mut picks = vec![Vec::new(); self.branches.len()];
        let id = |branch: &Branch| branch.waiting[0].tags.get(branch.taken).map(|tag| tag.id);
        while let Some(furthest) = self.branches.iter().try_fold(0, |most, branch| Some(id(branch)?.max(most))) {
            let is_match = self.branches.iter().all(|branch| id(branch) == Some(furthest));
            for (branch, picks) in self.branches.iter_mut().zip(&mut picks) {
                picks.extend(is_match.then_some(branch.taken as u32));
                branch.taken += usize::from(is_match || id(branch) < Some(furthest));
            }
        }
        let column = |(branch, picks): (&Branch, &Vec<u32>)| match &branch.waiting[0] {
            rows if rows.len() == picks.len() => rows.batch.data.clone(),
            rows => rows.batch.data.select(picks),
        };
        let data = Column::records(self.keys.clone(), self.branches.iter().zip(&picks).map(column).collect());
        let first = &self.branches[0].waiting[0];
        let pick = |&at: &u32| (first.batch.stamps[at as usize], first.tags[at as usize].clone());
        let (stamps, tags): (_, Vec<_>) = picks[0].iter().map(pick).unzip();
        Some(Rows { mark: mark.at(tags.last().map_or(0, |tag| tag.id)), batch: Batch { stamps, data }, tags })
    }
}
