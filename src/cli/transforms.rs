//! `pipescript transforms`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use console::style;
use indexmap::IndexMap;
use serde_json::json;

use super::options::ScriptArgs;
use super::workspace::Workspace;
use super::{Context, terminal};
use crate::display::{grid, one_line};
use crate::{Argument, ArgumentKind, Error, Example, Registry, Result, Transform};

const EXAMPLES: &str = "\
Examples:
  pipescript transforms            all of them, by family
  pipescript transforms window     one, with its examples
  pipescript transforms average    those that match a word";

/// List the transforms, search them, or show one
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Transforms {
    /// A transform's name, or words to search for
    #[arg(value_name = "NAME|WORD")]
    words: Vec<String>,
    /// Print them as JSON
    #[arg(long)]
    json: bool,
    /// More definitions: a .ps file, or a folder of them
    #[arg(long, value_name = "FILE|DIR", value_hint = ValueHint::AnyPath)]
    lib: Vec<PathBuf>,
}

impl Transforms {
    pub fn execute(self, context: &Context) -> Result<()> {
        let registry = Workspace::new(context, &ScriptArgs { lib: self.lib, ..ScriptArgs::default() })?.registry;
        let topic = self.words.join(" ");
        if !self.json {
            return show(&registry, &topic);
        }
        let chosen = registry.get(&topic).map_or_else(|| search(&registry, &topic), |transform| Ok(vec![transform]))?;
        terminal::print(format_args!("{:#}", chosen.into_iter().map(to_json).collect::<serde_json::Value>()))
    }
}

/// Prints the transform that `topic` names, or else lists those that match it.
pub(super) fn show(registry: &Registry, topic: &str) -> Result<()> {
    if let Some(transform) = registry.get(topic) {
        return terminal::print(page(transform));
    }
    let mut families = IndexMap::<&str, Vec<Vec<String>>>::new();
    for transform in search(registry, topic)? {
        let family = if topic.is_empty() { transform.family } else { "" };
        families.entry(family).or_default().push(vec![format!("  {}", transform.signature()), summary(transform)]);
    }
    let width = terminal::screen().width;
    let section = |(family, rows): (&str, _)| match family {
        "" => grid(&[], rows, width),
        _ => format!("{}\n{}", style(one_line(family)).bold(), grid(&[], rows, width)),
    };
    terminal::print(families.into_iter().map(section).collect::<Vec<_>>().join("\n\n"))
}

/// The transforms that mention all these words, the closest matches first.
fn search<'a>(registry: &'a Registry, topic: &str) -> Result<Vec<&'a Transform>> {
    let topic = topic.to_lowercase();
    let rank = |transform: &Transform| {
        let mut text = String::new();
        [&*transform.name, &transform.keywords.join(" "), transform.family, &transform.description].iter().position(
            |part| {
                text += &format!(" {}", part.to_lowercase());
                topic.split_whitespace().all(|word| text.contains(word))
            },
        )
    };
    let mut found: Vec<_> = registry.transforms().filter(|transform| rank(transform).is_some()).collect();
    found.sort_by_cached_key(|transform| rank(transform));
    if found.is_empty() {
        let error = Error::script(format_args!("no transform matches `{topic}`"));
        return Err(error.with_close_name(&topic, registry.transforms().map(|transform| &transform.name)));
    }
    Ok(found)
}

/// The first sentence of its description.
pub(super) fn summary(transform: &Transform) -> String {
    let description = transform.description.replace('\n', " ");
    description.split(". ").next().unwrap_or_default().trim_end_matches('.').into()
}

fn kind_name(kind: ArgumentKind) -> &'static str {
    match kind {
        ArgumentKind::Constant => "constant",
        ArgumentKind::Value => "value",
        ArgumentKind::Pipe => "pipe",
    }
}

fn page(transform: &Transform) -> String {
    let width = terminal::screen().width;
    let paragraphs = transform.description.split("\n\n").filter(|text| !text.is_empty());
    let mut parts = vec![style(one_line(&transform.signature())).bold().to_string()];
    parts.extend(paragraphs.map(|text| grid(&[], vec![vec![text.replace('\n', " ")]], width)));

    let mut facts = Vec::new();
    let mut add = |name: &str, fact: String| facts.extend((!fact.is_empty()).then(|| vec![format!("{name}:"), fact]));
    match transform.definition() {
        // What a definition is and keeps depends on the scripts that it is given.
        Some(definition) => add("defined in", definition.source.name.clone()),
        None => {
            let arguments = transform.arguments.iter().map(|it| format!("{} ({})", it.name, kind_name(it.kind)));
            add("arguments", arguments.collect::<Vec<_>>().join(", "));
            let properties = [
                Some(if transform.one_to_one { "one-to-one" } else { "not one-to-one" }),
                transform.stateless.then_some("stateless"),
                transform.peek.then_some("looks ahead"),
            ];
            add("properties", properties.into_iter().flatten().collect::<Vec<_>>().join(", "));
            add("keeps in memory", transform.memory.into());
        }
    }
    let schema = transform.output_schema.to_json();
    add("output schema", if schema == json!({}) { String::new() } else { schema.to_string() });
    parts.push(grid(&[], facts, width));

    if let Some(definition) = transform.definition() {
        let code = definition.text().lines().skip_while(|line| line.trim_start().starts_with('#'));
        parts.push(code.map(one_line).collect::<Vec<_>>().join("\n"));
    }
    for example in &transform.examples {
        let row = |label: &str, text: &str| vec![label.into(), text.into()];
        let mut rows = vec![row("example:", &example.script), row("  on", &example.input)];
        rows.extend(example.stream.map(|(name, datapoints)| row("  with", &format!("{name} = {datapoints}"))));
        rows.push(row("  gives", &example.output));
        parts.push(grid(&[], rows, width));
    }
    parts.join("\n\n")
}

fn to_json(transform: &Transform) -> serde_json::Value {
    let arguments = transform.arguments.iter().map(|Argument { name, kind, default, optional, repeated, .. }| {
        json!({"name": name, "kind": kind_name(*kind), "default": default, "optional": optional, "repeated": repeated})
    });
    let parsed = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| json!(text));
    let examples = transform.examples.iter().map(|Example { script, input, output, stream }| {
        let streams: serde_json::Map<_, _> = stream.iter().map(|&(name, data)| (name.into(), parsed(data))).collect();
        json!({"script": script, "input": parsed(input), "streams": streams, "output": parsed(output)})
    });
    json!({
        "name": transform.name,
        "signature": transform.signature(),
        "description": transform.description,
        "family": transform.family,
        "keywords": transform.keywords,
        "arguments": arguments.collect::<Vec<_>>(),
        "one_to_one": transform.one_to_one,
        "stateless": transform.stateless,
        "peek": transform.peek,
        "memory": transform.memory,
        "input_schema": transform.input_schema.to_json(),
        "output_schema": transform.output_schema.to_json(),
        "examples": examples.collect::<Vec<_>>(),
    })
}
