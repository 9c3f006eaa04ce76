//! Checks JSON, and finds where its values end.

use std::num::NonZero;

use super::lanes::{self, byte, padded, part, window};
use super::{Row, deeper, number};
use crate::data::Value;
use crate::{Error, Limits};

/// How much of a wrong word a message shows.
const SHOWN: usize = 24;

/// Checks JSON, apart from its being UTF-8. Each method takes the place where something starts and gives its end.
pub(crate) struct Scanner<'a> {
    pub bytes: &'a [u8],
    /// How many line breaks it has passed.
    pub lines: u32,
    /// How many arrays and objects are open, and how many may be.
    pub(super) level: usize,
    depth: usize,
}

/// The first byte that cannot be JSON. One past the end means that the text stops short.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flaw {
    at: usize,
    wanted: Wanted,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Wanted {
    Value,
    Number,
    Key,
    Colon,
    MoreMembers,
    MoreItems,
    Quote,
    Escape,
    End,
    LessDepth,
}

pub(super) type Scan<T = usize> = Result<T, Flaw>;

#[inline]
pub(super) fn flaw<T>(at: usize, wanted: Wanted) -> Scan<T> {
    Err(Flaw { at, wanted })
}

impl Flaw {
    /// The flaw of an array's item that has neither `,` nor `]` after it.
    pub(crate) fn after_item(at: usize) -> Self {
        Self { at, wanted: Wanted::MoreItems }
    }

    /// The flaw of a value that should have been the last.
    pub(crate) fn after_end(at: usize) -> Self {
        Self { at, wanted: Wanted::End }
    }

    /// Whether more bytes could mend it, or change what the message shows of it.
    pub(crate) fn may_be_cut_short(self, bytes: &[u8]) -> bool {
        let rest = bytes.get(self.at..).unwrap_or_default();
        rest.len() < SHOWN && rest.iter().all(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
    }

    #[cold]
    pub(crate) fn explain(self, bytes: &[u8], limits: &Limits) -> Error {
        let wanted = match self.wanted {
            Wanted::LessDepth => return limits.check_depth(usize::MAX).expect_err("no limit is that deep"),
            _ if self.at >= bytes.len() => return Error::data("invalid JSON: it ends in the middle of a value"),
            Wanted::Value => "a value",
            Wanted::Number => "a number with digits, and no zero before them",
            Wanted::Key => "a key in double quotes",
            Wanted::Colon => "`:`",
            Wanted::MoreMembers => "`,` or `}`",
            Wanted::MoreItems => "`,` or `]`",
            Wanted::Quote => "the closing quote",
            Wanted::Escape => "a valid escape",
            Wanted::End => "nothing more",
        };
        let rest = &bytes[self.at..];
        let word = rest.iter().take(SHOWN).take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let found = match rest.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next()) {
            _ if word > 0 => Value::from(&*String::from_utf8_lossy(&rest[..word])).brief(),
            Some(visible) if visible.is_ascii_graphic() => format!("`{visible}`"),
            Some(other) => format!("{other:?} (U+{:04X})", u32::from(other)),
            None => "bytes that are not UTF-8".into(),
        };
        Error::data(format_args!("invalid JSON: expected {wanted}, but found {found}"))
    }
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(bytes: &'a [u8], depth: usize) -> Self {
        Self { bytes, lines: 0, level: 0, depth }
    }

    #[inline(always)]
    pub(crate) fn byte(&self, at: usize) -> u8 {
        byte(self.bytes, at)
    }

    /// Goes back to the end of the record `row`.
    pub(crate) fn rewind(&mut self, row: &Row) -> usize {
        let inside = memchr::memchr_iter(b'\n', &self.bytes[row.extent.range()]).count();
        (self.lines, self.level) = (row.line + inside as u32, 0);
        row.extent.range().end
    }

    /// Passes over any white space.
    #[inline(always)]
    pub(crate) fn space(&mut self, mut at: usize) -> usize {
        loop {
            match self.byte(at) {
                b'!'.. => return at,
                b'\n' => self.lines += 1,
                b' ' | b'\t' | b'\r' => {}
                _ => return at,
            }
            at += 1;
        }
    }

    #[inline(always)]
    pub(crate) fn value(&mut self, at: usize) -> Scan {
        match window(self.bytes, at).and_then(short_len) {
            Some(len) => Ok(at + len),
            None => self.other_value(at),
        }
    }

    /// A value with nothing after it.
    pub(super) fn only_value(&mut self, at: usize) -> Scan<()> {
        let end = self.value(at).map(|end| self.space(end))?;
        if end < self.bytes.len() { Err(Flaw::after_end(end)) } else { Ok(()) }
    }

    pub(super) fn other_value(&mut self, at: usize) -> Scan {
        match self.byte(at) {
            b'"' => self.string(at),
            b'-' if self.byte(at + 1) == b'I' => self.word(at, b"-Infinity"),
            b'-' | b'0'..=b'9' => number::end(self.bytes, at).or_else(|spoilt| flaw(spoilt, Wanted::Number)),
            b'{' => self.descend(at).and_then(|()| deeper(self.level, || self.object(at))).inspect(|_| self.ascend()),
            b'[' => self.descend(at).and_then(|()| deeper(self.level, || self.array(at))).inspect(|_| self.ascend()),
            b'n' => self.word(at, b"null"),
            b't' => self.word(at, b"true"),
            b'f' => self.word(at, b"false"),
            b'N' => self.word(at, b"NaN"),
            b'I' => self.word(at, b"Infinity"),
            _ => flaw(at, Wanted::Value),
        }
    }

    #[inline]
    fn word(&self, at: usize, word: &[u8]) -> Scan {
        match &self.bytes[at..] {
            rest if rest.starts_with(word) => Ok(at + word.len()),
            rest if word.starts_with(rest) => flaw(self.bytes.len(), Wanted::Value),
            _ => flaw(at, Wanted::Value),
        }
    }

    /// Enters the array or object at `at`.
    #[inline(always)]
    pub(super) fn descend(&mut self, at: usize) -> Scan<()> {
        self.level += 1;
        if self.level > self.depth { flaw(at, Wanted::LessDepth) } else { Ok(()) }
    }

    /// How many more may be entered.
    pub(super) fn levels_left(&self) -> usize {
        self.depth - self.level
    }

    #[inline(always)]
    fn ascend(&mut self) {
        self.level -= 1;
    }

    fn array(&mut self, at: usize) -> Scan {
        let mut at = self.space(at + 1);
        if self.byte(at) == b']' {
            return Ok(at + 1);
        }
        loop {
            at = self.value(at).map(|end| self.space(end))?;
            match self.byte(at) {
                b',' => at = self.space(at + 1),
                b']' => return Ok(at + 1),
                _ => return Err(Flaw::after_item(at)),
            }
        }
    }

    fn object(&mut self, at: usize) -> Scan {
        let mut joint = self.joint(at, true)?;
        while joint.key.is_some() {
            joint = self.value(joint.end).and_then(|end| self.joint(end, false))?;
        }
        Ok(joint.end)
    }

    /// Scans from an object's opening, or from the end of one of its values, to its next value or its end.
    #[inline(always)]
    pub(super) fn joint(&mut self, at: usize, opening: bool) -> Scan<Passed> {
        let mut at = self.space(at + usize::from(opening));
        match self.byte(at) {
            b'}' => return Ok(Passed { key: None, end: at + 1 }),
            _ if opening => {}
            b',' => at = self.space(at + 1),
            _ => return flaw(at, Wanted::MoreMembers),
        }
        if self.byte(at) != b'"' {
            return flaw(at, Wanted::Key);
        }
        let key_end = self.string(at)?;
        let colon = self.space(key_end);
        if self.byte(colon) != b':' {
            return flaw(colon, Wanted::Colon);
        }
        Ok(Passed { key: Some(at..key_end), end: self.space(colon + 1) })
    }

    #[inline(always)]
    fn string(&self, at: usize) -> Scan {
        let stop = plain_end(self.bytes, at + 1);
        if self.byte(stop) == b'"' { Ok(stop + 1) } else { self.escaped_string(stop) }
    }

    #[inline(never)]
    fn escaped_string(&self, mut stop: usize) -> Scan {
        loop {
            match self.byte(stop) {
                b'"' => return Ok(stop + 1),
                b'\\' => stop = plain_end(self.bytes, escape(self.bytes, stop)?.1),
                _ => return flaw(stop, Wanted::Quote),
            }
        }
    }
}

/// A joint that has been scanned.
pub(super) struct Passed {
    /// The next value's key, with its quotes. `None` if the object has ended.
    pub key: Option<std::ops::Range<usize>>,
    pub end: usize,
}

/// How many bytes a short scalar is read from: one for each bit of a word, and the quote before them.
pub(super) const WINDOW: usize = 65;

/// The length of the scalar that `window` starts with, if it is short and plain. This is all that most values need.
///
/// `non_digits` gives a bit for each byte that is no digit, as far as it can see. `stops` gives the same, from the
/// second byte on, for those that stop a string.
#[inline(always)]
pub(super) fn short_scalar(
    window: &[u8; WINDOW],
    non_digits: impl FnOnce() -> u64,
    stops: impl FnOnce() -> u64,
) -> Option<usize> {
    let first = |bits: u64| NonZero::new(bits).map(|bits| bits.trailing_zeros() as usize);
    match window[0] {
        b'"' => Some(first(stops())? + 2).filter(|&len| window[len - 1] == b'"'),
        ..=b'9' => {
            let sign = usize::from(window[0] == b'-');
            let others = non_digits() ^ sign as u64;
            let point = first(others)?;
            let mut len = point;
            if window[point] == b'.' {
                len = first(others & (others - 1)).filter(|&len| len > point + 1)?;
            }
            // One digit before the point may be any; several must not start with a zero.
            let starts_well = point > sign && window[sign] >= b'0' + u8::from(point > sign + 1);
            (starts_well && window[len] | 0x20 != b'e').then_some(len)
        }
        _ => short_word(window),
    }
}

/// [`short_scalar`], testing the bytes on the spot.
#[inline(always)]
pub(super) fn short_len(window: &[u8; WINDOW]) -> Option<usize> {
    short_scalar(window, || lanes::digits(window, 0) ^ u64::from(u32::MAX), || lanes::string_stops(window, 1))
}

/// The length of the `true`, `false` or `null` that `window` starts with. Which it is is not branched on.
#[inline(always)]
fn short_word(window: &[u8; WINDOW]) -> Option<usize> {
    const ENDINGS: [[u8; 4]; 4] = [*b"alse", *b"null", *b"true", *b"true"];
    let is_false = usize::from(window[0] == b'f');
    let ending = ENDINGS[usize::from(window[0] >> 3 & 3)];
    (*part(window, is_false) == ending && window[0] != b'a').then_some(4 + is_false)
}

/// Where the characters from `at` that stand for themselves in a string end.
#[inline(always)]
pub(super) fn plain_end(bytes: &[u8], mut at: usize) -> usize {
    loop {
        let stops = padded(bytes, at, |window: &[u8; 32]| lanes::string_stops(window, 0));
        if stops != 0 {
            return at + stops.trailing_zeros() as usize;
        }
        at += 32;
    }
}

/// The character that the backslash at `at` starts, and its end.
#[inline]
pub(super) fn escape(bytes: &[u8], at: usize) -> Scan<(char, usize)> {
    let expect = |at: usize, wanted: u8| if byte(bytes, at) == wanted { Ok(()) } else { flaw(at, Wanted::Escape) };
    let hex = |from: usize| {
        (from..from + 4).try_fold(0, |unit, at| match char::from(byte(bytes, at)).to_digit(16) {
            Some(digit) => Ok(unit * 16 + digit),
            None => flaw(at, Wanted::Escape),
        })
    };
    let simple = match byte(bytes, at + 1) {
        same @ (b'"' | b'\\' | b'/') => char::from(same),
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\x08',
        b'f' => '\x0c',
        _ => {
            expect(at + 1, b'u')?;
            let (mut code, mut end) = (hex(at + 2)?, at + 6);
            if (0xd800..0xdc00).contains(&code) {
                expect(end, b'\\').and(expect(end + 1, b'u'))?;
                if let low @ 0xdc00..0xe000 = hex(end + 2)? {
                    (code, end) = (0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00), end + 6);
                }
            }
            return char::from_u32(code).map_or(flaw(at, Wanted::Escape), |character| Ok((character, end)));
        }
    };
    Ok((simple, at + 2))
}
