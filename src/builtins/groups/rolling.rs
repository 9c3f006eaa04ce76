//! `rolling`: a window that ends at each row.

use std::collections::VecDeque;

use crate::Result;
use crate::builtins::guards::Order;
use crate::data::{BATCH_ROWS, Batch, Column, Lane, Stamp, Types, Value};
use crate::engine::*;

pub(super) fn rolling(args: &mut Arguments) -> Result<Body> {
    let timed = !args.is_number(0);
    let span = if timed { args.span(0)? } else { args.integer(0, 1..=i64::MAX)? };
    let pipe = args.pipe(1)?;
    args.gives_outputs_of(&pipe);
    args.facts.gives = Some(args.facts.gives.map_or(Types::ANY, Types::or_null));
    (args.facts.kept, args.facts.moves_time) = (Kept::NONE, false);
    if timed {
        args.reads_time();
    }
    let leading = pipe.links.iter().take_while(|link| link.facts.stateless).collect::<Vec<_>>();
    let filters = leading.iter().rposition(|link| !link.facts.one_to_one).map_or(0, |last| last + 1);
    let mut statistics = pipe.copy()?;
    let filters = statistics.split_front(filters);
    let method = match statistics.sliding(!filters.links.is_empty())? {
        Some(statistics) if filters.links.is_empty() => Method::Slide(statistics),
        Some(statistics) => Method::FilterAndSlide(Filtered { filters, statistics, latest: PerLane::default() }),
        None => {
            args.facts.bulky = true;
            Method::Rerun(Rerun { pipe: args.finals(1, pipe)?, rows: PerLane::default() })
        }
    };
    Ok(Body::operator(Rolling { span, timed, positions: PerLane::default(), method }))
}

struct Rolling {
    /// In nanoseconds if it is `timed`, and otherwise in rows.
    span: i64,
    timed: bool,
    positions: PerLane<(Order, i64)>,
    method: Method,
}

/// How the answers are found.
enum Method {
    Slide(Chain),
    FilterAndSlide(Filtered),
    Rerun(Rerun),
}

impl Rolling {
    fn ticks(&mut self, stamps: &[Stamp]) -> (Vec<Tick>, Option<Failure>) {
        let (span, timed, mut failed) = (self.span, self.timed, None);
        let tick = |(row, stamp): (usize, &Stamp)| {
            let (order, count) = self.positions.get(stamp.lane);
            let at = if timed { stamp.time.0 } else { std::mem::replace(count, *count + 1) };
            if timed && let Err(error) = order.advance(stamp.time) {
                failed.get_or_insert_with(|| (row, stamp.fail(error)));
            }
            Tick { at, expired: at.saturating_sub(span), enters: true }
        };
        let mut ticks = Vec::from_iter(stamps.iter().enumerate().map(tick));
        let (row, failure) = failed.unzip();
        ticks.truncate(row.unwrap_or(stamps.len()));
        (ticks, failure)
    }
}

impl Operator for Rolling {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, _: &[Column]) -> Partial {
        let (ticks, disordered) = self.ticks(stamps);
        let (scope, rows) = (Scope { ticks: &ticks, ..scope }, &stamps[..ticks.len()]);
        let answers = match &mut self.method {
            Method::Slide(statistics) => statistics.all(scope, &mut rows.into(), input),
            Method::FilterAndSlide(filtered) => filtered.all(scope, &numbered(rows), input),
            Method::Rerun(rerun) => rerun.all(scope, rows, input),
        };
        let failure = answers.failure.map(|failure| Failure { cause: stamps[answers.len].cause, ..failure });
        Partial { failure: failure.or(disordered), ..answers }
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.positions.reset(lanes);
        match &mut self.method {
            Method::Slide(statistics) => statistics.reset(lanes),
            Method::FilterAndSlide(filtered) => {
                filtered.statistics.reset(lanes);
                filtered.latest.reset(lanes);
            }
            Method::Rerun(rerun) => rerun.rows.reset(lanes),
        }
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        let method = match &self.method {
            Method::Slide(statistics) => Method::Slide(statistics.copy()?),
            Method::FilterAndSlide(Filtered { filters, statistics, latest }) => Method::FilterAndSlide(Filtered {
                filters: filters.copy()?,
                statistics: statistics.copy()?,
                latest: latest.clone(),
            }),
            Method::Rerun(Rerun { pipe, rows }) => Method::Rerun(Rerun { pipe: pipe.copy()?, rows: rows.clone() }),
        };
        Ok(Box::new(Self { positions: self.positions.clone(), method, ..*self }))
    }
}

/// Sliding statistics behind stateless stages that give any number of rows for each.
struct Filtered {
    filters: Chain,
    statistics: Chain,
    /// The position of the latest row that passed.
    latest: PerLane<Option<i64>>,
}

impl Filtered {
    /// The causes of `rows` are their positions.
    fn all(&mut self, scope: Scope, rows: &[Stamp], input: &Column) -> Partial {
        let (passed, failure) =
            gather(|out| self.filters.push(scope, Batch { stamps: rows.to_vec(), data: input.clone() }, out));
        let rows = &rows[..failure.as_ref().map_or(rows.len(), |failure| failure.cause as usize)];
        let mut passed = passed.into_rows().peekable();
        let (mut steps, mut ticks, mut last_steps) = (Vec::new(), Vec::new(), Vec::new());
        for (row, &tick) in rows.iter().zip(scope.ticks) {
            let latest = self.latest.get(row.lane);
            let before = steps.len();
            steps.extend(std::iter::from_fn(|| passed.next_if(|(stamp, _)| stamp.cause == row.cause)));
            let enters = steps.len() > before;
            if enters {
                *latest = Some(tick.at);
            } else {
                // A dropped row still moves the window on.
                steps.push((*row, Value::Null));
            }
            ticks.resize(steps.len(), Tick { enters, ..tick });
            last_steps.push((steps.len() - 1, *latest > Some(tick.expired)));
        }
        let steps: Batch = steps.into_iter().collect();
        let answers = self.statistics.all(Scope { ticks: &ticks, ..scope }, &mut steps.stamps.into(), &steps.data);
        let answered = last_steps.into_iter().take_while(|&(step, _)| step < answers.len);
        let values = answered.map(|(step, any)| if any { answers.data.get(step) } else { Value::Null }).collect();
        Partial::of(values, answers.failure.or(failure))
    }
}

/// Any other pipe, run over a copy of the window for each row.
struct Rerun {
    pipe: Finals,
    rows: PerLane<VecDeque<(i64, Stamp, Value)>>,
}

impl Rerun {
    fn all(&mut self, scope: Scope, rows: &[Stamp], input: &Column) -> Partial {
        let (mut values, mut windows, mut outer) = (Vec::new(), Vec::new(), Vec::new());
        for (row, (stamp, tick)) in rows.iter().zip(scope.ticks).enumerate() {
            let window = self.rows.get(stamp.lane);
            while window.pop_front_if(|(at, ..)| *at <= tick.expired).is_some() {}
            window.push_back((tick.at, *stamp, input.get(row)));
            let lane = outer.len() as Lane;
            outer.push(stamp.lane);
            windows
                .extend(window.iter().map(|(_, stamp, value)| (Stamp { lane, cause: lane, ..*stamp }, value.clone())));
            if windows.len() >= BATCH_ROWS || row + 1 == rows.len() {
                let nesting = Nesting::Inside(&outer, scope.nesting);
                let (outputs, failure) =
                    self.pipe.run(scope.within(&nesting), windows.drain(..).collect(), outer.len());
                values.extend(outputs.into_iter().map(Value::from));
                if failure.is_some() {
                    return Partial::of(values, failure);
                }
                outer.clear();
            }
        }
        Partial::of(values, None)
    }
}
