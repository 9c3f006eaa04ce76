//! What a plot shows, apart from how it is drawn.

use jiff::tz::TimeZone;

use super::axis::{Axis, Scale, grouped, place_between};
use super::outline::Point;
use super::text::{counted, leaves, one_line, rounded};
use crate::Value;

/// More bars than this cannot be read.
const MOST_BARS: usize = 60;

pub(super) struct Figure {
    pub shape: Shape,
    /// What had to be left out.
    pub note: Option<String>,
}

pub(super) enum Shape {
    Lines(Lines),
    Bars(Vec<(String, f64)>),
}

pub(super) struct Lines {
    pub series: Vec<Series>,
    /// The zone of the horizontal axis, or `None` where it counts datapoints.
    pub zone: Option<TimeZone>,
}

pub(super) struct Series {
    pub name: String,
    pub runs: Vec<Vec<Point>>,
}

impl Lines {
    /// The least and the greatest horizontal position.
    pub fn range(&self) -> (i64, i64) {
        let xs = self.series.iter().flat_map(Series::points).map(|(x, _)| x);
        xs.fold((i64::MAX, i64::MIN), |(start, end), x| (start.min(x), end.max(x)))
    }

    /// The horizontal axis, for a plot that has room for `width` characters below it.
    pub fn axis(&self, width: usize) -> Axis {
        match &self.zone {
            Some(zone) => Axis::of_times(self.range(), zone, width),
            None => Axis::of_rows(self.range(), (width / 12).min(10)),
        }
    }
}

impl Series {
    fn points(&self) -> impl Iterator<Item = Point> {
        self.runs.iter().flatten().copied()
    }

    /// The vertical scale that these series share.
    pub fn scale(series: &[Self], ticks: usize) -> Scale {
        Scale::around(series.iter().flat_map(Self::points).map(|(_, y)| y), ticks)
    }

    /// Its runs within the unit square.
    pub fn placed(&self, range: (i64, i64), scale: Scale) -> impl Iterator<Item = Vec<(f64, f64)>> {
        self.runs.iter().map(move |run| run.iter().map(|&(x, y)| (place_between(x, range), scale.place(y))).collect())
    }
}

impl Figure {
    /// A bar for each number in `value`, unless it has none.
    pub fn bars(value: &Value, is_plotted: impl Fn(&str) -> bool) -> Option<Self> {
        let mut bars = Vec::new();
        let mut add = |name: &str, leaf: &Value| {
            bars.extend(leaf.as_number().filter(|_| is_plotted(name)).map(|number| (one_line(name), number.to_f64())));
        };
        match value {
            Value::Array(values) => values.iter().enumerate().for_each(|(at, leaf)| add(&at.to_string(), leaf)),
            other => leaves(other, &mut add),
        }

        let surplus = bars.len().saturating_sub(MOST_BARS);
        if surplus > 0 {
            bars.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            bars.truncate(MOST_BARS);
        }
        // Hours and buckets read best in their own order, unless `top` or `bottom` has ranked them.
        let ranked = surplus > 0 || bars.is_sorted_by(|a, b| a.1 >= b.1) || bars.is_sorted_by(|a, b| a.1 <= b.1);
        let start = |name: &str| name.trim_start_matches('[').split(',').next()?.parse::<f64>().ok();
        if !ranked && bars.iter().all(|(name, _)| start(name).is_some()) {
            bars.sort_by(|a, b| start(&a.0).unwrap_or_default().total_cmp(&start(&b.0).unwrap_or_default()));
        }
        let note = (surplus > 0).then(|| format!("{} not shown", counted(surplus as u64, "smaller bar")));
        (!bars.is_empty()).then_some(Self { shape: Shape::Bars(bars), note })
    }
}

/// The number at the end of a bar, to about four digits.
pub(super) fn bar_label(value: f64) -> String {
    match value.abs() {
        1e3..1e15 => grouped(value),
        1e-3..1e3 => {
            let unit = 10f64.powi(3 - value.abs().log10().floor() as i32);
            rounded((value * unit).round() / unit)
        }
        _ => rounded(value),
    }
}
