//! JSON arrays, JSON Lines and plain lines.

use std::io::{self, Read, Write};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use super::source::{Source, Style};
use super::weave::Template;
use super::{Commit, Encoder, Output, Sink, Staged, TimeOut, WriteOptions};
use crate::Result;
use crate::data::json_read::lanes;
use crate::data::spell::Rfc3339;
use crate::data::{Batch, Column, Value, json_write};
use crate::formats::Format;
use crate::threads::lock;

pub(super) struct Json {
    format: Format,
    options: WriteOptions,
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
    fn rows(&self, batch: &Batch) -> Vec<u8> {
        let (before, after): (&[u8], &[u8]) = match self.format {
            Format::Json if self.options.minify => (b",", b""),
            Format::Json => (b",\n", b""),
            _ => (b"", b"\n"),
        };
        let mut row = Template::new(&Quoted, &batch.stamps);
        row.text.extend_from_slice(before);
        if self.options.values {
            add_data(&batch.data, &mut row);
        } else {
            let quoted = self.options.time_out == Some(TimeOut::Rfc3339);
            row.text.extend_from_slice(if quoted { br#"{"t":""# } else { br#"{"t":"# });
            row.hole(if quoted { Source::Rfc3339(Rfc3339::new(&self.options.zone).into()) } else { Source::Seconds });
            row.text.extend_from_slice(if quoted { br#"","d":"# } else { br#","d":"# });
            add_data(&batch.data, &mut row);
            row.text.push(b'}');
        }
        row.text.extend_from_slice(after);
        row.weave(&self.row_bytes)
    }
}

fn add_data<'a>(column: &'a Column, row: &mut Template<'a, Quoted>) {
    let Column::Records(records) = column else { return row.column(column) };
    row.text.push(b'{');
    for (at, (key, column)) in records.keys.iter().zip(&records.columns).enumerate() {
        row.text.extend((at > 0).then_some(b','));
        json_write::text(key, &mut row.text);
        row.text.push(b':');
        add_data(column, row);
    }
    row.text.push(b'}');
}

struct Quoted;

impl Style for Quoted {
    const IS_TABLE: bool = false;

    fn spell(&self, value: &Value, out: &mut Vec<u8>) {
        json_write::value(value, out);
    }

    #[inline(always)]
    fn is_plain(&self, bytes: &[u8; 16], len: usize) -> bool {
        lanes::escaped(bytes).trailing_zeros() as usize >= len
    }

    #[inline(always)]
    fn are_plain(&self, lines: &[u8], _: u8) -> bool {
        let mut escapes = 0;
        for &byte in lines {
            escapes |= u8::from((byte == b'"') | (byte == b'\\') | (byte < b' ') & (byte != b'\n'));
        }
        escapes == 0
    }
}

fn lines(batch: &Batch) -> Vec<u8> {
    let (values, mut out) = (batch.data.view(batch.len()), Vec::new());
    for row in 0..batch.len() {
        out.extend_from_slice(values[row].to_key().as_bytes());
        out.push(b'\n');
    }
    out
}

impl Sink for Json {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        let mut bytes = if self.format == Format::Lines { lines(&batch) } else { self.rows(&batch) };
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
