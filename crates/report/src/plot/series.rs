//! What a plot shows.

/// The colours of Okabe and Ito's palette for colour blindness, adjusted for light and dark pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Colour {
    Blue,
    Orange,
    Green,
    Purple,
    Yellow,
    Sky,
    /// The colour of text.
    Ink,
    Grey,
}

/// The shape of a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Marker {
    Circle,
    Cross,
    Triangle,
    Square,
    Diamond,
    Ring,
    /// A small circle, for crowds.
    Dot,
    /// A smaller one still.
    Speck,
}

/// The data of a series, and how it is drawn.
#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// A line through (x, y).
    Line(Vec<(f64, f64)>),
    /// A shaded area of (x, low, high).
    Band(Vec<(f64, f64, f64)>),
    /// A marker at each (x, y).
    Points(Vec<(f64, f64)>),
    /// A vertical whisker for each (x, low, high).
    Intervals(Vec<(f64, f64, f64)>),
    /// A bar from 0 for each (x, y), with whole x. Several series stand side by side.
    Bars(Vec<(f64, f64)>),
    /// Thin lines, such as flight paths.
    Paths(Vec<Vec<(f64, f64)>>),
    /// Filled boxes between two corners (x₀, y₀, x₁, y₁), such as walls.
    Boxes(Vec<(f64, f64, f64, f64)>),
    /// A heat map on an evenly spaced grid. Given a colour, it is a wash of that, on which markers stay visible.
    Heat {
        /// The centres of the columns.
        xs: Vec<f64>,
        /// The centres of the rows.
        ys: Vec<f64>,
        /// One value a cell, row by row.
        values: Vec<f64>,
        /// The values of the darkest and the lightest colour.
        range: (f64, f64),
    },
}

/// Named data. A series with an empty name stays out of the legend.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its entry in the legend.
    pub name: String,
    /// Its data.
    pub mark: Mark,
    pub(super) colour: Option<Colour>,
    pub(super) marker: Option<Marker>,
    pub(super) dashed: Option<bool>,
    pub(super) max_stretch: Option<f64>,
}

impl Series {
    /// Any kind of series. Its colour, dash and marker follow from its place in the plot unless they are set.
    pub fn new(name: impl Into<String>, mark: Mark) -> Self {
        Self { name: name.into(), mark, colour: None, marker: None, dashed: None, max_stretch: None }
    }

    /// See [`Mark::Line`].
    pub fn line(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name, Mark::Line(points.into_iter().collect()))
    }

    /// See [`Mark::Band`].
    pub fn band(name: impl Into<String>, spans: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        Self::new(name, Mark::Band(spans.into_iter().collect()))
    }

    /// See [`Mark::Points`].
    pub fn points(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name, Mark::Points(points.into_iter().collect()))
    }

    /// See [`Mark::Intervals`].
    pub fn intervals(name: impl Into<String>, spans: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        Self::new(name, Mark::Intervals(spans.into_iter().collect()))
    }

    /// See [`Mark::Bars`].
    pub fn bars(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name, Mark::Bars(points.into_iter().collect()))
    }

    /// See [`Mark::Paths`].
    pub fn paths(name: impl Into<String>, paths: impl IntoIterator<Item = Vec<(f64, f64)>>) -> Self {
        Self::new(name, Mark::Paths(paths.into_iter().collect()))
    }

    /// See [`Mark::Boxes`].
    pub fn boxes(name: impl Into<String>, boxes: impl IntoIterator<Item = (f64, f64, f64, f64)>) -> Self {
        Self::new(name, Mark::Boxes(boxes.into_iter().collect()))
    }

    /// See [`Mark::Heat`].
    pub fn heat(
        name: impl Into<String>,
        xs: Vec<f64>,
        ys: Vec<f64>,
        values: Vec<f64>,
        range: (f64, f64),
    ) -> Self {
        Self::new(name, Mark::Heat { xs, ys, values, range })
    }

    /// Sets the colour.
    pub fn colour(self, colour: Colour) -> Self {
        Self { colour: Some(colour), ..self }
    }

    /// Sets the shape of its points.
    pub fn marker(self, marker: Marker) -> Self {
        Self { marker: Some(marker), ..self }
    }

    /// Lets it extend each end of the vertical axis by at most `factor` times the span of the series that have no such
    /// limit. The rest of it is cut off, so that it cannot flatten those.
    pub fn limit_stretch(self, factor: f64) -> Self {
        Self { max_stretch: Some(factor), ..self }
    }

    /// Makes its lines dashed or solid.
    pub fn dashed(self, dashed: bool) -> Self {
        Self { dashed: Some(dashed), ..self }
    }
}

/// Half the distance between neighbouring cells of a heat map.
pub(super) fn half_cell(centres: &[f64]) -> f64 {
    match centres {
        [first, second, ..] => (second - first).abs() / 2.0,
        _ => 0.5,
    }
}

impl Mark {
    /// Points that the axes must cover.
    pub(super) fn extent(&self) -> Vec<(f64, f64)> {
        match self {
            Self::Line(points) | Self::Points(points) => points.clone(),
            Self::Band(spans) | Self::Intervals(spans) => {
                spans.iter().flat_map(|&(x, low, high)| [(x, low), (x, high)]).collect()
            }
            Self::Bars(points) => points.iter().flat_map(|&(x, y)| [(x - 0.5, 0.0), (x + 0.5, y)]).collect(),
            Self::Paths(paths) => paths.concat(),
            Self::Boxes(boxes) => boxes.iter().flat_map(|&(x0, y0, x1, y1)| [(x0, y0), (x1, y1)]).collect(),
            Self::Heat { xs, ys, .. } => {
                let (dx, dy) = (half_cell(xs), half_cell(ys));
                let corners = |x: f64| ys.iter().flat_map(move |y| [(x - dx, y - dy), (x + dx, y + dy)]);
                xs.iter().copied().flat_map(corners).collect()
            }
        }
    }
}
