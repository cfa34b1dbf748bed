//! The caller's side of a tree: its own leaves, and a view of what each node returns.

use core::time::Duration;

use crate::program::Port;
use crate::{Cause, Entry, NodeId, Program, Slot, Status, Value};

/// The code behind the kinds of node that were declared to the loader.
///
/// A closure over a [`Leaf`] is a host, and `()` is the host of a tree with built-in nodes only.
pub trait Host {
    /// Whether [`Host::trace`] is called. Tracing visits every node, so it is slower.
    const TRACES: bool = false;

    /// Ticks one of the host's nodes. An error ends the tick.
    fn tick(&mut self, leaf: &mut Leaf) -> Result<Status, Cause>;

    /// Stops an action that was running.
    fn halt(&mut self, _leaf: &mut Leaf) -> Result<(), Cause> {
        Ok(())
    }

    /// Sees what a node returned, children before parents. A halted node shows as [`Status::Idle`].
    fn trace(&mut self, _node: NodeId, _status: Status, _entries: &[Entry]) {}
}

impl Host for () {
    fn tick(&mut self, _leaf: &mut Leaf) -> Result<Status, Cause> {
        Err(Cause::Host)
    }
}

impl<F: FnMut(&mut Leaf) -> Status> Host for F {
    #[inline]
    fn tick(&mut self, leaf: &mut Leaf) -> Result<Status, Cause> {
        Ok(self(leaf))
    }
}

/// One of the host's nodes, while it is ticked or halted.
pub struct Leaf<'a> {
    /// Which node it is.
    pub node: NodeId,
    /// Its kind, counted from 0 in the order of declaration. Stand-ins follow the declared kinds.
    pub kind: usize,
    /// False if the node returned [`Status::Running`] last time and has not been halted since.
    pub starting: bool,
    /// The time given to the tick.
    pub now: Duration,
    /// The instance's entries and constants, by [`Slot::index`].
    pub entries: &'a mut [Entry],
    pub(crate) program: &'a Program<'a>,
}

impl<'a> Leaf<'a> {
    /// The name of its kind in the XML.
    #[inline]
    pub fn id(&self) -> &'a str {
        &self.program.host_ids[self.kind]
    }

    /// Its ports, in the order of the file.
    #[inline]
    pub fn ports(&self) -> &'a [Port] {
        &self.program.ports[self.program.nodes[self.node.index()].ports.range()]
    }

    /// The value at a port, unless the port is not given or its entry is not set.
    #[inline]
    pub fn get(&self, port: &str) -> Option<&Value> {
        Some(self.read(self.port(port)?.slot)).filter(|value| value.is_set())
    }

    /// The value at a port as a real number.
    #[inline]
    pub fn number(&self, port: &str) -> Option<f64> {
        self.get(port)?.to_real()
    }

    /// The string at a port. A literal comes as it is written, even if it looks like a number.
    pub fn text(&self, port: &str) -> Option<&str> {
        self.port(port)?.literal.as_deref().or_else(|| self.get(port)?.text())
    }

    /// Writes to the entry that a port names. False if it names none.
    #[inline]
    pub fn set(&mut self, port: &str, value: impl Into<Value>) -> bool {
        let entry = self.port(port).filter(|port| port.literal.is_none());
        entry.map(|port| self.entries[port.slot.index()].set(value.into())).is_some()
    }

    /// The value in a slot that was looked up beforehand.
    #[inline]
    pub fn read(&self, slot: Slot) -> &Value {
        &self.entries[slot.index()].value
    }

    #[inline]
    fn port(&self, name: &str) -> Option<&'a Port> {
        self.ports().iter().find(|port| &*port.name == name)
    }
}
