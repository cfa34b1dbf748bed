//! The thesis's environments, and flying policies in them.

use retrim_math::derive_seed;
use retrim_tune::dips::reward;
use retrim_worlds::delfly::{PARAMETERS, RANGES, START};
use retrim_worlds::{Ending, Flight, World};

use crate::Error;
use crate::statistics::{mean, percent};

/// θ1 to θ5.
pub(super) type Policy = [f64; 5];

/// The direction array of each environment (Tables 2 and 7-2). The baseline has none.
const DIRECTIONS: [[i8; 5]; 7] = [
    [0; 5],
    [-1, 0, -1, 0, 1],
    [-1, 1, 0, 0, 0],
    [-1, 1, 0, 0, 0],
    [1, -1, 0, 0, -1],
    [-1, -1, -1, 1, 1],
    [-1, 1, 0, 0, 0],
];

/// One environment. Number 0 is the baseline.
#[derive(Clone)]
pub(super) struct Room {
    pub number: usize,
    pub name: String,
    /// The name of its built-in world.
    pub preset: String,
    pub directions: [i8; 5],
    pub world: World,
}

/// How a policy did in some flights.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Performance {
    /// The mean reward, from 0 to 5.
    pub reward: f64,
    /// In percent.
    pub success: f64,
}

impl Room {
    /// The baseline and environments 1 to 6.
    pub fn all() -> Result<Vec<Self>, Error> {
        let open = |(number, directions)| {
            let (name, preset) = match number {
                0 => ("Baseline".to_owned(), "delfly/baseline".to_owned()),
                _ => (format!("Env. {number}"), format!("delfly/env{number}")),
            };
            Ok(Self { number, name, directions, world: World::open(&preset, None)?, preset })
        };
        DIRECTIONS.into_iter().enumerate().map(open).collect()
    }

    /// One flight for each policy and seed. Large batches keep the vector lanes and the cores full.
    pub fn fly(&self, flights: impl IntoIterator<Item = (Policy, u64)>) -> Result<Vec<Flight>, Error> {
        let (policies, seeds): (Vec<Policy>, Vec<u64>) = flights.into_iter().unzip();
        Ok(self.world.fly(&PARAMETERS, policies.as_flattened(), &seeds)?)
    }

    /// Each policy's performance over the first `flights` starts of its seed.
    pub fn measure(
        &self,
        policies: impl IntoIterator<Item = (Policy, u64)>,
        flights: usize,
    ) -> Result<Vec<Performance>, Error> {
        let starts =
            |(policy, seed)| (0..flights as u64).map(move |start| (policy, derive_seed(seed, start)));
        let performance = |flights: &[Flight]| Performance {
            reward: mean(flights.iter().map(|flight| reward(ending(flight)))),
            success: percent(flights, |flight| flight.ending == Ending::Success),
        };
        Ok(self.fly(policies.into_iter().flat_map(starts))?.chunks(flights).map(performance).collect())
    }
}

/// `world` with `policy` as its tree's numbers.
pub(super) fn flying(mut world: World, policy: Policy) -> Result<World, Error> {
    PARAMETERS.into_iter().zip(policy).try_for_each(|(name, value)| world.set(name, value))?;
    Ok(world)
}

/// A flight's ending as tuners know it.
pub(super) fn ending(flight: &Flight) -> retrim_tune::Ending {
    match flight.ending {
        Ending::Success => retrim_tune::Ending::Success,
        Ending::Crash => retrim_tune::Ending::Crash,
        Ending::Timeout => retrim_tune::Ending::Timeout,
    }
}

/// `count` evenly spaced values over a parameter's whole range.
pub(super) fn sweep(parameter: usize, count: usize) -> Vec<f64> {
    let (low, high) = RANGES[parameter];
    (0..count).map(|step| low + (high - low) * step as f64 / (count - 1) as f64).collect()
}

/// The sum of each parameter's change, in percent of its first value (chapter 8).
pub(super) fn relative_update(policy: Policy) -> f64 {
    policy.iter().zip(START).map(|(value, start)| 100.0 * (value / start - 1.0).abs()).sum()
}

/// A policy to the digits that the thesis prints.
pub(super) fn show([cruise, wall, evade, window, approach]: Policy) -> String {
    format!("{cruise:.2}, {wall:.2}, {evade:.2}, {window:.0}, {approach:.2}")
}

/// Several figures as a list in words, each followed by `unit`.
pub(super) fn listed(figures: impl IntoIterator<Item = f64>, digits: usize, unit: &str) -> String {
    let mut words: Vec<_> = figures.into_iter().map(|figure| format!("{figure:.digits$}{unit}")).collect();
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} and {last}", words.join(", ")) }
}
