//! The line editor: history, colours, completion and hints.

use std::borrow::Cow;
use std::path::PathBuf;

use console::{Style, measure_text_width, style, truncate_str};
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Helper};

use super::commands::{self, Argument};
use super::session::Session;
use super::{is_unfinished, suggest};
use crate::cli::terminal;
use crate::display::one_line;
use crate::syntax::{TokenKind, tokens};
use crate::{Error, Result};

pub(super) struct Editor {
    lines: rustyline::Editor<Session, FileHistory>,
    history: Option<PathBuf>,
}

impl Editor {
    pub fn new(session: Session) -> Result<Self> {
        let config = Config::builder().completion_type(CompletionType::List).completion_show_all_if_ambiguous(true);
        let config = config.max_history_size(5000).map_err(broken)?.build();
        let mut lines = rustyline::Editor::with_config(config).map_err(broken)?;
        lines.set_helper(Some(session));
        let history = history_path();
        // There is none on the first run.
        history.iter().for_each(|path| drop(lines.load_history(path)));
        Ok(Self { lines, history })
    }

    pub fn session(&mut self) -> &mut Session {
        self.lines.helper_mut().expect("`new` sets it")
    }

    /// The next entry, which may have several lines; `None` after Ctrl-D.
    pub fn read(&mut self) -> Result<Option<String>> {
        let prompt = self.session().prompt();
        let entry = match self.lines.readline(&(&prompt, style(&prompt).bold().green().to_string())) {
            Ok(entry) => entry,
            Err(ReadlineError::Interrupted) => return Ok(Some(String::new())),
            Err(ReadlineError::Eof) => return Ok(None),
            Err(error) => return Err(broken(error)),
        };
        if let (Ok(true), Some(path)) = (self.lines.add_history_entry(entry.trim_end()), &self.history) {
            let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
            if let Err(error) = folder.map_err(Into::into).and_then(|()| self.lines.append_history(path)) {
                terminal::warn(format_args!("cannot keep the history in {}: {error}", path.display()));
                self.history = None;
            }
        }
        Ok(Some(entry))
    }
}

fn broken(error: ReadlineError) -> Error {
    Error::io("cannot use the terminal", std::io::Error::other(error))
}

fn history_path() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("pipescript/history"))
}

impl Helper for Session {}

impl Validator for Session {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        // An empty line gives up, and shows what is missing.
        let goes_on = is_unfinished(context.input()) && !context.input().ends_with('\n');
        Ok(if goes_on { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Completer for Session {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        if commands::being_typed(&line[..cursor]).is_some_and(|command| command.argument == Argument::File) {
            return FilenameCompleter::new().complete_path(line, cursor);
        }
        let (start, words) = suggest::completions(self, &line[..cursor]);
        Ok((start, words.into_iter().map(|word| Pair { display: one_line(&word), replacement: word }).collect()))
    }
}

/// A hint that is only shown: the right arrow does not insert it.
pub(super) struct Aside(String);

impl Hint for Aside {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Session {
    type Hint = Aside;

    fn hint(&self, line: &str, cursor: usize, _: &Context) -> Option<Aside> {
        let (usage, help) = suggest::hint(self, line, cursor)?;
        let usage = one_line(&usage);
        let last_line = line.rsplit_once('\n').map_or_else(|| self.prompt() + line, |(_, last)| last.into());
        let room = terminal::screen().width.unwrap_or(80).saturating_sub(measure_text_width(&last_line) + 1);
        // As a comment, so that it stands apart from the query even without colour.
        let hint = format!("  # {usage}  {}", one_line(&help));
        Some(Aside(truncate_str(&hint, room.max(measure_text_width(&usage) + 6), "…").into_owned()))
    }
}

impl Highlighter for Session {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        let script = commands::script_start(line);
        let (mut painted, mut end) = (style(&line[..script]).bold().to_string(), script);
        for token in tokens(&line[script..]) {
            let plain = Style::new();
            let style = match token.kind {
                TokenKind::Comment => plain.dim(),
                TokenKind::Number | TokenKind::Duration | TokenKind::Constant => plain.magenta(),
                TokenKind::Text | TokenKind::Unclosed => plain.green(),
                TokenKind::Keyword => plain.bold(),
                TokenKind::Name if self.transform(token.text).is_some() => plain.cyan(),
                TokenKind::Field | TokenKind::Variable => plain.yellow(),
                TokenKind::Invalid => plain.red(),
                TokenKind::Name | TokenKind::Symbol => plain,
            };
            painted += &format!("{}{}", &line[end..script + token.start], style.apply_to(token.text));
            end = script + token.range().end;
        }
        (painted + &line[end..]).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        style(hint).dim().to_string().into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind == CmdKind::Other
    }
}
