//! Columns of numbers that have not been made into values.

use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;

use super::{Types, Value, Values};

/// Numbers of one type, perhaps in a table's own memory. Statistics read them as they are, and other transforms as
/// values, which are made at the first use.
pub struct Numbers {
    pub(crate) typed: Typed,
    values: OnceLock<Values>,
}

pub(crate) enum Typed {
    /// One that is not finite stands for `null`.
    Floats(Slab<f64>),
    Ints(Slab<i64>),
}

type Slab<T> = Box<dyn Deref<Target = [T]> + Send + Sync>;

impl Numbers {
    pub(crate) fn floats(floats: impl Deref<Target = [f64]> + Send + Sync + 'static) -> Self {
        Self { typed: Typed::Floats(Box::new(floats)), values: OnceLock::new() }
    }

    pub(crate) fn ints(ints: impl Deref<Target = [i64]> + Send + Sync + 'static) -> Self {
        Self { typed: Typed::Ints(Box::new(ints)), values: OnceLock::new() }
    }

    #[inline]
    pub(super) fn get(&self, row: usize) -> Value {
        match &self.typed {
            Typed::Floats(floats) => floats[row].into(),
            Typed::Ints(ints) => ints[row].into(),
        }
    }

    pub(crate) fn values(&self) -> &[Value] {
        self.values.get_or_init(|| Values::new(self.to_values(usize::MAX), Some(Types::NUMBER.or_null())))
    }

    pub(super) fn to_values(&self, most: usize) -> Vec<Value> {
        match &self.typed {
            Typed::Floats(floats) => floats.iter().take(most).map(|&float| float.into()).collect(),
            Typed::Ints(ints) => ints.iter().take(most).map(|&int| int.into()).collect(),
        }
    }

    pub(super) fn pick(&self, rows: impl Iterator<Item = usize>) -> Self {
        fn pick<T: Copy>(numbers: &[T], rows: impl Iterator<Item = usize>) -> Vec<T> {
            rows.map(|row| numbers[row]).collect()
        }
        match &self.typed {
            Typed::Floats(floats) => Self::floats(pick(floats, rows)),
            Typed::Ints(ints) => Self::ints(pick(ints, rows)),
        }
    }

    pub(super) fn kinds(&self, len: usize) -> Types {
        let present = match &self.typed {
            Typed::Floats(floats) => floats[..len].iter().filter(|float| float.abs() < f64::INFINITY).count(),
            Typed::Ints(_) => len,
        };
        let only = |kind, is_there| if is_there { kind } else { Types::NONE };
        only(Types::NUMBER, present > 0) | only(Types::NULL, present < len)
    }
}

impl fmt::Debug for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.values().fmt(f)
    }
}
