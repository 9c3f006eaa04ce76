//! Plain operations on text.

use std::ops::Range;

use memchr::memmem::Finder;

use super::search::{Pattern, search};
use super::textual::{rewriting, testing};
use super::{Answer, on_text};
use crate::data::{Compact, Text, Types, Value};
use crate::engine::{Arguments, Body, Row, quickly, scalar};
use crate::{Argument, Result, Transform};

const TEXT: Types = Types::STRING.or_null();

pub fn transforms() -> Vec<Transform> {
    vec![
        Transform::operator(
            "length",
            "The characters in a text, the elements in an array or the fields in an object. Anything else has 0.",
            |_| Ok(length()),
        )
        .stateless()
        .types(Types::ANY, Types::NUMBER)
        .keywords(&["len", "size"])
        .example("length", r#"["café", [1, 2], null]"#, "[4, 2, 0]"),
        Transform::operator("lower", "The text in lower case.", |_| {
            Ok(recase(<[u8]>::make_ascii_lowercase, str::to_lowercase))
        })
        .stateless()
        .types(Types::SCALAR, TEXT)
        .keywords(&["lowercase", "downcase"])
        .example("lower", r#"["WARN"]"#, r#"["warn"]"#),
        Transform::operator("upper", "The text in upper case.", |_| {
            Ok(recase(<[u8]>::make_ascii_uppercase, str::to_uppercase))
        })
        .stateless()
        .types(Types::SCALAR, TEXT)
        .keywords(&["uppercase", "upcase"])
        .example("upper", r#"["café"]"#, r#"["CAFÉ"]"#),
        Transform::scalar("trim", "The text without the white space at its ends.", |_| Ok(on_text(trim)))
            .types(Types::SCALAR, TEXT)
            .keywords(&["strip", "spaces"])
            .example("trim", r#"["  on "]"#, r#"["on"]"#),
        Transform::scalar(
            "split",
            "An array of the texts between each `sep` and the next. An empty `sep` gives the characters.",
            split,
        )
        .argument(Argument::constant("sep"))
        .types(Types::SCALAR, Types::ARRAY.or_null())
        .keywords(&["separate", "tokenize"])
        .example(r#"split("/")"#, r#"["site/hall/3"]"#, r#"[["site", "hall", "3"]]"#),
        Transform::scalar(
            "join",
            "The elements of an array as one text, with `sep` between them. A `null` element is empty.",
            join,
        )
        .argument(Argument::constant("sep"))
        .types(Types::ARRAY.or_null(), TEXT)
        .keywords(&["concatenate", "format"])
        .example(r#"join("-")"#, r#"[["hall", 3]]"#, r#"["hall-3"]"#),
        test("contains", "Whether `s` occurs in the text.", |s| search(Finder::new(s.as_bytes()).into_owned()))
            .keywords(&["substring", "search", "grep"])
            .example(r#"contains("disk")"#, r#"["disk full", "ok", null]"#, "[true, false, false]"),
        test("startswith", "Whether the text starts with `s`.", |s| testing(move |text| text.starts_with(s.as_str())))
            .keywords(&["prefix", "begins"])
            .example(r#"startswith("/api")"#, r#"["/api/users", "/home"]"#, "[true, false]"),
        test("endswith", "Whether the text ends with `s`.", |s| testing(move |text| text.ends_with(s.as_str())))
            .keywords(&["suffix", "extension"])
            .example(r#"endswith(".png")"#, r#"["logo.png", "index.html"]"#, "[true, false]"),
    ]
    .into_iter()
    .chain(domains())
    .collect()
}

fn domains() -> [Transform; 2] {
    let description = "The host of a URL, with its port and without a leading `www.`. Other text gives `\"\"`.";
    let domain =
        Transform::scalar("domain", description, |_| Ok(on_text(|url, _| Ok(Text::new(host(url).unwrap_or(""))))))
            .types(Types::SCALAR, TEXT)
            .keywords(&["url", "host", "site"])
            .example("domain", r#"["https://www.example.com/docs", "docs"]"#, r#"["example.com", ""]"#);
    let alias = domain.alias("urldomain");
    [domain, alias]
}

impl Pattern for Finder<'static> {
    fn is_in(&self, text: &str) -> bool {
        self.find(text.as_bytes()).is_some()
    }

    fn next_match(&self, text: &str, from: usize) -> Option<Range<usize>> {
        let start = from + self.find(&text.as_bytes()[from..])?;
        Some(start..start + self.needle().len())
    }
}

fn test(name: &'static str, description: &'static str, prepare: fn(Text) -> Body) -> Transform {
    Transform::operator(name, description, move |args| args.text(0).map(prepare))
        .stateless()
        .argument(Argument::constant("s"))
        .types(Types::SCALAR, Types::BOOLEAN)
}

fn length() -> Body {
    let general = scalar(|row| {
        Ok(match row.data() {
            Value::Text(text) => text.chars().count(),
            Value::Array(array) => array.len(),
            Value::Object(object) => object.keys().len(),
            _ => 0,
        })
    });
    quickly(general, |rows| {
        let texts = rows.input.unspelled().texts().filter(|texts| texts.joined().is_ascii())?;
        Some(
            Compact::ints(Vec::from_iter((0..rows.len).map(|row| texts.range(row).map_or(0, |it| it.len() as i64))))
                .into(),
        )
    })
}

fn recase(ascii: impl Fn(&mut [u8]) + Clone + Send + 'static, unicode: fn(&str) -> String) -> Body {
    rewriting(move |text, out, _| {
        let start = out.len();
        if text.is_ascii() {
            out.extend_from_slice(text.as_bytes());
            ascii(&mut out[start..]);
        } else {
            out.extend_from_slice(unicode(text).as_bytes());
        }
        Ok(())
    })
}

fn trim(text: &Text, _: &Row) -> Result<Text> {
    let trimmed = text.trim();
    Ok(if trimmed.len() == text.len() { text.clone() } else { trimmed.into() })
}

fn split(args: &mut Arguments) -> Result<impl Answer<Option<Vec<Value>>> + use<>> {
    let finder = Finder::new(args.text(0)?.as_bytes()).into_owned();
    let mut ends = Vec::new();
    Ok(on_text(move |text, row| {
        // Many short parts take far more room than their text did.
        let check = |parts: usize| row.limits().check_bytes(parts * size_of::<Value>());
        if finder.needle().is_empty() {
            return check(text.chars().count()).map(|()| text.split_inclusive(|_| true).map(Value::from).collect());
        }
        find_all(&finder, text.as_bytes(), row.limits().value_bytes / size_of::<Value>(), &mut ends);
        check(ends.len() + 1)?;
        let (mut parts, mut from) = (Vec::from_iter((0..=ends.len()).map(|_| Value::Null)), 0);
        for (part, &end) in parts.iter_mut().zip(ends.iter().chain([&text.len()])) {
            Text::store(text, from..end, part);
            from = end + finder.needle().len();
        }
        Ok(parts)
    }))
}

/// Lists where the needle is in `text`, as far as `most` places.
fn find_all(finder: &Finder, text: &[u8], most: usize, places: &mut Vec<usize>) {
    places.clear();
    match *finder.needle() {
        // In a short text, starting a search for each place costs more than a step for each byte.
        [needle] if text.len() <= 128 => {
            places.resize(text.len() + 1, 0);
            let mut count = 0;
            for (at, &byte) in text.iter().enumerate() {
                places[count] = at;
                count += usize::from(byte == needle);
            }
            places.truncate(count);
        }
        _ => places.extend(finder.find_iter(text).take(most)),
    }
}

fn join(args: &mut Arguments) -> Result<impl Answer<Option<Text>> + use<>> {
    let (separator, mut joined) = (args.text(0)?, String::new());
    Ok(move |row: &mut Row| {
        let elements = match row.data() {
            Value::Array(elements) => elements,
            Value::Null => return Ok(None),
            other => return Err(other.unexpected("an array")),
        };
        row.limits().check_bytes(separator.len().saturating_mul(elements.len().saturating_sub(1)))?;
        joined.clear();
        for (at, element) in elements.iter().enumerate() {
            joined.push_str(if at > 0 { &separator } else { "" });
            joined.push_str(&element.to_text()?.unwrap_or_default());
            row.limits().check_bytes(joined.len())?;
        }
        Ok(Some(Text::new(&joined)))
    })
}

/// The authority of a URL as it is written, less any user. A browser's parser would drop `:443` and respell the name.
fn host(url: &str) -> Option<&str> {
    let (before, rest) = url.trim().split_at(url.trim().find('/')?);
    let is_scheme = |scheme: &str| scheme.bytes().all(|c| c.is_ascii_alphanumeric() || b"+-.".contains(&c));
    let rest =
        rest.strip_prefix("//").filter(|_| before.is_empty() || before.strip_suffix(':').is_some_and(is_scheme))?;
    let host = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    Some(host.strip_prefix("www.").unwrap_or(host))
}
