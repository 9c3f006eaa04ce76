//! Standard output and standard error, as the commands use them.

use std::fmt::Display;
use std::io::{self, Write};

use console::{Style, Term};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::display::Screen;
use crate::{Error, Result};

/// Writes a line to standard output.
pub(super) fn print(text: impl Display) -> Result<()> {
    writeln!(io::stdout().lock(), "{text}").map_err(|error| Error::io("cannot write to standard output", error))
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub(super) fn note(text: impl Display) {
    io::stderr().write_all(format!("{text}\n").as_bytes()).ok();
}

pub(super) fn warn(report: impl Display) {
    labelled("warning:", Style::new().yellow(), report);
}

pub(super) fn error(report: impl Display) {
    labelled("error:", Style::new().red(), report);
}

fn labelled(label: &str, style: Style, report: impl Display) {
    let style = style.bold().for_stderr();
    let line = |line: &str| match line.strip_prefix("   | ") {
        Some(marks) if marks.trim_start().chars().all(|c| c == '^') => format!("   | {}", style.apply_to(marks)),
        _ => line.into(),
    };
    let lines: Vec<_> = report.to_string().lines().map(line).collect();
    note(format_args!("{} {}", style.apply_to(label), lines.join("\n")));
}

/// What standard output can show. `COLUMNS` gives a width where there is no terminal.
pub(super) fn screen() -> Screen {
    let width = Term::stdout().size_checked().map(|(_, columns)| columns.into());
    let width = width.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok());
    Screen { width, colour: console::colors_enabled() }
}

/// A bar on standard error, if that is a terminal, which goes away when it is dropped.
pub(super) fn progress_bar(total: Option<u64>) -> ProgressBar {
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_finish(ProgressFinish::AndClear);
    let counts =
        if total.is_some() { "{wide_bar} {human_pos}/{human_len} {eta} left" } else { "{human_pos} {elapsed}" };
    bar.with_style(style(&format!("{{msg}} {counts}")))
}

/// A bar for the share of its files that a run has read.
pub(super) fn percent_bar() -> ProgressBar {
    progress_bar(None).with_style(style("{wide_bar} {percent}% {eta} left"))
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are constants")
}
