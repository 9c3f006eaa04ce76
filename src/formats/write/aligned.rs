//! Writes that are large and aligned, which Linux takes at a third of the cost of others.

use std::io::{self, BufWriter, Write};

const WRITE_BYTES: usize = 128 << 10;

/// A buffer that is always filled before it is written.
pub(crate) struct Aligned<W: Write>(pub BufWriter<W>);

impl<W: Write> Aligned<W> {
    pub fn new(inner: W) -> Self {
        Self(BufWriter::with_capacity(WRITE_BYTES, inner))
    }
}

impl<W: Write> Write for Aligned<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = WRITE_BYTES - self.0.buffer().len() % WRITE_BYTES;
        self.0.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
