//! Value arguments that look ahead, and so answer a row later than it arrives.

use std::collections::VecDeque;

use super::link::Prepared;
use super::*;
use crate::data::{Batch, Lane, Stamp, Value};

/// The outputs of several runs over the same rows, to be taken in the order in which they became known.
#[derive(Default)]
pub(crate) struct Collected {
    /// Each with the number of its run.
    rows: Vec<(Stamp, Value, u32)>,
    runs: u32,
    pub failure: Option<Failure>,
}

impl Collected {
    pub fn add(&mut self, run: impl FnOnce(Sink) -> Flow) {
        let flow = run(&mut |batch| {
            self.rows.extend(batch.into_rows().map(|(stamp, value)| (stamp, value, self.runs)));
            Ok(())
        });
        self.runs += 1;
        self.failure = Failure::earliest(self.failure.take(), failure_of(flow));
    }

    /// The outputs that were known before anything failed.
    pub fn in_order(&mut self) -> impl Iterator<Item = (Stamp, Value, u32)> {
        let failed = self.failure.as_ref().map_or(u32::MAX, |failure| failure.cause);
        self.rows.sort_by_key(|(stamp, ..)| stamp.cause);
        self.rows.drain(..).take_while(move |(stamp, ..)| stamp.cause <= failed)
    }
}

/// Holds each lane's rows until every argument has answered them.
#[derive(Clone)]
pub(super) struct Zip(PerLane<Waiting>);

#[derive(Clone)]
struct Waiting {
    rows: VecDeque<(Stamp, Value)>,
    answers: Vec<VecDeque<Value>>,
}

impl Zip {
    pub fn new(args: usize) -> Self {
        Self(PerLane::new(Waiting { rows: VecDeque::new(), answers: vec![VecDeque::new(); args] }))
    }

    pub fn reset(&mut self, lanes: &[Lane]) {
        for &lane in lanes {
            let waiting = self.0.get(lane);
            waiting.rows.clear();
            waiting.answers.iter_mut().for_each(VecDeque::clear);
        }
    }

    pub fn push(&mut self, scope: Scope, args: &mut [Chain], batch: Batch, keep_data: bool) -> Prepared {
        let mut answers = Collected::default();
        for arg in args {
            answers
                .add(|out| arg.push(scope, Batch { stamps: numbered(&batch.stamps), data: batch.data.clone() }, out));
        }
        for (row, &stamp) in batch.stamps.iter().enumerate() {
            let data = if keep_data { batch.data.get(row) } else { Value::Null };
            self.0.get(stamp.lane).rows.push_back((stamp, data));
        }
        let (ready, args, failure) = self.release(answers, |cause| batch.stamps[cause as usize].cause);
        (ready, args, failure.map(|failure| failure.among(&batch.stamps)))
    }

    pub fn finish(&mut self, scope: Scope, args: &mut [Chain], ends: &[End]) -> Prepared {
        let mut answers = Collected::default();
        args.iter_mut().for_each(|arg| answers.add(|out| arg.finish(scope, ends, out)));
        self.release(answers, |cause| cause)
    }

    fn release(&mut self, mut answers: Collected, outer_cause: impl Fn(u32) -> u32) -> Prepared {
        let mut args = vec![Vec::new(); self.0.fresh().answers.len()];
        let release = |(answered, value, arg): (Stamp, Value, u32)| {
            let waiting = self.0.get(answered.lane);
            waiting.answers[arg as usize].push_back(value);
            if waiting.answers.iter().any(VecDeque::is_empty) {
                return None;
            }
            args.iter_mut().zip(&mut waiting.answers).for_each(|(arg, answers)| arg.extend(answers.pop_front()));
            let (stamp, data) = waiting.rows.pop_front()?;
            Some((Stamp { cause: outer_cause(answered.cause), ..stamp }, data))
        };
        let ready = answers.in_order().filter_map(release).collect();
        (ready, args.into_iter().map(Into::into).collect(), answers.failure)
    }
}
