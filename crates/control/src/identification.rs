//! The global search for one loop's hypotheses: many starts, a search for optional features, and a bootstrap.

use rayon::prelude::*;
use retrim_math::{Random, derive_seed};

use crate::experiment::Scales;
use crate::fit::{Hypothesis, Objective, Run, Workspace};
use crate::prior::Latent::{self, *};
use crate::prior::{
    FeedforwardInput, LATENT_COUNT, RUN_COUNT, SHARED_COUNT, ZERO_LOWER_LIMIT, find_limit_latent,
    find_time_unit_latent,
};
use crate::{Gains, LANES};

/// The hypotheses that each stage keeps: the starts, those fitted to all runs, the modes, and those of them that try
/// each feature.
const START_COUNT: usize = 24;
const REFINED_COUNT: usize = 6;
const MODE_COUNT: usize = 4;
const EXTENDED_COUNT: usize = 2;
/// The most iterations of a start, a feature's try, a mode and a member of the ensemble.
const START_ITERATIONS: usize = 6;
const FEATURE_ITERATIONS: usize = 4;
const MODE_ITERATIONS: usize = 5;
const MEMBER_ITERATIONS: usize = 3;
/// A feature's try starts from the best of this many blocks of draws.
const FEATURE_BLOCKS: usize = 2;
/// The whitening of the last stages. The earlier ones use none, since it makes the cost rougher.
const MAX_CORRELATION: f32 = 0.7;
/// A mode whose cost is higher by this much for each run gets 1 / e as many members.
const TEMPERATURE: f32 = 3.0;

/// The latents that every start fits. With the reference they fill one block of lanes.
const CORE: [Latent; 15] = [
    Gain,
    Delay,
    Lag,
    Inertia,
    Stiffness,
    Bias,
    Friction,
    Filter,
    DerivativeWeight,
    UpperLimit,
    IntegratorSettled,
    IntegralScale,
    DerivativeScale,
    InitialIntegral,
    InitialOutput,
];

/// Features whose gradient vanishes while they are absent. Each lists its latents, with the range that a try draws from.
const FEATURES: [&[(Latent, f64, f64)]; 10] = [
    &[(UpperLimit, -3.0, 0.3), (ConditionalIntegration, -1.0, 1.0)],
    &[(LowerLimit, -1.1, -0.5), (IntegralLimit, -0.3, 0.3)],
    &[(FirstLoad, -2.0, 2.0), (FirstLoadTime, -1.5, 1.5)],
    &[(ModeShare, -2.0, 2.0), (ModeFrequency, -1.5, 1.5), (ModeDamping, -1.5, 0.5)],
    &[(ModeShare, 1.8, 2.0), (ModeFrequency, -1.5, 1.5), (ModeDamping, -1.5, 1.3)],
    &[(Friction, 1.0, 2.8), (Curvature, -1.0, 1.0)],
    &[(IntegralLimit, -2.0, 1.5), (ConditionalIntegration, -1.0, 1.0)],
    &[(Zero, -2.2, 2.2), (ProportionalWeight, 0.0, 2.2), (SetpointLag, 0.0, 2.2)],
    &[(SecondLoad, -2.0, 2.0), (SecondLoadTime, -1.5, 1.5)],
    &[(WaveCosine, -2.0, 2.0), (WaveSine, -2.0, 2.0), (WaveFrequency, -1.3, 1.8)],
];

/// The search for one loop.
pub(crate) struct Search<'a> {
    /// Those of this loop, and of each inside it.
    pub scales: &'a [Scales],
    /// The ensemble of each loop inside this one.
    pub inner: &'a [Vec<Hypothesis>],
    pub runs: &'a [Run],
    /// The gains of each run.
    pub gains: Vec<Gains>,
    /// Whether disturbances, and not the setpoint, cause most of the motion.
    pub is_quiet: bool,
    pub seed: u64,
}

/// The `count` best, in order, except that the second has the usual scales of I and D if the first has not. Odd scales
/// can mimic a missing feature, and would otherwise crowd out the hypotheses that lack only that feature.
fn select_diverse(hypotheses: Vec<Hypothesis>, count: usize) -> Vec<Hypothesis> {
    let mut sorted = sort_by_cost(hypotheses, usize::MAX);
    let is_usual = |own: &Hypothesis| {
        [TimeUnit, IntegralScale, DerivativeScale]
            .iter()
            .all(|&latent| own.latents[latent as usize].abs() < 1.8)
    };
    if let Some(rank @ 2..) = sorted.iter().position(is_usual) {
        sorted[1..=rank].rotate_right(1);
    }
    sorted.truncate(count);
    sorted
}

fn sort_by_cost(mut hypotheses: Vec<Hypothesis>, count: usize) -> Vec<Hypothesis> {
    hypotheses.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    hypotheses.truncate(count);
    hypotheses
}

impl<'a> Search<'a> {
    /// The objective on all runs, with the member `member` of each inner loop.
    pub fn build_objective(&self, member: usize, max_correlation: f32) -> Objective<'a> {
        Objective {
            scales: self.scales,
            inner: self.inner.iter().map(|ensemble| &ensemble[member]).collect(),
            runs: self.runs.iter().enumerate().collect(),
            max_correlation,
            centre: vec![0.0; SHARED_COUNT + RUN_COUNT * self.runs.len()],
            segment_weights: Objective::create_unit_weights(self.runs.len()),
        }
    }

    /// Whether any run depends on a latent.
    fn has_effect(&self, latent: usize) -> bool {
        let is_used = |get_gain: fn(&Gains) -> f64| self.gains.iter().any(|gains| get_gain(gains) != 0.0);
        let is_among = |latents: &[Latent]| latents.iter().any(|&own| own as usize == latent);
        match () {
            () if is_among(&[
                IntegralScale,
                IntegralLimit,
                ConditionalIntegration,
                IntegratorSettled,
                InitialIntegral,
            ]) =>
            {
                is_used(|gains| gains.i)
            }
            () if is_among(&[DerivativeScale, Filter, DerivativeWeight]) => is_used(|gains| gains.d),
            () if is_among(&[FeedforwardScale]) => is_used(|gains| {
                [gains.feedforward, gains.gravity, gains.velocity, gains.acceleration, gains.friction]
                    .iter()
                    .map(|gain| gain.abs())
                    .sum()
            }),
            () if is_among(&[CommandScale]) => !self.inner.is_empty() || self.gains[0].limit.is_some(),
            () => true,
        }
    }

    /// The first of `preferred` that have an effect and fit in one block of lanes.
    fn select_free(&self, preferred: impl IntoIterator<Item = Latent>) -> Vec<usize> {
        let mut free: Vec<usize> = Vec::new();
        for latent in preferred.into_iter().map(|latent| latent as usize) {
            if self.has_effect(latent) && !free.contains(&latent) && free.len() + 1 < LANES {
                free.push(latent);
            }
        }
        free
    }

    /// The best of a block of draws from the prior, after a few iterations. `index` selects the conventions.
    fn run_start(&self, objective: &Objective, index: usize, workspace: &mut Workspace) -> Hypothesis {
        let mut random = Random::stream(self.seed, index as u64);
        let inputs = [FeedforwardInput::Setpoint, FeedforwardInput::Rate, FeedforwardInput::Constant];
        let has_load = self.is_quiet || index % 6 == 5;
        let load = [FirstLoad, FirstLoadTime].into_iter().filter(|_| has_load);
        let unusual = load.chain([CommandScale]).chain((!self.scales[0].has_seconds).then_some(TimeUnit));
        let free = self.select_free(unusual.chain(CORE).chain([
            FeedforwardScale,
            InitialRate,
            InitialActuator,
            Curvature,
            Zero,
        ]));
        let ranges = self.runs.iter().filter_map(|run| run.command_range);
        let command_range = ranges.map(|[low, high]| (low, high)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let draw_candidate = |_| {
            let mut latents = objective.centre.clone();
            for &latent in free.iter().filter(|&&latent| latent < SHARED_COUNT) {
                // Some stacks scale I and D, so every fourth start draws those scales from the prior's tails.
                let is_scale =
                    [IntegralScale, DerivativeScale, CommandScale].iter().any(|&own| own as usize == latent);
                latents[latent] = match is_scale {
                    true if index % 4 == 3 => (random.between(1.9, 2.8) * random.normal().signum()) as f32,
                    true => 0.0,
                    false => random.normal() as f32,
                };
            }
            latents[UpperLimit as usize] = random.between(-2.6, 1.0) as f32;
            latents[LowerLimit as usize] = ZERO_LOWER_LIMIT * f32::from(index % 5 == 1);
            latents[FirstLoad as usize] =
                (random.between(1.0, 2.3) * random.normal().signum()) as f32 * f32::from(has_load);
            latents[ConditionalIntegration as usize] = random.normal() as f32;
            // A logged command is mostly in the controller's unit, and its extremes may be its limits.
            if let Some((low, high)) = command_range.filter(|_| index % 4 != 3) {
                let limit = find_limit_latent(high.max(-low));
                latents[UpperLimit as usize] = limit + (random.normal() as f32).max(0.0);
                latents[LowerLimit as usize] = ZERO_LOWER_LIMIT * f32::from(low == 0.0);
            }
            // Others sum and subtract per sample, with no factor for the period.
            if index % 8 == 2 && self.scales[0].has_seconds {
                latents[TimeUnit as usize] = find_time_unit_latent(1.0 / self.scales[0].period);
            }
            Hypothesis { latents, feedforward_input: inputs[index % inputs.len()], cost: f32::MAX }
        };
        let (_, start) = objective.select_best((0..LANES).map(draw_candidate).collect(), workspace);
        objective.minimize(start, &free, START_ITERATIONS, workspace)
    }

    /// Adds each feature in turn, and keeps those that lower the cost.
    fn add_features(
        &self,
        objective: &Objective,
        mut best: Hypothesis,
        mut random: Random,
        workspace: &mut Workspace,
    ) -> Hypothesis {
        for feature in FEATURES.into_iter().filter(|feature| self.has_effect(feature[0].0 as usize)) {
            let mut draw_candidate = |_| {
                let mut candidate = best.clone();
                for (position, &(latent, low, high)) in feature.iter().enumerate() {
                    let is_size = position == 0 && low == -high;
                    // A size is drawn from the outer half of its range, where the feature shows.
                    let value = if is_size {
                        random.between(0.5, 1.0) * high * random.normal().signum()
                    } else {
                        random.between(low, high)
                    };
                    candidate.latents[latent as usize] = value as f32;
                }
                candidate
            };
            let drawn = (0..FEATURE_BLOCKS)
                .map(|_| objective.select_best((0..LANES).map(&mut draw_candidate).collect(), workspace).1);
            let drawn = sort_by_cost(drawn.collect(), 1).swap_remove(0);
            let free = self.select_free(feature.iter().map(|&(latent, ..)| latent).chain(CORE));
            let candidate = objective.minimize(drawn, &free, FEATURE_ITERATIONS, workspace);
            if candidate.cost < best.cost {
                best = candidate;
            }
        }
        best
    }

    /// [`LANES`] hypotheses. The first is the most probable, and the others are draws from the posterior.
    pub fn sample_ensemble(&self) -> Vec<Hypothesis> {
        let (plain, whitened) = (self.build_objective(0, 0.0), self.build_objective(0, MAX_CORRELATION));
        let all: Vec<usize> = (0..LATENT_COUNT).filter(|&latent| self.has_effect(latent)).collect();
        // The first run and the last one rule out most starts.
        let mut screening = plain.clone();
        screening.runs.retain(|&(index, _)| index == 0 || index + 1 == self.runs.len());
        let starts = (0..START_COUNT)
            .into_par_iter()
            .map_init(Workspace::default, |workspace, index| self.run_start(&screening, index, workspace));
        let refined = select_diverse(starts.collect(), REFINED_COUNT)
            .into_par_iter()
            .map_init(Workspace::default, |workspace, start| {
                plain.minimize(start, &all, MODE_ITERATIONS, workspace)
            });
        let modes = select_diverse(refined.collect(), MODE_COUNT).into_par_iter().enumerate().map_init(
            Workspace::default,
            |workspace, (rank, mut mode)| {
                if rank < EXTENDED_COUNT {
                    mode =
                        self.add_features(&plain, mode, Random::stream(!self.seed, rank as u64), workspace);
                }
                whitened.minimize(mode, &all, MODE_ITERATIONS, workspace)
            },
        );
        let modes = sort_by_cost(modes.collect(), MODE_COUNT);
        let temperature = TEMPERATURE * self.runs.len() as f32;
        let weights: Vec<f64> = modes
            .iter()
            .map(|mode| libm::exp(f64::from((modes[0].cost - mode.cost) / temperature)))
            .collect();
        let draw_member = |workspace: &mut Workspace, member: usize| {
            if member == 0 {
                return modes[0].clone();
            }
            let mut remaining = (member as f64 / LANES as f64) * weights.iter().sum::<f64>();
            let rank = weights.iter().position(|weight| {
                remaining -= weight;
                remaining < 0.0
            });
            let mut random = Random::new(derive_seed(self.seed, (1 << 20) + member as u64));
            let objective = self.build_objective(member, whitened.max_correlation).perturb(&mut random);
            let start = modes[rank.unwrap_or(0)].clone();
            let start = objective.release_latents(start, workspace);
            objective.minimize(start, &all, MEMBER_ITERATIONS, workspace)
        };
        let members: Vec<Hypothesis> =
            (0..LANES).into_par_iter().map_init(Workspace::default, draw_member).collect();
        // Any first few members then represent all modes.
        (0..LANES).map(|index| members[index * 5 % LANES].clone()).collect()
    }
}
