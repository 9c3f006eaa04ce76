//! An output that is a folder, in which the user may keep files too.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Stage, cannot_read, cannot_write, link};
use crate::Result;

/// The file in an output folder that lists what runs have written there.
const MANIFEST: &str = ".pipescript-files";

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    version: u32,
    files: BTreeSet<Box<str>>,
}

impl Manifest {
    const VERSION: u32 = 1;

    fn read(folder: &Path) -> io::Result<Self> {
        let manifest: Self = match File::open(folder.join(MANIFEST)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            file => serde_json::from_reader(BufReader::new(file?))
                .map_err(|error| io::Error::other(format!("its {MANIFEST} is damaged: {error}")))?,
        };
        if manifest.version != Self::VERSION {
            return Err(io::Error::other(format!("its {MANIFEST} is from another version of pipescript")));
        }
        Ok(manifest)
    }

    fn write(folder: &Path, files: BTreeSet<Box<str>>) -> io::Result<()> {
        let mut file = BufWriter::new(File::create(folder.join(MANIFEST))?);
        serde_json::to_writer(&mut file, &Self { version: Self::VERSION, files })?;
        file.flush()
    }
}

/// A staged folder of data files. Whatever else the old folder holds is carried over.
pub struct StagedFolder {
    stage: Stage,
    /// The names that readers of the entry take for data.
    data: glob::Pattern,
    append: bool,
    written: BTreeSet<Box<str>>,
}

impl StagedFolder {
    pub fn claim(target: &Path, data: glob::Pattern, append: bool) -> Result<Self> {
        let folder = Self { stage: Stage::claim(target)?, data, append, written: BTreeSet::new() };
        let started = folder.survey().and_then(|_| fs::create_dir(&folder.stage.staged));
        started.map_err(|error| cannot_write(target, error))?;
        Ok(folder)
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// Where to write the file `name`; `None` if this run has written it already.
    pub fn add(&mut self, name: &str) -> Option<PathBuf> {
        self.written.insert(name.into()).then(|| self.stage.staged.join(name))
    }

    /// What the old folder holds that must stay, and which of that runs have written. Refuses another's data files.
    fn survey(&self) -> io::Result<(Vec<PathBuf>, BTreeSet<Box<str>>)> {
        let target = &self.stage.target;
        if !target.exists() {
            return Ok(Default::default());
        }
        let mut listed = Manifest::read(target)?.files;
        let mut kept = Vec::new();
        for entry in WalkDir::new(target).min_depth(1) {
            let entry = entry.map_err(io::Error::other)?;
            let (path, name) = (entry.relative_path(), entry.file_name().to_string_lossy());
            let is_data = !entry.file_type().is_dir() && self.data.matches(&name) && !is_hidden(path);
            if is_data && !(entry.depth() == 1 && listed.contains(&*name)) {
                let reason = format!("it holds {}, which no run wrote; move that, or write elsewhere", path.display());
                return Err(io::Error::other(reason));
            }
            if (!is_data || self.append) && path != Path::new(MANIFEST) {
                kept.push(path.to_owned());
            }
        }
        listed.retain(|name| self.append || !self.data.matches(name));
        Ok((kept, listed))
    }

    /// The data files that the folder will hold, in the order of their names.
    pub fn data_files(&self) -> Result<Vec<PathBuf>> {
        let Stage { target, staged, .. } = &self.stage;
        let (_, listed) = self.survey().map_err(|error| cannot_read(target, error))?;
        let names = listed.union(&self.written).filter(|name| self.data.matches(name));
        Ok(names.map(|name| if self.written.contains(name) { staged } else { target }.join(&**name)).collect())
    }

    /// Completes the new folder with what stays of the old.
    fn seal(&mut self) -> io::Result<()> {
        let (kept, listed) = self.survey()?;
        let Stage { target, staged, .. } = &self.stage;
        for path in kept.iter().filter(|path| !path.to_str().is_some_and(|name| self.written.contains(name))) {
            carry(&target.join(path), &staged.join(path))?;
        }
        let mut files = std::mem::take(&mut self.written);
        files.extend(listed);
        Manifest::write(staged, files)?;
        target.metadata().map_or(Ok(()), |old| fs::set_permissions(staged, old.permissions()))
    }

    pub fn commit(mut self) -> Result<()> {
        self.seal().and_then(|()| self.swap()).map_err(|error| cannot_write(&self.stage.target, error))
    }

    fn swap(&self) -> io::Result<()> {
        let Stage { target, staged, claim } = &self.stage;
        if !target.exists() {
            return fs::rename(staged, target);
        }
        let mut old = staged.clone();
        if exchange(staged, target).is_err() {
            // Where the file system cannot swap, the next run finishes what a kill between these two interrupts.
            old = claim.folder.join("old");
            fs::rename(target, &old)?;
            fs::rename(staged, target).or_else(|error| fs::rename(&old, target).and(Err(error)))?;
        }
        // Whatever someone has put in the old folder since it was sealed moves to the new one.
        let listed = Manifest::read(&old)?.files;
        for entry in WalkDir::new(&old).min_depth(1) {
            let entry = entry.map_err(io::Error::other)?;
            let path = entry.relative_path();
            let is_ours = path.to_str().is_some_and(|name| listed.contains(name)) || is_stage(path);
            if !is_ours && target.join(path).symlink_metadata().is_err() {
                carry(entry.path(), &target.join(path))?;
            }
        }
        remove_side_by_side(&old, &Vec::from_iter(listed));
        Ok(())
    }
}

/// Removing a file waits for the disk, which for thousands takes longer than writing them did. Any that are left go
/// with their folder.
fn remove_side_by_side(folder: &Path, names: &[Box<str>]) {
    const THREADS: usize = 32;
    std::thread::scope(|scope| {
        for names in names.chunks(names.len().div_ceil(THREADS).max(32)) {
            let own = names.iter().filter(|name| Path::new(&***name).file_name() == Some((***name).as_ref()));
            let remove = move || own.for_each(|name| drop(fs::remove_file(folder.join(&**name))));
            let _ = std::thread::Builder::new().spawn_scoped(scope, remove);
        }
    });
}

/// Whether a relative path starts with a dot at any level.
pub fn is_hidden(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_stage(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().ends_with(b".pipescript"))
}

fn carry(from: &Path, to: &Path) -> io::Result<()> {
    let old = from.symlink_metadata()?;
    if old.is_dir() {
        fs::create_dir(to).and_then(|()| fs::set_permissions(to, old.permissions()))
    } else {
        link(from, to)
    }
}

#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
