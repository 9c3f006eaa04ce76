//! The cost of every transform, in nanoseconds a datapoint on one thread: alone, and inside `window`, `by` and `map`.
//!
//! Each runs its own first example, on that example's input repeated. `cargo bench -- WORD` runs the scripts that hold
//! the word.

use std::time::{Duration, Instant};

use pipescript::data::{Batch, Column, Keys};
use pipescript::{Datapoint, Example, Limits, Options, Registry, Result, Script, Source, Value};

const BATCH_ROWS: usize = 1000;
const BATCHES: usize = 200;
/// Some transforms, such as a running `append`, give more with every datapoint.
const PATIENCE: Duration = Duration::from_millis(100);
const CONTEXTS: [&str; 4] = [".v | PIPE", ".v | window(1m, PIPE)", "by(.k, .v | PIPE)", "map(.k, .v | PIPE)"];

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let registry = Registry::standard();
    let word = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let mut rows = Vec::new();
    for transform in registry.transforms() {
        for example in transform.examples.iter().take(1).filter(|example| example.script.contains(&word)) {
            let input = batches(&example.input)?;
            rows.push((
                &transform.name,
                &example.script,
                CONTEXTS.map(|context| cost(context, example, &input, &registry)),
            ));
        }
    }
    rows.sort_by(|(.., a), (.., b)| b[0].unwrap_or_default().total_cmp(&a[0].unwrap_or_default()));
    println!("{:12}{:>8}{:>8}{:>8}{:>8}  script", "transform", "alone", "window", "by", "map");
    for (name, script, costs) in rows {
        let costs = costs.map(|cost| cost.map_or(format!("{:>8}", "-"), |nanos| format!("{nanos:8.1}")));
        println!("{name:12}{}  {script}", costs.concat());
    }
    Ok(())
}

/// A datapoint a second, whose `v` is one of the example's values and whose `k` is one of a hundred keys.
fn batches(example: &str) -> Result<Vec<Batch>> {
    let Value::Array(items) = Value::from_json(example, &Limits::default())? else { unreachable!("inputs are arrays") };
    let data = |item: &Value| item.field(&"d".into()).ok().filter(|d| !d.is_null()).unwrap_or(item).clone();
    let mut random = fastrand::Rng::with_seed(1);
    let batch = |number: usize| {
        let rows = number * BATCH_ROWS..(number + 1) * BATCH_ROWS;
        let keys: Vec<_> = rows.clone().map(|_| Value::from(format!("key {}", random.u8(..100)))).collect();
        let values = Batch::from_iter(rows.map(|row| Datapoint::at(row as i64, data(&items[row % items.len()]))));
        Batch {
            data: Column::records(Keys::new(vec!["k".into(), "v".into()]), vec![keys.into(), values.data]),
            ..values
        }
    };
    Ok((0..BATCHES).map(batch).collect())
}

/// `None` where the transform cannot stand in that context.
fn cost(context: &str, example: &Example, input: &[Batch], registry: &Registry) -> Option<f64> {
    let mut options = Options::default();
    if let Some((name, side)) = example.stream {
        let side = batches(side).ok()?.into_iter().flat_map(Batch::into_datapoints);
        let values = Script::compile(".v").ok()?.run(side).collect::<Result<_>>().ok()?;
        options.streams.insert(name.into(), values);
    }
    let text = context.replace("PIPE", &example.script);
    let mut script = Script::compile_with(&Source::new("bench", text), registry, &options).ok()?;
    let mut discard = |outputs: Batch| std::hint::black_box(Ok(outputs)).map(drop);
    let (start, mut rows) = (Instant::now(), 0);
    for batch in input.iter().take_while(|_| start.elapsed() < PATIENCE) {
        script.push(batch.clone(), &mut discard).ok()?;
        rows += batch.len();
    }
    script.finish(&mut discard).ok()?;
    Some(start.elapsed().as_nanos() as f64 / rows as f64)
}
