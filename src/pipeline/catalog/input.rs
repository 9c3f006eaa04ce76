//! An entry as the inputs of a reader.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Entry, Store};
use crate::formats::read::{Chunk, Input, ReadOptions};
use crate::pipeline::Project;
use crate::pipeline::stage::cannot_read;
use crate::{Error, Limits, Options, Result, Value};

/// A catalog entry, for a [`Reader`](crate::formats::read::Reader) to read outside any pipeline.
#[derive(Clone)]
pub struct EntryInput {
    entry: Arc<Entry>,
    paths: Vec<PathBuf>,
}

impl Project {
    /// The entry `name`, with the variables and the zone of `options`; `None` if the catalog has no such entry.
    ///
    /// # Errors
    /// If the entry is wrong, or matches no file.
    pub fn input(&self, name: &str, options: &Options) -> Result<Option<EntryInput>> {
        let Some(entry) = self.entry(name, options)? else { return Ok(None) };
        Ok(Some(EntryInput { paths: entry.files()?, entry: Arc::new(entry) }))
    }
}

impl EntryInput {
    /// Its inputs, from their start.
    ///
    /// # Errors
    /// If its command or its datahandler cannot start.
    pub fn inputs(&self) -> Result<Vec<Input>> {
        self.entry.inputs(self.paths.clone())
    }

    /// How to read them.
    pub fn options(&self) -> &ReadOptions {
        &self.entry.read
    }

    pub(crate) fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// Whether it is just its files, in one of the formats.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.entry.store, Store::Files(_))
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.entry.location().is_some()
    }
}

impl Entry {
    pub fn inputs(&self, files: Vec<PathBuf>) -> Result<Vec<Input>> {
        let limits = self.read.limits;
        Ok(match &self.store {
            Store::Files(_) => files.into_iter().map(Input::Path).collect(),
            Store::Standard => vec![Input::Stdin],
            Store::Command(command) => vec![command.open()?],
            Store::Handler(handler) => vec![self.values(handler.read()?.map(|item| Ok(item?.data)))],
            Store::Documents(_) => {
                let read =
                    move |path: PathBuf| document(&path, &limits).map_err(|error| error.with_place(path.display()));
                vec![self.values(files.into_iter().map(read))]
            }
        })
    }

    pub fn values(&self, values: impl Iterator<Item = Result<Value>> + Send + 'static) -> Input {
        let chunk = |value: Result<Value>| Ok(Chunk { len: 1, data: vec![value?].into(), ..Chunk::default() });
        Input::Values { name: self.name.clone(), chunks: Box::new(values.map(chunk)) }
    }
}

/// The one JSON value in a file.
pub fn document(path: &Path, limits: &Limits) -> Result<Value> {
    let read = || {
        let file = File::open(path)?;
        let len = file.metadata()?.len() as usize;
        let mut bytes = Vec::with_capacity(len.min(limits.value_bytes) + 1);
        file.take(limits.value_bytes as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = read().map_err(|error| cannot_read(path, error))?;
    limits.check_bytes(bytes.len())?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Value::from_json(&text, limits),
        _ => Err(Error::data("the file is not UTF-8 text")),
    }
}
