//! `{variable}` in paths, URLs and commands.

use std::sync::LazyLock;

use jiff::fmt::strtime;
use regex::Regex;

use crate::data::Text;
use crate::{Error, Options, Result, Time, Value};

/// A piece of a template.
pub(super) enum Part<'a> {
    Literal(&'a str),
    /// `{name}` or `{name:%Y}`.
    Variable {
        name: &'a str,
        format: Option<&'a str>,
        written: &'a str,
    },
    /// `{$}` or `{.a.b}`, as the fields that lead there.
    Item {
        path: Vec<Text>,
        written: &'a str,
    },
}

/// Splits a template. Braces that hold none of the forms are literal.
pub(super) fn parts(template: &str) -> Vec<Part<'_>> {
    static HOLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{(?:(?<item>\$|\$?\.[^{}]+)|(?<name>[^{}:\s\x22']+)(?::(?<format>[^{}]*%[^{}]*))?)\}").unwrap()
    });
    if !template.contains('{') {
        return vec![Part::Literal(template)];
    }
    let (mut parts, mut from) = (Vec::new(), 0);
    for hole in HOLE.captures_iter(template) {
        let group = |name| hole.name(name).map(|group| group.as_str());
        let (written, range) = (hole.get_match().as_str(), hole.get_match().range());
        parts.push(Part::Literal(&template[from..range.start]));
        parts.push(match group("name") {
            Some(name) => Part::Variable { name, format: group("format"), written },
            None => {
                let fields = group("item").unwrap_or_default().split('.').skip(1);
                Part::Item { path: fields.map(|field| field.trim_matches('"').into()).collect(), written }
            }
        });
        from = range.end;
    }
    parts.push(Part::Literal(&template[from..]));
    parts
}

/// The variables that a template names.
pub(super) fn variables(template: &str) -> impl Iterator<Item = &str> {
    parts(template).into_iter().filter_map(|part| match part {
        Part::Variable { name, .. } => Some(name),
        _ => None,
    })
}

/// The template with its variables filled in, each passed through `escape`.
pub(super) fn fill(template: &str, options: &Options, escape: fn(&str) -> String) -> Result<String> {
    let fill = |part| match part {
        Part::Literal(text) | Part::Item { written: text, .. } => Ok(text.to_owned()),
        Part::Variable { name, format, .. } => Ok(escape(&spell(name, format, options)?)),
    };
    parts(template).into_iter().map(fill).collect()
}

/// As [`fill`], but braces that name no variable stay: a command's arguments may well be code.
pub(super) fn fill_known(template: &str, options: &Options) -> Result<String> {
    let fill = |part| match part {
        Part::Variable { name, format, .. } if value(name, options).is_ok() => spell(name, format, options),
        Part::Literal(text) | Part::Item { written: text, .. } | Part::Variable { written: text, .. } => {
            Ok(text.into())
        }
    };
    parts(template).into_iter().map(fill).collect()
}

/// The value of a variable that must be set.
pub(super) fn value(name: &str, options: &Options) -> Result<Value> {
    options.variables.get(name)?.ok_or_else(|| {
        Error::script(format_args!("the variable `{name}` is not set"))
            .with_hint(format_args!("set it in config/parameters.toml, or with --var {name}=VALUE"))
            .with_close_name(name, options.variables.names())
    })
}

/// A variable as text, or as a time in `format`.
pub(super) fn spell(name: &str, format: Option<&str>, options: &Options) -> Result<String> {
    let value = value(name, options)?;
    let spelled = match format {
        Some(format) => time(&value, options).and_then(|time| {
            strtime::format(format, &time.timestamp().to_zoned_datetime(options.zone.clone())).map_err(Error::script)
        }),
        None => text(&value),
    };
    spelled.map_err(|error| Error::script(format_args!("the variable `{name}`: {}", error.message())))
}

pub(super) fn text(value: &Value) -> Result<String> {
    Ok(value.to_text()?.ok_or_else(|| value.unexpected("text"))?.to_string())
}

pub(super) fn time(value: &Value, options: &Options) -> Result<Time> {
    value.to_time(&options.zone)?.ok_or_else(|| value.unexpected("a time"))
}
