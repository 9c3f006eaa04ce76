//! Runs a script from a source to a sink, on several threads.
