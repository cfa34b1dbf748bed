//! A Cyber Rodent and the paper's actor-critic written the plain way: one life, `f64`, and the standard library's maths.
//!
//! It shares no code with the product, which is tested and timed against it.

use std::f64::consts::{PI, TAU};

use retrim_learn::{Brain, Network};
use retrim_math::Random;
use retrim_worlds::rodent::Settings;

const CAPACITY: f64 = 3600.0;

/// The settings of the world that is written out here.
pub fn settings() -> Settings {
    let (capacity, reading_span, charging_time) = (CAPACITY as f32, 500.0, 5.0);
    Settings {
        capacity,
        reading_span,
        charging_time,
        half_view: 45.0,
        blind_travel: 0.25,
        ..Settings::default()
    }
}

pub struct PlainRodent {
    position: (f64, f64),
    heading: f64,
    pub clock: f64,
    used: f64,
    /// Each pack's x and y, and when it is active.
    packs: Vec<(f64, f64, f64)>,
    levels: Vec<f64>,
}

impl PlainRodent {
    pub fn new(seed: u64) -> Self {
        let mut random = Random::new(seed);
        let position = (random.between(0.15, 2.35), random.between(0.15, 3.35));
        let heading = TAU * random.uniform();
        Self { position, heading, clock: 0.0, used: 0.0, packs: Self::packs(0), levels: Vec::new() }
    }

    fn packs(phase: usize) -> Vec<(f64, f64, f64)> {
        if phase % 2 == 1 {
            return vec![(0.5, 0.5, 0.0), (2.0, 3.0, 0.0)];
        }
        [0.4375, 1.3125, 2.1875, 3.0625]
            .into_iter()
            .flat_map(|y| [(0.625, y, 0.0), (1.875, y, 0.0)])
            .collect()
    }

    fn level(&self) -> f64 {
        match self.used / CAPACITY {
            share if share < 0.1 => 1.0 - 1.5 * share,
            share if share < 0.8 => 0.85 - 0.4 * (share - 0.1) / 0.7,
            share => 0.45 * (1.0 - share) / 0.2,
        }
    }

    /// The number and distance of each pack in view.
    fn in_view(&self) -> impl Iterator<Item = (usize, f64)> {
        let (sine, cosine) = self.heading.sin_cos();
        self.packs.iter().enumerate().filter_map(move |(index, pack)| {
            let (dx, dy) = (pack.0 - self.position.0, pack.1 - self.position.1);
            let distance = (dx * dx + dy * dy).sqrt();
            (dx * cosine + dy * sine >= distance * (PI / 4.0).cos()).then_some((index, distance))
        })
    }

    fn target(&self) -> Option<(usize, f64)> {
        self.in_view()
            .filter(|&(index, _)| self.packs[index].2 <= self.clock)
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub fn observe(&self) -> [f64; 3] {
        [1.0, self.level(), self.target().map_or(1.0, |(_, distance)| distance / 18.5f64.sqrt())]
    }

    /// Returns the fitness once life has ended.
    pub fn act(&mut self, action: usize) -> Option<f64> {
        let (full_charge, travel_cost, reactivation) =
            [(60.0, 4.0, 100.0), (30.0, 15.0, 10.0)][self.levels.len() % 2];
        let mut charge = 0.0;
        if action == 1 {
            self.heading = (self.heading - PI / 18.0) % TAU;
            (self.clock, self.used) = (self.clock + 1.0, self.used + 1.0);
        } else if action == 2 {
            let ready =
                self.in_view().map(|(index, _)| self.packs[index].2).filter(|&time| time > self.clock);
            let until = ready.fold(self.clock + 5.0, f64::min);
            (self.clock, self.used) = (until, self.used + until - self.clock);
        } else if let Some((index, distance)) = self.target() {
            let (dx, dy) = (self.packs[index].0 - self.position.0, self.packs[index].1 - self.position.1);
            let travel = (distance - 0.15).max(0.0);
            self.heading = dy.atan2(dx);
            self.position =
                (self.position.0 + dx * travel / distance, self.position.1 + dy * travel / distance);
            (self.clock, self.used) = (self.clock + travel / 0.25 + 5.0, self.used + travel * travel_cost);
            (self.packs[index].2, charge) = (self.clock + reactivation, full_charge);
        } else {
            (self.clock, self.used) = (self.clock + 1.0, self.used + 0.25 * travel_cost);
        }
        if self.used >= CAPACITY {
            return Some(1900.0 + self.clock / 100.0);
        }
        self.used = (self.used - charge).max(0.0);
        if self.clock >= 5400.0 * (self.levels.len() + 1) as f64 {
            self.levels.push(self.level());
            self.packs = Self::packs(self.levels.len());
        }
        (self.levels.len() == 4).then(|| 1900.0 + 500.0 * self.levels.iter().sum::<f64>() / 4.0 + 216.0)
    }
}

fn logistic(value: f64) -> f64 {
    1.0 / (1.0 + (-value).exp())
}

fn dot(weights: &[f64], values: &[f64]) -> f64 {
    weights.iter().zip(values).map(|(weight, value)| weight * value).sum()
}

fn nudge(weights: &mut [f64], step: f64, values: &[f64]) {
    for (weight, value) in weights.iter_mut().zip(values) {
        *weight = (*weight + step * value).clamp(-100.0, 100.0);
    }
}

struct PlainNetwork {
    hidden: Vec<Vec<f64>>,
    outputs: Vec<Vec<f64>>,
    /// x, then the hidden units' values.
    units: Vec<f64>,
}

impl PlainNetwork {
    fn new(network: &Network) -> Self {
        let widen =
            |rows: &[Vec<f32>]| rows.iter().map(|row| row.iter().map(|&w| w.into()).collect()).collect();
        let units = vec![0.0; 3 + network.hidden.len()];
        Self { hidden: widen(&network.hidden), outputs: widen(&network.outputs), units }
    }

    fn see(&mut self, x: &[f64; 3]) -> &Self {
        self.units[..3].copy_from_slice(x);
        for (unit, weights) in self.units[3..].iter_mut().zip(&self.hidden) {
            *unit = logistic(dot(weights, x));
        }
        self
    }

    fn output(&self, index: usize) -> f64 {
        dot(&self.outputs[index], &self.units)
    }

    fn learn(&mut self, errors: &[f64], output_rate: f64, hidden_rate: f64) {
        for (weights, unit) in self.hidden.iter_mut().zip(3..) {
            let blame: f64 =
                errors.iter().zip(&self.outputs).map(|(error, row)| error * row[unit].signum()).sum();
            nudge(weights, hidden_rate * blame * self.units[unit] * (1.0 - self.units[unit]), &self.units);
        }
        for (row, error) in self.outputs.iter_mut().zip(errors) {
            nudge(row, output_rate * error, &self.units);
        }
    }
}

pub struct PlainLearner {
    actor: PlainNetwork,
    critic: PlainNetwork,
    rates: [f64; 5],
    cooling: [(f64, f64); 4],
    probabilities: [f64; 3],
}

impl PlainLearner {
    pub fn new(brain: &Brain) -> Self {
        let learning = brain.learning.as_ref().expect("an actor-critic");
        Self {
            actor: PlainNetwork::new(&brain.actor),
            critic: PlainNetwork::new(&learning.critic),
            rates: learning.rates.to_array().map(f64::from),
            cooling: brain
                .cooling
                .expect("an actor-critic")
                .0
                .map(|(level, beta)| (level.into(), beta.into())),
            probabilities: [0.0; 3],
        }
    }

    pub fn probabilities(&mut self, x: &[f64; 3]) -> [f64; 3] {
        let part = self.cooling[1..3].iter().filter(|point| point.0 < x[1]).count();
        let ((level_0, beta_0), (level_1, beta_1)) = (self.cooling[part], self.cooling[part + 1]);
        let beta = beta_0 + (beta_1 - beta_0) * (x[1] - level_0) / (level_1 - level_0).max(1e-9);
        self.actor.see(x);
        let weights = [0, 1, 2].map(|action| (beta * logistic(self.actor.output(action))).exp());
        self.probabilities = weights.map(|weight| weight / weights.iter().sum::<f64>());
        self.probabilities
    }

    pub fn learn(&mut self, x: &[f64; 3], action: usize, next: &[f64; 3], duration: f64) {
        let [critic_output, critic_hidden, actor_hidden, actor_output, discount] = self.rates;
        let reward = 500.0 * (next[1] - x[1]) / 50.0;
        let delta =
            reward + discount.powf(duration) * self.critic.see(next).output(0) - self.critic.see(x).output(0);
        self.critic.learn(&[delta], critic_output, critic_hidden);
        let errors = [0, 1, 2].map(|other| delta * (f64::from(other == action) - self.probabilities[other]));
        self.actor.learn(&errors, actor_output, actor_hidden);
    }
}

/// The fitness of one life of an actor-critic.
pub fn plain_life(brain: &Brain, seed: u64) -> f64 {
    let (mut rodent, mut learner, mut random) =
        (PlainRodent::new(seed), PlainLearner::new(brain), Random::stream(seed, 1));
    let mut x = rodent.observe();
    loop {
        let ([capture, search, _], draw, started) =
            (learner.probabilities(&x), random.uniform(), rodent.clock);
        let action = usize::from(draw > capture) + usize::from(draw > capture + search);
        if let Some(fitness) = rodent.act(action) {
            return fitness;
        }
        let next = rodent.observe();
        learner.learn(&x, action, &next, rodent.clock - started);
        x = next;
    }
}
