//! The DelFly's search for a window, after Leest (2017).
//!
//! The thesis does not print its flight model. The one here is a stand-in whose constants were fitted to the
//! thesis's own success rates, [`PUBLISHED`].

mod camera;
mod controller;
mod fleet;
mod flight;
mod log;
mod network;
mod published;
mod setting;
mod squadron;
mod state_machine;
mod stepper;
mod tree_pilot;

pub(crate) use controller::Controller;
pub use flight::{Ending, Flight, MAX_TICKS, Observation, Pose, Room, TICK_SECONDS, Tally, Trace};
pub use log::Log;
pub use published::{PARAMETERS, PUBLISHED, PublishedRate, RANGES, START};
pub(crate) use setting::{Constants, PRESETS, Setting, Target};
pub(crate) use squadron::Flights;
pub use stepper::Stepper;

/// The thesis's behavior tree, in the format of BehaviorTree.CPP.
pub const WINDOW_TREE: &str = include_str!("window.xml");
