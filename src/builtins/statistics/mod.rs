//! Statistics of the stream so far. They skip missing values.

mod extremes;
mod gathered;
mod quantiles;
mod sums;

pub(super) use quantiles::turn;
pub(super) use sums::Total;

use self::extremes::Extreme;
use self::gathered::{Appended, Collected, Truths};
use self::quantiles::{Quantile, QuantileWindow};
use self::sums::{Count, Mean, Spread};
use super::NUMBER_OR_NULL;
use crate::data::Types;
use crate::engine::*;

pub(super) fn all() -> Vec<Transform> {
    let of_numbers = |transform: Transform| transform.types(Types::SCALAR, NUMBER_OR_NULL);
    let rooms = r#"[{"room": "den", "lux": 5}, {"room": "hall", "lux": 40}]"#;
    vec![
        Transform::operator("count", "How many datapoints there have been so far, missing values included.", |_| {
            Ok(mergeable(Count::default()))
        })
        .types(Types::ANY, Types::NUMBER)
        .ignores_data()
        .keywords(&["number of", "len", "size"])
        .example("count", r#"["a", null, "c"]"#, "[1, 2, 3]"),
        of_numbers(Transform::operator(
            "sum",
            "The sum so far. Integers stay exact, and floats are summed with compensation.",
            |_| Ok(mergeable(Total::default())),
        ))
        .keywords(&["total", "cumulative", "cumsum"])
        .example("sum", "[1, 3, null, 4]", "[1, 4, 4, 8]"),
        of_numbers(Transform::operator("mean", "The mean so far.", |_| Ok(mergeable(Mean::default()))))
            .keywords(&["average", "avg"])
            .example("mean", "[1, null, 3]", "[1, 1, 2]"),
        extreme::<true>("max", "greatest")
            .keywords(&["maximum", "peak", "argmax", "highest"])
            .example("max", "[3, 9, 4]", r#"[{"t": 1, "d": 3}, {"t": 2, "d": 9}, {"t": 2, "d": 9}]"#)
            .example("max(.lux) | if last | .room", rooms, r#"["hall"]"#),
        extreme::<false>("min", "least")
            .keywords(&["minimum", "argmin", "lowest"])
            .example("min", "[3, 9, 2]", "[3, 3, 2]"),
        of_numbers(Transform::operator("variance", "The sample variance so far, or null for fewer than two values.", |_| {
            Ok(mergeable(Spread::<false>::default()))
        }))
        .keywords(&["var", "spread"])
        .example("variance", "[1, 3, 5]", "[null, 2, 4]"),
        of_numbers(Transform::operator(
            "stddev",
            "The sample standard deviation so far, or null for fewer than two values.",
            |_| Ok(mergeable(Spread::<true>::default())),
        ))
        .keywords(&["std", "sigma", "spread", "standard deviation"])
        .example("stddev | if last", "[1, 3, 5]", "[2]"),
        of_numbers(Transform::operator("median", "The exact median so far.", |_| {
            Ok(slidable::<_, QuantileWindow>(Quantile::new(0.5)))
        }))
        .memory("every value")
        .keywords(&["middle", "p50"])
        .example("median", "[1, 9, 2]", "[1, 5, 2]"),
        of_numbers(Transform::operator(
            "quantile",
            "The exact quantile so far, for q from 0 to 1. It is interpolated at q × (n − 1) among the n sorted values.",
            |args| match args.number(0)?.to_f64() {
                q @ 0.0..=1.0 => Ok(slidable::<_, QuantileWindow>(Quantile::new(q))),
                _ => Err(args.error(0, "q is from 0 to 1: the 95th percentile is 0.95")),
            },
        ))
        .argument(Argument::constant("q"))
        .memory("every value")
        .keywords(&["percentile", "p95", "p99"])
        .example("quantile(0.9) | if last", "[0, 10, 20]", "[18]"),
        Transform::operator("alltrue", "Whether every value so far was true. A missing one is false.", |_| {
            Ok(mergeable(Truths::<true>::default()))
        })
        .types(Types::SCALAR, Types::BOOLEAN)
        .keywords(&["all", "every"])
        .example("alltrue", "[true, false, true]", "[true, false, false]"),
        Transform::operator("anytrue", "Whether any value so far was true.", |_| Ok(mergeable(Truths::<false>::default())))
            .types(Types::SCALAR, Types::BOOLEAN)
            .keywords(&["any", "some", "ever"])
            .example("anytrue", "[false, true, false]", "[false, true, true]"),
        Transform::operator("append", "All texts so far, joined.", |args| {
            args.facts.bulky = true;
            Ok(statistic(Appended::default()))
        })
        .types(Types::SCALAR, Types::STRING.or_null())
        .memory("all the text")
        .keywords(&["concatenate", "join"])
        .example("append", r#"["a", "b", 3]"#, r#"["a", "ab", "ab3"]"#),
        Transform::stream("collect", "One array of all the data, at the last datapoint's time.", |_| {
            Ok(summary(Collected::default()))
        })
        .types(Types::ANY, Types::ARRAY)
        .moves_time()
        .memory("every value")
        .keywords(&["array", "list", "slurp", "gather"])
        .example("collect", "[1, 2, 3]", "[[1, 2, 3]]"),
    ]
}

fn extreme<const GREATEST: bool>(name: &'static str, which: &str) -> Transform {
    let description = format!("The datapoint, data and time, with the {which} `by` so far. The earliest wins a tie.");
    Transform::operator(name, description, |args| {
        args.facts.gives = Some(Types::ANY);
        Ok(mergeable(Extreme::<GREATEST>::default()))
    })
    .passes_data()
    .moves_time()
    .argument(Argument::value("by").default("$"))
    .memory("one datapoint")
}
