//! `config/credentials.toml`. No message here may quote it.

use super::{Project, optional_text};
use crate::{Error, Result};

const CREDENTIALS: &str = "config/credentials.toml";

impl Project {
    /// A table of `credentials.toml`, with each `${NAME}` replaced from the environment.
    ///
    /// # Errors
    /// If there is no such table of texts, or a variable of the environment is not set.
    pub fn credentials(&self, name: &str) -> Result<Vec<(String, String)>> {
        let text = optional_text(&self.root, CREDENTIALS)?;
        let tables: toml::Table = toml::from_str(&text).map_err(|error| {
            let line = text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&b| b == b'\n').count() + 1;
            Error::script(format_args!("{CREDENTIALS} is not valid TOML at line {line}"))
        })?;
        let Some(table) = tables.get(name).and_then(toml::Value::as_table) else {
            let error = Error::script(format_args!("{CREDENTIALS} has no table [{name}]"));
            return Err(error.with_close_name(name, tables.keys().filter(|other| *other != name)));
        };
        let pair = |(key, value): (&String, &toml::Value)| {
            let value = value.as_str().ok_or_else(|| Error::script("it must be text in quotes")).and_then(expand);
            Ok((key.clone(), value.map_err(|error| error.with_context(format_args!("{CREDENTIALS}, {name}.{key}")))?))
        };
        table.iter().map(pair).collect()
    }
}

fn expand(mut rest: &str) -> Result<String> {
    let mut expanded = String::new();
    while let Some((before, after)) = rest.split_once("${")
        && let Some((name, after)) = after.split_once('}')
    {
        let unset = |_| Error::script(format_args!("the environment variable {name} is not set"));
        expanded += before;
        expanded += &std::env::var(name).map_err(unset)?;
        rest = after;
    }
    Ok(expanded + rest)
}
