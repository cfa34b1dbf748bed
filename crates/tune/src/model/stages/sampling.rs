//! One particle of the staged model: its likelihood and its Metropolis moves. The lanes of a block hold results
//! here, since each particle blames other parameters.

use retrim_math::fast;

use super::compute_hazard;
use super::prior::{
    EDGE_LATENTS, Edge, FAULT_LATENTS, FAULT_SLOTS, Fault, MissionPrior, SHARED_LATENTS, Shared,
};
use super::structure::Role;
use crate::model::datum::{Class, Datum};
use crate::model::evidence::Evidence;
use crate::model::sampler::Sampler;
use crate::model::{Block, LANES};

/// In a sweep, each fault slot gets this many rounds of moves, and the shared latents this many moves.
const FAULT_ROUNDS: usize = 4;
const SHARED_MOVES: usize = 1;
/// The step of a local move, in standard deviations of the prior.
const LOCAL_STEP: f32 = 0.5;

/// Up to [`LANES`] distinct results. Each weight is the number of trials with that result.
struct Rows {
    /// By parameter, the offset from the start.
    offsets: Vec<Block>,
    situations: Block,
    /// By site: the weight if it passed, and 1 if it is failing.
    passed: Vec<Block>,
    failing: Vec<Block>,
    /// The weights of failures: of all, of the severe and of the mild ones.
    failures: [Block; 3],
}

pub(super) struct Results {
    blocks: Vec<Rows>,
    /// By parameter, the largest distance from the start downward and upward.
    pub extents: Vec<[f32; 2]>,
}

impl Results {
    pub fn new(prior: &MissionPrior, evidence: &Evidence) -> Self {
        let is_same = |a: &&Datum, b: &&Datum| {
            (&a.point, &a.roles, a.breaks_limit) == (&b.point, &b.roles, b.breaks_limit)
        };
        let runs = evidence.runs.iter().filter(|run| !run.foreign);
        let groups = runs
            .flat_map(|run| evidence.rows[run.rows.clone()].chunk_by(is_same).map(|rows| (rows, run.class)));
        let (mut blocks, mut extents) = (Vec::<Rows>::new(), vec![[0.0_f32; 2]; prior.dimensions.len()]);
        for (index, (group, class)) in groups.enumerate() {
            if index % LANES == 0 {
                let (offsets, passed) =
                    (vec![Block::ZERO; extents.len()], vec![Block::ZERO; prior.site_count]);
                let failing = passed.clone();
                blocks.push(Rows {
                    offsets,
                    situations: Block::ZERO,
                    passed,
                    failing,
                    failures: [Block::ZERO; 3],
                });
            }
            let (rows, lane, datum, weight) =
                (&mut blocks[index / LANES], index % LANES, group[0], group.len() as f32);
            for ((dimension, offsets), extent) in
                prior.dimensions.iter().zip(&mut rows.offsets).zip(&mut extents)
            {
                offsets.0[lane] = dimension.get_offset(&datum.point);
                *extent = [extent[0].max(-offsets.0[lane]), extent[1].max(offsets.0[lane])];
            }
            rows.situations.0[lane] = prior.get_situation(&datum.point) as f32;
            for ((role, passed), failing) in datum.roles.iter().zip(&mut rows.passed).zip(&mut rows.failing) {
                passed.0[lane] = weight * f32::from(*role == Role::Passed);
                failing.0[lane] = f32::from(*role == Role::Failing);
            }
            // A broken limit explains its failure.
            let classes = [class != Class::Success, class == Class::Severe, class == Class::Mild];
            for (weights, applies) in rows.failures.iter_mut().zip(classes) {
                weights.0[lane] = weight * f32::from(applies && !datum.breaks_limit);
            }
        }
        Self { blocks, extents }
    }

    pub fn count_blocks(&self) -> usize {
        self.blocks.len()
    }

    /// Draws afresh the edges on the sides that no result has moved toward, whose posterior is their prior.
    pub fn resample_untested_edges(&self, latents: &mut [Block], sampler: &mut Sampler) {
        let edges = latents[FIRST_EDGE_LATENT..].chunks_mut(EDGE_LATENTS).zip(self.extents.as_flattened());
        edges
            .filter(|(_, extent)| **extent <= 0.0)
            .for_each(|(latents, _)| latents.fill_with(|| sampler.normal()));
    }

    /// Whether any result lies past an edge's onset.
    #[inline(always)]
    fn is_crossed(&self, parameter: usize, edge: &Edge) -> bool {
        edge.sign != 0.0 && self.extents[parameter][usize::from(edge.sign > 0.0)] > edge.onset
    }
}

/// The hazards of a block of results: at the sites that passed, at the failing ones, and the severe part of those.
type Hazards = [Block; 3];

/// A particle's latents, and what they decode to.
pub(super) struct Particle<'a> {
    prior: &'a MissionPrior,
    latents: Vec<f32>,
    pub shared: Shared,
    faults: [Option<Fault>; FAULT_SLOTS],
    edges: Vec<[Edge; 2]>,
}

const FIRST_EDGE_LATENT: usize = SHARED_LATENTS + FAULT_SLOTS * FAULT_LATENTS;

pub(super) fn count_latents(parameter_count: usize) -> usize {
    FIRST_EDGE_LATENT + 2 * EDGE_LATENTS * parameter_count
}

#[inline(always)]
fn get_latents<const N: usize>(latents: &[f32], first: usize) -> [f32; N] {
    latents[first..].first_chunk().copied().unwrap_or([0.0; N])
}

/// A preconditioned Crank-Nicolson step (Cotter et al. 2013, eq. 4.6) of all latents from the index `first` on.
#[inline(always)]
fn propose_step<const N: usize>(
    mut latents: [f32; N],
    first: usize,
    step: f32,
    sampler: &mut Sampler,
) -> [f32; N] {
    let retained = (1.0 - step * step).sqrt();
    for (latent, normal) in latents[first..].iter_mut().zip(sampler.normal().0) {
        *latent = retained * *latent + step * normal;
    }
    latents
}

impl<'a> Particle<'a> {
    /// Edges beyond `extents` are left out, which saves most of the work.
    pub fn from_lane(prior: &'a MissionPrior, extents: &[[f32; 2]], latents: &[Block], lane: usize) -> Self {
        Self::decode(prior, extents, latents.iter().map(|block| block.0[lane]).collect())
    }

    pub fn store_lane(&self, latents: &mut [Block], lane: usize) {
        latents.iter_mut().zip(&self.latents).for_each(|(block, &latent)| block.0[lane] = latent);
    }

    fn decode(prior: &'a MissionPrior, extents: &[[f32; 2]], latents: Vec<f32>) -> Self {
        let shared = prior.decode_shared(&get_latents(&latents, 0));
        let decode_fault =
            |slot| prior.decode_fault(&shared, &get_latents(&latents, SHARED_LATENTS + slot * FAULT_LATENTS));
        let mut edges = vec![[Edge::default(); 2]; extents.len()];
        for (index, &extent) in extents.as_flattened().iter().enumerate().filter(|(_, extent)| **extent > 0.0)
        {
            let own = get_latents(&latents, FIRST_EDGE_LATENT + index * EDGE_LATENTS);
            edges[index / 2][index % 2] = prior.decode_edge(&shared, (index / 2, index % 2), extent, &own);
        }
        Self { prior, shared, faults: std::array::from_fn(decode_fault), edges, latents }
    }

    #[inline(always)]
    pub fn collect_edges(&self, parameter: usize) -> [Edge; 4] {
        self.prior.collect_edges(parameter, self.edges[parameter], &self.faults)
    }

    /// Adds `factor` times the hazards of one parameter's edges.
    #[inline(always)]
    fn add_hazards(&self, results: &Results, parameter: usize, factor: f32, sums: &mut [Hazards]) {
        for edge in self.collect_edges(parameter) {
            if !results.is_crossed(parameter, &edge) {
                continue;
            }
            for (rows, [passed, failing, severe]) in results.blocks.iter().zip(&mut *sums) {
                let excess =
                    (rows.offsets[parameter] * edge.sign - edge.onset) * (1.0 / self.shared.softness);
                let mut hazard = compute_hazard(excess, edge.max_hazard.into()) * factor;
                if let Some(situation) = edge.situation {
                    hazard *= (rows.situations - situation as f32).map(f32::abs).below(0.5);
                }
                *passed += hazard * rows.passed[edge.site];
                *failing += hazard * rows.failing[edge.site];
                *severe += hazard * rows.failing[edge.site] * edge.severity;
            }
        }
    }

    #[inline(always)]
    fn compute_hazards(&self, results: &Results) -> Vec<Hazards> {
        let Shared { base_hazard, base_severity, flaky: (flaky_site, flaky_hazard), .. } = self.shared;
        let mut sums = Vec::with_capacity(results.blocks.len());
        for rows in &results.blocks {
            let [passed, failing] = [&rows.passed, &rows.failing].map(|sites| {
                let sum = sites.iter().fold(Block::ZERO, |sum, &site| sum + site);
                sum * (base_hazard / sites.len() as f32) + sites[flaky_site] * flaky_hazard
            });
            sums.push([passed, failing, failing * base_severity]);
        }
        let is_faulty =
            |parameter: usize| self.faults.iter().flatten().any(|fault| fault.parameter == parameter);
        for (parameter, [low, high]) in self.edges.iter().enumerate() {
            if low.sign == 0.0 && high.sign == 0.0 && !is_faulty(parameter) {
                continue;
            }
            self.add_hazards(results, parameter, 1.0, &mut sums);
        }
        sums
    }
}

/// Equation 3 of [`super`].
#[inline(always)]
fn compute_log_likelihood(results: &Results, hazards: &[Hazards]) -> f32 {
    let mut sum = Block::ZERO;
    for (rows, &[passed, failing, severe]) in results.blocks.iter().zip(hazards) {
        let (failing, [failures, severe_failures, mild_failures]) = (failing.max(1e-4), rows.failures);
        let severity = (severe / failing).clamp(0.01, 0.99);
        let share = severe_failures.select(severity, mild_failures.select(Block::ONE - severity, Block::ONE));
        sum += ((Block::ONE - (Block::ZERO - failing).exp()).max(1e-5) * share).ln() * failures - passed;
    }
    sum.total()
}

/// A Markov chain on one particle. It keeps the hazards, so that a move costs only the parameters that it touches.
pub(super) struct Chain<'a> {
    pub particle: Particle<'a>,
    pub log_likelihood: f32,
    results: &'a Results,
    hazards: Vec<Hazards>,
    proposed_hazards: Vec<Hazards>,
}

impl<'a> Chain<'a> {
    #[inline(always)]
    pub fn new(particle: Particle<'a>, results: &'a Results) -> Self {
        let hazards = particle.compute_hazards(results);
        let log_likelihood = compute_log_likelihood(results, &hazards);
        Self { particle, log_likelihood, results, proposed_hazards: hazards.clone(), hazards }
    }

    #[inline(always)]
    fn is_accepted(&self, log_likelihood: f32, sampler: &mut Sampler) -> bool {
        fast::ln((sampler.random.uniform() as f32).max(1e-30)) < log_likelihood - self.log_likelihood
    }

    /// The Metropolis rule for a `change` that touches only `parameters`. The caller undoes a rejected change.
    #[inline(always)]
    fn try_change(
        &mut self,
        parameters: &[usize],
        sampler: &mut Sampler,
        change: impl FnOnce(&mut Particle),
    ) -> bool {
        self.proposed_hazards.copy_from_slice(&self.hazards);
        for &parameter in parameters {
            self.particle.add_hazards(self.results, parameter, -1.0, &mut self.proposed_hazards);
        }
        change(&mut self.particle);
        for &parameter in parameters {
            self.particle.add_hazards(self.results, parameter, 1.0, &mut self.proposed_hazards);
        }
        let log_likelihood = compute_log_likelihood(self.results, &self.proposed_hazards);
        let is_accepted = self.is_accepted(log_likelihood, sampler);
        if is_accepted {
            self.log_likelihood = log_likelihood;
            std::mem::swap(&mut self.hazards, &mut self.proposed_hazards);
        }
        is_accepted
    }

    /// Moves a slot's latents from the index `first` on.
    #[inline(always)]
    fn move_fault(&mut self, slot: usize, first: usize, step: f32, sampler: &mut Sampler) {
        let (index, particle) = (SHARED_LATENTS + slot * FAULT_LATENTS, &self.particle);
        let latents = propose_step(get_latents(&particle.latents, index), first, step, sampler);
        let (old, new) = (particle.faults[slot], particle.prior.decode_fault(&particle.shared, &latents));
        let is_accepted = match [old, new].map(|fault| fault.map(|fault| fault.parameter)) {
            [None, None] => true,
            [Some(one), other] | [other, Some(one)] => {
                let parameters = [one, other.unwrap_or(one)];
                let count = 1 + usize::from(parameters[1] != one);
                self.try_change(&parameters[..count], sampler, |particle| particle.faults[slot] = new)
            }
        };
        if is_accepted {
            self.particle.latents[index..][..FAULT_LATENTS].copy_from_slice(&latents);
        }
        self.particle.faults[slot] = if is_accepted { new } else { old };
    }

    #[inline(always)]
    fn move_edge(&mut self, parameter: usize, side: usize, sampler: &mut Sampler) {
        let (index, particle) = (FIRST_EDGE_LATENT + (2 * parameter + side) * EDGE_LATENTS, &self.particle);
        let latents = propose_step([0.0; EDGE_LATENTS], 0, 1.0, sampler);
        let old = particle.edges[parameter][side];
        let extent = self.results.extents[parameter][side];
        let new = particle.prior.decode_edge(&particle.shared, (parameter, side), extent, &latents);
        let is_accepted = (old.sign == 0.0 && new.sign == 0.0)
            || self.try_change(&[parameter], sampler, |particle| particle.edges[parameter][side] = new);
        if is_accepted {
            self.particle.latents[index..][..EDGE_LATENTS].copy_from_slice(&latents);
        }
        self.particle.edges[parameter][side] = if is_accepted { new } else { old };
    }

    #[inline(always)]
    fn move_shared(&mut self, sampler: &mut Sampler) {
        let mut latents = self.particle.latents.clone();
        let step = if sampler.random.chance(0.5) { LOCAL_STEP } else { 1.0 };
        let shared: [f32; SHARED_LATENTS] = propose_step(get_latents(&latents, 0), 0, step, sampler);
        latents[..SHARED_LATENTS].copy_from_slice(&shared);
        let moved =
            Self::new(Particle::decode(self.particle.prior, &self.results.extents, latents), self.results);
        if self.is_accepted(moved.log_likelihood, sampler) {
            *self = moved;
        }
    }

    #[inline(always)]
    pub fn run_sweep(&mut self, sampler: &mut Sampler) {
        for slot in (0..FAULT_SLOTS).cycle().take(FAULT_SLOTS * FAULT_ROUNDS) {
            // Birth or death; then, twice, another value at the same site; then another window on the same value.
            for (first, step) in [(0, 1.0), (2, 1.0), (2, 1.0), (4, LOCAL_STEP)] {
                if first == 0 || self.particle.faults[slot].is_some() {
                    self.move_fault(slot, first, step, sampler);
                }
            }
        }
        for (index, _) in
            self.results.extents.as_flattened().iter().enumerate().filter(|(_, extent)| **extent > 0.0)
        {
            self.move_edge(index / 2, index % 2, sampler);
        }
        for _ in 0..SHARED_MOVES {
            self.move_shared(sampler);
        }
    }
}
