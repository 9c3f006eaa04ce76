//! `TestCase` catches the mistakes that custom transforms tend to have.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use pipescript::{Datapoint, Next, Result, TestCase, Transform, TransformInstance, TransformIterator};

#[derive(Clone)]
struct Closure<F>(F);

impl<F: FnMut(&mut TransformIterator) -> Next + Clone + Send + 'static> TransformInstance for Closure<F> {
    fn next(&mut self, input: &mut TransformIterator) -> Next {
        self.0(input)
    }

    fn copy(&self) -> Result<Box<dyn TransformInstance>> {
        Ok(Box::new(self.clone()))
    }
}

fn custom(next: impl FnMut(&mut TransformIterator) -> Next + Clone + Send + Sync + 'static) -> Transform {
    Transform::new("custom", "Under test.", move |_| Ok(Closure(next.clone())))
}

fn datapoints(pairs: &[(i64, i64)]) -> Vec<Datapoint> {
    pairs.iter().map(|&(t, d)| Datapoint::at(t, d)).collect()
}

/// What is wrong with `transform`, given that it should turn 10, 20, 30, 40 into `output`.
fn fault(transform: Transform, output: &[(i64, i64)]) -> Option<String> {
    let input = datapoints(&[(1, 10), (2, 20), (3, 30), (4, 40)]);
    let mut case = TestCase { input, output: datapoints(output), ..TestCase::new("custom") };
    case.registry.register(transform).unwrap();
    case.run().err().map(|error| error.message().to_owned())
}

const COUNTED: &[(i64, i64)] = &[(1, 1), (2, 2), (3, 3), (4, 4)];

fn counter() -> Transform {
    let mut count = 0;
    custom(move |input| {
        let Some(datapoint) = input.next()? else { return Ok(None) };
        count += 1;
        Ok(Some(datapoint.with(count)))
    })
}

#[test]
fn outputs_and_times_are_compared() {
    assert_eq!(fault(counter().one_to_one(), COUNTED), None);
    assert_eq!(
        fault(counter(), &[(1, 1), (5, 2)]).unwrap(),
        "in one batch: output 2 should be 2 at time 5, but is 2 at time 2"
    );
    assert!(fault(counter(), &COUNTED[..3]).unwrap().contains("should be nothing"));
}

#[test]
fn false_promises_are_caught() {
    assert!(fault(counter().stateless(), COUNTED).unwrap().contains("declared stateless"));
    let looks_ahead = custom(|input| {
        let is_last = input.peek(1)?.is_none();
        Ok(input.next()?.map(|datapoint| datapoint.with(i64::from(is_last))))
    });
    let output = [(1, 0), (2, 0), (3, 0), (4, 1)];
    assert!(fault(looks_ahead.clone().one_to_one(), &output).unwrap().contains("one-to-one"));
    assert_eq!(fault(looks_ahead.one_to_one().peek(), &output), None);
}

#[test]
fn progress_lost_when_input_runs_dry_is_caught() {
    let every_other = custom(|input| {
        input.next()?;
        Ok(input.next()?.map(Datapoint::from))
    });
    assert!(fault(every_other, &[(2, 20), (4, 40)]).unwrap().starts_with("one datapoint at a time"));
}

#[test]
fn state_shared_between_copies_is_caught() {
    let mut shared: Option<Arc<AtomicI64>> = None;
    let sharing = custom(move |input| {
        let count = shared.get_or_insert_default();
        Ok(input.next()?.map(|datapoint| datapoint.with(count.fetch_add(1, Ordering::Relaxed) + 1)))
    });
    assert!(fault(sharing, COUNTED).unwrap().starts_with("in a copy taken after 1"));
}

#[test]
fn the_secondary_stream_starts_afresh() {
    let (input, secondary_input) = (datapoints(&[(1, 5)]), datapoints(&[(2, 7)]));
    let case = TestCase { output: input.clone(), input, secondary_input, ..TestCase::new("sum") };
    assert!(TestCase { secondary_output: datapoints(&[(2, 7)]), ..case.clone() }.run().is_ok());
    assert!(TestCase { secondary_output: datapoints(&[(2, 12)]), ..case }.run().is_err());
}

#[test]
fn an_expected_error_must_come() {
    let expecting = |words: &str, script| {
        TestCase { input: vec![Datapoint::at(1, "x")], error: Some(words.into()), ..TestCase::new(script) }
            .run()
            .is_ok()
    };
    assert!(expecting("expected a number", "sum") && expecting("no transform", "summ"));
    assert!(!expecting("something else", "sum") && !expecting("", "if false"));
}
