//! Gets a robot's behaviour working again in as few real trials as possible.
//!
//! ```
//! use retrim_study::{Outcome, Study};
//!
//! let mut study = Study::in_memory("[parameters.gain]\nstart = 0.2\nrange = [0.0, 1.0]", ".")?;
//! let trial = study.ask()?;
//! study.tell(trial.number, Outcome::from("success").with("overshoot", 0.12))?;
//! assert_eq!(study.best(false).trials, 1);
//! # Ok::<(), retrim_study::Error>(())
//! ```
//!
//! This crate knows no robot and no view. `retrim-robots` runs a study's `[robot]` and `[simulator]`, and
//! `retrim-views` has its tables, its report and the operator's page.

mod behaviors;
mod definition;
mod error;
pub mod files;
mod history;
mod job;
mod lock;
mod logs;
mod model;
mod outcome;
mod proposal;
mod rehearsal;
mod results;
mod robot;
mod robot_name;
mod runner;
mod status;
mod store;
mod study;
mod study_files;
pub mod template;
mod trial;
mod tuning;
mod validator;
mod values;

pub use definition::{
    Declared, Definition, Driver, Goal, RosDefinition, RunnerDefinition, SimulatorDefinition,
    TraceDefinition, WorldDefinition,
};
pub use error::{Error, Place, Result};
pub use history::TrialHistory;
pub use lock::poll;
pub use logs::{ImportOptions, Imported, PENDING, heading_of};
pub use model::StudyModel;
pub use outcome::{
    BEHAVIORS, Behaviors, DURATION, Measurements, NOTE, Outcome, SCORE, Series, Signal, TraceAnalysis, VOID,
    is_measurement_name,
};
pub use proposal::Ask;
pub use rehearsal::{ProgressObserver, Rehearsal, RehearseOptions, Rehearsed, Simulation, Simulator};
pub use retrim_trace as trace;
pub use retrim_tune::{
    self as tune, Band, BehaviorStatus, Ending, Interval, LoopPlots, LoopReport, LoopState, ResponsePlot,
    Value, Verdict,
};
pub use robot::{Job, Ran, Robot, Robots};
pub use robot_name::{FIRST_ROBOT, parse_robot_name};
pub use runner::{Access, RunEnd, RunOptions, Runner};
pub use status::{
    Arm, BehaviorCounts, Best, Bisection, Changed, Compromise, Finding, Measured, Next, Notice, Obstacle,
    Proof, Specialist, Suspect, TrialCounts, Verification, Widening, explain,
};
pub use store::Tally;
pub use study::{
    Answer, Go, Operator, PriorStatus, Screen, Study, StudyOpener, TestResult, TestVerdict, Unattended,
};
pub use study_files::StudyFiles;
pub use trial::{Origin, RecordedResult, Stage, Trial};
pub use validator::SettingValidator;
pub use values::{Parameters, describe};
