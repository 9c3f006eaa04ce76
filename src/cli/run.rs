//! `pipescript run`.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};

use super::drive::Driver;
use super::options::{ReadArgs, ScriptArgs};
use super::output::{Job, WriteArgs};
use super::workspace::{Workspace, script_source, warn_about};
use super::{Context, interrupt, project, terminal};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  pipescript run 'sum | if last' < steps.json
  pipescript run 'window(1d, sum)' steps.json --tz Europe/Berlin --to plot
  pipescript run 'if .temp > @limit' readings.csv --var limit=21 -o warm.csv
  pipescript run daily.ps january.jsonl.gz february.jsonl.gz -o daily.parquet
  pipescript run '.kwh:delta * align(\"tariff\").price' meter.csv --stream tariff=tariff.csv";

/// Run a script over files or standard input; or a project's pipelines
#[derive(Args)]
#[command(after_help = EXAMPLES, subcommand_negates_reqs = true, args_conflicts_with_subcommands = true)]
#[command(disable_help_subcommand = true, args_override_self = true)]
pub(super) struct Run {
    #[command(subcommand)]
    project_run: Option<project::Run>,
    /// The script's text, or the path of a .ps file
    #[arg(required = true, allow_hyphen_values = true, value_hint = ValueHint::FilePath)]
    script: Option<String>,
    /// The inputs, one after another [default: standard input]
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    /// An input, read before each FILE
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    input: Vec<PathBuf>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Show no progress bar and no warnings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    compile: ScriptArgs,
}

impl Run {
    pub fn execute(self, context: &Context) -> Result<()> {
        if let Some(run) = self.project_run {
            return run.execute(context);
        }
        let source = script_source(&self.script.unwrap_or_default())?;
        let mut workspace = Workspace::new(context, &self.compile)?;
        workspace.add_streams(&self.compile.stream, &self.read)?;
        let has_staged_file = self.write.file().is_some() || self.read.rejects.is_some();
        workspace.options.cancel = has_staged_file.then(|| &**interrupt::REQUESTED);
        let script = workspace.compile(&source).map_err(|error| mistaken(error, &source.text))?;
        if !self.quiet {
            warn_about(&script, &self.compile);
        }

        let mut names = [self.input, self.files].concat();
        if names.is_empty() {
            names.push("-".into());
            if std::io::stdin().is_terminal() && !self.quiet {
                terminal::note("no FILE is given: type the input, and end it with Ctrl-D");
            }
        }
        let reader = workspace.files(&names, &self.read)?.open()?;
        // Until there is a file to remove, Ctrl-C may simply end the process.
        let cancel = has_staged_file.then(interrupt::flag);
        let driver = Driver { threads: self.threads.map(Into::into), quiet: self.quiet, cancel, ..Driver::default() };
        let title = if source.name == "script" { &source.text } else { &source.name };
        self.write.deliver(Job { reader, script, title, zone: &workspace.options.zone, driver }).map(drop)
    }
}

/// Says so where the script is really something else on the command line.
fn mistaken(error: Error, script: &str) -> Error {
    match script {
        "pipelines" | "systems" => error.with_hint(format_args!("options go after `run {script} NAME`")),
        _ if script.starts_with("--") && !script.contains(' ') => {
            let command = Run::augment_args(clap::Command::new("run"));
            let options = command.get_arguments().filter_map(|option| Some(format!("--{}", option.get_long()?)));
            Error::script(format_args!("there is no option `{script}`")).with_close_name(script, options)
        }
        _ if Path::new(script).is_file() => {
            error.with_hint("this is a file's name; the script comes first: `pipescript run '$' FILE`")
        }
        _ => error,
    }
}
