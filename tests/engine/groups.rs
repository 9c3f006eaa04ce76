//! `window`, `rolling`, `by` and `map` equal their pipe, run by itself on each group.

use fastrand::Rng;
use pipescript::data::Object;

use super::*;

/// Checks `transform(…, PIPE)` against `expected`, which gets a way to run the pipe alone.
fn holds(
    transform: &str,
    expected: impl Fn(&[Datapoint], &mut dyn FnMut(&[Datapoint]) -> Vec<Datapoint>) -> Vec<Datapoint>,
) {
    for seed in 0..250 {
        let random = &mut Rng::with_seed(seed);
        let (pipe, input) = (scripts::pipe(random, seed as u32 % 3), series(random, 30));
        let mut alone = compile(&pipe);
        let expected = expected(&input, &mut |group| run(&mut alone, group));
        let text = transform.replace("PIPE", &pipe);
        let outputs = run(&mut compile(&text), &input);
        assert!(close(&outputs, &expected), "`{text}` on {input:?}\ngave {outputs:?}\nand not {expected:?}");
    }
}

fn key(datapoint: &Datapoint) -> String {
    datapoint.d.to_f64().unwrap().map_or("null".into(), |number| (number > 2.0).to_string())
}

fn by_key(input: &[Datapoint]) -> indexmap::IndexMap<String, Vec<Datapoint>> {
    let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
    input.iter().for_each(|datapoint| groups.entry(key(datapoint)).or_default().push(datapoint.clone()));
    groups
}

#[test]
fn windows_of_time() {
    let start = |datapoint: &Datapoint| Time(datapoint.t.0 - datapoint.t.0.rem_euclid(4 * Time::SECOND));
    holds("window(4s, PIPE)", |input, pipe| {
        let windows = input.chunk_by(|a, b| start(a) == start(b));
        windows.filter_map(|window| Some(Datapoint { t: start(&window[0]), d: pipe(window).pop()?.d })).collect()
    });
}

#[test]
fn windows_of_datapoints() {
    holds("window(4, PIPE, -1)", |input, pipe| {
        let last = |window: &[_]| Datapoint { d: pipe(window).pop().map_or((-1).into(), |it| it.d), ..window[0] };
        input.chunks(4).map(last).collect()
    });
}

#[test]
fn rolling_over_time() {
    holds("rolling(5s, PIPE)", |input, pipe| {
        let at = |end: usize| {
            let start = input.partition_point(|it| it.t.0 <= input[end].t.0 - 5 * Time::SECOND);
            Datapoint { t: input[end].t, d: pipe(&input[start..=end]).pop().map(|it| it.d).into() }
        };
        (0..input.len()).map(at).collect()
    });
}

#[test]
fn rolling_over_datapoints() {
    holds("rolling(4, PIPE)", |input, pipe| {
        let last = |end: usize| pipe(&input[end.saturating_sub(3)..=end]).pop().map(|it| it.d);
        (0..input.len()).map(last).zip(input).map(|(d, it)| Datapoint { t: it.t, d: d.into() }).collect()
    });
}

#[test]
fn by_gives_each_keys_outputs() {
    holds("by($ > 2, PIPE | [key, $]) | sort($[0]:tojson) | $[1]", |input, pipe| {
        by_key(input).sorted_by(|a, _, b, _| a.cmp(b)).flat_map(|(_, group)| pipe(&group)).collect()
    });
}

#[test]
fn map_gives_each_keys_last_output() {
    holds("map($ > 2, PIPE)", |input, pipe| {
        let members = by_key(input).into_iter().filter_map(|(key, group)| Some((key.into(), pipe(&group).pop()?.d)));
        vec![Datapoint { t: input[input.len() - 1].t, d: Object::from_iter(members).into() }]
    });
}

#[test]
fn what_stands_beside_the_key_is_that_of_the_last_row() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let (value, input) = (scripts::value(random, seed as u32 % 3), series(random, 30));
        let last = |(_, group): (_, Vec<_>)| run(&mut compile(&value), &group).pop().map(|last| last.d);
        let t = input[input.len() - 1].t;
        let expected = Vec::from_iter(by_key(&input).into_iter().filter_map(last).map(|d| Datapoint { t, d }));
        let text = format!("map($ > 2, {{a: [key, {value}], n: count}}) | each | .a[1]");
        assert!(close(&run(&mut compile(&text), &input), &expected), "{text}");
    }
    let input = [Datapoint::at(0, Object::from_iter([("k".into(), "a".into()), ("v".into(), 7.into())]))];
    let outputs = run(&mut compile("map(.k, {a: [key, .v], n: count})"), &input);
    assert_eq!(outputs[0].d.to_string(), r#"{"a":{"a":["a",7],"n":1}}"#);
}

#[test]
fn if_last_gives_the_last_output() {
    holds("PIPE | if last", |input, pipe| pipe(input).pop().into_iter().collect());
}

#[test]
fn a_one_to_one_by_keeps_the_input_order() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let (pipe, input) = (scripts::value(random, seed as u32 % 3), series(random, 30));
        let mut outputs = by_key(&input);
        outputs.values_mut().for_each(|group| *group = run(&mut compile(&pipe), group));
        let expected: Vec<_> = input.iter().map(|datapoint| outputs[&key(datapoint)].remove(0)).collect();
        assert!(close(&run(&mut compile(&format!("by($ > 2, {pipe})")), &input), &expected), "{pipe}");
    }
}

#[test]
fn long_rolling_quantiles_match_a_sort() {
    let input = series(&mut Rng::with_seed(1), 3000);
    let slid = run(&mut compile("rolling(200, quantile(0.3))"), &input);
    assert!(close(&slid, &run(&mut compile("rolling(200, collect) | reduce(quantile(0.3))"), &input)));
}
