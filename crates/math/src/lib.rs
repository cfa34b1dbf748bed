//! Seeded random streams and vector maths that give the same bits on every machine.
#![no_std]

pub mod fast;
mod lanes;
mod random;
#[cfg(feature = "std")]
mod width;

pub use lanes::{Lanes, keep_lanes};
pub use random::{Random, derive_seed, digest};
#[cfg(feature = "std")]
pub use width::Width;
