//! The state of a study: the state of its events.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use retrim_tune::{Ending, Parameter};
use serde::Serialize;
use uuid::Uuid;

use super::event::{Attempt, Event, FilesEvent, Record, Version};
use super::snapshot::{Snapshot, Start};
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use crate::trial::{Epoch, Origin, RecordedResult, Stage, Trial};
use crate::values::Parameters;

/// Counts of a study's trials.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// Trials charged to the budget, pending ones included: not void, imported or verifying.
    pub spent: usize,
    /// Trials with a result, other than void ones and successes with an unmeasured limit.
    pub told: usize,
    /// Of those, the successes.
    pub successes: usize,
    /// Crashes, imported ones aside.
    pub crashes: usize,
}

/// What tuners need to know of an event. Trials are given by index.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Asked(usize),
    /// With the place of the result among all that was said of the trial; none if it was taken back.
    Told(usize, Option<usize>),
    Restart,
}

pub(crate) struct AttemptState {
    pub attempt: Attempt,
    pub epoch: Epoch,
    pub abandoned: bool,
    /// Indices into the trials.
    pub trials: Vec<usize>,
}

/// A log that was imported, once or as it grew.
pub(crate) struct ImportedLog {
    pub file: String,
    pub trials: Vec<Uuid>,
}

#[derive(Default)]
pub(crate) struct StudyState {
    /// The study's id and the seed it was created with.
    pub created: Option<(Uuid, u64)>,
    pub versions: Vec<Version>,
    pub trials: Vec<Trial>,
    pub attempts: Vec<AttemptState>,
    pub steps: Vec<Step>,
    /// Grows whenever earlier steps change their meaning, so that tuners must follow them afresh.
    pub rewinds: usize,
    pub tally: Tally,
    /// The name of every measurement that was told, in the order in which they first came.
    pub measured: IndexSet<String>,
    /// The same for behaviors.
    pub behavior_names: IndexSet<String>,
    pub snapshots: Vec<Snapshot>,
    pub applied: Vec<(Epoch, Parameters)>,
    pub written: HashSet<(PathBuf, Uuid)>,
    pub kept: HashSet<String>,
    pub drops: Vec<Uuid>,
    pub imports: Vec<ImportedLog>,
    index_of: HashMap<Uuid, usize>,
    /// The latest kind of every outcome that the study ever had, by its name in lower case.
    kinds: HashMap<String, Ending>,
}

impl StudyState {
    /// Fails, with the reason, on an event that cannot follow the earlier ones.
    pub fn apply(&mut self, Record { time, event }: Record) -> Result<(), String> {
        match event {
            Event::Created { study, seed } => self.created = Some((study, seed)),
            Event::Defined(version) => self.define(version),
            Event::Asked(asked) => {
                let index = self.trials.len();
                if let Origin::Verification { attempt, .. } = asked.origin {
                    self.attempt(attempt)?.trials.push(index);
                }
                if self.versions.is_empty() || self.index_of.insert(asked.id, index).is_some() {
                    return Err("a trial stands twice, or before the study's text".into());
                }
                let trial = asked.into_trial(index + 1, time, self.epoch());
                count(&mut self.tally, &trial, 1);
                self.trials.push(trial);
                self.steps.push(Step::Asked(index));
            }
            Event::Held { trial } => self.reach(trial, Stage::Held)?,
            Event::Shown { trial, screen } => {
                self.reach(trial, Stage::Shown)?;
                let index = self.index(trial)?;
                self.trials[index].screens.push(screen);
            }
            Event::HandedOut { trial } => self.reach(trial, Stage::HandedOut)?,
            Event::Dropped { trial } => self.drop_last(trial)?,
            Event::Started { trial } => self.reach(trial, Stage::Started)?,
            Event::Restated { trial, parameters, situation, differs } => {
                self.restate(self.index(trial)?, parameters, situation, differs);
            }
            Event::Told { trial, outcome, kind, operator } => {
                self.tell(self.index(trial)?, outcome, kind, operator, time)
            }
            Event::Reverted { trial } => {
                let index = self.index(trial)?;
                let earlier = self.trials[index].amended.pop().ok_or("it takes back no correction")?;
                let told = RecordedResult { time, ..self.trials[index].corrections[earlier].clone() };
                self.set_result(index, Some(told));
            }
            Event::Withdrawn { trial } => self.withdraw(self.index(trial)?),
            Event::VerificationOpened(attempt) => {
                let epoch = self.epoch();
                self.attempts.push(AttemptState { attempt, epoch, abandoned: false, trials: Vec::new() });
            }
            Event::VerificationAbandoned { attempt } => self.attempt(attempt)?.abandoned = true,
            Event::Files(event) => self.apply_to_files(event),
        }
        Ok(())
    }

    /// An empty state, which no tuner mistakes for this one.
    pub fn afresh(&self) -> Self {
        Self { rewinds: self.rewinds + 1, ..Self::default() }
    }

    pub fn id(&self) -> Uuid {
        self.created.unwrap_or_default().0
    }

    pub fn epoch(&self) -> Epoch {
        Epoch {
            version: self.versions.len().saturating_sub(1),
            snapshot: self.snapshots.len().checked_sub(1),
        }
    }

    pub fn trial(&self, number: usize) -> Result<&Trial> {
        self.trials.get(number.wrapping_sub(1)).ok_or(Error::NoSuchTrial { number, count: self.trials.len() })
    }

    pub fn find(&self, id: &Uuid) -> Option<&Trial> {
        self.index_of.get(id).map(|&index| &self.trials[index])
    }

    /// The verification that is unfinished and not abandoned, if there is one.
    pub fn find_open_attempt(&self) -> Option<&AttemptState> {
        self.attempts
            .last()
            .filter(|attempt_state| !attempt_state.abandoned && !self.is_attempt_finished(attempt_state))
    }

    /// Whether every planned trial of a verification has a result that is not void.
    pub fn is_attempt_finished(&self, attempt_state: &AttemptState) -> bool {
        let completed_count =
            attempt_state.trials.iter().filter(|&&index| self.trials[index].is_completed()).count();
        completed_count
            >= attempt_state.attempt.trials * (1 + usize::from(attempt_state.attempt.against.is_some()))
    }

    /// The trials of one arm of a verification that are not void.
    pub fn get_arm_trials(&self, attempt_state: &AttemptState, control: bool) -> Vec<&Trial> {
        let origin = Origin::Verification { attempt: attempt_state.attempt.id, control };
        let trials = attempt_state.trials.iter().map(|&index| &self.trials[index]);
        trials.filter(|trial| trial.origin == origin && !trial.is_void()).collect()
    }

    /// The kind of an outcome's name, before any limit is applied.
    pub fn get_outcome_kind(&self, outcome: &Outcome) -> Option<Ending> {
        self.kinds.get(&outcome.name.to_lowercase()).copied()
    }

    /// A parameter as it was first defined.
    pub fn first_defined(&self, name: &str) -> Option<&Parameter> {
        self.versions.iter().flat_map(|version| &version.parameters).find(|parameter| parameter.name == name)
    }

    /// Whether anything rests on the files as they were. Until then the start follows the files.
    pub fn rests_on_files(&self) -> bool {
        !self.applied.is_empty() || self.trials.iter().rev().any(|trial| !trial.is_void())
    }

    /// The starts that hold whatever the files say now.
    pub fn frozen_starts(&self) -> &[Start] {
        self.snapshots.last().filter(|_| self.rests_on_files()).map_or(&[], |last| &last.starts)
    }

    /// Every address in a file that a parameter ever stood for.
    pub fn tied_in(&self, file: &Path) -> Vec<&str> {
        let bindings = self.versions.iter().flat_map(|version| &version.bindings);
        let tied: IndexSet<&str> =
            bindings.filter(|bound| bound.file == file).map(|bound| &*bound.at).collect();
        tied.into_iter().collect()
    }

    /// What an outcome counts as, and what a trial must measure, hold for earlier trials too.
    fn define(&mut self, mut version: Version) {
        if version.outcomes.is_empty() {
            super::format_1::complete(&mut version);
        }
        self.steps.extend(version.restart.then_some(Step::Restart));
        self.kinds.extend(version.outcomes.iter().map(|(name, kind)| (name.to_lowercase(), *kind)));
        let last = self.versions.last();
        let judges_alike = last.is_none_or(|last| {
            last.outcomes == version.outcomes && last.requirements == version.requirements
        });
        self.versions.push(version);
        self.rewinds += 1;
        if !judges_alike {
            let mut trials = std::mem::take(&mut self.trials);
            self.tally = Tally::default();
            for trial in &mut trials {
                trial.corrections.iter_mut().chain(&mut trial.result).for_each(|told| self.judge(told));
                count(&mut self.tally, trial, 1);
            }
            self.trials = trials;
        }
    }

    fn judge(&self, told: &mut RecordedResult) {
        let requirements = self.versions.last().into_iter().flat_map(|last| &last.requirements);
        let missing = requirements.clone().filter(|required| told.outcome.get(&required.name).is_none());
        let analysis = &told.outcome.analysis;
        let missed = requirements.filter(|required| {
            told.outcome.get(&required.name).is_some_and(|value| !required.allows(value))
                || required.max.is_some() && analysis.unfinished.contains(&required.name)
        });
        let missed = missed.map(|required| &required.name).chain(&analysis.unfinished_goals);
        told.missed = missed.collect::<indexmap::IndexSet<_>>().into_iter().cloned().collect();
        let reported_kind = self.get_outcome_kind(&told.outcome);
        told.is_demoted = reported_kind == Some(Ending::Success) && !told.missed.is_empty();
        told.kind = if told.is_demoted { Some(Ending::Failure) } else { reported_kind };
        let is_success = told.kind == Some(Ending::Success);
        told.unmeasured = missing.filter(|_| is_success).map(|required| required.name.clone()).collect();
        told.kind.take_if(|_| !told.unmeasured.is_empty());
    }

    fn tell(
        &mut self,
        index: usize,
        outcome: Outcome,
        kind: Option<Ending>,
        operator: Option<String>,
        time: String,
    ) {
        // A merged trial may have an outcome that this study never named.
        if let Some(kind) = kind {
            self.kinds.entry(outcome.name.to_lowercase()).or_insert(kind);
        }
        for name in outcome.measurements.keys() {
            if !self.measured.contains(name) {
                self.measured.insert(name.clone());
            }
        }
        self.behavior_names.extend(outcome.behaviors.keys().cloned());
        let version = self.epoch().version;
        let mut told = RecordedResult {
            outcome,
            kind,
            missed: Vec::new(),
            is_demoted: false,
            unmeasured: Vec::new(),
            time,
            operator,
            version,
        };
        self.judge(&mut told);
        let trial = &mut self.trials[index];
        trial.amended.extend(trial.result.is_some().then_some(trial.corrections.len()));
        self.set_result(index, Some(told));
    }

    fn restate(&mut self, index: usize, parameters: Parameters, situation: Option<String>, differs: bool) {
        let (epoch, trial) = (self.epoch(), &mut self.trials[index]);
        let asked = std::mem::replace(&mut trial.parameters, parameters);
        (trial.situation, trial.epoch) = (situation, epoch);
        trial.restated.extend(differs.then_some(asked));
        // It proves nothing about the setting that was to be verified.
        if differs && matches!(trial.origin, Origin::Verification { .. }) {
            count(&mut self.tally, trial, -1);
            trial.origin = Origin::Person;
            count(&mut self.tally, trial, 1);
            self.attempts
                .iter_mut()
                .for_each(|attempt_state| attempt_state.trials.retain(|&member| member != index));
        }
        self.rewinds += 1;
    }

    fn apply_to_files(&mut self, event: FilesEvent) {
        match event {
            FilesEvent::Seen(snapshot) => self.snapshots.push(snapshot),
            FilesEvent::Applied(parameters) => self.applied.push((self.epoch(), parameters)),
            FilesEvent::Wrote(copies) => self.written.extend(copies),
            FilesEvent::Kept(guesses) => self.kept.extend(guesses),
            FilesEvent::Dropped(id) => {
                self.trials.iter_mut().for_each(|trial| trial.dropped = true);
                self.steps.push(Step::Restart);
                self.applied.clear();
                self.drops.push(id);
                self.rewinds += 1;
            }
            FilesEvent::Imported { file, trials, extends } => {
                match self
                    .imports
                    .iter_mut()
                    .find(|log| extends.is_some() && log.trials.first() == extends.as_ref())
                {
                    Some(log) => {
                        log.file = file;
                        log.trials.extend(trials);
                    }
                    None => self.imports.push(ImportedLog { file, trials }),
                }
            }
        }
    }

    fn index(&self, trial: Uuid) -> Result<usize, String> {
        self.index_of.get(&trial).copied().ok_or_else(|| "it names an unknown trial".into())
    }

    fn attempt(&mut self, id: Uuid) -> Result<&mut AttemptState, String> {
        let found = self.attempts.iter_mut().rfind(|attempt_state| attempt_state.attempt.id == id);
        found.ok_or_else(|| "it names an unknown verification".into())
    }

    fn reach(&mut self, trial: Uuid, stage: Stage) -> Result<(), String> {
        let index = self.index(trial)?;
        if self.trials[index].result.is_none() {
            self.trials[index].stage = stage;
        }
        Ok(())
    }

    /// A result that nothing has followed is hidden from tuners, or it might have closed one of their rounds.
    fn withdraw(&mut self, index: usize) {
        while self.steps.pop_if(|step| matches!(step, Step::Told(of, _) if *of == index)).is_some() {
            self.rewinds += 1;
        }
        self.trials[index].amended.clear();
        self.set_result(index, None);
    }

    fn drop_last(&mut self, id: Uuid) -> Result<(), String> {
        let trial = self.trials.pop_if(|last| last.id == id && last.stage == Stage::Shown);
        let trial = trial.ok_or("it drops a trial that may have been run")?;
        let index = self.trials.len();
        count(&mut self.tally, &trial, -1);
        self.index_of.remove(&id);
        self.attempts
            .iter_mut()
            .for_each(|attempt_state| attempt_state.trials.retain(|&member| member != index));
        self.steps.retain(|step| !matches!(step, Step::Asked(of) | Step::Told(of, _) if *of == index));
        self.rewinds += 1;
        Ok(())
    }

    fn set_result(&mut self, index: usize, result: Option<RecordedResult>) {
        let trial = &mut self.trials[index];
        count(&mut self.tally, trial, -1);
        trial.stage = if result.is_some() { Stage::Told } else { Stage::HandedOut };
        trial.corrections.extend(std::mem::replace(&mut trial.result, result));
        count(&mut self.tally, trial, 1);
        self.steps.push(Step::Told(index, trial.result.as_ref().map(|_| trial.corrections.len())));
    }
}

fn count(tally: &mut Tally, trial: &Trial, change: isize) {
    let ending = trial.ending();
    for (counter, applies) in [
        (&mut tally.spent, trial.is_charged()),
        (&mut tally.told, ending.is_some()),
        (&mut tally.successes, ending == Some(Ending::Success)),
        (&mut tally.crashes, ending == Some(Ending::Crash) && trial.origin != Origin::Imported),
    ] {
        *counter = counter.saturating_add_signed(change * isize::from(applies));
    }
}
