//! Chapter 8: DIPS during operation, in a world that changes slowly.

use retrim_math::derive_seed;
use retrim_report::{Axis, Plot, Series};
use retrim_tune::dips::DipsSettings;
use retrim_tune::{Advisor, Method};

use super::learning::Plan;
use super::problem::{Studies, problem};
use super::rooms::Room;
use crate::reproduction::Section;
use crate::statistics::{Lead, mean, percent};
use crate::{Error, Options};

/// The chance that a flight explores. At 0 the policy never changes.
const EXPLORING: [(&str, f64); 3] =
    [("Never", 0.0), ("One flight in 10", 0.1), ("One flight in 3", 1.0 / 3.0)];
/// The curves have this many points.
const BLOCKS: usize = 20;

/// `from`, with every constant moved `share` of the way to that of `to`.
fn between(from: &Room, to: &Room, share: f64) -> Result<Room, Error> {
    let mut room = from.clone();
    for ((name, first), (_, last)) in from.world.constants().into_iter().zip(to.world.constants()) {
        room.world.set(name, first + share * (last - first))?;
    }
    Ok(room)
}

pub(super) fn section(options: Options, plan: Plan, from: &Room, to: &Room) -> Result<Section, Error> {
    let flights = options.count(1000, 40);
    let life = |probability: f64| -> Result<Vec<Vec<bool>>, Error> {
        let method = Method::Dips(DipsSettings { online: Some(probability), ..DipsSettings::default() });
        let advisor =
            |run| Advisor::new(problem(Some(to.directions), derive_seed(plan.run_seed(to, run), 2)), &method);
        let mut studies = Studies::new((0..plan.runs).map(advisor));
        (0..flights).map(|flight| studies.fly(&between(from, to, flight as f64 / flights as f64)?)).collect()
    };
    let lives = EXPLORING.iter().map(|&(_, probability)| life(probability)).collect::<Result<Vec<_>, _>>()?;

    let mut section = Section::default();
    section.text(format!(
        "The thesis suggests that a working robot could now and then fly an exploration policy, to follow wear. Here the \
         baseline turns evenly into environment {} over {flights} flights, in {} runs. Every flight counts, exploring or not.",
        to.number, plan.runs
    ));
    let block = flights / BLOCKS;
    let curve = |((name, _), life): (&(&str, f64), &Vec<Vec<bool>>)| {
        let success = |flights: &[Vec<bool>]| percent(flights.iter().flatten(), |&succeeded| succeeded);
        Series::line(
            *name,
            (0..).map(|index| (f64::from(index) + 0.5) * block as f64).zip(life.chunks(block).map(success)),
        )
    };
    let plot = Plot::new(
        "Success, by how often it explores",
        Axis::new("Flights"),
        Axis::new("Success, %").range(0.0, 100.0),
    );
    section.figure(
        "online",
        "Each line is the mean over the runs.",
        [plot.size(500, 200).with_all(EXPLORING.iter().zip(&lives).map(curve))],
    );
    let by_run = |life: &[Vec<bool>]| {
        (0..plan.runs).map(|run| percent(life, |flight| flight[run])).collect::<Vec<_>>()
    };
    let (frozen, exploring) = (by_run(&lives[0]), by_run(&lives[2]));
    let lead = Lead::of(&exploring, &frozen);
    section.finding(
        "Exploring during operation follows a slow change.",
        "Exploring on one flight in 3 gives clearly more successes over the whole life than never exploring.",
        format!(
            "{:.0}% of flights succeed with exploring and {:.0}% without, a difference of {lead:.0} points.",
            mean(exploring),
            mean(frozen)
        ),
        lead.is_clear(),
    );
    Ok(section)
}
