//! The regression test: fresh trials of the files as they are, with no history.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use retrim_tune::sequential::SequentialTest;
use serde::Serialize;
use uuid::Uuid;

use super::Study;
use crate::definition::{MAX_VERIFICATION_TRIALS, MIN_SUCCESSES, replace_exclusion_remedy};
use crate::error::{Error, Result};
use crate::robot::Robots;
use crate::status::explain::{counted, percent, span};
use crate::store::{Attempt, Event, EventStore, StudyState};
use crate::study_files::StudyFiles;
use crate::{Ending, Interval, Trial};

/// How a regression test stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestVerdict {
    /// The trials show no regression.
    Passed,
    /// The success rate is below the target, or a situation never succeeded.
    Failed,
    /// The test ended with too few trials to pass.
    Inconclusive,
    /// It needs more trials.
    Unfinished,
}

/// The result of a regression test.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TestResult {
    /// The decision.
    pub verdict: TestVerdict,
    /// Whether that is a pass.
    pub passed: bool,
    /// The number of trials that are not void.
    pub trials: usize,
    /// Of those, the successes that kept every limit.
    pub successes: usize,
    /// The limit on `trials`.
    pub max_trials: usize,
    /// The exact interval of the success rate, as for a fixed number of trials.
    pub success: Interval,
    /// The study's target.
    pub target: f64,
    /// The result in sentences.
    pub summary: String,
}

impl Study {
    /// Opens the study file at `path` without its history, so that the start is what the files hold now. A run with
    /// [`RunOptions::verifying`](crate::RunOptions::verifying) then runs the start until the test is decided.
    pub fn open_for_test(
        path: &Path,
        robots: Option<Arc<dyn Robots>>,
        max_trials: Option<usize>,
    ) -> Result<Self> {
        if !path.exists() {
            return Err(Error::NoStudy(path.into()));
        }
        if let Some(count) = max_trials.filter(|count| !(1..=MAX_VERIFICATION_TRIALS).contains(count)) {
            let (what, wanted) = ("the number of test trials".into(), "from 1 to 100,000");
            return Err(Error::OutOfRange { what, wanted, given: count.to_string() });
        }
        let mut study_files = StudyFiles::open(path, &StudyState::default(), robots).map_err(|error| {
            replace_exclusion_remedy(error, "restore the value or widen the limit, then test again")
        })?;
        let space = &study_files.definition.space;
        if let Some(parameter) =
            space.excluded_starts.first().and_then(|(index, _)| space.parameters.get(*index))
        {
            let name = &parameter.name;
            let message =
                format!("the study's limits exclude the current value of `{name}`, so it cannot be tested");
            return Err(Error::Unusable(message));
        }
        let mut test = SequentialTest::new(study_files.definition.target, max_trials);
        if max_trials.is_none() {
            let situation_count = study_files.definition.situations.len();
            test.max_trials = test.max_trials.max(2 * situation_count).min(MAX_VERIFICATION_TRIALS);
        }
        study_files.test = Some(test);
        // An earlier test's trace must not pass for one of this test's.
        let lock = study_files.lock_run()?;
        let log_directory = study_files.get_log_directory();
        if log_directory.exists() {
            std::fs::remove_dir_all(&log_directory).map_err(Error::writing(&log_directory))?;
        }
        drop(lock);
        let mut study = Self::new(study_files, EventStore::in_memory()?)?;
        study.check_files()?;
        let parameters = study.definition().start();
        let attempt = Attempt { id: Uuid::new_v4(), parameters, against: None, trials: test.max_trials };
        study.write(|_, _| Ok(vec![Event::VerificationOpened(attempt)]))?;
        Ok(study)
    }

    /// The result so far, if the study was opened by [`Study::open_for_test`].
    pub fn get_test_result(&self) -> Option<TestResult> {
        let test = self.study_files.test?;
        let evidence = TestEvidence::collect(&self.study_files, &self.store.state);
        let verdict = evidence.decide(test);
        Some(TestResult {
            verdict,
            passed: verdict == TestVerdict::Passed,
            trials: evidence.trials.len(),
            successes: evidence.success_count,
            max_trials: test.max_trials,
            success: evidence.compute_interval(),
            target: test.target,
            summary: evidence.describe(test, verdict),
        })
    }
}

impl StudyFiles {
    /// The directory that holds each trial's directory. A test has its own, so that it replaces no log of the study.
    pub fn get_log_directory(&self) -> PathBuf {
        if self.test.is_some() { self.work_directory.join("test") } else { self.work_directory.clone() }
    }

    pub(crate) fn is_test_decided(&self, state: &StudyState) -> bool {
        self.test
            .is_some_and(|test| TestEvidence::collect(self, state).decide(test) != TestVerdict::Unfinished)
    }
}

struct TestEvidence<'a> {
    /// The trials that are not void.
    trials: Vec<&'a Trial>,
    success_count: usize,
    /// The situations with no success, each with its number of trials.
    uncovered_situations: Vec<(&'a String, usize)>,
}

impl<'a> TestEvidence<'a> {
    fn collect(study_files: &'a StudyFiles, state: &'a StudyState) -> Self {
        let trials: Vec<&Trial> = state.trials.iter().filter(|trial| trial.is_completed()).collect();
        // A trial that ran other values says nothing for the files as they are.
        let is_success = |trial: &&&Trial| {
            trial.ending() == Some(Ending::Success) && trial.origin != crate::Origin::Person
        };
        let uncovered = study_files.definition.situations.iter().filter_map(|name| {
            let own = trials.iter().filter(|trial| trial.situation.as_ref() == Some(name));
            (own.clone().filter(is_success).count() == 0).then(|| (name, own.count()))
        });
        Self {
            success_count: trials.iter().filter(is_success).count(),
            uncovered_situations: uncovered.collect(),
            trials,
        }
    }

    /// A situation that has had at least two trials, all of which failed.
    fn find_failed_situation(&self) -> Option<&'a String> {
        self.uncovered_situations.iter().find(|(_, trial_count)| *trial_count >= 2).map(|(name, _)| *name)
    }

    fn decide(&self, test: SequentialTest) -> TestVerdict {
        match test.decide(self.success_count, self.trials.len() - self.success_count) {
            Some(false) => TestVerdict::Failed,
            Some(true) if self.success_count >= MIN_SUCCESSES && self.uncovered_situations.is_empty() => {
                TestVerdict::Passed
            }
            _ if self.trials.len() < test.max_trials => TestVerdict::Unfinished,
            _ if self.find_failed_situation().is_some() => TestVerdict::Failed,
            _ => TestVerdict::Inconclusive,
        }
    }

    fn compute_interval(&self) -> Interval {
        Interval::exact(self.success_count, self.trials.len())
    }

    fn describe(&self, test: SequentialTest, verdict: TestVerdict) -> String {
        let mut counts =
            format!("{} of {} succeeded", self.success_count, counted(self.trials.len(), "trial"));
        let count_trials =
            |condition: fn(&Trial) -> bool| self.trials.iter().filter(|trial| condition(trial)).count();
        let incidents = [
            (count_trials(|trial| trial.ending() == Some(Ending::Crash)), "crashed"),
            (count_trials(Trial::violates_limit), "broke a limit"),
            (count_trials(|trial| !trial.unmeasured_limits().is_empty()), "did not measure every limit"),
        ];
        counts.extend(
            incidents.iter().filter(|(count, _)| *count > 0).map(|(count, verb)| format!(", {count} {verb}")),
        );
        let rate = format!(
            "The success rate is {} (90% interval), and the target is {}.",
            span(&self.compute_interval()),
            percent(test.target)
        );
        match verdict {
            TestVerdict::Passed => format!("Passed: {counts}. {rate}"),
            TestVerdict::Failed
                if let Some(name) = self.find_failed_situation().filter(|_| self.success_count > 0) =>
            {
                format!("Failed: {counts}, and no trial in \"{name}\" did. {rate}")
            }
            TestVerdict::Failed => format!("Failed: {counts}. {rate}"),
            TestVerdict::Inconclusive => format!(
                "Inconclusive: {counts}. A pass needs {MIN_SUCCESSES} successes and one in each situation, so allow more trials."
            ),
            TestVerdict::Unfinished => format!("Unfinished: {counts}. The test was cut short."),
        }
    }
}
