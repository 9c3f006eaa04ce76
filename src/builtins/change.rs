//! How a value changes, and how long it lasts.

use foldhash::HashSet;

use super::NUMBER_OR_NULL;
use super::guards::{Order, check_keys};
use super::statistics::Total;
use crate::data::{Number, Text, Time, Types, Value};
use crate::engine::*;
use crate::{Datapoint, Result};

pub(super) fn all() -> Vec<Transform> {
    let of_numbers = |transform: Transform| transform.types(Types::SCALAR, NUMBER_OR_NULL);
    let switches = r#"[{"t": 0, "d": true}, {"t": 20, "d": false}, {"t": 50, "d": true}, {"t": 55, "d": true}]"#;
    vec![
        Transform::operator("changed", "Whether the data differs from the one before. The first does.", |_| {
            Ok(running(None, |last, row| Ok(replace_if_changed(last, row.data()))))
        })
        .types(Types::ANY, Types::BOOLEAN)
        .keywords(&["dedupe", "uniq", "transition", "edge"])
        .example("if changed", r#"["a", "a", "b", "a"]"#, r#"["a", "b", "a"]"#),
        Transform::operator("new", "Whether the data, as a key, has not been seen before.", |_| {
            Ok(running(Seen::default(), |seen, row| seen.insert(row)))
        })
        .types(Types::ANY, Types::BOOLEAN)
        .memory("each different key")
        .keywords(&["unique", "dedupe", "distinct"])
        .example("if new", r#"["a", "a", "b", "a"]"#, r#"["a", "b"]"#),
        Transform::operator("distinct", "How many different keys there have been so far.", |_| {
            Ok(statistic(Seen::default()))
        })
        .types(Types::ANY, Types::NUMBER)
        .memory("each different key")
        .keywords(&["unique", "cardinality", "nunique"])
        .example("distinct", r#"["a", "a", "b", "a"]"#, "[1, 1, 2, 2]"),
        Transform::operator("held", "The seconds since the data last changed.", |_| {
            Ok(running((Order::default(), None, Time(0)), |(order, last, since), row| {
                order.advance(row.time)?;
                if replace_if_changed(last, row.data()) {
                    *since = row.time;
                }
                Ok(row.time.seconds_since(*since))
            }))
        })
        .types(Types::ANY, Types::NUMBER)
        .reads_time()
        .keywords(&["stuck", "stale", "duration", "state"])
        .example("held", r#"["a", "a", "a", "b"]"#, "[0, 1, 2, 0]"),
        of_numbers(Transform::operator(
            "diff",
            "The change since the previous value that was not missing. The first, and a missing one, give null.",
            |_| {
                Ok(running(None, |last: &mut Option<Number>, row| {
                    Ok(row.data().to_number()?.and_then(|now| Some(now - last.replace(now)?)))
                }))
            },
        ))
        .keywords(&["difference", "change"])
        .example("diff", "[1, 4, null, 9]", "[null, 3, null, 5]"),
        of_numbers(Transform::operator("rate", "`diff` per second. For a counter that resets, use `delta / dt`.", |_| {
            Ok(running(Steps::default(), |steps, row| {
                Ok(steps.take(row)?.and_then(|step| Some((step.now - step.last?).to_f64() / step.seconds)))
            }))
        }))
        .reads_time()
        .keywords(&["derivative", "slope", "speed"])
        .example("rate", r#"[{"t": 0, "d": 0}, {"t": 4, "d": 10}]"#, "[null, 2.5]"),
        of_numbers(Transform::operator(
            "delta",
            "A counter's growth since its previous value. It is 0 for the first and, after a drop, the new value in full.",
            |_| Ok(running(None, |last, row| growth(last, row))),
        ))
        .keywords(&["counter", "meter", "reset", "consumption"])
        .example("delta", "[10, 14, 3, 8]", "[0, 4, 3, 5]"),
        of_numbers(Transform::operator("increase", "A counter's growth so far: the sum of its `delta`s.", |_| {
            Ok(running((None, Total::default()), |(last, total), row| {
                growth(last, row)?.into_iter().for_each(|growth| total.add(growth));
                Ok(last.map(|_| total.number()))
            }))
        }))
        .keywords(&["counter", "meter", "reset"])
        .example("increase", "[10, 14, 3, 8]", "[0, 4, 7, 12]"),
        of_numbers(Transform::operator("integral", "The area under the values so far, in value × seconds, by trapezoids.", |_| {
            Ok(running((Steps::default(), Total::default()), |(steps, area), row| {
                if let Some(Step { now, last: Some(last), seconds }) = steps.take(row)? {
                    area.add(Number::Float((now.to_f64() + last.to_f64()) / 2.0 * seconds));
                }
                Ok(steps.last.map(|_| area.number()))
            }))
        }))
        .reads_time()
        .keywords(&["area", "energy", "trapezoid"])
        .example("integral", r#"[{"t": 0, "d": 0}, {"t": 4, "d": 10}]"#, "[0, 20]"),
        of_numbers(Transform::operator(
            "ewma",
            "The exponentially weighted mean, starting at the first value. a is the weight of each new value, above 0 \
             and up to 1, or a duration: the half-life.",
            ewma,
        ))
        .argument(Argument::constant("a"))
        .keywords(&["smooth", "exponential", "moving average", "ema"])
        .example("ewma(0.5)", "[4, 8, 8]", "[4, 6, 7]")
        .example("ewma(2s)", r#"[{"t": 0, "d": 4}, {"t": 4, "d": 8}]"#, "[4, 7]"),
        lasting("ttrue", true).example("ttrue", switches, r#"[{"t": 20, "d": 20}, {"t": 55, "d": 5}]"#),
        lasting("tfalse", false).example("tfalse", switches, r#"[{"t": 50, "d": 30}]"#),
    ]
}

#[inline]
fn replace_if_changed(last: &mut Option<Value>, now: &Value) -> bool {
    let changed = !last.as_ref().is_some_and(|last| last.equals(now));
    last.get_or_insert_default().set(now.clone());
    changed
}

#[derive(Clone, Default)]
struct Seen(HashSet<Text>);

impl Seen {
    /// Whether the row's data is a new key.
    #[inline]
    fn insert(&mut self, row: &Row) -> Result<bool> {
        let key = row.data().to_key();
        if self.0.contains(&*key) {
            return Ok(false);
        }
        check_keys(self.0.len() + 1, row.limits())?;
        Ok(self.0.insert(key.into_owned()))
    }
}

impl Statistic for Seen {
    fn update(&mut self, row: &Row) -> Result<()> {
        self.insert(row).map(drop)
    }

    fn result(&mut self) -> Value {
        self.0.len().into()
    }
}

#[inline]
fn growth(last: &mut Option<Number>, row: &Row) -> Result<Option<Number>> {
    Ok(row.data().to_number()?.map(|now| match last.replace(now) {
        None => Number::Int(0),
        Some(last) if now < last => now,
        Some(last) => now - last,
    }))
}

/// Follows the values that are not missing, in time order.
#[derive(Clone, Default)]
struct Steps {
    order: Order,
    last: Option<(Number, Time)>,
}

/// A value, the one before it, and the seconds between them.
struct Step {
    now: Number,
    last: Option<Number>,
    seconds: f64,
}

impl Steps {
    #[inline]
    fn take(&mut self, row: &Row) -> Result<Option<Step>> {
        self.order.advance(row.time)?;
        Ok(row.data().to_number()?.map(|now| {
            let last = self.last.replace((now, row.time));
            let seconds = last.map_or(0, |(_, time)| row.time.0.abs_diff(time.0)) as f64 / Time::SECOND as f64;
            Step { now, last: last.map(|(last, _)| last), seconds }
        }))
    }
}

fn ewma(args: &mut Arguments) -> Result<Body> {
    let blend = |mean: &mut Option<f64>, value: f64, weight: f64| {
        *mean = Some(mean.map_or(value, |mean| mean + weight * (value - mean)));
    };
    if args.is_number(0) {
        let weight = Some(args.number(0)?.to_f64()).filter(|weight| *weight > 0.0 && *weight <= 1.0);
        let weight =
            weight.ok_or_else(|| args.error(0, "the weight is above 0 and at most 1; a half-life needs a unit"))?;
        return Ok(running(None, move |mean, row| {
            row.data().to_f64()?.into_iter().for_each(|value| blend(mean, value, weight));
            Ok(*mean)
        }));
    }
    let half_life = args.span(0)? as f64 / Time::SECOND as f64;
    args.reads_time();
    Ok(running((Steps::default(), None), move |(steps, mean), row| {
        if let Some(step) = steps.take(row)? {
            blend(mean, step.now.to_f64(), 1.0 - (-step.seconds / half_life).exp2());
        }
        Ok(*mean)
    }))
}

fn lasting(name: &'static str, wanted: bool) -> Transform {
    let description = format!(
        "For each run of {wanted} values, its length in seconds, at the time it ends. A run that is still open ends at \
         the last datapoint, and gives nothing if it starts there."
    );
    Transform::pulling(name, description, move |args| {
        args.facts.regroups = true;
        Ok(Lasting { wanted, order: Order::default(), run: None })
    })
    .types(Types::SCALAR, Types::NUMBER)
    .reads_time()
    .moves_time()
    .keywords(&["duration", "uptime", "how long"])
}

#[derive(Clone)]
struct Lasting {
    wanted: bool,
    order: Order,
    /// When the open run began, and whether it has more than one datapoint.
    run: Option<(Time, bool)>,
}

impl TransformInstance for Lasting {
    fn next(&mut self, input: &mut TransformIterator) -> Next {
        while let Some(datapoint) = input.next()? {
            self.order.advance(datapoint.t)?;
            if datapoint.d.to_bool()? == self.wanted {
                self.run = Some(self.run.map_or((datapoint.t, false), |(start, _)| (start, true)));
            } else if let Some((start, _)) = self.run.take() {
                return Ok(Some(datapoint.with(datapoint.t.seconds_since(start))));
            }
        }
        let t = self.order.latest();
        Ok(self.run.take().filter(|(_, long)| *long).map(|(start, _)| Datapoint { t, d: t.seconds_since(start) }))
    }

    fn copy(&self) -> Result<Box<dyn TransformInstance>> {
        Ok(Box::new(self.clone()))
    }
}
