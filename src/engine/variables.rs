//! Runtime variables: what callers set, and how it meets a script's defaults.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Constant;
use crate::data::{Number, Object, Text, Time, Types, Value};
use crate::{Error, ErrorKind, Limits, Result, Source};

/// Values for a script's `@name`s. They are data, never script text. Of two settings, the later wins.
///
/// `execution_date` starts as the present, in whole seconds, and `event` as `null`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variables {
    started: i64,
    settings: Vec<Setting>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Setting {
    path: Vec<String>,
    value: Raw,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Raw {
    /// As typed on a command line.
    Text(String),
    /// JSON text, which unlike serde_json's values keeps every digit.
    Json(String),
}

impl Default for Variables {
    fn default() -> Self {
        Self { started: Time::now().0 / Time::SECOND, settings: Vec::new() }
    }
}

impl Variables {
    /// Sets a variable, or with a dotted name one part of it. Text takes the type of the variable's default.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.push(name, Raw::Json(value.into().to_string()));
    }

    /// Like [`Variables::set`], for text that someone typed: where there is no default, it is JSON if it parses.
    pub fn set_text(&mut self, name: &str, text: &str) {
        self.push(name, Raw::Text(text.into()));
    }

    /// Sets each member of `object`. A nested object sets just the parts that it has.
    pub fn set_all(&mut self, object: &Object) {
        self.set_below(&[], object);
    }

    /// [`Variables::set_all`] from a file: JSON if it opens with a brace, and otherwise TOML.
    ///
    /// # Errors
    /// If it cannot be read, or is neither.
    pub fn load(&mut self, path: &Path) -> Result<()> {
        let text = &Source::read_data(path)?.text;
        let value = match text.trim_start().starts_with('{') {
            true => Value::from_json(text, &Limits::default()),
            false => text.parse().map(|table| toml::Value::Table(table).into()).map_err(Error::script),
        };
        let in_file = |error: Error| error.with_context(path.display()).with_kind(ErrorKind::Script);
        if let Value::Object(object) = value.map_err(in_file)? {
            self.set_all(&object);
        }
        Ok(())
    }

    /// Applies the settings of `later` after these.
    pub fn extend(&mut self, later: &Self) {
        self.settings.extend_from_slice(&later.settings);
    }

    /// The dotted name of each setting.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.settings.iter().map(|setting| setting.path.join("."))
    }

    /// The value of a variable or, with a dotted name, of a part of it, as a script with no default would see it.
    ///
    /// # Errors
    /// If one setting does not fit the type of an earlier one.
    pub fn get(&self, name: &str) -> Result<Option<Value>> {
        let mut path = name.split('.');
        let whole = self.resolve(path.next().unwrap_or_default(), None)?;
        let part = path.fold(whole, |part, key| part?.into_members()?.swap_remove(&Text::new(key)));
        part.as_ref().map(Constant::to_value).transpose()
    }

    /// The variable `name`, once every setting has been applied to its default.
    pub(crate) fn resolve(&self, name: &str, default: Option<Constant>) -> Result<Option<Constant>> {
        let mut settings = self.settings.iter().filter(|setting| setting.path[0] == name);
        let value = settings.try_fold(default, |current, Setting { path, value }| {
            let refused = |error: Error| error.with_context(format_args!("the variable `{}`", path.join(".")));
            apply(current, &path[1..], value).map(Some).map_err(|error| refused(error).with_kind(ErrorKind::Script))
        })?;
        Ok(value.or(match name {
            "execution_date" => Some(Constant::Value(self.started.into())),
            "event" => Some(Constant::Value(Value::Null)),
            _ => None,
        }))
    }

    fn push(&mut self, name: &str, value: Raw) {
        self.settings.push(Setting { path: name.trim_start_matches('@').split('.').map(Into::into).collect(), value });
    }

    fn set_below(&mut self, above: &[String], object: &Object) {
        for (key, value) in object.iter() {
            let path = [above, &[key.to_string()]].concat();
            match value {
                Value::Object(inner) if !inner.keys().is_empty() => self.set_below(&path, inner),
                _ => self.settings.push(Setting { path, value: Raw::Json(value.to_string()) }),
            }
        }
    }
}

fn apply(current: Option<Constant>, path: &[String], value: &Raw) -> Result<Constant> {
    let current = current.filter(|current| !current.is_null());
    let Some((key, rest)) = path.split_first() else { return value.typed_like(current.as_ref()) };
    Limits::default().check_depth(path.len())?;
    let members = current.map_or(Some(Default::default()), Constant::into_members);
    let mut members = members.ok_or_else(|| Error::script(format_args!("only an object can have the part `{key}`")))?;
    let member = members.entry(key.as_str().into()).or_insert(Constant::Value(Value::Null));
    *member = apply(Some(std::mem::replace(member, Constant::Value(Value::Null))), rest, value)?;
    Ok(Constant::Object(members))
}

impl Raw {
    fn typed_like(&self, default: Option<&Constant>) -> Result<Constant> {
        let json = |text: &str| Value::from_json(text, &Limits::default());
        let value = match (self, default) {
            (Self::Json(text), _) => json(text)?,
            (Self::Text(text), None) => json(text).unwrap_or_else(|_| text.as_str().into()),
            (Self::Text(text), Some(_)) => text.as_str().into(),
        };
        let wanted = match default {
            Some(Constant::Duration(_)) if !value.is_null() => {
                return Constant::Value(value).to_duration().map(Constant::Duration);
            }
            Some(Constant::Value(default)) => default.kind(),
            Some(Constant::Object(_)) => Types::OBJECT,
            _ => Types::STRING,
        };
        let Some(text) = value.as_str().filter(|_| wanted != Types::STRING).map(str::trim) else {
            return Ok(Constant::Value(value));
        };
        let spelled = [json(text).ok(), Number::parse(text).map(Value::from), Some(Value::from_cell(text))];
        let fitting = spelled.into_iter().flatten().find(|value| value.kind() == wanted).map(Constant::Value);
        fitting.ok_or_else(|| value.unexpected(&format!("a value of type {wanted}, like its default")))
    }
}

/// Dates become their text.
impl From<toml::Value> for Value {
    fn from(value: toml::Value) -> Self {
        match value {
            toml::Value::String(text) => text.into(),
            toml::Value::Integer(int) => int.into(),
            toml::Value::Float(float) => float.into(),
            toml::Value::Boolean(truth) => truth.into(),
            toml::Value::Datetime(date) => date.to_string().into(),
            toml::Value::Array(values) => Self::Array(values.into_iter().map(Self::from).collect()),
            toml::Value::Table(table) => Self::Object(table.into_iter().map(|(k, v)| (k.into(), v.into())).collect()),
        }
    }
}
