//! Draws a figure as an SVG image.

use std::ops::Range;

use console::{measure_text_width, truncate_str};
use plotters::coord::Shift;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::{Axis, Scale};
use super::figure::{Figure, Lines, Series, Shape, bar_label};
use super::text::one_line;

const WIDTH: u32 = 960;
/// A generous width of a character of a label, in pixels. The viewer chooses the font.
const LETTER: u32 = 7;
/// The height of a bar or of a line of the legend, with its space.
const ROW: u32 = 24;
const INK: RGBColor = RGBColor(0x33, 0x33, 0x33);
const GRID: RGBColor = RGBColor(0xe6, 0xe6, 0xe6);
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x00, 0x00),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Canvas<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

pub(super) fn draw(figure: &Figure, title: &str) -> Drawn<String> {
    let height = match &figure.shape {
        Shape::Lines(lines) => (ROW * lines.series.len() as u32).max(340),
        Shape::Bars(bars) => ROW * bars.len() as u32 + 10,
    } + 100;
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        page.fill(&WHITE)?;
        let title = one_line(&title.split_whitespace().collect::<Vec<_>>().join(" "));
        page.draw_text(&truncate_str(&title, 110, "…"), &font(19, HPos::Center), (WIDTH as i32 / 2, 22))?;
        if let Some(note) = &figure.note {
            page.draw_text(note, &font(14, HPos::Right), (WIDTH as i32 - 10, height as i32 - 12))?;
        }
        let area = page.margin(44, 6, 10, 10);
        match &figure.shape {
            Shape::Lines(lines) => draw_lines(lines, &area)?,
            Shape::Bars(bars) => draw_bars(bars, &area)?,
        }
        page.present()?;
    }
    Ok(svg)
}

fn draw_lines(lines: &Lines, area: &Area) -> Drawn {
    let names: Vec<_> = lines.series.iter().map(|series| truncate_str(&series.name, 30, "…")).collect();
    let (area, legend) = area.split_horizontally(WIDTH - 70 - widest(&names));
    let scale = Series::scale(&lines.series, 7);
    let measure = if let [name] = &names[..]
        && name != "d"
    {
        name
    } else {
        "value"
    };
    let mut canvas = frame(&area, lines.axis((area.dim_in_pixel().0 / LETTER) as usize), scale.axis(measure), true)?;
    for (at, (series, name)) in lines.series.iter().zip(&names).enumerate() {
        let colour = match COLOURS.get(at) {
            Some(colour) => colour.to_rgba(),
            None => Palette99::pick(at).to_rgba(),
        };
        let is_sparse = series.runs.iter().map(Vec::len).sum::<usize>() <= 400;
        let stroke = colour.stroke_width(if is_sparse { 2 } else { 1 });
        for run in series.placed(lines.range(), scale) {
            let mut pixels = run.clone();
            pixels.dedup_by_key(|point| canvas.backend_coord(point));
            match pixels[..] {
                [point] => canvas.draw_series([Circle::new(point, 2, colour.filled())])?,
                _ => canvas.draw_series(LineSeries::new(pixels, stroke))?,
            };
        }
        let y = 10 + (ROW as usize * at) as i32;
        legend.draw(&PathElement::new([(14, y), (34, y)], colour.stroke_width(3)))?;
        legend.draw_text(name, &font(15, HPos::Left), (40, y))?;
    }
    Ok(())
}

fn draw_bars(bars: &[(String, f64)], area: &Area) -> Drawn {
    let scale = Scale::around(bars.iter().map(|bar| bar.1).chain([0.0]), 7);
    let slot = 1.0 / bars.len() as f64;
    let middle = |at: usize| 1.0 - (at as f64 + 0.5) * slot;
    let names = bars.iter().enumerate().map(|(at, (name, _))| (middle(at), truncate_str(name, 40, "…").into_owned()));
    let labels: Vec<_> = bars.iter().map(|bar| bar_label(bar.1)).collect();
    let area = area.margin(0, 0, 0, widest(&labels) + 10);
    let mut canvas = frame(&area, scale.axis("value"), Axis { title: "key".into(), ticks: names.collect() }, false)?;
    for (at, (&(_, value), label)) in bars.iter().zip(labels).enumerate() {
        let corners = [(scale.place(0.0), middle(at) + slot * 0.38), (scale.place(value), middle(at) - slot * 0.38)];
        canvas.draw_series([Rectangle::new(corners, COLOURS[0].filled())])?;
        let end = EmptyElement::at((scale.place(value.max(0.0)), middle(at)));
        canvas.draw_series([end + Text::new(label, (6, 0), font(14, HPos::Left))])?;
    }
    Ok(())
}

/// Draws the axes and the grid.
fn frame<'a, 'b>(area: &'a Area<'b>, x: Axis, y: Axis, level_lines: bool) -> Drawn<Canvas<'a, 'b>> {
    let (x_title, y_title) = (x.title.clone(), y.title.clone());
    let margin = widest(&y.ticks.iter().map(|(_, label)| label).collect::<Vec<_>>()) + 36;
    let mut canvas = ChartBuilder::on(area).x_label_area_size(46).y_label_area_size(margin).build_cartesian_2d(x, y)?;
    let text = ("sans-serif", 15).into_font().color(&INK);
    let mut mesh = canvas.configure_mesh();
    mesh.x_desc(x_title).y_desc(y_title).label_style(text.clone()).axis_desc_style(text);
    mesh.axis_style(INK).bold_line_style(GRID);
    if !level_lines {
        mesh.disable_y_mesh();
    }
    mesh.draw()?;
    Ok(canvas)
}

fn font(size: u32, anchor: HPos) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK).pos(Pos::new(anchor, VPos::Center))
}

fn widest(labels: &[impl AsRef<str>]) -> u32 {
    labels.iter().map(|label| measure_text_width(label.as_ref())).max().unwrap_or(0) as u32 * LETTER
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, position: &f64, (start, end): (i32, i32)) -> i32 {
        start + (position * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.ticks.iter().map(|&(position, _)| position).filter(|_| !hint.weight().allow_light_points()).collect()
    }

    fn range(&self) -> Range<f64> {
        0.0..1.0
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, position: &f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == *position).map(|(_, label)| label.clone()).unwrap_or_default()
    }
}
