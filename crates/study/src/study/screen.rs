//! Trials on the operator's page, which an undo can drop until another operator or program has seen them.

use crate::error::Result;
use crate::results;
use crate::store::Event;
use crate::study::Study;
use crate::study::operator::Unattended;
use crate::trial::{Stage, Trial};

/// The page as one operator at one robot has it, from [`Study::screen`].
pub struct Screen<'a> {
    study: &'a mut Study,
    robot: &'a str,
    operator: &'a str,
}

impl Study {
    /// The screen of `operator` at the robot named `robot`.
    pub fn screen<'a>(&'a mut self, robot: &'a str, operator: &'a str) -> Screen<'a> {
        Screen { study: self, robot, operator }
    }
}

impl Screen<'_> {
    /// Ensures that a trial is pending for the robot, unless a verification only waits for other robots' results.
    pub fn show_next(self) -> Result<()> {
        let Self { study, robot, operator } = self;
        study.write_optimistically(
            |study| study.prepare(&mut Unattended),
            |model| Ok(((), model.show(robot, operator)?)),
        )?;
        let own = study.pending().filter(|trial| trial.robot == robot);
        own.filter(|trial| study.validator().check_trial(trial).is_ok())
            .try_for_each(|trial| study.write_files(trial.number).map(drop))
    }

    /// Validates a pending trial, and records that the operator has seen it.
    pub fn show(self, number: usize) -> Result<Trial> {
        let Self { study, operator, .. } = self;
        let trial = study.trial(number)?;
        let is_new = trial.stage == Stage::Shown
            && trial.screens.len() < 2
            && trial.screens.iter().all(|seen| seen != operator);
        let id = trial.id;
        study.validator().check_trial(trial)?;
        if is_new {
            study.write(|_, model| {
                let is_shown = model.state.find(&id).is_some_and(|trial| trial.stage == Stage::Shown);
                Ok(is_shown
                    .then(|| Event::Shown { trial: id, screen: operator.into() })
                    .into_iter()
                    .collect())
            })?;
        }
        study.restate(number).and_then(|()| study.trial(number).cloned())
    }

    /// Drops the robot's last trial if only this operator has seen it, who thereby says that it was not run.
    pub fn drop_shown(self) -> Result<()> {
        let Self { study, robot, operator } = self;
        study.write(|_, model| Ok(results::drop_shown(model.state, robot, operator).into_iter().collect()))
    }
}
