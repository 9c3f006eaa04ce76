//! Conditions, and state that scripts keep for themselves.

use crate::Result;
use crate::data::{Batch, Column, Lane, Stamp, Time, Types, Value};
use crate::engine::*;

pub(super) fn all() -> Vec<Transform> {
    let only_if = Transform::stream("if", "Only the datapoints where the condition holds.", |args| {
        args.facts.in_step = true;
        Ok(Body::stage(Filter))
    })
    .stateless()
    .passes_data()
    .argument(Argument::value("cond"))
    .keywords(&["filter", "select", "where", "keep"])
    .example("if $ > 5", "[3, 8, 1, 9]", "[8, 9]");
    let only_where = only_if.alias("where");
    vec![
        only_if,
        only_where,
        Transform::operator(
            "ifelse",
            "The output of one pipe where the condition holds, and of another where it does not. Each sees only its \
             own datapoints, and must be one-to-one without look-ahead.",
            branches,
        )
        .stateless()
        .argument(Argument::value("cond"))
        .argument(Argument::pipe("then"))
        .argument(Argument::pipe("otherwise").default("$"))
        .keywords(&["case", "when", "else", "choose"])
        .example(r#"ifelse($ > 5, "high", "low")"#, "[3, 8]", r#"["low", "high"]"#)
        .example("ifelse($ < 0, 0)", "[-2, 7]", "[0, 7]"),
        Transform::operator(
            "remember",
            "The value and the time as of the latest datapoint where the condition held. The first always counts.",
            remember,
        )
        .ignores_data()
        .moves_time()
        .argument(Argument::value("cond"))
        .argument(Argument::value("value").default("$"))
        .keywords(&["hold", "latch", "sample"])
        .example("remember($ > 5)", "[1, 8, 2, 9]", "[1, 8, 8, 9]"),
        Transform::operator(
            "scan",
            "An expression in which `acc` is its own previous result, or init at first. It must be one-to-one without \
             look-ahead.",
            |args| {
                let expr = args.direct_pipe(1)?;
                args.reads_outputs_of(&expr);
                // Its own steps are held to the limits, but nothing stops it from growing with the stream.
                args.facts.builds = false;
                args.facts.bulky |=
                    expr.links.iter().any(|link| link.facts.builds) && args.constant(0)?.as_number().is_none();
                Ok(Body::operator(Scan { acc: PerLane::new(args.constant(0)?), expr }))
            },
        )
        .argument(Argument::constant("init"))
        .argument(Argument::pipe("expr").binding(Binding::Acc))
        .keywords(&["fold", "reduce", "accumulate", "state"])
        .example("scan(1, acc * $)", "[2, 3, 4]", "[2, 6, 24]"),
        Transform::scalar("acc", "The previous result of the enclosing `scan`.", |_| {
            Ok(|row: &mut Row| Ok(row.acc().clone()))
        })
        .needing(Binding::Acc)
        .keywords(&["accumulator"])
        .example("scan(0, acc + $)", "[2, 3]", "[2, 5]"),
    ]
}

/// Keeps the rows where its argument holds.
struct Filter;

impl Stage for Filter {
    fn push(&mut self, _: Scope, batch: Batch, args: &[Column], out: Sink) -> Flow {
        let ([_, kept], failure) = partition(&batch.stamps, &args[0]);
        out(batch.keep(&kept))?;
        raise(failure)
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(Self))
    }
}

fn branches(args: &mut Arguments) -> Result<Body> {
    let branches = [args.direct_pipe(2)?, args.direct_pipe(1)?];
    let [no, yes] = branches.each_ref().map(Chain::facts);
    args.usage = branches[0].usage().or(branches[1].usage());
    args.facts.stateless &= no.stateless && yes.stateless;
    args.facts.moves_time = no.moves_time || yes.moves_time;
    args.facts.gives = Some(no.gives.zip(yes.gives).map_or(Types::ANY, |(no, yes)| no | yes));
    (args.facts.kept, args.facts.builds) = (no.kept.and(&yes.kept), false);
    Ok(Body::operator(Branches(branches)))
}

/// The pipe for false, and the one for true.
struct Branches([Chain; 2]);

impl Operator for Branches {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        let (sides, mut failure) = partition(stamps, &args[0]);
        let mut len = sides[0].len() + sides[1].len();
        let mut values = vec![Value::Null; len];
        for (branch, rows) in self.0.iter_mut().zip(&sides).filter(|(_, rows)| !rows.is_empty()) {
            let (answers, answered) = branch.all_of(scope, stamps, input, rows);
            if let Some(&failed) = rows.get(answers.len).filter(|&&row| (row as usize) < len) {
                (len, failure) = (failed as usize, answers.failure);
            }
            for ((&row, stamp), value) in rows.iter().zip(answered).zip(answers.data.into_values(answers.len)) {
                values[row as usize].set(value);
                if stamps[row as usize].time != stamp.time {
                    stamps.to_mut()[row as usize].time = stamp.time;
                }
            }
        }
        Partial { data: values.into(), len, failure }
    }

    fn one(
        &mut self,
        scope: &Scope,
        stamp: &mut Stamp,
        input: &Value,
        args: &[Value],
        answer: &mut Value,
    ) -> Result<()> {
        self.0[usize::from(args[0].to_bool()?)].one(scope, stamp, input, answer)
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.0.iter_mut().for_each(|branch| branch.reset(lanes));
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(Self([self.0[0].copy()?, self.0[1].copy()?])))
    }
}

fn remember(args: &mut Arguments) -> Result<Body> {
    let value = args.pipe(1)?;
    // An argument's own time is lost on its way here, unless it travels as data.
    let paired = value.facts().moves_time;
    let pair = scalar(|row| Ok(vec![row.time.0.into(), row.data_cloned()]));
    let pair = Link::new(pair, Vec::new(), Facts::giving(Types::ARRAY), Usage::whole(), args.span.clone());
    args.given[1].0 = Given::Value(Chain::new(value.into_links().into_iter().chain(paired.then_some(pair)).collect()));
    Ok(statistic(Remembered { paired, latest: None }))
}

#[derive(Clone)]
struct Remembered {
    /// Whether each value comes in an array, after its time.
    paired: bool,
    latest: Option<(Value, Time)>,
}

impl Statistic for Remembered {
    const MEASURES: bool = false;

    #[inline]
    fn update(&mut self, row: &Row) -> Result<()> {
        if row.arg(0).to_bool()? || self.latest.is_none() {
            self.latest = Some(match row.arg_cloned(1) {
                Value::Array(ref pair) if let (true, [Value::Int(nanos), value]) = (self.paired, &pair[..]) => {
                    (value.clone(), Time(*nanos))
                }
                value => (value, row.time),
            });
        }
        Ok(())
    }

    #[inline]
    fn result(&mut self) -> Value {
        self.latest.as_ref().map(|(value, _)| value.clone()).into()
    }

    #[inline]
    fn time(&self) -> Option<Time> {
        self.latest.as_ref().map(|&(_, time)| time)
    }
}

struct Scan {
    acc: PerLane<Value>,
    expr: Chain,
}

impl Operator for Scan {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, _: &[Column]) -> Partial {
        let (input, mut values) = (input.view(stamps.len()), vec![Value::Null; stamps.len()]);
        for (row, stamp) in stamps.iter().enumerate() {
            let acc = self.acc.get(stamp.lane);
            if let Err(error) = self.expr.one(&Scope { acc, ..scope }, &mut { *stamp }, &input[row], &mut values[row]) {
                values.truncate(row);
                return Partial::of(values, Some(stamp.fail(error)));
            }
            acc.set(values[row].clone());
        }
        Partial::of(values, None)
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.acc.reset(lanes);
        self.expr.reset(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(Self { acc: self.acc.clone(), expr: self.expr.copy()? }))
    }
}
