//! The options that several commands share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, ValueHint};
use jiff::tz::TimeZone;

use crate::formats::Format;
use crate::formats::read::{ReadOptions, TimeUnit};
use crate::{Error, ErrorKind, Limits, Result, Source, Value, Variables};

/// What a script is compiled with.
#[derive(Args, Default)]
#[command(next_help_heading = "Script")]
pub(super) struct ScriptArgs {
    /// The zone of calendars, of input times without an offset, and of times written as text [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    pub tz: Option<String>,
    /// More definitions: a .ps file, or a folder of them
    #[arg(long, value_name = "FILE|DIR", value_hint = ValueHint::AnyPath)]
    pub lib: Vec<PathBuf>,
    /// A side stream for `align` and `asof`
    #[arg(long, value_name = "NAME=FILE", value_parser = assignment)]
    pub stream: Vec<(String, String)>,
    /// Make `rand` repeatable
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub variables: VariableArgs,
}

/// The values of runtime variables.
#[derive(Args, Default)]
#[command(next_help_heading = "Variables")]
pub(super) struct VariableArgs {
    /// Set @NAME; the value takes the type of the variable's default
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    var: Vec<(String, String)>,
    /// Set variables from a TOML or JSON file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    vars: Vec<PathBuf>,
    /// Set variables from pairs of words, up to the next option
    #[arg(long, value_names = ["NAME", "VALUE"], num_args = 2.., allow_negative_numbers = true)]
    runtime_vars: Vec<String>,
    /// Set @execution_date, from a date or unix seconds [default: now]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    execution_date: Option<String>,
    /// Set @event to the JSON in a file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    event: Option<PathBuf>,
}

impl VariableArgs {
    /// The variables that are set. A date without an offset is in `zone`.
    pub(super) fn variables(&self, zone: &TimeZone) -> Result<Variables> {
        let mut variables = Variables::default();
        self.vars.iter().try_for_each(|path| variables.load(path))?;
        if let (_, [name]) = self.runtime_vars.as_chunks::<2>() {
            let error = Error::script(format_args!("`--runtime-vars` has no value for `{name}`"));
            return Err(error.with_hint("it takes all words up to the next option, so put input files before it"));
        }
        self.named().for_each(|(name, text)| variables.set_text(name, text));
        if let Some(text) = &self.execution_date {
            let wrong = |error: Error| error.with_context("--execution-date").with_kind(ErrorKind::Script);
            let time = Value::from(text.as_str()).to_time(zone).map_err(wrong)?;
            variables.set("execution_date", time.ok_or_else(|| wrong(Error::script("no time is given")))?.to_value());
        }
        if let Some(path) = &self.event {
            let event = Value::from_json(&Source::read_data(path)?.text, &Limits::default());
            variables.set("event", event.map_err(|error| error.with_context(path.display()))?);
        }
        Ok(variables)
    }

    /// The names and values that are given one by one.
    pub(super) fn named(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.runtime_vars.as_chunks::<2>().0.iter().map(|[name, text]| (name, text));
        let all = pairs.chain(self.var.iter().map(|(name, text)| (name, text)));
        all.map(|(name, text)| (name.trim_start_matches('@'), text.as_str()))
    }
}

/// How inputs are read.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Reading")]
pub(super) struct ReadArgs {
    /// The input's format [default: by its extension, or else its first bytes]
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<Format>(Format::ALL.map(Format::name)))]
    from: Option<Format>,
    /// The original PipeScript's name for the format; its `json` means --records
    #[arg(long, value_name = "FORMAT", conflicts_with = "from")]
    ifmt: Option<OriginalFormat>,
    /// Interleave the inputs by time, instead of reading one after another
    #[arg(long)]
    pub merge: bool,
    /// Read objects whole, even where they look like {"t", "d"} datapoints
    #[arg(long)]
    records: bool,
    /// The field that holds the time; a dotted path will do [default: found by name or content]
    #[arg(long, value_name = "FIELD")]
    timestamp: Option<String>,
    /// The input has no time field
    #[arg(long, conflicts_with = "timestamp")]
    notimestamp: bool,
    /// How the input spells its times, such as '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "FMT")]
    time_format: Option<String>,
    /// The unit of times that are numbers [default: by the size of the first]
    #[arg(long, value_name = "UNIT", value_parser = one_of::<TimeUnit>(["s", "ms", "us", "ns"]))]
    time_unit: Option<TimeUnit>,
    /// CSV: the character between cells, or `tab` [default: from the header]
    #[arg(long, value_name = "C", value_parser = delimiter)]
    delimiter: Option<char>,
    /// CSV: there is no header; the fields are named 1, 2, ...
    #[arg(long)]
    no_header: bool,
    /// CSV: pass over the first N lines
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// CSV: keep this column as text
    #[arg(long, value_name = "FIELD")]
    text: Vec<String>,
    /// The text encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Go on past records that cannot be read, and count them
    #[arg(long)]
    skip_bad: bool,
    /// Go on past records that cannot be read, and keep them in a file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub rejects: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OriginalFormat {
    Dp,
    Json,
    Csv,
}

impl ReadArgs {
    /// The options that can help to read the times of another file, if any is given.
    pub(super) fn for_times(&self) -> Option<Self> {
        let Self { timestamp, time_format, time_unit, encoding, .. } = self.clone();
        let any = timestamp.is_some() || time_format.is_some() || encoding.is_some();
        any.then(|| Self { timestamp, time_format, time_unit, encoding, ..Self::default() })
    }

    /// These options, and those of `base` where none is given.
    pub(super) fn over(&self, base: ReadOptions) -> ReadOptions {
        let given = self.clone();
        let original = given.ifmt.map(|format| if format == OriginalFormat::Csv { Format::Csv } else { Format::Json });
        ReadOptions {
            format: given.from.or(original).or(base.format),
            merge: given.merge || base.merge,
            records: given.records || given.ifmt == Some(OriginalFormat::Json) || base.records,
            notimestamp: given.notimestamp || base.notimestamp && given.timestamp.is_none(),
            timestamp: given.timestamp.or(base.timestamp).filter(|_| !given.notimestamp),
            time_format: given.time_format.or(base.time_format),
            time_unit: given.time_unit.or(base.time_unit),
            delimiter: given.delimiter.or(base.delimiter),
            no_header: given.no_header || base.no_header,
            skip_rows: given.skip_rows.unwrap_or(base.skip_rows),
            text: [base.text, given.text].concat(),
            encoding: given.encoding.or(base.encoding),
            skip_bad: given.skip_bad || base.skip_bad,
            rejects: given.rejects.or(base.rejects),
            ..base
        }
    }
}

/// Parses one of the library's names, which the help and the completions list.
pub(super) fn one_of<T>(names: impl Into<PossibleValuesParser>) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err = Error> + Clone + Send + Sync + 'static,
{
    names.into().try_map(|name| name.parse())
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("a name and `=` must come first")?;
    Ok((name.trim().into(), value.into()))
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "it must be one character, or `tab`"),
    }
}
