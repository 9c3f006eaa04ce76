//! Reads many decimals side by side: first the last byte of each, then the one before it, and so on. Each step is one
//! vector instruction for all of them, and none depends on their lengths or signs.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::decimal::LONGEST;
use crate::data::json_read::Extent;

/// How many cells are read together.
pub(super) const LANES: usize = 64;

/// A cell's form is its number of places, and these bits.
pub(super) const NEGATIVE: u8 = 1 << 6;
pub(super) const UNREAD: u8 = 1 << 7;

/// A byte for each cell.
type Lanes = [u8; LANES];

/// Fills in the digits and the form of each cell. Those of more than `N` words are unread.
#[inline(always)]
pub(super) fn read<const N: usize>(
    simd: impl Simd,
    text: &[u8],
    cells: &[Extent],
    point: u8,
    digits: &mut [[u64; LANES]],
    forms: &mut [Lanes],
) {
    let (mut lengths, mut words) = ([0; LANES], [[[0; 8]; LANES]; N]);
    let (mut bytes, mut pairs, mut eights) = ([[[0; LANES]; 8]; N], [[[0; LANES]; 4]; N], [[0; LANES]; N]);
    for (cells, (digits, forms)) in cells.chunks(LANES).zip(digits.iter_mut().zip(forms)) {
        let mut spare = None;
        let cells = cells.first_chunk().unwrap_or_else(|| {
            spare.insert(std::array::from_fn::<_, LANES, _>(|lane| cells[lane.min(cells.len() - 1)]))
        });
        gather(text, cells, &mut lengths, &mut words);
        for (bytes, words) in bytes.iter_mut().zip(&words) {
            transpose(simd, words, bytes);
        }
        *forms = pair_up(simd, bytes.as_flattened(), &lengths, point, pairs.as_flattened_mut());
        for (eights, [a, b, c, d]) in eights.iter_mut().zip(&pairs) {
            for (lane, eight) in eights.iter_mut().enumerate() {
                let four = |low: &Lanes, high: &Lanes| u32::from(u16::from(low[lane]) + 100 * u16::from(high[lane]));
                *eight = four(a, b) + 10_000 * four(c, d);
            }
        }
        for (lane, digits) in digits.iter_mut().enumerate() {
            *digits = 0;
            for eights in eights.iter().rev() {
                *digits = digits.wrapping_mul(100_000_000).wrapping_add(eights[lane].into());
            }
        }
    }
}

/// Fills in the cells' lengths, and their words from the last on.
#[inline(always)]
fn gather<const N: usize>(
    text: &[u8],
    cells: &[Extent; LANES],
    lengths: &mut Lanes,
    words: &mut [[[u8; 8]; LANES]; N],
) {
    for (length, cell) in lengths.iter_mut().zip(cells) {
        *length = (cell.len() as u32).min(u8::MAX.into()) as u8;
    }
    for (lane, cell) in cells.iter().enumerate() {
        let (end, spare) = (cell.range().end, &mut None);
        let start = (end as u32).wrapping_sub(8 * N as u32) as usize;
        let ending = text.get(start..start + 8 * N).unwrap_or_else(|| {
            std::hint::cold_path();
            early(&text[..end], N, spare)
        });
        for (words, word) in words.iter_mut().zip(ending.as_chunks().0.iter().rev()) {
            words[lane] = *word;
        }
    }
}

/// Gives `bytes` the last byte of each word, then the one before it, and so on.
#[inline(always)]
fn transpose<S: Simd>(simd: S, words: &[[u8; 8]; LANES], bytes: &mut [Lanes; 8]) {
    let mut rows = [u8x64::splat(simd, 0); 8];
    for (row, bytes) in rows.iter_mut().zip(words.as_flattened().as_chunks().0) {
        *row = u8x64::load_array_ref(simd, bytes);
    }
    for _ in 0..3 {
        let before = rows;
        for at in 0..4 {
            (rows[at], rows[at + 4]) = before[2 * at].deinterleave(before[2 * at + 1]);
        }
    }
    for (bytes, row) in bytes.iter_mut().rev().zip(rows) {
        row.store_slice(bytes);
    }
}

/// Fills `pairs` with what each two digits make, from the last on and without the point. Gives the forms.
#[inline(always)]
fn pair_up<S: Simd>(simd: S, bytes: &[Lanes], lengths: &Lanes, point: u8, pairs: &mut [Lanes]) -> Lanes {
    let (zero, lengths) = (u8x64::splat(simd, 0), u8x64::load_array_ref(simd, lengths));
    let mut first = zero;
    for (from_end, bytes) in (1..).zip(bytes) {
        first = lengths.simd_eq(from_end).select(u8x64::load_array_ref(simd, bytes), first);
    }
    let signs = first.simd_eq(b'-').select(zero + 1, zero);
    let (counts, point) = (lengths - signs, point.wrapping_sub(b'0'));

    let (mut points, mut from_point, mut greatest, mut leading) = (zero, zero, zero, zero);
    let (mut digit, mut low) = (u8x64::load_array_ref(simd, &bytes[0]) - b'0', zero);
    for at in 0..bytes.len() {
        let next = bytes.get(at + 1).map_or(zero, |bytes| u8x64::load_array_ref(simd, bytes) - b'0');
        let (next, is_point) = (counts.simd_le(at as u8 + 1).select(zero, next), digit.simd_eq(point));
        (points, from_point) =
            (is_point.select(points + 1, points), is_point.select(zero + (at as u8 + 1), from_point));
        greatest = greatest.max(is_point.select(zero, digit));
        leading = counts.simd_eq(at as u8 + 1).select(digit, leading);
        // The digits before the point move up into its place.
        let moved = points.simd_eq(0).select(digit, next);
        if at % 2 == 1 {
            let doubled = moved + moved;
            (low + doubled + (doubled << 2)).store_slice(&mut pairs[at / 2]);
        }
        (digit, low) = (next, moved);
    }

    // One digit before the point may be any; several must not start with a zero.
    let starts_well = counts.simd_gt(from_point) & (leading.simd_gt(0) | (counts - from_point).simd_eq(1));
    let fits = lengths.simd_le(bytes.len() as u8) & counts.simd_lt(LONGEST as u8);
    let is_sound = fits & starts_well & greatest.simd_le(9) & points.simd_le(1) & !from_point.simd_eq(1);
    let forms = (from_point - points) | signs.simd_eq(0).select(zero, zero + NEGATIVE);
    *is_sound.select(forms, zero + UNREAD).as_array()
}

/// The first few `bytes` of a text, with zeros before them to make up `words`.
#[cold]
fn early<'a>(bytes: &[u8], words: usize, spare: &'a mut Option<[u8; 24]>) -> &'a [u8] {
    let ending = &mut spare.insert([0; _])[..8 * words];
    ending[8 * words - bytes.len()..].copy_from_slice(bytes);
    ending
}
