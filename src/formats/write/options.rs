//! How to write.

use std::str::FromStr;

use jiff::tz::TimeZone;
use serde::Deserialize;

use super::Target;
use crate::data::Text;
use crate::formats::read::Found;
use crate::formats::{Compression, Format};
use crate::{Error, Properties, Result, Script};

/// How times are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeOut {
    /// Decimal seconds since 1970.
    Unix,
    /// Text such as `2024-03-01T12:00:00Z`.
    Rfc3339,
}

impl FromStr for TimeOut {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "unix" => Ok(Self::Unix),
            "rfc3339" => Ok(Self::Rfc3339),
            _ => Err(Error::script(format_args!("times are written as `unix` or `rfc3339`, not `{name}`"))),
        }
    }
}

/// The options of a [`Writer`](super::Writer).
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct WriteOptions {
    /// The format. By default a file's extension decides, and else it is JSON.
    pub format: Option<Format>,
    /// The compression. By default a file's extension decides.
    pub compression: Option<Compression>,
    /// Write the data alone, without its time.
    pub values: bool,
    /// Write a JSON array on one line.
    pub minify: bool,
    /// How times are written. By default: seconds in JSON, RFC 3339 in CSV, and timestamps in Parquet.
    pub time_out: Option<TimeOut>,
    /// Leave text that a spreadsheet would run as it is.
    pub raw_text: bool,
    /// Keep what the file holds, and add to it.
    pub append: bool,
    /// A table's columns, if they are known. Any other field is then an error.
    pub headers: Vec<String>,
    /// What separates the cells of CSV.
    pub delimiter: Option<char>,
    /// The zone that times are shown in.
    #[serde(skip)]
    pub zone: TimeZone,
    /// Leave the column `t` out of a table.
    #[serde(skip)]
    pub omit_time: bool,
    /// The fields that a table without rows is given as columns.
    #[serde(skip)]
    pub expected_fields: Vec<Text>,
    /// The types of the input's columns that are passed along, which Parquet and Arrow give back.
    #[cfg(feature = "parquet")]
    #[serde(skip)]
    pub types: arrow_schema::Fields,
    /// How many threads may compress. By default, one for each core.
    #[serde(skip)]
    pub threads: Option<usize>,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            format: None,
            compression: None,
            values: false,
            minify: false,
            time_out: None,
            raw_text: false,
            append: false,
            headers: Vec::new(),
            delimiter: None,
            zone: TimeZone::UTC,
            omit_time: false,
            expected_fields: Vec::new(),
            #[cfg(feature = "parquet")]
            types: arrow_schema::Fields::empty(),
            threads: None,
        }
    }
}

/// What happens to datapoints between their input and a writer.
#[derive(Clone, Debug, Default)]
pub struct Passage {
    /// Whether they get times of a script's making.
    pub sets_time: bool,
    /// Whether their times may change.
    pub moves_time: bool,
    /// The fields of the input that they all still hold.
    pub kept: Vec<Text>,
}

impl Passage {
    /// What `script` does to the datapoints of `input`.
    pub fn of(script: &Script, input: &Found) -> Self {
        let Properties { sets_time, moves_time, .. } = script.properties();
        let kept = input.fields.iter().filter(|field| script.keeps_field(field)).cloned().collect();
        Self { sets_time, moves_time, kept }
    }
}

impl WriteOptions {
    /// Fills in what follows from the input and the script: the format, and the columns of a table.
    pub fn fit(&mut self, target: &Target, input: &Found, passage: &Passage) {
        let default = if input.format == Some(Format::Jsonl) { Format::Jsonl } else { Format::Json };
        self.format = self.format_for(target).or(Some(default));
        self.fit_table(input, passage);
    }

    /// The part of [`fit`](Self::fit) that also serves tables in memory and on the screen.
    pub fn fit_table(&mut self, input: &Found, passage: &Passage) {
        let kept = |name: &str| passage.kept.iter().any(|kept| kept.as_str() == name);
        let kept_path = |path: &Text| kept(path) || path.split_once('.').is_some_and(|(top, _)| kept(top));
        let in_data = !input.time_fields.is_empty() && input.time_fields.iter().all(kept_path);
        self.omit_time = !passage.sets_time && (!input.timed || in_data && !passage.moves_time);
        self.expected_fields.clone_from(&passage.kept);
        #[cfg(feature = "parquet")]
        if let Some(schema) = &input.schema {
            self.types = schema.fields().iter().filter(|field| kept(field.name())).cloned().collect();
        }
    }

    /// Whether cells should be read with their spelling, as a table may write them back.
    pub fn keeps_spelling(&self) -> bool {
        self.format.is_some_and(Format::is_table)
    }

    /// Whether the datapoints' times are written.
    pub fn writes_time(&self) -> bool {
        match self.format {
            Some(Format::Lines) => false,
            Some(format) if format.is_table() => self.has_time_column(),
            _ => !self.values,
        }
    }

    /// Whether a table has the column `t`.
    pub fn has_time_column(&self) -> bool {
        !self.values && !self.omit_time
    }

    /// The format that was asked for, by name or by extension.
    pub(super) fn format_for(&self, target: &Target) -> Option<Format> {
        self.format.or_else(|| Format::from_path(target.path()?))
    }
}
