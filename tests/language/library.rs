//! Every case that needs no file format, through the library, in ways that must make no difference.

use pipescript::data::{Batch, calendar};
use pipescript::{Datapoint, ErrorKind, Options, Registry, Result, Script, Source, Stream};

use crate::corpus::{Case, check_all, datapoints, json};

#[test]
fn cases_pass_at_every_batch_size() {
    for size in [1, 2, 3, 7, 64, usize::MAX] {
        check(|script, input, output| {
            push(script, input, size, output)?;
            finish(script, output)
        });
    }
}

#[test]
fn cases_pass_from_a_copy_taken_in_mid_stream() {
    check(|script, input, output| {
        let (before, after) = input.split_at(input.len() / 2);
        push(script, before, 5, output)?;
        let mut copy = match script.copy() {
            Ok(copy) => copy,
            Err(error) if error.message().contains("cannot be copied") => {
                std::mem::replace(script, Script::compile("$")?)
            }
            Err(error) => return Err(error),
        };
        // Whatever becomes of the source must not reach the copy.
        push(script, input, 5, &mut Vec::new()).and_then(|()| finish(script, &mut Vec::new())).ok();
        push(&mut copy, after, 5, output)?;
        finish(&mut copy, output)
    });
}

#[test]
fn cases_pass_on_a_script_that_has_run_before() {
    check(|script, input, output| {
        let earlier = push(script, input, 4, &mut Vec::new()).and_then(|()| finish(script, &mut Vec::new()));
        if earlier.is_err() {
            script.reset();
        }
        push(script, input, 4, output)?;
        finish(script, output)
    });
}

fn push(script: &mut Script, input: &[Datapoint], size: usize, output: &mut Vec<Datapoint>) -> Result<()> {
    for chunk in input.chunks(size) {
        if !script.is_satisfied() {
            script.push(chunk.iter().cloned().collect(), &mut gather(output))?;
        }
    }
    Ok(())
}

fn finish(script: &mut Script, output: &mut Vec<Datapoint>) -> Result<()> {
    script.finish(&mut gather(output))
}

fn gather(output: &mut Vec<Datapoint>) -> impl FnMut(Batch) -> Result<()> {
    |batch| {
        output.extend(batch.into_datapoints());
        Ok(())
    }
}

fn check(run: impl Fn(&mut Script, &[Datapoint], &mut Vec<Datapoint>) -> Result<()>) {
    let registry = Registry::standard();
    check_all(|case| {
        let (Some(input), Some(options)) = (&case.input, options(case)) else { return Ok(()) };
        let text = case.files.get(&case.script).unwrap_or(&case.script);
        let (mut output, mut messages) = (Vec::new(), String::new());
        let ran = Script::compile_with(&Source::new("script", text), &registry, &options).and_then(|mut script| {
            messages.extend(script.warnings().iter().map(ToString::to_string));
            run(&mut script, input, &mut output)
        });
        match ran {
            Ok(()) => case.check_messages(0, &messages)?,
            Err(error) => {
                case.check_messages(if error.kind() == ErrorKind::Script { 2 } else { 1 }, &error.to_string())?
            }
        }
        case.check_output(&output)
    });
}

/// The options that the case's arguments stand for, unless one belongs to the command line alone.
fn options(case: &Case) -> Option<Options> {
    let mut options = Options::default();
    for pair in case.args.chunks(2) {
        let [option, value] = pair else { return None };
        match (option.as_str(), value.split_once('=')) {
            ("--tz", _) => options.zone = calendar::zone(value).unwrap(),
            ("--seed", _) => options.seed = value.parse().ok(),
            ("--var", Some((name, text))) => options.variables.set_text(name, text),
            ("--stream", Some((name, file))) if file.ends_with(".json") => {
                let side = datapoints(&json(&case.files[file])).unwrap();
                let open =
                    move || Ok(Box::new(side.clone().into_iter().map(|point| Ok(Batch::from_iter([point])))) as _);
                options.streams.insert(name.into(), Stream::new(true, open));
            }
            _ => return None,
        }
    }
    Some(options)
}
