//! The nodes with one child.

use super::{Engine, Ticked};
use crate::Status::{Failure, Idle, Running, Skipped, Success};
use crate::program::{Item, Kind, Rows};
use crate::{Cause, Fault, Host, NodeId, Status, Value};

impl<H: Host> Engine<'_, H> {
    pub(super) fn decorator(&mut self, id: NodeId, child: NodeId) -> Ticked {
        let status = match self.node(id).kind {
            Kind::Inverter => self.translate(id, child, Failure, Success)?,
            Kind::ForceSuccess => self.translate(id, child, Success, Success)?,
            Kind::ForceFailure => self.translate(id, child, Failure, Failure)?,
            Kind::KeepRunningUntilFailure => match self.translate(id, child, Running, Failure)? {
                Skipped => Running,
                status => status,
            },
            Kind::Repeat => self.repeat(id, child, Success)?,
            Kind::RetryUntilSuccessful => self.repeat(id, child, Failure)?,
            Kind::Timeout => self.timeout(id, child)?,
            Kind::Delay => self.delay(id, child)?,
            Kind::RunOnce => self.run_once(id, child)?,
            Kind::Precondition(script) => {
                let otherwise = self.status_at(id, 0)?;
                if self.state(id).latched || self.holds(id, script)? {
                    self.hold_open(id, child)?
                } else {
                    otherwise
                }
            }
            Kind::Loop(item, literal) => self.for_each(id, child, item, literal)?,
            Kind::SkipUnlessUpdated => self.if_updated(id, child, Skipped)?,
            Kind::WaitValueUpdate => self.if_updated(id, child, Running)?,
            Kind::RateController => self.rate_controller(id, child)?,
            Kind::HostGate(_) if self.state(child).status == Running => self.tick(child)?,
            Kind::HostGate(kind) => match self.tick_host(id, kind)? {
                Success => self.tick(child)?,
                status => status,
            },
            _ => self.translate(id, child, Success, Failure)?,
        };
        if self.state(child).status.is_finished() {
            self.state(child).status = Idle;
        }
        Ok(status)
    }

    fn translate(&mut self, id: NodeId, child: NodeId, for_success: Status, for_failure: Status) -> Ticked {
        self.begin(id);
        Ok(match self.tick(child)? {
            Success => for_success,
            Failure => for_failure,
            status => status,
        })
    }

    /// Ticks the child, and stays latched until it finishes.
    fn hold_open(&mut self, id: NodeId, child: NodeId) -> Ticked {
        let status = self.tick(child)?;
        self.state(id).latched = !status.is_finished();
        Ok(status)
    }

    /// Ticks the child again each time it returns `again`.
    fn repeat(&mut self, id: NodeId, child: NodeId, again: Status) -> Ticked {
        let limit = self.integer(id, 0)?;
        let more = |done: u32| limit == -1 || i64::from(done) < limit;
        self.begin(id);
        while more(self.state(id).count) {
            let fresh = self.state(child).status == Idle;
            match self.tick(child)? {
                Running => return Ok(Running),
                Skipped => return self.reset(child).map(|()| Skipped),
                status if status != again => return self.finish(id, status),
                _ => self.reset(child)?,
            }
            self.state(id).count = self.state(id).count.wrapping_add(1);
            if fresh && more(self.state(id).count) {
                return self.give_way();
            }
        }
        self.state(id).count = 0;
        Ok(again)
    }

    fn timeout(&mut self, id: NodeId, child: NodeId) -> Ticked {
        let limit = self.microseconds(id)?;
        if !self.state(id).latched {
            self.begin(id);
            self.start_timer(id, if limit == 0 { u64::MAX } else { limit });
        } else if self.timer_ended(id) && self.state(child).status == Running {
            return self.finish(id, Failure);
        }
        self.hold_open(id, child)
    }

    fn delay(&mut self, id: NodeId, child: NodeId) -> Ticked {
        let wait = self.microseconds(id)?;
        if !self.state(id).latched {
            self.begin(id);
            self.state(id).latched = true;
            self.start_timer(id, wait);
            return if wait == 0 { self.give_way() } else { Ok(Running) };
        }
        if self.timer_ended(id) { self.hold_open(id, child) } else { Ok(Running) }
    }

    fn run_once(&mut self, id: NodeId, child: NodeId) -> Ticked {
        if self.state(id).latched {
            let then_skip = self.input(id, 0).to_boolean().unwrap_or(true);
            return Ok(if then_skip { Skipped } else { (self.state(id).count == 1).into() });
        }
        let status = self.translate(id, child, Success, Failure)?;
        (self.state(id).latched, self.state(id).count) = (status.is_finished(), (status == Success).into());
        Ok(status)
    }

    fn if_updated(&mut self, id: NodeId, child: NodeId, otherwise: Status) -> Ticked {
        if !self.state(id).latched && !self.was_updated(id) {
            return Ok(otherwise);
        }
        let status = self.tick(child)?;
        self.state(id).latched = status == Running;
        Ok(status)
    }

    fn for_each(&mut self, id: NodeId, child: NodeId, item: Item, literal: Option<Rows>) -> Ticked {
        if self.state(id).status == Idle {
            (self.state(id).count, self.state(id).latched) = (literal.map_or(0, |rows| rows.count), false);
        }
        if !self.state(id).latched {
            let Some(next) = self.next_item(id, item, literal)? else { return self.status_at(id, 1) };
            self.entries[self.slot(id, 2).index()].set(next);
        }
        if self.state(id).status == Idle {
            self.begin(id);
        }
        let status = self.tick(child)?;
        self.state(id).latched = status == Running;
        Ok(if status == Failure { Failure } else { Running })
    }

    fn next_item(&mut self, id: NodeId, item: Item, literal: Option<Rows>) -> Result<Option<Value>, Fault> {
        let queue = self.slot(id, 0);
        let next = match literal {
            Some(rows) => {
                let left = self.state(id).count;
                self.state(id).count = left.saturating_sub(1);
                (left > 0).then(|| self.entries[rows.range().end - left as usize].value.clone())
            }
            None => pop(&mut self.entries[queue.index()].value),
        };
        next.map(|next| item.convert(&next).ok_or(Cause::BadPort(queue).at(id))).transpose()
    }
}

/// Takes the first item off a queue on the blackboard. What is no queue comes back as an unusable item.
fn pop(queue: &mut Value) -> Option<Value> {
    match queue {
        Value::Absent | Value::Empty => None,
        #[cfg(feature = "std")]
        Value::Text(text) => {
            *queue = Value::List(std::sync::Arc::new(text.split_terminator(';').map(Value::from).collect()));
            pop(queue)
        }
        #[cfg(feature = "std")]
        Value::List(items) => std::sync::Arc::make_mut(items).pop_front(),
        _ => Some(Value::Empty),
    }
}
