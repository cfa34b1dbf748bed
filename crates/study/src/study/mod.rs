//! A study: its files, its event store and its tuner. `ask`, `rehearse` and `screen` add the methods for those jobs.

mod ask;
mod opener;
pub(crate) mod operator;
mod regression;
mod rehearse;
mod screen;

use std::path::Path;
use std::sync::Arc;

use crate::definition::Definition;
use crate::error::{Error, Result};
use crate::files::{Applied, Target, TunedFile};
use crate::history::TrialHistory;
use crate::job::recover_outcome;
use crate::logs::{ImportOptions, Imported, Incoming};
use crate::model::StudyModel;
use crate::outcome::{Outcome, VOID};
use crate::results::{self, ResultUpdate};
use crate::robot::Robots;
use crate::status;
use crate::status::Best;
use crate::store::{Event, EventStore, FilesEvent, Tally};
use crate::study_files::StudyFiles;
use crate::trial::{Origin, Stage, Trial};
use crate::tuning::{Priors, Tuning};
use crate::validator::{Purpose, SettingValidator};
use crate::values::Parameters;
pub use ask::PriorStatus;
pub use opener::StudyOpener;
pub use operator::{Answer, Go, Operator, Unattended};
pub use regression::{TestResult, TestVerdict};
pub use screen::Screen;

/// A study file and its history. Any number of processes may have one open.
pub struct Study {
    pub(crate) study_files: StudyFiles,
    pub(crate) store: EventStore,
    pub(crate) tuning: Tuning,
}

impl Study {
    /// Opens the study file at `path`. Its history is `<stem>.db` beside it, created if need be.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, None)
    }

    /// The same, with the robots that can run its `[robot]` and its `[simulator]`.
    pub fn open_with(path: impl AsRef<Path>, robots: Option<Arc<dyn Robots>>) -> Result<Self> {
        let (path, history) = (path.as_ref(), path.as_ref().with_extension("db"));
        if !path.exists() {
            return Err(Error::NoStudy(path.into()));
        }
        // The history may hold the start, but none is created for a study file that has a mistake.
        let store = history.exists().then(|| EventStore::open(&history)).transpose()?;
        let study_files =
            StudyFiles::open(path, store.as_ref().map_or(&Default::default(), |store| &store.state), robots)?;
        let created = || study_files.set_old_logs_aside(&history).and_then(|()| EventStore::create(&history));
        let store = store.map_or_else(created, Ok)?;
        Self::new(study_files, store)
    }

    /// A study with the text of a study file, whose history is not saved. Its paths are relative to `folder`.
    pub fn in_memory(text: &str, folder: impl AsRef<Path>) -> Result<Self> {
        Self::in_memory_with(text, folder, None)
    }

    /// The same, with the robots that can run its `[robot]` and its `[simulator]`.
    pub fn in_memory_with(
        text: &str,
        folder: impl AsRef<Path>,
        robots: Option<Arc<dyn Robots>>,
    ) -> Result<Self> {
        Self::new(StudyFiles::in_memory(text, folder.as_ref(), robots)?, EventStore::in_memory()?)
    }

    fn new(study_files: StudyFiles, mut store: EventStore) -> Result<Self> {
        // Someone who only reads the study may not be able to, and need not.
        store.path().inspect(|history| drop(study_files.protect(history)));
        study_files.record(&mut store)?;
        let mut priors = Priors::default();
        priors.follow_rehearsal(&study_files, true);
        let mut study = Self { tuning: Tuning::new(&study_files, &store.state, priors), study_files, store };
        study.refresh().map(|()| study)
    }

    /// Reads what has changed on disk: the history, the study file and the tuned files. A study file with a mistake
    /// leaves the last good text in use, and closes the validator.
    pub fn refresh(&mut self) -> Result<()> {
        self.reload(false).map(|()| self.recover_orphans())
    }

    /// Records the outcomes of trials that ended after their run was killed.
    fn recover_orphans(&mut self) {
        let started: Vec<&Trial> = self.pending().filter(|trial| trial.stage == Stage::Started).collect();
        let orphans = started.iter().filter(|_| !self.study_files.is_running());
        let recovered: Vec<_> = orphans
            .filter_map(|trial| Some((trial.number, recover_outcome(&self.study_files, trial)?)))
            .collect();
        // If this fails the trial stays pending, and the next run says why.
        recovered.into_iter().for_each(|(number, outcome)| drop(self.record(number, outcome, None)));
    }

    /// Opens the study anew, as after its history was replaced.
    pub fn reopen(&mut self) -> Result<()> {
        let reopened =
            self.path().map(|path| Self::open_with(path, self.study_files.robots.clone())).transpose()?;
        reopened.into_iter().for_each(|reopened| *self = reopened);
        Ok(())
    }

    /// The study file, as last read.
    pub fn definition(&self) -> &Definition {
        &self.study_files.definition
    }

    /// The study file's path, unless it is in memory.
    pub fn path(&self) -> Option<&Path> {
        self.study_files.path()
    }

    /// The file's seed, or else the one drawn when the study was created.
    pub fn seed(&self) -> u64 {
        self.study_files.seed(&self.store.state)
    }

    /// The most real trials to spend on tuning.
    pub fn budget(&self) -> usize {
        self.study_files.budget()
    }

    /// Replaces the file's budget for as long as this study is open.
    pub fn set_budget(&mut self, budget: usize) {
        self.study_files.budget = Some(budget);
    }

    /// Every trial, as of the last change or [`Study::refresh`].
    pub fn trials(&self) -> &[Trial] {
        &self.store.state.trials
    }

    /// The trial with this number.
    pub fn trial(&self, number: usize) -> Result<&Trial> {
        self.store.state.trial(number)
    }

    /// The trials that have no result, oldest first.
    pub fn pending(&self) -> impl Iterator<Item = &Trial> {
        self.tuning.history.pending().map(|index| &self.trials()[index])
    }

    /// Counts of trials.
    pub fn tally(&self) -> Tally {
        self.store.state.tally
    }

    /// The study's paths and locks.
    pub fn files(&self) -> &StudyFiles {
        &self.study_files
    }

    /// Queries on the trials.
    pub fn history(&self) -> TrialHistory<'_> {
        TrialHistory { study_files: &self.study_files, store: &self.store, tuning: &self.tuning }
    }

    /// The model, for predictions.
    pub fn model(&mut self) -> StudyModel<'_> {
        StudyModel { study_files: &self.study_files, state: &self.store.state, tuning: &mut self.tuning }
    }

    /// The validated texts of the tuned copies for a pending trial, or with `None` for the recommendation.
    pub fn render_files(&mut self, trial_number: Option<usize>) -> Result<Vec<TunedFile>> {
        let parameters = match trial_number {
            Some(number) => {
                let trial = self.trial(number)?;
                self.validator().check_trial(trial).map(|()| self.tuning.values(trial))?
            }
            None => {
                let setting = status::recommended(&mut self.model());
                self.validator()
                    .admit(&setting, Purpose::Keeping)
                    .map(|()| self.definition().named(&setting))?
            }
        };
        self.definition().files.texts_for(&parameters)
    }

    /// The limits, as of the last change or [`Study::refresh`].
    pub fn validator(&self) -> SettingValidator<'_> {
        SettingValidator { study_files: &self.study_files, state: &self.store.state, tuning: &self.tuning }
    }

    /// Records how a pending trial ended. Telling the same result twice records it once.
    pub fn tell(&mut self, number: usize, outcome: impl Into<Outcome>) -> Result<Trial> {
        self.record_from_outside(number, outcome.into(), None)
    }

    /// Corrects a trial's result. The old one stays in the history; its measurements and note carry over unless they
    /// are given anew.
    pub fn amend(&mut self, number: usize, outcome: impl Into<Outcome>) -> Result<Trial> {
        self.amend_clearing(number, outcome, &[])
    }

    /// The same, and takes away the measurements with these names, or the [`NOTE`](crate::NOTE).
    pub fn amend_clearing(
        &mut self,
        number: usize,
        outcome: impl Into<Outcome>,
        cleared: &[String],
    ) -> Result<Trial> {
        self.record_from_outside(number, outcome.into(), Some(cleared))
    }

    /// Takes back the last correction of a trial, or else its result, which makes it pending again. Only the `operator`
    /// who recorded that may. The values from its trace carry over to the next result, unless that has a new trace.
    pub fn undo(&mut self, number: usize, operator: Option<&str>) -> Result<Trial> {
        self.refresh()?;
        if self.trial(number)?.is_on_first_robot() && self.study_files.is_running() {
            return Err(Error::InProgress(number));
        }
        self.write(|_, model| results::undo(model.state, number, operator))?;
        self.trial(number).cloned()
    }

    /// Where the study stands; with `tried`, the recommendation is among the settings that were run.
    pub fn best(&mut self, tried: bool) -> Best {
        Best::of(&mut self.model(), tried, None)
    }

    /// The same for one situation alone, if one is named.
    pub fn best_in(&mut self, situation: Option<&str>, tried: bool) -> Result<Best> {
        let situation = situation.map(|name| self.definition().situation(name)).transpose()?;
        Ok(Best::of(&mut self.model(), tried, situation))
    }

    /// The recommended values alone, which is quicker than [`Study::best`].
    pub fn recommend(&mut self) -> Parameters {
        let setting = status::recommended(&mut self.model());
        self.definition().named(&setting)
    }

    /// Whether the stopping rule would end a run here.
    pub fn should_stop(&mut self) -> bool {
        !self.history().is_verifying() && status::should_stop(&mut self.model()).is_some()
    }

    /// Writes a setting, as a rule the recommendation, into the files. Parameters left out are at their start. The
    /// history and the start stay as they are.
    pub fn apply(&mut self, parameters: &Parameters, target: Target) -> Result<Applied> {
        self.check_files()?;
        if self.definition().files.is_empty() {
            return Err(Error::NoFiles);
        }
        // The start can always be put back, even if the limits exclude it.
        let mut values = self.definition().start();
        if *parameters != values {
            let setting = self.definition().changed(self.tuning.space().start(), parameters)?;
            self.validator().admit(&setting, Purpose::Keeping)?;
            if target == (Target::InPlace { force: false }) && setting != self.tuning.space().get_reference()
            {
                status::check_applicable(&mut self.model(), &setting)?;
            }
            values = self.definition().named(&setting);
        }
        let applied =
            crate::files::apply::apply(&self.study_files.definition.files, &mut self.store, values, target)?;
        self.check_files().map(|()| applied)
    }

    /// Reads the study and its files again, and fails as [`SettingValidator::check_files`] does. Every new trial begins with this.
    pub(crate) fn check_files(&mut self) -> Result<()> {
        self.reload(true)?;
        self.record_checked_files()
    }

    fn record_checked_files(&mut self) -> Result<()> {
        self.validator().check_files()?;
        self.study_files.record_files(&mut self.store, Vec::new())
    }

    /// Accepts the files and the parameters as they are now, as being of the same robot. The trials and the start stay.
    pub fn keep_history(&mut self) -> Result<()> {
        self.reload(true)?;
        let guesses = self.validator().guesses();
        let kept = (!guesses.is_empty()).then_some(Event::Files(FilesEvent::Kept(guesses)));
        self.study_files.record_files(&mut self.store, kept.into_iter().collect())?;
        self.refresh()
    }

    /// Accepts the files as they are now, as another robot's, and starts from their values. Every trial becomes void
    /// and gives its budget back, but stays listed with its result. Returns how many did.
    pub fn drop_history(&mut self) -> Result<usize> {
        self.reload(true)?;
        self.study_files.check_afresh(&self.store.state)?;
        let dropped = self.trials().iter().filter(|trial| !trial.is_void()).count();
        self.write(|_, model| Ok(results::drop_all(model.state)))?;
        self.check_files().map(|()| dropped)
    }

    /// Adds the trials of a CSV or xlsx log, or of another copy of the study (its history, file or folder). Either all
    /// are added or none, and a second import of the same adds nothing.
    pub fn import(&mut self, path: impl AsRef<Path>, options: &ImportOptions) -> Result<Imported> {
        // From here on the start is frozen, so the files that it came from must be on record.
        self.check_files()?;
        let mut imported = Imported::default();
        let incoming = Incoming::read(path.as_ref(), self.definition(), options, &mut imported)?;
        let earlier_count = self.trials().len();
        self.write(|_, model| incoming.events(model.validator(), &mut imported))?;
        let notices = status::describe_unmeasured(self.trials().get(earlier_count..).unwrap_or_default());
        imported.notes.extend(notices.iter().map(ToString::to_string));
        Ok(imported)
    }

    /// Appends the events that `decide` gives, with no other process writing in between. It is told the revision.
    pub(crate) fn write(
        &mut self,
        decide: impl FnOnce(u64, &mut StudyModel) -> Result<Vec<Event>>,
    ) -> Result<()> {
        self.store.begin()?;
        // Another process may have put another text on record just now.
        let decided = self.reload(false).and_then(|()| decide(self.store.revision(), &mut self.model()));
        let appended = decided.and_then(|events| self.store.append(&events));
        let written = self.store.end(appended);
        self.follow(false);
        written
    }

    /// With `amend`, a correction that clears those names.
    pub(crate) fn record(
        &mut self,
        number: usize,
        mut outcome: Outcome,
        amend: Option<&[String]>,
    ) -> Result<()> {
        let recording = self.definition().read_trace(&mut outcome)?;
        // A new trace replaces all that the earlier one gave.
        let replaced = recording.iter().flat_map(|_| self.definition().traced()).map(|spec| spec.name);
        let amend: Option<Vec<String>> =
            amend.map(|cleared| cleared.iter().cloned().chain(replaced).collect());
        let series = std::mem::take(&mut outcome.series);
        let keeps_trace = !std::mem::take(&mut outcome.discards_trace);
        let inherits_trace = keeps_trace && recording.is_none();
        self.write(|_, model| {
            let (trial, definition) = (model.state.trial(number)?, &model.study_files.definition);
            let values = model.tuning.values(trial);
            // If the robot has run the trial again, the earlier trace is of another run.
            let withdrawn = trial
                .get_withdrawn_result()
                .filter(|_| trial.stage != Stage::Started)
                .map(|result| &result.outcome);
            let inherited =
                withdrawn.filter(|withdrawn| inherits_trace && withdrawn.analysis.digest.is_some());
            if let Some(withdrawn) = inherited {
                outcome.inherit_trace(withdrawn, definition.traced().into_iter().map(|spec| spec.name));
            }
            // A tree's log that came beside the traced measurements has no digest, and no other recording replaces it.
            if let Some(withdrawn) = withdrawn
                .filter(|withdrawn| inherits_trace || keeps_trace && withdrawn.analysis.digest.is_none())
            {
                outcome.inherit_behaviors(withdrawn);
            }
            // A void result accepts any recording, so an inherited one may not have been checked yet.
            if recording.is_some() || inherited.is_some_and(|withdrawn| withdrawn.name == VOID) {
                let others = model.state.trials.iter().filter(|other| other.number != number);
                if let Some(other) = Trial::find_by_recording(others, &outcome) {
                    let is_replicate = model.tuning.values(other) == values;
                    definition.check_repeated_recording(trial, other, is_replicate, &mut outcome)?;
                }
            }
            if let Some(recording) = &recording {
                definition.check_logged_values(recording, &values, &mut outcome)?;
            }
            definition.raise_unfinished(&mut outcome, &model.state.trials);
            ResultUpdate { trial, values, outcome, amend: amend.as_deref() }.events(definition)
        })?;
        self.study_files.keep_series(self.trial(number)?, &series);
        Ok(())
    }

    /// A result from anywhere but the run must not displace the robot's own.
    fn record_from_outside(
        &mut self,
        number: usize,
        outcome: Outcome,
        amend: Option<&[String]>,
    ) -> Result<Trial> {
        self.refresh()?;
        if self.trial(number)?.is_with_runner() && self.study_files.is_running() {
            return Err(Error::InProgress(number));
        }
        self.record(number, outcome, amend)?;
        self.trial(number).cloned()
    }

    fn reload(&mut self, thoroughly: bool) -> Result<()> {
        self.store.read()?;
        let redefined = self.study_files.reload(&self.store.state, thoroughly);
        let recorded = self.study_files.record(&mut self.store);
        self.follow(redefined);
        recorded
    }

    fn follow(&mut self, redefined: bool) {
        let known = self.tuning.follow(&self.study_files, &self.store.state, redefined);
        let has_files = !self.study_files.definition.files.is_empty();
        for trial in self.store.state.trials.iter_mut().skip(known) {
            let folder = (has_files && trial.origin != Origin::Imported)
                .then(|| self.study_files.trial_directory(trial.number));
            trial.files = folder.and_then(|folder| std::path::absolute(folder.join("files")).ok());
        }
    }
}

impl Drop for Study {
    fn drop(&mut self) {
        self.tuning.save_cache(&self.study_files);
    }
}
