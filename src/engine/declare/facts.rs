//! What the compiler knows of a link, and so of a chain.

use crate::Span;
use crate::data::{Keys, Text, Types};

#[derive(Clone)]
pub(crate) struct Facts {
    pub one_to_one: bool,
    /// Its outputs for a row depend on that row alone, so rows can be dealt out to copies.
    pub stateless: bool,
    /// It looks ahead.
    pub peek: bool,
    /// It gives at most one output for each row, in order, with that row's origin.
    pub in_step: bool,
    /// Its outputs stand for other rows than the last one it read.
    pub regroups: bool,
    /// It is a `take` of this many rows.
    pub takes: Option<usize>,
    /// It must see every row, even where only the last output is used: it is there to fail, or it is foreign code.
    pub strict: bool,
    /// It is foreign code, which is given the time whether it declares a need for it or not.
    pub foreign: bool,
    /// It draws random numbers.
    pub random: bool,
    /// It reads `key` or `acc`.
    pub scoped: bool,
    /// It is a `by`, whose last output belongs to just one of the keys.
    pub per_key: bool,
    /// It makes texts, arrays or objects, which must be held to the limits.
    pub builds: bool,
    /// Each of its outputs may be as large as the stream so far.
    pub bulky: bool,
    /// Where it first reads its input's time.
    pub reads_time: Option<Span>,
    /// The times of its outputs owe nothing to those of its input.
    pub sets_time: bool,
    pub moves_time: bool,
    pub accepts: Types,
    /// The types of its outputs; `None` if it passes on its input's data.
    pub gives: Option<Types>,
    /// The keys of its outputs, if it is an object written out.
    pub keys: Option<Keys>,
    pub kept: Kept,
    /// What it keeps in memory.
    pub memory: &'static str,
}

impl Facts {
    /// Those of `$`.
    pub const PLAIN: Self = Self {
        one_to_one: true,
        stateless: true,
        peek: false,
        in_step: true,
        regroups: false,
        takes: None,
        strict: false,
        foreign: false,
        random: false,
        scoped: false,
        per_key: false,
        builds: false,
        bulky: false,
        reads_time: None,
        sets_time: false,
        moves_time: false,
        accepts: Types::ANY,
        gives: None,
        keys: None,
        kept: Kept::AllBut(Vec::new()),
        memory: "nothing",
    };

    /// Those of a stateless step that makes new values of these types.
    pub fn giving(types: Types) -> Self {
        let builds = types.meets(Types::STRING | Types::ARRAY | Types::OBJECT);
        Self { gives: Some(types), builds, kept: Kept::NONE, ..Self::PLAIN }
    }

    /// Those of this, followed by `next`.
    pub fn then(mut self, next: &Self) -> Self {
        let read_time = self.reads_time.clone();
        self.add_argument(next);
        Self {
            one_to_one: self.one_to_one && next.one_to_one,
            in_step: self.in_step && next.in_step,
            regroups: self.regroups || next.regroups,
            per_key: next.per_key,
            reads_time: if self.sets_time { read_time } else { self.reads_time },
            sets_time: self.sets_time || next.sets_time,
            moves_time: self.moves_time || next.moves_time,
            accepts: if self.gives.is_none() { self.accepts & next.accepts } else { self.accepts },
            gives: next.gives.or(self.gives),
            keys: next.keys.clone(),
            kept: self.kept.and(&next.kept),
            ..self
        }
    }

    /// Takes in an argument that runs beside it, row for row.
    pub fn add_argument(&mut self, arg: &Self) {
        self.add_pipe(arg);
        self.stateless &= arg.stateless;
        self.peek |= arg.peek;
        self.bulky |= arg.bulky;
    }

    /// Takes in what holds of a pipe argument however it is fed.
    pub fn add_pipe(&mut self, pipe: &Self) {
        self.stateless &= !pipe.random;
        self.strict |= pipe.strict;
        self.foreign |= pipe.foreign;
        self.random |= pipe.random;
        self.scoped |= pipe.scoped;
        if self.reads_time.is_none() {
            self.reads_time.clone_from(&pipe.reads_time);
        }
    }
}

/// The input's fields that every output still holds, unchanged.
#[derive(Clone)]
pub(crate) enum Kept {
    AllBut(Vec<Text>),
    Only(Vec<Text>),
}

impl Kept {
    pub const NONE: Self = Self::Only(Vec::new());

    pub fn has(&self, name: &str) -> bool {
        match self {
            Self::AllBut(names) => !names.iter().any(|known| known.as_str() == name),
            Self::Only(names) => names.iter().any(|known| known.as_str() == name),
        }
    }

    /// Those that both keep.
    pub fn and(self, other: &Self) -> Self {
        match (self, other) {
            (Self::AllBut(mut names), Self::AllBut(more)) => {
                names.extend_from_slice(more);
                Self::AllBut(names)
            }
            (Self::Only(names), other) => Self::Only(names.into_iter().filter(|name| other.has(name)).collect()),
            (this, Self::Only(names)) => Self::Only(names.iter().filter(|name| this.has(name)).cloned().collect()),
        }
    }
}
