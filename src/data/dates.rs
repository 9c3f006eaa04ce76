//! Times written as text.
