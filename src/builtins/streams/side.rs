//! Joins with a side stream.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::neighbours::Method;
use crate::builtins::guards::{Order, check_keys};
use crate::data::{BATCH_ROWS, Batch, Column, Datapoint, Lane, Origin, Stamp, Text, Time, Value};
use crate::engine::*;
use crate::{Error, Limits, Result};

pub(super) fn all() -> Vec<Transform> {
    let (ticks, side) =
        (r#"[{"t": 1, "d": 0}, {"t": 4, "d": 0}]"#, r#"[{"t": 2, "d": 10}, {"t": 3, "d": 20}, {"t": 5, "d": 40}]"#);
    vec![
        Transform::operator(
            "align",
            "The value of a side stream at this time, or null if it has none within tolerance. `how` is \"before\" (the \
             latest at or before), \"after\" (the first after), \"closest\", \"linear\", or a pipe: its last output over \
             the side datapoints since the previous time. It cannot stand inside a pipe argument.",
            align,
        )
        .ignores_data()
        .reads_time()
        .argument(Argument::constant("stream"))
        .argument(Argument::pipe("how").default(r#""before""#))
        .argument(Argument::constant("tolerance").optional())
        .keywords(&["join", "interpolate", "dataset", "merge"])
        .example(r#"align("s", "linear")"#, ticks, "[null, 30]")
        .with_stream("s", side)
        .example(r#"align("s", sum)"#, ticks, "[null, 30]")
        .with_stream("s", side),
        Transform::operator(
            "asof",
            "The data of the latest side datapoint, at or before this time and within tolerance, whose `on` is the same \
             key as this one's; null if there is none. A side stream without times is a lookup table. It cannot stand \
             inside a pipe argument.",
            asof,
        )
        .ignores_data()
        .argument(Argument::constant("stream"))
        .argument(Argument::value("on"))
        .argument(Argument::constant("tolerance").optional())
        .memory("the latest side datapoint of each key")
        .keywords(&["join", "lookup", "enrich"])
        .example(r#"asof("s", .id):.price"#, r#"[{"id": "a"}, {"id": "b"}]"#, "[20, null]")
        .with_stream("s", r#"[{"t": 1, "d": {"id": "a", "price": 20}}, {"t": 9, "d": {"id": "b", "price": 5}}]"#),
    ]
}

fn align(args: &mut Arguments) -> Result<Body> {
    let side = Side::new(args, None)?;
    if !side.stream.timed {
        return Err(args.error(0, "this side stream has no times").with_hint("`asof` looks values up by a key"));
    }
    let pipe = args.pipe(1)?;
    let how = match pipe.constant() {
        Some(name @ Value::Text(_)) => {
            How::Method(Method::named(name).map_err(|error| error.with_span(args.span_of(1)))?)
        }
        _ => How::Pipe(args.finals(1, pipe)?),
    };
    Ok(Body::operator(Align { side, how, before: None }))
}

fn asof(args: &mut Arguments) -> Result<Body> {
    let on =
        args.chain(1).filter(|on| on.is_direct()).ok_or_else(|| args.error(1, "a key cannot look ahead"))?.copy()?;
    let side = Side::new(args, Some(on))?;
    if side.stream.timed {
        args.reads_time();
    }
    Ok(Body::operator(AsOf { side, latest: HashMap::default() }))
}

/// A side stream, read only as far as the main one has come.
struct Side {
    name: Text,
    stream: Stream,
    tolerance: u64,
    limits: Limits,
    /// Gives each datapoint's key.
    on: Option<Chain>,
    batches: Option<std::iter::Fuse<Batches>>,
    /// Datapoints and their keys, and then perhaps an error.
    ahead: VecDeque<Result<(Datapoint, Value)>>,
    order: Order,
    main_order: Order,
}

impl Side {
    fn new(args: &mut Arguments, on: Option<Chain>) -> Result<Self> {
        if args.in_pipe {
            let error = Error::script("a side stream is read once, so it cannot be joined inside a pipe argument");
            return Err(error.with_hint("join first, as in `set(\"side\", align(\"s\"))`"));
        }
        let name = args.text(0)?;
        let Some(stream) = args.options.streams.get(name.as_str()).cloned() else {
            let error = args.error(0, format_args!("there is no side stream called `{name}`"));
            let error = error.with_hint(format_args!("name one with --stream {name}=FILE"));
            return Err(error.with_close_name(&name, args.options.streams.keys()));
        };
        args.facts.builds = false;
        let tolerance = args.optional(2, Arguments::length)?.map_or(u64::MAX, |tolerance| tolerance as u64);
        let (batches, ahead, order, main_order) = Default::default();
        Ok(Self { name, stream, tolerance, limits: args.options.limits, on, batches, ahead, order, main_order })
    }

    fn try_clone(&self) -> Result<Self> {
        if self.batches.is_some() {
            return Err(Error::script("a script that has begun to read a side stream cannot be copied"));
        }
        let on = self.on.as_ref().map(Chain::copy).transpose()?;
        Ok(Self {
            name: self.name.clone(),
            stream: self.stream.clone(),
            on,
            batches: None,
            ahead: VecDeque::new(),
            ..*self
        })
    }

    /// Goes back to its start, for a new main stream.
    fn rewind(&mut self) {
        (self.batches, self.ahead, self.order, self.main_order) = Default::default();
        self.on.iter_mut().for_each(|on| on.reset(&[0]));
    }

    fn peek(&mut self) -> Result<Option<&Datapoint>> {
        while self.ahead.is_empty() {
            let batches = match &mut self.batches {
                Some(batches) => batches,
                unopened => unopened.insert((self.stream.open)()?.fuse()),
            };
            let Some(batch) = batches.next().transpose()? else { return Ok(None) };
            self.queue(batch);
        }
        let in_side = |error: &Error| error.clone().with_context(format_args!("in the side stream `{}`", self.name));
        self.ahead[0].as_ref().map(|(datapoint, _)| Some(datapoint)).map_err(in_side)
    }

    fn queue(&mut self, mut batch: Batch) {
        // The main stream's reader would take these origins for its own.
        batch.stamps.iter_mut().for_each(|stamp| *stamp = Stamp::new(stamp.time, Origin::NONE));
        let keys = match &mut self.on {
            Some(on) => on.all(Scope::top(&self.limits), &mut batch.stamps[..].into(), &batch.data),
            None => Partial::whole(Default::default(), batch.len()),
        };
        let rows = batch.into_datapoints().zip(keys.data.into_values(keys.len));
        self.ahead.extend(rows.map(|row| self.order.advance(row.0.t).map(|_| row)));
        self.ahead.extend(keys.failure.map(|failure| Err(failure.error)));
    }

    /// The next datapoint and its key, if it is not after `time`.
    #[inline]
    fn next_until(&mut self, time: Time) -> Result<Option<(Datapoint, Value)>> {
        let timed = self.stream.timed;
        if timed && matches!(self.ahead.front(), Some(Ok((next, _))) if next.t > time) {
            return Ok(None);
        }
        let due = self.peek()?.is_some_and(|datapoint| datapoint.t <= time || !timed);
        if due { self.ahead.pop_front().transpose() } else { Ok(None) }
    }
}

/// Whether a side datapoint is within `tolerance` of `time`.
fn near(time: Time, tolerance: u64) -> impl Fn(&&Datapoint) -> bool + Copy {
    move |datapoint| datapoint.t.0.abs_diff(time.0) <= tolerance
}

struct Align {
    side: Side,
    how: How,
    before: Option<Datapoint>,
}

enum How {
    Method(Method),
    Pipe(Finals),
}

impl Align {
    fn value(&mut self, time: Time) -> Result<Value> {
        self.side.main_order.advance(time)?;
        let (near, limits) = (near(time, self.side.tolerance), self.side.limits);
        let pipe = match &mut self.how {
            How::Pipe(pipe) => pipe,
            How::Method(method) => {
                while let Some((datapoint, _)) = self.side.next_until(time)? {
                    self.before = Some(datapoint);
                }
                return method.value(time, self.before.as_ref().filter(near), self.side.peek()?.filter(near));
            }
        };
        let fail = |failure: Option<Failure>| failure.map_or(Ok(()), |failure| Err(failure.error));
        let mut due = std::iter::from_fn(|| self.side.next_until(time).transpose()).peekable();
        while due.peek().is_some() {
            let rows = due.by_ref().take(BATCH_ROWS).map(|row| row.map(|(datapoint, _)| datapoint));
            let rows = rows.filter(|row| row.as_ref().ok().is_none_or(|datapoint| near(&datapoint)));
            fail(pipe.push(Scope::top(&limits), rows.collect::<Result<_>>()?))?;
        }
        let (mut outputs, failure) = pipe.close_each(Scope::top(&limits), &[0]);
        fail(failure).map(|()| outputs.pop().flatten().into())
    }
}

impl Operator for Align {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, _: &[Column]) -> Partial {
        each_row(scope, stamps, input, &[], |row| self.value(row.time))
    }

    fn reset(&mut self, _: &[Lane]) {
        self.side.rewind();
        self.before = None;
        if let How::Pipe(pipe) = &mut self.how {
            pipe.reset(&[0]);
        }
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        let how = match &self.how {
            How::Method(method) => How::Method(*method),
            How::Pipe(pipe) => How::Pipe(pipe.copy()?),
        };
        Ok(Box::new(Self { side: self.side.try_clone()?, how, before: None }))
    }
}

struct AsOf {
    side: Side,
    latest: HashMap<Text, Datapoint>,
}

impl AsOf {
    #[inline]
    fn value(&mut self, time: Time, key: &Value) -> Result<Value> {
        let timed = self.side.stream.timed;
        if timed {
            self.side.main_order.advance(time)?;
        }
        while let Some((side, key)) = self.side.next_until(time)? {
            self.latest.insert(key.to_key().into_owned(), side);
            check_keys(self.latest.len(), &self.side.limits)?;
        }
        let near = near(time, if timed { self.side.tolerance } else { u64::MAX });
        Ok(self.latest.get(&*key.to_key()).filter(near).map(|side| side.d.clone()).into())
    }
}

impl Operator for AsOf {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        each_row(scope, stamps, input, args, |row| self.value(row.time, row.arg(0)))
    }

    fn reset(&mut self, _: &[Lane]) {
        self.side.rewind();
        self.latest.clear();
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(Self { side: self.side.try_clone()?, latest: HashMap::default() }))
    }
}
