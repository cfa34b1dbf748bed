//! Directed Increment Policy Search (Leest 2017, Algorithms 1, 6-1, 6-4 and 6-7).
//!
//! [`Dips`] is the whole algorithm in fixed memory, fit for a microcontroller. `DipsTuner` drives it from
//! a study's history.

mod search;
#[cfg(feature = "std")]
mod tuner;

pub use search::{Axis, Dips, Direction, Gains, Options, reward};
#[cfg(feature = "std")]
pub use tuner::{DipsSettings, DipsTuner, Directions};
