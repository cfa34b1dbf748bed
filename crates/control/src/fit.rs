//! The posterior density of one loop's latents, and its local maximisation.
//!
//! Each recorded signal of each run has its own unknown error variance, so a run that the model cannot explain loses
//! its weight. With that variance integrated out, and with z₀ the prior's centre, the cost is
//!
//! ```text
//! (1) Σ (N / 2) ln(mean square of the whitened residuals + floor²) + |z - z₀|² / 2
//! ```

use nalgebra::{Cholesky, DMatrix, DVector};
use retrim_math::{Lanes, Random, Width, keep_lanes};

use crate::experiment::{Experiment, Grid, Scales, average_groups};
use crate::prior::{FeedforwardInput, LATENT_COUNT, LatentBlock, RUN_COUNT, SHARED_COUNT};
use crate::simulation::{Excitation, LoopInput, Signals, simulate};
use crate::{Block, Gains, LANES};

/// The floor of equation 1, for the feedback and for the command.
const FLOORS: [f32; 2] = [0.001, 0.01];
/// The step of the finite differences, in latents.
const DIFFERENCE_STEP: f32 = 0.01;
/// No latent moves farther in one iteration.
const MAX_MOVE: f64 = 1.2;
/// An iteration tries each of these factors on its damping with each of these step lengths.
const DAMPING_FACTORS: [f64; 5] = [0.02, 0.15, 1.0, 7.0, 50.0];
const STEP_LENGTHS: [f64; 3] = [0.45, 1.0, 2.0];
/// Iterations end once the cost falls by less than this.
const TOLERANCE: f32 = 0.1;
/// A bootstrap weights this many segments of each run.
const SEGMENT_COUNT: usize = 8;

/// One hypothesis of a loop.
#[derive(Clone, Debug)]
pub(crate) struct Hypothesis {
    /// The shared latents, then those of each run.
    pub latents: Vec<f32>,
    pub feedforward_input: FeedforwardInput,
    /// Equation 1, as last evaluated.
    pub cost: f32,
}

/// The index in [`Hypothesis::latents`] of a run's latent.
pub(crate) fn locate_latent(latent: usize, run: usize) -> usize {
    if latent < SHARED_COUNT { latent } else { latent + run * RUN_COUNT }
}

/// `select` gives each lane's hypothesis, and its run; without one, the run's latents are 0.
pub(crate) fn gather_latents<'a>(select: impl Fn(usize) -> (&'a Hypothesis, Option<usize>)) -> LatentBlock {
    let mut block = LatentBlock { values: [Block::ZERO; LATENT_COUNT], feedforward_inputs: [Block::ZERO; 3] };
    for lane in 0..LANES {
        let (hypothesis, run) = select(lane);
        for (latent, values) in
            block.values.iter_mut().enumerate().take(if run.is_some() { LATENT_COUNT } else { SHARED_COUNT })
        {
            values.0[lane] = hypothesis.latents[locate_latent(latent, run.unwrap_or(0))];
        }
        block.feedforward_inputs[hypothesis.feedforward_input as usize].0[lane] = 1.0;
    }
    block
}

/// One run, as the fit of one loop sees it.
pub(crate) struct Run {
    pub grid: Grid,
    pub bin_size: usize,
    setpoint: Vec<f32>,
    /// The gains and the first normalised feedback of this loop, and of each inside it.
    loops: Vec<(Gains, f32)>,
    /// The normalised feedback by bin, then the command if it is recorded and varies.
    pub targets: Vec<Vec<f32>>,
    /// The least and the greatest recorded command, as multiples of the command's scale.
    pub command_range: Option<[f64; 2]>,
}

impl Run {
    /// `scales` holds those of the loop with this index, and of each inside it.
    pub fn new(experiment: &Experiment, index: usize, scales: &[Scales], grid: Grid) -> Self {
        let (records, bin_size) =
            (&experiment.loops[index..], grid.choose_bin_size(experiment.setpoint.len()));
        let to_bins = |values: &[f64]| average_groups(values, grid.decimation * bin_size);
        let mut targets =
            vec![to_bins(&records[0].feedback).iter().map(|&value| scales[0].normalize(value)).collect()];
        if let Some(command) = records[0].command.as_deref().map(to_bins) {
            let mean = command.iter().sum::<f64>() / command.len() as f64;
            let deviation = (command.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
                / command.len() as f64)
                .sqrt();
            let normalize = |&value: &f64| {
                scales.get(1).map_or(((value - mean) / deviation) as f32, |inner| inner.normalize(value))
            };
            targets.extend(
                (deviation > 1e-9 * mean.abs() && deviation.is_normal())
                    .then(|| command.iter().map(normalize).collect()),
            );
        }
        Self {
            setpoint: grid.resample_setpoint(experiment.get_setpoint(index), &scales[0]),
            loops: records
                .iter()
                .zip(scales)
                .map(|(record, scales)| (record.gains, scales.normalize(record.feedback[0])))
                .collect(),
            grid,
            bin_size,
            targets,
            command_range: records[0].command.as_ref().map(|command| {
                let shares = command.iter().map(|value| value / scales[0].command);
                [shares.clone().fold(f64::MAX, f64::min), shares.fold(f64::MIN, f64::max)]
            }),
        }
    }
}

/// The factor and the offset that map `simulated` onto `recorded` with the least squared error, in each lane.
#[inline(always)]
pub(crate) fn fit_line(simulated: &[Block], recorded: &[f32]) -> [Block; 2] {
    let (share, mut mean) = (1.0 / simulated.len() as f32, Block::ZERO);
    for &value in simulated {
        keep_lanes();
        mean += value * share;
    }
    let (mut product, mut square) = (Block::ZERO, Block::from(1e-6));
    for (&value, &target) in simulated.iter().zip(recorded) {
        keep_lanes();
        product += (value - mean) * target;
        square += (value - mean) * (value - mean);
    }
    let factor = product / square;
    [factor, Block::from(recorded.iter().sum::<f32>() * share) - factor * mean]
}

/// What is fitted to, and how.
#[derive(Clone)]
pub(crate) struct Objective<'a> {
    /// Those of this loop, and of each inside it.
    pub scales: &'a [Scales],
    /// The hypothesis of each loop inside this one.
    pub inner: Vec<&'a Hypothesis>,
    /// Each with its index among all runs.
    pub runs: Vec<(usize, &'a Run)>,
    /// The largest autocorrelation that whitening removes. A higher one gives fast dynamics more weight.
    pub max_correlation: f32,
    /// z₀ of equation 1.
    pub centre: Vec<f32>,
    /// By run, the root of each segment's weight.
    pub segment_weights: Vec<[f32; SEGMENT_COUNT]>,
}

/// Buffers that are reused between simulations.
#[derive(Default)]
pub(crate) struct Workspace {
    signals: Vec<Signals>,
    /// By block of latents and then by signal, the weighted residuals.
    residuals: [[Vec<Block>; 2]; LATENT_COUNT / LANES + 1],
}

/// N of equation 1, for the feedback and for the command. Model errors are smooth, so it is far below the samples.
fn count_independent_samples(signal: usize, bin_count: usize) -> f32 {
    [40.0_f32, 20.0][signal].min(0.5 * bin_count as f32)
}

impl Objective<'_> {
    /// The same with a random centre and random weights, whose optimum is a draw of the weighted Bayesian bootstrap
    /// (Newton, Polson and Xu 2021).
    pub fn perturb(mut self, random: &mut Random) -> Self {
        self.centre.fill_with(|| random.normal() as f32);
        for weights in &mut self.segment_weights {
            weights.fill_with(|| (-libm::log(1.0 - random.uniform())).sqrt() as f32);
        }
        self
    }

    pub fn create_unit_weights(run_count: usize) -> Vec<[f32; SEGMENT_COUNT]> {
        vec![[1.0; SEGMENT_COUNT]; run_count]
    }

    /// Writes the weighted residuals of a run to `workspace.residuals[slot]`.
    pub fn compute_residuals<'w>(
        &self,
        (index, run): (usize, &Run),
        latents: &LatentBlock,
        workspace: &'w mut Workspace,
        slot: usize,
    ) -> &'w [Vec<Block>] {
        let inner: Vec<LatentBlock> =
            self.inner.iter().map(|&hypothesis| gather_latents(|_| (hypothesis, Some(index)))).collect();
        let inputs = [latents].into_iter().chain(&inner).zip(self.scales).zip(&run.loops);
        let inputs: Vec<LoopInput> = inputs
            .map(|((latents, scales), (gains, first))| LoopInput {
                scales,
                latents,
                gains,
                first_output: (*first).into(),
            })
            .collect();
        let excitation =
            Excitation { grid: run.grid, setpoint: &run.setpoint, noise: &[], bin_size: run.bin_size };
        simulate(&inputs, excitation, &mut workspace.signals);
        let (Signals { feedback, command }, all_residuals) =
            (&workspace.signals[0], &mut workspace.residuals[slot]);
        Width::widest().run(
            #[inline(always)]
            || {
                for (signal, (recorded, residuals)) in
                    run.targets.iter().zip(all_residuals.iter_mut()).enumerate()
                {
                    // A logged command has an unknown unit and offset, unless it is an inner setpoint.
                    let simulated = if signal == 0 { feedback } else { command };
                    let [factor, offset] = match signal == 1 && inner.is_empty() {
                        true => fit_line(simulated, recorded),
                        false => [Block::ONE, Block::ZERO],
                    };
                    let length = recorded.len().div_ceil(SEGMENT_COUNT);
                    residuals.clear();
                    for ((simulated, recorded), &weight) in simulated
                        .chunks(length)
                        .zip(recorded.chunks(length))
                        .zip(&self.segment_weights[index])
                    {
                        for (&value, &target) in simulated.iter().zip(recorded) {
                            keep_lanes();
                            residuals.push((value * factor + offset - target) * weight);
                        }
                    }
                }
            },
        );
        &all_residuals[..run.targets.len()]
    }

    /// The autocorrelation of the residuals, and the argument of the logarithm in equation 1.
    #[inline(always)]
    fn measure_residuals(&self, residuals: &[Block], signal: usize) -> [Block; 2] {
        let (mut square, mut product, mut previous) = (Block::from(1e-20), Block::ZERO, Block::ZERO);
        for &residual in residuals {
            keep_lanes();
            square += residual * residual;
            product += residual * previous;
            previous = residual;
        }
        let correlation = (product / square).clamp(0.0, self.max_correlation);
        let whitened = square * (correlation * correlation + 1.0) - correlation * product * 2.0;
        [
            correlation,
            (whitened / residuals.len() as f32).min(1e12).max(0.0) + FLOORS[signal] * FLOORS[signal],
        ]
    }

    /// Equation 1 for each of at most [`LANES`] candidates.
    fn compute_costs(&self, candidates: &[Hypothesis], workspace: &mut Workspace) -> Block {
        let get_candidate = |lane: usize| &candidates[lane.min(candidates.len() - 1)];
        let compute_prior = |lane| {
            get_candidate(lane)
                .latents
                .iter()
                .zip(&self.centre)
                .map(|(z, centre)| 0.5 * (z - centre).powi(2))
                .sum()
        };
        let mut costs: Block = Lanes(std::array::from_fn(compute_prior));
        for &(index, run) in &self.runs {
            let latents = gather_latents(|lane| (get_candidate(lane), Some(index)));
            for (signal, residuals) in
                self.compute_residuals((index, run), &latents, workspace, 0).iter().enumerate()
            {
                let [_, variance] = Width::widest().run(
                    #[inline(always)]
                    || self.measure_residuals(residuals, signal),
                );
                costs += variance.ln() * (0.5 * count_independent_samples(signal, residuals.len()));
            }
        }
        costs
    }

    /// The candidate with the lowest cost, of at most [`LANES`], and its index. Ties go to the earlier.
    pub fn select_best(
        &self,
        mut candidates: Vec<Hypothesis>,
        workspace: &mut Workspace,
    ) -> (usize, Hypothesis) {
        let Lanes(costs) = self.compute_costs(&candidates, workspace);
        let lane = (0..candidates.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).unwrap_or(0);
        (lane, Hypothesis { cost: costs[lane], ..candidates.swap_remove(lane) })
    }

    /// Moves to the prior's centre each shared latent whose move alone lowers the cost. Gradient steps seldom get
    /// there, since one latent that meets a kink, such as a saturation, shortens the step of all.
    pub fn release_latents(&self, hypothesis: Hypothesis, workspace: &mut Workspace) -> Hypothesis {
        let release = |latents: &[usize]| {
            let mut candidate = hypothesis.clone();
            latents.iter().for_each(|&latent| candidate.latents[latent] = self.centre[latent]);
            candidate
        };
        let (shared, mut gains): (Vec<usize>, Vec<(f32, usize)>) = ((0..SHARED_COUNT).collect(), Vec::new());
        for latents in shared.chunks(LANES - 1) {
            let candidates: Vec<Hypothesis> =
                [&[][..]].into_iter().chain(latents.chunks(1)).map(release).collect();
            let Lanes(costs) = self.compute_costs(&candidates, workspace);
            for (&latent, cost) in latents.iter().zip(&costs[1..]).filter(|(_, cost)| **cost <= costs[0]) {
                let prior_gain = 0.5 * (hypothesis.latents[latent] - self.centre[latent]).powi(2);
                gains.push(((cost + prior_gain - costs[0]).abs(), latent));
            }
        }
        // Those that the data notice least go first, and the lanes try ever more of them together.
        gains.sort_by(|a, b| a.0.total_cmp(&b.0));
        let order: Vec<usize> = gains.into_iter().map(|(_, latent)| latent).collect();
        let candidates = (0..LANES).map(|lane| release(&order[..order.len() * lane / (LANES - 1)]));
        self.select_best(candidates.collect(), workspace).1
    }

    /// Adds one run's terms to the Gauss-Newton matrix and the gradient. `locate` gives the row of each of `free`.
    fn add_run(
        &self,
        run: (usize, &Run),
        hypothesis: &Hypothesis,
        free: &[usize],
        workspace: &mut Workspace,
        mut add_term: impl FnMut(usize, usize, f64),
    ) {
        // Column 0 is the unchanged hypothesis, and column c changes `free[c - 1]`.
        let (block_count, base) =
            ((free.len() + 1).div_ceil(LANES), gather_latents(|_| (hypothesis, Some(run.0))));
        for block in 0..block_count {
            let mut latents = base.clone();
            for (column, &latent) in (1..).zip(free).filter(|(column, _)| column / LANES == block) {
                latents.values[latent].0[column % LANES] += DIFFERENCE_STEP;
            }
            self.compute_residuals(run, &latents, workspace, block);
        }
        let mut products = vec![Block::ZERO; (free.len() + 1) * block_count];
        let mut rows: Vec<Vec<Block>> = vec![Vec::new(); block_count];
        Width::widest().run(
            #[inline(always)]
            || {
                for signal in 0..run.1.targets.len() {
                    let reference = &workspace.residuals[0][signal];
                    let [correlation, variance] = self.measure_residuals(reference, signal);
                    let weight = count_independent_samples(signal, reference.len())
                        / (variance.0[0] * reference.len() as f32);
                    for (block, rows) in rows.iter_mut().enumerate() {
                        let mut previous = Block::ZERO;
                        rows.clear();
                        for (&residual, reference) in workspace.residuals[block][signal].iter().zip(reference)
                        {
                            keep_lanes();
                            let mut row = (residual - reference.0[0]) * (1.0 / DIFFERENCE_STEP);
                            if block == 0 {
                                row.0[0] = reference.0[0];
                            }
                            rows.push(row - previous * correlation.0[0]);
                            previous = row;
                        }
                    }
                    for column in 0..=free.len() {
                        for block in column / LANES..block_count {
                            let mut sum = Block::ZERO;
                            for (own, &other) in rows[column / LANES].iter().zip(&rows[block]) {
                                keep_lanes();
                                sum += other * own.0[column % LANES];
                            }
                            products[column * block_count + block] += sum * weight;
                        }
                    }
                }
            },
        );
        for column in 0..=free.len() {
            for other in column.max(1)..=free.len() {
                add_term(
                    column,
                    other,
                    products[column * block_count + other / LANES].0[other % LANES].into(),
                );
            }
        }
    }

    /// Levenberg-Marquardt iterations on the latents `free` (Nocedal and Wright 2006, section 10.3). The lanes try
    /// several dampings and step lengths at once.
    pub fn minimize(
        &self,
        mut hypothesis: Hypothesis,
        free: &[usize],
        iteration_count: usize,
        workspace: &mut Workspace,
    ) -> Hypothesis {
        let mut indices: Vec<usize> = self
            .runs
            .iter()
            .flat_map(|&(run, _)| free.iter().map(move |&latent| locate_latent(latent, run)))
            .collect();
        indices.sort_unstable();
        indices.dedup();
        let mut damping = 10.0;
        for _ in 0..iteration_count {
            let mut matrix = DMatrix::<f64>::identity(indices.len(), indices.len());
            let offsets =
                indices.iter().map(|&index| f64::from(hypothesis.latents[index] - self.centre[index]));
            let mut gradient = DVector::from_iterator(indices.len(), offsets);
            for &run in &self.runs {
                let rows: Vec<usize> = free
                    .iter()
                    .map(|&latent| indices.partition_point(|&index| index < locate_latent(latent, run.0)))
                    .collect();
                self.add_run(run, &hypothesis, free, workspace, |column, other, term| {
                    match column.checked_sub(1) {
                        None => gradient[rows[other - 1]] += term,
                        Some(column) => {
                            matrix[(rows[column].max(rows[other - 1]), rows[column].min(rows[other - 1]))] +=
                                term
                        }
                    }
                });
            }
            let (mut candidates, mut dampings) = (vec![hypothesis.clone()], vec![damping * 300.0]);
            for factor in DAMPING_FACTORS {
                let mut damped = matrix.clone();
                (0..indices.len()).for_each(|row| damped[(row, row)] += damping * factor);
                let Some(step) = Cholesky::new(damped).map(|cholesky| cholesky.solve(&gradient)) else {
                    continue;
                };
                for length in
                    STEP_LENGTHS.into_iter().filter(|_| step.iter().all(|change| change.is_finite()))
                {
                    let mut candidate = hypothesis.clone();
                    for (&index, change) in indices.iter().zip(&step) {
                        candidate.latents[index] -= (length * change).clamp(-MAX_MOVE, MAX_MOVE) as f32;
                    }
                    candidates.push(candidate);
                    dampings.push(damping * factor);
                }
            }
            let previous_cost = hypothesis.cost;
            let lane;
            (lane, hypothesis) = self.select_best(candidates, workspace);
            damping = dampings[lane].clamp(0.5, 1e8);
            if (0.0..TOLERANCE).contains(&(previous_cost - hypothesis.cost))
                && (lane > 0 || damping > 1e4)
                && damping < 300.0
                || damping >= 1e8
            {
                break;
            }
        }
        hypothesis
    }
}
