//! What a recording holds, and what a study measures in it.

use maud::{Html, html};
use retrim_report::{Axis, Colour, Plot, Series, page};
use retrim_study::trace::{Measured, RecordingInfo, Reduced, Sample, SignalGroup, TimeBase};
use retrim_study::{Definition, Trial};

use crate::standing::prose;
use crate::{shortened, text_table};

/// Steps are marked in a plot if there are at most this many.
const MAX_MARKED_STEPS: usize = 12;

/// A sentence with a recording's format, its length and the source of its times.
pub fn describe_recording(info: &RecordingInfo) -> String {
    let length = match (info.get_span(), &info.time_base) {
        (_, TimeBase::Unknown(cause)) => {
            return format!("Format: {}. It has no times in seconds: {cause}.", info.format);
        }
        (Some([start, end]), _) => format!(" Length: {} s.", shortened(end - start)),
        (None, _) => String::new(),
    };
    let source = info.time_source.as_ref().map(|source| format!(" Time: {source}."));
    format!("Format: {}.{length}{}", info.format, source.unwrap_or_default())
}

/// A group's mean rate in hertz, if the times are seconds.
pub fn compute_rate(info: &RecordingInfo, group: &SignalGroup) -> Option<f64> {
    let [start, end] = group.span.filter(|_| !matches!(info.time_base, TimeBase::Unknown(_)))?;
    (end > start).then(|| (group.sample_count - 1) as f64 / (end - start))
}

/// A table of a recording's signals. The name comes last, where its length pushes nothing aside.
pub fn format_signal_table(info: &RecordingInfo) -> String {
    let rows = info.groups.iter().flat_map(|group| {
        let rate = compute_rate(info, group).map_or(String::new(), |rate| format!("{rate:.1}"));
        group.signals.iter().map(move |name| vec![group.sample_count.to_string(), rate.clone(), name.clone()])
    });
    text_table(
        &[["samples", "Hz", "from"].map(String::from).to_vec()].into_iter().chain(rows).collect::<Vec<_>>(),
    )
}

/// A measurement's value with its unit, the number of steps, and whether it is past a limit.
pub fn describe_measured(definition: &Definition, measured: &Measured) -> String {
    let declared = definition.declared(&measured.name);
    let bound = if measured.is_lower_bound { "more than " } else { "" };
    let unit = declared.map_or("", |declared| &declared.unit);
    let mut text =
        format!("{} = {bound}{} {unit}", measured.name, shortened(measured.value)).trim_end().to_owned();
    if let count @ 2.. = measured.steps.len() {
        text += &format!(", over {count} steps");
    }
    let is_past_limit = declared.is_some_and(|declared| {
        !declared.measurement.allows(measured.value)
            || measured.is_lower_bound && declared.measurement.max.is_some()
    });
    text + if is_past_limit { " (past its limit)" } else { "" }
}

/// The values that a trial's trace gave, on one line; `None` if it gave none.
pub fn describe_traced_values(definition: &Definition, trial: &Trial) -> Option<String> {
    let outcome =
        trial.outcome().filter(|outcome| outcome.analysis.digest.is_some() && definition.reads_traces())?;
    let values =
        definition.measurements.iter().filter(|declared| declared.traced.is_some()).map(|declared| {
            let name = &declared.measurement.name;
            match outcome.get(name) {
                None => format!("{name} has no value"),
                Some(value) if outcome.analysis.unfinished.contains(name) => {
                    format!("{name} was not reached (stored as {})", shortened(value))
                }
                Some(value) => {
                    format!("{name} = {} {}", shortened(value), declared.unit).trim_end().to_owned()
                }
            }
        });
    let assumption =
        describe_assumed_time_unit(trial).map(|sentence| format!(" {sentence}")).unwrap_or_default();
    Some(format!(
        "From the trace of trial {}: {}.{assumption}",
        trial.number,
        values.collect::<Vec<_>>().join(", ")
    ))
}

/// The length of a trial's trace, if its time has no unit and was taken to be seconds.
pub fn describe_assumed_time_unit(trial: &Trial) -> Option<String> {
    Some(format!(
        "The trace's time has no unit and was read as seconds, so it lasts {} s; if that is wrong, give `time_unit` under [trace].",
        shortened(trial.outcome()?.analysis.assumed_duration?)
    ))
}

/// A page with a plot of the samples behind each measurement.
pub fn render_trace_check(
    definition: &Definition,
    name: &str,
    reduced: &Reduced,
    info: &RecordingInfo,
) -> String {
    let errors = reduced.errors.iter().map(ToString::to_string);
    let body = html! {
        h1 { "Measurements in " (name) }
        p.note { (prose(&describe_recording(info))) }
        @for warning in errors.chain(reduced.warnings.iter().cloned()) { p.callout { (prose(&warning)) } }
        @for measured in &reduced.measured { (plot_measured(definition, measured, info)) }
    };
    page(&format!("Measurements in {name}"), body)
}

fn plot_measured(definition: &Definition, measured: &Measured, info: &RecordingInfo) -> Html {
    let Some(spec) = definition.declared(&measured.name).and_then(|declared| declared.traced.as_ref()) else {
        return html! {};
    };
    let draw = |name: &str, samples: &[Sample]| {
        Series::line(name, samples.iter().map(|&[time, value]| (time, value)))
    };
    let x_label = if matches!(info.time_base, TimeBase::Unknown(_)) {
        "Row, or time in the file's unit"
    } else {
        "Time, s"
    };
    let setpoint = (!measured.setpoint_series.is_empty())
        .then(|| draw("setpoint", &measured.setpoint_series).colour(Colour::Grey));
    let plot = Plot::new(describe_measured(definition, measured), Axis::new(x_label), Axis::new(&spec.from))
        .size(900, 260)
        .with_all(setpoint)
        .with(draw(&spec.from, &measured.series).colour(Colour::Blue).dashed(false));
    let steps = measured.steps.iter().zip(1..).filter(|_| measured.steps.len() <= MAX_MARKED_STEPS);
    let plot = steps.fold(plot, |plot, ([start, _], number)| plot.rule_x(*start, format!("step {number}")));
    html! { div.grid { (plot) } }
}
