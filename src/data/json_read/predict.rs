//! Scans objects by expecting the keys that have come before.

use foldhash::HashMap;

use super::classes::Classes;
use super::joint::{HEAD, Joint, SKETCH_BITS, Scope, sketch};
use super::lanes::{padded, part, window};
use super::scan::{Scan, Scanner, WINDOW, short_scalar};
use super::{Builder, Extent, deeper};
use crate::data::Keys;

/// Where keys are data there is no end to them, and the rest are scanned the long way.
const MOST_JOINTS: usize = 1 << 14;
const LONGEST_JOINT: usize = 256;

/// How many bytes ahead must be covered for a scan to go on in the same stretch.
const AHEAD: usize = 256;

/// The joint that stands for any that is not remembered, and the one before every record. Neither matches any text.
const STRANGER: usize = 0;
const START: usize = 1;

/// Finds the values of some keys in objects.
///
/// A joint is found in one of three ways, each slower than the last: it is the one expected, its sketch leads to it,
/// or it is scanned and looked up.
pub(super) struct Predictor {
    /// The key of each slot from 1 on.
    pub keys: Keys,
    classes: Box<Classes>,
    joints: Vec<Joint>,
    spellings: Vec<Box<[u8]>>,
    by_sketch: Box<[u16; 1 << SKETCH_BITS]>,
    /// For records, and for nested objects.
    by_spelling: [HashMap<Box<[u8]>, usize>; 2],
}

/// How far the scan of an object has come.
struct Walk {
    at: usize,
    /// The last joint, and the one expected next.
    joint: usize,
    next: usize,
    nested: bool,
    /// How many values it has passed, and whether any was not in the slot of that number.
    count: u32,
    disorder: u32,
}

impl Walk {
    #[inline(always)]
    fn scope(&self) -> Scope {
        Scope { opening: self.count == 0, nested: self.nested }
    }

    #[inline(always)]
    fn pass_value(&mut self, slot: u32, start: usize, end: usize, cells: &mut [Extent]) {
        cells[slot as usize] = Extent::new(start, end);
        (self.at, self.count) = (end, self.count + 1);
        self.disorder |= slot ^ self.count;
    }
}

impl Predictor {
    pub(super) fn new(keys: Keys) -> Self {
        let (joints, spellings) = (vec![Joint::new(&[], Scope::default(), 0, 0); 2], vec![Box::default(); 2]);
        Self {
            keys,
            classes: Box::default(),
            joints,
            spellings,
            by_sketch: Box::new([0; _]),
            by_spelling: Default::default(),
        }
    }

    /// Must be called before objects in another text are scanned, or earlier ones in this.
    pub(super) fn leave_text(&mut self) {
        (self.classes.start, self.classes.end) = (0, 0);
    }

    /// Scans the object at `at` into `cells`. Gives its end and, if its members filled the first slots in order, their
    /// number.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        scanner: &mut Scanner,
        at: usize,
        cells: &mut [Extent],
    ) -> Scan<(usize, Option<u32>)> {
        self.object(scanner, at, START, cells)
    }

    /// Passes over the object at `at`, which comes after the joint `parent`.
    #[inline(never)]
    fn nested(&mut self, scanner: &mut Scanner, at: usize, parent: usize) -> Scan {
        // The test tells the compiler that this is no record.
        assert!(parent != START);
        Ok(self.object(scanner, at, parent, &mut [Extent::default()])?.0)
    }

    #[inline(always)]
    fn object(
        &mut self,
        scanner: &mut Scanner,
        at: usize,
        parent: usize,
        cells: &mut [Extent],
    ) -> Scan<(usize, Option<u32>)> {
        let next = self.joints[parent].inner.into();
        let mut walk = Walk { at, joint: parent, next, nested: parent != START, count: 0, disorder: 0 };
        scanner.descend(at)?;
        loop {
            if walk.at + AHEAD > self.classes.end && scanner.bytes.len() >= self.classes.end + 64 {
                self.classes.cover(scanner.bytes, walk.at);
            }
            if !self.follow_known(&mut walk, scanner, cells) {
                (walk.joint, walk.at) = self.follow_any(walk.joint, walk.next, walk.scope(), scanner, walk.at)?;
            }
            let Joint { slot, next, .. } = self.joints[walk.joint];
            if slot == Joint::END {
                scanner.ascend();
                return Ok((walk.at, (walk.disorder == 0).then_some(walk.count)));
            }
            let start = scanner.space(walk.at);
            let end = if scanner.byte(start) == b'{' {
                deeper(|| self.nested(scanner, start, walk.joint))
            } else {
                scanner.other_value(start)
            };
            walk.pass_value(slot, start, end?, cells);
            walk.next = next.into();
        }
    }

    /// Passes known joints and short values. Says whether it has stopped after a joint, and not before one.
    ///
    /// It calls nothing, so that all it needs stays in registers.
    #[inline(always)]
    fn follow_known(&self, walk: &mut Walk, scanner: &mut Scanner, cells: &mut [Extent]) -> bool {
        let (classes, joints) = (&*self.classes, &self.joints[..]);
        let covered = scanner.bytes.get(classes.start..classes.end).unwrap_or_default();
        let (mut offset, mut lines) = (walk.at - classes.start, scanner.lines);
        let is_after_joint = loop {
            let Some(window) = window::<{ HEAD + WINDOW }>(covered, offset) else { break false };
            let mut index = walk.next;
            if !joints[index].starts(window) {
                // Until a joint has a successor, the slow way gives it one.
                let is_taught = index != STRANGER;
                index = self.by_sketch[sketch(window, walk.scope())].into();
                if !(is_taught && joints[index].starts(window) && joints[index].scope == walk.scope()) {
                    break false;
                }
            }
            let joint = &joints[index];
            let len = usize::from(joint.len) % HEAD;
            (walk.joint, walk.next) = (index, joint.next.into());
            (offset, lines) = (offset + len, lines + u32::from(joint.lines));
            if joint.slot == Joint::END {
                break true;
            }
            let (digits, stops) = (|| classes.digits(offset), || classes.string_stops(offset + 1));
            let Some(len) = short_scalar::<56>(part(window, len), digits, stops) else { break true };
            walk.pass_value(joint.slot, classes.start + offset, classes.start + offset + len, cells);
            offset += len;
        };
        (walk.at, scanner.lines) = (classes.start + offset, lines);
        is_after_joint
    }

    /// The joint at `at`, and its end.
    #[inline(never)]
    fn follow_any(
        &mut self,
        last: usize,
        expected: usize,
        scope: Scope,
        scanner: &mut Scanner,
        at: usize,
    ) -> Scan<(usize, usize)> {
        if expected != STRANGER && scanner.bytes[at..].starts_with(&self.spellings[expected]) {
            scanner.lines += u32::from(self.joints[expected].lines);
            return Ok((expected, at + self.spellings[expected].len()));
        }
        let lines_before = scanner.lines;
        let joint = scanner.joint(at, scope.opening)?;
        let spelling = &scanner.bytes[at..joint.end];
        let index = self.by_spelling[usize::from(scope.nested)].get(spelling).copied().unwrap_or_else(|| {
            let slot =
                joint.key.map_or(Joint::END, |key| if scope.nested { 0 } else { self.slot(&scanner.bytes[key]) });
            self.remember(spelling, Joint::new(spelling, scope, slot, scanner.lines - lines_before))
        });
        self.by_sketch[padded(spelling, 0, |window: &[u8; HEAD]| sketch(window, scope))] = index as u16;
        // A stranger stands for joints of any scope, so what follows one says nothing.
        if last != STRANGER {
            let last = &mut self.joints[last];
            *(if scope.opening { &mut last.inner } else { &mut last.next }) = index as u16;
        }
        Ok((index, joint.end))
    }

    fn slot(&self, quoted_key: &[u8]) -> u32 {
        let key = str::from_utf8(quoted_key).ok().map(|key| Builder::default().string(key, 0).0);
        key.and_then(|key| self.keys.position(&key)).map_or(0, |position| position as u32 + 1)
    }

    fn remember(&mut self, spelling: &[u8], joint: Joint) -> usize {
        if self.joints.len() == MOST_JOINTS || spelling.len() > LONGEST_JOINT {
            self.joints[STRANGER].slot = joint.slot;
            return STRANGER;
        }
        self.by_spelling[usize::from(joint.scope.nested)].insert(spelling.into(), self.joints.len());
        self.joints.push(joint);
        self.spellings.push(spelling.into());
        self.joints.len() - 1
    }
}
