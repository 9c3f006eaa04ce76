//! Sets of JSON types.

use std::fmt;
use std::ops::{BitAnd, BitOr};

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u8);

const NAMES: [&str; 6] = ["boolean", "number", "string", "array", "object", "null"];

#[expect(missing_docs, reason = "the names say it all")]
impl Types {
    pub const NONE: Self = Self(0);
    pub const BOOLEAN: Self = Self(1);
    pub const NUMBER: Self = Self(2);
    pub const STRING: Self = Self(4);
    pub const ARRAY: Self = Self(8);
    pub const OBJECT: Self = Self(16);
    pub const NULL: Self = Self(32);
    pub const ANY: Self = Self(63);
}

impl Types {
    /// Whatever may convert to a number, a boolean or a text.
    pub const SCALAR: Self = Self(Self::ANY.0 & !Self::CONTAINER.0);

    /// Arrays and objects.
    pub const CONTAINER: Self = Self(Self::ARRAY.0 | Self::OBJECT.0);

    /// The type that JSON Schema calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().position(|&known| known == name).map(|bit| Self(1 << bit))
    }

    /// The names that JSON Schema has for these types.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        NAMES.into_iter().enumerate().filter(move |(bit, _)| self.0 >> bit & 1 == 1).map(|(_, name)| name)
    }

    /// These types and `null`.
    pub const fn or_null(self) -> Self {
        Self(self.0 | Self::NULL.0)
    }

    /// Whether all of `other` is among these.
    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }

    /// Whether any of `other` is among these.
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self & other != Self::NONE
    }
}

impl BitOr for Types {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::ANY => f.write_str("any"),
            _ => f.write_str(&self.names().collect::<Vec<_>>().join(" or ")),
        }
    }
}
