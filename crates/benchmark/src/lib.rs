//! The comparison benchmark: tasks, runs of a tuner on them, paired statistics, and the published tables.
//! `docs/benchmarks.md` describes the method.

pub mod candidate;
pub mod families;
mod loop_optimum;
mod loop_tables;
pub mod loop_task;
mod mission_variants;
pub mod peers;
pub mod publish;
pub mod python;
pub mod ranking;
pub mod regressions;
pub mod robots;
pub mod runner;
pub mod store;
pub mod summary;
pub mod task;
mod third_party;
pub mod third_party_loops;
mod variants;

/// The checkout that this crate was built from.
pub const REPOSITORY_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
