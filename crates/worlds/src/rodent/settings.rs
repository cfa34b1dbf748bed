//! The constants of the world. Those marked "paper" are published; the others are our choices.
//!
//! Those marked "fitted" were chosen so that the paper's two baselines behave as it describes: its plain actor-critic
//! often dies in the last phase, and its best fixed network searches and runs down in environment 2.

use retrim_math::Random;
use retrim_math::fast::{max, min};

use super::packs::MOST_PACKS;
use super::steering::Steering;

/// One of the two environments (the paper's Table 1).
#[derive(Clone, Debug, PartialEq)]
pub struct Habitat {
    /// Where the packs stand, in m; at most 8.
    pub packs: Vec<(f32, f32)>,
    /// The charge from one pack, in s (paper).
    pub charge: f32,
    /// The rodent's top speed, in m/s.
    pub speed: f32,
    /// The cost of travel, in s/m (paper).
    pub travel_cost: f32,
    /// The cost of one search step, in s (paper).
    pub search_cost: f32,
    /// The cost of waiting, in s/s (paper).
    pub wait_cost: f32,
    /// How long a used pack stays inactive, in s (paper).
    pub reactivation: f32,
    /// A further drain whatever the rodent does, in s/s; the paper has none.
    pub upkeep: f32,
}

/// Everything that defines a world. The default is our reconstruction of the paper's.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The arena's width and length, in m (paper).
    pub arena: (f32, f32),
    /// They take turns, from the first.
    pub habitats: [Habitat; 2],
    /// The number of phases in a full life (paper).
    pub phases: usize,
    /// The length of a phase, in s (paper).
    pub phase_length: f32,
    /// The charge of a full battery, in s (fitted).
    pub capacity: f32,
    /// The share of that already used at birth.
    pub used_at_birth: f32,
    /// The two knees (share used, level) of the discharge curve, which runs from (0, 1) to (1, 0).
    pub knees: [(f32, f32); 2],
    /// The battery's digital reading when empty (paper).
    pub empty_reading: f32,
    /// How much higher it reads when full (fitted).
    pub reading_span: f32,
    /// The change of reading that is a reward of 1 (paper).
    pub reward_unit: f32,
    /// How long charging takes, in s (fitted).
    pub charging_time: f32,
    /// How far the camera sees to each side, in degrees (fitted).
    pub half_view: f32,
    /// How far it sees ahead, in m.
    pub sight: f32,
    /// The distance from a pack at which it charges, in m.
    pub docking: f32,
    /// The least distance from a wall at birth, in m.
    pub wall_margin: f32,
    /// The turn of a search step, in degrees (paper).
    pub search_angle: f32,
    /// How long a search step takes, in s.
    pub search_time: f32,
    /// The longest wait, in s.
    pub wait_time: f32,
    /// How long a capture takes with no pack in view, in s.
    pub blind_time: f32,
    /// The travel that such a capture pays for, in m (fitted).
    pub blind_travel: f32,
    /// Whether it also drives that far ahead, up to the wall margin.
    pub blind_drives: bool,
    /// Whether each life has its packs at random places instead of the habitats' own.
    pub scatters_packs: bool,
    /// Whether a learner is told each action's duration in s, and so discounts by the second, not by the action.
    pub tells_duration: bool,
    /// How it drives to a pack. Without one, it turns on the spot at no cost and drives straight.
    pub steering: Option<Steering>,
}

impl Default for Settings {
    fn default() -> Self {
        let rows = [0.4375, 1.3125, 2.1875, 3.0625];
        let first = Habitat {
            packs: rows.into_iter().flat_map(|y| [(0.625, y), (1.875, y)]).collect(),
            charge: 60.0,
            speed: 0.25,
            travel_cost: 4.0,
            search_cost: 1.0,
            wait_cost: 1.0,
            reactivation: 100.0,
            upkeep: 0.0,
        };
        let packs = vec![(0.5, 0.5), (2.0, 3.0)];
        let second = Habitat { packs, charge: 30.0, travel_cost: 15.0, reactivation: 10.0, ..first };
        Self {
            arena: (2.5, 3.5),
            habitats: [first, second],
            phases: 4,
            phase_length: 5400.0,
            capacity: 3000.0,
            used_at_birth: 0.0,
            knees: [(0.1, 0.85), (0.8, 0.45)],
            empty_reading: 1900.0,
            reading_span: 1400.0,
            reward_unit: 50.0,
            charging_time: 2.0,
            half_view: 9.0,
            sight: f32::INFINITY,
            docking: 0.15,
            wall_margin: 0.15,
            search_angle: 10.0,
            search_time: 1.0,
            wait_time: 5.0,
            blind_time: 1.0,
            // In environment 2, this costs as much as a search step.
            blind_travel: 1.0 / 15.0,
            blind_drives: false,
            scatters_packs: false,
            tells_duration: true,
            steering: None,
        }
    }
}

/// A setting that no life could be run with.
#[derive(Debug, thiserror::Error)]
#[error("the Cyber Rodent's {0}")]
pub struct SettingsError(&'static str);

/// Checked settings, and what follows from them.
#[derive(Clone, Debug)]
pub struct World {
    pub(super) settings: Settings,
    pub(super) per_diagonal: f32,
    pub(super) reward_per_level: f32,
    pub(super) view_cosine: f32,
    /// The sine and cosine of a search step.
    pub(super) search_turn: (f32, f32),
    /// The slope of each part of the discharge curve.
    slopes: [f32; 3],
}

impl World {
    /// The world of `settings`.
    pub fn new(settings: Settings) -> Result<Self, SettingsError> {
        let s = &settings;
        let [(used_1, level_1), (used_2, level_2)] = s.knees;
        let require = |holds: bool, rule| if holds { Ok(()) } else { Err(SettingsError(rule)) };
        require(
            s.habitats.iter().all(|habitat| habitat.packs.len() <= MOST_PACKS),
            "habitats hold at most 8 packs",
        )?;
        // The clock is an f32, which must still advance at the end of the longest life.
        let durations = [s.phase_length, s.charging_time, s.search_time, s.wait_time, s.blind_time];
        require(durations.iter().all(|&time| time >= 0.1), "phases and actions must last 0.1 s or more")?;
        require(
            s.phases > 0 && s.phases as f32 * s.phase_length <= 5e5,
            "life must be from one phase to 500,000 s",
        )?;
        let sizes = [
            s.arena.0,
            s.arena.1,
            s.capacity,
            s.reward_unit,
            s.habitats[0].speed,
            s.habitats[1].speed,
            s.docking,
        ];
        require(
            sizes.iter().all(|size| size.is_finite() && *size > 0.0),
            "arena, capacity, reward unit, speed and docking distance must be above 0",
        )?;
        require(0.0 < used_1 && used_1 < used_2 && used_2 < 1.0, "knees must lie in order between 0 and 1")?;
        require(
            (0.0..=s.arena.0.min(s.arena.1) / 2.0).contains(&s.wall_margin),
            "wall margin must be from 0 to half the arena",
        )?;
        Ok(Self {
            per_diagonal: 1.0 / libm::hypotf(s.arena.0, s.arena.1),
            reward_per_level: s.reading_span / s.reward_unit,
            view_cosine: libm::cosf(s.half_view.to_radians()),
            search_turn: libm::sincosf(-s.search_angle.to_radians()),
            slopes: [
                (level_1 - 1.0) / used_1,
                (level_2 - level_1) / (used_2 - used_1),
                -level_2 / (1.0 - used_2),
            ]
            .map(|slope| slope / s.capacity),
            settings,
        })
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// A random place that keeps the margin from the walls.
    pub(super) fn random_place(&self, random: &mut Random) -> (f32, f32) {
        let Settings { arena, wall_margin, .. } = self.settings;
        let mut along = |length: f32| wall_margin + (length - 2.0 * wall_margin) * random.uniform() as f32;
        (along(arena.0), along(arena.1))
    }

    /// The battery level, from 0 to 1, once `used` seconds of charge are gone.
    #[inline(always)]
    pub fn level(&self, used: f32) -> f32 {
        let [first, second] = self.settings.knees.map(|knee| min(used, knee.0 * self.settings.capacity));
        let [steep, flat, last] = self.slopes;
        max(1.0 + steep * first + flat * (second - first) + last * (used - second), 0.0)
    }
}
