//! JSON text as values.

use super::Value;
use crate::{Error, Limits, Result};

impl Value {
    /// Reads one JSON value.
    ///
    /// # Errors
    /// If `text` is not JSON, or is past a limit.
    pub fn from_json(text: &str, limits: &Limits) -> Result<Self> {
        limits.check_bytes(text.len())?;
        serde_json::from_str::<serde_json::Value>(text).map(Self::from).map_err(Error::data)
    }
}
