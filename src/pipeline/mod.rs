//! Catalog pipelines.
