//! The ways to run a study's `[robot]` and `[simulator]`: a user's command, ROS 2, or a built-in world.
//!
//! ```
//! use retrim_robots::Standard;
//! use retrim_study::{RunOptions, Study, Unattended};
//!
//! let text = format!("budget = 3\n{}", retrim_robots::world_tables("delfly/env2")?);
//! let mut study = Study::in_memory_with(&text, ".", Standard::default().shared())?;
//! study.run(RunOptions::default(), &mut Unattended)?;
//! assert_eq!(study.tally().told, 3);
//! # Ok::<(), retrim_study::Error>(())
//! ```

mod command;
pub mod ros;
mod servo;
mod world;

use std::ffi::OsString;
use std::sync::Arc;

use retrim_study::{Definition, Driver, Error, Result, Robot, Robots, Simulator};

pub use command::supervise;
use command::{CommandRobot, CommandSimulator};
pub use retrim_worlds as worlds;
use servo::Servo;
pub use servo::{NAME as SERVO, describe_servo};
pub use world::{WorldRunner, outcome_of, world_error, world_tables};

/// Every kind of robot that a study file can describe.
#[derive(Clone, Debug)]
pub struct Standard {
    /// A program and its arguments that call [`supervise`]. That process runs the study's commands, so that their time
    /// limit and `stop` hold even if this one dies. By default it is `retrim supervise`.
    pub supervisor: Vec<OsString>,
}

impl Default for Standard {
    fn default() -> Self {
        Self { supervisor: vec!["retrim".into(), "supervise".into()] }
    }
}

impl Standard {
    /// As [`retrim_study::Study::open_with`] takes it.
    pub fn shared(self) -> Option<Arc<dyn Robots>> {
        Some(Arc::new(self))
    }
}

impl Robots for Standard {
    fn check(&self, definition: &Definition) -> Result<()> {
        ros::Wiring::of(definition)?;
        WorldRunner::robot(definition).and(WorldRunner::simulator(definition)).map(drop)
    }

    fn robot(&self, definition: &Definition) -> Result<Box<dyn Robot>> {
        let table = definition.robot.as_ref().ok_or(Error::NoRobot)?;
        Ok(match &table.driver {
            Driver::Command(words) => Box::new(CommandRobot::new(words, table, &self.supervisor)),
            Driver::World(world) if world.name == SERVO => Box::new(Servo),
            Driver::World(world) => Box::new(WorldRunner::new(definition, "robot", world)?),
            Driver::Ros(stated) => Box::new(ros::RosRobot::new(definition, table, stated, &self.supervisor)?),
        })
    }

    fn simulator(&self, definition: &Definition) -> Result<Box<dyn Simulator>> {
        let stated = definition.simulator.as_ref().ok_or(Error::NoSimulator)?;
        let table = stated.runner.as_ref().ok_or(Error::NoSimulator)?;
        Ok(match &table.driver {
            Driver::Command(words) => {
                Box::new(CommandSimulator::new(words, table, &self.supervisor, stated.workers.unwrap_or(1)))
            }
            Driver::World(world) => Box::new(WorldRunner::new(definition, "simulator", world)?),
            Driver::Ros(_) => return Err(Error::NoSimulator),
        })
    }
}
