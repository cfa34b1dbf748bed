//! Users' own files, and logs of trials.

use std::path::PathBuf;

use pyo3::prelude::*;
use retrim_study::files::{self, Target};
use retrim_study::{ImportOptions, Parameters};
use retrim_views::{Report, Views};

use crate::errors::Result;
use crate::study::{Study, json};

#[pyfunction]
fn scan(py: Python<'_>, files: Vec<PathBuf>, patterns: Vec<String>) -> Result<String> {
    py.detach(|| json(&files::scan(&files, &patterns)?))
}

#[pyfunction]
fn init(py: Python<'_>, study: PathBuf, files: Vec<PathBuf>, patterns: Vec<String>) -> Result<String> {
    py.detach(|| json(&files::init(&study, &files, &patterns)?))
}

#[pyfunction]
fn apply(
    py: Python<'_>,
    study: &Study,
    setting: &str,
    out: Option<PathBuf>,
    in_place: bool,
    force: bool,
) -> Result<String> {
    let setting: Parameters = serde_json::from_str(setting)?;
    let otherwise = if in_place { Target::InPlace { force } } else { Target::Nowhere };
    study.with(py, |study| json(&study.apply(&setting, out.as_deref().map_or(otherwise, Target::Folder))?))
}

#[pyfunction]
fn keep_history(py: Python<'_>, study: &Study) -> Result<()> {
    study.with(py, |study| Ok(study.keep_history()?))
}

#[pyfunction]
fn drop_history(py: Python<'_>, study: &Study) -> Result<usize> {
    study.with(py, |study| Ok(study.drop_history()?))
}

#[pyfunction]
fn to_csv(py: Python<'_>, study: &Study) -> Result<String> {
    study.with(py, |study| Ok(study.to_csv()))
}

#[pyfunction]
fn export(py: Python<'_>, study: &Study, path: PathBuf) -> Result<()> {
    study.with(py, |study| Ok(retrim_views::export(study, &path)?))
}

/// Writes the report if there is a path, and gives its HTML.
#[pyfunction]
fn report(py: Python<'_>, study: &Study, path: Option<PathBuf>) -> Result<String> {
    study.with(py, |study| {
        Ok(if let Some(path) = path { study.report(path) } else { Report::of(study) }?.html)
    })
}

#[pyfunction]
fn import_trials(
    py: Python<'_>,
    study: &Study,
    path: PathBuf,
    columns: Vec<(String, String)>,
    set: &str,
    outcome: Option<String>,
    as_new: bool,
) -> Result<String> {
    let options =
        ImportOptions { columns, set: serde_json::from_str(set)?, outcome, as_new, as_recording: false };
    study.with(py, |study| json(&study.import(path, &options)?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(scan, module)?)?;
    module.add_function(wrap_pyfunction!(init, module)?)?;
    module.add_function(wrap_pyfunction!(apply, module)?)?;
    module.add_function(wrap_pyfunction!(keep_history, module)?)?;
    module.add_function(wrap_pyfunction!(drop_history, module)?)?;
    module.add_function(wrap_pyfunction!(to_csv, module)?)?;
    module.add_function(wrap_pyfunction!(export, module)?)?;
    module.add_function(wrap_pyfunction!(report, module)?)?;
    module.add_function(wrap_pyfunction!(import_trials, module)?)
}
