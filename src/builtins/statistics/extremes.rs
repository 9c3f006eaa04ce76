//! The datapoint with the greatest or least weight.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::turn;
use crate::Result;
use crate::data::{Number, Time, Value};
use crate::engine::{Mergeable, Row, Statistic};

#[derive(Clone, Default)]
pub(super) struct Extreme<const GREATEST: bool>(Option<Best>);

#[derive(Clone)]
struct Best {
    weight: Number,
    time: Time,
    data: Value,
}

impl<const GREATEST: bool> Extreme<GREATEST> {
    #[inline(always)]
    fn is_beaten_by(&self, weight: Number) -> bool {
        self.0.as_ref().is_none_or(|best| if GREATEST { weight > best.weight } else { weight < best.weight })
    }
}

impl<const GREATEST: bool> Statistic for Extreme<GREATEST> {
    #[inline(always)]
    fn update(&mut self, row: &Row) -> Result<()> {
        if let Some(weight) = row.arg(0).to_number()?.filter(|&weight| self.is_beaten_by(weight)) {
            self.0 = Some(Best { weight, time: row.time, data: row.data_cloned() });
        }
        Ok(())
    }

    /// Only the first of the most extreme can matter.
    fn skim(&mut self, floats: &[f64]) -> Range<usize> {
        #[inline(always)]
        fn first_greatest(floats: &[f64], sign: f64) -> usize {
            // Integers that order as the floats do can be compared several at a time.
            let rank =
                |float: f64| if float.is_finite() { turn((float * sign + 0.0).to_bits() as i64) } else { i64::MIN };
            let mut best = (i64::MIN, 0);
            for (at, part) in floats.chunks(256).enumerate() {
                let mut greatest = i64::MIN;
                for &float in part {
                    greatest = greatest.max(rank(float));
                }
                best = if greatest > best.0 { (greatest, at * 256) } else { best };
            }
            best.1 + floats[best.1..].iter().take_while(|&&float| rank(float) != best.0).count()
        }
        let row = dispatch!(Level::new(), _simd => first_greatest(floats, if GREATEST { 1.0 } else { -1.0 }));
        row..row + 1
    }

    #[inline(always)]
    fn result(&mut self) -> Value {
        self.0.as_ref().map(|best| best.data.clone()).into()
    }

    #[inline(always)]
    fn time(&self) -> Option<Time> {
        self.0.as_ref().map(|best| best.time)
    }
}

impl<const GREATEST: bool> Mergeable for Extreme<GREATEST> {
    #[inline(always)]
    fn merged(&self, later: &Self) -> Self {
        if later.0.as_ref().is_some_and(|best| self.is_beaten_by(best.weight)) { later.clone() } else { self.clone() }
    }
}
