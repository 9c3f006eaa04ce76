//! The decimals in a column of cells, read several at a time by the processor's widest instructions.

use fearless_simd::{Level, dispatch};

use super::decimal::{Decimal, LONGEST};
use super::json_read::Extent;
use super::json_read::lanes::{padded, part};
use super::{Census, Column, Compact, Value};

/// A cell's form is its number of places, and these bits.
const LONG: u8 = 1 << 5;
const NEGATIVE: u8 = 1 << 6;
const UNREAD: u8 = 1 << 7;
const PLACES: u8 = 31;

/// How many cells are gathered at a time.
const GATHERED: usize = 64;

pub(crate) struct Decimals {
    digits: Vec<u64>,
    forms: Vec<u8>,
}

impl Decimals {
    /// Reads `cells` of `bytes`, unless the first few suggest that they are no numbers.
    pub(crate) fn read(bytes: &[u8], cells: &[Extent], point: u8) -> Option<Self> {
        let is_decimal = |cell: &Extent| {
            padded(bytes, cell.range().start, |window| Decimal::read(window, cell.len(), point)).is_some()
        };
        if !cells.iter().take(4).any(is_decimal) {
            return None;
        }
        let mut all = Self { digits: vec![0; cells.len()], forms: vec![0; cells.len()] };
        dispatch!(Level::new(), _simd => all.fill(bytes, cells, point));
        Some(all)
    }

    #[inline(always)]
    fn fill(&mut self, bytes: &[u8], cells: &[Extent], point: u8) {
        let mut longest = 0;
        for cell in cells {
            longest = longest.max(cell.len() as u32);
        }
        match longest as usize {
            ..=8 => self.fill_from::<1>(bytes, cells, point),
            9..=16 => self.fill_from::<2>(bytes, cells, point),
            _ => self.fill_from::<{ LONGEST.div_ceil(8) }>(bytes, cells, point),
        }
    }

    /// Reads each cell from its last `N` words.
    #[inline(always)]
    fn fill_from<const N: usize>(&mut self, bytes: &[u8], cells: &[Extent], point: u8) {
        let mut words = [[0; GATHERED]; N];
        let outputs = self.digits.chunks_mut(GATHERED).zip(self.forms.chunks_mut(GATHERED));
        for (cells, (digits, forms)) in cells.chunks(GATHERED).zip(outputs) {
            for (at, cell) in (0..GATHERED).zip(cells) {
                let (end, spare) = (cell.range().end, &mut None);
                let ending = bytes.get(end.wrapping_sub(8 * N)..end).unwrap_or_else(|| early(&bytes[..end], N, spare));
                for (word, words) in words.iter_mut().enumerate() {
                    words[at] = u64::from_le_bytes(*part(ending, 8 * word));
                }
            }
            for (at, (cell, (digits, form))) in (0..GATHERED).zip(cells.iter().zip(digits.iter_mut().zip(forms))) {
                let mut own = [0; N];
                for (own, words) in own.iter_mut().zip(&words) {
                    *own = words[at];
                }
                let (number, is_sound) = Decimal::from_words(own, cell.len() as u64, point);
                *digits = number.digits;
                *form = number.places as u8 | (NEGATIVE * u8::from(number.negative)) | (UNREAD * u8::from(!is_sound));
            }
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize) -> Option<Decimal> {
        (self.forms[row] & UNREAD == 0).then_some(decimal(self.digits[row], self.forms[row]))
    }

    /// Takes all numbers for unread but those that are `wanted`.
    pub(crate) fn retain(&mut self, wanted: impl Fn(Decimal) -> bool) {
        for (&digits, form) in self.digits.iter().zip(&mut self.forms).filter(|(_, form)| **form & UNREAD == 0) {
            *form |= UNREAD * u8::from(!wanted(decimal(digits, *form)));
        }
    }

    /// A column of `len` rows: the decimals that have been `read`, and what `store` puts in an empty slot for any other.
    #[inline(always)]
    pub(crate) fn column(read: Option<Self>, len: usize, mut store: impl FnMut(usize, &mut Value)) -> Column {
        match read {
            Some(decimals) => decimals.into_column(&mut store),
            None => Column::filled(len, store),
        }
    }

    fn into_column(mut self, store: &mut dyn FnMut(usize, &mut Value)) -> Column {
        if dispatch!(Level::new(), _simd => self.convert()) & LONG != 0 {
            self.convert_long();
        }
        let Self { digits: words, forms } = self;
        let (least, most) = forms
            .iter()
            .fold((u8::MAX, 0), |(least, most), form| (least.min(form & !NEGATIVE), most.max(form & !NEGATIVE)));
        if most == 0 {
            return Compact::ints(Vec::from_iter(words.into_iter().map(|word| word as i64))).into();
        }
        if least > 0 && most < UNREAD {
            return Compact::floats(Vec::from_iter(words.into_iter().map(f64::from_bits))).into();
        }
        let number = |(&word, form): (&u64, &u8)| match form & PLACES {
            0 => Value::Int(word as i64),
            _ => Value::Float(f64::from_bits(word)),
        };
        let (mut values, mut census) = (Vec::from_iter(words.iter().zip(&forms).map(number)), Census::EMPTY);
        census.add(&Value::Int(0));
        for (rows, forms) in (0..).step_by(64).zip(forms.chunks(64)) {
            // Taking the rows from a mask, unlike testing each, costs no mispredicted branch for one.
            let mut unread = forms.iter().rev().fold(0u64, |unread, form| unread << 1 | u64::from(form / UNREAD));
            while unread != 0 {
                let row = rows + unread.trailing_zeros() as usize;
                values[row].set(Value::Null);
                store(row, &mut values[row]);
                census.add(&values[row]);
                unread &= unread - 1;
            }
        }
        census.of(values).into()
    }

    /// Turns each number's digits into the bits of its integer or float, or marks it long. Gives all forms together.
    #[inline(always)]
    fn convert(&mut self) -> u8 {
        let mut all = 0;
        for (digits, form) in self.digits.iter_mut().zip(&mut self.forms) {
            let number = decimal(*digits, *form);
            let bits = if number.places == 0 { number.int() as u64 } else { number.float().to_bits() };
            let is_long = !number.is_kept() & (*form & UNREAD == 0);
            (*digits, *form) = (if is_long { *digits } else { bits }, *form | (LONG * u8::from(is_long)));
            all |= *form;
        }
        all
    }

    fn convert_long(&mut self) {
        for (digits, form) in self.digits.iter_mut().zip(&mut self.forms).filter(|(_, form)| **form & LONG != 0) {
            *form ^= LONG;
            match decimal(*digits, *form).printed_float() {
                Some(float) => *digits = float.to_bits(),
                None => *form |= UNREAD,
            }
        }
    }
}

#[inline(always)]
fn decimal(digits: u64, form: u8) -> Decimal {
    Decimal { negative: form & NEGATIVE != 0, digits, places: (form & PLACES).into() }
}

/// The first few `bytes` of a text, with zeros before them to make up `words`.
#[cold]
fn early<'a>(bytes: &[u8], words: usize, spare: &'a mut Option<[u8; 24]>) -> &'a [u8] {
    let ending = &mut spare.insert([0; _])[..8 * words];
    ending[8 * words - bytes.len()..].copy_from_slice(bytes);
    ending
}
