//! Random draws and Metropolis moves for a block of particles at once.

use std::sync::LazyLock;

use retrim_math::{Random, Width, keep_lanes};

use super::{Block, LANES, width};
use crate::statistics::normal_quantile;

const TABLE: usize = 4096;

/// Evenly spaced quantiles of a distribution in random order. Any run of them is a sample, and reading
/// one is a single vector load.
fn table(seed: u64, quantile: fn(f64) -> f64) -> Vec<f32> {
    let mut values: Vec<f32> = (0..TABLE).map(|i| quantile((i as f64 + 0.5) / TABLE as f64) as f32).collect();
    Random::new(seed).shuffle(&mut values);
    values.extend_from_within(..LANES);
    values
}

static NORMALS: LazyLock<Vec<f32>> = LazyLock::new(|| table(1, normal_quantile));
static LOG_UNIFORMS: LazyLock<Vec<f32>> = LazyLock::new(|| table(2, libm::log));

/// The smallest step worth trying after so many results, by whose root the posterior narrows.
pub(crate) fn smallest_step(results: usize) -> f32 {
    1.0 / (4.0 + results as f32).sqrt()
}

pub(crate) struct Sampler {
    pub random: Random,
    width: Width,
    normals: &'static [f32],
    log_uniforms: &'static [f32],
}

impl Sampler {
    pub fn new(random: Random) -> Self {
        Self { random, width: width(), normals: &NORMALS, log_uniforms: &LOG_UNIFORMS }
    }

    #[inline(always)]
    fn read(&mut self, table: &[f32]) -> Block {
        let mut block = Block::ZERO;
        block.0.copy_from_slice(&table[self.random.below(TABLE)..][..LANES]);
        block
    }

    #[inline(always)]
    pub fn normal(&mut self) -> Block {
        self.read(self.normals)
    }

    /// Moves some of `latents` by a preconditioned Crank-Nicolson step (Cotter et al. 2013, eq. 4.6), which
    /// keeps their standard normal prior. The step's size is drawn between `smallest` and 1.
    pub fn nudge(&mut self, latents: &mut [Block], smallest: f32) {
        vectorised!(self.width, {
            let step = retrim_math::fast::exp(retrim_math::fast::ln(smallest) * self.random.uniform() as f32);
            let step = (1.3 * step).min(1.0);
            let keep = (1.0 - step * step).sqrt();
            let (certain, share) = (self.random.below(latents.len()), self.random.uniform());
            for (index, latent) in latents.iter_mut().enumerate() {
                if index == certain || self.random.chance(share) {
                    *latent = *latent * keep + self.normal() * step;
                }
            }
        })
    }

    /// The Metropolis rule: keeps the moved `latents` in some lanes, and puts `before` back in the others.
    pub fn settle(&mut self, latents: &mut [Block], before: &[Block], fit: &mut Block, moved_fit: Block) {
        vectorised!(self.width, {
            let accepted = moved_fit - *fit - self.read(self.log_uniforms);
            for (latent, &before) in latents.iter_mut().zip(before) {
                keep_lanes();
                *latent = accepted.select(*latent, before);
            }
            *fit = accepted.select(moved_fit, *fit);
        })
    }
}
