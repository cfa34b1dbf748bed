//! The trash grid of Leest (2017), chapter 4, after Janssen et al. (2016).
//!
//! - **Actions:** forward one cell, or a quarter turn to either side.
//! - **Observation:** eight cells around the drone, each trash, wall or empty.
//! - **Rewards:** 20 for trash, which then reappears elsewhere; -10 for hitting a wall; -1 for a turn.
//! - **Start:** a random free cell and heading. **End:** after 150 steps.
//!
//! The map, the sensors' places and the tree are not published. They were fitted together to the reference score of 266
//! and to the three weaker learners of the thesis's Table 4-1; `docs/papers.md` says how.

mod collector;
mod grid;

pub use collector::{CONDITIONS, Collector, Decision, REFERENCE, SETTINGS, THRESHOLDS, TRASH_TREE, Test};
pub use grid::{COLUMNS, Cell, Grid, Move, ROWS, SENSORS, STEPS};
