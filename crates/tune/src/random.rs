//! Uniformly random settings: the baseline that every tuner must beat.

use retrim_math::Random;

use crate::{History, Problem, Proposal, Setting, Space, Tuner};

pub(crate) struct RandomTuner(pub Problem);

/// A uniform setting, on each parameter's own scale, that meets the constraints if any of many draws does.
pub(crate) fn uniform_setting(space: &Space, random: &mut Random) -> Setting {
    let draw = || -> Setting {
        let codes = space.parameters.iter().map(|parameter| match parameter.levels() {
            Some(levels) => random.below(levels) as f64,
            None => parameter.round(parameter.at_unit(random.uniform())),
        });
        codes.collect()
    };
    std::iter::repeat_with(draw)
        .take(1000)
        .find(|setting| space.allows(setting))
        .unwrap_or_else(|| space.start())
}

impl Tuner for RandomTuner {
    fn propose(&mut self, history: &History) -> Proposal {
        match history.counted() {
            0 => self.0.space.start().into(),
            count => uniform_setting(&self.0.space, &mut Random::stream(self.0.seed, count as u64)).into(),
        }
    }
}
