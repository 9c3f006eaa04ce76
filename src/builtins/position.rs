//! A datapoint's data, its time, and its place in the stream.

use std::collections::VecDeque;

use crate::Result;
use crate::data::{Batch, Column, Lane, Number, Stamp, Text, Time, Types, Value};
use crate::engine::*;

/// The furthest that `next` and `prev` reach.
const REACH: i64 = 1_000_000;

pub(super) fn all() -> Vec<Transform> {
    let data = Transform::operator(
        "$",
        "The data or, with a key, its field or index. A negative index counts from the end, and what is not there is \
         null. `.name` is short for `$(\"name\")`.",
        data,
    )
    .stateless()
    .passes_data()
    .argument(Argument::constant("key").optional())
    .keywords(&["field", "index", "column", "get"])
    .example(r#"$("v")"#, r#"[{"v": 1}, {}]"#, "[1, null]")
    .example("$(-1)", "[[7, 8, 9]]", "[9]");
    let d = data.alias("d");
    vec![
        data,
        d,
        Transform::scalar("t", "The datapoint's time, in seconds since 1970.", |_| {
            Ok(|row: &mut Row| Ok(row.time.to_value()))
        })
        .types(Types::ANY, Types::NUMBER)
        .ignores_data()
        .reads_time()
        .keywords(&["time", "timestamp"])
        .example("t", r#"[{"t": 1.5, "d": "a"}]"#, "[1.5]"),
        Transform::operator("dt", "The seconds since the previous datapoint, or 0 for the first.", |_| {
            Ok(running(None, |last: &mut Option<Time>, row| {
                Ok(row.time.seconds_since(last.replace(row.time).unwrap_or(row.time)))
            }))
        })
        .types(Types::ANY, Types::NUMBER)
        .ignores_data()
        .reads_time()
        .keywords(&["gap", "interval", "elapsed"])
        .example("dt", r#"[{"t": 10, "d": 0}, {"t": 12.5, "d": 0}]"#, "[0, 2.5]"),
        Transform::operator("tshift", "The datapoint, moved in time by a duration or a number of seconds.", |args| {
            let shift = args.duration(0)?.nanos()?;
            Ok(retime(move |time, _| Time::from_nanos(i128::from(time.0) + i128::from(shift))))
        })
        .stateless()
        .passes_data()
        .reads_time()
        .moves_time()
        .argument(Argument::constant("seconds"))
        .keywords(&["shift", "offset", "delay"])
        .example("tshift(1m)", r#"[{"t": 1, "d": "a"}]"#, r#"[{"t": 61, "d": "a"}]"#),
        Transform::operator("at", "The datapoint at another time, given in seconds or as a date.", |args| {
            let zone = args.options.zone.clone();
            args.facts.sets_time = true;
            Ok(retime(move |_, time| time.to_time(&zone)?.ok_or_else(|| time.unexpected("a time"))))
        })
        .stateless()
        .passes_data()
        .moves_time()
        .argument(Argument::value("time"))
        .keywords(&["timestamp", "retime", "set time"])
        .example("at(.day) | .v", r#"[{"day": "1970-01-02", "v": 7}]"#, r#"[{"t": 86400, "d": 7}]"#),
        Transform::operator("i", "The datapoint's position in the stream, from 0.", |_| {
            Ok(running(0i64, |i, _| Ok(std::mem::replace(i, *i + 1))))
        })
        .types(Types::ANY, Types::NUMBER)
        .ignores_data()
        .keywords(&["index", "row number"])
        .example("i", r#"["a", "b"]"#, "[0, 1]"),
        Transform::operator("first", "Whether this is the stream's first datapoint.", |_| {
            Ok(running(true, |first, _| Ok(std::mem::take(first))))
        })
        .types(Types::ANY, Types::BOOLEAN)
        .ignores_data()
        .keywords(&["head", "start"])
        .example("if first", "[4, 5, 6]", "[4]"),
        Transform::stream("last", "Whether this is the stream's last datapoint.", |_| Ok(ahead(1, true)))
            .one_to_one()
            .peek()
            .types(Types::ANY, Types::BOOLEAN)
            .ignores_data()
            .memory("one time")
            .keywords(&["tail", "end", "final", "total"])
            .example("sum | if last", "[4, 5, 6]", "[15]"),
        Transform::stream(
            "next",
            "The datapoint n ahead, with that one's time. Past the end it is null, at this one's time. n is at most \
             1,000,000.",
            |args| Ok(ahead(other_row(args)?, false)),
        )
        .one_to_one()
        .peek()
        .passes_data()
        .moves_time()
        .argument(Argument::constant("n").default("1"))
        .memory("n times")
        .keywords(&["lead", "look ahead"])
        .example("next - $", "[1, 4, 9]", "[3, 5, null]"),
        Transform::operator("prev", "The data n datapoints back, or null before there is any.", |args| {
            Ok(Body::operator(Behind { n: other_row(args)?, earlier: PerLane::default() }))
        })
        .passes_data()
        .argument(Argument::constant("n").default("1"))
        .memory("n values")
        .keywords(&["lag", "previous", "shift"])
        .example("prev", "[1, 4, 9]", "[null, 1, 4]"),
        Transform::operator("rand", "A random number from 0 up to 1. `--seed` makes the numbers repeatable.", |args| {
            args.facts.random = true;
            let stream = fastrand::Rng::with_seed(args.serial).u64(..);
            let mut seeded = args.options.seed.map(|seed| fastrand::Rng::with_seed(seed ^ stream));
            Ok(scalar(move |_| Ok(seeded.as_mut().map_or_else(fastrand::f64, fastrand::Rng::f64))))
        })
        .types(Types::ANY, Types::NUMBER)
        .ignores_data()
        .keywords(&["random", "sample"])
        .example("rand < 1", "[7]", "[true]"),
    ]
}

fn data(args: &mut Arguments) -> Result<Body> {
    if args.len() == 0 {
        return Ok(crate::compile::identity());
    }
    let name = args.text(0)?;
    let index = Number::parse(&name).and_then(Number::to_int);
    args.usage = if args.constant(0)?.as_number().is_some() { Usage::whole() } else { Usage::field(&name) };
    let accepts = Types::OBJECT | Types::ARRAY | Types::NULL;
    args.facts = Facts { accepts, builds: false, ..Facts::giving(Types::ANY) };
    Ok(Body::operator(Field { name, index }))
}

#[derive(Clone)]
struct Field {
    name: Text,
    index: Option<i64>,
}

impl Field {
    #[inline]
    fn of(&self, value: &Value) -> Result<Value> {
        let Value::Array(items) = value else { return value.field(&self.name).cloned() };
        let position = self.index.map(|index| if index < 0 { index + items.len() as i64 } else { index });
        Ok(position.and_then(|position| items.get(usize::try_from(position).ok()?)).cloned().into())
    }
}

impl Operator for Field {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, _: &[Column]) -> Partial {
        let Column::Records(records) = input else {
            return each_row(scope, stamps, input, &[], |row| self.of(row.data()));
        };
        let column = records.keys.position(&self.name).map(|position| records.columns[position].clone());
        Partial::whole(column.unwrap_or_default(), stamps.len())
    }

    fn one(&mut self, _: &Scope, _: &mut Stamp, input: &Value, _: &[Value], answer: &mut Value) -> Result<()> {
        answer.assign(self.of(input)?)
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(self.clone()))
    }
}

/// A transform that leaves the data alone, and makes each time from the old one and the value argument.
fn retime(new_time: impl Fn(Time, &Value) -> Result<Time> + Clone + Send + 'static) -> Body {
    struct Retime<F>(F);

    impl<F: Fn(Time, &Value) -> Result<Time> + Clone + Send + 'static> Operator for Retime<F> {
        fn all(&mut self, _: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
            let arg = first_view(args, stamps.len());
            for (row, stamp) in stamps.to_mut().iter_mut().enumerate() {
                match self.0(stamp.time, &arg[row]) {
                    Ok(time) => stamp.time = time,
                    Err(error) => return Partial { data: input.clone(), len: row, failure: Some(stamp.fail(error)) },
                }
            }
            Partial::whole(input.clone(), stamps.len())
        }

        fn copy(&self) -> Result<Box<dyn Operator>> {
            Ok(Box::new(Self(self.0.clone())))
        }
    }

    Body::operator(Retime(new_time))
}

/// The distance of the row whose data a transform gives.
fn other_row(args: &mut Arguments) -> Result<usize> {
    (args.facts.gives, args.facts.kept) = (Some(Types::ANY), Kept::NONE);
    Ok(args.integer(0, 1..=REACH)? as usize)
}

/// Gives the data of the row `n` earlier.
#[derive(Clone)]
struct Behind {
    n: usize,
    /// Each lane's last values.
    earlier: PerLane<VecDeque<Value>>,
}

impl Operator for Behind {
    fn all(&mut self, _: Scope, stamps: &mut Stamps, input: &Column, _: &[Column]) -> Partial {
        let (n, len) = (self.n, stamps.len());
        if let Some(earlier) =
            only_lane(stamps).map(|lane| self.earlier.get(lane)).filter(|it| it.len() == n && n <= len)
        {
            let answers = input.after(earlier.make_contiguous(), len - n);
            *earlier = (len - n..len).map(|row| input.get(row)).collect();
            return Partial::whole(answers, len);
        }
        let mut values = input.clone().into_values(len);
        for (stamp, value) in stamps.iter().zip(&mut values) {
            let earlier = self.earlier.get(stamp.lane);
            let answer = if earlier.len() == n { earlier.pop_front() } else { None };
            earlier.push_back(std::mem::replace(value, answer.into()));
        }
        Partial::of(values, None)
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.earlier.reset(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(self.clone()))
    }
}

/// Answers each row once the row `n` later has come, or the stream has ended. It holds no data: `next` gives that of
/// the later row.
#[derive(Clone)]
struct Ahead {
    n: usize,
    /// Whether it is `last`, which tells only whether there is such a row.
    tells_end: bool,
    waiting: PerLane<VecDeque<Stamp>>,
}

fn ahead(n: usize, tells_end: bool) -> Body {
    Body::stage(Ahead { n, tells_end, waiting: PerLane::default() })
}

impl Stage for Ahead {
    fn push(&mut self, _: Scope, mut batch: Batch, _: &[Column], out: Sink) -> Flow {
        let (n, tells_end) = (self.n, self.tells_end);
        let answer = |stamp: &mut Stamp, earlier: &Stamp| {
            (stamp.time, stamp.origin) = (if tells_end { earlier.time } else { stamp.time }, earlier.origin);
        };
        if tells_end {
            batch.data = Column::Same(false.into());
        }
        let waiting = only_lane(&batch.stamps).map(|lane| self.waiting.get(lane));
        if let Some(waiting) = waiting.filter(|waiting| waiting.len() == n && n <= batch.len()) {
            let earlier = [&*waiting.make_contiguous(), &batch.stamps].concat();
            batch.stamps.iter_mut().zip(&earlier).for_each(|(stamp, earlier)| answer(stamp, earlier));
            *waiting = earlier[batch.len()..].to_vec().into();
            return out(batch);
        }
        let mut answering = Vec::with_capacity(batch.len());
        for (stamp, row) in batch.stamps.iter_mut().zip(0..) {
            let waiting = self.waiting.get(stamp.lane);
            let earlier = if waiting.len() == self.n { waiting.pop_front() } else { None };
            waiting.push_back(*stamp);
            if let Some(earlier) = earlier {
                answer(stamp, &earlier);
                answering.push(row);
            }
        }
        out(batch.keep(&answering))
    }

    fn finish(&mut self, _: Scope, ends: &[End], out: Sink) -> Flow {
        let past_the_end = Value::from(self.tells_end.then_some(true));
        Emitter::run(out, |emitter| {
            ends.iter().try_for_each(|end| {
                let mut waiting = self.waiting.get(end.lane).iter();
                waiting.try_for_each(|stamp| emitter.push(end.stamp(stamp.time, stamp.origin), past_the_end.clone()))
            })
        })
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.waiting.reset(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(self.clone()))
    }
}
