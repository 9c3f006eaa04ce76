//! Whatever a script says, it ends in outputs or an error, and in the same ones however it is run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use pipescript::data::Batch;
use pipescript::syntax::{is_unfinished, tokens};
use pipescript::{ArgumentKind, Datapoint, Error, Options, Registry, Script, Source, TestCase, Transform, Value};

use crate::corpus::{self, json, show};

#[rustfmt::skip]
const CONSTANTS: &[&str] = &[
    "1", "2", "3", "2", "0.5", "2s", "5s", "1mo", "1d", "'a'", "'a'", "'(?<a>.)'", "'%Y'", "'UTC'", "'linear'", "{a: 1}",
    "0", "(-1)", "null", "''", "1e300", "9223372036854775807", "(-9223372036854775808)", "290y", "2500000h",
];

#[rustfmt::skip]
const DATA: &[&[&str]] = &[
    &["0", "1", "2", "-3", "2.5", "null", "true"],
    &[r#"{"a": 1, "b": [1, 2]}"#, r#"{"a": 2, "b": []}"#, r#"{"a": null, "b": [3]}"#, "{}"],
    &["1", "9223372036854775807", "-9223372036854775808", "1e308", "5e-324", "123456789012345678901234567890"],
    &["1", "2", r#""a é""#, r#""""#, r#""7""#, "[1, [2]]", "null"],
];

/// `SEED=7 ROUNDS=100000 cargo test --test language random` searches further.
fn rounds(default: u64) -> impl Iterator<Item = Rng> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let mut seeds = Rng::with_seed(setting("SEED", 1));
    (0..setting("ROUNDS", default)).map(move |_| seeds.fork())
}

fn script(transforms: &[&Transform], depth: usize, rng: &mut Rng) -> String {
    let inner = |rng: &mut Rng| script(transforms, depth - 1, rng);
    let pick = |rng: &mut Rng, from: &[&str]| rng.choice(from).unwrap().to_string();
    match if depth == 0 { 0 } else { rng.u8(1..12) } {
        0 => pick(rng, &["$", "$", ".a", "i % 2", "count", "sum", "last", "next", "max", "1", "$ > 1", "collect"]),
        1..4 => format!("{} | {}", inner(rng), inner(rng)),
        4 => format!(
            "({}) {} ({})",
            inner(rng),
            pick(rng, &["+", "-", "/", "%", "^", "<", "==", "and", "or"]),
            inner(rng)
        ),
        5 => format!("{{a: {}, b: [{},]}}", inner(rng), inner(rng)),
        _ => {
            // Transforms that run pipes have the most ways to go wrong, so each call has three draws to be one.
            let mut drawn = std::iter::repeat_with(|| *rng.choice(transforms).unwrap()).take(3).collect::<Vec<_>>();
            drawn.sort_by_key(|it| it.arguments.iter().all(|argument| argument.kind != ArgumentKind::Pipe));
            let Transform { name, arguments, .. } = drawn[0];
            let required = arguments.iter().filter(|argument| !argument.optional).count();
            let given = arguments[..rng.usize(required..=arguments.len())].iter().map(|argument| match argument.kind {
                ArgumentKind::Constant if rng.bool() => pick(rng, &CONSTANTS[..7]),
                ArgumentKind::Constant => pick(rng, CONSTANTS),
                _ => inner(rng),
            });
            format!("{name}({})", given.collect::<Vec<_>>().join(", "))
        }
    }
}

fn input(rng: &mut Rng) -> Vec<Datapoint> {
    let (data, mut second) = (DATA[rng.usize(..DATA.len() + 2).saturating_sub(2)], rng.i64(-5..5));
    let mut datapoint = || {
        second += if rng.u8(..50) == 0 { -1 } else { rng.i64(0..4) };
        Datapoint::at(second, json(rng.choice(data).unwrap()))
    };
    (0..9).map(|_| datapoint()).collect()
}

/// The outputs, and the error that ended them; or `None` where there are too many to wait for.
fn run(script: &mut Script, input: &[Datapoint]) -> Option<(Vec<Datapoint>, Option<Error>)> {
    const ENOUGH: usize = 2000;
    let mut output = Vec::new();
    let mut keep = |batch: Batch| {
        output.extend(batch.into_datapoints());
        if output.len() < ENOUGH { Ok(()) } else { Err(Error::data("enough")) }
    };
    let error = script.push(input.iter().cloned().collect(), &mut keep).and_then(|()| script.finish(&mut keep)).err();
    (output.len() < ENOUGH).then_some((output, error))
}

fn without_panic<T>(text: &str, run: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| panic!("the script was {text:?}"))
}

#[test]
fn scripts_give_the_same_however_they_are_run() {
    let (registry, options) = (Registry::standard(), Options::default());
    let transforms: Vec<_> = registry.transforms().filter(|transform| transform.name != "rand").collect();
    let blank = TestCase::new("");
    let (mut compiled, mut faults) = (0, String::new());
    for mut rng in rounds(3000) {
        let (text, input) = (script(&transforms, rng.usize(1..4), &mut rng), input(&mut rng));
        let verdict = without_panic(&text, || {
            let mut script = Script::compile_with(&Source::new("script", &text), &registry, &options).ok()?;
            let (output, error) = run(&mut script, &input)?;
            let error = error.map(|error| error.message().lines().take(1).collect());
            Some(TestCase { script: text.clone(), input: input.clone(), output, error, ..blank.clone() }.run())
        });
        compiled += usize::from(verdict.is_some());
        if let Some(Err(error)) = verdict {
            faults += &format!("\n{text}\non {}\n{}\n", show(&input), error.message());
        }
    }
    assert!(faults.is_empty(), "{faults}");
    assert!(compiled > 1000, "only {compiled} scripts compiled");
}

/// The engine skips work where only a last output is wanted, and runs keys and windows side by side.
#[test]
fn a_script_gives_the_same_inside_another() {
    let (registry, options) = (Registry::standard(), Options::default());
    let transforms: Vec<_> = registry.transforms().filter(|transform| transform.name != "rand").collect();
    let outputs = |text: &str, input: &[Datapoint]| {
        let mut script = Script::compile_with(&Source::new("script", text), &registry, &options).ok()?;
        without_panic(text, || run(&mut script, input)).filter(|(_, error)| error.is_none()).map(|(output, _)| output)
    };
    let (mut compared, mut faults) = (0, String::new());
    for mut rng in rounds(1500) {
        let (pipe, input) = (script(&transforms, rng.usize(1..3), &mut rng), input(&mut rng));
        let lasts = |groups: Vec<&[Datapoint]>| -> Option<Vec<Value>> {
            groups.into_iter().map(|group| Some(outputs(&pipe, group)?.pop().map(|last| last.d).into())).collect()
        };
        let [even, odd] = [0, 1].map(|first| input.iter().skip(first).step_by(2).cloned().collect::<Vec<_>>());
        let recent = (1..=input.len()).map(|end| &input[end.saturating_sub(3)..end]).collect();
        for (outer, expected) in [
            ("P | if last", outputs(&pipe, &input).map(|mut all| all.pop().into_iter().map(|last| last.d).collect())),
            ("window(4, P, null)", lasts(input.chunks(4).collect())),
            ("rolling(3, P)", lasts(recent)),
            ("map(i % 2, P) | [$(0), $(1)] | each", lasts(vec![&even, &odd])),
            (
                "by(i % 2, P | [key, $]) | if $(0) | $(1)",
                outputs(&pipe, &even).and(outputs(&pipe, &odd)).map(|all| all.into_iter().map(|it| it.d).collect()),
            ),
        ] {
            let text = outer.replace('P', &pipe);
            // A last `by` is rightly refused where only the last output is kept.
            let Some(expected) = expected.filter(|_| !pipe.contains("by(")) else { continue };
            let got: Value =
                outputs(&text, &input).map(|all| all.into_iter().map(|it| it.d).collect::<Vec<_>>()).into();
            compared += 1;
            if !got.is_close_to(&expected.clone().into()) {
                faults += &format!("\n{text}\non {}\nshould give {expected:?}\nbut gives {got}\n", show(&input));
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
    assert!(compared > 1500, "only {compared} runs were compared");
}

#[test]
fn mangled_text_causes_no_panic() {
    let (registry, options) = (Registry::standard(), Options::default());
    let scripts: Vec<Vec<char>> =
        corpus::all().iter().map(|(_, case)| case.script.chars().take(200).collect()).collect();
    let strays: Vec<_> = "()[]{}\"'\\.@$#:|,;-^ \r\n\té“😀\u{feff}\u{301}\0".chars().collect();
    for mut rng in rounds(5000) {
        let mut chars = rng.choice(&scripts).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..=chars.len());
            let donor = if rng.bool() { &strays } else { rng.choice(&scripts).unwrap() };
            let graft: Vec<_> = donor.iter().copied().skip(rng.usize(..=donor.len())).take(rng.usize(..4)).collect();
            chars.splice(at..chars.len().min(at + rng.usize(..3)), graft);
        }
        let text = String::from_iter(chars);
        without_panic(&text, || {
            is_unfinished(&text);
            assert!(tokens(&text).all(|token| text[token.range()] == *token.text));
            let error = match Script::compile_with(&Source::new("script", &text), &registry, &options) {
                Ok(mut script) => run(&mut script, &input(&mut rng)).and_then(|(_, error)| error),
                Err(error) => Some(error),
            };
            assert!(error.is_none_or(|error| !error.to_string().contains(['\0', '\r'])));
        });
    }
}
