//! Scans objects by expecting the keys that have come before.

use foldhash::HashMap;

use super::lanes::{self, window};
use super::scan::{Scan, Scanner};
use super::{Builder, Extent};
use crate::data::Keys;

/// Where keys are data there is no end to them, and the rest are scanned the long way.
const MOST_JOINTS: usize = 1 << 14;
const LONGEST_JOINT: usize = 256;

/// The joint before every object, and the one that stands for any that is not remembered. Neither matches any text.
const START: usize = 0;
const STRANGER: usize = 1;

/// The slot of the joint that ends an object.
const END: u32 = u32::MAX;

/// The bytes between two values of an object, such as `, "temp": `. As they have been checked once, finding them again
/// checks the syntax and finds the field in one comparison.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Joint {
    head: [[u8; 16]; 2],
    /// A bit for each byte of `head` past the joint's end.
    unused: u32,
    len: u16,
    lines: u16,
    /// Which cell the next value goes to. Unwanted values go to cell 0, which saves a branch.
    slot: u32,
    /// The joints that have followed this one, up to the first `START`.
    followers: [u16; 4],
}

/// Finds the values of some keys in objects.
pub(super) struct Predictor {
    /// The key of each slot from 1 on.
    pub keys: Keys,
    joints: Vec<Joint>,
    spellings: Vec<Box<[u8]>>,
    by_spelling: HashMap<Box<[u8]>, usize>,
}

impl Predictor {
    pub(super) fn new(keys: Keys) -> Self {
        Self {
            keys,
            joints: vec![Joint::default(); 2],
            spellings: vec![Box::default(); 2],
            by_spelling: HashMap::default(),
        }
    }

    /// Scans the object at `at` into `cells`. Gives its end and, if its members filled the first slots in order, their
    /// number.
    #[inline(always)]
    pub(super) fn object(
        &mut self,
        scanner: &mut Scanner,
        mut at: usize,
        cells: &mut [Extent],
    ) -> Scan<(usize, Option<u32>)> {
        let (mut current, mut count, mut disorder) = (START, 0, 0);
        loop {
            let expected = usize::from(self.joints[current].followers[0]);
            (current, at) = match self.follow(expected, scanner, at) {
                Some(end) => (expected, end),
                None => self.follow_other(current, scanner, at)?,
            };
            let slot = self.joints[current].slot;
            if slot == END {
                return Ok((at, (disorder == 0).then_some(count)));
            }
            count += 1;
            disorder |= slot ^ count;
            let start = scanner.space(at);
            at = scanner.value(start)?;
            cells[slot as usize] = Extent::new(start, at);
        }
    }

    /// The end of joint `index`, if it stands at `at`.
    #[inline(always)]
    fn follow(&self, index: usize, scanner: &mut Scanner, at: usize) -> Option<usize> {
        let joint = &self.joints[index];
        let equal = |half: usize| lanes::equal(window(scanner.bytes, at + 16 * half), joint.head[half]);
        let len = usize::from(joint.len);
        let rest_matches = || scanner.bytes[at..].starts_with(&self.spellings[index]);
        if equal(0) | equal(1) << 16 | joint.unused != u32::MAX
            || len.wrapping_sub(1) >= 32 && (len == 0 || !rest_matches())
        {
            return None;
        }
        scanner.lines += u32::from(joint.lines);
        Some(at + len)
    }

    /// The joint at `at` that follows `current`, and its end.
    #[inline(never)]
    fn follow_other(&mut self, current: usize, scanner: &mut Scanner, at: usize) -> Scan<(usize, usize)> {
        let followers = self.joints[current].followers;
        for index in followers[1..].iter().map(|&index| usize::from(index)).take_while(|&index| index != START) {
            if let Some(end) = self.follow(index, scanner, at) {
                return Ok((index, end));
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
        let (head, len) = ([window(spelling, 0), window(spelling, 16)], spelling.len() as u16);
        let unused = u32::MAX.unbounded_shl(len.into());
        self.joints.push(Joint { head, unused, len, lines: lines as u16, slot, followers: [0; 4] });
        self.spellings.push(spelling.into());
        self.by_spelling.insert(spelling.into(), self.joints.len() - 1);
        self.joints.len() - 1
    }
}
