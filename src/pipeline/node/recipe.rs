//! A node's definition, made ready to run on any thread.

use std::sync::Arc;

use super::http::Client;
use super::{Runner, Running};
use crate::data::{Needs, Object, Text};
use crate::pipeline::catalog::Entry;
use crate::pipeline::definition::{PluginUse, parameter};
use crate::pipeline::{Function, Node, Pipeline, Project, project, template};
use crate::{Error, Options, Registry, Result, Source, Span, Value};

pub struct Recipe {
    pub work: Work,
    pub plugins: Vec<Plugin>,
    /// The variables that it names outside its scripts.
    variables: Vec<String>,
}

pub enum Work {
    Script(Arc<Source>),
    Http(Box<Client>),
    /// A function, its arguments, and the names of its outputs.
    Call(Function, Vec<Argument>, Vec<Text>),
    /// The steps that a run adds: keys and checks what an entry gives, or checks and names what it is given.
    Load(Arc<Entry>),
    Store(Arc<Entry>),
}

pub enum Argument {
    Item,
    /// One of several inputs.
    Field(Text),
    Parameter(Value),
}

pub struct Plugin {
    pub pre: Option<Arc<Source>>,
    pub answer: Option<Arc<Source>>,
    pub post: Option<Arc<Source>>,
    pub arguments: Object,
}

/// What planning needs to know of a node.
pub struct Traits {
    pub stateless: bool,
    /// Whether its outputs are its inputs' items, in order.
    pub in_step: bool,
    /// Whether an item may take long.
    pub slow: bool,
    pub needs: Needs,
    /// Where it reads the times of its input.
    pub reads_time: Option<Span>,
    /// The fields of its input that it names.
    pub fields: Vec<(Text, Span)>,
    pub variables: Vec<String>,
    pub warnings: Vec<Error>,
}

impl Recipe {
    pub fn of(work: Work) -> Self {
        Self { work, plugins: Vec::new(), variables: Vec::new() }
    }

    pub fn new(node: &Node, pipeline: &Pipeline, project: &Project, options: &Options) -> Result<Self> {
        let is_joined = node.data_inputs().count() > 1;
        let argument = |input: &String| match parameter(input) {
            Some(name) => template::value(name, options).map(Argument::Parameter),
            None if is_joined => Ok(Argument::Field(input.as_str().into())),
            None => Ok(Argument::Item),
        };
        let arguments = node.input.iter().map(argument).collect::<Result<_>>()?;
        let call =
            |function| Work::Call(function, arguments, node.output.iter().map(|name| name.as_str().into()).collect());
        let work = match (&node.script, &node.file, &node.http, &node.python, &node.closure) {
            (Some(script), None, None, None, None) => Work::Script(Source::new(&node.name, script)),
            (None, Some(path), None, None, None) => {
                Work::Script(Source::new(path, project::text(project.root(), path)?))
            }
            (None, None, Some(http), None, None) => Work::Http(Box::new(Client::new(http, project, options)?)),
            (None, None, None, Some(name), None) => call(project.extensions.host("`python`")?.function(project, name)?),
            (None, None, None, None, Some(closure)) => call(closure.0.clone()),
            _ => return Err(Error::script("it needs exactly one of `script`, `file`, `http` and `python`")),
        };
        let templates = node.http.iter().flat_map(|http| http.headers.values().chain([&http.url]));
        let named = node.input.iter().filter_map(|input| parameter(input));
        Ok(Self {
            work,
            plugins: node.plugins.iter().map(|used| Plugin::new(used, pipeline)).collect::<Result<_>>()?,
            variables: named.chain(templates.flat_map(|text| template::variables(text))).map(String::from).collect(),
        })
    }

    /// Compiles its scripts, and says what they are like.
    pub fn check(&self, registry: &Registry, options: &Options) -> Result<Traits> {
        let mut traits = Traits {
            stateless: true,
            in_step: true,
            slow: matches!(self.work, Work::Http(_) | Work::Call(..)),
            needs: Needs { time: false, ..Needs::all() },
            reads_time: None,
            fields: Vec::new(),
            variables: self.variables.clone(),
            warnings: Vec::new(),
        };
        let runner = Runner::new(self, registry, options)?;
        let own = if let Running::Script(scripted) = &runner.work { Some(&scripted.script) } else { None };
        for script in own.into_iter().chain(runner.plugins.iter().flat_map(|plugins| plugins.scripts())) {
            let properties = script.properties();
            if runner.plugins.is_some() && !properties.one_to_one {
                return Err(Error::script("plugins can only wrap a node that gives one output for each item"));
            }
            traits.stateless &= properties.stateless;
            traits.in_step &= properties.in_step;
            traits.needs.time |= script.needs(false).time;
            traits.reads_time = traits.reads_time.or(script.time_span());
            traits.variables.extend(script.variables().iter().map(Text::to_string));
            traits.warnings.extend_from_slice(script.warnings());
        }
        if let Some(script) = own.filter(|_| runner.plugins.is_none()) {
            (traits.needs, traits.fields) = (script.needs(false), script.field_spans());
        }
        Ok(traits)
    }
}

impl Plugin {
    fn new(used: &PluginUse, pipeline: &Pipeline) -> Result<Self> {
        let name = used.name();
        let plugin = pipeline.plugins.get(name).ok_or_else(|| {
            Error::script(format_args!("there is no plugin `{name}`"))
                .with_hint(format_args!("define it in the pipeline's file, as [plugin.{name}]"))
                .with_close_name(name, pipeline.plugins.keys())
        })?;
        let source =
            |part, script: &Option<String>| Some(Source::new(format!("plugin.{name}.{part}"), script.as_ref()?));
        Ok(Self {
            pre: source("pre", &plugin.pre),
            answer: source("answer", &plugin.answer),
            post: source("post", &plugin.post),
            arguments: match used {
                PluginUse::Plain(_) => Object::default(),
                PluginUse::WithArguments { arguments, .. } => project::object(arguments),
            },
        })
    }
}
