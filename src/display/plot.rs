//! Collects a result for plotting.

use std::sync::Mutex;

use indexmap::IndexMap;
use jiff::tz::TimeZone;

use super::figure::{Figure, Lines, Series, Shape};
use super::outline::{Outline, Point};
use super::text::{leaves, one_line};
use super::{Screen, svg, terminal};
use crate::data::Batch;
use crate::formats::write::{Commit, Sink, lock};
use crate::{Datapoint, Error, Result, Time, Value};

/// More lines than this cannot be told apart.
const MOST_LINES: usize = 30;

/// A sink that draws a line over time for each numeric field, or bars for a result that is one object.
pub struct Plot {
    zone: TimeZone,
    time_field: Option<String>,
    traced: Mutex<Traced>,
}

#[derive(Default)]
struct Traced {
    count: i64,
    first: Option<Datapoint>,
    /// Whether the times differ. Until they do, a datapoint's position is its number.
    timed: bool,
    fields: IndexMap<String, Trace, foldhash::fast::RandomState>,
    overflowed: bool,
}

#[derive(Default)]
struct Trace {
    outline: Outline,
    /// Booleans are only drawn where there are no numbers, beside which they would be a flat line.
    has_numbers: bool,
}

impl Traced {
    fn add(&mut self, time: Time, value: &Value, is_plotted: impl Fn(&str) -> bool) {
        self.count += 1;
        let start = self.first.get_or_insert_with(|| Datapoint { t: time, d: value.clone() }).t;
        if !self.timed && time != start {
            self.timed = true;
            self.fields.values_mut().for_each(|trace| trace.outline.collapse(start.0));
        }
        let x = if self.timed { time.0 } else { self.count };
        if value.is_null() {
            return self.fields.values_mut().for_each(|trace| trace.outline.add(x, None));
        }
        leaves(value, &mut |name, leaf| {
            let y = match leaf.plain() {
                Value::Bool(truth) => Some(f64::from(*truth)),
                other => other.as_number().map(|number| number.to_f64()),
            };
            let trace = match self.fields.get_index_of(name) {
                Some(known) => &mut self.fields[known],
                None if y.is_none() || !is_plotted(name) => return,
                None if self.fields.len() == MOST_LINES => return self.overflowed = true,
                None => self.fields.entry(name.into()).or_default(),
            };
            trace.has_numbers |= leaf.as_number().is_some();
            trace.outline.add(x, y);
        });
    }
}

impl Sink for Plot {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        Ok(Box::new(move || {
            let (mut traced, values) = (lock(&self.traced), batch.data.view(batch.len()));
            for (row, stamp) in batch.stamps.iter().enumerate() {
                traced.add(stamp.time, &values[row], |name| self.is_plotted(name));
            }
            Ok(())
        }))
    }
}

impl Plot {
    /// A plot whose times are those of `zone`. The input's `time_field`, if the data still holds it, gets no line.
    pub fn new(zone: TimeZone, time_field: Option<&str>) -> Self {
        Self { zone, time_field: time_field.map(Into::into), traced: Mutex::default() }
    }

    /// The plot in whole lines of text.
    ///
    /// # Errors
    /// If the result holds no numbers.
    pub fn render(&self, screen: Screen) -> Result<String> {
        Ok(terminal::draw(&self.figure()?, screen))
    }

    /// The plot as an SVG image.
    ///
    /// # Errors
    /// If the result holds no numbers.
    pub fn to_svg(&self, title: &str) -> Result<String> {
        svg::draw(&self.figure()?, title).map_err(|error| Error::data(error).with_context("cannot draw the plot"))
    }

    fn is_plotted(&self, field: &str) -> bool {
        self.time_field.as_deref() != Some(field)
    }

    fn figure(&self) -> Result<Figure> {
        let traced = lock(&self.traced);
        let first = traced.first.as_ref().ok_or_else(|| Error::data("nothing to plot: the result is empty"))?;
        let no_numbers = || {
            let error = Error::data(format_args!("nothing to plot: {} holds no number", first.d.brief()));
            error.with_hint("plot counts, with `map($, count)` or `window(1d, count)`")
        };
        if traced.count == 1 {
            return Figure::bars(&first.d, |name| self.is_plotted(name)).ok_or_else(no_numbers);
        }
        let has_numbers = traced.fields.values().any(|trace| trace.has_numbers);
        let drawn = traced.fields.iter().filter(|(_, trace)| trace.has_numbers == has_numbers);
        let runs =
            |trace: &Trace| trace.outline.runs().into_iter().map(|run| if has_numbers { run } else { held(&run) });
        let series: Vec<_> =
            drawn.map(|(name, trace)| Series { name: one_line(name), runs: runs(trace).collect() }).collect();
        if series.is_empty() {
            return Err(no_numbers());
        }
        Ok(Figure {
            shape: Shape::Lines(Lines { series, zone: traced.timed.then(|| self.zone.clone()) }),
            note: traced.overflowed.then(|| format!("only the first {MOST_LINES} fields are shown")),
        })
    }
}

/// A line in steps, as a state lasts until the next one.
fn held(run: &[Point]) -> Vec<Point> {
    run.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1)]).chain(run.last().copied()).collect()
}
