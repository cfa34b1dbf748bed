//! The loop model: its predictions against the traces, the next trial's band, and the Bode plot.

use maud::{Html, html};
use retrim_report::{Axis, Colour, Plot, Series};
use retrim_study::{Band, Best, LoopPlots, LoopState, ResponsePlot, Study};

use super::Gallery;

/// A band may widen the axis by this factor beyond the lines.
const BAND_STRETCH: f64 = 1.5;
/// The Bode plot ends where the phase of the recommendation falls below this many degrees.
const LOWEST_PHASE: f64 = -360.0;
const FIT_COLOURS: [Colour; 6] =
    [Colour::Orange, Colour::Green, Colour::Purple, Colour::Yellow, Colour::Sky, Colour::Blue];

fn draw_band(name: &str, band: &[(f64, retrim_study::Interval)], colour: Colour) -> [Series; 2] {
    [
        Series::band(name, band.iter().map(|(x, value)| (*x, value.low, value.high)))
            .colour(colour)
            .limit_stretch(BAND_STRETCH),
        Series::line(name, band.iter().map(|(x, value)| (*x, value.estimate))).colour(colour).dashed(false),
    ]
}

fn draw_points(name: &str, points: &[[f64; 2]], colour: Colour) -> Series {
    Series::line(name, points.iter().map(|&[time, value]| (time, value))).colour(colour)
}

/// The axes of one loop's plots.
struct Axes<'a> {
    loop_name: &'a str,
    feedback: String,
    has_seconds: bool,
}

impl Axes<'_> {
    fn create_plot(&self, title: &str, response: &ResponsePlot) -> Plot {
        let time = Axis::new(if self.has_seconds { "Time, s" } else { "Time" });
        Plot::new(format!("{}: {title}", self.loop_name), time, Axis::new(&self.feedback))
            .size(500, 220)
            .with(draw_points("setpoint", &response.setpoint, Colour::Grey).dashed(true))
    }

    /// `bode` is that of the start, then of the recommendation.
    fn plot_bode(&self, bode: &[[Band; 2]]) -> [Plot; 2] {
        let count = bode[1][1]
            .iter()
            .position(|(_, phase)| phase.estimate < LOWEST_PHASE)
            .unwrap_or(bode[1][1].len());
        [(0, "magnitude", "dB", 0.0), (1, "phase", "degrees", -180.0)].map(|(part, name, unit, rule)| {
            let frequency = Axis::new(if self.has_seconds { "Frequency, Hz" } else { "Frequency" }).log();
            Plot::new(format!("{}: open-loop {name}", self.loop_name), frequency, Axis::new(unit))
                .size(500, 200)
                .with_all(draw_band("start", &bode[0][part][..count], Colour::Orange))
                .with_all(draw_band("recommended", &bode[1][part][..count], Colour::Blue))
                .rule_y(rule, "")
        })
    }
}

/// The settings of `data` are the start, the recommendation and the next trial's.
fn plot_loop(axes: &Axes, data: &LoopPlots, is_used: bool) -> Vec<Plot> {
    let mut plots = Vec::new();
    if let Some(forecast @ ResponsePlot { trial: Some(trial), .. }) = &data.forecast {
        let plot = axes.create_plot(&format!("trial {trial}, predicted before it ran"), forecast);
        plots.push(
            plot.with_all(draw_band("predicted", &forecast.predicted, Colour::Blue))
                .with(draw_points("measured", &forecast.measured, Colour::Ink).dashed(false)),
        );
    }
    let draw_fit = |(fit, colour): (&ResponsePlot, Colour)| {
        let model = Series::line("model", fit.predicted.iter().map(|(time, value)| (*time, value.estimate)));
        [
            draw_points(&format!("trial {}", fit.trial.unwrap_or(0)), &fit.measured, colour).dashed(false),
            model.colour(Colour::Ink).dashed(true),
        ]
    };
    // Traces with different setpoints cannot share a plot.
    let fits =
        if data.steps.is_empty() { &data.fits[..] } else { &data.fits[data.fits.len().saturating_sub(1)..] };
    plots.extend(fits.last().map(|last| {
        axes.create_plot("the traces and the fitted model", last)
            .with_all(fits.iter().zip(FIT_COLOURS).flat_map(draw_fit))
    }));
    if !is_used {
        return plots;
    }
    if let Some(next) = data.responses.get(2) {
        plots.push(axes.create_plot("the next trial, as predicted", next).with_all(draw_band(
            "next trial",
            &next.predicted,
            Colour::Green,
        )));
    }
    for (title, responses) in [
        ("the predicted response", &data.responses),
        ("the step response that the model implies", &data.steps),
    ] {
        if let [start, recommended, ..] = &responses[..] {
            let plot = axes.create_plot(title, recommended).with_all(draw_band(
                "start",
                &start.predicted,
                Colour::Orange,
            ));
            plots.push(plot.with_all(draw_band("recommended", &recommended.predicted, Colour::Blue)));
        }
    }
    plots.extend(axes.plot_bode(&data.bode));
    plots
}

pub(super) fn render_section(study: &mut Study, best: &Best, gallery: &mut Gallery) -> Option<Html> {
    best.loops.first()?;
    let all_data = study.model().plot_loops(&best.parameters, best.obstacle.is_none()).ok()?;
    let definition = study.definition();
    let render_loop = |data: &LoopPlots| {
        let report = best.loops.iter().find(|report| report.name == data.name)?;
        let feedback = &definition.loops.iter().find(|own| own.name == data.name)?.feedback;
        let axes =
            Axes { loop_name: &data.name, feedback: feedback.clone(), has_seconds: report.has_seconds };
        Some(gallery.grid(plot_loop(&axes, data, report.state == LoopState::Identified)))
    };
    let grids: Vec<Html> = all_data.iter().filter_map(render_loop).collect();
    (!grids.is_empty()).then(|| html! {
        p.note { "A band holds 90% of the models that explain the traces. The open loop is linear, so it leaves out saturation and friction." }
        @for grid in grids { (grid) }
    })
}
