//! Bytes to datapoints.
