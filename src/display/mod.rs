//! Tables and plots: sinks that keep a bounded picture of a result, whatever its size.

mod axis;
mod figure;
mod outline;
mod plot;
mod svg;
mod table;
mod terminal;
mod text;

pub use plot::Plot;
pub use table::{Table, Times};
pub(crate) use text::{counted, grid, one_line, readable_time, zone_name};

/// The terminal, or the text file, that a table or a plot is drawn for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Screen {
    /// Its width in characters. Without one, a table is as wide as its data.
    pub width: Option<usize>,
    /// Whether it shows colours.
    pub colour: bool,
}

impl Screen {
    fn paint(&self, style: console::Style, text: impl std::fmt::Display) -> String {
        style.force_styling(self.colour).apply_to(text).to_string()
    }
}
