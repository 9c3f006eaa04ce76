//! The nodes that take one item at a time.

use std::sync::atomic::{AtomicBool, Ordering};

use super::Permits;
use super::http::Client;
use super::recipe::{Argument, Work};
use super::{Context, map_rows};
use crate::data::{Keys, Object, Text, json_write};
use crate::pipeline::Function;
use crate::pipeline::catalog::{Entry, Store, file_name};
use crate::pipeline::rows::{Emit, Row, Rows, Tag};
use crate::{Error, Result, Value};

impl Work {
    pub(super) fn push(&self, mut rows: Rows, context: &Context, emit: Emit) -> Result<()> {
        match self {
            Self::Script(_) => unreachable!("a script is compiled before it runs"),
            Self::Http(client) => {
                rows.mark.fields.clear();
                let mut answers = context
                    .permits
                    .map_or_else(Vec::new, |permits| fetch_all(client, &rows, permits, context))
                    .into_iter();
                map_rows(&rows, context, emit, |(tag, time, item)| {
                    Ok(Some((tag, time, answers.next().unwrap_or_else(|| client.fetch(&item, context.stop))?)))
                })
            }
            Self::Call(function, arguments, outputs) => {
                let mut emit = |mut rows: Rows| {
                    let first = if rows.is_empty() { Value::Null } else { rows.batch.data.get(0) };
                    rows.mark
                        .fields
                        .retain(|name| matches!(&first, Value::Object(fields) if fields.get(name).is_some()));
                    emit(rows)
                };
                map_rows(&rows, context, &mut emit, |(tag, time, item)| {
                    Ok(call(function, arguments, outputs, &item)?.map(|output| (tag, time, output)))
                })
            }
            Self::Load(entry) => map_rows(&rows, context, emit, |(tag, time, item)| {
                entry.check_schema(&item)?;
                Ok(Some((if entry.keys.is_empty() { tag } else { named(tag, entry.key_of(&item)?) }, time, item)))
            }),
            Self::Store(entry) => map_rows(&rows, context, emit, |row| store(entry, row).map(Some)),
        }
    }
}

/// Makes the requests side by side. After a failure that stops the run, no more are started.
fn fetch_all(client: &Client, rows: &Rows, permits: &Permits, context: &Context) -> Vec<Result<Value>> {
    let (stop, tolerant, failed) = (context.stop, context.tolerant, &AtomicBool::new(false));
    std::thread::scope(|scope| {
        let start = |(_, _, item): Row| {
            let permit = permits.take();
            let request = move || {
                let answer = client.fetch(&item, stop);
                failed.fetch_or(answer.is_err() && !tolerant, Ordering::Relaxed);
                drop(permit);
                answer
            };
            let is_wanted = !failed.load(Ordering::Relaxed) && stop.check().is_ok();
            is_wanted.then(|| std::thread::Builder::new().spawn_scoped(scope, request).ok())?
        };
        let requests: Vec<_> = rows.iter().map_while(start).collect();
        requests
            .into_iter()
            .map(|request| request.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

fn call(function: &Function, arguments: &[Argument], outputs: &[Text], item: &Value) -> Result<Option<Value>> {
    let argument = |argument: &Argument| match argument {
        Argument::Item => Ok(item.clone()),
        Argument::Field(name) => item.field(name).cloned(),
        Argument::Parameter(value) => Ok(value.clone()),
    };
    match function(&arguments.iter().map(argument).collect::<Result<Vec<_>>>()?)? {
        Some(Value::Array(values)) if outputs.len() > 1 && values.len() == outputs.len() => {
            Ok(Some(Object::new(Keys::new(outputs.to_vec()), values.to_vec()).into()))
        }
        Some(Value::Array(values)) if outputs.len() > 1 => {
            Err(Error::data(format_args!("it has {} outputs, but gave {} values", outputs.len(), values.len())))
        }
        output => Ok(output),
    }
}

fn named(tag: Tag, name: Text) -> Tag {
    Tag { name, numbered: false, ..tag }
}

/// Checks an item for an entry, and tags it with the key that it has there. A document becomes its file's text.
fn store(entry: &Entry, (tag, time, item): Row) -> Result<Row> {
    let Store::Documents(_) = entry.store else {
        entry.check_schema(&item)?;
        return Ok(match entry.key_of(&item) {
            _ if entry.keys.is_empty() => (tag, time, item),
            Ok(key) => (named(tag, key), time, item),
            Err(_) => (Tag { numbered: true, ..tag }, time, item),
        });
    };
    let (given, data) = match &item {
        Value::Object(fields) if fields.keys().len() == 2 => {
            match [&"filename".into(), &"data".into()].map(|key| fields.get(key)) {
                [Some(name), Some(data)] => (name.to_text()?, data),
                _ => (None, &item),
            }
        }
        _ => (None, &item),
    };
    entry.check_schema(data)?;
    let key = match given {
        Some(name) => name.into_owned(),
        None if tag.numbered && !entry.keys.is_empty() => entry.key_of(data)?,
        None => tag.key(),
    };
    let mut json = Vec::with_capacity(3 * data.size().bytes);
    json_write::value(data, &mut json);
    json.push(b'\n');
    let text = simdutf8::basic::from_utf8(&json).expect("JSON is UTF-8");
    Ok((named(tag, file_name(&key).into()), time, text.into()))
}
