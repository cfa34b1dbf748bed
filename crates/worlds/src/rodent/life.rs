//! One life.

use retrim_math::Random;
use retrim_math::fast::{max, min};

use super::packs::{Packs, View};
use super::settings::{Habitat, Settings, World};

/// What the rodent can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Drive to the nearest active pack in view, and charge.
    Capture,
    /// Turn one step clockwise.
    Search,
    /// Stand still for a while, or until a pack in view becomes active.
    Wait,
}

impl Action {
    /// All three, in the order of a network's outputs.
    pub const ALL: [Self; 3] = [Self::Capture, Self::Search, Self::Wait];
}

/// The record of one phase.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Phase {
    /// How often each action was taken with no active pack in view.
    pub blind_actions: [u32; 3],
    /// Charge gained less charge spent, in s, as if the battery were never full.
    pub net_charge: f32,
    /// The battery level at its end.
    pub level: f32,
}

/// A rodent and the packs around it.
#[derive(Clone, Debug)]
pub struct Rodent<'w> {
    world: &'w World,
    habitat: &'w Habitat,
    position: (f32, f32),
    /// A unit vector.
    heading: (f32, f32),
    clock: f32,
    phase_end: f32,
    used: f32,
    docked: bool,
    /// Decides where scattered packs stand.
    layout: u64,
    packs: Packs,
    view: View,
    observation: [f32; 2],
    reward: f32,
    duration: f32,
    phase: Phase,
    past_phases: Vec<Phase>,
}

impl<'w> Rodent<'w> {
    /// A newborn whose pose follows from `seed`.
    pub fn new(world: &'w World, seed: u64) -> Self {
        let (settings, mut random) = (&world.settings, Random::new(seed));
        let position = world.random_place(&mut random);
        let (sine, cosine) = libm::sincosf(std::f32::consts::TAU * random.uniform() as f32);
        let used = settings.used_at_birth * settings.capacity;
        let mut rodent = Self {
            world,
            habitat: &settings.habitats[0],
            position,
            heading: (cosine, sine),
            clock: 0.0,
            phase_end: 0.0,
            used,
            docked: false,
            layout: random.bits(),
            packs: Packs::default(),
            view: View::default(),
            observation: [world.level(used), 1.0],
            reward: 0.0,
            duration: 0.0,
            phase: Phase::default(),
            past_phases: Vec::new(),
        };
        rodent.start_phase();
        rodent.look();
        rodent
    }

    /// Carries out an action, and says whether life goes on. Once it has ended, nothing more happens.
    #[inline(always)]
    pub fn act(&mut self, action: Action) -> bool {
        if self.is_dead() || self.survived() {
            return false;
        }
        let (settings, habitat, started) = (&self.world.settings, self.habitat, self.clock);
        self.phase.blind_actions[action as usize] += u32::from(!self.sees_pack());
        let (cost, charge) = match (action, self.view.nearest()) {
            (Action::Capture, Some(pack)) => self.capture(pack),
            (Action::Capture, None) => {
                if settings.blind_drives {
                    self.drive_ahead();
                }
                self.clock += settings.blind_time;
                (settings.blind_travel * habitat.travel_cost, 0.0)
            }
            (Action::Search, _) => {
                self.heading = rotate(self.heading, self.world.search_turn);
                self.clock += settings.search_time;
                self.docked = false;
                (habitat.search_cost, 0.0)
            }
            (Action::Wait, _) => {
                self.clock = min(self.clock + settings.wait_time, self.view.next_ready);
                ((self.clock - started) * habitat.wait_cost, 0.0)
            }
        };
        self.duration = self.clock - started;
        let cost = cost + habitat.upkeep * self.duration;
        self.used += cost;
        if self.is_dead() {
            self.observation[0] = 0.0;
            return false;
        }
        self.used = max(self.used - charge, 0.0);
        self.phase.net_charge += charge - cost;
        let level = self.world.level(self.used);
        self.reward = (level - self.observation[0]) * self.world.reward_per_level;
        self.observation[0] = level;
        if self.clock >= self.phase_end {
            self.past_phases.push(Phase { level, ..std::mem::take(&mut self.phase) });
            self.start_phase();
        }
        self.look();
        !self.survived()
    }

    /// Returns the cost and the charge.
    #[inline(always)]
    fn capture(&mut self, pack: usize) -> (f32, f32) {
        let (settings, habitat) = (&self.world.settings, self.habitat);
        let (mut sight, distance) = self.packs.locate(pack);
        let (travel, left) = if let Some(steering) = &settings.steering {
            let (along, across) = rotate(sight, (-self.heading.1, self.heading.0));
            let drive =
                steering.drive(distance, libm::atan2f(across, along), habitat.speed, settings.docking);
            sight = rotate(sight, libm::sincosf(drive.swing));
            self.heading = rotate(sight, libm::sincosf(-drive.bearing));
            self.clock += drive.time;
            self.docked = drive.docked;
            (drive.travel, drive.distance)
        } else {
            let travel = max(distance - settings.docking, 0.0);
            self.heading = sight;
            self.clock += travel / habitat.speed;
            self.docked = true;
            (travel, distance - travel)
        };
        if travel > 0.0 {
            let (x, y) = self.packs.place(pack);
            self.position = (x - left * sight.0, y - left * sight.1);
            self.packs.measure_from(self.position, self.world);
        }
        if !self.docked {
            // A failed drive takes at least as long as a blind one, so that the clock always advances.
            self.clock += settings.blind_time;
            return (travel * habitat.travel_cost, 0.0);
        }
        self.clock += settings.charging_time;
        self.packs.deactivate(pack, self.clock + habitat.reactivation);
        (travel * habitat.travel_cost, habitat.charge)
    }

    #[cold]
    fn drive_ahead(&mut self) {
        let Settings { arena, wall_margin, blind_travel, .. } = self.world.settings;
        let moved = |from: f32, heading: f32, length: f32| {
            min(max(from + blind_travel * heading, wall_margin), length - wall_margin)
        };
        self.position = (
            moved(self.position.0, self.heading.0, arena.0),
            moved(self.position.1, self.heading.1, arena.1),
        );
        self.docked = false;
        self.packs.measure_from(self.position, self.world);
    }

    fn start_phase(&mut self) {
        let settings = &self.world.settings;
        self.habitat = &settings.habitats[self.past_phases.len() % 2];
        self.phase_end += settings.phase_length;
        self.docked = false;
        let mut random = Random::stream(self.layout, self.past_phases.len() as u64 % 2);
        let place = |&own| if settings.scatters_packs { self.world.random_place(&mut random) } else { own };
        self.packs = Packs::new(self.habitat.packs.iter().map(place));
        self.packs.measure_from(self.position, self.world);
    }

    #[inline(always)]
    fn look(&mut self) {
        self.view = self.packs.view(self.heading, self.clock);
        self.observation[1] = self.view.distance_share(self.world.per_diagonal);
    }

    /// The battery level, and the distance to the nearest active pack in view; each from 0 to 1.
    #[inline(always)]
    pub fn observation(&self) -> &[f32; 2] {
        &self.observation
    }

    /// The battery level, from 0 to 1.
    #[inline(always)]
    pub fn level(&self) -> f32 {
        self.observation[0]
    }

    /// The last action's reward, and its duration: in s, or 1 if the world does not tell it.
    #[inline(always)]
    pub fn last_result(&self) -> (f32, f32) {
        (self.reward, if self.world.settings.tells_duration { self.duration } else { 1.0 })
    }

    /// Whether an active pack is in view.
    #[inline(always)]
    pub fn sees_pack(&self) -> bool {
        self.view.nearest().is_some()
    }

    /// Whether it still faces the pack that it last used.
    pub fn is_docked(&self) -> bool {
        self.docked
    }

    /// The world that it lives in.
    pub fn world(&self) -> &'w World {
        self.world
    }

    /// Its position, in m.
    pub fn position(&self) -> (f32, f32) {
        self.position
    }

    /// Its age, in s.
    pub fn clock(&self) -> f32 {
        self.clock
    }

    /// The phases that it has lived through.
    pub fn past_phases(&self) -> &[Phase] {
        &self.past_phases
    }

    /// The phase that it is in, or died in.
    pub fn phase(&self) -> &Phase {
        &self.phase
    }

    #[inline(always)]
    fn is_dead(&self) -> bool {
        self.used >= self.world.settings.capacity
    }

    /// Whether it has lived to the end of the last phase.
    #[inline(always)]
    pub fn survived(&self) -> bool {
        self.past_phases.len() == self.world.settings.phases
    }

    /// The paper's equation 7: the mean reading at the phase ends, or the empty reading for a rodent that died,
    /// plus a hundredth of its lifetime.
    pub fn fitness(&self) -> f64 {
        let settings = &self.world.settings;
        let phases = settings.phases as f32;
        let mean_level = self.past_phases.iter().map(|phase| phase.level).sum::<f32>() / phases;
        let charge = if self.survived() { settings.reading_span * mean_level } else { 0.0 };
        f64::from(settings.empty_reading + charge + self.clock.min(phases * settings.phase_length) / 100.0)
    }
}

/// `vector` turned anticlockwise by the angle of this sine and cosine.
#[inline(always)]
fn rotate((x, y): (f32, f32), (sine, cosine): (f32, f32)) -> (f32, f32) {
    (x * cosine - y * sine, x * sine + y * cosine)
}
