//! The nodes without children.

use super::{Engine, Ticked};
use crate::Status::{Failure, Idle, Running, Success};
use crate::program::Kind;
use crate::{Cause, Fault, Host, Leaf, NodeId, Value};

impl<H: Host> Engine<'_, H> {
    #[inline(never)]
    pub(super) fn leaf(&mut self, id: NodeId) -> Ticked {
        let before = self.state(id).status;
        match self.node(id).kind {
            Kind::HostCondition(kind) => match self.tick_host(id, kind)? {
                status if status.is_finished() => Ok(status),
                _ => Err(Cause::BadStatus.at(id)),
            },
            // An action that has finished repeats its result until its parent resets it.
            Kind::HostAction(_) | Kind::Sleep if before.is_finished() => Ok(before),
            Kind::HostAction(kind) => self.tick_host(id, kind),
            Kind::Sleep => {
                if before == Idle {
                    self.start_timer(id, self.microseconds(id)?);
                }
                Ok(if self.timer_ended(id) { Success } else { Running })
            }
            Kind::Script(script) => self.run(id, Some(script)).map(|()| Success),
            Kind::ScriptCondition(script) => self.holds(id, script).map(Into::into),
            Kind::SetBlackboard => self.set_blackboard(id),
            Kind::UnsetBlackboard(own) => {
                if own {
                    self.entries[self.slot(id, 0).index()] = Default::default();
                }
                Ok(Success)
            }
            Kind::WasEntryUpdated => Ok(self.was_updated(id).into()),
            kind => Ok((kind == Kind::AlwaysSuccess).into()),
        }
    }

    fn set_blackboard(&mut self, id: NodeId) -> Ticked {
        let target = self.slot(id, 1);
        match self.input(id, 0).clone() {
            Value::Absent => Err(Cause::Unset(self.slot(id, 0)).at(id)),
            Value::Empty => Ok(Failure),
            value => self.evaluator().store(target, value).map(|_| Success).map_err(|cause| cause.at(id)),
        }
    }

    /// Whether the entry at the first port has been written since this node last looked.
    pub(super) fn was_updated(&mut self, id: NodeId) -> bool {
        let entry = &self.entries[self.slot(id, 0).index()];
        let (exists, writes) = (!matches!(entry.value, Value::Absent), entry.writes);
        exists && core::mem::replace(&mut self.state(id).count, writes) != writes
    }

    #[inline]
    fn with_leaf<R>(&mut self, id: NodeId, kind: u32, call: impl FnOnce(&mut H, &mut Leaf) -> R) -> R {
        let starting = self.state(id).status != Running;
        let (kind, now, program) = (kind as usize, self.now, self.program);
        call(self.host, &mut Leaf { node: id, kind, starting, now, entries: self.entries, program })
    }

    #[inline]
    pub(super) fn tick_host(&mut self, id: NodeId, kind: u32) -> Ticked {
        match self.with_leaf(id, kind, |host, leaf| host.tick(leaf)) {
            Ok(Idle) => Err(Cause::BadStatus.at(id)),
            result => result.map_err(|cause| cause.at(id)),
        }
    }

    pub(super) fn halt_host(&mut self, id: NodeId, kind: u32) -> Result<(), Fault> {
        self.with_leaf(id, kind, |host, leaf| host.halt(leaf)).map_err(|cause| cause.at(id))
    }
}
