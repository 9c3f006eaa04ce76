//! Random scripts from numbers to numbers.

use fastrand::Rng;

const STATELESS: [&str; 6] = ["$", "$ * 2", "abs", "default(1)", "t % 5", "ifelse($ > 2, $, 0)"];
const RUNNING: [&str; 22] = [
    "sum",
    "count",
    "mean",
    "max",
    "min",
    "variance",
    "stddev",
    "median",
    "quantile(0.8)",
    "diff",
    "dt",
    "i",
    "prev",
    "delta",
    "distinct",
    "fill",
    "initial",
    "ewma(0.5)",
    "remember($ > 3)",
    "scan(0, acc + default(0))",
    "min(-$):t",
    "anytrue:number",
];
const AHEAD: [&str; 3] = ["next", "next(2)", "last:number"];

fn pick<'a>(random: &mut Rng, options: &[&'a str]) -> &'a str {
    options[random.usize(..options.len())]
}

/// A one-to-one script that keeps its input's times.
pub fn value(random: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        let options = [&STATELESS[..], &RUNNING, &RUNNING, &AHEAD][random.usize(..4)];
        return format!("(({}) + 0)", pick(random, options));
    }
    let [a, b] = [(); 2].map(|()| {
        let depth = random.u32(..depth);
        value(random, depth)
    });
    match random.u8(..8) {
        0 => format!("({a} - {b})"),
        1 => format!("({a} | {b})"),
        2 => format!("{{a: {a}, b: {b}}}:reduce(sum)"),
        3 => format!("(by({a} > 2, {b}) + 0)"),
        4 => format!("(iwhile({a} > 1, {b}) + 0)"),
        5 => format!("rolling({}, {})", pick(random, &["1", "3", "2s", "9s"]), pipe(random, depth - 1)),
        6 => format!("({a} > 1 and {b} < 5):number"),
        _ => format!("([{a}, {b}, $] | reduce({}))", pipe(random, depth - 1)),
    }
}

/// Any script whose last stage is not a `by`.
pub fn pipe(random: &mut Rng, depth: u32) -> String {
    let stage = |random: &mut Rng| match random.u8(..if depth == 0 { 6 } else { 13 }) {
        0..3 => value(random, depth),
        3 => pick(random, &["if $ > 1", "if last", "if changed", "if not last", "[$, 1] | each"]).to_owned(),
        4 => pick(random, &["take(3)", "skip(1)", "take(9)", "sort(dt * 0)", "spans | .seconds", "ttrue"]).to_owned(),
        5 => format!("if $ != 2 | {}", pick(random, &RUNNING[..9])) + " + 0",
        6 => format!("if {} > 0", value(random, depth - 1)),
        7 => format!("window({}, {})", pick(random, &["2", "5", "3s"]), pipe(random, depth - 1)),
        8 => format!("window({}, {}, 0)", pick(random, &["3", "2s"]), pipe(random, depth - 1)),
        9 => format!("session(1s, {})", pipe(random, depth - 1)),
        10 => format!("while({} > 0, {})", value(random, depth - 1), pipe(random, depth - 1)),
        11 => format!("map({} > 2, {}) | reduce(sum)", value(random, depth - 1), pipe(random, depth - 1)),
        _ => format!("by($ > 2, {} | $ + key) | sort", pipe(random, depth - 1)),
    };
    (0..random.u8(1..4)).map(|_| stage(random)).collect::<Vec<_>>().join(" | ")
}
