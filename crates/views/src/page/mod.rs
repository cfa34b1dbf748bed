//! The operator's page: what it shows of a study, and what its taps do. The server around it is the caller's.

mod entry;
mod form;
mod now;
mod view;

use std::io::Read;
use std::path::PathBuf;

use retrim_study::files::TunedFile;
use retrim_study::{Best, Error, FIRST_ROBOT, Next, PriorStatus, Stage, Study, Trial, VOID};
use serde::Deserialize;

pub use entry::Entry;
pub use view::{View, shell};

/// The page's script.
pub const SCRIPT: &str = include_str!("page.js");
/// The largest trace that the page takes, in bytes.
pub const MAX_TRACE_BYTES: u64 = 1 << 30;

/// Why a tap was not carried out.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Refusal {
    #[error(transparent)]
    Study(#[from] Error),
    #[error("That trial was changed elsewhere, so nothing was recorded. Look again.")]
    Stale,
    #[error("A run has the robot; answer there, or end it first.")]
    Running,
    #[error("Several robots share this study, so choose yours first.")]
    NoRobot,
    #[error("{REHEARSE}")]
    Unrehearsed,
}

/// A rehearsal may take hours, and the page could neither show its progress nor stop it.
const REHEARSE: &str = "The study has changed since it was rehearsed, and must be rehearsed again.";

/// What the operator did. A trial is named by its key in the [`View`].
#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Action {
    /// Show a trial, if the page would do so by itself.
    Follow,
    /// Show a trial, whatever the stopping rule says.
    Next,
    /// Add a robot, and show its first trial.
    Another,
    Tell(Entry),
    Amend(Entry),
    Undo {
        trial: String,
    },
    Verify {
        trials: usize,
        against_start: bool,
    },
    Abandon,
    KeepHistory,
    DropHistory,
}

/// Who is looking, and what their browser tab asks to see.
pub struct ViewRequest {
    /// Identifies the browser, across reloads and tabs.
    pub operator: String,
    /// The name of the operator's robot, if they have chosen one.
    pub robot: Option<String>,
    /// Which of that robot's pending trials.
    pub trial: Option<usize>,
    /// Whether to list every trial.
    pub whole_history: bool,
    /// What links need after their `?`.
    pub query: String,
}

/// The study at one moment, as one tab sees it.
pub struct Scene<'a> {
    study: &'a Study,
    best: &'a Best,
    view_request: &'a ViewRequest,
    /// `None` until the operator has chosen among several.
    robot: Option<&'a str>,
    /// The trial that the buttons are for, and why it must not be run, if the validator refuses it.
    shown: Option<(&'a Trial, Option<Error>)>,
    /// Whether a run has this robot.
    running: bool,
    /// Whether the page should ask for a trial without a tap.
    follows: bool,
    /// Why the history cannot be read.
    trouble: Option<&'a str>,
}

impl Scene<'_> {
    /// The latest result that concerns this operator.
    fn find_last_result(&self) -> Option<&Trial> {
        self.study.history().find_last_result(self.robot?, &self.view_request.operator)
    }
}

/// A study behind any number of tabs.
pub struct Page {
    study: Study,
    trouble: Option<String>,
    /// The standing, and all that it rests on.
    standing: Option<(Basis, Best)>,
    /// Whether an operator has chosen to tune on past the advice since the last verification.
    keep_going: bool,
}

/// The revision, why there is no new trial, and the rehearsal's state.
type Basis = (u64, Option<String>, PriorStatus);

impl Page {
    /// The page of a study.
    pub fn new(study: Study) -> Self {
        Self { study, trouble: None, standing: None, keep_going: false }
    }

    /// The study, as it is on disk now.
    pub fn study(&mut self) -> &mut Study {
        self.trouble = self
            .study
            .refresh()
            .or_else(|_| self.study.reopen().map(|()| self.standing = None))
            .err()
            .map(|error| error.to_string());
        &mut self.study
    }

    /// What a tab shows now.
    pub fn look<'a>(&'a mut self, view_request: &'a ViewRequest) -> Scene<'a> {
        let is_running = self.study().files().is_running();
        let robot = self.resolve_robot(view_request);
        let running = is_running && robot == Some(FIRST_ROBOT);
        let pending = || list_pending(&self.study, robot, running);
        let selected = pending().find(|trial| Some(trial.number) == view_request.trial).or(pending().next());
        let selected = selected.map(|trial| trial.number).zip(robot).map(|(number, robot)| {
            (number, self.study.screen(robot, &view_request.operator).show(number).err())
        });
        let is_manual = robot != Some(FIRST_ROBOT) || self.study.definition().robot.is_none();
        let follows = selected.is_none() && is_manual && robot.is_some_and(|robot| self.is_trial_due(robot));
        let best = Self::standing(&mut self.study, &mut self.standing);
        let shown = selected.and_then(|(number, refusal)| Some((self.study.trial(number).ok()?, refusal)));
        Scene {
            study: &self.study,
            best,
            view_request,
            robot,
            shown,
            running,
            follows,
            trouble: self.trouble.as_deref(),
        }
    }

    /// The text of one of a pending trial's tuned files, or with no `id` of the recommendation's.
    pub fn file(&mut self, id: Option<&str>, index: usize) -> Option<TunedFile> {
        let study = self.study();
        let trial_number = match id {
            Some(id) => Some(study.pending().find(|trial| trial.id.to_string() == id)?.number),
            None => None,
        };
        study.render_files(trial_number).ok()?.into_iter().nth(index)
    }

    /// Where the trace of the trial with this key is kept, for [`save_trace`].
    pub fn trace_path(&mut self, trial: &str) -> Result<PathBuf, Refusal> {
        let number =
            self.study().trials().iter().rfind(|known| key(known) == trial).ok_or(Refusal::Stale)?.number;
        Ok(self.study.files().create_trial_directory(number)?.join("uploaded-trace"))
    }

    /// Carries out a tap. Returns the name of the robot that the tab is at from now on, if the tap added one.
    pub fn act(&mut self, action: Action, view_request: &ViewRequest) -> Result<Option<String>, Refusal> {
        let is_running = self.study().files().is_running();
        let (operator, robot) = (view_request.operator.as_str(), self.resolve_robot(view_request));
        let require_robot = || robot.ok_or(Refusal::NoRobot);
        match action {
            Action::Amend(entry) => self.record(&entry, operator, true)?,
            Action::Tell(entry) => {
                self.record(&entry, operator, false)?;
                // The result is safe. Whatever keeps the next trial from coming is said when it is asked for.
                if let Some(robot) = robot.filter(|robot| self.is_trial_due(robot)) {
                    self.show_next(robot, operator).ok();
                }
            }
            Action::Another => return self.add_robot(robot, operator).map(Some),
            Action::Undo { trial } => drop(self.study.undo(self.find(&trial)?.number, Some(operator))?),
            Action::Follow | Action::Next if is_running && robot == Some(FIRST_ROBOT) => {
                return Err(Refusal::Running);
            }
            Action::Follow if !self.is_trial_due(require_robot()?) => {}
            Action::Follow => self.show_next(require_robot()?, operator)?,
            Action::Next => {
                self.keep_going = self.is_stop_advised();
                self.show_next(require_robot()?, operator)?;
            }
            _ if is_running => return Err(Refusal::Running),
            Action::Verify { .. } if self.study.get_prior_status().needs_rehearsal => {
                return Err(Refusal::Unrehearsed);
            }
            Action::Verify { trials, against_start } => {
                let robot = require_robot()?;
                self.study.begin_verification(trials, against_start)?;
                self.keep_going = false;
                self.study.screen(robot, operator).drop_shown()?;
                self.show_next(robot, operator)?;
            }
            Action::Abandon if !self.study.history().is_verifying() => {}
            Action::Abandon => {
                self.study.screen(require_robot()?, operator).drop_shown()?;
                self.study.abandon_verification()?;
            }
            Action::KeepHistory => self.study.keep_history()?,
            // A tap that comes after the edit was settled must not cost the trials.
            Action::DropHistory if self.study.validator().check_files().is_ok() => {
                return Err(Refusal::Stale);
            }
            Action::DropHistory => drop(self.study.drop_history()?),
        }
        Ok(None)
    }

    /// The robot that a tab names. One that names none is at the first, unless another robot has a name.
    fn resolve_robot<'a>(&self, view_request: &'a ViewRequest) -> Option<&'a str> {
        let is_named =
            |trial: &Trial| !(trial.dropped || trial.is_on_first_robot() || trial.is_on_unnamed_robot());
        view_request
            .robot
            .as_deref()
            .or_else(|| (!self.study.trials().iter().any(is_named)).then_some(FIRST_ROBOT))
    }

    /// Names a new robot and gives it a trial. A repeated tap finds the `current` robot unused, and so adds none.
    fn add_robot(&mut self, current: Option<&str>, operator: &str) -> Result<String, Refusal> {
        let list_trials =
            |robot: String| self.study.trials().iter().filter(move |trial| trial.robot == robot);
        let is_unused = |robot: &&str| {
            *robot != FIRST_ROBOT && list_trials(robot.to_string()).all(|trial| trial.result.is_none())
        };
        let mut free_names = (2..)
            .map(|number: usize| number.to_string())
            .filter(|name| list_trials(name.clone()).next().is_none());
        let robot =
            current.filter(is_unused).map(String::from).or_else(|| free_names.next()).unwrap_or_default();
        // Without a trial the tab must still leave the first robot's. It then shows the obstacle.
        if self.study.validator().check_new_trial().is_ok() {
            self.show_next(&robot, operator)?;
        }
        Ok(robot)
    }

    fn record(&mut self, entry: &Entry, operator: &str, is_correction: bool) -> Result<(), Refusal> {
        let trace = entry.traced.then(|| self.trace_path(&entry.trial)).transpose()?;
        let trial = self.find(&entry.trial)?;
        let number = trial.number;
        // The same operator's tap may come twice, if the reply was lost.
        if !is_correction && trial.result.is_some() && trial.get_operator() != Some(operator) {
            return Err(Refusal::Stale);
        }
        let converted = entry.to_outcome(self.study.definition(), trial, operator, trace);
        let recorded = converted.and_then(|(outcome, cleared)| match is_correction {
            true => self.study.amend_clearing(number, outcome, &cleared),
            false => self.study.tell(number, outcome),
        });
        let recorded = match recorded {
            // A void trial needs no measurement, so an unreadable number or trace must not block it.
            Err(error) if entry.outcome == VOID && error.is_bad_input() => match is_correction {
                true => self.study.amend(number, entry.to_bare_outcome(operator)),
                false => self.study.tell(number, entry.to_bare_outcome(operator)),
            },
            recorded => recorded,
        };
        recorded.map(drop).map_err(|error| match error {
            Error::AlreadyTold { .. } => Refusal::Stale,
            other => other.into(),
        })
    }

    fn show_next(&mut self, robot: &str, operator: &str) -> Result<(), Refusal> {
        if self.study.get_prior_status().needs_rehearsal {
            return Err(Refusal::Unrehearsed);
        }
        Ok(self.study.screen(robot, operator).show_next()?)
    }

    fn find(&self, trial_key: &str) -> Result<&Trial, Refusal> {
        self.study.trials().iter().rfind(|trial| key(trial) == trial_key).ok_or(Refusal::Stale)
    }

    /// Asks the model once for each state of the study.
    fn standing<'a>(study: &mut Study, known: &'a mut Option<(Basis, Best)>) -> &'a Best {
        let obstacle = study.validator().check_new_trial().err().map(|error| error.to_string());
        let basis = (study.history().revision(), obstacle, study.get_prior_status());
        known.take_if(|(known, _)| *known != basis);
        &known.get_or_insert_with(|| (basis, study.best(false))).1
    }

    /// Whether the advice is against more tuning.
    fn is_stop_advised(&mut self) -> bool {
        let next = Self::standing(&mut self.study, &mut self.standing).next;
        matches!(next, Next::Verify | Next::Apply) && self.study.should_stop()
    }

    /// Whether `robot` gets its next trial without the operator having to decide on it.
    fn is_trial_due(&mut self, robot: &str) -> bool {
        let history = self.study.history();
        let is_after_verification = history.is_after_verification(robot);
        self.keep_going &= !history.is_verifying();
        let is_taken = (robot == FIRST_ROBOT && self.study.files().is_running())
            || list_pending(&self.study, Some(robot), false).next().is_some();
        let is_possible = self.trouble.is_none()
            && self.study.validator().check_new_trial().is_ok()
            && !self.study.get_prior_status().needs_rehearsal
            && !history.is_awaiting_verification_results();
        is_possible && !is_taken && !is_after_verification && (self.keep_going || !self.is_stop_advised())
    }
}

/// The pending trials of `robot`. One that an ended run left unstarted counts only once the page has shown it.
fn list_pending<'a>(
    study: &'a Study,
    robot: Option<&'a str>,
    is_running: bool,
) -> impl Iterator<Item = &'a Trial> {
    study.pending().filter(move |trial| {
        Some(trial.robot.as_str()) == robot && (is_running || trial.stage != Stage::Held)
    })
}

/// Saves an upload where [`Page::trace_path`] says. It needs no page, so a slow phone holds up nobody else.
pub fn save_trace(path: &std::path::Path, upload: impl Read) -> Result<(), Refusal> {
    let copied = std::fs::File::create(path)
        .and_then(|mut file| std::io::copy(&mut upload.take(MAX_TRACE_BYTES), &mut file));
    Ok(copied.map(drop).map_err(Error::writing(path))?)
}

/// Names a trial as a browser saw it, so that a tap that comes late cannot touch what has changed since.
fn key(trial: &Trial) -> String {
    format!("{}.{}", trial.id, trial.corrections.len())
}
