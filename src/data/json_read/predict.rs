//! Scans objects by expecting the keys that have come before.

use foldhash::HashMap;

use super::classes::Classes;
use super::lanes::{self, padded, part, window};
use super::scan::{Scan, Scanner, WINDOW, short_scalar};
use super::{Builder, Extent};
use crate::data::Keys;

/// Where keys are data there is no end to them, and the rest are scanned the long way.
const MOST_JOINTS: usize = 1 << 14;
const LONGEST_JOINT: usize = 256;

/// A joint shorter than this is compared at once.
const HEAD: usize = 32;

/// How many bytes ahead must be covered for a record to start in the same stretch.
const AHEAD: usize = 256;

/// The joint before every object, and the one that stands for any that is not remembered. Neither matches any text.
const START: usize = 0;
const STRANGER: usize = 1;

/// The slot of the joint that ends an object.
const END: u32 = u32::MAX;

/// The bytes between two values of an object, such as `, "temp": `. As they have been checked once, finding them again
/// checks the syntax and finds the field in one comparison.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Joint {
    head: [u8; HEAD],
    /// What comparing `head` gives where the joint stands, and the bits of that which count.
    expected: u32,
    used: u32,
    len: u16,
    lines: u16,
    /// Which cell the next value goes to. Unwanted values go to cell 0, which saves a branch.
    slot: u32,
    /// The joints that have followed this one, up to the first `START`.
    followers: [u16; 4],
}

impl Joint {
    /// One that is empty or too long for its head starts no window.
    fn new(spelling: &[u8], slot: u32, lines: u32) -> Self {
        let used = if spelling.len() < HEAD { (1 << spelling.len()) - 1 } else { 0 };
        let (head, len) = (padded(spelling, 0, |head| *head), spelling.len() as u16);
        Self { head, expected: used | 1, used, len, lines: lines as u16, slot, followers: [0; 4] }
    }

    #[inline(always)]
    fn starts(&self, window: &[u8]) -> bool {
        let equal = |at: usize| lanes::equal(part(window, at), part(&self.head, at)) << at;
        let equal = if self.len <= 16 { equal(0) } else { equal(0) | equal(16) };
        equal & self.used == self.expected
    }
}

/// How far the scan of an object has come.
struct Walk {
    at: usize,
    /// The last joint.
    joint: usize,
    /// How many values it has passed, and whether any was not in the slot of that number.
    count: u32,
    disorder: u32,
}

impl Walk {
    #[inline(always)]
    fn pass_value(&mut self, slot: u32, start: usize, end: usize, cells: &mut [Extent]) {
        cells[slot as usize] = Extent::new(start, end);
        (self.at, self.count) = (end, self.count + 1);
        self.disorder |= slot ^ self.count;
    }
}

/// Finds the values of some keys in objects.
pub(super) struct Predictor {
    /// The key of each slot from 1 on.
    pub keys: Keys,
    classes: Box<Classes>,
    joints: Vec<Joint>,
    spellings: Vec<Box<[u8]>>,
    by_spelling: HashMap<Box<[u8]>, usize>,
}

impl Predictor {
    pub(super) fn new(keys: Keys) -> Self {
        Self {
            keys,
            classes: Box::default(),
            joints: vec![Joint::new(&[], 0, 0); 2],
            spellings: vec![Box::default(); 2],
            by_spelling: HashMap::default(),
        }
    }

    /// Must be called before objects in another text are scanned, or earlier ones in this.
    pub(super) fn leave_text(&mut self) {
        (self.classes.start, self.classes.end) = (0, 0);
    }

    /// Scans the object at `at` into `cells`. Gives its end and, if its members filled the first slots in order, their
    /// number.
    #[inline(always)]
    pub(super) fn object(
        &mut self,
        scanner: &mut Scanner,
        at: usize,
        cells: &mut [Extent],
    ) -> Scan<(usize, Option<u32>)> {
        let mut walk = Walk { at, joint: START, count: 0, disorder: 0 };
        loop {
            if walk.at + AHEAD > self.classes.end && scanner.bytes.len() >= self.classes.end + 64 {
                self.classes.cover(scanner.bytes, walk.at);
            }
            if !self.follow_expected(&mut walk, scanner, cells) {
                (walk.joint, walk.at) = self.follow_any(walk.joint, scanner, walk.at)?;
            }
            let slot = self.joints[walk.joint].slot;
            if slot == END {
                return Ok((walk.at, (walk.disorder == 0).then_some(walk.count)));
            }
            let start = scanner.space(walk.at);
            walk.pass_value(slot, start, scanner.value(start)?, cells);
        }
    }

    /// Passes expected joints and short values. Says whether it has stopped after a joint, and not before one.
    ///
    /// It calls nothing, so that all it needs stays in registers.
    #[inline(always)]
    fn follow_expected(&self, walk: &mut Walk, scanner: &mut Scanner, cells: &mut [Extent]) -> bool {
        let (classes, joints) = (&*self.classes, &self.joints[..]);
        let covered = scanner.bytes.get(classes.start..classes.end).unwrap_or_default();
        let (mut offset, mut joint, mut lines) = (walk.at - classes.start, &joints[walk.joint], scanner.lines);
        let is_after_joint = loop {
            let Some(window) = window::<{ HEAD + WINDOW }>(covered, offset) else { break false };
            let mut index = usize::from(joint.followers[0]);
            if !joints[index].starts(window) {
                index = usize::from(joint.followers[1]);
                if !joints[index].starts(window) {
                    break false;
                }
            }
            (walk.joint, joint) = (index, &joints[index]);
            let len = usize::from(joint.len) % HEAD;
            (offset, lines) = (offset + len, lines + u32::from(joint.lines));
            if joint.slot == END {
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

    /// The joint at `at` that follows `current`, and its end.
    #[inline(never)]
    fn follow_any(&mut self, current: usize, scanner: &mut Scanner, at: usize) -> Scan<(usize, usize)> {
        let followers = self.joints[current].followers;
        for index in followers.into_iter().map(usize::from).take_while(|&index| index != START) {
            let joint = &self.joints[index];
            let is_here = match window::<HEAD>(scanner.bytes, at) {
                Some(window) if usize::from(joint.len) < HEAD => joint.starts(window),
                _ => scanner.bytes[at..].starts_with(&self.spellings[index]),
            };
            if is_here {
                scanner.lines += u32::from(joint.lines);
                return Ok((index, at + usize::from(joint.len)));
            }
        }
        let lines_before = scanner.lines;
        let joint = scanner.joint(at, current == START)?;
        let spelling = &scanner.bytes[at..joint.end];
        let index = self.by_spelling.get(spelling).copied().unwrap_or_else(|| {
            let slot = joint.key.map_or(END, |key| self.slot(&scanner.bytes[key]));
            self.remember(spelling, slot, scanner.lines - lines_before)
        });
        if index != STRANGER {
            let free = followers.iter().position(|&index| usize::from(index) == START);
            self.joints[current].followers[free.unwrap_or(followers.len() - 1)] = index as u16;
        }
        Ok((index, joint.end))
    }

    fn slot(&self, quoted_key: &[u8]) -> u32 {
        let key = str::from_utf8(quoted_key).ok().map(|key| Builder::default().string(key, 0).0);
        key.and_then(|key| self.keys.position(&key)).map_or(0, |position| position as u32 + 1)
    }

    fn remember(&mut self, spelling: &[u8], slot: u32, lines: u32) -> usize {
        if self.joints.len() == MOST_JOINTS || spelling.len() > LONGEST_JOINT {
            self.joints[STRANGER].slot = slot;
            return STRANGER;
        }
        self.joints.push(Joint::new(spelling, slot, lines));
        self.spellings.push(spelling.into());
        self.by_spelling.insert(spelling.into(), self.joints.len() - 1);
        self.joints.len() - 1
    }
}
