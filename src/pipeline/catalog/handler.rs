//! Custom datahandlers.

use crate::{Error, Result, Value};

/// One piece of an entry's data.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// What matches it with items of other entries: a value, or an array of several. The entry's `keys` come before it,
    /// and the row number stands in for `null`.
    pub key: Value,
    /// The data.
    pub data: Value,
}

/// Items, in order.
pub type Items = Box<dyn Iterator<Item = Result<Item>> + Send>;

/// A catalog `type` of your own: see [`Extensions::with_datahandler`](crate::pipeline::Extensions::with_datahandler).
///
/// Only the process that started a run calls it.
pub trait Datahandler: Send + Sync {
    /// Starts reading.
    ///
    /// # Errors
    /// Any error stops the run. By default the entry cannot be read.
    fn read(&self) -> Result<Items> {
        Err(Error::script("its datahandler cannot read"))
    }

    /// Stores a run's output. It is called once, when every node has succeeded, and before any file is replaced.
    ///
    /// # Errors
    /// Any error stops the run. By default the entry cannot be written.
    fn write(&self, items: Items) -> Result<()> {
        drop(items);
        Err(Error::script("its datahandler cannot write"))
    }
}
