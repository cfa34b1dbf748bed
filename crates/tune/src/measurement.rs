//! The numbers that trials report, what the user says they mean, and what the model learns of them.

use serde::{Deserialize, Serialize};

use crate::{Interval, Setting};

/// The most measurements that a study may have.
pub const MAX_MEASUREMENTS: usize = 64;

/// Which end of a measurement is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// The lower, the better.
    Min,
    /// The higher, the better.
    Max,
}

impl Direction {
    /// The factor that makes a higher value better.
    pub fn sign(self) -> f64 {
        match self {
            Self::Min => -1.0,
            Self::Max => 1.0,
        }
    }
}

/// A number that trials report. All values are in its own unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// Its name.
    pub name: String,
    /// Where it lies when things work, low end first; the ends may be equal. Outcomes may overrule it.
    pub aim: Option<(f64, f64)>,
    /// The indices of the parameters that mostly move it. Its values may overrule this.
    pub follows: Vec<usize>,
    /// A trial below this is no success.
    pub min: Option<f64>,
    /// A trial above this is no success.
    pub max: Option<f64>,
    /// Which end is sought, among settings that meet the target.
    pub goal: Option<Direction>,
    /// What it counts for among several goals; positive.
    pub weight: f64,
}

impl Measurement {
    /// The name of a trial's own figure of merit.
    pub const SCORE: &str = "score";
    /// The name of the seconds until a trial ended.
    pub const DURATION: &str = "duration";

    /// One of which nothing is declared.
    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { name, aim: None, follows: Vec::new(), min: None, max: None, goal: None, weight: 1.0 }
    }

    /// Whether anything is said of its meaning.
    pub fn is_declared(&self) -> bool {
        self.aim.is_some() || !self.follows.is_empty() || self.is_limited() || self.goal.is_some()
    }

    /// Whether it is the score or the duration, and nothing is declared of it. The model of the peak follows
    /// those two by itself.
    pub(crate) fn is_built_in(&self) -> bool {
        !self.is_declared() && [Self::SCORE, Self::DURATION].contains(&&*self.name)
    }

    /// The distance from `value` to the interval from `min` to `max`, in the measurement's unit.
    pub fn compute_excess(&self, value: f64) -> f64 {
        self.min.map_or(0.0, |min| min - value).max(self.max.map_or(0.0, |max| value - max)).max(0.0)
    }

    /// Whether it has a `min` or a `max`.
    pub fn is_limited(&self) -> bool {
        self.min.is_some() || self.max.is_some()
    }

    /// Whether a value meets its `min` and `max`.
    pub fn allows(&self, value: f64) -> bool {
        self.min.is_none_or(|min| value >= min) && self.max.is_none_or(|max| value <= max)
    }
}

/// What a measurement is expected to be on average, with 90% intervals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// At the recommended setting.
    pub value: Interval,
    /// At the start.
    pub start: Interval,
}

/// A setting that no other is known to beat on every goal.
#[derive(Clone, Debug, PartialEq)]
pub struct Compromise {
    /// The values, within the limits.
    pub setting: Setting,
    /// Its success rate.
    pub success: Interval,
    /// The index of each measurement that is a goal, with its mean there.
    pub goals: Vec<(usize, Interval)>,
}

/// Something in the measurements that the user should hear of. Measurements and parameters are given by index.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// A measurement is declared, and no trial has reported it.
    NeverTold {
        /// Which.
        measurement: usize,
    },
    /// Parameters were changed widely and nothing answered, as when values do not reach the robot.
    NoEffect {
        /// Which were changed.
        parameters: Vec<usize>,
        /// The measurement that `follows` them; `None` if no measurement at all answered.
        measurement: Option<usize>,
    },
    /// Under `drift`, a measurement has moved by more than the settings explain.
    Moved {
        /// Which.
        measurement: usize,
        /// The number, from 1, of the trial since which it is compared.
        since: usize,
        /// How far it has moved at the recommended setting, in its own unit.
        by: f64,
    },
}
