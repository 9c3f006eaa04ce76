//! `run pipelines` and `run systems`.

use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

use clap::{Args, Subcommand};
use indicatif::ProgressBar;

use super::{Kind, project};
use crate::cli::options::{VariableArgs, one_of};
use crate::cli::{Context, interrupt, terminal};
use crate::display::{counted, grid, one_line};
use crate::pipeline::{LogLevel, NodeReport, Parallelizer, Progress, Project, Report, RunOptions};
use crate::threads::lock;
use crate::{ErrorKind, Result};

#[derive(Subcommand)]
pub(in crate::cli) enum Run {
    /// Run pipelines of the project, in order
    Pipelines(Box<RunArgs>),
    /// Run systems of the project, in order
    Systems(Box<RunArgs>),
}

#[derive(Args)]
#[command(args_override_self = true)]
pub(in crate::cli) struct RunArgs {
    /// Which
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    /// What does the work; all write the same bytes [default: the pipeline's own, or else threads]
    #[arg(long, value_name = "NAME", value_parser = one_of::<Parallelizer>(Parallelizer::NAMES))]
    parallelizer: Option<Parallelizer>,
    /// How much runs at once [default: one for each core; for io, 256 requests]
    #[arg(long, value_name = "N", alias = "threads")]
    workers: Option<usize>,
    /// Make `rand` repeatable
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Show no progress and no summary
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    variables: VariableArgs,
}

impl Run {
    pub(in crate::cli) fn execute(self, context: &Context) -> Result<()> {
        let (kind, args) = match self {
            Self::Pipelines(args) => (Kind::Pipelines, args),
            Self::Systems(args) => (Kind::Systems, args),
        };
        let project = project(context)?;
        let pipelines = kind.pipelines(&args.names, &project)?;
        let level = project.settings().level().min(if args.quiet { LogLevel::Warning } else { LogLevel::Info });
        let bar = Mutex::new(None);
        let show = |progress: Progress| advance(&mut lock(&bar), progress);
        let options = RunOptions {
            variables: args.variables.variables(&project.options()?.zone)?,
            parallelizer: args.parallelizer,
            executor: None,
            workers: args.workers,
            seed: args.seed,
            progress: (project.settings().show_progress() && !args.quiet).then_some(&show),
            cancel: Some(interrupt::flag()),
        };
        for report in project.run_all(&pipelines, &options)? {
            lock(&bar).take();
            match report {
                Ok(report) => summarise(&report, level, &project),
                // A node has stopped the run, not the user: that is a failure, with a reason to show.
                Err(error) if error.kind() == ErrorKind::Interrupted && !interrupt::flag().load(Ordering::Relaxed) => {
                    return Err(error.with_kind(ErrorKind::Data));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// Each source has a bar of its own.
fn advance(shown: &mut Option<(String, ProgressBar)>, Progress { pipeline, source, done, total }: Progress) {
    let label = one_line(&format!("{pipeline}: {source}"));
    shown.take_if(|(old, _)| *old != label);
    shown
        .get_or_insert_with(|| (label.clone(), terminal::progress_bar(total).with_message(label)))
        .1
        .set_position(done);
}

fn summarise(report: &Report, level: LogLevel, project: &Project) {
    if level >= LogLevel::Info {
        let row = |NodeReport { name, items_in, items_out, time }: &NodeReport| {
            vec![one_line(name), items_in.to_string(), items_out.to_string(), seconds(*time)]
        };
        let table = grid(&["node", "items in", "items out", "time"], report.nodes.iter().map(row).collect(), None);
        terminal::note(format_args!(
            "{}: done in {}\n{}",
            one_line(&report.pipeline),
            seconds(report.time),
            table.trim_end()
        ));
    }
    if level >= LogLevel::Warning {
        report.warnings.iter().for_each(terminal::warn);
        if let Some(path) = report.rejects.as_ref().filter(|_| report.rejected > 0) {
            let path = path.strip_prefix(project.root()).unwrap_or(path).to_string_lossy();
            terminal::warn(format_args!("skipped {}, kept in {}", counted(report.rejected, "item"), one_line(&path)));
        }
    }
}

fn seconds(time: Duration) -> String {
    format!("{:.3}s", time.as_secs_f64())
}
