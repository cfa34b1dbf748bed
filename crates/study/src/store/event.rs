//! The entries of the store. Their JSON is the store's format: every entry of an earlier format must still be
//! read, so a new field has a default.

use std::path::PathBuf;

use retrim_tune::{Ending, Measurement, Parameter, Tag};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::snapshot::Snapshot;
use crate::outcome::Outcome;
use crate::robot_name::{FIRST_ROBOT, generate_robot_name};
use crate::trial::{Epoch, Origin, Stage, Trial};
use crate::values::Parameters;

/// A trial as it was handed out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub id: Uuid,
    pub origin: Origin,
    pub seed: u64,
    pub situation: Option<String>,
    pub tag: Option<Tag>,
    /// What the tuner wanted, before rounding and limits.
    pub proposed: Vec<f64>,
    pub parameters: Parameters,
    /// The digests of the rehearsal and the earlier studies that the proposal drew on.
    pub priors: Vec<String>,
    /// Whether it was asked for another robot that gave no name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub apart: bool,
    /// The name of its robot, unless that is the first one or gave no name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub robot: Option<String>,
    /// The date and time beside its row, if it comes from a log that has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<String>,
    /// Why the default tuner chose it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Asked {
    /// The pending trial that this event creates.
    pub fn into_trial(self, number: usize, time: String, epoch: Epoch) -> Trial {
        let Self { id, origin, seed, situation, tag, parameters, apart, stamp, reason, .. } = self;
        let robot = self
            .robot
            .unwrap_or_else(|| if apart { generate_robot_name(number) } else { FIRST_ROBOT.into() });
        Trial {
            number,
            id,
            seed,
            situation,
            parameters,
            restated: Vec::new(),
            origin,
            robot,
            tag,
            reason,
            asked: time,
            stage: Stage::HandedOut,
            result: None,
            corrections: Vec::new(),
            dropped: false,
            files: None,
            epoch,
            amended: Vec::new(),
            screens: Vec::new(),
            stamp,
        }
    }

    /// The same trial for the robot with this name.
    pub fn assign_to(self, robot: &str) -> Self {
        Self { robot: (robot != FIRST_ROBOT).then(|| robot.into()), ..self }
    }

    /// A trial that bears no mark of a tuner.
    pub fn plain(id: Uuid, origin: Origin, seed: u64, situation: Option<String>, values: Parameters) -> Self {
        let (proposed, priors) = (Vec::new(), Vec::new());
        Self {
            id,
            origin,
            seed,
            situation,
            tag: None,
            proposed,
            parameters: values,
            priors,
            apart: false,
            robot: None,
            stamp: None,
            reason: None,
        }
    }
}

/// A set number of fresh trials of a frozen setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub id: Uuid,
    pub parameters: Parameters,
    /// The setting run in turn with it, if any.
    pub against: Option<Parameters>,
    /// Trials of each.
    pub trials: usize,
}

/// A place in a file that holds a parameter's value times `factor`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub parameter: String,
    pub file: PathBuf,
    pub at: String,
    pub factor: f64,
    /// In a bisect study, the parameter's good value and what this place holds for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub good: Option<[f64; 2]>,
}

impl Binding {
    pub fn shares_place(&self, other: &Self) -> bool {
        self.file == other.file && self.at == other.at
    }
}

/// One version of the study file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub text: String,
    pub parameters: Vec<Parameter>,
    /// Whether tuners that work in rounds must plan afresh from here.
    pub restart: bool,
    #[serde(default)]
    pub bindings: Vec<Binding>,
    /// Every outcome's name and kind. Empty in format 1, which leaves these and the bindings to the text.
    #[serde(default)]
    pub outcomes: Vec<(String, Ending)>,
    /// The measurements that have a `min` or a `max`.
    #[serde(default)]
    pub requirements: Vec<Measurement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    Created {
        study: Uuid,
        seed: u64,
    },
    Defined(Version),
    Asked(Asked),
    /// A runner holds this trial and has not set the robot going.
    Held {
        trial: Uuid,
    },
    /// The page shows it to the operator named in `screen`, and it was given to no person or program.
    Shown {
        trial: Uuid,
        #[serde(default)]
        screen: String,
    },
    /// A held or shown trial was given to a person or a program after all.
    HandedOut {
        trial: Uuid,
    },
    /// The operator dropped the last trial, which was only shown. Its number is free again.
    Dropped {
        trial: Uuid,
    },
    /// From here on the robot may have moved.
    Started {
        trial: Uuid,
    },
    /// What the robot really has or had in this trial, in the terms of the latest version.
    Restated {
        trial: Uuid,
        parameters: Parameters,
        situation: Option<String>,
        /// Whether it is another setting than was asked for, and not just the same in other words.
        differs: bool,
    },
    /// A result; a later one for the same trial is a correction. No kind means void.
    Told {
        trial: Uuid,
        #[serde(serialize_with = "crate::outcome::serialize_with_captures")]
        outcome: Outcome,
        kind: Option<Ending>,
        /// Who recorded it, if they gave a name.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        operator: Option<String>,
    },
    /// The last correction is taken back.
    Reverted {
        trial: Uuid,
    },
    /// The result is taken back, and the trial is pending again.
    Withdrawn {
        trial: Uuid,
    },
    VerificationOpened(Attempt),
    VerificationAbandoned {
        attempt: Uuid,
    },
    Files(FilesEvent),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FilesEvent {
    /// The trials from here on run with this version of the files.
    Seen(Snapshot),
    /// This setting was written out, so it is no surprise to find it in the originals.
    Applied(Parameters),
    /// These copies were written, with these digests, so they may be replaced.
    Wrote(Vec<(PathBuf, Uuid)>),
    /// The user accepted these guesses at what earlier trials ran.
    Kept(Vec<String>),
    /// The trials so far were of another robot.
    Dropped(Uuid),
    /// These trials are rows of a log: of the earlier one that `extends` belongs to, or else of a new one.
    Imported {
        file: String,
        trials: Vec<Uuid>,
        #[serde(default)]
        extends: Option<Uuid>,
    },
}

/// An event, and when it was written (RFC 3339, UTC).
pub(crate) struct Record {
    pub time: String,
    pub event: Event,
}
