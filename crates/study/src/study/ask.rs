//! Giving out trials. The model is fitted without the write lock, so that other processes can record results meanwhile.

use std::sync::Arc;

use retrim_tune::Method;

use crate::error::Result;
use crate::model::StudyModel;
use crate::proposal::Ask;
use crate::rehearsal::RehearseOptions;
use crate::results;
use crate::store::Event;
use crate::study::Study;
use crate::study::operator::{Operator, Unattended};
use crate::trial::Trial;

/// After this many conflicts with other writers, a decision is made under the write lock, so that it cannot starve.
const MAX_WRITE_CONFLICTS: usize = 8;

/// The state of a study's rehearsal and of its `learn_from`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PriorStatus {
    /// Whether the next trial must wait for a rehearsal in the study's `[simulator]`.
    pub needs_rehearsal: bool,
    /// A sentence for each rehearsal or earlier study that cannot be used.
    pub unused: Vec<String>,
}

impl Study {
    /// The first robot's oldest pending trial, or else a new one, which is on disk before this returns.
    pub fn ask(&mut self) -> Result<Trial> {
        self.ask_for(&Ask::default())
    }

    /// A trial of the given kind.
    pub fn ask_for(&mut self, ask: &Ask) -> Result<Trial> {
        let number =
            self.write_optimistically(|study| study.prepare(&mut Unattended), |model| model.ask(ask))?;
        self.write_files(number)
    }

    /// Freezes the recommendation for `trials` fresh trials, which are then handed out and run like any others; with
    /// `against_start`, in turn with as many of the start. `None` resumes an open verification, or else takes
    /// [`default_verification_trials`](crate::Definition::default_verification_trials). Returns the planned count.
    pub fn begin_verification(
        &mut self,
        trials: impl Into<Option<usize>>,
        against_start: bool,
    ) -> Result<usize> {
        let trials = trials.into();
        self.write_optimistically(Self::check_files, |model| {
            Ok(((), model.open_verification(trials, against_start)?))
        })?;
        Ok(self.store.state.attempts.last().map_or(0, |attempt_state| attempt_state.attempt.trials))
    }

    /// Abandons an unfinished verification. It stays on record.
    pub fn abandon_verification(&mut self) -> Result<()> {
        self.write(|_, model| Ok(results::abandon_attempt(model.state).into_iter().collect()))
    }

    /// Whether a rehearsal is due, and which priors cannot be used.
    pub fn get_prior_status(&self) -> PriorStatus {
        let (definition, priors) = (self.definition(), &self.tuning.priors);
        let can_run = definition.simulator.as_ref().is_some_and(|simulator| simulator.runner.is_some());
        let is_missing = can_run && definition.method == Method::Auto && priors.rehearsal.is_none();
        PriorStatus {
            needs_rehearsal: is_missing && self.validator().check_new_trial().is_ok(),
            unused: priors.unused(),
        }
    }

    /// Loads the study once, checks its files and `learn_from`, and rehearses if that is due.
    pub(crate) fn prepare(&mut self, operator: &mut dyn Operator) -> Result<()> {
        self.reload(true)?;
        self.recover_orphans();
        self.record_checked_files()?;
        self.tuning.priors.check()?;
        if self.get_prior_status().needs_rehearsal {
            self.rehearse(RehearseOptions::default(), operator)?;
        }
        Ok(())
    }

    /// Calls `load` and `decide` without the write lock, and appends the events only if the log, the files and the
    /// priors are still those that `decide` saw. Otherwise it repeats both, so the events are a function of the log.
    pub(super) fn write_optimistically<T>(
        &mut self,
        load: impl Fn(&mut Self) -> Result<()>,
        mut decide: impl FnMut(&mut StudyModel) -> Result<(T, Vec<Event>)>,
    ) -> Result<T> {
        let mut conflict_count = 0;
        loop {
            load(self)?;
            let (revision, definition) = (self.store.revision(), self.study_files.definition.clone());
            let prior_digests = self.tuning.priors.digests.clone();
            let decision = decide(&mut self.model())?;
            let mut result = None;
            self.write(|current_revision, model| {
                let is_current = current_revision == revision
                    && Arc::ptr_eq(&definition, &model.study_files.definition)
                    && model.study_files.trouble.is_none()
                    && model.tuning.priors.digests == prior_digests;
                let (value, events) = match is_current {
                    true => decision,
                    false if conflict_count < MAX_WRITE_CONFLICTS => return Ok(Vec::new()),
                    false => decide(model)?,
                };
                result = Some(value);
                Ok(events)
            })?;
            if let Some(value) = result {
                return Ok(value);
            }
            conflict_count += 1;
        }
    }

    /// Passes a stored trial through the validator, and writes its tuned copies.
    pub(crate) fn release(&mut self, number: usize) -> Result<Trial> {
        self.restate(number).and_then(|()| self.write_files(number))
    }

    pub(super) fn restate(&mut self, number: usize) -> Result<()> {
        let restating = |model: &StudyModel| model.release(model.state.trial(number)?);
        if restating(&self.model())?.is_some() {
            self.write(|_, model| Ok(restating(model)?.into_iter().collect()))?;
        }
        Ok(())
    }

    pub(super) fn write_files(&self, number: usize) -> Result<Trial> {
        let trial = self.trial(number)?;
        if let Some(folder) = &trial.files {
            self.study_files.create_directory(folder)?;
            self.definition().files.write_copies(&trial.parameters, folder)?;
        }
        Ok(trial.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A study on disk with four results and `pending_count` pending trials.
    fn create_study(pending_count: usize) -> (tempfile::TempDir, Study) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("retrim.toml");
        std::fs::write(&path, "seed = 1\n[parameters.speed]\nstart = 0.2\nrange = [0.0, 1.0]").unwrap();
        let mut study = Study::open(path).unwrap();
        for number in 1..=4 + pending_count {
            study.ask_for(&Ask { new: true, ..Ask::default() }).unwrap();
            if number <= 4 {
                study.tell(number, "failure").unwrap();
            }
        }
        (directory, study)
    }

    #[test]
    fn concurrent_tell_is_not_blocked_and_is_part_of_the_proposal() {
        let ask = Ask { new: true, ..Ask::default() };
        for tell_count in [1, MAX_WRITE_CONFLICTS + 1] {
            let (_directory, mut study) = create_study(tell_count);
            let mut other = Study::open(study.path().unwrap()).unwrap();
            let (mut numbers, mut result_counts) = (5..5 + tell_count, Vec::new());
            let decide = |model: &mut StudyModel| {
                let decision = model.ask(&ask)?;
                result_counts.push(model.state.tally.told);
                // Under the write lock, this would wait for the busy timeout and fail.
                numbers.next().map(|number| other.tell(number, "success")).transpose()?;
                Ok(decision)
            };
            let number = study.write_optimistically(Study::check_files, decide).unwrap();
            assert_eq!(result_counts, Vec::from_iter(4..=4 + tell_count));

            let (_directory, mut sequential) = create_study(tell_count);
            (5..5 + tell_count).for_each(|number| drop(sequential.tell(number, "success").unwrap()));
            let (actual, expected) = (study.trial(number).unwrap(), sequential.ask_for(&ask).unwrap());
            assert_eq!(
                (actual.number, actual.seed, &actual.parameters),
                (expected.number, expected.seed, &expected.parameters)
            );
        }
    }

    #[test]
    fn edit_during_the_fit_is_validated() {
        let (_directory, mut study) = create_study(0);
        let (path, text) =
            (study.path().unwrap().to_owned(), format!("budget = 4\n{}", study.definition().text));
        let result = study.write_optimistically(Study::check_files, |model| {
            std::fs::write(&path, &text).unwrap();
            model.ask(&Ask::default())
        });
        assert!(matches!(result, Err(crate::Error::BudgetSpent(4))) && study.trials().len() == 4);
    }
}
