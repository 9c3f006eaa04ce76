//! The formats, and how they are named.
