//! An entry that a run writes.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use glob::Pattern;

use super::event::Event;
use super::spool::Spool;
use crate::data::Text;
use crate::formats::read::Found;
use crate::formats::write::{Passage, Sink, Target, WriteOptions, Writer};
use crate::pipeline::Item;
use crate::pipeline::catalog::{Entry, Store, file_name};
use crate::pipeline::rows::{End, Mark, Rows, shown};
use crate::pipeline::stage::{Stage, StagedFolder, cannot_write, link};
use crate::{Error, Result};

pub struct Output {
    pub entry: Arc<Entry>,
    /// The file being written. It is started with its first item, which shows whether there are times.
    writer: Option<Writer>,
    /// For a datahandler, which gets nothing until the run has succeeded.
    spool: Option<Spool>,
    destination: Destination,
    keys: HashSet<Text>,
    threads: usize,
}

enum Destination {
    File(Stage),
    /// With the name of its files, in which `*` stands for an item's key or a partition's name.
    Folder(StagedFolder, String),
    /// Standard output, or a device: what is written is gone.
    Unstaged(Option<PathBuf>),
}

impl Output {
    /// Takes the entry's lock. `state` is the folder for that of an entry that has no path.
    pub fn claim(entry: &Arc<Entry>, state: &Path, threads: usize) -> Result<Self> {
        let is_device = |path: &Path| path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir());
        let destination = match (entry.folder()?, &entry.store) {
            (Some((folder, name)), _) => {
                let data = Pattern::new(&Pattern::escape(&name).replace("[*]", "*"))
                    .map_err(|error| Error::script(error.msg))?;
                Destination::Folder(StagedFolder::claim(folder, data, entry.write.append)?, name)
            }
            (_, Store::Standard) => Destination::Unstaged(None),
            (_, Store::Files(file)) if is_device(&file.path) => Destination::Unstaged(Some(file.path.clone())),
            (_, Store::Files(file)) => {
                let stage = Stage::claim(&file.path)?;
                stage.start_file()?;
                Destination::File(stage)
            }
            _ => Destination::File(Stage::claim(&state.join(file_name(&entry.name)))?),
        };
        let spool = matches!(entry.store, Store::Handler(_)).then(Spool::temporary).transpose()?;
        Ok(Self { entry: entry.clone(), writer: None, spool, destination, keys: HashSet::default(), threads })
    }

    /// Whether all of it goes through one [`Output::writer`], unchecked.
    pub fn is_plain(&self) -> bool {
        self.spool.is_none() && !matches!(self.destination, Destination::Folder(..))
    }

    /// `live` passes the rows on at once.
    pub fn write(&mut self, rows: Rows, live: bool) -> Result<()> {
        self.try_write(rows, live).map_err(|error| error.with_context(format_args!("entry `{}`", self.entry.name)))
    }

    fn try_write(&mut self, mut rows: Rows, live: bool) -> Result<()> {
        if let (Store::Documents(_), Destination::Folder(folder, name)) = (&self.entry.store, &mut self.destination) {
            return rows.iter().try_for_each(|(tag, _, json)| {
                let path = add(folder, name, &tag.name)?;
                let written = File::create_new(&path).and_then(|mut file| file.write_all(json.to_key().as_bytes()));
                written
                    .map_err(|error| cannot_write(&folder.stage().target().join(name.replace('*', &tag.name)), error))
            });
        }
        let mut keyed = rows.tags.iter().filter(|tag| !tag.numbered && !self.entry.keys.is_empty());
        if let Some(tag) = keyed.find(|tag| !self.keys.insert(tag.name.clone())) {
            return Err(repeated(&tag.name));
        }
        if let Some(spool) = &mut self.spool {
            return spool.push(&Event::Rows(0, rows));
        }
        let is_folder = matches!(self.destination, Destination::Folder(..));
        let file_ends =
            rows.mark.end == if is_folder && !rows.mark.partition.is_empty() { End::Partition } else { End::Stream };
        let is_first_file = !is_folder || !rows.mark.partition.is_empty();
        if !rows.is_empty() || file_ends && is_first_file {
            rows.batch.stamps.iter_mut().for_each(|stamp| stamp.origin = Default::default());
            let writer = self.writer(&rows.mark)?;
            writer.write(rows.batch)?;
            if live {
                writer.flush()?;
            }
        }
        self.writer.take_if(|_| file_ends && is_folder).map_or(Ok(()), Writer::finish)
    }

    /// The options for a stream like this.
    pub fn options(&self, mark: &Mark) -> WriteOptions {
        let (mut options, mut found) = (self.entry.write.clone(), Found::default());
        (found.timed, found.time_fields) = (mark.timed, mark.time_fields.clone());
        options.fit_table(&found, &Passage { kept: mark.fields.clone(), ..Passage::default() });
        options.threads = Some(self.threads);
        options
    }

    pub fn writer(&mut self, mark: &Mark) -> Result<&Writer> {
        if let Some(writer) = self.writer.take() {
            return Ok(self.writer.insert(writer));
        }
        let target = match &mut self.destination {
            Destination::File(stage) => Target::File(stage.staged().into()),
            Destination::Unstaged(path) => path.clone().map_or(Target::Stdout, Target::File),
            Destination::Folder(folder, name) => {
                let part = file_name(if mark.partition.is_empty() { &self.entry.name } else { &mark.partition });
                let (old, new) = (folder.stage().target().join(name.replace('*', &part)), add(folder, name, &part)?);
                if self.entry.write.append && old.exists() {
                    link(&old, &new).map_err(|error| cannot_write(&old, error))?;
                }
                Target::File(new)
            }
        };
        let writer = Writer::create(target, &self.options(mark))?;
        Ok(self.writer.insert(writer))
    }

    /// Completes what is staged.
    pub fn close(&mut self) -> Result<()> {
        self.writer.take().map_or(Ok(()), Writer::finish)
    }

    /// The files that the entry will have, for a later pass to read.
    pub fn staged_files(&self) -> Result<Vec<PathBuf>> {
        match &self.destination {
            Destination::File(stage) => Ok(vec![stage.staged().into()]),
            Destination::Folder(folder, _) => folder.data_files(),
            _ => Err(Error::script(format_args!("`{}` is no file, so it cannot be read back", self.entry.name))),
        }
    }

    /// Hands the items to a command or a datahandler.
    pub fn deliver(&mut self) -> Result<()> {
        let delivered = match (&self.entry.store, &self.destination, self.spool.take()) {
            (Store::Command(command), Destination::File(stage), _) => command.deliver(stage.staged()),
            (Store::Handler(handler), _, Some(spool)) => {
                let items = |rows: Result<Rows>| match rows {
                    Ok(rows) => {
                        rows.iter().map(|(tag, _, data)| Ok(Item { key: shown(&tag.key()).into(), data })).collect()
                    }
                    Err(error) => vec![Err(error)],
                };
                handler.write(Box::new(spool.replay()?.rows().flat_map(items)))
            }
            _ => Ok(()),
        };
        delivered.map_err(|error| error.with_context(format_args!("entry `{}`", self.entry.name)))
    }

    /// How deep its path is. A folder is replaced after what lies in it, which it then carries over.
    pub fn depth(&self) -> usize {
        match &self.destination {
            Destination::File(stage) => stage.target().components().count(),
            Destination::Folder(folder, _) => folder.stage().target().components().count(),
            Destination::Unstaged(_) => 0,
        }
    }

    pub fn commit(self) -> Result<()> {
        match self.destination {
            Destination::File(stage) if self.entry.location().is_some() => stage.commit_file(),
            Destination::Folder(folder, _) => folder.commit(),
            _ => Ok(()),
        }
    }
}

fn add(folder: &mut StagedFolder, name: &str, part: &str) -> Result<PathBuf> {
    let name = name.replace('*', part);
    folder.add(&name).ok_or_else(|| Error::data(format_args!("two items would be written to the file {name}")))
}

pub fn repeated(key: &str) -> Error {
    Error::data(format_args!("two items have the key `{}`", shown(key)))
}
