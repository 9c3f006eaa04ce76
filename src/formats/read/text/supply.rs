//! The bytes of an input, unpacked and as UTF-8.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::pump::{self, PIECE_BYTES, Wrapping};
use crate::formats::read::part::{Halt, halted};
use crate::{Error, ErrorKind, Result};

/// How long a live stream gets to fill a block, and how often a wait looks up.
const GATHER: Duration = Duration::from_millis(2);
const POLL: Duration = Duration::from_millis(20);

/// How much of a file is read before its format is known.
const HEAD_BYTES: usize = 64 << 10;

/// An input as it is stored.
pub(crate) enum Raw {
    File(File),
    Stream(Box<dyn Read + Send>),
}

pub(crate) struct Supply {
    name: Arc<str>,
    /// The start of the text, from the first byte that has not been taken.
    head: Vec<u8>,
    taken: usize,
    given: bool,
    rest: Rest,
    done: Arc<AtomicU64>,
}

enum Rest {
    /// A file that threads read side by side.
    File(Arc<File>, Range<u64>),
    /// A thread of its own reads it, so that no other is stuck on a pipe when the run is over.
    Stream {
        pieces: Receiver<io::Result<Vec<u8>>>,
        live: bool,
    },
    Failed(Error),
    Ended,
}

/// Bytes of a file that are still to be read.
pub(super) struct Region {
    name: Arc<str>,
    file: Arc<File>,
    range: Range<u64>,
}

impl Region {
    /// Reads them into `buffer`, from `at` on.
    pub(super) fn read(self, buffer: &mut Vec<u8>, at: usize) -> Result<()> {
        let Self { name, file, range } = self;
        buffer.resize(at + (range.end - range.start) as usize, 0);
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_exact_at(&*file, &mut buffer[at..], range.start)
            .map_err(|error| cannot_read(&name, error));
        #[cfg(not(unix))]
        unreachable!("only on Unix are files read by position")
    }
}

impl Supply {
    pub(crate) fn open(name: &str, raw: Raw, wrapping: Wrapping, done: Arc<AtomicU64>) -> io::Result<Self> {
        let mut supply = Self { name: name.into(), head: Vec::new(), taken: 0, given: false, rest: Rest::Ended, done };
        let (stream, live): (Box<dyn Read + Send>, _) = match raw {
            Raw::Stream(stream) => (stream, true),
            Raw::File(mut file) => match file.metadata()? {
                about if !about.is_file() || about.len() == 0 => {
                    // Both ends of a small pipe spend their time waking each other. Only a pipe accepts this.
                    #[cfg(target_os = "linux")]
                    rustix::pipe::fcntl_setpipe_size(&file, 1 << 20).ok();
                    (Box::new(file), !about.is_file())
                }
                about => {
                    let start = file.stream_position()?;
                    supply.head.reserve_exact(about.len().min(HEAD_BYTES as u64) as usize);
                    (&file).take(supply.head.capacity() as u64).read_to_end(&mut supply.head)?;
                    if cfg!(unix) && wrapping.is_plain(&supply.head) {
                        supply.done.fetch_add(supply.head.len() as u64, Ordering::Relaxed);
                        supply.rest = Rest::file(Arc::new(file), start + supply.head.len() as u64..about.len());
                        return Ok(supply);
                    }
                    (Box::new(Cursor::new(std::mem::take(&mut supply.head)).chain(file)), false)
                }
            },
        };
        let pieces = pump::start(stream, wrapping, supply.done.clone())?;
        Ok(Self { rest: Rest::Stream { pieces, live }, ..supply })
    }

    /// What has been read and not taken.
    pub(crate) fn head(&self) -> &[u8] {
        &self.head[self.taken..]
    }

    pub(super) fn skip(&mut self, len: usize) {
        self.taken += len;
    }

    /// Whether the head is all there is. It is not if reading has failed: the text stops short.
    pub(super) fn ended(&self) -> bool {
        matches!(self.rest, Rest::Ended)
    }

    pub(super) fn failure(&self) -> Result<()> {
        if let Rest::Failed(error) = &self.rest { Err(error.clone()) } else { Ok(()) }
    }

    /// Tries to double the head, but not far past `most`. A live stream is waited for until `deadline`, if there is one. Says whether
    /// anything has changed.
    pub(crate) fn grow(&mut self, deadline: Option<Instant>, most: usize, halt: Halt) -> Result<bool> {
        let (mut head, ended) = (std::mem::take(&mut self.head), self.ended());
        head.drain(..std::mem::take(&mut self.taken));
        let len = head.len();
        let more = if 3 * len > most { most.saturating_sub(len) } else { len } + HEAD_BYTES;
        head.reserve_exact(more + PIECE_BYTES);
        match self.next_region(more) {
            Some(region) => region.read(&mut head, len)?,
            None => self.receive(&mut head, len + more, deadline, halt)?,
        }
        self.head = head;
        Ok(self.head.len() > len || self.ended() != ended)
    }

    /// Takes about `size` bytes: into `buffer`, or as a region for the caller to read when others need not wait.
    pub(super) fn take(&mut self, buffer: &mut Vec<u8>, size: usize, halt: Halt) -> Result<Option<Region>> {
        self.given = true;
        if self.head().is_empty() {
            self.head = Vec::new();
            self.taken = 0;
            if let Some(region) = self.next_region(size) {
                return Ok(Some(region));
            }
            buffer.clear();
            self.receive(buffer, size, None, halt)?;
            if size < PIECE_BYTES && buffer.len() > size {
                self.head = buffer.split_off(size);
            }
        } else if self.taken == 0 && self.head.len() <= size {
            *buffer = std::mem::take(&mut self.head);
        } else {
            buffer.clear();
            buffer.extend_from_slice(&self.head()[..size.min(self.head().len())]);
            self.taken += buffer.len();
        }
        Ok(None)
    }

    /// Whether anything has been taken.
    pub(super) fn has_given(&self) -> bool {
        self.given
    }

    /// Whether the next bytes could be long in coming.
    pub(super) fn is_dry(&self) -> bool {
        let Rest::Stream { pieces, live: true } = &self.rest else { return false };
        let mut next = crossbeam_channel::Select::new();
        next.recv(pieces);
        self.head().is_empty() && next.ready_timeout(GATHER).is_err()
    }

    /// All of the input as a file, for a format that is read from its end.
    pub(crate) fn into_file(mut self, halt: Halt) -> Result<File> {
        let spool = |error| Error::io("cannot write a temporary file", error);
        let (mut file, mut buffer) = (tempfile::tempfile().map_err(spool)?, Vec::new());
        while !(self.ended() && self.head().is_empty()) {
            self.failure()?;
            if let Some(region) = self.take(&mut buffer, PIECE_BYTES, halt)? {
                region.read(&mut buffer, 0)?;
            }
            io::Write::write_all(&mut file, &buffer).map_err(spool)?;
        }
        Ok(file)
    }

    fn next_region(&mut self, size: usize) -> Option<Region> {
        let Rest::File(file, range) = &self.rest else { return None };
        let end = range.end.min(range.start.saturating_add(size as u64));
        let region = Region { name: self.name.clone(), file: file.clone(), range: range.start..end };
        self.done.fetch_add(end - range.start, Ordering::Relaxed);
        self.rest = Rest::file(file.clone(), end..range.end);
        Some(region)
    }

    /// Fills `buffer` to `size` from a stream, or with what a live one sends at once.
    fn receive(&mut self, buffer: &mut Vec<u8>, size: usize, mut deadline: Option<Instant>, halt: Halt) -> Result<()> {
        let len = buffer.len();
        while let Rest::Stream { pieces, live } = &self.rest
            && buffer.len() < size
        {
            let limit = deadline.filter(|_| *live);
            match pieces.recv_deadline(limit.unwrap_or_else(|| Instant::now() + POLL)) {
                Ok(Ok(piece)) => {
                    if buffer.len() == len {
                        deadline = Some(Instant::now() + GATHER);
                    }
                    if buffer.is_empty() && piece.len() >= size {
                        *buffer = piece
                    } else {
                        buffer.extend_from_slice(&piece)
                    }
                }
                Ok(Err(error)) => self.rest = Rest::Failed(cannot_read(&self.name, error)),
                Err(RecvTimeoutError::Disconnected) => self.rest = Rest::Ended,
                Err(RecvTimeoutError::Timeout) if limit.is_some() => break,
                Err(RecvTimeoutError::Timeout) if halt() => return Err(halted()),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Ok(())
    }
}

impl Rest {
    fn file(file: Arc<File>, range: Range<u64>) -> Self {
        if range.is_empty() { Self::Ended } else { Self::File(file, range) }
    }
}

pub(crate) fn cannot_read(name: &str, error: io::Error) -> Error {
    let problem = if error.kind() == io::ErrorKind::UnexpectedEof { "it is cut short: " } else { "" };
    Error::new(ErrorKind::Io, format_args!("cannot read {name}: {problem}{error}"))
}
