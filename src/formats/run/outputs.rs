//! A run on the calling thread, which reads only as far as its outputs are asked for.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::data::Batch;
use crate::formats::read::{Found, Ledger, Reader, Reading};
use crate::{Error, Result, Script};

/// The outputs of a script over inputs. An error comes after the outputs before it, and is the last item.
///
/// All outputs of one input batch are held until they are taken; [`run`](super::run) holds none.
pub struct Outputs {
    reading: Option<Reading>,
    script: Script,
    ready: VecDeque<Result<Batch>>,
    found: Found,
    ledger: Arc<Ledger>,
    has_read: bool,
    notes: Vec<Error>,
}

impl Outputs {
    /// Reads nothing more yet.
    ///
    /// # Errors
    /// Where [`Reader::check`] fails.
    pub fn new(reader: Reader, script: Script) -> Result<Self> {
        let (found, inputs) = (reader.found().clone(), reader.inputs_for(&script, true)?);
        let (ledger, reading) = (inputs.ledger().clone(), Some(Reading::new(inputs)));
        Ok(Self { reading, script, ready: VecDeque::new(), found, ledger, has_read: false, notes: Vec::new() })
    }

    /// The [notes](super::Summary::notes) for the user, once the input has ended.
    pub fn notes(&self) -> Vec<Error> {
        self.notes.clone()
    }

    fn advance(&mut self, mut reading: Reading) -> Result<()> {
        let mut keep = |batch| {
            self.ready.push_back(Ok(batch));
            Ok(())
        };
        let read_all = !self.script.is_satisfied();
        let Some(batch) = read_all.then(|| reading.next()).flatten().transpose()? else {
            self.notes = super::notes(&self.script, &self.found, &self.ledger, read_all && self.has_read);
            return self.script.finish(&mut keep);
        };
        self.script.push(batch, &mut keep)?;
        (self.reading, self.has_read) = (Some(reading), true);
        Ok(())
    }
}

impl Iterator for Outputs {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            let reading = self.reading.take()?;
            if let Err(error) = self.advance(reading) {
                self.ready.push_back(Err(self.ledger.locate(error)));
            }
        }
        self.ready.pop_front()
    }
}
