//! Leest (2017): Directed Increment Policy Search, and Q(λ) over a tree's conditions.

mod couplings;
mod figures;
mod gap;
mod landscapes;
mod learning;
mod online;
mod peaks;
mod phases;
mod problem;
mod published;
mod q_learning;
mod recovery;
mod rooms;
mod sensitivity;
mod suggestions;
mod trash;
mod tuners;
mod variants;

use std::cell::OnceCell;

use retrim_tune::dips::Direction;
use retrim_worlds::delfly::START;

use self::learning::{Learning, Plan, Variant};
use self::rooms::{Policy, Room};
use crate::experiments::{self, Experiment, once};
use crate::{Error, Options, Reproduction};

const INTRODUCTION: &str = "Leest (2017), “Directed Increment Policy Search for Behavior Tree Task Performance \
    Optimization”. The thesis does not print its flight model, so ours is a stand-in whose constants were fitted to the \
    thesis's own success rates. Agreement on those rates is therefore no evidence, and the fit makes agreement on the \
    final policies likelier. How the searches behave was not fitted. Our copy of the thesis has no pictures, so its \
    tables stand beside ours and its figures are compared through what the text says of them.";

fn experiments<'a>() -> [Experiment<Shared<'a>>; 13] {
    [
        ("The reality gap", |shared| gap::section(shared.plan, &shared.rooms)),
        ("DIPS crosses the gap", |shared| {
            recovery::section(shared.plan, shared.baseline(), shared.polytonic()?)
        }),
        ("The landscape of each parameter", |shared| landscapes::section(shared.options, &shared.tuned()?)),
        ("Sensitivity to ε and η", |shared| {
            sensitivity::section(shared.options, shared.plan, shared.adapted())
        }),
        ("Chapter 4: Q(λ) in the trash grid", |shared| trash::section(shared.options)),
        ("Chapter 5: the coupling of every two parameters", |shared| {
            couplings::section(shared.options, &shared.tuned()?)
        }),
        ("Chapter 6: monotonic updates and the noise threshold", |shared| {
            variants::strategies_section(shared.chapter, shared.adapted(), shared.polytonic()?)
        }),
        ("Chapter 6: naive and sampled directions", |shared| {
            Ok(variants::directions_section(
                shared.chapter,
                shared.polytonic()?,
                shared.naive()?,
                shared.sampled()?,
            ))
        }),
        ("Chapter 7: three larger gaps", |shared| {
            recovery::further_section(shared.chapter, shared.larger()?)
        }),
        ("Chapter 8: two measures of a reality gap", |shared| {
            Ok(recovery::measures_section(
                &shared.polytonic()?.iter().chain(shared.larger()?).collect::<Vec<_>>(),
            ))
        }),
        ("Chapter 8: DIPS during operation", |shared| {
            online::section(shared.options, shared.chapter, shared.baseline(), &shared.rooms[2])
        }),
        ("Chapters 8 and 10: the thesis's suggestions", |shared| {
            suggestions::section(shared.chapter, shared.adapted(), shared.polytonic()?, shared.naive()?)
        }),
        ("Retrim's default tuner (ours, not the thesis's)", |shared| {
            tuners::section(
                shared.options,
                shared.plan,
                shared.baseline(),
                shared.polytonic()?,
                shared.sampled()?,
            )
        }),
    ]
}

/// The titles of the sections, in order.
pub fn titles() -> Vec<&'static str> {
    experiments::titles(&experiments())
}

/// Runs the experiments of the thesis, those that it suggests, and Retrim's default tuner beside them.
pub fn reproduce(options: Options) -> Result<Reproduction, Error> {
    let (rooms, plan) = (Room::all()?, Plan::new(options));
    let [polytonic, naive, sampled, larger] = Default::default();
    let chapter = plan.at_most(variants::RUNS);
    let shared = Shared { options, plan, chapter, rooms, polytonic, naive, sampled, larger };
    let sections = options.run(&experiments(), &shared)?;
    Ok(Reproduction::new("The thesis on DIPS, reproduced", INTRODUCTION, options, sections))
}

/// The searches that several sections draw on.
struct Shared<'a> {
    options: Options<'a>,
    plan: Plan,
    /// The plan of chapters 6 to 10, which have fewer runs.
    chapter: Plan,
    rooms: Vec<Room>,
    polytonic: OnceCell<Vec<Learning>>,
    naive: OnceCell<Vec<Learning>>,
    sampled: OnceCell<Vec<Learning>>,
    larger: OnceCell<Vec<Learning>>,
}

impl Shared<'_> {
    fn baseline(&self) -> &Room {
        &self.rooms[0]
    }

    /// Environments 1 to 3.
    fn adapted(&self) -> &[Room] {
        &self.rooms[1..4]
    }

    fn polytonic(&self) -> Result<&Vec<Learning>, Error> {
        once(&self.polytonic, || self.plan.learn_in(self.adapted(), Variant::default()))
    }

    fn naive(&self) -> Result<&Vec<Learning>, Error> {
        once(&self.naive, || {
            self.chapter.learn_in(self.adapted(), Variant::default().directed(Direction::Up))
        })
    }

    fn sampled(&self) -> Result<&Vec<Learning>, Error> {
        once(&self.sampled, || {
            self.chapter.learn_in(self.adapted(), Variant::default().directed(Direction::Sampled))
        })
    }

    /// The searches in environments 4 to 6.
    fn larger(&self) -> Result<&Vec<Learning>, Error> {
        once(&self.larger, || self.chapter.learn_in(&self.rooms[4..], Variant::default()))
    }

    /// The baseline with the first policy, and environments 1 to 3 with their final ones.
    fn tuned(&self) -> Result<Vec<(&Room, Policy)>, Error> {
        let finals = self.polytonic()?.iter().map(|learning| (&learning.room, learning.converged().policy));
        Ok([(self.baseline(), START)].into_iter().chain(finals).collect())
    }
}
