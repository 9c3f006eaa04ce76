//! Values that are known when a script is compiled.

use indexmap::IndexMap;

use crate::Result;
use crate::data::{Duration, Number, Text, Time, Value};

/// A value that, unlike data, can tell a duration from a number.
#[derive(Clone)]
pub(crate) enum Constant {
    Value(Value),
    Duration(Duration),
    /// An object whose members may be durations.
    Object(IndexMap<Text, Constant>),
}

impl Constant {
    /// As data, where durations are seconds.
    pub fn to_value(&self) -> Result<Value> {
        Ok(match self {
            Self::Value(value) => value.clone(),
            Self::Duration(duration) => Time(duration.nanos()?).to_value(),
            Self::Object(members) => {
                let member = |(key, member): (&Text, &Self)| Ok((key.clone(), member.to_value()?));
                Value::Object(members.iter().map(member).collect::<Result<_>>()?)
            }
        })
    }

    /// As a duration, from one, from text that spells one, or from seconds.
    pub fn to_duration(&self) -> Result<Duration> {
        match (self, self.number()) {
            (Self::Duration(duration), _) => Ok(*duration),
            (_, Some(seconds)) => Duration::SECOND.scaled(seconds),
            (Self::Value(Value::Text(text)), _) => Duration::parse(text),
            _ => Err(self.to_value()?.unexpected("a duration such as 5m")),
        }
    }

    /// The number that it is or spells, if it is no duration.
    pub fn number(&self) -> Option<Number> {
        match self {
            Self::Value(Value::Bool(_)) => None,
            Self::Value(value) => value.convert_to_number().flatten(),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Value(Value::Null))
    }

    /// Its members, if it is an object.
    pub fn into_members(self) -> Option<IndexMap<Text, Constant>> {
        match self {
            Self::Object(members) => Some(members),
            Self::Value(Value::Object(object)) => {
                Some(object.iter().map(|(key, value)| (key.clone(), Self::Value(value.clone()))).collect())
            }
            _ => None,
        }
    }
}
