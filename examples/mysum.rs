//! The running sum as a custom transform in Rust: `cargo run --example mysum`.

use pipescript::{
    Datapoint, Next, Options, Registry, Result, Script, Source, Transform, TransformInstance, TransformIterator,
};
use serde_json::json;

#[derive(Clone, Default)]
struct MySum {
    total: f64,
}

impl TransformInstance for MySum {
    fn next(&mut self, input: &mut TransformIterator) -> Next {
        let Some(datapoint) = input.next()? else { return Ok(None) };
        self.total += datapoint.d.to_f64()?.unwrap_or(0.0);
        Ok(Some(datapoint.with(self.total)))
    }

    fn copy(&self) -> Result<Box<dyn TransformInstance>> {
        Ok(Box::new(self.clone()))
    }
}

fn registry() -> Result<Registry> {
    let mysum = Transform::new("mysum", "The sum of the values so far.", |_| Ok(MySum::default()))
        .one_to_one()
        .output_schema(json!({"type": "number"}));
    let mut registry = Registry::standard();
    registry.register(mysum)?;
    Ok(registry)
}

fn totals_above_five() -> Result<Vec<Datapoint>> {
    let source = Source::new("example", "mysum | if $ > 5");
    let mut script = Script::compile_with(&source, &registry()?, &Options::default())?;
    script.run([Datapoint::at(1, 1), Datapoint::at(2, 3), Datapoint::at(3, 4), Datapoint::at(4, 2)]).collect()
}

fn main() -> Result<()> {
    for Datapoint { t, d } in totals_above_five()? {
        println!("{d} at {t}");
    }
    Ok(())
}

#[test]
fn only_totals_above_five_are_given() {
    assert_eq!(totals_above_five().unwrap(), [Datapoint::at(3, 8), Datapoint::at(4, 10)]);
}

#[test]
fn mysum_keeps_its_promises() -> Result<()> {
    let case = pipescript::TestCase {
        registry: registry()?,
        input: vec![Datapoint::at(1, 1), Datapoint::at(2, 2.5)],
        output: vec![Datapoint::at(1, 1), Datapoint::at(2, 3.5)],
        secondary_input: vec![Datapoint::at(3, 4)],
        secondary_output: vec![Datapoint::at(3, 4)],
        ..pipescript::TestCase::new("mysum")
    };
    case.run()
}
