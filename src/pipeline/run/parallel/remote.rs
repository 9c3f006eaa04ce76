//! Units of work for other processes, which share the project's files.
//!
//! A task names a run's folder and a unit. The worker writes the unit's events there under a temporary name and renames
//! them; only the caller touches an output. So a task that is lost, or is done twice, or comes late, changes nothing.

use std::cell::RefCell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::formats::read::Places;
use crate::pipeline::plan::{PassId, Plan};
use crate::pipeline::run::event::Event;
use crate::pipeline::run::flow::Flow;
use crate::pipeline::run::job::Job;
use crate::pipeline::run::source::{Events, Files, Unit};
use crate::pipeline::run::spool::{Replay, Spool};
use crate::pipeline::stage::{cannot_read, cannot_write};
use crate::pipeline::{Extensions, Pipeline, Project};
use crate::threads::lock;
use crate::{Error, ErrorKind, Options, Result, Variables};

/// Sends tasks to processes that call [`work`].
pub trait Executor: Send + Sync {
    /// How many tasks should be under way at once.
    ///
    /// # Errors
    /// If there is nobody to do them.
    fn workers(&self) -> Result<usize>;

    /// Returns when a worker has done `task`, which is a line of JSON. It is called from several threads at once, and
    /// may send a task any number of times. Once `wanted` fails, it should give up with that error.
    ///
    /// # Errors
    /// If no worker could do it.
    fn execute(&self, task: &str, wanted: &dyn Fn() -> Result<()>) -> Result<()>;
}

/// The plan, and so the meaning of a task, may change with any release.
const VERSION: &str = env!("CARGO_PKG_VERSION");
const BRIEF: &str = "job.json";

/// All that passes through a broker.
#[derive(Serialize, Deserialize)]
struct Task {
    version: String,
    run: PathBuf,
    pass: PassId,
    unit: usize,
    /// Without these, the unit is a spool in the run's folder.
    files: Option<Files>,
}

/// What a worker makes its own plan from.
#[derive(Serialize, Deserialize)]
struct Brief {
    project: PathBuf,
    pipeline: Pipeline,
    variables: Variables,
    seed: Option<u64>,
}

impl Task {
    fn path(&self, extension: &str) -> PathBuf {
        self.run.join(format!("{}-{}.{extension}", self.pass, self.unit))
    }
}

pub(super) fn brief(project: &Project, pipeline: &Pipeline, job: &Job) -> Result<()> {
    let Options { variables, seed, .. } = job.plan.options.clone();
    let brief = Brief { project: project.root().into(), pipeline: pipeline.clone(), variables, seed };
    let path = job.folder.join(BRIEF);
    serde_json::to_vec(&brief)
        .map_err(Into::into)
        .and_then(|json| fs::write(&path, json))
        .map_err(|error| cannot_write(&path, error))
}

/// Has a worker do a unit, and gives its events.
pub(super) fn send(
    executor: &dyn Executor,
    job: &Job,
    pass: PassId,
    number: usize,
    unit: Unit,
) -> Result<Events<'static>> {
    let mut task = Task { version: VERSION.into(), run: job.folder.clone(), pass, unit: number, files: None };
    match unit {
        Unit::Files(files) => task.files = Some(files),
        Unit::Events(events) => {
            let mut spool = Spool::create(&task.path("in"))?;
            events.iter().try_for_each(|event| spool.push(event))?;
            spool.close()?;
        }
    }
    executor.execute(&serde_json::to_string(&task).map_err(Error::data)?, &|| job.stop.check())?;
    let events = Replay::open(&task.path("out"))
        .map_err(|error| error.with_hint("every worker must see the project's folder, at the same path"))?;
    for extension in ["in", "out"] {
        let _ = fs::remove_file(task.path(extension));
    }
    Ok(Box::new(events))
}

/// Does a task that an [`Executor`] has sent. A failure of the pipeline is a result, which the caller finds.
///
/// # Errors
/// If the task is not one of this version, or its run's folder cannot be reached, as when the run has ended.
pub fn work(task: &str, extensions: &Extensions) -> Result<()> {
    let mut task: Task =
        serde_json::from_str(task).map_err(|error| Error::script(format_args!("this is no task: {error}")))?;
    if task.version != VERSION {
        return Err(Error::script(format_args!(
            "the worker has pipescript {VERSION}, and the caller {}",
            task.version
        )));
    }
    let result = task.path("out");
    if result.exists() {
        return Ok(());
    }
    let unreachable = |error| {
        Error::new(ErrorKind::Io, format_args!("a worker cannot write in {}: {error}", task.run.display()))
            .with_hint("every worker must see the project's folder, at the same path")
    };
    let mut temporary = tempfile::Builder::new();
    let (file, temporary) =
        temporary.prefix("part").make_in(&task.run, |path| File::create_new(path)).map_err(unreachable)?.into_parts();
    let spool = RefCell::new(Spool::new(file)?);
    let tell = |event| spool.borrow_mut().push(&event);
    let outcome = job(&task.run, extensions).and_then(|job| {
        let unit = match task.files.take() {
            Some(files) => Unit::Files(files),
            None => Unit::Events(Replay::open(&task.path("in"))?.collect::<Result<_>>()?),
        };
        unit.run(&Flow::new(&job, task.pass, true)?, task.pass, &Places::default(), &tell)
    });
    outcome.or_else(|error| tell(Event::Failed(error)))?;
    spool.into_inner().close()?;
    // The first result stands: a second worker may have found its input gone, because the first has been taken.
    match temporary.persist_noclobber(&result) {
        Err(refusal) if !result.exists() => Err(cannot_write(&result, refusal.error)),
        _ => Ok(()),
    }
}

/// The job of a run. The latest is kept, with its indexes and connections, for the run's next tasks.
fn job(run: &Path, extensions: &Extensions) -> Result<Arc<Job>> {
    static LATEST: Mutex<Option<Arc<Job>>> = Mutex::new(None);
    if let Some(job) = lock(&LATEST).clone().filter(|job| job.folder == run) {
        return Ok(job);
    }
    let path = run.join(BRIEF);
    let brief = fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?));
    let Brief { project, pipeline, variables, seed } = brief.map_err(|error| cannot_read(&path, error))?;
    let project = Project::open(&project)?.with_extensions(extensions.clone());
    let plan = Plan::new(&project, &pipeline, Options { variables, seed, ..project.options()? }, true)?;
    let job = Arc::new(Job::new(plan, run.into(), pipeline.error_tolerant));
    // Dropped outside the lock, as that may wait for Python.
    let _earlier = lock(&LATEST).replace(job.clone());
    Ok(job)
}
