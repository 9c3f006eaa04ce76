//! Irregular datapoints, cut at regular edges.

use super::neighbours::Method;
use crate::Result;
use crate::builtins::guards::Order;
use crate::data::calendar::Cuts;
use crate::data::{Datapoint, Keys, Object, Time, Types, Value};
use crate::engine::*;

pub(super) fn all() -> Vec<Transform> {
    vec![
        Transform::pulling(
            "resample",
            "One datapoint at each window edge from the first time to the last. `how` is \"before\", \"after\", \
             \"closest\" or \"linear\", as for `align`. Where the datapoints on either side are more than maxgap apart, \
             the value is null, unless one is exactly on the edge.",
            |args| {
                args.facts.regroups = true;
                let (cuts, method) = (args.cuts(0)?, args.convert(1, Method::named)?);
                let maxgap = args.optional(2, Arguments::length)?.map_or(u64::MAX, |maxgap| maxgap as u64);
                Ok(Resample { cuts, method, maxgap, order: Order::default(), edge: None, before: None, after: None })
            },
        )
        .reads_time()
        .moves_time()
        .argument(Argument::constant("step"))
        .argument(Argument::constant("how").default(r#""before""#))
        .argument(Argument::constant("maxgap").optional())
        .keywords(&["interpolate", "upsample", "fill gaps", "regular"])
        .example(r#"resample(10s, "linear")"#, r#"[{"t": 0, "d": 0}, {"t": 20, "d": 4}]"#, "[0, 2, 4]")
        .example(
            r#"resample(10s, "before", 15s)"#,
            r#"[{"t": 0, "d": 1}, {"t": 12, "d": 2}, {"t": 40, "d": 3}]"#,
            "[1, 1, null, null, 3]",
        ),
        Transform::pulling(
            "spans",
            "`{value, seconds}` for each datapoint but the last: it lasts until the next, or for expiry at most. With a \
             cut, it is split at each window edge of that size, and each piece has its own start as its time.",
            |args| {
                args.facts.regroups = true;
                let (cuts, expiry) = (args.optional(0, Arguments::cuts)?, args.optional(1, Arguments::length)?);
                let keys = Keys::new(vec!["value".into(), "seconds".into()]);
                let expiry = expiry.unwrap_or(i64::MAX);
                Ok(Spans { cuts, expiry, keys, order: Order::default(), latest: None, rest: None })
            },
        )
        .types(Types::ANY, Types::OBJECT)
        .reads_time()
        .moves_time()
        .argument(Argument::constant("cut").default("null"))
        .argument(Argument::constant("expiry").default("null"))
        .keywords(&["duration", "state", "interval", "time weighted"])
        .example(
            "spans(1m)",
            r#"[{"t": 50, "d": "on"}, {"t": 90, "d": "off"}]"#,
            r#"[{"t": 50, "d": {"value": "on", "seconds": 10}}, {"t": 60, "d": {"value": "on", "seconds": 30}}]"#,
        ),
    ]
}

#[derive(Clone)]
struct Resample {
    cuts: Cuts,
    method: Method,
    maxgap: u64,
    order: Order,
    /// The next edge; `None` before the first datapoint and past the end of time.
    edge: Option<Time>,
    before: Option<Datapoint>,
    after: Option<Datapoint>,
}

impl TransformInstance for Resample {
    fn next(&mut self, input: &mut TransformIterator) -> Next {
        // Only a datapoint after the edge shows that no more will come at it.
        while self.after.as_ref().is_none_or(|after| self.edge.is_none_or(|edge| after.t <= edge)) {
            self.before = self.after.take().or(self.before.take());
            let Some(datapoint) = input.next()? else { break };
            self.order.advance(datapoint.t)?;
            if self.before.is_none() {
                let window = self.cuts.window(datapoint.t);
                self.edge = Some(if window.start == datapoint.t { window.start } else { window.end });
            }
            self.after = Some(datapoint.into());
        }
        let Some(t) = self.edge.filter(|&edge| edge <= self.order.latest()) else { return Ok(None) };
        self.edge = Some(self.cuts.window(t).end).filter(|&next| next > t);
        let (before, after) = (self.before.as_ref(), self.after.as_ref());
        let in_gap = before
            .zip(after)
            .is_some_and(|(before, after)| before.t != t && after.t.0.abs_diff(before.t.0) > self.maxgap);
        Ok(Some(Datapoint { t, d: if in_gap { Value::Null } else { self.method.value(t, before, after)? } }))
    }

    fn copy(&self) -> Result<Box<dyn TransformInstance>> {
        Ok(Box::new(self.clone()))
    }
}

#[derive(Clone)]
struct Spans {
    cuts: Option<Cuts>,
    expiry: i64,
    keys: Keys,
    order: Order,
    latest: Option<Datapoint>,
    /// What is left of the span being cut, and its end.
    rest: Option<(Datapoint, Time)>,
}

impl TransformInstance for Spans {
    fn next(&mut self, input: &mut TransformIterator) -> Next {
        let (Datapoint { t, d }, end) = loop {
            if let Some(rest) = self.rest.take() {
                break rest;
            }
            let Some(datapoint) = input.next()? else { return Ok(None) };
            self.order.advance(datapoint.t)?;
            self.rest = self.latest.replace(datapoint.into()).map(|begun| {
                let end = self.order.latest().min(Time(begun.t.0.saturating_add(self.expiry)));
                (begun, end)
            });
        };
        let cut = self.cuts.as_mut().map_or(end, |cuts| cuts.window(t).end.min(end));
        self.rest = (cut < end).then(|| (Datapoint { t: cut, d: d.clone() }, end));
        Ok(Some(Datapoint { t, d: Object::new(self.keys.clone(), vec![d, cut.seconds_since(t)]).into() }))
    }

    fn copy(&self) -> Result<Box<dyn TransformInstance>> {
        Ok(Box::new(self.clone()))
    }
}
