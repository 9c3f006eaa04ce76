//! Where a result goes, and in what form.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::{Args, ValueHint};
use jiff::tz::TimeZone;

use super::drive::Driver;
use super::options::one_of;
use super::terminal;
use crate::display::{Plot, Screen, Table, Times};
use crate::formats::read::Reader;
use crate::formats::write::{Passage, StagedFile, Target, TimeOut, WriteOptions, Writer};
use crate::formats::{Format, Summary};
use crate::{Error, Result, Script};

/// How a result is written.
#[derive(Args, Default)]
#[command(next_help_heading = "Writing")]
pub(super) struct WriteArgs {
    /// Write to a file, which is replaced only if the run succeeds; .gz and .zst are packed
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    /// The output's format [default: by the extension of -o (.svg is a plot); else jsonl for JSON Lines; else json]
    #[arg(long, value_name = "FORMAT")]
    #[arg(value_parser = one_of::<Form>(["json", "jsonl", "csv", "tsv", "parquet", "lines", "table", "plot"]))]
    pub to: Option<Form>,
    /// Write only the data, without its time
    #[arg(long)]
    values: bool,
    /// How times are written [default: unix in JSON, rfc3339 in CSV and tables]
    #[arg(long, value_name = "FORM", value_parser = one_of::<TimeOut>(["unix", "rfc3339"]))]
    time_out: Option<TimeOut>,
    /// JSON: write the array on one line
    #[arg(short, long)]
    minify: bool,
    /// CSV: put no ' before text that a spreadsheet would run
    #[arg(long)]
    raw_text: bool,
    /// Table: the most rows, half from each end [default: 100]
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
}

/// What `--to` names.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Data(Format),
    Table,
    Plot,
}

impl FromStr for Form {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "table" => Ok(Self::Table),
            "plot" => Ok(Self::Plot),
            format => format.parse().map(Self::Data),
        }
    }
}

/// A compiled script, and the input that it is about to read.
pub(super) struct Job<'a> {
    pub reader: Reader,
    pub script: Script,
    /// What a plot is called.
    pub title: &'a str,
    pub zone: &'a TimeZone,
    pub driver: Driver,
}

impl WriteArgs {
    /// To standard output, in this form.
    pub fn to(form: Form) -> Self {
        Self { to: Some(form), ..Self::default() }
    }

    /// The file to write, unless the result goes to standard output.
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    fn has_extension(&self, names: &[&str]) -> bool {
        self.file()
            .and_then(Path::extension)
            .is_some_and(|found| names.iter().any(|name| found.eq_ignore_ascii_case(name)))
    }

    pub fn is_svg(&self) -> bool {
        self.has_extension(&["svg"])
    }

    /// Runs the job, and writes its result.
    pub fn deliver(&self, job: Job) -> Result<Summary> {
        let is_drawn = matches!(self.to, Some(Form::Table | Form::Plot));
        if self.has_extension(&["png", "jpg", "jpeg", "pdf", "xls", "xlsx"])
            || is_drawn && self.has_extension(&["gz", "zst"])
        {
            let error = Error::script("the output file's extension promises a format that this output does not have");
            return Err(error.with_hint("a plot goes into .svg, and data into .csv, .tsv, .json, .jsonl or .parquet"));
        }
        let driver = job.driver;
        let summary = match self.to {
            Some(Form::Data(format)) => self.data(Some(format), job),
            Some(Form::Table) => self.table(job),
            Some(Form::Plot) => self.plot(job),
            None if self.is_svg() => self.plot(job),
            None => self.data(None, job),
        }?;
        driver.report(&summary);
        Ok(summary)
    }

    fn options(&self, format: Option<Format>, job: &Job) -> WriteOptions {
        let Self { values, time_out, minify, raw_text, .. } = *self;
        let (zone, threads) = (job.zone.clone(), job.driver.threads);
        WriteOptions { format, values, time_out, minify, raw_text, zone, threads, ..WriteOptions::default() }
    }

    fn data(&self, format: Option<Format>, mut job: Job) -> Result<Summary> {
        let target = self.file().map_or(Target::Stdout, |path| Target::File(path.into()));
        let mut options = self.options(format, &job);
        options.fit(&target, job.reader.found(), &Passage::of(&job.script, job.reader.found()));
        job.reader.keep_spelling(options.keeps_spelling());
        let timeless = !options.writes_time();
        let shares_terminal = self.file().is_none() && std::io::stdout().is_terminal();
        let writer = Writer::create(target, &options)?;
        let summary = Driver { timeless, shares_terminal, ..job.driver }.run(job.reader, &mut job.script, &writer)?;
        writer.finish().map(|()| summary)
    }

    fn table(&self, mut job: Job) -> Result<Summary> {
        let times = match self.time_out {
            _ if self.values || !job.has_time_column() => Times::Hidden,
            Some(TimeOut::Unix) => Times::Unix,
            _ => Times::Rfc3339,
        };
        let (page, table) = (self.page()?, Table::new(self.rows.unwrap_or(100)));
        let driver = Driver { timeless: times == Times::Hidden, ..job.driver };
        let summary = driver.run(job.reader, &mut job.script, &table);
        // As in other formats, standard output gets what came before an error.
        if summary.is_ok() || self.file().is_none() {
            let text = table.render(times, job.zone, page.screen());
            page.finish(&text)?;
        }
        summary
    }

    fn plot(&self, mut job: Job) -> Result<Summary> {
        let time_field = job.reader.found().time_fields.first().filter(|field| job.script.keeps_field(field));
        let (page, plot) = (self.page()?, Plot::new(job.zone.clone(), time_field.map(|field| field.as_str())));
        let summary = job.driver.run(job.reader, &mut job.script, &plot)?;
        let text = if self.is_svg() { plot.to_svg(job.title) } else { plot.render(page.screen()) }?;
        page.finish(&text).map(|()| summary)
    }

    /// Opened before the run, so that a path that cannot be written wastes no time.
    fn page(&self) -> Result<Page<'_>> {
        Page::open(self.file())
    }
}

impl Job<'_> {
    /// Whether a table of the result has the column `t`.
    pub fn has_time_column(&self) -> bool {
        let mut options = WriteOptions::default();
        options.fit_table(self.reader.found(), &Passage::of(&self.script, self.reader.found()));
        options.has_time_column()
    }
}

/// A file, or standard output, that gets one text.
pub(super) struct Page<'a>(Option<(&'a Path, StagedFile)>);

impl<'a> Page<'a> {
    pub fn open(path: Option<&'a Path>) -> Result<Self> {
        path.map(|path| Ok((path, StagedFile::create(path)?))).transpose().map(Self)
    }

    fn screen(&self) -> Screen {
        if self.0.is_some() { Screen::default() } else { terminal::screen() }
    }

    pub fn finish(self, text: &str) -> Result<()> {
        let Some((path, mut file)) = self.0 else { return text.lines().try_for_each(terminal::print) };
        let failed = |error| Error::io(format_args!("cannot write {}", path.display()), error);
        file.write_all(text.as_bytes()).map_err(failed)?;
        file.close().commit()
    }
}
