//! The built-in simulators. They are driven by any controller, and know no tuner.
//!
//! ```
//! use retrim_worlds::World;
//!
//! let mut world = World::open("delfly/env2", None)?;
//! let before = world.tally(1000, 1)?;
//! world.set("cruise_rudder", 0.1)?;
//! world.set("wall_disparity", 5.33)?;
//! let after = world.tally(1000, 1)?;
//! assert!(before.successes < 100 && after.successes > 800);
//! # Ok::<(), retrim_worlds::WorldError>(())
//! ```

pub mod delfly;
mod error;
mod flight_map;
pub mod rodent;
pub mod trash;
mod world;

pub use delfly::{Ending, Flight, Log, Room, Tally, Trace, WINDOW_TREE};
pub use error::WorldError;
pub use flight_map::flight_map;
pub use world::{Tunable, World};
