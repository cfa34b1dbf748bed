//! The last status of each node that ran, which is what a trial reports as its behaviors.

use std::collections::HashMap;

use crate::{Status, Tree};

/// A tree whose root has finished this often is a control loop, in which no node's last status is an outcome.
const MIN_LOOP_COUNT: u32 = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct NodeRecord {
    /// [`Status::Idle`] if the node has not run.
    status: Status,
    /// Whether it is running and has not been halted.
    is_active: bool,
    finish_count: u32,
    /// The number of the latest event that concerned it.
    event_number: u64,
}

/// Folds the statuses of a run, from [`Host::trace`](crate::Host::trace) or from a log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatusRecorder {
    nodes: Vec<NodeRecord>,
    event_count: u64,
}

impl StatusRecorder {
    /// Records the new status of the node with this index. [`Status::Idle`] halts a node that is running.
    #[inline]
    pub fn record_status(&mut self, index: usize, status: Status) {
        if self.nodes.len() <= index {
            self.nodes.resize(index + 1, NodeRecord::default());
        }
        let node = &mut self.nodes[index];
        match status {
            Status::Idle | Status::Skipped if !node.is_active => return,
            Status::Idle | Status::Skipped => {}
            _ => node.status = status,
        }
        self.event_count += 1;
        (node.is_active, node.event_number) = (status == Status::Running, self.event_count);
        node.finish_count = node.finish_count.saturating_add(status.is_finished().into());
    }

    /// The index and the last status of each node that ran, in the order in which they ended. A node that was halted
    /// or has not ended is [`Status::Running`], and so is every node of a control loop.
    pub fn list_statuses(&self) -> Vec<(usize, Status)> {
        let mut nodes: Vec<_> =
            self.nodes.iter().enumerate().filter(|(_, node)| node.status != Status::Idle).collect();
        nodes.sort_by_key(|(_, node)| (node.is_active, node.event_number));
        let is_loop =
            nodes.last().is_some_and(|(_, root)| !root.is_active && root.finish_count >= MIN_LOOP_COUNT);
        nodes
            .into_iter()
            .map(|(index, node)| (index, if is_loop { Status::Running } else { node.status }))
            .collect()
    }
}

/// A unique name for each node of a tree, given their labels in the order of the file with subtrees expanded. A label
/// that occurs twice gets the node's UID, as in BehaviorTree.CPP's `MoveTo::7`.
pub fn build_unique_names(labels: &[&str]) -> Vec<String> {
    let mut counts = HashMap::<&str, usize>::new();
    labels.iter().for_each(|label| *counts.entry(label).or_default() += 1);
    let build_name = |(label, uid): (&&str, usize)| {
        if counts[label] > 1 { format!("{label}::{uid}") } else { label.to_string() }
    };
    labels.iter().zip(1..).map(build_name).collect()
}

impl Tree {
    /// The unique name and the last status of each node that `recorder` saw, by its [`NodeId`](crate::NodeId)'s index.
    pub fn list_behaviors(&self, recorder: &StatusRecorder) -> Vec<(String, Status)> {
        let labels: Vec<&str> = self.nodes().map(|node| self.info(node).label()).collect();
        let mut names: HashMap<_, _> =
            self.nodes().map(|node| node.index()).zip(build_unique_names(&labels)).collect();
        let statuses = recorder.list_statuses().into_iter();
        statuses.filter_map(|(index, status)| Some((names.remove(&index)?, status))).collect()
    }
}
