//! A text on each line.

use super::syntax::{Scan, Stop, Syntax};
use crate::data::json_read::{Cells, Extent, Row};
use crate::data::{BATCH_ROWS, Column, Fields, Text, Texts, Typed};

#[derive(Default)]
pub(super) struct Lines(Vec<Extent>);

impl Syntax for Lines {
    fn scan(&mut self, bytes: &[u8], ended: bool, most: usize, scan: &mut Scan) -> Stop {
        self.0.clear();
        let most = most.min(BATCH_ROWS);
        let unfinished = (ended && bytes.last().is_some_and(|&last| last != b'\n')).then_some(bytes.len());
        for end in memchr::memchr_iter(b'\n', bytes).chain(unfinished).take(most) {
            let line = Extent::new(scan.len, end - usize::from(bytes[scan.len..end].ends_with(b"\r")));
            self.0.push(line);
            scan.rows.push(Row::new(line, scan.lines));
            (scan.len, scan.lines) = (bytes.len().min(end + 1), scan.lines + 1);
        }
        if self.0.len() == most { Stop::Full } else { Stop::Dry }
    }

    fn cells(&self, _: &Text) -> Option<Cells<'_>> {
        None
    }

    fn records(&mut self, text: &str, rows: &[u32], fields: &Fields) -> Column {
        if !fields.whole && fields.named.is_empty() {
            return Column::default();
        }
        let line = |&row: &u32| self.0[row as usize].range();
        if !Texts::are_long(rows.iter().map(|row| line(row).len())) {
            return Column::filled(rows.len(), |at, slot| Text::store(text, line(&rows[at]), slot));
        }
        Typed::Texts(Texts::gather(text.as_bytes(), rows.iter().map(|row| Some(line(row))))).into()
    }
}
