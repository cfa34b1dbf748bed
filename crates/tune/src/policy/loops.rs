//! Decisions from the loop model, while it is trusted. Both the next trial and the recommendation maximise
//!
//! ```text
//! (1) J(x) = E[g(x) - g(x*)] - κ SD[g(x) - g(x*)] - risk(x) - μ Σ ln(required / gain margin)⁺ - ν Σ (step - R)⁺²
//! ```
//!
//! g is the weighted mean of the goals' logarithms, and x* the best setting that was run. The risk is the probability
//! of breaking a limit or of failing as nearby trials did. Each gain's step counts from the nearest traced trial.

use rayon::prelude::*;
use retrim_control::LANES;
use retrim_math::Random;

use crate::model::loops::{
    Forecast, PredictedGain, Predictor, SituationModel, from_coordinate, measure_merit, to_coordinate,
};
use crate::statistics::normal_below;
use crate::{Ending, Hint, History, Limits, Loop, Problem, Proposal, Reason, Setting, Trial};

/// κ for the recommendation. For a trial it is 0.
const CAUTION: f64 = 0.7;
/// R, as the logarithm of a ratio of gains, and ν.
const FREE_STEP: f64 = 1.6;
const STEP_PRICE: f64 = 2.0;
/// μ: a shortfall of 5% in a gain margin costs as much as a doubled goal, so the margin acts as a constraint.
const MARGIN_PRICE: f64 = 15.0;
/// The gain that a challenger, or a further trial of the model's choice, must be expected to bring.
const MIN_GAIN: f64 = 0.015;
/// A failure that no limit explains casts doubt on settings within about this distance, in logarithms of gains.
const FAILURE_RADIUS: f64 = 0.35;
/// Nearby trials are weighed against this many imagined successes.
const PRIOR_SUCCESSES: f64 = 0.15;
/// Another search's proposal may have this much risk more than the best setting that was run.
const MAX_EXTRA_RISK: f64 = 0.2;
/// A probe moves a parameter by this share of its range. Up to this many parameters are probed one at a time.
const PROBE_STEP: f64 = 0.25;
const PROBE_TRIALS: usize = 4;
/// Differential evolution: the population, then the members, generations and initial spread of each stage.
const POPULATION: usize = 10;
const STAGES: [(usize, usize, f64); 2] = [(3, 10, 0.9), (LANES, 6, 0.15)];

/// The terms of equation 1 at one setting.
#[derive(Clone)]
struct Rating {
    /// By situation, then by predictor.
    forecasts: Vec<Forecast>,
    risk: f64,
    margin_shortfall: f64,
}

pub(super) struct LoopPolicy<'a> {
    problem: &'a Problem,
    history: &'a History,
    limits: Limits<'a>,
    models: Vec<&'a SituationModel>,
    /// The trials that the models rest on, oldest first.
    trials: Vec<&'a Trial>,
    /// The best setting that was run, or else the start.
    incumbent: Setting,
    incumbent_rating: Rating,
}

impl<'a> LoopPolicy<'a> {
    pub fn new(problem: &'a Problem, history: &'a History, models: Vec<&'a SituationModel>) -> Self {
        let mut indices: Vec<usize> = models.iter().flat_map(|model| model.trial_indices.clone()).collect();
        indices.sort_unstable();
        let mut policy = Self {
            limits: Limits::from_problem(problem, history),
            trials: indices.into_iter().map(|index| &history.trials()[index]).collect(),
            incumbent: problem.space.start(),
            incumbent_rating: Rating { forecasts: Vec::new(), risk: 0.0, margin_shortfall: 0.0 },
            problem,
            history,
            models,
        };
        policy.incumbent_rating = policy.rate_setting(&policy.incumbent, LANES);
        let to_beat = policy.compute_utility(&policy.incumbent_rating, 0.0) + MIN_GAIN;
        let tried = policy.trials.par_iter().filter(|trial| policy.limits.check(&trial.setting).is_ok());
        let rated = tried.map(|trial| (policy.rate_setting(&trial.setting, LANES), &trial.setting));
        let utilities: Vec<_> =
            rated.map(|(rating, setting)| (policy.compute_utility(&rating, 0.0), rating, setting)).collect();
        let is_convincing = |rating: &Rating| policy.compute_utility(rating, CAUTION) > to_beat;
        if let Some((_, rating, setting)) = utilities
            .into_iter()
            .filter(|(_, rating, _)| is_convincing(rating))
            .max_by(|a, b| a.0.total_cmp(&b.0))
        {
            (policy.incumbent, policy.incumbent_rating) = (setting.clone(), rating);
        }
        policy
    }

    fn list_predictors(&self) -> impl Iterator<Item = &'a Predictor> {
        self.models.iter().flat_map(|model| &model.predictors)
    }

    pub fn is_gain(&self, index: usize) -> bool {
        self.problem.loops.declared.iter().flat_map(Loop::list_parameters).any(|(_, own)| own == index)
    }

    /// The share of failures among the trials near a setting. Of broken limits only the setting's own count, since
    /// the predictors know where limits break.
    fn estimate_failure_rate(&self, setting: &[f64]) -> f64 {
        let (mut failures, mut total) = (0.0, PRIOR_SUCCESSES);
        for (trial, result) in self.trials.iter().filter_map(|trial| Some((trial, trial.result()?))) {
            let compute_distance = |(index, parameter): (usize, &crate::Parameter)| match self.is_gain(index)
            {
                true => {
                    to_coordinate(parameter, setting[index]) - to_coordinate(parameter, trial.setting[index])
                }
                false => 3.0 * (parameter.to_unit(setting[index]) - parameter.to_unit(trial.setting[index])),
            };
            let square: f64 = self
                .problem
                .space
                .parameters
                .iter()
                .enumerate()
                .map(|own| compute_distance(own).powi(2))
                .sum();
            let breaks_limit = self
                .problem
                .measurements
                .iter()
                .enumerate()
                .any(|(index, own)| result.get(index).is_some_and(|value| !own.allows(value)));
            let is_explained = breaks_limit && result.ending != Ending::Crash && square > 0.0;
            let weight = libm::exp(-0.5 * square / FAILURE_RADIUS.powi(2)) * f64::from(!is_explained);
            (failures, total) = (failures + weight * f64::from(!result.succeeded()), total + weight);
        }
        failures / total
    }

    fn compute_margin_shortfall(&self, setting: &[f64]) -> f64 {
        let margins = self.models.iter().flat_map(|model| model.list_gain_margins(setting));
        margins.map(|(own, margin)| libm::log(own.gain_margin / margin.max(1e-3)).max(0.0)).sum()
    }

    fn rate_setting(&self, setting: &[f64], member_count: usize) -> Rating {
        let forecasts: Vec<Forecast> =
            self.list_predictors().map(|predictor| predictor.predict(setting, member_count)).collect();
        let compute_pass = |member: usize| {
            self.list_predictors()
                .zip(&forecasts)
                .map(|(predictor, forecast)| predictor.compute_pass_probability(forecast, member))
                .product::<f64>()
        };
        let pass = (0..member_count).map(compute_pass).sum::<f64>() / member_count as f64;
        Rating {
            risk: 1.0 - pass * (1.0 - self.estimate_failure_rate(setting)),
            margin_shortfall: self.compute_margin_shortfall(setting),
            forecasts,
        }
    }

    /// The mean and the standard deviation of g(a) - g(b).
    fn compare_goals(&self, a: &Rating, b: &Rating) -> (f64, f64) {
        let total_weight =
            self.problem.goals().map(|(_, goal)| goal.weight).sum::<f64>() * self.models.len() as f64;
        let (mut differences, mut variance) = (Vec::new(), 0.0);
        for (predictor, (a, b)) in self.list_predictors().zip(a.forecasts.iter().zip(&b.forecasts)) {
            let Some(goal) = predictor.measurement.goal else { continue };
            let factor = goal.sign() * predictor.measurement.weight / total_weight;
            differences.resize(a.values.len().min(b.values.len()), 0.0);
            differences
                .iter_mut()
                .zip(a.values.iter().zip(&b.values))
                .for_each(|(sum, (a, b))| *sum += factor * (a - b));
            variance += factor * factor * predictor.compute_difference_variance(a, b);
        }
        let count = differences.len().max(1) as f64;
        let mean = differences.iter().sum::<f64>() / count;
        (mean, (variance + differences.iter().map(|own| (own - mean).powi(2)).sum::<f64>() / count).sqrt())
    }

    /// How far the limited measurements are expected to lie past their limits, which leads out of a region where
    /// every setting breaks them.
    fn compute_excess(&self, rating: &Rating) -> f64 {
        let compute_own = |(predictor, forecast): (&Predictor, &Forecast)| {
            let mean = forecast.values.iter().sum::<f64>() / forecast.values.len() as f64;
            let above = predictor.measurement.max.map_or(0.0, |max| mean - predictor.transform(max));
            above.max(predictor.measurement.min.map_or(0.0, |min| predictor.transform(min) - mean)).max(0.0)
        };
        self.list_predictors().zip(&rating.forecasts).map(compute_own).sum()
    }

    /// Equation 1 without the steps, for κ = `caution`.
    fn compute_utility(&self, rating: &Rating, caution: f64) -> f64 {
        let (mean, deviation) = self.compare_goals(rating, &self.incumbent_rating);
        let risk = rating.risk * (1.0 + rating.risk) + self.compute_excess(rating);
        mean - caution * deviation - risk - MARGIN_PRICE * rating.margin_shortfall
    }

    /// Maximises equation 1 over the gains of one cascade, by differential evolution (Storn and Price 1997).
    fn optimize_cascade(
        &self,
        base: Setting,
        loops: &[Loop],
        traced: &[usize],
        caution: f64,
        random: &mut Random,
    ) -> Setting {
        let parameters = &self.problem.space.parameters;
        let mut gains: Vec<(usize, bool)> = loops
            .iter()
            .flat_map(Loop::list_parameters)
            .map(|(role, index)| (index, role.is_feedforward()))
            .collect();
        gains.retain(|&(index, _)| !parameters[index].is_fixed());
        gains.sort_unstable();
        gains.dedup_by_key(|(index, _)| *index);
        let encode = |setting: &[f64]| -> Vec<f64> {
            gains.iter().map(|&(index, _)| to_coordinate(&parameters[index], setting[index])).collect()
        };
        let anchors: Vec<Vec<f64>> =
            traced.iter().map(|&index| encode(&self.history.trials()[index].setting)).collect();
        let evaluate = |coordinates: &[f64], member_count: usize| {
            let mut setting = base.clone();
            gains
                .iter()
                .zip(coordinates)
                .for_each(|(&(index, _), &own)| setting[index] = from_coordinate(&parameters[index], own));
            let setting = self.limits.enforce(&setting);
            let coordinates = encode(&setting);
            let compute_penalty = |anchor: &Vec<f64>| {
                let steps = gains
                    .iter()
                    .zip(coordinates.iter().zip(anchor))
                    .filter(|((_, is_feedforward), _)| !is_feedforward);
                steps.map(|(_, (own, other))| ((own - other).abs() - FREE_STEP).max(0.0).powi(2)).sum::<f64>()
            };
            let penalty = anchors.iter().map(compute_penalty).fold(f64::MAX, f64::min);
            (
                self.compute_utility(&self.rate_setting(&setting, member_count), caution)
                    - STEP_PRICE * penalty,
                coordinates,
                setting,
            )
        };
        let (mut centre, mut best) = (encode(&base), base.clone());
        for (member_count, generation_count, spread) in STAGES.into_iter().filter(|_| !gains.is_empty()) {
            let size = POPULATION.max(3 * gains.len());
            let mut points = vec![centre.clone(), encode(&base)];
            // Scaling all gains down is the usual way out of an oscillation.
            points.extend(
                [0.5, 1.3].map(|step| centre.iter().map(|own| own - own.signum() * step * spread).collect()),
            );
            points.resize_with(size, || centre.iter().map(|own| own + spread * random.normal()).collect());
            let mut population: Vec<_> =
                points.par_iter().map(|point| evaluate(point, member_count)).collect();
            for _ in 0..generation_count * gains.len().max(3) / 3 {
                population.sort_by(|a, b| b.0.total_cmp(&a.0));
                let mutate = |_| {
                    let [parent, from, to] =
                        [size / 3, size, size].map(|count| &population[random.below(count)].1);
                    let factor = random.between(0.3, 1.0);
                    (0..gains.len())
                        .map(|axis| {
                            parent[axis] + factor * (to[axis] - from[axis]) + 0.05 * spread * random.normal()
                        })
                        .collect()
                };
                let points: Vec<Vec<f64>> = (0..size).map(mutate).collect();
                population.par_extend(points.par_iter().map(|point| evaluate(point, member_count)));
                population.sort_by(|a, b| b.0.total_cmp(&a.0));
                population.truncate(size);
            }
            (_, centre, best) = population.swap_remove(0);
        }
        best
    }

    /// The setting that maximises equation 1, with its utility above the incumbent's. Only gains differ from that.
    fn optimize_gains(&self, caution: f64) -> (Setting, Rating, f64) {
        let mut random = Random::stream(self.problem.seed, self.trials.len() as u64);
        let mut setting = self.incumbent.clone();
        for (loops, traced) in self.models[0].list_traced_trials() {
            setting = self.optimize_cascade(setting, loops, &traced, caution, &mut random);
        }
        let rating = self.rate_setting(&setting, LANES);
        let gain =
            self.compute_utility(&rating, caution) - self.compute_utility(&self.incumbent_rating, caution);
        (setting, rating, gain)
    }

    /// The best setting that was run, or an untried one that beats it on a lower bound.
    pub fn recommend(&self, tried_only: bool) -> Setting {
        let untried =
            (!tried_only).then(|| self.optimize_gains(CAUTION)).filter(|(.., gain)| *gain > MIN_GAIN);
        untried.map_or_else(|| self.incumbent.clone(), |(setting, ..)| setting)
    }

    /// The trials since the goals last improved. Each doubles the gain that the model must promise.
    fn count_stalled_trials(&self) -> usize {
        let is_comparable = !self.problem.drift && !self.models.iter().any(|model| model.has_varying_input());
        let merits = self.trials.iter().map(|trial| {
            trial.result().and_then(|result| measure_merit(self.problem, result)).unwrap_or(f64::MIN)
        });
        let best = merits.enumerate().min_by(|a, b| b.1.total_cmp(&a.1)).map_or(0, |(position, _)| position);
        let incumbent = self.trials.iter().position(|trial| trial.setting == self.incumbent).unwrap_or(0);
        self.trials.len() - 1 - if is_comparable { best.max(incumbent) } else { incumbent }
    }

    /// The model's best gains, unless it expects too little of them or they are being run.
    pub fn propose_trial(&self) -> Option<Proposal> {
        let (setting, rating, gain) = self.optimize_gains(0.0);
        let threshold = MIN_GAIN * 2.0_f64.powi(self.count_stalled_trials().min(6) as i32);
        let is_pending = self.history.pending().next().is_some();
        let (goal_gain, _) = self.compare_goals(&rating, &self.incumbent_rating);
        let restores_safety =
            self.incumbent_rating.margin_shortfall > 0.0 || self.incumbent_rating.risk > 0.5;
        let is_reference = |trial: &Trial| trial.setting == self.incumbent && trial.result().is_some();
        let prediction = match self.history.trials().iter().rposition(is_reference) {
            Some(reference_index) => PredictedGain { reference_index, gain: goal_gain },
            None => PredictedGain { reference_index: 0, gain: 0.0 },
        };
        let reason = Reason::Loop { goal_ratio: libm::exp(goal_gain), restores_safety };
        (gain > threshold && !is_pending).then(|| Proposal {
            reason,
            tag: Some(prediction.to_tag()),
            ..setting.into()
        })
    }

    /// The incumbent with a parameter that is no gain moved toward its range's wider side, if one has never been
    /// varied. The model explains the trials so well that the general search would see no reason to.
    pub fn propose_probe(&self) -> Option<Proposal> {
        let (parameters, trials) = (&self.problem.space.parameters, self.history.trials());
        let is_unvaried = |&index: &usize| {
            !self.is_gain(index)
                && !parameters[index].is_fixed()
                && trials.iter().all(|trial| trial.setting[index] == self.incumbent[index])
        };
        let (unvaried, mut setting): (Vec<usize>, _) =
            ((0..parameters.len()).filter(is_unvaried).collect(), self.incumbent.clone());
        for &index in unvaried.iter().take(unvaried.len().div_ceil(PROBE_TRIALS)) {
            let (parameter, unit) = (&parameters[index], parameters[index].to_unit(setting[index]));
            let is_upward = parameter.hint.map_or(unit < 0.5, |hint| hint == Hint::Up);
            setting[index] = match parameter.levels() {
                Some(levels) => ((setting[index] as usize + 1) % levels) as f64,
                None => parameter.at_unit(unit + if is_upward { PROBE_STEP } else { -PROBE_STEP }),
            };
        }
        let setting = self.limits.enforce(&setting);
        (setting != self.incumbent).then(|| Proposal { reason: Reason::Probe, ..setting.into() })
    }

    /// Whether the model knows a stable setting. One that knows none has most likely mistaken the plant.
    pub fn has_stable_setting(&self) -> bool {
        let is_stable = |setting: &[f64]| {
            self.models
                .iter()
                .flat_map(|model| model.list_gain_margins(setting))
                .all(|(_, margin)| margin >= 1.0)
        };
        is_stable(&self.incumbent) || is_stable(&self.optimize_gains(CAUTION).0)
    }

    /// Whether the model expects no gain over `setting`, which was run, and every free parameter is one of its gains.
    pub fn is_converged(&self, setting: &[f64]) -> bool {
        let is_modelled = |index: usize| {
            let mut loops = self.models[0].list_traced_trials().flat_map(|(loops, _)| loops);
            loops.any(|own| own.list_parameters().any(|(_, own)| own == index))
        };
        setting == self.incumbent
            && self.trials.len() >= 4 * self.problem.situations
            && self
                .list_predictors()
                .all(|predictor| predictor.is_simulated && predictor.get_error_size() < 0.15)
            && self
                .problem
                .space
                .parameters
                .iter()
                .enumerate()
                .all(|(index, own)| own.is_fixed() || is_modelled(index))
            && self.incumbent_rating.risk < 0.2
            && self.optimize_gains(0.0).2 < MIN_GAIN
    }

    /// Another search's proposal, with its gains moved toward the incumbent's until it keeps the margins and limits.
    pub fn make_safe(&self, proposed: &[f64]) -> Setting {
        let parameters = &self.problem.space.parameters;
        let move_gains = |share: f64| {
            let blend = |(index, parameter): (usize, &crate::Parameter)| {
                let [from, to] =
                    [self.incumbent[index], proposed[index]].map(|value| to_coordinate(parameter, value));
                match self.is_gain(index) && share < 1.0 {
                    true if share == 0.0 => self.incumbent[index],
                    true => from_coordinate(parameter, from + share * (to - from)),
                    false => proposed[index],
                }
            };
            self.limits.enforce(&parameters.iter().enumerate().map(blend).collect::<Vec<_>>())
        };
        let is_safe = |setting: &Setting| {
            // The risk of other parameters is the other search's to judge.
            let own: Setting = (0..setting.len())
                .map(|index| if self.is_gain(index) { setting[index] } else { self.incumbent[index] })
                .collect();
            let (rating, reference) = (self.rate_setting(&own, LANES), &self.incumbent_rating);
            rating.margin_shortfall <= reference.margin_shortfall
                && rating.risk <= reference.risk + MAX_EXTRA_RISK
        };
        [1.0, 0.7, 0.45, 0.25, 0.1]
            .into_iter()
            .map(move_gains)
            .find(is_safe)
            .unwrap_or_else(|| move_gains(0.0))
    }

    /// The probability that `a` is better than `b`: by `margin` in the goals, or by keeping limits that `b` breaks.
    pub fn compare_settings(&self, a: &[f64], b: &[f64], margin: f64) -> f64 {
        if a == b {
            return 0.0;
        }
        let (a, b) = (self.rate_setting(a, LANES), self.rate_setting(b, LANES));
        let (mean, deviation) = self.compare_goals(&a, &b);
        normal_below((mean - margin) / deviation.max(1e-9)).max(b.risk * (1.0 - a.risk))
    }
}
