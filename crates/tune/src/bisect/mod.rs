//! Finds the changes between a good and a bad version that break a robot, by noisy adaptive group testing.
//!
//! The start is the bad version. Each trial reverts some changes to their good values.

mod acquisition;
mod hypothesis;
mod posterior;

use retrim_math::Random;
use serde::Serialize;

use crate::auto::Scope;
use crate::{
    Assessment, History, Interval, MAX_PARAMETERS, Problem, Proposal, Reason, Setting, Trial, Tuner,
};
use hypothesis::{ChangeSet, Extent, Hypothesis, get_full_set, iter_indices, list_explanations};
use posterior::{GroupTest, Posterior, WeightedHypothesis};

/// The posterior probability at which the search ends.
const CONFIDENCE: f64 = 0.99;
/// The same for a good version that fails too, which is slow to tell from a flaky one and changes no file.
const GOOD_FAILS_CONFIDENCE: f64 = 0.95;
/// Older results are ignored, which keeps the likelihoods within the range of `f64`.
const MAX_RESULTS: usize = 500;

/// What a study says about the good version.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BisectSettings {
    /// For each parameter in order, its code in the good version; `None` leaves it at its start.
    pub good: Vec<Option<f64>>,
    /// The locations of the differences that are not values, which no trial reverts.
    pub other_differences: Vec<String>,
}

/// The kind of a regression's cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// One change breaks the robot.
    Single,
    /// Each of several changes breaks it.
    Independent,
    /// Two changes break it only together.
    Interaction,
    /// The good values work, but more changes break it than the search can separate.
    Unresolved,
    /// It fails with the good values too.
    GoodFails,
    /// It works with the bad values too.
    BadWorks,
}

/// The most probable explanation of the trials.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    /// Its kind.
    pub cause: Cause,
    /// The indices of the parameters that it blames.
    pub culprits: Vec<usize>,
    /// Its posterior probability.
    pub probability: f64,
    /// Whether that is high enough to stop, and the latest trials of the decisive setting agree with it.
    pub is_conclusive: bool,
    /// The start with the smallest revert.
    pub setting: Setting,
}

/// The tuner.
pub struct Bisector {
    problem: Problem,
    /// The parameter index and the good code of each change.
    changes: Vec<(usize, f64)>,
    priors: Vec<(Hypothesis, Extent, f64)>,
    /// The tests that `posterior` was computed from.
    tests: Vec<GroupTest>,
    posterior: Posterior,
}

impl Bisector {
    /// A search among the parameters whose good code differs from their start.
    pub fn new(problem: Problem, settings: &BisectSettings) -> Self {
        let pairs = problem.space.parameters.iter().zip(&settings.good).enumerate().take(MAX_PARAMETERS);
        let changes: Vec<_> = pairs
            .filter_map(|(index, (parameter, good))| {
                Some((index, good.filter(|&good| good != parameter.start && !parameter.is_fixed())?))
            })
            .collect();
        let priors = list_explanations(changes.len(), problem.situations);
        Self { posterior: Posterior::new(&priors, &[]), tests: Vec::new(), problem, changes, priors }
    }

    /// The most probable explanation of the results in `history`.
    pub fn diagnose(&mut self, history: &History) -> Diagnosis {
        self.update_posterior(history);
        let (revert, entry) = self.posterior.find_best_revert();
        let has_result = !self.tests.is_empty();
        let culprits = if has_result { entry.hypothesis.get_culprits() } else { 0 };
        Diagnosis {
            cause: match entry.hypothesis {
                Hypothesis::GoodFails => Cause::GoodFails,
                Hypothesis::BadWorks => Cause::BadWorks,
                Hypothesis::Independent(set) if set.is_power_of_two() => Cause::Single,
                Hypothesis::Independent(_) => Cause::Independent,
                Hypothesis::Interaction(_) => Cause::Interaction,
                Hypothesis::Unresolved(_) => Cause::Unresolved,
            },
            culprits: iter_indices(culprits).map(|index| self.changes[index].0).collect(),
            probability: entry.probability,
            is_conclusive: is_confident(&entry)
                && self.find_missing_confirmation(revert, entry.hypothesis).is_none(),
            setting: self.build_setting(if has_result { self.extend_to_allowed(revert) } else { 0 }),
        }
    }

    /// The evidence for the smallest revert, or for the setting that `scope` selects.
    pub fn assess(&mut self, history: &History, scope: Scope) -> Assessment {
        let recommended = self.diagnose(history).setting;
        let setting = match scope {
            Scope::Only(setting) => setting,
            Scope::Tried => self.select_tried_setting(recommended),
            Scope::Anywhere => recommended,
        };
        let (reverted, posterior) = (self.round_to_revert(&setting), &self.posterior);
        let mut importance = vec![0.0; setting.len()];
        for entry in &posterior.hypotheses {
            for index in iter_indices(entry.hypothesis.get_culprits()) {
                let probability = &mut importance[self.changes[index].0];
                *probability = f64::min(*probability + entry.probability, 1.0);
            }
        }
        Assessment {
            success: self.estimate_success(reverted),
            start_success: self.estimate_success(0),
            ceiling: self.estimate_success(get_full_set(self.changes.len())),
            chance_better: posterior.sum_probability(|hypothesis| {
                let is_fixed_by = hypothesis.build_predicate();
                is_fixed_by(reverted) && !is_fixed_by(0)
            }),
            importance,
            setting,
            ..Assessment::default()
        }
    }

    /// The success rate of each setting. A value between the two versions counts as the nearer one.
    pub fn predict(&mut self, history: &History, settings: &[Setting]) -> Vec<Interval> {
        self.update_posterior(history);
        settings.iter().map(|setting| self.estimate_success(self.round_to_revert(setting))).collect()
    }

    fn estimate_success(&self, reverted: ChangeSet) -> Interval {
        Interval::of_samples(self.posterior.predict_rate(reverted, 0..self.problem.situations.max(1)))
    }

    /// `recommended` if it was run, or else the smallest revert that succeeded and includes it, or else the start.
    fn select_tried_setting(&self, recommended: Setting) -> Setting {
        let required = self.round_to_revert(&recommended);
        let candidates = self.tests.iter().filter(|&&GroupTest { reverted, succeeded, .. }| {
            reverted == required || (succeeded && reverted & required == required)
        });
        self.build_setting(
            candidates.map(|test| test.reverted).min_by_key(|set| set.count_ones()).unwrap_or(0),
        )
    }

    /// A trial with a value from neither version tests no hypothesis, and is left out.
    fn update_posterior(&mut self, history: &History) {
        let results = history.done().rev().filter_map(|(trial, result)| {
            let reverted = self.round_to_revert(&trial.setting);
            let test =
                GroupTest { reverted, situation: self.get_situation(trial), succeeded: result.succeeded() };
            (self.build_setting(reverted) == trial.setting).then_some(test)
        });
        let mut tests: Vec<GroupTest> = results.take(MAX_RESULTS).collect();
        tests.reverse();
        if tests != self.tests {
            (self.posterior, self.tests) = (Posterior::new(&self.priors, &tests), tests);
        }
    }

    /// With at most one situation, every trial counts for it.
    fn get_situation(&self, trial: &Trial) -> usize {
        if self.problem.situations > 1 { trial.situation } else { 0 }
    }

    /// The revert that shows `hypothesis` directly.
    fn get_decisive_revert(&self, revert: ChangeSet, hypothesis: Hypothesis) -> ChangeSet {
        let is_good_failing = hypothesis == Hypothesis::GoodFails;
        self.extend_to_allowed(if is_good_failing { get_full_set(self.changes.len()) } else { revert })
    }

    /// A situation in which the decisive revert must still be run. Its latest trial in every situation must be a success,
    /// or for a failing good version, its latest trial a failure.
    fn find_missing_confirmation(&self, revert: ChangeSet, hypothesis: Hypothesis) -> Option<usize> {
        let decisive = self.get_decisive_revert(revert, hypothesis);
        let latest_first = self.tests.iter().rev();
        let own_tests = latest_first.clone().filter(|test| test.reverted == decisive);
        let situation_count = self.problem.situations.max(1);
        if hypothesis == Hypothesis::GoodFails {
            let mut failures =
                latest_first.filter(|test| !test.succeeded && test.situation < situation_count);
            let is_confirmed = own_tests.clone().next().is_some_and(|test| !test.succeeded);
            return (!is_confirmed).then(|| failures.next().map_or(0, |test| test.situation));
        }
        (0..situation_count).find(|&situation| {
            own_tests.clone().find(|test| test.situation == situation).is_none_or(|test| !test.succeeded)
        })
    }

    /// The next trial and the index of its situation, which is chosen too unless `situation` gives it.
    pub fn propose_in(&mut self, history: &History, situation: Option<usize>) -> (Proposal, usize) {
        self.update_posterior(history);
        let mut random = Random::stream(self.problem.seed, history.counted() as u64);
        // Each pending trial gets a sampled outcome, so that parallel robots get different trials.
        let mut tests = self.tests.clone();
        for trial in history.pending().take(MAX_PARAMETERS).map(|index| &history.trials()[index]) {
            let (reverted, situation) = (self.round_to_revert(&trial.setting), self.get_situation(trial));
            let rate = Interval::of_samples(self.posterior.predict_rate(reverted, situation..situation + 1));
            tests.push(GroupTest { reverted, situation, succeeded: random.chance(rate.estimate) });
        }
        let with_pending = (tests.len() > self.tests.len()).then(|| Posterior::new(&self.priors, &tests));
        let posterior = with_pending.as_ref().unwrap_or(&self.posterior);
        let (revert, entry) = posterior.find_best_revert();
        let (is_confirmation, change_count) = (is_confident(&entry), self.changes.len());
        let (situation_count, turn) = (self.problem.situations.max(1), history.turn(self.problem.situations));
        let (reverted, situation) = if is_confirmation {
            let situation = situation.or_else(|| self.find_missing_confirmation(revert, entry.hypothesis));
            (self.get_decisive_revert(revert, entry.hypothesis), situation.unwrap_or(turn))
        } else {
            let candidates = situation.map_or(turn..turn + situation_count, |index| index..index + 1);
            let search_situation = |index: usize| {
                let (situation, is_allowed) = (index % situation_count, |reverted| self.is_allowed(reverted));
                let (reverted, information) = acquisition::maximize_information(
                    posterior,
                    change_count,
                    situation,
                    revert,
                    is_allowed,
                    &mut random,
                );
                ((reverted, situation), information)
            };
            let best = candidates.map(search_situation).max_by(|a, b| a.1.total_cmp(&b.1));
            best.map_or((revert, turn), |(trial, _)| trial)
        };
        let reason =
            Reason::Bisect { reverted_count: reverted.count_ones() as usize, change_count, is_confirmation };
        (Proposal { reason, ..self.build_setting(reverted).into() }, situation)
    }

    fn is_allowed(&self, reverted: ChangeSet) -> bool {
        self.problem.space.constraints.is_empty() || self.problem.space.allows(&self.build_setting(reverted))
    }

    /// The first that meets the constraints of: `reverted`, it with one more change, all changes, and none.
    fn extend_to_allowed(&self, reverted: ChangeSet) -> ChangeSet {
        let extended = (0..self.changes.len()).map(|index| reverted | 1 << index);
        let mut candidates = [reverted].into_iter().chain(extended).chain([get_full_set(self.changes.len())]);
        candidates.find(|&candidate| self.is_allowed(candidate)).unwrap_or(0)
    }

    fn build_setting(&self, reverted: ChangeSet) -> Setting {
        let mut setting = self.problem.space.start();
        iter_indices(reverted).for_each(|index| setting[self.changes[index].0] = self.changes[index].1);
        setting
    }

    fn round_to_revert(&self, setting: &[f64]) -> ChangeSet {
        self.changes.iter().enumerate().fold(0, |reverted, (index, &(parameter_index, good))| {
            let (code, start) =
                (setting[parameter_index], self.problem.space.parameters[parameter_index].start);
            reverted | ChangeSet::from((code - good).abs() < (code - start).abs()) << index
        })
    }
}

fn is_confident(entry: &WeightedHypothesis) -> bool {
    entry.probability
        >= if entry.hypothesis == Hypothesis::GoodFails { GOOD_FAILS_CONFIDENCE } else { CONFIDENCE }
}

impl Tuner for Bisector {
    fn propose(&mut self, history: &History) -> Proposal {
        self.propose_in(history, Some(history.turn(self.problem.situations))).0
    }

    fn recommend(&mut self, history: &History) -> Option<Setting> {
        Some(self.diagnose(history).setting)
    }

    fn is_finished(&mut self, history: &History) -> bool {
        self.diagnose(history).is_conclusive
    }
}
