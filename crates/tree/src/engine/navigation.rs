//! The nodes that Nav2's standard trees add to the built-in ones.

use super::{Engine, Ticked};
use crate::Status::{Failure, Idle, Running, Skipped, Success};
use crate::program::Rows;
use crate::{Host, NodeId, Value};

impl<H: Host> Engine<'_, H> {
    /// Tries the first child, and after each failure lets the second put things right.
    pub(super) fn recovery(&mut self, id: NodeId, children: Rows) -> Ticked {
        let retries = self.integer(id, 0)?;
        // Nav2 keeps the number unsigned, so a negative one is as good as endless.
        let retries = u32::try_from(retries).unwrap_or(u32::MAX);
        self.begin(id);
        loop {
            let (place, retried) = (self.state(id).place, self.state(id).count);
            let child = children.node(place);
            let status = self.tick(child)?;
            match (place, status) {
                (_, Running) => return Ok(Running),
                (0, Failure) if retried < retries => {}
                (1, Success) => self.state(id).count += 1,
                (1, Skipped) => {}
                _ => {
                    self.state(id).status = Idle;
                    return self.finish(id, status);
                }
            }
            self.reset(child)?;
            self.state(id).place = 1 - place;
            if status == Skipped {
                return Ok(Failure);
            }
        }
    }

    /// A sequence that keeps ticking the children before the furthest one it has reached.
    pub(super) fn pipeline(&mut self, id: NodeId, children: Rows) -> Ticked {
        let mut result = Skipped;
        for place in 0..children.count {
            match self.tick(children.node(place))? {
                Failure => return self.finish(id, Failure),
                Running if place >= self.state(id).place => {
                    self.state(id).place = place;
                    return Ok(Running);
                }
                Skipped => {}
                _ => result = Success,
            }
        }
        self.finish(id, result)
    }

    /// A fallback that starts after the child that finished last.
    pub(super) fn round_robin(&mut self, id: NodeId, children: Rows) -> Ticked {
        let wraps = self.read(id, 0, Value::to_boolean)?;
        self.begin(id);
        let mut skips = 0;
        while self.state(id).count + skips < children.count {
            let place = self.state(id).place;
            let status = self.tick(children.node(place))?;
            if status == Running {
                return Ok(Running);
            }
            if place + 1 == children.count && !wraps {
                break;
            }
            self.state(id).place = (place + 1) % children.count;
            match status {
                Success => {
                    self.state(id).count = 0;
                    return self.reset_all(children).map(|()| Success);
                }
                Failure => self.state(id).count += 1,
                _ => skips += 1,
            }
        }
        self.state(id).status = Idle;
        self.finish(id, if skips == children.count { Skipped } else { Failure })
    }

    /// Lets its child rest for one period after each success.
    pub(super) fn rate_controller(&mut self, id: NodeId, child: NodeId) -> Ticked {
        let period = 1e6 / self.read(id, 0, |hz| hz.to_real().filter(|hz| *hz >= 0.0))?;
        let first_time = self.begin(id) == Idle;
        if first_time {
            self.start_timer(id, period as u64);
        } else if self.state(child).status != Running && !self.timer_ended(id) {
            return Ok(Running);
        }
        let status = self.tick(child)?;
        if status == Success {
            self.start_timer(id, period as u64);
        }
        Ok(status)
    }
}
