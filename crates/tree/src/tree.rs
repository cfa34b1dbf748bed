//! A loaded tree: its tables, and the names that lead into them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::program::{Expr, Guards, Kind, Node, Port, Step};
use crate::{Cause, Entry, Fault, Host, NodeId, NodeState, Program, Slot, State, Status, Text, Value};

/// One run of a [`Tree`], with its own blackboard and constants.
pub type Instance = State<Vec<NodeState>, Vec<Entry>>;

/// A line of a tree's XML.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The file, unless the XML was given as text.
    pub file: Option<Arc<Path>>,
    /// From 1; 0 stands for the whole file.
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), 0) => write!(out, "{}", file.display()),
            (Some(file), line) => write!(out, "{}, line {line}", file.display()),
            (None, line) => write!(out, "line {line}"),
        }
    }
}

/// What the XML says about a node.
#[derive(Clone, Debug, Default)]
pub struct NodeInfo {
    /// Its kind, such as `Sequence`; for a subtree, the tree's ID.
    pub id: String,
    /// Its `name` attribute.
    pub name: Option<String>,
    /// Where it stands.
    pub place: Place,
    pub(crate) numbers: Vec<Slot>,
}

impl NodeInfo {
    /// Its name, or else its kind.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }
}

/// A [`Fault`] in the words of the XML.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: in `{node}`: {}{cause}", key.as_ref().map_or(String::new(), |key| format!("`{key}`: ")))]
pub struct TickError {
    /// Where the node stands.
    pub place: Place,
    /// The node's label.
    pub node: String,
    /// The blackboard key concerned.
    pub key: Option<String>,
    /// What went wrong.
    pub cause: Cause,
}

/// A tree that is ready to run, made by a [`crate::Loader`]. Each use of a subtree has nodes of its own.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub(crate) nodes: Vec<Node>,
    pub(crate) ports: Vec<Port>,
    pub(crate) guards: Vec<Guards>,
    pub(crate) expressions: Vec<Expr>,
    pub(crate) steps: Vec<Step>,
    pub(crate) initial: Vec<Value>,
    pub(crate) host_ids: Vec<Text>,
    pub(crate) enums: Vec<(Text, i64)>,
    pub(crate) infos: Vec<NodeInfo>,
    /// The key of each slot that is an entry, on whichever blackboard.
    pub(crate) slot_keys: Vec<Option<String>>,
    pub(crate) root_keys: BTreeMap<String, Slot>,
}

impl Tree {
    /// The tables, for the methods of an [`Instance`].
    #[inline]
    pub fn program(&self) -> Program<'_> {
        Program {
            nodes: &self.nodes,
            ports: &self.ports,
            guards: &self.guards,
            expressions: &self.expressions,
            steps: &self.steps,
            initial: &self.initial,
            host_ids: &self.host_ids,
            enums: &self.enums,
        }
    }

    /// A fresh run of this tree.
    pub fn instance(&self) -> Instance {
        let nodes = vec![NodeState::default(); self.nodes.len()];
        let mut instance =
            Instance { nodes, entries: vec![Entry::default(); self.initial.len()], woken: false };
        instance.reset(&self.program());
        instance
    }

    /// [`State::tick`], with errors that name the line, the node and the key.
    #[inline]
    pub fn tick(
        &self,
        instance: &mut Instance,
        host: &mut impl Host,
        now: Duration,
    ) -> Result<Status, TickError> {
        instance.tick(&self.program(), host, now).map_err(|fault| self.explain(fault))
    }

    /// Puts names to a fault of this tree.
    #[cold]
    pub fn explain(&self, fault: Fault) -> TickError {
        let info = self.info(fault.node);
        let key = fault.cause.slot().and_then(|slot| self.slot_keys.get(slot.index())?.clone());
        TickError { place: info.place.clone(), node: info.label().into(), key, cause: fault.cause }
    }

    /// Every node in the order of the file, with subtrees in place.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        let mut waiting = vec![NodeId(0)];
        std::iter::from_fn(move || {
            let id = waiting.pop()?;
            waiting.extend(self.nodes.get(id.index())?.children.nodes().rev());
            Some(id)
        })
    }

    /// What the XML says about a node.
    pub fn info(&self, node: NodeId) -> &NodeInfo {
        &self.infos[node.index()]
    }

    /// The first node with this `name` attribute.
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.nodes().find(|&node| self.info(node).name.as_deref() == Some(name))
    }

    /// The first built-in node whose result depends on the time.
    pub fn first_timer(&self) -> Option<NodeId> {
        self.nodes().find(|node| {
            let kind = self.nodes[node.index()].kind;
            matches!(kind, Kind::Timeout | Kind::Delay | Kind::Sleep | Kind::RateController)
        })
    }

    /// The slot of a key of the root blackboard, if the tree uses it or the loader declared it.
    pub fn key(&self, name: &str) -> Option<Slot> {
        self.root_keys.get(name).copied()
    }

    /// The keys of the root blackboard, in alphabetical order.
    pub fn keys(&self) -> impl Iterator<Item = (&str, Slot)> {
        self.root_keys.iter().map(|(name, &slot)| (name.as_str(), slot))
    }

    /// The entry or constant behind a port of a node.
    pub fn port(&self, node: NodeId, name: &str) -> Option<Slot> {
        let ports = &self.ports[self.nodes[node.index()].ports.range()];
        ports.iter().find(|port| &*port.name == name).map(|port| port.slot)
    }

    /// The numbers written in a node's ports and script, and after them those in its pre- and post-conditions.
    pub fn numbers(&self, node: NodeId) -> &[Slot] {
        &self.info(node).numbers
    }

    /// What a slot holds in a fresh instance.
    pub fn initial(&self, slot: Slot) -> &Value {
        &self.initial[slot.index()]
    }

    /// Changes what a slot holds in instances that are made or reset from now on.
    pub fn set_initial(&mut self, slot: Slot, value: impl Into<Value>) {
        self.initial[slot.index()] = value.into();
    }
}
