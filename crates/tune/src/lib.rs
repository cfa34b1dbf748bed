//! Parameter spaces, outcomes, limits and tuners. Nothing here reads a file or a clock: a proposal is a
//! function of the [`Problem`] and the [`History`].
#![cfg_attr(not(feature = "std"), no_std)]

pub mod dips;
mod outcome;

pub use outcome::Ending;

#[cfg(feature = "std")]
mod advisor;
#[cfg(feature = "std")]
mod assessment;
#[cfg(feature = "std")]
mod behavior;
#[cfg(feature = "std")]
pub mod bisect;
#[cfg(feature = "std")]
pub mod cmaes;
#[cfg(feature = "std")]
mod constraint;
#[cfg(feature = "std")]
mod history;
#[cfg(feature = "std")]
mod limits;
#[cfg(feature = "std")]
mod loops;
#[cfg(feature = "std")]
mod measurement;
#[cfg(feature = "std")]
mod model;
#[cfg(feature = "std")]
mod parameter;
#[cfg(feature = "std")]
mod policy;
#[cfg(feature = "std")]
mod projection;
#[cfg(feature = "std")]
mod random;
#[cfg(feature = "std")]
mod rehearsal;
#[cfg(feature = "std")]
mod rounds;
#[cfg(feature = "std")]
pub mod sequential;
#[cfg(feature = "std")]
mod space;
#[cfg(feature = "std")]
pub mod statistics;
#[cfg(feature = "std")]
mod tuner;

#[cfg(feature = "std")]
pub use {
    advisor::{Advisor, Method, Next},
    assessment::{Assessment, Certificate, Change, PriorTrust, Side, Specialist, Suspect, Verdict, Widen},
    behavior::{Behavior, BehaviorReport, BehaviorStatus, FailureLocation},
    constraint::{Constraint, ConstraintError},
    history::{History, State, Tag, Trial},
    limits::{Breach, Limits},
    loops::{GainSource, Loop, Loops, Role},
    measurement::{Compromise, Direction, Estimate, Finding, MAX_MEASUREMENTS, Measurement},
    model::loops::{
        Band, LoopPlots, LoopReport, LoopState, MarginReport, PlantReport, PredictionReport, ResponsePlot,
        StepReport,
    },
    outcome::Observation,
    parameter::{Domain, Hint, Parameter, Value, ValueError},
    space::{MAX_PARAMETERS, Setting, Space},
    statistics::Interval,
    tuner::{Problem, Proposal, Reason, Tuner},
};

/// The default tuner, its priors and their rehearsal. `docs/method.md` explains them.
#[cfg(feature = "std")]
pub mod auto {
    pub use crate::model::emulator::Emulator;
    pub use crate::model::knowledge::{Knowledge, PastTrial, Prior, Record};

    pub use crate::policy::{Auto, Scope};
    pub use crate::rehearsal::{Rehearser, Task};
}
