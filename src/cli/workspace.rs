//! What scripts are compiled and run in: the project, if there is one, and the options on top of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::options::{ReadArgs, ScriptArgs};
use super::{Context, terminal};
use crate::data::{Needs, calendar};
use crate::formats::read::{self, Input, ReadOptions, Reader};
use crate::pipeline::{EntryInput, Project};
use crate::{Error, Limits, Options, Registry, Result, Script, Source, Stream};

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
        let options = ReadOptions { zone: self.options.zone.clone(), ..ReadOptions::default() };
        let mut files = Files { paths: Vec::new(), options, entry: None };
        for name in names {
            let entry = match (&self.project, name.to_str()) {
                (Some(project), Some(entry)) if !name.is_file() => project.input(entry, &self.options)?,
                _ => None,
            };
            let Some(entry) = entry else {
                files.paths.push(name.clone());
                continue;
            };
            files.paths.extend_from_slice(entry.paths());
            files.options = entry.options().clone();
            if !entry.is_plain() && names.len() > 1 {
                return Err(Error::script(format_args!("the entry `{}` can only be read by itself", name.display())));
            }
            files.entry = (!entry.is_plain()).then_some(entry);
        }
        files.options = args.over(files.options);
        Ok(files)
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
    // `.ps` and `if .ps` read a field.
    let is_field =
        argument.strip_suffix(".ps").is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '(', '$', ':']));
    let is_path = argument.to_ascii_lowercase().ends_with(".ps") && (!is_field || Path::new(argument).is_file());
    if is_path { Source::read(Path::new(argument), &Limits::default()) } else { Ok(Source::new("script", argument)) }
}

/// The text of a file that is no script, and so may be as large as a value.
pub(super) fn read_text(path: &Path) -> Result<Arc<Source>> {
    Source::read(path, &Limits { script_bytes: Limits::default().value_bytes, ..Limits::default() })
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
