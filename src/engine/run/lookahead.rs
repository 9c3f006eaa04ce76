//! Value arguments that look ahead, and so answer a row later than it arrives.

use std::collections::VecDeque;

use super::link::Prepared;
use super::queue::{self, Queue};
use super::*;
use crate::data::{Batch, Column, Lane, Stamp};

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
    columns: Vec<Queue>,
}

impl Zip {
    pub fn new(args: usize) -> Self {
        let waiting = Waiting { rows: VecDeque::new(), columns: vec![Queue::default(); 1 + args] };
        Self { lanes: PerLane::new(waiting), call: 0, answered: Vec::new() }
    }

    pub fn reset(&mut self, lanes: &[Lane]) {
        for &lane in lanes {
            let waiting = self.lanes.get(lane);
            waiting.rows.clear();
            waiting.columns.iter_mut().for_each(Queue::clear);
        }
    }

    pub fn push(&mut self, scope: Scope, args: &mut [Chain], mut batch: Batch, keep_data: bool) -> Prepared {
        let causes = number(&mut batch.stamps);
        for run in batch.stamps.chunk_by(|a, b| a.lane == b.lane) {
            self.lanes.get(run[0].lane).rows.extend(run.iter().map(|&stamp| (stamp, 0)));
        }
        if keep_data {
            self.hold(0, &batch.stamps, batch.data.clone(), false);
        }
        let (mut ready, args, mut failure) = self.answer(args, |zip, column, arg| {
            if !arg.is_direct() {
                return failure_of(arg.push(scope, batch.clone(), &mut |answers| zip.note(column, answers)));
            }
            let answers = arg.all(scope, &mut Stamps::Borrowed(&batch.stamps), &batch.data);
            zip.hold(column, &batch.stamps[..answers.len], answers.data, false);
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
        let (mut stamps, mut columns) = self.release(1 + args.len());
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

    /// Takes out the complete rows of each lane that has been answered, and their `width` columns.
    fn release(&mut self, width: usize) -> (Vec<Stamp>, Vec<Column>) {
        let mut stamps = Vec::new();
        self.answered.dedup();
        if let [lane] = self.answered[..] {
            self.answered.clear();
            let waiting = self.lanes.get(lane);
            let ready = waiting.release(&mut stamps);
            return (stamps, waiting.columns.iter_mut().map(|queue| queue.take_column(ready)).collect());
        }
        let mut columns = vec![Vec::new(); width];
        for lane in self.answered.drain(..) {
            let waiting = self.lanes.get(lane);
            let ready = waiting.release(&mut stamps);
            columns
                .iter_mut()
                .zip(&mut waiting.columns)
                .for_each(|(column, queue)| column.extend(queue.take_values(ready)));
        }
        (stamps, columns.into_iter().map(queue::column).collect())
    }

    /// Takes the answers of an argument that looks ahead.
    fn note(&mut self, column: usize, answers: Batch) -> Flow {
        self.hold(column, &answers.stamps, answers.data, true);
        Ok(())
    }

    /// Takes the values that rows have in a column. They are `late` if they come from an argument that looks ahead.
    fn hold(&mut self, column: usize, stamps: &[Stamp], data: Column, late: bool) {
        if let Some(lane) = only_lane(stamps) {
            return self.queue(column, lane, stamps, late).add_column(data, stamps.len());
        }
        let mut values = data.into_values(stamps.len()).into_iter();
        for run in stamps.chunk_by(|a, b| a.lane == b.lane) {
            self.queue(column, run[0].lane, run, late).add_values(values.by_ref().take(run.len()));
        }
    }

    /// Where the values with these stamps go. If they are `late`, they make their rows known later too.
    #[inline]
    fn queue(&mut self, column: usize, lane: Lane, stamps: &[Stamp], late: bool) -> &mut Queue {
        let Waiting { rows, columns } = self.lanes.get(lane);
        if late {
            let (call, answered) = (self.call, columns[column].len());
            let note =
                |((_, known), answer): (&mut (_, u64), &Stamp)| *known = (call | u64::from(answer.cause)).max(*known);
            rows.range_mut(answered..).zip(stamps).for_each(note);
            self.answered.push(lane);
        }
        &mut columns[column]
    }
}

impl Waiting {
    /// Moves the rows that every argument has answered to `stamps`, and says how many they are.
    #[inline]
    fn release(&mut self, stamps: &mut Vec<Stamp>) -> usize {
        let ready = self.columns[1..].iter().map(Queue::len).min().unwrap_or_default();
        stamps.extend(self.rows.range(..ready).map(|&(stamp, known)| Stamp { cause: known as u32, ..stamp }));
        self.rows.drain(..ready);
        ready
    }
}
