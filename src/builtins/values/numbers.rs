//! Rounding, functions of a number, and distances.

use super::{Answer, on_number};
use crate::data::{Column, Fields, Number, Text, Typed, Types, json_write};
use crate::engine::{Arguments, Body, Row, Usage, quickly, scalar};
use crate::{Argument, Error, Result, Transform};

const NUMBER: Types = Types::NUMBER.or_null();
/// A float holds the powers of ten up to this one exactly.
const EXACT_POWERS: i32 = 22;

pub fn transforms() -> Vec<Transform> {
    vec![
        function("abs", "The number without its sign.", |n| if n < Number::Int(0) { -n } else { n })
            .keywords(&["absolute", "magnitude"])
            .example("abs", "[-2.5, 3]", "[2.5, 3]"),
        Transform::operator(
            "round",
            "The number rounded to `digits` decimals, with halves away from zero. Negative `digits` round to tens, \
             hundreds and so on.",
            round,
        )
        .stateless()
        .argument(Argument::constant("digits").default("0"))
        .types(Types::SCALAR, NUMBER)
        .keywords(&["decimals", "precision", "nearest"])
        .example("round", "[2.5, -2.5, 0.4]", "[3, -3, 0]")
        .example("round(2)", "[3.14159, 1.005]", "[3.14, 1.01]"),
        function("floor", "The number rounded down.", |n| whole(n, f64::floor))
            .keywords(&["round", "integer"])
            .example("floor", "[1.9, -1.1]", "[1, -2]"),
        function("ceil", "The number rounded up.", |n| whole(n, f64::ceil))
            .keywords(&["round", "ceiling", "integer"])
            .example("ceil", "[1.1, -1.9]", "[2, -1]"),
        function("sqrt", "The square root.", real(f64::sqrt)).keywords(&["root"]).example(
            "sqrt",
            "[9, -1]",
            "[3, null]",
        ),
        function("ln", "The natural logarithm.", real(f64::ln)).keywords(&["log"]).example("ln", "[1, 0]", "[0, null]"),
        function("log10", "The logarithm to base 10.", real(f64::log10))
            .keywords(&["log", "decibel"])
            .example("log10", "[1000]", "[3]"),
        function("exp", "The number e, raised to the data.", real(f64::exp))
            .keywords(&["exponential", "power"])
            .example("exp | round(3)", "[0, 1]", "[1, 2.718]"),
        function("sin", "The sine of an angle in radians.", real(f64::sin))
            .keywords(&["trigonometry", "wave"])
            .example("sin | round(3)", "[0, 1.5708]", "[0, 1]"),
        function("cos", "The cosine of an angle in radians.", real(f64::cos))
            .keywords(&["trigonometry", "wave"])
            .example("cos | round(3)", "[0, 3.1416]", "[1, -1]"),
        Transform::scalar("clamp", "The number, or `lo` or `hi` if it lies beyond them.", |_| Ok(clamp))
            .argument(Argument::value("lo"))
            .argument(Argument::value("hi"))
            .types(Types::SCALAR, NUMBER)
            .keywords(&["clip", "limit", "bound"])
            .example("clamp(0, 100)", "[-5, 40, 250]", "[0, 40, 100]"),
        Transform::scalar(
            "bucket",
            "The label of the interval that the number falls in. Intervals are `size` wide, and one begins at \
             `start`.",
            bucket,
        )
        .argument(Argument::constant("size").default("10"))
        .argument(Argument::constant("start").default("0"))
        .types(Types::SCALAR, Types::STRING.or_null())
        .keywords(&["histogram", "bin", "range"])
        .example("bucket", "[14, -3]", r#"["[10,20)", "[-10,0)"]"#)
        .example("map(bucket(0.5), count)", "[0.1, 0.4, 0.5]", r#"[{"[0,0.5)": 2, "[0.5,1)": 1}]"#),
        Transform::scalar(
            "distance",
            "The metres from a place to the data's `latitude` and `longitude`, on a sphere with a radius of 6,371 km.",
            distance,
        )
        .argument(Argument::constant("lat"))
        .argument(Argument::constant("lon"))
        .types(Types::OBJECT.or_null(), NUMBER)
        .keywords(&["gps", "haversine", "location", "geofence"])
        .example("distance(52.52, 13.4) | round", r#"[{"latitude": 52.53, "longitude": 13.4}]"#, "[1112]"),
    ]
}

fn function(
    name: &'static str,
    description: &'static str,
    answer: impl Fn(Number) -> Number + Copy + Send + Sync + 'static,
) -> Transform {
    Transform::operator(name, description, move |_| Ok(numeric(answer))).stateless().types(Types::SCALAR, NUMBER)
}

fn real(answer: impl Fn(f64) -> f64 + Copy) -> impl Fn(Number) -> Number + Copy {
    move |number| Number::Float(answer(number.to_f64()))
}

/// Applies `answer` to the data as a number, and to a column of floats in one loop.
fn numeric(answer: impl Fn(Number) -> Number + Copy + Send + 'static) -> Body {
    quickly(scalar(on_number(answer)), move |rows| {
        let Typed::Floats(floats) = rows.input.unspelled().typed()? else { return None };
        let answer =
            |&float: &f64| if float.is_finite() { answer(Number::Float(float)) } else { Number::Float(f64::NAN) };
        Column::of_numbers(floats[..rows.len].iter().map(answer))
    })
}

#[inline]
fn whole(number: Number, round: impl Fn(f64) -> f64) -> Number {
    let Number::Float(float) = number else { return number };
    let rounded = Number::Float(round(float));
    rounded.to_int().map_or(rounded, Number::Int)
}

fn round(args: &mut Arguments) -> Result<Body> {
    let rounding = Rounding::new(args.integer(0, -308..=308)? as i32);
    Ok(numeric(move |number| rounding.apply(number)))
}

#[derive(Clone, Copy)]
struct Rounding {
    digits: i32,
    power: f64,
}

impl Rounding {
    fn new(digits: i32) -> Self {
        Self { digits, power: 10f64.powi(digits.abs()) }
    }

    #[inline]
    fn apply(self, number: Number) -> Number {
        let power = self.power;
        match number {
            Number::Int(_) if self.digits >= 0 => number,
            Number::Int(int) => {
                let step = 10i128.pow(self.digits.unsigned_abs().min(30));
                let rounded = (i128::from(int) + i128::from(int.signum()) * step / 2) / step * step;
                i64::try_from(rounded).map_or(Number::Float(rounded as f64), Number::Int)
            }
            Number::Float(float) if self.digits.abs() > EXACT_POWERS => self.apply_far(float),
            Number::Float(float) if self.digits > 0 => Number::Float(nearest(float, float * power, |n| n / power)),
            Number::Float(_) => whole(number, |float| nearest(float, float / power, |n| n * power)),
        }
    }

    /// Scales by way of the decimal text, as the power of ten is itself rounded.
    #[cold]
    fn apply_far(self, float: f64) -> Number {
        let steps = if self.digits > 0 { float * self.power } else { float / self.power };
        Number::Float(nearest(float, steps, |n| format!("{n}e{}", -self.digits).parse().unwrap_or(float)))
    }
}

/// Rounds `float`, which is about `steps` steps. It is held against the halfway mark as that would be written, so
/// 1.005 is a half, although the float is a hair less.
#[inline]
fn nearest(float: f64, steps: f64, unscale: impl Fn(f64) -> f64) -> f64 {
    const HAS_FRACTION: f64 = (1u64 << 52) as f64;
    let below = steps.abs() as i64 as f64;
    if steps.abs() >= HAS_FRACTION || unscale(below) == float.abs() {
        return float;
    }
    let up = float.abs() >= unscale(below + 0.5);
    // Adding zero turns -0 into 0.
    unscale(below + f64::from(up)).copysign(float) + 0.0
}

fn clamp(row: &mut Row) -> Result<Option<Number>> {
    let (Some(number), Some((lo, hi))) = (row.data().to_number()?, row.arg(0).numbers(row.arg(1))?) else {
        return Ok(None);
    };
    if lo > hi {
        return Err(Error::data(format_args!("the lower bound {} is above the upper, {}", row.arg(0), row.arg(1))));
    }
    Ok(Some(number.clamp(lo, hi)))
}

fn bucket(args: &mut Arguments) -> Result<impl Answer<Option<Text>> + use<>> {
    let exact = |number: Number| number.to_int().map_or(number, Number::Int);
    let (size, start) = (exact(args.number(0)?), exact(args.number(1)?));
    if size <= Number::Int(0) {
        return Err(args.error(0, "a bucket's size must be above zero"));
    }
    // Edges have no more decimals than the arguments, so three steps of 0.1 make 0.3.
    let decimals = (0..=EXACT_POWERS).map(Rounding::new).find(|to| to.apply(size) == size && to.apply(start) == start);
    let edge = move |index: Number| decimals.iter().fold(start + index * size, |edge, to| to.apply(edge));
    let (one, mut label, mut recent) = (Number::Int(1), Vec::new(), Vec::<Option<([Number; 2], Text)>>::new());
    Ok(on_number(move |number| {
        // Most numbers fall in a few buckets. Far out, edges are rounded, and integers and floats differ in theirs.
        let steps = (number.to_f64() - start.to_f64()) / size.to_f64();
        let is_near = steps.abs() < 1e6 && number.to_f64().abs() < 1e15;
        recent.resize(256, None);
        let known = &mut recent[usize::from((steps + 1e6) as u32 as u8)];
        if let Some((_, label)) = known.as_ref().filter(|([lo, hi], _)| is_near && (*lo..*hi).contains(&number)) {
            return label.clone();
        }
        let index = match (number - start, size) {
            (Number::Int(offset), Number::Int(size)) => Number::Int(offset.div_euclid(size)),
            (offset, _) => whole(Number::Float(offset.to_f64() / size.to_f64()), f64::floor),
        };
        let edges = match [edge(index), edge(index + one)] {
            [lo, _] if number < lo => [edge(index - one), lo],
            [_, hi] if number >= hi => [hi, edge(index + one + one)],
            edges => edges,
        };
        label.clear();
        for (before, edge) in b"[,".iter().zip(edges) {
            label.push(*before);
            json_write::value(&edge.into(), &mut label);
        }
        label.push(b')');
        let label = Text::new(&String::from_utf8_lossy(&label));
        *known = is_near.then(|| (edges, label.clone()));
        label
    }))
}

fn distance(args: &mut Arguments) -> Result<impl Answer<Option<f64>> + use<>> {
    const EARTH_RADIUS: f64 = 6_371_000.0;
    let (lat, lon) = (args.number(0)?.to_f64().to_radians(), args.number(1)?.to_f64().to_radians());
    let (names, lat_cos) = (["latitude", "longitude"].map(Text::new), lat.cos());
    let named = names.iter().map(|name| (name.clone(), Fields::all())).collect();
    args.usage = Usage::reading(Fields { whole: false, named });
    Ok(move |row: &mut Row| {
        let place = row.data().field(&names[0])?.numbers(row.data().field(&names[1])?)?;
        Ok(place.map(|(to_lat, to_lon)| {
            let (to_lat, to_lon) = (to_lat.to_f64().to_radians(), to_lon.to_f64().to_radians());
            let haversine = |angle: f64| (angle / 2.0).sin().powi(2);
            let central = haversine(to_lat - lat) + lat_cos * to_lat.cos() * haversine(to_lon - lon);
            2.0 * EARTH_RADIUS * central.clamp(0.0, 1.0).sqrt().asin()
        }))
    })
}
