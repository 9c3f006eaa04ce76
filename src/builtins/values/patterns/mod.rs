//! Regular expressions. A clone of a `Regex` has its own scratch space, so copies of a script never contend.

mod matcher;
mod simple;

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use self::matcher::Matcher;
use super::search::{Pattern, search};
use super::textual::{rewriting, testing};
use crate::data::cells::Typing;
use crate::data::json_read::Extent;
use crate::data::{Column, Keys, Text, Types, Value};
use crate::engine::{Arguments, Body, Operator, Partial, Scope, Stamps, each_row};
use crate::limits::describe_bytes;
use crate::{Argument, Error, Result, Transform};

pub fn transforms() -> Vec<Transform> {
    vec![
        Transform::operator(
            "regex",
            "Whether `re` matches anywhere in the text. The syntax is that of Rust's `regex` crate: `(?i)` ignores \
             case, and there is no look-around.",
            matches,
        )
        .stateless()
        .argument(Argument::constant("re"))
        .types(Types::SCALAR, Types::BOOLEAN)
        .keywords(&["match", "test", "grep", "pattern"])
        .example(r#"regex("^5\d\d$")"#, "[503, 200]", "[true, false]"),
        Transform::operator(
            "replace",
            "The text with every match of `re` replaced. In `with`, `$1` or `${name}` is a group, and `$$` is a \
             dollar sign.",
            replace,
        )
        .stateless()
        .argument(Argument::constant("re"))
        .argument(Argument::constant("with"))
        .types(Types::SCALAR, Types::STRING.or_null())
        .keywords(&["substitute", "gsub", "sed"])
        .example(r#"replace("\d+", "N")"#, r#"["/users/42/posts/7"]"#, r#"["/users/N/posts/N"]"#)
        .example(r#"replace("(\w+)=(\w+)", "$2 $1")"#, r#"["fan=on"]"#, r#"["on fan"]"#),
        Transform::operator(
            "capture",
            "An object of the named groups in the first match of `re`, or `null` if there is none. Groups that spell \
             numbers or booleans become those, as CSV cells do.",
            capture,
        )
        .stateless()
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

/// The crate does not tell the size of a compiled pattern, so each counts as the least of these that it fits in.
const SIZES: [usize; 6] = [16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20, 10 << 20];
/// For all of a script's patterns, which bounds the time that compiling them takes.
const MOST_BYTES: usize = 128 << 20;

fn compile(args: &mut Arguments) -> Result<Regex> {
    let pattern = args.text(0)?;
    let build = |size: usize| (size, RegexBuilder::new(&pattern).size_limit(size).build());
    let mut built = build(SIZES[0]);
    for &size in &SIZES[1..] {
        if matches!(built.1, Err(regex::Error::CompiledTooBig(_))) {
            built = build(size);
        }
    }
    args.pattern_bytes += built.0;
    if args.pattern_bytes > MOST_BYTES {
        let limit = describe_bytes(MOST_BYTES);
        return Err(args.error(0, format_args!("the script's regular expressions are past the limit of {limit}")));
    }
    built.1.map_err(|error| {
        // The last line has the reason; those above it repeat the pattern.
        let report = error.to_string();
        let reason = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
        args.error(0, format_args!("invalid regular expression: {reason}"))
    })
}

fn matches(args: &mut Arguments) -> Result<Body> {
    let regex = compile(args)?;
    let ignores_context = regex_syntax::parse(regex.as_str()).is_ok_and(|it| it.properties().look_set().is_empty());
    Ok(match ignores_context {
        true => search(regex),
        false => testing(move |text| regex.is_match(text)),
    })
}

impl Pattern for Regex {
    fn is_in(&self, text: &str) -> bool {
        self.is_match(text)
    }

    fn next_match(&self, text: &str, from: usize) -> Option<Range<usize>> {
        self.find_at(text, from).map(|found| found.range())
    }
}

fn capture(args: &mut Arguments) -> Result<Body> {
    let regex = compile(args)?;
    let named = regex.capture_names().enumerate().filter_map(|(group, name)| Some((group, Text::new(name?))));
    let (groups, names): (Vec<_>, Vec<_>) = named.unzip();
    if groups.is_empty() {
        return Err(args.error(0, "this pattern has no named group").with_hint("name one like this: (?<status>\\d+)"));
    }
    Ok(Body::operator(Capture { matcher: Matcher::new(regex), groups, keys: Keys::new(names) }))
}

#[derive(Clone)]
struct Capture {
    matcher: Matcher,
    /// The number of each named group.
    groups: Vec<usize>,
    keys: Keys,
}

impl Operator for Capture {
    /// Fills a column for each group. Objects are only built for a batch in which some row does not match.
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        // The matches one after another, and where each group lies among them.
        let (mut found, mut cells) = (String::new(), vec![Vec::new(); self.groups.len()]);
        let (input, unread) = (input.unspelled(), Column::default());
        let texts = input.texts();
        let (input, mut texts) = (if texts.is_some() { &unread } else { input }, texts.as_ref().map(|it| it.iter()));
        let matches = each_row(scope, stamps, input, args, |row| {
            let value = row.data().to_text()?;
            let text = texts.as_mut().map_or(value.as_ref().map(|text| text.as_str()), |texts| texts.next()?);
            let Some((text, whole)) = text.and_then(|text| Some((text, self.matcher.find(text, 0)?))) else {
                return Ok(Value::Null);
            };
            row.limits().check_bytes(self.groups.iter().map(|&group| self.matcher.group(group).len()).sum())?;
            let moved = |at: usize| found.len() + at.saturating_sub(whole.start);
            for (cells, group) in cells.iter_mut().zip(self.groups.iter().map(|&group| self.matcher.group(group))) {
                cells.push(Extent::new(moved(group.start), moved(group.end)));
            }
            if found.len() + whole.len() > u32::MAX as usize {
                return Err(Error::data("the matches in one batch are larger than the limit of 4 GiB"));
            }
            found.push_str(&text[whole]);
            Ok(Value::Int(cells[0].len() as i64 - 1))
        });
        let (typing, all_match) = (Typing::default(), cells[0].len() == matches.len);
        let column = |cells: Vec<Extent>| {
            typing.column(
                &found,
                &cells,
                #[inline(always)]
                |row, slot| typing.store(&found, cells[row].range(), slot),
            )
        };
        let records = Column::records(self.keys.clone(), cells.into_iter().map(column).collect());
        if all_match {
            return Partial { data: records, ..matches };
        }
        let object = |found| if let Value::Int(record) = found { records.get(record as usize) } else { Value::Null };
        Partial::of(matches.data.into_values(matches.len).into_iter().map(object).collect(), matches.failure)
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(self.clone()))
    }
}

#[derive(Clone)]
enum Piece {
    Plain(String),
    Group(usize),
}

fn replace(args: &mut Arguments) -> Result<Body> {
    let (regex, with) = (compile(args)?, args.text(1)?);
    let pieces = args.convert(1, |_| pieces(&with, &regex))?;
    let mut matcher = Matcher::new(regex);
    Ok(rewriting(move |text, out, limits| {
        let start = out.len();
        let mut add = |part: &str| {
            limits.check_bytes(out.len() - start + part.len()).map(|()| out.extend_from_slice(part.as_bytes()))
        };
        let (mut from, mut done) = (Some(0), None);
        while let Some(found) = from.and_then(|from| matcher.find(text, from)) {
            // An empty match moves on by a character, and does not count right after another match.
            let step = if found.is_empty() { text[found.end..].chars().next().map(char::len_utf8) } else { Some(0) };
            from = step.map(|step| found.end + step);
            if done == Some(found.end) {
                continue;
            }
            add(&text[done.replace(found.end).unwrap_or(0)..found.start])?;
            for piece in &pieces {
                add(match piece {
                    Piece::Plain(plain) => plain,
                    Piece::Group(group) => &text[matcher.group(*group)],
                })?;
            }
        }
        add(&text[done.unwrap_or(0)..])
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
