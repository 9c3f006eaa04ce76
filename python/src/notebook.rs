//! Tables and plots, as a notebook shows them.

use std::path::PathBuf;

use pipescript::display::{self, Screen};
use pyo3::prelude::*;

/// A table with `cells`, whose first row is the header, of a result with `count` datapoints.
pub(crate) fn html(cells: &[Vec<String>], count: u64) -> String {
    let row = |(at, cells): (usize, &Vec<String>)| {
        let tag = if at == 0 { "th" } else { "td" };
        format!("<tr>{}</tr>", String::from_iter(cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escaped(cell)))))
    };
    let rows = String::from_iter(cells.iter().enumerate().map(row));
    let counted = if count == 1 { "1 datapoint".into() } else { format!("{count} datapoints") };
    // Without these classes, a notebook would typeset what stands between two dollar signs.
    format!(r#"<table class="tex2jax_ignore mathjax_ignore">{rows}</table><p>{counted}</p>"#)
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A chart, which a notebook shows as a picture and a terminal as text.
#[pyclass(frozen, module = "pipescript")]
pub(crate) struct Plot {
    /// The chart as an SVG document.
    #[pyo3(get)]
    svg: String,
    text: String,
}

impl Plot {
    pub fn new(plot: &display::Plot, title: &str) -> pipescript::Result<Self> {
        Ok(Self { svg: plot.to_svg(title)?, text: plot.render(Screen::default())? })
    }
}

#[pymethods]
impl Plot {
    /// Writes the chart to an SVG file.
    fn save(&self, path: PathBuf) -> PyResult<()> {
        Ok(std::fs::write(path, &self.svg)?)
    }

    fn _repr_svg_(&self) -> &str {
        &self.svg
    }

    fn __repr__(&self) -> &str {
        self.text.trim_end()
    }
}
