//! Axes, with ticks at round numbers and on the calendar.

use indicatif::HumanCount;
use jiff::tz::TimeZone;

use super::text::{rounded, zone_name};
use crate::Time;
use crate::data::Duration;
use crate::data::calendar::Cuts;

/// The steps between the ticks of a time axis, in groups that share the format of their labels.
const TIME_STEPS: [(&str, &str); 6] = [
    ("%H:%M:%S%.3f", "1ms 2ms 5ms 10ms 20ms 50ms 100ms 200ms 500ms"),
    ("%H:%M:%S", "1s 2s 5s 10s 15s 30s"),
    ("%H:%M", "1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h"),
    ("%b %-d", "1d 2d 1w 2w"),
    ("%b %Y", "1mo 2mo 3mo 6mo"),
    ("%Y", "1y 2y 5y 10y 20y 50y 100y 200y"),
];

/// An axis from 0 to 1.
#[derive(Clone, Default)]
pub(super) struct Axis {
    pub title: String,
    /// Positions and their labels, in order.
    pub ticks: Vec<(f64, String)>,
}

/// A range of values that starts and ends on a tick.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// The first tick, in steps.
    first: f64,
    steps: f64,
    step: f64,
}

impl Scale {
    /// The scale that covers `values` in about `ticks` steps.
    pub fn around(values: impl Iterator<Item = f64>, ticks: usize) -> Self {
        let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        // Halved, so that the distance between the greatest floats is finite.
        let (mut low, mut high) = (low / 2.0, high / 2.0);
        if high - low <= high.abs().max(1e-280) * 1e-12 {
            let margin = if high.abs() > 1e-280 { high.abs() / 10.0 } else { 0.5 };
            (low, high) = (low - margin, high + margin);
        }
        let rough = (high - low) / ticks.max(2) as f64 * 2.0;
        let magnitude = 10f64.powi(rough.log10().floor() as i32);
        let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * magnitude >= rough).unwrap_or(10.0) * magnitude;
        let first = (low / step * 2.0 + 1e-9).floor();
        Self { first, steps: ((high / step * 2.0 - 1e-9).ceil() - first).max(1.0), step }
    }

    /// Where `value` lies, from 0 to 1.
    pub fn place(&self, value: f64) -> f64 {
        (value / self.step - self.first) / self.steps
    }

    pub fn axis(&self, title: &str) -> Axis {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let label = |value: f64| match decimals {
            0 if value.abs() < 1e15 => grouped(value),
            1..=9 => format!("{:.decimals$}", value + 0.0),
            _ => rounded(value),
        };
        let ticks = (0..=self.steps as u32).map(f64::from);
        let ticks = ticks.map(|tick| (tick / self.steps, label((self.first + tick) * self.step))).collect();
        Axis { title: title.into(), ticks }
    }
}

/// A whole number with its thousands apart.
pub(super) fn grouped(whole: f64) -> String {
    let sign = if whole < 0.0 { "-" } else { "" };
    format!("{sign}{}", HumanCount(whole.abs().round() as u64))
}

/// Where `x` lies between `start` and `end`, from 0 to 1.
pub(super) fn place_between(x: i64, (start, end): (i64, i64)) -> f64 {
    if start == end { 0.5 } else { x.abs_diff(start) as f64 / end.abs_diff(start) as f64 }
}

impl Axis {
    /// The axis of datapoints that have only their order.
    pub fn of_rows(range: (i64, i64), ticks: usize) -> Self {
        let step = (Scale::around([range.0 as f64, range.1 as f64].into_iter(), ticks).step as i64).max(1);
        let rows = (range.0 / step..=range.1 / step).map(|tick| tick * step).filter(|&row| row >= range.0);
        let ticks = rows.map(|row| (place_between(row, range), grouped(row as f64))).collect();
        Self { title: "datapoint".into(), ticks }
    }

    /// The axis of a range of times, with as many ticks as fit into `width` characters.
    pub fn of_times(range: (i64, i64), zone: &TimeZone, width: usize) -> Self {
        let show = |time: i64, format: &str| zone.to_datetime(Time(time).timestamp()).strftime(format).to_string();
        let steps = TIME_STEPS.iter().flat_map(|&(format, steps)| steps.split(' ').map(move |step| (format, step)));
        let mut fitting = steps.filter_map(|(format, step)| {
            let most = (width / (show(range.0, format).len().max(6) + 4)).clamp(2, 14);
            let mut cuts = Cuts::new(Duration::parse(step).ok()?, zone.clone()).ok()?;
            let edges = std::iter::successors(Some(cuts.window(Time(range.0)).start), |&edge| {
                Some(cuts.window(edge).end).filter(|&next| next > edge)
            });
            let edges = edges.map(|edge| edge.0).skip_while(|&edge| edge < range.0).take_while(|&edge| edge <= range.1);
            Some((format, edges.take(most + 1).collect::<Vec<_>>())).filter(|(_, edges)| edges.len() <= most)
        });
        let (format, edges) = fitting.next().unwrap_or_default();
        let label = |edge| match show(edge, "%T%.f").as_str() {
            "00:00:00" if format.starts_with("%H") => show(edge, "%b %-d"),
            _ => show(edge, format),
        };
        let [start, end] = [range.0, range.1].map(|time| show(time, "%Y-%m-%d"));
        let days = if start == end { start } else { format!("{start} to {end}") };
        Self {
            title: format!("time ({}), {days}", zone_name(zone)),
            ticks: edges.into_iter().map(|edge| (place_between(edge, range), label(edge))).collect(),
        }
    }
}
