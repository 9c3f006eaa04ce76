//! `config/parameters.toml`, read and edited.

use std::io::Write;

use toml_edit::{DocumentMut, Item, TableLike};

use super::{Project, object, optional_text, read};
use crate::data::Object;
use crate::formats::write::StagedFile;
use crate::pipeline::stage::{Stage, cannot_write};
use crate::{Error, Result, Value, Variables};

const PARAMETERS: &str = "config/parameters.toml";
/// Marks a line to leave out. A key owns the comments above it, so removing the key would remove them.
const REMOVED: &str = "pipescript: this parameter is being removed";

impl Project {
    /// Its parameters, nested as they are written.
    ///
    /// # Errors
    /// If their file is not TOML.
    pub fn parameters(&self) -> Result<Object> {
        Ok(object(&read(&self.root, PARAMETERS)?))
    }

    /// Its parameters by their dotted names.
    ///
    /// # Errors
    /// If their file is not TOML.
    pub fn flat_parameters(&self) -> Result<Vec<(String, Value)>> {
        Ok(flatten(&self.parameters()?))
    }

    /// Sets a parameter from text, which takes the type of its old value, as with `--var`. Comments stay.
    ///
    /// # Errors
    /// If the text does not fit that type, or the file cannot be read or written.
    pub fn set_parameter(&self, name: &str, text: &str) -> Result<()> {
        self.edit(name, |table, key| {
            let mut variables = Variables::default();
            variables.set_all(&self.parameters()?);
            variables.set_text(name, text);
            let mut new = to_toml(&variables.get(name)?.unwrap_or_default())?;
            match table.get_mut(key) {
                Some(Item::Value(old)) => {
                    if old.is_datetime() {
                        new = text.parse::<toml_edit::Datetime>().map_or(new, Into::into);
                    }
                    *new.decor_mut() = old.decor().clone();
                    *old = new;
                }
                _ => drop(table.insert(key, Item::Value(new))),
            }
            Ok(())
        })
    }

    /// Removes a parameter. The comments above it stay, as they may be about more than it.
    ///
    /// # Errors
    /// If there is no such parameter, or the file cannot be read or written.
    pub fn unset_parameter(&self, name: &str) -> Result<()> {
        let known = self.flat_parameters()?;
        self.edit(name, |table, key| {
            let unknown = || {
                let error = Error::script(format_args!("there is no parameter `{name}`"));
                error.with_close_name(name, known.iter().map(|(name, _)| name))
            };
            let above = table.key(key).ok_or_else(unknown)?.leaf_decor().prefix().and_then(|text| text.as_str());
            match (above.is_some_and(|text| text.contains('#')), table.get_mut(key)) {
                (true, Some(Item::Value(value))) => *value = REMOVED.into(),
                _ => drop(table.remove(key)),
            }
            Ok(())
        })
    }

    /// Changes the table that holds the dotted `name`, making it if need be.
    fn edit(&self, name: &str, change: impl FnOnce(&mut dyn TableLike, &str) -> Result<()>) -> Result<()> {
        if name.split('.').any(str::is_empty) {
            return Err(Error::script(format_args!("`{name}` is not a variable's name")));
        }
        let path = self.root.join(PARAMETERS);
        let _only_editor = Stage::claim(&path)?;
        self.parameters()?;
        let mut document: DocumentMut = optional_text(&self.root, PARAMETERS)?.parse().map_err(Error::script)?;
        let mut parents: Vec<_> = name.split('.').collect();
        let key = parents.pop().unwrap_or(name);
        let mut table: &mut dyn TableLike = document.as_table_mut();
        for parent in parents {
            let mut empty = toml_edit::Table::new();
            empty.set_implicit(true);
            let next = table.entry(parent).or_insert(Item::Table(empty)).as_table_like_mut();
            table = next.ok_or_else(|| Error::script(format_args!("the parameter `{parent}` is not a table")))?;
        }
        change(table, key)?;
        let mut file = StagedFile::create(&path)?;
        let text: String = document.to_string().split_inclusive('\n').filter(|line| !line.contains(REMOVED)).collect();
        file.write_all(text.as_bytes()).map_err(|error| cannot_write(&path, error))?;
        file.close().commit()
    }
}

/// The values in nested tables, by their dotted names.
pub fn flatten(table: &Object) -> Vec<(String, Value)> {
    let leaves = |(name, value): (&crate::data::Text, &Value)| match value {
        Value::Object(inner) if !inner.keys().is_empty() => {
            flatten(inner).into_iter().map(|(key, value)| (format!("{name}.{key}"), value)).collect()
        }
        _ => vec![(name.to_string(), value.clone())],
    };
    table.iter().flat_map(leaves).collect()
}

fn to_toml(value: &Value) -> Result<toml_edit::Value> {
    Ok(match value.plain() {
        Value::Bool(truth) => (*truth).into(),
        Value::Int(int) => (*int).into(),
        Value::Float(float) => (*float).into(),
        Value::Text(text) => text.as_str().into(),
        Value::Array(values) => values.iter().map(to_toml).collect::<Result<_>>()?,
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| Ok((key.as_str(), to_toml(value)?))).collect::<Result<_>>()?
        }
        _ => return Err(Error::script("TOML has no `null`").with_hint("remove the parameter with `var unset`")),
    })
}
