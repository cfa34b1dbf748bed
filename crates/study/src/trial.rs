//! A trial, as users see it.

use std::path::PathBuf;

use indexmap::IndexMap;
use retrim_tune::{Ending, Tag};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use uuid::Uuid;

use crate::outcome::Outcome;
use crate::robot_name::{FIRST_ROBOT, generate_robot_name};
use crate::values::Parameters;

/// When some values were written down: the indices of the study's version, and of the files' if there was one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Epoch {
    pub version: usize,
    pub snapshot: Option<usize>,
}

/// Who chose a trial's setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The study's method.
    Tuner,
    /// A person.
    Person,
    /// It came from a log kept elsewhere, and costs no budget.
    Imported,
    /// It belongs to a verification, and costs no budget.
    Verification {
        /// The verification's id.
        attempt: Uuid,
        /// Whether it runs the setting that the recommendation is compared with.
        control: bool,
    },
}

impl Origin {
    /// One word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tuner => "tuner",
            Self::Person => "person",
            Self::Imported => "imported",
            Self::Verification { .. } => "verification",
        }
    }
}

/// How far a trial has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Given to a person or a program, who may have run it.
    HandedOut,
    /// Held by a runner that has not set the robot going.
    Held,
    /// On the operator's page, and given to nobody else.
    Shown,
    /// A runner set the robot going.
    Started,
    /// It has a result.
    Told,
}

/// A result as it was recorded.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RecordedResult {
    /// What was said.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// What it counts as in the study as it is now; `None` for void, and for a success with `unmeasured` limits.
    pub kind: Option<Ending>,
    /// The measurements that are past their `min` or `max`. A success with any counts as a failure.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missed: Vec<String>,
    /// Whether it was reported as a success, and counts as a failure because of `missed`.
    #[serde(skip)]
    pub is_demoted: bool,
    /// The measurements with a `min` or a `max` that a reported success lacks. It then counts as neither a success
    /// nor a failure.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmeasured: Vec<String>,
    /// When (RFC 3339, UTC).
    pub time: String,
    /// Who recorded it, if they gave a name. Only the same operator can undo it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    /// The index of the study file's version when the result was recorded.
    #[serde(skip)]
    pub(crate) version: usize,
}

/// One run of the robot with one setting.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    /// Its number in the study, from 1.
    pub number: usize,
    /// Its identity, across copies of the study.
    pub id: Uuid,
    /// For whatever is random in the trial, such as the start pose.
    pub seed: u64,
    /// Its situation, if the study has any.
    pub situation: Option<String>,
    /// The values to run, or that really ran, under the names that the study had then.
    pub parameters: Parameters,
    /// If other values ran than were asked for, the earlier ones, oldest first.
    pub restated: Vec<Parameters>,
    /// Who chose them.
    pub origin: Origin,
    /// The name of the robot that it belongs to.
    pub robot: String,
    /// The tuner's own mark.
    pub tag: Option<Tag>,
    /// Why the default tuner chose it, in one sentence.
    pub reason: Option<String>,
    /// When it was handed out (RFC 3339, UTC).
    pub asked: String,
    /// How far it has come.
    pub stage: Stage,
    /// Its result; `None` while pending.
    pub result: Option<RecordedResult>,
    /// Results that were corrected or taken back, oldest first.
    pub corrections: Vec<RecordedResult>,
    /// Whether it was dropped with the history, as being of another robot.
    pub dropped: bool,
    /// The folder that its tuned copies go to, if the study tunes files.
    pub files: Option<PathBuf>,
    pub(crate) epoch: Epoch,
    /// The places among the corrections of the results that an undo would bring back, the next one last.
    pub(crate) amended: Vec<usize>,
    /// The operators to whom the page has shown it.
    pub(crate) screens: Vec<String>,
    pub(crate) stamp: Option<String>,
}

impl Trial {
    /// What was said of it, unless it is pending.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.result.as_ref().map(|told| &told.outcome)
    }

    /// The kind of its outcome, unless it is pending, void or has an unmeasured limit.
    pub fn ending(&self) -> Option<Ending> {
        self.result.as_ref()?.kind
    }

    /// One of its measurements.
    pub fn measured(&self, name: &str) -> Option<f64> {
        self.outcome()?.get(name)
    }

    /// Whether it was told to say nothing about its setting.
    pub fn is_void(&self) -> bool {
        self.result.as_ref().is_some_and(|told| told.kind.is_none() && told.unmeasured.is_empty())
    }

    /// The measurements with a `min` or a `max` that are missing from its reported success.
    pub fn unmeasured_limits(&self) -> &[String] {
        self.result.as_ref().map_or(&[], |result| &result.unmeasured)
    }

    /// A sentence for each warning of its trace.
    pub fn describe_trace_warnings(&self) -> impl Iterator<Item = String> {
        let warnings = self.outcome().into_iter().flat_map(|outcome| &outcome.analysis.warnings);
        warnings.map(|warning| {
            format!("In the trace of trial {}, {}.", self.number, warning.trim_end_matches('.'))
                .replace("?.", "?")
        })
    }

    /// The trial among `trials`, other than a void one, that has the same recording as `outcome`.
    pub(crate) fn find_by_recording<'a>(
        trials: impl IntoIterator<Item = &'a Self>,
        outcome: &Outcome,
    ) -> Option<&'a Self> {
        let digest = outcome.analysis.digest.as_ref()?;
        let has_digest = |trial: &&Self| {
            trial.outcome().is_some_and(|other| other.analysis.digest.as_ref() == Some(digest))
        };
        trials.into_iter().filter(has_digest).find(|trial| !trial.is_void())
    }

    /// The warning for a reported success that has unmeasured limits.
    pub fn describe_unmeasured(&self) -> Option<String> {
        let names = self.unmeasured_limits();
        (!names.is_empty()).then(|| {
            format!(
                "Trial {} has no value for `{}`, so its limit is unchecked. The trial is stored, but counts as no \
                 success until you amend it with the value.",
                self.number,
                names.join("`, `")
            )
        })
    }

    /// Whether it is completed and has a measurement past its `min` or `max`.
    pub fn violates_limit(&self) -> bool {
        self.result.as_ref().filter(|_| self.is_completed()).is_some_and(|result| {
            result.missed.iter().any(|name| !result.outcome.analysis.unfinished_goals.contains(name))
        })
    }

    /// Whether it has a result that is not void.
    pub(crate) fn is_completed(&self) -> bool {
        self.result.is_some() && !self.is_void()
    }

    /// Whether its result is a correction of another.
    pub fn is_amended(&self) -> bool {
        !self.amended.is_empty()
    }

    /// A parameter's value as a number: 0 or 1 for a switch, `None` for a choice or an unknown name.
    pub fn number_of(&self, name: &str) -> Option<f64> {
        self.parameters.get(name)?.number()
    }

    /// Whether it belongs to the first robot, which is the one that a run drives.
    pub fn is_on_first_robot(&self) -> bool {
        self.robot == FIRST_ROBOT
    }

    /// Whether it was asked for another robot that gave no name.
    pub fn is_on_unnamed_robot(&self) -> bool {
        self.robot == generate_robot_name(self.number)
    }

    /// The operator who recorded its current result, if they gave a name.
    pub fn get_operator(&self) -> Option<&str> {
        self.result.as_ref()?.operator.as_deref()
    }

    /// The result that an undo took back, while the trial is pending again.
    pub fn get_withdrawn_result(&self) -> Option<&RecordedResult> {
        self.corrections.last().filter(|_| self.result.is_none())
    }

    /// Whether a run has taken it on.
    pub fn is_with_runner(&self) -> bool {
        matches!(self.stage, Stage::Held | Stage::Started)
    }

    /// Whether it costs budget.
    pub(crate) fn is_charged(&self) -> bool {
        matches!(self.origin, Origin::Tuner | Origin::Person) && !self.is_void()
    }

    /// All that was said of it, oldest first.
    pub(crate) fn said(&self) -> impl Iterator<Item = &RecordedResult> + Clone {
        self.corrections.iter().chain(&self.result)
    }
}

/// A flat record with the same keys for every trial; `outcome` is null while it is pending.
impl Serialize for Trial {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (outcome, nothing) = (self.outcome(), IndexMap::new());
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("trial", &self.number)?;
        map.serialize_entry("id", &self.id)?;
        map.serialize_entry("seed", &self.seed)?;
        map.serialize_entry("situation", &self.situation)?;
        map.serialize_entry("parameters", &self.parameters)?;
        map.serialize_entry("origin", self.origin.name())?;
        map.serialize_entry("robot", &self.robot)?;
        map.serialize_entry("operator", &self.get_operator())?;
        map.serialize_entry("reason", &self.reason)?;
        map.serialize_entry("asked", &self.asked)?;
        map.serialize_entry("outcome", &outcome.map(|outcome| &outcome.name))?;
        map.serialize_entry("kind", &self.ending())?;
        map.serialize_entry("unmeasured", self.unmeasured_limits())?;
        map.serialize_entry("score", &self.measured(crate::SCORE))?;
        map.serialize_entry("duration", &self.measured(crate::DURATION))?;
        map.serialize_entry("measurements", outcome.map_or(&nothing, |outcome| &outcome.measurements))?;
        map.serialize_entry("behaviors", outcome.map_or(&IndexMap::new(), |outcome| &outcome.behaviors))?;
        map.serialize_entry("note", &outcome.and_then(|outcome| outcome.note.as_ref()))?;
        map.serialize_entry("corrections", &self.corrections)?;
        map.serialize_entry("files", &self.files.as_ref().map(|folder| folder.to_string_lossy()))?;
        map.end()
    }
}
