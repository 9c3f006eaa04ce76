//! How inputs are read.

use std::path::PathBuf;
use std::str::FromStr;

use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::data::dates::Pattern;
use crate::formats::Format;
use crate::{Error, Limits, Result};

/// How to read inputs. The defaults find everything out from the input itself.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    /// The format, in place of the one that the extension or the first bytes show.
    #[serde(alias = "from")]
    pub format: Option<Format>,
    /// Read objects whole even where they look like datapoints.
    pub records: bool,
    /// The time field. A dotted path will do.
    pub timestamp: Option<String>,
    /// Give every datapoint the time 0.
    pub notimestamp: bool,
    /// A `strptime` pattern for the times.
    pub time_format: Option<String>,
    /// The unit of times that are numbers.
    pub time_unit: Option<TimeUnit>,
    /// The zone of times that have no offset.
    #[serde(skip)]
    pub zone: TimeZone,
    /// What separates a table's cells.
    pub delimiter: Option<char>,
    /// The table has no header; its fields are named `1`, `2` and so on.
    pub no_header: bool,
    /// How many lines to pass over at the start of each input.
    pub skip_rows: usize,
    /// Columns whose cells stay text.
    pub text: Vec<String>,
    /// The name of the text encoding, where it is not UTF-8 and no byte-order mark gives it.
    pub encoding: Option<String>,
    /// Go on past records that cannot be read.
    pub skip_bad: bool,
    /// A file to keep those records in. It implies `skip_bad`.
    pub rejects: Option<PathBuf>,
    /// Interleave the inputs by time.
    pub merge: bool,
    /// How large and deep a record may be.
    #[serde(skip)]
    pub limits: Limits,
    /// How many bytes of text a thread decodes at a time. Results do not depend on it.
    #[serde(skip)]
    pub block_bytes: usize,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            format: None,
            records: false,
            timestamp: None,
            notimestamp: false,
            time_format: None,
            time_unit: None,
            zone: TimeZone::UTC,
            delimiter: None,
            no_header: false,
            skip_rows: 0,
            text: Vec::new(),
            encoding: None,
            skip_bad: false,
            rejects: None,
            merge: false,
            limits: Limits::default(),
            // A block, its values and their output fit a core's second-level cache together.
            block_bytes: 256 << 10,
        }
    }
}

impl ReadOptions {
    pub(super) fn skips(&self) -> bool {
        self.skip_bad || self.rejects.is_some()
    }

    /// Refuses options that suit no input.
    pub(super) fn check(&self) -> Result<()> {
        if self.notimestamp && self.timestamp.is_some() {
            return Err(Error::script("`--timestamp` and `--notimestamp` contradict each other"));
        }
        if let Some(delimiter) =
            self.delimiter.filter(|&c| !c.is_ascii() || c.is_alphanumeric() || "\"\r\n\0.-+".contains(c))
        {
            return Err(Error::script(format_args!("{delimiter:?} cannot be the delimiter"))
                .with_hint("the usual ones are `,`, `;`, `|` and the tab"));
        }
        self.pattern().and(self.decoding()).map(drop)
    }

    pub(super) fn pattern(&self) -> Result<Option<Pattern>> {
        self.time_format.as_deref().map(Pattern::new).transpose()
    }

    /// The encoding to turn into UTF-8, if it is another.
    pub(super) fn decoding(&self) -> Result<Option<&'static Encoding>> {
        let Some(name) = &self.encoding else { return Ok(None) };
        // Python's names have other hyphens than the standard's labels.
        let labels = [name.clone(), name.replace('_', "-"), name.replace(['-', '_'], "")];
        match labels.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes())) {
            Some(encoding) => Ok((encoding != encoding_rs::UTF_8).then_some(encoding)),
            None => Err(Error::script(format_args!("there is no encoding `{name}`"))
                .with_hint("some are utf-8, utf-16le, windows-1252, latin1, macintosh, shift_jis and gbk")),
        }
    }
}

/// The unit of a time that is a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeUnit {
    /// Seconds.
    S,
    /// Milliseconds.
    Ms,
    /// Microseconds.
    Us,
    /// Nanoseconds.
    Ns,
}

impl FromStr for TimeUnit {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "s" => Ok(Self::S),
            "ms" => Ok(Self::Ms),
            "us" | "µs" => Ok(Self::Us),
            "ns" => Ok(Self::Ns),
            _ => Err(Error::script(format_args!("there is no time unit `{name}`; the units are s, ms, us and ns"))),
        }
    }
}
