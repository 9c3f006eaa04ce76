//! The decimals in a column of cells, read several at a time by the processor's widest instructions.

use fearless_simd::{Level, Simd, dispatch};

use super::decimal::{Decimal, LONGEST, over};
use super::digits::{self, LANES, NEGATIVE, UNREAD};
use crate::data::json_read::Extent;
use crate::data::json_read::lanes::{self, padded};
use crate::data::{Census, Column, Compact, Types, Value};

pub(crate) struct Decimals {
    digits: Vec<u64>,
    forms: Vec<u8>,
}

impl Decimals {
    /// Reads `cells` of `bytes`, unless the first few suggest that they are no numbers.
    pub(crate) fn read(bytes: &[u8], cells: &[Extent], point: u8) -> Option<Self> {
        if !cells.iter().take(4).any(|cell| Decimal::read(&bytes[cell.range()], point).is_some()) {
            return None;
        }
        let room = cells.len().next_multiple_of(LANES);
        let mut all = Self { digits: vec![0; room], forms: vec![0; room] };
        dispatch!(Level::new(), simd => all.fill(simd, bytes, cells, point));
        all.digits.truncate(cells.len());
        all.forms.truncate(cells.len());
        Some(all)
    }

    #[inline(always)]
    fn fill(&mut self, simd: impl Simd, bytes: &[u8], cells: &[Extent], point: u8) {
        let mut longest = 0;
        for cell in cells {
            longest = longest.max(cell.len() as u32);
        }
        let (digits, forms) = (self.digits.as_chunks_mut().0, self.forms.as_chunks_mut().0);
        match longest {
            ..=8 => digits::read::<1>(simd, bytes, cells, point, digits, forms),
            9..=16 => digits::read::<2>(simd, bytes, cells, point, digits, forms),
            _ => digits::read::<{ LONGEST.div_ceil(8) }>(simd, bytes, cells, point, digits, forms),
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

    /// The column of these numbers, and of what `store` puts in an empty slot for each unread row.
    pub(super) fn into_column(mut self, store: &mut dyn FnMut(usize, &mut Value)) -> Column {
        dispatch!(Level::new(), _simd => self.convert());
        let others = self.read_others(store);
        let Self { digits: words, forms } = self;
        let extremes = |(least, most): (u8, u8), form: &u8| (least.min(form & !NEGATIVE), most.max(form & !NEGATIVE));
        match forms.iter().fold((u8::MAX, 0), extremes) {
            (_, 0) => return Compact::ints(Vec::from_iter(words.into_iter().map(|word| word as i64))).into(),
            (1..UNREAD, _) if others.is_empty() => {
                return Compact::floats(Vec::from_iter(words.into_iter().map(f64::from_bits))).into();
            }
            _ => {}
        }
        let number = |(&word, form): (&u64, &u8)| match form & !NEGATIVE {
            0 => Value::Int(word as i64),
            1..UNREAD => Value::Float(f64::from_bits(word)),
            UNREAD.. => Value::Null,
        };
        let (mut values, mut census) =
            (Vec::from_iter(words.iter().zip(&forms).map(number)), Census(Types::NUMBER.or_null()));
        for (row, value) in others {
            census.add(&value);
            values[row].set(value);
        }
        census.of(values).into()
    }

    /// Turns each number's digits into the bits of its integer or float, or takes it for unread.
    #[inline(always)]
    fn convert(&mut self) {
        for (digits, forms) in self.digits.chunks_mut(LANES).zip(self.forms.chunks_mut(LANES)) {
            let (mut all_digits, mut least, mut most) = (0, u8::MAX, 0);
            digits.iter().for_each(|digits| all_digits |= digits);
            forms.iter().for_each(|form| (least, most) = (least.min(form & !NEGATIVE), most.max(form & !NEGATIVE)));
            let are_kept = decimal(all_digits, 1).is_kept();
            if are_kept && most == 0 {
                digits.iter_mut().zip(forms).for_each(|(digits, form)| *digits = decimal(*digits, *form).int() as u64);
            } else if are_kept && least > 0 {
                // With a table in it, the second loop would take one number at a time.
                let mut units = [1.0; LANES];
                units.iter_mut().zip(forms).for_each(|(unit, form)| *unit = decimal(0, *form).unit());
                digits.iter_mut().zip(&units).for_each(|(digits, &unit)| *digits = over(*digits, unit).to_bits());
            } else {
                convert_any(digits, forms);
            }
        }
    }

    /// Marks the unread rows as missing floats, and gives those of them for which `store` has more than `null`.
    fn read_others(&mut self, store: &mut dyn FnMut(usize, &mut Value)) -> Vec<(usize, Value)> {
        let mut others = Vec::new();
        for (rows, forms) in (0..).step_by(64).zip(self.forms.chunks(64)) {
            // Taking the rows from a mask, unlike testing each, costs no mispredicted branch for one.
            let mut unread = padded(forms, 0, lanes::high_bits);
            while unread != 0 {
                let (row, mut value) = (rows + unread.trailing_zeros() as usize, Value::Null);
                store(row, &mut value);
                self.digits[row] = f64::NAN.to_bits();
                if !value.is_null() {
                    others.push((row, value));
                }
                unread &= unread - 1;
            }
        }
        others
    }
}

#[inline(always)]
fn convert_any(digits: &mut [u64], forms: &mut [u8]) {
    for (digits, form) in digits.iter_mut().zip(forms) {
        let number = decimal(*digits, *form);
        if number.is_kept() {
            let float = over(number.digits, number.unit()).to_bits();
            *digits = std::hint::select_unpredictable(number.places == 0, number.int() as u64, float);
        } else if let Some(float) = number.printed_float() {
            *digits = float.to_bits();
        } else {
            *form |= UNREAD;
        }
    }
}

#[inline(always)]
fn decimal(digits: u64, form: u8) -> Decimal {
    Decimal { negative: form & NEGATIVE != 0, digits, places: (form % 32).into() }
}
