//! The policy and the success rates that Leest (2017) gives.

/// The parameters of the thesis's tree, θ1 to θ5.
pub const PARAMETERS: [&str; 5] =
    ["cruise_rudder", "wall_disparity", "evade_rudder", "window_response", "approach_rudder"];
/// Their values before any tuning.
pub const START: [f64; 5] = [0.2, 3.67, 1.0, 69.0, -0.4];
/// Their limits, which are our choice and not the thesis's.
pub const RANGES: [(f64, f64); 5] = [(-0.2, 0.6), (1.0, 8.0), (0.2, 1.0), (40.0, 100.0), (-1.0, 0.0)];

/// A success rate from the thesis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PublishedRate {
    /// The thesis's table, such as `7-3`.
    pub table: &'static str,
    /// The world's name.
    pub world: &'static str,
    /// The values of [`PARAMETERS`].
    pub values: [f64; 5],
    /// Successes, in percent.
    pub percent: f64,
}

const fn rate(table: &'static str, world: &'static str, values: [f64; 5], percent: f64) -> PublishedRate {
    PublishedRate { table, world, values, percent }
}

/// Every success rate that the thesis gives together with its policy. The flight model was fitted to them.
pub const PUBLISHED: [PublishedRate; 22] = [
    rate("1", "delfly/baseline", START, 72.4),
    rate("1", "delfly/env1", START, 3.0),
    rate("1", "delfly/env2", START, 2.2),
    rate("1", "delfly/env3", START, 1.0),
    rate("7-3", "delfly/env4", START, 23.6),
    rate("7-3", "delfly/env5", START, 0.2),
    rate("7-3", "delfly/env6", START, 4.8),
    rate("3", "delfly/env1", [0.15, 3.67, 0.71, 69.0, -0.44], 71.8),
    rate("3", "delfly/env2", [0.1, 5.33, 1.0, 69.0, -0.4], 75.8),
    rate("3", "delfly/env3", [0.12, 5.06, 1.0, 69.0, -0.4], 91.2),
    rate("4", "delfly/env1", [0.13, 3.67, 0.64, 69.0, -0.39], 76.4),
    rate("4", "delfly/env2", [0.06, 5.72, 1.0, 69.0, -0.4], 80.2),
    rate("4", "delfly/env3", [0.11, 5.21, 1.0, 69.0, -0.4], 94.8),
    rate("5", "delfly/env1", [0.15, 3.83, 1.0, 77.0, -0.42], 71.8),
    rate("5", "delfly/env2", [0.08, 5.21, 1.0, 79.0, -0.46], 68.2),
    rate("5", "delfly/env3", [0.12, 5.02, 1.0, 76.0, -0.44], 86.4),
    rate("6-2", "delfly/env1", [0.14, 3.74, 0.72, 69.0, -0.43], 64.8),
    rate("6-2", "delfly/env2", [0.12, 5.05, 0.78, 69.0, -0.44], 61.6),
    rate("6-2", "delfly/env3", [0.12, 4.77, 0.81, 69.0, -0.42], 67.4),
    rate("7-3", "delfly/env4", [0.2, 3.85, 0.97, 69.0, -0.36], 18.8),
    rate("7-3", "delfly/env5", [0.18, 3.44, 0.92, 76.0, -0.4], 45.2),
    rate("7-3", "delfly/env6", [0.12, 4.77, 1.0, 69.0, -0.4], 67.8),
];
