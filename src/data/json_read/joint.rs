//! The bytes between two values of an object, such as `, "temp": `.

use fearless_simd::prelude::*;
use fearless_simd::u8x32;
use foldhash::HashMap;

use super::Builder;
use super::lanes::{self, padded, part};
use super::scan::{Scan, Scanner, Wanted, flaw};
use super::slots::{Place, RECORD, Slots};

/// A joint shorter than this is compared at once.
pub(super) const HEAD: usize = 32;

/// Where keys are data there is no end to them, and the rest are scanned the long way.
const MOST_JOINTS: usize = 1 << 14;
const LONGEST_JOINT: usize = 256;

const SKETCH_BITS: u32 = 11;

/// Where a joint can stand. The same bytes mean something else, or nothing, elsewhere.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Scope {
    /// Before an object's first value.
    pub opening: bool,
    pub place: Place,
}

/// A joint that has been checked once. Finding it again checks the syntax and finds the field in one comparison.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Joint {
    head: [u8; HEAD],
    /// What comparing `head` gives where the joint stands, and the bits of that which count.
    expected: u32,
    used: u32,
    /// How many line breaks it adds, and members of the record.
    pub tally: u64,
    /// Which cell the next value goes to, or [`Joint::END`].
    pub slot: u32,
    pub len: u16,
    /// The joints that are expected after the next value, and the start of that value if it is an object.
    next: [u16; 3],
    pub inner: u16,
    scope: Scope,
}

impl Joint {
    /// The slot of a joint that ends an object.
    pub(super) const END: u32 = u32::MAX;

    /// One that is empty or too long for its head starts no window.
    pub(super) fn new(spelling: &[u8], scope: Scope, slot: u32) -> Self {
        let used = if spelling.len() < HEAD { (1 << spelling.len()) - 1 } else { 0 };
        let (head, len) = (padded(spelling, 0, |head| *head), spelling.len() as u16);
        let tally = Self::tally(memchr::memchr_iter(b'\n', spelling).count() as u32, Self::counts(scope, slot));
        Self { head, expected: used | 1, used, tally, slot, len, next: [0; 3], inner: 0, scope }
    }

    /// How many members of the record a joint starts.
    pub(super) fn counts(scope: Scope, slot: u32) -> u32 {
        (scope.place == RECORD && slot != Self::END).into()
    }

    #[inline(always)]
    pub(super) fn starts(&self, simd: impl Simd, window: &[u8; HEAD]) -> bool {
        let equal = u8x32::load_array_ref(simd, window).simd_eq(u8x32::load_array_ref(simd, &self.head));
        equal.to_bitmask() as u32 & self.used == self.expected
    }

    /// Two counts in one word, so that one addition keeps both.
    #[inline(always)]
    pub(super) fn tally(lines: u32, members: u32) -> u64 {
        u64::from(lines) << 32 | u64::from(members)
    }

    #[inline(always)]
    pub(super) fn lines(tally: u64) -> u32 {
        (tally >> 32) as u32
    }

    #[inline(always)]
    pub(super) fn members(tally: u64) -> u32 {
        tally as u32
    }
}

/// The joints that have been seen, by number.
///
/// The next is found in one of three ways, each slower than the last: it is expected, its sketch leads to it, or it is
/// scanned and looked up.
pub(super) struct Joints {
    pub slots: Slots,
    pub all: Vec<Joint>,
    by_sketch: Box<[u16; 1 << SKETCH_BITS]>,
    by_spelling: HashMap<Place, HashMap<Box<[u8]>, usize>>,
}

impl Joints {
    /// Stands for any joint that is not remembered. It matches no text, and nor do those that objects start from.
    const STRANGER: usize = 0;
    pub(super) const START: usize = 1;

    pub(super) fn new(slots: Slots) -> Self {
        let all = vec![Joint::new(&[], Scope::default(), 0); 2];
        Self { slots, all, by_sketch: Box::new([0; _]), by_spelling: Default::default() }
    }

    /// The joint that the objects after `parent` start from.
    #[inline]
    pub(super) fn inner_start(&mut self, parent: usize) -> usize {
        if self.all[parent].inner == 0 && parent != Self::STRANGER && self.all.len() < MOST_JOINTS {
            self.all[parent].inner = self.all.len() as u16;
            self.all.push(Joint::new(&[], Scope::default(), 0));
        }
        self.all[parent].inner.into()
    }

    /// The joint that `window` starts with, if it is one that can be found at once after `last`.
    #[inline(always)]
    pub(super) fn known(&self, simd: impl Simd, last: &Joint, window: &[u8; HEAD]) -> Option<(usize, &Joint)> {
        let get = |index: u16| Some((usize::from(index), self.all.get(usize::from(index))?));
        for index in last.next {
            // Until `last` has all its successors, the slow way gives it them.
            let expected = get(index).filter(|&(index, _)| index != Self::STRANGER)?;
            if expected.1.starts(simd, window) {
                return Some(expected);
            }
        }
        let scope = get(last.next[0])?.1.scope;
        get(self.by_sketch[sketch(window, scope)])
            .filter(|(_, other)| other.starts(simd, window) && other.scope == scope)
    }

    /// Scans the joint at `at`, and learns that it can follow `last`. Gives its number and its end.
    pub(super) fn scan(&mut self, last: usize, scope: Scope, scanner: &mut Scanner, at: usize) -> Scan<(usize, usize)> {
        let passed = scanner.joint(at, scope.opening)?;
        if passed.key.is_some() && passed.end == scanner.bytes.len() {
            // Spaces may be missing from its end. Learned so, it would match in place of the whole one.
            return flaw(passed.end, Wanted::Value);
        }
        let spelling = &scanner.bytes[at..passed.end];
        let index = self.by_spelling.get(&scope.place).and_then(|known| known.get(spelling)).copied();
        let index = index.unwrap_or_else(|| {
            let slot = |key| self.slot(scope.place, &scanner.bytes[key]);
            self.remember(spelling, Joint::new(spelling, scope, passed.key.map_or(Joint::END, slot)))
        });
        // A stranger stands for joints of any scope, so what follows one says nothing.
        if last != Self::STRANGER && index != Self::STRANGER {
            self.by_sketch[padded(spelling, 0, |window| sketch(window, scope))] = index as u16;
            let next = &mut self.all[last].next;
            if !next.contains(&(index as u16)) {
                *next = [index as u16, next[0], next[1]];
            }
        }
        Ok((index, passed.end))
    }

    fn slot(&self, place: Place, quoted_key: &[u8]) -> u32 {
        let key = str::from_utf8(quoted_key).ok().map(|key| Builder::default().string(key, 0).0);
        key.and_then(|key| self.slots.of(place, &key)).unwrap_or(self.slots.unwanted(place)) as u32
    }

    fn remember(&mut self, spelling: &[u8], joint: Joint) -> usize {
        if self.all.len() == MOST_JOINTS || spelling.len() > LONGEST_JOINT {
            self.all[Self::STRANGER].slot = joint.slot;
            return Self::STRANGER;
        }
        self.by_spelling.entry(joint.scope.place).or_default().insert(spelling.into(), self.all.len());
        self.all.push(joint);
        self.all.len() - 1
    }
}

/// A quick hash of the joint that `window` starts with: of the first and the last bytes before its colon or brace.
#[inline(always)]
fn sketch(window: &[u8; HEAD], scope: Scope) -> usize {
    let len = (lanes::either(window, b':', b'}') | 1 << (HEAD - 1)).trailing_zeros() as usize + 1;
    let word = |at: usize| u64::from_le_bytes(*part(window, at)) << (8 * (8 - len.min(8)));
    let mixed = word(0).rotate_left(29) ^ word(len.saturating_sub(8)) ^ u64::from(scope.place);
    (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SKETCH_BITS)) as usize
}
