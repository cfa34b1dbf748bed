//! The control nodes of BehaviorTree.CPP.

use super::evaluate::spelled_number;
use super::numbers::nearly_equal;
use super::{Engine, Ticked};
use crate::Status::{Failure, Idle, Running, Skipped, Success};
use crate::program::{Kind, Rows};
use crate::{Cause, Fault, Host, NodeId, Status, Value};

impl<H: Host> Engine<'_, H> {
    /// Sequences and fallbacks that resume at the running child; they go on while children return `go_on`.
    pub(super) fn in_turn(&mut self, id: NodeId, go_on: Status) -> Ticked {
        let (kind, children) = (self.node(id).kind, self.node(id).children);
        let gives_way = !matches!(kind, Kind::Sequence | Kind::Fallback);
        if self.begin(id) == Idle {
            self.state(id).count = 0;
        }
        for place in self.state(id).place..children.count {
            let child = children.node(place);
            let fresh = self.state(child).status == Idle;
            let status = self.tick(child)?;
            if status == Running {
                return Ok(Running);
            } else if status == Skipped {
                self.state(id).count += 1;
            } else if status != go_on {
                let rest = Rows { first: child.0, count: children.count - place };
                self.reset_all(if kind == Kind::SequenceWithMemory { rest } else { children })?;
                self.state(id).place = if kind == Kind::SequenceWithMemory { place } else { 0 };
                return Ok(status);
            }
            self.state(id).place = place + 1;
            if gives_way && fresh && status == go_on && place + 1 < children.count {
                return self.give_way();
            }
        }
        let all_skipped = self.state(id).count == children.count;
        self.finish(id, if all_skipped { Skipped } else { go_on })
    }

    /// Sequences and fallbacks that start at the first child in every tick.
    pub(super) fn reactive(&mut self, id: NodeId, children: Rows, go_on: Status) -> Ticked {
        self.begin(id);
        let mut result = Skipped;
        for child in children.nodes() {
            match self.tick(child)? {
                Running => {
                    children
                        .nodes()
                        .filter(|&other| other != child)
                        .try_for_each(|other| self.reset(other))?;
                    return Ok(Running);
                }
                Skipped => self.reset(child)?,
                status if status == go_on => result = go_on,
                status => return self.finish(id, status),
            }
        }
        self.finish(id, result)
    }

    /// A count of children, where -1 means all, -2 all but one, and so on.
    fn threshold(&self, id: NodeId, port: usize, children: Rows) -> Result<u32, Fault> {
        let (given, all) = (self.integer(id, port)?, i64::from(children.count));
        match given {
            ..0 => Ok((given + all + 1).max(0) as u32),
            _ if given <= all => Ok(given as u32),
            _ => Err(Cause::Threshold.at(id)),
        }
    }

    /// Ticks a child of a parallel node unless it has finished, and counts its result. True if it skipped.
    fn tick_and_count(&mut self, id: NodeId, child: NodeId) -> Result<bool, Fault> {
        if self.state(child).counted {
            return Ok(false);
        }
        let status = self.tick(child)?;
        self.state(child).counted = status.is_finished();
        self.state(id).place += u32::from(status == Success);
        self.state(id).count += u32::from(status == Failure);
        Ok(status == Skipped)
    }

    pub(super) fn parallel(&mut self, id: NodeId, children: Rows) -> Ticked {
        let (enough, too_many) = (self.threshold(id, 0, children)?, self.threshold(id, 1, children)?);
        let skips_succeed = self.integer(id, 0)? < 0;
        self.begin(id);
        let mut skips = 0;
        for child in children.nodes() {
            skips += u32::from(self.tick_and_count(id, child)?);
            let (successes, failures) = (self.state(id).place, self.state(id).count);
            if successes >= enough || (skips_succeed && successes + skips >= enough) {
                return self.finish(id, Success);
            }
            if failures + enough > children.count || failures == too_many {
                return self.finish(id, Failure);
            }
        }
        Ok(if skips == children.count { Skipped } else { Running })
    }

    pub(super) fn parallel_all(&mut self, id: NodeId, children: Rows) -> Ticked {
        let too_many = self.threshold(id, 0, children)?;
        self.begin(id);
        let mut skips = 0;
        for child in children.nodes() {
            skips += u32::from(self.tick_and_count(id, child)?);
        }
        let (successes, failures) = (self.state(id).place, self.state(id).count);
        if skips == children.count {
            Ok(Skipped)
        } else if skips + successes + failures >= children.count {
            self.finish(id, (failures < too_many).into())
        } else {
            Ok(Running)
        }
    }

    /// Ticks the chosen branch, and starts afresh unless it is running.
    fn tick_branch(&mut self, id: NodeId, branch: NodeId) -> Ticked {
        match self.tick(branch)? {
            Running => Ok(Running),
            status => self.finish(id, status),
        }
    }

    pub(super) fn if_then_else(&mut self, id: NodeId, children: Rows) -> Ticked {
        self.begin(id);
        if self.state(id).place == 0 {
            self.state(id).place = match self.tick(children.node(0))? {
                Success => 1,
                Failure if children.count == 3 => 2,
                Skipped => return Err(Cause::SkippedCondition.at(id)),
                status => return Ok(status),
            };
        }
        let branch = children.node(self.state(id).place);
        self.tick_branch(id, branch)
    }

    pub(super) fn while_do_else(&mut self, id: NodeId, children: Rows) -> Ticked {
        self.begin(id);
        let (chosen, other) = match self.tick(children.node(0))? {
            Success => (1, 2),
            Failure if children.count == 3 => (2, 1),
            Failure => return self.finish(id, Failure),
            Running => return Ok(Running),
            _ => return self.finish(id, Idle).and(Err(Cause::SkippedCondition.at(id))),
        };
        if other < children.count {
            self.reset(children.node(other))?;
        }
        self.tick_branch(id, children.node(chosen))
    }

    pub(super) fn switch(&mut self, id: NodeId, children: Rows) -> Ticked {
        let number = |value: &Value| value.number().or_else(|| spelled_number(self.program, value.text()?));
        let variable = self.input(id, 0);
        let matches = |case: &Value| {
            variable.text().is_some_and(|text| case.text() == Some(text))
                || number(variable).zip(number(case)).is_some_and(|(a, b)| nearly_equal(a, b))
        };
        let default = children.count - 1;
        let chosen = (0..default).find(|&case| matches(self.input(id, 1 + case as usize))).unwrap_or(default);
        let before = *self.state(id);
        if before.latched && before.place != chosen {
            self.reset(children.node(before.place))?;
        }
        let status = self.tick(children.node(chosen))?;
        (self.state(id).place, self.state(id).latched) = (chosen, status == Running);
        if status.is_finished() { self.finish(id, status) } else { Ok(status) }
    }

    /// The last child is the handler, and `latched` says that it has taken over.
    pub(super) fn try_catch(&mut self, id: NodeId, children: Rows) -> Ticked {
        let tried = children.count - 1;
        self.begin(id);
        while !self.state(id).latched {
            let place = self.state(id).place;
            if place == tried {
                let all_skipped = self.state(id).count == tried;
                return self.finish(id, if all_skipped { Skipped } else { Success });
            }
            match self.tick(children.node(place))? {
                Running => return Ok(Running),
                Failure => {
                    self.reset_all(children)?;
                    self.state(id).latched = true;
                }
                status => {
                    self.state(id).place += 1;
                    self.state(id).count += u32::from(status == Skipped);
                }
            }
        }
        Ok(if self.tick_branch(id, children.node(tried))? == Running { Running } else { Failure })
    }

    pub(super) fn catch_on_halt(&mut self, id: NodeId, children: Rows) -> Result<(), Fault> {
        if !self.state(id).latched && self.input(id, 0).to_boolean() == Some(true) {
            let tried = Rows { count: children.count - 1, ..children };
            self.reset_all(tried)?;
            self.tick(children.node(tried.count))?;
        }
        Ok(())
    }
}
