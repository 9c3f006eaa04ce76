//! Reading: JSON, CSV and times, and the driver that runs a script on them.

#[path = "../common/mod.rs"]
mod common;

mod columns;
mod csv;
mod cuts;
mod driver;
mod inputs;
mod json;
mod limits;
mod live;
mod support;
mod times;
