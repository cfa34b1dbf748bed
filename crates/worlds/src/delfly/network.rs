//! A small recurrent network: both readings and its own last rudder, four hidden units, one output.

use super::Observation;
use super::controller::Pilot;
use crate::{Tunable, WorldError};

const HIDDEN: usize = 4;
/// The hidden units' weights for the disparity, the window, the last rudder and their bias, four of each;
/// then the output's weights for the hidden units, and its bias.
const WEIGHTS: usize = 5 * HIDDEN + 1;
const MAX_WEIGHT: f64 = 3.0;
/// Found by CMA-ES on the baseline alone; the example `train_network` writes the file.
const START: [f64; WEIGHTS] = include!("weights.txt");

#[derive(Default)]
pub(super) struct Network {
    weights: [f32; WEIGHTS],
    rudder: f32,
}

impl Network {
    pub(super) fn tunables() -> Vec<Tunable> {
        let range = Some((-MAX_WEIGHT, MAX_WEIGHT));
        START
            .iter()
            .enumerate()
            .map(|(index, &start)| Tunable { name: format!("w{index}"), start, range })
            .collect()
    }
}

impl Pilot for Network {
    fn start(&mut self, parameters: &[f64]) {
        *self = Self { weights: std::array::from_fn(|index| parameters[index] as f32), rudder: 0.0 };
    }

    #[inline(always)]
    fn steer(&mut self, seen: Observation, _tick: u32) -> Result<f32, WorldError> {
        // Each input is centred where decisions are made, so that weights near 1 already switch there.
        let (disparity, window) = (seen.disparity - 4.0, ((seen.window - 75.0) * 0.1).clamp(-1.0, 1.0));
        let weight = |row: usize, unit: usize| self.weights[row * HIDDEN + unit];
        let outputs: [f32; HIDDEN] = std::array::from_fn(|unit| {
            let sum = weight(0, unit) * disparity + weight(1, unit) * window + weight(2, unit) * self.rudder;
            let sum = sum + weight(3, unit);
            weight(4, unit) * sum / (1.0 + sum.abs())
        });
        self.rudder = (0.5 * (outputs.iter().sum::<f32>() + weight(5, 0))).clamp(-1.0, 1.0);
        Ok(self.rudder)
    }

    fn steer_and_tell(&mut self, seen: Observation, tick: u32) -> Result<(f32, &str), WorldError> {
        Ok((self.steer(seen, tick)?, "network"))
    }
}
