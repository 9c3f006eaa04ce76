//! A script that watches readings as they arrive: `cargo run --example embed`.

use pipescript::{Datapoint, Options, Registry, Result, Script, Source};

const ALERT: &str = "let limit = 25; window(1m, mean) | if $ > @limit";

/// The minutes whose mean is above `limit`.
fn hot_minutes(limit: i64) -> Result<Vec<Datapoint>> {
    let mut options = Options::default();
    options.variables.set("limit", limit);
    let mut script = Script::compile_with(&Source::new("alert", ALERT), &Registry::standard(), &options)?;

    let mut alerts = Vec::new();
    for (second, degrees) in [(0, 20), (30, 22), (60, 29), (90, 33), (120, 35)] {
        // A minute's mean is known as soon as a reading of a later minute arrives.
        alerts.extend(script.feed(Datapoint::at(second, degrees))?);
    }
    alerts.extend(script.end()?);
    Ok(alerts)
}

fn main() -> Result<()> {
    for Datapoint { t, d } in hot_minutes(30)? {
        println!("the minute from {t} averaged {d} degrees");
    }
    Ok(())
}

#[test]
fn the_limit_comes_from_the_caller() {
    assert_eq!(hot_minutes(30).unwrap(), [Datapoint::at(60, 31), Datapoint::at(120, 35)]);
    assert_eq!(hot_minutes(32).unwrap(), [Datapoint::at(120, 35)]);
}
