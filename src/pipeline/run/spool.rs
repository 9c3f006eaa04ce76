//! Files that carry items from one pass, or one process, to another. Each is a series of frames.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;
use std::sync::Mutex;

use foldhash::HashMap;

use super::event::Event;
use crate::data::Text;
use crate::data::packed::{Decoder, Encoder, Shapes};
use crate::pipeline::rows::Rows;
use crate::pipeline::stage::{cannot_read, cannot_write};
use crate::threads::lock;
use crate::{Error, Result, Value};

/// The last byte is the format's version.
const MAGIC: &[u8; 8] = b"pipespl1";
const BUFFER: usize = 64 << 10;

pub struct Spool {
    file: BufWriter<File>,
    frame: Encoder,
}

impl Spool {
    pub fn create(path: &Path) -> Result<Self> {
        Self::new(File::create(path).map_err(|error| cannot_write(path, error))?)
    }

    /// A spool that has no name, and is gone when it is dropped.
    pub fn temporary() -> Result<Self> {
        Self::new(tempfile::tempfile().map_err(failed)?)
    }

    pub fn new(file: File) -> Result<Self> {
        let mut file = BufWriter::with_capacity(BUFFER, file);
        file.write_all(MAGIC).map_err(failed)?;
        Ok(Self { file, frame: Encoder::default() })
    }

    pub fn push(&mut self, event: &Event) -> Result<()> {
        self.frame.event(event);
        self.end_frame()
    }

    /// Adds an item for an [`Index`].
    pub fn push_keyed(&mut self, key: &str, value: &Value) -> Result<()> {
        self.frame.text(key).value(value);
        self.end_frame()
    }

    fn end_frame(&mut self) -> Result<()> {
        let frame = &mut self.frame.0;
        let written =
            self.file.write_all(&(frame.len() as u64).to_le_bytes()).and_then(|()| self.file.write_all(frame));
        frame.clear();
        written.map_err(failed)
    }

    pub fn close(self) -> Result<File> {
        self.file.into_inner().map_err(|error| failed(error.into_error()))
    }

    /// Reads a temporary spool from its start.
    pub fn replay(self) -> Result<Replay> {
        let mut file = self.close()?;
        file.rewind().map_err(failed)?;
        Replay::new(file).map_err(failed)
    }
}

fn failed(error: io::Error) -> Error {
    Error::io("cannot use a temporary file", error)
}

/// The events of a spool.
pub struct Replay {
    file: BufReader<File>,
    /// Where the next frame starts.
    position: u64,
    frame: Vec<u8>,
    shapes: Shapes,
}

impl Replay {
    pub fn open(path: &Path) -> Result<Self> {
        File::open(path).and_then(Self::new).map_err(|error| cannot_read(path, error))
    }

    fn new(file: File) -> io::Result<Self> {
        let (mut file, mut magic) = (BufReader::new(file), [0; MAGIC.len()]);
        file.read_exact(&mut magic)?;
        if magic != *MAGIC {
            return Err(io::Error::other("it is from another version of pipescript"));
        }
        Ok(Self { file, position: MAGIC.len() as u64, frame: Vec::new(), shapes: Shapes::default() })
    }

    fn next_frame<T>(&mut self, decode: impl FnOnce(&mut Decoder) -> Option<T>) -> io::Result<Option<T>> {
        if self.file.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut len = [0; 8];
        self.file.read_exact(&mut len)?;
        self.frame.clear();
        let read = self.file.by_ref().take(u64::from_le_bytes(len)).read_to_end(&mut self.frame)?;
        self.position += (len.len() + read) as u64;
        let decoded = decode(&mut Decoder { bytes: &self.frame, shapes: &mut self.shapes });
        decoded.map(Some).ok_or_else(|| io::Error::other("it is damaged"))
    }

    /// Only its rows.
    pub fn rows(self) -> impl Iterator<Item = Result<Rows>> + Send {
        self.filter_map(|event| match event {
            Ok(Event::Rows(_, rows)) => Some(Ok(rows)),
            other => other.err().map(Err),
        })
    }
}

impl Iterator for Replay {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_frame(|frame| frame.event()).map_err(failed).transpose()
    }
}

/// Items by key. Only the keys are in memory.
pub struct Index {
    positions: HashMap<Text, u64>,
    file: Mutex<Replay>,
}

impl Index {
    pub fn open(path: &Path) -> Result<Self> {
        let (mut file, mut positions) = (Replay::open(path)?, HashMap::default());
        while let (position, Some(key)) = (file.position, file.next_frame(|frame| frame.text()).map_err(failed)?) {
            positions.insert(key, position);
        }
        Ok(Self { positions, file: Mutex::new(file) })
    }

    pub fn contains(&self, key: &Text) -> bool {
        self.positions.contains_key(key)
    }

    pub fn get(&self, key: &Text) -> Result<Option<Value>> {
        let Some(&position) = self.positions.get(key) else { return Ok(None) };
        let replay = &mut *lock(&self.file);
        replay.file.seek_relative(position as i64 - replay.position as i64).map_err(failed)?;
        replay.position = position;
        replay.next_frame(|frame| frame.text().and_then(|_| frame.value())).map_err(failed)
    }
}

/// The events of a unit whose turn has not come. A few stay in memory; more go to disk.
#[derive(Default)]
pub struct Outbox {
    events: Vec<Event>,
    bytes: usize,
    overflow: Option<Spool>,
}

impl Outbox {
    const IN_MEMORY: usize = 16 << 20;

    pub fn push(&mut self, event: Event) -> Result<()> {
        if self.bytes > Self::IN_MEMORY {
            let overflow = self.overflow.take().map_or_else(Spool::temporary, Ok)?;
            return self.overflow.insert(overflow).push(&event);
        }
        self.bytes += event.bytes();
        self.events.push(event);
        Ok(())
    }

    pub fn into_events(self) -> Result<impl Iterator<Item = Result<Event>> + Send> {
        let overflow = self.overflow.map(Spool::replay).transpose()?;
        Ok(self.events.into_iter().map(Ok).chain(overflow.into_iter().flatten()))
    }
}

/// Rows that wait for their turn, first in and first out. A few stay in memory; more go to disk.
#[derive(Default)]
pub struct Queue {
    front: VecDeque<Rows>,
    /// The spool's two ends, and how many batches lie between them.
    back: Option<(Spool, Replay, usize)>,
}

impl Queue {
    const IN_MEMORY: usize = 64;

    pub fn push(&mut self, rows: Rows) -> Result<()> {
        if self.back.is_none() && self.front.len() == Self::IN_MEMORY {
            let file = tempfile::NamedTempFile::new().map_err(failed)?;
            let reading = file.reopen().map_err(failed)?;
            let mut spool = Spool::new(file.into_file())?;
            let replay = spool.file.flush().and_then(|()| Replay::new(reading)).map_err(failed)?;
            self.back = Some((spool, replay, 0));
        }
        let Some((spool, _, count)) = &mut self.back else {
            self.front.push_back(rows);
            return Ok(());
        };
        *count += 1;
        spool.push(&Event::Rows(0, rows))
    }

    pub fn front(&self) -> Option<&Rows> {
        self.front.front()
    }

    pub fn pop(&mut self) -> Result<()> {
        self.front.pop_front();
        if let Some((spool, replay, count)) = &mut self.back {
            spool.file.flush().map_err(failed)?;
            if let Some(Event::Rows(_, rows)) = replay.next().transpose()? {
                self.front.push_back(rows);
            }
            *count -= 1;
        }
        self.back.take_if(|(_, _, count)| *count == 0);
        Ok(())
    }
}
