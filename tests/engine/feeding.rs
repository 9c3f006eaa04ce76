//! Outputs and errors do not depend on how a script is fed.

use fastrand::Rng;

use super::*;

#[test]
fn any_batch_size_gives_the_same_outputs_and_error() {
    let mut failures = 0;
    for seed in 0..1200 {
        let random = &mut Rng::with_seed(seed);
        let (text, mut input) = (scripts::pipe(random, seed as u32 % 4), series(random, 40));
        let text = if seed % 5 == 0 { format!("by(i % 3, {text})") } else { text };
        for _ in 0..random.u8(..3) {
            let spoilt = &mut input[random.usize(..40)];
            match random.bool() {
                true => spoilt.d = "bad".into(),
                false => spoilt.t.0 -= 30 * Time::SECOND,
            }
        }
        let mut script = compile(&text);
        let one_by_one = run_in_batches(&mut script, &input, 1);
        failures += usize::from(one_by_one.error.is_some());
        for size in [3, 7, 40] {
            assert_eq!(
                run_in_batches(&mut script, &input, size),
                one_by_one,
                "`{text}` in batches of {size} on {input:?}"
            );
        }
    }
    assert!((200..1000).contains(&failures), "{failures} runs failed");
}

#[test]
fn a_copy_goes_on_as_its_source_does() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let (text, input) = (scripts::pipe(random, seed as u32 % 3), series(random, 30));
        let mut script = compile(&text);
        let whole = run(&mut script, &input);
        let (before, after) = input.split_at(random.usize(..30));
        let head: Vec<_> = before.iter().flat_map(|datapoint| script.feed(datapoint.clone()).unwrap()).collect();
        for mut script in [script.copy().unwrap(), script] {
            assert!(close(&[head.clone(), run(&mut script, after)].concat(), &whole), "{text}");
        }
    }
}

#[test]
fn a_script_is_fresh_after_an_abandoned_run() {
    let mut script = compile("count");
    let endless = (0..).map(|second| Datapoint::at(second, 0));
    assert_eq!(script.run(endless.clone()).nth(2).unwrap().unwrap().d, json("3"));
    assert_eq!(script.run(endless).next().unwrap().unwrap().d, json("1"));
}

#[test]
fn take_ends_an_endless_stream_and_an_endless_stage() {
    let endless = (0..).map(|second| Datapoint::at(second * 1_000_000, 1));
    let outputs: Vec<_> = compile("resample(1ms) | take(5) | sum | if last").run(endless).map(Result::unwrap).collect();
    assert_eq!(outputs, [Datapoint { t: Time(4_000_000), d: json("5") }]);
}

#[test]
fn only_the_fields_that_a_script_reads_are_needed() {
    let needed = |text| {
        let fields = compile(text).needs(false).fields;
        (fields.whole, fields.named.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(needed("if .a > 1 | .b | sum"), (false, "a b".into()));
    assert_eq!(needed("if .a > 1"), (true, "a".into()));
    assert_eq!(needed("set(\"x\", .a) | window(5, {x: .x:sum, y: .b:max})"), (false, "a b".into()));
    assert_eq!(needed("by(.k, max(.v)) | .w"), (false, "v k w".into()));
    assert_eq!(needed("count"), (false, String::new()));
    assert!(!compile("map(.k, count)").needs(false).time);
    assert!(!compile("at(.when) | window(1h, count)").needs(true).time);
}
