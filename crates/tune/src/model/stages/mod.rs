//! The model of a staged mission, for trials that report their behaviors.
//!
//! Most start values are sound, and a few are faults. Each parameter has edges, and past an edge one site, which is
//! usually the behavior that reads it, starts to fail. A sound start lies between its edges, and a faulty one
//! outside of them.
//!
//! ```text
//! (1) h(u) = min(m, ln 2 ((s u - o)⁺ / w)³)      an edge's hazard: u is the offset from the start, s the edge's sign,
//!                                               o its onset, w its softness and m its largest hazard
//! (2) P(success) = exp(-Σ h)                    over all edges, and a base hazard for each site
//! (3) P(report) = exp(-Σ_passed h) (1 - exp(-Σ_failing h)) P(the kind of ending)
//! ```
//!
//! In (3) each sum is over the edges of the sites with that role, so a site that was not reached counts for nothing.

mod prior;
mod sampling;
mod structure;

use std::sync::Arc;

use self::prior::{Edge, MissionPrior};
use self::sampling::{Chain, Particle, Results, count_latents};
pub(crate) use self::structure::{Role, Structure};
use super::evidence::Evidence;
use super::gates::{ABSENT_EDGE, AimSource, Gates, Window};
use super::interface::{Chances, Model, Predictor};
use super::layout::{Layout, Point};
use super::sampler::Sampler;
use super::{Block, LANES, width};

/// With this many parameters, the staged model and the peak have equal prior weight.
const EVEN_PARAMETER_COUNT: f64 = 5.0;
/// The staged model reads no measurement, so declared aims multiply its prior odds by this.
const AIMED_ODDS: f64 = 0.1;
/// A fit makes one sweep only, if the distinct results fill more blocks than this.
const MAX_SWEPT_BLOCKS: usize = 8;
/// A particle's optimum lies this far past a fault's near edge, in ranges, if the window is wide enough.
const PEAK_MARGIN: f32 = 0.08;

/// Equation 1, given the distance past the onset in units of the softness.
#[inline(always)]
fn compute_hazard(excess: Block, max_hazard: Block) -> Block {
    let excess = excess.clamp(0.0, 10.0);
    (excess * excess * excess * std::f32::consts::LN_2).min(max_hazard)
}

/// The staged model's share of the prior weight of the models that have no rehearsal or earlier study.
pub(super) fn compute_prior_share(layout: &Layout) -> f64 {
    let has_aims = layout.aims.iter().any(|aim| aim.source == AimSource::Declared);
    let odds =
        (layout.free() as f64 / EVEN_PARAMETER_COUNT).powi(2) * if has_aims { AIMED_ODDS } else { 1.0 };
    if layout.stages.is_some() { odds / (1.0 + odds) } else { 0.0 }
}

pub(super) struct StagedMission {
    prior: Arc<MissionPrior>,
    aim_count: usize,
}

impl StagedMission {
    pub fn new(layout: &Layout, structure: &Structure) -> Self {
        Self { prior: Arc::new(MissionPrior::new(layout, structure)), aim_count: layout.aims.len() }
    }
}

impl Model for StagedMission {
    fn latents(&self) -> usize {
        count_latents(self.prior.dimensions.len())
    }

    fn fit(&self, latents: &mut [Block], evidence: &Evidence, sweeps: usize, sampler: &mut Sampler) -> Block {
        let (results, mut log_likelihoods) = (Results::new(&self.prior, evidence), Block::ZERO);
        let sweeps = if results.count_blocks() > MAX_SWEPT_BLOCKS { sweeps.min(1) } else { sweeps };
        if sweeps > 0 {
            results.resample_untested_edges(latents, sampler);
        }
        vectorised!(width(), {
            for (lane, log_likelihood) in log_likelihoods.0.iter_mut().enumerate() {
                let mut chain =
                    Chain::new(Particle::from_lane(&self.prior, &results.extents, latents, lane), &results);
                for _ in 0..sweeps {
                    chain.run_sweep(sampler);
                }
                chain.particle.store_lane(latents, lane);
                *log_likelihood = chain.log_likelihood;
            }
        });
        log_likelihoods
    }

    fn predictor(&self, latents: &[Block]) -> Arc<dyn Predictor> {
        let blocks = latents.chunks(self.latents()).map(|latents| MissionBlock::new(&self.prior, latents));
        let (low, high) = ((-ABSENT_EDGE).into(), ABSENT_EDGE.into());
        let open = Window { low, high, steepness: Block::ONE, severity: [Block::ZERO; 2] };
        let gates = Gates { windows: vec![open; self.aim_count], limit_severity: 0.5.into() };
        Arc::new(Missions { prior: self.prior.clone(), blocks: blocks.collect(), gates })
    }
}

/// The same [`Edge`] of each particle of a block. `situation` is -1 for all.
#[derive(Clone, Copy)]
struct EdgeBlock {
    sign: Block,
    onset: Block,
    max_hazard: Block,
    severity: Block,
    situation: Block,
}

/// A block of particles, arranged for predictions.
struct MissionBlock {
    /// By parameter, as [`MissionPrior::collect_edges`] gives them.
    edges: Vec<[EdgeBlock; 4]>,
    inverse_softness: Block,
    /// The hazard that no parameter touches.
    base_hazard: Block,
    /// By situation, the start's hazard and its severe part.
    start_hazards: Vec<[Block; 2]>,
}

impl MissionBlock {
    fn new(prior: &MissionPrior, latents: &[Block]) -> Self {
        let extents = vec![[f32::MAX; 2]; prior.dimensions.len()];
        let particles: [Particle; LANES] =
            std::array::from_fn(|lane| Particle::from_lane(prior, &extents, latents, lane));
        let gather = |get_value: &dyn Fn(usize) -> f32| retrim_math::Lanes(std::array::from_fn(get_value));
        let gather_edges = |parameter| {
            let edges = particles.each_ref().map(|particle| particle.collect_edges(parameter));
            [0, 1, 2, 3].map(|index| {
                let gather_field = |get_field: fn(&Edge) -> f32| {
                    retrim_math::Lanes(edges.each_ref().map(|edges| get_field(&edges[index])))
                };
                EdgeBlock {
                    sign: gather_field(|edge| edge.sign),
                    onset: gather_field(|edge| edge.onset),
                    max_hazard: gather_field(|edge| edge.max_hazard * edge.sign.abs()),
                    severity: gather_field(|edge| edge.severity),
                    situation: gather_field(|edge| edge.situation.map_or(-1.0, |index| index as f32)),
                }
            })
        };
        let mut block = Self {
            edges: (0..prior.dimensions.len()).map(gather_edges).collect(),
            inverse_softness: gather(&|lane| 1.0 / particles[lane].shared.softness),
            base_hazard: gather(&|lane| particles[lane].shared.base_hazard + particles[lane].shared.flaky.1),
            start_hazards: Vec::new(),
        };
        let base = block.base_hazard + prior.unreached_hazard;
        let base = [base, base * gather(&|lane| particles[lane].shared.base_severity)];
        for situation in 0..=prior.situation_count {
            let mut sums = base;
            (0..block.edges.len())
                .for_each(|parameter| block.add_hazards(parameter, 0.0, situation, 1.0, &mut sums));
            block.start_hazards.push(sums);
        }
        block
    }

    /// Adds `factor` times a parameter's hazard at `offset`, and its severe part.
    #[inline(always)]
    fn add_hazards(
        &self,
        parameter: usize,
        offset: f32,
        situation: usize,
        factor: f32,
        sums: &mut [Block; 2],
    ) {
        for edge in &self.edges[parameter] {
            retrim_math::keep_lanes();
            let applies =
                edge.situation.below(0.0) + (edge.situation - situation as f32).map(f32::abs).below(0.5);
            let excess = (edge.sign * offset - edge.onset) * self.inverse_softness;
            let hazard = compute_hazard(excess, edge.max_hazard) * applies * factor;
            *sums = [sums[0] + hazard, sums[1] + hazard * edge.severity];
        }
    }
}

struct Missions {
    prior: Arc<MissionPrior>,
    blocks: Vec<MissionBlock>,
    /// No aim has a window, so that only a `min` or a `max` gates the outcome.
    gates: Gates,
}

impl Predictor for Missions {
    fn chances(&self, point: &Point, _foreign: bool, chances: &mut [Chances]) {
        let offsets = self.prior.dimensions.iter().map(|dimension| dimension.get_offset(point));
        let changes: Vec<(usize, f32)> =
            offsets.enumerate().filter(|(_, offset)| offset.abs() > 1e-6).collect();
        let situation = self.prior.get_situation(point);
        vectorised!(width(), {
            for (chances, block) in chances.iter_mut().zip(&self.blocks) {
                let mut sums = block.start_hazards[situation];
                for &(parameter, offset) in &changes {
                    block.add_hazards(parameter, 0.0, situation, -1.0, &mut sums);
                    block.add_hazards(parameter, offset, situation, 1.0, &mut sums);
                }
                let hazard = sums[0].clamp(1e-3, 1e3);
                let success = (Block::ZERO - hazard.min(13.0)).exp();
                *chances = Chances {
                    success,
                    severe: (Block::ONE - success) * (sums[1] / hazard).clamp(0.01, 0.99),
                };
            }
        });
    }

    fn get_gates(&self, _block: usize) -> Option<&Gates> {
        Some(&self.gates)
    }

    fn ceilings(&self) -> Vec<Block> {
        self.blocks.iter().map(|block| (Block::ZERO - block.base_hazard).exp()).collect()
    }

    fn move_to_peak(&self, particle: usize, point: &mut Point) {
        let (block, lane) = (&self.blocks[particle / LANES], particle % LANES);
        for (dimension, edges) in self.prior.dimensions.iter().zip(&block.edges) {
            let compute_bound = |sign: f32| {
                let onsets =
                    edges.iter().filter(|edge| edge.sign.0[lane] == sign).map(|edge| edge.onset.0[lane]);
                sign * onsets.fold(f32::MAX, f32::min)
            };
            let (low, high, offset) = (compute_bound(-1.0), compute_bound(1.0), dimension.get_offset(point));
            if !(low..=high).contains(&offset) {
                let margin = PEAK_MARGIN.min(0.5 * high - 0.5 * low);
                let inside = 0.0_f32.max(low + margin).min(high - margin);
                dimension.set_offset(
                    point,
                    if (low..=high).contains(&0.0) {
                        0.0
                    } else {
                        inside.signum() * dimension.round_up(inside.abs())
                    },
                );
            }
        }
    }
}
