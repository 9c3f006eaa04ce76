//! The commands that start with a colon.

use std::path::PathBuf;

use clap::Parser;

use super::loaded::Loaded;
use super::session::Session;
use crate::cli::options::ReadArgs;
use crate::cli::output::{Form, Page, WriteArgs};
use crate::cli::workspace::Files;
use crate::cli::{terminal, transforms};
use crate::data::calendar;
use crate::display::{counted, grid, one_line};
use crate::formats::Format;
use crate::syntax::is_name;
use crate::{Error, Limits, Result, Source};

pub(super) struct Command {
    pub name: &'static str,
    arguments: &'static str,
    pub argument: Argument,
    pub help: &'static str,
    run: Action,
}

type Action = fn(&mut Session, &str) -> Result<()>;

/// What Tab completes after a command.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Argument {
    None,
    File,
    Stream,
    Variable,
    Zone,
    Script,
}

pub(super) static COMMANDS: [Command; 12] = [
    Command::new(":load", "FILE… [as NAME]", Argument::File, load, "load data or a .ps file; --help has the options"),
    Command::new(":use", "NAME", Argument::Stream, choose, "query another loaded stream"),
    Command::new(":streams", "", Argument::None, streams, "list the loaded streams"),
    Command::new(":fields", "[NAME]", Argument::Stream, fields, "list a stream's fields and their types"),
    Command::new(":set", "NAME VALUE", Argument::Variable, set, "set the variable @NAME"),
    Command::new(":vars", "", Argument::None, vars, "list the variables"),
    Command::new(":tz", "[ZONE]", Argument::Zone, zone, "show or change the time zone"),
    Command::new(":rows", "N", Argument::None, rows, "show up to N rows in a table"),
    Command::new(":plot", "[QUERY]", Argument::Script, plot, "plot the last result, or that of a query"),
    Command::new(":save", "FILE", Argument::File, save, "save the result (.csv, .svg, …) or the script (.ps)"),
    Command::new(":help", "[NAME]", Argument::Script, help, "show this, a transform, or a search"),
    Command::new(":quit", "", Argument::None, quit, "leave, as Ctrl-D does"),
];

const QUERIES: &str = "\
window(1d, sum)            a query runs over the loaded data
| if $ > 5000              a line that starts with | goes on from the last query
def double = $ * 2;        definitions and `let` variables stay
Tab, Ctrl-R, Ctrl-C        complete a name, search the history, stop a query
";

impl Command {
    const fn new(
        name: &'static str,
        arguments: &'static str,
        argument: Argument,
        run: Action,
        help: &'static str,
    ) -> Self {
        Self { name, arguments, argument, help, run }
    }

    pub fn usage(&self) -> String {
        format!("{} {}", self.name, self.arguments).trim_end().into()
    }
}

pub(super) fn is_command(line: &str) -> bool {
    line.trim_start().starts_with(':')
}

/// The command that `word` is, or is the only start of.
fn find(word: &str) -> Option<&'static Command> {
    let word = if word == ":exit" { ":quit" } else { word };
    let mut matching = COMMANDS.iter().filter(|command| command.name.starts_with(word));
    matching.next().filter(|_| matching.next().is_none())
}

/// The command whose arguments `typed` has come to.
pub(super) fn being_typed(typed: &str) -> Option<&'static Command> {
    find(typed.trim_start().split_once(char::is_whitespace).filter(|_| is_command(typed))?.0)
}

/// Where the script in a line starts: at 0, after a command that takes one, or else at the end.
pub(super) fn script_start(line: &str) -> usize {
    match being_typed(line) {
        Some(command) if command.argument == Argument::Script => {
            line.len() - line.trim_start().trim_start_matches(|c: char| !c.is_whitespace()).len()
        }
        _ if is_command(line) => line.len(),
        _ => 0,
    }
}

pub(super) fn execute(session: &mut Session, line: &str) -> Result<()> {
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let command = find(word).ok_or_else(|| {
        let error = Error::script(format_args!("there is no command `{word}`")).with_hint("`:help` lists them");
        error.with_close_name(word, COMMANDS.iter().map(|command| command.name))
    })?;
    let is_required = command.arguments.starts_with(char::is_uppercase);
    if rest.is_empty() && is_required || !rest.is_empty() && command.arguments.is_empty() {
        return Err(Error::script(format_args!("the command is `{}`", command.usage())).with_hint(command.help));
    }
    (command.run)(session, rest.trim())
}

/// Load files as streams
#[derive(Parser)]
#[command(name = ":load", no_binary_name = true, override_usage = ":load FILE... [as NAME] [OPTIONS]")]
struct Load {
    /// Data files, catalog entries, or .ps files of definitions
    #[arg(required = true, value_name = "FILE")]
    words: Vec<String>,
    #[command(flatten)]
    read: ReadArgs,
}

/// Save the last result, or the script that gives it
#[derive(Parser)]
#[command(name = ":save", no_binary_name = true, mut_arg("output", |output| output.hide(true)))]
struct Save {
    /// The file; its extension gives the format
    file: String,
    #[command(flatten)]
    write: WriteArgs,
}

/// Reads a command's arguments as a shell and `run` would. `None` if they only asked for help.
fn arguments<T: Parser>(text: &str) -> Result<Option<T>> {
    let words = shlex::split(text).ok_or_else(|| Error::script("a quote is not closed"))?;
    match T::try_parse_from(words) {
        Ok(arguments) => Ok(Some(arguments)),
        Err(help) if !help.use_stderr() => terminal::print(help).map(|()| None),
        Err(error) => Err(Error::script(error.to_string().trim_start_matches("error: ").trim_end())),
    }
}

fn path(word: &str) -> PathBuf {
    word.strip_prefix("~/").zip(std::env::home_dir()).map_or(word.into(), |(rest, home)| home.join(rest))
}

fn is_script(word: &str) -> bool {
    word.to_ascii_lowercase().ends_with(".ps")
}

fn load(session: &mut Session, text: &str) -> Result<()> {
    let Some(Load { words, read }) = arguments(text)? else { return Ok(()) };
    let (name, files) = match &words[..] {
        [script] if is_script(script) => return session.enter(&Source::read(&path(script), &Limits::default())?.text),
        [files @ .., word, name] if word == "as" && !files.is_empty() => (Some(name.as_str()), files.to_vec()),
        [word]
            if !path(word).exists()
                && let Some((name, file)) = word.split_once('=') =>
        {
            (Some(name), vec![file.into()])
        }
        _ => (None, words.clone()),
    };
    session.load(&files.iter().map(|file| path(file)).collect::<Vec<_>>(), name, &read)
}

fn choose(session: &mut Session, name: &str) -> Result<()> {
    session.stream(Some(name))?;
    session.switch_to(name.into());
    Ok(())
}

fn streams(session: &mut Session, _: &str) -> Result<()> {
    session.stream(None)?;
    let row = |(name, loaded): (&String, &Loaded)| {
        let mark = if session.current.as_ref() == Some(name) { '*' } else { ' ' };
        let count = indicatif::HumanCount(loaded.survey.count).to_string();
        vec![format!("{mark} {name}"), count, loaded.range(&session.workspace.options.zone), loaded.source()]
    };
    terminal::print(grid(&["  stream", "datapoints", "times", "from"], session.streams.iter().map(row).collect(), None))
}

fn fields(session: &mut Session, name: &str) -> Result<()> {
    let loaded = session.stream(Some(name).filter(|name| !name.is_empty()))?;
    terminal::print(loaded.survey.list_fields(usize::MAX, terminal::screen().width))
}

fn set(session: &mut Session, text: &str) -> Result<()> {
    let (name, value) = text.split_at(text.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(text.len()));
    let name = name.trim_start_matches('@');
    if value.is_empty() || !name.split('.').all(is_name) {
        return Err(Error::script("the command is `:set NAME VALUE`").with_hint("for example `:set limit 30`"));
    }
    let mut settings = session.settings.clone();
    settings.shift_remove(name);
    settings.insert(name.into(), value.trim().strip_prefix('=').unwrap_or(value).trim().into());
    session.declare(session.declarations.clone(), settings)
}

fn vars(session: &mut Session, _: &str) -> Result<()> {
    let row =
        |name: String| vec![format!("@{name}"), session.variable(&name).unwrap_or_else(|error| error.message().into())];
    terminal::print(grid(&[], session.variable_names().into_iter().map(row).collect(), terminal::screen().width))
}

fn zone(session: &mut Session, name: &str) -> Result<()> {
    if !name.is_empty() {
        let zone = calendar::zone(name)?;
        // Times without an offset are other instants now.
        let reload = |(name, loaded): (&String, &Loaded)| {
            let mut files = loaded.files.clone();
            files.options.zone = zone.clone();
            Ok((name.clone(), Loaded::new(files, session.driver)?))
        };
        let follows_session = |files: &Files| files.options.zone == session.workspace.options.zone;
        let stale = session.streams.iter().filter(|(_, it)| follows_session(&it.files) && it.files.can_be_read_again());
        for (name, loaded) in stale.map(reload).collect::<Result<Vec<_>>>()? {
            session.keep(name, loaded);
        }
        session.workspace.options.zone = zone;
    }
    terminal::print(format_args!("the time zone is {}", crate::display::zone_name(&session.workspace.options.zone)))
}

fn rows(session: &mut Session, count: &str) -> Result<()> {
    session.rows = count.parse().map_err(|_| Error::script(format_args!("`{count}` is no number of rows")))?;
    Ok(())
}

fn plot(session: &mut Session, entry: &str) -> Result<()> {
    let query = session.take_in(entry)?.or(session.query.clone()).unwrap_or("$".into());
    WriteArgs::to(Form::Plot).deliver(session.job(&query)?)?;
    session.query = Some(query);
    Ok(())
}

fn save(session: &mut Session, text: &str) -> Result<()> {
    let Some(Save { file, mut write }) = arguments(text)? else { return Ok(()) };
    let (target, query) = (path(&file), session.query.as_deref());
    let saved = if is_script(&file) {
        Page::open(Some(&target))?.finish(&script(session)?)?;
        "the script".into()
    } else {
        write.output = Some(target.clone());
        if write.to.is_none() && !write.is_svg() && Format::from_path(&target).is_none() {
            let error = Error::script(format_args!("the extension of `{file}` names no format"));
            return Err(error.with_hint("use .json, .jsonl, .csv, .tsv, .parquet, .svg or .ps, or add `--to FORMAT`"));
        }
        counted(write.deliver(session.job(query.unwrap_or("$"))?)?.written, "datapoint")
    };
    terminal::print(format_args!("saved {saved} to {}", one_line(&file)))
}

/// The declarations, with the values of `:set` as their defaults, and then the last query.
fn script(session: &Session) -> Result<String> {
    let mut declarations = session.declarations.clone();
    for name in session.settings.keys().filter_map(|path| path.split('.').next()) {
        let text = format!("let {name} = {};", session.variable(name)?);
        let at = declarations.get_index_of(&format!("@{name}")).unwrap_or(0);
        declarations.shift_insert(at, format!("@{name}"), text);
    }
    Ok(declarations.values().chain(&session.query).flat_map(|text| [text, "\n"]).collect())
}

fn help(session: &mut Session, topic: &str) -> Result<()> {
    let is_transform = session.transform(topic).is_some();
    let named =
        |command: &&Command| topic.is_empty() || !is_transform && command.name[1..] == *topic.trim_start_matches(':');
    let rows: Vec<_> =
        COMMANDS.iter().filter(named).map(|command| vec![command.usage(), command.help.into()]).collect();
    match topic {
        "transforms" => transforms::show(&session.workspace.registry, ""),
        _ if rows.is_empty() => transforms::show(&session.workspace.registry, topic),
        "" => {
            let commands = grid(&[], rows, terminal::screen().width);
            terminal::print(format_args!("{QUERIES}\n{commands}\n\n`:help transforms` lists all transforms."))
        }
        _ => terminal::print(grid(&[], rows, terminal::screen().width)),
    }
}

fn quit(session: &mut Session, _: &str) -> Result<()> {
    session.has_quit = true;
    Ok(())
}
