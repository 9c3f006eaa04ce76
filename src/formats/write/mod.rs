//! Datapoints to bytes.
