//! Where encoded bytes go, packed or not.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::mem;
use std::path::{Path, PathBuf};

use super::{Aligned, Jobs, Staged, StagedFile, WriteOptions};
use crate::formats::{Compression, Format};
use crate::{Error, Result};

/// What a [`Writer`](super::Writer) writes to.
pub enum Target {
    /// A file, which is replaced when the writer finishes.
    File(PathBuf),
    /// Standard output.
    Stdout,
    /// Anything else.
    Stream(Box<dyn Write + Send>),
}

impl Target {
    pub(super) fn path(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

/// An open target.
pub(crate) struct Output {
    name: String,
    /// The target and the file beside it, unless bytes are gone once they are written.
    staging: Option<(PathBuf, PathBuf, Staged)>,
    bytes: Aligned<Box<dyn Write + Send>>,
    packer: Option<Packer>,
}

impl Output {
    pub(super) fn open(target: Target, format: Format, options: &WriteOptions) -> Result<Self> {
        let compression = options.compression.or_else(|| Compression::from_path(target.path()?));
        let packer = compression.map(|compression| Packer::new(compression, options.threads));
        let (name, stream): (_, Box<dyn Write + Send>) = match target {
            Target::File(path) => return Self::to_file(path, packer),
            Target::Stream(stream) => ("the output", stream),
            Target::Stdout if !io::stdout().is_terminal() => ("to standard output", unbuffered_stdout()),
            Target::Stdout if format == Format::Parquet || packer.is_some() => {
                return Err(Error::script("this output is binary, and a terminal cannot show it")
                    .with_hint("write it to a file with `-o`"));
            }
            Target::Stdout => ("to standard output", Box::new(Terminal(io::stdout()))),
        };
        Ok(Self { name: name.into(), staging: None, bytes: Aligned::new(stream), packer })
    }

    fn to_file(path: PathBuf, packer: Option<Packer>) -> Result<Self> {
        let (file, staged) = StagedFile::create(&path)?.into_parts();
        let name = path.display().to_string();
        let staging = staged.temporary().map(Path::to_owned).map(|temporary| (path, temporary, staged));
        Ok(Self { name, staging, bytes: Aligned::new(Box::new(file)), packer })
    }

    /// Whether nothing shows until it is closed, so that it can be [restarted](Self::restart).
    pub fn is_staged(&self) -> bool {
        self.staging.is_some()
    }

    /// The error for a failed write.
    pub fn failed(&self, error: io::Error) -> Error {
        Error::io(format_args!("cannot write {}", self.name), error)
    }

    /// Appends bytes.
    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(|error| self.failed(error))
    }

    /// Hands what has been written to whoever may be waiting for it.
    pub fn pass_on(&mut self) -> Result<()> {
        if self.is_staged() { Ok(()) } else { self.drain() }
    }

    fn drain(&mut self) -> Result<()> {
        let packed = self.packer.as_mut().map_or(Ok(()), |packer| packer.drain(&mut self.bytes));
        packed.and_then(|()| self.bytes.flush()).map_err(|error| self.failed(error))
    }

    /// What the target holds now, if it is a file that holds anything.
    pub fn old(&self) -> Result<Option<Box<dyn Read + Send>>> {
        let path = self.staging.as_ref().map(|(path, ..)| path);
        path.filter(|path| path.metadata().is_ok_and(|old| old.len() > 0)).map(|path| self.read(path)).transpose()
    }

    /// Begins a staged file anew, and gives what had been written.
    pub fn restart(&mut self) -> Result<Box<dyn Read + Send>> {
        self.drain()?;
        let (path, temporary, _) = self.staging.as_ref().expect("only a staged file is restarted");
        let written = self.read(temporary)?;
        *self = Self::to_file(path.clone(), self.packer.take())?;
        Ok(written)
    }

    fn read(&self, path: &Path) -> Result<Box<dyn Read + Send>> {
        let unpacked = File::open(path).and_then(|file| match &self.packer {
            Some(packer) => packer.compression.unpack(file),
            None => Ok(Box::new(file)),
        });
        unpacked.map_err(|error| self.failed(error))
    }

    /// A file without a name for what must wait. It is beside the target where there is one, as that disk has room.
    pub fn spool(&self) -> tempfile::SpooledTempFile {
        const IN_MEMORY: usize = 8 << 20;
        match self.staging.as_ref().and_then(|(_, temporary, _)| temporary.parent()) {
            Some(folder) => tempfile::spooled_tempfile_in(IN_MEMORY, folder),
            None => tempfile::spooled_tempfile(IN_MEMORY),
        }
    }

    /// Writes what is left, and gives up the file.
    pub fn close(&mut self) -> Result<Staged> {
        self.drain()?;
        Ok(self.staging.take().map(|(.., staged)| staged).unwrap_or_default())
    }
}

/// Standard output without its own buffer, which would cut each write at a line break.
fn unbuffered_stdout() -> Box<dyn Write + Send> {
    #[cfg(unix)]
    if let Ok(file) = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned() {
        io::stdout().flush().ok();
        return Box::new(File::from(file));
    }
    Box::new(io::stdout())
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.packer {
            Some(packer) => packer.write(bytes, &mut self.bytes),
            None => self.bytes.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.bytes.flush()
    }
}

/// Packs blocks of a fixed size side by side, so that the bytes depend neither on batches nor on threads.
struct Packer {
    compression: Compression,
    block: Vec<u8>,
    jobs: Jobs<io::Result<Vec<u8>>>,
    /// An empty file is no valid archive, so even nothing is packed once.
    begun: bool,
}

impl Packer {
    const BLOCK: usize = 2 << 20;

    fn new(compression: Compression, threads: Option<usize>) -> Self {
        Self { compression, block: Vec::new(), jobs: Jobs::new(threads), begun: false }
    }

    fn write(&mut self, bytes: &[u8], out: &mut impl Write) -> io::Result<usize> {
        let taken = bytes.len().min(Self::BLOCK - self.block.len());
        self.block.extend_from_slice(&bytes[..taken]);
        if self.block.len() == Self::BLOCK {
            let (compression, block) = (self.compression, mem::take(&mut self.block));
            self.begun = true;
            if let Some(packed) = self.jobs.start(move || compression.pack(&block)) {
                out.write_all(&packed?)?;
            }
        }
        Ok(taken)
    }

    fn drain(&mut self, out: &mut impl Write) -> io::Result<()> {
        while let Some(packed) = self.jobs.collect() {
            out.write_all(&packed?)?;
        }
        if !mem::replace(&mut self.begun, true) || !self.block.is_empty() {
            out.write_all(&self.compression.pack(&mem::take(&mut self.block))?)?;
        }
        Ok(())
    }
}

/// Spells out control characters as JSON does, so that data cannot drive a terminal.
struct Terminal<W>(W);

impl<W: Write> Write for Terminal<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut shown = Vec::with_capacity(bytes.len());
        for part in bytes.utf8_chunks() {
            for c in part.valid().chars() {
                if c.is_control() && !matches!(c, '\n' | '\t') {
                    write!(shown, "\\u{:04x}", u32::from(c))?;
                } else {
                    write!(shown, "{c}")?;
                }
            }
            shown.extend_from_slice(part.invalid());
        }
        self.0.write_all(&shown).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    #[test]
    fn a_terminal_is_shown_control_characters() {
        let mut terminal = super::Terminal(Vec::new());
        terminal.write_all("é\t\u{1b}[2J\u{9b}\n".as_bytes()).unwrap();
        assert_eq!(str::from_utf8(&terminal.0), Ok("é\t\\u001b[2J\\u009b\n"));
    }
}
