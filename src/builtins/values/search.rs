//! Searching many short texts as one, because a search takes longer to start than to pass a line.

use std::ops::Range;

use super::textual::testing_together;
use crate::data::Texts;
use crate::engine::Body;

/// Texts that are longer on average are searched one by one.
const SHORT_BYTES: usize = 256;

/// What is searched for.
pub(super) trait Pattern: Clone + Send + 'static {
    fn is_in(&self, text: &str) -> bool;

    /// The leftmost match from `from` on. Whether it is one must not depend on the text around it.
    fn next_match(&self, text: &str, from: usize) -> Option<Range<usize>>;
}

/// Answers whether the data, as text, holds `pattern`.
pub(super) fn search(pattern: impl Pattern) -> Body {
    let alone = pattern.clone();
    testing_together(
        move |text| alone.is_in(text),
        move |input, len| Some(answers(&pattern, &*input.to_texts(len)?, len)),
    )
}

/// Whether each of the first `len` rows has a match.
fn answers(pattern: &impl Pattern, texts: &Texts, len: usize) -> Vec<Option<bool>> {
    let (starts, mut answers) = (&texts.starts()[..=len], vec![Some(false); len]);
    let joined = &texts.joined()[..starts[len]];
    let (mut next, mut found) = (0, 0);
    // Matches that are many, or that run on into other rows, cost more than this saves.
    while found <= 8 + next / 4 && joined.len() <= SHORT_BYTES * len {
        let Some(Range { start, end }) = pattern.next_match(joined, starts[next]).filter(|it| it.start < joined.len())
        else {
            return answers;
        };
        next += starts[next + 1..].iter().take_while(|&&row_end| row_end <= start).count();
        if end >= starts[next + 1] {
            break;
        }
        (answers[next], next, found) = (Some(true), next + 1, found + 1);
    }
    for (row, answer) in answers.iter_mut().enumerate().skip(next) {
        *answer = Some(texts.range(row).is_some_and(|range| pattern.is_in(&joined[range])));
    }
    answers
}

#[cfg(test)]
mod tests {
    use crate::{Datapoint, Script, Value};

    #[test]
    fn texts_match_together_as_they_do_alone() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut text = || {
            let len = [0, 3, 6, 300][random.usize(..4)];
            String::from_iter((0..len).map(|_| random.choice(["a", "b", "é", "\n", "x", "xx", "xxx", " "]).unwrap()))
        };
        let texts = Vec::from_iter((0..400).map(|_| text()));
        let answers = |script: String| {
            let points = texts.iter().map(|text| Datapoint::at(0, text.as_str()));
            Vec::from_iter(Script::compile(&script).unwrap().run(points).map(|output| output.unwrap().d))
        };
        for pattern in ["ab", "éb|ba", r"a\s+b", "a[^é]*b", r"\n", "b*", "^ab", "ab$", r"\bab", "(?s)a.b"] {
            let regex = regex::Regex::new(pattern).unwrap();
            let expected = Vec::from_iter(texts.iter().map(|text| Value::Bool(regex.is_match(text))));
            assert_eq!(answers(format!("regex({})", Value::from(pattern))), expected, "{pattern}");
        }
        for part in ["ab", "a\n", "\n", "", "éa"] {
            let expected = Vec::from_iter(texts.iter().map(|text| Value::Bool(text.contains(part))));
            assert_eq!(answers(format!("contains({})", Value::from(part))), expected, "{part:?}");
        }
    }
}
