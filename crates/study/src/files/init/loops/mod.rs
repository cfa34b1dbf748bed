//! The `[loops]` of a first study, from the controllers in the user's files and the signals in one recording.

mod autopilots;
mod clock;
mod controllers;
mod matching;
mod series;
mod signals;
mod tables;
#[cfg(test)]
mod tests;
mod tokens;

use std::path::Path;

use retrim_files::{FileSet, Format};
use retrim_trace::{Condition, ReadOptions, RecordingInfo, TimeBase, parse_time_unit, read_recording};

use super::Located;
use super::classify::{has_word, split_last_names};
use super::select::select_values;
use crate::logs::some_of;
use crate::{Error, Result};
use controllers::{Controller, FEEDFORWARD_ROLES, find_controllers};
use series::{Series, read_series};
use signals::SignalSet;
pub use tables::{DraftedLoop, FirstRecording};
use tokens::Tokens;

/// The table that a user writes for a loop that was not found.
const EXAMPLE_TABLE: &str = "[loops.main]\nsetpoint = \"SIGNAL\"\nfeedback = \"SIGNAL\"\n\
    gains = { p = \"PARAMETER\", i = \"PARAMETER\", d = \"PARAMETER\" }";

#[derive(Clone, Copy, Debug)]
enum Gain<'a> {
    InFile(Located<'a>),
    Fixed(f64),
}

/// A loop whose gains have no parameter names yet.
#[derive(Clone, Debug)]
struct Loop<'a> {
    name: String,
    /// A signal's name, or a constant.
    setpoint: toml::Value,
    feedback: String,
    command: Option<String>,
    /// By their key in `gains`.
    gains: Vec<(&'static str, Gain<'a>)>,
    when: Option<String>,
    wrap: Option<f64>,
    /// The time in seconds that the feedback takes to follow the setpoint.
    response_time: Option<f64>,
}

/// What a recording adds to a first study.
pub(super) struct Proposal<'a> {
    path: &'a Path,
    info: RecordingInfo,
    loops: Vec<Loop<'a>>,
    /// The keys of `[trace]`.
    trace_keys: Vec<(&'static str, toml::Value)>,
    /// What was assumed.
    notes: Vec<String>,
    /// Why the recording cannot be the first trial, and what to do.
    obstacle: Option<String>,
}

fn is_same_value(first: Located, second: Located) -> bool {
    std::ptr::eq(first.1, second.1)
}

/// Whether a gain is tuned when no pattern selects values.
fn is_tuned_by_default(role: &str, (document, place): Located) -> bool {
    let is_zero = place.value.number() == 0.0;
    match role {
        // An autopilot's 0 is deliberate, as for the D of yaw. So is a feedforward of 0, unless it is a motor model's.
        "p" | "i" | "d" | "gravity" | "velocity" => !is_zero || document.format() != Format::Autopilot,
        _ => !is_zero && (["ti", "td"].contains(&role) || FEEDFORWARD_ROLES.contains(&role)),
    }
}

/// The setpoints that the files state as constants.
fn list_constant_setpoints(values: &[Located]) -> Vec<Series> {
    let is_setpoint = |(_, place): &&Located| {
        let [words, _] = split_last_names(&place.at);
        has_word(&words, "setpoint target") && !has_word(&words, "weight* max* min* tol* pin")
    };
    values
        .iter()
        .filter(is_setpoint)
        .map(|(_, place)| Series::from_constant(&place.at, place.value.number()))
        .collect()
}

fn describe_signal_set(set: &SignalSet) -> String {
    format!("`{}` following `{}`", set.feedback.name, set.setpoint.name)
}

/// What was found in place of a loop, and what to write.
fn explain_missing_loop(
    path: &Path,
    info: &RecordingInfo,
    controllers: &[Controller],
    sets: &[SignalSet],
) -> String {
    let path = path.display();
    let addresses: Vec<_> =
        controllers.iter().map(|controller| format!("`{}`", controller.get_address())).collect();
    let signals: Vec<_> =
        info.groups.iter().flat_map(|group| &group.signals).map(|name| format!("`{name}`")).collect();
    let in_files = match &addresses[..] {
        [] => "No value that may be tuned is named like a P gain (kp, p, p_gain, or the first argument of a PID).".into(),
        _ => format!("The files have a P gain at {}.", some_of(&addresses)),
    };
    let in_recording = match sets {
        [] => format!("No signal of {path} follows a setpoint; it has {}.", some_of(&signals)),
        _ => format!("{path} has {}.", some_of(&sets.iter().map(describe_signal_set).collect::<Vec<_>>())),
    };
    let remedy = if controllers.len() > 1 && sets.len() == 1 {
        "Select the gains of the controller that ran with a pattern. Or start"
    } else {
        "Start"
    };
    format!(
        "{in_files}\n{in_recording}\n{remedy} the study without the recording, and add this table to it:\n\n{EXAMPLE_TABLE}"
    )
}

impl<'a> Proposal<'a> {
    /// Finds the loops. `selected` holds the values that patterns select, and with no pattern it is `None`.
    pub fn new(set: &'a FileSet, selected: Option<&[Located<'a>]>, path: &'a Path) -> Result<Self> {
        let info = read_recording(path, &ReadOptions::default(), &[], &mut Vec::new())?;
        let values = select_values(set, &[])?.values;
        let is_tuned = |role: &str, value: Located| match selected {
            Some(selected) => selected.iter().any(|&other| is_same_value(value, other)),
            None => is_tuned_by_default(role, value),
        };
        let mut loops = autopilots::find_loops(&values, &info, selected.is_some());
        loops.retain(|found| found.list_file_gains().any(|(role, value)| is_tuned(role, value)));
        let mut proposal =
            Self { path, info, loops, trace_keys: Vec::new(), notes: Vec::new(), obstacle: None };
        let has_autopilot = values.iter().any(|(document, _)| document.format() == Format::Autopilot);
        if !proposal.loops.is_empty() {
            proposal.select_flight()?;
        } else if has_autopilot && retrim_trace::detect_format(path).is_some() {
            return Err(Error::Unusable(format!(
                "no rate loop has both a gain to tune in these files and its signals in {}. {} For another loop, \
                 start the study without the recording, and add this table to it:\n\n{EXAMPLE_TABLE}",
                path.display(),
                autopilots::LOGGING_ADVICE
            )));
        } else {
            let mut controllers = find_controllers(&values);
            controllers
                .retain(|controller| controller.gains.iter().any(|(role, &value)| is_tuned(role, value)));
            proposal.match_controllers(&values, &controllers)?;
        }
        for (role, gain) in proposal.loops.iter_mut().flat_map(|found| &mut found.gains) {
            if let Gain::InFile(value) = *gain
                && !is_tuned(role, value)
            {
                *gain = Gain::Fixed(value.1.value.number());
            }
        }
        Ok(proposal)
    }

    /// Leaves out the time on the ground, where no loop is closed.
    fn select_flight(&mut self) -> Result<()> {
        for text in autopilots::FLIGHT_CONDITIONS {
            let condition: Condition = text.parse()?;
            let names = [condition.signal().to_owned()];
            if !self.info.groups.iter().any(|group| group.signals.contains(&names[0])) {
                continue;
            }
            for signal in read_series(self.path, &ReadOptions::default(), &self.info, &names)? {
                self.trace_keys.push(("when", text.into()));
                if !signal.values.iter().any(|&value| condition.is_met_by(value)) {
                    self.obstacle = Some(format!(
                        "`{text}` never holds in it, so the vehicle did not fly; record a flight"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Finds the loops of any stack from names and samples.
    fn match_controllers(&mut self, values: &[Located<'a>], controllers: &[Controller<'a>]) -> Result<()> {
        let hints = Tokens::from_words(controllers.iter().flat_map(|controller| controller.tokens.0.clone()));
        let names = signals::list_candidates(&self.info, &hints);
        let series = read_series(self.path, &ReadOptions::default(), &self.info, &names)?;
        let duration = self.find_duration(values, &series)?;
        let constants = list_constant_setpoints(values);
        let sets = signals::find_signal_sets(&series, &constants);
        self.loops = matching::build_loops(controllers, &sets, duration);
        if self.loops.is_empty() {
            let explanation = explain_missing_loop(self.path, &self.info, controllers, &sets);
            return Err(Error::Unusable(format!(
                "cannot tell which loop the recording shows.\n{explanation}"
            )));
        }
        let is_unmatched =
            |set: &&SignalSet| self.loops.iter().all(|found| found.feedback != set.feedback.name);
        let unmatched: Vec<_> = sets.iter().filter(is_unmatched).map(describe_signal_set).collect();
        if !unmatched.is_empty() {
            self.notes.push(format!("No gains were matched to {}.", some_of(&unmatched)));
        }
        let is_enable_flag = |signal: &&Series| {
            signal.tokens.contains_any("enabled armed") && signal.get_range() == [0.0, 1.0]
        };
        self.trace_keys.extend(
            series.iter().find(is_enable_flag).map(|flag| ("when", format!("{} == 1", flag.name).into())),
        );
        Ok(())
    }

    /// The recording's length in seconds. Adds the keys of `[trace]` that it needs, or else an obstacle.
    fn find_duration(&mut self, values: &[Located], series: &[Series]) -> Result<Option<f64>> {
        let mut info = self.info.clone();
        if info.time_base != TimeBase::Seconds {
            let clock::ClockKeys { keys, evidence } = clock::infer_clock_keys(values, &info, series);
            let get_key = |name: &str| keys.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
            let options = ReadOptions {
                time_column: get_key("time").and_then(toml::Value::as_str).map(String::from),
                time_unit: get_key("time_unit").and_then(toml::Value::as_str).and_then(parse_time_unit),
                period: get_key("period").and_then(toml::Value::as_float),
                log_number: None,
            };
            info = read_recording(self.path, &options, &[], &mut Vec::new())?;
            self.trace_keys.extend(keys);
            self.notes.extend(evidence.map(|evidence| evidence + " Correct [trace] if that is wrong."));
        }
        if let TimeBase::Unknown(cause) = &info.time_base {
            self.obstacle = Some(format!("it has no times in seconds: {cause}"));
        }
        Ok(info.get_span().filter(|_| self.obstacle.is_none()).map(|[start, end]| end - start))
    }

    /// The gains that become parameters, without repeats.
    pub fn list_tuned_values(&self) -> Vec<Located<'a>> {
        let mut values: Vec<Located> = Vec::new();
        for (_, value) in self.loops.iter().flat_map(Loop::list_file_gains) {
            if !values.iter().any(|&other| is_same_value(value, other)) {
                values.push(value);
            }
        }
        values.sort_by_key(|(document, place)| (document.name(), place.span.start));
        values
    }
}

impl<'a> Loop<'a> {
    fn list_file_gains(&self) -> impl Iterator<Item = (&'static str, Located<'a>)> {
        self.gains.iter().filter_map(|&(role, gain)| match gain {
            Gain::InFile(value) => Some((role, value)),
            Gain::Fixed(_) => None,
        })
    }
}
