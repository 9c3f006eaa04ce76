//! Arrow tables and Parquet files, in and out.

mod builder;
mod decode;
mod dictionary;
mod frame;
mod kind;
mod leaf;
mod lexicon;
mod parquet_read;
mod parquet_write;
mod spool;
mod step;
mod stored;
mod table;
mod temporal;

pub use frame::FrameSink;
pub(crate) use parquet_read::open_parquet;
pub(crate) use parquet_write::ParquetWriter;
pub use table::open_table;
