//! The statuses of a tree that another library runs.

use pyo3::prelude::*;
use retrim_study::trace::{TreeLog, parse_node_status};
use retrim_tree::Status;

/// A last status, as a trial reports it.
pub fn get_status_name(status: Status) -> &'static str {
    match status {
        Status::Success => "success",
        Status::Failure => "failure",
        _ => "running",
    }
}

#[pyclass(module = "retrim._native")]
#[derive(Default)]
pub struct Recorder(TreeLog);

#[pymethods]
impl Recorder {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// `status` is a name such as `SUCCESS`; any other is ignored.
    fn record_status(&mut self, name: &str, status: &str) {
        if let Some(status) = parse_node_status(status) {
            self.0.record_transition(name, None, status);
        }
    }

    fn list_behaviors(&self) -> Vec<(&str, &'static str)> {
        let statuses = self.0.list_statuses().into_iter();
        statuses.map(|(node, status)| (node.label.as_str(), get_status_name(status))).collect()
    }
}
