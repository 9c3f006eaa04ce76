//! How a pipeline's nodes connect, and whether they can.

use std::collections::{HashMap, HashSet};

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use super::definition::{Node, Pipeline, parameter};
use crate::{Error, Result};

/// The nodes in an order in which each comes after those that it reads from, and otherwise as written.
///
/// Fails for a cycle, or for a name that is unknown, repeated or written twice.
pub(super) fn order<'a>(pipeline: &'a Pipeline, catalog: &[&str]) -> Result<Vec<&'a Node>> {
    let nodes = &pipeline.nodes;
    if nodes.is_empty() {
        return Err(Error::script("it has no nodes").with_hint("each node is a [[node]] table"));
    }
    if let Some(name) = repeated(nodes.iter().map(|node| &node.name)) {
        return Err(Error::script(format_args!("two nodes are named `{name}`")));
    }
    let mut writers = HashMap::new();
    for (at, node) in nodes.iter().enumerate() {
        check_names(node, at)?;
        for output in &node.output {
            if let Some(first) = writers.insert(output.as_str(), at) {
                let (first, second) = (&nodes[first].name, &node.name);
                return Err(Error::script(format_args!("`{output}` is written twice, by `{first}` and by `{second}`")));
            }
        }
    }
    let mut reads_from = DiGraphMap::<usize, ()>::new();
    for (at, node) in nodes.iter().enumerate() {
        reads_from.add_node(at);
        for name in node.data_inputs().chain(&node.streams) {
            if let Some(&writer) = writers.get(name.as_str()) {
                reads_from.add_edge(at, writer, ());
            } else if !catalog.contains(&name.as_str()) {
                let message =
                    format_args!("node `{}` reads `{name}`, which is neither in the catalog nor an output", node.name);
                return Err(Error::script(message).with_close_name(name, catalog.iter().chain(writers.keys())));
            }
        }
    }
    let sole = |mut group: Vec<usize>| match group[..] {
        [at] if !reads_from.contains_edge(at, at) => Ok(&nodes[at]),
        _ => {
            group.sort_unstable();
            let names: Vec<_> = group.iter().map(|&at| format!("`{}`", nodes[at].name)).collect();
            Err(Error::script(format_args!("there is a cycle through {}", names.join(", "))))
        }
    };
    tarjan_scc(&reads_from).into_iter().map(sole).collect()
}

fn check_names(node: &Node, at: usize) -> Result<()> {
    let name = &node.name;
    if name.is_empty() {
        return Err(Error::script(format_args!("node number {} has no `name`", at + 1)));
    }
    if let Some(input) = repeated(&node.input) {
        return Err(Error::script(format_args!("node `{name}` lists the input `{input}` twice")));
    }
    match node.output.iter().find(|output| parameter(output).is_some()) {
        Some(output) => Err(Error::script(format_args!("node `{name}` cannot write the parameter `{output}`"))),
        None => Ok(()),
    }
}

fn repeated<'a>(names: impl IntoIterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = HashSet::new();
    names.into_iter().find(|name| !name.is_empty() && !seen.insert(*name))
}
