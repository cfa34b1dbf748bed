//! The tuner, kept in step with the event store.

mod priors;
pub(crate) mod rehearsal_record;

use std::collections::BTreeSet;

use retrim_tune::{
    self as tune, Advisor, Behavior, BehaviorStatus, FailureLocation, History, Limits, MAX_MEASUREMENTS,
    Measurement, Setting, Space, State,
};

use crate::behaviors::{add_reported_names, resolve_report};
use crate::definition::Definition;
use crate::store::{
    Epoch, MeasurementChange, ParameterMigration, Step, StudyState, find_measurement_changes,
};
use crate::study_files::StudyFiles;
use crate::trial::{Origin, RecordedResult, Trial};
use crate::values::Parameters;
pub(crate) use priors::Priors;

const CACHE: &str = "model.cache";

pub(crate) struct Tuning {
    advisor: Advisor,
    pub history: History,
    pub migration: ParameterMigration,
    pub priors: Priors,
    pub measurement_changes: BTreeSet<MeasurementChange>,
    /// How many of the state's steps the history holds.
    steps: usize,
    /// The state's rewinds and its number of measurements and behaviors, when the advisor was made.
    basis: (usize, usize),
    /// The model's progress as the cache file has it, once that was read.
    cached: Option<Option<u64>>,
}

impl Tuning {
    /// It holds no trial until it [follows](Self::follow) the state.
    pub fn new(study_files: &StudyFiles, state: &StudyState, mut priors: Priors) -> Self {
        let definition = &study_files.definition;
        let holds = |place: &_| definition.files.value_at(&definition.folder, place);
        let migration = ParameterMigration::new(state, &definition.version(), &holds);
        let mut problem = definition.problem(study_files.seed(state));
        problem.space.parameters = migration.parameters().cloned().collect();
        learn_names(&mut problem.measurements, state.measured.iter());
        add_reported_names(&mut problem.behaviors, state.behavior_names.iter());
        let gathered = priors.gather(definition, state, &mut problem.measurements);
        let advisor = Advisor::with_priors(problem, &definition.method, gathered);
        let basis = (state.rewinds, state.measured.len() + state.behavior_names.len());
        Self {
            advisor,
            history: History::default(),
            migration,
            priors,
            measurement_changes: BTreeSet::new(),
            steps: 0,
            basis,
            cached: None,
        }
    }

    /// Takes in what is new in the state. It starts afresh if that, or with `redefined` the study, has a new meaning.
    /// Returns how many trials it did not have to take in.
    pub fn follow(&mut self, study_files: &StudyFiles, state: &StudyState, redefined: bool) -> usize {
        let rehearsed = self.priors.follow_rehearsal(study_files, redefined);
        if redefined
            || rehearsed
            || self.basis != (state.rewinds, state.measured.len() + state.behavior_names.len())
        {
            let mut fresh = Self::new(study_files, state, std::mem::take(&mut self.priors));
            // The model takes up as much of its earlier work as still holds.
            if self.cached.is_some() {
                fresh.advisor.model().restore(&self.advisor.model().save());
                fresh.cached = self.cached;
            }
            *self = fresh;
        }
        let known = self.history.trials().len();
        // A new result has the current text, so it can remove a change but cannot add one.
        if self.steps == 0 || (self.steps < state.steps.len() && !self.measurement_changes.is_empty()) {
            self.measurement_changes =
                find_measurement_changes(state, state.trials.iter(), &study_files.definition.text);
        }
        self.take_steps(&study_files.definition, state);
        known
    }

    /// The advisor and the history to give it. Whatever never needs the model never reads its cache.
    pub fn advised(&mut self, study_files: &StudyFiles) -> (&mut Advisor, &History) {
        if self.cached.is_none() {
            let saved =
                study_files.path().and_then(|_| std::fs::read(study_files.work_directory.join(CACHE)).ok());
            self.advisor.model().restore(&saved.unwrap_or_default());
            self.cached = Some(self.advisor.model().progress());
        }
        (&mut self.advisor, &self.history)
    }

    /// The cache changes no answer, so a write that fails or is cut short only costs the next process time.
    pub fn save_cache(&mut self, study_files: &StudyFiles) {
        if study_files.path().is_some()
            && self.cached.is_some_and(|saved| saved != self.advisor.model().progress())
        {
            study_files.create_directory(&study_files.work_directory).ok();
            std::fs::write(study_files.work_directory.join(CACHE), self.advisor.model().save()).ok();
        }
    }

    /// The study's parameters, then those that it once had.
    pub fn space(&self) -> &Space {
        &self.advisor.problem().space
    }

    /// The declared measurements, then all others that are known.
    pub fn measurements(&self) -> &[Measurement] {
        &self.advisor.problem().measurements
    }

    /// The declared behaviors, then all others that were reported.
    pub fn behaviors(&self) -> &[Behavior] {
        &self.advisor.problem().behaviors
    }

    /// The behaviors that the trial with this index failed in. A trial in which all were running names none.
    pub fn locate_failure(&self, index: usize) -> Vec<usize> {
        let result = self.history.trials()[index].result().filter(|result| !result.succeeded());
        let report = result.map_or(&[][..], |result| &result.behaviors);
        let mut location = FailureLocation::find(self.behaviors(), report).behaviors;
        if location.len() > 1 && report.iter().all(|&(_, status)| status == BehaviorStatus::Running) {
            location.clear();
        }
        // Without a tree file, parents are not told from children, and those that read no value say little.
        let reads_values = |index: &usize| !self.behaviors()[*index].parameters.is_empty();
        if location.iter().any(reads_values) {
            location.retain(reads_values);
        } else {
            location.truncate(1);
        }
        location
    }

    pub fn limits(&self) -> Limits<'_> {
        Limits::from_problem(self.advisor.problem(), &self.history)
    }

    /// What the robot has or had in a stored trial.
    pub fn setting(&self, trial: &Trial) -> &Setting {
        &self.history.trials()[trial.number - 1].setting
    }

    /// The same by today's names.
    pub fn values(&self, trial: &Trial) -> Parameters {
        self.migration.values(self.setting(trial), &trial.parameters)
    }

    /// Values that were stored under any version of the study, in today's space.
    pub fn coded(&self, state: &StudyState, epoch: Epoch, values: &Parameters) -> Setting {
        self.migration.setting(state, epoch, values)
    }

    fn take_steps(&mut self, definition: &Definition, state: &StudyState) {
        for step in &state.steps[self.steps..] {
            match *step {
                Step::Asked(index) => {
                    let trial = &state.trials[index];
                    self.history.push(tune::Trial {
                        situation: situation_of(definition, trial),
                        tag: trial.tag,
                        proposed: trial.origin == Origin::Tuner,
                        ..tune::Trial::of(self.coded(state, trial.epoch, &trial.parameters))
                    });
                }
                Step::Told(index, nth) => {
                    let told = nth.and_then(|nth| state.trials[index].said().nth(nth));
                    self.history.tell(index, convert_result(told, self.advisor.problem()));
                }
                Step::Restart => self.history.mark_restart(),
            }
        }
        self.steps = state.steps.len();
    }
}

/// One past the study's own situations stands for any other.
fn situation_of(definition: &Definition, trial: &Trial) -> usize {
    let names = &definition.situations;
    names.iter().position(|name| Some(name) == trial.situation.as_ref()).unwrap_or(names.len())
}

fn convert_result(told: Option<&RecordedResult>, problem: &tune::Problem) -> State {
    told.map_or(State::Pending, |told| {
        told.kind.map_or(State::Void, |kind| {
            let behaviors = resolve_report(&problem.behaviors, &told.outcome.behaviors);
            State::Done(tune::Observation { behaviors, ..told.outcome.observed(kind, &problem.measurements) })
        })
    })
}

/// Adds the names that are new. Past the limit a measurement is stored and shown, and not modelled.
pub(crate) fn learn_names<'a>(known: &mut Vec<Measurement>, names: impl Iterator<Item = &'a String>) {
    for name in names {
        if known.len() < MAX_MEASUREMENTS && known.iter().all(|known| known.name != *name) {
            known.push(Measurement::named(name));
        }
    }
}
