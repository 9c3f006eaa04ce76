//! How to write.

use std::str::FromStr;

use jiff::tz::TimeZone;
use serde::Deserialize;

use super::Target;
use crate::data::Text;
use crate::formats::{Compression, Format};
use crate::{Error, Result};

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
    /// A table's first columns. Other fields follow them.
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
            threads: None,
        }
    }
}

impl WriteOptions {
    /// Whether a table has the column `t`.
    pub fn has_time_column(&self) -> bool {
        !self.values && !self.omit_time
    }

    /// The format that was asked for, by name or by extension.
    pub(super) fn format_for(&self, target: &Target) -> Option<Format> {
        self.format.or_else(|| Format::from_path(target.path()?))
    }
}
