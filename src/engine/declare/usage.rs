//! Which parts of its input a chain looks at, so that the rest need not be decoded.

use crate::data::{Fields, Text};

#[derive(Clone)]
pub(crate) struct Usage {
    /// What it looks at, whatever becomes of its outputs.
    reads: Fields,
    /// The parts that it may pass on, which matter only as far as later stages look at them.
    passes: Vec<Part>,
}

#[derive(Clone, PartialEq)]
struct Part {
    path: Vec<Text>,
    /// Its fields that have been set or removed since.
    replaced: Vec<Text>,
}

impl Usage {
    pub fn nothing() -> Self {
        Self::reading(Fields::default())
    }

    pub fn whole() -> Self {
        Self::reading(Fields::all())
    }

    pub fn reading(reads: Fields) -> Self {
        Self { reads, passes: Vec::new() }
    }

    /// It gives its input, unread.
    pub fn passes() -> Self {
        Self::replacing(Vec::new())
    }

    /// It gives its input, with these fields set or removed.
    pub fn replacing(replaced: Vec<Text>) -> Self {
        Self { reads: Fields::default(), passes: vec![Part { path: Vec::new(), replaced }] }
    }

    /// It gives one field of its input.
    pub fn field(name: &Text) -> Self {
        let path = vec![name.clone()];
        let mut reads = Fields::default();
        reads.entry(&path);
        Self { reads, passes: vec![Part { path, replaced: Vec::new() }] }
    }

    pub fn is_nothing(&self) -> bool {
        self.reads == Fields::default() && self.passes.is_empty()
    }

    /// Whether it is `.name` and no more.
    pub fn is_field(&self, name: &Text) -> bool {
        let field = Self::field(name);
        self.reads == field.reads && self.passes == field.passes
    }

    /// That of this, followed by `next`.
    pub fn then(mut self, next: &Self) -> Self {
        for part in std::mem::take(&mut self.passes) {
            let reads = self.reads.entry(&part.path);
            if part.replaced.is_empty() {
                reads.add(&next.reads);
            } else {
                let mut unreplaced = next.reads.clone();
                unreplaced.named.retain(|(name, _)| !part.replaced.contains(name));
                reads.add(&unreplaced);
                // Whether the value is an object at all must still be seen.
                reads.whole |= reads.named.is_empty() && next.passes.iter().all(|inner| !inner.path.is_empty());
            }
            for inner in &next.passes {
                match inner.path.first() {
                    None => self.pass(part.path.clone(), [&part.replaced[..], &inner.replaced].concat()),
                    Some(name) if part.replaced.contains(name) => {}
                    Some(_) => self.pass([&part.path[..], &inner.path].concat(), inner.replaced.clone()),
                }
            }
        }
        self
    }

    /// That of this or `other`, on the same input.
    pub fn or(mut self, other: Self) -> Self {
        self.reads.add(&other.reads);
        other.passes.into_iter().for_each(|part| self.pass(part.path, part.replaced));
        self
    }

    /// Takes in an argument whose outputs are looked at in full.
    pub fn add_reads(&mut self, arg: &Self) {
        self.reads.add(&arg.fields());
    }

    /// What is needed of the input if the outputs are needed in full.
    pub fn fields(&self) -> Fields {
        let mut fields = self.reads.clone();
        self.passes.iter().for_each(|part| fields.entry(&part.path).whole = true);
        fields
    }

    /// The fields whose values do not matter, though all of the input is needed: they are only set or removed.
    pub fn overwritten(&self) -> Vec<Text> {
        let is_lost = |name: &&Text| {
            let loses = |part: &Part| part.path.first().map_or(part.replaced.contains(name), |first| first != *name);
            !self.reads.whole && self.reads.get(name).is_none() && self.passes.iter().all(loses)
        };
        let whole = self.passes.iter().find(|part| part.path.is_empty());
        whole.iter().flat_map(|part| &part.replaced).filter(is_lost).cloned().collect()
    }

    fn pass(&mut self, path: Vec<Text>, replaced: Vec<Text>) {
        // Branches multiply the parts, so past a point they are simply read.
        const FOLLOWED: usize = 16;
        let part = Part { path, replaced };
        if self.passes.len() >= FOLLOWED || part.path.len() >= FOLLOWED || part.replaced.len() >= FOLLOWED.pow(2) {
            self.reads.entry(&part.path).whole = true;
        } else if !self.passes.contains(&part) {
            self.passes.push(part);
        }
    }
}
