//! One measurement as a function of the parameters: an ensemble of Gaussian processes, one in each lane.

use std::sync::Arc;

use retrim_math::{Lanes, Random, derive_seed, keep_lanes};

use super::kernel::{GpInput, JITTER, Kernel, KernelPrior, SHARED_LATENTS};
use super::prior_mean::PriorMean;
use super::rows::Row;
use super::sampling::{Draw, Reading, Sample, draw_posterior};
use super::scale::Scale;
use crate::model::layout::{Layout, Point};
use crate::model::{Block, LANES, width};
use crate::statistics::{TAIL, compute_quantile};
use crate::{Ending, Interval, Measurement};

/// The number of Monte Carlo draws behind an interval.
const INTERVAL_DRAWS: usize = 384;
/// The nodes and weights of the three-point Gauss-Hermite rule.
const NOISE_NODES: [(f64, f64); 3] = [(-1.732_050_8, 1.0 / 6.0), (0.0, 2.0 / 3.0), (1.732_050_8, 1.0 / 6.0)];
/// Samples within about this distance, in ranges, count alike in the mean that a sample's noise depends on.
const NEIGHBOUR_RADIUS: f32 = 0.1;
/// The latents above which a value is an outlier: in a crash, which may cut it short, and in any other trial.
const CRASH_OUTLIER_THRESHOLD: f32 = 0.8;
const OUTLIER_THRESHOLD: f32 = 1.5;

/// A normal distribution in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Normal {
    pub mean: Block,
    pub variance: Block,
}

/// The prediction at one input, without noise.
pub(crate) struct Forecast {
    pub(super) input: GpInput,
    /// By block of the ensemble.
    pub values: Vec<Normal>,
    /// By block, L⁻¹ k: the part of the input's covariance that the samples explain.
    explained: Vec<Block>,
}

/// A block of Gaussian processes.
struct Process {
    kernel: Kernel,
    /// The rows of L end to end, each with the inverse of its diagonal entry.
    factor: Vec<Block>,
    /// L⁻¹ (y - mean).
    whitened: Vec<Block>,
    /// By lane, the samples that are outliers.
    outliers: [Vec<usize>; LANES],
}

pub(crate) struct Regression {
    pub scale: Scale,
    prior: KernelPrior,
    /// With its value at the start, on the scale.
    prior_mean: Option<(Arc<dyn PriorMean>, f32)>,
    /// The start, with 0.5 appended to its numbers for each varied constant.
    origin: Point,
    pub(super) samples: Vec<Sample>,
    /// By sample, whether its trial crashed.
    crashed: Vec<bool>,
    /// The least and the greatest value that it can take, as far as the samples show.
    bounds: (f64, f64),
    processes: Vec<Process>,
}

#[inline(always)]
fn compute_dot(a: &[Block], b: &[Block]) -> Block {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<2>(), b[..length].as_chunks::<2>());
    let (mut even, mut odd) = (Block::ZERO, Block::ZERO);
    for (a, b) in a.iter().zip(b) {
        keep_lanes();
        even += a[0] * b[0];
        odd += a[1] * b[1];
    }
    if let ([a], [b]) = (a_rest, b_rest) {
        even += *a * *b;
    }
    even + odd
}

/// An extreme that is exactly 0, or recurs at different settings among otherwise distinct values, is taken for the end
/// of a sensor's range.
fn find_bound(rows: &[&Row], values: &[f64], side: f64) -> f64 {
    let extreme = side * values.iter().map(|value| side * value).fold(f64::MIN, f64::max);
    let points: Vec<&Point> =
        rows.iter().zip(values).filter(|(_, value)| **value == extreme).map(|(row, _)| &row.point).collect();
    let others: Vec<f64> = values.iter().copied().filter(|&value| value != extreme).collect();
    let tie_count = (0..others.len()).filter(|&index| others[..index].contains(&others[index])).count();
    let recurs = points.iter().any(|point| *point != points[0]) && 2 * tie_count < others.len();
    if recurs || (extreme == 0.0 && side < 0.0) { extreme } else { side * f64::INFINITY }
}

/// Whether some setting was replicated, and all replicates agree exactly. Counts and saturated values agree by chance.
fn has_exact_replicates(rows: &[&Row], values: &[f64], (low, high): (f64, f64)) -> bool {
    let pairs = (0..rows.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let mut replicates = pairs.filter(|&(a, b)| rows[a].point == rows[b].point);
    let is_informative = |value: f64| value.fract() != 0.0 && value != low && value != high;
    replicates.clone().all(|(a, b)| values[a] == values[b])
        && replicates.any(|(a, _)| is_informative(values[a]))
}

impl Process {
    fn new(prior: &KernelPrior, samples: &[Sample], draws: &[Draw]) -> Self {
        let gather = |get_value: &dyn Fn(&Draw) -> f64| {
            Lanes(std::array::from_fn(|lane| get_value(&draws[lane]) as f32))
        };
        let entries = (0..samples.len()).flat_map(|row| (0..=row).map(move |column| (row, column)));
        let gather_entry = |(row, column)| match row == column {
            true => gather(&|draw| 1.0 / draw.factor[(row, row)]),
            false => gather(&|draw| draw.factor[(row, column)]),
        };
        let find_outliers = |lane: usize| {
            let latents = &draws[lane].latents[SHARED_LATENTS + prior.thresholds.len()..];
            (0..samples.len()).filter(|&row| samples[row].is_outlier(latents[row])).collect()
        };
        Self {
            kernel: prior.decode(|index| gather(&|draw| draw.latents[index].into()), Vec::new()),
            factor: entries.map(gather_entry).collect(),
            whitened: (0..samples.len()).map(|row| gather(&|draw| draw.whitened[row])).collect(),
            outliers: std::array::from_fn(find_outliers),
        }
    }
}

impl Regression {
    /// `None` if no row has the measurement.
    pub(super) fn fit(
        layout: &Layout,
        index: usize,
        rows: &[Row],
        prior_mean: Option<Arc<dyn PriorMean>>,
    ) -> Option<Self> {
        let (problem, measurement) = (&layout.problem, &layout.problem.measurements[index]);
        let next_number = rows.last()?.number + 1;
        let (rows, values): (Vec<&Row>, Vec<f64>) =
            rows.iter().filter_map(|row| Some((row, row.get_value(index, measurement)?))).unzip();
        let constant_count = rows.first()?.world.len();
        let aim =
            layout.aims.iter().find(|aim| aim.measurement == index).filter(|_| measurement.goal.is_none());
        let (scale, start) =
            (Scale::fit(measurement, aim, &values), layout.point(&problem.space.start(), Some(0)));
        let prior_mean = prior_mean.map(|source| {
            let at_start = scale.transform(source.predict_value(&start));
            (source, at_start)
        });
        let mut origin = layout.point(&problem.space.start(), None);
        origin.units.extend(std::iter::repeat_n(0.5, constant_count));
        let bounds = (find_bound(&rows, &values, -1.0), find_bound(&rows, &values, 1.0));
        let build_row_input = |row: &&Row| GpInput {
            age: if problem.drift && row.number > 0 { (next_number - row.number) as f32 / 10.0 } else { 0.0 },
            epoch: row.epoch,
            ..build_input(&origin, &scale, prior_mean.as_ref(), &row.point, row.world)
        };
        let inputs: Vec<GpInput> = rows.iter().map(build_row_input).collect();
        let mut prior = KernelPrior::new(layout, measurement, aim.is_some(), prior_mean.is_some(), &inputs);
        prior.has_exact_replicates = has_exact_replicates(&rows, &values, bounds);
        let crashed: Vec<bool> = rows.iter().map(|row| row.result.ending == Ending::Crash).collect();
        let samples = build_samples(measurement, &scale, bounds, inputs, &values, &crashed);
        let transformed: Vec<f64> = samples.iter().map(|sample| sample.value.into()).collect();
        let quartile_range = compute_quantile(&transformed, 0.85) - compute_quantile(&transformed, 0.15);
        let spread = (0.5 * quartile_range as f32).max(0.5 * scale.typical_noise);
        // A measurement of which nothing is declared, such as the time until any ending, may be mostly noise.
        let is_described = measurement.goal.is_some() || measurement.is_limited() || aim.is_some();
        prior.typical_noise = [if is_described { scale.typical_noise } else { spread }, spread];
        // A measurement of which nothing is declared is only reported, and steers no trial.
        let effort = if measurement.goal.is_some() || aim.is_some() {
            1.0
        } else if measurement.is_limited() {
            0.5
        } else {
            0.25
        };
        // Past trials, which have no numbers, are fitted only once, so they get more.
        let effort = if next_number == 1 { 3.0 } else { effort }
            * (4.0 / problem.measurements.len() as f32).clamp(0.2, 1.0);
        let draws = draw_posterior(
            &prior,
            &samples,
            effort,
            derive_seed(!problem.seed, (index + (rows.len() << 8)) as u64),
        );
        let processes = draws.chunks(LANES).map(|draws| Process::new(&prior, &samples, draws)).collect();
        Some(Self { scale, prior, prior_mean, origin, samples, crashed, bounds, processes })
    }

    /// The prediction for the next trial at a point that has its situation.
    pub fn predict(&self, point: &Point) -> Forecast {
        self.predict_input(build_input(&self.origin, &self.scale, self.prior_mean.as_ref(), point, &[]))
    }

    pub(super) fn predict_input(&self, input: GpInput) -> Forecast {
        let (mut values, mut explained) =
            (Vec::with_capacity(2), Vec::with_capacity(self.processes.len() * self.samples.len()));
        vectorised!(width(), {
            for Process { kernel, factor, whitened, .. } in &self.processes {
                let (first, mut remaining) = (explained.len(), &factor[..]);
                for (index, sample) in self.samples.iter().enumerate() {
                    let row;
                    (row, remaining) = remaining.split_at(index + 1);
                    let covariance = kernel.compute_covariance(&input, &sample.input);
                    explained
                        .push((covariance - compute_dot(&row[..index], &explained[first..])) * row[index]);
                }
                let (explained, prior_variance) =
                    (&explained[first..], kernel.compute_covariance(&input, &input));
                values.push(Normal {
                    mean: self.prior.compute_mean(kernel, &input) + compute_dot(explained, whitened),
                    variance: (prior_variance - compute_dot(explained, explained))
                        .max(prior_variance * (0.1 * JITTER)),
                });
            }
        });
        Forecast { input, values, explained }
    }

    /// The posterior mean at a point in a rehearsed world, on the scale.
    pub fn predict_mean(&self, point: &Point, world: &[f64]) -> f32 {
        let values = self
            .predict_input(build_input(&self.origin, &self.scale, self.prior_mean.as_ref(), point, world))
            .values;
        values.iter().map(|value| value.mean.total()).sum::<f32>() / (values.len() * LANES) as f32
    }

    /// The value of `a` less that of `b`, by block of the ensemble.
    pub fn compute_difference(&self, a: &Forecast, b: &Forecast) -> Vec<Normal> {
        let mut differences = Vec::with_capacity(self.processes.len());
        vectorised!(width(), {
            let explained =
                a.explained.chunks(self.samples.len()).zip(b.explained.chunks(self.samples.len()));
            for (block, (process, (explained_a, explained_b))) in
                self.processes.iter().zip(explained).enumerate()
            {
                let covariance = process.kernel.compute_covariance(&a.input, &b.input)
                    - compute_dot(explained_a, explained_b);
                let (a, b) = (a.values[block], b.values[block]);
                let variance = (a.variance + b.variance - covariance * 2.0).max(1e-10)
                    * process.kernel.responds.max(1e-6);
                differences.push(Normal { mean: a.mean - b.mean, variance });
            }
        });
        differences
    }

    /// The variance of a trial's value about `mean`, in one block of the ensemble.
    #[inline(always)]
    pub fn compute_noise(&self, block: usize, mean: Block) -> Block {
        self.processes[block].kernel.compute_noise(mean)
    }

    /// The probability that the parameters have any effect on it.
    pub fn get_response_probability(&self) -> f32 {
        self.processes.iter().map(|process| process.kernel.responds.total()).sum::<f32>()
            / (self.processes.len() * LANES) as f32
    }

    /// The mean over trials at these points, in the measurement's unit. Outliers count as often as they occurred,
    /// with the uncertainty of that rate from a Bayesian bootstrap (Rubin 1981).
    pub fn estimate_mean(&self, points: &[Point]) -> Interval {
        let forecasts: Vec<Forecast> = points.iter().map(|point| self.predict(point)).collect();
        let is_ever_outlier = |row: &usize| {
            !self.crashed[*row]
                && self.processes.iter().flat_map(|process| &process.outliers).any(|rows| rows.contains(row))
        };
        let fit_row = |row: usize| (row, self.predict_input(self.samples[row].input.clone()).values);
        let fitted: Vec<(usize, Vec<Normal>)> =
            (0..self.samples.len()).filter(is_ever_outlier).map(fit_row).collect();
        let mut random = Random::new(0);
        let draw_mean = |draw: usize| {
            let (block, lane, deviate) = (draw / LANES % self.processes.len(), draw % LANES, random.normal());
            let noise = f64::from(self.compute_noise(block, forecasts[0].values[block].mean).0[lane]).sqrt();
            let mut offsets: Vec<(f64, f64)> =
                NOISE_NODES.iter().map(|&(node, weight)| (node * noise, weight)).collect();
            for (row, values) in
                fitted.iter().filter(|(row, _)| self.processes[block].outliers[lane].contains(row))
            {
                let weight = -libm::log(1.0 - random.uniform()) / self.samples.len() as f64;
                offsets.push((f64::from(self.samples[*row].value - values[block].mean.0[lane]), weight));
            }
            let compute_sum = |forecast: &Forecast| {
                let Normal { mean, variance } = forecast.values[block];
                let z = f64::from(mean.0[lane]) + f64::from(variance.0[lane]).sqrt() * deviate;
                let invert = |offset: f64| self.scale.invert(z + offset).clamp(self.bounds.0, self.bounds.1);
                // A mean at the end of a sensor's range may lie any distance past it, so noise does not lift it off.
                let is_saturated = [self.bounds.0, self.bounds.1].contains(&invert(0.0));
                offsets
                    .iter()
                    .map(|&(offset, weight)| weight * invert(if is_saturated { 0.0 } else { offset }))
                    .sum::<f64>()
            };
            let total_weight: f64 = offsets.iter().map(|(_, weight)| weight).sum();
            forecasts.iter().map(compute_sum).sum::<f64>() / (total_weight * forecasts.len() as f64)
        };
        let draws: Vec<f64> = (0..INTERVAL_DRAWS).map(draw_mean).collect();
        let [low, estimate, high] = [TAIL, 0.5, 1.0 - TAIL].map(|share| compute_quantile(&draws, share));
        Interval { estimate, low, high }
    }
}

/// The input of the next trial at a point. Constants that `world` lacks are at the middle of their ranges.
fn build_input(
    origin: &Point,
    scale: &Scale,
    prior_mean: Option<&(Arc<dyn PriorMean>, f32)>,
    point: &Point,
    world: &[f64],
) -> GpInput {
    let positions = point
        .units
        .iter()
        .copied()
        .chain(world.iter().map(|&position| position as f32))
        .chain(std::iter::repeat(0.5));
    GpInput {
        // A trial from before a range was narrowed may lie far outside it.
        numbers: positions
            .zip(&origin.units)
            .map(|(position, origin)| (position - origin).clamp(-3.0, 3.0))
            .collect(),
        levels: point.levels.clone(),
        is_start: point.compute_mixed_distance(origin) == 0.0,
        prior_mean: prior_mean.map_or(0.0, |(source, at_start)| {
            (scale.transform(source.predict_value(point)) - at_start).clamp(-30.0, 30.0)
        }),
        age: 0.0,
        epoch: 0,
    }
}

/// The best values of a goal are never outliers, and neither is the start's best one: a large improvement must not
/// be explained away from either end. Nor is a broken limit.
fn build_samples(
    measurement: &Measurement,
    scale: &Scale,
    bounds: (f64, f64),
    inputs: Vec<GpInput>,
    values: &[f64],
    crashed: &[bool],
) -> Vec<Sample> {
    let goal_sign = measurement.goal.map_or(0.0, |goal| goal.sign());
    let [low, high] =
        if goal_sign == 0.0 { [0.2, 0.8] } else { [0.5; 2] }.map(|share| compute_quantile(values, share));
    let merits: Vec<f64> =
        values.iter().map(|&value| goal_sign * f64::from(scale.transform(value))).collect();
    let reference = (0..values.len())
        .filter(|&row| inputs[row].is_start && goal_sign != 0.0)
        .max_by(|&a, &b| merits[a].total_cmp(&merits[b]));
    let compute_local_mean = |row: usize| {
        let weigh = |other: usize| {
            let distance: f32 = inputs[row].compare_coordinates(&inputs[other]).map(|terms| terms[1]).sum();
            f32::from(other != row) / (distance + NEIGHBOUR_RADIUS.powi(2)).powi(2)
        };
        let (sum, total) = (0..values.len()).fold((0.0, 1e-6), |(sum, total), other| {
            (sum + weigh(other) * scale.transform(values[other]), total + weigh(other))
        });
        sum / total
    };
    let local_means: Vec<f32> = (0..values.len()).map(compute_local_mean).collect();
    let build_sample = |(row, input): (usize, GpInput)| {
        let (value, crashed) = (values[row], crashed[row]);
        let is_extreme = Some(row) != reference
            && ((value > high && goal_sign <= 0.0) || (value < low && goal_sign >= 0.0));
        let reading = match () {
            () if value == bounds.0 && goal_sign == 0.0 => Reading::Censored(-1.0),
            () if value == bounds.1 && goal_sign == 0.0 => Reading::Censored(1.0),
            () if !measurement.allows(value) => Reading::Exact,
            () if crashed => Reading::PossibleOutlier(CRASH_OUTLIER_THRESHOLD),
            () if is_extreme && values.len() > 3 => Reading::PossibleOutlier(OUTLIER_THRESHOLD),
            () => Reading::Exact,
        };
        Sample { input, value: scale.transform(value), local_mean: local_means[row], reading }
    };
    inputs.into_iter().enumerate().map(build_sample).collect()
}
