//! The settings that a study may take.

use crate::constraint::check_room;
use crate::{Constraint, ConstraintError, Parameter};

/// The most parameters that a study may have.
pub const MAX_PARAMETERS: usize = 64;

/// One number for each parameter, in the user's units: 0 or 1 for a switch, the index for a choice.
pub type Setting = Vec<f64>;

/// The parameters of a study, and the constraints between them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Space {
    /// The parameters, in the order of a [`Setting`].
    pub parameters: Vec<Parameter>,
    /// Conditions that every trial meets, the start included.
    pub constraints: Vec<Constraint>,
    /// The index and the robot's own code of each parameter whose start the limits exclude. Its `start` is then the
    /// nearest allowed code.
    pub excluded_starts: Vec<(usize, f64)>,
}

impl Space {
    /// A space with no constraints.
    pub fn new(parameters: Vec<Parameter>) -> Self {
        Self { parameters, ..Self::default() }
    }

    /// Refuses constraints that together leave the search no room, as `a <= b` does with `a >= b`.
    pub fn check_room(&self) -> Result<(), ConstraintError> {
        check_room(&self.constraints, &self.parameters)
    }

    /// Whether a setting meets every constraint.
    pub(crate) fn allows(&self, setting: &[f64]) -> bool {
        self.constraints.iter().all(|constraint| constraint.holds(setting))
    }

    /// The setting that the search starts from: the robot's own, or the nearest allowed one.
    pub fn start(&self) -> Setting {
        self.parameters.iter().map(|parameter| parameter.start).collect()
    }

    /// The setting that the robot had before tuning, which gains are measured against. It may be outside the limits.
    pub fn get_reference(&self) -> Setting {
        let mut setting = self.start();
        for &(index, code) in self.excluded_starts.iter().filter(|(index, _)| *index < self.parameters.len())
        {
            setting[index] = code;
        }
        setting
    }

    /// Each value moved into its range and onto its grid.
    pub fn round(&self, setting: &[f64]) -> Setting {
        self.parameters.iter().zip(setting).map(|(parameter, &code)| parameter.round(code)).collect()
    }

    /// Each value's place in its range.
    pub fn to_unit(&self, setting: &[f64]) -> Vec<f64> {
        self.parameters.iter().zip(setting).map(|(parameter, &code)| parameter.to_unit(code)).collect()
    }

    /// The unrounded setting at these places in the ranges.
    pub fn at_unit(&self, unit: &[f64]) -> Setting {
        self.parameters.iter().zip(unit).map(|(parameter, &unit)| parameter.at_unit(unit)).collect()
    }
}
