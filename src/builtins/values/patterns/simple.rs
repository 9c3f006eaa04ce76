//! A backtracking matcher for the patterns that take log lines apart, on short ASCII text.
//!
//! The `regex` crate finds groups by stepping an automaton through each byte, which would be most of the cost of
//! reading a log. This takes a run such as `\S+` in one tight loop. It gives up on anything else, and after work
//! proportional to the text, so the crate's results and its linear time both stand.

use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

/// The slot of a group that took no part in the match.
pub const UNSET: usize = usize::MAX;

/// On longer text, the crate's search for literals pays off.
const LONGEST_TEXT: usize = 1024;

/// Each step may be a level of recursion.
const MOST_STEPS: usize = 200;

pub struct Simple {
    steps: Vec<Step>,
    /// The bytes that a match can start with, unless it can be empty.
    first: Option<Bytes>,
    anchored: bool,
}

/// Whether each byte is in a set.
type Bytes = Box<[bool; 256]>;

enum Step {
    Literal(Box<[u8]>),
    Run(Run),
    Save(usize),
    Look(Look),
    /// Goes on, and failing that goes to this step.
    Fork(usize),
    Jump(usize),
}

/// A class of bytes, repeated.
struct Run {
    class: Bytes,
    min: usize,
    max: usize,
    greedy: bool,
    /// The bytes that can come next, unless the match can end here.
    next: Option<Bytes>,
    /// Whether none of those is in the class, so that only the longest run is worth trying.
    possessive: bool,
}

impl Simple {
    pub fn new(pattern: &str) -> Option<Self> {
        let hir = regex_syntax::parse(pattern).ok()?;
        let mut steps = Vec::new();
        compile(&hir, &mut steps)?;
        // Steps only lead forwards, so one pass from the end finds what each can start with.
        let mut firsts: Vec<Option<Bytes>> = vec![None; steps.len() + 1];
        for (at, step) in steps.iter_mut().enumerate().rev() {
            let either = |a: &Bytes, b: &Bytes| bytes(|byte| a[usize::from(byte)] || b[usize::from(byte)]);
            firsts[at] = match step {
                Step::Literal(literal) => Some(bytes(|byte| byte == literal[0])),
                Step::Save(_) | Step::Look(_) => firsts[at + 1].clone(),
                Step::Jump(to) => firsts[*to].clone(),
                Step::Fork(to) => firsts[at + 1].as_ref().zip(firsts[*to].as_ref()).map(|(a, b)| either(a, b)),
                Step::Run(Run { class, min, next, possessive, .. }) => {
                    next.clone_from(&firsts[at + 1]);
                    *possessive = next.as_ref().is_some_and(|next| next.iter().zip(**class).all(|(a, b)| !(*a && b)));
                    if *min > 0 { Some(class.clone()) } else { next.as_ref().map(|next| either(class, next)) }
                }
            };
        }
        let anchored = hir.properties().look_set_prefix().contains(Look::Start);
        // The crate finds `\d+ms` by its ending, which beats trying each number in the line.
        let opens_with_run = matches!(steps.iter().find(|step| !matches!(step, Step::Save(_))), Some(Step::Run(_)));
        let ends_in_word = matches!(steps.last(), Some(Step::Literal(literal)) if literal.len() > 1);
        (anchored || !opens_with_run || !ends_in_word).then(|| Self { steps, first: firsts.swap_remove(0), anchored })
    }

    /// Whether there is a match from `from` on, with its groups in `slots`; or `None` if this cannot tell.
    pub fn find(&self, text: &str, from: usize, slots: &mut [usize]) -> Option<bool> {
        if text.len() > LONGEST_TEXT || !text.is_ascii() {
            return None;
        }
        slots.fill(UNSET);
        let mut search = Search { steps: &self.steps, text: text.as_bytes(), slots, fuel: 64 + 8 * text.len() };
        let (opening, mut start) = (self.steps.iter().find(|step| !matches!(step, Step::Save(_))), from);
        while start <= if self.anchored { 0 } else { text.len() } {
            let skip = match (opening, &self.first) {
                (Some(Step::Literal(literal)), _) => memchr::memchr(literal[0], &search.text[start..]),
                (_, Some(first)) => search.text[start..].iter().position(|&byte| first[usize::from(byte)]),
                _ => Some(0),
            };
            let Some(skip) = skip else { break };
            start += skip;
            if search.attempt(0, start)? {
                search.slots[0] = start;
                return Some(true);
            }
            // A later start within an opening run could only try the same ends again.
            start += match opening {
                Some(Step::Run(run)) if run.max == usize::MAX => run.longest(&search.text[start..]).max(1),
                _ => 1,
            };
        }
        Some(false)
    }
}

impl Run {
    #[inline]
    fn longest(&self, text: &[u8]) -> usize {
        let text = &text[..text.len().min(self.max)];
        text.iter().position(|&byte| !self.class[usize::from(byte)]).unwrap_or(text.len())
    }
}

struct Search<'a> {
    steps: &'a [Step],
    text: &'a [u8],
    slots: &'a mut [usize],
    fuel: usize,
}

impl Search<'_> {
    /// Whether the steps from `step` on match at `at`; or `None` once the fuel has run out.
    fn attempt(&mut self, mut step: usize, mut at: usize) -> Option<bool> {
        let (steps, text) = (self.steps, self.text);
        self.fuel = self.fuel.checked_sub(4)?;
        while let Some(current) = steps.get(step) {
            step += 1;
            match current {
                Step::Literal(literal) => {
                    // For a byte or two, a call of `memcmp` costs more than the loop.
                    if text.len() - at < literal.len() || literal.iter().zip(&text[at..]).any(|(a, b)| a != b) {
                        return Some(false);
                    }
                    at += literal.len();
                }
                Step::Run(run) => {
                    let longest = run.longest(&text[at..]);
                    self.fuel = self.fuel.checked_sub(longest)?;
                    if longest < run.min {
                        return Some(false);
                    }
                    if !run.possessive {
                        return self.attempt_after(run, step, at + run.min, at + longest);
                    }
                    at += longest;
                }
                Step::Save(slot) => self.slots[*slot] = at,
                Step::Look(look) if !holds(*look, text, at) => return Some(false),
                Step::Look(_) => {}
                Step::Jump(to) => step = self.skip(step, *to),
                Step::Fork(_) if self.attempt(step, at)? => return Some(true),
                Step::Fork(to) => step = self.skip(step, *to),
            }
        }
        self.slots[1] = at;
        Some(true)
    }

    /// Tries the rest of the pattern after each end that a run can have.
    fn attempt_after(&mut self, run: &Run, step: usize, earliest: usize, latest: usize) -> Option<bool> {
        for tried in 0..=latest - earliest {
            let end = if run.greedy { latest - tried } else { earliest + tried };
            let can_follow = |next: &Bytes| self.text.get(end).is_some_and(|&byte| next[usize::from(byte)]);
            if run.next.as_ref().is_none_or(can_follow) && self.attempt(step, end)? {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Passes over some steps, and forgets what a failed attempt may have saved in them.
    fn skip(&mut self, from: usize, to: usize) -> usize {
        for step in &self.steps[from..to] {
            if let Step::Save(slot) = step {
                self.slots[*slot] = UNSET;
            }
        }
        to
    }
}

fn holds(look: Look, text: &[u8], at: usize) -> bool {
    let is_word = |at: usize| text.get(at).is_some_and(|&byte| regex_syntax::is_word_byte(byte));
    match look {
        Look::Start => at == 0,
        Look::End => at == text.len(),
        _ => is_word(at.wrapping_sub(1)) != is_word(at),
    }
}

/// Adds the steps of `hir`, if it is simple: above all, only single bytes may repeat without bound.
fn compile(hir: &Hir, steps: &mut Vec<Step>) -> Option<()> {
    match hir.kind() {
        HirKind::Empty => {}
        HirKind::Literal(literal) => steps.push(Step::Literal(literal.0.clone())),
        HirKind::Class(_) => steps.push(run(class(hir)?, 1, Some(1), true)),
        HirKind::Look(look @ (Look::Start | Look::End | Look::WordAscii | Look::WordUnicode)) => {
            steps.push(Step::Look(*look))
        }
        HirKind::Look(_) => return None,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| compile(part, steps))?,
        HirKind::Alternation(choices) => compile_choices(choices, steps)?,
        HirKind::Capture(group) => {
            steps.push(Step::Save(2 * group.index as usize));
            compile(&group.sub, steps)?;
            steps.push(Step::Save(2 * group.index as usize + 1));
        }
        HirKind::Repetition(Repetition { min, max, greedy, sub }) => match (class(sub), *min, *max) {
            (Some(class), min, max) => steps.push(run(class, min, max, *greedy)),
            (None, 0, Some(1)) if *greedy => compile_choices(&[(**sub).clone(), Hir::empty()], steps)?,
            (None, min, Some(max)) if min == max && sub.properties().explicit_captures_len() == 0 => {
                (0..min).try_for_each(|_| compile(sub, steps))?;
            }
            _ => return None,
        },
    }
    (steps.len() <= MOST_STEPS).then_some(())
}

fn compile_choices(choices: &[Hir], steps: &mut Vec<Step>) -> Option<()> {
    let (last, others) = choices.split_last()?;
    let mut jumps = Vec::new();
    for choice in others {
        let fork = steps.len();
        steps.push(Step::Fork(0));
        compile(choice, steps)?;
        jumps.push(steps.len());
        steps.push(Step::Jump(0));
        steps[fork] = Step::Fork(steps.len());
    }
    compile(last, steps)?;
    let end = steps.len();
    jumps.into_iter().for_each(|jump| steps[jump] = Step::Jump(end));
    Some(())
}

fn run(class: Bytes, min: u32, max: Option<u32>, greedy: bool) -> Step {
    let max = max.map_or(usize::MAX, |max| max as usize);
    Step::Run(Run { class, min: min as usize, max, greedy, next: None, possessive: false })
}

/// The ASCII bytes that `hir` matches, if it is a single character.
fn class(hir: &Hir) -> Option<Bytes> {
    Some(match hir.kind() {
        HirKind::Literal(literal) if literal.0.len() == 1 => bytes(|byte| byte == literal.0[0]),
        HirKind::Class(Class::Bytes(class)) => {
            bytes(|byte| class.iter().any(|it| (it.start()..=it.end()).contains(&byte)))
        }
        HirKind::Class(Class::Unicode(class)) => {
            let ascii = || class.iter().take_while(|range| range.start().is_ascii());
            bytes(|byte| ascii().any(|range| (range.start()..=range.end()).contains(&char::from(byte))))
        }
        _ => return None,
    })
}

fn bytes(holds: impl Fn(u8) -> bool) -> Bytes {
    Box::new(std::array::from_fn(|byte| byte < 128 && holds(byte as u8)))
}
