//! Draws a figure in characters.

use console::{Alignment, Color, Style, measure_text_width, pad_str, truncate_str};
use textplots::{Chart, Plot as _};

use super::Screen;
use super::axis::{Axis, Scale};
use super::figure::{Figure, Lines, Series, Shape, bar_label};

const COLOURS: [Color; 6] = [Color::Cyan, Color::Yellow, Color::Magenta, Color::Green, Color::Red, Color::Blue];

pub(super) fn draw(figure: &Figure, screen: Screen) -> String {
    let width = screen.width.unwrap_or(80).clamp(40, 500);
    let mut lines = match &figure.shape {
        Shape::Lines(lines) => draw_lines(lines, width, screen),
        Shape::Bars(bars) => draw_bars(bars, width, screen),
    };
    lines.extend(figure.note.iter().map(|note| screen.paint(Style::new().dim(), note)));
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn draw_lines(lines: &Lines, width: usize, screen: Screen) -> Vec<String> {
    // Only colour tells lines apart, so without it each has a panel of its own.
    let panels: Vec<_> = lines.series.chunks(if screen.colour { COLOURS.len() } else { 1 }).collect();
    let (ticks, height) = if panels.len() == 1 { (6, (width / 8).clamp(15, 20)) } else { (5, 10) };
    let scales: Vec<_> = panels.iter().map(|panel| Series::scale(panel, ticks)).collect();
    let labels = scales.iter().flat_map(|scale| scale.axis("").ticks);
    let margin = labels.map(|(_, label)| label.len()).max().unwrap_or(0) + 1;
    let columns = width.saturating_sub(margin + 1).max(20);
    let dim = |text: &str| screen.paint(Style::new().dim(), text);

    let mut out = Vec::new();
    for (panel, scale) in panels.into_iter().zip(scales) {
        out.extend(legend(panel, columns, screen).iter().map(|line| format!("{:margin$} {line}", "")));
        let ticks = scale.axis("").ticks;
        let rows_apart = (height / (ticks.len() - 1)).max(1);
        let size = (columns, rows_apart * (ticks.len() - 1) + 1);
        let layers: Vec<_> = panel.iter().map(|series| dots(series, lines.range(), scale, size)).collect();
        for row in 0..size.1 {
            let label = (row % rows_apart == 0).then(|| ticks[ticks.len() - 1 - row / rows_apart].1.as_str());
            let edge = dim(if label.is_some() { "┤" } else { "│" });
            let label = pad_str(label.unwrap_or(""), margin - 1, Alignment::Right, None);
            out.push(format!("{label} {edge}{}", overlay(&layers, row, columns, screen)));
        }
    }
    let axis = lines.axis(columns);
    let (rule, labels) = horizontal_axis(&axis, margin + 1, columns);
    out.push(format!("{:margin$}{}", "", dim(&rule)));
    out.push(labels);
    out.push(dim(pad_str(&axis.title, width, Alignment::Center, Some("…")).trim_end()));
    out
}

fn legend(panel: &[Series], width: usize, screen: Screen) -> Vec<String> {
    let mut lines = vec![String::new()];
    for (series, colour) in panel.iter().zip(COLOURS) {
        let name = truncate_str(&series.name, width - 6, "…");
        let entry = format!("{} {name}   ", screen.paint(Style::new().fg(colour), "──"));
        match lines.last_mut() {
            Some(line) if measure_text_width(line) + measure_text_width(&entry) <= width => line.push_str(&entry),
            _ => lines.push(entry),
        }
    }
    lines
}

/// A series as rows of Braille characters, each of which has two dots by four.
fn dots(series: &Series, range: (i64, i64), scale: Scale, (columns, rows): (usize, usize)) -> Vec<Vec<char>> {
    // A lone point is a line to itself.
    let closed = |run: Vec<(f64, f64)>| run.iter().chain(run.last()).map(|&(x, y)| (x as f32, y as f32)).collect();
    let runs: Vec<Vec<_>> = series.placed(range, scale).map(closed).collect();
    let shapes: Vec<_> = runs.iter().map(|run| textplots::Shape::Lines(run)).collect();
    // The spare dots above and below put each tick level with the middle of its label.
    let dot = 1.0 / (4 * (rows - 1)) as f32;
    let mut chart =
        Chart::new_with_y_range(2 * columns as u32 - 1, 4 * rows as u32 - 1, 0.0, 1.0, -dot, 1.0 + 2.0 * dot);
    let chart = shapes.iter().fold(&mut chart, |chart, shape| chart.lineplot(shape));
    chart.figures();
    chart.frame().lines().map(|line| line.chars().collect()).collect()
}

/// One row of all layers. A character has the dots of them all, in the colour of the last.
fn overlay(layers: &[Vec<Vec<char>>], row: usize, columns: usize, screen: Screen) -> String {
    let cell = |column: usize| {
        let drawn = layers.iter().zip(COLOURS).filter_map(|(layer, colour)| {
            layer.get(row)?.get(column).filter(|&&dots| dots != ' ').map(|&dots| (u32::from(dots), Some(colour)))
        });
        drawn.reduce(|below, above| (below.0 | above.0, above.1)).unwrap_or((' '.into(), None))
    };
    let cells: Vec<_> = (0..columns).map(cell).collect();
    let stretches = cells.chunk_by(|a, b| a.1 == b.1).map(|stretch| {
        let text: String = stretch.iter().filter_map(|&(dots, _)| char::from_u32(dots)).collect();
        screen.paint(stretch[0].1.map_or(Style::new(), |colour| Style::new().fg(colour)), text)
    });
    stretches.collect()
}

/// The rule with its ticks, and the line of labels below it.
fn horizontal_axis(axis: &Axis, margin: usize, columns: usize) -> (String, String) {
    let (mut rule, mut labels) = (vec!['─'; columns], String::new());
    for (position, label) in &axis.ticks {
        let column = (position * (2 * columns - 1) as f64).round() as usize / 2;
        let start =
            (margin + column).saturating_sub(label.len() / 2).min((margin + columns).saturating_sub(label.len()));
        if labels.is_empty() || start > labels.len() {
            rule[column] = '┬';
            labels = format!("{labels:start$}{label}");
        }
    }
    (std::iter::once('└').chain(rule).collect(), labels)
}

fn draw_bars(bars: &[(String, f64)], width: usize, screen: Screen) -> Vec<String> {
    let name_width = bars.iter().map(|(name, _)| measure_text_width(name)).max().unwrap_or(0).min(width / 3);
    let label_width = bars.iter().map(|&(_, value)| bar_label(value).len()).max().unwrap_or(0);
    let room = width.saturating_sub(name_width + label_width + 4).max(8) as f64;
    let (low, high) = bars.iter().fold((0f64, 0f64), |(low, high), bar| (low.min(bar.1), high.max(bar.1)));
    let length = |value: f64| (value / 2.0).abs() / (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE) * room;
    let zero = length(low).round() as usize;

    let line = |(name, value): &(String, f64)| {
        let eighths = (length(*value) * 8.0).round() as usize;
        let (left, right) = match *value < 0.0 {
            true => ("█".repeat(length(*value).round() as usize), String::new()),
            false => (String::new(), "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]),
        };
        let [left, right] = [format!("{left:>zero$}"), right].map(|bar| screen.paint(Style::new().fg(COLOURS[0]), bar));
        let name = pad_str(name, name_width, Alignment::Right, (measure_text_width(name) > name_width).then_some("…"));
        format!("{name} {left}{}{right} {}", screen.paint(Style::new().dim(), "│"), bar_label(*value))
    };
    bars.iter().map(line).collect()
}
