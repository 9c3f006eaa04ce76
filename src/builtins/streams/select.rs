//! Choosing datapoints by their position or their time.

use crate::Result;
use crate::data::{Batch, Column, Lane, Time};
use crate::engine::*;

pub(super) fn all() -> Vec<Transform> {
    vec![
        filter("take", "The first n datapoints. No more input is read after them.", "n", |args| {
            let rows = args.integer(0, 0..=i64::MAX)? as usize;
            args.facts.takes = Some(rows);
            Ok(Body::stage(Take(PerLane::new(rows))))
        })
        .keywords(&["head", "limit", "first"])
        .example("take 2", "[5, 6, 7]", "[5, 6]"),
        filter("skip", "All but the first n datapoints.", "n", |args| {
            Ok(keep(args.integer(0, 0..=i64::MAX)?, |left, _| std::mem::replace(left, (*left - 1).max(0)) == 0))
        })
        .keywords(&["drop", "offset"])
        .example("skip 2", "[5, 6, 7]", "[7]"),
        filter("since", "The datapoints at or after a time, given in seconds or as a date.", "time", |args| {
            Ok(keep(args.time(0)?, |start, time| time >= *start))
        })
        .stateless()
        .reads_time()
        .keywords(&["from", "after", "range"])
        .example("since(2)", "[5, 6, 7]", "[6, 7]"),
        filter("until", "The datapoints before a time, given in seconds or as a date.", "time", |args| {
            Ok(keep(args.time(0)?, |end, time| time < *end))
        })
        .stateless()
        .reads_time()
        .keywords(&["to", "before", "range"])
        .example(r#"until("1970-01-01T00:00:03Z")"#, "[5, 6, 7]", "[5, 6]"),
    ]
}

fn filter(
    name: &'static str,
    description: &'static str,
    argument: &'static str,
    body: fn(&mut Arguments) -> Result<Body>,
) -> Transform {
    let generator = move |args: &mut Arguments| {
        args.facts.in_step = true;
        body(args)
    };
    Transform::stream(name, description, generator).passes_data().argument(Argument::constant(argument))
}

/// Keeps the rows that `keeps` wants, from a lane's state and the row's time.
fn keep<S: Clone + Send + 'static>(state: S, keeps: impl Fn(&mut S, Time) -> bool + Clone + Send + 'static) -> Body {
    #[derive(Clone)]
    struct Keep<S, F>(PerLane<S>, F);

    impl<S: Clone + Send + 'static, F: Fn(&mut S, Time) -> bool + Clone + Send + 'static> Stage for Keep<S, F> {
        fn push(&mut self, _: Scope, batch: Batch, _: &[Column], out: Sink) -> Flow {
            let kept = batch.stamps.iter().zip(0..).filter(|(stamp, _)| self.1(self.0.get(stamp.lane), stamp.time));
            let kept: Vec<_> = kept.map(|(_, row)| row).collect();
            out(batch.keep(&kept))
        }

        fn reset(&mut self, lanes: &[Lane]) {
            self.0.reset(lanes);
        }

        fn copy(&self) -> Result<Box<dyn Stage>> {
            Ok(Box::new(self.clone()))
        }
    }

    Body::stage(Keep(PerLane::new(state), keeps))
}

/// How many rows each lane still wants. A chain with a `take` feeds it one lane at a time.
#[derive(Clone)]
struct Take(PerLane<usize>);

impl Stage for Take {
    fn push(&mut self, _: Scope, mut batch: Batch, _: &[Column], out: Sink) -> Flow {
        let left = self.0.get(batch.stamps[0].lane);
        let last = batch.stamps[batch.len().min(*left) - 1];
        batch.stamps.truncate(*left);
        *left -= batch.len();
        out(batch)?;
        if *left == 0 { Err(Halt::Satisfied(End { lane: last.lane, cause: last.cause })) } else { Ok(()) }
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.0.reset(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(self.clone()))
    }
}
