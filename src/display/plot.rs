//! Collects a result for plotting.

use std::sync::Mutex;

use indexmap::IndexMap;
use jiff::tz::TimeZone;

use super::figure::{Figure, Lines, Series, Shape};
use super::outline::{Outline, Point};
use super::text::{leaves, one_line};
use super::{Screen, svg, terminal};
use crate::data::{Batch, Column, Types};
use crate::formats::write::{Commit, Sink};
use crate::threads::lock;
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

/// A column of a batch that is not records, by its dotted path.
struct Field {
    name: String,
    column: Column,
    types: Types,
}

/// Adds the fields of the first `rows` rows of `column`, named as [`leaves`] names them.
fn gather_fields(column: &Column, rows: usize, path: &str, fields: &mut Vec<Field>) {
    match column {
        Column::Records(records) if !records.keys.is_empty() => {
            let dot = if path.is_empty() { "" } else { "." };
            for (key, inner) in records.keys.iter().zip(&records.columns) {
                gather_fields(inner, rows, &format!("{path}{dot}{key}"), fields);
            }
        }
        _ => {
            let name = if path.is_empty() { "d" } else { path };
            fields.push(Field { name: name.into(), column: column.clone(), types: column.kinds(rows) });
        }
    }
}

#[inline]
fn height(value: &Value) -> Option<f64> {
    match value.plain() {
        Value::Bool(truth) => Some(f64::from(*truth)),
        other => other.as_number().map(|number| number.to_f64()),
    }
}

impl Traced {
    /// Takes in a batch that is not empty. It goes row by row only where that decides something: the order of new lines,
    /// the fields within objects, and the lines that a `null` for all of the data breaks.
    fn add(&mut self, batch: &Batch, fields: &[Field], is_plotted: &dyn Fn(&str) -> bool) {
        let xs = self.place(batch);
        let starts_line = |field: &Field| {
            let is_wanted = field.types.meets(Types::NUMBER | Types::BOOLEAN) && is_plotted(&field.name);
            is_wanted && !self.overflowed && !self.fields.contains_key(&field.name)
        };
        let may_break_others = !matches!(batch.data, Column::Records(_)) && self.fields.keys().any(|name| name != "d");
        if may_break_others || fields.iter().any(|field| field.types.meets(Types::OBJECT) || starts_line(field)) {
            let values = batch.data.view(xs.len());
            return xs.iter().enumerate().for_each(|(row, &x)| self.add_row(x, &values[row], is_plotted));
        }
        for field in fields {
            if let Some(trace) = self.fields.get_mut(&field.name) {
                let values = field.column.view(xs.len());
                trace.has_numbers |= field.types.meets(Types::NUMBER);
                trace.outline.extend(xs.iter().enumerate().map(|(row, &x)| (x, height(&values[row]))));
            }
        }
    }

    /// Counts the rows of a batch, and gives their horizontal positions.
    fn place(&mut self, batch: &Batch) -> Vec<i64> {
        let times: Vec<i64> = batch.stamps.iter().map(|stamp| stamp.time.0).collect();
        let start = self.first.get_or_insert_with(|| Datapoint { t: Time(times[0]), d: batch.data.get(0) }).t.0;
        if !self.timed && times.iter().any(|&time| time != start) {
            self.timed = true;
            self.fields.values_mut().for_each(|trace| trace.outline.collapse(start));
        }
        let before = self.count;
        self.count += times.len() as i64;
        if self.timed { times } else { (before + 1..=self.count).collect() }
    }

    fn add_row(&mut self, x: i64, value: &Value, is_plotted: &dyn Fn(&str) -> bool) {
        if value.is_null() {
            return self.fields.values_mut().for_each(|trace| trace.outline.add(x, None));
        }
        leaves(value, &mut |name, leaf| {
            let y = height(leaf);
            let trace = match self.fields.get_index_of(name) {
                Some(known) => &mut self.fields[known],
                None if y.is_none() || !is_plotted(name) => return,
                None if self.fields.len() == MOST_LINES => return self.overflowed = true,
                None => self.fields.entry(name.into()).or_default(),
            };
            trace.has_numbers |= leaf.kind() == Types::NUMBER;
            trace.outline.add(x, y);
        });
    }
}

impl Sink for Plot {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        let mut fields = Vec::new();
        gather_fields(&batch.data, batch.len(), "", &mut fields);
        Ok(Box::new(move || {
            if !batch.is_empty() {
                lock(&self.traced).add(&batch, &fields, &|name: &str| self.is_plotted(name));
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
