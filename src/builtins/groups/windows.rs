//! The last output of each run: `window`, `session` and `while`.

use super::in_runs::{Divide, InRuns};
use super::router::Router;
use crate::Result;
use crate::data::calendar::Cuts;
use crate::data::{Batch, Column, Lane, Origin, Types, Value};
use crate::engine::*;

/// The time that a run's output gets.
#[derive(Clone)]
pub(super) enum Labels {
    /// That of the output itself.
    OwnTime,
    /// The run's start. Runs with no output are then skipped, or filled.
    Start(Option<Empty>),
}

/// The value of windows with no output, and where those with no input lie.
#[derive(Clone)]
pub(super) struct Empty {
    pub value: Value,
    pub cuts: Option<Cuts>,
}

/// The transform that runs its second argument on each run.
pub(super) fn windows<S: Copy + Send + 'static>(
    args: &mut Arguments,
    router: InRuns<S, impl Divide<S>>,
    labels: Labels,
) -> Result<Body> {
    let pipe = args.pipe(1)?;
    args.gives_outputs_of(&pipe);
    args.facts.moves_time = true;
    if let Labels::Start(Some(empty)) = &labels {
        args.facts.gives = Some(args.facts.gives.map_or(Types::ANY, |gives| gives | empty.value.kind()));
    }
    Ok(Body::stage(Windows { router, pipe: args.finals(1, pipe)?, labels }))
}

struct Windows<S, F> {
    router: InRuns<S, F>,
    pipe: Finals,
    labels: Labels,
}

impl<S: Copy + Send + 'static, F: Divide<S>> Windows<S, F> {
    /// Gives the outputs of these runs, each with its end's cause.
    fn close(&mut self, scope: Scope, ended: &[End], out: Sink) -> Flow {
        if ended.is_empty() {
            return Ok(());
        }
        let lanes: Vec<_> = ended.iter().map(|end| end.lane).collect();
        let (mut outputs, failure) = self.pipe.close(scope.within(&self.router.nesting(scope.nesting)), &lanes);
        let closed = &ended[..failure.as_ref().map_or(ended.len(), |failure| failure.cause as usize)];
        let InRuns { starts, .. } = &self.router;
        let starts = |end: &End| starts.peek(end.lane).copied().unwrap_or_default();
        let outer = |end: &End| End { lane: self.router.lanes().outer[end.lane as usize], ..*end };
        if let Labels::Start(Some(Empty { value, cuts })) = &mut self.labels {
            let mut outputs = outputs.into_rows().peekable();
            Emitter::run(out, |emitter| {
                for (end, position) in closed.iter().zip(0..) {
                    let (mut start, next) = starts(end);
                    let output = outputs.next_if(|(stamp, _)| stamp.cause == position).map(|(_, output)| output);
                    emitter.push(outer(end).stamp(start, Origin::NONE), output.unwrap_or_else(|| value.clone()))?;
                    while let Some(gap) =
                        cuts.as_mut().map(|cuts| cuts.window(start).end).filter(|&gap| Some(gap) < next)
                    {
                        emitter.push(outer(end).stamp(gap, Origin::NONE), value.clone())?;
                        start = gap;
                    }
                }
                Ok(())
            })?;
        } else {
            for stamp in &mut outputs.stamps {
                let end = &ended[stamp.cause as usize];
                let time = if let Labels::OwnTime = self.labels { stamp.time } else { starts(end).0 };
                *stamp = outer(end).stamp(time, Origin::NONE);
            }
            out(outputs)?;
        }
        raise(failure.map(|failure| {
            let end = &ended[failure.cause as usize];
            outer(end).stamp(starts(end).0, Origin::NONE).fail(failure.error.without_datapoint())
        }))
    }
}

impl<S: Copy + Send + 'static, F: Divide<S>> Stage for Windows<S, F> {
    fn push(&mut self, scope: Scope, mut batch: Batch, args: &[Column], out: Sink) -> Flow {
        let (mut ended, unrouted) = self.router.route(scope, &mut batch.stamps, args);
        let (nesting, in_runs) = (self.router.nesting(scope.nesting), scope.in_runs && ended.len() * 64 < batch.len());
        let failure = self.pipe.absorb(Scope { in_runs, ..scope.within(&nesting) }, &batch);
        ended.retain(|end| failure.as_ref().is_none_or(|failure| end.cause <= failure.cause));
        ended.iter_mut().for_each(|end| end.cause = batch.stamps[end.cause as usize].cause);
        self.close(scope, &ended, out)?;
        self.router.release(&ended.iter().map(|end| end.lane).collect::<Vec<_>>());
        raise(failure.map(|failure| failure.among(&batch.stamps)).or(unrouted))
    }

    fn finish(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        let open = |end: &End| self.router.open_in(end.lane).first().map(|&lane| End { lane, ..*end });
        self.close(scope, &ends.iter().filter_map(open).collect::<Vec<_>>(), out)
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.pipe.reset(&self.router.reset(lanes));
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(Self { router: self.router.clone(), pipe: self.pipe.copy()?, labels: self.labels.clone() }))
    }
}
