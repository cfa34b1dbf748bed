//! What the model believes about a recommended setting.

use serde::{Deserialize, Serialize};

use crate::{Compromise, Estimate, Finding, Interval, Setting};

/// The stopping rule's advice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// More trials are likely to help.
    #[default]
    KeepGoing,
    /// The recommendation is [certified](Certificate) to meet the target.
    TargetReached,
    /// More trials are unlikely to find much better.
    LittleToGain,
    /// Nothing in these ranges is likely to work. This never stops a run.
    NothingWorks,
    /// The method has carried out its plan.
    Finished,
}

impl Verdict {
    /// Whether a run should end here.
    pub fn stops(self) -> bool {
        matches!(self, Self::TargetReached | Self::LittleToGain | Self::Finished)
    }
}

/// How far a rehearsal or an earlier study is believed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PriorTrust {
    /// Where it came from.
    pub name: String,
    /// Its share of the belief that is acted on, from 0 to 1, given the real trials.
    pub trust: f64,
    /// The values of the varied constants that the real trials point to, if it can tell.
    pub constants: Vec<(String, Interval)>,
}

/// A change in the world, noticed under `drift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The number, from 1, of the first trial that seems to belong to the changed world.
    pub since: usize,
    /// The number of the trial after which it was noticed.
    pub noticed: usize,
    /// Whether the changed world turned out to be like an earlier one.
    pub recalled: bool,
}

/// The test of a setting that the tuner held. It rests on no model, and stays valid however often it is looked
/// at and however many settings are put to it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Certificate {
    /// The number of settings put to the test, up to and including this one.
    pub attempt: usize,
    /// The held trials that count.
    pub trials: usize,
    /// Of those, the successes.
    pub successes: usize,
    /// The success rate is above this with 95% confidence.
    pub low: f64,
    /// Whether that proves the target, with the setting's other trials not saying otherwise.
    pub certified: bool,
}

/// An end of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// The lower limit.
    Low,
    /// The upper limit.
    High,
}

/// A limit that the evidence points past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widen {
    /// The parameter's index.
    pub parameter: usize,
    /// Which of its limits.
    pub side: Side,
}

/// A value whose start may be why a behavior fails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Suspect {
    /// The parameter's index.
    pub parameter: usize,
    /// The probability that it must change.
    pub probability: f64,
    /// The end of its range that it must move toward, if that is clear.
    pub side: Option<Side>,
}

/// The best setting for one situation alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Specialist {
    /// The values, within the limits.
    pub setting: Setting,
    /// Their success rate in that situation.
    pub success: Interval,
}

/// A recommendation and the evidence for it. Rates run from 0 to 1 and average over the situations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assessment {
    /// The recommended setting, within the limits.
    pub setting: Setting,
    /// Its success rate.
    pub success: Interval,
    /// The start's success rate in the world as it is now. After a change, it is not where the robot began.
    pub start_success: Interval,
    /// The start's measured success rate before the first of the `changes`, if it was flown then.
    pub start_before: Option<Interval>,
    /// Whether the tuner is holding a setting that is expected to meet the target, rather than exploring.
    pub holding: bool,
    /// The best success rate that any setting in the ranges has.
    pub ceiling: Interval,
    /// The probability that it is better than the start by a margin that matters.
    pub chance_better: f64,
    /// By measurement, its mean there and at the start; `None` if no trial has reported it.
    pub measurements: Vec<Option<Estimate>>,
    /// With several goals, the settings that give up some of one for more of another, this one among them.
    pub trade_off: Vec<Compromise>,
    /// What the measurements show that the user should hear of.
    pub findings: Vec<Finding>,
    /// For each parameter, the probability that putting it back to its start would hurt.
    pub importance: Vec<f64>,
    /// The values that the behaviors of the trials point to, most probable first.
    pub suspects: Vec<Suspect>,
    /// Its success rate in each situation.
    pub situations: Vec<Interval>,
    /// The best setting for each situation, if there are several.
    pub specialists: Vec<Specialist>,
    /// Whether those probably do better than any one setting can.
    pub conflict: bool,
    /// The limits that are worth widening.
    pub widen: Vec<Widen>,
    /// The test of this very setting, if the tuner has held it.
    pub certificate: Option<Certificate>,
    /// Whether to go on.
    pub verdict: Verdict,
    /// The priors in use.
    pub priors: Vec<PriorTrust>,
    /// The latest changes in the world.
    pub changes: Vec<Change>,
}
