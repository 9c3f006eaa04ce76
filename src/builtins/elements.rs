//! Pipes over the values inside an array or an object.

use crate::Result;
use crate::data::{BATCH_ROWS, Batch, Column, Keys, Lane, Number, Object, Stamp, Types, Value};
use crate::engine::*;

const CONTAINER: Types = Types::CONTAINER.or_null();

pub(super) fn all() -> Vec<Transform> {
    let scores = r#"[{"a": 3, "b": 9, "c": 5}]"#;
    vec![
        Transform::operator(
            "reduce",
            "The pipe's last output over the values of an array or object, or null if none.",
            |args| {
                let pipe = args.pipe(0)?;
                (args.facts.gives, args.facts.builds) =
                    (pipe.facts().gives.map(Types::or_null).or(Some(Types::ANY)), false);
                Ok(Body::operator(Elements { run: Run::Together(args.finals(0, pipe)?), make: Make::Result }))
            },
        )
        .stateless()
        .types(CONTAINER, Types::ANY)
        .argument(Argument::pipe("pipe"))
        .keywords(&["aggregate", "fold", "array"])
        .example("reduce(mean)", "[[1, 2, 6], []]", "[3, null]"),
        each_value(
            "apply",
            "The array or object with a fresh pipe run on each value. A value with no output is dropped.",
            |_| Ok(Make::Replace),
        )
        .argument(Argument::pipe("pipe"))
        .keywords(&["map values", "transform", "array"])
        .example("apply($ * 2)", "[[1, 2]]", "[[2, 4]]")
        .example("apply(if $ > 4)", scores, r#"[{"b": 9, "c": 5}]"#),
        each_value("filter", "The array or object without the values where the pipe is true.", |_| Ok(Make::Drop))
            .argument(Argument::pipe("pipe"))
            .keywords(&["remove", "reject", "array"])
            .example("filter($ > 4)", scores, r#"[{"a": 3}]"#),
        best("top", true).keywords(&["largest", "most", "rank"]).example("top 2", scores, r#"[{"b": 9, "c": 5}]"#),
        best("bottom", false).keywords(&["smallest", "least", "rank"]).example("bottom 1", scores, r#"[{"a": 3}]"#),
    ]
}

/// A transform that runs its last argument on each value by itself.
fn each_value(
    name: &'static str,
    description: impl Into<String>,
    make: impl Fn(&Arguments) -> Result<Make> + Send + Sync + 'static,
) -> Transform {
    Transform::operator(name, description.into(), move |args| {
        let position = args.len() - 1;
        let pipe = args.pipe(position)?;
        let run = if pipe.is_direct() { Run::Direct(pipe) } else { Run::Apart(args.finals(position, pipe)?) };
        Ok(Body::operator(Elements { run, make: make(args)? }))
    })
    .stateless()
    .types(CONTAINER, CONTAINER)
}

fn best(name: &'static str, greatest: bool) -> Transform {
    let which = if greatest { "greatest" } else { "least" };
    let description = format!(
        "The n entries of an object or array with the {which} weight, best first. The earlier wins a tie, and a missing \
         weight is left out."
    );
    each_value(name, description, move |args| Ok(Make::Best { n: args.integer(0, 0..=i64::MAX)? as usize, greatest }))
        .argument(Argument::constant("n"))
        .argument(Argument::pipe("weight").default("$"))
}

/// The values of an array or object; `None` for `null`.
pub(super) fn elements(value: &Value) -> Result<Option<&[Value]>> {
    match value {
        Value::Array(items) => Ok(Some(items)),
        Value::Object(object) => Ok(Some(object.values())),
        Value::Null => Ok(None),
        other => Err(other.unexpected("an array or an object")),
    }
}

/// Runs the values of many rows through one pipe together, each stream of them in a lane of its own.
struct Elements {
    run: Run,
    make: Make,
}

enum Run {
    /// A row's values are one stream.
    Together(Finals),
    /// Each value is a stream.
    Apart(Finals),
    /// Each value is a stream, and is answered at once.
    Direct(Chain),
}

/// What becomes of a row's outputs.
#[derive(Clone, Copy)]
enum Make {
    Result,
    Replace,
    Drop,
    Best { n: usize, greatest: bool },
}

impl Run {
    /// The last output of each lane, as far as none has failed. The cause of each row is its lane.
    fn outputs(&mut self, scope: Scope, batch: Batch, lanes: usize) -> (Vec<Option<Value>>, Option<Failure>) {
        match self {
            Self::Direct(pipe) => {
                let answers = pipe.all(scope, &mut batch.stamps.into(), &batch.data);
                pipe.reset(&Vec::from_iter(0..lanes as Lane));
                (answers.data.into_values(answers.len).into_iter().map(Some).collect(), answers.failure)
            }
            Self::Together(pipe) | Self::Apart(pipe) => pipe.run(scope, batch, lanes),
        }
    }
}

impl Make {
    fn make(self, container: &Value, outputs: &mut [Option<Value>]) -> Result<Value> {
        let values = elements(container)?.unwrap_or_default();
        let chosen: Vec<(usize, Value)> = match self {
            Self::Result => return Ok(outputs[0].take().into()),
            Self::Replace if outputs.iter().all(Option::is_some) => {
                return Ok(like(container, None, outputs.iter_mut().map(|output| output.take().into()).collect()));
            }
            Self::Replace => {
                outputs.iter_mut().enumerate().filter_map(|(at, output)| Some((at, output.take()?))).collect()
            }
            Self::Drop => {
                let dropped = outputs.iter().map(|output| output.as_ref().map_or(Ok(false), Value::to_bool));
                let dropped = dropped.collect::<Result<Vec<_>>>()?;
                values.iter().cloned().enumerate().filter(|(at, _)| !dropped[*at]).collect()
            }
            Self::Best { n, greatest } => {
                let mut weights: Vec<(Number, usize)> = Vec::new();
                for (at, output) in outputs.iter().enumerate() {
                    weights.extend(output.as_ref().map_or(Ok(None), Value::to_number)?.map(|weight| (weight, at)));
                }
                weights.sort_by(|a, b| if greatest { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
                weights.iter().take(n).map(|&(_, at)| (at, values[at].clone())).collect()
            }
        };
        let (positions, values) = chosen.into_iter().unzip();
        Ok(like(container, Some(positions), values))
    }
}

/// A container of the same type with other values: all of its keys, or those at `positions`.
fn like(container: &Value, positions: Option<Vec<usize>>, values: Vec<Value>) -> Value {
    match (container, positions) {
        (Value::Object(object), None) => Object::new(object.keys().clone(), values).into(),
        (Value::Object(object), Some(positions)) => {
            Object::new(Keys::new(positions.iter().map(|&at| object.keys()[at].clone()).collect()), values).into()
        }
        (Value::Array(_), _) => values.into(),
        _ => Value::Null,
    }
}

impl Operator for Elements {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, _: &[Column]) -> Partial {
        let (input, mut answers) = (input.view(stamps.len()), Vec::with_capacity(stamps.len()));
        let together = matches!(self.run, Run::Together(_));
        while answers.len() < stamps.len() {
            // For each lane its row's lane, and for each row the end of its lanes.
            let (mut outer, mut ends) = (Vec::new(), Vec::new());
            let (mut inner, mut values, mut refused) = (Vec::new(), Vec::new(), None);
            while let Some(stamp) = stamps.get(answers.len() + ends.len()).filter(|_| values.len() < BATCH_ROWS) {
                let Ok(row) =
                    elements(&input[answers.len() + ends.len()]).map_err(|error| refused = Some(stamp.fail(error)))
                else {
                    break;
                };
                let (row, first) = (row.unwrap_or_default(), outer.len() as Lane);
                let lanes = (0..row.len() as Lane).map(|at| if together { first } else { first + at });
                inner.extend(lanes.map(|lane| Stamp { lane, cause: lane, ..*stamp }));
                values.extend_from_slice(row);
                outer.resize(outer.len() + if together { 1 } else { row.len() }, stamp.lane);
                ends.push(outer.len());
            }
            let nesting = Nesting::Inside(&outer, scope.nesting);
            let batch = Batch { stamps: inner, data: values.into() };
            let (mut outputs, mut failure) = self.run.outputs(scope.within(&nesting), batch, outer.len());
            let mut start = 0;
            for end in ends {
                let row = answers.len();
                let answer =
                    match (outputs.get_mut(start..end), failure.take_if(|failure| (failure.cause as usize) < end)) {
                        (Some(outputs), None) => self.make.make(&input[row], outputs),
                        (_, failure) => Err(failure.expect("a lane has an output unless one has failed").error),
                    };
                match answer {
                    Ok(answer) => answers.push(answer),
                    Err(error) => return Partial::of(answers, Some(stamps[row].fail(error))),
                }
                start = end;
            }
            if refused.is_some() {
                return Partial::of(answers, refused);
            }
        }
        Partial::of(answers, None)
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        let run = match &self.run {
            Run::Together(pipe) => Run::Together(pipe.copy()?),
            Run::Apart(pipe) => Run::Apart(pipe.copy()?),
            Run::Direct(pipe) => Run::Direct(pipe.copy()?),
        };
        Ok(Box::new(Self { run, make: self.make }))
    }
}
