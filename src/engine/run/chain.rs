//! Links in a row: what a script, and each of its arguments, compiles to.

use super::*;
use crate::Result;
use crate::data::{Batch, Column, Lane, Stamp, Value};
use crate::engine::{Facts, Usage};

/// With no links it is `$`.
#[derive(Default)]
pub(crate) struct Chain {
    pub links: Vec<Link>,
    /// Whether one of the links is a `take`.
    stops: bool,
    /// The lanes of which that has had enough.
    satisfied: PerLane<bool>,
}

impl Chain {
    pub fn new(mut links: Vec<Link>) -> Self {
        for at in 1..links.len() {
            if let (Some(rows), Body::Stage(stage)) = (links[at].facts.takes, &mut links[at - 1].body) {
                stage.give_only(rows);
            }
        }
        let least = links.iter().filter_map(|link| link.facts.takes).min();
        Self { stops: least.is_some(), links, satisfied: PerLane::new(least == Some(0)) }
    }

    pub fn into_links(mut self) -> Vec<Link> {
        std::mem::take(&mut self.links)
    }

    pub fn facts(&self) -> Facts {
        self.links.iter().fold(Facts::PLAIN, |facts, link| facts.then(&link.facts))
    }

    pub fn usage(&self) -> Usage {
        self.links.iter().fold(Usage::passes(), |usage, link| usage.then(&link.usage))
    }

    /// Its usage, of which only its parent keeps the details from now on: a copy at each level would be quadratic.
    pub fn take_usage(&mut self) -> Usage {
        let usage = self.usage();
        self.links.iter_mut().filter(|link| !link.usage.is_nothing()).for_each(|link| link.usage = Usage::whole());
        usage
    }

    /// Whether it answers each row at once, so that [`Chain::all`] and [`Chain::one`] can run it.
    pub fn is_direct(&self) -> bool {
        self.links.iter().all(Link::is_direct)
    }

    /// The constant that it gives, if that is all it does.
    #[inline]
    pub fn constant(&self) -> Option<&Value> {
        if let [link] = &self.links[..] { link.constant.as_ref() } else { None }
    }

    pub fn is_satisfied(&self, lane: Lane) -> bool {
        *self.satisfied.peek(lane).unwrap_or(self.satisfied.fresh())
    }

    /// Takes off its first `len` links, which must be stateless.
    pub fn split_front(&mut self, len: usize) -> Self {
        Self::new(self.links.drain(..len).collect())
    }

    pub fn copy(&self) -> Result<Self> {
        let links = deeper(|| self.links.iter().map(Link::copy).collect::<Result<_>>())?;
        Ok(Self { links, stops: self.stops, satisfied: self.satisfied.clone() })
    }

    /// Forgets these lanes.
    pub fn reset(&mut self, lanes: &[Lane]) {
        deeper(|| self.links.iter_mut().for_each(|link| link.reset(lanes)));
        self.satisfied.reset(lanes);
    }

    /// A direct chain's answer for one row.
    #[inline(always)]
    pub fn one(&mut self, scope: &Scope, stamp: &mut Stamp, input: &Value, answer: &mut Value) -> Result<()> {
        let Some((first, rest)) = self.links.split_first_mut() else { return answer.assign(input.clone()) };
        first.one(scope, stamp, input, answer)?;
        rest.iter_mut().try_for_each(|link| link.one(scope, stamp, &std::mem::take(answer), answer))
    }

    /// A direct chain's answers. `stamps` is cut to the rows that have one, and takes their times.
    pub fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column) -> Partial {
        deeper(|| answer(&mut self.links, scope, stamps, input))
    }

    /// A direct chain's answers for just these rows, and the stamps of those answers.
    pub fn all_of(&mut self, scope: Scope, stamps: &[Stamp], input: &Column, rows: &[u32]) -> (Partial, Vec<Stamp>) {
        let mut chosen = Stamps::Owned(rows.iter().map(|&row| stamps[row as usize]).collect());
        let input = match self.constant() {
            None if rows.len() < stamps.len() => &input.select(rows),
            _ => input,
        };
        (self.all(scope, &mut chosen, input), chosen.into_owned())
    }

    pub fn push(&mut self, scope: Scope, batch: Batch, out: Sink) -> Flow {
        if !self.stops {
            return push(&mut self.links, scope, batch, out);
        }
        // Lane by lane, because no stage may see a row, or fail on one, beyond a satisfied `take`.
        let mut start = 0;
        for run in batch.stamps.chunk_by(|a, b| a.lane == b.lane) {
            let rows = start..start + run.len();
            start = rows.end;
            self.unless_satisfied(run[0].lane, out, |links, out| push(links, scope, batch.slice(rows), out))?;
        }
        Ok(())
    }

    /// [`Stage::absorb`], for a chain made [`last_only`](Chain::last_only).
    pub fn absorb(&mut self, scope: Scope, stamps: &[Stamp], data: &Column) -> Option<Failure> {
        let direct = self.links.iter().take_while(|link| link.is_direct()).count();
        let (before, rest) = self.links.split_at_mut(direct);
        let takes_all = |link: &&mut Link| link.absorbs && link.zip.is_none();
        let Some(last) = rest.first_mut().filter(takes_all).filter(|_| !before.iter().any(|link| link.facts.bulky))
        else {
            let batch = Batch { stamps: numbered(stamps), data: data.clone() };
            return failure_of(self.push(Scope { in_runs: false, ..scope }, batch, &mut |_| Ok(())));
        };
        let mut stamps = Stamps::Borrowed(stamps);
        let answers = answer(before, scope, &mut stamps, data);
        let failure = answers.failure.map(|failure| failure.at(answers.len));
        deeper(|| last.absorb(scope, &mut stamps, &answers.data)).or(failure)
    }

    /// Gives what is left of these lanes. Follow it with [`Chain::reset`].
    pub fn finish(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        if !self.stops {
            return finish(&mut self.links, scope, ends, out);
        }
        ends.iter()
            .try_for_each(|&end| self.unless_satisfied(end.lane, out, |links, out| finish(links, scope, &[end], out)))
    }

    fn unless_satisfied(&mut self, lane: Lane, out: Sink, run: impl FnOnce(&mut [Link], Sink) -> Flow) -> Flow {
        if self.is_satisfied(lane) {
            return Ok(());
        }
        let mut stopped_outside = false;
        let flow = run(&mut self.links, &mut |batch| out(batch).inspect_err(|_| stopped_outside = true));
        match flow {
            Err(Halt::Stop) if !stopped_outside => *self.satisfied.get(lane) = true,
            flow => flow?,
        }
        Ok(())
    }
}

impl From<Link> for Chain {
    fn from(link: Link) -> Self {
        Self::new(vec![link])
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        deeper(|| self.links.clear());
    }
}

fn answer(links: &mut [Link], scope: Scope, stamps: &mut Stamps, input: &Column) -> Partial {
    let mut answers = Partial::whole(input.clone(), stamps.len());
    let mut links = links.iter_mut();
    while let Some(link) = links.next() {
        let (next, heavy) = link.all(scope, stamps, &answers.data);
        answers = next.or(answers.failure);
        if heavy && answers.len > 1 && links.len() > 0 {
            return answer_in_halves(links.into_slice(), scope, stamps, &answers.data).or(answers.failure);
        }
    }
    answers
}

/// Values that double at each link would otherwise all reach the size limit together.
fn answer_in_halves(links: &mut [Link], scope: Scope, stamps: &mut Stamps, input: &Column) -> Partial {
    let (mut values, mut answered, mut failure) = (Vec::new(), Vec::new(), None);
    for half in [0..stamps.len() / 2, stamps.len() / 2..stamps.len()] {
        if failure.is_none() {
            let mut part = Stamps::Borrowed(&stamps[half.clone()]);
            let scope = Scope { ticks: scope.ticks.get(half.clone()).unwrap_or_default(), ..scope };
            let answers = deeper(|| answer(links, scope, &mut part, &input.slice(half)));
            values.append(&mut answers.data.into_values(answers.len));
            answered.extend_from_slice(&part);
            failure = answers.failure;
        }
    }
    *stamps = answered.into();
    Partial::of(values, failure)
}

fn push(links: &mut [Link], scope: Scope, batch: Batch, out: Sink) -> Flow {
    /// How many rows at a time go through a link whose every answer may be as large as the stream so far.
    const BULKY_ROWS: usize = 16;
    scope.unless_cancelled(batch.stamps.first())?;
    let direct = links.iter().take_while(|link| link.is_direct()).count();
    if batch.len() > BULKY_ROWS && links.iter().take(direct + 1).any(|link| link.facts.bulky) {
        let part = |start: usize| batch.slice(start..batch.len().min(start + BULKY_ROWS));
        return (0..batch.len()).step_by(BULKY_ROWS).try_for_each(|start| push(links, scope, part(start), out));
    }
    let (direct, rest) = links.split_at_mut(direct);
    let mut stamps = Stamps::Owned(batch.stamps);
    let Partial { data, failure, .. } = answer(direct, scope, &mut stamps, &{ batch.data });
    let batch = Batch { stamps: stamps.into_owned(), data };
    match rest.split_first_mut() {
        _ if batch.is_empty() => {}
        None => out(batch)?,
        Some((link, rest)) => feed_rest(rest, scope, out, |out| link.push(scope, batch, out))?,
    }
    raise(failure)
}

/// Runs a link with `rest` as its sink, and finishes those if it is a `take` that has had enough.
fn feed_rest(rest: &mut [Link], scope: Scope, out: Sink, run: impl FnOnce(Sink) -> Flow) -> Flow {
    match run(&mut |batch| deeper(|| push(rest, scope, batch, out))) {
        Err(Halt::Satisfied(end)) => finish(rest, scope, &[end], out).and(Err(Halt::Stop)),
        flow => flow,
    }
}

fn finish(mut links: &mut [Link], scope: Scope, mut ends: &[End], out: Sink) -> Flow {
    let mut earliest = None;
    while let Some((link, rest)) = links.split_first_mut() {
        for part in [Link::finish_args, Link::finish_body] {
            match feed_rest(rest, scope, out, |out| part(link, scope, ends, out)) {
                // The lanes that ended before this one still have outputs to come.
                Err(Halt::Failed(failure)) => {
                    ends = &ends[..ends.partition_point(|end| end.cause < failure.cause)];
                    earliest = Some(failure);
                }
                flow => flow?,
            }
        }
        links = rest;
    }
    raise(earliest)
}

/// A chain as one stage of another, so that its `take` ends nothing outside it.
impl Stage for Chain {
    fn push(&mut self, scope: Scope, batch: Batch, _: &[Column], out: Sink) -> Flow {
        self.push(scope, batch, out)
    }

    fn finish(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        self.finish(scope, ends, out)
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.reset(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(self.copy()?))
    }
}
