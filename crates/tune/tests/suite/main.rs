//! The tuners, through their public interface.

mod auto;
mod behaviors;
mod cmaes;
mod contract;
mod dips;
mod drift;
mod limits;
mod measurements;
mod priors;
mod proof;
mod quality;
mod recommendation;
mod repairs;
mod robots;
mod situations;
mod support;
mod width;
