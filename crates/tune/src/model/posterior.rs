//! The joint posterior of outcomes and measurements: all that the policy knows of the models.
//!
//! A particle of the outcome model is paired with one Gaussian process of each measurement. Its success rate is
//! that of its peak, times the probability that each measurement falls within its window.

use std::collections::HashMap;

use retrim_math::{Lanes, Random, keep_lanes};

use super::ensemble::Ensemble;
use super::gates::{ABSENT_EDGE, Passage, Window};
use super::interface::Chances;
use super::layout::{Layout, Point};
pub(crate) use super::measurements::Normal;
use super::measurements::{Forecast, MeasurementModels, Regression};
use super::particles::interval;
use super::sampler::Sampler;
use super::{Block, LANES, width};
use crate::{History, Interval, Setting};

/// A mean over situations uses at most this many.
const MAX_SITUATIONS: usize = 8;
/// One step of a goal that is not positive counts as much as this logarithm of a ratio.
const SIGNED_GOAL_STEP: f64 = 0.4;
/// The counts of a setting's own trials are taken from this many of the latest results.
const MAX_COUNTED_RESULTS: usize = 2000;
/// A setting's true rate has a beta distribution about the model's, which is worth this many of its own trials.
const MODEL_WEIGHT: f32 = 60.0;
/// Goals are compared in logarithms of ratios, enlarged if the trials differ by less than this.
const MIN_GOAL_SPREAD: f32 = 0.15;
/// The best plausible mean of a measurement lies at most this many standard deviations from the expected one.
const PLAUSIBLE_DEVIATIONS: f32 = 1.3;

/// A measurement that has a window.
struct GatedMeasurement<'a> {
    regression: &'a Regression,
    is_limit: bool,
    /// By block of particles, on the regression's scale.
    windows: Vec<Window>,
}

/// A goal, with its factor in the weighted sum of all goals.
#[derive(Clone, Copy)]
pub(crate) struct Goal<'a> {
    pub index: usize,
    /// Positive if more is better.
    pub factor: f32,
    regression: &'a Regression,
}

/// What a block of particles predicts for a setting.
#[derive(Clone, Copy)]
pub(crate) struct OutcomeProbabilities {
    pub success: Block,
    pub crash: Block,
    /// The probabilities that the measurements' true means turn out to suit their aims, and their limits.
    pub feasibility: [Block; 2],
}

/// The prediction for one setting.
pub(crate) struct Prediction {
    /// By block of particles.
    pub outcomes: Vec<OutcomeProbabilities>,
    /// By situation, then by goal.
    goal_forecasts: Vec<Forecast>,
}

pub(crate) struct Posterior<'a> {
    pub layout: &'a Layout,
    ensemble: Ensemble<'a>,
    gated: Vec<GatedMeasurement<'a>>,
    /// The goals that have been reported.
    pub goals: Vec<Goal<'a>>,
    /// The situation that settings are judged in, or `None` for the mean over all.
    pub situation: Option<usize>,
    /// The successes and trials of each setting in each situation. It is empty under `drift`.
    counts: HashMap<(Vec<u64>, usize), (f32, f32)>,
}

fn to_bits(setting: &[f64]) -> Vec<u64> {
    setting.iter().map(|value| value.to_bits()).collect()
}

/// Pairs particles with different members of a regression's ensemble in each block.
#[inline(always)]
fn rotate_lanes(block: Block, shift: usize) -> Block {
    let mut doubled = [0.0; 2 * LANES];
    doubled[..LANES].copy_from_slice(&block.0);
    doubled[LANES..].copy_from_slice(&block.0);
    let mut rotated = Lanes([0.0; LANES]);
    rotated.0.copy_from_slice(&doubled[shift % LANES..][..LANES]);
    rotated
}

fn collect_gated<'a>(
    layout: &Layout,
    ensemble: &Ensemble,
    measurements: &MeasurementModels<'a>,
) -> Vec<GatedMeasurement<'a>> {
    let open = Window {
        low: (-ABSENT_EDGE).into(),
        high: ABSENT_EDGE.into(),
        steepness: 1e3.into(),
        severity: [Block::ZERO; 2],
    };
    let aims = layout.aims.iter().enumerate().filter_map(|(aim_index, aim)| {
        let regression = measurements.get_regression(aim.measurement)?;
        let transform = |offset: f32| match offset.abs() < 0.5 * ABSENT_EDGE {
            true => regression.scale.transform(aim.centre + aim.half_width * f64::from(offset)),
            false => offset,
        };
        let half_width = (0.5 * (transform(1.0) - transform(-1.0))).max(1e-6);
        let windows = ensemble.get_gates().map(|gates| {
            gates.map(|gates| gates.windows[aim_index]).map_or(open, |window| Window {
                low: window.low.map(transform),
                high: window.high.map(transform),
                steepness: window.steepness / half_width,
                ..window
            })
        });
        Some(GatedMeasurement { regression, is_limit: false, windows: windows.collect() })
    });
    let limits = layout.limited.iter().filter_map(|&index| {
        let (regression, measurement) =
            (measurements.get_regression(index)?, &layout.problem.measurements[index]);
        let [low, high] = [(measurement.min, open.low), (measurement.max, open.high)]
            .map(|(limit, absent)| limit.map_or(absent, |limit| regression.scale.transform(limit).into()));
        let windows = ensemble.get_gates().map(|gates| {
            gates.map_or(open, |gates| Window { low, high, severity: [gates.limit_severity; 2], ..open })
        });
        Some(GatedMeasurement { regression, is_limit: true, windows: windows.collect() })
    });
    aims.chain(limits).collect()
}

fn collect_goals<'a>(layout: &Layout, measurements: &MeasurementModels<'a>) -> Vec<Goal<'a>> {
    let total_weight: f64 = layout.problem.goals().map(|(_, goal)| goal.weight).sum();
    let goals = layout.problem.goals().filter_map(|(index, goal)| {
        let regression = measurements.get_regression(index)?;
        let step = regression.scale.get_log_ratio().unwrap_or(SIGNED_GOAL_STEP).max(1e-9);
        Some(Goal {
            index,
            factor: (goal.goal?.sign() * goal.weight / total_weight * step) as f32,
            regression,
        })
    });
    let mut goals: Vec<Goal> = goals.collect();
    let spread: f32 = goals.iter().map(|goal| goal.factor.abs()).sum();
    goals.iter_mut().for_each(|goal| goal.factor *= (MIN_GOAL_SPREAD / spread.max(1e-30)).max(1.0));
    goals
}

impl<'a> Posterior<'a> {
    pub fn new(
        layout: &'a Layout,
        ensemble: Ensemble<'a>,
        measurements: &MeasurementModels<'a>,
        history: &History,
    ) -> Self {
        measurements.fit_regressions(layout.list_modelled().collect());
        let mut counts = HashMap::new();
        for (trial, result) in
            history.done().rev().take(if layout.problem.drift { 0 } else { MAX_COUNTED_RESULTS })
        {
            let (success_count, trial_count) =
                counts.entry((to_bits(&trial.setting), trial.situation)).or_insert((0.0, 0.0));
            *success_count += f32::from(result.succeeded());
            *trial_count += 1.0;
        }
        let (gated, goals) =
            (collect_gated(layout, &ensemble, measurements), collect_goals(layout, measurements));
        Self { layout, ensemble, gated, goals, situation: None, counts }
    }

    fn list_situations(&self, situation: Option<usize>) -> std::ops::Range<usize> {
        situation.map_or(0..self.layout.problem.situations.min(MAX_SITUATIONS), |situation| {
            situation..situation + 1
        })
    }

    /// The prediction for a setting, in [`Posterior::situation`].
    pub fn predict(&self, setting: &[f64]) -> Prediction {
        self.predict_in(setting, self.situation)
    }

    pub fn predict_in(&self, setting: &[f64], situation: Option<usize>) -> Prediction {
        self.build_prediction(setting, situation, None)
    }

    /// With a `sampler`, each particle draws the measurements' true means, where it would otherwise integrate over them.
    fn build_prediction(
        &self,
        setting: &[f64],
        situation: Option<usize>,
        mut sampler: Option<&mut Sampler>,
    ) -> Prediction {
        let zero =
            OutcomeProbabilities { success: Block::ZERO, crash: Block::ZERO, feasibility: [Block::ZERO; 2] };
        let mut prediction =
            Prediction { outcomes: vec![zero; self.ensemble.weights.len()], goal_forecasts: Vec::new() };
        let situations = self.list_situations(situation);
        let (share, mut key) = (1.0 / situations.len() as f32, (to_bits(setting), 0));
        for situation in situations {
            let point = self.layout.point(setting, Some(situation));
            key.1 = situation;
            self.add_outcomes(
                &point,
                self.counts.get(&key).copied().unwrap_or_default(),
                share,
                sampler.as_deref_mut(),
                &mut prediction.outcomes,
            );
            prediction.goal_forecasts.extend(self.goals.iter().map(|goal| goal.regression.predict(&point)));
        }
        prediction
    }

    fn add_outcomes(
        &self,
        point: &Point,
        (success_count, trial_count): (f32, f32),
        share: f32,
        mut sampler: Option<&mut Sampler>,
        sums: &mut [OutcomeProbabilities],
    ) {
        let peaks = self.ensemble.predict_point(point);
        let forecasts: Vec<Forecast> =
            self.gated.iter().map(|gated| gated.regression.predict(point)).collect();
        vectorised!(width(), {
            for (block, (sum, &peak)) in sums.iter_mut().zip(&peaks).enumerate() {
                let (mut passage, mut feasibility) = (Passage::FREE, [Block::ONE; 2]);
                for (index, (gated, forecast)) in self.gated.iter().zip(&forecasts).enumerate() {
                    keep_lanes();
                    let (member, shift) =
                        (block % forecast.values.len(), block / forecast.values.len() * (2 * index + 1));
                    let (mean, variance) = (
                        rotate_lanes(forecast.values[member].mean, shift),
                        rotate_lanes(forecast.values[member].variance, shift),
                    );
                    let (mean, variance) = match &mut sampler {
                        Some(sampler) => (mean + variance.map(f32::sqrt) * sampler.normal(), Block::ZERO),
                        None => (mean, variance),
                    };
                    let (window, noise) = (
                        &gated.windows[block],
                        rotate_lanes(
                            gated.regression.compute_noise(member, forecast.values[member].mean),
                            shift,
                        ),
                    );
                    let expected = window.compute_passage(mean, variance + noise);
                    // The pass rate is approximated as either 0 or its value at the best plausible mean.
                    let reach = variance.map(f32::sqrt) * PLAUSIBLE_DEVIATIONS;
                    let best_mean =
                        mean + ((window.low + window.high) * 0.5 - mean).min(reach).max(Block::ZERO - reach);
                    let best = window.compute_passage(best_mean, noise).probability.max(expected.probability);
                    feasibility[usize::from(gated.is_limit)] *= expected.probability / best;
                    passage = passage.combine(expected);
                }
                let Chances { success, severe } =
                    if self.gated.is_empty() { peak } else { passage.apply(peak) };
                sum.success +=
                    (success * MODEL_WEIGHT + success_count) * (share / (MODEL_WEIGHT + trial_count));
                sum.crash += severe * share;
                sum.feasibility[0] += feasibility[0].max(1e-12) * share;
                sum.feasibility[1] += feasibility[1].max(1e-12) * share;
            }
        });
    }

    /// How much better the goals are at `a` than at `b`, by block of the regressions; empty without goals.
    pub fn compare_goals(&self, a: &Prediction, b: &Prediction) -> Vec<Normal> {
        let mut sums: Vec<Normal> = Vec::new();
        let share = self.goals.len() as f32 / a.goal_forecasts.len().max(1) as f32;
        for (goal, (a, b)) in self.goals.iter().cycle().zip(a.goal_forecasts.iter().zip(&b.goal_forecasts)) {
            let differences = goal.regression.compute_difference(a, b);
            sums.resize(
                sums.len().max(differences.len()),
                Normal { mean: Block::ZERO, variance: Block::ZERO },
            );
            // Situations are taken to err together, which overstates the variance.
            for (sum, difference) in sums.iter_mut().zip(differences.iter().cycle()) {
                sum.mean += difference.mean * (goal.factor * share);
                sum.variance += difference.variance * (goal.factor * goal.factor * share);
            }
        }
        sums
    }

    /// The expectation of a value that is given by block of particles.
    #[inline(always)]
    pub fn compute_mean(&self, get_value: impl Fn(usize) -> Block) -> f32 {
        self.ensemble.compute_mean(get_value)
    }

    pub fn compute_success(&self, prediction: &Prediction) -> f32 {
        self.compute_mean(|block| prediction.outcomes[block].success)
    }

    /// The highest success rate of each particle.
    pub fn compute_ceilings(&self) -> Vec<Block> {
        self.ensemble.compute_ceilings()
    }

    pub fn compute_interval(&self, get_value: impl Fn(usize) -> Block) -> Interval {
        interval(&self.ensemble.weights, get_value)
    }

    /// A setting's success rate, with its own deviation from the model in the interval.
    pub fn estimate_success(&self, setting: &[f64], situation: Option<usize>) -> Interval {
        let mut sampler = Sampler::new(Random::new(0));
        let sampled = self.build_prediction(setting, situation, Some(&mut sampler));
        let get_count =
            |situation| self.counts.get(&(to_bits(setting), situation)).map_or(0.0, |counts| counts.1);
        let weight = MODEL_WEIGHT + self.list_situations(situation).map(get_count).sum::<f32>();
        // The arcsine of the root of a beta variable is nearly normal, with a variance of 1 / (4 weight).
        let draw_rate = |outcome: &OutcomeProbabilities| {
            outcome.success.zip(sampler.normal(), |rate, deviate| {
                let angle = libm::asinf(rate.clamp(0.0, 1.0).sqrt()) + deviate * 0.5 / weight.sqrt();
                libm::sinf(angle.clamp(0.0, std::f32::consts::FRAC_PI_2)).powi(2)
            })
        };
        let rates: Vec<Block> = sampled.outcomes.iter().map(draw_rate).collect();
        let (Interval { low, high, .. }, estimate) = (
            self.compute_interval(|block| rates[block]),
            self.compute_success(&self.predict_in(setting, situation)).into(),
        );
        // The models never give 0 or 1, but a robot may.
        Interval {
            estimate,
            low: if low < 0.01 { 0.0 } else { low.min(estimate) },
            high: if high > 0.99 { 1.0 } else { high.max(estimate) },
        }
    }

    /// A measurement's mean at a setting, in its own unit.
    pub fn estimate_measurement(&self, regression: &Regression, setting: &[f64]) -> Interval {
        let points =
            self.list_situations(self.situation).map(|situation| self.layout.point(setting, Some(situation)));
        regression.estimate_mean(&points.collect::<Vec<_>>())
    }

    pub fn estimate_goal(&self, goal: &Goal, setting: &[f64]) -> Interval {
        self.estimate_measurement(goal.regression, setting)
    }

    /// The peaks of `count` particles drawn by weight, each as near to `base` as its landscape allows.
    pub fn sample_peaks(&self, base: &[f64], count: usize, random: &mut Random) -> Vec<Setting> {
        let peaks = self.ensemble.sample_peaks(&self.layout.point(base, self.situation), count, random);
        peaks.iter().map(|point| self.layout.setting(point)).collect()
    }
}
