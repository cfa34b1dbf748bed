//! Taking a trial's measurements from its recording, and checking that the recording is of that trial.

use std::path::Path;
use std::sync::Arc;

use retrim_trace::{Fault, LoggedParameter, MeasurementSpec, RecordingInfo, Reduced, Take};
use retrim_tune::{Ending, Value};

use super::Definition;
use crate::error::{Error, Result};
use crate::outcome::{Outcome, Signal, VOID};
use crate::trial::{Origin, Trial};
use crate::values::Parameters;

/// The most warnings that are stored of one recording, and the most characters in each.
const MAX_WARNINGS: usize = 16;
const MAX_WARNING_CHARS: usize = 300;
/// A log in text holds about six significant digits.
const LOGGED_PRECISION: f64 = 1e-5;

impl Definition {
    /// What the study would measure in a recording. Nothing is stored.
    pub fn reduce_recording(&self, path: &Path) -> Result<(Reduced, RecordingInfo)> {
        Ok(retrim_trace::feed_reducer(
            path,
            &self.trace.options,
            self.create_reducer(&self.require_specs()?),
        )?)
    }

    fn require_specs(&self) -> Result<Vec<MeasurementSpec>> {
        self.reads_traces().then(|| self.traced()).ok_or(Error::NothingTraced)
    }

    /// Takes the measurements that have a `from` out of the outcome's trace, if it has one. A value that was told stands.
    pub fn read_trace(&self, outcome: &mut Outcome) -> Result<Option<RecordingInfo>> {
        let Some(path) = outcome.trace.take() else { return Ok(None) };
        if !self.reads_traces() || retrim_trace::is_tree_log(&path) {
            return self.read_behaviors(&path, outcome);
        }
        let mut specs = self.require_specs()?;
        specs.retain(|spec| outcome.get(&spec.name).is_none());
        let (reduced, info) =
            retrim_trace::feed_reducer(&path, &self.trace.options, self.create_reducer(&specs))?;
        let span = info.get_span().filter(|_| info.is_time_unit_assumed);
        outcome.analysis.assumed_duration =
            span.map(|[start, end]| end - start).filter(|length| length.is_finite());
        if outcome.behaviors.is_empty() {
            let is_text = !self.behaviors.is_empty() && retrim_trace::detect_format(&path).is_none();
            let text_log = is_text.then(|| retrim_trace::read_tree_log(&path)).transpose()?;
            *outcome.behaviors = self.convert_tree_log(text_log.as_ref().unwrap_or(&info.tree_log));
            outcome.analysis.has_behaviors = !outcome.behaviors.is_empty();
        }
        // Two trials that ended before any sample may well have the same file.
        if !reduced.measured.is_empty() || !reduced.captures.is_empty() {
            outcome.analysis.digest = Some(retrim_trace::compute_digest(&path)?);
        }
        self.take_reduced(outcome, reduced)?;
        let lacks_seconds = matches!(info.time_base, retrim_trace::TimeBase::Unknown(_));
        outcome.series.values_mut().for_each(|signal| signal.lacks_seconds = lacks_seconds);
        Ok(Some(info))
    }

    /// Takes the behaviors from a trace that yields no measurement. Behaviors that were told stand.
    fn read_behaviors(&self, path: &Path, outcome: &mut Outcome) -> Result<Option<RecordingInfo>> {
        let log = retrim_trace::read_tree_log(path)?;
        if log.is_empty() && !retrim_trace::is_tree_log(path) {
            return Err(Error::NothingTraced);
        } else if log.is_empty() {
            add_warning(
                outcome,
                "the tree's log has no transition; flush the logger before the program exits",
            );
        } else if outcome.behaviors.is_empty() {
            *outcome.behaviors = self.convert_tree_log(&log);
            outcome.analysis.has_behaviors = !outcome.behaviors.is_empty();
        }
        // Where the study has traced measurements, a tree's log must not replace the recording that gave them.
        let is_sole_recording = !self.reads_traces() && !log.is_empty();
        outcome.analysis.digest =
            is_sole_recording.then(|| retrim_trace::compute_digest(path)).transpose()?;
        Ok(is_sole_recording.then(RecordingInfo::default))
    }

    /// Adds what a trace gave. A trial that did not succeed may have ended before a signal did anything, so only
    /// then may a signal that exists give no value.
    pub fn take_reduced(&self, outcome: &mut Outcome, reduced: Reduced) -> Result<()> {
        let is_success = self
            .check_outcome(outcome.name.as_str().into())
            .is_ok_and(|(_, kind)| kind == Some(Ending::Success));
        let mut warnings = reduced.warnings;
        outcome.analysis.captures = reduced.captures.into_iter().map(Arc::new).collect();
        for unmeasured in reduced.errors {
            if is_success || matches!(unmeasured.fault, Fault::Unknown { .. } | Fault::Headerless { .. }) {
                return Err(retrim_trace::Error::from(unmeasured).into());
            }
            warnings.push(unmeasured.to_string());
        }
        warnings.into_iter().take(MAX_WARNINGS).for_each(|warning| add_warning(outcome, &warning));
        for measured in reduced.measured {
            let (name, mut value) = (measured.name, measured.value);
            if let Some(declared) = self.declared(&name).filter(|_| measured.is_lower_bound) {
                // The tuner needs a finite number that is clearly worse than any time that could have been measured.
                if is_duration(declared.traced.as_ref()) {
                    value = (4.0 * value).max(2.0 * declared.measurement.max.unwrap_or(0.0));
                }
                outcome.analysis.unfinished.push(name.clone());
                outcome.analysis.unfinished_goals.extend(declared.measurement.goal.map(|_| name.clone()));
            }
            outcome.measurements.insert(name.clone(), value);
            let (samples, setpoint) = (measured.series, measured.setpoint_series);
            outcome.series.insert(name, Signal { samples, setpoint, lacks_seconds: false });
        }
        Ok(())
    }

    /// Raises each time that was not reached in `outcome` above those that `trials` measured.
    pub(crate) fn raise_unfinished(&self, outcome: &mut Outcome, trials: &[Trial]) {
        for name in &outcome.analysis.unfinished {
            let others = trials
                .iter()
                .filter_map(Trial::outcome)
                .filter(|other| !other.analysis.unfinished.contains(name));
            let longest = others.filter_map(|other| other.get(name)).fold(0.0, f64::max);
            let spec = self.declared(name).and_then(|declared| declared.traced.as_ref());
            if let Some(value) = outcome.measurements.get_mut(name).filter(|_| is_duration(spec)) {
                *value = value.max(2.0 * longest);
            }
        }
    }

    /// Refuses the recording of `earlier` as that of `trial`. A deterministic robot does repeat its recording at the
    /// same setting, so that is accepted from a run, and by hand with a warning unless it would verify the setting.
    pub(crate) fn check_repeated_recording(
        &self,
        trial: &Trial,
        earlier: &Trial,
        is_replicate: bool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if self.trace.allow_identical || outcome.name == VOID || is_replicate && trial.is_with_runner() {
            return Ok(());
        }
        if !is_replicate || matches!(trial.origin, Origin::Verification { .. }) {
            return Err(Error::RepeatedTrace(earlier.number));
        }
        let number = earlier.number;
        add_warning(
            outcome,
            &format!(
                "the bytes are those of trial {number}, which had the same setting; amend it if the file is wrong"
            ),
        );
        Ok(())
    }

    /// Each of the study's parameters that a log records: its name, its name in the log, and its logged values in the
    /// parameter's own terms.
    fn list_logged_parameters<'a>(
        &'a self,
        info: &'a RecordingInfo,
    ) -> Vec<(&'a str, &'a str, LoggedParameter)> {
        let find = |key: &str| info.parameters.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
        let describe = |parameter: &'a retrim_tune::Parameter| {
            let mut ties = self.files.ties.iter().filter(|tie| tie.parameter == parameter.name).peekable();
            let ((key, logged), factor) = match ties.peek() {
                None => (find(&parameter.name)?, 1.0),
                Some(_) => ties
                    .find_map(|tie| Some((find(tie.at.rsplit(['.', ':', '/', ' ']).next()?)?, tie.factor)))?,
            };
            let logged = LoggedParameter { initial: logged.initial / factor, last: logged.last / factor };
            let is_numeric = parameter.type_name() != "choice" && logged.last.is_finite();
            is_numeric.then_some((parameter.name.as_str(), key.as_str(), logged))
        };
        self.space.parameters.iter().filter_map(describe).collect()
    }

    /// The values that the study's parameters had at the end of a log, as far as it records them.
    pub fn get_logged_values(&self, info: &RecordingInfo) -> Parameters {
        let convert = |(name, _, logged): (&str, &str, LoggedParameter)| {
            let value = match self.parameter(name).ok()?.1.type_name() {
                "switch" => Value::Switch(logged.last != 0.0),
                _ => Value::Real(logged.last),
            };
            let parameter = self.parameter(name).ok()?.1;
            Some((name.to_owned(), parameter.value(parameter.code(&value).ok()?)))
        };
        self.list_logged_parameters(info).into_iter().filter_map(convert).collect()
    }

    /// Refuses a log whose parameters differ from `values`, and warns of those that changed during it.
    pub(crate) fn check_logged_values(
        &self,
        info: &RecordingInfo,
        values: &Parameters,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let (mut differences, mut assignments) = (Vec::new(), Vec::new());
        for (name, key, LoggedParameter { initial, last }) in self.list_logged_parameters(info) {
            let Some(expected) = outcome.ran.get(name).or(values.get(name)).and_then(Value::number) else {
                continue;
            };
            // A place that holds a whole number holds the rounded product of the parameter and its factor.
            let scaled_integer = self.files.ties.iter().find(|tie| {
                tie.parameter == name && tie.factor != 1.0 && matches!(tie.start, Value::Integer(_))
            });
            let tolerance =
                LOGGED_PRECISION * expected.abs() + scaled_integer.map_or(0.0, |tie| 0.5 / tie.factor.abs());
            if [initial, last].iter().all(|logged| (logged - expected).abs() > tolerance) {
                differences.push(format!(
                    "{key} = {}, where the trial has {name} = {expected}",
                    info.parameters[key].last
                ));
                assignments.push(format!("{name}={last}"));
            } else if initial != last {
                let LoggedParameter { initial, last } = info.parameters[key];
                add_warning(
                    outcome,
                    &format!(
                        "{key} changed from {initial} to {last} during the log; select the trial with `when`"
                    ),
                );
            }
        }
        if differences.is_empty() {
            return Ok(());
        }
        Err(Error::OtherLoggedValues { differences: differences.join(", and "), assignments })
    }
}

fn is_duration(spec: Option<&MeasurementSpec>) -> bool {
    spec.is_some_and(|spec| matches!(spec.take, Take::SettlingTime | Take::RiseTime))
}

/// The note holds it too, so that the history and every export show it.
fn add_warning(outcome: &mut Outcome, warning: &str) {
    let warning: String = warning.chars().take(MAX_WARNING_CHARS).collect();
    outcome.note = Some(outcome.note.take().map_or(warning.clone(), |note| format!("{note}; {warning}")));
    outcome.analysis.warnings.push(warning);
}
