//! The experiments of the two papers behind Retrim, with the published figures beside ours.

pub mod capi;
mod error;
mod experiments;
mod figures;
pub mod leest;
mod reproduction;
mod statistics;

pub use error::Error;
pub use experiments::Options;
pub use reproduction::{Claim, Destination, Reproduction, Verdict};
