//! Who does the units of work. Their results are always taken in order, so the choice changes no byte.

mod processes;
mod remote;

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};

pub use processes::serve;
pub use remote::{Executor, work};

use super::event::{Event, Tell};
use super::flow::Flow;
use super::job::Job;
use super::source::{Events, Unit};
use super::spool::Outbox;
use crate::formats::read::Places;
use crate::pipeline::node::{Permits, Stop};
use crate::pipeline::plan::PassId;
use crate::pipeline::{Parallelizer, Pipeline, Project, RunOptions};
use crate::threads::{self, lock};
use crate::{Error, Result};

pub type Units<'a> = Box<dyn Iterator<Item = Unit> + Send + 'a>;

/// A parallelizer, as a run uses it.
pub struct Workers {
    /// How many units run at once.
    pub count: usize,
    /// Where they run, unless on threads.
    pub executor: Option<Arc<dyn Executor>>,
    /// How many requests may wait at once, where that is not one for each unit.
    requests: Option<usize>,
}

impl Workers {
    const REQUESTS: usize = 256;
    const MOST: usize = 4096;

    pub fn choose(project: &Project, pipeline: &Pipeline, options: &RunOptions) -> Result<Self> {
        let asked = options.workers.or(pipeline.workers);
        if asked.is_some_and(|count| !(1..=Self::MOST).contains(&count)) {
            return Err(Error::script(format_args!("the number of workers must be from 1 to {}", Self::MOST)));
        }
        let count = asked.unwrap_or_else(cores);
        let executor: Arc<dyn Executor> =
            match (&options.executor, options.parallelizer.or(pipeline.parallelizer).unwrap_or_default()) {
                (Some(executor), _) => executor.clone(),
                (_, Parallelizer::Sequential) => return Ok(Self { count: 1, executor: None, requests: None }),
                (_, Parallelizer::Threads) => return Ok(Self { count, executor: None, requests: Some(count) }),
                (_, Parallelizer::Io) => {
                    let requests = asked.unwrap_or(Self::REQUESTS);
                    return Ok(Self { count: requests.min(cores().max(16)), executor: None, requests: Some(requests) });
                }
                (_, Parallelizer::Processes) => Arc::new(processes::Pool::new(project.extensions.clone(), count)),
                (_, Parallelizer::Celery) => project.extensions.host("the `celery` parallelizer")?.celery(project)?,
            };
        if let Some(node) = pipeline.nodes.iter().find(|node| node.closure.is_some()) {
            let error =
                Error::script(format_args!("the node `{}` is a closure, which no other process can run", node.name));
            return Err(error.with_hint("use the parallelizer `threads`, `io` or `sequential`"));
        }
        Ok(Self {
            count: asked.map_or_else(|| executor.workers(), Ok)?.max(1),
            executor: Some(executor),
            requests: None,
        })
    }

    /// Gives the workers what they need for all units of a job.
    pub fn brief(&self, project: &Project, pipeline: &Pipeline, job: &mut Job) -> Result<()> {
        job.permits = self.requests.map(Permits::new);
        if self.executor.is_some() { remote::brief(project, pipeline, job) } else { Ok(()) }
    }

    /// How many threads of this process may compute.
    pub fn threads(&self) -> usize {
        self.count.min(cores())
    }

    /// Into how many units a batch of slow items is cut.
    pub fn pieces(&self) -> usize {
        match self.requests {
            // Each unit makes its requests side by side, and must have enough of them.
            Some(requests) if requests > self.count => self.count,
            _ if self.count == 1 && self.executor.is_none() => 1,
            _ => 4 * self.count,
        }
    }

    /// Enough files to be worth a unit, and few enough that all workers have some until the end.
    pub fn files_per_unit(&self, files: usize, slow: bool) -> usize {
        let most = match self.requests {
            Some(requests) if slow => requests.div_ceil(self.count).max(16),
            Some(_) => 16,
            None => 256,
        };
        files.div_ceil(self.pieces()).clamp(1, most)
    }

    /// Runs units side by side, and tells their events in order.
    pub fn run(&self, job: &Job, pass: PassId, units: Units, places: &Places, tell: Tell) -> Result<()> {
        // A place in this queue is taken together with a unit, which keeps the order and bounds what waits.
        let (queue, results) = bounded::<Receiver<Result<Events>>>(2 * self.count);
        let units = Mutex::new(Some((units.enumerate(), queue)));
        let claim = || {
            let mut units = lock(&units);
            let (slot, result) = bounded(1);
            let claimed = units.as_mut().and_then(|(units, queue)| units.next().filter(|_| queue.send(result).is_ok()));
            units.take_if(|_| claimed.is_none());
            claimed.map(|unit| (unit, slot))
        };
        let worker = || {
            let mut flow = None;
            while let Some(((number, unit), slot)) = claim() {
                let events = match &self.executor {
                    Some(executor) => remote::send(&**executor, job, pass, number, unit),
                    None => run_here(job, pass, &mut flow, unit, places),
                };
                if slot.send(events).is_err() {
                    break;
                }
            }
        };
        let outcome = std::thread::scope(|scope| {
            let start = |_| threads::builder().spawn_scoped(scope, worker).map(drop);
            let started =
                (0..self.count).try_for_each(start).map_err(|error| Error::io("cannot start a thread", error));
            let outcome = started.and_then(|()| collect(results, &job.stop, tell));
            job.stop.abandon(outcome.is_err());
            outcome
        });
        job.stop.abandon(false);
        outcome
    }
}

fn cores() -> usize {
    threads::count(0)
}

fn run_here<'a>(
    job: &'a Job,
    pass: PassId,
    flow: &mut Option<Flow<'a>>,
    unit: Unit,
    places: &Places,
) -> Result<Events<'static>> {
    let own = flow.take().map_or_else(|| Flow::new(job, pass, true), Ok)?;
    let outbox = RefCell::new(Outbox::default());
    let failure = unit.run(&own, pass, places, &|event| outbox.borrow_mut().push(event)).err();
    *flow = failure.is_none().then_some(own);
    Ok(Box::new(outbox.into_inner().into_events()?.chain(failure.map(Err))))
}

fn collect(results: Receiver<Receiver<Result<Events>>>, stop: &Stop, tell: Tell) -> Result<()> {
    while let Some(result) = wait(&results, stop)? {
        let events = wait(&result, stop)?.ok_or_else(|| Error::data("a worker thread has failed"))??;
        events.into_iter().try_for_each(|event: Result<Event>| tell(event?))?;
    }
    Ok(())
}

/// The next message, or `None` if there will be no more.
fn wait<T>(channel: &Receiver<T>, stop: &Stop) -> Result<Option<T>> {
    loop {
        stop.check()?;
        match channel.recv_timeout(Stop::POLL) {
            Err(RecvTimeoutError::Timeout) => {}
            message => return Ok(message.ok()),
        }
    }
}
