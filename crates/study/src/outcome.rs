//! What a person, a program or a function says about a trial.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use retrim_trace::Capture;
use retrim_tune::{BehaviorStatus, Ending, MAX_MEASUREMENTS, Measurement, Observation};
use serde::{Deserialize, Serialize};

use crate::behaviors::{MAX_BEHAVIORS, is_behavior_name};
use crate::error::{Error, Result};
use crate::values::Parameters;

/// The outcome of a trial that says nothing about its setting.
pub const VOID: &str = "void";
/// The measurement that `goal = "min-score"` and `"max-score"` mean.
pub const SCORE: &str = Measurement::SCORE;
/// The measurement of the seconds until a trial ended.
pub const DURATION: &str = Measurement::DURATION;
/// Stands for the note among the names of measurements.
pub const NOTE: &str = "note";
/// Stands for the behaviors among the names that a correction clears. No measurement's name contains `=`.
pub const BEHAVIORS: &str = "=behaviors";

const MAX_NOTE_BYTES: usize = 10_000;
const MAX_NAME_BYTES: usize = 100;

/// Numbers by name.
pub type Measurements = IndexMap<String, f64>;

/// Signals by the name of the measurement that was taken from each.
pub type Series = IndexMap<String, Signal>;

/// A recorded signal, thinned for plots.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    /// Pairs of a time and a value.
    pub samples: Vec<[f64; 2]>,
    /// The same of its setpoint; empty if that is unknown.
    pub setpoint: Vec<[f64; 2]>,
    /// Whether the times are rows or in an unknown unit, and not seconds.
    pub lacks_seconds: bool,
}

/// The last status of each behavior that ran, in order.
pub type Behaviors = IndexMap<String, BehaviorStatus>;

/// How a trial ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Flat", into = "Flat")]
pub struct Outcome {
    /// `success`, `failure`, `timeout`, `crash`, `void`, or a name from the study's `[outcomes]`.
    pub name: String,
    /// What it measured, `score` and `duration` included.
    pub measurements: Measurements,
    /// The behaviors that ran.
    pub behaviors: Box<Behaviors>,
    /// Free text.
    pub note: Option<String>,
    /// Values that really ran, where they are not those asked for. They become the trial's.
    pub ran: Parameters,
    /// The situation that really held. It becomes the trial's.
    pub situation: Option<String>,
    /// A time series, from which the study takes the measurements that have a `from`.
    pub trace: Option<PathBuf>,
    /// The thinned signal behind some of the measurements, for plots.
    pub series: Series,
    /// What its trace showed, apart from the measurements.
    pub analysis: Box<TraceAnalysis>,
    /// Who records it. Only the same operator can undo it.
    pub operator: Option<String>,
    /// Whether to drop the values from the trace of a result that was undone, which otherwise carry over.
    pub discards_trace: bool,
}

/// What a trial's trace showed, apart from its measurements.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TraceAnalysis {
    /// Identifies the bytes of the recording.
    pub digest: Option<String>,
    /// What was skipped or is doubtful, as sentences without their full stop.
    pub warnings: Vec<String>,
    /// The measurements whose step ended before it settled, rose or peaked. Each of them breaks any `max`.
    pub unfinished: Vec<String>,
    /// Those of them that had a goal. They make the trial no success, so that it outranks no other.
    pub unfinished_goals: Vec<String>,
    /// The signals of the loops. Only the store holds them in JSON.
    #[serde(skip)]
    pub captures: Vec<Arc<Capture>>,
    /// The recording's length in seconds, if its time has no unit and was taken to be seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assumed_duration: Option<f64>,
    /// Whether the outcome's behaviors were read from it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_behaviors: bool,
}

impl TraceAnalysis {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// An outcome in JSON, where the score and the duration have keys of their own.
#[derive(Serialize, Deserialize)]
struct Flat {
    outcome: String,
    score: Option<f64>,
    duration: Option<f64>,
    note: Option<String>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    measurements: Measurements,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    behaviors: Box<Behaviors>,
    #[serde(default, skip_serializing_if = "TraceAnalysis::is_empty")]
    analysis: Box<TraceAnalysis>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    captures: Vec<Arc<Capture>>,
}

/// Serializes an outcome for the store, with its captures.
pub(crate) fn serialize_with_captures<S: serde::Serializer>(
    outcome: &Outcome,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    Flat { captures: outcome.analysis.captures.clone(), ..outcome.clone().into() }.serialize(serializer)
}

impl From<Flat> for Outcome {
    fn from(
        Flat { outcome, score, duration, note, measurements, behaviors, mut analysis, captures }: Flat,
    ) -> Self {
        analysis.captures = captures;
        Self { name: outcome, measurements, behaviors, note, analysis, ..Self::default() }
            .with(SCORE, score)
            .with(DURATION, duration)
    }
}

impl From<Outcome> for Flat {
    fn from(mut outcome: Outcome) -> Self {
        let [score, duration] = [SCORE, DURATION].map(|name| outcome.measurements.shift_remove(name));
        Self {
            outcome: outcome.name,
            score,
            duration,
            note: outcome.note,
            measurements: outcome.measurements,
            behaviors: outcome.behaviors,
            analysis: outcome.analysis,
            captures: Vec::new(),
        }
    }
}

impl From<&str> for Outcome {
    fn from(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

impl From<Ending> for Outcome {
    fn from(ending: Ending) -> Self {
        ending.name().into()
    }
}

impl From<bool> for Outcome {
    fn from(succeeded: bool) -> Self {
        if succeeded { Ending::Success } else { Ending::Failure }.into()
    }
}

impl Outcome {
    /// The same with one more measurement, unless its value is `None`.
    pub fn with(mut self, name: &str, value: impl Into<Option<f64>>) -> Self {
        self.measurements.extend(value.into().map(|value| (name.into(), value)));
        self
    }

    /// The same with a measurement as a person typed it. Empty text means that it is missing.
    pub fn with_typed(self, name: &str, text: &str) -> Result<Self> {
        let number = Some(text).filter(|text| !text.trim().is_empty()).map(retrim_text::parse_number);
        Ok(self
            .with(name, number.transpose().map_err(|cause| Error::NotANumber { name: name.into(), cause })?))
    }

    /// One of its measurements.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.measurements.get(name).copied()
    }

    /// What tuners see of it, given its kind and the measurements that they know.
    pub(crate) fn observed(&self, ending: Ending, known: &[Measurement]) -> Observation {
        let mut measurements: Vec<_> = known.iter().map(|known| self.get(&known.name)).collect();
        while measurements.pop_if(|last| last.is_none()).is_some() {}
        Observation { measurements, captures: self.analysis.captures.clone(), ..ending.into() }
    }

    /// The note without the warnings of the trace, which are appended to it.
    pub fn get_typed_note(&self) -> Option<&str> {
        let note = self.note.as_deref()?;
        let typed = note.strip_suffix(&self.analysis.warnings.join("; ")).unwrap_or(note);
        Some(typed.trim_end_matches("; ")).filter(|typed| !typed.is_empty())
    }

    /// The behavior that it failed in, if that is its whole report, as from `tell --failed-in`.
    pub fn get_failed_in(&self) -> Option<&str> {
        let (name, status) = self.behaviors.first().filter(|_| self.behaviors.len() == 1)?;
        (*status == BehaviorStatus::Failure).then_some(name)
    }

    /// Takes over the behaviors that the trace of `withdrawn` gave, unless any are given anew.
    pub(crate) fn inherit_behaviors(&mut self, withdrawn: &Self) {
        if self.behaviors.is_empty() && withdrawn.analysis.has_behaviors {
            (self.behaviors, self.analysis.has_behaviors) = (withdrawn.behaviors.clone(), true);
        }
    }

    /// Takes over what the trace of `withdrawn` gave for the measurements in `names`, unless they are given anew.
    pub(crate) fn inherit_trace(&mut self, withdrawn: &Self, names: impl Iterator<Item = String>) {
        for (name, value) in names.filter_map(|name| withdrawn.get(&name).map(|value| (name, value))) {
            self.measurements.entry(name).or_insert(value);
        }
        self.inherit_analysis(withdrawn);
        let parts: Vec<String> = self.note.take().into_iter().chain(self.analysis.warnings.clone()).collect();
        self.note = (!parts.is_empty()).then(|| parts.join("; "));
    }

    fn inherit_analysis(&mut self, earlier: &Self) {
        *self.analysis =
            TraceAnalysis { has_behaviors: self.analysis.has_behaviors, ..*earlier.analysis.clone() };
        for names in [&mut self.analysis.unfinished, &mut self.analysis.unfinished_goals] {
            names.retain(|name| self.measurements.get(name) == earlier.measurements.get(name));
        }
    }

    /// Takes from an earlier result whatever is neither given anew nor `cleared`.
    pub(crate) fn carry_over(&mut self, earlier: &Self, cleared: &[String]) {
        let is_kept = |name: &str| cleared.iter().all(|cleared| cleared != name);
        let kept = earlier.measurements.iter().filter(|(name, _)| is_kept(name));
        let anew = std::mem::take(&mut self.measurements);
        self.measurements = kept.map(|(name, value)| (name.clone(), *value)).chain(anew).collect();
        if self.behaviors.is_empty() && is_kept(BEHAVIORS) {
            self.behaviors = earlier.behaviors.clone();
            self.analysis.has_behaviors = earlier.analysis.has_behaviors;
        }
        let earlier_note = earlier.note.as_deref().filter(|_| is_kept(NOTE));
        // A tree's log replaces only the behaviors, and not what a recording of signals gave.
        if (TraceAnalysis { has_behaviors: false, ..*self.analysis.clone() }).is_empty() {
            self.note = self.note.take().or(earlier_note.map(String::from));
            self.inherit_analysis(earlier);
        } else {
            let own_text = earlier_note.and(earlier.get_typed_note());
            let warnings = self.analysis.warnings.join("; ");
            if let Some(text) = own_text.filter(|_| self.note.as_ref().is_none_or(|note| *note == warnings)) {
                self.note = Some(self.note.take().map_or(text.into(), |note| format!("{text}; {note}")));
            }
        }
    }

    /// The same, if its numbers and its note can be stored.
    pub(crate) fn checked(self) -> Result<Self> {
        let refuse = |what: &str, wanted, given| Err(Error::OutOfRange { what: what.into(), wanted, given });
        for (name, value) in &self.measurements {
            if !is_measurement_name(name) {
                let wanted = "1 to 100 bytes long, with no `=`, and neither `outcome` nor `note`";
                return refuse(
                    "a measurement's name",
                    wanted,
                    format!("`{}`", retrim_text::truncate_for_message(name)),
                );
            } else if name == DURATION && !(0.0..=1e100).contains(value) {
                return refuse("a duration", "a finite number of seconds, 0 or more", format!("{value:?}"));
            } else if !(-1e100..=1e100).contains(value) {
                return refuse(
                    &format!("`{name}`"),
                    "a finite number within ±1e100, or be left out",
                    format!("{value:e}"),
                );
            }
        }
        if let Some(operator) =
            self.operator.as_ref().filter(|name| !(1..=MAX_NAME_BYTES).contains(&name.len()))
        {
            let given = format!("`{}`", retrim_text::truncate_for_message(operator));
            return refuse("`operator`", "1 to 100 bytes long", given);
        }
        if let Some(name) = self.behaviors.keys().find(|name| !is_behavior_name(name)) {
            let given = format!("{:?}", retrim_text::truncate_for_message(name));
            return refuse("a behavior's name", "1 to 200 bytes long, with no control character", given);
        } else if self.behaviors.len() > MAX_BEHAVIORS {
            return refuse("the number of behaviors", "at most 10,000", self.behaviors.len().to_string());
        }
        match (self.measurements.len(), self.note.as_ref().map_or(0, String::len)) {
            (count, _) if count > MAX_MEASUREMENTS => {
                refuse("the number of measurements", "at most 64", count.to_string())
            }
            (_, bytes) if bytes > MAX_NOTE_BYTES => {
                refuse("a note", "at most 10,000 bytes long", bytes.to_string())
            }
            _ => Ok(self),
        }
    }
}

/// Whether a measurement may be called so.
pub fn is_measurement_name(name: &str) -> bool {
    let is_plain = !name.contains(|letter: char| letter.is_control() || letter == '=');
    is_plain && (1..=MAX_NAME_BYTES).contains(&name.trim().len()) && !["outcome", NOTE].contains(&name)
}
