//! What every tuner is given, and what it must answer.

use std::fmt;

use crate::{Behavior, History, Loops, Measurement, Setting, Space, Tag};

/// What is to be tuned, and to what end.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The parameters and constraints.
    pub space: Space,
    /// The numbers that trials may report. Without a goal among them, "better" means more success.
    pub measurements: Vec<Measurement>,
    /// The behaviors that trials may report.
    pub behaviors: Vec<Behavior>,
    /// The success rate that is good enough, from 0 to 1.
    pub target: f64,
    /// The seed of all the tuner's choices.
    pub seed: u64,
    /// The number of situations that trials rotate through; at least 1.
    pub situations: usize,
    /// Trials in a row of one setting; at least 1.
    pub repeats: u32,
    /// Whether the world may change.
    pub drift: bool,
    /// The feedback loops that trials record.
    pub loops: Loops,
}

impl Problem {
    /// The highest success rate in one unchanging situation, with a target of 90%.
    pub fn new(space: Space, seed: u64) -> Self {
        Self {
            space,
            measurements: Vec::new(),
            behaviors: Vec::new(),
            target: 0.9,
            seed,
            situations: 1,
            repeats: 1,
            drift: false,
            loops: Loops::default(),
        }
    }

    /// The index of the measurement with this name.
    pub fn measurement(&self, name: &str) -> Option<usize> {
        self.measurements.iter().position(|measurement| measurement.name == name)
    }

    /// The measurements that are goals, each with its index.
    pub fn goals(&self) -> impl Iterator<Item = (usize, &Measurement)> {
        self.measurements.iter().enumerate().filter(|(_, measurement)| measurement.goal.is_some())
    }

    /// Whether any measurement is a goal.
    pub fn has_goal(&self) -> bool {
        self.goals().next().is_some()
    }
}

/// Why a trial was chosen. It displays as one sentence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// The first trial runs the start.
    Start,
    /// It maximises the acquisition function.
    Search {
        /// Its predicted success rate, from 0 to 1.
        success: f64,
        /// Whether the setting has been run before.
        is_repeat: bool,
        /// Whether the search is for better goals, and not only for success.
        has_goal: bool,
    },
    /// The loop model expects most of it.
    Loop {
        /// The factor by which the goals are expected to be better than in the best trial.
        goal_ratio: f64,
        /// Whether that trial lacks the gain margin or breaks a limit.
        restores_safety: bool,
    },
    /// It runs the start again, since a gain over it rests on one value.
    Replicate,
    /// The loops' gains are near their best, and it moves other parameters for the first time.
    Probe,
    /// It reverts values of the recommendation to their start.
    Simplify,
    /// It counts toward the recommendation's certificate.
    Certify,
    /// Under `drift`, the recommendation meets the target.
    Hold,
    /// Under `drift`, it tests whether an earlier world is back.
    Recall,
    /// It reverts some changes to their good version.
    Bisect {
        /// The number of changes that it reverts.
        reverted_count: usize,
        /// The number of changes in the study.
        change_count: usize,
        /// Whether it checks the diagnosis directly.
        is_confirmation: bool,
    },
    /// The study's `repeats` asks for it.
    Repeat,
    /// It was chosen by the user, or by a method other than the default.
    External,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match *self {
            Self::Search { success, is_repeat, has_goal } => {
                let action = if is_repeat { "Repeating this setting" } else { "This setting" };
                let subject = if has_goal { "the goal" } else { "success" };
                let percent = (100.0 * success).clamp(1.0, 99.0);
                return write!(formatter, "{action} has the best prospect of improving {subject}, with a {percent:.0}% chance to succeed.");
            }
            Self::Loop { goal_ratio, restores_safety: false } if goal_ratio > 1.0 => {
                let percent = (100.0 * (1.0 - 1.0 / goal_ratio)).clamp(1.0, 99.0);
                return write!(formatter, "The loop model expects these gains to beat the best trial by {percent:.0}%, within the limits and margins.");
            }
            Self::Loop { .. } => "The loop model expects these gains to keep the limits and margins better than any trial so far.",
            Self::Bisect { reverted_count, change_count, is_confirmation } => {
                let purpose = if is_confirmation { "confirm the cause" } else { "narrow down the cause" };
                return write!(formatter, "This reverts {reverted_count} of the {change_count} changes, to {purpose}.");
            }
            Self::Probe => "This keeps the best gains, and moves values that have not been varied yet.",
            Self::Start => "The first trial runs the start, as a reference.",
            Self::Replicate => "This runs the start again, to tell a real gain from noise.",
            Self::Simplify => "This puts values back to their start, to see whether they had to change.",
            Self::Certify => "This runs the recommendation again, to prove that it meets the target.",
            Self::Hold => "This keeps the recommendation, which is expected to meet the target.",
            Self::Recall => "This setting worked in an earlier world, which may be back.",
            Self::Repeat => "This repeats the last setting, as `repeats` asks.",
            Self::External => "The default tuner did not choose this setting.",
        })
    }
}

/// What a tuner wants flown, before the limits have their say.
#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    /// The values.
    pub setting: Setting,
    /// Given back with the trial. A tuner that tags its trials with a plan of its own arranges `repeats` itself.
    pub tag: Option<Tag>,
    /// Trials with the same number here get the same seed and situation.
    pub shared_start: Option<u64>,
    /// Why it was chosen.
    pub reason: Reason,
}

impl From<Setting> for Proposal {
    fn from(setting: Setting) -> Self {
        Self { setting, tag: None, shared_start: None, reason: Reason::External }
    }
}

/// A search method. Its answers depend on the history alone; `&mut self` only lets it keep its fold, so
/// each call must be given the same [`History`], grown or not.
pub trait Tuner: Send + Sync {
    /// The next trial, given that the pending ones are being flown.
    fn propose(&mut self, history: &History) -> Proposal;

    /// The method's own best setting; `None` leaves the choice to the model of success.
    fn recommend(&mut self, _history: &History) -> Option<Setting> {
        None
    }

    /// Whether the method has carried out its whole plan.
    fn is_finished(&mut self, _history: &History) -> bool {
        false
    }
}
