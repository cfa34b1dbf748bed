//! The events that record, correct and take back results.

use retrim_tune::Ending;
use uuid::Uuid;

use crate::definition::Definition;
use crate::error::{Error, Result};
use crate::outcome::{Outcome, VOID};
use crate::store::{Event, FilesEvent, StudyState};
use crate::trial::{Origin, Stage, Trial};
use crate::values::Parameters;

/// A result to record.
pub(crate) struct ResultUpdate<'a> {
    pub trial: &'a Trial,
    /// The trial's values in today's terms.
    pub values: Parameters,
    pub outcome: Outcome,
    /// For a correction: the measurements, or the `note`, that are not to carry over.
    pub amend: Option<&'a [String]>,
}

impl ResultUpdate<'_> {
    /// Telling the same result twice records it once.
    pub fn events(self, definition: &Definition) -> Result<Vec<Event>> {
        let Self { trial, values, mut outcome, amend } = self;
        let (mut ran, mut events) = (values.clone(), Vec::new());
        for (name, value) in std::mem::take(&mut outcome.ran) {
            let (_, parameter) = definition.parameter(&name)?;
            let (code, asked) = (parameter.code(&value)?, parameter.code(&values[&name]).unwrap_or(f64::NAN));
            // A robot that keeps its numbers in 32 bits has still run what it was asked to.
            if code as f32 != asked as f32 {
                ran.insert(name, parameter.value(code));
            }
        }
        let observed = outcome.situation.take().map(|name| definition.situation(&name)).transpose()?;
        let situation =
            observed.map(|index| definition.situations[index].clone()).or(trial.situation.clone());
        if ran != values || situation != trial.situation {
            events.push(Event::Restated {
                trial: trial.id,
                differs: ran != values,
                parameters: ran,
                situation,
            });
        }
        let earlier = trial.result.as_ref();
        let has_own_behaviors = !outcome.behaviors.is_empty();
        if let Some(earlier) = earlier {
            outcome.carry_over(&earlier.outcome, amend.unwrap_or_default());
        }
        // The study may have lost the outcome's name since, which must not stand in the way of a new note.
        let (mut outcome, kind) = match earlier.filter(|earlier| earlier.outcome.name == outcome.name) {
            Some(earlier) => (outcome.checked()?, earlier.kind),
            None => definition.check_outcome(outcome)?,
        };
        // A failure that is corrected to a success did not fail in any behavior.
        let is_new_success =
            kind == Some(Ending::Success) && earlier.is_some_and(|earlier| earlier.kind != kind);
        if is_new_success && !has_own_behaviors && outcome.get_failed_in().is_some() {
            outcome.behaviors.clear();
            outcome.analysis.has_behaviors = false;
        }
        let operator = outcome.operator.take();
        if earlier.is_none_or(|earlier| earlier.outcome != outcome) {
            events.push(Event::Told { trial: trial.id, outcome, kind, operator });
        }
        match earlier {
            _ if events.is_empty() => Ok(events),
            _ if trial.dropped => Err(Error::Dropped(trial.number)),
            Some(earlier) if amend.is_none() => {
                Err(Error::AlreadyTold { number: trial.number, outcome: earlier.outcome.name.clone() })
            }
            _ => Ok(events),
        }
    }
}

/// Takes back a trial's last correction, or else its result, if `operator` recorded it. The trial that was shown since
/// was chosen in the light of that result, so it goes too, unless anyone else has seen it.
pub(crate) fn undo(state: &StudyState, number: usize, operator: Option<&str>) -> Result<Vec<Event>> {
    let trial = state.trial(number)?;
    Ok(match trial.result {
        _ if trial.dropped => return Err(Error::Dropped(number)),
        None => Vec::new(),
        Some(_) if trial.get_operator() != operator => return Err(Error::OtherOperator(number)),
        Some(_) if trial.is_amended() => vec![Event::Reverted { trial: trial.id }],
        Some(_) if trial.origin == Origin::Imported => return Err(Error::OtherOperator(number)),
        Some(_) => {
            let dropped = operator.and_then(|operator| drop_shown(state, &trial.robot, operator));
            dropped.into_iter().chain([Event::Withdrawn { trial: trial.id }]).collect()
        }
    })
}

/// Drops the last trial if it is of `robot` and nobody but `operator` has seen it, who thereby says that it was not run.
pub(crate) fn drop_shown(state: &StudyState, robot: &str, operator: &str) -> Option<Event> {
    let is_own = |last: &&Trial| {
        last.stage == Stage::Shown && last.robot == robot && last.screens.iter().all(|seen| seen == operator)
    };
    state.trials.last().filter(is_own).map(|shown| Event::Dropped { trial: shown.id })
}

pub(crate) fn void(trial: &Trial, note: &str) -> Event {
    Event::Told {
        trial: trial.id,
        outcome: Outcome { note: Some(note.into()), ..VOID.into() },
        kind: None,
        operator: None,
    }
}

/// Makes every trial void, as being of another robot.
pub(crate) fn drop_all(state: &StudyState) -> Vec<Event> {
    let live = state.trials.iter().filter(|trial| !trial.is_void());
    // Without its results the last verification would be open again.
    let attempt = state
        .attempts
        .last()
        .map(|attempt_state| Event::VerificationAbandoned { attempt: attempt_state.attempt.id });
    let voids = live.map(|trial| void(trial, "dropped with the history"));
    voids.chain(attempt).chain([Event::Files(FilesEvent::Dropped(Uuid::new_v4()))]).collect()
}

/// The event that abandons the open verification, if there is one.
pub(crate) fn abandon_attempt(state: &StudyState) -> Option<Event> {
    state.find_open_attempt().map(|open| Event::VerificationAbandoned { attempt: open.attempt.id })
}
