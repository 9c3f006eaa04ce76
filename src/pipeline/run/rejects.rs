//! The items that an error-tolerant run sets aside.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use crate::data::{Object, Text};
use crate::pipeline::rows::shown;
use crate::pipeline::stage::{Stage, cannot_write};
use crate::{Error, Result, Value};

/// The line for an item that the node, or else the entry, `name` failed on.
pub fn line(is_node: bool, name: &str, key: Option<&str>, error: &Error, item: Value) -> Text {
    let fields = [
        (if is_node { "node" } else { "entry" }, name.into()),
        ("key", key.map(shown).into()),
        ("reason", error.message().into()),
        ("item", item),
    ];
    let fields: Object = fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
    format!("{}\n", Value::from(fields)).into()
}

/// The rejects file. It is written section by section, so that it does not depend on how the steps took turns.
pub struct Rejects {
    pub stage: Stage,
    pub count: u64,
    sections: BTreeMap<usize, BufWriter<File>>,
}

impl Rejects {
    pub fn new(stage: Stage) -> Self {
        Self { stage, count: 0, sections: BTreeMap::new() }
    }

    pub fn add(&mut self, section: usize, line: &str) -> Result<()> {
        self.count += 1;
        let file = self.sections.remove(&section).map_or_else(|| tempfile::tempfile().map(BufWriter::new), Ok);
        let added = file.and_then(|file| self.sections.entry(section).or_insert(file).write_all(line.as_bytes()));
        added.map_err(|error| cannot_write(self.stage.target(), error))
    }

    pub fn seal(&mut self) -> Result<()> {
        let sealed = File::create(self.stage.staged()).and_then(|mut file| {
            self.sections.values_mut().try_for_each(|section| {
                section.rewind()?;
                io::copy(section.get_mut(), &mut file).map(drop)
            })
        });
        sealed.map_err(|error| cannot_write(self.stage.target(), error))
    }
}
