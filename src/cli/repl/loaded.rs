//! A stream that has been loaded.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use jiff::tz::TimeZone;

use crate::cli::drive::Driver;
use crate::cli::literal::field_step;
use crate::cli::workspace::Files;
use crate::data::{Batch, Column, Needs, Text, Types};
use crate::display::{counted, grid, one_line, readable_time};
use crate::formats::read::{Found, Input, Reader};
use crate::formats::write::{Commit, Sink, leaves};
use crate::threads::lock;
use crate::{Result, Script, Stream, Time, Value};

/// Larger files are read again for each query.
const KEPT_FILE_BYTES: u64 = 256 << 20;
/// So are those that would take more memory than this, as packed ones may.
const KEPT_BYTES: usize = 768 << 20;
/// The most fields that are listed, as data that is keyed by an id has no end of them.
const MOST_FIELDS: usize = 1000;

#[derive(Clone)]
pub(super) struct Loaded {
    pub files: Files,
    found: Found,
    decoded: Option<Arc<Vec<Batch>>>,
    pub survey: Arc<Survey>,
}

/// What a stream holds.
#[derive(Default)]
pub(super) struct Survey {
    pub count: u64,
    range: Option<(Time, Time)>,
    /// The types and the first value at each path. The empty path is the data itself.
    fields: IndexMap<Vec<Text>, (Types, Value)>,
}

impl Survey {
    pub fn of(batch: &Batch) -> Self {
        let times = || batch.stamps.iter().map(|stamp| stamp.time);
        let describe = |column: &Column| {
            let values = column.view(batch.len());
            let values = (0..batch.len()).map(|row| &values[row]);
            let example = values.clone().find(|value| !value.is_null()).cloned().unwrap_or_default();
            (values.fold(Types::NONE, |types, value| types | value.kind()), example)
        };
        let leaves = leaves(batch).into_iter().take(MOST_FIELDS);
        let fields = leaves.map(|leaf| (leaf.path, describe(&leaf.column))).collect();
        Self { count: batch.len() as u64, range: times().min().zip(times().max()), fields }
    }

    fn add(&mut self, later: Self) {
        self.count += later.count;
        self.range = self.range.into_iter().chain(later.range).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        for (path, (types, example)) in later.fields {
            if let Some(known) = self.fields.get_mut(&path) {
                *known = (known.0 | types, if known.1.is_null() { example } else { known.1.clone() });
            } else if self.fields.len() < MOST_FIELDS {
                self.fields.insert(path, (types, example));
            }
        }
    }

    /// Each field, and each object on the way to one, as a script spells it.
    pub fn field_names(&self) -> Vec<String> {
        self.fields.keys().flat_map(|path| (1..=path.len()).map(|depth| spelled(&path[..depth]))).collect()
    }

    /// A listing of the first `most` fields.
    pub fn list_fields(&self, most: usize, width: Option<usize>) -> String {
        let row = |(path, (types, example)): (&Vec<Text>, &(Types, Value))| {
            vec![spelled(path), types.to_string(), console::truncate_str(&example.brief(), 36, "…").into_owned()]
        };
        let listing = grid(&["field", "type", "example"], self.fields.iter().take(most).map(row).collect(), width);
        match self.fields.len().saturating_sub(most) {
            0 => listing,
            more => format!("{listing}\n… and {} (see :fields)", counted(more as u64, "more field")),
        }
    }
}

fn spelled(path: &[Text]) -> String {
    if path.is_empty() { "$".into() } else { path.iter().map(|name| field_step(name)).collect() }
}

/// Surveys a stream, and keeps its batches for as long as they fit.
struct Loader(Mutex<Loading>);

struct Loading {
    survey: Survey,
    batches: Option<Vec<Batch>>,
    room: usize,
}

impl Sink for Loader {
    fn encode(&self, batch: Batch) -> Result<Commit<'_>> {
        let survey = Survey::of(&batch);
        // A value in memory takes about twice what it measures.
        let bytes = 2 * batch.data.total_size(batch.len()).bytes + size_of_val(&batch.stamps[..]);
        Ok(Box::new(move || {
            let mut loading = lock(&self.0);
            loading.survey.add(survey);
            loading.room = loading.room.saturating_sub(bytes);
            match loading.room {
                0 => loading.batches = None,
                _ => loading.batches.get_or_insert_default().push(batch),
            }
            Ok(())
        }))
    }
}

impl Loaded {
    pub fn new(files: Files, driver: Driver) -> Result<Self> {
        let bytes: u64 = files.paths.iter().filter_map(|path| Some(path.metadata().ok()?.len())).sum();
        let room = match files.can_be_read_again() {
            true if bytes > KEPT_FILE_BYTES => 0,
            true => KEPT_BYTES,
            false => usize::MAX,
        };
        Self::within(room, files, driver)
    }

    fn within(room: usize, files: Files, driver: Driver) -> Result<Self> {
        let mut reader = files.open()?;
        reader.keep_spelling(true);
        let found = reader.found().clone();

        let loader = Loader(Mutex::new(Loading { survey: Survey::default(), batches: Some(Vec::new()), room }));
        driver.report(&driver.run(reader, &mut Script::compile("$")?, &loader)?);
        let mut loading = lock(&loader.0);
        let survey = Arc::new(std::mem::take(&mut loading.survey));
        Ok(Self { files, found, decoded: loading.batches.take().map(Arc::new), survey })
    }

    pub fn open(&self) -> Result<Reader> {
        let Some(batches) = self.decoded.clone() else { return self.files.open() };
        Reader::open(vec![Input::Decoded { found: self.found.clone(), batches }], &Default::default())
    }

    /// The stream, for `align` and `asof`.
    pub fn side_stream(&self) -> Stream {
        let loaded = self.clone();
        Stream::new(self.found.timed, move || Ok(Box::new(loaded.open()?.batches(&Needs::all()))))
    }

    /// Whether its times are numbers in the data, which nobody can read.
    pub fn has_numeric_time(&self) -> bool {
        let is_time =
            |path: &[Text]| self.found.time_fields.iter().any(|name| name.split('.').eq(path.iter().map(Text::as_str)));
        self.survey.fields.iter().any(|(path, (types, _))| is_time(path) && types.meets(Types::NUMBER))
    }

    /// Where it came from.
    pub fn source(&self) -> String {
        match self.files.paths.len() {
            1 => one_line(&self.found.name),
            files => counted(files as u64, "file"),
        }
    }

    /// From its earliest time to its latest.
    pub fn range(&self, zone: &TimeZone) -> String {
        match self.survey.range.filter(|_| self.found.timed) {
            Some((start, end)) => format!("{} to {}", readable_time(start, zone), readable_time(end, zone)),
            None => "none".into(),
        }
    }

    /// What loading has found out.
    pub fn describe(&self, zone: &TimeZone, width: Option<usize>) -> String {
        let count = counted(self.survey.count, if self.found.datapoints { "datapoint" } else { "record" });
        let format = self.found.format.map(|format| format!(" ({format})")).unwrap_or_default();
        let streamed = if self.decoded.is_some() { "" } else { ", too large to keep: each query reads it again" };
        let time = match &self.found.time_fields[..] {
            _ if !self.found.timed => "no time field (name one with `:load FILE --timestamp FIELD`)".into(),
            [] => format!("time field `t`: {}", self.range(zone)),
            fields => {
                let names: Vec<_> = fields.iter().map(|name| one_line(name)).collect();
                format!("time field `{}`: {}", names.join("` and `"), self.range(zone))
            }
        };
        let source = format!("{count} from {}{format}{streamed}", self.source());
        if self.survey.count == 0 {
            source
        } else {
            format!("{source}\n{time}\n{}", self.survey.list_fields(15, width))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Driver, Loaded, Needs};
    use crate::cli::Context;
    use crate::cli::workspace::Workspace;

    #[test]
    fn only_a_stream_without_room_is_read_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.json");
        let workspace = Workspace::new(&Context { project: None, extensions: Default::default() }, &Default::default());
        let files = workspace.unwrap().files(std::slice::from_ref(&path), &Default::default()).unwrap();
        for (room, rows) in [(1 << 20, 2), (10, 3)] {
            std::fs::write(&path, "[1, 2]").unwrap();
            let loaded = Loaded::within(room, files.clone(), Driver::default()).unwrap();
            std::fs::write(&path, "[1, 2, 3]").unwrap();
            let batches = loaded.open().unwrap().batches(&Needs::all());
            assert_eq!((loaded.survey.count, batches.map(|batch| batch.unwrap().len()).sum::<usize>()), (2, rows));
        }
    }
}
