//! The rows of a text, woven from columns and the fixed text between them.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{Level, dispatch};

use super::page::Page;
use super::source::{Source, Style};
use crate::data::{Column, RawCells, Sheet, Stamp, Texts, Typed};

/// A table's row of one empty cell. As a blank line it would be skipped.
pub(super) const EMPTY_ROW: &[u8] = b"\"\"";

/// Fixed text up to this long is copied at once.
const LITERAL: usize = 32;

/// The space that a hole and the text after it may overwrite.
const REACH: usize = 128 + LITERAL;

/// The text that all rows of a batch share, and the holes in it. Keys are escaped once, and no object is built.
pub(super) struct Template<'a, S> {
    style: &'a S,
    stamps: &'a [Stamp],
    /// Each with the text before it.
    holes: Vec<(Vec<u8>, Source<'a>)>,
    /// What follows the last hole.
    pub text: Vec<u8>,
    /// The last sheet, and whether its cells are all plain.
    sheet: Option<(&'a Sheet, bool)>,
}

impl<'a, S: Style> Template<'a, S> {
    pub fn new(style: &'a S, stamps: &'a [Stamp]) -> Self {
        Self { style, stamps, holes: Vec::new(), text: Vec::new(), sheet: None }
    }

    pub fn hole(&mut self, source: Source<'a>) {
        self.holes.push((std::mem::take(&mut self.text), source));
    }

    pub fn column(&mut self, column: &'a Column) {
        let source = match (column, column.typed()) {
            (Column::Same(value), _) => return self.style.spell(value, &mut self.text),
            (_, Some(Typed::Ints(ints))) => Source::Ints(ints),
            (_, Some(Typed::Floats(floats))) => Source::Floats(floats),
            (_, Some(Typed::Truths(truths))) => Source::Truths(truths),
            _ if let Some(texts) = column.long_texts(self.stamps.len()) => self.texts(texts),
            (_, Some(Typed::Codes(codes, texts))) => Source::Codes(codes, texts),
            (_, Some(Typed::Cells(raw))) if S::IS_TABLE && self.is_plain(&raw.sheet) => return self.cells(raw),
            (_, Some(Typed::Cells(raw))) if S::IS_TABLE => self.texts(Cow::Owned(raw.to_texts())),
            _ => Source::Values(column.view(self.stamps.len())),
        };
        self.hole(source);
    }

    fn texts(&self, texts: Cow<'a, Texts>) -> Source<'a> {
        let rows = self.stamps.len();
        let doubtful = if self.are_plain(texts.lines(0..rows), texts.present(rows), b'\n') { 0 } else { rows };
        let plain = (0..doubtful).map(|row| self.are_plain(texts.lines(row..row + 1), 1, b'\n')).collect();
        Source::Texts(texts, plain)
    }

    /// Adds plain cells to the last hole if they follow its own in their sheet, and otherwise as a new one.
    fn cells(&mut self, raw: &'a RawCells) {
        if let Some((_, Source::Cells(sheet, spans, place))) = self.holes.last_mut()
            && std::ptr::eq(*sheet, &*raw.sheet)
            && (*place + 1, &self.text[..]) == (raw.place, &[sheet.delimiter][..])
            && raw.extend(spans)
        {
            *place = raw.place;
            return self.text.clear();
        }
        self.hole(Source::Cells(&raw.sheet, Cow::Borrowed(&raw.cells), raw.place));
    }

    /// Whether a sheet is known to be plain. For a few of its rows, it is not worth a look.
    fn is_plain(&mut self, sheet: &'a Sheet) -> bool {
        if self.stamps.len() < sheet.rows / 8 {
            return false;
        }
        let known = self.sheet.filter(|(known, _)| std::ptr::eq(*known, sheet)).map(|(_, is_plain)| is_plain);
        let is_plain = known.unwrap_or_else(|| self.are_plain(sheet.lines.as_bytes(), sheet.rows, sheet.delimiter));
        self.sheet.insert((sheet, is_plain)).1
    }

    fn are_plain(&self, lines: &[u8], count: usize, separator: u8) -> bool {
        memchr::memchr_iter(b'\n', lines).count() <= count
            && dispatch!(Level::new(), _simd => self.style.are_plain(lines, separator))
    }

    /// A row for each stamp. `row_bytes` is what one took lately, so that the buffer seldom grows.
    pub fn weave(self, row_bytes: &AtomicUsize) -> Vec<u8> {
        let (Self { style, stamps, holes, text, .. }, mut strands) = (self, Vec::new());
        for (text, source) in holes {
            Strand::add_text(text, &mut strands);
            strands.push(Strand { source, after: [0; _], after_len: 0 });
        }
        Strand::add_text(text, &mut strands);
        let mut page = Page::new(row_bytes.load(Relaxed).min(1024) * stamps.len() + REACH);
        let end = dispatch!(Level::new(), _simd => weave(style, stamps, &mut strands, &mut page));
        row_bytes.store(end / stamps.len().max(1) + 4, Relaxed);
        page.cut(end)
    }
}

/// A hole, and the short text after it.
struct Strand<'a> {
    source: Source<'a>,
    after: [u8; LITERAL],
    after_len: usize,
}

impl Strand<'_> {
    fn add_text(text: Vec<u8>, strands: &mut Vec<Self>) {
        if text.len() > LITERAL {
            return strands.push(Self { source: Source::Fixed(text), after: [0; _], after_len: 0 });
        }
        if strands.is_empty() && !text.is_empty() {
            strands.push(Self { source: Source::Fixed(Vec::new()), after: [0; _], after_len: 0 });
        }
        if let Some(last) = strands.last_mut() {
            last.after[..text.len()].copy_from_slice(&text);
            last.after_len = text.len();
        }
    }
}

/// Writes the rows, and gives their end.
#[inline(always)]
fn weave<S: Style>(style: &S, stamps: &[Stamp], strands: &mut [Strand], page: &mut Page) -> usize {
    let mut at = 0;
    for (row, stamp) in stamps.iter().enumerate() {
        let start = at;
        for Strand { source, after, after_len } in &mut *strands {
            let mut room = page.room::<REACH>(at);
            let len = match source.write(row, stamp, style, room.first_chunk_mut().expect("a room is in reach")) {
                Some(len) => len % 128,
                None => {
                    at = page.append(at, |out| source.append(row, style, out));
                    room = page.room(at);
                    0
                }
            };
            room[len..][..LITERAL].copy_from_slice(after);
            at += len + *after_len;
        }
        if S::IS_TABLE && at == start + 1 {
            at = page.append(start, |out| out.extend(EMPTY_ROW.iter().chain(b"\n")));
        }
    }
    at
}
