//! One of the drone's built-in worlds, as a study's robot or simulator.

use std::path::PathBuf;

use rayon::prelude::*;
use retrim_study::files::Files;
use retrim_study::{
    BehaviorStatus, DURATION, Definition, Driver, Ending, Error, Job, Outcome, Parameters, ProgressObserver,
    Ran, Rehearsal, Result, Robot, RunnerDefinition, SCORE, Simulator, Value, WorldDefinition,
};
use retrim_worlds::{Flight, Log, World, WorldError};

use crate::servo;

/// Simulated trials by default, and where the tree is loaded anew for each.
const DEFAULT_TRIALS: usize = 300_000;
const DEFAULT_TRIALS_OF_A_TUNED_TREE: usize = 30_000;
/// Flights between two looks at the observer.
const FLIGHTS_AT_ONCE: usize = 8192;

/// A built-in world, with the study's tree and constants.
#[derive(Clone, Debug)]
pub struct WorldRunner {
    /// Its name, such as `delfly/env2`.
    pub name: String,
    /// The XML of the study's own tree, if it has one.
    pub tree: Option<String>,
    world: World,
    /// The study's files and the tree among them, if parameters live in that tree.
    tuned_tree: Option<(Files, PathBuf)>,
    start: Parameters,
    /// Whether the study asks for a score, which is then the duration: `min-score` finds the quickest setting.
    is_scored: bool,
    /// Threads for a rehearsal; 0 means one for each core.
    workers: usize,
}

impl WorldRunner {
    /// The study's robot, if that is one of the drone's worlds.
    pub fn robot(definition: &Definition) -> Result<Option<Self>> {
        Self::of(definition, "robot", definition.robot.as_ref())
    }

    pub(crate) fn simulator(definition: &Definition) -> Result<Option<Self>> {
        let Some(stated) = &definition.simulator else { return Ok(None) };
        let runner = Self::of(definition, "simulator", stated.runner.as_ref())?;
        for (runner, (name, range)) in
            runner.iter().flat_map(|runner| stated.vary.iter().map(move |varied| (runner, varied)))
        {
            runner
                .check(name, *range)
                .map_err(|error| definition.error_at(&["simulator", "vary", name], error))?;
        }
        Ok(runner)
    }

    fn of(definition: &Definition, table: &str, runner: Option<&RunnerDefinition>) -> Result<Option<Self>> {
        match runner.map(|runner| &runner.driver) {
            Some(Driver::World(stated)) if stated.name == servo::NAME => {
                servo::check(definition, table, stated).map(|()| None)
            }
            Some(Driver::World(stated)) => Self::new(definition, table, stated).map(Some),
            _ => Ok(None),
        }
    }

    pub(crate) fn new(definition: &Definition, table: &str, stated: &WorldDefinition) -> Result<Self> {
        let at_world = |message: &dyn std::fmt::Display| definition.error_at(&[table, "world"], message);
        let file = stated.tree.as_ref().map(|tree| definition.folder.join(tree));
        let tree = file
            .as_deref()
            .map(retrim_files::read_text)
            .transpose()
            .map_err(|error| definition.error_at(&[table, "tree"], error))?;
        let mut world = World::open_from(&stated.name, tree.as_deref(), file.as_deref())
            .map_err(|error| at_world(&error))?;
        for (name, value) in &stated.constants {
            world
                .set(name, *value)
                .map_err(|error| definition.error_at(&[table, "constants", name], error))?;
        }
        let files = &definition.files;
        let tuned_tree = stated.tree.clone().filter(|tree| files.ties.iter().any(|tie| tie.file == *tree));
        let runner = Self {
            name: stated.name.clone(),
            tree,
            world,
            tuned_tree: tuned_tree.map(|tree| (files.clone(), tree)),
            start: definition.start(),
            is_scored: definition.declared(SCORE).is_some(),
            workers: definition.simulator.as_ref().and_then(|simulator| simulator.workers).unwrap_or(0),
        };
        for parameter in definition.space.parameters.iter().filter(|known| !runner.is_in_tree(&known.name)) {
            if parameter.type_name() == "choice" {
                return Err(at_world(&format!(
                    "a built-in world takes numbers, and `{}` is a choice",
                    parameter.name
                )));
            }
            runner.check(&parameter.name, parameter.bounds()).map_err(|error| at_world(&error))?;
        }
        Ok(runner)
    }

    /// The world with these values set.
    pub fn with(&self, parameters: &Parameters) -> Result<World> {
        let mut world = self.world.clone();
        if let Some((files, tree)) = &self.tuned_tree {
            let (tuned, set) = (files.tuned(parameters)?, files.set()?);
            let texts = files.originals().map(|(real, document)| Ok((real, tuned.text(document.name())?)));
            world = World::open_edited(&self.name, set.real_path(tree)?, &texts.collect::<Result<Vec<_>>>()?)
                .map_err(world_error)?;
            self.world
                .constants()
                .into_iter()
                .try_for_each(|(name, value)| world.set(name, value))
                .map_err(world_error)?;
        }
        for (name, value) in parameters.iter().filter(|(name, _)| !self.is_in_tree(name)) {
            world.set(name, value.number().unwrap_or(f64::NAN)).map_err(world_error)?;
        }
        Ok(world)
    }

    fn is_in_tree(&self, parameter: &str) -> bool {
        self.tuned_tree.as_ref().is_some_and(|(files, _)| files.holds(parameter))
    }

    fn check(&self, name: &str, (low, high): (f64, f64)) -> Result<(), WorldError> {
        [low, high].into_iter().try_for_each(|end| self.world.clone().set(name, end))
    }

    fn fly(&self, rehearsal: &Rehearsal, numbers: &[usize]) -> Result<Vec<(Flight, Log)>> {
        if self.tuned_tree.is_some() {
            let one = |simulation: retrim_study::Simulation| {
                let world =
                    self.with(&simulation.parameters.into_iter().chain(simulation.world).collect())?;
                Ok(world.fly_logged(&[], &[], &[simulation.seed]).map_err(world_error)?.remove(0))
            };
            let simulations: Vec<_> =
                numbers.iter().filter_map(|&number| rehearsal.simulation(number)).collect();
            return simulations.into_par_iter().map(one).collect();
        }
        let names: Vec<&str> = self
            .start
            .keys()
            .chain(rehearsal.varied().iter().map(|(name, _)| name))
            .map(String::as_str)
            .collect();
        let tasks = || numbers.iter().filter_map(|&number| rehearsal.task(number));
        let values: Vec<f64> =
            tasks().flat_map(|task| task.setting.iter().chain(&task.world)).copied().collect();
        self.world
            .fly_logged(&names, &values, &tasks().map(|task| task.seed).collect::<Vec<_>>())
            .map_err(world_error)
    }
}

impl Robot for WorldRunner {
    fn is_simulated(&self) -> bool {
        true
    }

    fn run(&mut self, job: &Job) -> Result<Ran> {
        let mut outcome = outcome_of(&self.with(&job.trial.parameters)?, job.trial.seed)?;
        // Only named nodes are traced, and the values of a user's other nodes must not seem unread.
        outcome.behaviors.retain(|_, _| self.tree.is_none());
        let score = outcome.get(DURATION).filter(|_| job.definition.declared(SCORE).is_some());
        Ok(Ran::Outcome(outcome.with(SCORE, score)))
    }
}

impl Simulator for WorldRunner {
    fn default_trials(&self) -> usize {
        if self.tuned_tree.is_some() { DEFAULT_TRIALS_OF_A_TUNED_TREE } else { DEFAULT_TRIALS }
    }

    /// A few flights also notice a change to the tree's includes, or to the world's physics.
    fn fingerprint(&self) -> String {
        let flights =
            self.with(&self.start).ok().and_then(|world| world.fly(&[], &[], &[0, 1, 2, 3, 4, 5, 6, 7]).ok());
        let ticks: Vec<_> = flights.iter().flatten().map(|flight| flight.ticks).collect();
        let own_tree = self.tree.as_deref().filter(|_| self.tuned_tree.is_none()).unwrap_or_default();
        format!("{own_tree}{:?}", (&self.name, self.world.constants(), ticks, self.is_scored))
    }

    fn run(
        &mut self,
        rehearsal: &mut Rehearsal,
        numbers: &[usize],
        observer: &mut dyn ProgressObserver,
    ) -> Result<()> {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.workers).build();
        let threads = threads.map_err(|cause| Error::Simulator { runs: 0, cause: cause.to_string() })?;
        for numbers in numbers.chunks(FLIGHTS_AT_ONCE) {
            for (&number, (flight, log)) in
                numbers.iter().zip(threads.install(|| self.fly(rehearsal, numbers))?)
            {
                let timed = [DURATION]
                    .into_iter()
                    .chain(self.is_scored.then_some(SCORE))
                    .map(|name| (name, flight.duration()));
                rehearsal.record_numbers(
                    number,
                    ending(flight),
                    timed.chain(Log::NAMES.into_iter().zip(log.values())),
                )?;
            }
            rehearsal.report_to(observer)?;
        }
        Ok(())
    }
}

/// One flight, with all that it measured.
pub fn outcome_of(world: &World, seed: u64) -> Result<Outcome> {
    let trace = world.trace(seed).map_err(world_error)?;
    let mut outcome = Outcome::from(ending(trace.flight)).with(DURATION, trace.flight.duration());
    // The tree is a control loop, so every node that was ticked counts as running.
    let ticked = trace.shares.iter().filter(|(_, share)| *share > 0.0);
    outcome.behaviors.extend(ticked.map(|(name, _)| (name.clone(), BehaviorStatus::Running)));
    let usable = trace.measurements().into_iter().filter(|(name, _)| retrim_study::is_measurement_name(name));
    outcome.measurements.extend(usable.take(retrim_study::tune::MAX_MEASUREMENTS - 2));
    Ok(outcome)
}

/// The `[parameters]` and `[robot]` tables that tune a built-in world's controller.
pub fn world_tables(name: &str) -> Result<String> {
    let mut text = String::from(if name == servo::NAME { servo::TABLES } else { "" });
    let world = (name != servo::NAME).then(|| World::open(name, None)).transpose().map_err(world_error)?;
    for tunable in world.iter().flat_map(World::parameters) {
        let Some((low, high)) = tunable.range else { continue };
        let [start, low, high] = [tunable.start, low, high].map(Value::Real);
        text += &format!("\n[parameters.{}]\nstart = {start}\nrange = [{low}, {high}]\n", tunable.name);
    }
    Ok(format!("{text}\n[robot]\nworld = {}\n", toml::Value::from(name)))
}

/// A world's error as a study's.
pub fn world_error(error: WorldError) -> Error {
    Error::Robot { cause: error.into(), bad_input: true }
}

fn ending(flight: Flight) -> Ending {
    match flight.ending {
        retrim_worlds::Ending::Success => Ending::Success,
        retrim_worlds::Ending::Crash => Ending::Crash,
        retrim_worlds::Ending::Timeout => Ending::Timeout,
    }
}
