//! Opens one input of any kind.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::part::{Claim, Context, Feed, Halt, Opened, Part, Piece, Plan, Settled};
use super::table::{self, has_field};
use super::text::{self, Raw, Supply, Wrapping, cannot_read};
use super::{Found, Input, Sieve};
use crate::Result;
use crate::data::Batch;
use crate::formats::{Compression, Format};
use crate::threads::lock;

/// How many decoded batches a thread takes at a time.
const DECODED_BATCHES: usize = 8;

pub(super) fn open(input: Input, context: &Context, halt: Halt) -> Result<Opened> {
    let (name, opened) = match input {
        Input::Path(path) if path.as_os_str() != "-" => {
            let name = path.display().to_string();
            let file = File::open(&path).map_err(|error| cannot_read(&name, error))?;
            (name.clone(), open_bytes(&name, Raw::File(file), context, halt))
        }
        Input::Path(_) | Input::Stdin => {
            ("standard input".into(), open_bytes("standard input", stdin(), context, halt))
        }
        Input::Bytes { name, bytes } => (name.clone(), open_bytes(&name, Raw::Stream(bytes), context, halt)),
        Input::Table { name, table } => (name.clone(), table::open_table(&name, table, 0, context)),
        Input::Values { name, chunks } => (name.clone(), table::open_values(&name, chunks, context)),
        Input::Decoded { found, batches } => return Ok(open_decoded(found, batches, context)),
    };
    let Opened { found, feed } = opened?;
    Ok(Opened { found: Found { name, places: context.ledger.places.clone(), ..found }, feed })
}

/// Standard input as a file where it can be, since it often is one.
fn stdin() -> Raw {
    #[cfg(unix)]
    if let Ok(file) = std::os::fd::AsFd::as_fd(&std::io::stdin()).try_clone_to_owned() {
        return Raw::File(file.into());
    }
    Raw::Stream(Box::new(std::io::stdin()))
}

fn open_bytes(name: &str, raw: Raw, context: &Context, halt: Halt) -> Result<Opened> {
    let (options, path) = (&context.options, Path::new(name));
    let (format, compression) = (options.format.or_else(|| Format::from_path(path)), Compression::from_path(path));
    let is_parquet = format == Some(Format::Parquet);
    let raw = match raw {
        Raw::File(file)
            if is_parquet && compression.is_none() && file.metadata().is_ok_and(|about| about.is_file()) =>
        {
            return open_parquet(name, file, true, context);
        }
        raw => raw,
    };
    let wrapping = Wrapping { compression, encoding: options.decoding()?.filter(|_| !is_parquet) };
    let mut supply =
        Supply::open(name, raw, wrapping, context.ledger.done.clone()).map_err(|error| cannot_read(name, error))?;
    const PARQUET: &[u8] = b"PAR1\x15";
    while supply.head().len() < PARQUET.len() && PARQUET.starts_with(supply.head()) && supply.grow(None, 0, halt)? {}
    if is_parquet || supply.head().starts_with(PARQUET) && options.format.is_none() {
        return open_parquet(name, supply.into_file(halt)?, false, context);
    }
    text::open(name, supply, format, context, halt)
}

/// `counts` says whether the file's bytes are yet to be counted as progress.
#[cfg(feature = "parquet")]
fn open_parquet(name: &str, file: File, counts: bool, context: &Context) -> Result<Opened> {
    let bytes = file.metadata().ok().filter(|_| counts).map_or(0, |about| about.len());
    let table = crate::formats::arrow::open_parquet(file, &context.options).map_err(|error| error.with_place(name))?;
    let Opened { found, feed } = table::open_table(name, table, bytes, context)?;
    Ok(Opened { found: Found { format: Some(Format::Parquet), ..found }, feed })
}

#[cfg(not(feature = "parquet"))]
fn open_parquet(name: &str, _: File, _: bool, _: &Context) -> Result<Opened> {
    Err(crate::Error::script(format_args!("cannot read {name}: this build lacks the `parquet` feature")))
}

fn open_decoded(found: Found, batches: Arc<Vec<Batch>>, context: &Context) -> Opened {
    let ledger = context.ledger.clone();
    let feed = move |plan: Arc<Plan>| {
        let is_there = |name: &&_| batches.iter().any(|batch| has_field(&batch.data, batch.len(), name));
        plan.watched.iter().filter(is_there).for_each(|name| ledger.see(name));
        let mut starts = (0..batches.len()).step_by(DECODED_BATCHES);
        feed_of(move |_| {
            let Some(start) = starts.next() else { return Ok(None) };
            let (batches, end) = (batches.clone(), batches.len().min(start + DECODED_BATCHES));
            let claim = Claim { dry: false, more: end < batches.len() };
            Ok(Some((Box::new(move |at| batches[start..end].get(at).cloned()), claim)))
        })
    };
    Opened { found, feed: Box::new(feed) }
}

/// The batches of a part, by number.
pub(super) type Ready = Box<dyn Fn(usize) -> Option<Batch> + Send>;

/// A feed of parts that need no decoding.
pub(super) fn feed_of(next: impl FnMut(Halt) -> Result<Option<(Ready, Claim)>> + Send + 'static) -> Feed {
    let next = Arc::new(Mutex::new(next));
    Box::new(move || Box::new(Prepared { next: next.clone(), part: None, at: 0 }))
}

struct Prepared<F> {
    next: Arc<Mutex<F>>,
    part: Option<Ready>,
    at: usize,
}

impl<F: FnMut(Halt) -> Result<Option<(Ready, Claim)>> + Send> Part for Prepared<F> {
    fn claim(&mut self, halt: Halt) -> Result<Option<Claim>> {
        let (part, claim) = lock(&self.next)(halt)?.unzip();
        (self.part, self.at) = (part, 0);
        Ok(claim)
    }

    fn ahead(&mut self, _: &mut Sieve) -> Option<Result<Piece>> {
        let batch = self.part.as_ref()?(self.at)?;
        self.at += 1;
        let read = batch.len();
        Some(Ok(Piece::Rows(batch, read)))
    }

    fn settle(&mut self, early: Option<Vec<Piece>>, _: &mut Sieve) -> Settled {
        self.at = early.as_ref().map_or(0, |_| self.at);
        Settled { before: Vec::new(), early: early.unwrap_or_default() }
    }

    fn behind(&mut self, sieve: &mut Sieve) -> Option<Result<Piece>> {
        self.ahead(sieve)
    }
}
