//! The allowed setting nearest to a start that the constraints exclude.

use retrim_math::Random;

use crate::{Setting, Space};

/// Random settings that are tried, and the values that are tried for each parameter alone.
const SAMPLE_COUNT: usize = 4000;
const AXIS_SAMPLE_COUNT: usize = 64;
const BISECTION_COUNT: usize = 20;

impl Space {
    /// A setting that meets every constraint and is locally nearest to the start; `None` if sampling finds none.
    pub fn find_nearest_allowed(&self) -> Option<Setting> {
        let (start, mut random) = (self.start(), Random::new(0));
        let start_unit = self.to_unit(&start);
        let single_moves = (0..start.len() * AXIS_SAMPLE_COUNT).map(|sample| {
            let (index, step) = (sample / AXIS_SAMPLE_COUNT, sample % AXIS_SAMPLE_COUNT);
            let (parameter, mut setting) = (&self.parameters[index], start.clone());
            setting[index] = parameter.round(parameter.at_unit(step as f64 / (AXIS_SAMPLE_COUNT - 1) as f64));
            setting
        });
        let samples = (0..SAMPLE_COUNT)
            .map(|_| self.round(&self.at_unit(&start.iter().map(|_| random.uniform()).collect::<Vec<_>>())));
        let compute_distance = |setting: &Setting| -> f64 {
            self.to_unit(setting).iter().zip(&start_unit).map(|(unit, start)| (unit - start).abs()).sum()
        };
        let allowed = single_moves.chain(samples).filter(|setting| self.allows(setting));
        let mut nearest = allowed.min_by(|a, b| compute_distance(a).total_cmp(&compute_distance(b)))?;
        for (index, parameter) in self.parameters.iter().enumerate() {
            let (mut candidate, mut refused) = (nearest.clone(), start[index]);
            candidate[index] = start[index];
            for _ in 0..BISECTION_COUNT {
                if self.allows(&candidate) {
                    nearest[index] = candidate[index];
                } else {
                    refused = candidate[index];
                }
                candidate[index] = parameter.round(f64::midpoint(nearest[index], refused));
            }
        }
        Some(nearest)
    }
}
