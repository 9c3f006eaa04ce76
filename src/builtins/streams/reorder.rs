//! Putting a live stream in time order.

use std::collections::BTreeMap;

use crate::data::{Datapoint, Time, Value};
use crate::engine::*;
use crate::{Error, Result};

pub(super) fn reorder() -> Transform {
    Transform::pulling(
        "reorder",
        "The stream in stable time order, holding each datapoint only until none can come before it. One that is more \
         than lateness behind the greatest time so far is an error.",
        |args| {
            args.facts.regroups = true;
            Ok(Reorder { lateness: args.length(0)?, greatest: Time(i64::MIN), held: BTreeMap::new(), arrived: 0 })
        },
    )
    .passes_data()
    .reads_time()
    .argument(Argument::constant("lateness"))
    .memory("the datapoints within lateness of the latest")
    .keywords(&["watermark", "out of order", "late", "sort"])
    .example(
        "reorder(5s)",
        r#"[{"t": 3, "d": "b"}, {"t": 1, "d": "a"}, {"t": 9, "d": "c"}]"#,
        r#"["a", "b", "c"]"#,
    )
}

#[derive(Clone)]
struct Reorder {
    lateness: i64,
    greatest: Time,
    /// By time, then by arrival.
    held: BTreeMap<(Time, u64), Value>,
    arrived: u64,
}

impl TransformInstance for Reorder {
    fn next(&mut self, input: &mut TransformIterator) -> Next {
        loop {
            let settled = Time(self.greatest.0.saturating_sub(self.lateness));
            let ready = self.held.first_key_value().is_some_and(|((time, _), _)| *time <= settled);
            let Some(Input { t, d, .. }) = (if ready { None } else { input.next()? }) else {
                return Ok(self.held.pop_first().map(|((t, _), d)| Datapoint { t, d }));
            };
            if t < settled {
                let (late, greatest) = (self.greatest.seconds_since(t), self.greatest.describe());
                let error = Error::data(format_args!("the time {} is {late} seconds behind {greatest}", t.describe()));
                return Err(error.with_hint("allow more lateness, or use `sort`").into());
            }
            self.held.insert((t, self.arrived), d);
            (self.greatest, self.arrived) = (self.greatest.max(t), self.arrived + 1);
        }
    }

    fn copy(&self) -> Result<Box<dyn TransformInstance>> {
        Ok(Box::new(self.clone()))
    }
}
