//! The evidence for a recommendation, and whether tuning may stop.

use super::proof::tagged;
use super::recommendation::Choice;
use super::utility::Policy;
use crate::model::posterior::{Normal, Prediction};
use crate::model::{Block, LANES};
use crate::statistics::normal_below;
use crate::{Assessment, Compromise, Interval, Reason, Setting, Specialist, Tag, Verdict};

/// The gain in success that counts as better than the start, and the loss that makes a parameter matter.
const SUCCESS_GAIN: f32 = 0.05;
const SUCCESS_LOSS: f32 = 0.1;
/// The same for the goals, in logarithms of ratios.
const GOAL_GAIN: f32 = 0.005;
const GOAL_LOSS: f32 = 0.03;
/// Tuning may stop when the expected gain is below these: in success, and in the logarithm of the goals.
const LITTLE_SUCCESS: f64 = 0.04;
const LITTLE_GOAL: f32 = 0.005;
/// It also waits for an interval of success this narrow.
const SETTLED_WIDTH: f64 = 0.2;
/// Below this success rate a setting is not said to work.
const MIN_WORKING_SUCCESS: f32 = 0.15;
/// A run may stop without a certificate once it has held for long enough to see this many failures at the target.
const MAX_HELD_FAILURES: f64 = 12.0;
/// In a trade-off, each goal in turn counts this many times its weight.
const TRADE_OFF_FACTORS: [f32; 2] = [3.0, 30.0];

impl Policy<'_> {
    /// The probability that `a` has a higher success rate than `b`, by `margin`.
    pub fn compare_success(&self, a: &Prediction, b: &Prediction, margin: f32) -> f64 {
        let is_higher = |block: usize| (b.outcomes[block].success + margin).below(a.outcomes[block].success);
        self.posterior.compute_mean(is_higher).clamp(0.0, 1.0).into()
    }

    /// The probability that `a` has better goals than `b`, by `margin`; 0 without goals.
    pub fn compare_goals(&self, a: &Prediction, b: &Prediction, margin: f32) -> f64 {
        let differences = self.posterior.compare_goals(a, b);
        let compute_sum = |Normal { mean, variance }: &Normal| {
            mean.zip(*variance, |mean, variance| {
                normal_below(((mean - margin) / variance.max(1e-20).sqrt()).into()) as f32
            })
            .total()
        };
        (differences.iter().map(compute_sum).sum::<f32>() / (differences.len() * LANES).max(1) as f32).into()
    }

    fn compare_settings(&self, a: &[f64], b: &[f64], success_margin: f32, goal_margin: f32) -> f64 {
        if a == b {
            return 0.0;
        }
        let (a, b) = (self.posterior.predict(a), self.posterior.predict(b));
        self.compare_success(&a, &b, success_margin).max(self.compare_goals(&a, &b, goal_margin))
    }

    /// The probability that reverting one value to its start would be clearly worse.
    pub fn compute_importance(&self, setting: &[f64], index: usize) -> f64 {
        let mut reverted = setting.to_vec();
        reverted[index] = self.problem.space.get_reference()[index];
        self.compare_settings(setting, &reverted, SUCCESS_LOSS, GOAL_LOSS)
    }

    /// The evidence for `setting`, without the parts that only a report needs.
    pub fn assess(&mut self, setting: Setting, choice: &Choice) -> Assessment {
        let (start, situation) = (self.problem.space.get_reference(), self.posterior.situation);
        let (ceilings, prediction) = (self.posterior.compute_ceilings(), self.posterior.predict(&setting));
        let situations = (0..self.problem.situations).filter(|_| self.problem.situations > 1);
        let next_trial = self.propose_after_search(&setting);
        let mut assessment = Assessment {
            success: self.posterior.estimate_success(&setting, situation),
            start_success: self.posterior.estimate_success(&start, situation),
            ceiling: self
                .posterior
                .compute_interval(|block| ceilings[block].max(prediction.outcomes[block].success)),
            chance_better: self.compare_settings(&setting, &start, SUCCESS_GAIN, GOAL_GAIN),
            measurements: Vec::new(),
            trade_off: Vec::new(),
            findings: Vec::new(),
            suspects: Vec::new(),
            importance: (0..setting.len()).map(|index| self.compute_importance(&setting, index)).collect(),
            situations: situations
                .map(|situation| self.posterior.estimate_success(&setting, Some(situation)))
                .collect(),
            verdict: Verdict::KeepGoing,
            priors: Vec::new(),
            changes: Vec::new(),
            start_before: None,
            holding: next_trial
                .as_ref()
                .is_some_and(|proposal| matches!(proposal.reason, Reason::Certify | Reason::Hold)),
            specialists: Vec::new(),
            conflict: false,
            widen: self.find_binding_limits(&setting),
            certificate: self.certificate(&setting),
            setting,
        };
        assessment.verdict = self.decide_verdict(&assessment, choice, next_trial.is_some());
        assessment
    }

    fn decide_verdict(&mut self, assessment: &Assessment, choice: &Choice, is_proving: bool) -> Verdict {
        let (success, target) = (assessment.success, self.problem.target);
        if assessment.certificate.is_some_and(|certificate| certificate.certified) {
            return Verdict::TargetReached;
        }
        if self.history.done().rev().take(1000).count() < 15 + 2 * self.posterior.layout.free() {
            return Verdict::KeepGoing;
        }
        // The assessed setting may be another method's choice, so the leader decides.
        if self.predict_success(&choice.leader).max(success.estimate as f32) < MIN_WORKING_SUCCESS {
            return Verdict::NothingWorks;
        }
        let is_settled = assessment.ceiling.estimate - success.estimate < LITTLE_SUCCESS
            && success.high - success.low < SETTLED_WIDTH;
        let is_finished = if self.problem.has_goal() {
            let next = self.maximize_acquisition(&choice.leader);
            let improvement = self
                .compute_improvement(&self.posterior.predict(&next), &self.posterior.predict(&choice.leader));
            (is_settled || success.low >= target)
                && !self.posterior.goals.is_empty()
                && improvement < LITTLE_GOAL
        } else {
            let held_count = tagged(self.history, Tag::HELD, self.posterior.situation).count() as f64;
            is_settled && !(is_proving && held_count < MAX_HELD_FAILURES / (1.0 - target).min(0.2))
        };
        if is_finished { Verdict::LittleToGain } else { Verdict::KeepGoing }
    }

    /// With several goals, `recommended` and the recommendations when each goal in turn counts for more.
    pub fn find_pareto_points(&mut self, recommended: &Setting) -> Vec<Compromise> {
        let goals = self.posterior.goals.clone();
        if goals.len() < 2 {
            return Vec::new();
        }
        let mut settings = vec![recommended.clone()];
        for (favoured, factor) in
            (0..goals.len()).flat_map(|index| TRADE_OFF_FACTORS.map(|factor| (index, factor)))
        {
            self.posterior.goals[favoured].factor *= factor;
            self.posterior.goals.iter_mut().for_each(|goal| goal.factor /= factor.sqrt());
            settings.push(self.recommend(false).recommended);
            self.posterior.goals.clone_from(&goals);
        }
        let build_point = |setting: Setting| Compromise {
            success: self.posterior.estimate_success(&setting, self.posterior.situation),
            goals: goals
                .iter()
                .map(|goal| (goal.index, self.posterior.estimate_goal(goal, &setting)))
                .collect(),
            setting,
        };
        let get_merit = |point: &Compromise, index: usize| {
            point.goals[index].1.estimate * f64::from(goals[index].factor.signum())
        };
        let dominates = |a: &Compromise, b: &Compromise| {
            (0..goals.len()).all(|index| get_merit(a, index) >= get_merit(b, index))
        };
        let mut points: Vec<Compromise> = Vec::new();
        for point in settings.into_iter().map(build_point) {
            // The recommendation always stays, so a point that dominates it is only the same one again.
            let is_redundant = |kept: &Compromise| {
                dominates(kept, &point) || (kept.setting == *recommended && dominates(&point, kept))
            };
            if !points.iter().any(is_redundant) {
                points.retain(|kept| !dominates(&point, kept));
                points.push(point);
            }
        }
        points.sort_by(|a, b| get_merit(b, 0).total_cmp(&get_merit(a, 0)));
        points
    }

    /// The recommendation for each situation alone.
    pub fn find_specialists(&mut self) -> Vec<Specialist> {
        let (assessed_situation, situation_count) = (self.posterior.situation, self.problem.situations);
        let find_specialist = |situation| {
            self.posterior.situation = Some(situation);
            let setting = self.recommend(false).recommended;
            let success: Interval = self.posterior.estimate_success(&setting, Some(situation));
            Specialist { setting, success }
        };
        let specialists = (0..situation_count).map(find_specialist).collect();
        self.posterior.situation = assessed_situation;
        specialists
    }

    /// Whether the specialists more likely than not beat every single setting, found or not.
    pub fn is_conflict(&self, recommended: &[f64], specialists: &[Specialist]) -> bool {
        let (shared, ceilings) =
            (self.posterior.predict(recommended).outcomes, self.posterior.compute_ceilings());
        let mut separate = vec![Block::ZERO; shared.len()];
        for (situation, specialist) in specialists.iter().enumerate() {
            let outcomes = self.posterior.predict_in(&specialist.setting, Some(situation)).outcomes;
            separate
                .iter_mut()
                .zip(outcomes)
                .for_each(|(sum, outcome)| *sum += outcome.success / specialists.len() as f32);
        }
        self.posterior.compute_mean(|block| {
            (shared[block].success.max(ceilings[block]) + SUCCESS_LOSS).below(separate[block])
        }) >= 0.5
    }
}
