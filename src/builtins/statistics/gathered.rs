//! Truths, texts and values, gathered over a stream.

use crate::Result;
use crate::data::Value;
use crate::engine::{Mergeable, Row, Statistic};

/// Whether `ALL` values, or else any, were true.
#[derive(Clone, Default)]
pub(super) struct Truths<const ALL: bool> {
    /// Whether a value has settled it.
    settled: bool,
}

impl<const ALL: bool> Statistic for Truths<ALL> {
    #[inline]
    fn update(&mut self, row: &Row) -> Result<()> {
        self.settled |= row.data().to_bool()? != ALL;
        Ok(())
    }

    #[inline]
    fn result(&mut self) -> Value {
        (self.settled != ALL).into()
    }
}

impl<const ALL: bool> Mergeable for Truths<ALL> {
    fn merged(&self, later: &Self) -> Self {
        Self { settled: self.settled || later.settled }
    }
}

#[derive(Clone, Default)]
pub(super) struct Appended(Option<String>);

impl Statistic for Appended {
    fn update(&mut self, row: &Row) -> Result<()> {
        if let Some(text) = row.data().to_text()? {
            let all = self.0.get_or_insert_default();
            row.limits().check_bytes(all.len() + text.len())?;
            all.push_str(&text);
        }
        Ok(())
    }

    fn result(&mut self) -> Value {
        self.0.as_deref().into()
    }
}

#[derive(Clone, Default)]
pub(super) struct Collected {
    values: Vec<Value>,
    bytes: usize,
}

impl Statistic for Collected {
    const MEASURES: bool = false;

    #[inline]
    fn update(&mut self, row: &Row) -> Result<()> {
        let value = row.data_cloned();
        self.bytes += value.size().bytes;
        row.limits().check_bytes(self.bytes)?;
        self.values.push(value);
        Ok(())
    }

    fn result(&mut self) -> Value {
        std::mem::take(&mut self.values).into()
    }
}
