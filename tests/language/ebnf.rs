//! Reads `grammar/pipescript.ebnf`, to write scripts by it and to judge scripts by it.

use std::collections::{BTreeSet, HashMap};
use std::iter::Peekable;

use fastrand::Rng;
use pipescript::syntax::{Token, TokenKind, tokens};
use regex::Regex;

enum Form {
    Literal(&'static str),
    Pattern(Regex),
    Rule(&'static str),
    Sequence(Vec<Form>),
    Choice(Vec<Form>),
    Optional(Box<Form>),
    Repeated(Box<Form>),
    Not(Box<Form>),
    Touching,
}

pub struct Grammar(HashMap<&'static str, Form>);

type Words = Peekable<std::vec::IntoIter<&'static str>>;

impl Grammar {
    pub fn load() -> Self {
        let word = Regex::new(r#"(?s:\(\*.*?\*\))|"[^"]+"|/.*/|\w+|\S"#).unwrap();
        let words = word.find_iter(include_str!("../../grammar/pipescript.ebnf")).map(|word| word.as_str());
        let mut words = words.filter(|word| !word.starts_with("(*")).collect::<Vec<_>>().into_iter().peekable();
        let mut rules = HashMap::new();
        while let Some(name) = words.next() {
            assert_eq!(words.next(), Some("="), "after {name}");
            rules.insert(name, read_until(";", &mut words));
        }
        Self(rules)
    }

    /// The tokens and spaces of a random `rule`, with its tokens drawn from `words`. It does not heed `!`.
    pub fn write(&self, rule: &'static str, words: &[&'static str], rng: &mut Rng) -> Vec<&'static str> {
        let mut writer = Writer { grammar: self, words, rng, written: Vec::new(), touching: true, choices_left: 40 };
        writer.write(&Form::Rule(rule));
        writer.written
    }

    pub fn accepts(&self, script: &str) -> bool {
        let tokens: Vec<_> = tokens(script).filter(|token| token.kind != TokenKind::Comment).collect();
        Judge { grammar: self, tokens: &tokens, known: HashMap::new() }
            .ends(&Form::Rule("script"), 0)
            .contains(&tokens.len())
    }
}

fn read_until(close: &str, words: &mut Words) -> Form {
    let mut choices = vec![Vec::new()];
    while words.next_if_eq(&close).is_none() {
        match words.next_if_eq(&"|") {
            Some(_) => choices.push(Vec::new()),
            None => choices.last_mut().unwrap().push(read_one(words)),
        }
    }
    Form::Choice(choices.into_iter().map(Form::Sequence).collect())
}

fn read_one(words: &mut Words) -> Form {
    match words.next().unwrap() {
        "(" => read_until(")", words),
        "[" => Form::Optional(Box::new(read_until("]", words))),
        "{" => Form::Repeated(Box::new(read_until("}", words))),
        "!" => Form::Not(Box::new(read_one(words))),
        "~" => Form::Touching,
        word if word.starts_with('"') => Form::Literal(word.trim_matches('"')),
        word if word.starts_with('/') => {
            Form::Pattern(Regex::new(&format!("(?s)^({})$", word.trim_matches('/'))).unwrap())
        }
        word => Form::Rule(word),
    }
}

struct Writer<'a> {
    grammar: &'a Grammar,
    words: &'a [&'static str],
    rng: &'a mut Rng,
    written: Vec<&'static str>,
    touching: bool,
    /// Once these are used up, nothing optional is written, and the script soon ends.
    choices_left: usize,
}

impl Writer<'_> {
    fn write(&mut self, form: &Form) {
        match form {
            Form::Literal(text) => self.emit(text),
            Form::Pattern(pattern) => {
                let fitting: Vec<_> = self.words.iter().filter(|word| pattern.is_match(word)).collect();
                let word = self.rng.choice(fitting).unwrap();
                self.emit(word);
            }
            Form::Rule(name) => self.write(&self.grammar.0[name]),
            Form::Sequence(forms) => forms.iter().for_each(|form| self.write(form)),
            // Of two choices, the grammar has the one that recurs first.
            Form::Choice(forms) if forms.len() == 2 => {
                let first = self.dares(4);
                self.write(&forms[usize::from(!first)]);
            }
            Form::Choice(forms) => {
                let plain = if self.dares(2) { forms.len() } else { forms.len().min(4) };
                let form = &forms[self.rng.usize(..plain)];
                self.write(form);
            }
            Form::Optional(form) if self.dares(if self.written.is_empty() { 1 } else { 4 }) => self.write(form),
            Form::Repeated(form) => {
                while self.dares(10) {
                    self.write(form);
                }
            }
            Form::Touching => self.touching = true,
            Form::Optional(_) | Form::Not(_) => {}
        }
    }

    fn dares(&mut self, one_in: u8) -> bool {
        let dares = self.choices_left > 0 && self.rng.u8(..one_in) == 0;
        self.choices_left -= usize::from(dares);
        dares
    }

    fn emit(&mut self, text: &'static str) {
        if !std::mem::take(&mut self.touching) {
            self.written.push(self.rng.choice([" ", " ", " ", "\r\n", " # note\n"]).unwrap());
        }
        self.written.push(text);
    }
}

struct Judge<'a> {
    grammar: &'a Grammar,
    tokens: &'a [Token<'a>],
    known: HashMap<(&'static str, usize), BTreeSet<usize>>,
}

impl Judge<'_> {
    /// Every token before which a `form` that starts at token `at` may end.
    fn ends(&mut self, form: &Form, at: usize) -> BTreeSet<usize> {
        let next = self.tokens.get(at);
        let only = |holds: bool, end: usize| holds.then_some(end).into_iter().collect();
        match form {
            Form::Literal(text) => only(next.is_some_and(|token| token.text == *text), at + 1),
            Form::Pattern(pattern) => only(next.is_some_and(|token| pattern.is_match(token.text)), at + 1),
            Form::Touching => {
                only(at > 0 && next.is_some_and(|token| token.start == self.tokens[at - 1].range().end), at)
            }
            Form::Not(form) => only(self.ends(form, at).is_empty(), at),
            Form::Choice(forms) => forms.iter().flat_map(|form| self.ends(form, at)).collect(),
            Form::Sequence(forms) => forms.iter().fold([at].into(), |starts, form| {
                starts.into_iter().flat_map(|start| self.ends(form, start)).collect()
            }),
            Form::Optional(form) => self.ends(form, at).into_iter().chain([at]).collect(),
            Form::Repeated(once) => {
                self.ends(once, at).into_iter().flat_map(|end| self.ends(form, end)).chain([at]).collect()
            }
            Form::Rule(name) => {
                if !self.known.contains_key(&(*name, at)) {
                    let ends = self.ends(&self.grammar.0[name], at);
                    self.known.insert((name, at), ends);
                }
                self.known[&(*name, at)].clone()
            }
        }
    }
}
