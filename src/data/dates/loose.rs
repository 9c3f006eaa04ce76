//! Dates with slashes, dots or a month's name, as spreadsheets, mail and logs write them.

use jiff::civil::Date;

use super::{Fault, Order, Written, iso};

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The zones that RFC 2822 names, and the European ones that mean nothing else, in hours ahead of UTC.
#[rustfmt::skip]
const ZONES: [(&str, i32); 16] = [
    ("z", 0), ("ut", 0), ("utc", 0), ("gmt", 0), ("est", -5), ("edt", -4), ("cst", -6), ("cdt", -5),
    ("mst", -7), ("mdt", -6), ("pst", -8), ("pdt", -7), ("cet", 1), ("cest", 2), ("eet", 2), ("eest", 3),
];

/// What a text holds, in whatever order.
#[derive(Default)]
struct Parts {
    /// The date's numbers, each with its count of digits.
    numbers: [(i32, usize); 3],
    count: usize,
    /// The bytes after the first two numbers.
    separators: [u8; 2],
    month: Option<i32>,
    clock: Option<[i32; 3]>,
    nanos: i32,
    afternoon: Option<bool>,
    offset: Option<i32>,
    unknown_zone: bool,
}

pub(super) fn read(text: &str, order: Option<Order>) -> Result<Written, Fault> {
    let parts = Parts::of(text).ok_or(Fault::NoDate)?;
    let [year, month, day] = parts.date(order)?;
    let [mut hour, minute, second] = parts.clock.unwrap_or_default();
    if let Some(afternoon) = parts.afternoon {
        hour = if hour > 12 { 99 } else { hour % 12 + 12 * i32::from(afternoon) };
    }
    // A leap second counts as the one before it, and 24:00 ends the day.
    let second_of_day = hour * 3600 + minute * 60 + second.min(59);
    let date = Date::new(year as i16, month as i8, day as i8).map_err(|_| Fault::Impossible)?;
    if second_of_day > 24 * 3600 || minute > 59 || second > 60 {
        return Err(Fault::Impossible);
    }
    if parts.unknown_zone && parts.offset.is_none() {
        return Err(Fault::UnknownZone);
    }
    Ok(Written::new(date, second_of_day, parts.nanos, parts.offset))
}

impl Parts {
    fn of(text: &str) -> Option<Self> {
        let text = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
        let (mut parts, mut rest) = (Self::default(), text.as_bytes());
        rest.first().filter(|first| first.is_ascii_alphanumeric())?;
        loop {
            rest = match rest {
                [] => return Some(parts),
                [b'0'..=b'9', ..] => parts.number_or_clock(rest)?,
                [b'a'..=b'z' | b'A'..=b'Z', ..] => parts.word(rest)?,
                [sign @ (b'+' | b'-'), rest @ ..] if parts.clock.is_some() => parts.offset(*sign, rest)?,
                // JavaScript and mail follow an offset with the zone's name.
                [b'(', .., b')'] if parts.offset.is_some() => &[],
                [b' ' | b',' | b'-' | b'/' | b'.' | b':' | b'_', rest @ ..] => rest,
                // Spreadsheets and browsers put spaces that do not break before `PM`.
                [0xc2, 0xa0, rest @ ..] | [0xe2, 0x80, 0xaf, rest @ ..] => rest,
                _ => return None,
            };
        }
    }

    fn number_or_clock<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        let (number, digits, rest) = number(text)?;
        match rest {
            [b':', rest @ ..] if digits <= 2 && self.clock.is_none() => self.clock(number, rest),
            _ if self.count + usize::from(self.month.is_some()) == 3 => {
                let hour_alone = rest.trim_ascii_start().get(1).is_some_and(|m| m.eq_ignore_ascii_case(&b'm'));
                (hour_alone && self.clock.replace([number, 0, 0]).is_none()).then_some(rest)
            }
            _ => {
                *self.numbers.get_mut(self.count)? = (number, digits);
                if let (Some(separator), Some(&next)) = (self.separators.get_mut(self.count), rest.first()) {
                    *separator = next;
                }
                self.count += 1;
                Some(rest)
            }
        }
    }

    fn clock<'a>(&mut self, hour: i32, text: &'a [u8]) -> Option<&'a [u8]> {
        let two_digits = |text| number(text).filter(|&(_, digits, _)| digits == 2);
        let (minute, _, mut rest) = two_digits(text)?;
        let mut second = 0;
        if let [b':', seconds @ ..] = rest {
            (second, _, rest) = two_digits(seconds)?;
            if let [b'.' | b',', b'0'..=b'9', ..] = rest {
                (self.nanos, rest) = iso::fraction(&rest[1..])?;
            }
        }
        self.clock = Some([hour, minute, second]);
        Some(rest)
    }

    fn offset<'a>(&mut self, sign: u8, text: &'a [u8]) -> Option<&'a [u8]> {
        let (hours, minutes, rest) = match number(text)? {
            (both, 4, rest) => (both / 100, both % 100, rest),
            (hours, 1 | 2, [b':', rest @ ..]) => number(rest).map(|(minutes, _, rest)| (hours, minutes, rest))?,
            (hours, 1 | 2, rest) => (hours, 0, rest),
            _ => return None,
        };
        self.offset = Some((hours * 60 + minutes) * if sign == b'+' { 60 } else { -60 });
        (hours < 24 && minutes < 60).then_some(rest)
    }

    fn word<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        let (word, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        let is = |name: &str| word.eq_ignore_ascii_case(name.as_bytes());
        let shortens = |name: &&str| word.len() >= 3 && name.get(..word.len()).is_some_and(is);
        if let Some(month) = MONTHS.iter().position(shortens) {
            return self.month.replace(month as i32 + 1).is_none().then_some(rest);
        }
        if self.clock.is_none() {
            let fills = self.count > 0 && ["t", "st", "nd", "rd", "th", "of", "at"].into_iter().any(is);
            return (fills || WEEKDAYS.iter().any(shortens)).then_some(rest);
        }
        if is("am") || is("pm") {
            self.afternoon = Some(is("pm"));
        } else if let Some((_, hours)) = ZONES.iter().find(|(name, _)| is(name)) {
            self.offset.get_or_insert(hours * 3600);
        } else if word.iter().all(u8::is_ascii_uppercase) && (3..=5).contains(&word.len()) {
            self.unknown_zone = true;
        } else if !is("uhr") {
            return None;
        }
        Some(rest)
    }

    /// The year, month and day.
    fn date(&self, order: Option<Order>) -> Result<[i32; 3], Fault> {
        let [separator, second_separator] = self.separators;
        let separated = separator == second_separator && matches!(separator, b'-' | b'/' | b'.');
        match (self.month, &self.numbers[..self.count]) {
            (Some(month), &[(day, 1 | 2), (year, 4)] | &[(year, 4), (day, 1 | 2)]) => Ok([year, month, day]),
            (Some(month), &[(day, 1 | 2), (year, 2)]) => Ok([year + if year < 69 { 2000 } else { 1900 }, month, day]),
            (None, &[(year, 4), (month, 1 | 2), (day, 1 | 2)]) if separated => Ok([year, month, day]),
            (None, &[(a, 1 | 2), (b, 1 | 2), (year, 4)]) if separated => match order {
                _ if separator == b'.' => Ok([year, b, a]),
                Some(Order::DayFirst) => Ok([year, b, a]),
                Some(Order::MonthFirst) => Ok([year, a, b]),
                None if a > 12 || a == b => Ok([year, b, a]),
                None if b > 12 => Ok([year, a, b]),
                None => Err(Fault::UnknownOrder),
            },
            (None, &[(_, 1 | 2), (_, 1 | 2), (_, 2)]) if separated => Err(Fault::ShortYear),
            _ => Err(Fault::NoDate),
        }
    }
}

/// The number of up to four digits that `text` starts with, its count of digits, and the rest.
fn number(text: &[u8]) -> Option<(i32, usize, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take(5).take_while(|byte| byte.is_ascii_digit()).count());
    let number = digits.iter().fold(0, |number, digit| number * 10 + i32::from(digit - b'0'));
    (1..=4).contains(&digits.len()).then_some((number, digits.len(), rest))
}
