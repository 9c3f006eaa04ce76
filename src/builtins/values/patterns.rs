//! Regular expressions. A clone of a `Regex` has its own scratch space, so copies of a script never contend.

use regex::Regex;

use super::{Answer, on_text, text_test};
use crate::data::{Keys, Object, Text, Types, Value};
use crate::engine::Arguments;
use crate::{Argument, Error, Result, Transform};

pub fn transforms() -> Vec<Transform> {
    vec![
        Transform::scalar(
            "regex",
            "Whether `re` matches anywhere in the text. The syntax is that of Rust's `regex` crate: `(?i)` ignores \
             case, and there is no look-around.",
            |args| {
                let regex = compile(args)?;
                Ok(text_test(move |text| regex.is_match(text)))
            },
        )
        .argument(Argument::constant("re"))
        .types(Types::SCALAR, Types::BOOLEAN)
        .keywords(&["match", "test", "grep", "pattern"])
        .example(r#"regex("^5\d\d$")"#, "[503, 200]", "[true, false]"),
        Transform::scalar(
            "replace",
            "The text with every match of `re` replaced. In `with`, `$1` or `${name}` is a group, and `$$` is a \
             dollar sign.",
            replace,
        )
        .argument(Argument::constant("re"))
        .argument(Argument::constant("with"))
        .types(Types::SCALAR, Types::STRING.or_null())
        .keywords(&["substitute", "gsub", "sed"])
        .example(r#"replace("\d+", "N")"#, r#"["/users/42/posts/7"]"#, r#"["/users/N/posts/N"]"#)
        .example(r#"replace("(\w+)=(\w+)", "$2 $1")"#, r#"["fan=on"]"#, r#"["on fan"]"#),
        Transform::scalar(
            "capture",
            "An object of the named groups in the first match of `re`, or `null` if there is none. Groups that spell \
             numbers or booleans become those, as CSV cells do.",
            capture,
        )
        .argument(Argument::constant("re"))
        .types(Types::SCALAR, Types::OBJECT.or_null())
        .keywords(&["extract", "parse", "log", "grok"])
        .example(
            r#"capture("(?<job>\w+) took (?<ms>\d+)")"#,
            r#"["sync took 41 ms", "idle"]"#,
            r#"[{"job": "sync", "ms": 41}, null]"#,
        ),
    ]
}

fn compile(args: &Arguments) -> Result<Regex> {
    Regex::new(&args.text(0)?).map_err(|error| {
        // The last line has the reason; those above it repeat the pattern.
        let report = error.to_string();
        let reason = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
        args.error(0, format_args!("invalid regular expression: {reason}"))
    })
}

fn capture(args: &mut Arguments) -> Result<impl Answer<Option<Option<Object>>> + use<>> {
    let regex = compile(args)?;
    let named = regex.capture_names().enumerate().filter_map(|(group, name)| Some((group, Text::new(name?))));
    let (groups, names): (Vec<_>, Vec<_>) = named.unzip();
    if groups.is_empty() {
        return Err(args.error(0, "this pattern has no named group").with_hint("name one like this: (?<status>\\d+)"));
    }
    let (keys, mut found) = (Keys::new(names), regex.capture_locations());
    Ok(on_text(move |text, row| {
        if regex.captures_read(&mut found, text).is_none() {
            return Ok(None);
        }
        let parts = groups.iter().map(|&group| found.get(group).map_or("", |(start, end)| &text[start..end]));
        row.limits().check_bytes(parts.clone().map(str::len).sum())?;
        Ok(Some(Object::new(keys.clone(), parts.map(Value::from_cell).collect())))
    }))
}

#[derive(Clone)]
enum Piece {
    Plain(String),
    Group(usize),
}

fn replace(args: &mut Arguments) -> Result<impl Answer<Option<Text>> + use<>> {
    let (regex, with) = (compile(args)?, args.text(1)?);
    let pieces = args.convert(1, |_| pieces(&with, &regex))?;
    let has_groups = pieces.iter().any(|piece| matches!(piece, Piece::Group(1..)));
    let (mut found, mut replaced) = (regex.capture_locations(), String::new());
    Ok(on_text(move |text, row| {
        replaced.clear();
        let mut add =
            |part: &str| row.limits().check_bytes(replaced.len() + part.len()).map(|()| replaced.push_str(part));
        let mut from = 0;
        for whole in regex.find_iter(text) {
            add(&text[from..whole.start()])?;
            from = whole.end();
            if has_groups {
                regex.captures_read_at(&mut found, text, whole.start());
            }
            for piece in &pieces {
                add(match *piece {
                    Piece::Plain(ref plain) => plain,
                    Piece::Group(0) => whole.as_str(),
                    Piece::Group(group) => found.get(group).map_or("", |(start, end)| &text[start..end]),
                })?;
            }
        }
        add(&text[from..])?;
        Ok(Text::new(&replaced))
    }))
}

/// Reads a replacement. The crate's own reading takes `$1st` for a group called `1st`, and gives nothing for a group
/// that is not there.
fn pieces(mut with: &str, regex: &Regex) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    while let Some((plain, rest)) = with.split_once('$') {
        pieces.push(Piece::Plain(plain.into()));
        let numbered = rest.starts_with(|c: char| c.is_ascii_digit());
        let beyond =
            rest.trim_start_matches(|c: char| c.is_ascii_digit() || !numbered && (c.is_alphabetic() || c == '_'));
        let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (name, after) = braced.unwrap_or(rest.split_at(rest.len() - beyond.len()));
        if name.is_empty() {
            pieces.push(Piece::Plain("$".into()));
            with = rest.strip_prefix('$').unwrap_or(rest);
            continue;
        }
        let group = name.parse().ok().filter(|&group| group < regex.captures_len());
        let group = group.or_else(|| regex.capture_names().position(|known| known == Some(name)));
        let unknown =
            || Error::script(format_args!("the pattern has no group `{name}`")).with_hint("a dollar sign is `$$`");
        pieces.push(Piece::Group(group.ok_or_else(unknown)?));
        with = after;
    }
    pieces.push(Piece::Plain(with.into()));
    Ok(pieces)
}
