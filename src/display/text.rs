//! Values, times and counts as people read them.

use comfy_table::{ContentArrangement, presets};
use indicatif::HumanCount;
use jiff::tz::TimeZone;

use crate::error::Printable;
use crate::{Time, Value};

/// `text` made [`Printable`], with its line breaks escaped as well.
pub(crate) fn one_line(text: &str) -> String {
    Printable(text).to_string().replace('\n', "\\n")
}

/// `1 datapoint`, `1,200 datapoints`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// A wall-clock time, to the second.
pub(crate) fn readable_time(time: Time, zone: &TimeZone) -> String {
    zone.to_datetime(time.timestamp()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// What an axis or a column of times is called.
pub(crate) fn zone_name(zone: &TimeZone) -> String {
    let offset = || zone.to_fixed_offset().map_or("local time".into(), |offset| format!("UTC{offset}"));
    zone.iana_name().map_or_else(offset, Into::into)
}

/// A float to six decimals, or to six digits where it is very large or very small.
pub(super) fn rounded(number: f64) -> String {
    let trim = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    if number == 0.0 {
        return "0".into();
    }
    if (1e-3..1e15).contains(&number.abs()) {
        let shortest = number.to_string();
        let decimals = shortest.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        return if decimals <= 6 { shortest } else { trim(&format!("{number:.6}")) };
    }
    let scientific = format!("{number:.5e}");
    scientific.split_once('e').map(|(digits, exponent)| format!("{}e{exponent}", trim(digits))).unwrap_or_default()
}

/// Calls `visit` with each value below `value` that is no object, and its dotted path. A bare value is called `d`.
pub(super) fn leaves<'a>(value: &'a Value, visit: &mut impl FnMut(&str, &'a Value)) {
    fn walk<'a>(value: &'a Value, path: &mut String, visit: &mut impl FnMut(&str, &'a Value)) {
        match value {
            Value::Object(object) if !object.values().is_empty() => {
                let outer = path.len();
                for (key, member) in object.iter() {
                    path.extend([if outer == 0 { "" } else { "." }, key]);
                    walk(member, path, visit);
                    path.truncate(outer);
                }
            }
            leaf => visit(if path.is_empty() { "d" } else { path }, leaf),
        }
    }
    walk(value, &mut String::new(), visit);
}

/// A listing in aligned columns, whose last column wraps at `width`. An empty `header` is left out.
pub(crate) fn grid(header: &[&str], rows: Vec<Vec<String>>, width: Option<usize>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING);
    if !header.is_empty() {
        table.set_header(header);
    }
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| one_line(cell))));
    let last = table.column_count().saturating_sub(1);
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, if at == last { 0 } else { 2 }));
        if at < last {
            column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
        }
    }
    let fixed: usize = table.column_max_content_widths()[..last].iter().map(|&width| usize::from(width) + 2).sum();
    if let Some(width) = width {
        let width = width.max(fixed + 20).try_into().unwrap_or(u16::MAX);
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
    }
    table.trim_fmt()
}
