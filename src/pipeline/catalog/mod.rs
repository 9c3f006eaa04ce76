//! The catalog: where each named piece of data lives, and how it is read and written.

mod command;
mod files;
mod handler;
mod input;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use command::Command;
pub use files::{Location, file_name, stem};
pub use handler::{Datahandler, Item, Items};
pub use input::{EntryInput, document};

use super::project::{self, CATALOG};
use super::rows::joined_key;
use super::{Project, template};
use crate::data::Text;
use crate::engine::Schema;
use crate::formats::Format;
use crate::formats::read::ReadOptions;
use crate::formats::write::WriteOptions;
use crate::{Error, Options, Result, Value};

/// An entry, with the run's variables filled in.
pub struct Entry {
    pub name: String,
    pub store: Store,
    pub keys: Vec<Text>,
    pub partitioned: bool,
    pub schema: Option<Schema>,
    pub read: ReadOptions,
    pub write: WriteOptions,
    /// The variables that it names.
    pub variables: Vec<String>,
}

pub enum Store {
    /// `json_multi`: a JSON file for each item.
    Documents(Location),
    /// Files in one of the formats.
    Files(Location),
    /// Standard input or output.
    Standard,
    Command(Command),
    Handler(Arc<dyn Datahandler>),
}

/// The keys of an entry, apart from the options of the formats.
#[derive(Deserialize)]
struct Table {
    r#type: String,
    path: Option<String>,
    #[serde(default)]
    keys: Vec<String>,
    #[serde(default)]
    partitioned: bool,
    #[serde(default)]
    optional: bool,
    mode: Option<Mode>,
    schema: Option<toml::Value>,
    modified_since: Option<toml::Value>,
    modified_until: Option<toml::Value>,
    tz: Option<String>,
    #[serde(default)]
    read: Vec<String>,
    #[serde(default)]
    write: Vec<String>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Replace,
    Append,
}

const KEYS: &str = "type description path keys partitioned optional mode schema modified_since modified_until tz read \
    write records timestamp notimestamp time_format time_unit delimiter no_header skip_rows text encoding skip_bad \
    rejects merge compression values minify time_out raw_text headers";

/// What `pipescript catalog list` shows of an entry.
#[derive(Clone, Debug)]
pub struct Listing {
    /// Its name.
    pub name: String,
    /// Its `type`.
    pub kind: String,
    /// Its `path`, as written.
    pub path: String,
}

impl Project {
    /// The names of the catalog's entries.
    pub fn entry_names(&self) -> Vec<&str> {
        self.catalog.keys().map(String::as_str).collect()
    }

    /// The catalog's entries, as written.
    pub fn listings(&self) -> Vec<Listing> {
        let listing = |(name, table): (&String, &toml::Value)| {
            let text = |key| table.get(key).and_then(toml::Value::as_str).unwrap_or_default().to_owned();
            Listing { name: name.clone(), kind: text("type"), path: text("path") }
        };
        self.catalog.iter().map(listing).collect()
    }

    pub(super) fn entry(&self, name: &str, options: &Options) -> Result<Option<Entry>> {
        let Some(table) = self.catalog.get(name) else { return Ok(None) };
        let entry = table.as_table().ok_or_else(|| Error::script("an entry is a table, such as [name]"));
        let entry = entry.and_then(|table| Entry::new(name, table, self, options));
        entry.map(Some).map_err(|error| error.with_context(format_args!("entry `{name}` of {CATALOG}")))
    }
}

impl Entry {
    fn new(name: &str, written: &toml::Table, project: &Project, options: &Options) -> Result<Self> {
        let path = written.get("path").and_then(toml::Value::as_str);
        let kind =
            written.get("type").and_then(toml::Value::as_str).ok_or_else(|| Error::script("it has no `type`"))?;
        let custom = !BUILT_IN.contains(&kind) && kind.parse::<Format>().is_err();
        // A datahandler gives its own meaning to all other keys.
        let mut known = written.clone();
        known.retain(|key, _| !custom || ["type", "keys", "schema"].contains(&key));
        if let Some(text @ toml::Value::String(_)) = known.get_mut("text") {
            *text = vec![text.clone()].into();
        }
        let table: Table = decode(&known)?;
        // Canonada lets an entry have any key.
        if let Some(key) = known.keys().find(|key| !KEYS.split_whitespace().any(|known| known == *key))
            && !kind.starts_with("canonada.")
        {
            return Err(
                Error::script(format_args!("unknown key `{key}`")).with_close_name(key, KEYS.split_whitespace())
            );
        }
        let (read, write) = table.format_options(&known, project, options)?;
        let store = match kind {
            _ if custom => Store::Handler(handler(name, kind, written, project, options)?),
            "command" => Store::Command(Command::new(&table.read, &table.write, project, options)?),
            "json_multi" | "canonada.json_multi" => Store::Documents(table.location(project, options, "*.json")?),
            _ if path == Some("-") => Store::Standard,
            _ => {
                let files = format!("*.{}", write.format.unwrap_or(Format::Json));
                Store::Files(table.location(project, options, &files)?)
            }
        };
        let times =
            [&table.modified_since, &table.modified_until].into_iter().flatten().filter_map(|time| time.as_str());
        let texts = path.into_iter().chain(times).chain(table.read.iter().chain(&table.write).map(String::as_str));
        Ok(Self {
            name: name.into(),
            keys: table.keys.iter().map(|key| key.as_str().into()).collect(),
            partitioned: table.partitioned && matches!(store, Store::Documents(_) | Store::Files(_)),
            schema: table.schema.as_ref().map(|schema| load_schema(schema, project)).transpose()?,
            variables: texts.flat_map(template::variables).map(String::from).collect(),
            store,
            read,
            write,
        })
    }

    /// The values of `keys` in an item, as one text.
    pub fn key_of(&self, item: &Value) -> Result<Text> {
        let part = |name: &Text| {
            let nested = || name.split('.').try_fold(item, |value, part| value.field(&part.into())).ok();
            let value = Some(item.field(name)?).filter(|value| !value.is_null()).or_else(nested);
            value
                .filter(|value| !value.is_null())
                .ok_or_else(|| Error::data(format_args!("the key `{name}` is missing")))
        };
        match &self.keys[..] {
            [name] => Ok(part(name)?.to_key().into_owned()),
            names => Ok(joined_key(names.iter().map(part).collect::<Result<Vec<_>>>()?.into_iter())),
        }
    }

    pub fn check_schema(&self, item: &Value) -> Result<()> {
        self.schema.as_ref().map_or(Ok(()), |schema| schema.validate(item, &self.name))
    }

    /// Whether its items have keys other than their row numbers.
    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty() || matches!(self.store, Store::Documents(_) | Store::Handler(_))
    }

    /// The files that it stands for now.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let files = self.location().map_or(Ok(Vec::new()), Location::files);
        files.map_err(|error| error.with_context(format_args!("entry `{}`", self.name)))
    }

    /// For an output of many files: their folder, and their name with a `*` for what tells them apart.
    pub fn folder(&self) -> Result<Option<(&Path, String)>> {
        let Some(location) = self.location() else { return Ok(None) };
        let is_folder = self.partitioned && location.path.extension().is_none();
        let folder = location.folder(is_folder || matches!(self.store, Store::Documents(_)));
        folder.map_err(|error| error.with_context(format_args!("entry `{}`", self.name)))
    }

    pub fn location(&self) -> Option<&Location> {
        if let Store::Documents(location) | Store::Files(location) = &self.store { Some(location) } else { None }
    }
}

const BUILT_IN: [&str; 5] = ["json_multi", "csv_rows", "command", "canonada.json_multi", "canonada.csv_rows"];

impl Table {
    fn format_options(
        &self,
        table: &toml::Table,
        project: &Project,
        options: &Options,
    ) -> Result<(ReadOptions, WriteOptions)> {
        let (mut read, mut write): (ReadOptions, WriteOptions) = (decode(table)?, decode(table)?);
        let format = match self.r#type.trim_start_matches("canonada.") {
            "csv_rows" => Format::Csv,
            name => name.parse().unwrap_or(Format::Jsonl),
        };
        let data_alone = self.r#type.ends_with("csv_rows") || self.r#type.ends_with("json_multi");
        (read.format, write.format) = (Some(format), Some(format));
        read.zone = self.tz.as_deref().map_or(Ok(options.zone.clone()), crate::data::calendar::zone)?;
        read.limits = options.limits;
        read.records |= data_alone;
        if self.partitioned && read.rejects.is_some() {
            let error = Error::script("partitions cannot share a `rejects` file");
            return Err(error.with_hint("make the pipeline `error_tolerant` instead"));
        }
        read.rejects = read.rejects.map(|path| project.root().join(path));
        write.zone = read.zone.clone();
        write.values |= data_alone || !write.headers.is_empty() && !write.headers.iter().any(|name| name == "t");
        write.append = self.mode == Some(Mode::Append);
        Ok((read, write))
    }

    fn location(&self, project: &Project, options: &Options, files: &str) -> Result<Location> {
        let path =
            self.path.as_deref().filter(|path| !path.is_empty()).ok_or_else(|| Error::script("it has no `path`"))?;
        let time = |key: &str, time: &Option<toml::Value>| {
            let read = |time: &toml::Value| {
                let text =
                    time.as_str().map_or(Ok(time.to_string()), |text| template::fill(text, options, str::to_owned))?;
                template::time(&text.into(), options)
            };
            time.as_ref()
                .map(read)
                .transpose()
                .map_err(|error| Error::script(format_args!("{key}: {}", error.message())))
        };
        let modified = (time("modified_since", &self.modified_since)?, time("modified_until", &self.modified_until)?);
        Location::new(project.root(), path, options, files, modified, self.optional)
    }
}

fn decode<T: DeserializeOwned>(table: &toml::Table) -> Result<T> {
    table.clone().try_into().map_err(|error: toml::de::Error| project::misread(&error.to_string()))
}

/// A JSON Schema, in a file or in place.
fn load_schema(schema: &toml::Value, project: &Project) -> Result<Schema> {
    let json = match schema {
        toml::Value::String(path) => serde_json::from_str(&project::text(project.root(), path)?)
            .map_err(|error| Error::script(format_args!("{path} is not JSON: {error}")))?,
        table => serde_json::to_value(table).map_err(Error::script)?,
    };
    Schema::new(json)
}

fn handler(
    name: &str,
    kind: &str,
    table: &toml::Table,
    project: &Project,
    options: &Options,
) -> Result<Arc<dyn Datahandler>> {
    let mut entry = project::object(table);
    if let Some(path) = table.get("path").and_then(toml::Value::as_str) {
        let path = template::fill_known(path, options)?;
        let path = if path.contains("://") { path } else { project.root().join(path).display().to_string() };
        entry = entry.with(&"path".into(), path.into());
    }
    let extensions = &project.extensions;
    if let Some(make) = extensions.datahandlers.get(kind) {
        return make(name, &entry);
    }
    let found = match &extensions.host {
        Some(host) => host.datahandler(project, kind, name, &entry)?,
        None if kind.contains(':') => extensions.host("a Python datahandler").map(|_| None)?,
        None => None,
    };
    found.ok_or_else(|| {
        let known = BUILT_IN.into_iter().chain(Format::ALL.map(Format::name));
        Error::script(format_args!("there is no type `{kind}`"))
            .with_hint("a datahandler in Python needs the Python package, and a type such as \"module:Class\"")
            .with_close_name(kind, known.map(String::from).chain(extensions.datahandlers.keys().cloned()))
    })
}
