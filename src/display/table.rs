//! The head and the tail of a result, as an aligned table.

use std::collections::VecDeque;
use std::sync::Mutex;

use comfy_table::{CellAlignment, ContentLineStyle, LineStyle, TableStyle};
use console::{Style, measure_text_width, truncate_str};
use indexmap::IndexMap;
use jiff::tz::TimeZone;

use super::Screen;
use super::text::{counted, leaves, one_line, readable_time, rounded, zone_name};
use crate::data::Batch;
use crate::formats::write::{Commit, Sink};
use crate::threads::lock;
use crate::{Datapoint, Result, Time, Value};

/// The most columns, and the most characters in a cell, even where the screen has no width.
const MOST: usize = 500;
/// The space between columns.
const GAP: usize = 2;
/// How narrow a column of text may get before others are left out.
const NARROW: usize = 16;

/// How a table shows its times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Times {
    /// On the wall clock, and no finer than the rows need.
    Readable,
    /// With their offset.
    Rfc3339,
    /// In seconds.
    Unix,
    /// Not at all.
    Hidden,
}

/// A sink that keeps the first and the last datapoints, and counts them all.
pub struct Table {
    rows: usize,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    head: Vec<Datapoint>,
    tail: VecDeque<Datapoint>,
    count: u64,
}

impl Sink for Table {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        Ok(Box::new(move || {
            let mut kept = lock(&self.kept);
            let point = |row: usize| Datapoint { t: batch.stamps[row].time, d: batch.data.get(row) };
            let in_head = (self.rows.div_ceil(2) - kept.head.len()).min(batch.len());
            kept.head.extend((0..in_head).map(point));
            kept.tail.extend((in_head.max(batch.len().saturating_sub(self.rows / 2))..batch.len()).map(point));
            let surplus = kept.tail.len().saturating_sub(self.rows / 2);
            kept.tail.drain(..surplus);
            kept.count += batch.len() as u64;
            Ok(())
        }))
    }
}

impl Table {
    /// A table of at most this many rows, half from each end.
    pub fn new(rows: usize) -> Self {
        Self { rows: rows.max(1), kept: Mutex::default() }
    }

    /// How many datapoints it was given.
    pub fn count(&self) -> u64 {
        lock(&self.kept).count
    }

    /// The datapoints that it shows.
    pub(crate) fn kept_rows(&self) -> Batch {
        let kept = lock(&self.kept);
        kept.head.iter().chain(&kept.tail).cloned().collect()
    }

    /// The header and then the rows, as text without control characters. A row of `…` stands for those left out.
    pub fn cells(&self, times: Times, zone: &TimeZone) -> Vec<Vec<String>> {
        transposed(&self.columns(times, zone, None).0)
    }

    /// The table in whole lines, with a note below on what it leaves out. It is empty if the result is.
    pub fn render(&self, times: Times, zone: &TimeZone, screen: Screen) -> String {
        let (mut columns, mut notes) = self.columns(times, zone, screen.width);
        if columns.is_empty() {
            return String::new();
        }
        let left_out = screen.width.map(|width| fit(&mut columns, width)).unwrap_or_default();
        if !left_out.is_empty() {
            let names: Vec<_> = left_out.iter().map(|column| column.name.as_str()).collect();
            notes.push(format!("{}: {}", counted(names.len() as u64, "more column"), names.join(", ")));
        }

        let mut rows = transposed(&columns).into_iter();
        let mut table = comfy_table::Table::new();
        let apart = ContentLineStyle::none().junction(' ');
        let rule = LineStyle::none().fill('─').junction(' ');
        table.load_style(TableStyle::new().header_lines(apart).header_separator(rule).content_lines(apart));
        table.set_header(rows.next().unwrap_or_default()).add_rows(rows);
        for (at, (drawn, column)) in table.column_iter_mut().zip(&columns).enumerate() {
            drawn.set_padding(((at > 0).into(), 0));
            drawn.set_cell_alignment(if column.numeric { CellAlignment::Right } else { CellAlignment::Left });
        }

        let styles = [Style::new().bold(), Style::new().dim()].into_iter().chain(std::iter::repeat(Style::new()));
        let lines = table.lines().zip(styles).map(|(line, style)| screen.paint(style, line.trim_end()));
        let notes = notes.iter().map(|note| truncate_str(note, screen.width.unwrap_or(MOST), "…"));
        lines.chain(notes.map(|note| screen.paint(Style::new().dim(), note))).map(|line| line + "\n").collect()
    }

    fn columns(&self, times: Times, zone: &TimeZone, width: Option<usize>) -> (Vec<Column>, Vec<String>) {
        let kept = lock(&self.kept);
        let points: Vec<_> = kept.head.iter().chain(&kept.tail).collect();
        let mut notes = Vec::new();
        let mut columns = data_columns(points.iter().map(|point| &point.d), &mut notes);
        if times != Times::Hidden && !points.is_empty() {
            columns.insert(0, time_column(&points.iter().map(|point| point.t).collect::<Vec<_>>(), times, zone));
        }
        let (mut before, mut hidden) = (kept.head.len(), (kept.count - points.len() as u64, "row"));

        // What `map` gives reads best with a row for each key.
        let too_wide = columns.len() > 6 || width.is_some_and(|width| total_width(&columns) > width);
        if let (1, [Datapoint { t, d: Value::Object(object) }]) = (kept.count, &kept.head[..])
            && let nested = object.values().iter().all(|value| matches!(value, Value::Object(_)))
            && object.values().len() > 1
            && (too_wide || nested)
        {
            // Keys are in no order that would make their ends telling, so more of them are shown.
            before = self.rows;
            let skipped = object.values().len().saturating_sub(before.saturating_mul(2));
            let entries = || object.iter().take(before).chain(object.iter().skip(before + skipped));
            notes.clear();
            columns = data_columns(entries().map(|(_, value)| value), &mut notes);
            columns.iter_mut().filter(|column| column.name == "d").for_each(|column| column.name = "value".into());
            columns.insert(0, Column::text("key", entries().map(|(key, _)| clean(key)).collect()));
            notes.extend((times != Times::Hidden).then(|| format!("at {}", readable_time(*t, zone))));
            hidden = (skipped as u64, "key");
        }

        if hidden.0 > 0 {
            columns.iter_mut().for_each(|column| column.cells.insert(before, "…".into()));
            notes.insert(0, format!("{} not shown", counted(hidden.0, hidden.1)));
        }
        (columns, notes)
    }
}

struct Column {
    name: String,
    cells: Vec<String>,
    numeric: bool,
    /// Whether its cells may be cut short. A number or a time that is cut would read as another.
    elastic: bool,
}

impl Column {
    fn text(name: &str, cells: Vec<String>) -> Self {
        Self { name: clean(name), cells, numeric: false, elastic: true }
    }

    fn of(name: &str, values: &[Option<&Value>]) -> Self {
        let mut column = Self::text(name, values.iter().map(|value| value.map(cell).unwrap_or_default()).collect());
        let mut present = values.iter().flatten().filter(|value| !value.is_null());
        if present.all(|value| value.as_number().is_some()) {
            let decimals = |cell: &str| cell.find('.').map_or(0, |point| cell.len() - point);
            let most = column.cells.iter().map(|cell| decimals(cell)).max().unwrap_or(0);
            column.cells.iter_mut().for_each(|cell| cell.push_str(&" ".repeat(most - decimals(cell))));
            (column.numeric, column.elastic) = (true, false);
        }
        column
    }

    fn width(&self) -> usize {
        self.cells.iter().chain([&self.name]).map(|cell| measure_text_width(cell)).max().unwrap_or(0)
    }

    fn width_within(&self, cap: usize) -> usize {
        if self.elastic { self.width().min(cap) } else { self.width() }
    }
}

fn clean(text: &str) -> String {
    match text.char_indices().nth(MOST) {
        Some((end, _)) => one_line(&text[..end]) + "…",
        None => one_line(text),
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Text(text) => clean(text),
        Value::Float(float) => rounded(*float),
        other => clean(&other.to_string()),
    }
}

/// A column for each field that any of the values has.
fn data_columns<'a>(values: impl Iterator<Item = &'a Value>, notes: &mut Vec<String>) -> Vec<Column> {
    let values: Vec<_> = values.collect();
    let mut fields = IndexMap::<String, Vec<Option<&Value>>>::new();
    let mut overflowed = false;
    for (row, value) in values.iter().enumerate() {
        leaves(value, &mut |path, leaf| {
            // `{"a.b": 1, "a": {"b": 2}}` has one path twice.
            let (mut name, mut number) = (path.to_owned(), 1);
            while fields.get(&name).is_some_and(|cells| cells[row].is_some()) {
                number += 1;
                name = format!("{path}_{number}");
            }
            if fields.len() < MOST || fields.contains_key(&name) {
                fields.entry(name).or_insert_with(|| vec![None; values.len()])[row] = Some(leaf);
            } else {
                overflowed = true;
            }
        });
    }
    notes.extend(overflowed.then(|| format!("only the first {MOST} fields are shown")));
    fields.iter().map(|(name, values)| Column::of(name, values)).collect()
}

fn time_column(times: &[Time], style: Times, zone: &TimeZone) -> Column {
    let whole = |unit: i64| times.iter().all(|time| time.0 % unit == 0);
    let fraction = match () {
        _ if whole(Time::SECOND) => "",
        _ if whole(1_000_000) || style == Times::Readable && !close_together(times) => "%.3f",
        _ if whole(1000) => "%.6f",
        _ => "%.9f",
    };
    let zoned = |time: &Time| time.timestamp().to_zoned_datetime(zone.clone());
    let format = match style {
        Times::Readable if times.iter().all(|time| zoned(time).time() == jiff::civil::Time::MIN) => "%Y-%m-%d".into(),
        Times::Readable => format!("%Y-%m-%d %H:%M:%S{fraction}"),
        _ if zone.iana_name() == Some("UTC") => format!("%Y-%m-%dT%H:%M:%S{fraction}Z"),
        _ => format!("%Y-%m-%dT%H:%M:%S{fraction}%:z"),
    };
    let show = |time: &Time| match style {
        Times::Unix => time.to_string(),
        _ => zoned(time).strftime(&format).to_string(),
    };
    let name = if style == Times::Readable { format!("t ({})", zone_name(zone)) } else { "t".into() };
    Column { elastic: false, ..Column::text(&name, times.iter().map(show).collect()) }
}

/// Whether milliseconds would show two neighbours as the same time.
fn close_together(times: &[Time]) -> bool {
    times.windows(2).any(|pair| (1..1_000_000).contains(&pair[0].0.abs_diff(pair[1].0)))
}

fn total_width(columns: &[Column]) -> usize {
    columns.iter().map(|column| column.width() + GAP).sum::<usize>().saturating_sub(GAP)
}

/// Cuts the widest texts short, and then takes off and returns the last columns, until the rest fit.
fn fit(columns: &mut Vec<Column>, width: usize) -> Vec<Column> {
    let needed = |columns: &[Column], cap| columns.iter().map(|column| column.width_within(cap) + GAP).sum::<usize>();
    let fitting = (1..=columns.len()).take_while(|&count| needed(&columns[..count], NARROW) <= width + GAP).count();
    let left_out = columns.split_off(fitting.max(2).min(columns.len()));
    let cap = (NARROW..=width).take_while(|&cap| needed(columns, cap) <= width + GAP).last().unwrap_or(NARROW);
    for column in columns.iter_mut().filter(|column| column.elastic) {
        for cell in column.cells.iter_mut().chain([&mut column.name]).filter(|cell| measure_text_width(cell) > cap) {
            *cell = truncate_str(cell, cap, "…").into_owned();
        }
    }
    left_out
}

fn transposed(columns: &[Column]) -> Vec<Vec<String>> {
    let header = columns.iter().map(|column| column.name.clone()).collect();
    let rows = columns.first().map_or(0, |column| column.cells.len());
    let rows = (0..rows).map(|row| columns.iter().map(|column| column.cells[row].clone()).collect());
    std::iter::once(header).chain(rows).collect()
}
