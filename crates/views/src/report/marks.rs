//! How trials and parameters appear on any plot.

use retrim_report::{Axis, Colour, Marker, Series};
use retrim_study::tune::{Domain, Measurement, Parameter};
use retrim_study::{Ending, Interval, Parameters, Study, Trial};

use crate::shortened;

/// With more trials of one kind than this, their markers are small.
const CROWD: usize = 150;
/// How far a model, and an aim or a limit, may extend an axis beyond the trials, in multiples of their span.
const MODEL_STRETCH: f64 = 0.5;
const BOUND_STRETCH: f64 = 4.0;

/// The name, the colour, the marker and the positions of one kind of trial.
type Group = (&'static str, Colour, Marker, Vec<(f64, f64)>);

/// A marker for each trial with a result, by its kind, wherever `locate` puts it.
pub fn by_outcome(study: &Study, locate: impl Fn(&Trial) -> Option<(f64, f64)>) -> Vec<Series> {
    let styles = [
        (Ending::Success, Colour::Green, Marker::Circle),
        (Ending::Failure, Colour::Yellow, Marker::Square),
        (Ending::Timeout, Colour::Purple, Marker::Triangle),
        (Ending::Crash, Colour::Orange, Marker::Cross),
    ];
    let build_group = |(kind, colour, marker): (Ending, _, _)| {
        (kind.name(), colour, marker, locate_trials(study, |ending| ending == kind, &locate))
    };
    build_series(styles.map(build_group).into())
}

/// The same in two kinds, with the colours of a success and of the rest.
pub fn by_success(
    study: &Study,
    colours: [Colour; 2],
    locate: impl Fn(&Trial) -> Option<(f64, f64)>,
) -> Vec<Series> {
    build_series(vec![
        (
            "success",
            colours[0],
            Marker::Circle,
            locate_trials(study, |ending| ending == Ending::Success, &locate),
        ),
        (
            "no success",
            colours[1],
            Marker::Cross,
            locate_trials(study, |ending| ending != Ending::Success, &locate),
        ),
    ])
}

fn locate_trials(
    study: &Study,
    is_included: impl Fn(Ending) -> bool,
    locate: impl Fn(&Trial) -> Option<(f64, f64)>,
) -> Vec<(f64, f64)> {
    study
        .trials()
        .iter()
        .filter(|trial| trial.ending().is_some_and(&is_included))
        .filter_map(locate)
        .collect()
}

/// Crowds are drawn first and small, the largest smallest, so that they hide no rarer kind.
fn build_series(mut groups: Vec<Group>) -> Vec<Series> {
    groups.retain(|(.., points)| !points.is_empty());
    groups.sort_by_key(|(.., points)| std::cmp::Reverse(points.len().max(CROWD)));
    let crowd_count = groups.iter().filter(|(.., points)| points.len() > CROWD).count();
    let build = |(index, (name, colour, marker, points)): (usize, Group)| {
        let marker = match index {
            0 if crowd_count > 1 => Marker::Speck,
            _ if index < crowd_count => Marker::Dot,
            _ => marker,
        };
        Series::points(name, points).colour(colour).marker(marker)
    };
    groups.into_iter().enumerate().map(build).collect()
}

/// Where a setting lies on a parameter's axis.
pub fn position(parameter: &Parameter, values: &Parameters) -> Option<f64> {
    parameter.code(values.get(&parameter.name)?).ok()
}

/// The same for each trial. One that had a choice which was since removed lies nowhere.
pub fn positions<'a>(study: &'a Study, parameter: &Parameter) -> impl Fn(&Trial) -> Option<f64> + use<'a> {
    let (index, levels) =
        (study.definition().parameter(&parameter.name).ok().map(|(index, _)| index), parameter.levels());
    move |trial| {
        Some(study.history().setting(trial)[index?])
            .filter(|&code| levels.is_none_or(|levels| code < levels as f64))
    }
}

/// A measurement's aim and limits, over a stretch of the other axis.
pub fn bounds(measurement: &Measurement, (from, to): (f64, f64)) -> Vec<Series> {
    let draw_level = |name: &str, value: f64| {
        Series::line(format!("{name} {}", shortened(value)), [(from, value), (to, value)]).dashed(true)
    };
    let aim = measurement.aim.map(|(low, high)| match low < high {
        true => Series::band(
            format!("aim {} to {}", shortened(low), shortened(high)),
            [(from, low, high), (to, low, high)],
        ),
        false => draw_level("aim", low),
    });
    let limits = [("min", measurement.min), ("max", measurement.max)]
        .into_iter()
        .filter_map(|(name, limit)| Some(draw_level(name, limit?).colour(Colour::Ink)));
    let all = aim.map(|aim| aim.colour(Colour::Green)).into_iter().chain(limits);
    all.map(|series| series.limit_stretch(BOUND_STRETCH)).collect()
}

/// A model's mean and interval along a parameter.
pub fn model(parameter: &Parameter, along: impl Iterator<Item = (f64, Interval)>) -> [Series; 2] {
    let (spans, means): (Vec<_>, Vec<_>) =
        along.map(|(code, at)| ((code, at.low, at.high), (code, at.estimate))).unzip();
    let model = match parameter.levels() {
        None => [Series::band("model", spans), Series::line("model", means).dashed(false)],
        Some(_) => [Series::intervals("model", spans), Series::points("model", means).marker(Marker::Square)],
    };
    model.map(|series| series.colour(Colour::Blue).limit_stretch(MODEL_STRETCH))
}

/// The axis of a parameter's whole range, and of the start and the trials that lie outside it since it was narrowed.
pub fn axis(study: &Study, parameter: &Parameter, label: &str) -> Axis {
    let (axis, index) =
        (Axis::new(label), study.definition().parameter(&parameter.name).map_or(0, |(index, _)| index));
    let run = study
        .trials()
        .iter()
        .filter(|trial| trial.ending().is_some())
        .map(|trial| study.history().setting(trial)[index])
        .chain([study.definition().space.get_reference()[index]]);
    let (low, high) = run.fold(parameter.bounds(), |(low, high), code| (low.min(code), high.max(code)));
    match &parameter.domain {
        Domain::Number { log: true, .. } if low > 0.0 => axis.range(low, high).log(),
        Domain::Number { integer: true, .. } => axis.range(low, high).whole(),
        Domain::Number { .. } => axis.range(low, high),
        Domain::Switch => axis.categories(["false", "true"]),
        Domain::Choice(names) => axis.categories(names),
    }
}

pub fn percent_axis(label: &str) -> Axis {
    Axis::new(label).range(0.0, 100.0)
}

/// The top of a percent axis for a success, and its foot otherwise.
pub fn height(trial: &Trial) -> f64 {
    if trial.ending() == Some(Ending::Success) { 100.0 } else { 0.0 }
}
