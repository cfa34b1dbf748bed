//! A user's command as the robot.

mod launch;
mod link;
mod output;
mod process;
mod simulator;
mod supervisor;

use std::ffi::OsString;

use retrim_study::{Job, Outcome, Ran, Result, Robot, RunnerDefinition};

use launch::{Launch, Launched};
use link::Link;
use process::End;
pub(crate) use simulator::CommandSimulator;
pub use supervisor::supervise;
use supervisor::{Role, Step};

pub(crate) struct CommandRobot {
    commands: Commands,
    link: Link,
    /// Whether any command has been ordered, after which the robot may hold other values than the start.
    is_touched: bool,
    /// How `stop` went after the last trial. The supervisor runs it without being asked.
    stopped: Option<Result<()>>,
}

struct Commands {
    words: Vec<String>,
    table: RunnerDefinition,
    restore: Option<Step>,
}

impl Commands {
    fn launch<'a>(&'a self, job: &'a Job) -> Launch<'a> {
        Launch {
            definition: job.definition,
            table: &self.table,
            number: job.trial.number,
            seed: job.trial.seed,
            situation: job.trial.situation.as_deref(),
            parameters: &job.trial.parameters,
            world: None,
            folder: &job.folder,
            restore: self.restore.as_ref(),
        }
    }
}

impl CommandRobot {
    pub fn new(words: &[String], table: &RunnerDefinition, supervisor: &[OsString]) -> Self {
        let commands = Commands { words: words.into(), table: table.clone(), restore: None };
        Self { commands, link: Link::new(supervisor), is_touched: false, stopped: None }
    }
}

impl Robot for CommandRobot {
    fn needs_go(&self) -> bool {
        !self.commands.table.unattended
    }

    fn begin(&mut self, start: &Job) -> Result<()> {
        self.commands.restore =
            self.commands.launch(start).step(Role::Restore, self.commands.table.restore.as_deref());
        self.link.lock(&start.lock);
        Ok(())
    }

    fn set_up(&mut self, job: &Job) -> Result<()> {
        self.is_touched = true;
        self.commands.launch(job).set_up(&mut self.link, job.interrupted)
    }

    fn run(&mut self, job: &Job) -> Result<Ran> {
        let Launched { ended, stopped } =
            self.commands.launch(job).run(&self.commands.words, &mut self.link, job.interrupted)?;
        self.stopped = Some(stopped);
        Ok(match ended {
            Err(error) => Ran::NeverStarted(error),
            Ok((_, Ok(outcome))) => Ran::Outcome(outcome),
            Ok((End::Interrupted, _)) => Ran::Unknown("it was interrupted".into()),
            Ok((_, Err(cause))) => Ran::Unknown(cause),
        })
    }

    fn stop(&mut self, job: &Job) -> Result<()> {
        self.is_touched = true;
        self.stopped.take().unwrap_or_else(|| self.commands.launch(job).stop(&mut self.link))
    }

    fn recover(&mut self, job: &Job) -> Option<Outcome> {
        self.commands.launch(job).logged_outcome()
    }

    fn end(&mut self) -> Result<bool> {
        let restore = self.commands.restore.as_ref().filter(|_| self.is_touched);
        let restored = restore.map(|step| {
            self.link
                .order(vec![step.clone()], Vec::new())
                .and_then(|()| launch::finish(step, &mut self.link))
        });
        self.link.close();
        Ok(restored.transpose()?.is_some())
    }
}
