//! Reads a stream on a thread of its own, unpacking it and turning it into UTF-8.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam_channel::Receiver;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::formats::Compression;

/// How much is read at a time: a block's worth, so that a full piece need not be copied.
pub(super) const PIECE_BYTES: usize = 256 << 10;
const QUEUED_PIECES: usize = 4;

const PACKINGS: [(&[u8], Compression); 3] = [
    (b"\x1f\x8b", Compression::Gzip),
    (b"\x28\xb5\x2f\xfd", Compression::Zstd),
    (b"\x50\x2a\x4d\x18", Compression::Zstd),
];
const UTF16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

/// What must be done to an input's bytes, as far as its name and the options say.
#[derive(Clone, Copy)]
pub(crate) struct Wrapping {
    pub compression: Option<Compression>,
    pub encoding: Option<&'static Encoding>,
}

impl Wrapping {
    /// Whether an input that starts so can be read as it is.
    pub(super) fn is_plain(self, start: &[u8]) -> bool {
        let is_marked = PACKINGS.iter().map(|(mark, _)| mark).chain(&UTF16_MARKS).any(|mark| start.starts_with(mark));
        !is_marked && self.encoding.is_none() && self.compression.is_none()
    }
}

type Stream = Box<dyn Read + Send>;

/// Starts the thread, which adds the bytes that it reads to `done`. It ends with the stream, or at the first piece after
/// the receiver has gone.
pub(super) fn start(
    stream: Stream,
    wrapping: Wrapping,
    done: Arc<AtomicU64>,
) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, pieces) = crossbeam_channel::bounded(QUEUED_PIECES);
    std::thread::Builder::new().spawn(move || {
        let text = unwrap(Box::new(Counted(stream, done)), wrapping);
        let pumped = text.and_then(|text| pump(text, |piece| sender.send(Ok(piece)).is_ok()));
        pumped.or_else(|error| sender.send(Err(error))).ok();
    })?;
    Ok(pieces)
}

/// Unpacks and decodes a stream, as its first bytes or `wrapping` say.
fn unwrap(stream: Stream, wrapping: Wrapping) -> io::Result<Stream> {
    let (start, stream) = peek(stream, &PACKINGS.map(|(mark, _)| mark))?;
    // What ends within a mark was packed too, and is cut short.
    let marked =
        PACKINGS.iter().find(|(mark, _)| start.starts_with(mark) || start.len() > 1 && mark.starts_with(&start));
    let stream: Stream = match marked.map(|&(_, packing)| packing).or(wrapping.compression.filter(|_| start.len() < 2))
    {
        Some(packing) => packing.unpack(stream)?,
        None => stream,
    };
    let (start, stream) = peek(stream, &UTF16_MARKS)?;
    if wrapping.encoding.is_none() && !UTF16_MARKS.iter().any(|mark| start.starts_with(mark)) {
        return Ok(stream);
    }
    Ok(Box::new(DecodeReaderBytesBuilder::new().encoding(wrapping.encoding).bom_override(true).build(stream)))
}

/// Reads until it is clear whether a stream starts with one of `marks`. Gives those bytes, and the whole stream.
fn peek(mut stream: Stream, marks: &[&[u8]]) -> io::Result<(Vec<u8>, Stream)> {
    let (mut start, mut len) = (vec![0; 4096], 0);
    while marks.iter().any(|mark| mark.len() > len && mark.starts_with(&start[..len])) {
        match read_some(&mut stream, &mut start[len..])? {
            // A terminal would wait for more if it were asked again.
            0 => return Ok((start[..len].to_vec(), Box::new(Cursor::new(start).take(len as u64)))),
            more => len += more,
        }
    }
    start.truncate(len);
    Ok((start[..len.min(4)].to_vec(), Box::new(Cursor::new(start).chain(stream))))
}

/// Hands on pieces as they come, for as long as `send` says they are wanted.
fn pump(mut text: Stream, send: impl Fn(Vec<u8>) -> bool) -> io::Result<()> {
    let mut buffer = vec![0; PIECE_BYTES];
    loop {
        let piece = match read_some(&mut text, &mut buffer)? {
            0 => return Ok(()),
            PIECE_BYTES => std::mem::replace(&mut buffer, vec![0; PIECE_BYTES]),
            len => buffer[..len].to_vec(),
        };
        if !send(piece) {
            return Ok(());
        }
    }
}

fn read_some(stream: &mut Stream, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

/// Counts the bytes that are read from a stream.
struct Counted(Stream, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| _ = self.1.fetch_add(len as u64, Ordering::Relaxed))
    }
}
