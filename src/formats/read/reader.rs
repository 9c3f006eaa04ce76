//! Inputs that have been opened, and whether a script suits them.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use super::layout::list_fields;
use super::ledger::{Ledger, Places};
use super::open::open;
use super::part::{Context, Opened, Plan, Spelling};
use super::reading::{Inputs, Reading};
use super::text::cannot_read;
use super::{Found, Input, ReadOptions};
use crate::data::json_read::Extent;
use crate::data::{Needs, Text};
use crate::{Error, Result, Script, Span};

/// Inputs to be read, one after another or merged. The first has been looked at.
pub struct Reader {
    first: Opened,
    others: VecDeque<Input>,
    context: Context,
    keep_spelling: bool,
    time_use: TimeUse,
}

impl Reader {
    /// Opens the first of `inputs`. On a pipe, this waits for the first record.
    ///
    /// # Errors
    /// If an option is wrong, a file is not there, or the start of the first input cannot be understood.
    pub fn open(inputs: Vec<Input>, options: &ReadOptions) -> Result<Self> {
        options.check()?;
        let places = match &inputs[..] {
            [Input::Decoded { found, .. }] => found.places.clone(),
            _ if inputs.iter().any(|input| matches!(input, Input::Decoded { .. })) => {
                return Err(Error::script("decoded batches cannot be read together with other inputs"));
            }
            _ => Places::default(),
        };
        let sizes: Vec<_> = inputs.iter().map(|input| size(input, options)).collect::<Result<_>>()?;
        let ledger = Arc::new(Ledger::new(options, places, sizes.into_iter().sum())?);
        let mut options = options.clone();
        options.limits.value_bytes = options.limits.value_bytes.min(Extent::MAX);
        options.block_bytes = options.block_bytes.clamp(1, Extent::MAX / 8);
        if options.merge {
            // Each input holds a block, and what was decoded of it.
            options.block_bytes = options.block_bytes.min((options.block_bytes * 8 / inputs.len().max(1)).max(4096));
        }
        let (context, mut others) = (Context { options: Arc::new(options), ledger }, VecDeque::from(inputs));
        let nothing = || Input::Values { name: "no input".into(), chunks: Box::new(std::iter::empty()) };
        let first = open(others.pop_front().unwrap_or_else(nothing), &context, &|| false)?;
        Ok(Self { first, others, context, keep_spelling: false, time_use: TimeUse::None })
    }

    /// What the start of the first input shows.
    pub fn found(&self) -> &Found {
        &self.first.found
    }

    /// Whether a table's cells keep spellings like `2.50`, so that another table can repeat them.
    pub fn keep_spelling(&mut self, keep: bool) {
        self.keep_spelling = keep;
    }

    /// Checks that `script` suits the inputs.
    ///
    /// # Errors
    /// A script error if it reads time where there is none, or a column that no input has.
    pub fn check(&self, script: &Script) -> Result<()> {
        let found = self.found();
        TimeUse::of(script).check(found)?;
        let lacks = |found: &Found, name: &Text| found.columns && !found.fields.contains(name);
        let mut missing = script.field_spans();
        missing.retain(|(name, _)| lacks(found, name));
        let options = ReadOptions { rejects: None, ..ReadOptions::clone(&self.context.options) };
        for input in self.others.iter() {
            if missing.is_empty() {
                break;
            }
            match input {
                Input::Path(path) if path.is_file() => {
                    let other = Self::open(vec![Input::Path(path.clone())], &options)?;
                    missing.retain(|(name, _)| lacks(other.found(), name) || other.found().fields.is_empty());
                }
                // Others cannot be looked at twice. If none has the field, that is noted at the end.
                _ => missing.clear(),
            }
        }
        let Some((name, span)) = missing.first() else { return Ok(()) };
        Err(unknown_field(format!("{} has no column `{name}`", found.name), name, span, found))
    }

    /// Reads the inputs on the calling thread, decoding at least what `needs` says.
    pub fn batches(self, needs: &Needs) -> Reading {
        let time_use = self.time_use.clone();
        Reading::new(self.into_inputs(Plan::new(needs.clone()), false, time_use))
    }

    #[cfg(feature = "pipeline")]
    pub(crate) fn places(&self) -> Places {
        self.context.ledger.places.clone()
    }

    /// Refuses any input without times, as this part of a script reads them.
    #[cfg(feature = "pipeline")]
    pub(crate) fn require_time(&mut self, span: Span) {
        self.time_use = TimeUse::Script(Some(span));
    }

    /// The inputs, to be read for `script`.
    pub(crate) fn inputs_for(self, script: &Script, time_is_written: bool) -> Result<Inputs> {
        self.check(script)?;
        let watched = script.field_spans().into_iter().map(|(name, _)| name).collect();
        let time_use = if script.properties().reads_time { TimeUse::of(script) } else { self.time_use.clone() };
        let plan = Plan { watched, overwritten: script.overwritten(), ..Plan::new(script.needs(time_is_written)) };
        Ok(self.into_inputs(plan, script.passes_rows(), time_use))
    }

    fn into_inputs(self, mut plan: Plan, passes_rows: bool, time_use: TimeUse) -> Inputs {
        let merges = self.context.options.merge && !self.others.is_empty();
        plan.needs.time |= merges;
        if self.keep_spelling {
            plan.spelling = if passes_rows { Spelling::Passed } else { Spelling::Kept };
        }
        let plan = Arc::new(plan);
        let inputs =
            Inputs::new(self.first, self.others, self.context, plan, if merges { TimeUse::Merge } else { time_use });
        if merges { inputs.merged() } else { inputs }
    }
}

/// The size of an input that is a file. This finds missing files before any work is done.
fn size(input: &Input, options: &ReadOptions) -> Result<Option<u64>> {
    let path = match input {
        Input::Path(path) if path.as_os_str() != "-" => path,
        Input::Path(_) | Input::Stdin => Path::new("/dev/stdin"),
        _ => return Ok(None),
    };
    let about = match path.metadata() {
        Ok(about) if about.is_dir() => Err(std::io::ErrorKind::IsADirectory.into()),
        Err(_) if path == "/dev/stdin" => return Ok(None),
        about => about,
    };
    let about = about.map_err(|error| cannot_read(&path.display().to_string(), error))?;
    let rejects = options.rejects.as_ref().and_then(|rejects| rejects.canonicalize().ok());
    if about.is_file() && rejects.is_some() && rejects == path.canonicalize().ok() {
        return Err(Error::script(format_args!("`--rejects` would overwrite the input {}", path.display())));
    }
    Ok(about.is_file().then_some(about.len()))
}

impl Found {
    /// The note that no record had a field that a script names.
    pub(crate) fn never_seen(&self, name: &Text, span: &Span) -> Error {
        unknown_field(format!("no record has the field `{name}`"), name, span, self)
    }
}

fn unknown_field(message: String, name: &Text, span: &Span, found: &Found) -> Error {
    let error = Error::script(message).with_span(span);
    let listed = if found.fields.is_empty() { error } else { error.with_hint(list_fields(&found.fields)) };
    listed.with_close_name(name, &found.fields)
}

/// Why every input must have a time.
#[derive(Clone)]
pub(super) enum TimeUse {
    None,
    Script(Option<Span>),
    Merge,
}

impl TimeUse {
    fn of(script: &Script) -> Self {
        if script.properties().reads_time { Self::Script(script.time_span()) } else { Self::None }
    }

    pub(super) fn check(&self, found: &Found) -> Result<()> {
        let error = |why: &str| {
            Error::script(format_args!("{why}, but {} has no time field; {}", found.name, list_fields(&found.fields)))
        };
        let error = match self {
            _ if found.timed => return Ok(()),
            Self::None => return Ok(()),
            Self::Script(span) => span.iter().fold(error("the script reads time"), Error::with_span),
            Self::Merge => error("`--merge` goes by time"),
        };
        Err(error.with_hint(
            "name the time field with `--timestamp FIELD`, and its spelling with `--time-format` if it is unusual",
        ))
    }
}
