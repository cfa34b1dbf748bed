//! A plant in the terms of control texts.

use std::f64::consts::TAU;

use crate::experiment::compute_median;
use crate::prior::LoopBlock;
use crate::{Block, LANES};

/// A time constant of more than this many runs is reported as an integrator.
const INTEGRATOR_RUNS: f64 = 1.5;
/// Friction and disturbances are reported from this share of the typical command.
const MIN_INPUT_SHARE: f64 = 0.03;
/// A mode is reported from this share of the output, and as a resonance below this damping ratio.
const MIN_MODE_SHARE: f64 = 0.1;
const MAX_RESONANT_DAMPING: f64 = 0.7;

/// What the ensemble has identified. Times are in the experiments' unit. All but `delays` is of its first member.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlantDescription {
    /// Each member's dead time.
    pub delays: [f64; LANES],
    /// The number of poles that are too slow to tell from an integrator.
    pub integrator_count: usize,
    /// Of the stable real poles, longest first.
    pub time_constants: Vec<f64>,
    /// That of an unstable pole.
    pub unstable_time_constant: Option<f64>,
    /// Each frequency, in cycles per unit of time, with its damping ratio.
    pub resonances: Vec<(f64, f64)>,
    /// Whether dry friction is noticeable.
    pub has_friction: bool,
    /// Whether a disturbance recurs in each run.
    pub has_disturbance: bool,
}

impl PlantDescription {
    fn add_pole(&mut self, rate: f64, duration: f64) {
        match () {
            () if rate.abs() * duration * INTEGRATOR_RUNS < 1.0 => self.integrator_count += 1,
            () if rate > 0.0 => self.time_constants.push(1.0 / rate),
            () => self.unstable_time_constant = Some(-1.0 / rate),
        }
    }

    /// Adds the roots of s² + 2 `decay` s + `square`.
    fn add_pole_pair(&mut self, decay: f64, square: f64, duration: f64) {
        let (frequency, spread) = (square.max(0.0).sqrt(), (decay * decay - square).max(0.0).sqrt());
        match () {
            () if spread > 0.0 => [decay + spread, square / (decay + spread)]
                .into_iter()
                .for_each(|rate| self.add_pole(rate, duration)),
            // An oscillation that is slower than the run cannot be told from a drift.
            () if frequency * duration < TAU => {
                [2.0 * decay, 0.0].into_iter().for_each(|rate| self.add_pole(rate, duration))
            }
            () if decay < MAX_RESONANT_DAMPING * frequency => {
                self.resonances.push((frequency / TAU, decay / frequency))
            }
            () => self.time_constants.extend([1.0 / frequency; 2]),
        }
    }
}

/// `hold` is the delay that the simulation's zero-order hold adds.
pub(crate) fn describe_plant(LoopBlock { plant, scales, .. }: &LoopBlock, hold: f64) -> PlantDescription {
    let get_first = |block: Block| f64::from(block.0[0]);
    // A feature counts only if most members need it.
    let get_size =
        |block: Block| compute_median(block.0.iter().map(|value| f64::from(value.abs())).collect());
    let disturbances = [plant.loads[0][0], plant.loads[1][0], plant.wave[0], plant.wave[1]];
    let mut description = PlantDescription {
        delays: plant.delay.0.map(|delay| f64::from(delay) + hold),
        has_friction: get_size(plant.friction) > MIN_INPUT_SHARE,
        has_disturbance: disturbances.into_iter().any(|size| get_size(size) > MIN_INPUT_SHARE),
        ..PlantDescription::default()
    };
    let (inertia, frequency) = (get_first(plant.inertia).max(1e-9), scales.frequency);
    let stiffness = get_first(plant.stiffness) + 2.0 * get_first(plant.curvature) * scales.operating_point;
    description.add_pole_pair(
        0.5 * frequency * (1.0 - inertia) / inertia,
        frequency * frequency * stiffness / inertia,
        scales.duration,
    );
    description.add_pole(1.0 / get_first(plant.lag), scales.duration);
    if get_size(plant.mode_share) > MIN_MODE_SHARE {
        let mode_frequency = get_first(plant.mode_frequency);
        description.add_pole_pair(
            get_first(plant.mode_damping) * mode_frequency,
            mode_frequency * mode_frequency,
            scales.duration,
        );
    }
    description.time_constants.retain(|&time_constant| time_constant > 0.5 * scales.period);
    description.time_constants.sort_by(|a, b| b.total_cmp(a));
    description
}
