//! A few values in front of a column, for steps that hold rows over from one batch to the next.

use crate::data::{Column, Compact, Typed, Value};

impl Column {
    /// `earlier`, and then the first `len` rows. The column keeps its form if those values fit it.
    pub(crate) fn after(&self, earlier: &[Value], len: usize) -> Self {
        if earlier.is_empty() {
            return self.clone();
        }
        self.after_alike(earlier, len).unwrap_or_else(|| {
            let mut values = self.clone().into_values(len);
            values.splice(..0, earlier.iter().cloned());
            values.into()
        })
    }

    fn after_alike(&self, earlier: &[Value], len: usize) -> Option<Self> {
        fn join<T: Copy>(earlier: &[Value], later: &[T], convert: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
            Some([&earlier.iter().map(convert).collect::<Option<Vec<_>>>()?, later].concat())
        }
        if let Self::Records(records) = self {
            let objects = earlier.iter().map(|value| match value {
                Value::Object(object) if *object.keys() == records.keys => Some(object.values()),
                _ => None,
            });
            let objects = objects.collect::<Option<Vec<_>>>()?;
            let fields = |at: usize| Vec::from_iter(objects.iter().map(|values| values[at].clone()));
            let columns = records.columns.iter().enumerate().map(|(at, column)| column.after(&fields(at), len));
            return Some(Self::records(records.keys.clone(), columns.collect()));
        }
        Some(
            match self.typed()? {
                Typed::Floats(floats) => Compact::floats(join(earlier, &floats[..len], |value| match *value {
                    Value::Float(float) => Some(float),
                    _ => value.is_null().then_some(f64::NAN),
                })?),
                Typed::Ints(ints) => Compact::ints(join(earlier, &ints[..len], |value| match *value {
                    Value::Int(int) => Some(int),
                    _ => None,
                })?),
                Typed::Truths(truths) => {
                    Compact::new(Typed::Truths(join(earlier, &truths[..len], |value| match *value {
                        Value::Bool(truth) => Some(Some(truth)),
                        _ => value.is_null().then_some(None),
                    })?))
                }
                _ => return None,
            }
            .into(),
        )
    }
}
