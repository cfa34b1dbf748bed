//! The loop model in plain words.

use retrim_tune::{LoopReport, LoopState, MarginReport, PlantReport};

use super::Best;
use super::explain::{counted, percent};

/// A gain margin from this size on is only said to be above it.
const LARGE_GAIN_MARGIN: f64 = 20.0;

/// A positive number to two significant digits.
fn format_number(value: f64) -> String {
    let digits = (1.0 - value.abs().max(1e-12).log10().floor()).clamp(0.0, 12.0) as usize;
    format!("{value:.digits$}")
}

/// Joins the last two items with "and".
fn join_items(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

fn format_time(report: &LoopReport, time: f64) -> String {
    match report.has_seconds {
        true if time < 0.1 => format!("{} ms", format_number(1000.0 * time)),
        true => format!("{} s", format_number(time)),
        false => format!("{} units of the trace's time", format_number(time)),
    }
}

fn describe_plant(report: &LoopReport, plant: &PlantReport) -> String {
    let time = |time: f64| format_time(report, time);
    let mut parts = vec![format!(
        "a delay of about {} ({} to {})",
        time(plant.delay.estimate),
        time(plant.delay.low),
        time(plant.delay.high)
    )];
    parts.extend((plant.integrators > 0).then(|| counted(plant.integrators, "integrator")));
    let time_constants: Vec<String> = plant.time_constants.iter().map(|&own| time(own)).collect();
    match time_constants.len() {
        0 => {}
        1 => parts.push(format!("a time constant of {}", time_constants[0])),
        _ => parts.push(format!("time constants of {}", join_items(&time_constants))),
    }
    parts.extend(
        plant
            .unstable_time_constant
            .map(|own| format!("an unstable pole with a time constant of {}", time(own))),
    );
    parts.extend(plant.resonances.iter().map(|&(frequency, damping)| {
        let frequency = if report.has_seconds {
            format!("at {} Hz", format_number(frequency))
        } else {
            format!("with a period of {}", time(1.0 / frequency))
        };
        format!("a resonance {frequency} with a damping ratio of {damping:.2}")
    }));
    parts.extend(plant.has_friction.then(|| "dry friction".into()));
    parts.extend(plant.has_disturbance.then(|| "a disturbance that recurs".into()));
    format!(
        "From {}, the plant of `{}` behaves as if it had {}.",
        counted(report.traces, "trace"),
        report.name,
        join_items(&parts)
    )
}

fn describe_margins(MarginReport { gain, phase }: MarginReport) -> String {
    match gain.estimate {
        _ if gain.low >= LARGE_GAIN_MARGIN => format!(
            "a gain margin above {LARGE_GAIN_MARGIN} and a phase margin of about {:.0}°",
            phase.estimate
        ),
        ..1.0 => "no margin, and is unstable".into(),
        estimate => format!(
            "a gain margin of about {estimate:.1} ({:.1} to {:.1}) and a phase margin of about {:.0}°",
            gain.low, gain.high, phase.estimate
        ),
    }
}

/// Why a loop's model is not used, and what to record; `None` if it is used.
pub(crate) fn describe_state(report: &LoopReport) -> Option<String> {
    let cause = match report.state {
        LoopState::Identified => return None,
        LoopState::NoTrace => "no trial has a trace of its signals. Give each trial's trace".into(),
        LoopState::TooShort { sample_count, required } => {
            format!("its latest trace has only {} in a row that can be used. Record {required} or more, and best some hundreds", counted(sample_count, "sample"))
        }
        LoopState::TooSlow { period, advised_period } => format!(
            "its log is too slow: with a sample every {}, the response is over within a few samples. Log its signals at least every {}",
            format_time(report, period),
            format_time(report, advised_period)
        ),
        LoopState::TooQuiet => "its traces are too quiet: the setpoint hardly moves beside the noise and the disturbances. Record a step or other brisk moves of the setpoint".into(),
        LoopState::RunningAway => "its feedback runs away from the setpoint in every trace. Before another trial, check the signs of the sensor and of the actuator, and that the gains can hold the load".into(),
        LoopState::Swapped => "its `feedback` moves in steps while its `setpoint` moves smoothly. Check that the two are not swapped".into(),
        LoopState::Unresponsive => "its response is the same under very different gains. Check that the values reach the robot, and that the command is not saturated throughout".into(),
        LoopState::Unexplained => format!(
            "no PID controller and plant that were tried explain its traces; {} of the tracking error is left. Check the signals and the roles in `gains`, and record brisk moves of the setpoint",
            percent(report.misfit.unwrap_or(1.0).min(1.0))
        ),
        LoopState::Mispredicted => "it has predicted the trials badly. Check the roles in `gains`".into(),
    };
    Some(format!(
        "The model of `{}` is not used, and its gain margin is not checked, because {cause}.",
        report.name
    ))
}

pub(super) fn describe_loops(best: &Best) -> Vec<String> {
    let mut lines = Vec::new();
    if !best.default_goals.is_empty() {
        let names: Vec<String> = best.default_goals.iter().map(|name| format!("`{name}`")).collect();
        lines.push(format!(
            "The study declares no goal, so Retrim lowers {}, the RMS of the feedback less the setpoint.",
            join_items(&names)
        ));
    }
    for report in best.loops.iter().filter(|_| best.trials > 0) {
        lines.extend(describe_state(report));
        lines.extend(report.plant.as_ref().map(|plant| describe_plant(report, plant)));
        if report.margins.is_some_and(|margins| margins.gain.estimate < 1.0) {
            lines.push("By the model this setting is unstable. If the robot was calm with it, the model is wrong: record brisker moves of the setpoint, at a higher rate.".into());
        } else if let Some(margins) = report.margins {
            let start = report
                .start_margins
                .filter(|_| !best.changed.is_empty())
                .map(|start| format!("; the start has {}", describe_margins(start)));
            let shortfall = (margins.gain.estimate < report.required_gain_margin).then(|| {
                format!(
                    " No allowed setting was found that has the `gain_margin` of {} and keeps the limits.",
                    report.required_gain_margin
                )
            });
            lines.push(format!(
                "With this setting it has {}{}.{}",
                describe_margins(margins),
                start.unwrap_or_default(),
                shortfall.unwrap_or_default()
            ));
        }
        lines.extend(report.prediction.map(|prediction| {
            format!(
                "Before it saw trial {}, the model predicted that trace with an RMS error of {}% of the setpoint's move.",
                prediction.trial,
                format_number(100.0 * prediction.error)
            )
        }));
        lines.extend(report.common_input.map(|trial| {
            format!(
                "All gains are compared on the setpoint of trial {trial}, since the trials differ in theirs or are too long to keep whole."
            )
        }));
        lines.extend(report.step.map(|step| {
            format!(
                "By the model, a step would rise in {} and overshoot by {}.",
                format_time(report, step.rise_time.estimate),
                percent(step.overshoot.estimate)
            )
        }));
    }
    lines
}
