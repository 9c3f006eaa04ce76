//! The one error type, and how it is shown.

use std::fmt::{self, Display, Write as _};
use std::ops::Range;
use std::sync::Arc;

use unicode_width::UnicodeWidthStr;

use crate::data::{Origin, Time};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What is at fault, which also decides the exit status of the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The script, or the way it was called.
    Script,
    /// A datapoint, or the bytes that should have held one.
    Data,
    /// A file, a pipe or the network.
    Io,
    /// Whoever reads the output has gone away.
    ClosedPipe,
    /// The caller asked the run to stop.
    Interrupted,
}

/// A failure, with the part of the script and the datapoint that it concerns.
///
/// Its `Display` is the whole report: the message, the underlined script, the place in the input and a hint.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Report>);

#[derive(Clone, Debug, thiserror::Error)]
struct Report {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    datapoint: Option<(Time, Origin)>,
    place: Option<String>,
    hint: Option<String>,
}

impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Report { kind, message, span: None, datapoint: None, place: None, hint: None }))
    }

    /// An error in a script, or in the way it was called.
    pub fn script(message: impl Display) -> Self {
        Self::new(ErrorKind::Script, message)
    }

    /// An error in the data.
    pub fn data(message: impl Display) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    /// An I/O error, after what was being done: `Error::io("cannot read a.csv", error)`.
    pub fn io(doing: impl Display, error: std::io::Error) -> Self {
        let closed = error.kind() == std::io::ErrorKind::BrokenPipe;
        Self::new(if closed { ErrorKind::ClosedPipe } else { ErrorKind::Io }, format_args!("{doing}: {error}"))
    }

    /// Points at a part of the script, unless the error already does: the innermost span says most.
    pub fn with_span(mut self, span: &Span) -> Self {
        self.0.span.get_or_insert_with(|| span.clone());
        self
    }

    /// Suggests what to do.
    pub fn with_hint(mut self, hint: impl Display) -> Self {
        self.0.hint = Some(hint.to_string());
        self
    }

    /// Suggests the name among `known` that is closest to `name`, if one is close.
    pub fn with_close_name<S: AsRef<str>>(self, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        match close_name(name, known) {
            Some(close) => self.with_hint(format_args!("did you mean `{}`?", close.as_ref())),
            None => self,
        }
    }

    /// Says where in the input it happened, such as `a.csv, line 3`, unless the error already does.
    pub fn with_place(mut self, place: impl Display) -> Self {
        self.0.place.get_or_insert_with(|| place.to_string());
        self
    }

    /// Puts `context` and a colon before the message.
    pub fn with_context(mut self, context: impl Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Changes what is at fault.
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn with_datapoint(mut self, time: Time, origin: Origin) -> Self {
        self.0.datapoint.get_or_insert((time, origin));
        self
    }

    pub(crate) fn without_datapoint(mut self) -> Self {
        self.0.datapoint = None;
        self
    }

    /// What is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The first line of the report.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The part of the script that failed.
    pub fn span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// Where the failing datapoint came from, for its source to turn into [`Error::with_place`].
    pub fn origin(&self) -> Option<Origin> {
        self.0.datapoint.map(|(_, origin)| origin).filter(|&origin| origin != Origin::NONE)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", Printable(&self.message))?;
        if let Some(span) = &self.span {
            write!(f, "\n{span}")?;
        }
        match (&self.place, self.datapoint) {
            (Some(place), _) => write!(f, "\n  at: {}", Printable(place))?,
            (None, Some((time, _))) => write!(f, "\n  at: the datapoint with time {}", time.describe())?,
            (None, None) => {}
        }
        self.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {}", Printable(hint)))
    }
}

/// The name among `known` that is closest to `name`, if it is close enough to be a slip of the fingers.
pub(crate) fn close_name<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let name = name.to_lowercase();
    let allowed = name.chars().count().div_ceil(3).min(3);
    let near = known.into_iter().filter(|other| other.as_ref().len().abs_diff(name.len()) <= 4 * allowed);
    let scored = near.map(|other| (strsim::osa_distance(&name, &other.as_ref().to_lowercase()), other));
    scored.filter(|(distance, _)| *distance <= allowed).min_by_key(|(distance, _)| *distance).map(|(_, other)| other)
}

/// Shows text with all that could drive a terminal, reorder a line or break an XML file escaped, apart from `\n`.
pub(crate) struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let escaped = |c: char| {
            c.is_control() && c != '\n'
                || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
        };
        self.0.chars().try_for_each(|c| if escaped(c) { c.escape_default().fmt(f) } else { f.write_char(c) })
    }
}

/// The text of a script, and the name that messages call it by.
#[derive(Debug, PartialEq)]
pub struct Source {
    /// A file's path, or a word such as `script`.
    pub name: String,
    /// The script.
    pub text: String,
}

impl Source {
    /// A source that spans can share.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into() })
    }
}

/// A part of a script. Its `Display` is the line that it starts on, underlined.
#[derive(Clone, PartialEq)]
pub struct Span {
    /// The script.
    pub source: Arc<Source>,
    /// The part, in bytes.
    pub range: Range<usize>,
}

impl Span {
    /// The text that it covers.
    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// From the start of this span to the end of `other`.
    pub fn to(&self, other: &Span) -> Span {
        Span { source: self.source.clone(), range: self.range.start..other.range.end }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{:?}", self.source.name, self.range)
    }
}

impl Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        /// How much of a long line is shown before, of, and after the span, in bytes.
        const SHOWN: usize = 100;
        let text = &self.source.text;
        let Range { start, end } = self.range;
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |at| start + at);
        let end = text.floor_char_boundary(end.min(line_end).min(start + SHOWN));
        let from = text.ceil_char_boundary(line_start.max(start.saturating_sub(SHOWN)));
        let to = text.floor_char_boundary(line_end.min(end + SHOWN));
        let [before, marked, after] =
            [from..start, start..end, end..to].map(|part| Printable(&text[part].replace('\t', " ")).to_string());
        let line = text[..start].matches('\n').count() + 1;
        let column = text[line_start..start].chars().count() + 1;
        writeln!(f, "  --> {}:{line}:{column}", Printable(&self.source.name))?;
        writeln!(f, "   | {before}{marked}{after}")?;
        write!(f, "   | {}{}", " ".repeat(before.width()), "^".repeat(marked.width().max(1)))
    }
}
