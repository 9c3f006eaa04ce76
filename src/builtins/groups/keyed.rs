//! One object of every key's result: `map` and `imap`.

use super::by_key::ByKey;
use super::every::Every;
use super::router::Router;
use crate::data::{BATCH_ROWS, Batch, Column, Keys, Lane, Object, Origin, Time, Value};
use crate::engine::*;
use crate::{Result, Span};

pub(super) fn map(args: &mut Arguments) -> Result<Body> {
    let pipe = args.pipe(1)?;
    args.reads_outputs_of(&pipe);
    Ok(Body::stage(Map::new(args.finals(1, pipe)?)))
}

pub(super) fn imap(args: &mut Arguments) -> Result<Body> {
    let pipe = args.direct_pipe(1)?;
    args.reads_outputs_of(&pipe);
    args.facts.bulky = true;
    let (every, span) = (Every { router: ByKey::default(), pipe }, args.span.clone());
    Ok(Body::operator(MapSoFar { every, objects: PerLane::default(), span }))
}

struct Map {
    router: ByKey,
    pipe: Finals,
    latest: PerLane<Time>,
}

impl Map {
    fn new(pipe: Finals) -> Self {
        Self { router: ByKey::default(), pipe, latest: PerLane::default() }
    }
}

impl Stage for Map {
    fn push(&mut self, scope: Scope, mut batch: Batch, args: &[Column], _: Sink) -> Flow {
        for run in batch.stamps.chunk_by(|a, b| a.lane == b.lane) {
            *self.latest.get(run[0].lane) = run[run.len() - 1].time;
        }
        let (_, unrouted) = self.router.route(scope, &mut batch.stamps, args);
        raise(self.pipe.push(scope.within(&self.router.nesting(scope.nesting)), batch).or(unrouted))
    }

    fn finish(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        let nesting = self.router.nesting(scope.nesting);
        let lanes: Vec<_> = ends.iter().flat_map(|end| self.router.open_in(end.lane)).copied().collect();
        let mut results = lanes.chunks(BATCH_ROWS).flat_map(|lanes| {
            let (results, failure) = self.pipe.close_each(scope.within(&nesting), lanes);
            results.into_iter().map(Ok).chain(failure.map(Err))
        });
        Emitter::run(out, |emitter| {
            for end in ends.iter().filter(|end| !self.router.open_in(end.lane).is_empty()) {
                let (mut keys, mut values) = (Vec::new(), Vec::new());
                for (&lane, result) in self.router.open_in(end.lane).iter().zip(&mut results) {
                    if let Some(value) = result.map_err(|failure| Failure { cause: end.cause, ..failure })? {
                        keys.push(self.router.keys[lane as usize].to_key().into_owned());
                        values.push(value);
                    }
                }
                let stamp = end.stamp(*self.latest.get(end.lane), Origin::NONE);
                emitter.push(stamp, Object::new(Keys::new(keys), values).into())?;
            }
            Ok(())
        })
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.pipe.reset(&self.router.reset(lanes));
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(Self { router: self.router.clone(), pipe: self.pipe.copy()?, latest: self.latest.clone() }))
    }
}

struct MapSoFar {
    every: Every<ByKey>,
    objects: PerLane<Object>,
    span: Span,
}

impl Operator for MapSoFar {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        let (answers, inner) = self.every.answer(scope, stamps, input, args);
        let rows = stamps.iter().zip(inner).zip(answers.data.into_values(answers.len));
        let objects = rows.map(|((stamp, inner), value)| {
            let object = self.objects.get(stamp.lane);
            *object = object.with(&self.every.router.keys[inner.lane as usize].to_key(), value);
            object.clone().into()
        });
        Partial::of(objects.collect::<Vec<Value>>(), answers.failure)
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.every.forget(lanes);
        self.objects.reset(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(Self { every: self.every.try_clone()?, objects: self.objects.clone(), span: self.span.clone() }))
    }

    fn summary(&self) -> Result<Option<Box<dyn Stage>>> {
        Ok(Some(Box::new(Map::new(Finals::new(self.every.pipe.copy()?, &self.span)?))))
    }
}
