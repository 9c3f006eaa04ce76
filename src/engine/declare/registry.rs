//! The transforms that scripts can call.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::Transform;
use crate::syntax::{self, Def, Let};
use crate::{Error, ErrorKind, Limits, Result, Source};

type Layer = IndexMap<Cow<'static, str>, Transform, RandomState>;

/// A set of transforms. Start from [`Registry::standard`]; what is added hides built-ins of the same name from
/// scripts, but not from other built-ins. Cloning is cheap.
#[derive(Clone, Default)]
pub struct Registry {
    standard: Arc<Layer>,
    added: Arc<Layer>,
    /// The defaults that libraries declare.
    pub(crate) lets: Vec<Arc<Let>>,
}

impl Registry {
    /// Adds a transform, in place of any of the same name.
    ///
    /// # Errors
    /// If no script could spell its name, or one of its schemas is invalid.
    pub fn register(&mut self, transform: Transform) -> Result<()> {
        if let Some(fault) = &transform.fault {
            return Err(fault.clone().with_context(format_args!("`{}`", transform.name)));
        }
        if !syntax::is_name(&transform.name) {
            return Err(Error::script(format_args!("`{}` cannot be the name of a transform", transform.name)));
        }
        Arc::make_mut(&mut self.added).insert(transform.name.clone(), transform);
        Ok(())
    }

    /// Adds the `def`s and `let`s of a script. Whatever it would run is left out.
    ///
    /// # Errors
    /// If it does not parse, defines a name twice, or has an invalid schema. Nothing is added then.
    pub fn define(&mut self, source: &Arc<Source>) -> Result<()> {
        let program = syntax::parse(source, &Limits::default())?;
        let defined = self.prepare(program.defs)?;
        Arc::make_mut(&mut self.added).extend(defined);
        self.lets.retain(|old| program.lets.iter().all(|new| new.name.text != old.name.text));
        self.lets.extend(program.lets.into_iter().map(Arc::new));
        Ok(())
    }

    /// [`Registry::define`] for a file, or for each `.ps` file in a folder and below it, in the order of their names.
    ///
    /// # Errors
    /// If a file cannot be read or defined.
    pub fn load(&mut self, path: &Path) -> Result<()> {
        if !path.is_dir() {
            return self.define(&Source::read(path, &Limits::default())?);
        }
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(|error| unreadable(path, error))?;
        paths.retain(|path| path.extension().is_some_and(|end| end == "ps") || path.is_dir() && !path.is_symlink());
        paths.sort();
        paths.iter().try_for_each(|path| self.load(path))
    }

    /// The transform that scripts get for `name`.
    pub fn get(&self, name: &str) -> Option<&Transform> {
        self.added(name).or_else(|| self.built_in(name))
    }

    /// All that scripts can call: the built-ins by family, then what was added.
    pub fn transforms(&self) -> impl Iterator<Item = &Transform> {
        self.standard.values().filter(|transform| self.added(&transform.name).is_none()).chain(self.added.values())
    }

    pub(crate) fn built_in(&self, name: &str) -> Option<&Transform> {
        self.standard.get(name)
    }

    pub(crate) fn added(&self, name: &str) -> Option<&Transform> {
        self.added.get(name)
    }

    pub(crate) fn add_built_ins(&mut self, family: &'static str, transforms: impl IntoIterator<Item = Transform>) {
        let entry = |transform: Transform| (transform.name.clone(), Transform { family, ..transform });
        Arc::make_mut(&mut self.standard).extend(transforms.into_iter().map(entry));
    }

    /// The transforms that `defs` declare.
    pub(crate) fn prepare(&self, defs: Vec<Def>) -> Result<Layer> {
        let mut layer = Layer::default();
        for def in defs {
            if layer.contains_key(def.name.text.as_str()) {
                let error = Error::script(format_args!("`{}` is defined twice", def.name.text));
                return Err(error.with_span(&def.name.span));
            }
            let transform = Transform::defined(def, &|name| layer.get(name).or_else(|| self.get(name)))?;
            layer.insert(transform.name.clone(), transform);
        }
        Ok(layer)
    }
}

impl Source {
    /// The script in a file: UTF-8, or what its byte order mark says.
    ///
    /// # Errors
    /// A script error if it cannot be read.
    pub fn read(path: &Path, limits: &Limits) -> Result<Arc<Self>> {
        let mut text = String::new();
        let decoded = std::fs::File::open(path).and_then(|file| {
            // Enough for the parser to see that it is too long, without reading a huge file.
            let enough = file.take(limits.script_bytes.saturating_mul(4) as u64);
            let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
            decoder.utf8_passthru(true).strip_bom(true).build(enough).read_to_string(&mut text)
        });
        decoded.map_err(|error| unreadable(path, error))?;
        Ok(Self::new(path.display().to_string(), text))
    }

    /// [`Source::read`] for a file that is no script, and so may be as large as a value.
    pub(crate) fn read_data(path: &Path) -> Result<Arc<Self>> {
        Self::read(path, &Limits { script_bytes: Limits::default().value_bytes, ..Limits::default() })
    }
}

fn unreadable(path: &Path, error: std::io::Error) -> Error {
    Error::io(format_args!("cannot read {}", path.display()), error).with_kind(ErrorKind::Script)
}
