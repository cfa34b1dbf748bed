//! Choosing the next trial, and the events that hand it out.

use retrim_tune::{Next, Reason, Setting};
use uuid::Uuid;

use crate::definition::MAX_VERIFICATION_TRIALS;
use crate::error::{Error, Result};
use crate::model::StudyModel;
use crate::robot_name::{FIRST_ROBOT, parse_robot_name};
use crate::store::{Asked, Attempt, Event};
use crate::trial::{Origin, Stage, Trial};
use crate::validator::Purpose;
use crate::values::Parameters;
use crate::{results, status};

/// What kind of trial is requested. The default is the first robot's pending trial, or else the tuner's next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ask {
    /// The name of the robot that the trial is for; `None` for the first, or with `new` for another that has no name.
    pub robot: Option<String>,
    /// A new trial even if one is pending.
    pub new: bool,
    /// A new trial with the setting of the robot's last trial.
    pub again: bool,
    /// A new trial with these values. The others are the recommendation's, or with `again` the last trial's.
    pub set: Parameters,
    /// A trial in this situation, which holds now, instead of the next in turn.
    pub situation: Option<String>,
}

impl<'a> StudyModel<'a> {
    pub(crate) fn pending(&self) -> impl Iterator<Item = &'a Trial> {
        self.tuning.history.pending().map(|index| &self.state.trials[index])
    }

    /// The number of the trial to give, and the events that give it.
    pub(crate) fn ask(&mut self, ask: &Ask) -> Result<(usize, Vec<Event>)> {
        let situation =
            ask.situation.as_ref().map(|name| self.study_files.definition.situation(name)).transpose()?;
        let named_robot = ask.robot.as_deref().map(parse_robot_name).transpose()?;
        let (robot, is_unnamed) =
            (named_robot.as_deref().unwrap_or(FIRST_ROBOT), ask.new && ask.robot.is_none());
        let is_own = ask.again || !ask.set.is_empty();
        let is_requested = |trial: &&Trial| {
            trial.robot == robot
                && situation.is_none_or(|index| {
                    trial.situation.as_ref() == self.study_files.definition.situations.get(index)
                })
        };
        let waiting: Vec<&Trial> =
            self.pending().filter(|_| !ask.new && !is_own).filter(is_requested).collect();
        let is_running = !waiting.is_empty() && self.study_files.is_running();
        if let Some(pending) = waiting.iter().find(|trial| !(is_running && trial.is_with_runner())) {
            // A runner or a page that had it can no longer know that nobody ran it.
            let taken = matches!(pending.stage, Stage::Held | Stage::Shown)
                .then_some(Event::HandedOut { trial: pending.id });
            return Ok((pending.number, self.release(pending)?.into_iter().chain(taken).collect()));
        }
        if let Some(in_progress) = waiting.first() {
            return Err(Error::InProgress(in_progress.number));
        }
        let asked = if is_own { self.own_trial(ask, robot, situation) } else { self.next_trial(situation) }?;
        Ok((
            self.state.trials.len() + 1,
            vec![Event::Asked(Asked { apart: is_unnamed, ..asked.assign_to(robot) })],
        ))
    }

    /// The events that show `operator` a trial of `robot`, unless one is pending. An open verification never gives way
    /// to tuning here, so there are none while it waits for results.
    pub(crate) fn show(&mut self, robot: &str, operator: &str) -> Result<Vec<Event>> {
        let mark_shown = |trial| Event::Shown { trial, screen: operator.into() };
        let pending = self.pending().find(|trial| trial.robot == robot);
        let asked = match pending {
            Some(trial) if trial.stage == Stage::Held => return Ok(vec![mark_shown(trial.id)]),
            Some(_) => None,
            None if self.state.find_open_attempt().is_some() => self.next_verification_trial(None)?,
            None => Some(self.next_trial(None)?),
        };
        Ok(asked.map_or_default(|asked| {
            let shown = mark_shown(asked.id);
            vec![Event::Asked(asked.assign_to(robot)), shown]
        }))
    }

    /// Passes a stored trial through the validator, and restates it if the study's parameters have changed since.
    pub(crate) fn release(&self, trial: &Trial) -> Result<Option<Event>> {
        self.validator().check_trial(trial)?;
        let parameters = self.tuning.values(trial);
        let is_stale = parameters != trial.parameters;
        Ok(is_stale.then(|| Event::Restated {
            trial: trial.id,
            parameters,
            situation: trial.situation.clone(),
            differs: false,
        }))
    }

    /// The next trial of an open verification, or else the tuner's.
    pub(crate) fn next_trial(&mut self, situation: Option<usize>) -> Result<Asked> {
        if let Some(asked) = self.next_verification_trial(situation)? {
            return Ok(asked);
        }
        // Also checked first, which saves the model's work.
        self.validator().check(Purpose::Tuning(self.state.tally.spent))?;
        let (advisor, history) = self.advised();
        let next = match situation {
            Some(situation) => advisor.next_in(history, situation),
            None => advisor.next(history),
        };
        // Whoever runs the next trial is the one who can record it better.
        let has_results = history.done().next().is_some();
        let loops = advisor.model().describe_loops(history, None, situation);
        let advice = loops.iter().filter(|_| has_results).find_map(status::loops::describe_state).into_iter();
        let asked = self.admit(next, Origin::Tuner)?;
        Ok(Asked {
            reason: asked.reason.map(|reason| advice.fold(reason, |text, line| format!("{text} {line}"))),
            ..asked
        })
    }

    /// `None` if no verification is open, or it has handed out all its trials.
    pub(crate) fn next_verification_trial(&mut self, situation: Option<usize>) -> Result<Option<Asked>> {
        let Some(attempt_state) = self.state.find_open_attempt() else { return Ok(None) };
        let Attempt { id, parameters, against, trials } = &attempt_state.attempt;
        let [own, start] = [false, true].map(|control| self.state.get_arm_trials(attempt_state, control));
        let (values, control, so_far) = match against {
            Some(values) if start.len() < own.len() => (values, true, start),
            _ => (parameters, false, own),
        };
        if so_far.len() >= *trials || self.study_files.is_test_decided(self.state) {
            return Ok(None);
        }
        let run_in =
            |name: &&String| so_far.iter().filter(|trial| trial.situation.as_ref() == Some(name)).count();
        let rarest =
            self.study_files.definition.situations.iter().enumerate().min_by_key(|(_, name)| run_in(name));
        let setting = self.tuning.coded(self.state, attempt_state.epoch, values);
        let next = self.trial_of(setting, situation.or(rarest.map(|(index, _)| index)));
        self.admit(next, Origin::Verification { attempt: *id, control }).map(Some)
    }

    /// The events that freeze the recommendation for a verification. An unfinished one of the same shape is resumed,
    /// and any other is abandoned.
    pub(crate) fn open_verification(
        &mut self,
        trials: Option<usize>,
        against_start: bool,
    ) -> Result<Vec<Event>> {
        let open = self.state.find_open_attempt();
        let resumable = open.filter(|open| open.attempt.against.is_some() == against_start);
        let trials = trials
            .or(resumable.map(|open| open.attempt.trials))
            .unwrap_or_else(|| self.study_files.definition.default_verification_trials());
        if !(1..=MAX_VERIFICATION_TRIALS).contains(&trials) {
            let (what, wanted) = ("the number of verification trials".into(), "from 1 to 100,000");
            return Err(Error::OutOfRange { what, wanted, given: trials.to_string() });
        }
        if against_start && !self.study_files.definition.excluded_starts.is_empty() {
            return Err(Error::ExcludedStart(crate::describe(&self.study_files.definition.excluded_starts)));
        }
        let setting = status::recommended(self);
        self.validator().admit(&setting, Purpose::Verifying)?;
        let is_same = open.is_some_and(|open| {
            (open.attempt.trials, open.attempt.against.is_some()) == (trials, against_start)
                && self.tuning.coded(self.state, open.epoch, &open.attempt.parameters) == setting
        });
        let definition = &self.study_files.definition;
        let opened = Event::VerificationOpened(Attempt {
            id: Uuid::new_v4(),
            parameters: definition.named(&setting),
            against: against_start.then(|| definition.start()),
            trials,
        });
        Ok(results::abandon_attempt(self.state).into_iter().chain([opened]).filter(|_| !is_same).collect())
    }

    fn own_trial(&mut self, ask: &Ask, robot: &str, situation: Option<usize>) -> Result<Asked> {
        let definition = &self.study_files.definition;
        let last = self.state.trials.iter().rfind(|trial| trial.robot == robot).or(self.state.trials.last());
        let base = match last.filter(|_| ask.again) {
            Some(last) => definition.changed(self.tuning.space().start(), &self.tuning.values(last))?,
            None => status::recommended(self),
        };
        let next = self.trial_of(definition.changed(base, &ask.set)?, situation);
        self.admit(next, Origin::Person)
    }

    fn trial_of(&mut self, setting: Setting, situation: Option<usize>) -> Next {
        let (advisor, history) = self.advised();
        let mut next = advisor.trial_of(history, setting);
        next.trial.situation = situation.unwrap_or(next.trial.situation);
        next
    }

    /// Every new trial is made here.
    fn admit(&self, next: Next, origin: Origin) -> Result<Asked> {
        let is_free = matches!(origin, Origin::Verification { .. });
        self.validator().admit(
            &next.trial.setting,
            if is_free { Purpose::Verifying } else { Purpose::Tuning(self.state.tally.spent) },
        )?;
        let definition = &self.study_files.definition;
        let situation = definition.situations.get(next.trial.situation).cloned();
        Ok(Asked {
            tag: next.trial.tag,
            proposed: next.proposed,
            reason: match next.reason {
                Reason::External => None,
                _ if !definition.excluded_starts.is_empty()
                    && next.trial.setting == self.tuning.space().start() =>
                {
                    Some("This is the allowed setting nearest to the start.".into())
                }
                reason => Some(reason.to_string()),
            },
            priors: self.tuning.priors.digests.clone(),
            ..Asked::plain(
                Uuid::new_v4(),
                origin,
                next.seed,
                situation,
                definition.named(&next.trial.setting),
            )
        })
    }
}
