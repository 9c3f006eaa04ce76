//! `pipescript repl`.

mod commands;
mod editor;
mod loaded;
mod session;
mod suggest;

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Parser, ValueHint};

use self::editor::Editor;
use self::session::Session;
use super::drive::Driver;
use super::options::{ReadArgs, ScriptArgs};
use super::workspace::Workspace;
use super::{Context, fail, interrupt, terminal};
use crate::{Error, ErrorKind, Result, syntax};

const EXAMPLES: &str = "\
Examples:
  pipescript repl steps.json             then type `window(1d, sum)`, and `:plot`
  pipescript repl meter.csv tariff.csv   then `.kwh:delta * align(\"tariff\").price`
  echo 'map(weekday, sum)' | pipescript repl steps.json";

/// Explore data interactively, with tables and plots
#[derive(Parser)]
#[command(after_help = EXAMPLES)]
pub(super) struct Repl {
    /// Files to load, each as a stream of its name; queries read the first
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Show no progress bar, no warnings and no description of what is loaded
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    compile: ScriptArgs,
}

impl Repl {
    /// Gives the exit status, as a script's errors have been reported by then.
    pub fn execute(self, context: &Context) -> Result<u8> {
        let interactive = io::stdin().is_terminal();
        let cancel = interactive.then(interrupt::session_flag);
        let driver = Driver { threads: self.threads.map(Into::into), quiet: self.quiet, cancel, ..Driver::default() };
        let mut session = Session::new(Workspace::new(context, &self.compile)?, driver, interactive);
        session.load(&self.files, None, &self.read)?;
        for (name, file) in &self.compile.stream {
            session.load(&[file.into()], Some(name), &ReadArgs::default())?;
        }
        session.current = session.streams.keys().next().cloned();
        if interactive { converse(session) } else { follow_script(session) }
    }
}

fn converse(session: Session) -> Result<u8> {
    terminal::note(console::style(session.welcome()).dim().for_stderr());
    let mut editor = Editor::new(session)?;
    while !editor.session().has_quit
        && let Some(entry) = editor.read()?
    {
        interrupt::REQUESTED.store(false, std::sync::atomic::Ordering::Relaxed);
        match editor.session().enter(&entry) {
            Err(error) if error.kind() == ErrorKind::Interrupted => terminal::note("\ninterrupted"),
            Err(error) if error.kind() == ErrorKind::ClosedPipe => return Err(error),
            Err(error) => terminal::error(error),
            Ok(()) => {}
        }
    }
    Ok(0)
}

/// Goes on past errors, and gives the status of the last.
fn follow_script(mut session: Session) -> Result<u8> {
    let (mut lines, mut entry, mut status) = (io::stdin().lines(), String::new(), 0);
    while !session.has_quit {
        let line = lines.next().transpose().map_err(|error| Error::io("cannot read standard input", error))?;
        entry.extend(line.iter().flat_map(|line| [line.trim_start_matches('\u{feff}'), "\n"]));
        if line.is_none() || !is_unfinished(&entry) {
            match session.enter(&std::mem::take(&mut entry)) {
                Err(error) if error.kind() == ErrorKind::ClosedPipe => return Err(error),
                Err(error) => status = fail(&error),
                Ok(()) => {}
            }
        }
        session.has_quit |= line.is_none();
    }
    Ok(status)
}

/// Whether an entry goes on in the next line.
fn is_unfinished(entry: &str) -> bool {
    syntax::is_unfinished(&entry[commands::script_start(entry)..])
}
