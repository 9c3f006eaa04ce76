//! Finds a match and its groups, by the quickest way that the pattern and the text allow.

use std::ops::Range;
use std::sync::Arc;

use regex::{CaptureLocations, Regex};

use super::simple::{Simple, UNSET};

#[derive(Clone)]
pub struct Matcher {
    regex: Regex,
    locations: CaptureLocations,
    simple: Option<Arc<Simple>>,
    /// The start and the end of each group in the latest match.
    slots: Vec<usize>,
}

impl Matcher {
    pub fn new(regex: Regex) -> Self {
        let (simple, slots) = (Simple::new(regex.as_str()).map(Arc::new), vec![UNSET; 2 * regex.captures_len()]);
        Self { locations: regex.capture_locations(), simple, slots, regex }
    }

    /// The first match that starts at `from` or later.
    #[inline]
    pub fn find(&mut self, text: &str, from: usize) -> Option<Range<usize>> {
        let quick = self.simple.as_ref().and_then(|simple| simple.find(text, from, &mut self.slots));
        quick.unwrap_or_else(|| self.find_in_general(text, from)).then(|| self.slots[0]..self.slots[1])
    }

    fn find_in_general(&mut self, text: &str, from: usize) -> bool {
        let found = self.regex.captures_read_at(&mut self.locations, text, from).is_some();
        for (group, slots) in self.slots.as_chunks_mut().0.iter_mut().enumerate() {
            *slots = self.locations.get(group).map_or([UNSET; 2], Into::into);
        }
        found
    }

    /// Where a group of the latest match is. One that took no part is empty.
    #[inline]
    pub fn group(&self, group: usize) -> Range<usize> {
        let (start, end) = (self.slots[2 * group], self.slots[2 * group + 1]);
        if start == UNSET { 0..0 } else { start..end }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn pattern(depth: usize, rng: &mut Rng) -> String {
        const ATOMS: [&str; 14] =
            ["a", "b", "ab", " ", "1", "é", ".", r"\d", r"\w", r"\S", "[^a]", "(?i:k)", r"[\s\d]", "(?s:.)"];
        let piece = |rng: &mut Rng| {
            let atom = match rng.u8(..if depth > 0 { 10 } else { 7 }) {
                0 => return rng.choice(["^", "$", r"\b", "", "(?m:$)"]).unwrap().to_owned(),
                1..7 => rng.choice(ATOMS).unwrap().to_owned(),
                7 | 8 => format!("({})", pattern(depth - 1, rng)),
                _ => format!("(?:{}|{})", pattern(depth - 1, rng), pattern(depth - 1, rng)),
            };
            atom + rng.choice(["", "", "", "", "+", "+", "*", "?", "+?", "*?", "??", "{2}", "{1,2}", "{2,}"]).unwrap()
        };
        (0..rng.usize(1..5)).map(|_| piece(rng)).collect()
    }

    #[test]
    fn the_simple_matcher_agrees_with_the_regex_crate() {
        let (mut rng, mut answered) = (Rng::with_seed(1), 0);
        for _ in 0..600 {
            let pattern = pattern(rng.usize(..3), &mut rng);
            let Some(simple) = Simple::new(&pattern) else { continue };
            let mut matcher = Matcher::new(Regex::new(&pattern).unwrap());
            let mut slots = matcher.slots.clone();
            for _ in 0..40 {
                let text: String =
                    (0..rng.usize(..12)).map(|_| char::from(*rng.choice(b"aaabb11 K\n").unwrap())).collect();
                let from = rng.usize(..=text.len() / 3);
                let Some(found) = simple.find(&text, from, &mut slots) else { continue };
                assert_eq!(found, matcher.find_in_general(&text, from), "{pattern} on {text:?} from {from}");
                assert!(!found || slots == matcher.slots, "{pattern} on {text:?} from {from}: {slots:?}");
                answered += usize::from(found);
            }
        }
        assert!(answered > 3000, "only {answered} matches were compared");
    }

    #[test]
    fn hopeless_backtracking_is_left_to_the_regex_crate() {
        let pattern = "(a*)(a*)(a*)(a*)(a*)(a*)[bc]";
        let text = "a".repeat(200) + " ab";
        assert_eq!(Simple::new(pattern).unwrap().find(&text, 0, &mut [0; 14]), None);
        assert_eq!(Matcher::new(Regex::new(pattern).unwrap()).find(&text, 0), Some(201..203));
    }
}
