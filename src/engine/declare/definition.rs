//! Transforms written in PipeScript: their documentation, schemas and properties.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::{Argument, Example, Implementation, Schema, Transform};
use crate::engine::deeper;
use crate::syntax::{Def, Expr, ExprKind, Name};
use crate::{Error, Result};

impl Transform {
    /// What `def` declares. `known` finds the transforms that it may call.
    pub(crate) fn defined<'a>(def: Def, known: &dyn Fn(&str) -> Option<&'a Transform>) -> Result<Self> {
        let def = Arc::new(def);
        let lines = def.docs.iter().map(|line| line.text().trim_end());
        let (examples, prose): (Vec<_>, Vec<_>) = lines.partition(|line| line.trim_start().starts_with("example:"));
        let argument = |(name, default): &(Name, Option<Expr>)| {
            let argument = Argument::pipe(name.text.to_string());
            default.iter().fold(argument, |argument, default| argument.default(default.span.text().to_owned()))
        };
        let schema = def.schema.as_ref().map(|schema| {
            let named = |error: Error| error.with_context(format_args!("`{}`", def.name.text)).with_span(&schema.span);
            schema_json(schema).and_then(Schema::new).map_err(named)
        });
        let (one_to_one, stateless, peek) = properties(&def.body, &|name| known(name).filter(|_| !def.has_param(name)));
        let (name, description) = (def.name.text.to_string(), prose.join("\n").trim().to_owned());
        Ok(Self {
            family: "custom",
            arguments: def.params.iter().map(argument).collect(),
            examples: examples.into_iter().map(example).collect(),
            one_to_one,
            stateless,
            peek,
            memory: if stateless { "nothing" } else { "what its stages keep" },
            output_schema: schema.transpose()?.unwrap_or_default(),
            ..Self::implemented(name.into(), description.into(), Implementation::Definition(def.clone()))
        })
    }
}

/// Reads `example: SCRIPT on INPUT gives OUTPUT`. Either word may also be in the script or the data, so the first
/// split that leaves JSON wins. A line with none keeps all its text as the script, and fails when it is checked.
fn example(line: &str) -> Example {
    fn splits<'t>(text: &'t str, word: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
        text.match_indices(word).take(32).map(|(at, word)| (&text[..at], &text[at + word.len()..]))
    }
    let text = line.trim_start().trim_start_matches("example:").trim();
    let is_json = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_ok();
    let parts = splits(text, " on ").find_map(|(script, rest)| {
        let (input, output) = splits(rest, " gives ").find(|(input, output)| is_json(input) && is_json(output))?;
        Some([script, input, output])
    });
    let [script, input, output] = parts.unwrap_or([text, "", ""]).map(|part| part.trim().to_owned().into());
    Example { script, input, output, stream: None }
}

/// A schema is read as JSON where it is that, because `["a"]` is an array there, and only a bracket in a script.
fn schema_json(schema: &Expr) -> Result<Json> {
    if let Ok(json) = serde_json::from_str(schema.span.text()) {
        return Ok(json);
    }
    match &schema.kind {
        ExprKind::Literal(value) => Ok(value.into()),
        ExprKind::Array(items) => items.iter().map(schema_json).collect(),
        ExprKind::Object(members) => members.iter().map(|(key, value)| Ok((&*key.text, schema_json(value)?))).collect(),
        _ => Err(Error::script("a schema is written out as JSON").with_span(&schema.span)),
    }
}

/// One-to-one, stateless and look-ahead, for listings. A call is compiled from its expansion, which knows better.
fn properties<'a>(expr: &Expr, known: &dyn Fn(&str) -> Option<&'a Transform>) -> (bool, bool, bool) {
    const PLAIN: (bool, bool, bool) = (true, true, false);
    let own = match &expr.kind {
        ExprKind::Call(name, _) => known(&name.text).map_or(PLAIN, |it| (it.one_to_one, it.stateless, it.peek)),
        _ => PLAIN,
    };
    let is_pipe = matches!(expr.kind, ExprKind::Pipe(_));
    let children = expr.children().map(|child| deeper(|| properties(child, known)));
    children.fold(own, |all, child| (all.0 && (child.0 || !is_pipe), all.1 && child.1, all.2 || child.2))
}
