//! A test bench for scripts and custom transforms.

use crate::data::Batch;
use crate::{Datapoint, Error, Options, Registry, Result, Script, Source};

/// A script, an input, and what should come of them. [`run`](Self::run) tries it in several ways that must all agree.
///
/// ```
/// use pipescript::{Datapoint, TestCase};
///
/// let case = TestCase {
///     input: vec![Datapoint::at(1, 2), Datapoint::at(2, 3)],
///     output: vec![Datapoint::at(1, 2), Datapoint::at(2, 5)],
///     ..TestCase::new("sum")
/// };
/// case.run()?;
/// # Ok::<(), pipescript::Error>(())
/// ```
#[derive(Clone)]
pub struct TestCase {
    /// The script's text.
    pub script: String,
    /// The transforms that it can call.
    pub registry: Registry,
    /// What it is compiled with.
    pub options: Options,
    /// The first stream.
    pub input: Vec<Datapoint>,
    /// What it gives for `input`, up to any error. Floats may be off by a part in 10⁹.
    pub output: Vec<Datapoint>,
    /// A stream that is run after the first, to show that nothing of the first is left.
    pub secondary_input: Vec<Datapoint>,
    /// What it gives for `secondary_input`.
    pub secondary_output: Vec<Datapoint>,
    /// Words of the error that compiling it, or running it on `input`, must end with.
    pub error: Option<String>,
}

/// The outputs of one stream, and the error that cut it short.
#[derive(Clone, Default)]
struct Outcome {
    output: Vec<Datapoint>,
    error: Option<Error>,
}

impl TestCase {
    /// A case with the built-in transforms, the default options, and no datapoints yet.
    pub fn new(script: impl Into<String>) -> Self {
        let (options, input, output, secondary_input, secondary_output, error) = Default::default();
        let (script, registry) = (script.into(), Registry::standard());
        Self { script, registry, options, input, output, secondary_input, secondary_output, error }
    }

    /// Runs the input as one batch, then the secondary input, the input one datapoint at a time, and copies taken along
    /// the way. It also holds the script to its [`Properties`](crate::Properties).
    ///
    /// # Errors
    /// The first thing that is not as the case says, and the way of running that showed it.
    pub fn run(&self) -> Result<()> {
        let mut script =
            match Script::compile_with(&Source::new("test case", &self.script), &self.registry, &self.options) {
                Ok(script) => script,
                Err(error) => return self.judge("compiling", Outcome { output: Vec::new(), error: Some(error) }),
            };
        self.judge("in one batch", Outcome::default().conclude(&mut script, &self.input))?;
        if !self.secondary_input.is_empty() || !self.secondary_output.is_empty() {
            let second = Outcome::default().conclude(&mut script, &self.secondary_input);
            second
                .compare(&self.secondary_output, None)
                .map_err(|error| error.with_context("on the secondary input"))?;
        }
        self.run_stepwise(&mut script)?;
        if script.properties().stateless {
            let alone = |outcome: Outcome, datapoint| outcome.conclude(&mut script, std::slice::from_ref(datapoint));
            let outcome = self.input.iter().fold(Outcome::default(), alone);
            self.judge("it is declared stateless, but with each datapoint as a stream of its own", outcome)?;
        }
        Ok(())
    }

    fn run_stepwise(&self, script: &mut Script) -> Result<()> {
        const COPIES: usize = 16;
        let properties = script.properties();
        let (mut outcome, mut copies) = (Outcome::default(), Vec::new());
        for (fed, datapoint) in self.input.iter().enumerate() {
            // A script may refuse to be copied in mid-stream.
            if fed % self.input.len().div_ceil(COPIES) == 0
                && let Ok(copy) = script.copy()
            {
                copies.push((fed, copy, outcome.clone()));
            }
            outcome.push(script, std::slice::from_ref(datapoint));
            if outcome.error.is_some() {
                break;
            }
            if properties.one_to_one && !properties.peek && outcome.output.len() != fed + 1 {
                return Err(Error::data("it is declared one-to-one without `peek`, but did not answer at once"));
            }
        }
        self.judge("one datapoint at a time", outcome.conclude(script, &[]))?;
        // The source has moved on by now, which shows up any state that a copy shares with it.
        copies.into_iter().try_for_each(|(fed, mut copy, before)| {
            self.judge(
                &format!("in a copy taken after {fed} datapoints"),
                before.conclude(&mut copy, &self.input[fed..]),
            )
        })
    }

    fn judge(&self, way: &str, outcome: Outcome) -> Result<()> {
        outcome.compare(&self.output, self.error.as_deref()).map_err(|error| error.with_context(way))
    }
}

impl Outcome {
    fn push(&mut self, script: &mut Script, input: &[Datapoint]) {
        if !input.is_empty() && !script.is_satisfied() {
            self.record(|sink| script.push(input.iter().cloned().collect(), sink));
        }
    }

    /// Runs the rest of a stream, and its end.
    fn conclude(mut self, script: &mut Script, rest: &[Datapoint]) -> Self {
        self.push(script, rest);
        self.record(|sink| script.finish(sink));
        self
    }

    fn record(&mut self, step: impl FnOnce(&mut dyn FnMut(Batch) -> Result<()>) -> Result<()>) {
        if self.error.is_none() {
            let mut keep = |batch: Batch| {
                self.output.extend(batch.into_datapoints());
                Ok(())
            };
            self.error = step(&mut keep).err();
        }
    }

    fn compare(self, output: &[Datapoint], words: Option<&str>) -> Result<()> {
        match (self.error, words) {
            (Some(error), Some(words)) if error.to_string().contains(words) => {}
            (Some(error), Some(words)) => {
                return Err(error.with_context(format_args!("expected an error with `{words}`")));
            }
            (Some(error), None) => return Err(error),
            (None, Some(words)) => {
                return Err(Error::data(format_args!("expected an error with `{words}`, but got none")));
            }
            (None, None) => {}
        }
        let same = |(a, b): &(&Datapoint, &Datapoint)| a.t == b.t && a.d.is_close_to(&b.d);
        let at = output.iter().zip(&self.output).take_while(same).count();
        let show = |datapoint: Option<&Datapoint>| {
            datapoint.map_or("nothing".to_owned(), |Datapoint { t, d }| format!("{} at time {t}", d.brief()))
        };
        match (output.get(at), self.output.get(at)) {
            (None, None) => Ok(()),
            (want, got) => {
                Err(Error::data(format_args!("output {} should be {}, but is {}", at + 1, show(want), show(got))))
            }
        }
    }
}
