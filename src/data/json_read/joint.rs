//! The bytes between two values of an object, such as `, "temp": `.

use super::lanes::{self, padded, part};

/// A joint shorter than this is compared at once.
pub(super) const HEAD: usize = 32;

/// How many bits a sketch has.
pub(super) const SKETCH_BITS: u32 = 11;

/// Where a joint can stand. The same bytes mean something else, or nothing, elsewhere.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    /// Before an object's first value.
    pub opening: bool,
    /// In an object that is only passed over.
    pub nested: bool,
}

/// A joint that has been checked once. Finding it again checks the syntax and finds the field in one comparison.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Joint {
    head: [u8; HEAD],
    /// What comparing `head` gives where the joint stands, and the bits of that which count.
    expected: u32,
    used: u32,
    /// Which cell the next value goes to, or [`Joint::END`]. Unwanted values go to cell 0, which saves a branch.
    pub slot: u32,
    pub len: u16,
    pub lines: u16,
    /// The joint that is expected after the next value, and the one that is expected to open that value.
    pub next: u16,
    pub inner: u16,
    pub scope: Scope,
}

impl Joint {
    /// The slot of a joint that ends an object.
    pub(super) const END: u32 = u32::MAX;

    /// One that is empty or too long for its head starts no window.
    pub(super) fn new(spelling: &[u8], scope: Scope, slot: u32, lines: u32) -> Self {
        let used = if spelling.len() < HEAD { (1 << spelling.len()) - 1 } else { 0 };
        let (head, len) = (padded(spelling, 0, |head| *head), spelling.len() as u16);
        Self { head, expected: used | 1, used, slot, len, lines: lines as u16, next: 0, inner: 0, scope }
    }

    #[inline(always)]
    pub(super) fn starts(&self, window: &[u8]) -> bool {
        let equal = |at: usize| lanes::equal(part(window, at), part(&self.head, at)) << at;
        let equal = if self.len <= 16 { equal(0) } else { equal(0) | equal(16) };
        equal & self.used == self.expected
    }
}

/// A quick hash of the joint that `window` starts with: of the first and the last bytes before its colon or brace.
#[inline(always)]
pub(super) fn sketch(window: &[u8], scope: Scope) -> usize {
    let len = (lanes::either(window, b':', b'}') | 1 << (HEAD - 1)).trailing_zeros() as usize + 1;
    let word = |at: usize| u64::from_le_bytes(*part(window, at)) << (8 * (8 - len.min(8)));
    let mixed = word(0).rotate_left(29) ^ word(len.saturating_sub(8)) ^ u64::from(scope.nested);
    (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SKETCH_BITS)) as usize
}
