//! Starts that a `range`, `choices` or a constraint excludes. Such a start stays the reference and is never run, and the
//! search starts from the nearest allowed setting.

use retrim_tune::{Parameter, Space, Value};

use super::entry::Entry;
use crate::error::{Error, Result};
use crate::store::{ParameterMigration, Version};
use crate::values::{Parameters, number_of};

const KEY: &str = "allow_excluded_start";
/// Ends the error for a start that may not be excluded.
pub(super) const REMEDY: &str = "to keep the start only as a reference that is never run, set `allow_excluded_start = true` at the top of the file";

/// Replaces [`REMEDY`] in `error` by `remedy`, for commands that must run the start.
pub(crate) fn replace_exclusion_remedy(mut error: Error, remedy: &str) -> Error {
    if let Error::Definition { message, .. } = &mut error {
        *message = message.replace(REMEDY, remedy);
    }
    error
}

/// The excluded starts of one study file.
pub(super) struct ExcludedStarts<'a> {
    /// The earlier versions of the study.
    versions: &'a [Version],
    is_allowed: bool,
    pub values: Parameters,
}

impl<'a> ExcludedStarts<'a> {
    pub fn new(root: Entry, versions: &'a [Version]) -> Result<Self> {
        let is_allowed = root.read(KEY, Entry::switch)?.unwrap_or(false);
        Ok(Self { versions, is_allowed, values: Parameters::new() })
    }

    /// Records `start` as excluded, unless no earlier version had it. In a new study it is more likely a typing error.
    fn try_exclude(&mut self, name: &str, start: &Value) -> bool {
        let mut earlier = self.versions.iter().flat_map(|version| &version.parameters);
        let is_accepted = self.is_allowed
            || self.values.contains_key(name)
            || earlier.any(|old| old.name == name && old.code(start).ok() == Some(old.start));
        if is_accepted {
            self.values.entry(name.into()).or_insert_with(|| start.clone());
        }
        is_accepted
    }

    /// Moves the start of `parameter` to the value nearest to `start` that its range or choices allow, if it may.
    pub fn try_move_into_domain(&mut self, parameter: &mut Parameter, start: &Value) -> bool {
        if parameter.hint == Some(retrim_tune::Hint::Fixed) || !self.try_exclude(&parameter.name, start) {
            return false;
        }
        let compute_gap = |level: &usize| {
            let numbers = number_of(&parameter.value(*level as f64)).zip(number_of(start));
            numbers.map_or(0.0, |(choice, start)| (choice - start).abs())
        };
        let (low, high) = parameter.bounds();
        parameter.start = match parameter.levels() {
            Some(levels) => {
                (0..levels).min_by(|a, b| compute_gap(a).total_cmp(&compute_gap(b))).unwrap_or(0) as f64
            }
            // Rounding keeps the start's grid. It returns the start if the range holds no point of that grid.
            None => parameter.round(parameter.start).max(low).min(high),
        };
        true
    }

    /// Moves the start of `space` to the nearest setting that meets its constraints, if there is one and it may.
    pub fn try_meet_constraints(&mut self, space: &mut Space) -> bool {
        let Some(nearest) = space.find_nearest_allowed() else { return false };
        let mut moved =
            space.parameters.iter_mut().zip(nearest).filter(|(parameter, code)| parameter.start != *code);
        moved.all(|(parameter, code)| {
            let start = std::mem::replace(&mut parameter.start, code);
            self.try_exclude(&parameter.name, &parameter.value(start))
        })
    }

    /// The value of [`Space::excluded_starts`].
    pub fn encode(&self, space: &Space) -> Vec<(usize, f64)> {
        let encode_start = |(index, parameter): (usize, &Parameter)| {
            Some((index, ParameterMigration::code(parameter, self.values.get(&parameter.name)?, 1.0)?))
        };
        space.parameters.iter().enumerate().filter_map(encode_start).collect()
    }
}
