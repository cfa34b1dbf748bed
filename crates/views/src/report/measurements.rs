//! What the trials measured: by trial, and against the parameters that move it.

use maud::{Html, html};
use retrim_report::{Axis, Colour, Plot, Series};
use retrim_study::tune::{MAX_MEASUREMENTS, Measurement, Parameter};
use retrim_study::{Best, Result, Study, Trial};

use super::landscape::{codes_along, moved};
use super::{Gallery, marks, progress};
use crate::table::label;

/// Beyond this many measurements only the goals are drawn against parameters, each against at most this many.
const MOST_PLOTTED: usize = 12;
const MOST_MOVERS: usize = 3;
/// A parameter moves a measurement if its range spans this share of what the strongest one's does.
const MOVING_SHARE: f64 = 0.3;

/// The measurements that any trial has: goals, then those with a limit or an aim, then the rest. An undeclared one
/// must vary to be worth a plot.
fn plotted(study: &Study) -> Vec<Measurement> {
    let is_told = |name: &&str| {
        let mut values = study
            .trials()
            .iter()
            .filter(|trial| trial.ending().is_some())
            .filter_map(|trial| trial.measured(name));
        values.next().is_some_and(|first| {
            study.definition().declared(name).is_some() || values.any(|value| value != first)
        })
    };
    let meaning = |name: &str| {
        study
            .definition()
            .declared(name)
            .map_or_else(|| Measurement::named(name), |known| known.measurement.clone())
    };
    let names = study.history().measurement_names().into_iter().filter(is_told).take(MAX_MEASUREMENTS);
    let mut measurements: Vec<Measurement> = names.map(meaning).collect();
    measurements.sort_by_key(|known| (known.goal.is_none(), !known.is_limited(), known.aim.is_none()));
    measurements
}

/// A plot of a measurement over a stretch of the other axis, with its aim and its limits.
fn frame(study: &Study, measurement: &Measurement, title: String, x: Axis, span: (f64, f64)) -> Plot {
    Plot::new(title, x, Axis::new(label(study, &measurement.name)))
        .size(330, 150)
        .with_all(marks::bounds(measurement, span))
}

pub(super) fn by_trial(study: &Study, gallery: &mut Gallery) -> Option<Html> {
    let plot = |measurement: Measurement| {
        let (title, span) = (format!("{} by trial", measurement.name), progress::trial_span(study));
        let place = |trial: &Trial| Some((trial.number as f64, trial.measured(&measurement.name)?));
        frame(study, &measurement, title, progress::trial_axis(study), span)
            .with_all(marks::by_outcome(study, place))
    };
    let plots: Vec<Plot> = plotted(study).into_iter().map(plot).collect();
    (!plots.is_empty()).then(|| gallery.grid(plots))
}

pub(super) fn by_parameter(study: &mut Study, best: &Best, gallery: &mut Gallery) -> Result<Option<Html>> {
    let (parameters, mut plots) = (study.definition().space.parameters.clone(), Vec::new());
    for measurement in plotted(study)
        .into_iter()
        .enumerate()
        .filter(|(index, known)| *index < MOST_PLOTTED || known.goal.is_some())
        .map(|(_, known)| known)
        .filter(|known| study.definition().declared(&known.name).is_some())
        .collect::<Vec<_>>()
    {
        let mut slices = Vec::new();
        for (index, parameter) in parameters.iter().enumerate().filter(|(_, parameter)| !parameter.is_fixed())
        {
            let codes = codes_along(best, parameter);
            let settings: Vec<_> = codes.iter().map(|&code| moved(best, [parameter], [code])).collect();
            let Some(means) = study.model().predict_measurement(&measurement.name, &settings)? else { break };
            let ends = means.iter().fold((f64::MAX, f64::MIN), |(low, high), mean| {
                (low.min(mean.estimate), high.max(mean.estimate))
            });
            slices.push((measurement.follows.contains(&index), ends.1 - ends.0, parameter, codes, means));
        }
        slices.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
        let strongest = slices.iter().map(|slice| slice.1).fold(0.0, f64::max);
        let movers = slices
            .into_iter()
            .filter(|(is_followed, reach, ..)| *is_followed || *reach >= MOVING_SHARE * strongest);
        for (_, _, parameter, codes, means) in movers.take(MOST_MOVERS) {
            let model = marks::model(parameter, codes.iter().copied().zip(means));
            plots.push(against(study, best, &measurement, parameter, model));
        }
    }
    Ok((!plots.is_empty()).then(|| {
        html! {
            p.note {
                "Each measurement's modelled mean as one parameter moves and the others stay at the recommendation, which the "
                "dotted line marks. The markers are the trials, whatever their other values were. The axes follow the "
"trials, so a wide interval may be cut off."
            }
            (gallery.grid(plots))
        }
    }))
}

fn against(
    study: &Study,
    best: &Best,
    measurement: &Measurement,
    parameter: &Parameter,
    model: [Series; 2],
) -> Plot {
    let (title, axis) = (
        format!("{} by {}", measurement.name, parameter.name),
        marks::axis(study, parameter, &parameter.name),
    );
    let position = marks::positions(study, parameter);
    let place = |trial: &Trial| Some((position(trial)?, trial.measured(&measurement.name)?));
    frame(study, measurement, title, axis, parameter.bounds())
        .with_all(model)
        .with_all(marks::by_success(study, [Colour::Green, Colour::Orange], place))
        .rule_x(marks::position(parameter, &best.parameters).unwrap_or(parameter.start), "")
}
