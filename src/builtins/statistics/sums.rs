//! Counts, sums, and what is made of them.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use crate::Result;
use crate::data::{Number, Value};
use crate::engine::{Mergeable, Row, Statistic};

#[derive(Clone, Default)]
pub(super) struct Count(i64);

impl Statistic for Count {
    #[inline(always)]
    fn update(&mut self, _: &Row) -> Result<()> {
        self.0 += 1;
        Ok(())
    }

    fn skim(&mut self, floats: &[f64]) -> Range<usize> {
        self.0 += floats.len() as i64;
        0..0
    }

    #[inline(always)]
    fn result(&mut self) -> Value {
        self.0.into()
    }
}

impl Mergeable for Count {
    #[inline(always)]
    fn merged(&self, later: &Self) -> Self {
        Self(self.0 + later.0)
    }
}

/// A sum in three parts, so that neither integers nor small floats are lost.
#[derive(Clone, Copy, Default)]
pub(in crate::builtins) struct Total {
    ints: i64,
    floats: f64,
    /// What rounding has dropped from `floats`.
    error: f64,
}

/// A sum, and what rounding has dropped from it. This is Knuth's way, which unlike Neumaier's needs no branch.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let added = sum - a;
    (sum, (a - (sum - added)) + (b - added))
}

impl Total {
    #[inline(always)]
    pub fn add(&mut self, number: Number) {
        match number {
            Number::Float(float) => self.add_float(float),
            Number::Int(int) => match self.ints.checked_add(int) {
                Some(ints) => self.ints = ints,
                None => {
                    std::hint::cold_path();
                    self.add_float(self.ints as f64);
                    self.ints = int;
                }
            },
        }
    }

    #[inline(always)]
    fn add_float(&mut self, float: f64) {
        let (sum, error) = two_sum(self.floats, float);
        self.floats = sum;
        self.error += error;
    }

    /// Adds most of `floats` in sums side by side. Gives how many of those were present, and the rest.
    fn add_many(&mut self, floats: &[f64]) -> (i64, Range<usize>) {
        const SUMS: usize = 8;
        #[inline(always)]
        fn add_up(rows: &[[f64; SUMS]]) -> ([f64; SUMS], [f64; SUMS], [i64; SUMS]) {
            let (mut sums, mut errors, mut counts) = ([0.0; SUMS], [0.0; SUMS], [0; SUMS]);
            for row in rows {
                for at in 0..SUMS {
                    let is_present = row[at].abs() < f64::INFINITY;
                    let (sum, error) = two_sum(sums[at], if is_present { row[at] } else { 0.0 });
                    (sums[at], errors[at], counts[at]) = (sum, errors[at] + error, counts[at] + i64::from(is_present));
                }
            }
            (sums, errors, counts)
        }
        let rows = floats.as_chunks().0;
        let (sums, errors, counts) = dispatch!(Level::new(), _simd => add_up(rows));
        sums.into_iter().for_each(|sum| self.add_float(sum));
        self.error += errors.iter().sum::<f64>();
        (counts.iter().sum(), rows.len() * SUMS..floats.len())
    }

    #[inline(always)]
    pub fn number(&self) -> Number {
        if self.floats == 0.0 && self.error == 0.0 { Number::Int(self.ints) } else { Number::Float(self.float()) }
    }

    #[inline(always)]
    fn float(&self) -> f64 {
        (self.ints as f64 + self.floats) + self.error
    }
}

impl Statistic for Total {
    #[inline(always)]
    fn update(&mut self, row: &Row) -> Result<()> {
        row.data().to_number()?.into_iter().for_each(|number| self.add(number));
        Ok(())
    }

    fn skim(&mut self, floats: &[f64]) -> Range<usize> {
        self.add_many(floats).1
    }

    #[inline(always)]
    fn result(&mut self) -> Value {
        self.number().into()
    }
}

impl Mergeable for Total {
    #[inline(always)]
    fn merged(&self, later: &Self) -> Self {
        let (floats, error) = two_sum(self.floats, later.floats);
        let mut all = Self { ints: self.ints, floats, error: self.error + (later.error + error) };
        all.add(Number::Int(later.ints));
        all
    }
}

#[derive(Clone, Default)]
pub(super) struct Mean {
    total: Total,
    count: i64,
}

impl Statistic for Mean {
    #[inline(always)]
    fn update(&mut self, row: &Row) -> Result<()> {
        if let Some(number) = row.data().to_number()? {
            self.total.add(number);
            self.count += 1;
        }
        Ok(())
    }

    fn skim(&mut self, floats: &[f64]) -> Range<usize> {
        let (count, left) = self.total.add_many(floats);
        self.count += count;
        left
    }

    #[inline(always)]
    fn result(&mut self) -> Value {
        (self.total.float() / self.count as f64).into()
    }
}

impl Mergeable for Mean {
    #[inline(always)]
    fn merged(&self, later: &Self) -> Self {
        Self { total: self.total.merged(&later.total), count: self.count + later.count }
    }
}

/// The sample variance, or its `ROOT`, by Welford's method: a sum of squares would cancel for large, close values.
#[derive(Clone, Copy, Default)]
pub(super) struct Spread<const ROOT: bool> {
    count: f64,
    /// The first value. The mean is kept as a distance from it, which saves the digits that all values share.
    base: f64,
    mean: f64,
    squares: f64,
}

impl<const ROOT: bool> Statistic for Spread<ROOT> {
    #[inline(always)]
    fn update(&mut self, row: &Row) -> Result<()> {
        if let Some(value) = row.data().to_f64()? {
            *self = self.merged(&Self { count: 1.0, base: value, mean: 0.0, squares: 0.0 });
        }
        Ok(())
    }

    #[inline(always)]
    fn result(&mut self) -> Value {
        let variance = (self.count > 1.0).then(|| self.squares / (self.count - 1.0));
        variance.map(|variance| if ROOT { variance.sqrt() } else { variance }).into()
    }
}

impl<const ROOT: bool> Mergeable for Spread<ROOT> {
    #[inline(always)]
    fn merged(&self, later: &Self) -> Self {
        if self.count == 0.0 || later.count == 0.0 {
            return if self.count == 0.0 { *later } else { *self };
        }
        let count = self.count + later.count;
        let (distance, share) = ((later.base - self.base) + later.mean - self.mean, later.count / count);
        let squares = self.squares + later.squares + distance * distance * self.count * share;
        Self { count, base: self.base, mean: self.mean + distance * share, squares }
    }
}
