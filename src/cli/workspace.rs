//! What scripts are compiled and run in: the project, if there is one, and the options on top of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::options::{ReadArgs, ScriptArgs};
use super::{Context, terminal};
use crate::data::{Needs, calendar};
use crate::formats::Format;
use crate::formats::read::{self, Input, ReadOptions, Reader};
use crate::pipeline::{EntryInput, Project};
use crate::{Error, ErrorKind, Limits, Options, Registry, Result, Script, Source, Stream};

pub(super) struct Workspace {
    pub project: Option<Project>,
    pub registry: Registry,
    pub options: Options,
}

/// Files, and how to read them.
#[derive(Clone)]
pub(super) struct Files {
    pub paths: Vec<PathBuf>,
    pub options: ReadOptions,
    /// The catalog entry that they are, which need not be plain files.
    entry: Option<EntryInput>,
}

impl Files {
    pub fn open(&self) -> Result<Reader> {
        let files = || Ok(self.paths.iter().cloned().map(Input::Path).collect());
        Reader::open(self.entry.as_ref().map_or_else(files, EntryInput::inputs)?, &self.options)
    }

    /// Whether a second reading gives the same data, as that of a pipe does not.
    pub fn can_be_read_again(&self) -> bool {
        self.entry.as_ref().is_none_or(EntryInput::is_stored) && self.paths.iter().all(|path| path.is_file())
    }

    fn has_times(&self) -> bool {
        let starts_well = |reader: Reader| reader.batches(&Needs::all()).next().is_none_or(|batch| batch.is_ok());
        self.open().is_ok_and(|reader| reader.found().timed && starts_well(reader))
    }

    fn stream(self) -> Result<Stream> {
        if let ([path], None) = (&self.paths[..], &self.entry) {
            return read::stream(path, &self.options);
        }
        Ok(Stream::new(self.open()?.found().timed, move || Ok(Box::new(self.open()?.batches(&Needs::all())))))
    }
}

impl Workspace {
    pub fn new(context: &Context, args: &ScriptArgs) -> Result<Self> {
        let project = context.find_project()?;
        let (mut registry, mut options) = match &project {
            Some(project) => (project.registry()?, project.options()?),
            None => (Registry::standard(), Options::default()),
        };
        args.lib.iter().try_for_each(|path| registry.load(path))?;
        if let Some(name) = &args.tz {
            options.zone = calendar::zone(name)?;
        }
        options.seed = args.seed.or(options.seed);
        options.variables.extend(&args.variables.variables(&options.zone)?);
        Ok(Self { project, registry, options })
    }

    /// The files that `names` stand for. A name that is no file may be an entry of the project's catalog.
    pub fn files(&self, names: &[PathBuf], args: &ReadArgs) -> Result<Files> {
        let mut each = names.iter().map(|name| self.file_or_entry(name));
        let mut files = each.next().ok_or_else(|| Error::script("no input is given"))??;
        for (next, name) in each.zip(&names[1..]) {
            let next = next?;
            if next.options != files.options || next.entry.is_some() || files.entry.is_some() {
                let (first, name) = (names[0].display(), name.display());
                let error =
                    Error::script(format_args!("the catalog has `{first}` and `{name}` read in different ways"));
                return Err(error.with_hint("name their files instead, or join them in a pipeline"));
            }
            files.paths.extend(next.paths);
        }
        Ok(Files { options: args.over(files.options), ..files })
    }

    fn file_or_entry(&self, name: &Path) -> Result<Files> {
        if let (Some(project), Some(word)) = (&self.project, name.to_str().filter(|_| !name.is_file())) {
            if let Some(entry) = project.input(word, &self.options)? {
                let (paths, mut options) = (entry.paths().to_vec(), entry.options().clone());
                // A format that the extensions give anyway need not keep the entry from being read with others.
                let is_implied = paths.iter().all(|path| Format::from_path(path) == options.format);
                options.format.take_if(|_| entry.is_plain() && is_implied);
                return Ok(Files { paths, options, entry: (!entry.is_plain()).then_some(entry) });
            }
            if word != "-" && !name.exists() {
                let missing = Error::new(ErrorKind::Io, format_args!("there is no file or catalog entry `{word}`"));
                return Err(missing.with_close_name(word, project.entry_names()));
            }
        }
        let options = ReadOptions { zone: self.options.zone.clone(), ..ReadOptions::default() };
        Ok(Files { paths: vec![name.into()], options, entry: None })
    }

    /// Makes each file a side stream of that name. It borrows from the options of the main input only if it must, as
    /// the two often come from different places.
    pub fn add_streams(&mut self, streams: &[(String, String)], main: &ReadArgs) -> Result<()> {
        for (name, file) in streams {
            let mut files = self.files(&[file.into()], &ReadArgs::default())?;
            if let Some(args) = main.for_times().filter(|_| files.can_be_read_again() && !files.has_times()) {
                files = Some(self.files(&[file.into()], &args)?).filter(Files::has_times).unwrap_or(files);
            }
            self.options.streams.insert(name.clone(), files.stream()?);
        }
        Ok(())
    }

    pub fn compile(&self, source: &Arc<Source>) -> Result<Script> {
        Script::compile_with(source, &self.registry, &self.options)
    }
}

/// The script that an argument stands for: a path if it ends in `.ps`, and otherwise itself.
pub(super) fn script_source(argument: &str) -> Result<Arc<Source>> {
    // `.ps`, `1+.ps` and `if .a.ps` read a field.
    let in_path = |c: char| c.is_alphanumeric() || "._-/".contains(c);
    let last_word = argument.rsplit(|c: char| !in_path(c)).next().unwrap_or_default();
    let is_field = last_word.starts_with('.') && !last_word.contains('/');
    let is_path = argument.to_ascii_lowercase().ends_with(".ps") && (!is_field || Path::new(argument).is_file());
    if is_path { Source::read(Path::new(argument), &Limits::default()) } else { Ok(Source::new("script", argument)) }
}

/// Prints the script's warnings, and one for each variable that is set in vain, as that is usually a misspelling.
pub(super) fn warn_about(script: &Script, args: &ScriptArgs) {
    script.warnings().iter().for_each(terminal::warn);
    for (name, _) in args.variables.named() {
        let overlaps = |known: &str| known.split('.').zip(name.split('.')).all(|(a, b)| a == b);
        if !script.variables().iter().any(|known| overlaps(known)) {
            let unused = Error::script(format_args!("the script has no variable `@{name}`"));
            terminal::warn(unused.with_close_name(name, script.variables()));
        }
    }
}
