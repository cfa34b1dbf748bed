//! Learning within a life, and the genetic algorithm that shapes it.
//!
//! The learner is that of Capi, Toda and Kaneko (2011), "Real Time Robot Policy Adaptation Based on Intelligent
//! Algorithms": an actor-critic that explores more or less according to its wellbeing, along an evolved curve.
//! By default it learns by our own [`Rule::Normalised`]; [`Design::published`] gives the paper's form.
//! [`Design::evolve`] finds a [`Brain`] for any [`Environment`], and an [`Agent`] runs it on a robot.
//! [`QLambda`] is the tabular learner of Leest (2017), chapter 4.

mod agent;
mod brain;
mod design;
mod error;
mod genetic;
mod learner;
mod life;
mod network;
mod q_lambda;
mod reward_scale;

pub use agent::Agent;
pub use brain::{Brain, Cooling, Learning, Rates, Rule};
pub use design::{Design, Kind};
pub use error::Error;
pub use genetic::{Candidate, Evolution, Genetic};
pub use learner::{Link, Signal};
pub use life::{Environment, live, live_at_width};
pub use network::Network;
pub use q_lambda::{Exploration, LearningRate, QLambda, QSettings};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/drift.md")]
struct Manual;
