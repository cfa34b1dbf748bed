//! A study, shared between Python's threads.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use retrim_study::{self as core, Ask, Definition, Operator, Outcome, RunOptions, Runner, Trial};
use retrim_views::TrialTable;
use serde::Serialize;

use crate::errors::{Result, bad_input};
use crate::signals::Signals;

/// Marks the study files that may be rewritten.
const WRITTEN_HERE: &str = "# Written by retrim.Study, and again whenever its arguments change.\n";
const CHECKSUM_PREFIX: &str = "# Checksum: ";

#[pyclass(frozen, module = "retrim._native")]
pub struct Study {
    primary: Mutex<core::Study>,
    /// Records results while another thread holds `primary`, as for a model fit. It is opened on first use.
    secondary: Mutex<Option<core::Study>>,
    opener: core::StudyOpener,
}

impl Study {
    fn new(study: core::Study) -> Self {
        Self { opener: study.create_opener(), primary: Mutex::new(study), secondary: Mutex::new(None) }
    }

    fn lock(&self) -> MutexGuard<'_, core::Study> {
        self.primary.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Like [`Self::with`], for `work` that needs no model and so need not wait for another thread's fit.
    fn with_history<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut core::Study) -> Result<T> + Send,
    ) -> Result<T> {
        py.detach(|| {
            let (mut primary, mut secondary) = (self.primary.try_lock().ok(), None);
            let study = match &mut primary {
                Some(primary) => &mut **primary,
                None => match &mut **secondary
                    .insert(self.secondary.lock().unwrap_or_else(PoisonError::into_inner))
                {
                    Some(study) => study,
                    unopened => unopened.insert(self.opener.open()?),
                },
            };
            study.refresh()?;
            work(study)
        })
    }

    /// Works on the up-to-date study without holding the interpreter.
    pub fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut core::Study) -> Result<T> + Send,
    ) -> Result<T> {
        py.detach(|| {
            let mut study = self.lock();
            study.refresh()?;
            work(&mut study)
        })
    }
}

#[pymethods]
impl Study {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> Result<Self> {
        let robots = retrim::robots(crate::itself(py)?).shared();
        py.detach(|| Ok(Self::new(core::Study::open_with(path, robots)?)))
    }

    /// A study from its file's contents as JSON.
    #[staticmethod]
    fn define(py: Python<'_>, contents: &str, path: Option<PathBuf>, folder: PathBuf) -> Result<Self> {
        let contents: toml::Table = serde_json::from_str(contents)?;
        let text = format_study_file(&toml::to_string(&contents).map_err(bad_input)?);
        let robots = retrim::robots(crate::itself(py)?).shared();
        let study = py.detach(|| {
            let Some(path) = path else { return core::Study::in_memory_with(&text, folder, robots) };
            let old = std::fs::read_to_string(&path).ok().filter(|old| old.starts_with(WRITTEN_HERE));
            if old.as_ref().is_none_or(|old| old.parse().ok().as_ref() != Some(&contents)) {
                if old.as_deref().is_some_and(is_edited) {
                    return Err(core::Error::NotOurs(path));
                }
                let definition = Definition::parse_edit(&text, &path)?;
                robots.iter().try_for_each(|robots| robots.check(&definition))?;
                if old.is_some() {
                    retrim_files::write_atomically(&path, text)?
                } else {
                    core::template::write_new(&path, &text)?
                }
            }
            core::Study::open_with(path, robots)
        })?;
        Ok(Self::new(study))
    }

    fn summary(&self, py: Python<'_>) -> Result<String> {
        self.with(py, |study| {
            let budget = study.budget();
            json(&serde_json::json!({
                "seed": study.seed(), "budget": budget, "start": study.definition().start(), "tally": study.tally(),
                "trials": study.trials().len()
            }))
        })
    }

    fn set_budget(&self, py: Python<'_>, budget: usize) {
        py.detach(|| self.lock().set_budget(budget));
    }

    fn ask(
        &self,
        py: Python<'_>,
        new: bool,
        again: bool,
        set: &str,
        situation: Option<String>,
        robot: Option<String>,
    ) -> Result<String> {
        let ask = Ask { robot, new, again, set: serde_json::from_str(set)?, situation };
        // `ask_for` loads the study itself.
        py.detach(|| json(&self.lock().ask_for(&ask)?))
    }

    /// `id` guards against a trial of another study, and `amend` holds the names that a correction clears. Gives the
    /// trial, and warnings.
    fn tell(
        &self,
        py: Python<'_>,
        number: usize,
        id: Option<&str>,
        outcome: &str,
        amend: Option<Vec<String>>,
        operator: Option<String>,
    ) -> Result<(String, Vec<String>)> {
        self.with_history(py, |study| {
            let outcome = Outcome { operator, ..study.definition().reported_outcome(outcome)? };
            check_trial_id(study, number, id)?;
            let trial = match amend {
                Some(cleared) => study.amend_clearing(number, outcome, &cleared),
                None => study.tell(number, outcome),
            }?;
            Ok((json(&trial)?, collect_warnings(study, &trial)))
        })
    }

    fn undo(
        &self,
        py: Python<'_>,
        number: usize,
        id: Option<&str>,
        operator: Option<&str>,
    ) -> Result<String> {
        self.with_history(py, |study| {
            check_trial_id(study, number, id)?;
            json(&study.undo(number, operator)?)
        })
    }

    fn trials(&self, py: Python<'_>, pending: bool) -> Result<String> {
        self.with_history(py, |study| {
            if pending { json(&study.pending().collect::<Vec<&Trial>>()) } else { json(&study.trials()) }
        })
    }

    /// The latest trials as an HTML table.
    fn table(&self, py: Python<'_>, latest: usize) -> Result<String> {
        self.with(py, |study| Ok(TrialTable::shown(study, latest).html()))
    }

    fn best(&self, py: Python<'_>, tried: bool, situation: Option<&str>) -> Result<String> {
        self.with(py, |study| json(&study.best_in(situation, tried)?))
    }

    fn recommend(&self, py: Python<'_>) -> Result<String> {
        self.with(py, |study| json(&study.recommend()))
    }

    fn predict(&self, py: Python<'_>, settings: &str) -> Result<String> {
        let settings: Vec<core::Parameters> = serde_json::from_str(settings)?;
        self.with(py, |study| json(&study.model().predict(&settings)?))
    }

    fn predict_measurements(&self, py: Python<'_>, settings: &str) -> Result<String> {
        let settings: Vec<core::Parameters> = serde_json::from_str(settings)?;
        self.with(py, |study| json(&study.model().predict_measurements(&settings)?))
    }

    fn begin_verification(
        &self,
        py: Python<'_>,
        trials: Option<usize>,
        against_start: bool,
    ) -> Result<usize> {
        self.with(py, |study| Ok(study.begin_verification(trials, against_start)?))
    }

    /// Each attempt, and its sentence.
    fn verifications(&self, py: Python<'_>) -> Result<Vec<(String, String)>> {
        self.with(py, |study| {
            study
                .best(false)
                .verifications
                .iter()
                .map(|attempt| Ok((json(attempt)?, attempt.to_string())))
                .collect()
        })
    }

    /// `fly` takes a trial and gives an outcome, both as JSON. Without it the study's `[robot]` flies.
    fn run(
        &self,
        py: Python<'_>,
        fly: Option<Py<PyAny>>,
        whole_budget: bool,
        again: bool,
        verifying: bool,
    ) -> Result<()> {
        let options = RunOptions { whole_budget, again, verifying, ..RunOptions::default() };
        let signals = Signals::default();
        let end = py.detach(|| {
            let mut operator = Watcher(&signals);
            let runner = Runner::new(&self.primary, options, &mut operator);
            let Some(fly) = &fly else { return Ok(runner.run().map(drop)?) };
            let call = |trial: &Trial| -> Result<Outcome> {
                let trial = json(trial)?;
                let said = Python::attach(|py| fly.call1(py, (trial,))?.extract::<String>(py))?;
                Ok(self.lock().definition().reported_outcome(&said)?)
            };
            runner.run_with(call).map(drop)
        });
        signals.raise()?;
        end
    }
}

/// Nobody to ask, but Ctrl-C is heard, and a likely misspelling becomes a warning.
struct Watcher<'a>(&'a Signals);

impl Operator for Watcher<'_> {
    fn interrupted(&self) -> bool {
        self.0.interrupted()
    }

    fn told(&mut self, study: &mut core::Study, trial: &Trial) {
        for warning in collect_warnings(study, trial) {
            self.0.call(|py| py.import("warnings")?.call_method1("warn", (warning,)).map(drop));
        }
    }
}

fn check_trial_id(study: &core::Study, number: usize, id: Option<&str>) -> Result<()> {
    let stored_id = study.trial(number)?.id.to_string();
    if id.is_some_and(|id| id != stored_id) {
        return Err(bad_input(format!("this trial {number} belongs to another study")).into());
    }
    Ok(())
}

/// A violated limit is an ordinary result, so it raises no warning in a script.
fn collect_warnings(study: &core::Study, trial: &Trial) -> Vec<String> {
    let misspellings = trial.outcome().map(|outcome| study.definition().misspellings(outcome));
    let warnings = trial.describe_trace_warnings().chain(misspellings.into_iter().flatten());
    let unknown = trial.outcome().and_then(|outcome| study.definition().describe_unknown_behavior(outcome));
    warnings.chain(trial.describe_unmeasured()).chain(unknown).collect()
}

/// The text of a generated study file: the header, a checksum of `body`, and `body`.
fn format_study_file(body: &str) -> String {
    format!("{WRITTEN_HERE}{CHECKSUM_PREFIX}{:016x}\n\n{body}", retrim_math::digest(0, body.as_bytes()))
}

/// Whether a generated study file has a checksum that no longer matches.
fn is_edited(text: &str) -> bool {
    let text = text.replace("\r\n", "\n");
    text.contains(CHECKSUM_PREFIX)
        && text.split_once("\n\n").is_none_or(|(_, body)| format_study_file(body) != text)
}

pub fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?)
}
