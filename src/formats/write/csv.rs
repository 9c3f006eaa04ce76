//! CSV and TSV, whose header must be written before all fields are known.
//!
//! A file is written in the hope that no field comes late, and once more if one did. A stream cannot be taken back, so
//! its first rows are held until the header is fairly sure.

use std::io::{self, BufWriter, Read, Seek, Write};
use std::sync::{Arc, Mutex};

use tempfile::SpooledTempFile;

use super::csv_rows::Dialect;
use super::{Columns, Commit, Encoder, Leaf, Output, Sink, Staged, WriteOptions, leaves};
use crate::Result;
use crate::data::{Batch, Text};
use crate::formats::Format;
use crate::threads::lock;

/// The rows whose fields make the header of a stream, unless the input runs dry before.
const HELD_ROWS: usize = 10_000;

pub(super) struct Csv {
    dialect: Dialect,
    /// The columns that batches can be encoded for out of order. A lock of its own, as the other is held for writes.
    known: Mutex<Option<Known>>,
    state: Mutex<State>,
}

#[derive(Clone)]
struct Known {
    columns: Arc<Columns>,
    /// Whether the header has gone out.
    settled: bool,
}

struct State {
    output: Output,
    columns: Arc<Columns>,
    stage: Stage,
}

enum Stage {
    /// A file, and the width of its header once it has one.
    File(Option<usize>),
    /// A stream without a header so far, and the number of its rows.
    Held(BufWriter<SpooledTempFile>, usize),
    Settled,
}

impl Csv {
    pub fn new(mut output: Output, format: Format, options: &WriteOptions) -> Result<Self> {
        let dialect = Dialect::new(format, options)?;
        let old = if options.append { output.old()? } else { None };
        let old =
            old.map_or(Ok(Vec::new()), |old| keep(old, &dialect, &mut output)).map_err(|error| output.failed(error))?;
        let stage = match output.is_staged() {
            true => Stage::File((!old.is_empty()).then_some(old.len())),
            false => Stage::Held(BufWriter::new(output.spool()), 0),
        };
        let columns = Arc::new(Columns::new(old, options));
        Ok(Self { dialect, known: Mutex::default(), state: Mutex::new(State { output, columns, stage }) })
    }

    /// Writes a batch that may bring new columns.
    fn admit(&self, batch: &Batch, state: &mut State) -> Result<()> {
        if let Stage::Held(_, held) = state.stage
            && held + batch.len() > HELD_ROWS
        {
            self.admit(&batch.slice(0..HELD_ROWS - held), state)?;
            return self.admit(&batch.slice(HELD_ROWS - held..batch.len()), state);
        }
        let leaves = leaves(batch);
        if !matches!(state.stage, Stage::Settled) {
            let columns = Arc::make_mut(&mut state.columns);
            leaves.iter().for_each(|leaf| _ = columns.add(&leaf.path, leaf.first_filled(batch.len()).is_some()));
        }
        let late = first_late(&leaves, batch.len(), &state.columns);
        let stamps = &batch.stamps[..late.map_or(batch.len(), |(row, _)| row)];
        let rows = self.dialect.rows(stamps, &leaves, &state.columns);
        match &mut state.stage {
            Stage::File(width) => {
                if width.is_none() {
                    *width = Some(state.columns.names().len());
                    state.output.put(&self.dialect.header(&state.columns))?;
                }
                *lock(&self.known) = Some(Known { columns: state.columns.clone(), settled: false });
                state.output.put(&rows)?;
            }
            Stage::Held(spool, held) => {
                spool.write_all(&rows).map_err(|error| state.output.failed(error))?;
                *held += stamps.len();
                if *held == HELD_ROWS {
                    self.settle(state)?;
                }
            }
            Stage::Settled => state.output.put(&rows)?,
        }
        late.map_or(Ok(()), |(row, leaf)| Err(state.columns.refusal(&leaf.path, batch.stamps[row])))
    }

    /// Fixes the header, and makes the rows so far fit it.
    fn settle(&self, state: &mut State) -> Result<()> {
        let written = state.columns.names().len();
        let kept = Arc::make_mut(&mut state.columns).settle(&self.dialect.options.expected_fields);
        let (rows, has_header): (Box<dyn Read>, _) = match std::mem::replace(&mut state.stage, Stage::Settled) {
            Stage::Settled => return Ok(()),
            Stage::File(Some(width)) if width == written && width == kept.len() => return Ok(()),
            Stage::File(Some(_)) => (state.output.restart()?, true),
            Stage::File(None) => (Box::new(io::empty()), false),
            Stage::Held(mut spool, _) => {
                spool.rewind().map_err(|error| state.output.failed(error))?;
                (Box::new(spool.into_parts().0), false)
            }
        };
        *lock(&self.known) = Some(Known { columns: state.columns.clone(), settled: true });
        state.output.put(&self.dialect.header(&state.columns))?;
        self.dialect.refit(rows, has_header, &kept, &mut state.output).map_err(|error| state.output.failed(error))
    }
}

/// The first row with a value that has no column.
fn first_late<'a>(leaves: &'a [Leaf], rows: usize, columns: &Columns) -> Option<(usize, &'a Leaf)> {
    let unknown = leaves.iter().filter(|leaf| columns.place(&leaf.path).is_none());
    unknown.filter_map(|leaf| Some((leaf.first_filled(rows)?, leaf))).min_by_key(|(row, _)| *row)
}

/// Copies an `old` table, and gives the names of its columns.
fn keep(old: impl Read, dialect: &Dialect, output: &mut Output) -> io::Result<Vec<Text>> {
    let mut reader = dialect.reader(old);
    let mut names = Vec::new();
    while let Some(row) = reader.read_byte_record()? {
        if names.is_empty() {
            names.extend(row.unescaped_iter().map(|name| Text::new(String::from_utf8_lossy(&name).trim())));
        }
        if row.len() != names.len() || matches!(&names[..], [name] if name.contains([',', ';', '\t', '|'])) {
            return Err(io::Error::other("it cannot be added to: it has another delimiter, or rows of other lengths"));
        }
        output.write_all(row.as_slice())?;
        output.write_all(b"\n")?;
    }
    Ok(names)
}

impl Known {
    /// Whether writing these leaves changes nothing about the columns.
    fn covers(&self, leaves: &[Leaf], rows: usize) -> bool {
        leaves.iter().all(|leaf| match self.columns.place(&leaf.path) {
            Some(place) => self.settled || self.columns.is_filled(place) || leaf.first_filled(rows).is_none(),
            None => self.settled && leaf.first_filled(rows).is_none(),
        })
    }
}

impl Sink for Csv {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        let known = lock(&self.known).clone();
        if let Some(known) = known
            && let leaves = leaves(&batch)
            && known.covers(&leaves, batch.len())
        {
            let rows = self.dialect.rows(&batch.stamps, &leaves, &known.columns);
            return Ok(Box::new(move || lock(&self.state).output.put(&rows)));
        }
        Ok(Box::new(move || self.admit(&batch, &mut lock(&self.state))))
    }

    fn flush(&self) -> Result<()> {
        let mut state = lock(&self.state);
        if matches!(state.stage, Stage::Held(_, 1..)) {
            self.settle(&mut state)?;
        }
        state.output.pass_on()
    }
}

impl Encoder for Csv {
    fn close(&mut self) -> Result<Staged> {
        let mut state = lock(&self.state);
        self.settle(&mut state)?;
        state.output.close()
    }
}

/// The run has failed, and says so itself. A stream still gets the rows that came before.
impl Drop for Csv {
    fn drop(&mut self) {
        self.flush().ok();
    }
}
