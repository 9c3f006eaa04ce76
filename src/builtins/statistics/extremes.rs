//! The datapoint with the greatest or least weight.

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
