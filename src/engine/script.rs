//! A compiled script: what embedders run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{Chain, End, Flow, Halt, Link, Options, Schema, Scope, Sink};
use crate::data::{BATCH_ROWS, Batch, Datapoint, Needs, Text, Types};
use crate::{Error, Limits, Result, Span};

/// A compiled script, with the state of the stream that it is in.
///
/// [`run`](Self::run) it over an iterator, [`feed`](Self::feed) it datapoints, or [`push`](Self::push) whole batches.
/// At the end of a stream, and after an error, it is ready for a new stream.
pub struct Script {
    chain: Chain,
    /// The chain as compiled, for starting again.
    fresh: Chain,
    limits: Limits,
    cancel: Option<&'static AtomicBool>,
    notes: Arc<Notes>,
    /// As in [`Scope`].
    pub(crate) threads: usize,
}

/// What the compiler noticed on its way.
#[derive(Default)]
pub(crate) struct Notes {
    pub warnings: Vec<Error>,
    pub variables: Vec<Text>,
    /// Every `.name`, at whatever depth.
    pub fields: Vec<(Text, Span)>,
}

/// What is known of a script before it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties {
    /// It gives one output for each input, in order.
    pub one_to_one: bool,
    /// Its outputs for a datapoint depend on that datapoint alone.
    pub stateless: bool,
    /// It looks at later datapoints before it answers.
    pub peek: bool,
    /// It is one-to-one or a filter: outputs come in order, each with the `Origin` of its own input.
    pub in_step: bool,
    /// It reads the times of its input.
    pub reads_time: bool,
    /// It sets the times itself, with `at`.
    pub sets_time: bool,
    /// An output's time may differ from its input's.
    pub moves_time: bool,
}

impl Script {
    pub(crate) fn new(chain: Chain, options: &Options, notes: Arc<Notes>) -> Result<Self> {
        Ok(Self { fresh: chain.copy()?, chain, limits: options.limits, cancel: options.cancel, notes, threads: 1 })
    }

    /// Runs it over a whole stream, lazily. The iterator ends after an error.
    ///
    /// Input is read up to a batch ahead of the outputs, if the iterator knows its length. All outputs of one batch,
    /// or of the stream's end, are held until they are taken; [`push`](Self::push) holds none.
    pub fn run(&mut self, input: impl IntoIterator<Item = Datapoint>) -> impl Iterator<Item = Result<Datapoint>> {
        let mut run = Run { script: self, ended: false };
        let (mut input, mut outputs) = (input.into_iter(), VecDeque::new());
        std::iter::from_fn(move || {
            while outputs.is_empty() && !run.ended {
                // An iterator that does not know its length may be a live one, which must not be waited on.
                let rows = input.size_hint().1.map_or(1, |_| BATCH_ROWS);
                let wanted = if run.script.is_satisfied() { 0 } else { rows };
                let batch: Batch = input.by_ref().take(wanted).collect();
                let mut keep = |batch: Batch| {
                    outputs.extend(batch.into_datapoints().map(Ok));
                    Ok(())
                };
                run.ended = batch.is_empty();
                if let Err(error) =
                    if run.ended { run.script.finish(&mut keep) } else { run.script.push(batch, &mut keep) }
                {
                    outputs.push_back(Err(error));
                    run.ended = true;
                }
            }
            outputs.pop_front()
        })
    }

    /// Feeds it one datapoint, and gives the outputs that this makes known.
    ///
    /// # Errors
    /// If the script fails on the data.
    pub fn feed(&mut self, datapoint: Datapoint) -> Result<Vec<Datapoint>> {
        collect(|sink| self.push([datapoint].into_iter().collect(), sink))
    }

    /// Ends the stream, and gives the outputs that were waiting for that.
    ///
    /// # Errors
    /// If the script fails on the data.
    pub fn end(&mut self) -> Result<Vec<Datapoint>> {
        collect(|sink| self.finish(sink))
    }

    /// Feeds it a batch. `sink` gets the outputs as they become known, in batches of a bounded size.
    ///
    /// # Errors
    /// The first error in stream order, the script's or the sink's, after the outputs that came before it.
    pub fn push(&mut self, batch: Batch, sink: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.drive(sink, |chain, scope, out| chain.push(scope, batch, out))
    }

    /// Ends the stream. `sink` gets the outputs that were waiting for that.
    ///
    /// # Errors
    /// As for [`push`](Self::push).
    pub fn finish(&mut self, sink: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.drive(sink, |chain, scope, out| chain.finish(scope, &[End { lane: 0, cause: 0 }], out))?;
        match self.chain.links.iter().any(|link| link.facts.random) {
            true => self.reset(),
            false => self.chain.reset(&[0]),
        }
        Ok(())
    }

    fn drive(
        &mut self,
        sink: &mut dyn FnMut(Batch) -> Result<()>,
        run: impl FnOnce(&mut Chain, Scope, Sink) -> Flow,
    ) -> Result<()> {
        let mut result = Ok(());
        let flow = run(
            &mut self.chain,
            Scope { cancel: self.cancel, threads: self.threads, ..Scope::top(&self.limits) },
            &mut |batch| {
                if !batch.is_empty() && result.is_ok() {
                    result = sink(batch);
                }
                if result.is_ok() { Ok(()) } else { Err(Halt::Stop) }
            },
        );
        if let (Ok(()), Err(Halt::Failed(failure))) = (&result, flow) {
            result = Err(failure.error);
        }
        result.inspect_err(|_| self.reset())
    }

    /// Whether a `take` has had enough. More input would be ignored: stop reading, and finish.
    pub fn is_satisfied(&self) -> bool {
        self.chain.is_satisfied(0)
    }

    /// Abandons the stream that it is in.
    pub fn reset(&mut self) {
        match self.fresh.copy() {
            Ok(fresh) => self.chain = fresh,
            Err(_) => self.chain.reset(&[0]),
        }
    }

    /// A script that goes on independently from where this one is.
    ///
    /// # Errors
    /// In mid-stream, if it holds an `align`, an `asof`, or a `sort` that has spilled to disk.
    pub fn copy(&self) -> Result<Self> {
        Ok(Self { chain: self.chain.copy()?, fresh: self.fresh.copy()?, notes: self.notes.clone(), ..*self })
    }

    /// Its leading stateless stages, which copies can run on any thread, and the rest.
    ///
    /// # Errors
    /// Where [`copy`](Self::copy) fails.
    pub fn split_stateless(&self) -> Result<(Self, Self)> {
        self.split(|link| link.facts.stateless && link.facts.in_step)
    }

    /// Its leading stateless filters, which leave the data as it is, and the rest.
    ///
    /// # Errors
    /// Where [`copy`](Self::copy) fails.
    pub fn split_filters(&self) -> Result<(Self, Self)> {
        self.split(|link| {
            link.facts.stateless && link.facts.in_step && link.facts.gives.is_none() && !link.facts.moves_time
        })
    }

    fn split(&self, leads: impl Fn(&Link) -> bool) -> Result<(Self, Self)> {
        let at = self.chain.links.iter().take_while(|link| leads(link)).count();
        let mut rest = self.copy()?;
        Ok((
            Self {
                chain: rest.chain.split_front(at),
                fresh: rest.fresh.split_front(at),
                notes: self.notes.clone(),
                ..*self
            },
            rest,
        ))
    }

    /// Whether it has no stages, and so gives its input as it is.
    pub fn is_empty(&self) -> bool {
        self.chain.links.is_empty()
    }

    /// What is known of it before it runs.
    pub fn properties(&self) -> Properties {
        let facts = self.chain.facts();
        Properties {
            one_to_one: facts.one_to_one,
            stateless: facts.stateless,
            peek: facts.peek,
            in_step: facts.in_step,
            reads_time: facts.reads_time.is_some(),
            sets_time: facts.sets_time,
            moves_time: facts.moves_time,
        }
    }

    /// The parts of it that are legal, but rarely mean what they seem to.
    pub fn warnings(&self) -> &[Error] {
        &self.notes.warnings
    }

    /// The variables that it declares or uses, by their dotted names.
    pub fn variables(&self) -> &[Text] {
        &self.notes.variables
    }

    /// The JSON Schema of its outputs.
    pub fn output_schema(&self) -> serde_json::Value {
        let last = self.chain.links.iter().rfind(|link| link.facts.gives.is_some());
        let types = Schema::from(self.chain.facts().gives.unwrap_or(Types::ANY));
        last.and_then(Link::schema).unwrap_or(&types).to_json()
    }

    /// Each stage, and what it keeps in memory.
    pub fn stages(&self) -> Vec<(Span, &'static str)> {
        self.chain.links.iter().map(|link| (link.span.clone(), link.facts.memory)).collect()
    }

    /// What it needs decoded of its input, given whether the times of its outputs are wanted.
    pub fn needs(&self, time_is_written: bool) -> Needs {
        let facts = self.chain.facts();
        let time = facts.reads_time.is_some() || facts.foreign || time_is_written && !facts.sets_time;
        Needs { fields: self.chain.usage().fields(), time }
    }

    /// Whether the parts of the data that it gives on, but does not read, stay as they are in their columns.
    pub(crate) fn passes_rows(&self) -> bool {
        let facts = self.chain.facts();
        facts.in_step && !facts.peek
    }

    /// The fields that may arrive as `null`, though it needs all of the data.
    pub(crate) fn overwritten(&self) -> Vec<Text> {
        self.chain.usage().overwritten()
    }

    /// What it needs decoded if only which rows come out matters, and not their data.
    pub fn needs_to_filter(&self) -> Needs {
        let fields = self.chain.usage().then(&super::Usage::nothing()).fields();
        Needs { fields, ..self.needs(false) }
    }

    /// The fields of its input that it names, and where.
    pub fn field_spans(&self) -> Vec<(Text, Span)> {
        let named = self.needs(false).fields.named;
        named.iter().filter_map(|(name, _)| self.notes.fields.iter().find(|(it, _)| it == name).cloned()).collect()
    }

    /// Where it first reads the times of its input.
    pub fn time_span(&self) -> Option<Span> {
        self.chain.facts().reads_time
    }

    /// Whether every output still holds this field of its input.
    pub fn keeps_field(&self, name: &str) -> bool {
        self.chain.facts().kept.has(name)
    }
}

/// A script in the middle of [`Script::run`], which is reset if the iterator is dropped early.
struct Run<'a> {
    script: &'a mut Script,
    ended: bool,
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if !self.ended {
            self.script.reset();
        }
    }
}

fn collect(run: impl FnOnce(&mut dyn FnMut(Batch) -> Result<()>) -> Result<()>) -> Result<Vec<Datapoint>> {
    let mut outputs = Vec::new();
    run(&mut |batch| {
        outputs.extend(batch.into_datapoints());
        Ok(())
    })?;
    Ok(outputs)
}
