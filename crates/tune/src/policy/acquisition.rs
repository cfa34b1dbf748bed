//! The acquisition function, which rates a candidate x against the leading setting x*.
//!
//! ```text
//! (1) α(x) = ln(E[q(x) (U(x) - U(x*))⁺] + ε p(x)) - c P(crash) - |x - x*|² / r²
//! ```
//!
//! q is the probability that the measurements turn out to suit their aims and limits, and U the utility given that
//! they do. So feasibility counts once.

use retrim_math::fast;

use super::utility::Policy;
use crate::Setting;
use crate::model::Block;
use crate::model::layout::Point;
use crate::model::posterior::{Normal, Prediction};

/// A candidate's value falls to 0 within this distance of a pending trial, in ranges.
const PENDING_RADIUS: f32 = 0.2;
const MAX_PENDING: usize = 100;
/// ε, the worth of the trial's own success without a goal: in a steady world, and under `drift`, where every trial is work.
const EXPLOITATION: f32 = 0.02;
const DRIFT_EXPLOITATION: f32 = 0.3;
/// c, without a goal and with one.
const CRASH_PRICE: f32 = 0.35;
const GOAL_CRASH_PRICE: f32 = 5.0;
/// r, in ranges: without a goal for each trial so far, and with one in all.
const RADIUS_PER_TRIAL: f32 = 0.5;
const GOAL_RADIUS: f32 = 0.45;
/// A candidate keeps the leader's value of a parameter unless moving it adds this much to α.
const MOVE_PRICE: f32 = 0.015;
/// Small gains stay in doubt for hundreds of trials, while one trial settles a large one, as on another peak. So
/// the part of a gain in success beyond the first number counts double after the second number of trials.
const LARGE_GAIN: (f32, f32) = (0.2, 40.0);
/// The search starts from this many random steps, and then tries this many variations.
const SEED_STEPS: usize = 30;
const EFFORT: usize = 280;

/// The mean of the positive part (Jones, Schonlau and Welch 1998, eq. 15).
#[inline(always)]
fn compute_expected_improvement(Normal { mean, variance }: Normal) -> Block {
    let deviation = variance.max(1e-12).map(f32::sqrt);
    let z = (mean / deviation).map(f32::abs).min(11.0);
    // The two terms cancel below 0, so their sum is written as the density over a fitted quadratic.
    mean.max(0.0) + deviation * (z * z * -0.5).exp() * 0.398_94 / (z * z * 0.72 + z * 1.2 + 1.0)
}

impl Policy<'_> {
    /// The expectation in equation 1.
    pub fn compute_improvement(&self, prediction: &Prediction, leader: &Prediction) -> f32 {
        let goals = self.posterior.compare_goals(prediction, leader);
        let large_gain_weight = (self.history.counted() as f32 / LARGE_GAIN.1).powi(2).min(5.0);
        self.posterior.compute_mean(
            #[inline(always)]
            |block| {
                let outcome = &prediction.outcomes[block];
                let [aims, limits] = outcome.feasibility;
                let rates = [(outcome.success / (aims * limits)).min(1.0), leader.outcomes[block].success];
                let gain = self.compute_block_gain(block, rates, &goals);
                let improvement = if goals.is_empty() {
                    gain.mean.max(0.0) + (gain.mean - LARGE_GAIN.0).max(0.0) * large_gain_weight
                } else {
                    compute_expected_improvement(gain)
                };
                // A trial that misses its aims still shows the slopes, so that probability counts by its root.
                improvement * aims.map(f32::sqrt) * limits
            },
        )
    }

    /// The setting that maximises equation 1.
    pub fn maximize_acquisition(&mut self, leader: &Setting) -> Setting {
        let (layout, has_goal) = (self.posterior.layout, !self.posterior.goals.is_empty());
        let (exploitation, crash_price, radius) = if has_goal {
            (0.0, GOAL_CRASH_PRICE, GOAL_RADIUS)
        } else {
            let exploitation = if self.problem.drift { DRIFT_EXPLOITATION } else { EXPLOITATION };
            (exploitation, CRASH_PRICE, RADIUS_PER_TRIAL * self.history.counted() as f32)
        };
        let mut seeds = vec![leader.clone()];
        seeds.extend(self.list_tried_settings().into_iter().take(8));
        seeds.extend(self.posterior.sample_peaks(leader, EFFORT / 6, &mut self.search.random));
        // Moving every number at once shows slopes, which only measurements have.
        let step_count = if has_goal || !layout.aims.is_empty() { SEED_STEPS } else { 0 };
        seeds.extend((0..step_count).map(|_| self.search.sample_diagonal_step(leader)));
        let (reference, centre) = (self.posterior.predict(leader), layout.point(leader, None));
        let pending =
            self.history.pending().take(MAX_PENDING).map(|index| &self.history.trials()[index].setting);
        let pending: Vec<Point> = pending.map(|setting| layout.point(setting, None)).collect();
        // A setting that works in the trial's own situation is progress, even if it fails in another.
        let own_situation = (self.posterior.situation.is_none() && self.problem.situations > 1).then(|| {
            let situation = Some(self.history.turn(self.problem.situations));
            let tried = self
                .list_tried_settings()
                .into_iter()
                .map(|setting| self.posterior.predict_in(&setting, situation));
            let rated = tried.map(|prediction| (self.posterior.compute_success(&prediction), prediction));
            rated.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, best)| (situation, best))
        });
        let own_situation = own_situation.flatten();
        let mut search = self.search.clone();
        let compute_acquisition = |setting: &[f64]| {
            let (prediction, point) = (self.posterior.predict(setting), layout.point(setting, None));
            let value = self.compute_improvement(&prediction, &reference)
                + exploitation * self.posterior.compute_success(&prediction);
            let own_improvement = own_situation.as_ref().map_or(0.0, |(situation, best)| {
                self.compute_improvement(&self.posterior.predict_in(setting, *situation), best)
            });
            let separation = pending
                .iter()
                .map(|other| point.compute_mixed_distance(other) / PENDING_RADIUS.powi(2))
                .fold(1.0, f32::min);
            fast::ln((value + own_improvement) * separation + 1e-30)
                - crash_price * self.posterior.compute_mean(|block| prediction.outcomes[block].crash)
                - point.squared_distance(&centre) / (radius * radius)
        };
        if self.is_staged() {
            return self.maximize_along_suspects(&search, leader, compute_acquisition);
        }
        let mut setting = search.maximize(&seeds, EFFORT, compute_acquisition);
        // Fewer changes at a time are easier to make, and show which of them mattered.
        search.revert_values(&mut setting, leader, MOVE_PRICE, compute_acquisition);
        setting
    }
}
