//! A series reduced to what a picture can show.

use std::collections::BTreeMap;

/// More than a picture has columns of pixels.
const MOST_BUCKETS: usize = 4096;

/// A position on the horizontal axis, and the value there.
pub(super) type Point = (i64, f64);

/// The first, last, lowest and highest point in each slice of the horizontal axis. A line through these covers the
/// same pixels as one through all points, so no spike is lost. Slices double in width as they become too many.
#[derive(Clone, Default)]
pub(super) struct Outline {
    /// By `x >> shift`. A slice that has only missing values is `None`, and breaks the line.
    buckets: BTreeMap<i64, Option<Extremes>>,
    shift: u32,
}

#[derive(Clone, Copy)]
struct Extremes {
    first: Point,
    low: Point,
    high: Point,
    last: Point,
}

impl Extremes {
    #[inline]
    fn widen(known: &mut Option<Self>, other: Option<Self>) {
        let (Some(known), Some(other)) = (known.as_mut(), other) else {
            *known = known.or(other);
            return;
        };
        if other.first.0 < known.first.0 {
            known.first = other.first;
        }
        if other.last.0 >= known.last.0 {
            known.last = other.last;
        }
        if other.low.1 < known.low.1 {
            known.low = other.low;
        }
        if other.high.1 > known.high.1 {
            known.high = other.high;
        }
    }
}

impl Outline {
    pub(super) fn add(&mut self, x: i64, y: Option<f64>) {
        let point = y.map(|y| Extremes { first: (x, y), low: (x, y), high: (x, y), last: (x, y) });
        match self.buckets.last_entry() {
            Some(mut last) if *last.key() == x >> self.shift => Extremes::widen(last.get_mut(), point),
            _ => Extremes::widen(self.buckets.entry(x >> self.shift).or_default(), point),
        }
        while self.buckets.len() > MOST_BUCKETS {
            self.shift += 1;
            for (slice, extremes) in std::mem::take(&mut self.buckets) {
                Extremes::widen(self.buckets.entry(slice >> 1).or_default(), extremes);
            }
        }
    }

    /// Moves all points to `x`.
    pub(super) fn collapse(&mut self, x: i64) {
        for (_, y) in std::mem::take(self).runs().into_iter().flatten() {
            self.add(x, Some(y));
        }
    }

    /// The unbroken stretches of the line, from left to right.
    pub(super) fn runs(&self) -> Vec<Vec<Point>> {
        let buckets: Vec<_> = self.buckets.values().collect();
        let runs = buckets.split(|bucket| bucket.is_none()).filter(|run| !run.is_empty());
        let points = |run: &[&Option<Extremes>]| {
            let extremes = run.iter().copied().flatten();
            let mut points: Vec<_> = extremes.flat_map(|it| [it.first, it.low, it.high, it.last]).collect();
            points.sort_by_key(|&(x, _)| x);
            points.dedup();
            points
        };
        runs.map(points).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{MOST_BUCKETS, Outline};

    #[test]
    fn spikes_survive_the_reduction() {
        let mut outline = Outline::default();
        let spikes = [(123_457, 9.0), (200_001, -9.0)];
        for x in 0..300_000 {
            outline.add(x, Some(spikes.iter().find(|spike| spike.0 == x).map_or((x % 3) as f64, |spike| spike.1)));
        }
        let points = outline.runs().concat();
        assert!(points.len() <= 4 * MOST_BUCKETS);
        assert!(spikes.iter().all(|spike| points.contains(spike)));
    }

    #[test]
    fn a_missing_value_breaks_the_line() {
        let mut outline = Outline::default();
        [(3, Some(3.0)), (1, Some(1.0)), (2, None)].into_iter().for_each(|(x, y)| outline.add(x, y));
        assert_eq!(outline.runs(), [[(1, 1.0)], [(3, 3.0)]]);
    }
}
