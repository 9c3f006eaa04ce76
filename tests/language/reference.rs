//! Writes `docs/transforms.md` from the registry.

use indexmap::IndexMap;
use pipescript::data::Types;
use pipescript::{Argument, ArgumentKind, Example, Registry, Transform};

const OPENING: &str = "\
# Transforms

<!-- Generated from the registry: UPDATE=1 cargo test --test language reference -->

`pipescript transforms WORD` searches this reference, and `pipescript transforms NAME` shows one entry.

Unless its entry says otherwise, a transform gives one output for each input, at that input's time. \"So far\" means a
running result: for the final one, add `| if last`, or put the transform inside `window`, `map` or `while`. In a signature,
`?` marks an argument that may be left out. [The language](language.md) explains the kinds of argument, the conversions
and missing values.

In the examples, bare values have the times 1, 2, 3 and so on.

| Family | Transforms |
| --- | --- |
";

#[test]
fn the_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/transforms.md");
    let page = page(&Registry::standard());
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap().lines().eq(page.lines());
    assert!(is_current, "docs/transforms.md is stale: run `UPDATE=1 cargo test --test language reference`");
}

fn page(registry: &Registry) -> String {
    let mut families = IndexMap::<_, Vec<_>>::new();
    for transform in registry.transforms() {
        families.entry(transform.family).or_default().push(transform);
    }
    let (mut index, mut sections) = (String::new(), String::new());
    for (family, transforms) in families {
        let title = family[..1].to_uppercase() + &family[1..];
        let links: Vec<_> = transforms.iter().map(|it| format!("[`{0}`](#ps-{0})", it.name)).collect();
        index += &format!("| {title} | {} |\n", links.join(" "));
        sections += &format!("\n## {title}\n");
        sections.extend(transforms.into_iter().map(entry));
    }
    format!("{OPENING}{index}{sections}")
}

fn entry(transform: &Transform) -> String {
    let heading = format!(r#"### <a id="ps-{}"></a>`{}`"#, transform.name, transform.signature());
    let mut parts = vec![heading, transform.description.to_string()];
    let mut code: Vec<_> = transform.examples.iter().map(example).collect();
    match transform.definition() {
        Some(definition) => {
            let lines: Vec<_> = definition.text().lines().filter(|line| !line.starts_with("##")).collect();
            code.insert(0, lines.join("\n"));
        }
        None => parts.push(facts(transform)),
    }
    format!("\n{}\n\n```text\n{}\n```\n", parts.join("\n\n"), code.join("\n\n"))
}

fn facts(transform: &Transform) -> String {
    let kind = |Argument { name, kind, .. }: &Argument| match kind {
        ArgumentKind::Constant => format!("`{name}` is a constant"),
        ArgumentKind::Value => format!("`{name}` is a value"),
        ArgumentKind::Pipe => format!("`{name}` is a pipe"),
    };
    let (takes, gives) = (transform.input_schema.types(), transform.output_schema.types());
    let narrow = |types| ![Types::ANY, Types::SCALAR].contains(&types);
    let facts = [
        narrow(takes).then(|| format!("takes {takes}")),
        narrow(gives).then(|| format!("gives {gives}")),
        (!transform.one_to_one).then(|| "not one-to-one".to_owned()),
        transform.peek.then(|| "looks ahead".to_owned()),
        Some(format!("keeps {}", transform.memory)),
    ];
    let facts: Vec<_> = transform.arguments.iter().map(kind).chain(facts.into_iter().flatten()).collect();
    format!("*{}*", facts.join("; "))
}

fn example(Example { script, input, output, stream }: &Example) -> String {
    let side: String = stream.iter().map(|(name, datapoints)| format!("\n  with  {name} = {datapoints}")).collect();
    format!("{script}\n  on    {input}{side}\n  gives {output}")
}
