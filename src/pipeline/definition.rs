//! Pipelines and systems as they are written down.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Parallelizer;
use crate::{Result, Value};

/// What a node calls for each item. It gets the node's inputs and parameters in the order in which the node lists
/// them, and gives `None` to leave the item out. With several outputs it gives an array, or an object with their names.
///
/// A data error fails the item; any other error stops the run, also an error-tolerant one.
pub type Function = Arc<dyn Fn(&[Value]) -> Result<Option<Value>> + Send + Sync>;

/// Nodes, wired together by the names of their inputs and outputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pipeline {
    /// What it is called. A pipeline from a file is named after the file.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// What runs it, unless the caller says otherwise.
    pub parallelizer: Option<Parallelizer>,
    /// How many units of work run at once, unless the caller says otherwise.
    #[serde(alias = "max_workers")]
    pub workers: Option<usize>,
    /// Whether an item that fails is set aside instead of stopping the run.
    pub error_tolerant: bool,
    /// Where such items are kept. The default is `data/rejects/NAME.jsonl`.
    pub rejects: Option<String>,
    /// The nodes, in any order.
    #[serde(rename = "node")]
    pub nodes: Vec<Node>,
    pub(super) variables: toml::Table,
    #[serde(rename = "plugin")]
    pub(super) plugins: BTreeMap<String, Plugin>,
}

impl Pipeline {
    /// A pipeline with no nodes yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Adds a node.
    pub fn with_node(mut self, node: Node) -> Self {
        self.nodes.push(node);
        self
    }
}

/// One step of a [`Pipeline`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    /// What it is called.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Catalog entries, other nodes' outputs, and parameters as `params:NAME`.
    pub input: Vec<String>,
    /// Catalog entries, or names for what only other nodes read.
    pub output: Vec<String>,
    /// The side streams of `align` and `asof`.
    pub streams: Vec<String>,
    /// Whether it reads all partitions as one stream, in order.
    pub gather: bool,
    /// Overrides the pipeline's `error_tolerant`.
    pub error_tolerant: Option<bool>,
    pub(super) script: Option<String>,
    pub(super) file: Option<String>,
    pub(super) http: Option<Http>,
    pub(super) python: Option<String>,
    pub(super) plugins: Vec<PluginUse>,
    #[serde(skip)]
    pub(super) closure: Option<Closure>,
}

impl Node {
    /// A node that runs a script.
    pub fn script(name: impl Into<String>, script: impl Into<String>) -> Self {
        Self { name: name.into(), script: Some(script.into()), ..Self::default() }
    }

    /// A node that calls a closure for each item, as [`Function`] describes. Items come in any order and on any
    /// thread, unless [`Node::gather`] is set.
    pub fn closure(
        name: impl Into<String>,
        function: impl Fn(&[Value]) -> Result<Option<Value>> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), closure: Some(Closure(Arc::new(function))), ..Self::default() }
    }

    /// Sets its inputs.
    pub fn with_input<S: Into<String>>(self, names: impl IntoIterator<Item = S>) -> Self {
        Self { input: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets its outputs.
    pub fn with_output<S: Into<String>>(self, names: impl IntoIterator<Item = S>) -> Self {
        Self { output: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// The inputs that are not parameters.
    pub(super) fn data_inputs(&self) -> impl Iterator<Item = &String> {
        self.input.iter().filter(|name| parameter(name).is_none())
    }
}

/// The variable that an input stands for, if it is a parameter.
pub(super) fn parameter(input: &str) -> Option<&str> {
    input.strip_prefix("params:")
}

#[derive(Clone)]
pub(super) struct Closure(pub Function);

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Closure")
    }
}

/// The request that an `http` node makes for each item.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Http {
    pub url: String,
    pub method: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub credentials: Option<String>,
    pub retries: Option<u32>,
    pub timeout: Option<toml::Value>,
}

/// Scripts that wrap a node.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Plugin {
    pub description: Option<String>,
    pub pre: Option<String>,
    pub answer: Option<String>,
    pub post: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "a plugin is a name, or a table with a `name` and its arguments")]
pub(super) enum PluginUse {
    Plain(String),
    WithArguments {
        name: String,
        #[serde(flatten)]
        arguments: toml::Table,
    },
}

impl PluginUse {
    pub fn name(&self) -> &str {
        let (Self::Plain(name) | Self::WithArguments { name, .. }) = self;
        name
    }
}

/// Pipelines that run in order, until one fails.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct System {
    /// What it is called: the name of its file.
    #[serde(default)]
    pub name: String,
    /// What it is for.
    #[serde(default)]
    pub description: String,
    /// The names of its pipelines.
    pub pipelines: Vec<String>,
}
