//! The search and the suspects of a staged mission. Few of its many values matter, and they act separately, so a
//! search along one suspect at a time finds optima that random variations miss.

use std::collections::HashMap;

use retrim_math::Random;

use super::search::Search;
use super::utility::Policy;
use crate::{FailureLocation, Setting, Side, Suspect};

/// The number of particles whose optima say which values to move.
const PEAK_COUNT: usize = 256;
/// The most parameters that one search moves.
const MAX_COORDINATES: usize = 16;
/// The values tried along a coordinate, as shares of the distance from the start to each end of the range.
const GRID: [f64; 6] = [0.12, 0.25, 0.4, 0.55, 0.75, 1.0];
const PASS_COUNT: usize = 2;
/// A value moves only if that adds this much to the acquisition function: before the first success, and after it.
const MOVE_PRICES: [f32; 2] = [0.05, 0.15];
/// Keeping an earlier change costs this share of that, so that needless ones are dropped.
const KEPT_SHARE: f32 = 0.25;
/// A value is searched along only if it is suspected this share as much as the prime suspect.
const MIN_RELATIVE_SUSPICION: f64 = 0.04;
/// Values that no behavior has read stay at their start until this many trials have failed in one behavior.
const MAX_STALLED_TRIALS: usize = 12;
const MAX_COUNTED_FAILURES: usize = 500;
/// A setting has got as far as the best one if it has this share of its predicted success.
const PROGRESS_SHARE: f32 = 0.3;
/// A value is a suspect if its start is wrong with this probability.
const MIN_SUSPICION: f64 = 0.05;

impl Policy<'_> {
    /// Whether the trials' behaviors guide the search. Once a trial has succeeded, a goal takes over.
    pub fn is_staged(&self) -> bool {
        self.posterior.layout.stages.is_some()
            && (self.posterior.goals.is_empty() || self.history.done().all(|(_, result)| !result.succeeded()))
    }

    /// Until a trial succeeds, the first setting that got as far as any. Otherwise `leader`.
    pub fn find_furthest_setting(&self, leader: &Setting) -> Setting {
        if !self.is_staged() || self.history.done().any(|(_, result)| result.succeeded()) {
            return leader.clone();
        }
        let settings = self.list_tried_settings().into_iter();
        let rated: Vec<(f32, Setting)> =
            settings.map(|setting| (self.predict_success(&setting), setting)).collect();
        let threshold = PROGRESS_SHARE * rated.iter().map(|(success, _)| *success).fold(0.0, f32::max);
        rated
            .into_iter()
            .rfind(|(success, _)| *success >= threshold)
            .map_or_else(|| leader.clone(), |(_, setting)| setting)
    }

    /// By parameter, the probabilities that its value in `base` is too high and too low.
    fn compute_suspicions(&self, base: &[f64]) -> Vec<[f64; 2]> {
        let (mut suspicions, parameters) = (vec![[0.0; 2]; base.len()], &self.problem.space.parameters);
        for peak in self.posterior.sample_peaks(base, PEAK_COUNT, &mut Random::new(self.problem.seed)) {
            for (index, parameter) in parameters.iter().enumerate() {
                let offset = parameter.to_unit(peak[index]) - parameter.to_unit(base[index]);
                suspicions[index][usize::from(offset > 0.0)] +=
                    f64::from(offset.abs() > 1e-4) / PEAK_COUNT as f64;
            }
        }
        suspicions
    }

    /// By parameter, whether it is left out of the search since no behavior that ran reads it.
    fn list_excluded(&self) -> Vec<bool> {
        let Some(stages) = &self.posterior.layout.stages else { return Vec::new() };
        let failures = self.history.done().map(|(_, result)| result).filter(|result| !result.succeeded());
        let mut counts = HashMap::new();
        for result in failures.take(MAX_COUNTED_FAILURES) {
            *counts
                .entry(FailureLocation::find(&self.problem.behaviors, &result.behaviors).behaviors.pop())
                .or_insert(0) += 1;
        }
        let is_stalled = counts.values().any(|&count| count >= MAX_STALLED_TRIALS);
        stages.is_unread.iter().map(|&is_unread| is_unread && !is_stalled).collect()
    }

    /// The values whose start is probably wrong, most probable first; empty unless trials report behaviors.
    pub fn list_suspects(&self) -> Vec<Suspect> {
        let excluded = self.list_excluded();
        let start = if excluded.is_empty() { return Vec::new() } else { self.problem.space.start() };
        let build_suspect = |(parameter, [down, up]): (usize, [f64; 2])| Suspect {
            parameter,
            probability: (down + up).min(0.99),
            side: [(Side::Low, down), (Side::High, up)]
                .into_iter()
                .find(|(_, share)| *share >= 0.8 * (down + up))
                .map(|(side, _)| side),
        };
        let mut suspects: Vec<Suspect> =
            self.compute_suspicions(&start).into_iter().enumerate().map(build_suspect).collect();
        suspects.retain(|suspect| suspect.probability >= MIN_SUSPICION && !excluded[suspect.parameter]);
        suspects.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        suspects
    }

    /// Coordinate ascent from `base` along the suspects.
    pub fn maximize_along_suspects(
        &self,
        search: &Search,
        base: &Setting,
        measure: impl Fn(&[f64]) -> f32,
    ) -> Setting {
        let (parameters, excluded) = (&self.problem.space.parameters, self.list_excluded());
        let suspicions: Vec<f64> = self.compute_suspicions(base).iter().map(|[down, up]| down + up).collect();
        let threshold = MIN_RELATIVE_SUSPICION * suspicions.iter().copied().fold(0.0, f64::max);
        let is_candidate = |index: usize| {
            base[index] != parameters[index].start || (suspicions[index] > threshold && !excluded[index])
        };
        let mut coordinates: Vec<usize> =
            (0..base.len()).filter(|&index| is_candidate(index) && !parameters[index].is_fixed()).collect();
        coordinates.sort_by(|&a, &b| suspicions[b].total_cmp(&suspicions[a]));
        coordinates.truncate(MAX_COORDINATES);
        let has_succeeded = self.history.done().any(|(_, result)| result.succeeded());
        let move_price = MOVE_PRICES[usize::from(has_succeeded)];
        let rate_setting = |setting: Setting| {
            let changed = (0..base.len()).filter(|&index| setting[index] != parameters[index].start);
            let change_count: f32 =
                changed.map(|index| if setting[index] == base[index] { KEPT_SHARE } else { 1.0 }).sum();
            (measure(&setting) - move_price * change_count, setting)
        };
        let mut best = rate_setting(base.clone());
        for (pass, &index) in
            (0..PASS_COUNT).flat_map(|pass| coordinates.iter().map(move |index| (pass, index)))
        {
            let parameter = &parameters[index];
            let (start, current) = (parameter.to_unit(parameter.start), parameter.to_unit(best.1[index]));
            let grid =
                GRID.into_iter().flat_map(|share| [start * (1.0 - share), start + share * (1.0 - start)]);
            let is_refined = pass > 0 && best.1[index] != parameter.start;
            let neighbours =
                [-0.04, -0.015, 0.015, 0.04].into_iter().filter(|_| is_refined).map(|step| current + step);
            let units =
                grid.chain(neighbours).map(|unit| parameter.round(parameter.at_unit(unit.clamp(0.0, 1.0))));
            // Under `max_step`, values past one step all come back to it, so each allowed setting is rated once.
            let mut candidates: Vec<Setting> = Vec::new();
            for value in units
                .chain([base[index], parameter.start])
                .chain((0..parameter.levels().unwrap_or(0)).map(|level| level as f64))
            {
                let mut setting = best.1.clone();
                setting[index] = value;
                let setting = search.allowed(setting);
                if setting != best.1 && !candidates.contains(&setting) {
                    candidates.push(setting);
                }
            }
            best = candidates
                .into_iter()
                .map(rate_setting)
                .fold(best, |best, other| if other.0 > best.0 { other } else { best });
        }
        best.1
    }
}
