//! Pipes that run on groups of datapoints: windows, runs and keys.

mod by_key;
mod composite;
mod every;
mod in_runs;
mod keyed;
mod rolling;
mod router;
mod windows;

use self::by_key::ByKey;
use self::in_runs::{Cell, InRuns};
use self::windows::{Empty, Labels, windows};
use super::guards::Order;
use crate::Result;
use crate::data::{Time, Types};
use crate::engine::*;

pub(super) fn all() -> Vec<Transform> {
    let by_key = |transform: Transform| {
        transform
            .argument(Argument::value("key"))
            .argument(Argument::pipe("pipe").binding(Binding::Key))
            .memory("each key, and what its pipe keeps")
    };
    let in_runs = |transform: Transform, first: Argument| {
        transform.argument(first).argument(Argument::pipe("pipe")).memory("what its pipe keeps")
    };
    let spaced = r#"[{"t": 1, "d": 1}, {"t": 8, "d": 2}, {"t": 25, "d": 4}]"#;
    let keyed = r#"[{"k": "a", "v": 1}, {"k": "b", "v": 5}, {"k": "a", "v": 2}]"#;
    vec![
        in_runs(
            Transform::stream(
                "window",
                "The pipe's last output for each window, at the time of its start. The span is a duration, cut on the \
                 time zone's calendar, or a number of datapoints. A window with no output is skipped, unless `empty` \
                 gives a value for it.",
                window,
            ),
            Argument::constant("span"),
        )
        .argument(Argument::constant("empty").optional())
        .keywords(&["tumbling", "downsample", "bucket", "group by time", "hourly", "daily"])
        .example("window(10s, sum)", spaced, r#"[{"t": 0, "d": 3}, {"t": 20, "d": 4}]"#)
        .example("window(10s, sum, 0)", spaced, "[3, 0, 4]")
        .example("window(2, mean)", "[1, 3, 5]", "[2, 5]"),
        Transform::operator(
            "rolling",
            "The pipe's last output over the span that ends at each datapoint, or null if none. The span is a duration, \
             which leaves out its start, or a number of datapoints. Counts, sums, means, extremes, spreads and quantiles \
             cost about the same whatever the span; any other pipe is run over the whole window.",
            rolling::rolling,
        )
        .argument(Argument::constant("span"))
        .argument(Argument::pipe("pipe"))
        .memory("the datapoints in the span")
        .keywords(&["moving", "sliding", "smooth", "moving average"])
        .example("rolling(2, mean)", "[1, 3, 7]", "[1, 2, 5]")
        .example("rolling(10s, count)", spaced, "[1, 2, 1]"),
        in_runs(
            Transform::stream(
                "session",
                "The pipe's last output for each run of datapoints whose steps are no longer than gap, at its first time.",
                session,
            ),
            Argument::constant("gap"),
        )
        .reads_time()
        .keywords(&["visit", "burst", "gap", "inactivity"])
        .example("session(10s, count)", spaced, r#"[{"t": 1, "d": 2}, {"t": 25, "d": 1}]"#),
        in_runs(
            Transform::stream(
                "while",
                "The pipe's last output for each run. A datapoint where the condition is false starts a new run.",
                |args| windows(args, InRuns::new((), while_true), Labels::OwnTime),
            ),
            Argument::value("cond"),
        )
        .keywords(&["run", "segment", "split", "consecutive"])
        .example("while(not changed, count)", r#"["a", "a", "b"]"#, "[2, 1]"),
        in_runs(
            Transform::operator(
                "iwhile",
                "Every output of a one-to-one pipe that starts afresh wherever the condition is false.",
                |args| {
                    if args.chain(1).is_some_and(|pipe| !pipe.facts().one_to_one) {
                        return Err(args.error(1, "this pipe must be one-to-one").with_hint("`while` takes any pipe"));
                    }
                    every::every_output(args, InRuns::new((), while_true))
                },
            ),
            Argument::value("cond"),
        )
        .keywords(&["restart", "reset", "streak"])
        .example("iwhile(not changed, count)", r#"["a", "a", "b"]"#, "[1, 2, 1]"),
        by_key(Transform::stream(
            "map",
            "One object, at the last datapoint's time, with the last output of a separate copy of the pipe for each key. \
             Keys are in order of appearance, and one with no output is left out.",
            keyed::map,
        ))
        .types(Types::ANY, Types::OBJECT)
        .moves_time()
        .keywords(&["group by", "pivot", "histogram", "aggregate"])
        .example("map(.k, .v:sum)", keyed, r#"[{"a": 3, "b": 5}]"#),
        by_key(Transform::operator(
            "imap",
            "The object of `map` so far, for each datapoint. The pipe must be one-to-one without look-ahead.",
            keyed::imap,
        ))
        .types(Types::ANY, Types::OBJECT)
        .keywords(&["running", "latest", "state"])
        .example("imap(.k, .v)", keyed, r#"[{"a": 1}, {"a": 1, "b": 5}, {"a": 2, "b": 5}]"#),
        by_key(Transform::operator(
            "by",
            "Every output of a separate copy of the pipe for each key. With a one-to-one pipe it is one-to-one, in input \
             order. Otherwise outputs come as they become known, and at the end key by key; a key's window closes at that \
             key's next datapoint.",
            |args| {
                args.facts.per_key = true;
                every::every_output(args, ByKey::default())
            },
        ))
        .keywords(&["partition", "group by", "per device", "over"])
        .example("by(.k, .v:sum)", keyed, "[1, 5, 3]"),
        Transform::scalar("key", "The key of the enclosing `by`, `map` or `imap`, as it first appeared.", |_| {
            Ok(|row: &mut Row| Ok(row.key().clone()))
        })
        .needing(Binding::Key)
        .keywords(&["group", "label"])
        .example("by(.k, .v | window(1m, sum) | [key, $])", keyed, r#"[["a", 3], ["b", 5]]"#),
    ]
}

fn window(args: &mut Arguments) -> Result<Body> {
    let empty = (args.len() > 2).then(|| args.constant(2)).transpose()?;
    if args.is_number(0) {
        let size = args.integer(0, 1..=i64::MAX)?;
        let every_nth = move |left: &mut i64, time, _: Cell| {
            *left = if *left == 0 { size } else { *left } - 1;
            Ok((*left == size - 1).then_some(time))
        };
        let empty = empty.map(|value| Empty { value, cuts: None });
        return windows(args, InRuns::new(0, every_nth), Labels::Start(empty));
    }
    args.reads_time();
    let mut cuts = args.cuts(0)?;
    let empty = empty.map(|value| Empty { value, cuts: Some(cuts.clone()) });
    let at_edges = move |(order, end): &mut (Order, Time), time, _: Cell| {
        order.advance(time)?;
        Ok((time >= *end).then(|| {
            let window = cuts.window(time);
            *end = window.end;
            window.start
        }))
    };
    let router = InRuns::new((Order::default(), Time(i64::MIN)), at_edges);
    windows(args, router, Labels::Start(empty))
}

fn session(args: &mut Arguments) -> Result<Body> {
    let gap = args.length(0)? as u64;
    let after_gaps = move |order: &mut Order, time: Time, _: Cell| {
        Ok((time.0.abs_diff(order.advance(time)?.0) > gap).then_some(time))
    };
    windows(args, InRuns::new(Order::default(), after_gaps), Labels::Start(None))
}

fn while_true(_: &mut (), time: Time, (condition, row): Cell) -> Result<Option<Time>> {
    Ok((!condition[row].to_bool()?).then_some(time))
}
