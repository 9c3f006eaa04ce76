//! How an input's records give their times.

use std::ops::Range;

use jiff::tz::TimeZone;

use super::part::Faults;
use crate::data::cells::Decimals;
use crate::data::dates::{self, Order, Pattern, Written};
use crate::data::{Column, Fields, Stamp, Text, Time, Value};
use crate::{Error, Result};

/// Where an input's time field is, and how it is spelled.
#[derive(Clone)]
pub(super) struct Clock {
    pub path: Vec<Text>,
    /// The field with the time of day, where `path` has only the date.
    pub time_of_day: Option<Text>,
    /// Numbers count `10^scale` nanoseconds.
    pub scale: u32,
    /// Whether the times are expected to be numbers.
    pub numeric: bool,
    /// Whether its numbers look like a spreadsheet's count of days, and so cannot be taken for seconds.
    pub counts_days: bool,
    pub pattern: Option<Pattern>,
    pub order: Option<Order>,
    pub zone: TimeZone,
}

/// A time, and the later one that it could also be.
pub(super) type Choice = (Time, Option<Time>);

impl Clock {
    /// The fields of a record that it reads.
    pub(super) fn fields(&self) -> Fields {
        let mut fields = Fields::default();
        fields.entry(&self.path).whole = true;
        self.time_of_day.iter().for_each(|name| fields.entry(std::slice::from_ref(name)).whole = true);
        fields
    }

    /// The one top-level field that it reads, if that is all.
    pub(super) fn only_field(&self) -> Option<&Text> {
        self.path.first().filter(|_| self.path.len() == 1 && self.time_of_day.is_none())
    }

    /// Reads times straight from their cells in `text`. Gives the rows that it leaves to [`Clock::read`].
    pub(super) fn read_quickly(
        &self,
        text: &str,
        cell: impl Fn(usize) -> Range<usize>,
        stamps: &mut [Stamp],
    ) -> Vec<u32> {
        #[inline(always)]
        fn each(stamps: &mut [Stamp], mut time: impl FnMut(usize) -> Option<Time>) -> Vec<u32> {
            let mut left = Vec::new();
            for (row, stamp) in stamps.iter_mut().enumerate() {
                match time(row) {
                    Some(time) => stamp.time = time,
                    None => left.push(row as u32),
                }
            }
            left
        }
        if self.numeric {
            let cells = Vec::from_iter((0..stamps.len()).map(|row| cell(row).into()));
            let decimals = Decimals::read(text.as_bytes(), &cells, b'.');
            return each(
                stamps,
                #[inline(always)]
                |row| decimals.as_ref()?.get(row)?.time(self.scale),
            );
        }
        let (mut iso, is_utc) = (dates::Iso::default(), self.zone == TimeZone::UTC);
        let locate = |written: Written| {
            written.locate(&self.zone).ok().and_then(|(time, later)| later.is_none().then_some(time))
        };
        each(
            stamps,
            #[inline(always)]
            |row| match &self.pattern {
                Some(pattern) => locate(pattern.read(text.get(cell(row))?).ok()?),
                None => match iso.read(text.as_bytes().get(cell(row))?) {
                    Some(written) => written.fixed(is_utc).or_else(|| locate(written)),
                    None => locate(dates::read(text.get(cell(row))?, self.order).ok()?),
                },
            },
        )
    }

    /// Reads the time of one of `records`.
    pub(super) fn read(&self, records: &Column, row: usize) -> Result<Choice> {
        let value = self.present(records, row, &self.path)?;
        let time = match (&self.time_of_day, value.plain()) {
            (Some(name), _) => {
                let time_of_day = self.present(records, row, std::slice::from_ref(name))?;
                self.read_text(&[value.to_key().as_str(), &time_of_day.to_key()].join(" "))
            }
            (_, Value::Bool(_) | Value::Array(_) | Value::Object(_)) => Err(value.unexpected("a time")),
            _ if self.pattern.is_some() || value.convert_to_number().is_none() => self.read_text(&value.to_key()),
            _ if self.counts_days => Err(Error::data(format_args!("{value} looks like a spreadsheet's count of days"))
                .with_hint("format the column as dates and save it again; if these are seconds, say `--time-unit s`")),
            _ => Time::from_number(&value, self.scale).map(|time| (time, None)).map_err(|error| {
                error.with_hint(
                    "`--time-unit` says whether numbers are s, ms, us or ns, and `--time-format` reads others",
                )
            }),
        };
        time.map_err(|error| error.with_context(format_args!("in the time field `{}`", dotted(&self.path))))
    }

    fn present(&self, records: &Column, row: usize, path: &[Text]) -> Result<Value> {
        match descend(records, row, path) {
            value if value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty()) => Err(Error::data(
                format_args!("the record has no time: its field `{}` is missing or empty", dotted(path)),
            )
            .with_hint("`--skip-bad` leaves such records out, and `--timestamp` names another field")),
            value => Ok(value),
        }
    }

    fn read_text(&self, text: &str) -> Result<Choice> {
        let written: Written = match &self.pattern {
            Some(pattern) => pattern.read(text)?,
            None => dates::read(text, self.order).map_err(|fault| {
                fault
                    .explain(text)
                    .with_hint("`--time-format` says how times are spelled, as in `%d/%m/%Y` or `%m/%d/%y %H:%M`")
            })?,
        };
        written.locate(&self.zone)
    }
}

pub(super) fn dotted(path: &[Text]) -> String {
    Vec::from_iter(path.iter().map(Text::as_str)).join(".")
}

/// The value at `path` in one row, or `null`.
fn descend(column: &Column, row: usize, path: &[Text]) -> Value {
    match (column, path) {
        (Column::Records(records), [name, rest @ ..]) => {
            records.keys.position(name).map_or(Value::Null, |at| descend(&records.columns[at], row, rest))
        }
        _ => path.iter().try_fold(&column.get(row), |value, name| value.field(name).ok()).cloned().unwrap_or_default(),
    }
}

/// The last few times of a stream, latest first. They say which of two readings of a local time is meant.
#[derive(Clone, Copy, Default)]
pub(super) struct Recent([Option<Time>; 3]);

impl Recent {
    /// Gives the rows `left` the times that `read` finds for the first, the second and so on of them, and moves on past
    /// all of `stamps`. Rows that have no time join `faults`.
    ///
    /// Unless the times so far are `known`, this fails on one that depends on them.
    pub(super) fn resolve(
        &mut self,
        stamps: &mut [Stamp],
        left: &[u32],
        mut read: impl FnMut(usize) -> Result<Choice>,
        faults: &mut Faults,
        known: bool,
    ) -> Result<()> {
        let after = |stamps: &[Stamp], faults: &Faults| {
            self.after(
                stamps.iter().enumerate().filter(|(row, _)| !faults.contains_key(row)).map(|(_, stamp)| stamp.time),
            )
        };
        for (at, &row) in left.iter().enumerate() {
            let row = row as usize;
            match read(at) {
                Ok((time, None)) => stamps[row].time = time,
                Ok(_) if !known => return Err(Error::data("the times before this one decide what it means")),
                Ok((earlier, Some(later))) => stamps[row].time = after(&stamps[..row], faults).choose(earlier, later),
                Err(error) => _ = faults.entry(row).or_insert(error),
            }
        }
        *self = after(stamps, faults);
        Ok(())
    }

    fn after(self, times: impl DoubleEndedIterator<Item = Time>) -> Self {
        let mut latest = times.rev().chain(self.0.into_iter().flatten());
        Self(std::array::from_fn(|_| latest.next()))
    }

    pub(super) fn followed_by(self, later: Self) -> Self {
        self.after(later.0.into_iter().flatten().rev())
    }

    /// The reading that keeps the stream in order.
    fn choose(self, earlier: Time, later: Time) -> Time {
        let [Some(last), second, third] = self.0 else { return earlier };
        let falls = second.is_some_and(|second| second > last && third.is_none_or(|third| third > second));
        // In an hourly series both readings are in order, but the same time twice is not what was meant.
        let hourly =
            second != third && second.is_some_and(|second| second.0.abs_diff(last.0) == later.0.abs_diff(earlier.0));
        let is_later = if falls { later < last } else { earlier < last || earlier == last && hourly };
        if is_later { later } else { earlier }
    }
}
