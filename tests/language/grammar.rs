//! The files in `grammar/` agree with the parser.

use fastrand::Rng;
use pipescript::syntax::{TokenKind, parse, tokens};
use pipescript::{Limits, Source};
use regex::Regex;

use crate::ebnf::Grammar;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "f", "sum", "größe", "_1", "order", "notes", "not", "@k", "@let", ".a", ".true", ".\"x y\"", ".'it\\'s'",
    "\"\"", "\"\\d # \\\"\"", "'a\nb'", "0", "007", "2.5", "1e3", "1E-3", "5m", "1.5h", "3mo", "500ms",
];

#[rustfmt::skip]
const SLIPS: &[&str] = &[
    "", "", "", " ", "(", ")", "[", "]", "{", "}", ",", ":", "|", ";", "=", "-", "<", "^", ".", "@", "$", "f", ".a", "1",
    "not", "def", "\"", "x5", "?",
];

#[test]
fn the_parser_accepts_just_what_the_ebnf_does() {
    let (grammar, mut rng) = (Grammar::load(), Rng::with_seed(1));
    let mut verdicts = [0, 0];
    for round in 0..2000 {
        let mut pieces = grammar.write(["pipe", "script", "definition"][round % 3], WORDS, &mut rng);
        if round % 2 == 1 && !pieces.is_empty() {
            let at = rng.usize(..pieces.len());
            pieces[at] = rng.choice(SLIPS).unwrap();
        }
        let script = pieces.concat();
        let error = parse(&Source::new("script", &script), &Limits::default()).err();
        let beyond_grammar = ["is repeated", "needs a default", "292 years", "too large"];
        if !error.as_ref().is_some_and(|error| beyond_grammar.iter().any(|words| error.message().contains(words))) {
            assert_eq!(error.is_none(), grammar.accepts(&script), "{script}\n{error:?}");
            verdicts[usize::from(error.is_none())] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 400), "too one-sided to prove much: {verdicts:?}");
}

#[test]
fn the_editor_grammar_colours_each_token_as_its_kind() {
    let grammar: serde_json::Value =
        serde_json::from_str(include_str!("../../grammar/pipescript.tmLanguage.json")).unwrap();
    let rules: Vec<_> = grammar["patterns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| {
            let part = |key: &str| rule[key].as_str().unwrap_or_default();
            let pattern = match part("match") {
                "" => format!(
                    "{}(?:{}|(?s:.))*?{}",
                    part("begin"),
                    rule["patterns"][0]["match"].as_str().unwrap(),
                    part("end")
                ),
                pattern => pattern.to_owned(),
            };
            (Regex::new(&format!("^(?:{pattern})")).unwrap(), part("name"))
        })
        .collect();
    let script =
        WORDS.join(" ") + " def let and or true false null $ == != <= >= -> + - * / % ^ < > = | : , ; ( ) [ ] { } # a";
    for token in tokens(&script) {
        let found = rules.iter().find_map(|(pattern, scope)| Some((pattern.find(&script[token.start..])?, scope)));
        let (text, scope) = found.unwrap_or_else(|| panic!("no rule for {token:?}"));
        let scopes: &[_] = match token.kind {
            TokenKind::Comment => &["comment"],
            TokenKind::Number | TokenKind::Duration => &["constant.numeric"],
            TokenKind::Text => &["string"],
            TokenKind::Constant => &["constant.language"],
            TokenKind::Keyword => &["keyword"],
            TokenKind::Name => &["entity.name.function", "variable.language"],
            TokenKind::Field => &["variable.other.member"],
            TokenKind::Variable => &["variable.other.constant"],
            TokenKind::Symbol => &["keyword.operator", "punctuation"],
            TokenKind::Unclosed | TokenKind::Invalid => &[],
        };
        assert_eq!(text.as_str(), token.text);
        assert!(scopes.iter().any(|wanted| scope.starts_with(wanted)), "{token:?} is {scope}");
    }
}
