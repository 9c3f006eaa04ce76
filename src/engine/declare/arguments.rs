//! The arguments of one call, as a transform's generator sees them.

use std::ops::RangeInclusive;

use jiff::tz::TimeZone;

use super::{Constant, Facts, Kept, Usage};
use crate::data::calendar::{self, Cuts};
use crate::data::{Duration, Number, Text, Time, Value};
use crate::engine::{Chain, Finals, Options, Script};
use crate::{Error, ErrorKind, Result, Span};

/// The arguments of one call, by position, defaults included. Errors point at the argument in the script.
pub struct Arguments<'a> {
    pub(crate) given: Vec<(Given, Span)>,
    pub(crate) options: &'a Options,
    /// The whole call.
    pub(crate) span: &'a Span,
    /// Tells this call from the script's others.
    pub(crate) serial: u64,
    /// Whether the call stands inside a pipe argument, and so may see many streams.
    pub(crate) in_pipe: bool,
    /// The size of the script's regular expressions so far, for the generator to add to.
    pub(crate) pattern_bytes: usize,
    /// As declared, for the generator to refine.
    pub(crate) facts: Facts,
    pub(crate) usage: Usage,
}

pub(crate) enum Given {
    Constant(Constant),
    Value(Chain),
    Pipe(Chain),
    Taken,
}

impl Arguments<'_> {
    /// How many arguments there are.
    #[expect(clippy::len_without_is_empty, reason = "it is asked to learn which optional arguments are there")]
    pub fn len(&self) -> usize {
        self.given.len()
    }

    /// The options that the script is compiled with.
    pub fn options(&self) -> &Options {
        self.options
    }

    /// The value of a constant argument; a duration is its seconds.
    ///
    /// # Errors
    /// If there is no constant at `position`.
    pub fn constant(&self, position: usize) -> Result<Value> {
        self.read(position, Constant::to_value)
    }

    /// A constant argument as text.
    ///
    /// # Errors
    /// If it does not convert.
    pub fn text(&self, position: usize) -> Result<Text> {
        self.convert(position, |value| Ok(value.to_text()?.ok_or_else(|| value.unexpected("text"))?.into_owned()))
    }

    /// A constant argument as a number.
    ///
    /// # Errors
    /// If it does not convert.
    pub fn number(&self, position: usize) -> Result<Number> {
        self.convert(position, |value| value.to_number()?.ok_or_else(|| value.unexpected("a number")))
    }

    /// A constant argument as a whole number within `range`.
    ///
    /// # Errors
    /// If it is anything else.
    pub fn integer(&self, position: usize, range: RangeInclusive<i64>) -> Result<i64> {
        let wanted = || match (range.start(), range.end()) {
            (least, &i64::MAX) => format!("a whole number of at least {least}"),
            (least, most) => format!("a whole number from {least} to {most}"),
        };
        self.read(position, |constant| match (constant, constant.number().and_then(Number::to_int)) {
            (_, Some(int)) if range.contains(&int) => Ok(int),
            (Constant::Duration(duration), _) => {
                Err(Error::script(format_args!("expected {}, but got the duration {duration}", wanted())))
            }
            _ => Err(constant.to_value()?.unexpected(&wanted())),
        })
    }

    /// A constant argument as a duration: one written as such, text that spells one, or seconds.
    ///
    /// # Errors
    /// If it is none of those.
    pub fn duration(&self, position: usize) -> Result<Duration> {
        self.read(position, Constant::to_duration)
    }

    /// A pipe argument, as a script for the transform to copy and feed.
    ///
    /// # Errors
    /// If there is no pipe at `position`, or it has been taken already.
    pub fn script(&mut self, position: usize) -> Result<Script> {
        Script::new(self.pipe(position)?, self.options, Default::default())
    }

    /// A script error that points at an argument.
    pub fn error(&self, position: usize, message: impl std::fmt::Display) -> Error {
        Error::script(message).with_span(self.span_of(position))
    }

    /// Makes something of a constant argument. A failure is a script error that points at the argument.
    pub(crate) fn convert<T>(&self, position: usize, convert: impl FnOnce(&Value) -> Result<T>) -> Result<T> {
        self.read(position, |constant| convert(&constant.to_value()?))
    }

    fn read<T>(&self, position: usize, read: impl FnOnce(&Constant) -> Result<T>) -> Result<T> {
        let Some((Given::Constant(constant), span)) = self.given.get(position) else {
            return Err(self.error(position, format_args!("argument {} is not a constant", position + 1)));
        };
        read(constant).map_err(|error| error.with_kind(ErrorKind::Script).with_span(span))
    }

    /// What `get` makes of a constant argument, unless that is left out or `null`.
    pub(crate) fn optional<T>(&self, position: usize, get: fn(&Self, usize) -> Result<T>) -> Result<Option<T>> {
        let given = position < self.len() && !self.read(position, |constant| Ok(constant.is_null()))?;
        given.then(|| get(self, position)).transpose()
    }

    /// Whether a constant argument is a bare number, and so counts datapoints where a duration would measure time.
    pub(crate) fn is_number(&self, position: usize) -> bool {
        self.read(position, |constant| Ok(constant.number().is_some())).unwrap_or(false)
    }

    /// A duration that is not negative, in nanoseconds.
    pub(crate) fn length(&self, position: usize) -> Result<i64> {
        let nanos = self.read(position, |constant| constant.to_duration()?.nanos())?;
        if nanos < 0 { Err(self.error(position, "this duration cannot be negative")) } else { Ok(nanos) }
    }

    /// A duration that is more than zero, in nanoseconds.
    pub(crate) fn span(&self, position: usize) -> Result<i64> {
        let nanos = self.length(position)?;
        if nanos == 0 { Err(self.error(position, "this duration cannot be zero")) } else { Ok(nanos) }
    }

    /// The window edges of a duration, in the script's time zone.
    pub(crate) fn cuts(&self, position: usize) -> Result<Cuts> {
        self.read(position, |constant| Cuts::new(constant.to_duration()?, self.options.zone.clone()))
    }

    /// A time, from seconds or date text.
    pub(crate) fn time(&self, position: usize) -> Result<Time> {
        self.convert(position, |value| value.to_time(&self.options.zone)?.ok_or_else(|| value.unexpected("a time")))
    }

    /// The zone that an optional argument names, or else the script's.
    pub(crate) fn zone(&self, position: usize) -> Result<TimeZone> {
        match self.optional(position, Self::text)? {
            Some(name) => self.convert(position, |_| calendar::zone(&name)),
            None => Ok(self.options.zone.clone()),
        }
    }

    /// What a value or pipe argument compiled to.
    pub(crate) fn chain(&self, position: usize) -> Option<&Chain> {
        match self.given.get(position) {
            Some((Given::Value(chain) | Given::Pipe(chain), _)) => Some(chain),
            _ => None,
        }
    }

    /// Takes a pipe argument, or a value argument that the transform would rather run itself.
    pub(crate) fn pipe(&mut self, position: usize) -> Result<Chain> {
        match self.given.get_mut(position).map(|(given, _)| std::mem::replace(given, Given::Taken)) {
            Some(Given::Pipe(pipe) | Given::Value(pipe)) => {
                self.facts.add_pipe(&pipe.facts());
                Ok(pipe)
            }
            _ => Err(self.error(position, format_args!("argument {} is not a pipe", position + 1))),
        }
    }

    /// [`Self::pipe`], for one that must answer each datapoint at once.
    pub(crate) fn direct_pipe(&mut self, position: usize) -> Result<Chain> {
        let pipe = self.pipe(position)?;
        if !pipe.is_direct() {
            return Err(self.error(position, "this pipe must be one-to-one, and must not look ahead"));
        }
        self.facts.bulky |= pipe.facts().bulky;
        Ok(pipe)
    }

    /// Prepares the pipe taken from `position` for having only its last output used.
    pub(crate) fn finals(&mut self, position: usize, pipe: Chain) -> Result<Finals> {
        if let Some(by) = pipe.links.last().filter(|link| link.facts.per_key) {
            let error = Error::script("only the last output of this pipe is kept, so all keys but one would be lost");
            return Err(error.with_span(&by.span).with_hint("`map(key, pipe)` gives one object with every key"));
        }
        Finals::new(pipe, self.span_of(position))
    }

    /// Declares that the transform feeds its input to `pipe`, and gives that one's outputs.
    pub(crate) fn gives_outputs_of(&mut self, pipe: &Chain) {
        let Facts { accepts, gives, kept, moves_time, .. } = pipe.facts();
        self.usage = pipe.usage();
        self.facts.moves_time |= moves_time;
        self.facts = Facts { accepts, gives, kept, builds: false, ..self.facts.clone() };
    }

    /// Declares that the transform feeds its input to `pipe`, and makes something of that one's outputs.
    pub(crate) fn reads_outputs_of(&mut self, pipe: &Chain) {
        self.usage = Usage::reading(pipe.usage().fields());
        (self.facts.accepts, self.facts.kept) = (pipe.facts().accepts, Kept::NONE);
    }

    /// Declares that this call reads its input's time.
    pub(crate) fn reads_time(&mut self) {
        self.facts.reads_time = Some(self.span.clone());
    }

    pub(crate) fn span_of(&self, position: usize) -> &Span {
        self.given.get(position).map_or(self.span, |(_, span)| span)
    }
}
