//! `[robot.ros]` as a study's robot.

mod check;
mod init;
mod wiring;

use std::ffi::OsString;

use retrim_ros::{Ending, Report, is_same};
use retrim_study::{
    DURATION, Definition, Error, Job, Outcome, Ran, Result, Robot, RosDefinition, RunnerDefinition, Stage,
};

use crate::command::CommandRobot;
pub use check::{Checked, check};
pub use init::init;
pub use retrim_ros::{Declared, Shell};
pub(crate) use wiring::Wiring;

/// The name of the robot's state file in the study's work directory.
const STATE_FILE: &str = "ros.json";

/// The numbers and switches of a running node.
pub fn scan(shell: &Shell, node: &str) -> Result<Vec<Declared>> {
    retrim_ros::scan(shell, node).map_err(error)
}

fn error(cause: retrim_ros::Error) -> Error {
    match cause {
        retrim_ros::Error::Interrupted => Error::Interrupted,
        cause => Error::Robot { bad_input: cause.is_bad_input(), cause: cause.into() },
    }
}

pub(crate) struct RosRobot {
    wiring: Wiring,
    robot: retrim_ros::Robot,
    table: RunnerDefinition,
    /// Runs `setup`, `stop` and `restore`, if the study has any.
    commands: Option<CommandRobot>,
    has_run: bool,
    /// Why the robot could not be halted. No later error may hide that.
    unstopped: Option<String>,
}

impl RosRobot {
    pub fn new(
        definition: &Definition,
        table: &RunnerDefinition,
        stated: &RosDefinition,
        supervisor: &[OsString],
    ) -> Result<Self> {
        let wiring = Wiring::new(definition, stated)?;
        let has_commands = table.setup.is_some() || table.stop.is_some() || table.restore.is_some();
        let commands = has_commands.then(|| CommandRobot::new(&[], table, supervisor));
        Ok(Self {
            robot: wiring.robot(definition),
            wiring,
            table: table.clone(),
            commands,
            has_run: false,
            unstopped: None,
        })
    }

    fn trial(&self, job: &Job) -> retrim_ros::Trial {
        self.wiring.trial(
            job.definition,
            &job.trial.parameters,
            job.trial.situation.clone(),
            job.folder.join("files"),
        )
    }

    /// `told` is the word of a person who drove.
    fn finish(&mut self, job: &Job, mut told: Outcome) -> Result<Ran> {
        let Report { ending, note, seconds, took, mut reduced, tree_log } =
            match self.robot.finish(job.interrupted) {
                Ok(report) => report,
                Err(cause) => return Ok(Ran::NeverStarted(error(cause))),
            };
        let is_void = told.name == retrim_study::VOID;
        match ending {
            _ if is_void => return Ok(Ran::Outcome(told)),
            Ending::Success => told.name = "success".into(),
            Ending::Failure => told.name = "failure".into(),
            Ending::Timeout => told.name = "timeout".into(),
            Ending::Crash => told.name = "crash".into(),
            Ending::Told => {}
            Ending::NoEvidence => return Ok(Ran::Unknown(note.unwrap_or_default())),
            Ending::Interrupted => return Ok(Ran::Unknown("it was interrupted".into())),
        }
        let mut notes: Vec<String> = told.note.take().into_iter().chain(note).collect();
        for (wire, held) in self.wiring.wires.iter().zip(&took) {
            let asked = wire.value(&job.trial.parameters);
            if is_same(&asked, held) {
                continue;
            }
            notes.push(format!("{} took {held}, not {asked}", wire.target));
            let (_, parameter) = job.definition.parameter(&wire.parameter)?;
            match wire.undone(held).filter(|value| parameter.code(value).is_ok()) {
                Some(value) => told.ran.entry(wire.parameter.clone()).or_insert(value),
                None => {
                    return Ok(Ran::Unknown(format!(
                        "{}, which `{}` cannot be",
                        notes.join("; "),
                        wire.parameter
                    )));
                }
            };
        }
        told.note = (!notes.is_empty()).then(|| notes.join("; "));
        if told.behaviors.is_empty() {
            *told.behaviors = job.definition.convert_tree_log(&tree_log);
        }
        // A value that was typed stands, and the time that a person took to type is no duration.
        reduced.measured.retain(|measured| told.get(&measured.name).is_none());
        reduced.errors.retain(|unmeasured| told.get(&unmeasured.name).is_none());
        let mut outcome = told.with(DURATION, (!self.wiring.config.needs_person()).then_some(seconds));
        Ok(match job.definition.take_reduced(&mut outcome, reduced) {
            Ok(()) => Ran::Outcome(outcome),
            Err(cause) => Ran::Unknown(format!("it ended in `{}`, but {cause}", outcome.name)),
        })
    }
}

impl Robot for RosRobot {
    fn needs_go(&self) -> bool {
        !self.table.unattended
    }

    fn begin(&mut self, start: &Job) -> Result<()> {
        self.commands.as_mut().map_or(Ok(()), |commands| commands.begin(start))?;
        self.robot.load_state(&start.lock.with_file_name(STATE_FILE));
        // `setup` may be what starts the nodes.
        if self.table.setup.is_none() {
            self.robot.check(&self.trial(start)).map_err(error)?;
        }
        Ok(())
    }

    fn set_up(&mut self, job: &Job) -> Result<()> {
        self.commands.as_mut().map_or(Ok(()), |commands| commands.set_up(job))
    }

    /// The values are set only now, after the go, since a new gain on a live controller can move the robot.
    fn run(&mut self, job: &Job) -> Result<Ran> {
        self.has_run = true;
        if self.table.setup.is_some() {
            self.robot.assume_applied(self.trial(job).values);
        }
        match self.robot.start(&self.trial(job), self.table.time_limit, job.interrupted) {
            Err(cause) => Ok(Ran::NeverStarted(error(cause))),
            Ok(()) if self.wiring.config.needs_person() => Ok(Ran::Watching),
            Ok(()) => self.finish(job, Outcome::default()),
        }
    }

    fn watched(&mut self, job: &Job, told: Outcome) -> Result<Ran> {
        self.finish(job, told)
    }

    fn stop(&mut self, job: &Job) -> Result<()> {
        let is_unfinished = !self.has_run && job.trial.stage == Stage::Started && job.trial.result.is_none();
        if is_unfinished {
            self.robot.assume_applied(self.trial(job).values);
        }
        // Telling a trial's outcome does not halt the robot.
        let is_abandoned = !self.has_run && self.robot.may_be_moving();
        if is_unfinished || is_abandoned {
            self.robot.resume();
        }
        let halted = match self.robot.stop() {
            // The nodes may not exist until `setup` has run, and a trial never starts while a goal is active.
            Err(retrim_ros::Error::StopUnavailable(_)) if is_abandoned && self.table.setup.is_some() => {
                Ok(())
            }
            halted => halted,
        };
        self.commands.as_mut().map_or(Ok(()), |commands| commands.stop(job))?;
        self.unstopped = halted.as_ref().err().map(ToString::to_string);
        halted.map_err(error)
    }

    fn end(&mut self) -> Result<bool> {
        let mut restored = self.robot.restore();
        if self.commands.as_mut().map_or(Ok(false), CommandRobot::end)? {
            if matches!(restored, Ok(true)) || !self.robot.has_set_values() {
                return Ok(true);
            }
            // The `restore` command may have restarted the nodes, stopped them or left them unchanged.
            restored = self.robot.restore();
            match restored {
                Ok(holds_start) => return Ok(holds_start),
                Err(retrim_ros::Error::Absent { .. }) => return Ok(true),
                Err(_) => {}
            }
        }
        // What `setup` gave the robot, only `restore` can take back.
        restored.map(|restored| restored && self.table.setup.is_none()).map_err(|cause| {
            let unstopped = self.unstopped.take().map(|why| format!("{why}.\nAlso, ")).unwrap_or_default();
            let cause = format!("{unstopped}THE ROBOT MAY STILL HOLD THE LAST TRIAL'S VALUES: {cause}");
            Error::Robot { cause: cause.into(), bad_input: false }
        })
    }

    fn describe_values(&self) -> Option<String> {
        let description = self.robot.describe_values()?;
        match (&self.table.setup, &self.table.restore) {
            (None, _) => Some(description),
            (Some(_), _) if !self.robot.has_set_values() => None,
            (Some(_), None) => Some(format!("{description} Other changes by `setup` were not undone.")),
            (Some(_), Some(_)) => Some(description),
        }
    }
}
