//! The ports and timers of built-in nodes. A port is given by its place in the catalogue.

use super::{Engine, Ticked};
use crate::{Cause, Fault, Host, NodeId, Slot, Status, Value};

impl<H: Host> Engine<'_, H> {
    pub(super) fn slot(&self, id: NodeId, port: usize) -> Slot {
        self.program.ports[self.node(id).ports.first as usize + port].slot
    }

    pub(super) fn input(&self, id: NodeId, port: usize) -> &Value {
        &self.entries[self.slot(id, port).index()].value
    }

    pub(super) fn read<T>(
        &self,
        id: NodeId,
        port: usize,
        convert: fn(&Value) -> Option<T>,
    ) -> Result<T, Fault> {
        let (slot, value) = (self.slot(id, port), self.input(id, port));
        convert(value)
            .ok_or_else(|| if value.is_set() { Cause::BadPort(slot) } else { Cause::Unset(slot) }.at(id))
    }

    pub(super) fn integer(&self, id: NodeId, port: usize) -> Result<i64, Fault> {
        self.read(id, port, Value::to_integer)
    }

    pub(super) fn status_at(&self, id: NodeId, port: usize) -> Ticked {
        self.read(id, port, |value| Status::named(value.text()?))
    }

    /// The time at the first port, which is written in milliseconds.
    pub(super) fn microseconds(&self, id: NodeId) -> Result<u64, Fault> {
        self.read(id, 0, |value| u64::try_from(value.to_integer()?).ok()?.checked_mul(1000))
    }

    fn clock(&self) -> u64 {
        u64::try_from(self.now.as_micros()).unwrap_or(u64::MAX)
    }

    pub(super) fn start_timer(&mut self, id: NodeId, microseconds: u64) {
        self.state(id).deadline = self.clock().saturating_add(microseconds);
    }

    pub(super) fn timer_ended(&mut self, id: NodeId) -> bool {
        self.clock() >= self.state(id).deadline
    }
}
