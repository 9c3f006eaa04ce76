//! Text that is cheap to clone, compare and hash.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{Deref, Range};

use arcstr::ArcStr;

use super::Value;
use super::json_read::lanes;

/// Immutable text. Up to 15 bytes are held in place, so most keys and labels never touch the allocator.
///
/// The small-string crates are either 24 bytes or leave no spare tag, and would make every `Value` half as large again.
#[derive(Clone)]
pub struct Text(Repr);

#[derive(Clone)]
enum Repr {
    Inline(Inline),
    /// Always longer than `INLINE`, so equal texts have the same variant.
    Shared(ArcStr),
}

const INLINE: usize = 15;

/// For each length, ones in that many low bytes.
static MASKS: [u128; INLINE + 1] = {
    let (mut masks, mut len) = ([0; _], 1);
    while len <= INLINE {
        masks[len] = masks[len - 1] << 8 | 0xff;
        len += 1;
    }
    masks
};

/// Valid UTF-8, padded with zeros.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Inline {
    bytes: [u8; INLINE],
    len: Len,
}

/// An enum, so that `Repr` and `Value` can keep their tags in its unused values.
#[rustfmt::skip]
#[derive(Clone, Copy)]
#[repr(u8)]
#[expect(dead_code, reason = "made by `transmute`")]
enum Len { L0, L1, L2, L3, L4, L5, L6, L7, L8, L9, L10, L11, L12, L13, L14, L15 }

impl Inline {
    /// Built in registers from overlapping loads: a `memcpy` of unknown length costs three times as much.
    #[inline]
    fn new(bytes: &[u8]) -> Option<Self> {
        let len = bytes.len();
        let (low, high) = match len {
            0 => (0, 0),
            1..4 => ([0, len / 2, len - 1].iter().fold(0, |low, &at| low | u64::from(bytes[at]) << (8 * at)), 0),
            4..8 => {
                let [first, last] = [bytes.first_chunk()?, bytes.last_chunk()?].map(|four| u32::from_le_bytes(*four));
                (u64::from(first) | u64::from(last) << (8 * (len - 4)), 0)
            }
            8..=INLINE => {
                let [first, last] = [bytes.first_chunk()?, bytes.last_chunk()?].map(|eight| u64::from_le_bytes(*eight));
                (first, last >> 8 >> (8 * (INLINE - len)))
            }
            _ => return None,
        };
        let words = [low.to_le(), (high | (len as u64) << 56).to_le()];
        // SAFETY: the last byte is the length, which is at most 15 and so a valid `Len`; any other byte is valid.
        Some(unsafe { std::mem::transmute::<[u64; 2], Self>(words) })
    }

    #[inline]
    fn bits(self) -> u128 {
        // SAFETY: `Inline` is 16 initialised bytes with no padding.
        unsafe { std::mem::transmute(self) }
    }
}

impl Text {
    /// The longest text that takes no allocation.
    pub(crate) const INLINE: usize = INLINE;

    /// Copies `text`.
    #[inline]
    pub fn new(text: &str) -> Self {
        Self(Inline::new(text.as_bytes()).map_or_else(|| Repr::Shared(text.into()), Repr::Inline))
    }

    /// Puts a copy of `text[range]` in a slot that holds `null`, if it is short, and the sixteen bytes from its start and
    /// its length `pass`. Readers make most texts, and this is their way: it is cut out with a mask, as a branch on its
    /// length would often be mispredicted.
    #[inline(always)]
    pub(crate) fn cut(
        text: &str,
        range: Range<usize>,
        pass: impl FnOnce(&[u8; 16], usize) -> bool,
        slot: &mut Value,
    ) -> bool {
        let len = range.end.wrapping_sub(range.start);
        let (Some(window), ..=INLINE) = (lanes::window::<16>(text.as_bytes(), range.start), len) else { return false };
        // A byte that continues a character is from 0x80 to 0xbf.
        let passes = (window[0] as i8).min(window[len] as i8) >= -0x40 && pass(window, len);
        if passes {
            let bits = u128::from_le_bytes(*window) & MASKS[len] | (len as u128) << 120;
            // SAFETY: as in `Inline::new`, and the bytes that are kept are whole characters of `text`.
            let inline = unsafe { std::mem::transmute::<u128, Inline>(bits.to_le()) };
            std::mem::forget(std::mem::replace(slot, Value::Text(Self(Repr::Inline(inline)))));
        }
        passes
    }

    /// Puts a copy of any `text[range]` in a slot that holds `null`.
    #[inline(always)]
    pub(crate) fn store(text: &str, range: Range<usize>, slot: &mut Value) {
        if !Self::cut(text, range.clone(), |_, _| true, slot) {
            Self::store_any(&text[range], slot);
        }
    }

    fn store_any(text: &str, slot: &mut Value) {
        match text.len() {
            ..=INLINE => slot.set(text.into()),
            _ => slot.set(Value::Text(Self(Repr::Shared(text.into())))),
        }
    }

    /// A copy of `bytes`, if they are UTF-8.
    #[inline]
    pub(crate) fn from_utf8(bytes: &[u8]) -> Option<Self> {
        let is_ascii = |inline: &Inline| inline.bits() & u128::from_ne_bytes([0x80; 16]) == 0;
        let short = Inline::new(bytes).filter(is_ascii).map(|inline| Self(Repr::Inline(inline)));
        short.or_else(|| simdutf8::basic::from_utf8(bytes).ok().map(Self::new))
    }

    /// Its hash. Unlike [`Hash`], this is small enough to be inlined in a loop.
    #[inline(always)]
    pub(crate) fn hash_with(&self, hasher: &impl BuildHasher) -> u64 {
        #[inline(never)]
        fn long(text: &str, hasher: &impl BuildHasher) -> u64 {
            hasher.hash_one(text)
        }
        match &self.0 {
            Repr::Inline(inline) => hasher.hash_one(inline.bits()),
            Repr::Shared(text) => long(text, hasher),
        }
    }

    /// The hash that a copy of `text` would have.
    #[inline(always)]
    pub(crate) fn hash_of(text: &str, hasher: &impl BuildHasher) -> u64 {
        Inline::new(text.as_bytes()).map_or_else(|| hasher.hash_one(text), |inline| hasher.hash_one(inline.bits()))
    }

    /// Sixteen bytes that start with the text, if it is shorter than that, for writers to test and copy at once.
    #[inline(always)]
    pub(crate) fn padded(&self) -> Option<[u8; 16]> {
        if let Repr::Inline(inline) = &self.0 { Some(inline.bits().to_ne_bytes()) } else { None }
    }

    /// One text after another. A long result is written once, as it may be hundreds of megabytes.
    pub(crate) fn joined(first: &str, second: &str) -> Self {
        let len = first.len() + second.len();
        let write = |bytes: &mut [u8]| {
            bytes[..first.len()].copy_from_slice(first.as_bytes());
            bytes[first.len()..].copy_from_slice(second.as_bytes());
        };
        let mut short = [0; INLINE];
        match short.get_mut(..len) {
            Some(bytes) => {
                write(bytes);
                Self::from_utf8(bytes)
            }
            None => ArcStr::init_with(len, write).ok().map(|shared| Self(Repr::Shared(shared))),
        }
        .expect("two texts make one")
    }

    /// The text itself.
    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            // SAFETY: the bytes are those of a `str`. Checking them again would cost more than most uses of the text.
            Repr::Inline(inline) => unsafe { str::from_utf8_unchecked(&inline.bytes[..inline.len as usize]) },
            Repr::Shared(text) => text,
        }
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::new("")
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Inline(a), Repr::Inline(b)) => a.bits() == b.bits(),
            (Repr::Shared(a), Repr::Shared(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Text {}

impl Hash for Text {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Repr::Inline(inline) => state.write_u128(inline.bits()),
            Repr::Shared(text) => text.hash(state),
        }
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    #[inline]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.as_str().cmp(other)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::Text;

    #[test]
    fn every_length_is_kept() {
        let letters = "abcdefghijklmnopqrstuvwxyz";
        for len in 0..=letters.len() {
            assert_eq!(Text::new(&letters[..len]).as_str(), &letters[..len]);
        }
        assert_ne!(Text::new("a"), Text::new("a\0"));
    }
}
