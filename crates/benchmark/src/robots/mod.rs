//! Generated robots. Each generator draws another instance of its kind from a random stream.

mod components;
pub mod delfly;
pub mod landscapes;
pub mod loops;
pub mod machines;
pub mod manipulators;
pub mod missions;
pub mod surfaces;
pub mod traced;
mod traced_plants;
pub mod vehicles;

use std::sync::Arc;

use retrim_math::{Random, derive_seed};
use retrim_tune::{Behavior, Measurement, Observation, Space};

/// Draws one robot.
pub type Generator = fn(&mut Random) -> Robot;

/// Runs one trial per seed, given a setting and a fault level.
type Simulation = dyn Fn(&[f64], f64, &[u64]) -> Vec<Observation> + Send + Sync;

/// Seeds that a robot prescribes, in place of those derived from the study's seed.
#[derive(Clone, serde::Deserialize)]
pub struct FixedSeeds {
    /// The seed of each trial of a run.
    pub trials: Vec<u64>,
    /// The seeds of the evaluation trials.
    pub evaluations: Vec<u64>,
}

/// A simulated robot. Its fault level is 0 in the world in which it was tuned, and 1 in today's world.
#[derive(Clone)]
pub struct Robot {
    /// Its parameters.
    pub space: Space,
    /// Its measurements, with all that its engineer would declare.
    pub measurements: Vec<Measurement>,
    /// The behaviors that its trials report, with the parameters that each reads.
    pub behaviors: Vec<Behavior>,
    /// For a mission, the indices of the few parameters that an engineer who knows its faults would tune.
    pub picked: Vec<usize>,
    /// The number of fresh trials from which the true performance of a setting is estimated.
    pub evaluation_count: u64,
    fixed_seeds: Option<FixedSeeds>,
    simulation: Arc<Simulation>,
}

impl Robot {
    /// A robot whose trials are simulated one at a time.
    pub fn new(
        space: Space,
        measurements: Vec<Measurement>,
        simulate: impl Fn(&[f64], f64, &mut Random) -> Observation + Send + Sync + 'static,
    ) -> Self {
        Self::batched(space, measurements, move |setting, fault_level, seeds| {
            seeds.iter().map(|&seed| simulate(setting, fault_level, &mut Random::new(seed))).collect()
        })
    }

    /// A robot that simulates one trial per seed in a single call.
    pub fn batched(
        space: Space,
        measurements: Vec<Measurement>,
        simulate: impl Fn(&[f64], f64, &[u64]) -> Vec<Observation> + Send + Sync + 'static,
    ) -> Self {
        Self {
            space,
            measurements,
            behaviors: Vec::new(),
            picked: Vec::new(),
            evaluation_count: 128,
            fixed_seeds: None,
            simulation: Arc::new(simulate),
        }
    }

    /// The same robot, with prescribed seeds.
    pub fn with_seeds(self, seeds: FixedSeeds) -> Self {
        Self { evaluation_count: seeds.evaluations.len() as u64, fixed_seeds: Some(seeds), ..self }
    }

    /// The seed of the trial with this index, from 0.
    pub fn get_trial_seed(&self, study_seed: u64, index: usize) -> u64 {
        self.fixed_seeds
            .as_ref()
            .map_or_else(|| derive_seed(study_seed, index as u64), |seeds| seeds.trials[index])
    }

    /// Runs one trial.
    pub fn run_trial(&self, setting: &[f64], fault_level: f64, seed: u64) -> Observation {
        self.run_trials(setting, fault_level, &[seed]).swap_remove(0)
    }

    /// Runs one trial per seed.
    pub fn run_trials(&self, setting: &[f64], fault_level: f64, seeds: &[u64]) -> Vec<Observation> {
        (self.simulation)(setting, fault_level, seeds)
    }

    /// Runs the evaluation trials, whose seeds no study uses.
    pub fn sample_trials(&self, setting: &[f64], fault_level: f64) -> Vec<Observation> {
        let seeds: Vec<u64> = match &self.fixed_seeds {
            Some(seeds) => seeds.evaluations.clone(),
            None => (0..self.evaluation_count).map(|index| derive_seed(u64::MAX, index)).collect(),
        };
        self.run_trials(setting, fault_level, &seeds)
    }

    /// The true success rate of a setting, from 0 to 1.
    pub fn estimate_success(&self, setting: &[f64], fault_level: f64) -> f64 {
        let results = self.sample_trials(setting, fault_level);
        results.iter().filter(|result| result.succeeded()).count() as f64 / results.len() as f64
    }

    /// The same robot, with `transform` applied to each result.
    pub fn map_results(
        self,
        transform: impl Fn(&mut Observation, &mut Random) + Send + Sync + 'static,
    ) -> Self {
        let inner = self.simulation;
        let simulation = move |setting: &[f64], fault_level, seeds: &[u64]| {
            let mut results = inner(setting, fault_level, seeds);
            for (result, &seed) in results.iter_mut().zip(seeds) {
                transform(result, &mut Random::stream(seed, 1));
            }
            results
        };
        Self { simulation: Arc::new(simulation), ..self }
    }

    /// The same robot, with `transform` applied to the setting and the seeds before each simulation.
    pub fn map_inputs(self, transform: impl Fn(&mut [f64], &mut [u64]) + Send + Sync + 'static) -> Self {
        let inner = self.simulation;
        let simulation = move |setting: &[f64], fault_level, seeds: &[u64]| {
            let (mut setting, mut seeds) = (setting.to_vec(), seeds.to_vec());
            transform(&mut setting, &mut seeds);
            inner(&setting, fault_level, &seeds)
        };
        Self { simulation: Arc::new(simulation), ..self }
    }
}
