//! Which files a path stands for.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode_byte, utf8_percent_encode};
use walkdir::WalkDir;

use crate::data::Text;
use crate::formats::Compression;
use crate::pipeline::rows::shown;
use crate::pipeline::stage::{cannot_read, is_hidden};
use crate::pipeline::template::{self, Part};
use crate::{Error, ErrorKind, Options, Result, Time};

/// A file, a folder or a pattern.
#[derive(Clone)]
pub struct Location {
    pub path: PathBuf,
    /// The path as a pattern, if it was written as one. A variable's value is never a part of that.
    pattern: Option<String>,
    /// The names of the data files, where the path is a folder.
    in_folder: String,
    /// From when, and until before when.
    modified: (Option<Time>, Option<Time>),
    optional: bool,
}

impl Location {
    pub fn new(
        root: &Path,
        written: &str,
        options: &Options,
        in_folder: &str,
        modified: (Option<Time>, Option<Time>),
        optional: bool,
    ) -> Result<Self> {
        let is_wild = |part: &Part| matches!(part, Part::Literal(text) if text.contains(['*', '?', '[']));
        let pattern = Path::new(&Pattern::escape(&root.to_string_lossy()))
            .join(template::fill(written, options, Pattern::escape)?)
            .to_string_lossy()
            .into_owned();
        let pattern = template::parts(written).iter().any(is_wild).then_some(pattern);
        let path = root.join(template::fill(written, options, str::to_owned)?);
        Ok(Self { path, pattern, in_folder: in_folder.into(), modified, optional })
    }

    /// The files, in the order of their names. Hidden ones are left out, unless they are named.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        match self.pattern.as_ref().filter(|_| !self.path.exists()) {
            Some(pattern) => {
                let visible = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
                for path in glob::glob_with(pattern, visible).map_err(|error| Error::script(error.msg))? {
                    let path = path.map_err(|error| cannot_read(&self.path, std::io::Error::other(error)))?;
                    self.collect(path, &mut files)?;
                }
            }
            None if self.path.exists() => self.collect(self.path.clone(), &mut files)?,
            None => {}
        }
        files.sort_unstable();
        files.dedup();
        let found = files.len();
        if self.modified != (None, None) {
            files.retain(|path| self.is_in_time(path));
        }
        if files.is_empty() && !self.optional {
            let when = if found > 0 { " within its modification times" } else { "" };
            return Err(Error::new(ErrorKind::Io, format_args!("no file matches {}{when}", self.path.display()))
                .with_hint("if that is no fault, set `optional = true` in the catalog"));
        }
        Ok(files)
    }

    fn collect(&self, path: PathBuf, files: &mut Vec<PathBuf>) -> Result<()> {
        if !path.is_dir() {
            files.push(path);
            return Ok(());
        }
        let data = Pattern::new(&self.in_folder).map_err(|error| Error::script(error.msg))?;
        let walk = WalkDir::new(&path).min_depth(1).follow_links(true).into_iter();
        for entry in walk.filter_entry(|entry| !is_hidden(entry.relative_path())) {
            let entry = entry.map_err(|error| cannot_read(&path, std::io::Error::other(error)))?;
            if !entry.file_type().is_dir() && data.matches(&entry.file_name().to_string_lossy().to_lowercase()) {
                files.push(entry.into_path());
            }
        }
        Ok(())
    }

    /// A file whose time cannot be had counts, so that reading it says what is wrong.
    fn is_in_time(&self, path: &Path) -> bool {
        let modified = path.metadata().and_then(|file| file.modified()).ok();
        let time = modified.and_then(|time| Time::try_from(jiff::Timestamp::try_from(time).ok()?).ok());
        let (since, until) = self.modified;
        time.is_none_or(|time| since.is_none_or(|since| since <= time) && until.is_none_or(|until| time < until))
    }

    /// For an output of many files: their folder, and their name with a `*` for what tells them apart.
    pub fn folder(&self, many: bool) -> Result<Option<(&Path, String)>> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        match self.pattern.as_ref().map_or(0, |pattern| pattern.replace("[*]", "").matches('*').count()) {
            0 => Ok((many || self.path.is_dir()).then(|| (&*self.path, self.in_folder.clone()))),
            1 if name.matches('*').count() == 1 => Ok(self.path.parent().map(|folder| (folder, name.into()))),
            _ => Err(Error::script("the path of an output can have one `*`, in the file's name")),
        }
    }
}

/// A key as a part of a file's name, which stays in its folder and is not hidden.
pub fn file_name(key: &str) -> String {
    const UNSAFE: &AsciiSet = &CONTROLS.add(b'/').add(b'\\');
    const UNSAFE_ON_WINDOWS: &AsciiSet = &UNSAFE.add(b':').add(b'*').add(b'?').add(b'"').add(b'<').add(b'>').add(b'|');
    let forbidden = if cfg!(windows) { UNSAFE_ON_WINDOWS } else { UNSAFE };
    let mut name = String::new();
    for (at, c) in shown(key).char_indices() {
        match c {
            '.' if at == 0 => name += percent_encode_byte(b'.'),
            c if c.is_ascii() => name.extend(utf8_percent_encode(c.encode_utf8(&mut [0]), forbidden)),
            c => name.push(c),
        }
    }
    if name.is_empty() { "_".into() } else { name }
}

/// A file's name without its extensions. With a `base`, the folders below that come first.
pub fn stem(path: &Path, base: Option<&Path>) -> Text {
    let unpacked = if Compression::from_path(path).is_some() { path.with_extension("") } else { path.into() };
    let bare = unpacked.with_extension("");
    let name = base.and_then(|base| bare.strip_prefix(base).ok()).or(bare.file_name().map(Path::new));
    Vec::from_iter(name.into_iter().flatten().map(|part| part.to_string_lossy())).join("_").into()
}
