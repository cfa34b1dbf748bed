//! What a bisect study takes over from the study that is there already.

use std::path::{Path, PathBuf};

use retrim_files::FileSet;
use toml::{Table, Value};

use super::compare::ValueChange;
use crate::values::file_path;
use crate::{Error, Result};

/// The keys that say how to search. All others say how a trial is run and judged, and are copied.
const SEARCH_KEYS: [&str; 9] = [
    "allow_excluded_start",
    "loops",
    "parameters",
    "tuner",
    "budget",
    "goal",
    "learn_from",
    "simulator",
    "files",
];
/// The keys of a parameter that only a search within a range needs.
const RANGE_KEYS: [&str; 4] = ["range", "step", "scale", "max_step"];
/// The keys that say how a parameter's value reaches a ROS 2 node.
const ROS_KEYS: [&str; 2] = ["node", "parameter"];

/// An existing study file. It is read as plain TOML, since the regression may have moved a value out of its range.
pub(super) struct BaseStudy(Table);

/// A parameter of the base study.
pub(super) struct BaseParameter {
    pub name: String,
    pub table: Table,
    /// The indices of the changes among its values, its own value's first.
    pub change_indices: Vec<usize>,
}

impl BaseStudy {
    /// `None` if there is no file at `path`.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        let text = retrim_files::read_text(path)?;
        let table =
            text.trim_start_matches('\u{feff}').parse::<Table>().map_err(|_| Error::Exists(path.into()))?;
        let method = table.get("tuner").and_then(|tuner| tuner.get("method")).and_then(Value::as_str);
        if method == Some("bisect") || !table.contains_key("parameters") {
            return Err(Error::Exists(path.into()));
        }
        Ok(Some(Self(table)))
    }

    /// Its `[robot]`, `[measurements]`, `target` and the like, as TOML.
    pub fn format_trial_settings(&self) -> String {
        let mut table = self.0.clone();
        table.retain(|key, _| !SEARCH_KEYS.contains(&key));
        table.to_string()
    }

    /// The files that it copies for each trial.
    pub fn list_files(&self) -> Vec<PathBuf> {
        let listed =
            self.0.get("files").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        let tuned = self.iter_parameters().flat_map(|(_, table)| list_addresses(table)).map(|(file, _)| file);
        listed.map(|file| file_path(Path::new(file))).chain(tuned).collect()
    }

    pub fn list_parameters(&self, set: &FileSet, changes: &[ValueChange]) -> Vec<BaseParameter> {
        let describe_parameter = |(name, table): (&String, &Table)| {
            let places = list_addresses(table).into_iter().filter_map(|(file, at)| {
                let document = set.document(&file).ok()?;
                document.find(at).map(|place| vec![place]).or_else(|_| document.list_covered_values(at)).ok()
            });
            let change_indices = places.flatten().filter_map(|place| {
                // A `regex:` address has a `Place` of its own for the same bytes.
                let is_in_file = |change: &ValueChange| {
                    list_addresses(table).iter().any(|(file, _)| file == change.document.name())
                };
                changes.iter().position(|change| change.place.span == place.span && is_in_file(change))
            });
            BaseParameter {
                name: name.clone(),
                table: table.clone(),
                change_indices: change_indices.collect(),
            }
        };
        self.iter_parameters().map(describe_parameter).collect()
    }

    fn iter_parameters(&self) -> impl Iterator<Item = (&String, &Table)> {
        let parameters = self.0.get("parameters").and_then(Value::as_table).into_iter().flatten();
        parameters.filter_map(|(name, table)| Some((name, table.as_table()?)))
    }
}

impl BaseParameter {
    /// Its table as a `fixed` parameter, which keeps `{name}` in commands working.
    pub fn build_fixed_table(&self) -> Table {
        let mut table = self.table.clone();
        table.retain(|key, _| !RANGE_KEYS.contains(&key));
        table.insert("hint".into(), "fixed".into());
        table
    }

    pub fn iter_ros_keys(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.table.iter().filter(|(key, _)| ROS_KEYS.contains(&key.as_str()))
    }
}

/// The file and the address of a parameter's own value, then those of its `also_at`.
fn list_addresses(table: &Table) -> Vec<(PathBuf, &str)> {
    let followers =
        table.get("also_at").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_table);
    let addresses = [table].into_iter().chain(followers).filter_map(|item| {
        let file = item.get("file").or(table.get("file"))?.as_str()?;
        Some((file_path(Path::new(file)), item.get("at")?.as_str()?.trim()))
    });
    addresses.collect()
}
