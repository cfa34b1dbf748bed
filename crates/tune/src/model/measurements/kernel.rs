//! The prior of a measurement, as a map from standard normal latents to a mean and a covariance function.
//! Lengths are in ranges from the start, and values on the measurement's [`Scale`](super::scale::Scale).
//!
//! ```text
//! (1) p = Σₖ sₖ xₖ yₖ        r² = Σₖ sₖ (xₖ - yₖ)²        the shares s sum to 1, and most may be near 0
//! (2) cov(x, y) = level + a p + b p² + c Matérn₅₂(r / ℓ) + d μ(x) μ(y) + drift + n [x = y] + e [x = y = start]
//! (3) mean(x) = μ(x) + w Σₖ sₖ xₖ (xₖ - 2 oₖ)           μ: the prior mean; w, o: a goal's bowl and its bottom
//! ```

use retrim_math::{fast, keep_lanes};

use crate::Measurement;
use crate::model::Block;
use crate::model::layout::{Axis, Layout};
use crate::statistics::normal_quantile;

/// The latents that precede the relevance of each coordinate.
pub(super) const SHARED_LATENTS: usize = 17;
/// The indices of two of them.
const NOISE_LATENT: usize = 5;
pub(super) const NO_EFFECT_LATENT: usize = 6;
/// The number of terms of the covariance that do not depend on the shares.
pub(super) const CONTEXT_TERMS: usize = 6;
/// The prior variance of the overall level, and of a jump in it.
const LEVEL_VARIANCE: f32 = 2.0;
/// The squared distance between two levels of a choice.
const LEVEL_DISTANCE: f32 = 0.15;
/// This share of a value's prior variance is added to its noise, since single precision resolves no less.
pub(super) const JITTER: f32 = 2e-5;
/// The medians of √a, √b, √c, ℓ and w: without a goal, and with one.
const SIZES: [f32; 5] = [6.0, 1.8, 0.3, 0.28, 0.0];
const GOAL_SIZES: [f32; 5] = [4.0, 4.5, 0.9, 0.2, 8.0];
/// People choose a range to hold the optimum, so o lies this share of the way to the middle of the range.
const BOWL_CENTRING: f32 = 0.8;
/// No parameter has any effect if a latent is above this: with an aim or a limit, with nothing declared, and for a goal.
const NO_EFFECT_THRESHOLDS: [f32; 3] = [1.6, 1.0, 0.6];
/// A measurement is repeatable if a latent is above this: nearly all of its residual variance is then the nugget n.
/// The second threshold applies if replicates agree exactly, which is more evidence than single precision can weigh.
const REPEATABLE_THRESHOLDS: [f32; 2] = [1.0, -1.5];
/// The prior deviation of the slope of the noise's log variance in the mean.
const NOISE_SLOPE_SPREAD: f32 = 0.6;
/// A goal has a term e if a latent is above the first number, and e grows with that latent at the second. The search
/// leaves the start behind, so without it a plateau of good values would make the start's own values look like noise.
const START_OFFSET: (f32, f32) = (0.8, 16.0);
/// The prior deviation of the logarithm of the noise: if the parameters have an effect, and if they have none.
const NOISE_SPREADS: [f32; 2] = [1.2, 0.8];
/// With this many parameters, half are expected to move a measurement that has no aim.
const HALF_RELEVANT_COUNT: f64 = 14.0;
/// The effect of an irrelevant coordinate, beside about 1 for a relevant one: without a goal, and with one.
const MIN_EFFECTS: [f32; 2] = [0.005, 0.5];

/// Where and when a measurement is taken.
#[derive(Clone)]
pub(super) struct GpInput {
    /// Each number's offset from its start, then each varied constant's from its middle.
    pub numbers: Vec<f32>,
    pub levels: Vec<usize>,
    pub is_start: bool,
    /// μ here, less μ at the start.
    pub prior_mean: f32,
    /// Under `drift`, the time until the next trial, in tens of trials.
    pub age: f32,
    /// Under `drift`, the number of jumps since.
    pub epoch: usize,
}

impl GpInput {
    /// Each coordinate's terms of p and of r² in equation 1.
    #[inline(always)]
    pub fn compare_coordinates(&self, other: &Self) -> impl Iterator<Item = [f32; 2]> {
        let numbers = self.numbers.iter().zip(&other.numbers).map(|(a, b)| [a * b, (a - b) * (a - b)]);
        let levels = self.levels.iter().zip(&other.levels);
        numbers.chain(
            levels.map(|(a, b)| if a == b { [0.5 * LEVEL_DISTANCE, 0.0] } else { [0.0, LEVEL_DISTANCE] }),
        )
    }

    /// The factors of the kernel's [`Kernel::context_variances`].
    #[inline(always)]
    pub fn compare_context(&self, other: &Self) -> [f32; CONTEXT_TERMS] {
        let is_same = self.numbers == other.numbers && self.levels == other.levels;
        let shared_jumps = self.epoch.min(other.epoch) as f32;
        [
            self.prior_mean * other.prior_mean,
            self.age.min(other.age),
            self.age * other.age,
            shared_jumps,
            f32::from(is_same),
            f32::from(is_same && self.is_start),
        ]
    }
}

/// What the prior of one measurement depends on.
#[derive(Clone)]
pub(super) struct KernelPrior {
    /// By coordinate, the latent above which it is relevant: if `follows` is right, and if it is wrong or absent.
    pub thresholds: Vec<[f32; 2]>,
    /// By number, o of equation 3; empty without a goal.
    bowl_bottom: Vec<f32>,
    /// The medians of √a, √b, √c, ℓ and w.
    sizes: [f32; 5],
    pub no_effect_threshold: f32,
    has_prior_mean: bool,
    pub has_exact_replicates: bool,
    /// Whether it is a goal with a value at the start.
    has_start_offset: bool,
    /// The median deviation of the noise: if the parameters have an effect, and if they have none.
    pub typical_noise: [f32; 2],
}

/// The hyperparameters of a block of Gaussian processes. All amplitudes are variances.
#[derive(Clone)]
pub(super) struct Kernel {
    pub shares: Vec<Block>,
    /// 1 where the parameters have an effect, else 0.
    pub responds: Block,
    linear: Block,
    quadratic: Block,
    rough: Block,
    inverse_square_length: Block,
    bowl: Block,
    /// Of the factor on the prior mean, under `drift` of a random walk, a trend and a jump, and then n and e.
    context_variances: [Block; CONTEXT_TERMS],
    /// The variance between trials of one setting where the mean is 0, and the slope of its logarithm in the mean.
    noise: Block,
    noise_slope: Block,
}

#[inline(always)]
fn compute_variance(median_deviation: f32, log_factor: Block) -> Block {
    (log_factor * 2.0).exp() * (median_deviation * median_deviation)
}

impl KernelPrior {
    pub fn new(
        layout: &Layout,
        measurement: &Measurement,
        is_aimed: bool,
        has_prior_mean: bool,
        inputs: &[GpInput],
    ) -> Self {
        // A goal depends on most parameters, and a miss on one or two.
        let free_count = layout.free() as f64;
        let share = if is_aimed {
            1.5 / (free_count + 1.0)
        } else {
            HALF_RELEVANT_COUNT / (free_count + HALF_RELEVANT_COUNT)
        };
        let unnamed = -1.15 * normal_quantile(share.min(0.9)) as f32;
        // A miss without `follows` is often a consequence of those that have one.
        let named = layout.problem.measurements.iter().filter(|_| is_aimed).flat_map(|other| &other.follows);
        let (follows, followed_threshold): (Vec<usize>, _) = match measurement.follows.is_empty() {
            true => (named.copied().collect(), -1.0),
            false => (measurement.follows.clone(), -2.0),
        };
        let get_thresholds = |parameter: Option<usize>, is_fixed: bool| match parameter {
            None => [-0.3; 2],
            Some(parameter) if follows.contains(&parameter) => [followed_threshold, unnamed],
            Some(_) if is_fixed => [3.0; 2],
            Some(_) => [if follows.is_empty() { unnamed } else { 1.5 }, unnamed],
        };
        let thresholds = (layout.axes.iter().map(|axis| get_thresholds(Some(axis.parameter), axis.fixed)))
            .chain((layout.axes.len()..inputs[0].numbers.len()).map(|_| get_thresholds(None, false)))
            .chain(
                layout.categories.iter().map(|category| get_thresholds(category.parameter, category.fixed)),
            );
        let get_bottom = |axis: &Axis| {
            let middle = if axis.lean == 0.0 { 0.5 } else { 0.5 * (axis.start + f32::from(axis.lean > 0.0)) };
            BOWL_CENTRING * (middle - axis.start) * f32::from(!axis.fixed)
        };
        let sizes = match measurement.goal {
            Some(goal) => {
                // The scale is the spread of the values, which is small if the settings lie close together.
                let squares = inputs
                    .iter()
                    .flat_map(|input| input.compare_coordinates(&inputs[0]))
                    .map(|terms| terms[1]);
                let mean_square =
                    squares.sum::<f32>() / ((inputs.len() - 1) * inputs[0].numbers.len()).max(1) as f32;
                let gain = if mean_square > 0.0 { (0.25 / mean_square.sqrt()).clamp(1.0, 3.7) } else { 1.0 };
                let [slope, curvature, roughness, length, bowl] = GOAL_SIZES;
                [
                    slope * gain,
                    curvature * gain,
                    roughness * gain.sqrt(),
                    length,
                    -goal.sign() as f32 * bowl * gain,
                ]
            }
            None => SIZES,
        };
        Self {
            thresholds: thresholds.collect(),
            bowl_bottom: layout.axes.iter().filter(|_| measurement.goal.is_some()).map(get_bottom).collect(),
            sizes,
            no_effect_threshold: match measurement.goal {
                Some(_) => NO_EFFECT_THRESHOLDS[2],
                None => NO_EFFECT_THRESHOLDS[usize::from(!is_aimed && !measurement.is_limited())],
            },
            has_prior_mean,
            has_exact_replicates: false,
            has_start_offset: measurement.goal.is_some() && inputs.iter().any(|input| input.is_start),
            typical_noise: [0.2; 2],
        }
    }

    /// `get_latent` gives the latent with an index. `shares` is overwritten, which saves its allocation.
    #[inline(always)]
    pub fn decode(&self, get_latent: impl Fn(usize) -> Block, mut shares: Vec<Block>) -> Kernel {
        let [
            size,
            linear,
            quadratic,
            rough,
            length,
            noise,
            no_effect,
            density,
            misnamed,
            bowl,
            residual,
            factor,
            walk,
            trend,
            repeatability,
            noise_slope,
            start_offset,
        ] = std::array::from_fn::<_, SHARED_LATENTS, _>(&get_latent);
        shares.clear();
        let mut total = Block::ZERO;
        for (index, &[if_named, unnamed]) in self.thresholds.iter().enumerate() {
            keep_lanes();
            // One time in twenty, `follows` is wrong.
            let loose = density * 0.6 + unnamed;
            let threshold =
                if if_named == unnamed { loose } else { (misnamed - 1.65).select(loose, if_named.into()) };
            let effect = (get_latent(SHARED_LATENTS + index) - threshold).max(0.0)
                + MIN_EFFECTS[usize::from(!self.bowl_bottom.is_empty())];
            shares.push(effect * effect);
            total += effect * effect;
        }
        let inverse_total = Block::ONE / total;
        for share in &mut shares {
            keep_lanes();
            *share *= inverse_total;
        }
        let responds = no_effect.below(self.no_effect_threshold);
        let size = size * 0.5 + (residual * 1.2 - 1.5).min(0.3) * f32::from(self.has_prior_mean);
        let [slope, curvature, roughness, typical_length, typical_bowl] = self.sizes;
        let residual_variance =
            compute_variance(self.typical_noise[0], noise * NOISE_SPREADS[0]).clamp(1e-6, 4.0);
        let excess = repeatability - REPEATABLE_THRESHOLDS[usize::from(self.has_exact_replicates)];
        let nugget_share = excess.select(0.9999.into(), (excess * 1.5 + 1.0).logistic()) * responds;
        Kernel {
            shares,
            responds,
            linear: compute_variance(slope, size + linear * 0.5) * responds,
            quadratic: compute_variance(curvature, size + quadratic) * responds,
            rough: compute_variance(roughness, size + rough) * responds,
            inverse_square_length: compute_variance(1.0 / typical_length, length * 0.5) * 5.0,
            bowl: (size + bowl * 0.7).exp() * responds * typical_bowl,
            context_variances: [
                compute_variance(0.3, factor),
                compute_variance(0.05, walk * 1.5),
                compute_variance(0.04, trend * 1.5),
                LEVEL_VARIANCE.into(),
                residual_variance * nugget_share,
                (start_offset - START_OFFSET.0).max(0.0)
                    * responds
                    * (START_OFFSET.1 * f32::from(self.has_start_offset)),
            ],
            noise: residual_variance * (Block::ONE - nugget_share),
            noise_slope: noise_slope * responds * NOISE_SLOPE_SPREAD,
        }
    }

    /// The log ratio of the noise's prior density to that of its standard normal latent. Both hypotheses about an
    /// effect decode that latent alike, so that a chain can switch between them without changing the noise.
    pub fn compute_log_prior_ratio(&self, latents: &[f32]) -> f64 {
        if latents[NO_EFFECT_LATENT] < self.no_effect_threshold {
            return 0.0;
        }
        let ([median, own_median], [spread, own_spread]) = (self.typical_noise, NOISE_SPREADS);
        let latent = latents[NOISE_LATENT];
        let own_latent = (latent * spread + fast::ln(median / own_median)) / own_spread;
        f64::from(0.5 * (latent * latent - own_latent * own_latent) + fast::ln(spread / own_spread))
    }

    /// Equation 3.
    #[inline(always)]
    pub fn compute_mean(&self, kernel: &Kernel, input: &GpInput) -> Block {
        let mut sum = Block::ZERO;
        for ((&share, number), bottom) in kernel.shares.iter().zip(&input.numbers).zip(&self.bowl_bottom) {
            keep_lanes();
            sum += share * (number * (number - 2.0 * bottom));
        }
        sum * kernel.bowl + input.prior_mean
    }
}

impl Kernel {
    /// The variance between trials of a setting with this mean.
    #[inline(always)]
    pub fn compute_noise(&self, mean: Block) -> Block {
        self.noise * (self.noise_slope * mean.clamp(-2.5, 2.5)).exp()
    }

    /// Equation 2, given p and r². The Matérn term is eq. 4.17 of Rasmussen and Williams (2006).
    #[inline(always)]
    pub fn combine_terms(&self, [product, distance]: [Block; 2], context: [Block; CONTEXT_TERMS]) -> Block {
        let r = (distance * self.inverse_square_length).map(f32::sqrt).min(25.0);
        let matern = (Block::ZERO - r).exp() * (r * (r * (1.0 / 3.0) + 1.0) + 1.0);
        let [factor, walk, trend, jump, nugget, start] = self.context_variances;
        product * (product * self.quadratic + self.linear)
            + matern * self.rough
            + (context[0] * factor
                + context[1] * walk
                + context[2] * trend
                + context[3] * jump
                + context[4] * nugget
                + context[5] * start)
            + LEVEL_VARIANCE
    }

    /// The covariance of the values at two inputs, without their noise.
    #[inline(always)]
    pub fn compute_covariance(&self, a: &GpInput, b: &GpInput) -> Block {
        let (mut product, mut distance) = (Block::ZERO, Block::ZERO);
        for (&share, terms) in self.shares.iter().zip(a.compare_coordinates(b)) {
            keep_lanes();
            product += share * terms[0];
            distance += share * terms[1];
        }
        let context = a.compare_context(b);
        self.combine_terms(
            [product, distance],
            [
                context[0].into(),
                context[1].into(),
                context[2].into(),
                context[3].into(),
                context[4].into(),
                context[5].into(),
            ],
        )
    }
}
