//! Capi, Toda and Kaneko (2011): evolution and learning in a world that changes.

mod capture;
mod cohort;
mod evolved;
mod figures;
mod guesses;
mod habitats;
mod harder;
mod lives;
mod plain;

use std::cell::OnceCell;

pub use capture::evolve_steering;
pub use harder::harder_settings;
pub use lives::{Baseline, Life};
use retrim_learn::Kind;
use retrim_worlds::rodent::{Settings, World};

use self::cohort::{Cohort, Plan};
use self::lives::Lives;
use crate::experiments::{self, Experiment, once};
use crate::{Error, Options, Reproduction};

const INTRODUCTION: &str = "Capi, Toda and Kaneko (2011), “Real Time Robot Policy Adaptation Based on Intelligent \
    Algorithms”. A Cyber Rodent must keep its battery charged for six hours while two environments alternate. The paper \
    gives the costs of actions, but not the battery's capacity, the field of view, the speed, the packs' places or the \
    update rules. We chose the view, the capacity, the span of the battery's reading, the charging time and the cost \
    of a capture with no pack in view so that the paper's two baselines, \
    a fixed network and a plain actor-critic, behave as it describes. Its own method, evolution with learning, played no \
    part in that choice. The paper's figures appear to show single lives; here every champion is judged on seeds that no \
    evolution used. Only the last section uses our own changes to the learner.";

fn experiments<'a>() -> [Experiment<Shared<'a>>; 8] {
    [
        ("The two environments", |shared| habitats::section(&shared.plan, shared.world)),
        ("The evolved fixed network", |shared| {
            evolved::fixed_section(&shared.plan, shared.world, shared.fixed()?)
        }),
        ("The plain actor-critic", |shared| plain::section(&shared.plan, shared.world, shared.plain()?)),
        ("Evolution with learning", |shared| {
            evolved::learning_section(
                &shared.plan,
                shared.world,
                shared.learning()?,
                shared.fixed()?,
                shared.plain()?,
            )
        }),
        ("The cooling curve, and what each part adds", |shared| {
            evolved::cooling_section(&shared.plan, shared.world, shared.learning()?, shared.fixed()?)
        }),
        ("Does the capture network matter?", |shared| {
            capture::section(&shared.plan, shared.world, [shared.fixed()?, shared.learning()?])
        }),
        ("Changing many guesses at once", |shared| guesses::section(shared.options, &shared.plan)),
        ("A harder world, and a learner for it (ours, not the paper's)", |shared| {
            harder::section(&shared.plan)
        }),
    ]
}

/// The titles of the sections, in order.
pub fn titles() -> Vec<&'static str> {
    experiments::titles(&experiments())
}

/// Runs the experiments of the paper, and ours in a harder world.
pub fn reproduce(options: Options) -> Result<Reproduction, Error> {
    let (world, plan) = (&World::new(Settings::default())?, Plan::new(options));
    let (fixed, learning, plain) = Default::default();
    let sections = options.run(&experiments(), &Shared { options, plan, world, fixed, learning, plain })?;
    Ok(Reproduction::new("The Cyber Rodent, reproduced", INTRODUCTION, options, sections))
}

/// The paper's three methods, which several sections draw on.
struct Shared<'a> {
    options: Options<'a>,
    plan: Plan,
    world: &'a World,
    fixed: OnceCell<Cohort<'a>>,
    learning: OnceCell<Cohort<'a>>,
    plain: OnceCell<Lives<'a>>,
}

impl<'a> Shared<'a> {
    fn fixed(&self) -> Result<&Cohort<'a>, Error> {
        once(&self.fixed, || self.plan.evolve(self.world, Kind::Fixed))
    }

    fn learning(&self) -> Result<&Cohort<'a>, Error> {
        once(&self.learning, || self.plan.evolve(self.world, Kind::ActorCritic))
    }

    fn plain(&self) -> Result<&Lives<'a>, Error> {
        once(&self.plain, || self.plan.plain_lives(self.world, plain::brain))
    }
}
