//! What a script needs of its input, so that readers can leave the rest undecoded.

use super::{Keys, Text};

/// The parts of a value that a script looks at.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields {
    /// Whether all of the value is needed. If not, an object may arrive with only the `named` fields, in any order,
    /// and with `null` for those it lacks; a value that is no object must arrive as it is, if anything is named.
    pub whole: bool,
    /// The fields that the script asks for by name, whether or not it needs the whole.
    pub named: Vec<(Text, Fields)>,
}

impl Fields {
    /// All of a value.
    pub fn all() -> Self {
        Self { whole: true, named: Vec::new() }
    }

    /// What is needed of the field `name`, if the script names it.
    pub fn get(&self, name: &str) -> Option<&Fields> {
        self.named.iter().find(|(known, _)| known.as_str() == name).map(|(_, fields)| fields)
    }

    /// The names that the script asks for.
    pub(crate) fn keys(&self) -> Keys {
        Keys::new(self.named.iter().map(|(name, _)| name.clone()).collect())
    }

    /// The part at `path`, which is named from now on.
    pub fn entry(&mut self, path: &[Text]) -> &mut Fields {
        path.iter().fold(self, |fields, name| {
            let at = fields.named.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
                fields.named.push((name.clone(), Fields::default()));
                fields.named.len() - 1
            });
            &mut fields.named[at].1
        })
    }

    /// Adds what `other` needs.
    pub fn add(&mut self, other: &Fields) {
        /// Past this many names, all is decoded: looking each one up would be quadratic.
        const FOLLOWED: usize = 2000;
        self.whole |= other.whole || self.named.len() > FOLLOWED;
        if self.named.len() > FOLLOWED {
            return;
        }
        if self.named.is_empty() {
            return self.named.clone_from(&other.named);
        }
        for (name, fields) in &other.named {
            self.entry(std::slice::from_ref(name)).add(fields);
        }
    }
}

/// What must be decoded of each datapoint.
#[derive(Clone, Debug, PartialEq)]
pub struct Needs {
    /// The parts of its data.
    pub fields: Fields,
    /// Whether its time is read or written.
    pub time: bool,
}

impl Needs {
    /// All of a datapoint.
    pub fn all() -> Self {
        Self { fields: Fields::all(), time: true }
    }
}
