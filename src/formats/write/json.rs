//! JSON arrays, JSON Lines and plain lines.

use std::io::{self, Read, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::source::{Source, Style};
use super::{Commit, Encoder, Output, Sink, Staged, TimeOut, WriteOptions};
use crate::Result;
use crate::data::json_write::{self, Rfc3339};
use crate::data::{Batch, Column, Value};
use crate::formats::Format;
use crate::threads::lock;

pub(super) struct Json {
    format: Format,
    options: WriteOptions,
    /// The bytes that a row took lately, so that a batch's buffer seldom grows.
    row_bytes: AtomicUsize,
    state: Mutex<State>,
}

struct State {
    output: Output,
    /// Whether an array has been opened, and holds something.
    open: bool,
}

impl Json {
    pub fn new(mut output: Output, format: Format, options: &WriteOptions) -> Result<Self> {
        let old = if options.append { output.old()? } else { None };
        let kept = old.map_or(Ok(false), |old| keep(old, format, &mut output));
        let open = kept.map_err(|error| output.failed(error))?;
        Ok(Self { format, options: options.clone(), row_bytes: 0.into(), state: Mutex::new(State { output, open }) })
    }

    /// In an array each row starts with its comma, as only the next row tells that one is needed.
    fn rows(&self, batch: &Batch, out: &mut Vec<u8>) {
        let (before, after): (&[u8], &[u8]) = match self.format {
            Format::Json if self.options.minify => (b",", b""),
            Format::Json => (b",\n", b""),
            _ => (b"", b"\n"),
        };
        let mut row = Template::default();
        row.text.extend_from_slice(before);
        if self.options.values {
            row.data(&batch.data, batch.len());
        } else {
            let quoted = self.options.time_out == Some(TimeOut::Rfc3339);
            row.text.extend_from_slice(if quoted { br#"{"t":""# } else { br#"{"t":"# });
            row.hole(if quoted { Source::Rfc3339(Rfc3339::new(&self.options.zone).into()) } else { Source::Seconds });
            row.text.extend_from_slice(if quoted { br#"","d":"# } else { br#","d":"# });
            row.data(&batch.data, batch.len());
            row.text.push(b'}');
        }
        row.text.extend_from_slice(after);

        let last = Literal::new(row.text);
        for (at, stamp) in batch.stamps.iter().enumerate() {
            for (text, hole) in &mut row.holes {
                text.write(out);
                hole.write(at, stamp, &Quoted, out);
            }
            last.write(out);
        }
    }
}

struct Quoted;

impl Style for Quoted {
    const IS_TABLE: bool = false;

    #[inline(always)]
    fn spell(&self, value: &Value, out: &mut Vec<u8>) {
        json_write::value(value, out);
    }

    #[inline(always)]
    fn is_plain(&self, lines: &[u8]) -> bool {
        let mut escapes = 0;
        for &byte in lines {
            escapes |= u8::from((byte == b'"') | (byte == b'\\') | (byte < b' ') & (byte != b'\n'));
        }
        escapes == 0
    }
}

fn lines(batch: &Batch, out: &mut Vec<u8>) {
    let values = batch.data.view(batch.len());
    for row in 0..batch.len() {
        out.extend_from_slice(values[row].to_key().as_bytes());
        out.push(b'\n');
    }
}

impl Sink for Json {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        let mut bytes = Vec::with_capacity(self.row_bytes.load(Relaxed).min(1024) * batch.len() + 64);
        if self.format == Format::Lines {
            lines(&batch, &mut bytes)
        } else {
            self.rows(&batch, &mut bytes)
        }
        self.row_bytes.store(bytes.len() / batch.len() + 4, Relaxed);
        Ok(Box::new(move || {
            let mut state = lock(&self.state);
            if self.format == Format::Json && !std::mem::replace(&mut state.open, true) {
                bytes[0] = b'[';
            }
            state.output.put(&bytes)
        }))
    }

    fn flush(&self) -> Result<()> {
        lock(&self.state).output.pass_on()
    }
}

impl Encoder for Json {
    fn close(&mut self) -> Result<Staged> {
        let mut state = lock(&self.state);
        if self.format == Format::Json {
            let open = std::mem::take(&mut state.open);
            state.output.put(match open {
                false => b"[]\n",
                true if self.options.minify => b"]\n",
                true => b"\n]\n",
            })?;
        }
        state.output.close()
    }
}

/// The run has failed, and says so itself. An array stays open, but its line is ended to make room for the message.
impl Drop for Json {
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        if state.open {
            state.output.put(b"\n").ok();
        }
        state.output.pass_on().ok();
    }
}

/// Copies an `old` file up to where more can follow, and tells whether that is inside an array.
fn keep(mut old: impl Read, format: Format, output: &mut Output) -> io::Result<bool> {
    const TAIL: usize = 1 << 16;
    let mut tail = Vec::new();
    while old.by_ref().take(TAIL as u64).read_to_end(&mut tail)? > 0 {
        let copied = tail.len().saturating_sub(TAIL);
        output.write_all(&tail[..copied])?;
        tail.drain(..copied);
    }
    if format != Format::Json {
        if tail.last().is_some_and(|&last| last != b'\n') {
            tail.push(b'\n');
        }
        return output.write_all(&tail).map(|()| false);
    }
    match tail.trim_ascii_end().strip_suffix(b"]").map(<[u8]>::trim_ascii_end) {
        None => Err(io::Error::other("it holds no JSON array to add to")),
        Some([.., b'[']) => Ok(false),
        Some(items) => output.write_all(items).map(|()| true),
    }
}

/// The text that all rows of a batch share, and the holes in it. Keys are escaped once, and no object is built.
#[derive(Default)]
struct Template<'a> {
    holes: Vec<(Literal, Source<'a>)>,
    /// What follows the last hole.
    text: Vec<u8>,
}

impl<'a> Template<'a> {
    fn hole(&mut self, hole: Source<'a>) {
        self.holes.push((Literal::new(std::mem::take(&mut self.text)), hole));
    }

    fn data(&mut self, column: &'a Column, rows: usize) {
        match column {
            Column::Values(_) | Column::Compact(_) => self.hole(Source::of(column, rows, &Quoted)),
            Column::Same(value) => json_write::value(value, &mut self.text),
            Column::Records(records) => {
                self.text.push(b'{');
                for (at, (key, column)) in records.keys.iter().zip(&records.columns).enumerate() {
                    self.text.extend((at > 0).then_some(b','));
                    json_write::text(key, &mut self.text);
                    self.text.push(b':');
                    self.data(column, rows);
                }
                self.text.push(b'}');
            }
        }
    }
}

enum Literal {
    /// Padded, so that one store copies it.
    Short([u8; 16], usize),
    Long(Vec<u8>),
}

impl Literal {
    fn new(text: Vec<u8>) -> Self {
        let mut padded = [0; 16];
        let Some(start) = padded.get_mut(..text.len()) else { return Self::Long(text) };
        start.copy_from_slice(&text);
        Self::Short(padded, text.len())
    }

    #[inline(always)]
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Short(padded, len) => json_write::put(*padded, *len, out),
            Self::Long(text) => out.extend_from_slice(text),
        }
    }
}
