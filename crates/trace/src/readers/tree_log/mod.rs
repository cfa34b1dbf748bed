//! The logs of behavior trees: those of BehaviorTree.CPP 4, and Nav2's `behavior_tree_log` topic.

mod btcpp;
mod nav2;

use std::collections::HashMap;
use std::io;
use std::path::Path;

use retrim_tree::{Status, StatusRecorder};

use super::{detect_format, read_recording};
use crate::{Error, ReadOptions};

/// The last name of the topic on which Nav2's `bt_navigator` logs its tree.
pub const TREE_LOG_TOPIC: &str = "behavior_tree_log";
/// The most nodes of one log. BehaviorTree.CPP numbers them in 16 bits.
const MAX_NODES: usize = 1 << 16;

/// A node that a log mentions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LoggedNode {
    /// Its `name` attribute, or else its ID.
    pub label: String,
    /// Its position in the tree from 1, with subtrees expanded, if the log has it.
    pub uid: Option<u16>,
}

/// The last status of each node of a log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TreeLog {
    nodes: Vec<LoggedNode>,
    indices: HashMap<LoggedNode, usize>,
    recorder: StatusRecorder,
}

/// A status as BehaviorTree.CPP and py_trees spell it.
pub fn parse_node_status(text: &str) -> Option<Status> {
    Some(match text {
        "IDLE" | "INVALID" => Status::Idle,
        "RUNNING" => Status::Running,
        "SUCCESS" => Status::Success,
        "FAILURE" => Status::Failure,
        "SKIPPED" => Status::Skipped,
        _ => return None,
    })
}

impl TreeLog {
    /// Records a node's new status.
    pub fn record_transition(&mut self, label: &str, uid: Option<u16>, status: Status) {
        let node = LoggedNode { label: label.into(), uid };
        let index = self.indices.get(&node).copied().unwrap_or(self.nodes.len());
        if index == MAX_NODES {
            return;
        } else if index == self.nodes.len() {
            self.indices.insert(node.clone(), index);
            self.nodes.push(node);
        }
        self.recorder.record_status(index, status);
    }

    /// As [`StatusRecorder::list_statuses`].
    pub fn list_statuses(&self) -> Vec<(&LoggedNode, Status)> {
        self.recorder
            .list_statuses()
            .into_iter()
            .map(|(index, status)| (&self.nodes[index], status))
            .collect()
    }

    /// Whether it mentions no node.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }
}

/// Whether `path` is a file of BehaviorTree.CPP's `FileLogger2` or `SqliteLogger`, which holds no signals.
pub fn is_tree_log(path: &Path) -> bool {
    path.is_file() && (btcpp::is_file_log(path) || btcpp::is_sqlite_log(path))
}

/// Reads the tree's log in a file of either logger, in a bag, or among other text. It is empty if there is none.
pub fn read_tree_log(path: &Path) -> Result<TreeLog, Error> {
    let result = match () {
        () if path.is_file() && btcpp::is_file_log(path) => btcpp::read_file_log(path),
        () if path.is_file() && btcpp::is_sqlite_log(path) => {
            btcpp::read_sqlite_log(path).map_err(|cause| io::Error::other(cause.to_string()))
        }
        () if path.is_file() && detect_format(path).is_none() => btcpp::read_console_log(path),
        () => return Ok(read_recording(path, &ReadOptions::default(), &[], &mut Vec::new())?.tree_log),
    };
    result.map_err(|cause| Error::Unreadable { path: path.into(), cause })
}
