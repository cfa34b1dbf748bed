//! A run for as long as it has one robot and one start.

use std::time::{Duration, Instant};

use uuid::Uuid;

use super::{Access, RunEnd, Runner, guard};
use crate::definition::Definition;
use crate::error::{Error, Result};
use crate::job::JobContext;
use crate::lock::{is_locked, poll};
use crate::model::StudyModel;
use crate::outcome::Outcome;
use crate::robot::{Ran, Robot};
use crate::store::{Asked, Event};
use crate::study::Study;
use crate::study::operator::{Answer, Go};
use crate::trial::{Origin, Stage, Trial};
use crate::{Ending, results, status};

/// Void trials cost no budget, so without this limit a faulty robot would be run for ever.
const MAX_VOID_TRIALS: usize = 10;
/// How long simulated trials are gathered before they are written. It does not change what is run.
const BATCH: Duration = Duration::from_millis(100);

/// Why the loop is left: the run ends, or must begin again with the study's new robot or start.
enum Exit {
    End(RunEnd),
    Redefined,
    Failed(Error),
}

impl From<Error> for Exit {
    fn from(error: Error) -> Self {
        match error {
            Error::BudgetSpent(_) => Self::End(RunEnd::Budget),
            Error::TooManyCrashes(_) => Self::End(RunEnd::Crashes),
            other => Self::Failed(other),
        }
    }
}

type Flow<T = ()> = Result<T, Exit>;

pub(super) struct Session<'r, 'a, S> {
    runner: &'r mut Runner<'a, S>,
    robot: &'r mut dyn Robot,
    /// The study as it was when the robot was given its start.
    begun: JobContext,
    /// When the open batch of simulated trials began.
    batch: Option<Instant>,
    /// Trials that have ended, of which the operator hears once they are on disk.
    ended: Vec<usize>,
    /// Whether a person says go or enters the outcomes, and so sees each warning before the next trial.
    is_attended: bool,
}

impl<'r, 'a, S: Access> Session<'r, 'a, S> {
    /// `None` if the study's `[robot]` or start has changed, and the run goes on in a new session.
    pub fn run(runner: &'r mut Runner<'a, S>, robot: &'r mut dyn Robot) -> Result<Option<RunEnd>> {
        let _only_run = runner
            .study
            .with(|study| if robot.is_simulated() { Ok(None) } else { study.study_files.lock_run() })?;
        let begun =
            runner.study.with(|study| study.refresh().map(|()| JobContext::new(&study.study_files, 0)))?;
        let is_attended = robot.needs_go();
        let mut session = Self { runner, robot, begun, batch: None, ended: Vec::new(), is_attended };
        let Err(exit) = session.resume().and_then(|()| session.go_on());
        let (written, restored) = (session.write_batch(), session.robot.end());
        if matches!(restored, Ok(true)) {
            session.runner.operator.restored();
        } else if let Some(description) = session.robot.describe_values() {
            session.runner.operator.report_values(description);
        }
        match exit {
            Exit::Failed(error @ Error::Stop { .. }) => Err(error),
            Exit::Failed(error) => restored.and(Err(error)),
            Exit::End(end) => restored.and(written).map(|()| Some(end)),
            Exit::Redefined => restored.and(written).map(|()| None),
        }
    }

    /// Brings the robot to rest, and the pending trials to an end.
    fn resume(&mut self) -> Flow {
        self.wait_for_orphan()?;
        let Runner { study, options, operator } = &mut *self.runner;
        let interrupted = || operator.interrupted();
        // Even if nothing may be run, the robot is stopped first.
        let (start, last) = study.with(|study| -> Result<_> {
            if study.definition().robot.is_some() && !self.robot.is_simulated() {
                study.study_files.create_directory(&self.begun.trial_directory)?;
                study
                    .definition()
                    .files
                    .write_copies(&study.definition().start(), &self.begun.trial_directory.join("files"))
                    .ok();
            }
            let start = Asked::plain(Uuid::nil(), Origin::Person, 0, None, study.definition().start())
                .into_trial(0, String::new(), study.store.state.epoch());
            let last = study.trials().iter().rfind(|trial| trial.stage != Stage::Held);
            Ok((start, last.map(|trial| (JobContext::new(&study.study_files, trial.number), trial.clone()))))
        })?;
        self.robot.begin(&self.begun.create_job(&start, &interrupted))?;
        last.map_or(Ok(()), |(context, trial)| self.robot.stop(&context.create_job(&trial, &interrupted)))?;
        let (again, verifying) = (options.again || self.robot.is_simulated(), options.verifying);
        let pending: Vec<usize> = study.with(|study| -> Result<_> {
            if !verifying {
                study.prepare(*operator)?;
                study.abandon_verification()?;
            }
            Ok(study
                .pending()
                .filter(|trial| {
                    trial.is_on_first_robot()
                        || trial.is_with_runner()
                        || (again && trial.is_on_unnamed_robot())
                })
                .map(|trial| trial.number)
                .collect())
        })?;
        for number in pending {
            self.open_batch()?;
            let (context, trial) = self.runner.study.with(|study| {
                Ok::<_, Error>((JobContext::new(&study.study_files, number), study.trial(number)?.clone()))
            })?;
            let recovered = (trial.stage == Stage::Started)
                .then(|| self.robot.recover(&context.create_job(&trial, &|| false)));
            let ran = match (recovered.flatten(), trial.stage) {
                (Some(outcome), _) => Some(Ran::Outcome(outcome)),
                (None, Stage::Held) => None,
                _ if again => None,
                (None, Stage::Started) => {
                    Some(Ran::Unknown("it may have been under way when an earlier run ended".into()))
                }
                _ => Some(Ran::Unknown("it was handed out earlier, and may have been run".into())),
            };
            self.run_to_completion(number, ran, false)?;
        }
        Ok(())
    }

    /// A trial whose run was killed goes on to its end, and its outcome is worth the wait.
    fn wait_for_orphan(&mut self) -> Result<()> {
        let (lock, operator) = (&self.begun.lock_path, &mut *self.runner.operator);
        if is_locked(lock) {
            operator.waiting(std::fs::read_to_string(lock).unwrap_or_default().trim());
        }
        poll(|| {
            if is_locked(lock) {
                operator.interrupted().then_some(Err(Error::Interrupted))
            } else {
                Some(Ok(()))
            }
        })
    }

    fn go_on(&mut self) -> Flow<std::convert::Infallible> {
        let earlier = self.runner.study.with(|study| study.trials().len());
        while !self.runner.operator.interrupted() {
            self.open_batch()?;
            let (options, begun) = (self.runner.options, &self.begun.definition);
            let is_real = !self.robot.is_simulated();
            let (revision, asked, trial) = self.runner.study.with(|study| -> Flow<_> {
                check_files(study, begun)?;
                let own = || study.trials().iter().skip(earlier).filter(|trial| trial.is_on_first_robot());
                let voids = own().rev().take_while(|trial| trial.is_void()).count();
                if voids >= MAX_VOID_TRIALS {
                    return Err(Error::OnlyVoids(voids).into());
                }
                if let Some(other) = own().next_back().filter(|last| {
                    options.verifying && last.origin == Origin::Person && !last.restated.is_empty()
                }) {
                    return Err(Error::RanOtherValues(other.number).into());
                }
                let is_guarded =
                    is_real && study.definition().robot.as_ref().is_some_and(|robot| robot.unattended);
                let guard_result = if is_guarded { guard::check_latest_trials(study, own()) } else { Ok(()) };
                // A run that ends here anyway needs no error.
                let asked = plan(&mut study.model(), options.verifying, options.whole_budget)?;
                guard_result?;
                let trial = asked.clone().into_trial(
                    study.trials().len() + 1,
                    String::new(),
                    study.store.state.epoch(),
                );
                Ok((study.history().revision(), asked, trial))
            })?;
            self.wait_for_go(&trial)?;
            // A correction, an edit or another process may have changed what should be run.
            let is_stored = self.runner.study.with(|study| {
                study.refresh()?;
                study.write(|current_revision, _| {
                    let events = [Event::Asked(asked), Event::Held { trial: trial.id }];
                    Ok(events.into_iter().filter(|_| current_revision == revision).collect())
                })?;
                Ok::<_, Error>(study.store.state.find(&trial.id).is_some())
            })?;
            if is_stored {
                self.run_to_completion(trial.number, None, true)?;
            }
        }
        Err(Error::Interrupted.into())
    }

    /// Brings a stored trial to a result. If nothing `ran` yet it is run, once the operator has `said_go`.
    fn run_to_completion(&mut self, number: usize, mut ran: Option<Ran>, mut said_go: bool) -> Flow {
        while let Some(trial) = self
            .runner
            .study
            .with(|study| study.trial(number).map(|trial| trial.result.is_none().then(|| trial.clone())))?
        {
            let answer = match ran.take() {
                None => {
                    if let Some((revision, trial)) = self.release(number)? {
                        if said_go || !self.robot.needs_go() {
                            ran = self.run_once(&trial)?;
                            said_go = false;
                        } else {
                            self.wait_for_go(&trial)?;
                            said_go = self.runner.study.with(|study| study.history().revision() == revision);
                        }
                    }
                    continue;
                }
                Some(Ran::NeverStarted(error)) => return Err(error.into()),
                Some(Ran::Outcome(outcome)) => Answer::Outcome(outcome),
                Some(Ran::ByHand | Ran::Watching) => match self.ask_operator(&trial, None) {
                    Answer::Nobody => return Err(self.hold(&trial).err().unwrap_or(Error::NoRobot).into()),
                    answer => answer,
                },
                Some(Ran::Unknown(cause)) => {
                    let unattended =
                        self.begun.definition.robot.as_ref().is_some_and(|robot| robot.unattended);
                    let is_present = !unattended && !self.runner.operator.interrupted();
                    match is_present.then(|| self.ask_operator(&trial, Some(&cause))) {
                        None | Some(Answer::Nobody) => return Err(Error::Unresolved { number, cause }.into()),
                        Some(answer) => answer,
                    }
                }
            };
            match answer {
                Answer::Outcome(outcome) => self.save(number, outcome)?,
                Answer::Again => {}
                Answer::Stop | Answer::Nobody => return Err(Exit::End(RunEnd::Stopped)),
            }
        }
        self.ended.push(number);
        if !self.is_attended {
            self.runner.study.with(|study| check_measured(study.definition(), study.trial(number)?))?;
        }
        if self.batch.is_none_or(|begun| begun.elapsed() >= BATCH) { Ok(self.write_batch()?) } else { Ok(()) }
    }

    /// Passes a stored trial through the validator. One that never left the run and is now past the limits is made void.
    fn release(&mut self, number: usize) -> Flow<Option<(u64, Trial)>> {
        let begun = &self.begun.definition;
        self.runner.study.with(|study| {
            check_files(study, begun)?;
            match study.release(number) {
                Err(Error::Outdated { .. }) if study.trial(number)?.stage == Stage::Held => {
                    let note = "never run: the study changed before it started";
                    study.write(|_, model| Ok(vec![results::void(model.state.trial(number)?, note)]))?;
                    Ok(None)
                }
                released => Ok(Some((study.history().revision(), released?))),
            }
        })
    }

    /// Runs a trial and saves its outcome, or returns why it has none. The robot is stopped whatever happens.
    fn run_once(&mut self, trial: &Trial) -> Flow<Option<Ran>> {
        let context = self.runner.study.with(|study| JobContext::new(&study.study_files, trial.number));
        let ran = self.start(&context, trial);
        self.robot.stop(&context.create_job(trial, &|| false))?;
        ran
    }

    fn start(&mut self, context: &JobContext, trial: &Trial) -> Flow<Option<Ran>> {
        self.runner.operator.starting(trial);
        self.robot.set_up(&context.create_job(trial, &|| self.runner.operator.interrupted()))?;
        if self.runner.operator.interrupted() {
            return Err(Error::Interrupted.into());
        }
        if !self.robot.is_simulated() {
            // Setting up may have taken minutes, in which the study may have changed.
            if self.release(trial.number)?.is_none_or(|(_, now)| now.parameters != trial.parameters) {
                return Ok(None);
            }
            let mut is_taken = false;
            self.runner.study.with(|study| {
                study.write(|_, model| {
                    is_taken = model.state.trial(trial.number)?.stage != trial.stage;
                    Ok((!is_taken).then_some(Event::Started { trial: trial.id }).into_iter().collect())
                })
            })?;
            if is_taken {
                return Ok(Some(Ran::Unknown("another process took it before it started".into())));
            }
        }
        let mut ran = self.robot.run(&context.create_job(trial, &|| self.runner.operator.interrupted()))?;
        if let Ran::Watching = ran {
            ran = match self.ask_operator(trial, None) {
                Answer::Outcome(told) => self.robot.watched(&context.create_job(trial, &|| false), told)?,
                Answer::Again => return Ok(None),
                Answer::Stop => return Err(Exit::End(RunEnd::Stopped)),
                Answer::Nobody => Ran::Unknown("nobody said how it ended".into()),
            };
        }
        match ran {
            Ran::Outcome(outcome) => Ok(self.save(trial.number, outcome).map(|()| None)?),
            Ran::NeverStarted(error) if trial.stage == Stage::Held => {
                Err(self.hold(trial).err().unwrap_or(error).into())
            }
            other => Ok(Some(other)),
        }
    }

    /// Returns once the operator has said go, or has made a correction, which changes the revision.
    fn wait_for_go(&mut self, trial: &Trial) -> Flow {
        if !self.robot.needs_go() {
            return Ok(());
        }
        let Runner { study, operator, .. } = &mut *self.runner;
        study.with(|study| {
            let revision = study.history().revision();
            while study.history().revision() == revision {
                match operator.go(study, trial) {
                    _ if operator.interrupted() => return Err(Error::Interrupted.into()),
                    Go::Run => return Ok(study.refresh()?),
                    Go::Stop => return Err(Exit::End(RunEnd::Stopped)),
                    Go::Nobody => return Err(Error::NoOperator.into()),
                    Go::Amend(number, outcome) => drop(study.amend(number, outcome)?),
                }
            }
            Ok(())
        })
    }

    fn ask_operator(&mut self, trial: &Trial, cause: Option<&str>) -> Answer {
        self.is_attended |= self.begun.definition.robot.as_ref().is_none_or(|robot| !robot.unattended);
        let Runner { study, operator, .. } = &mut *self.runner;
        study.with(|study| operator.what_happened(study, trial, cause))
    }

    /// Puts on record that a trial was not run after all.
    fn hold(&mut self, trial: &Trial) -> Result<()> {
        self.runner.study.with(|study| study.write(|_, _| Ok(vec![Event::Held { trial: trial.id }])))
    }

    fn save(&mut self, number: usize, outcome: Outcome) -> Result<()> {
        let name = outcome.name.clone();
        self.runner.study.with(|study| study.record(number, outcome, None)).map_err(|cause| match cause {
            cause @ (Error::Trace(_) | Error::RepeatedTrace(_) | Error::OtherLoggedValues { .. }) => {
                Error::Unresolved { number, cause: format!("it ended in `{name}`, but {cause}") }
            }
            cause if cause.is_bad_input() => cause,
            cause => Error::Unsaved { number, outcome: name, cause: cause.into() },
        })
    }

    fn open_batch(&mut self) -> Result<()> {
        if self.robot.is_simulated() && self.batch.is_none() {
            self.runner.study.with(|study| study.store.begin())?;
            self.batch = Some(Instant::now());
        }
        Ok(())
    }

    fn write_batch(&mut self) -> Result<()> {
        let (Runner { study, operator, .. }, ended) = (&mut *self.runner, std::mem::take(&mut self.ended));
        study.with(|study| {
            if self.batch.take().is_some() {
                study.store.end(Ok(())).and(study.refresh())?;
            }
            for number in ended {
                let trial = study.trial(number)?.clone();
                operator.told(study, &trial);
            }
            Ok(())
        })
    }
}

/// Reads the study again. A session ends when the robot is another, or would be given back a start that is no more.
fn check_files(study: &mut Study, begun: &Definition) -> Flow {
    study.check_files()?;
    let now = study.definition();
    let is_same = std::ptr::eq(now, begun)
        || (now.robot == begun.robot
            && now.start() == begun.start()
            && !now.files.differs_from(&begun.files));
    if is_same { Ok(()) } else { Err(Exit::Redefined) }
}

/// Fails if a reported success lacks a measurement that has a limit, or the `[robot]` recorded no trace of it.
fn check_measured(definition: &Definition, trial: &Trial) -> Result<()> {
    let traced = definition.measurements.iter().filter(|declared| declared.traced.is_some());
    let traced: Vec<String> = traced.map(|declared| declared.measurement.name.clone()).collect();
    let lacks_trace = !traced.is_empty() && traced.iter().all(|name| trial.measured(name).is_none());
    let note = trial.outcome().and_then(|outcome| outcome.note.as_ref());
    let (names, effect) = match trial.unmeasured_limits() {
        [] if lacks_trace && definition.robot.is_some() && trial.ending() == Some(Ending::Success) => {
            (&traced[..], "")
        }
        [] => return Ok(()),
        names => (names, ", but its limit is unchecked, so it counts as no success"),
    };
    let details = match note {
        Some(note) => format!(" ({note})"),
        None if lacks_trace => " (it recorded no trace)".into(),
        None => String::new(),
    };
    Err(Error::MissingMeasurement { number: trial.number, names: names.join("`, `"), details, effect })
}

fn plan(model: &mut StudyModel, verifying: bool, whole_budget: bool) -> Flow<Asked> {
    if verifying {
        return model.next_verification_trial(None)?.ok_or(Exit::End(RunEnd::Verified));
    }
    match (!whole_budget).then(|| status::should_stop(model)).flatten() {
        Some(verdict) => Err(Exit::End(RunEnd::Rule(verdict))),
        None => Ok(model.next_trial(None)?),
    }
}
