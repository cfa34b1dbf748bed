//! The layout of a plot: title, legend, axes and the data area.

use super::Plot;
use super::axis::Scale;
use super::canvas::{Canvas, Pixel, escape, polyline, round, shorten, shorten_all, text_width, wrap_text};
use super::marks::Pen;
use super::series::{Mark, Series};

/// The height of a line of text, in pixels.
const ROW: f64 = 18.0;
/// Markers on the edge of the data area may reach this many pixels beyond it.
const OVERHANG: f64 = 5.0;
/// The longest label, in pixels, on an axis whose labels stand upright for want of room.
const UPRIGHT: f64 = 110.0;
/// The width of a title's bold characters, relative to the others.
const TITLE_SCALE: f64 = 1.2;
const MAX_TITLE_LINES: usize = 8;

/// The data area, in pixels, and its scales.
struct Area {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
    x: Scale,
    y: Scale,
}

impl Area {
    fn fit(plot: &Plot, top: f64) -> Self {
        let points: Vec<_> = plot.series.iter().flat_map(|series| series.mark.extent()).collect();
        let tight = plot.series.iter().any(|series| matches!(series.mark, Mark::Heat { .. }));
        let xs = points.iter().map(|point| point.0).chain(plot.rules_x.iter().map(|rule| rule.0));
        let ys = list_covered_heights(&plot.series).into_iter().chain(plot.rules_y.iter().map(|rule| rule.0));
        let x = plot.x.fit(xs, (plot.width - 70.0) / 70.0, tight);
        let y = plot.y.fit(ys, plot.height / 45.0, tight);
        let widest_tick = y.ticks.iter().map(|(_, label)| text_width(label)).fold(0.0, f64::max);
        let left = widest_tick.min(plot.width * 0.4) + if plot.y.label.is_empty() { 14.0 } else { 32.0 };
        let (mut width, mut height) = (plot.width - left - 20.0, plot.height);
        if plot.equal_scales {
            height = (width * y.span() / x.span()).clamp(1.0, 1.5 * width);
            width = width.min(height * x.span() / y.span());
        }
        Self { left, top, width, height, x, y }
    }

    fn across(&self, x: f64) -> f64 {
        self.left + self.width * self.x.share(x)
    }

    fn down(&self, y: f64) -> f64 {
        self.top + self.height * (1.0 - self.y.share(y))
    }

    fn locate(&self, x: f64, y: f64) -> Option<Pixel> {
        Some((self.across(x), self.down(y))).filter(|(x, y)| x.is_finite() && y.is_finite())
    }

    fn vertical(&self, x: f64) -> String {
        polyline([(x, self.top), (x, self.top + self.height)])
    }

    fn horizontal(&self, y: f64) -> String {
        polyline([(self.left, y), (self.left + self.width, y)])
    }

    /// The height of the labels below the data area, and whether they stand upright.
    fn foot(&self) -> (f64, bool) {
        let (ticks, width) = (&self.x.ticks, |tick: &(f64, String)| text_width(&tick.1));
        let collide = |pair: &[(f64, String)]| {
            (self.across(pair[1].0) - self.across(pair[0].0)).abs()
                < (width(&pair[0]) + width(&pair[1])) / 2.0
        };
        let widest = ticks.iter().map(width).fold(0.0, f64::max);
        if ticks.windows(2).any(collide) { (widest.min(UPRIGHT) + 8.0, true) } else { (ROW, false) }
    }

    fn draw_axes(&self, canvas: &mut Canvas, plot: &Plot) {
        let bottom = self.top + self.height;
        let mut mesh = self.horizontal(bottom);
        let (foot, is_upright) = self.foot();
        for (x, label) in labelled(&self.x, self.width) {
            mesh += &self.vertical(self.across(x));
            canvas.text("mid", (self.across(x), bottom + ROW), if is_upright { "" } else { &label });
        }
        for (y, label) in labelled(&self.y, plot.width * 0.4) {
            mesh += &self.horizontal(self.down(y));
            canvas.text("end", (self.left - 7.0, self.down(y) + 4.0), &label);
        }
        canvas.path("mesh", "", &mesh);
        canvas.text(
            "mid",
            (self.left + self.width / 2.0, bottom + foot + ROW),
            &shorten(&plot.x.label, self.width),
        );
        canvas.0 += r#"<g transform="rotate(-90)">"#;
        // Where even upright labels would touch, only some are shown.
        let stride = (13.0 * self.x.ticks.len() as f64 / self.width).ceil().max(1.0) as usize;
        for (x, label) in labelled(&self.x, UPRIGHT).into_iter().filter(|_| is_upright).step_by(stride) {
            canvas.text("end", (-bottom - 6.0, self.across(x) + 4.0), &label);
        }
        canvas.text(
            "mid",
            (-self.top - self.height / 2.0, 15.0),
            &shorten(&plot.y.label, self.height + 10.0),
        );
        canvas.0 += "</g>";
    }

    fn draw_series(&self, canvas: &mut Canvas, plot: &Plot, names: &[&str]) {
        // A nested viewport cuts off what lies outside, and needs no id that could clash on a page.
        let [x, y] = [self.left, self.top].map(|edge| round(edge - OVERHANG));
        let [width, height] = [self.width, self.height].map(|length| round(length + 2.0 * OVERHANG));
        canvas.0 += &format!(
            r#"<svg x="{x}" y="{y}" width="{width}" height="{height}" viewBox="{x} {y} {width} {height}">"#
        );
        let is_bars = |series: &Series| matches!(series.mark, Mark::Bars(_));
        let bar_width = 0.8 / plot.series.iter().filter(|series| is_bars(series)).count().max(1) as f64;
        let mut bar_start = -0.4;
        for series in &plot.series {
            let bar = (bar_start + 0.05 * bar_width, bar_start + 0.95 * bar_width);
            pen(series, names).draw(canvas, &series.mark, &|x, y| self.locate(x, y), bar);
            bar_start += if is_bars(series) { bar_width } else { 0.0 };
        }
        // Each label takes the lowest row in which it touches no other, and is left out if there is none.
        let mut rows = vec![Vec::<(f64, f64)>::new(); (self.height / 40.0).max(1.0) as usize];
        for (x, label) in plot.rules_x.iter().filter(|rule| self.across(rule.0).is_finite()) {
            let (x, width) = (self.across(*x), text_width(label) + 4.0);
            let fits = x + width < self.left + self.width;
            let (class, offset, span) =
                if fits { ("halo", 4.0, (x, x + width)) } else { ("halo end", -4.0, (x - width, x)) };
            canvas.path("rule", "", &self.vertical(x));
            if let Some(row) =
                rows.iter().position(|taken| taken.iter().all(|other| other.1 < span.0 || other.0 > span.1))
            {
                rows[row].push(span);
                canvas.text(class, (x + offset, self.top + self.height - 6.0 - 14.0 * row as f64), label);
            }
        }
        for (y, label) in plot.rules_y.iter().filter(|rule| self.down(rule.0).is_finite()) {
            let y = self.down(*y);
            let offset = if y < self.top + 12.0 { 13.0 } else { -4.0 };
            canvas.path("rule", "", &self.horizontal(y));
            canvas.text("halo end", (self.left + self.width - 2.0, y + offset), label);
        }
        canvas.0 += "</svg>";
    }
}

/// The values that the vertical axis must cover.
fn list_covered_heights(all: &[Series]) -> Vec<f64> {
    let list_heights = |series: &Series| series.mark.extent().into_iter().map(|point| point.1);
    let mut heights: Vec<f64> =
        all.iter().filter(|series| series.max_stretch.is_none()).flat_map(list_heights).collect();
    let finite = heights.iter().copied().filter(|height| height.is_finite());
    let (low, high) =
        finite.fold((f64::MAX, f64::MIN), |(low, high), height| (low.min(height), high.max(height)));
    for (series, factor) in all.iter().filter_map(|series| Some((series, series.max_stretch?))) {
        let margin = factor * (high - low);
        heights.extend(
            list_heights(series)
                .filter(|height| low >= high || (low - margin..=high + margin).contains(height)),
        );
    }
    heights
}

fn labelled(scale: &Scale, pixels: f64) -> Vec<(f64, String)> {
    let labels = shorten_all(scale.ticks.iter().map(|(_, label)| label.as_str()), pixels);
    scale.ticks.iter().map(|(at, _)| *at).zip(labels).collect()
}

fn pen(series: &Series, names: &[&str]) -> Pen {
    Pen::new(series, names.iter().position(|name| *name == series.name).unwrap_or(0))
}

/// Draws the legend in rows from `top`, and returns where it ends.
fn draw_legend(canvas: &mut Canvas, plot: &Plot, names: &[&str], top: f64) -> f64 {
    let (mut x, mut y) = (f64::INFINITY, top);
    for name in names {
        let members = || plot.series.iter().filter(|series| series.name == *name);
        let (label, sample_width) = match members().next().map(|series| &series.mark) {
            Some(Mark::Heat { range, .. }) => (format!("{name}, {} to {}", range.0, range.1), 75.0),
            _ if members().all(|series| matches!(series.mark, Mark::Points(_))) => ((*name).to_owned(), 10.0),
            _ => ((*name).to_owned(), 24.0),
        };
        let label = shorten(&label, plot.width - sample_width - 16.0);
        let width = sample_width + text_width(&label) + 22.0;
        if x + width > plot.width + 14.0 {
            (x, y) = (8.0, y + ROW);
        }
        members()
            .for_each(|series| pen(series, names).sample(canvas, &series.mark, (x, y - 4.0), sample_width));
        canvas.text("key", (x + sample_width + 5.0, y), &label);
        x += width;
    }
    y
}

/// The plot's SVG, with `style` inside it.
pub(super) fn draw(plot: &Plot, style: &str) -> String {
    let mut names: Vec<&str> = Vec::new();
    for series in &plot.series {
        if !series.name.is_empty() && !names.contains(&series.name.as_str()) {
            names.push(&series.name);
        }
    }
    let mut canvas = Canvas::default();
    let mut title_end = 0.0;
    for line in wrap_text(&plot.title, (plot.width - 12.0) / TITLE_SCALE, MAX_TITLE_LINES) {
        title_end += ROW;
        canvas.text("head", (8.0, title_end), &line);
    }
    let legend_end =
        draw_legend(&mut canvas, plot, &names, if plot.title.is_empty() { 0.0 } else { title_end + 2.0 });
    let area = Area::fit(plot, legend_end + 14.0);
    area.draw_axes(&mut canvas, plot);
    area.draw_series(&mut canvas, plot, &names);

    let below = area.foot().0 + if plot.x.label.is_empty() { 0.0 } else { ROW };
    let (width, height) = (plot.width, (area.top + area.height + below + 8.0).ceil());
    let style = if style.is_empty() { String::new() } else { format!("<style>{style}</style>") };
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="plot" role="img" width="{width}" height="{height}" viewBox="0 0 {width} {height}"><title>{}</title>{style}<rect class="back" width="100%" height="100%"/>{}</svg>"#,
        escape(&plot.title),
        canvas.0
    )
}
