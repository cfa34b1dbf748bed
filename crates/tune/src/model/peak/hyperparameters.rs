//! The constants of the peak's prior. Lengths are in ranges. A spread is a standard deviation: of the logarithm
//! for a length or a factor, and of the log odds for a share. A threshold applies to a standard normal latent.
//!
//! They were set on development tasks. Results change little within a third either way.

use crate::model::Block;

pub struct Normal {
    pub mean: f32,
    pub deviation: f32,
}

impl Normal {
    #[inline(always)]
    pub fn at(&self, latent: Block) -> Block {
        latent * self.deviation + self.mean
    }
}

/// A long tail: `weight` times the square of how far a latent is past `from`.
pub struct Tail {
    from: f32,
    weight: f32,
}

impl Tail {
    #[inline(always)]
    pub fn at(&self, latent: Block) -> Block {
        let past = (latent - self.from).max(0.0);
        past * past * self.weight
    }
}

/// Which parameters matter, and how far their best values lie from the start.
pub struct ChangePrior {
    /// With this many parameters, half are expected to matter, and half to have moved.
    pub few: f32,
    /// How much the thresholds for those two shares vary between robots.
    pub share_spread: f32,
    /// Above this, failures have a cause that no parameter touches.
    pub untunable_above: f32,
    /// Below 0, which is one time in eleven, the start is as good as any setting.
    pub has_moved: Normal,
    /// The typical distance that a best value has moved.
    pub shift: f32,
    /// Its spread between robots.
    pub shift_spread: f32,
    /// Above this, the shift grows so fast that the peak may be anywhere.
    pub anywhere_above: f32,
    /// How much a larger shift lowers the threshold for having moved.
    pub breadth: f32,
    /// The shift of a value that has not moved, as a share of its walls' width.
    pub steady_shift: f32,
    /// A centre up to half this far past an end of the range lies at that end, as best values often do.
    pub margin: f32,
    /// The other half of the margin is stretched by this factor, for peaks that the range cuts off.
    pub beyond: f32,
    /// The spread of the distance from a foreign peak, between robots and again between numbers.
    pub gap_spread: f32,
    /// How far hints lean a shift, in its deviations. Below 0 they are all wrong.
    pub hint_trust: Normal,
    /// The most that they do.
    pub most_hint_trust: f32,
    /// How much a hint lowers the threshold for mattering.
    pub hint_matters: f32,
}

pub const CHANGE: ChangePrior = ChangePrior {
    few: 16.0,
    share_spread: 0.6,
    untunable_above: 1.8,
    has_moved: Normal { mean: 4.0, deviation: 3.0 },
    shift: 0.16,
    shift_spread: 0.45,
    anywhere_above: 1.0,
    breadth: 0.4,
    steady_shift: 0.6,
    margin: 0.1,
    beyond: 6.0,
    gap_spread: 0.7,
    hint_trust: Normal { mean: 1.2, deviation: 1.2 },
    most_hint_trust: 1.5,
    hint_matters: 0.5,
};

/// The walls of numbers and of ridges.
pub struct WallPrior {
    /// The typical width of a wall with five parameters. It grows with their fourth root.
    pub width: f32,
    /// Its spread between robots.
    pub shared_spread: f32,
    /// Its spread between one robot's numbers.
    pub own_spread: f32,
    /// Its spread between the two sides of a number.
    pub skew: f32,
    /// The log of half the flat stretch, in walls' widths.
    pub flat: Normal,
    /// The most ridges.
    pub ridges: usize,
    /// The log of how much narrower a ridge's walls are.
    pub ridge_narrowing: f32,
    /// The spread of the share of failures that are severe, between robots.
    pub shared_severity_spread: f32,
    /// The same between one robot's walls.
    pub severity_spread: f32,
}

pub const WALLS: WallPrior = WallPrior {
    width: 0.18,
    shared_spread: 0.5,
    own_spread: 0.85,
    skew: 0.6,
    flat: Normal { mean: -1.0, deviation: 0.8 },
    ridges: 3,
    ridge_narrowing: 0.45,
    shared_severity_spread: 2.0,
    severity_spread: 3.0,
};

/// Success rates, in log odds.
pub struct HeightPrior {
    /// On the peak, and on its twin.
    pub peak: Normal,
    /// Taken from the peak, to allow that no setting works well.
    pub low_peak: Tail,
    /// Everywhere, when no parameter matters.
    pub untunable: Normal,
    /// On the plateau, as a share of the peak.
    pub plateau: Normal,
    /// Added to the plateau, to allow that settings matter little.
    pub high_plateau: Tail,
    /// Added to a foreign peak for each range of gap. Its results may mix worlds, which lowers it.
    pub foreign: Normal,
    /// Above this, which is three times in ten, there is a twin.
    pub twin_above: f32,
    /// The spread of the twin's narrowness.
    pub twin_spread: f32,
    /// The spread of the severe share of failures on the flat top.
    pub severity_spread: f32,
}

pub const HEIGHTS: HeightPrior = HeightPrior {
    peak: Normal { mean: 3.0, deviation: 1.3 },
    low_peak: Tail { from: 1.3, weight: 1.5 },
    untunable: Normal { mean: 0.4, deviation: 1.3 },
    plateau: Normal { mean: -3.8, deviation: 1.3 },
    high_plateau: Tail { from: 0.7, weight: 3.0 },
    foreign: Normal { mean: -4.0, deviation: 10.0 },
    twin_above: 0.5,
    twin_spread: 0.7,
    severity_spread: 1.5,
};

/// The costs of the levels of choices and switches.
pub struct LevelPrior {
    /// The spread of the scale of one category's costs.
    pub spread: f32,
    /// How much cheaper the start's level is, in deviations of the costs.
    pub start_bonus: f32,
    /// The same for a level that a hint points to.
    pub hint_bonus: f32,
    /// How much costs differ from foreign ones, for each range of gap.
    pub gap: f32,
}

pub const LEVELS: LevelPrior = LevelPrior { spread: 0.8, start_bonus: 0.7, hint_bonus: 1.5, gap: 5.0 };

/// What changes, at full sharpness, for a robot that does much the same every time.
pub struct SharpPrior {
    /// The sharpness, cut to lie from 0 to 1. About a third of robots have none, and somewhat more have it in full.
    pub share: Normal,
    /// Added to the peak's log odds.
    pub peak: f32,
    /// Taken from the plateau's.
    pub plateau: f32,
    /// The log of how much narrower the walls are.
    pub narrowing: f32,
    /// Added to half the flat stretch, in walls' widths before that narrowing.
    pub flat: f32,
    /// A number has a wall on one side only if its skew's latent, times the sharpness, is past this.
    pub open_above: f32,
    /// Added to the threshold for having moved.
    pub steady: f32,
    /// The threshold for a ridge to matter.
    pub ridges: f32,
}

pub const SHARP: SharpPrior = SharpPrior {
    share: Normal { mean: 0.7, deviation: 2.0 },
    peak: 2.0,
    plateau: 1.5,
    narrowing: 2.0,
    flat: 0.8,
    open_above: 0.6,
    steady: 0.15,
    ridges: 1.0,
};

/// What changes when aims or limits account for the main causes of failure, which leaves the peak less to explain.
pub struct ExplainedPrior {
    /// They do if a latent is below this: with a declared aim or a limit, with learnt aims alone, with a goal
    /// alone, and with guessed aims alone.
    pub trust_thresholds: [f32; 4],
    /// Above this, the start also has a fault that no measurement shows.
    pub hidden_fault_above: f32,
    /// Without such a fault, the log of how much wider the walls are.
    pub widening: f32,
    /// Added to the threshold for a parameter to matter.
    pub idle: f32,
    /// Added again for a parameter that a measurement follows, if there is no hidden fault.
    pub followed_idle: f32,
    /// Taken from such a parameter's threshold for having moved.
    pub followed_moved: f32,
    /// Added to the threshold for a ridge to matter.
    pub ridges: f32,
}

pub const EXPLAINED: ExplainedPrior = ExplainedPrior {
    trust_thresholds: [1.8, 1.0, 0.3, 0.0],
    hidden_fault_above: 1.0,
    widening: 1.0,
    idle: 0.3,
    followed_idle: 1.8,
    followed_moved: 0.7,
    ridges: 1.0,
};

/// How situations differ.
pub struct SituationPrior {
    /// Above this, some are harder whatever the setting.
    pub costs_above: f32,
    /// The spread of the scale of those costs, which is wide enough for one that always fails.
    pub cost_spread: f32,
    /// They move a number's walls if its latent is this far above the threshold for having moved.
    pub pulls_above: f32,
    /// The deviation of those moves, for each unit by which the latent is higher still.
    pub offset: f32,
}

pub const SITUATIONS: SituationPrior =
    SituationPrior { costs_above: 0.3, cost_spread: 2.0, pulls_above: 0.7, offset: 0.2 };
