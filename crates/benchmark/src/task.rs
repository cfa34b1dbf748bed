//! One task: a robot, what the tuner is told about it, and how a recommendation is scored.

use retrim_tune::{Ending, Observation, Problem};

use crate::loop_task::LoopScoring;
use crate::robots::Robot;

/// A trial that is no success costs this multiple of the start's cost, and no trial costs more.
const FAILURE_COST: f64 = 2.0;

/// How a run is scored at a checkpoint. Each score is in points, and higher is better.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scoring {
    /// The true success rate of the recommendation.
    Success,
    /// The reduction of the first measurement's mean, as a percentage of `start_cost`.
    CostReduction {
        /// The mean cost of the start, in the measurement's unit.
        start_cost: f64,
    },
    /// 100 if the recommendation is the start, and otherwise 0.
    KeepsStart,
    /// The success rate of the trials since the previous checkpoint.
    OnlineSuccess,
    /// 100 if a change of world is reported exactly when there was one, and otherwise 0.
    ChangeReport,
}

/// The robot's fault level over a run.
#[derive(Clone, Debug, PartialEq)]
pub enum FaultSchedule {
    /// One level per situation.
    Constant(Vec<f64>),
    /// The level rises linearly from 0.
    Ramp {
        /// The number of trials before it starts to rise.
        onset: usize,
        /// The number of trials over which it rises; 1 is a jump.
        duration: usize,
        /// The final level.
        level: f64,
    },
}

impl FaultSchedule {
    /// The level in the trial with this index, from 0.
    pub fn get_level(&self, trial_index: usize, situation: usize) -> f64 {
        match *self {
            Self::Constant(ref levels) => levels[situation],
            Self::Ramp { onset, duration, level } => {
                level * ((trial_index + 1).saturating_sub(onset) as f64 / duration as f64).min(1.0)
            }
        }
    }
}

/// A generated task.
#[derive(Clone)]
pub struct Task {
    /// The robot's kind, then the family's variant if it has any, as in `winch/counts`.
    pub kind: String,
    /// What the tuner is told.
    pub problem: Problem,
    /// The robot of the real trials.
    pub robot: Robot,
    /// A simulator, and the number of trials that may be rehearsed in it.
    pub simulator: Option<(Robot, usize)>,
    /// The fault level of each trial.
    pub faults: FaultSchedule,
    /// How the run is scored.
    pub scoring: Scoring,
    /// For a task with loops, the score that replaces the cost reduction.
    pub loop_scoring: Option<LoopScoring>,
}

/// The true performance of a setting, averaged over the situations.
#[derive(Clone, Debug)]
pub struct Evaluation {
    /// The cost reduction for a task that has a cost, and otherwise the success rate, in points.
    pub score: f64,
    /// The success rate, from 0 to 1.
    pub success: f64,
    /// The mean of each measurement over the trials that report it.
    pub means: Vec<Option<f64>>,
}

/// `None` if there are no values.
pub(crate) fn compute_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    (count > 0.0).then(|| sum / count)
}

impl Task {
    /// A task of restoring success at fault level 1, with the robot's own declarations.
    pub fn new(kind: String, robot: Robot, seed: u64) -> Self {
        let problem = Problem {
            measurements: robot.measurements.clone(),
            behaviors: robot.behaviors.clone(),
            ..Problem::new(robot.space.clone(), seed)
        };
        let faults = FaultSchedule::Constant(vec![1.0]);
        Self { kind, problem, robot, simulator: None, faults, scoring: Scoring::Success, loop_scoring: None }
    }

    /// Whether the trial with this index counts among the crashes. With loops, so does any but the start that breaks a limit.
    pub fn counts_as_crash(&self, trial_index: usize, result: &Observation) -> bool {
        result.ending == Ending::Crash
            || self.loop_scoring.is_some() && trial_index > 0 && !result.succeeded()
    }

    /// Runs fresh trials of a setting, in the world of the trial with this index.
    pub fn evaluate_setting(&self, setting: &[f64], trial_index: usize) -> Evaluation {
        let sample_situation =
            |situation| self.robot.sample_trials(setting, self.faults.get_level(trial_index, situation));
        let results: Vec<Observation> = (0..self.problem.situations).flat_map(sample_situation).collect();
        let success = compute_mean(results.iter().map(|result| f64::from(result.succeeded()))).unwrap_or(0.0);
        let score = match self.scoring {
            Scoring::CostReduction { start_cost } => {
                let get_relative_cost = |result: &Observation| match result.get(0) {
                    Some(cost) if result.succeeded() => (cost / start_cost).min(FAILURE_COST),
                    _ => FAILURE_COST,
                };
                1.0 - compute_mean(results.iter().map(get_relative_cost)).unwrap_or(FAILURE_COST)
            }
            _ => success,
        };
        let score = self.loop_scoring.as_ref().map_or(score, |scoring| scoring.compute_share(setting));
        let means = (0..self.problem.measurements.len())
            .map(|index| compute_mean(results.iter().filter_map(|result| result.get(index))));
        Evaluation { score: 100.0 * score, success, means: means.collect() }
    }
}
