//! SVG plots. Series differ in dash and marker as well as in colour, so they survive print and colour blindness.

mod axis;
mod canvas;
mod frame;
mod marks;
mod series;
mod tree;

pub use axis::Axis;
use maud::{Output, ToHtml};
pub use series::{Colour, Mark, Marker, Series};
pub use tree::{Node, Port};

/// Plain and light, with nothing that only a browser understands, since a plot is also saved as a file.
pub(crate) const STYLE: &str = include_str!("plot.css");
/// What a page adds: its font, and the dark theme.
pub(crate) const STYLE_ON_PAGE: &str = include_str!("on-page.css");

/// Series on one pair of axes. Render it in a [`page`](crate::page), or save [`Plot::svg`] as a file.
///
/// Values that are not finite are left out, and marks beyond an axis's range are cut off.
#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    /// Shown above the plot.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// Drawn in this order. Series of one name share a colour and an entry in the legend.
    pub series: Vec<Series>,
    rules_x: Vec<(f64, String)>,
    rules_y: Vec<(f64, String)>,
    width: f64,
    height: f64,
    equal_scales: bool,
}

impl Plot {
    /// An empty plot, 640 pixels wide.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        let (series, rules_x, rules_y) = Default::default();
        Self {
            title: title.into(),
            x,
            y,
            series,
            rules_x,
            rules_y,
            width: 640.0,
            height: 240.0,
            equal_scales: false,
        }
    }

    /// Adds a series.
    pub fn with(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// Adds several series.
    pub fn with_all(mut self, series: impl IntoIterator<Item = Series>) -> Self {
        self.series.extend(series);
        self
    }

    /// Adds a vertical line at `x`; the label may be empty.
    pub fn rule_x(mut self, x: f64, label: impl Into<String>) -> Self {
        self.rules_x.push((x, label.into()));
        self
    }

    /// Adds a horizontal line at `y`; the label may be empty.
    pub fn rule_y(mut self, y: f64, label: impl Into<String>) -> Self {
        self.rules_y.push((y, label.into()));
        self
    }

    /// Sets the whole width and the height of the data area, in pixels. A page holds two of 500 or three of 330.
    pub fn size(mut self, width: u32, height: u32) -> Self {
        (self.width, self.height) = (f64::from(width.max(160)), f64::from(height.max(40)));
        self
    }

    /// Makes a unit as long on one axis as on the other, for maps. The height then follows from the width.
    pub fn equal_scales(mut self) -> Self {
        self.equal_scales = true;
        self
    }

    /// The plot as an SVG file with its own styles.
    pub fn svg(&self) -> String {
        frame::draw(self, STYLE)
    }
}

impl ToHtml for Plot {
    fn append_html_to(&self, output: &mut Output) {
        output.push_already_escaped(&frame::draw(self, ""));
    }
}
