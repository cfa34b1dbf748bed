//! Drawing series and their samples in the legend.

use std::collections::BTreeSet;

use super::canvas::{Canvas, Pixel, polyline, rectangle, round};
use super::series::{Mark, Marker, Series, half_cell};

const DASHES: [&str; 7] = ["", "7 3", "2 2", "9 3 2 3", "4 4", "12 4", "1 4"];
const MARKERS: [Marker; 6] =
    [Marker::Circle, Marker::Cross, Marker::Triangle, Marker::Square, Marker::Diamond, Marker::Ring];
/// Viridis, whose lightness rises evenly, at five evenly spaced values.
const HEAT_STOPS: [[f64; 3]; 5] =
    [[68.0, 1.0, 84.0], [59.0, 82.0, 139.0], [33.0, 145.0, 140.0], [94.0, 201.0, 98.0], [253.0, 231.0, 37.0]];
const HEAT_LEVELS: usize = 25;

/// How one series looks.
pub(super) struct Pen {
    colour: usize,
    dash: &'static str,
    marker: Marker,
    wash: bool,
}

impl Pen {
    /// The look of `series`, whose name is number `place` in the legend.
    pub fn new(series: &Series, place: usize) -> Self {
        let dash = match series.dashed {
            Some(dashed) => DASHES[usize::from(dashed)],
            None if series.name.is_empty() || matches!(series.mark, Mark::Paths(_)) => "",
            None => DASHES[place % DASHES.len()],
        };
        let colour = series.colour.map_or(place % 8, |colour| colour as usize);
        let marker = series.marker.unwrap_or(MARKERS[place % MARKERS.len()]);
        Self { colour, dash, marker, wash: series.colour.is_some() }
    }

    fn fill(&self, canvas: &mut Canvas, class: &str, data: &str) {
        let paint = if ["solid", "band"].contains(&class) { 'f' } else { 's' };
        canvas.path(&format!("{class} {paint}{}", self.colour), "", data);
    }

    fn stroke(&self, canvas: &mut Canvas, class: &str, data: &str) {
        let dash = if self.dash.is_empty() {
            String::new()
        } else {
            format!(r#" stroke-dasharray="{}""#, self.dash)
        };
        canvas.path(&format!("{class} s{}", self.colour), &dash, data);
    }

    /// Draws each pixel's marker once, so that the file stays small however many points there are.
    fn markers(&self, canvas: &mut Canvas, centres: impl IntoIterator<Item = Pixel>) {
        let (class, shape) = match self.marker {
            Marker::Circle => ("solid", "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0"),
            Marker::Cross => ("line", "m-3.5-3.5l7 7m0-7l-7 7"),
            Marker::Triangle => ("solid", "m0-4.5l4.5 8h-9z"),
            Marker::Square => ("solid", "m-3-3h6v6h-6z"),
            Marker::Diamond => ("solid", "m0-5l5 5-5 5-5-5z"),
            Marker::Ring => ("line", "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"),
            Marker::Dot => ("dot", "h.01"),
            Marker::Speck => ("dot speck", "h.01"),
        };
        let place = if matches!(self.marker, Marker::Dot | Marker::Speck) { f64::round } else { round };
        let mut seen = BTreeSet::new();
        let distinct = centres.into_iter().filter(|&(x, y)| seen.insert((x as i64, y as i64)));
        let data: String = distinct.map(|(x, y)| format!("M{} {}{shape}", place(x), place(y))).collect();
        self.fill(canvas, class, &data);
    }

    /// Draws `mark`. `locate` gives the pixel of a point, and `bar` the offsets in x of a bar's two sides.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        mark: &Mark,
        locate: &dyn Fn(f64, f64) -> Option<Pixel>,
        bar: (f64, f64),
    ) {
        let trace = |points: &Vec<(f64, f64)>| polyline(points.iter().filter_map(|&(x, y)| locate(x, y)));
        let filled = |(x0, y0, x1, y1)| Some(rectangle(locate(x0, y0)?, locate(x1, y1)?));
        let ends = |&(x, low, high): &(f64, f64, f64)| locate(x, low).zip(locate(x, high));
        match mark {
            Mark::Line(points) => self.stroke(canvas, "line", &trace(points)),
            Mark::Paths(paths) => self.stroke(canvas, "thin", &paths.iter().map(trace).collect::<String>()),
            Mark::Points(points) => self.markers(canvas, points.iter().filter_map(|&(x, y)| locate(x, y))),
            Mark::Band(spans) => {
                let (lows, highs): (Vec<_>, Vec<_>) = spans.iter().filter_map(ends).unzip();
                self.fill(canvas, "band", &polyline(lows.into_iter().chain(highs.into_iter().rev())));
            }
            Mark::Intervals(spans) => {
                let whisker = |((x, low), (_, high)): (Pixel, Pixel)| {
                    format!("M{} {}h6m-3 0V{}m-3 0h6", round(x - 3.0), round(low), round(high))
                };
                self.fill(canvas, "line", &spans.iter().filter_map(ends).map(whisker).collect::<String>());
            }
            Mark::Bars(points) => {
                let bars = points.iter().filter_map(|&(x, y)| filled((x + bar.0, 0.0, x + bar.1, y)));
                self.fill(canvas, "solid", &bars.collect::<String>());
            }
            Mark::Boxes(boxes) => {
                self.fill(canvas, "solid", &boxes.iter().copied().filter_map(filled).collect::<String>());
            }
            Mark::Heat { xs, ys, values, range } => {
                let (dx, dy) = (half_cell(xs), half_cell(ys));
                let cells = ys.iter().flat_map(|y| xs.iter().map(move |x| (x - dx, y - dy, x + dx, y + dy)));
                let mut levels = vec![String::new(); HEAT_LEVELS];
                for (cell, value) in cells.zip(values).filter(|(_, value)| value.is_finite()) {
                    let level = ((value - range.0) / (range.1 - range.0) * HEAT_LEVELS as f64) as usize;
                    levels[level.min(HEAT_LEVELS - 1)].extend(filled(cell));
                }
                levels.iter().enumerate().for_each(|(level, data)| self.heat_cells(canvas, level, data));
            }
        }
    }

    fn heat_cells(&self, canvas: &mut Canvas, level: usize, data: &str) {
        if !self.wash {
            return viridis_cells(canvas, level, data);
        }
        let opacity = 0.04 + 0.8 * level as f64 / HEAT_LEVELS as f64;
        let attributes = format!(r#" fill-opacity="{opacity:.2}" shape-rendering="crispEdges""#);
        canvas.path(&format!("solid f{}", self.colour), &attributes, data);
    }

    /// Draws a sample of `mark`, `width` pixels to the right of a point.
    pub fn sample(&self, canvas: &mut Canvas, mark: &Mark, (x, y): Pixel, width: f64) {
        let (line, area) =
            (polyline([(x, y), (x + width, y)]), rectangle((x, y - 5.0), (x + width, y + 5.0)));
        match mark {
            Mark::Line(_) => self.stroke(canvas, "line", &line),
            Mark::Paths(_) => self.stroke(canvas, "thin", &line),
            Mark::Intervals(_) => self.fill(canvas, "line", &format!("M{} {}v12", x + width / 2.0, y - 6.0)),
            Mark::Points(_) => self.markers(canvas, [(x + width / 2.0, y)]),
            Mark::Band(_) => self.fill(canvas, "band", &area),
            Mark::Bars(_) | Mark::Boxes(_) => self.fill(canvas, "solid", &area),
            Mark::Heat { .. } => {
                for level in 0..HEAT_LEVELS {
                    let edge = |level| x + width * level as f64 / HEAT_LEVELS as f64;
                    self.heat_cells(
                        canvas,
                        level,
                        &rectangle((edge(level), y - 5.0), (edge(level + 1), y + 5.0)),
                    );
                }
            }
        }
    }
}

fn viridis_cells(canvas: &mut Canvas, level: usize, data: &str) {
    let place = (level as f64 + 0.5) / HEAT_LEVELS as f64 * (HEAT_STOPS.len() - 1) as f64;
    let (below, above) = (HEAT_STOPS[place as usize], HEAT_STOPS[place as usize + 1]);
    let [red, green, blue] =
        [0, 1, 2].map(|part| (below[part] + (above[part] - below[part]) * place.fract()) as u8);
    canvas.path(
        "heat",
        &format!(r##" fill="#{red:02x}{green:02x}{blue:02x}" shape-rendering="crispEdges""##),
        data,
    );
}
