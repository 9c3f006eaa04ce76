//! What the REPL remembers, and how it answers a query.

use std::path::{Path, PathBuf};
use std::time::Instant;

use console::style;
use indexmap::IndexMap;

use super::commands;
use super::loaded::{Loaded, Survey};
use crate::cli::drive::Driver;
use crate::cli::literal::constant;
use crate::cli::options::ReadArgs;
use crate::cli::output::Job;
use crate::cli::terminal;
use crate::cli::workspace::Workspace;
use crate::display::{Table, Times, counted, one_line};
use crate::syntax::{self, TokenKind};
use crate::{Error, Registry, Result, Source, Transform, Variables};

/// A table with its header and its count fits a terminal of 24 lines.
const ROWS: usize = 16;

pub(super) struct Session {
    pub workspace: Workspace,
    pub streams: IndexMap<String, Loaded>,
    /// The stream that queries read.
    pub current: Option<String>,
    /// The text of each `def` by its name, and of each `let` by `@` and its name.
    pub declarations: IndexMap<String, String>,
    /// What `:set` has set.
    pub settings: IndexMap<String, String>,
    /// The last query that succeeded.
    pub query: Option<String>,
    /// The most rows in a table.
    pub rows: usize,
    pub has_quit: bool,
    pub driver: Driver,
    /// The transforms and variables from before any declaration or setting.
    initial: (Registry, Variables),
    result_fields: Vec<String>,
    open_definition: Option<String>,
    interactive: bool,
}

impl Session {
    pub fn new(mut workspace: Workspace, driver: Driver, interactive: bool) -> Self {
        // `:plot` and `:save` run the query again, and must give what was shown.
        workspace.options.seed.get_or_insert_with(|| fastrand::u64(..));
        workspace.options.cancel = driver.cancel;
        Self {
            initial: (workspace.registry.clone(), workspace.options.variables.clone()),
            workspace,
            streams: IndexMap::new(),
            current: None,
            declarations: IndexMap::new(),
            settings: IndexMap::new(),
            query: None,
            rows: ROWS,
            has_quit: false,
            driver,
            result_fields: Vec::new(),
            open_definition: None,
            interactive,
        }
    }

    pub fn prompt(&self) -> String {
        format!("{}> ", self.current.as_deref().map(one_line).unwrap_or_default())
    }

    pub fn welcome(&self) -> &str {
        match self.current {
            Some(_) => "Try `$` or `window(1d, count)`, then :plot. Tab completes; :help has more.",
            None => "Start with `:load FILE`. Tab completes; :help has more.",
        }
    }

    /// Carries out a command, or takes in declarations and answers a query. An error changes nothing.
    pub fn enter(&mut self, entry: &str) -> Result<()> {
        // A definition that was typed without its semicolon may turn out to go on.
        let goes_on = entry.trim().starts_with('|') && (!entry.starts_with('|') || entry.trim().ends_with(';'));
        let joined = self.open_definition.take().filter(|_| goes_on).map(|start| format!("{start}\n{entry}"));
        let entry = joined.as_deref().unwrap_or(entry).trim();
        if commands::is_command(entry) {
            return commands::execute(self, entry);
        }
        match entry {
            "help" | "quit" | "exit" if self.transform(entry).is_none() => {
                commands::execute(self, &format!(":{entry}"))
            }
            _ => self.take_in(entry)?.map_or(Ok(()), |query| self.show(query)),
        }
    }

    /// Keeps the declarations of an entry, and gives its query, joined to the previous one if it starts with `|`.
    pub fn take_in(&mut self, entry: &str) -> Result<Option<String>> {
        if entry.starts_with('|') {
            let previous = self.query.as_deref().unwrap_or("$");
            let has_comment = syntax::tokens(previous).any(|token| token.kind == TokenKind::Comment);
            return Ok(Some(format!("{previous}{}{entry}", if has_comment { "\n" } else { " " })));
        }
        if syntax::tokens(entry).all(|token| token.kind == TokenKind::Comment) {
            return Ok(None);
        }
        let parse = |text: &str| syntax::parse(&Source::new("query", text), &self.workspace.options.limits);
        // A lone declaration may leave out its semicolon.
        let completed = || [";", "\n;"].iter().find_map(|end| parse(&format!("{entry}{end}")).ok());
        let program = parse(entry).or_else(|error| completed().ok_or(error))?;
        let lets = program.lets.iter().map(|it| (format!("@{}", it.name.text), &it.span));
        let declared: Vec<_> = lets.chain(program.defs.iter().map(|it| (it.name.text.to_string(), &it.span))).collect();
        if !declared.is_empty() {
            let (mut declarations, mut settings) = (self.declarations.clone(), self.settings.clone());
            declarations.extend(declared.iter().map(|(name, span)| (name.clone(), span.text().to_owned())));
            settings.retain(|path, _| !program.lets.iter().any(|it| path.split('.').next() == Some(&it.name.text)));
            self.declare(declarations, settings)?;
        }
        let end = declared.iter().map(|(_, span)| span.range.end).max().unwrap_or(0);
        self.open_definition = (end > entry.len()).then(|| entry.into());
        Ok(program.body.and_then(|_| entry.get(end..)).map(|query| query.trim().to_owned()))
    }

    /// Replaces the declarations and the settings, if they work together.
    pub fn declare(
        &mut self,
        declarations: IndexMap<String, String>,
        settings: IndexMap<String, String>,
    ) -> Result<()> {
        let (mut registry, mut options) = (self.initial.0.clone(), self.workspace.options.clone());
        let text: String = declarations.values().flat_map(|text| [text, "\n"]).collect();
        registry.define(&Source::new("definitions", text))?;
        registry.check()?;
        options.variables = self.initial.1.clone();
        for (name, text) in &settings {
            match shlex::split(text).as_deref() {
                Some([quoted]) if text.starts_with(['"', '\'']) => options.variables.set(name, quoted.as_str()),
                _ => options.variables.set_text(name, text),
            }
        }
        let lets = declarations.keys().filter_map(|name| name.strip_prefix('@'));
        for name in lets.chain(settings.keys().map(String::as_str)) {
            registry.variable(name, &options)?;
        }
        (self.workspace.registry, self.workspace.options) = (registry, options);
        (self.declarations, self.settings) = (declarations, settings);
        Ok(())
    }

    fn show(&mut self, query: String) -> Result<()> {
        let started = Instant::now();
        let (mut job, table) = (self.job(&query)?, Table::new(self.rows));
        let has_times = job.has_time_column() || self.stream(None)?.has_numeric_time();
        let times = if has_times { Times::Readable } else { Times::Hidden };
        let summary = self.driver.run(job.reader, &mut job.script, &table)?;
        let mut footer = counted(table.count(), "datapoint");
        if self.interactive {
            footer += &match started.elapsed() {
                short if short.as_secs() == 0 => format!(" in {} ms", short.as_millis().max(1)),
                long => format!(" in {:.1} s", long.as_secs_f64()),
            };
        }
        terminal::print(format_args!("{}{}", table.render(times, job.zone, terminal::screen()), style(footer).dim()))?;
        self.driver.report(&summary);
        self.result_fields = Survey::of(&table.kept_rows()).field_names();
        self.query = Some(query);
        Ok(())
    }

    /// A query over the current stream.
    pub fn job<'a>(&'a self, query: &'a str) -> Result<Job<'a>> {
        let script = self.workspace.compile(&Source::new("query", query))?;
        if !self.driver.quiet && self.query.as_deref() != Some(query) {
            script.warnings().iter().for_each(terminal::warn);
        }
        let reader = self.stream(None)?.open()?;
        Ok(Job { reader, script, title: query, zone: &self.workspace.options.zone, driver: self.driver })
    }

    /// The stream of that name, or else the current one.
    pub fn stream(&self, name: Option<&str>) -> Result<&Loaded> {
        let nothing = || Error::script("no data is loaded").with_hint("use `:load FILE`");
        let name = name.or(self.current.as_deref()).ok_or_else(nothing)?;
        self.streams.get(name).ok_or_else(|| {
            let error = Error::script(format_args!("there is no stream `{name}`")).with_hint("`:streams` lists them");
            error.with_close_name(name, self.streams.keys())
        })
    }

    /// Loads each file as a stream, or all as one where they are merged or named, and makes the last the current one.
    pub fn load(&mut self, files: &[PathBuf], name: Option<&str>, args: &ReadArgs) -> Result<()> {
        if files.iter().any(|file| file == Path::new("-")) {
            return Err(Error::script("the REPL reads its queries from standard input, so the data must be in a file"));
        }
        for group in files.chunks(if args.merge || name.is_some() { files.len().max(1) } else { 1 }) {
            let loaded = Loaded::new(self.workspace.files(group, args)?, self.driver)?;
            let name = name.map_or_else(|| self.name_for(&group[0], &loaded), String::from);
            if !self.driver.quiet {
                let description = loaded.describe(&self.workspace.options.zone, terminal::screen().width);
                terminal::print(format_args!("{}: {description}\n", style(one_line(&name)).bold()))?;
            }
            self.keep(name.clone(), loaded);
            self.switch_to(name);
        }
        Ok(())
    }

    /// The start of a file's name, with a number where another file has taken that.
    fn name_for(&self, path: &Path, loaded: &Loaded) -> String {
        let stem = path.file_prefix().unwrap_or(path.as_os_str()).to_string_lossy();
        let is_free =
            |name: &String| self.streams.get(name).is_none_or(|known| known.files.paths == loaded.files.paths);
        let numbered = (2..).map(|number| format!("{stem}{number}"));
        std::iter::once(stem.to_string()).chain(numbered).find(is_free).unwrap_or_default()
    }

    pub fn keep(&mut self, name: String, loaded: Loaded) {
        self.workspace.options.streams.insert(name.clone(), loaded.side_stream());
        self.streams.insert(name, loaded);
    }

    pub fn switch_to(&mut self, name: String) {
        if self.current.as_ref() != Some(&name) {
            (self.current, self.query) = (Some(name), None);
        }
    }

    pub fn transform(&self, name: &str) -> Option<&Transform> {
        self.workspace.registry.get(name)
    }

    /// The fields that a query may name. One that goes on from the last result sees that result's.
    pub fn field_names(&self, goes_on: bool) -> Vec<String> {
        if goes_on && self.query.is_some() {
            return self.result_fields.clone();
        }
        self.stream(None).map(|loaded| loaded.survey.field_names()).unwrap_or_default()
    }

    pub fn variable_names(&self) -> Vec<String> {
        let declared = self.declarations.keys().filter_map(|name| name.strip_prefix('@'));
        let mut names: Vec<_> = declared.chain(["execution_date", "event"]).map(String::from).collect();
        names.extend(self.workspace.options.variables.names());
        names.sort();
        names.dedup();
        names
    }

    /// The value of a variable, as a script would spell it.
    pub fn variable(&self, name: &str) -> Result<String> {
        Ok(constant(&self.workspace.registry.variable(name, &self.workspace.options)?))
    }
}
