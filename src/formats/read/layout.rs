//! Finds, from the first records, whether they are datapoints and which field is the time.

use super::clock::{Clock, dotted};
use super::{Found, ReadOptions, TimeUnit};
use crate::data::dates::{self, Fault, Order, Pattern};
use crate::data::{Fields, Text, Value};
use crate::{Error, Result};

/// How many records are looked at when the first does not settle everything.
const SAMPLE_ROWS: usize = 1000;

const TIME_NAMES: [&str; 8] = ["t", "ts", "time", "timestamp", "@timestamp", "date", "datetime", "created_at"];
const TIME_OF_DAY_NAMES: [&str; 10] =
    ["time", "timeofday", "hour", "zeit", "uhrzeit", "heure", "hora", "ora", "tijd", "tid"];
const DURATION_WORDS: [&str; 6] = ["dur", "dauer", "elapsed", "length", "pace", "time"];

/// How spreadsheets store the dates from 1968 to 2064.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 25_000.0..60_000.0;

/// What a datapoint may hold. Only the first two are read.
pub(super) const DATAPOINT_KEYS: [&str; 4] = ["t", "d", "o", "dt"];

/// How an input's records become datapoints.
#[derive(Clone, Default)]
pub(super) struct Layout {
    pub datapoints: bool,
    pub clock: Option<Clock>,
}

impl Layout {
    /// Looks at as few records as will do: `sample` gives at least some fields of up to that many from the start.
    /// `columns` are a table's.
    pub(super) fn find(
        options: &ReadOptions,
        columns: Option<&[Text]>,
        mut sample: impl FnMut(usize, &Fields) -> Result<Vec<Value>>,
    ) -> Result<(Self, Found)> {
        let look = |records: &[Value]| {
            let names = columns.map_or_else(|| records.first().map(keys).unwrap_or_default(), <[Text]>::to_vec);
            let mut survey = Survey { options, pattern: options.pattern()?, records, names, unsure: false };
            let layout = survey.layout();
            Ok((layout.map(|layout| (survey.found(&layout, columns.is_some()), layout)), survey.unsure))
        };
        let (found, layout) = match look(&sample(1, &likely_fields(options, columns.unwrap_or_default()))?)? {
            (_, true) => look(&sample(SAMPLE_ROWS, &Fields::all())?)?.0?,
            (sure, false) => sure?,
        };
        Ok((layout, found))
    }

    /// The fields of a record that give `fields` of its datapoint's data.
    pub(super) fn record_fields(&self, fields: &Fields) -> Fields {
        if self.datapoints {
            Fields { whole: false, named: vec![("d".into(), fields.clone())] }
        } else {
            fields.clone()
        }
    }
}

/// The error for a record among datapoints.
#[cold]
pub(super) fn no_datapoint(record: &Value) -> Error {
    let error = match keys(record).iter().find(|key| !DATAPOINT_KEYS.contains(&key.as_str())) {
        Some(key) => {
            Error::data(format_args!("the input starts with datapoints, but this one also has the key `{key}`"))
        }
        None => record.unexpected("a datapoint, with `t` and `d`"),
    };
    error.with_hint("`--records` reads each value whole")
}

fn is_time_name(name: &str) -> bool {
    TIME_NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// The columns that usually settle the layout. Even one row of a Parquet column means unpacking a page of it.
fn likely_fields(options: &ReadOptions, columns: &[Text]) -> Fields {
    let is_given = |name: &str| options.timestamp.as_ref().is_some_and(|path| path.starts_with(name));
    let likely = columns.iter().filter(|name| is_time_name(name) || is_given(name) || name.as_str() == "d");
    Fields { whole: false, named: likely.map(|name| (name.clone(), Fields::all())).collect() }
}

fn keys(record: &Value) -> Vec<Text> {
    if let Value::Object(object) = record { object.keys().to_vec() } else { Vec::new() }
}

/// How much a value looks like a time.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    /// A number too small to be a recent time.
    Small,
    Large,
    Date,
    /// Like `1.2.10`, which is more often a version.
    Perhaps,
}

struct Survey<'a> {
    options: &'a ReadOptions,
    pattern: Option<Pattern>,
    records: &'a [Value],
    names: Vec<Text>,
    /// Whether more records could change the answer.
    unsure: bool,
}

impl<'a> Survey<'a> {
    fn layout(&mut self) -> Result<Layout> {
        let (options, has) = (self.options, |key: &str| self.names.iter().any(|name| name.as_str() == key));
        let datapoints = has("t")
            && has("d")
            && self.names.iter().all(|name| DATAPOINT_KEYS.contains(&name.as_str()))
            && !options.records
            && options.timestamp.as_deref().is_none_or(|name| name == "t");
        let path = match &options.timestamp {
            _ if options.notimestamp => None,
            _ if datapoints => Some(vec!["t".into()]),
            Some(name) => Some(self.given_path(name)?),
            None => self.time_field().map(|name| vec![name]),
        };
        Ok(Layout { datapoints, clock: path.map(|path| self.clock(path, datapoints)).transpose()? })
    }

    fn found(&self, layout: &Layout, columns: bool) -> Found {
        let clock = layout.clock.as_ref().filter(|_| !layout.datapoints);
        let data = self.records.first().and_then(|record| record.field(&"d".into()).ok());
        Found {
            datapoints: layout.datapoints,
            timed: layout.clock.is_some() || self.records.is_empty() && !columns && !self.options.notimestamp,
            time_fields: clock
                .iter()
                .flat_map(|clock| [Some(dotted(&clock.path).into()), clock.time_of_day.clone()])
                .flatten()
                .collect(),
            fields: if layout.datapoints { data.map(keys).unwrap_or_default() } else { self.names.clone() },
            columns: columns && !layout.datapoints,
            ..Found::default()
        }
    }

    /// The values at `path`, without those that are missing.
    fn values(&self, path: &[Text]) -> impl Iterator<Item = &'a Value> {
        let at_path = |record| path.iter().try_fold(record, |value: &'a Value, name| value.field(name).ok());
        self.records.iter().filter_map(at_path).filter(|value| value.convert_to_number() != Some(None))
    }

    fn likeness(&self, value: &Value) -> Option<Likeness> {
        if matches!(value.plain(), Value::Bool(_) | Value::Array(_) | Value::Object(_)) {
            return None;
        }
        if let Some(pattern) = &self.pattern {
            return pattern.read(&value.to_key()).ok().map(|_| Likeness::Date);
        }
        match (value.convert_to_number().flatten(), value.as_str().map(|text| dates::read(text, None))) {
            (Some(number), _) => Some(if number.to_f64() >= 1e8 { Likeness::Large } else { Likeness::Small }),
            (_, None | Some(Err(Fault::NoDate))) => None,
            (_, Some(Err(Fault::ShortYear | Fault::Impossible))) => Some(Likeness::Perhaps),
            _ => Some(Likeness::Date),
        }
    }

    fn given_path(&mut self, name: &str) -> Result<Vec<Text>> {
        let path = Vec::from_iter(name.split('.').map(Text::new));
        if self.names.iter().any(|known| known.as_str() == name) {
            return Ok(vec![name.into()]);
        }
        let starts_here = path.len() == 1 && self.names.is_empty() || self.names.contains(&path[0]);
        if self.values(&path).next().is_some() || self.records.is_empty() && (starts_here || self.names.is_empty()) {
            return Ok(path);
        }
        self.unsure = true;
        Err(Error::script(format_args!("the input has no field `{name}` to take the time from"))
            .with_hint(list_fields(&self.names))
            .with_close_name(name, &self.names))
    }

    fn time_field(&mut self) -> Option<Text> {
        let values = |name| self.values(std::slice::from_ref(name));
        let named = Vec::from_iter(
            self.names
                .iter()
                .filter(|name| is_time_name(name))
                .map(|name| (name, values(name).find_map(|value| self.likeness(value)))),
        );
        let named_like = |kinds: &[Likeness]| {
            named.iter().find(|(_, like)| like.is_some_and(|like| kinds.contains(&like))).map(|(name, _)| *name)
        };
        let dated = |name: &&Text| {
            self.values(std::slice::from_ref(name)).next().and_then(|value| self.likeness(value))
                == Some(Likeness::Date)
        };
        let strong = named_like(&[Likeness::Date, Likeness::Large, Likeness::Perhaps]);
        let field = strong.or_else(|| named_like(&[Likeness::Small])).or_else(|| self.names.iter().find(dated));
        // With a time format, or nothing to go by, the name is enough, and a misfit is reported with its line.
        let by_name =
            named.first().map(|(name, _)| *name).filter(|_| self.pattern.is_some() || self.records.is_empty());
        let field = field.or(by_name).cloned();
        let blank = |name: &Text| self.values(std::slice::from_ref(name)).next().is_none();
        let undecided = named.iter().take_while(|(name, _)| Some(*name) != strong).any(|(_, like)| like.is_none());
        self.unsure |= undecided || field.is_none() && self.names.iter().any(blank);
        field
    }

    fn clock(&mut self, path: Vec<Text>, datapoints: bool) -> Result<Clock> {
        let first = self.values(&path).find(|value| self.likeness(value).is_some());
        let number = first.and_then(Value::convert_to_number).flatten().map(|number| number.to_f64().abs());
        let unit = self.options.time_unit.unwrap_or(match number.unwrap_or_default() {
            1e17.. => TimeUnit::Ns,
            1e14.. => TimeUnit::Us,
            1e11.. => TimeUnit::Ms,
            _ => TimeUnit::S,
        });
        let scale = match unit {
            TimeUnit::S => 9,
            TimeUnit::Ms => 6,
            TimeUnit::Us => 3,
            TimeUnit::Ns => 0,
        };
        let pattern = self.pattern.clone().or_else(|| self.packed_date(&path, first?));
        let order = self.values(&path).filter_map(Value::as_str).find_map(proven_order);
        let needs_order = first.and_then(Value::as_str).is_some_and(dates::has_order);
        self.unsure |= first.is_none() || needs_order && order.is_none();
        let date_only =
            first.is_some_and(|first| (number.is_none() || pattern.is_some()) && !first.to_key().contains(':'));
        let time_of_day = if date_only && !datapoints { self.time_of_day(&path) } else { None };
        let counts_days = self.is_date_field(&path) && number.is_some_and(|number| SPREADSHEET_DAYS.contains(&number));
        let numeric = number.is_some() && pattern.is_none() && !counts_days;
        Ok(Clock { path, time_of_day, scale, numeric, counts_days, pattern, order, zone: self.options.zone.clone() })
    }

    /// Whether a field's name promises dates, and no option says that its numbers are something else.
    fn is_date_field(&self, path: &[Text]) -> bool {
        let is_date = |name: &Text| ["date", "datetime"].iter().any(|known| name.eq_ignore_ascii_case(known));
        path.last().is_some_and(is_date) && self.options.time_unit.is_none()
    }

    /// The pattern for a `date` such as 20240301, which as seconds would be a day in 1970.
    fn packed_date(&self, path: &[Text], first: &Value) -> Option<Pattern> {
        let text = first.to_key();
        let likely = text.len() == 8 && ["19", "20"].iter().any(|century| text.starts_with(century));
        (likely && self.is_date_field(path))
            .then(|| Pattern::new("%Y%m%d").ok())?
            .filter(|pattern| pattern.read(&text).is_ok())
    }

    /// The field that is named like a time of day and holds one, or else the one after the date, if it does.
    fn time_of_day(&mut self, date: &[Text]) -> Option<Text> {
        let letters = |name: &Text| {
            String::from_iter(name.split('(').next().unwrap_or_default().chars().filter(|c| c.is_alphabetic()))
                .to_lowercase()
        };
        let date_name = letters(date.first().filter(|_| date.len() == 1)?);
        let is_named = |name: &&Text| {
            TIME_OF_DAY_NAMES.contains(&letters(name).as_str()) || letters(name) == date_name.replace("date", "time")
        };
        let next = self.names.iter().skip_while(|name| **name != date[0]).nth(1);
        let next = next.filter(|name| !DURATION_WORDS.iter().any(|word| letters(name).contains(word)));
        let mut unsure = false;
        let found = self.names.iter().filter(is_named).chain(next).find(|name| {
            let first = self.values(std::slice::from_ref(name)).next();
            unsure |= first.is_none();
            first.and_then(Value::as_str).is_some_and(dates::is_time_of_day)
        });
        let found = found.cloned();
        self.unsure |= unsure;
        found
    }
}

/// The order of day and month, if only one makes `text` a date.
fn proven_order(text: &str) -> Option<Order> {
    match [Order::DayFirst, Order::MonthFirst].map(|order| dates::read(text, Some(order)).ok().map(|_| order)) {
        [Some(order), None] | [None, Some(order)] => Some(order),
        _ => None,
    }
}

/// A hint that names an input's fields.
pub(super) fn list_fields(names: &[Text]) -> String {
    const SHOWN: usize = 30;
    let shown =
        Vec::from_iter(names.iter().take(SHOWN).map(|name| format!("`{}`", &name[..name.floor_char_boundary(60)])))
            .join(", ");
    match names.len() {
        0 => "it has no fields".into(),
        1..=SHOWN => format!("its fields are {shown}"),
        count => format!("its fields are {shown} and {} more", count - SHOWN),
    }
}
