//! A small network, trained by back-propagation with Adam (Kingma and Ba 2015, algorithm 1).
//!
//! It is written on [`Block`]s, not on a matrix library, so that every processor gives the same bits.

use retrim_math::{Random, Width, keep_lanes};
use serde::{Deserialize, Serialize};

use crate::model::{Block, LANES, width};

/// Blocks in a batch.
pub(crate) const BLOCKS: usize = 8;
pub(crate) const BATCH: usize = BLOCKS * LANES;

/// The learning rate falls from this to 0.
const FIRST_RATE: f32 = 0.01;
/// The weight decay, times the number of cases.
const DECAY: f32 = 1000.0;

/// One unit's value for each case of a batch.
pub(crate) type Unit = [Block; BLOCKS];
pub(crate) const SILENT: Unit = [Block::ZERO; BLOCKS];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Network {
    /// The number of inputs, then of each layer's units.
    sizes: Vec<usize>,
    /// Layer by layer and unit by unit: a weight for each input, then the bias.
    weights: Vec<f32>,
}

/// The values of every layer, from the inputs to the outputs.
pub(crate) struct Pass {
    layers: Vec<Vec<Unit>>,
    width: Width,
}

impl Pass {
    pub fn inputs(&mut self) -> &mut [Unit] {
        &mut self.layers[0]
    }

    pub fn outputs_mut(&mut self) -> &mut [Unit] {
        self.layers.last_mut().map_or(&mut [], |layer| layer)
    }

    /// Turns the outputs into the probabilities of classes.
    pub fn classify(&mut self) {
        vectorised!(self.width, {
            for value in self.outputs_mut().as_flattened_mut() {
                keep_lanes();
                *value = value.clamp(-25.0, 25.0).exp();
            }
            let totals = weighted_sum(0.0, std::iter::repeat(1.0), self.outputs());
            for unit in self.outputs_mut() {
                for block in 0..BLOCKS {
                    keep_lanes();
                    unit[block] = unit[block] / totals[block];
                }
            }
        });
    }

    pub fn outputs(&self) -> &[Unit] {
        &self.layers[self.layers.len() - 1]
    }
}

#[inline(always)]
fn weighted_sum(bias: f32, weights: impl Iterator<Item = f32> + Clone, units: &[Unit]) -> Unit {
    let mut whole = SILENT;
    // Half a batch at a time, so that the sums fit in the registers of AVX2.
    for half in 0..2 {
        let mut sum = [Block::from(bias); BLOCKS / 2];
        for (weight, unit) in weights.clone().zip(units) {
            for (sum, &value) in sum.iter_mut().zip(&unit[half * BLOCKS / 2..]) {
                keep_lanes();
                *sum += value * weight;
            }
        }
        whole[half * BLOCKS / 2..][..BLOCKS / 2].copy_from_slice(&sum);
    }
    whole
}

/// Squareplus (Barron 2021, eq. 1): a smooth rectifier whose slope follows from its value.
#[inline(always)]
fn activate(sum: Block) -> Block {
    (sum + (sum * sum + 0.25).map(f32::sqrt)) * 0.5
}

#[inline(always)]
fn slope(value: Block) -> Block {
    value * value / (value * value + 0.0625)
}

impl Network {
    pub fn new(sizes: Vec<usize>, random: &mut Random) -> Self {
        let mut weights = Vec::new();
        for layer in sizes.windows(2) {
            let scale = (1.5 / (layer[0] + 1) as f64).sqrt();
            weights.extend((0..(layer[0] + 1) * layer[1]).map(|_| (scale * random.normal()) as f32));
        }
        Self { sizes, weights }
    }

    /// Whether a network that was read from a file has these numbers of inputs and classes, and is whole.
    pub fn fits(&self, inputs: usize, classes: usize) -> bool {
        let count = || self.sizes.windows(2).map(|layer| (layer[0] + 1) * layer[1]).sum::<usize>();
        self.sizes.len() > 1
            && (self.sizes.first(), self.sizes.last()) == (Some(&inputs), Some(&classes))
            && self.sizes.iter().all(|&size| (1..100_000).contains(&size))
            && count() == self.weights.len()
            && self.weights.iter().all(|weight| weight.abs() < 1e4)
    }

    pub fn pass(&self) -> Pass {
        Pass { layers: self.sizes.iter().map(|&size| vec![SILENT; size]).collect(), width: width() }
    }

    pub fn forward(&self, pass: &mut Pass) {
        let (last, mut weights) = (self.sizes.len() - 1, &self.weights[..]);
        vectorised!(pass.width, {
            for layer in 1..=last {
                let (before, after) = pass.layers.split_at_mut(layer);
                let inputs = &before[layer - 1];
                for unit in &mut after[0] {
                    let row;
                    (row, weights) = weights.split_at(inputs.len() + 1);
                    *unit = weighted_sum(row[inputs.len()], row.iter().copied(), inputs);
                    for value in unit.iter_mut().filter(|_| layer < last) {
                        keep_lanes();
                        *value = activate(*value);
                    }
                }
            }
        });
    }

    /// The gradient, summed over a batch whose outputs were replaced by their errors. The pass is used up.
    fn backward(&self, pass: &mut Pass, gradient: &mut [f32]) {
        let (last, mut end) = (self.sizes.len() - 1, self.weights.len());
        vectorised!(pass.width, {
            for layer in (1..=last).rev() {
                let (before, after) = pass.layers.split_at_mut(layer);
                let (inputs, errors) = (&mut before[layer - 1], &after[0]);
                let stride = inputs.len() + 1;
                let range = end - stride * errors.len()..end;
                end = range.start;
                for (row, error) in gradient[range.clone()].chunks_mut(stride).zip(errors) {
                    let error = *error;
                    for (slot, input) in row.iter_mut().zip(inputs.iter().chain([&[Block::ONE; BLOCKS]])) {
                        let mut sum = error[0] * input[0];
                        for block in 1..BLOCKS {
                            keep_lanes();
                            sum += error[block] * input[block];
                        }
                        *slot = sum.total();
                    }
                }
                for (index, input) in inputs.iter_mut().enumerate().filter(|_| layer > 1) {
                    let column = self.weights[range.clone()][index..].iter().step_by(stride).copied();
                    let sum = weighted_sum(0.0, column, errors);
                    for block in 0..BLOCKS {
                        keep_lanes();
                        input[block] = sum[block] * slope(input[block]);
                    }
                }
            }
        });
    }

    /// Trains on `batches` random batches of the cases, whose inputs stand row by row.
    pub fn train(&mut self, inputs: &[f32], classes: &[u8], batches: usize, random: &mut Random) {
        self.descend(inputs, batches, random, |pass, rows| {
            pass.classify();
            for (case, &row) in rows.iter().enumerate() {
                pass.outputs_mut()[usize::from(classes[row])][case / LANES].0[case % LANES] -= 1.0;
            }
        });
    }

    /// The same for any loss. `errors` replaces the outputs for these rows by the loss's gradient.
    pub fn descend(
        &mut self,
        inputs: &[f32],
        batches: usize,
        random: &mut Random,
        errors: impl Fn(&mut Pass, &[usize; BATCH]),
    ) {
        let (mut pass, length) = (self.pass(), self.sizes[0]);
        let rows = inputs.len() / length;
        let mut gradient = vec![0.0; self.weights.len()];
        let (mut means, mut squares) = (gradient.clone(), gradient.clone());
        // The weight of a Gaussian prior falls as the cases grow.
        let decay = DECAY / rows.max(3000) as f32;
        let mut unbiased = 0.0;
        for step in 0..batches {
            let chosen = std::array::from_fn(|case| {
                let row = random.below(rows);
                for (unit, &value) in pass.inputs().iter_mut().zip(&inputs[row * length..]) {
                    unit[case / LANES].0[case % LANES] = value;
                }
                row
            });
            self.forward(&mut pass);
            errors(&mut pass, &chosen);
            self.backward(&mut pass, &mut gradient);
            let rate = FIRST_RATE * (1.0 - step as f32 / batches as f32);
            unbiased += 0.01 * (1.0 - unbiased);
            vectorised!(pass.width, {
                let moments = means.iter_mut().zip(&mut squares);
                for ((weight, &slope), (mean, square)) in self.weights.iter_mut().zip(&gradient).zip(moments)
                {
                    // The small terms keep the moments of idle weights clear of the slow subnormal numbers.
                    *mean += 0.1 * (slope + 1e-20 - *mean);
                    *square += 0.01 * (slope * slope + 1e-8 - *square);
                    *weight -= rate * (*mean / (*square / unbiased).sqrt() + decay * *weight);
                }
            });
        }
    }
}
