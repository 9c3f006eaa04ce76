//! The one declaration of a transform, which feeds the compiler, the reference and the tests.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Arguments, Schema};
use crate::data::{Types, Value};
use crate::engine::{Body, Instances, Row, TransformInstance, scalar};
use crate::syntax::Def;
use crate::{Error, Result, Span};

type Words = Cow<'static, str>;

/// A transform: what it is called, what it takes and promises, and how to make a running copy.
///
/// Start from [`Transform::new`], and give it to [`Registry::register`](crate::Registry::register).
#[derive(Clone)]
pub struct Transform {
    /// What scripts call it.
    pub name: Words,
    /// What it gives. The first sentence can stand alone.
    pub description: Words,
    /// The section of the reference that it belongs to.
    pub family: &'static str,
    /// Other words that someone might search it by.
    pub keywords: &'static [&'static str],
    /// Its arguments, in order.
    pub arguments: Vec<Argument>,
    /// Examples, which tests run.
    pub examples: Vec<Example>,
    /// Whether it gives one output for each input, in order. Only such a transform can be a value argument.
    pub one_to_one: bool,
    /// Whether its outputs for a datapoint depend on that datapoint alone, so that it can run on many threads.
    pub stateless: bool,
    /// Whether it looks at later datapoints before it answers.
    pub peek: bool,
    /// What it keeps in memory.
    pub memory: &'static str,
    /// What its input must be.
    pub input_schema: Schema,
    /// What each output is checked against.
    pub output_schema: Schema,
    pub(crate) data_use: DataUse,
    pub(crate) reads_time: bool,
    pub(crate) moves_time: bool,
    /// Whether it is foreign code, of which nothing is known but what it declares.
    pub(crate) custom: bool,
    /// What an enclosing transform must provide.
    pub(crate) needs: Option<Binding>,
    pub(crate) implementation: Implementation,
    /// What was wrong with a schema, for registration to report.
    pub(super) fault: Option<Error>,
}

type Generator = dyn Fn(&mut Arguments) -> Result<Body> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Implementation {
    Generator(Arc<Generator>),
    Definition(Arc<Def>),
}

/// What a transform does with its input's data, apart from its value arguments.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DataUse {
    Reads,
    Ignores,
    /// It gives the data of its input rows, unread.
    Passes,
}

/// What an enclosing transform can provide.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Binding {
    Key,
    Acc,
}

/// An argument of a transform.
#[derive(Clone, Debug)]
pub struct Argument {
    /// Its name in the signature.
    pub name: Words,
    /// How it is run.
    pub kind: ArgumentKind,
    /// The script that stands in for it when it is left out.
    pub default: Option<Words>,
    /// Whether it may be left out.
    pub optional: bool,
    /// Whether it may be given many times. Only the last argument can.
    pub repeated: bool,
    pub(crate) binds: Option<Binding>,
}

/// How an argument, which is always a script, is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// Once, when the script is compiled.
    Constant,
    /// Beside the transform, giving a value for each datapoint.
    Value,
    /// In copies, which the transform feeds as it sees fit.
    Pipe,
}

impl Argument {
    /// An argument that is evaluated once: read it with [`Arguments::constant`].
    pub fn constant(name: impl Into<Words>) -> Self {
        Self::new(name, ArgumentKind::Constant)
    }

    /// An argument with a value for each datapoint, which arrives in [`Input::args`](crate::Input::args).
    pub fn value(name: impl Into<Words>) -> Self {
        Self::new(name, ArgumentKind::Value)
    }

    /// An argument for the transform to run itself: take it with [`Arguments::script`].
    pub fn pipe(name: impl Into<Words>) -> Self {
        Self::new(name, ArgumentKind::Pipe)
    }

    fn new(name: impl Into<Words>, kind: ArgumentKind) -> Self {
        Self { name: name.into(), kind, default: None, optional: false, repeated: false, binds: None }
    }

    /// Lets `script` stand in when the argument is left out.
    pub fn default(self, script: impl Into<Words>) -> Self {
        Self { default: Some(script.into()), ..self.optional() }
    }

    /// Lets the argument be left out: [`Arguments::len`] tells whether it was.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// Lets the argument be given many times.
    pub fn repeated(self) -> Self {
        Self { repeated: true, ..self }
    }

    pub(crate) fn binding(self, binding: Binding) -> Self {
        Self { binds: Some(binding), ..self }
    }
}

/// A script with its input and output, each a JSON array of `{"t", "d"}` datapoints or of bare values.
///
/// Bare inputs have the times 1, 2, 3, …, and of bare outputs only the data is compared.
#[derive(Clone, Debug)]
pub struct Example {
    /// The script.
    pub script: Words,
    /// Its input.
    pub input: Words,
    /// What it gives.
    pub output: Words,
    /// The name and the datapoints of a side stream that it reads.
    pub stream: Option<(&'static str, &'static str)>,
}

impl Transform {
    /// A custom transform. `generator` makes an instance from the arguments of a call, or refuses them.
    ///
    /// Until it says otherwise, it takes no arguments, holds state, and gives any number of any values.
    pub fn new<T: TransformInstance + 'static>(
        name: impl Into<Words>,
        description: impl Into<Words>,
        generator: impl Fn(&mut Arguments) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let transform = Self::pulling(name, description, generator);
        Self { custom: true, moves_time: true, family: "custom", memory: "not declared", ..transform }
    }

    /// A built-in that pulls its input, as a custom one does.
    pub(crate) fn pulling<T: TransformInstance + 'static>(
        name: impl Into<Words>,
        description: impl Into<Words>,
        generator: impl Fn(&mut Arguments) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self::stream(name, description, move |args| {
            Ok(Instances::body(Box::new(generator(args)?), &args.facts, !args.usage.is_nothing()))
        })
    }

    /// A built-in that gives any number of outputs.
    pub(crate) fn stream(
        name: impl Into<Words>,
        description: impl Into<Words>,
        generator: impl Fn(&mut Arguments) -> Result<Body> + Send + Sync + 'static,
    ) -> Self {
        Self::implemented(name.into(), description.into(), Implementation::Generator(Arc::new(generator)))
    }

    /// A one-to-one built-in.
    pub(crate) fn operator(
        name: impl Into<Words>,
        description: impl Into<Words>,
        generator: impl Fn(&mut Arguments) -> Result<Body> + Send + Sync + 'static,
    ) -> Self {
        Self::stream(name, description, generator).one_to_one()
    }

    /// A one-to-one, stateless built-in. `generator` gives its function of a row.
    pub(crate) fn scalar<V: Into<Value>, F: FnMut(&mut Row) -> Result<V> + Clone + Send + 'static>(
        name: impl Into<Words>,
        description: impl Into<Words>,
        generator: impl Fn(&mut Arguments) -> Result<F> + Send + Sync + 'static,
    ) -> Self {
        Self::operator(name, description, move |args| generator(args).map(scalar)).stateless()
    }

    pub(super) fn implemented(name: Words, description: Words, implementation: Implementation) -> Self {
        Self {
            name,
            description,
            family: "",
            keywords: &[],
            arguments: Vec::new(),
            examples: Vec::new(),
            one_to_one: false,
            stateless: false,
            peek: false,
            memory: "a few values",
            input_schema: Schema::default(),
            output_schema: Schema::default(),
            data_use: DataUse::Reads,
            reads_time: false,
            moves_time: false,
            custom: false,
            needs: None,
            implementation,
            fault: None,
        }
    }

    /// Adds an argument.
    pub fn argument(mut self, argument: Argument) -> Self {
        self.arguments.push(argument);
        self
    }

    /// Adds an [`Example`].
    pub fn example(mut self, script: impl Into<Words>, input: impl Into<Words>, output: impl Into<Words>) -> Self {
        self.examples.push(Example { script: script.into(), input: input.into(), output: output.into(), stream: None });
        self
    }

    /// Sets the words that it can be searched by.
    pub fn keywords(self, keywords: &'static [&'static str]) -> Self {
        Self { keywords, ..self }
    }

    /// Promises one output for each input, in order.
    pub fn one_to_one(self) -> Self {
        Self { one_to_one: true, ..self }
    }

    /// Promises that its outputs for a datapoint depend on that datapoint alone.
    pub fn stateless(self) -> Self {
        Self { stateless: true, memory: "nothing", ..self }
    }

    /// Declares that it looks ahead.
    pub fn peek(self) -> Self {
        Self { peek: true, ..self }
    }

    /// Declares that it makes no sense without times, so that an input that has none is refused.
    pub fn reads_time(self) -> Self {
        Self { reads_time: true, ..self }
    }

    /// Promises that each output has its input's time, so that a table that holds the time needs no column for it.
    pub fn keeps_time(self) -> Self {
        Self { moves_time: false, ..self }
    }

    /// Says what it keeps in memory.
    pub fn memory(self, memory: &'static str) -> Self {
        Self { memory, ..self }
    }

    /// Sets the JSON Schema of its input. Registration refuses an invalid one.
    pub fn input_schema(mut self, schema: serde_json::Value) -> Self {
        self.input_schema = self.prepare(schema);
        self
    }

    /// Sets the JSON Schema of its outputs. Registration refuses an invalid one.
    pub fn output_schema(mut self, schema: serde_json::Value) -> Self {
        self.output_schema = self.prepare(schema);
        self
    }

    fn prepare(&mut self, schema: serde_json::Value) -> Schema {
        Schema::new(schema).map_err(|error| self.fault = Some(error)).unwrap_or_default()
    }

    /// Sets both schemas of a built-in, whose conversions already refuse other input.
    pub(crate) fn types(self, input: Types, output: Types) -> Self {
        Self { input_schema: input.into(), output_schema: output.into(), ..self }
    }

    /// Declares that it looks at nothing of the data but what its value arguments do.
    pub(crate) fn ignores_data(self) -> Self {
        Self { data_use: DataUse::Ignores, ..self }
    }

    /// Declares that it gives the data of its input, unread.
    pub(crate) fn passes_data(self) -> Self {
        Self { data_use: DataUse::Passes, ..self }
    }

    /// Declares that an output's time need not be its row's.
    pub(crate) fn moves_time(self) -> Self {
        Self { moves_time: true, ..self }
    }

    /// Declares that it only has a value inside the argument that binds `binding`.
    pub(crate) fn needing(self, binding: Binding) -> Self {
        Self { needs: Some(binding), ..self.ignores_data() }
    }

    /// Gives the last example a side stream.
    pub(crate) fn with_stream(mut self, name: &'static str, datapoints: &'static str) -> Self {
        self.examples.last_mut().into_iter().for_each(|example| example.stream = Some((name, datapoints)));
        self
    }

    /// The same transform under another name, shown by its first example.
    pub(crate) fn alias(&self, name: &'static str) -> Self {
        let mut alias = self.clone();
        alias.description = format!("Another name for `{}`.", self.name).into();
        alias.examples.truncate(1);
        alias.examples.iter_mut().for_each(|it| it.script = it.script.replacen(&*self.name, name, 1).into());
        Self { name: name.into(), ..alias }
    }

    /// How it is called, such as `bucket(size=10, start=0)`. `?` marks what may be left out, and `…` what may repeat.
    pub fn signature(&self) -> String {
        let shown = |argument: &Argument| match &argument.default {
            Some(default) => format!("{}={default}", argument.name),
            None if argument.repeated => format!("{}, …", argument.name),
            None if argument.optional => format!("{}?", argument.name),
            None => argument.name.to_string(),
        };
        match self.arguments.iter().map(shown).collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => self.name.to_string(),
            arguments => format!("{}({arguments})", self.name),
        }
    }

    /// The `def` that it was made from, if it is written in PipeScript.
    pub fn definition(&self) -> Option<&Span> {
        match &self.implementation {
            Implementation::Definition(def) => Some(&def.span),
            Implementation::Generator(_) => None,
        }
    }
}
