//! Replacing an output in one step, so that a run killed at any point leaves it whole: old or new.
//!
//! The new file or folder grows in `.NAME.pipescript/` beside the old one. That folder also holds the lock.

mod folder;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub use folder::{StagedFolder, is_hidden};

use crate::{Error, Result};

/// A folder that one process holds, and that goes away with it. One left by a killed process is taken over.
pub struct Claim {
    folder: PathBuf,
    _lock: File,
}

impl Claim {
    /// `None` if another run holds the folder.
    pub fn take(folder: PathBuf) -> io::Result<Option<Self>> {
        let path = folder.join("lock");
        loop {
            fs::create_dir_all(&folder)?;
            // The last holder may be removing the folder, or the file, at this very moment.
            let lock = match File::options().append(true).create(true).open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                lock => lock?,
            };
            match lock.try_lock() {
                Ok(()) if is_at(&lock, &path) => return Ok(Some(Self { folder, _lock: lock })),
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn empty(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else if entry.file_name() != "lock" {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // The lock goes last, when nothing is left to guard. What stays behind is cleared by the next run.
        let _ = self.empty().and_then(|()| fs::remove_file(self.folder.join("lock")));
        let _ = fs::remove_dir(&self.folder);
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|open| path.metadata().is_ok_and(|named| open.ino() == named.ino()))
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}

/// The sole right to replace a file or a folder, and the place where its successor is written.
pub struct Stage {
    target: PathBuf,
    staged: PathBuf,
    claim: Claim,
}

impl Stage {
    pub fn claim(target: &Path) -> Result<Self> {
        let busy = || {
            let message = format_args!("another run is writing {}", target.display());
            Error::new(crate::ErrorKind::Io, message).with_hint("run again when it has ended")
        };
        Self::try_claim(target).map_err(|error| cannot_write(target, error))?.ok_or_else(busy)
    }

    fn try_claim(target: &Path) -> io::Result<Option<Self>> {
        // Through a link, it is the file behind it that is replaced.
        let target = target.canonicalize().unwrap_or_else(|_| target.components().collect());
        let name = target.file_name().ok_or(ErrorKind::InvalidFilename)?;
        let folder = target.with_file_name(format!(".{}.pipescript", name.display()));
        let Some(claim) = Claim::take(folder)? else { return Ok(None) };
        if claim.folder.join("old").exists() && !target.exists() {
            fs::rename(claim.folder.join("old"), &target)?;
        }
        claim.empty()?;
        fs::create_dir(claim.folder.join("new"))?;
        Ok(Some(Self { staged: claim.folder.join("new").join(name), target, claim }))
    }

    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Where the successor is written.
    pub fn staged(&self) -> &Path {
        &self.staged
    }

    /// Lets the old file stand in the successor's place, for a writer to take its permissions or to add to a copy.
    pub fn start_file(&self) -> Result<()> {
        let started = match self.target.metadata() {
            Ok(old) if old.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(_) => link(&self.target, &self.staged),
            Err(_) => Ok(()),
        };
        started.map_err(|error| cannot_write(&self.target, error))
    }

    pub fn commit_file(self) -> Result<()> {
        fs::rename(&self.staged, &self.target).map_err(|error| cannot_write(&self.target, error))
    }
}

/// A second name for a file, or a copy where the file system has no links.
pub fn link(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
}

pub fn cannot_write(path: &Path, error: io::Error) -> Error {
    Error::io(format_args!("cannot write {}", path.display()), error)
}

pub fn cannot_read(path: &Path, error: io::Error) -> Error {
    Error::io(format_args!("cannot read {}", path.display()), error)
}
