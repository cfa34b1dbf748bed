//! Running controllers in the rodent's world.

use rayon::prelude::*;
use retrim_learn::{Agent, Brain, Environment, Signal, live};
use retrim_math::Random;
use retrim_worlds::rodent::{Action, Phase, Rodent, World};

use crate::Error;
use crate::statistics::{mean, percent};

/// The least change in the percentage of searching that counts as a switch of strategy.
const SWITCH: f64 = 20.0;

/// The Cyber Rodent as an environment for the learner. Its wellbeing is its battery level.
#[derive(Clone, Debug)]
pub struct Life<'w>(pub Rodent<'w>);

impl Environment for Life<'_> {
    #[inline(always)]
    fn observation(&self) -> &[f32] {
        self.0.observation()
    }

    #[inline(always)]
    fn signal(&self) -> Signal {
        let (reward, duration) = self.0.last_result();
        Signal { duration, ..Signal::new(self.0.level(), reward) }
    }

    #[inline(always)]
    fn act(&mut self, action: usize) -> bool {
        self.0.act(Action::ALL[action])
    }

    fn fitness(&self) -> f64 {
        self.0.fitness()
    }
}

/// A simple rule. Most capture any active pack in view, and differ in what they do without one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Baseline {
    /// Searches with this probability, and else waits.
    Mix(f64),
    /// Waits at the pack that it has just used, and else searches.
    Sit,
    /// Always searches, and ignores packs beyond half the arena's diagonal.
    Spin,
    /// Picks evenly among the three actions.
    Random,
    /// Is told the habitat: searches in the first, and sits in the second.
    Oracle,
    /// Swaps between searching and sitting when its level has fallen for 300 s and is below 0.95.
    Detector,
}

impl Baseline {
    pub(super) fn name(self) -> String {
        match self {
            Self::Mix(0.0) => "Always wait".to_owned(),
            Self::Mix(1.0) => "Always search".to_owned(),
            Self::Mix(searching) => format!("Mix, {:.0}% search", 100.0 * searching),
            other => format!("{other:?}"),
        }
    }

    /// One whole life, shown to `watch` before each action.
    pub fn live<'w>(self, world: &'w World, seed: u64, mut watch: impl FnMut(&Rodent)) -> Rodent<'w> {
        let (mut rodent, mut random) = (Rodent::new(world, seed), Random::stream(seed, 1));
        let (mut sitting, mut next_check, mut checked_level) = (false, 300.0, rodent.level());
        loop {
            watch(&rodent);
            if rodent.clock() >= next_check {
                sitting ^= rodent.level() < checked_level.min(0.95);
                (next_check, checked_level) = (next_check + 300.0, rodent.level());
            }
            let wait_if = |waits| if waits { Action::Wait } else { Action::Search };
            let action = match self {
                Self::Random => Action::ALL[random.below(3)],
                Self::Spin if rodent.observation()[1] > 0.5 => Action::Search,
                Self::Spin => Action::Capture,
                _ if rodent.sees_pack() => Action::Capture,
                Self::Mix(searching) => wait_if(!random.chance(searching)),
                Self::Sit => wait_if(rodent.is_docked()),
                Self::Oracle => wait_if(rodent.is_docked() && rodent.past_phases().len() % 2 == 1),
                Self::Detector => wait_if(rodent.is_docked() && sitting),
            };
            if !rodent.act(action) {
                return rodent;
            }
        }
    }

    /// One life for each seed.
    pub(super) fn lives<'w>(self, world: &'w World, seeds: &[u64]) -> Lives<'w> {
        Lives(seeds.par_iter().map(|&seed| self.live(world, seed, |_| ())).collect())
    }
}

/// The state of a life before one action.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    /// In s.
    pub clock: f64,
    /// The battery level, in percent.
    pub level: f64,
    /// In m.
    pub position: (f64, f64),
}

impl Moment {
    pub fn of(rodent: &Rodent) -> Self {
        let (x, y) = rodent.position();
        Self {
            clock: rodent.clock().into(),
            level: 100.0 * f64::from(rodent.level()),
            position: (x.into(), y.into()),
        }
    }
}

/// Every moment of one life of `brain`.
pub(super) fn follow(world: &World, brain: &Brain, seed: u64) -> Result<Vec<Moment>, Error> {
    let (mut agent, mut life) = (Agent::new(brain.clone(), seed)?, Life(Rodent::new(world, seed)));
    let mut moments = vec![Moment::of(&life.0)];
    let mut alive = true;
    while alive {
        alive = life.act(agent.step(life.observation(), life.signal())?);
        moments.push(Moment::of(&life.0));
    }
    Ok(moments)
}

/// Every moment of one life of a baseline.
pub(super) fn follow_baseline(world: &World, baseline: Baseline, seed: u64) -> Vec<Moment> {
    let mut moments = Vec::new();
    let last = baseline.live(world, seed, |rodent| moments.push(Moment::of(rodent)));
    moments.push(Moment::of(&last));
    moments
}

/// Lives that have ended.
#[derive(Clone)]
pub(super) struct Lives<'w>(pub Vec<Rodent<'w>>);

impl<'w> Lives<'w> {
    /// One life for each brain and seed.
    pub fn of<'b>(
        world: &'w World,
        lives: impl IntoIterator<Item = (&'b Brain, u64)>,
    ) -> Result<Self, Error> {
        let ended = live(&lives.into_iter().collect::<Vec<_>>(), |seed| Life(Rodent::new(world, seed)))?;
        Ok(Self(ended.into_iter().map(|life| life.0).collect()))
    }

    /// The percentage that survived.
    pub fn survival(&self) -> f64 {
        percent(&self.0, Rodent::survived)
    }

    pub fn fitness(&self) -> f64 {
        mean(self.each(Rodent::fitness))
    }

    pub fn each(&self, measure: impl Fn(&Rodent<'w>) -> f64) -> Vec<f64> {
        self.0.iter().map(measure).collect()
    }

    /// Of the searches and waits made in one phase with no pack in view, the percentage of searches.
    pub fn searching(&self, phase: usize) -> f64 {
        let count = |action: Action| -> f64 {
            let reached = self.0.iter().filter_map(|rodent| phases(rodent).nth(phase));
            reached.map(|phase| f64::from(phase.blind_actions[action as usize])).sum()
        };
        100.0 * count(Action::Search) / (count(Action::Search) + count(Action::Wait))
    }

    /// Whether they mostly search in one phase and mostly wait in another.
    fn search_and_wait(&self, searching_phase: usize, waiting_phase: usize) -> bool {
        let (high, low) = (self.searching(searching_phase), self.searching(waiting_phase));
        high > 50.0 && low < 50.0 && high - low >= SWITCH
    }

    /// Whether they make the one switch that the paper describes, from phase 1 to phase 2 (section 4.3).
    pub fn switches_to_waiting(&self) -> bool {
        self.search_and_wait(0, 1)
    }

    /// Whether they also go back to searching in phase 3, and to waiting in phase 4.
    pub fn switches_both_ways(&self) -> bool {
        self.switches_to_waiting() && self.search_and_wait(2, 1) && self.search_and_wait(2, 3)
    }

    /// Whether they are like the paper's best fixed network (section 4.1), which mostly searches throughout, gains
    /// charge in environment 1 and loses it in environment 2.
    pub fn suit_only_the_first(&self) -> bool {
        self.searching(0) > 50.0
            && self.searching(1) > 50.0
            && self.net_rate(0) > 0.0
            && self.net_rate(1) < 0.0
    }

    /// The percentage that died in the last phase.
    pub fn late_deaths(&self) -> f64 {
        percent(&self.0, |rodent| rodent.past_phases().len() + 1 == rodent.world().settings().phases)
    }

    /// Whether a tenth or more died as the paper's plain actor-critic does (section 4.2).
    pub fn die_late(&self) -> bool {
        self.late_deaths() >= 10.0
    }

    /// Charge gained less charge spent for each second lived in one habitat, as if the battery were never full.
    pub fn net_rate(&self, habitat: usize) -> f64 {
        let (mut charge, mut time) = (0.0, 0.0);
        for rodent in &self.0 {
            let phase_length = rodent.world().settings().phase_length;
            for (index, phase) in phases(rodent).enumerate().skip(habitat).step_by(2) {
                charge += f64::from(phase.net_charge);
                time += f64::from((rodent.clock() - index as f32 * phase_length).min(phase_length));
            }
        }
        charge / time
    }
}

/// The phases of a life, with the one that it died in.
fn phases<'r>(rodent: &'r Rodent) -> impl Iterator<Item = &'r Phase> {
    rodent.past_phases().iter().chain((!rodent.survived()).then(|| rodent.phase()))
}
