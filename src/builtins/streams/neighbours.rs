//! A stream's value between two of its datapoints, for `resample` and `align`.

use crate::data::{Datapoint, Time, Value};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) enum Method {
    Before,
    After,
    Closest,
    Linear,
}

impl Method {
    const ALL: [(&str, Self); 4] =
        [("before", Self::Before), ("after", Self::After), ("closest", Self::Closest), ("linear", Self::Linear)];

    pub fn named(name: &Value) -> Result<Self> {
        let method = Self::ALL.iter().find(|(known, _)| Some(*known) == name.as_str()).map(|&(_, method)| method);
        method.ok_or_else(|| {
            Error::script(name.unexpected(r#""before", "after", "closest" or "linear""#).message())
                .with_close_name(name.as_str().unwrap_or_default(), Self::ALL.map(|(known, _)| known))
        })
    }

    /// The value at `time`, from the latest datapoint at or before it and the first one after it.
    pub fn value(self, time: Time, before: Option<&Datapoint>, after: Option<&Datapoint>) -> Result<Value> {
        let distance = |datapoint: &Datapoint| datapoint.t.0.abs_diff(time.0);
        let chosen = match (self, before, after) {
            (Self::Before, ..) => before,
            (Self::After, ..) => after,
            (Self::Closest, ..) => before.into_iter().chain(after).min_by_key(|datapoint| distance(datapoint)),
            (Self::Linear, Some(before), Some(after)) if before.t != time => {
                let share = distance(before) as f64 / after.t.0.abs_diff(before.t.0) as f64;
                return Ok(before
                    .d
                    .to_f64()?
                    .zip(after.d.to_f64()?)
                    .map(|(from, to)| from + (to - from) * share)
                    .into());
            }
            (Self::Linear, ..) => before.filter(|before| before.t == time),
        };
        Ok(chosen.map(|datapoint| datapoint.d.clone()).into())
    }
}
