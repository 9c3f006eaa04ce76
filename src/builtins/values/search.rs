//! Searching many short texts as one, because a search takes longer to start than to pass a line.

use std::ops::Range;

use super::text_test;
use crate::Result;
use crate::data::{Column, Stamp, Value};
use crate::engine::{Body, Operator, Partial, Scope, Stamps, each_row};

/// A longer text is searched by itself.
const SHORT_BYTES: usize = 256;

/// What is searched for.
pub(super) trait Pattern: Clone + Send + 'static {
    fn is_in(&self, text: &str) -> bool;

    /// The leftmost match from `from` on. Whether it is one must not depend on the text around it.
    fn next_match(&self, text: &str, from: usize) -> Option<Range<usize>>;
}

/// Answers whether the data, as text, holds `pattern`.
pub(super) fn search(pattern: impl Pattern) -> Body {
    Body::operator(Search(pattern))
}

#[derive(Clone)]
struct Search<P>(P);

impl<P: Pattern> Search<P> {
    /// For each row, `false` if it is sure to have no match.
    fn suspects(&self, input: &Column, len: usize) -> Vec<bool> {
        let (values, mut suspects) = (input.view(len), vec![false; len]);
        let (mut joined, mut ends) = (String::with_capacity(64 * len), Vec::with_capacity(len));
        for (row, is_suspect) in suspects.iter_mut().enumerate() {
            match values[row].as_str() {
                Some(text) if text.len() <= SHORT_BYTES => joined.push_str(text),
                _ => *is_suspect = true,
            }
            joined.push('\n');
            ends.push(joined.len());
        }
        let (mut from, mut found) = (0, 0);
        while let Some(Range { start, end }) = self.0.next_match(&joined, from).filter(|it| it.start < joined.len()) {
            let row = ends.partition_point(|&row_end| row_end <= start);
            (suspects[row], from, found) = (true, ends[row], found + 1);
            // Matches that are many, or that run on into other rows, cost more than this saves.
            if found > 8 + row / 4 || end > from {
                suspects[row..].fill(true);
                break;
            }
        }
        suspects
    }
}

impl<P: Pattern> Operator for Search<P> {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        let mut suspects = self.suspects(input, stamps.len()).into_iter();
        each_row(scope, stamps, input, args, |row| {
            Ok((suspects.next() == Some(true) && text_test(row.data(), |text| self.0.is_in(text))?).into())
        })
    }

    fn one(&mut self, _: &Scope, _: &mut Stamp, input: &Value, _: &[Value], answer: &mut Value) -> Result<()> {
        answer.assign(text_test(input, |text| self.0.is_in(text))?.into())
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(self.clone()))
    }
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
