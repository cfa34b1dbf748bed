//! Rehearsing in a simulator, round by round.

mod journal;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use retrim_tune::auto::{Rehearser, Task};
use retrim_tune::{Ending, Observation};
use serde::{Deserialize, Serialize};

use crate::Value;
use crate::definition::Definition;
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use crate::values::Parameters;
pub(crate) use journal::Journal;

/// A simulator is broken if this many runs fail in a row: from its first, and later.
const FAILURES_IN_A_ROW: [usize; 2] = [20, 200];

/// How a rehearsal differs from what the study's `[simulator]` says.
#[derive(Clone, Debug, Default)]
pub struct RehearseOptions {
    /// The constants that the real world may differ in, with their ranges.
    pub vary: Option<Vec<(String, (f64, f64))>>,
    /// Simulated trials to spend.
    pub trials: Option<usize>,
    /// Tells one simulating function from another, so that the rehearsal of one is not taken for the other's.
    pub function: Option<String>,
    /// Start afresh, even if a rehearsal is up to date or half done.
    pub again: bool,
}

/// What was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    pub vary: Vec<(String, (f64, f64))>,
    pub trials: usize,
    pub function: Option<String>,
}

/// Receives the progress of a rehearsal, and can interrupt it.
pub trait ProgressObserver {
    /// Called with the number of simulated trials that have a result, and the number planned.
    fn report_progress(&mut self, completed_count: usize, total_count: usize);

    /// Whether the rehearsal should stop now.
    fn is_interrupted(&self) -> bool;
}

/// One simulated trial: plain values, which any process can run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Simulation {
    /// Its number within the rehearsal, from 1.
    pub number: usize,
    /// The values to run.
    pub parameters: Parameters,
    /// The varied constants.
    pub world: Parameters,
    /// The situation to run in, if the study has several.
    pub situation: Option<String>,
    /// The seed for whatever is random; under 2³¹.
    pub seed: u64,
}

/// What a rehearsal came to.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rehearsed {
    /// Simulated trials spent.
    pub trials: usize,
    /// How many of them succeeded.
    pub successes: usize,
    /// How many runs of the simulator gave no outcome.
    pub void: usize,
    /// Why the last of those did not, if it was in this process.
    pub last_fault: Option<String>,
    /// Whether it was up to date already, so that nothing was run.
    pub reused: bool,
    /// The file that holds it, unless the study is in memory.
    pub file: Option<PathBuf>,
}

/// A way to run a study's `[simulator]`.
pub trait Simulator {
    /// Simulated trials to spend, unless the study says.
    fn default_trials(&self) -> usize;

    /// Changes whenever the simulator would give other results, as far as that can be told.
    fn fingerprint(&self) -> String;

    /// Runs and records the simulations with these numbers.
    fn run(
        &mut self,
        rehearsal: &mut Rehearsal,
        numbers: &[usize],
        observer: &mut dyn ProgressObserver,
    ) -> Result<()>;
}

/// A rehearsal under way, for callers that run the simulations themselves. Dropping it loses no result.
pub struct Rehearsal {
    definition: Arc<Definition>,
    folder: PathBuf,
    pub(crate) request: Request,
    /// None if the study's rehearsal is up to date.
    pub(crate) planner: Option<Rehearser>,
    pub(crate) journal: Journal,
    /// The open round, and the index of its first task.
    round: Vec<Task>,
    first: usize,
    /// The names of the measurements that the planner has been given.
    names: Vec<String>,
    failures_in_a_row: usize,
    pub(crate) last_fault: Option<String>,
}

impl Rehearsal {
    /// Without a `planner` the study's rehearsal is up to date, and nothing is simulated.
    pub(crate) fn new(
        definition: Arc<Definition>,
        folder: PathBuf,
        request: Request,
        planner: Option<Rehearser>,
        journal: Journal,
    ) -> Self {
        let (round, names) = (Vec::new(), Vec::new());
        Self {
            definition,
            folder,
            request,
            planner,
            journal,
            round,
            first: 0,
            names,
            failures_in_a_row: 0,
            last_fault: None,
        }
    }

    /// The study, as it was when the rehearsal began.
    pub fn definition(&self) -> &Arc<Definition> {
        &self.definition
    }

    /// A folder for the simulator's logs and files.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The constants that are varied, with their ranges.
    pub fn varied(&self) -> &[(String, (f64, f64))] {
        &self.request.vary
    }

    /// Reports the progress to `observer`, and fails if that interrupts the rehearsal.
    pub fn report_to(&self, observer: &mut dyn ProgressObserver) -> Result<()> {
        let (done, total) = self.progress();
        observer.report_progress(done, total);
        if observer.is_interrupted() { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn run_with<E: From<Error>>(
        &mut self,
        observer: &mut dyn ProgressObserver,
        mut simulate: impl FnMut(&Simulation) -> Result<Result<Outcome, String>, E>,
    ) -> Result<(), E> {
        while let round @ [_, ..] = &self.next_round()?[..] {
            for simulation in round {
                self.record(simulation.number, simulate(simulation)?)?;
                self.report_to(observer)?;
            }
        }
        Ok(())
    }

    /// Simulated trials done, and in all.
    pub fn progress(&self) -> (usize, usize) {
        (
            if self.planner.is_some() { self.journal.recorded() } else { self.request.trials },
            self.request.trials,
        )
    }

    /// The simulations to run next, in any order; none once the rehearsal is complete.
    pub fn next_round(&mut self) -> Result<Vec<Simulation>> {
        Ok(self.open_round()?.into_iter().filter_map(|number| self.simulation(number)).collect())
    }

    /// A simulation of the open round.
    pub fn simulation(&self, number: usize) -> Option<Simulation> {
        let Task { setting, world, situation, seed } = self.task(number)?;
        let names = self.request.vary.iter().map(|(name, _)| name.clone());
        Some(Simulation {
            number,
            parameters: self.definition.named(setting),
            world: names.zip(world.iter().copied().map(Value::Real)).collect(),
            situation: self.definition.situations.get(*situation).cloned(),
            seed: *seed,
        })
    }

    /// The same in plain numbers, for a simulator that runs thousands a second.
    pub fn task(&self, number: usize) -> Option<&Task> {
        self.round.get(number.checked_sub(self.first + 1)?)
    }

    /// Records a simulation's outcome, or why it has none. It fails if the simulator seems broken.
    pub fn record(&mut self, number: usize, outcome: Result<Outcome, String>) -> Result<()> {
        let checked = outcome.and_then(|mut outcome| {
            let read =
                self.definition.read_trace(&mut outcome).and_then(|_| self.definition.check_outcome(outcome));
            let (outcome, kind) = read.map_err(|error| error.to_string())?;
            Ok((outcome, kind.ok_or("it reported `void`")?))
        });
        match checked {
            Ok((outcome, kind)) => self.record_numbers(
                number,
                kind,
                outcome.measurements.iter().map(|(name, value)| (&**name, *value)),
            ),
            Err(fault) => self.note(number, Err(fault)),
        }?;
        self.journal.flush()
    }

    /// The same for finite numbers, with no wait for the disk.
    pub fn record_numbers<'a>(
        &mut self,
        number: usize,
        mut ending: Ending,
        measured: impl Iterator<Item = (&'a str, f64)>,
    ) -> Result<()> {
        let mut measurements = Vec::new();
        for (name, value) in measured {
            if ending == Ending::Success
                && self.definition.declared(name).is_some_and(|known| !known.measurement.allows(value))
            {
                ending = Ending::Failure;
            }
            if let Some(place) = self.journal.place_of(name)? {
                measurements.resize(measurements.len().max(place + 1), None);
                measurements[place] = Some(value);
            }
        }
        self.note(number, Ok(Observation { measurements, ..ending.into() }))
    }

    fn indices(&self) -> Range<usize> {
        self.first..self.first + self.round.len()
    }

    /// Closes every round that has all its results, and gives the numbers that the open one lacks.
    pub(crate) fn open_round(&mut self) -> Result<Vec<usize>> {
        loop {
            let indices = self.indices();
            let missing: Vec<usize> =
                indices.clone().filter(|&index| !self.journal.has(index)).map(|index| index + 1).collect();
            let Some(planner) = self.planner.as_mut().filter(|_| missing.is_empty()) else {
                return Ok(missing);
            };
            if !indices.is_empty() {
                if indices.end == self.request.trials && self.journal.void() == self.request.trials {
                    return Err(self.broken());
                }
                self.journal.flush()?;
                let results = self.journal.results(indices.clone(), &mut self.names);
                planner.learn(&self.round, &results, &self.names);
            }
            (self.first, self.round) = (indices.end, planner.next_round());
            if self.round.is_empty() {
                return Ok(Vec::new());
            }
        }
    }

    /// An executor may run a task twice; the first result stands.
    fn note(&mut self, number: usize, result: Result<Observation, String>) -> Result<()> {
        let index = number.wrapping_sub(1);
        if !self.indices().contains(&index) || self.journal.has(index) {
            return Ok(());
        }
        self.failures_in_a_row = if result.is_ok() { 0 } else { self.failures_in_a_row + 1 };
        self.journal.add(index, result.map_err(|fault| self.last_fault = Some(fault)).ok())?;
        let has_worked = self.journal.recorded() > self.journal.void();
        if self.failures_in_a_row >= FAILURES_IN_A_ROW[usize::from(has_worked)] {
            Err(self.broken())
        } else {
            Ok(())
        }
    }

    pub(crate) fn broken(&self) -> Error {
        Error::Simulator { runs: self.failures_in_a_row, cause: self.last_fault.clone().unwrap_or_default() }
    }
}
