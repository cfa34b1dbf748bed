//! Markov chain Monte Carlo over a measurement's hyperparameters, outliers and censored values. The function
//! itself is integrated out (Rasmussen and Williams 2006, algorithm 2.1).

use nalgebra::{Cholesky, DMatrix, DVector};
use retrim_math::{Lanes, Random, keep_lanes};

use super::kernel::{CONTEXT_TERMS, GpInput, JITTER, KernelPrior, NO_EFFECT_LATENT, SHARED_LATENTS};
use super::rows::subsample;
use crate::model::{Block, LANES, width};

/// The variance that is added to the noise of an outlier.
const OUTLIER_VARIANCE: f32 = 9.0;
/// The deviation of a censored value's distance past its bound.
const CENSORING_DEPTH: f32 = 1.5;
/// Most of the burn-in uses at most this many rows, which is cheaper.
const BURN_IN_ROWS: usize = 24;
/// A chain's number of steps with few rows, and the number of rows at which that has halved.
const MAX_STEPS: f32 = 5000.0;
const STEP_ROWS: f32 = 11.0;

/// How a row's value is interpreted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Exact,
    /// It is an outlier if its latent is above this threshold.
    PossibleOutlier(f32),
    /// The true value lies above it for 1, and below it for -1.
    Censored(f32),
}

/// One value of a measurement.
#[derive(Clone)]
pub(super) struct Sample {
    pub input: GpInput,
    /// On the measurement's scale.
    pub value: f32,
    /// The mean of the nearest other samples, which stands in for its own mean in its noise.
    pub local_mean: f32,
    pub reading: Reading,
}

/// One draw from the posterior.
pub(super) struct Draw {
    /// The kernel's latents, then one per sample.
    pub latents: Vec<f32>,
    /// L, of the samples' covariance L Lᵀ.
    pub factor: DMatrix<f64>,
    /// L⁻¹ (y - mean).
    pub whitened: DVector<f64>,
}

impl Sample {
    pub fn is_outlier(&self, latent: f32) -> bool {
        matches!(self.reading, Reading::PossibleOutlier(threshold) if latent > threshold)
    }
}

/// Moves a latent to the other side of a threshold, and returns the log ratio of its prior densities.
fn reflect_latent(latent: &mut f32, threshold: f32) -> f64 {
    let before = std::mem::replace(latent, 2.0 * threshold - *latent);
    0.5 * f64::from(before.powi(2) - latent.powi(2))
}

/// The marginal likelihood of some of the samples.
struct Likelihood<'a> {
    prior: &'a KernelPrior,
    /// Each with the index of its latent.
    samples: Vec<(usize, &'a Sample)>,
    /// For each block of pairs in the lower triangle, by columns: each coordinate's two terms.
    coordinate_terms: Vec<[Block; 2]>,
    context_terms: Vec<[Block; CONTEXT_TERMS]>,
    covariances: Vec<f32>,
    /// By block of samples.
    local_means: Vec<Block>,
    noises: Vec<Block>,
    shares: Vec<Block>,
    factor: DMatrix<f64>,
    whitened: DVector<f64>,
}

impl<'a> Likelihood<'a> {
    fn new(prior: &'a KernelPrior, samples: Vec<(usize, &'a Sample)>) -> Self {
        let (count, coordinate_count) = (samples.len(), prior.thresholds.len());
        let block_count = (count * (count + 1) / 2).div_ceil(LANES);
        let mut coordinate_terms = vec![[Block::ZERO; 2]; block_count * coordinate_count];
        let mut context_terms = vec![[Block::ZERO; CONTEXT_TERMS]; block_count];
        let pairs = (0..count).flat_map(|column| (column..count).map(move |row| (row, column)));
        for (pair, (row, column)) in pairs.enumerate() {
            let (a, b, block, lane) =
                (&samples[row].1.input, &samples[column].1.input, pair / LANES, pair % LANES);
            for (blocks, terms) in
                coordinate_terms[block * coordinate_count..].iter_mut().zip(a.compare_coordinates(b))
            {
                [blocks[0].0[lane], blocks[1].0[lane]] = terms;
            }
            for (block, term) in context_terms[block].iter_mut().zip(a.compare_context(b)) {
                block.0[lane] = term;
            }
        }
        let (covariances, factor) = (vec![0.0; block_count * LANES], DMatrix::zeros(count, count));
        let gather = |chunk: &[(usize, &Sample)]| {
            Lanes(std::array::from_fn(|lane| chunk.get(lane).map_or(0.0, |(_, sample)| sample.local_mean)))
        };
        let local_means: Vec<Block> = samples.chunks(LANES).map(gather).collect();
        Self {
            noises: local_means.clone(),
            local_means,
            prior,
            samples,
            coordinate_terms,
            context_terms,
            covariances,
            shares: Vec::new(),
            factor,
            whitened: DVector::zeros(count),
        }
    }

    /// The log likelihood, less a constant. It leaves the factorisation in `factor` and `whitened`.
    fn evaluate(&mut self, latents: &[f32]) -> f64 {
        let (count, coordinate_count) = (self.samples.len(), self.prior.thresholds.len());
        vectorised!(width(), {
            let kernel = self.prior.decode(
                #[inline(always)]
                |index| latents[index].into(),
                std::mem::take(&mut self.shares),
            );
            for (block, (covariances, &context)) in
                self.covariances.as_chunks_mut::<LANES>().0.iter_mut().zip(&self.context_terms).enumerate()
            {
                let (mut product, mut distance) = (Block::ZERO, Block::ZERO);
                for (&share, terms) in
                    kernel.shares.iter().zip(&self.coordinate_terms[block * coordinate_count..])
                {
                    keep_lanes();
                    product += share * terms[0];
                    distance += share * terms[1];
                }
                covariances.copy_from_slice(&kernel.combine_terms([product, distance], context).0);
            }
            for (residual, &(index, sample)) in self.whitened.iter_mut().zip(&self.samples) {
                let depth = match sample.reading {
                    Reading::Censored(side) => side * CENSORING_DEPTH * latents[index].abs(),
                    _ => 0.0,
                };
                *residual =
                    f64::from(sample.value + depth - self.prior.compute_mean(&kernel, &sample.input).0[0]);
            }
            for (noise, &mean) in self.noises.iter_mut().zip(&self.local_means) {
                *noise = kernel.compute_noise(mean);
            }
            self.shares = kernel.shares;
        });
        let mut matrix = std::mem::replace(&mut self.factor, DMatrix::zeros(0, 0));
        let mut remaining = &self.covariances[..];
        for (column, (entries, &(index, sample))) in
            matrix.as_mut_slice().chunks_exact_mut(count).zip(&self.samples).enumerate()
        {
            let covariances;
            (covariances, remaining) = remaining.split_at(count - column);
            entries[column..]
                .iter_mut()
                .zip(covariances)
                .for_each(|(entry, &covariance)| *entry = covariance.into());
            let noise = self.noises[column / LANES].0[column % LANES];
            let outlier_variance = OUTLIER_VARIANCE * f32::from(sample.is_outlier(latents[index]));
            entries[column] += f64::from(JITTER * covariances[0] + noise + outlier_variance);
        }
        let Some(cholesky) = Cholesky::new(matrix) else {
            self.factor = DMatrix::identity(count, count);
            return f64::MIN;
        };
        self.factor = cholesky.unpack_dirty();
        self.factor.solve_lower_triangular_unchecked_mut(&mut self.whitened);
        // The diagonal lies within 1e-3 and 1e3, so its product does not overflow.
        let determinant: f64 = (0..count).map(|index| self.factor[(index, index)]).product();
        let squares: f64 = self.whitened.iter().map(|value| value * value).sum();
        (-0.5 * squares - libm::log(determinant.clamp(1e-300, 1e300))).max(f64::MIN)
            + self.prior.compute_log_prior_ratio(latents)
    }

    /// Makes Metropolis steps. The likelihood's exponent rises from `first_exponent` to 1.
    fn run_chain(
        &mut self,
        latents: &mut [f32],
        step_count: usize,
        first_exponent: f64,
        random: &mut Random,
    ) {
        let (mut current, mut proposal) = (self.evaluate(latents), latents.to_vec());
        let uncertain = self.samples.iter().filter(|(_, sample)| sample.reading != Reading::Exact);
        let (uncertain, coordinate_count): (Vec<_>, _) =
            (uncertain.copied().collect(), self.prior.thresholds.len());
        for step in 0..step_count {
            proposal.copy_from_slice(latents);
            let choose_coordinate = |random: &mut Random| SHARED_LATENTS + random.below(coordinate_count);
            // A preconditioned Crank-Nicolson step keeps the prior (Cotter et al. 2013, eq. 4.6).
            let mut perturb = |index: usize, random: &mut Random| {
                let size = random.between(0.2, 1.3).min(1.0);
                proposal[index] =
                    ((1.0 - size * size).sqrt() * f64::from(proposal[index]) + size * random.normal()) as f32;
            };
            let mut log_prior_ratio = 0.0;
            match random.below(if uncertain.is_empty() { 8 } else { 10 }) {
                0 if random.chance(0.5) => {
                    log_prior_ratio =
                        reflect_latent(&mut proposal[NO_EFFECT_LATENT], self.prior.no_effect_threshold);
                }
                0..4 => {
                    [7, SHARED_LATENTS].into_iter().for_each(|count| perturb(random.below(count), random))
                }
                4..8 if coordinate_count == 0 => continue,
                4..7 => (0..=random.below(1 + coordinate_count / 4))
                    .for_each(|_| perturb(choose_coordinate(random), random)),
                7 => proposal.swap(choose_coordinate(random), choose_coordinate(random)),
                _ => match uncertain[random.below(uncertain.len())] {
                    (index, &Sample { reading: Reading::PossibleOutlier(threshold), .. }) => {
                        perturb(index, random);
                        log_prior_ratio = reflect_latent(&mut proposal[index], threshold);
                    }
                    (index, _) => perturb(index, random),
                },
            }
            let exponent =
                first_exponent + (1.0 - first_exponent) * (2.0 * step as f64 / step_count as f64).min(1.0);
            // The hypothesis of no effect is easy to enter and hard to leave, so the chain first finds its best rival.
            if exponent < 1.0 && proposal[NO_EFFECT_LATENT] >= self.prior.no_effect_threshold {
                continue;
            }
            let proposed = self.evaluate(&proposal);
            if libm::log(1.0 - random.uniform()) < exponent * (proposed - current) + log_prior_ratio {
                latents.copy_from_slice(&proposal);
                current = proposed;
            }
        }
    }
}

/// Draws whole blocks of hyperparameters from the posterior. `effort` is a factor on the number of steps.
pub(super) fn draw_posterior(prior: &KernelPrior, samples: &[Sample], effort: f32, seed: u64) -> Vec<Draw> {
    let kernel_latent_count = SHARED_LATENTS + prior.thresholds.len();
    let indexed: Vec<_> = (kernel_latent_count..).zip(samples).collect();
    let count_steps =
        |row_count: usize| (effort * MAX_STEPS / (1.0 + (row_count as f32 / STEP_ROWS).powi(2))) as usize;
    // Few rows leave many explanations open, and make each draw cheap.
    let (chain_count, draw_count) = match samples.len() {
        0..=8 => (8, 4 * LANES),
        9..=14 => (4, 2 * LANES),
        15..=BURN_IN_ROWS => (2, LANES),
        _ => (1, LANES),
    };
    let mut subset = Likelihood::new(prior, subsample(indexed.clone(), BURN_IN_ROWS.min(samples.len())));
    let (mut full, mut random, mut draws) = (Likelihood::new(prior, indexed), Random::new(seed), Vec::new());
    for _ in 0..chain_count {
        let mut latents: Vec<f32> =
            (0..kernel_latent_count + samples.len()).map(|_| 0.5 * random.normal() as f32).collect();
        latents[NO_EFFECT_LATENT] = -latents[NO_EFFECT_LATENT].abs();
        // With many rows each latent gets few steps, and the noise would grow to absorb the outliers first.
        for (latent, sample) in latents[kernel_latent_count..].iter_mut().zip(samples) {
            if let Reading::PossibleOutlier(threshold) = sample.reading
                && (sample.value - sample.local_mean).powi(2) > OUTLIER_VARIANCE
            {
                *latent = threshold + latent.abs();
            }
        }
        subset.run_chain(
            &mut latents,
            count_steps(subset.samples.len()) / (2 * chain_count),
            0.2,
            &mut random,
        );
        if samples.len() > BURN_IN_ROWS {
            full.run_chain(&mut latents, count_steps(samples.len()) / 2, 1.0, &mut random);
        }
        for _ in 0..draw_count / chain_count {
            full.run_chain(&mut latents, count_steps(samples.len()) / draw_count, 1.0, &mut random);
            full.evaluate(&latents);
            draws.push(Draw {
                latents: latents.clone(),
                factor: full.factor.clone(),
                whitened: full.whitened.clone(),
            });
        }
    }
    draws
}
