//! Every output of each group: `by` and `iwhile`.

use std::collections::VecDeque;

use super::router::Router;
use crate::Result;
use crate::data::{Batch, Column, Lane, Stamp, Value};
use crate::engine::*;

/// The transform that runs its second argument on each of the router's lanes.
pub(super) fn every_output(args: &mut Arguments, router: impl Router) -> Result<Body> {
    let pipe = args.pipe(1)?;
    let facts = pipe.facts();
    args.gives_outputs_of(&pipe);
    args.facts.add_argument(&facts);
    (args.facts.one_to_one, args.facts.in_step) =
        (facts.one_to_one, facts.one_to_one || facts.in_step && facts.stateless);
    let every = Every { router, pipe };
    Ok(match every.pipe.is_direct() {
        true => Body::operator(every),
        false if facts.one_to_one => {
            Body::stage(InInputOrder { every, order: PerLane::default(), known: PerLane::default() })
        }
        false => Body::stage(every),
    })
}

/// As an operator it runs a direct pipe; as a stage it gives outputs as they become known.
pub(super) struct Every<R> {
    pub router: R,
    pub pipe: Chain,
}

impl<R: Router> Every<R> {
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { router: self.router.clone(), pipe: self.pipe.copy()? })
    }

    /// A direct pipe's answers, and their stamps in the inner lanes.
    pub fn answer(&mut self, scope: Scope, stamps: &[Stamp], input: &Column, args: &[Column]) -> (Partial, Vec<Stamp>) {
        let mut inner = stamps.to_vec();
        let (ended, unrouted) = self.router.route(scope, &mut inner, args);
        let mut inner = Stamps::Owned(inner);
        let answers = self.pipe.all(scope.within(&self.router.nesting(scope.nesting)), &mut inner, input);
        self.release(&ended);
        (answers.or(unrouted), inner.into_owned())
    }

    pub fn forget(&mut self, lanes: &[Lane]) {
        self.pipe.reset(&self.router.reset(lanes));
    }

    fn release(&mut self, ended: &[End]) {
        let lanes: Vec<_> = ended.iter().map(|end| end.lane).collect();
        self.pipe.reset(&lanes);
        self.router.release(&lanes);
    }

    /// Finishes the inner lanes one by one, so that all outputs of one come before those of the next.
    fn finish_each(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        let nesting = self.router.nesting(scope.nesting);
        let mut inner =
            ends.iter().flat_map(|end| self.router.open_in(end.lane).iter().map(|&lane| End { lane, ..*end }));
        inner.try_for_each(|end| self.pipe.finish(scope.within(&nesting), &[end], out))
    }
}

impl<R: Router> Operator for Every<R> {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        let (answers, inner) = self.answer(scope, stamps, input, args);
        if stamps.iter().zip(&inner).any(|(stamp, inner)| stamp.time != inner.time) {
            stamps.to_mut().iter_mut().zip(inner).for_each(|(stamp, inner)| stamp.time = inner.time);
        }
        answers
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.forget(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(self.try_clone()?))
    }
}

impl<R: Router> Stage for Every<R> {
    fn push(&mut self, scope: Scope, mut batch: Batch, args: &[Column], out: Sink) -> Flow {
        let (_, unrouted) = self.router.route(scope, &mut batch.stamps, args);
        let (nesting, outer) = (self.router.nesting(scope.nesting), &self.router.lanes().outer);
        self.pipe.push(scope.within(&nesting), batch, &mut |mut outputs| {
            outputs.stamps.iter_mut().for_each(|stamp| stamp.lane = outer[stamp.lane as usize]);
            out(outputs)
        })?;
        raise(unrouted)
    }

    fn finish(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        Emitter::run(out, |emitter| {
            ends.iter().try_for_each(|end| {
                self.finish_each(scope, &[*end], &mut |outputs| {
                    outputs
                        .into_rows()
                        .try_for_each(|(stamp, value)| emitter.push(Stamp { lane: end.lane, ..stamp }, value))
                })
            })
        })
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.forget(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(self.try_clone()?))
    }
}

/// Runs a one-to-one pipe that looks ahead, and holds each output until those of all earlier rows are known.
struct InInputOrder<R> {
    every: Every<R>,
    /// For each outer lane, the inner lane of each row whose output has not been given.
    order: PerLane<VecDeque<Lane>>,
    /// For each inner lane, the outputs that wait.
    known: PerLane<VecDeque<(Stamp, Value)>>,
}

impl<R: Router> InInputOrder<R> {
    /// Takes the outputs in the order in which they became known, up to the failure, and gives those whose turn it is.
    fn release(
        &mut self,
        mut outputs: Vec<(Stamp, Value)>,
        failure: Option<Failure>,
        outer_cause: impl Fn(u32) -> u32,
        out: Sink,
    ) -> Flow {
        let failed = failure.as_ref().map_or(u32::MAX, |failure| failure.cause);
        outputs.sort_by_key(|(stamp, _)| stamp.cause);
        Emitter::run(out, |emitter| {
            outputs.into_iter().take_while(|(stamp, _)| stamp.cause <= failed).try_for_each(|(stamp, value)| {
                let (lane, cause) = (self.every.router.lanes().outer[stamp.lane as usize], outer_cause(stamp.cause));
                self.known.get(stamp.lane).push_back((stamp, value));
                let order = self.order.get(lane);
                while let Some((stamp, value)) = order.front().and_then(|&inner| self.known.get(inner).pop_front()) {
                    order.pop_front();
                    emitter.push(Stamp { lane, cause, ..stamp }, value)?;
                }
                Ok(())
            })
        })?;
        raise(failure.map(|failure| Failure { cause: outer_cause(failure.cause), ..failure }))
    }
}

impl<R: Router> Stage for InInputOrder<R> {
    fn push(&mut self, scope: Scope, mut batch: Batch, args: &[Column], out: Sink) -> Flow {
        let causes = number(&mut batch.stamps);
        let Every { router, pipe } = &mut self.every;
        let (mut ended, unrouted) = router.route(scope, &mut batch.stamps, args);
        for stamp in &batch.stamps {
            self.order.get(router.lanes().outer[stamp.lane as usize]).push_back(stamp.lane);
        }
        let nesting = router.nesting(scope.nesting);
        let (pushed, failure) = gather(|out| pipe.push(scope.within(&nesting), batch, out).and(raise(unrouted)));
        ended.retain(|end| failure.as_ref().is_none_or(|failure| end.cause <= failure.cause));
        let (finished, at_an_end) = gather(|out| pipe.finish(scope.within(&nesting), &ended, out));
        let outputs = finished.into_rows().chain(pushed.into_rows()).collect();
        self.release(outputs, Failure::earliest(at_an_end, failure), |cause| causes[cause as usize], out)?;
        self.every.release(&ended);
        Ok(())
    }

    fn finish(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        let (outputs, failure) = gather(|out| self.every.finish_each(scope, ends, out));
        self.release(outputs.into_rows().collect(), failure, |cause| cause, out)
    }

    fn reset(&mut self, lanes: &[Lane]) {
        for &lane in lanes {
            self.known.reset(self.order.take(lane).make_contiguous());
        }
        self.every.forget(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(Self { every: self.every.try_clone()?, order: self.order.clone(), known: self.known.clone() }))
    }
}
