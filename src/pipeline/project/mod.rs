//! A project's folder and its files.

mod credentials;
mod parameters;
mod scaffold;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use parameters::flatten;

use super::{Extensions, Pipeline, System};
use crate::data::calendar;
use crate::{Error, Limits, Options, Registry, Result, Source, Span};

const SETTINGS: &str = "pipescript.toml";
pub(super) const CATALOG: &str = "config/catalog.toml";

/// A folder with a `pipescript.toml`.
#[derive(Clone)]
pub struct Project {
    root: PathBuf,
    settings: Settings,
    pub(super) catalog: toml::Table,
    pub(super) extensions: Extensions,
}

/// What `pipescript.toml` says.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    project: About,
    logging: Logging,
    celery: CelerySettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct About {
    timezone: Option<String>,
    /// The name, the version and the like, which are for people.
    #[serde(flatten)]
    rest: toml::Table,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Logging {
    level: LogLevel,
    show_progress: Option<bool>,
}

/// What `[celery]` says.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CelerySettings {
    /// The broker's URL.
    pub broker: Option<String>,
    /// The URL of the result backend, where that is not the broker.
    pub result_backend: Option<String>,
    timeout: Option<toml::Value>,
}

impl CelerySettings {
    /// How long a run waits while no worker answers.
    ///
    /// # Errors
    /// If the setting is no duration.
    pub fn timeout(&self) -> Result<Duration> {
        let timeout = self.timeout.as_ref().map_or(Ok(Duration::from_secs(30)), duration);
        timeout.map_err(|error| error.with_context(format_args!("{SETTINGS}, celery.timeout")))
    }
}

/// How much a run says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    /// Only why it failed.
    #[serde(alias = "ERROR", alias = "CRITICAL", alias = "critical")]
    Error,
    /// Also warnings, and how many items it set aside.
    #[serde(alias = "WARNING", alias = "WARN", alias = "warn")]
    Warning,
    /// Also the closing summary.
    #[default]
    #[serde(alias = "INFO", alias = "DEBUG", alias = "debug")]
    Info,
}

impl Settings {
    /// `[logging] level`.
    pub fn level(&self) -> LogLevel {
        self.logging.level
    }

    /// `[logging] show_progress`.
    pub fn show_progress(&self) -> bool {
        self.logging.show_progress.unwrap_or(true)
    }

    /// `[celery]`.
    pub fn celery(&self) -> &CelerySettings {
        &self.celery
    }
}

impl Project {
    /// The project that `folder` lies in, or else the one that the current folder lies in, if any.
    ///
    /// # Errors
    /// If `folder` is given and lies in none, or if the settings or the catalog cannot be read.
    pub fn find(folder: Option<&Path>) -> Result<Option<Self>> {
        let start = match folder {
            Some(folder) => Some(folder.canonicalize().map_err(|_| no_project(folder))?),
            None => std::env::current_dir().ok(),
        };
        match start.iter().flat_map(|start| start.ancestors()).find(|root| root.join(SETTINGS).is_file()) {
            Some(root) => Self::load(root).map(Some),
            None => folder.map_or(Ok(None), |folder| Err(no_project(folder))),
        }
    }

    /// The project that `folder` lies in.
    ///
    /// # Errors
    /// If there is none, or if its settings or its catalog cannot be read.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::find(Some(folder))?.ok_or_else(|| no_project(folder))
    }

    fn load(root: &Path) -> Result<Self> {
        let settings: Settings = read(root, SETTINGS)?;
        if let Some(key) = settings.project.rest.keys().find(|key| matches!(key.as_str(), "tz" | "time_zone" | "zone"))
        {
            return Err(Error::script(format_args!("{SETTINGS}: the setting `{key}` is spelled `timezone`")));
        }
        Ok(Self { root: root.into(), settings, catalog: read(root, CATALOG)?, extensions: Extensions::default() })
    }

    /// The same project with more datahandlers, transforms or Python.
    pub fn with_extensions(self, extensions: Extensions) -> Self {
        Self { extensions, ..self }
    }

    /// Its folder, which the paths in its files start from.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Its `pipescript.toml`.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The transforms, with those in its `transforms/`.
    ///
    /// # Errors
    /// If one of those files is wrong.
    pub fn registry(&self) -> Result<Registry> {
        let mut registry = self.extensions.registry.clone().unwrap_or_else(Registry::standard);
        let folder = self.root.join("transforms");
        if folder.is_dir() {
            registry.load(&folder)?;
        }
        Ok(registry)
    }

    /// Its time zone, and its parameters as variables.
    ///
    /// # Errors
    /// If the zone is unknown, or the parameters cannot be read.
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        if let Some(name) = &self.settings.project.timezone {
            options.zone = calendar::zone(name).map_err(|error| error.with_context(SETTINGS))?;
        }
        options.variables.set_all(&self.parameters()?);
        Ok(options)
    }

    /// The names of its pipelines, in order.
    pub fn pipeline_names(&self) -> Vec<String> {
        self.names("pipelines")
    }

    /// The names of its systems, in order.
    pub fn system_names(&self) -> Vec<String> {
        self.names("systems")
    }

    /// Reads `pipelines/NAME.toml`.
    ///
    /// # Errors
    /// If there is no such file, or it is no pipeline.
    pub fn pipeline(&self, name: &str) -> Result<Pipeline> {
        Ok(Pipeline { name: name.into(), ..self.named("pipeline", name)? })
    }

    /// Reads `systems/NAME.toml`.
    ///
    /// # Errors
    /// If there is no such file, or it is no system.
    pub fn system(&self, name: &str) -> Result<System> {
        Ok(System { name: name.into(), ..self.named("system", name)? })
    }

    /// Reads the pipelines of a system, in order.
    ///
    /// # Errors
    /// If it or one of them cannot be read.
    pub fn system_pipelines(&self, name: &str) -> Result<Vec<Pipeline>> {
        let pipelines: Result<_> = self.system(name)?.pipelines.iter().map(|name| self.pipeline(name)).collect();
        pipelines.map_err(|error| error.with_context(format_args!("system `{name}`")))
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let files = self.root.join(folder).read_dir().into_iter().flatten().flatten();
        let name = |file: std::fs::DirEntry| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned());
        let mut names: Vec<_> = files.filter_map(name).filter(|name| !name.starts_with('.')).collect();
        names.sort_unstable();
        names
    }

    fn named<T: DeserializeOwned>(&self, kind: &str, name: &str) -> Result<T> {
        let known = self.names(&format!("{kind}s"));
        if !known.iter().any(|known| known == name) {
            let error = Error::script(format_args!("there is no {kind} `{name}`"));
            let error = error.with_hint(format_args!("`pipescript registry {kind}s` lists them"));
            return Err(error.with_close_name(name, known));
        }
        read(&self.root, &format!("{kind}s/{name}.toml"))
    }
}

fn no_project(folder: &Path) -> Error {
    Error::script(format_args!("{} is not in a project: there is no {SETTINGS} in it or above it", folder.display()))
        .with_hint("make one with `pipescript new NAME`, or name one with --project")
}

/// The text of one of a project's files.
pub(super) fn text(root: &Path, name: &str) -> Result<String> {
    Ok(Source::read(&root.join(name), &Limits { script_bytes: Limits::default().value_bytes, ..Limits::default() })?
        .text
        .clone())
}

/// As [`text`], but a file that is not there is empty.
fn optional_text(root: &Path, name: &str) -> Result<String> {
    if root.join(name).exists() { text(root, name) } else { Ok(String::new()) }
}

fn read<T: DeserializeOwned>(root: &Path, name: &str) -> Result<T> {
    let text = optional_text(root, name)?;
    toml::from_str(&text).map_err(|error| {
        let plain = misread(error.message());
        match error.span() {
            Some(range) => plain.with_span(&Span { source: Source::new(name, text), range }),
            None => plain.with_context(name),
        }
    })
}

/// The error for serde's message, with a close name where that says "unknown field `a`, expected one of `b`, `c`".
pub(super) fn misread(message: &str) -> Error {
    let mut names = message.split('`').skip(1).step_by(2);
    match names.next().filter(|_| message.starts_with("unknown")) {
        Some(name) => Error::script(message.trim()).with_close_name(name, names),
        None => Error::script(message.trim().replace('\n', " ")),
    }
}

/// Seconds, or text such as `"10s"`.
pub(super) fn duration(value: &toml::Value) -> Result<Duration> {
    let seconds = match value {
        toml::Value::String(text) => Some(crate::data::Duration::parse(text)?.nanos()? as f64 / 1e9),
        other => other.as_float().or(other.as_integer().map(|seconds| seconds as f64)),
    };
    let seconds = seconds.filter(|seconds| *seconds > 0.0 && *seconds < 1e9).map(Duration::from_secs_f64);
    seconds.ok_or_else(|| Error::script(format_args!("expected a duration such as \"10s\", but got {value}")))
}

/// A table as data. Dates become text.
pub(super) fn object(table: &toml::Table) -> crate::data::Object {
    table.iter().map(|(key, value)| (key.as_str().into(), value.clone().into())).collect()
}
