//! Inputs interleaved by time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Reading;
use super::part::{Claim, Halt};
use crate::Result;
use crate::data::{BATCH_ROWS, Batch, Column, Time};

/// Takes the earliest datapoint at the head of any input. The first input wins a tie.
pub(super) struct Merge {
    readings: Vec<Reading>,
    /// Each input's batch, and its next row.
    heads: Vec<(Batch, usize)>,
    earliest: BinaryHeap<Reverse<(Time, usize)>>,
    /// The inputs whose batch is used up.
    spent: Vec<usize>,
}

impl Merge {
    pub(super) fn new(readings: Vec<Reading>) -> Self {
        let (heads, spent) = (vec![Default::default(); readings.len()], (0..readings.len()).rev().collect());
        Self { readings, heads, earliest: BinaryHeap::new(), spent }
    }

    pub(super) fn next(&mut self, halt: Halt) -> Result<Option<(Batch, Claim)>> {
        while let Some(input) = self.spent.pop() {
            let batch = self.readings[input].pull(halt)?.unwrap_or_default();
            self.earliest.extend(batch.stamps.first().map(|first| Reverse((first.time, input))));
            self.heads[input] = (batch, 0);
        }
        let mut picks = Vec::new();
        while picks.len() < BATCH_ROWS
            && self.spent.is_empty()
            && let Some(Reverse((_, input))) = self.earliest.pop()
        {
            let (batch, row) = &mut self.heads[input];
            picks.push((input, *row));
            *row += 1;
            match batch.stamps.get(*row) {
                Some(next) => self.earliest.push(Reverse((next.time, input))),
                None => self.spent.push(input),
            }
        }
        let stamps = Vec::from_iter(picks.iter().map(|&(input, row)| self.heads[input].0.stamps[row]));
        let columns =
            Vec::from_iter(self.heads.iter().map(|(batch, _)| Some(&batch.data).filter(|_| !batch.is_empty())));
        let dry = self.spent.iter().any(|&input| self.readings[input].is_dry());
        Ok((!picks.is_empty()).then(|| {
            (Batch { stamps, data: gather(&columns, &picks) }, Claim { dry, more: picks.len() == BATCH_ROWS })
        }))
    }
}

/// The column of `picks`, each a row of one of `columns`. Records that share their keys stay columns.
fn gather(columns: &[Option<&Column>], picks: &[(usize, usize)]) -> Column {
    let records = Vec::from_iter(
        columns.iter().map(|column| if let Some(Column::Records(records)) = column { Some(records) } else { None }),
    );
    if let Some(first) = records.iter().flatten().next()
        && columns
            .iter()
            .zip(&records)
            .all(|(column, records)| column.is_none() || records.is_some_and(|records| records.keys == first.keys))
    {
        let field =
            |at: usize| Vec::from_iter(records.iter().map(|records| records.map(|records| &records.columns[at])));
        return Column::records(
            first.keys.clone(),
            (0..first.keys.len()).map(|at| gather(&field(at), picks)).collect(),
        );
    }
    Vec::from_iter(picks.iter().map(|&(input, row)| columns[input].map(|column| column.get(row)).unwrap_or_default()))
        .into()
}
