//! Read-only queries on a study's trials.

use uuid::Uuid;

use crate::outcome::Series;
use crate::robot_name::FIRST_ROBOT;
use crate::store::{EventStore, Step};
use crate::study_files::StudyFiles;
use crate::trial::{Origin, Trial};
use crate::tuning::Tuning;
use crate::values::Parameters;

/// A study's trials in terms of its current definition, from [`Study::history`](crate::Study::history).
#[derive(Clone, Copy)]
pub struct TrialHistory<'a> {
    pub(crate) study_files: &'a StudyFiles,
    pub(crate) store: &'a EventStore,
    pub(crate) tuning: &'a Tuning,
}

impl<'a> TrialHistory<'a> {
    /// The study's identity, shared by its copies.
    pub fn id(self) -> Uuid {
        self.store.state.id()
    }

    /// A number that grows with every change to the history.
    pub fn revision(self) -> u64 {
        self.store.revision()
    }

    /// The latest result that concerns `operator` at `robot`: one of that robot's, or their own correction of any trial.
    pub fn find_last_result(self, robot: &str, operator: &str) -> Option<&'a Trial> {
        let state = &self.store.state;
        let recorded = state.steps.iter().rev().filter_map(|step| match *step {
            Step::Told(index, position) => Some((&state.trials[index], position)),
            _ => None,
        });
        let is_relevant = |(trial, position): &(&Trial, Option<usize>)| {
            let is_own_correction = trial.is_amended() && trial.get_operator() == Some(operator);
            // A correction by another operator does not make an old trial the latest.
            let is_correction =
                position.is_some_and(|position| trial.amended.iter().any(|&earlier| earlier < position));
            let is_on_robot = trial.robot == robot && trial.origin != Origin::Imported && !is_correction;
            trial.result.is_some() && (is_own_correction || is_on_robot)
        };
        recorded.take_while(|(trial, _)| !trial.dropped).find(is_relevant).map(|(trial, _)| trial)
    }

    /// The first robot, then each that has a name or a pending trial, in the order of their first trials.
    pub fn list_robots(self) -> Vec<&'a str> {
        let trials = self.store.state.trials.iter().filter(|trial| !trial.dropped);
        let listed = trials.filter(|trial| trial.result.is_none() || !trial.is_on_unnamed_robot());
        let names: indexmap::IndexSet<&str> =
            [FIRST_ROBOT].into_iter().chain(listed.map(|trial| trial.robot.as_str())).collect();
        names.into_iter().collect()
    }

    /// The trial that `robot` was given before the trial with this `number`.
    pub fn find_previous_trial(self, robot: &str, number: usize) -> Option<&'a Trial> {
        let earlier = self.store.state.trials.iter().take(number.saturating_sub(1));
        earlier.rev().find(|trial| trial.robot == robot && trial.origin != Origin::Imported)
    }

    /// The names of the declared measurements, then of all others that were told.
    pub fn measurement_names(self) -> Vec<&'a str> {
        let declared = self.study_files.definition.measurements.iter().map(|known| &known.measurement.name);
        let names: indexmap::IndexSet<&String> = declared.chain(&self.store.state.measured).collect();
        names.into_iter().map(String::as_str).collect()
    }

    /// What the robot had in one of the study's trials, for each of today's parameters.
    pub fn values(self, trial: &Trial) -> Parameters {
        self.tuning.values(trial)
    }

    /// The same for the parameters that the study has lost.
    pub fn former_values(self, trial: &Trial) -> Parameters {
        let all = self.tuning.space().parameters.iter().zip(self.setting(trial));
        all.skip(self.study_files.definition.space.parameters.len())
            .map(|(lost, &code)| (lost.name.clone(), lost.value(code)))
            .collect()
    }

    /// Both, as the tuner's numbers.
    pub fn setting(self, trial: &Trial) -> &'a [f64] {
        self.tuning.setting(trial)
    }

    /// The behaviors that a trial failed in, if it reported any.
    pub fn list_failed_behaviors(self, trial: &Trial) -> Vec<&'a str> {
        let indices = self.tuning.locate_failure(trial.number - 1).into_iter();
        indices.map(|index| self.tuning.behaviors()[index].name.as_str()).collect()
    }

    /// What whoever told a trial's result should hear at once: the warnings of its trace, a violated or unmeasured
    /// limit, or a likely misspelling.
    pub fn warnings(self, trial: &Trial) -> Vec<String> {
        let Some(told) = trial.result.as_ref().filter(|_| !trial.is_void()) else { return Vec::new() };
        let missed = told.missed.iter().map(|name| {
            let cause = if told.outcome.analysis.unfinished.contains(name) {
                "was not reached in the recording"
            } else {
                "is past its limit"
            };
            format!("`{name}` {cause}, so trial {} is no success.", trial.number)
        });
        trial
            .describe_trace_warnings()
            .chain(missed)
            // A test stores no trial to amend, and ends with an error that names the measurement.
            .chain(trial.describe_unmeasured().filter(|_| self.study_files.test.is_none()))
            .chain(self.study_files.definition.misspellings(&told.outcome))
            .chain(self.study_files.definition.describe_unknown_behavior(&told.outcome))
            .collect()
    }

    /// The signals behind a trial's measurements, if it had a trace and its folder is still there.
    pub fn series(self, trial: &Trial) -> Series {
        let mut series = self.study_files.series(trial);
        series.retain(|name, _| trial.measured(name).is_some());
        series
    }

    /// Whether a verification is unfinished.
    pub fn is_verifying(self) -> bool {
        self.store.state.find_open_attempt().is_some()
    }

    /// Whether an unfinished verification has handed out all its trials.
    pub fn is_awaiting_verification_results(self) -> bool {
        let state = &self.store.state;
        state.find_open_attempt().is_some_and(|open| {
            let is_full = |control| state.get_arm_trials(open, control).len() >= open.attempt.trials;
            is_full(false) && (open.attempt.against.is_none() || is_full(true))
        })
    }

    /// Whether the latest verification is finished, and `robot` has been given no trial since its last result.
    pub fn is_after_verification(self, robot: &str) -> bool {
        let state = &self.store.state;
        let Some(last) =
            state.attempts.last().filter(|last| !last.abandoned && state.is_attempt_finished(last))
        else {
            return false;
        };
        let is_finished_last = state.steps.iter().rev().find_map(|step| match *step {
            Step::Told(index, _) if last.trials.contains(&index) => Some(true),
            Step::Asked(index) if state.trials[index].robot == robot => Some(false),
            _ => None,
        });
        is_finished_last == Some(true)
    }
}
