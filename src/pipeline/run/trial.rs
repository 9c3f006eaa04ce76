//! One node by itself, for tests.

use crate::pipeline::Project;
use crate::pipeline::node::{Context, Recipe, Runner, Stop};
use crate::pipeline::rows::{End, Mark};
use crate::{Datapoint, Error, Result, Variables};

impl Project {
    /// Runs the node `PIPELINE.NODE`, with its plugins, over `input`. No entry is read or written. Several inputs are
    /// given as one object, and several outputs come as one.
    ///
    /// # Errors
    /// If there is no such node, or it fails.
    pub fn run_node(&self, name: &str, variables: &Variables, input: Vec<Datapoint>) -> Result<Vec<Datapoint>> {
        let is_prefix = |&(at, _): &(usize, &str)| self.pipeline_names().iter().any(|known| *known == name[..at]);
        let dot = name.match_indices('.').find(is_prefix).map(|(at, _)| at).or(name.find('.'));
        let dot = dot.ok_or_else(|| Error::script(format_args!("name a node as PIPELINE.NODE, not as `{name}`")))?;
        let (pipeline, name) = (self.pipeline(&name[..dot])?, &name[dot + 1..]);
        let node = pipeline.nodes.iter().find(|node| node.name == name).ok_or_else(|| {
            Error::script(format_args!("the pipeline `{}` has no node `{name}`", pipeline.name))
                .with_close_name(name, pipeline.nodes.iter().map(|node| &node.name))
        })?;
        let options = super::options_for(&pipeline, self.options()?, variables);
        let recipe = Recipe::new(node, &pipeline, self, &options)?;
        let mut runner = Runner::new(&recipe, &self.registry()?, &options)?;
        let (stop, set_aside, name) = (&Stop::new(None), &Default::default(), &format!("node `{name}`"));
        let context = Context { stop, permits: None, place: &|_| None, name, tolerant: false, set_aside };
        let mut rows = Mark { timed: true, ..Mark::default() }.number(input.into_iter().collect());
        rows.mark.end = End::Stream;
        let mut output = Vec::new();
        runner.push(rows, &context, &mut |rows| {
            output.extend(rows.batch.into_datapoints());
            Ok(())
        })?;
        Ok(output)
    }
}
