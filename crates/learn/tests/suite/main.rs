//! The learners, through their public interface.

mod agents;
mod genetic;
mod q_lambda;
