//! Identifies a PID loop, or a cascade of them, from ordinary closed-loop runs, and predicts it under other gains.
//!
//! [`Model::identify`] fits an ensemble of controllers and plants to some [`Experiment`]s. The ensemble is simulated
//! in vector lanes, one member in each. Nothing here knows a study or a file, and no result depends on the number of
//! threads or on the vector width.

mod description;
mod experiment;
mod fit;
mod frequency;
mod gains;
mod identification;
mod model;
mod prior;
mod simulation;

pub use description::PlantDescription;
pub use experiment::{Experiment, LoopRecord, MIN_SAMPLES, compute_range};
pub use frequency::{BodePoint, MAX_GAIN_MARGIN, Margins};
pub use gains::{Gains, Role};
pub use model::{Model, Response, Scenario, Signal};

/// The number of members in an ensemble, which fill the widest vector.
pub const LANES: usize = 16;
type Block = retrim_math::Lanes<LANES>;
