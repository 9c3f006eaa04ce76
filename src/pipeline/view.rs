//! Pictures of pipelines.

use std::fmt::{self, Write};

use indexmap::IndexSet;
use layout::backends::svg::SVGWriter;
use layout::core::base::Orientation;
use layout::core::color::Color;
use layout::core::style::{LineStyleKind, StyleAttr};
use layout::std_shapes::render::get_shape_size;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use super::definition::{Node, Pipeline, parameter};
use super::{Project, graph};
use crate::Result;
use crate::error::Printable;

/// The graph of one pipeline, or of several that meet in the catalog. `Display` gives an outline for a terminal.
pub struct Diagram {
    shapes: IndexSet<Shape>,
    /// From, to, and whether it is a parameter or a side stream.
    arrows: Vec<(usize, usize, bool)>,
    outline: String,
}

#[derive(PartialEq, Eq, Hash)]
struct Shape {
    kind: Kind,
    label: String,
    /// The pipeline that it belongs to, unless all share it.
    owner: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Node,
    Entry,
    Memory,
    Parameter,
}

impl Kind {
    fn fill(self) -> u32 {
        match self {
            Self::Node => 0xcfe2ff,
            Self::Entry => 0xffe9b3,
            Self::Memory => 0xffffff,
            Self::Parameter => 0xe2f0d9,
        }
    }
}

impl Project {
    /// Draws pipelines.
    ///
    /// # Errors
    /// If one has a cycle, or a name that is unknown or written twice.
    pub fn diagram(&self, pipelines: &[Pipeline]) -> Result<Diagram> {
        let catalog = self.entry_names();
        let mut diagram = Diagram { shapes: IndexSet::new(), arrows: Vec::new(), outline: String::new() };
        for (owner, pipeline) in pipelines.iter().enumerate() {
            let nodes = graph::order(pipeline, &catalog).map_err(super::in_pipeline(pipeline))?;
            diagram.outline += &format!("{}{}\n", if owner > 0 { "\n" } else { "" }, title(pipeline));
            for (at, node) in nodes.iter().enumerate() {
                diagram.add(node, owner, &catalog, at + 1 == nodes.len());
            }
        }
        Ok(diagram)
    }
}

fn title(pipeline: &Pipeline) -> String {
    described(&pipeline.name, &pipeline.description)
}

fn described(name: &str, description: &str) -> String {
    description.lines().next().map_or(name.into(), |line| format!("{name}: {line}"))
}

impl Diagram {
    fn add(&mut self, node: &Node, owner: usize, catalog: &[&str], is_last: bool) {
        let kind = |name: &str| match name {
            _ if parameter(name).is_some() => Kind::Parameter,
            _ if catalog.contains(&name) => Kind::Entry,
            _ => Kind::Memory,
        };
        let mut shape = |kind, name: &str| {
            let owner = matches!(kind, Kind::Node | Kind::Memory).then_some(owner);
            self.shapes.insert_full(Shape { kind, label: Printable(name).to_string().replace('\n', " "), owner }).0
        };
        let this = shape(Kind::Node, &node.name);
        self.arrows
            .extend(node.input.iter().map(|name| (shape(kind(name), name), this, kind(name) == Kind::Parameter)));
        self.arrows.extend(node.streams.iter().map(|name| (shape(kind(name), name), this, true)));
        self.arrows.extend(node.output.iter().map(|name| (this, shape(kind(name), name), false)));

        let (branch, trunk) = if is_last { ("└─", " ") } else { ("├─", "│") };
        self.outline += &format!("{branch} {}\n", described(&node.name, &node.description));
        for (arrow, names) in [("←", &node.input), ("⇠", &node.streams), ("→", &node.output)] {
            let marked = |name: &String| if kind(name) == Kind::Entry { format!("[{name}]") } else { name.clone() };
            if !names.is_empty() {
                self.outline +=
                    &format!("{trunk}    {arrow} {}\n", Vec::from_iter(names.iter().map(marked)).join(", "));
            }
        }
    }

    /// The graph in Graphviz's language.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph {\n");
        for (at, Shape { kind, label, .. }) in self.shapes.iter().enumerate() {
            let label = label.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
            let shape = match kind {
                Kind::Node => "box",
                Kind::Entry => "cylinder",
                Kind::Memory | Kind::Parameter => "ellipse",
            };
            let fill = kind.fill();
            let _ =
                writeln!(dot, "  n{at} [label=\"{label}\", shape={shape}, style=filled, fillcolor=\"#{fill:06x}\"];");
        }
        for (from, to, aside) in &self.arrows {
            let _ = writeln!(dot, "  n{from} -> n{to}{};", if *aside { " [style=dashed]" } else { "" });
        }
        dot + "}\n"
    }

    /// The graph as a Mermaid flowchart.
    pub fn to_mermaid(&self) -> String {
        let mut chart = String::from("flowchart TD\n");
        for (at, Shape { kind, label, .. }) in self.shapes.iter().enumerate() {
            let is_plain = |c: char| c.is_alphanumeric() || " _-.:".contains(c);
            let label: String =
                label.chars().map(|c| if is_plain(c) { c.into() } else { format!("#{};", c as u32) }).collect();
            let (open, close) = match kind {
                Kind::Node => ("[", "]"),
                Kind::Entry => ("[(", ")]"),
                Kind::Memory | Kind::Parameter => ("([", "])"),
            };
            let _ = writeln!(chart, "  n{at}{open}\"{label}\"{close}");
        }
        for (from, to, aside) in &self.arrows {
            let _ = writeln!(chart, "  n{from} {} n{to}", if *aside { "-.->" } else { "-->" });
        }
        chart
    }

    /// The graph as a picture.
    pub fn to_svg(&self) -> String {
        const FONT_SIZE: usize = 14;
        let down = Orientation::TopToBottom;
        let mut graph = VisualGraph::new(down);
        let add = |Shape { kind, label, .. }: &Shape| {
            let shape = ShapeKind::new_box(label);
            let size = get_shape_size(down, &shape, FONT_SIZE, false);
            let (fill, rounding) = (Color::new(kind.fill() << 8 | 0xff), if *kind == Kind::Node { 0 } else { 12 });
            let look = StyleAttr::new(Color::fast("black"), 1, Some(fill), rounding, FONT_SIZE);
            graph.add_node(Element::create(shape, look, down, size))
        };
        let handles: Vec<_> = self.shapes.iter().map(add).collect();
        for &(from, to, aside) in &self.arrows {
            let line_style = if aside { LineStyleKind::Dashed } else { LineStyleKind::Normal };
            graph.add_edge(Arrow { line_style, ..Arrow::simple("") }, handles[from], handles[to]);
        }
        let mut svg = SVGWriter::new();
        if !handles.is_empty() {
            graph.do_it(false, false, false, &mut svg);
        }
        svg.finalize()
    }
}

impl fmt::Display for Diagram {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Printable(self.outline.trim_end()).fmt(f)
    }
}
