//! The running size of the rewards, which frees learning from their unit.

use retrim_math::Lanes;
use serde::{Deserialize, Serialize};

use crate::error::{Error, require};

/// The size follows about this many of the latest rewards.
const WINDOW: f32 = 1000.0;
/// Keeps a long run of zeros from reaching the slow subnormal numbers, or a division by zero.
const LEAST_MEAN_SQUARE: f32 = 1e-30;
/// A rare reward counts for at most this many typical ones, so that it cannot undo all that was learned.
const LARGEST: f32 = 10.0;

/// One life's estimate, as it is saved.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RewardScale {
    /// The rewards seen, up to the window.
    count: f32,
    mean_square: f32,
}

impl RewardScale {
    pub fn check(&self) -> Result<(), Error> {
        let fits = (0.0..=WINDOW).contains(&self.count) && (0.0..f32::INFINITY).contains(&self.mean_square);
        require(fits, "the reward scale", "a count from 0 to 1,000 and a finite mean square of 0 or more")
    }
}

/// The estimates of `L` lives.
#[derive(Clone, Debug)]
pub(crate) struct RewardScaleLanes<const L: usize> {
    count: Lanes<L>,
    mean_square: Lanes<L>,
}

impl<const L: usize> RewardScaleLanes<L> {
    pub fn new() -> Self {
        Self { count: Lanes::ZERO, mean_square: Lanes::ZERO }
    }

    pub fn load(&mut self, lane: usize, scale: RewardScale) {
        (self.count.0[lane], self.mean_square.0[lane]) = (scale.count, scale.mean_square);
    }

    pub fn unload(&self, lane: usize) -> RewardScale {
        RewardScale { count: self.count.0[lane], mean_square: self.mean_square.0[lane] }
    }

    /// Takes in `reward` where `counts` is 1, and returns it divided by the root mean square.
    #[inline(always)]
    pub fn normalise(&mut self, reward: Lanes<L>, counts: Lanes<L>) -> Lanes<L> {
        self.count = (self.count + counts).min(WINDOW);
        let change = counts * (reward * reward - self.mean_square) / self.count.max(1.0);
        self.mean_square = (self.mean_square + change).max(LEAST_MEAN_SQUARE);
        (reward / self.mean_square.map(f32::sqrt)).clamp(-LARGEST, LARGEST)
    }
}
