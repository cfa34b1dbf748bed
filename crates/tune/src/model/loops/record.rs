//! The loop model's record: how often the trials that it chose gave what it had predicted.
//!
//! A flexible model can fit past traces with wrong roles too, so only predictions made beforehand expose it. Each
//! trial of its choice carries its prediction in its tag.

use crate::{Tag, Trial};

/// The `round` of a tag that holds a prediction.
const ROUND: u32 = u32::MAX - 1;
/// A smaller predicted gain is within the noise, and is not judged.
const MIN_JUDGED_GAIN: f64 = 0.06;
/// A trial must realise this share of its predicted gain.
const REQUIRED_SHARE: f64 = 0.35;

/// The gain in the goals' logarithm that a trial is expected to have over an earlier one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PredictedGain {
    pub reference_index: usize,
    pub gain: f64,
}

impl PredictedGain {
    /// The tag holds the index, and the gain in thousandths, in 16 bits each. A gain that does not fit is not judged.
    pub fn to_tag(self) -> Tag {
        let slot = u16::try_from(self.reference_index)
            .map_or(0, |index| u32::from(index) << 16 | u32::from((1000.0 * self.gain) as u16));
        Tag { round: ROUND, slot }
    }

    pub fn from_tag(Tag { round, slot }: Tag) -> Option<Self> {
        (round == ROUND)
            .then(|| Self { reference_index: (slot >> 16) as usize, gain: f64::from(slot & 0xffff) / 1000.0 })
    }
}

/// Whether the model has missed twice, and more than half as often as it was right. Its first prediction rests on
/// one trace, so a miss there is not counted. `get_merit` gives the goals of a success, by the trial's index.
pub(super) fn has_poor_record(trials: &[(usize, &Trial)], get_merit: impl Fn(usize) -> Option<f64>) -> bool {
    let judge_trial = |&(index, trial): &(usize, &Trial)| {
        let PredictedGain { reference_index, gain } = PredictedGain::from_tag(trial.tag?)?;
        if !trial.result()?.succeeded() {
            return Some(false);
        }
        let realised = get_merit(index)? - get_merit(reference_index)?;
        (gain >= MIN_JUDGED_GAIN).then_some(realised >= REQUIRED_SHARE * gain)
    };
    let hit_count = trials.iter().filter_map(judge_trial).filter(|&is_hit| is_hit).count();
    let miss_count = trials.iter().skip(2).filter_map(judge_trial).filter(|&is_hit| !is_hit).count();
    miss_count >= 2 && 2 * miss_count > hit_count
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Ending, State};

    #[test]
    fn two_misses_after_the_first_prediction_spoil_the_record() {
        let tag = Some(PredictedGain { reference_index: 0, gain: 0.5 }.to_tag());
        let trial = Trial { tag, state: State::Done(Ending::Success.into()), ..Trial::of(Vec::new()) };
        let start = Trial { tag: None, ..trial.clone() };
        let trials = [(0, &start), (1, &trial), (2, &trial), (3, &trial)];
        assert!(has_poor_record(&trials, |index| Some([0.0, 0.5, 0.1, -0.2][index])));
        assert!(!has_poor_record(&trials, |index| Some([0.0, -0.2, 0.1, 0.3][index])));
    }
}
