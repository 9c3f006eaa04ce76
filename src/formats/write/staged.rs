//! Files that replace their target all at once, or not at all.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// A file that is written beside its target. If it is dropped, the target stays as it was.
///
/// A symbolic link stays, and what it points to is replaced. A device or a named pipe is written directly.
pub(crate) struct StagedFile {
    file: File,
    staged: Staged,
}

/// A complete file that waits to be put in place. Dropping it removes it.
#[derive(Debug, Default)]
#[must_use = "the target only changes with `commit`"]
pub struct Staged(Option<(TempPath, PathBuf)>);

impl StagedFile {
    /// Starts an empty file, with the permissions of the one that it will replace.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).map_err(|error| failed(path, error))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            other => Some(other?),
        };
        // Opening also refuses a folder, and a file that is protected: a rename would not ask.
        let direct = old.as_ref().map(|_| OpenOptions::new().append(true).open(path)).transpose()?;
        let target = behind_links(path).filter(|_| old.as_ref().is_none_or(Metadata::is_file));
        let Some(target) = target else {
            return Ok(Self { file: direct.ok_or(ErrorKind::NotFound)?, staged: Staged(None) });
        };
        let create = |path: &Path| create_like(path, old.as_ref());
        let temporary = tempfile::Builder::new().prefix(".pipescript-").suffix(".tmp").make_in(folder(&target), create);
        let (file, temporary) = temporary?.into_parts();
        Ok(Self { file, staged: Staged(Some((temporary, target))) })
    }

    pub(super) fn into_parts(self) -> (File, Staged) {
        (self.file, self.staged)
    }

    /// Ends the writing.
    #[cfg(feature = "pipeline")]
    pub fn close(self) -> Staged {
        self.staged
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Staged {
    /// Where it is being written, unless that is the target itself.
    pub(super) fn temporary(&self) -> Option<&Path> {
        self.0.as_ref().map(|(temporary, _)| &**temporary)
    }

    /// Puts the file in place. For a stream or a device there is nothing left to do.
    ///
    /// # Errors
    /// If renaming fails. The old file is then whole.
    pub fn commit(self) -> Result<()> {
        let Some((temporary, target)) = self.0 else { return Ok(()) };
        temporary.persist(&target).map_err(|refusal| failed(&target, refusal.error))
    }
}

fn failed(path: &Path, error: io::Error) -> Error {
    Error::io(format_args!("cannot write {}", path.display()), error)
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The end of a chain of symbolic links, which need not exist. `None` for a descriptor, such as `/dev/stdout`: whoever
/// opened that would not see a new file.
fn behind_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    loop {
        let real = folder(&path).canonicalize();
        if real.is_ok_and(|real| real.starts_with("/proc") || real == Path::new("/dev/fd")) {
            return None;
        }
        match fs::read_link(&path) {
            Ok(next) => path = folder(&path).join(next),
            Err(_) => return Some(path),
        }
    }
}

/// Creates a file that is never more open to others than the `old` one.
fn create_like(path: &Path, old: Option<&Metadata>) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    let Some(old) = old else { return options.open(path) };
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.open(path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and others only to their own groups.
        fchown(&file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&file, None, Some(old.gid()))).ok();
    }
    // Some file systems have no permissions to set.
    file.set_permissions(old.permissions()).ok();
    Ok(file)
}
