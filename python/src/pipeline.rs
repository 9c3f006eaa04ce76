//! Catalog pipelines.

use pyo3::prelude::*;

/// Adds this part's functions and classes to the module.
pub(crate) fn register(_module: &Bound<'_, PyModule>) -> PyResult<()> {
    Ok(())
}
