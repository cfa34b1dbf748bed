//! The parts of a mission that trials report on: a tree's nodes, a machine's states or a script's phases.

use serde::{Deserialize, Serialize};

/// The last status of a behavior that ran in a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BehaviorStatus {
    /// It finished its job.
    Success,
    /// It did not.
    Failure,
    /// It was halted, or was still running when the trial ended.
    Running,
}

/// One behavior. A problem lists them in their declared order of execution, parents before children.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Behavior {
    /// The name that trials report.
    pub name: String,
    /// The index of the behavior that contains it, which is lower than its own.
    pub parent: Option<usize>,
    /// The indices of the parameters that it reads.
    pub parameters: Vec<usize>,
}

/// The behaviors that ran in one trial, in order, each by its index in the problem.
pub type BehaviorReport = Vec<(usize, BehaviorStatus)>;

/// The ancestors of the behavior with this index, nearest first.
pub(crate) fn list_ancestors(behaviors: &[Behavior], index: usize) -> impl Iterator<Item = usize> {
    let get_parent = |&child: &usize| behaviors.get(child)?.parent.filter(|&parent| parent < child);
    std::iter::successors(get_parent(&index), get_parent)
}

/// Where a trial that did not succeed went wrong.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FailureLocation {
    /// The last unbroken run of innermost behaviors that did not succeed, in order. An earlier failure, as of a
    /// fallback's first child, is one that the mission got past.
    pub behaviors: Vec<usize>,
    /// Whether the report ends with them. Otherwise the trial may have failed after its last behavior.
    pub is_final: bool,
}

impl FailureLocation {
    /// Finds the location in a failed trial's `report`.
    pub fn find(behaviors: &[Behavior], report: &[(usize, BehaviorStatus)]) -> Self {
        let (mut statuses, mut has_child) = (vec![None; behaviors.len()], vec![false; behaviors.len()]);
        let report = report.iter().filter(|(index, _)| *index < behaviors.len());
        for &(index, status) in report.clone() {
            statuses[index] = Some(status);
            list_ancestors(behaviors, index).for_each(|ancestor| has_child[ancestor] = true);
        }
        let has_succeeded = |index: usize| statuses[index] == Some(BehaviorStatus::Success);
        let has_passed =
            |index: &usize| has_succeeded(*index) || list_ancestors(behaviors, *index).any(has_succeeded);
        let leaves: Vec<usize> = report.map(|&(index, _)| index).filter(|&index| !has_child[index]).collect();
        let end = leaves.iter().rposition(|index| !has_passed(index)).map_or(0, |last| last + 1);
        let start = leaves[..end].iter().rposition(has_passed).map_or(0, |passed| passed + 1);
        let is_final = end > 0 && end == leaves.len();
        // If a later behavior succeeded and the parents are still running, as in a truncated log, they handled the failure.
        let has_ancestor_with = |expected: BehaviorStatus| {
            let mut ancestors = leaves[start..end].iter().flat_map(|&leaf| list_ancestors(behaviors, leaf));
            ancestors.any(|ancestor| statuses[ancestor] == Some(expected))
        };
        let is_handled = !is_final
            && has_ancestor_with(BehaviorStatus::Running)
            && !has_ancestor_with(BehaviorStatus::Failure);
        Self { behaviors: if is_handled { Vec::new() } else { leaves[start..end].into() }, is_final }
    }
}
