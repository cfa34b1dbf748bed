//! Ticking and halting: the rules that every node shares.
//!
//! The aim is to do what BehaviorTree.CPP does, oddities included, since that is what the robot will do.

mod controls;
mod decorators;
mod evaluate;
mod leaves;
mod navigation;
mod numbers;
mod ports;
pub(crate) mod steps;

use core::time::Duration;

use crate::Status::{Failure, Idle, Running, Skipped, Success};
use crate::program::{ExprId, Guards, Kind, Node, Rows};
use crate::{Cause, Entry, Fault, Host, NodeId, NodeState, Program, State, Status};
use evaluate::Evaluator;

const ROOT: NodeId = NodeId(0);
/// How many nodes one tick may visit before it counts as endless.
const MAX_VISITS: u32 = 1_000_000;

type Ticked = Result<Status, Fault>;

/// One call into a tree.
pub(crate) struct Engine<'a, H> {
    program: &'a Program<'a>,
    nodes: &'a mut [NodeState],
    entries: &'a mut [Entry],
    woken: &'a mut bool,
    host: &'a mut H,
    now: Duration,
    visits_left: u32,
}

impl<'a, H: Host> Engine<'a, H> {
    #[inline(always)]
    pub(crate) fn new(
        program: &'a Program,
        state: &'a mut State<impl AsMut<[NodeState]>, impl AsMut<[Entry]>>,
        host: &'a mut H,
        now: Duration,
    ) -> Self {
        let State { nodes, entries, woken } = state;
        Self {
            program,
            nodes: nodes.as_mut(),
            entries: entries.as_mut(),
            woken,
            host,
            now,
            visits_left: MAX_VISITS,
        }
    }

    pub(crate) fn tick_root(mut self, follow_wake_ups: bool) -> Ticked {
        let mut status = self.tick(ROOT)?;
        while follow_wake_ups && status == Running && core::mem::take(self.woken) {
            status = self.tick(ROOT)?;
        }
        if status.is_finished() {
            self.state(ROOT).status = Idle;
        }
        Ok(status)
    }

    /// BehaviorTree.CPP halts the root and then every node, running or not, so every `_onHalted` fires.
    pub(crate) fn halt_root(mut self) -> Result<(), Fault> {
        self.halt(ROOT)?;
        self.halt_branch(ROOT)?;
        self.state(ROOT).status = Idle;
        Ok(())
    }

    fn halt_branch(&mut self, id: NodeId) -> Result<(), Fault> {
        self.halt(id)?;
        self.node(id).children.nodes().try_for_each(|child| self.halt_branch(child))
    }

    #[inline(always)]
    fn node(&self, id: NodeId) -> &'a Node {
        &self.program.nodes[id.index()]
    }

    #[inline(always)]
    fn state(&mut self, id: NodeId) -> &mut NodeState {
        &mut self.nodes[id.index()]
    }

    fn tick(&mut self, id: NodeId) -> Ticked {
        self.visits_left = self.visits_left.checked_sub(1).ok_or(Cause::Endless.at(id))?;
        let status = match self.node(id).guards {
            None => self.act(id)?,
            Some(row) => self.act_guarded(id, &self.program.guards[row as usize])?,
        };
        if status != Skipped {
            self.state(id).status = status;
        }
        if H::TRACES {
            self.host.trace(id, status, self.entries);
        }
        Ok(status)
    }

    #[inline(never)]
    fn act_guarded(&mut self, id: NodeId, guards: &Guards) -> Ticked {
        let status = match self.preempt(id, guards)? {
            Some(status) => status,
            None => self.act(id)?,
        };
        if status.is_finished() {
            self.run(id, if status == Success { guards.on_success } else { guards.on_failure })?;
            self.run(id, guards.post)?;
        }
        Ok(status)
    }

    /// The result that a pre-condition imposes.
    fn preempt(&mut self, id: NodeId, guards: &Guards) -> Result<Option<Status>, Fault> {
        let before = self.state(id).status;
        if before == Idle {
            let verdicts =
                [(guards.failure_if, Failure), (guards.success_if, Success), (guards.skip_if, Skipped)];
            for (script, verdict) in verdicts {
                if let Some(script) = script
                    && self.holds(id, script)?
                {
                    return Ok(Some(verdict));
                }
            }
        }
        match guards.run_while {
            Some(script) if !before.is_finished() && !self.holds(id, script)? => {
                if before == Running {
                    self.halt(id)?;
                }
                Ok(Some(Skipped))
            }
            _ => Ok(None),
        }
    }

    fn act(&mut self, id: NodeId) -> Ticked {
        let node = self.node(id);
        if let Some(first) = node.shortcut.filter(|_| !H::TRACES) {
            return self.follow_steps(first);
        }
        let children = node.children;
        match node.kind {
            Kind::Sequence | Kind::AsyncSequence | Kind::SequenceWithMemory => self.in_turn(id, Success),
            Kind::Fallback | Kind::AsyncFallback => self.in_turn(id, Failure),
            Kind::ReactiveSequence => self.reactive(id, children, Success),
            Kind::ReactiveFallback => self.reactive(id, children, Failure),
            Kind::Parallel => self.parallel(id, children),
            Kind::ParallelAll => self.parallel_all(id, children),
            Kind::IfThenElse => self.if_then_else(id, children),
            Kind::WhileDoElse => self.while_do_else(id, children),
            Kind::Switch => self.switch(id, children),
            Kind::TryCatch => self.try_catch(id, children),
            Kind::RecoveryNode => self.recovery(id, children),
            Kind::PipelineSequence => self.pipeline(id, children),
            Kind::RoundRobin => self.round_robin(id, children),
            _ if children.count == 0 => self.leaf(id),
            _ => self.decorator(id, children.node(0)),
        }
    }

    /// Marks a node as running before it ticks its children. It stays so if it then returns `Skipped`.
    #[inline]
    fn begin(&mut self, id: NodeId) -> Status {
        core::mem::replace(&mut self.state(id).status, Running)
    }

    /// Hands control back so that reactive parents can look again, and asks for another pass.
    fn give_way(&mut self) -> Ticked {
        *self.woken = true;
        Ok(Running)
    }

    /// Halts a node if it is running, and makes it idle.
    #[inline]
    fn reset(&mut self, id: NodeId) -> Result<(), Fault> {
        if self.state(id).status == Running {
            self.halt(id)?;
        }
        self.state(id).status = Idle;
        Ok(())
    }

    fn reset_all(&mut self, children: Rows) -> Result<(), Fault> {
        children.nodes().try_for_each(|child| self.reset(child))
    }

    /// Makes a node and its children start afresh next time, and passes `status` on.
    fn finish(&mut self, id: NodeId, status: Status) -> Ticked {
        for child in self.node(id).children.nodes() {
            self.reset(child)?;
            self.state(child).counted = false;
        }
        let state = self.state(id);
        (state.place, state.count, state.latched) = (0, 0, false);
        Ok(status)
    }

    fn halt(&mut self, id: NodeId) -> Result<(), Fault> {
        let node = self.node(id);
        let was_running = self.state(id).status == Running;
        let mut status = Idle;
        match node.kind {
            Kind::HostAction(kind) if was_running => self.halt_host(id, kind)?,
            Kind::SequenceWithMemory | Kind::RunOnce | Kind::Precondition(_) | Kind::Loop(..) => {
                self.reset_all(node.children)?
            }
            Kind::WasEntryUpdated => {}
            // These two leave their child running, and keep their own status.
            Kind::SkipUnlessUpdated | Kind::WaitValueUpdate => {
                self.state(id).latched = false;
                status = self.state(id).status;
            }
            kind => {
                if kind == Kind::TryCatch && was_running {
                    self.catch_on_halt(id, node.children)?;
                }
                self.finish(id, Idle)?;
            }
        }
        self.state(id).status = status;
        if H::TRACES && was_running {
            self.host.trace(id, Idle, self.entries);
        }
        self.run(id, node.guards.and_then(|row| self.program.guards[row as usize].on_halted))
    }

    fn evaluator(&mut self) -> Evaluator<'_> {
        Evaluator { program: self.program, entries: self.entries }
    }

    fn run(&mut self, id: NodeId, script: Option<ExprId>) -> Result<(), Fault> {
        script.map_or(Ok(()), |script| self.evaluator().run(script).map_err(|cause| cause.at(id)))
    }

    fn holds(&mut self, id: NodeId, script: ExprId) -> Result<bool, Fault> {
        if let Some(number) = numbers::compute(self.program.expressions, self.entries, script) {
            return Ok(number != 0.0);
        }
        let value = self.evaluator().value(script).map_err(|cause| cause.at(id))?;
        value.to_boolean().ok_or(Cause::NotACondition.at(id))
    }
}
