//! Value arguments that look ahead, and so answer a row later than it arrives.

use std::collections::VecDeque;

use super::link::Prepared;
use super::*;
use crate::data::{Batch, Column, Lane, Stamp, Value};

/// Holds each lane's rows until every argument has answered them.
#[derive(Clone)]
pub(super) struct Zip {
    lanes: PerLane<Waiting>,
    /// Counts the calls, in the upper half of a word, so that a cause in this one outranks any in an earlier one.
    call: u64,
    /// The lanes for which an argument that looks ahead has answered in this call.
    answered: Vec<Lane>,
}

#[derive(Clone)]
struct Waiting {
    /// Each row, and the call and cause of its latest answer.
    rows: VecDeque<(Stamp, u64)>,
    /// The rows' data, if it is kept, and then each argument's answers.
    columns: Vec<VecDeque<Value>>,
}

/// Moves up to `len` values from the front of `from` to the end of `to`; in one copy if that is all of them.
fn append(from: &mut VecDeque<Value>, len: usize, to: &mut VecDeque<Value>) {
    if len >= from.len() { to.append(from) } else { to.extend(from.drain(..len)) }
}

/// Moves the first `len` values of `from` to the end of `to`; where they are many, by moving the others instead.
fn move_front(from: &mut VecDeque<Value>, len: usize, to: &mut Vec<Value>) {
    if to.is_empty() && len > 64.max(from.len() / 2) {
        let rest = from.split_off(len);
        *to = std::mem::replace(from, rest).into();
    } else {
        to.extend(from.drain(..len));
    }
}

impl Zip {
    pub fn new(args: usize) -> Self {
        let waiting = Waiting { rows: VecDeque::new(), columns: vec![VecDeque::new(); 1 + args] };
        Self { lanes: PerLane::new(waiting), call: 0, answered: Vec::new() }
    }

    pub fn reset(&mut self, lanes: &[Lane]) {
        for &lane in lanes {
            let waiting = self.lanes.get(lane);
            waiting.rows.clear();
            waiting.columns.iter_mut().for_each(VecDeque::clear);
        }
    }

    pub fn push(&mut self, scope: Scope, args: &mut [Chain], mut batch: Batch, keep_data: bool) -> Prepared {
        let causes = number(&mut batch.stamps);
        for run in batch.stamps.chunk_by(|a, b| a.lane == b.lane) {
            self.lanes.get(run[0].lane).rows.extend(run.iter().map(|&stamp| (stamp, 0)));
        }
        if keep_data {
            self.hold(0, &batch.stamps, batch.data.clone());
        }
        let (mut ready, args, mut failure) = self.answer(args, |zip, column, arg| {
            if !arg.is_direct() {
                return failure_of(arg.push(scope, batch.clone(), &mut |answers| zip.note(column, answers)));
            }
            let answers = arg.all(scope, &mut Stamps::Borrowed(&batch.stamps), &batch.data);
            zip.hold(column, &batch.stamps[..answers.len], answers.data);
            answers.failure
        });
        let outer =
            ready.stamps.iter_mut().map(|stamp| &mut stamp.cause).chain(failure.as_mut().map(|it| &mut it.cause));
        outer.for_each(|cause| *cause = causes[*cause as usize]);
        (ready, args, failure)
    }

    pub fn finish(&mut self, scope: Scope, args: &mut [Chain], ends: &[End]) -> Prepared {
        self.answer(args, |zip, column, arg| {
            failure_of(arg.finish(scope, ends, &mut |answers| zip.note(column, answers)))
        })
    }

    /// Runs each argument, and releases the rows that are then complete, in the order in which they became so.
    fn answer(
        &mut self,
        args: &mut [Chain],
        run: impl Fn(&mut Self, usize, &mut Chain) -> Option<Failure>,
    ) -> Prepared {
        self.call = self.call.wrapping_add(1 << 32);
        let failures = args.iter_mut().zip(1..).map(|(arg, column)| run(self, column, arg));
        let failure = failures.fold(None, Failure::earliest);
        let (mut stamps, mut columns) = (Vec::new(), vec![Vec::new(); 1 + args.len()]);
        for lane in self.answered.drain(..) {
            let waiting = self.lanes.get(lane);
            let ready = waiting.columns[1..].iter().map(VecDeque::len).min().unwrap_or_default();
            stamps.extend(waiting.rows.range(..ready).map(|&(stamp, known)| Stamp { cause: known as u32, ..stamp }));
            waiting.rows.drain(..ready);
            for (column, waiting) in columns.iter_mut().zip(&mut waiting.columns) {
                move_front(waiting, ready.min(waiting.len()), column);
            }
        }
        let column = |values: Vec<Value>| if values.is_empty() { Column::default() } else { values.into() };
        let mut columns: Vec<_> = columns.into_iter().map(column).collect();
        if !stamps.is_sorted_by_key(|stamp| stamp.cause) {
            let mut order = Vec::from_iter(0..stamps.len() as u32);
            order.sort_by_key(|&row| stamps[row as usize].cause);
            stamps = order.iter().map(|&row| stamps[row as usize]).collect();
            columns.iter_mut().for_each(|column| *column = column.select(&order));
        }
        let failed = failure.as_ref().map_or(u32::MAX, |failure| failure.cause);
        stamps.truncate(stamps.partition_point(|stamp| stamp.cause <= failed));
        (Batch { stamps, data: columns.remove(0) }, columns, failure)
    }

    /// Takes the answers of an argument that looks ahead.
    fn note(&mut self, column: usize, answers: Batch) -> Flow {
        let mut values = VecDeque::from(answers.data.into_values(answers.stamps.len()));
        for run in answers.stamps.chunk_by(|a, b| a.lane == b.lane) {
            let Waiting { rows, columns } = self.lanes.get(run[0].lane);
            for ((_, known), answer) in rows.range_mut(columns[column].len()..).zip(run) {
                *known = (*known).max(self.call | u64::from(answer.cause));
            }
            append(&mut values, run.len(), &mut columns[column]);
            self.answered.push(run[0].lane);
        }
        Ok(())
    }

    /// Takes values that are known as soon as their rows are.
    fn hold(&mut self, column: usize, stamps: &[Stamp], data: Column) {
        let mut values = VecDeque::from(data.into_values(stamps.len()));
        for run in stamps.chunk_by(|a, b| a.lane == b.lane) {
            append(&mut values, run.len(), &mut self.lanes.get(run[0].lane).columns[column]);
        }
    }
}
