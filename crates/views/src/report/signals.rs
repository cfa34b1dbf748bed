//! The recorded signals before and after tuning, with their setpoints.

use maud::{Html, html};
use retrim_report::{Axis, Colour, Plot, Series};
use retrim_study::trace::{MeasurementSpec, Take};
use retrim_study::{Best, Ending, Parameters, Signal, Study, Trial};

use super::Gallery;

/// The most trials whose directories are searched for signals.
const MAX_CANDIDATES: usize = 20;
/// Signals are shifted to a common start if they begin further apart than this share of their duration.
const MAX_START_OFFSET: f64 = 0.1;

/// One trial's signals, with their name in a legend.
struct Recording {
    trial_number: usize,
    label: String,
    colour: Colour,
    series: retrim_study::Series,
}

pub(super) fn render_section(study: &Study, best: &Best, gallery: &mut Gallery) -> Option<Html> {
    let mut specs = study.definition().traced();
    specs.retain(|spec| !study.validator().is_measurement_changed(&spec.name));
    specs.first()?;
    let before = find_recording(study, &study.definition().start(), false);
    let after = find_recording(study, &best.parameters, true)
        .filter(|after| before.as_ref().is_none_or(|before| before.trial_number != after.trial_number));
    let recordings: Vec<Recording> = before.into_iter().chain(after).collect();
    let mut sources: Vec<&str> = specs.iter().map(|spec| spec.from.as_str()).collect();
    sources.sort_unstable();
    sources.dedup();
    let plot_source = |source: &&str| {
        plot_signal(study, &specs.iter().filter(|spec| spec.from == *source).collect::<Vec<_>>(), &recordings)
    };
    let plots: Vec<Plot> = sources.iter().filter_map(plot_source).collect();
    (!plots.is_empty()).then(|| html! {
        p.note { "The latest recordings of the start and of the recommendation. If one has none, a nearby setting stands in." }
        (gallery.grid(plots))
    })
}

/// The latest recorded trial of `setting`, or else the nearest. In place of the recommendation that must be a success.
fn find_recording(study: &Study, setting: &Parameters, is_recommendation: bool) -> Option<Recording> {
    let parameters = &study.definition().space.parameters;
    let compute_distance = |trial: &Trial| -> f64 {
        let values = study.history().values(trial);
        let gaps = parameters.iter().map(|parameter| {
            let [own, other] = [&values, setting].map(|values| &values[&parameter.name]);
            let units = own
                .number()
                .zip(other.number())
                .map(|(own, other)| parameter.to_unit(own) - parameter.to_unit(other));
            units.unwrap_or(f64::from(own != other))
        });
        gaps.map(|gap| gap * gap).sum()
    };
    let completed = study.trials().iter().rev().filter(|trial| trial.ending().is_some());
    let mut candidates: Vec<(f64, &Trial)> =
        completed.map(|trial| (compute_distance(trial), trial)).collect();
    candidates.retain(|(distance, trial)| {
        *distance == 0.0 || !is_recommendation || trial.ending() == Some(Ending::Success)
    });
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    candidates.into_iter().take(MAX_CANDIDATES).find_map(|(distance, trial)| {
        let series = Some(study.history().series(trial)).filter(|series| !series.is_empty())?;
        let (role, colour) =
            if is_recommendation { ("after", Colour::Blue) } else { ("before", Colour::Orange) };
        let setting_remark = if distance > 0.0 { ", a nearby setting" } else { "" };
        let outcome_remark = if trial.ending() == Some(Ending::Success) { "" } else { ", no success" };
        let label = format!("{role}: trial {}{setting_remark}{outcome_remark}", trial.number);
        Some(Recording { trial_number: trial.number, label, colour, series })
    })
}

/// The signal that all `specs` are taken from.
fn plot_signal(study: &Study, specs: &[&MeasurementSpec], recordings: &[Recording]) -> Option<Plot> {
    let get_start = |signal: &Signal| signal.samples.first().map_or(0.0, |sample| sample[0]);
    let get_duration =
        |signal: &Signal| signal.samples.last().map_or(0.0, |sample| sample[0]) - get_start(signal);
    // Each measurement may have its own `when`, so the longest samples and the longest setpoint are chosen separately.
    let merge_signals = |recording: &Recording| {
        let signals = specs.iter().filter_map(|spec| recording.series.get(&spec.name));
        let compare = |a: &&Signal, b: &&Signal| get_duration(a).total_cmp(&get_duration(b));
        let with_setpoint = signals.clone().filter(|signal| !signal.setpoint.is_empty()).max_by(compare);
        let setpoint = with_setpoint.map_or_default(|signal| signal.setpoint.clone());
        Some(Signal { setpoint, ..signals.max_by(compare)?.clone() })
    };
    let signals: Vec<(&Recording, Signal)> =
        recordings.iter().filter_map(|recording| Some((recording, merge_signals(recording)?))).collect();
    let (first, last) = (&signals.first()?.1, &signals.last()?.1);
    let is_shifted = (get_start(first) - get_start(last)).abs() > MAX_START_OFFSET * get_duration(first);
    let draw_line = |name: &str, signal: &Signal, samples: &[[f64; 2]]| {
        let origin = if is_shifted { get_start(signal) } else { 0.0 };
        Series::line(name, samples.iter().map(|&[time, value]| (time - origin, value)))
    };
    let is_setpoint_shared = first.setpoint == last.setpoint;
    let drawn_setpoints = signals.iter().take(if is_setpoint_shared { 1 } else { 2 });
    let setpoints =
        drawn_setpoints.filter(|(_, signal)| !signal.setpoint.is_empty()).map(|(recording, signal)| {
            let (name, colour) = match is_setpoint_shared {
                true => ("setpoint".into(), Colour::Ink),
                false => (format!("setpoint in trial {}", recording.trial_number), recording.colour),
            };
            draw_line(&name, signal, &signal.setpoint).colour(colour).dashed(true)
        });
    let lines = signals.iter().map(|(recording, signal)| {
        draw_line(&recording.label, signal, &signal.samples).colour(recording.colour).dashed(false)
    });
    let time_label = match (first.lacks_seconds, is_shifted) {
        (true, _) => "Row, or time in the file's unit",
        (false, true) => "Time since the first sample that is used, s",
        (false, false) => "Time, s",
    };
    let source = &specs.first()?.from;
    let label = find_unit(study, specs).map_or(source.clone(), |unit| format!("{source} ({unit})"));
    Some(
        Plot::new(source, Axis::new(time_label), Axis::new(label))
            .size(500, 170)
            .with_all(setpoints)
            .with_all(lines),
    )
}

/// The unit of a measurement that has the dimension of its signal.
fn find_unit<'a>(study: &'a Study, specs: &[&MeasurementSpec]) -> Option<&'a str> {
    let has_other_dimension =
        |take| matches!(take, Take::Itae | Take::Overshoot | Take::SettlingTime | Take::RiseTime);
    let specs = specs.iter().filter(|spec| !has_other_dimension(spec.take));
    specs
        .filter_map(|spec| study.definition().declared(&spec.name))
        .map(|known| known.unit.as_str())
        .find(|unit| !unit.is_empty())
}
