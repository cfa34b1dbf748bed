//! Tasks whose trials record the signals of feedback loops, and their score.
//!
//! The score is the share of the attainable reduction of log cost, at equal margins: a recommendation's feedback gains
//! are first scaled down until the loop is stable with them doubled, and the optimum obeys the same rule.

use std::sync::Arc;

use retrim_math::{Random, derive_seed};
use retrim_trace::Reducer;
use retrim_tune::{Ending, Loop, Loops, Measurement, Observation, Role, Setting, Space};

use crate::robots::Robot;
use crate::task::{Scoring, Task, compute_mean};

/// The trials from which a setting's true cost is estimated.
pub(crate) const EVALUATION_COUNT: u64 = 6;
/// Gains are scaled down by this factor, at most this often, until they have their margin.
const SHRINK_FACTOR: f64 = 0.95;
const MAX_SHRINK_COUNT: usize = 40;

/// The seed of an evaluation trial, which no study uses.
pub(crate) fn get_evaluation_seed(index: u64) -> u64 {
    derive_seed(u64::MAX, index)
}

/// What one trial recorded.
pub struct Signals {
    /// How it ended, before any limit is applied.
    pub ending: Ending,
    /// The seconds between samples.
    pub period: f64,
    /// Each signal with its name.
    pub columns: Vec<(String, Vec<f64>)>,
}

/// Runs a setting with a seed. Without a seed it is a stability probe: several times as long, with a small step or
/// the usual one at its start, and with no noise, disturbance, dry friction or backlash.
pub type LoopSimulation = dyn Fn(&[f64], Option<u64>) -> Signals + Send + Sync;

/// A robot with feedback loops.
#[derive(Clone)]
pub struct LoopRobot {
    /// Its parameters.
    pub space: Space,
    /// Its measurements, in the order of `loops.specs`. The first is a goal.
    pub measurements: Vec<Measurement>,
    /// The true loops.
    pub loops: Loops,
    /// Its physics and its controllers.
    pub simulate: Arc<LoopSimulation>,
}

impl LoopRobot {
    /// Runs a trial and reduces it as a study would: a broken limit or an unfinished step makes it no success.
    /// It captures the signals of `declared`.
    pub fn run_trial(&self, setting: &[f64], seed: u64, declared: &Loops) -> Observation {
        let Signals { ending, period, columns } = (self.simulate)(setting, Some(seed));
        let mut reducer =
            Reducer::with_captures(&self.loops.specs, &declared.list_captures()).without_series();
        let find_column =
            |name: &String| columns.iter().find(|(own, _)| own == name).map_or(&[][..], |(_, values)| values);
        let signals: Vec<&[f64]> = reducer.signals().iter().map(find_column).collect();
        for index in 0..signals[0].len() {
            signals
                .iter()
                .enumerate()
                .for_each(|(signal, values)| reducer.push(signal, period * index as f64, values[index]));
        }
        let reduced = reducer.finish();
        let measurements: Vec<Option<f64>> =
            self.measurements.iter().map(|own| reduced.value(&own.name)).collect();
        let is_kept = self
            .measurements
            .iter()
            .zip(&measurements)
            .all(|(own, value)| value.is_some_and(|value| own.allows(value)))
            && reduced.measured.iter().all(|measured| !measured.is_lower_bound);
        let ending = if ending == Ending::Success && !is_kept { Ending::Failure } else { ending };
        Observation {
            measurements,
            captures: reduced.captures.into_iter().map(Arc::new).collect(),
            ..ending.into()
        }
    }

    /// The mean logarithm of a result's goals.
    pub fn compute_log_cost(&self, result: &Observation) -> Option<f64> {
        let goals = self.measurements.iter().enumerate().filter(|(_, own)| own.goal.is_some());
        compute_mean(goals.map(|(index, _)| result.get(index).map(libm::log)).collect::<Option<Vec<_>>>()?)
    }

    fn run_evaluations(&self, setting: &[f64], count: u64) -> Vec<Observation> {
        (0..count)
            .map(|index| self.run_trial(setting, get_evaluation_seed(index), &Loops::default()))
            .collect()
    }

    /// `setting` with the P, I and D of one loop times `factor`.
    fn scale_gains(own: &Loop, setting: &[f64], factor: f64) -> Setting {
        let has_scale = own.list_parameters().any(|(role, _)| role == Role::Scale);
        let roles = if has_scale { &[Role::Scale][..] } else { &[Role::P, Role::I, Role::D] };
        let mut scaled = setting.to_vec();
        own.list_parameters()
            .filter(|(role, _)| roles.contains(role))
            .for_each(|(_, index)| scaled[index] *= factor);
        scaled
    }

    /// Whether the feedback's motion dies out in a probe with the loop's gains raised by its margin.
    pub(crate) fn has_margin(&self, own: &Loop, setting: &[f64]) -> bool {
        let Signals { ending, columns, .. } =
            (self.simulate)(&Self::scale_gains(own, setting, own.gain_margin), None);
        let feedback =
            columns.iter().find(|(name, _)| *name == own.feedback).map_or(&[][..], |(_, values)| values);
        let variations: Vec<f64> = feedback
            .chunks_exact((feedback.len() / 4).max(1))
            .map(|quarter| quarter.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum())
            .collect();
        ending != Ending::Crash
            && matches!(variations[..], [first, _, third, last] if last < 0.95 * third || last < 0.01 * first)
    }

    /// `setting` with each loop's gains scaled down until it has its margin; `None` if that does not help.
    pub fn enforce_margins(&self, setting: &[f64]) -> Option<Setting> {
        self.loops.list_cascades().concat().into_iter().rev().try_fold(setting.to_vec(), |setting, own| {
            let shrunk = std::iter::successors(Some(setting), |setting| {
                Some(Self::scale_gains(own, setting, SHRINK_FACTOR))
            });
            shrunk.take(MAX_SHRINK_COUNT).find(|setting| self.has_margin(own, setting))
        })
    }

    /// The mean log cost of a setting over fresh trials, whether or not they succeed.
    pub fn estimate_log_cost(&self, setting: &[f64]) -> Option<f64> {
        compute_mean(
            self.run_evaluations(setting, EVALUATION_COUNT)
                .iter()
                .filter_map(|result| self.compute_log_cost(result)),
        )
    }

    /// The setting with the lowest cost that has its margins and always succeeds, by differential evolution.
    pub fn find_optimum(&self, random: &mut Random) -> Setting {
        let dimension = self.space.parameters.len();
        let rate_point = |unit: Vec<f64>, count: u64| {
            let setting = self.space.at_unit(&unit);
            let has_margins = self.loops.declared.iter().all(|own| self.has_margin(own, &setting));
            let results = self.run_evaluations(&setting, if has_margins { count } else { 1 });
            let rate_result = |result: &Observation| {
                self.compute_log_cost(result).unwrap_or(50.0) + 10.0 * f64::from(!result.succeeded())
            };
            (
                compute_mean(results.iter().map(rate_result)).unwrap_or(f64::MAX)
                    + 20.0 * f64::from(!has_margins),
                unit,
            )
        };
        let size = 6 * dimension;
        let mut population: Vec<(f64, Vec<f64>)> = (0..2 * size)
            .map(|_| rate_point((0..dimension).map(|_| random.uniform()).collect(), 1))
            .collect();
        for (count, generation_count) in [(1, 7 * dimension), (EVALUATION_COUNT, 2 * dimension)] {
            population.sort_by(|a, b| a.0.total_cmp(&b.0));
            population = population.into_iter().take(size).map(|(_, unit)| rate_point(unit, count)).collect();
            for index in (0..size).cycle().take(size * generation_count) {
                let best =
                    (0..size).min_by(|&a, &b| population[a].0.total_cmp(&population[b].0)).unwrap_or(0);
                let [own, best, from, to] =
                    [index, best, random.below(size), random.below(size)].map(|index| &population[index].1);
                let [pull, factor] = [random.uniform(), random.between(0.3, 1.0)];
                let mutate = |axis: usize| {
                    own[axis]
                        + pull * (best[axis] - own[axis])
                        + factor * (to[axis] - from[axis])
                        + 0.004 * random.normal()
                };
                let candidate =
                    rate_point((0..dimension).map(mutate).map(|unit| unit.clamp(0.0, 1.0)).collect(), count);
                if candidate.0 < population[index].0 {
                    population[index] = candidate;
                }
            }
        }
        self.space.at_unit(&population.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default().1)
    }

    /// The task of tuning it from its start. The tuner is told the loops `declared`, which may be wrong or none.
    pub fn build_task(self, kind: String, declared: Vec<Loop>, best_log_cost: f64, seed: u64) -> Task {
        let start_log_cost = self.estimate_log_cost(&self.space.start()).unwrap_or(best_log_cost + 1.0);
        let (loops, simulated) = (Loops { declared, specs: self.loops.specs.clone() }, self.clone());
        let captured = loops.clone();
        let mut robot =
            Robot::batched(self.space.clone(), self.measurements.clone(), move |setting, _, seeds| {
                seeds.iter().map(|&seed| simulated.run_trial(setting, seed, &captured)).collect()
            });
        robot.evaluation_count = EVALUATION_COUNT;
        let mut task = Task::new(kind, robot, seed);
        task.problem.loops = loops;
        task.scoring = Scoring::CostReduction { start_cost: libm::exp(start_log_cost) };
        task.loop_scoring = Some(LoopScoring { robot: self, start_log_cost, best_log_cost });
        task
    }
}

/// The score of a task with loops.
#[derive(Clone)]
pub struct LoopScoring {
    robot: LoopRobot,
    start_log_cost: f64,
    best_log_cost: f64,
}

impl LoopScoring {
    /// The share of the attainable reduction, at most 1. A trial that is no success has none.
    pub fn compute_share(&self, setting: &[f64]) -> f64 {
        let compute_own = |result: &Observation| match self.robot.compute_log_cost(result) {
            Some(cost) if result.succeeded() => {
                (self.start_log_cost - cost) / (self.start_log_cost - self.best_log_cost)
            }
            _ => 0.0,
        };
        let results = self
            .robot
            .enforce_margins(setting)
            .map(|setting| self.robot.run_evaluations(&setting, EVALUATION_COUNT));
        compute_mean(results.iter().flatten().map(compute_own)).unwrap_or(0.0).clamp(-1.0, 1.0)
    }
}
