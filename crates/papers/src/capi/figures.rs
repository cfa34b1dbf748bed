//! The plots that several sections share.

use retrim_learn::Brain;
use retrim_report::{Axis, Colour, Marker, Plot, Series};
use retrim_worlds::rodent::World;

use super::cohort::Cohort;
use super::lives::Moment;
use crate::figures::spread;

/// A moment for each minute of life, and the last.
fn by_the_minute(life: &[Moment]) -> impl Iterator<Item = &Moment> {
    life.chunk_by(|a, b| (a.clock / 60.0) as u32 == (b.clock / 60.0) as u32)
        .map(|minute| &minute[0])
        .chain(life.last())
}

fn over_life(title: &str, world: &World, y: Axis) -> Plot {
    let (phases, length) = (world.settings().phases, f64::from(world.settings().phase_length));
    let plot = Plot::new(title, Axis::new("Age, s").range(0.0, phases as f64 * length), y).size(500, 200);
    (0..phases)
        .fold(plot, |plot, phase| plot.rule_x(phase as f64 * length, format!("env. {}", 1 + phase % 2)))
}

pub(super) fn energy<S: Into<String>>(
    title: &str,
    world: &World,
    lives: impl IntoIterator<Item = (S, Vec<Moment>)>,
) -> Plot {
    let line = |(name, life): (S, Vec<Moment>)| {
        Series::line(name, by_the_minute(&life).map(|moment| (moment.clock, moment.level)))
    };
    over_life(title, world, Axis::new("Battery level, %").range(0.0, 100.0))
        .with_all(lives.into_iter().map(line))
}

pub(super) fn cooling_over_life(world: &World, brain: &Brain, life: &[Moment]) -> Plot {
    let beta =
        |moment: &Moment| Some((moment.clock, f64::from(brain.cooling?.at(moment.level as f32 / 100.0))));
    over_life("Its cooling factor", world, Axis::new("β").range(1.0, 10.0))
        .with(Series::line("", by_the_minute(life).filter_map(beta)))
}

/// The last ten minutes that were lived in `phase`.
pub(super) fn path(title: &str, world: &World, life: &[Moment], phase: usize) -> Plot {
    let settings = world.settings();
    let end = (phase + 1) as f64 * f64::from(settings.phase_length);
    let end = life.last().map_or(end, |last| last.clock.min(end));
    let mut places: Vec<_> = life
        .iter()
        .filter(|moment| (end - 600.0..end).contains(&moment.clock))
        .map(|moment| moment.position)
        .collect();
    places.dedup();
    let axis = |length: f32| Axis::new("m").range(0.0, length.into());
    let packs = settings.habitats[phase % 2].packs.iter().map(|&(x, y)| (x.into(), y.into()));
    Plot::new(title, axis(settings.arena.0), axis(settings.arena.1))
        .size(245, 260)
        .equal_scales()
        .with(Series::points("Rodent", places.last().copied()))
        .with(Series::paths("Rodent", [places]))
        .with(Series::points("Packs", packs).colour(Colour::Orange).marker(Marker::Square))
}

pub(super) fn generations(cohorts: &[(&str, &Cohort)]) -> Plot {
    Plot::new("Mean fitness of each generation", Axis::new("Generation").whole(), Axis::new("Fitness"))
        .size(500, 200)
        .with_all(cohorts.iter().flat_map(|(name, cohort)| spread(name, &cohort.progress())))
}

pub(super) fn cooling_curves(cohort: &Cohort) -> Plot {
    let curves = || cohort.champions().filter_map(|brain| brain.cooling);
    let corners =
        curves().map(|curve| curve.0.map(|(level, beta)| (100.0 * f64::from(level), beta.into())).to_vec());
    let median = |percent: u8| {
        let level = f32::from(percent) / 100.0;
        (f64::from(percent), crate::statistics::median(curves().map(|curve| curve.at(level).into())))
    };
    Plot::new(
        "Evolved cooling curves",
        Axis::new("Battery level, %").range(0.0, 100.0),
        Axis::new("β").range(1.0, 10.0),
    )
    .size(500, 200)
    .with(Series::paths("Each champion", corners).colour(Colour::Grey))
    .with(Series::line("Median", (0..=100).step_by(2).map(median)).colour(Colour::Blue).dashed(false))
    .rule_x(59.0, "paper's lowest")
}
