//! The phases of a study: search until a setting works, simplify it, and certify it.

use super::proof::tagged;
use super::recommendation::Choice;
use super::utility::Policy;
use crate::{Observation, Proposal, Reason, Setting, State, Tag, Trial};

/// A study simplifies in at most this many more trials than it has parameters.
const SPARE_TRIALS: usize = 4;
/// A simplifying trial reverts as many values as leave it this share of the recommendation's success.
const REVERT_SHARE: f32 = 0.6;
/// A value that matters with this probability is not reverted.
const SETTLED_IMPORTANCE: f64 = 0.85;
/// The start is replicated only after this many trials, so that the shortest studies spend all of theirs on the search.
const TRIALS_BEFORE_REPLICATE: usize = 4;

impl Policy<'_> {
    /// Whether each trial of a setting succeeded, by situation in which settings are judged.
    fn list_results(&self, setting: &Setting) -> Vec<Vec<bool>> {
        let select_results = |situation| {
            let own = self
                .history
                .done()
                .filter(|(trial, _)| trial.setting == *setting && trial.situation == situation);
            own.map(|(_, result)| result.succeeded()).collect()
        };
        self.posterior
            .situation
            .map_or(0..self.problem.situations, |index| index..index + 1)
            .map(select_results)
            .collect()
    }

    /// The setting that the study has committed to, which is then the recommendation's first incumbent. Under
    /// `drift` it is the latest success. Otherwise it is being certified, or it is a simplification that worked.
    pub fn find_committed_setting(&self) -> Option<Setting> {
        let situation = self.posterior.situation;
        let results = self
            .history
            .done()
            .rev()
            .filter(|(trial, _)| situation.is_none_or(|index| index == trial.situation));
        let is_commitment = |tag: Option<Tag>, succeeded: bool| match tag {
            _ if self.problem.drift => succeeded,
            Some(Tag::HELD) => self.may_prove(),
            Some(Tag::PUT_BACK) => self.may_prove() && succeeded,
            _ => false,
        };
        let (trial, _) =
            results.take(2000).find(|(trial, result)| is_commitment(trial.tag, result.succeeded()))?;
        let (setting, target) = (&trial.setting, self.problem.target as f32);
        let has_never_failed = || {
            self.list_results(setting).iter().all(|results| !results.is_empty() && !results.contains(&false))
        };
        let stands = self.problem.drift
            || has_never_failed()
            || self.predict_success(setting) >= target
            || self.is_certified(setting);
        (stands && self.search.is_allowed(setting)).then(|| setting.clone())
    }

    /// `setting` with as many of its doubtful changes reverted as leave it a fair probability of success.
    fn propose_ablation(&self, setting: &Setting) -> Option<Setting> {
        let spent = tagged(self.history, Tag::PUT_BACK, self.posterior.situation).count();
        if spent >= (SPARE_TRIALS + self.posterior.layout.free()) * self.problem.repeats as usize {
            return None;
        }
        let (start, success) = (self.problem.space.start(), self.predict_success(setting));
        let revert = |setting: &Setting, index: usize| {
            let mut reverted = setting.clone();
            reverted[index] = start[index];
            reverted
        };
        let is_doubtful = |&index: &usize| {
            setting[index] != start[index] && self.compute_importance(setting, index) < SETTLED_IMPORTANCE
        };
        let mut doubtful: Vec<(f32, usize)> = (0..setting.len())
            .filter(is_doubtful)
            .map(|index| (self.predict_success(&revert(setting, index)), index))
            .collect();
        doubtful.sort_by(|a, b| b.0.total_cmp(&a.0));
        // A setting that has only failed in some situation, as the start mostly has, is not worth another failure.
        let has_only_failed = |setting: &Setting| {
            self.list_results(setting).iter().any(|results| !results.is_empty() && !results.contains(&true))
        };
        doubtful.into_iter().fold(None, |ablation: Option<Setting>, (_, index)| {
            let simpler = revert(ablation.as_ref().unwrap_or(setting), index);
            let is_fair = ablation.is_none() || self.predict_success(&simpler) >= REVERT_SHARE * success;
            if is_fair && self.search.is_allowed(&simpler) && !has_only_failed(&simpler) {
                Some(simpler)
            } else {
                ablation
            }
        })
    }

    /// The next trial if the search is over: one that simplifies or certifies the recommendation, or under `drift`
    /// the recommendation itself.
    pub fn propose_after_search(&self, recommended: &Setting) -> Option<Proposal> {
        let (success, target) = (self.predict_success(recommended), self.problem.target as f32);
        let propose = |setting, tag, reason| Some(Proposal { tag, reason, ..Proposal::from(setting) });
        if self.problem.drift && self.posterior.goals.is_empty() && success >= target {
            return propose(recommended.clone(), None, Reason::Hold);
        }
        let situation = self.posterior.situation;
        // Another robot may be trying a simpler setting, which would then be the one to certify.
        let is_awaiting =
            tagged(self.history, Tag::PUT_BACK, situation).any(|trial| trial.result().is_none());
        if !self.may_prove() || self.is_certified(recommended) || is_awaiting {
            return None;
        }
        let is_committed = self.find_committed_setting().as_ref() == Some(recommended);
        let is_certifying = is_committed
            && tagged(self.history, Tag::HELD, situation).any(|trial| trial.setting == *recommended);
        let has_worked = self.history.done().any(|(_, result)| result.succeeded());
        if !is_certifying
            && has_worked
            && (is_committed || success >= target)
            && let Some(simpler) = self.propose_ablation(recommended)
        {
            return propose(simpler, Some(Tag::PUT_BACK), Reason::Simplify);
        }
        if is_committed || success >= target {
            propose(recommended.clone(), Some(Tag::HELD), Reason::Certify)
        } else {
            None
        }
    }

    /// Whether the recommendation's gain in the goals rests on one value of the start, which may be noise or an outlier.
    fn needs_replicate(&self, recommended: &Setting) -> bool {
        let (start, situation_count) = (self.problem.space.start(), self.problem.situations);
        let situation = self.posterior.situation.unwrap_or(self.history.turn(situation_count));
        let is_start = |trial: &&Trial| {
            trial.setting == start && trial.situation == situation && trial.state != State::Void
        };
        let mut trials = self.history.trials().iter().filter(is_start);
        // A start that failed or broke a limit is no candidate, so its risk is not taken again.
        let is_safe = |result: &Observation| {
            result.succeeded()
                && self.problem.measurements.iter().enumerate().all(|(index, measurement)| {
                    result.get(index).is_none_or(|value| measurement.allows(value))
                })
        };
        !self.posterior.goals.is_empty()
            && *recommended != start
            && self.history.counted() >= TRIALS_BEFORE_REPLICATE
            && self.search.is_allowed(&start)
            && trials.next().and_then(Trial::result).is_some_and(is_safe)
            && trials.next().is_none()
    }

    /// The next trial of the search phase.
    pub fn propose_search(&mut self, choice: &Choice) -> Proposal {
        if self.needs_replicate(&choice.recommended) {
            return Proposal { reason: Reason::Replicate, ..self.problem.space.start().into() };
        }
        let setting = self.maximize_acquisition(&self.find_furthest_setting(&choice.leader));
        let prediction = self.posterior.predict(&setting);
        let reason = Reason::Search {
            success: self.posterior.compute_success(&prediction).into(),
            is_repeat: self.history.done().rev().take(2000).any(|(trial, _)| trial.setting == setting),
            has_goal: !self.posterior.goals.is_empty(),
        };
        Proposal { reason, ..setting.into() }
    }
}
