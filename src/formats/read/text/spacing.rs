//! How an input lays out its JSON, as its first two records show.

use memchr::{memchr, memmem, memrchr};

use crate::Limits;
use crate::data::Keys;
use crate::data::json_read::Scanner;

#[derive(Clone)]
pub(super) struct JsonDialect {
    /// The records are the items of top-level arrays.
    pub array: bool,
    /// Those are all on one line.
    pub one_line: bool,
    /// A record takes several lines.
    pub spread: bool,
    /// What stands between two records.
    pub between: Vec<u8>,
    /// The keys of the first record.
    pub shape: Keys,
    /// What is sure to be found at the start of a record, and what is likely to. Both begin `lead` bytes before it.
    sure: Vec<u8>,
    likely: Vec<u8>,
    lead: usize,
}

/// How far it is known that a text holds values in a row, so that an array is one record.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum InARow {
    Unknown,
    /// Its extension says so.
    Likely,
    Certain,
}

impl JsonDialect {
    /// Also says whether `bytes` were enough to be sure, or `None` if the first record has not arrived.
    pub(super) fn find(bytes: &[u8], rows: InARow, limits: &Limits) -> (Self, Option<bool>) {
        let mut scanner = Scanner::new(bytes, limits.data_depth.saturating_add(2));
        let top = scanner.space(0);
        let inside = scanner.space(top + 1);
        let (array, is_sure) = unpacks(&bytes[top..], scanner.byte(inside), rows, limits);
        let start = if array { inside } else { top };
        let scanned = scanner.value(start);
        let end = scanned.unwrap_or(bytes.len());
        let after = scanner.space(end);
        let has_comma = array && scanner.byte(after) == b',';
        let next = if has_comma { scanner.space(after + 1) } else { after };

        let (first, second) = (&bytes[start..end], &bytes[next..]);
        let first_line = &first[..memchr(b'\n', first).unwrap_or(first.len())];
        let spread = if scanned.is_ok() { first_line.len() < first.len() } else { first_line.trim_ascii().len() == 1 };
        let between = Some(&bytes[end..next]).filter(|_| !second.is_empty() && has_comma == array);
        let lead = match between {
            _ if !array => b"\n",
            Some(between) => last_line(between).unwrap_or(between),
            None => last_line(&bytes[..start]).unwrap_or(b","),
        };
        let opening = first.get(..1).filter(|it| matches!(it, [b'{' | b'[']) && (array || spread)).unwrap_or_default();
        // Within one line, only the first key tells a record from an object nested in one.
        let mut shared = first.iter().zip(second).take(64).take_while(|(a, b)| a == b);
        let key = shared.position(|(&byte, _)| byte == b':').filter(|_| !lead.starts_with(b"\n"));
        let dialect = Self {
            array,
            one_line: array && memchr(b'\n', bytes[top..].trim_ascii_end()).is_none(),
            spread,
            between: between.unwrap_or(if array { b"," } else { b"\n" }).into(),
            shape: Keys::default(),
            sure: [lead, opening].concat(),
            likely: [lead, key.map_or(opening, |colon| &first[..colon])].concat(),
            lead: lead.len(),
        };
        let has_arrived = !scanned.is_err_and(|flaw| flaw.may_be_cut_short(bytes));
        (dialect, has_arrived.then_some(is_sure && (!array || scanned.is_err() || !second.is_empty())))
    }

    pub(super) fn resume(&self, bytes: &[u8]) -> Option<usize> {
        Some(memmem::find(bytes, &self.sure)? + self.lead)
    }

    pub(super) fn guess(&self, bytes: &[u8]) -> Option<usize> {
        Some(memmem::find(bytes, &self.likely)? + self.lead)
    }
}

/// From the last line break on.
fn last_line(bytes: &[u8]) -> Option<&[u8]> {
    memrchr(b'\n', bytes).map(|at| &bytes[at..])
}

/// Whether `bytes` starts with an array that holds the records, and whether more bytes could not change that.
fn unpacks(bytes: &[u8], first_item: u8, rows: InARow, limits: &Limits) -> (bool, bool) {
    match (bytes.first(), rows, first_item) {
        (Some(b'['), InARow::Unknown, b'{' | b']') => return (true, true),
        (Some(b'['), InARow::Unknown, _) | (Some(b'['), InARow::Likely, b'{') => {}
        _ => return (false, true),
    }
    // A line like `[1, 2]` with more after it is one of many.
    let line = memchr(b'\n', &bytes[..bytes.len().min(1 << 16)]);
    match line.filter(|&end| Scanner::new(&bytes[..end], limits.data_depth).value(0).is_ok()) {
        Some(end) if bytes[end..].trim_ascii_start().is_empty() => (true, false),
        line => (line.is_none(), true),
    }
}
