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
    fn at(x: i64, y: Option<f64>) -> Option<Self> {
        y.map(|y| Self { first: (x, y), low: (x, y), high: (x, y), last: (x, y) })
    }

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
        self.widen(x >> self.shift, Extremes::at(x, y));
    }

    /// Adds many points. Neighbours in one slice are reduced first, and cost one look-up together.
    pub(super) fn extend(&mut self, mut points: impl Iterator<Item = (i64, Option<f64>)>) {
        let Some((mut start, y)) = points.next() else { return };
        let mut extremes = Extremes::at(start, y);
        for (x, y) in points {
            if x >> self.shift != start >> self.shift {
                self.widen(start >> self.shift, extremes.take());
                start = x;
            }
            Extremes::widen(&mut extremes, Extremes::at(x, y));
        }
        self.widen(start >> self.shift, extremes);
    }

    fn widen(&mut self, slice: i64, extremes: Option<Extremes>) {
        match self.buckets.last_entry() {
            Some(mut last) if *last.key() == slice => Extremes::widen(last.get_mut(), extremes),
            _ => Extremes::widen(self.buckets.entry(slice).or_default(), extremes),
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
    fn points_give_the_same_line_together_as_one_by_one() {
        let points = (0..20_000i64).map(|x| (x * 3, (x % 1000 < 900).then_some((x * 7 % 13) as f64)));
        let (mut together, mut singly) = (Outline::default(), Outline::default());
        together.extend(points.clone());
        points.for_each(|(x, y)| singly.add(x, y));
        assert_eq!(together.runs(), singly.runs());
    }

    #[test]
    fn a_missing_value_breaks_the_line() {
        let mut outline = Outline::default();
        [(3, Some(3.0)), (1, Some(1.0)), (2, None)].into_iter().for_each(|(x, y)| outline.add(x, y));
        assert_eq!(outline.runs(), [[(1, 1.0)], [(3, 3.0)]]);
    }
}
