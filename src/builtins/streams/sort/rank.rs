//! Sort keys as integers, which sort several times as fast as values.

use crate::builtins::statistics::turn;
use crate::data::{Number, Text, Value};
use crate::{Result, threads};

/// How many bytes of a text a rank holds.
const PREFIX: usize = 10;

/// An integer that orders as its key does. Only long texts can share one. The lowest 32 bits are free for a position,
/// with which no two are equal and any sort is stable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(pub u128);

const TEXT: u128 = 1 << 120;
const NULL: u128 = 2 << 120;

impl Rank {
    /// The rank of a key, and the key if that is a long text.
    #[inline]
    pub fn of(key: &Value) -> Result<(Self, Option<&Text>)> {
        let number = match key {
            Value::Text(text) => match Number::parse(text.trim()) {
                None => return Ok((Self::of_text(text.as_bytes()), Some(text).filter(|text| text.len() > PREFIX))),
                number => number,
            },
            Value::Array(_) | Value::Object(_) => return Err(key.unexpected("a number or text to sort by")),
            _ => key.to_number()?,
        };
        Ok((number.map_or(Self(NULL), Self::of_number), None))
    }

    /// The nearest float, and then how far an integer is from that.
    #[inline]
    pub fn of_number(number: Number) -> Self {
        let float = number.to_f64() + 0.0;
        let beyond = match number {
            Number::Int(int) => int.unsigned_abs().wrapping_sub(float.abs() as u64) as i64 * int.signum(),
            Number::Float(_) => 0,
        };
        Self(u128::from((turn(float.to_bits() as i64) ^ i64::MIN) as u64) << 56 | ((beyond + (1 << 16)) as u128) << 32)
    }

    /// The first bytes, and then how many there are, as far as that tells texts apart.
    fn of_text(text: &[u8]) -> Self {
        let mut bytes = [0; 16];
        bytes[1..=PREFIX].iter_mut().zip(text).for_each(|(byte, own)| *byte = *own);
        bytes[1 + PREFIX] = text.len().min(PREFIX + 1) as u8;
        Self(TEXT | u128::from_be_bytes(bytes))
    }

    /// The nearest float, if it is a number's.
    pub fn float(self) -> Option<f64> {
        (self.0 < TEXT).then(|| f64::from_bits(turn((self.0 >> 56) as i64 ^ i64::MIN) as u64))
    }

    pub fn is_of_long_text(self) -> bool {
        self.0 & TEXT != 0 && usize::from((self.0 >> 32) as u8) > PREFIX
    }

    #[inline]
    pub fn at(self, position: u32) -> Self {
        Self(self.0 >> 32 << 32 | u128::from(position))
    }

    #[inline]
    pub fn position(self) -> u32 {
        self.0 as u32
    }
}

/// Sorts ranks that have positions. `key` gives the long text of one.
pub(super) fn sort<'a>(ranks: &mut [Rank], threads: usize, key: &dyn Fn(Rank) -> &'a [u8]) {
    let mut parts = vec![&mut *ranks];
    while parts.len() < threads {
        let halves = threads::share(parts, threads, |part| {
            part.select_nth_unstable(part.len() / 2);
            <[_; 2]>::from(part.split_at_mut(part.len() / 2))
        });
        parts = halves.into_iter().flatten().collect();
    }
    threads::share(parts, threads, <[Rank]>::sort_unstable);
    break_ties(ranks, 0, key);
}

/// Sorts long texts that share a rank by what follows it, as it holds their bytes from `known` on.
fn break_ties<'a>(ranks: &mut [Rank], known: usize, key: &dyn Fn(Rank) -> &'a [u8]) {
    const RANKED_BYTES: usize = 6 * PREFIX;
    for tied in ranks.chunk_by_mut(|a, b| a.at(0) == b.at(0)).filter(|tied| tied.len() > 1 && tied[0].is_of_long_text())
    {
        let (shared, known) = (tied[0], known + PREFIX);
        let key = |rank: Rank| key(shared.at(rank.position()));
        if known == RANKED_BYTES {
            tied.sort_by_key(|&rank| &key(rank)[known..]);
            continue;
        }
        tied.iter_mut().for_each(|rank| *rank = Rank::of_text(&key(*rank)[known..]).at(rank.position()));
        tied.sort_unstable();
        break_ties(tied, known, &key);
        tied.iter_mut().for_each(|rank| *rank = shared.at(rank.position()));
    }
}
