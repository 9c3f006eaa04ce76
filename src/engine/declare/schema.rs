//! JSON Schemas for what transforms give.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::data::{Types, Value};
use crate::{Error, Result};

/// A JSON Schema, ready to validate values. The default allows everything.
#[derive(Clone, Debug)]
pub struct Schema {
    types: Types,
    /// Absent where the schema only names types, which need no validator.
    rules: Option<Arc<(Json, jsonschema::Validator)>>,
}

impl Schema {
    /// Prepares a schema.
    ///
    /// # Errors
    /// If it is invalid, or refers to a file or a URL.
    pub fn new(schema: Json) -> Result<Self> {
        let named = |name: &Json| name.as_str().and_then(Types::named);
        let add = |all: Types, name| named(name).filter(|&one| !all.meets(one)).map(|one| all | one);
        let types = match &schema["type"] {
            Json::Array(names) if !names.is_empty() => names.iter().try_fold(Types::NONE, add),
            name => named(name),
        };
        match (types, schema.as_object().map(serde_json::Map::len)) {
            (_, Some(0)) => Ok(Self::default()),
            (Some(types), Some(1)) => Ok(types.into()),
            _ => {
                let invalid = |error| Error::script(format_args!("invalid schema: {error}"));
                let validator = jsonschema::validator_for(&schema).map_err(invalid)?;
                let types = if schema["type"] == "integer" { Types::NUMBER } else { types.unwrap_or(Types::ANY) };
                Ok(Self { types, rules: Some(Arc::new((schema, validator))) })
            }
        }
    }

    /// The types that a valid value may have.
    pub fn types(&self) -> Types {
        self.types
    }

    /// The schema as JSON.
    pub fn to_json(&self) -> Json {
        match (&self.rules, &self.types.names().collect::<Vec<_>>()[..]) {
            (Some(rules), _) => rules.0.clone(),
            (None, _) if self.allows_all() => json!({}),
            (None, [name]) => json!({ "type": name }),
            (None, names) => json!({ "type": names }),
        }
    }

    /// Checks a value. `owner` names whatever the schema belongs to.
    ///
    /// # Errors
    /// A data error with the owner, the value and the rule that it breaks.
    #[inline]
    pub fn validate(&self, value: &Value, owner: &str) -> Result<()> {
        if self.allows(value.kind()) { Ok(()) } else { self.validate_fully(value, owner) }
    }

    fn validate_fully(&self, value: &Value, owner: &str) -> Result<()> {
        let rule = match &self.rules {
            None => format!("it is not of type {} (rule /type)", self.types),
            Some(rules) => match rules.1.validate(&value.into()) {
                Ok(()) => return Ok(()),
                Err(error) => {
                    let part = format!("its part {}", error.instance_path());
                    let subject = if error.instance_path().as_str().is_empty() { "it" } else { &part };
                    format!("{} (rule {})", error.masked_with(subject), error.schema_path())
                }
            },
        };
        Err(Error::data(format_args!("{} breaks the schema of `{owner}`: {rule}", value.brief())))
    }

    /// Whether every value of these types is valid.
    #[inline]
    pub(crate) fn allows(&self, types: Types) -> bool {
        self.rules.is_none() && self.types.contains(types)
    }

    pub(crate) fn allows_all(&self) -> bool {
        self.allows(Types::ANY)
    }
}

impl Default for Schema {
    fn default() -> Self {
        Types::ANY.into()
    }
}

impl From<Types> for Schema {
    fn from(types: Types) -> Self {
        Self { types, rules: None }
    }
}
