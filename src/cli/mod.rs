//! The command line.

mod check;
mod drive;
mod interrupt;
mod literal;
mod options;
mod output;
mod project;
mod repl;
mod run;
mod terminal;
mod test;
mod transforms;
mod workspace;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand, ValueHint};

use crate::pipeline::{Extensions, Project};
use crate::{Error, ErrorKind, Result};

const EXAMPLES: &str = "\
Examples:
  pipescript run 'window(1d, sum)' steps.json              the total of each day
  pipescript run 'map(.room, .temp:mean)' readings.csv     the mean for each room
  tail -f log.jsonl | pipescript run 'if .status >= 500'   filter a live stream
  pipescript repl steps.json                               explore, with tables and plots
  pipescript transforms median                             look up a transform

Exit status: 0 for success, 1 for a data or I/O error, 2 for a wrong call or script.";

/// jq for time series: a pipe language that streams JSON, CSV and Parquet
#[derive(Parser)]
#[command(name = "pipescript", bin_name = "pipescript", version, after_help = EXAMPLES, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// The project to work in [default: the one around the current folder]
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath, display_order = 900)]
    project: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    Run(Box<run::Run>),
    Repl(Box<repl::Repl>),
    Check(Box<check::Check>),
    Transforms(transforms::Transforms),
    Test(test::Test),
    #[command(flatten)]
    Project(project::Command),
    /// Print the completions for a shell
    #[command(after_help = "Example:\n  source <(pipescript completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// What every command is given.
struct Context {
    project: Option<PathBuf>,
    extensions: Extensions,
}

impl Context {
    /// The project that `--project` names, or else the one around the current folder.
    fn find_project(&self) -> Result<Option<Project>> {
        let found = Project::find(self.project.as_deref())?;
        Ok(found.map(|project| project.with_extensions(self.extensions.clone())))
    }
}

/// Runs the command line, whose first argument is the program's name, and gives its exit status.
///
/// Errors are printed on standard error. Commands that leave something to clean up take over the process's Ctrl-C.
pub fn main(args: impl IntoIterator<Item = OsString>, mut extensions: Extensions) -> u8 {
    if extensions.program.is_empty() {
        extensions.program.extend(std::env::current_exe().map(OsString::from));
    }
    let Cli { command, project } = match Cli::try_parse_from(args.into_iter().map(with_two_dashes)) {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    let context = Context { project, extensions };
    let outcome = match command {
        Some(Command::Run(run)) => run.execute(&context),
        Some(Command::Check(check)) => check.execute(&context),
        Some(Command::Transforms(transforms)) => transforms.execute(&context),
        Some(Command::Test(test)) => test.execute(&context),
        Some(Command::Project(command)) => command.execute(&context),
        Some(Command::Completions { shell }) => completions(shell),
        Some(Command::Repl(repl)) => return repl.execute(&context).unwrap_or_else(|error| fail(&error)),
        None if std::io::stdin().is_terminal() => {
            return repl::Repl::parse_from(["repl"]).execute(&context).unwrap_or_else(|error| fail(&error));
        }
        None => return usage(&Cli::command().error(clap::error::ErrorKind::MissingSubcommand, NO_COMMAND)),
    };
    outcome.map_or_else(|error| fail(&error), |()| 0)
}

const NO_COMMAND: &str = "a command is needed; to run a script on standard input, use `pipescript run SCRIPT`";

/// The original's long options take one dash as well.
fn with_two_dashes(arg: OsString) -> OsString {
    match arg.to_str().and_then(|arg| arg.split('=').next()) {
        Some("-ifmt" | "-minify" | "-timestamp" | "-notimestamp") => format!("-{}", arg.display()).into(),
        _ => arg,
    }
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pipescript", &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim_end())
}

/// Prints the help, or what is wrong with the arguments.
fn usage(error: &clap::Error) -> u8 {
    error.print().ok();
    if error.kind() == clap::error::ErrorKind::InvalidSubcommand {
        terminal::note("To run a script, use `pipescript run SCRIPT FILE`; to explore a file, `pipescript repl FILE`.");
    }
    if error.use_stderr() { 2 } else { 0 }
}

/// Reports an error, and gives the exit status for it.
fn fail(error: &Error) -> u8 {
    if !matches!(error.kind(), ErrorKind::ClosedPipe | ErrorKind::Interrupted) {
        terminal::error(error);
    }
    status(error)
}

fn status(error: &Error) -> u8 {
    match error.kind() {
        ErrorKind::ClosedPipe => 0,
        ErrorKind::Data | ErrorKind::Io => 1,
        ErrorKind::Script => 2,
        ErrorKind::Interrupted => interrupt::STATUS,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_options_are_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
