//! The paper's capture behaviour: a small evolved network that steers by the angle to the pack.

use retrim_learn::{Genetic, Kind, Network};
use retrim_math::derive_seed;
use retrim_report::{Axis, Plot, Series, Table};
use retrim_worlds::rodent::{Drive, Settings, Steering, World};

use super::cohort::{Cohort, Plan};
use super::habitats::BASELINES;
use super::lives::Lives;
use super::plain;
use crate::Error;
use crate::reproduction::Section;
use crate::statistics::{Lead, mean, percent};

const HIDDEN: usize = 2;
/// Each hidden unit has a bias and the angle; each wheel has those and the hidden units.
const WEIGHTS: usize = 2 * HIDDEN + 2 * (2 + HIDDEN);

fn network(genes: &[f64]) -> Network {
    let mut weights = genes.iter().map(|gene| (20.0 * gene - 10.0) as f32);
    Network::from_fn(1, HIDDEN, 2, || weights.next().unwrap_or(0.0))
}

/// The left and right wheel's speed, from -1 to 1.
fn wheels(network: &Network, bearing: f32) -> (f32, f32) {
    network
        .evaluate(&[bearing])
        .map_or((0.0, 0.0), |outputs| (2.0 * outputs[0] - 1.0, 2.0 * outputs[1] - 1.0))
}

fn steering(network: &Network) -> Steering {
    Steering::new(|bearing| wheels(network, bearing))
}

/// Drives to packs across the view, each with the time of the straight drive.
fn drives(steering: &Steering, settings: &Settings, distances: &[f32]) -> Vec<(Drive, f32)> {
    let speed = settings.habitats[0].speed;
    let drive = |distance: f32, side: i8| {
        let bearing = (settings.half_view * f32::from(side) / 3.0).to_radians();
        (steering.drive(distance, bearing, speed, settings.docking), (distance - settings.docking) / speed)
    };
    distances.iter().flat_map(|&distance| (-3..=3).map(move |side| drive(distance, side))).collect()
}

fn evolve_network(settings: &Settings, genetic: &Genetic, seed: u64) -> Result<Network, Error> {
    // A drive that fails is also charged for the distance left, so that the first generations have a slope to climb.
    let cost = |(drive, _): &(Drive, f32)| {
        f64::from(drive.time + if drive.docked { 0.0 } else { 10.0 * drive.distance })
    };
    let fitness = |genes: &[f64]| {
        -mean(drives(&steering(&network(genes)), settings, &[0.3, 0.6, 1.2, 2.4, 3.6]).iter().map(cost))
    };
    let genetic = Genetic { final_lives: 1, ..genetic.clone() };
    let evolution = genetic.evolve(WEIGHTS, seed, |batch| {
        Ok::<_, Error>(batch.iter().map(|candidate| fitness(candidate.genes)).collect())
    })?;
    Ok(network(&evolution.champion))
}

/// Evolves a network that docks quickly, for [`Settings::steering`].
pub fn evolve_steering(settings: &Settings, genetic: &Genetic, seed: u64) -> Result<Steering, Error> {
    Ok(steering(&evolve_network(settings, genetic, seed)?))
}

pub(super) fn section(
    plan: &Plan,
    straight: &World,
    [fixed, learning]: [&Cohort; 2],
) -> Result<Section, Error> {
    let network = evolve_network(straight.settings(), &plan.genetic, derive_seed(plan.seed, 3))?;
    let steered = World::new(Settings { steering: Some(steering(&network)), ..straight.settings().clone() })?;
    let unseen = drives(&steering(&network), straight.settings(), &[0.45, 0.9, 1.8, 3.0]);

    let mut section = Section::default();
    section.text(format!(
        "In the paper an evolved network drives to the pack, steering by the angle to it. Every other section turns on \
         the spot and drives straight instead. Here we evolve such a network, with {HIDDEN} hidden units and two wheels. \
         From distances that it was not evolved on, it docks in {:.0}% of drives and takes {:.2} s longer than the straight drive.",
        percent(&unseen, |(drive, _)| drive.docked),
        mean(unseen.iter().map(|(drive, straight)| f64::from(drive.time - straight))),
    ));
    let speeds = |name, wheel: fn((f32, f32)) -> f32| {
        let speed = |degrees: i8| f64::from(wheel(wheels(&network, f32::from(degrees).to_radians())));
        let view = straight.settings().half_view as i8;
        Series::line(name, (-view..=view).map(|degrees| (f64::from(degrees), speed(degrees))))
    };
    let plot = Plot::new(
        "The evolved capture network",
        Axis::new("Angle to the pack, degrees left"),
        Axis::new("Wheel speed"),
    )
    .size(500, 160)
    .with_all([speeds("Left", |wheels| wheels.0), speeds("Right", |wheels| wheels.1)]);
    section.figure("capture-network", "Wheel speeds are shares of the top speed.", [plot]);

    let plan = Plan { seeds: plan.champion_seeds.clone(), ..plan.halved() };
    let (fixed_steered, learning_steered) =
        (plan.evolve(&steered, Kind::Fixed)?, plan.evolve(&steered, Kind::ActorCritic)?);
    let mut rows: Vec<(String, [Lives; 2])> = BASELINES
        .map(|baseline| {
            (baseline.name(), [straight, &steered].map(|world| baseline.lives(world, &plan.seeds)))
        })
        .into();
    let plain = [plan.plain_lives(straight, plain::brain)?, plan.plain_lives(&steered, plain::brain)?];
    rows.push(("Plain actor-critic".to_owned(), plain));
    rows.push(("Evolved fixed network".to_owned(), [fixed.pooled(), fixed_steered.pooled()]));
    rows.push(("Evolved actor-critic".to_owned(), [learning.pooled(), learning_steered.pooled()]));
    let columns = [
        "Controller",
        "Survival, %: straight",
        "Survival, %: steered",
        "Fitness: straight",
        "Fitness: steered",
    ];
    let mut table = Table::new("Both capture behaviours", columns);
    for (name, both) in &rows {
        let survival = both.iter().map(|lives| format!("{:.1}", lives.survival()));
        table.row(
            [name.clone()]
                .into_iter()
                .chain(survival)
                .chain(both.iter().map(|lives| format!("{:.0}", lives.fitness()))),
        );
    }
    section.table("capture-behaviours", table);

    let moved: Vec<String> = (rows.iter())
        .filter(|(_, [a, b])| (a.survival() - b.survival()).abs() >= 10.0)
        .map(|(name, [a, b])| format!("“{name}” goes from {:.0}% to {:.0}%.", a.survival(), b.survival()))
        .collect();
    section.finding(
        "The capture behaviour does not decide who survives.",
        "No controller's survival differs by 10 points or more between the straight drive and the steered one.",
        if moved.is_empty() { "No controller's does.".to_owned() } else { moved.join(" ") },
        moved.is_empty(),
    );
    let leads = [(learning, fixed), (&learning_steered, &fixed_steered)]
        .map(|(a, b)| Lead::of(&a.fitness(), &b.fitness()));
    section.finding(
        "The capture behaviour does not decide the paper's main comparison.",
        "The evolved actor-critic is clearly fitter than the fixed network with both drives, or with neither.",
        format!("The difference in fitness is {:.0} with the straight drive, and {:.0} with the steered one.", leads[0], leads[1]),
        leads[0].is_clear() == leads[1].is_clear(),
    );
    Ok(section)
}
