//! Counting and scoring words.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::on_text;
use crate::data::{Column, Text, Types};
use crate::engine::{Body, Operator, Partial, Scope, Stamps, each_row};
use crate::{Result, Transform};

pub fn transforms() -> Vec<Transform> {
    vec![
        Transform::scalar(
            "wc",
            "The number of words in the text. They are separated by white space, and by any of \
             ``.,/#!$%^&*;:{}=-_`~()``.",
            |_| Ok(on_text(|text, _| Ok(count_words(text)))),
        )
        .types(Types::SCALAR, Types::NUMBER.or_null())
        .keywords(&["words", "count"])
        .example("wc", r#"["fan-speed is low", ""]"#, "[4, 0]"),
        Transform::operator(
            "sentiment",
            "How positive an English text is, from -1 to 1. It is the mean AFINN score of the words, divided by 5.",
            |_| Ok(Body::operator(Sentiment::default())),
        )
        .stateless()
        .types(Types::SCALAR, Types::NUMBER.or_null())
        .keywords(&["afinn", "mood", "emotion"])
        .example("sentiment", r#"["Great run!", "awful", "a table"]"#, "[0.3, -0.6, 0]"),
    ]
}

fn separates(c: char) -> bool {
    c.is_whitespace()
        || matches!(c, '!' | '#'..='&' | '('..='*' | ','..='/' | ':' | ';' | '=' | '^'..='`' | '{' | '}' | '~')
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(separates).filter(|word| !word.is_empty())
}

/// In ASCII it counts where words start, with no branch to mispredict at each.
fn count_words(text: &str) -> usize {
    static IN_WORD: LazyLock<[bool; 256]> =
        LazyLock::new(|| std::array::from_fn(|byte| !separates(char::from(byte as u8))));
    if !text.is_ascii() {
        return words(text).count();
    }
    let in_word = &*IN_WORD;
    let inside = text.bytes().map(|byte| in_word[usize::from(byte)]);
    inside.fold((0, false), |(count, before), now| (count + usize::from(now & !before), now)).0
}

/// The crate keeps its word list private and compiles regexes on every call. So it is asked about a batch's new words
/// all at once, and its answers are remembered.
#[derive(Clone, Default)]
struct Sentiment {
    /// By the word as it was written.
    scores: HashMap<Text, i8>,
}

impl Sentiment {
    fn learn<'a>(&mut self, texts: impl Iterator<Item = &'a str>) {
        const REMEMBERED: usize = 200_000;
        if self.scores.len() > REMEMBERED {
            self.scores.retain(|word, score| *score != 0 && !word.contains(char::is_uppercase));
        }
        let mut new = Vec::new();
        for word in texts.flat_map(words).filter(|word| may_be_listed(word)) {
            self.scores.entry(word.into()).or_insert_with(|| {
                new.push(word);
                0
            });
        }
        if new.is_empty() {
            return;
        }
        let found = sentiment::analyze(new.join(" "));
        for (sign, listed) in [(1, found.positive.words), (-1, found.negative.words)] {
            for word in listed {
                let score = self.scores.entry(word.as_str().into()).or_default();
                if *score == 0 {
                    let alone = if sign > 0 { sentiment::positivity(word) } else { sentiment::negativity(word) };
                    *score = sign * alone.score as i8;
                }
            }
        }
        for word in new {
            let score = self.scores.get(&word.to_ascii_lowercase().into()).copied();
            self.scores.insert(word.into(), score.unwrap_or(0));
        }
    }

    fn of(&self, text: &str) -> f64 {
        let score = |word: &str| self.scores.get(&word.into()).map_or(0, |&score| i64::from(score));
        let (total, count) = words(text).fold((0, 0), |(total, count), word| (total + score(word), count + 1));
        total as f64 / (5 * count.max(1i64)) as f64
    }
}

/// The crate would split any other word, and score its parts.
fn may_be_listed(word: &str) -> bool {
    const LONGEST: usize = 32;
    word.len() <= LONGEST && word.bytes().all(|c| c.is_ascii_alphabetic() || c == b'0')
}

impl Operator for Sentiment {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        let values = input.view(stamps.len());
        let texts: Vec<_> = (0..stamps.len()).filter_map(|row| values[row].to_text().ok().flatten()).collect();
        self.learn(texts.iter().map(|text| text.as_str()));
        each_row(scope, stamps, input, args, |row| Ok(row.data().to_text()?.map(|text| self.of(&text)).into()))
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(self.clone()))
    }
}
