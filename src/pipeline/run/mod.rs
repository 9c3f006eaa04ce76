//! Running pipelines.

mod codec;
mod collector;
mod event;
mod flow;
mod job;
mod join;
mod lead;
mod output;
mod parallel;
mod pass;
mod rejects;
mod report;
mod source;
mod spool;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub use parallel::{Executor, serve, work};
pub use report::{NodeReport, Progress, Report};

use super::plan::Plan;
use super::project::{flatten, object};
use super::stage::{Claim, Stage, cannot_write};
use super::{Parallelizer, Pipeline, Project, in_pipeline, template};
use crate::{Error, Options, Result, Variables};
use collector::Collector;
use job::Job;
use output::Output;
use parallel::Workers;
use rejects::Rejects;

/// Where a project's runs keep their locks and spools.
const STATE: &str = ".pipescript";

/// How to run pipelines.
#[derive(Clone, Default)]
pub struct RunOptions<'a> {
    /// Variables that override the parameters and the pipeline's own. One that nothing declares or uses is refused.
    pub variables: Variables,
    /// Overrides the pipeline's own choice. The default is threads.
    pub parallelizer: Option<Parallelizer>,
    /// Where units of work are sent, in place of any parallelizer.
    pub executor: Option<Arc<dyn Executor>>,
    /// How many units of work run at once.
    pub workers: Option<usize>,
    /// Makes `rand` repeatable.
    pub seed: Option<u64>,
    /// Is told now and then how far the run has come.
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    /// Stops the run once it is set. No output changes then.
    pub cancel: Option<&'static AtomicBool>,
}

impl Project {
    /// Runs a pipeline. Its outputs replace the old ones only if it succeeds.
    ///
    /// # Errors
    /// A script error if the pipeline is wrong, before anything is written. A data error for the first item that
    /// fails, unless the pipeline is error-tolerant. An I/O error if a file fails, or another run is writing an output.
    pub fn run(&self, pipeline: &Pipeline, options: &RunOptions) -> Result<Report> {
        self.run_all(std::slice::from_ref(pipeline), options)?.next().expect("each pipeline gives a report")
    }

    /// Checks all the pipelines. Each then runs as its report is taken, until one fails.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub fn run_all<'a>(
        &'a self,
        pipelines: &'a [Pipeline],
        options: &'a RunOptions,
    ) -> Result<impl Iterator<Item = Result<Report>> + 'a> {
        // One start for all, so that they see the same `@execution_date`.
        let shared = Options { seed: options.seed, cancel: options.cancel, ..self.options()? };
        let prepare = |pipeline| {
            let workers = Workers::choose(self, pipeline, options).map_err(in_pipeline(pipeline))?;
            let script_options = options_for(pipeline, shared.clone(), &options.variables);
            Ok((pipeline, Plan::new(self, pipeline, script_options, workers.executor.is_some())?, workers))
        };
        let prepared = pipelines.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        let mut known = Vec::from_iter(self.flat_parameters()?.into_iter().map(|(name, _)| name));
        for (pipeline, plan, _) in &prepared {
            known.extend(flatten(&object(&pipeline.variables)).into_iter().map(|(name, _)| name));
            known.extend(plan.variables().cloned());
            known.extend(pipeline.rejects.iter().flat_map(|path| template::variables(path)).map(String::from));
        }
        check_variables(&options.variables, &known)?;
        Ok(prepared.into_iter().scan(false, move |has_failed, (pipeline, plan, workers)| {
            let report = (!*has_failed).then(|| self.execute(pipeline, plan, &workers, options))?;
            *has_failed = report.is_err();
            Some(report.map_err(in_pipeline(pipeline)))
        }))
    }

    fn execute(&self, pipeline: &Pipeline, plan: Plan, workers: &Workers, options: &RunOptions) -> Result<Report> {
        let (started, state) = (Instant::now(), self.root().join(STATE));
        let mut files = vec![Vec::new(); plan.passes.len()];
        for (pass, entry) in plan.sources().filter(|(_, entry)| plan.sinks().all(|(_, sink)| sink.name != entry.name)) {
            files[pass] = entry.files()?;
        }
        let claim = |(id, entry)| Ok((id, Output::claim(entry, &state, workers.threads())?));
        let outputs = plan.sinks().map(claim).collect::<Result<_>>()?;
        let is_tolerant = pipeline.error_tolerant || plan.steps.iter().any(|step| step.tolerant);
        let rejects_path = is_tolerant.then(|| self.rejects_path(pipeline, &plan.options)).transpose()?;
        let rejects = rejects_path.as_deref().map(Stage::claim).transpose()?.map(Rejects::new);
        let keeps_files =
            workers.executor.is_some() || plan.datasets.iter().any(|dataset| dataset.spooled || dataset.indexed);
        let scratch =
            keeps_files.then(|| scratch_folder(&state).map_err(|error| cannot_write(&state, error))).transpose()?;
        let folder = scratch.as_ref().map_or(state, |scratch| scratch.folder().into());
        let mut job = Job::new(plan, folder, pipeline.error_tolerant);
        workers.brief(self, pipeline, &mut job)?;

        let mut collector = Collector::new(&job, outputs, rejects);
        for &pass in &job.plan.order {
            let source = &job.plan.datasets[job.plan.passes[pass].head].name;
            let advance = |done, total| {
                options.progress.inspect(|show| show(Progress { pipeline: &pipeline.name, source, done, total }));
            };
            let is_entry = job.plan.sources().any(|(id, _)| id == pass);
            let staged = collector.staged(source).filter(|_| is_entry);
            let files = staged.unwrap_or_else(|| Ok(std::mem::take(&mut files[pass])))?;
            collector.begin(pass)?;
            pass::run(&job, pass, files, workers, &mut collector, &advance)?;
            collector.end(pass)?;
        }
        job.stop.check()?;
        let rejected = collector.rejects.as_ref().map_or(0, |rejects| rejects.count);
        collector.commit()?;
        let (nodes, mut warnings) = report::summarise(&job.plan, &collector.tallies);
        warnings.append(&mut collector.warnings);
        Ok(Report {
            pipeline: pipeline.name.clone(),
            nodes,
            rejected,
            rejects: rejects_path,
            warnings,
            time: started.elapsed(),
        })
    }

    fn rejects_path(&self, pipeline: &Pipeline, options: &Options) -> Result<PathBuf> {
        let default = || Ok(format!("data/rejects/{}.jsonl", super::catalog::file_name(&pipeline.name)));
        let path =
            pipeline.rejects.as_ref().map_or_else(default, |path| template::fill(path, options, str::to_owned))?;
        Ok(self.root().join(path))
    }
}

/// The options of a pipeline's scripts.
fn options_for(pipeline: &Pipeline, mut options: Options, variables: &Variables) -> Options {
    options.variables.set_all(&object(&pipeline.variables));
    options.variables.extend(variables);
    options
}

/// Refuses a variable that is neither `known`, nor a part of a known one, nor a table of them.
fn check_variables(variables: &Variables, known: &[String]) -> Result<()> {
    let is_within =
        |part: &str, whole: &str| part.strip_prefix(whole).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let known = || known.iter().map(String::as_str).chain(["execution_date", "event"]);
    match variables.names().find(|name| !known().any(|other| is_within(name, other) || is_within(other, name))) {
        Some(name) => {
            let error = Error::script(format_args!("nothing declares or uses the variable `{name}`"));
            Err(error.with_close_name(&name, known()))
        }
        None => Ok(()),
    }
}

/// A new folder for a run's spools. Those that killed runs have left are cleared away.
fn scratch_folder(state: &Path) -> std::io::Result<Claim> {
    let runs = state.join("runs");
    for old in runs.read_dir().into_iter().flatten().flatten() {
        drop(Claim::take(old.path()));
    }
    loop {
        if let Some(claim) = Claim::take(runs.join(format!("{:016x}", fastrand::u64(..))))? {
            return Ok(claim);
        }
    }
}
