//! What changes while a tree runs.

use core::time::Duration;

use crate::engine::{Engine, steps};
use crate::program::Step;
use crate::{Fault, Host, Program, Slot, Value};

/// The state of a node, or what it returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Status {
    /// Not started, or reset. Never the result of a tick.
    #[default]
    Idle,
    /// To be ticked again.
    Running,
    /// Finished well.
    Success,
    /// Finished badly.
    Failure,
    /// Left out, usually by a pre-condition.
    Skipped,
}

impl Status {
    /// Whether it is a success or a failure.
    #[inline]
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Success | Self::Failure)
    }

    /// The status of this name in XML, such as `SUCCESS`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "RUNNING" => Some(Self::Running),
            "SUCCESS" => Some(Self::Success),
            "FAILURE" => Some(Self::Failure),
            "SKIPPED" => Some(Self::Skipped),
            _ => None,
        }
    }
}

impl From<bool> for Status {
    #[inline]
    fn from(succeeded: bool) -> Self {
        if succeeded { Self::Success } else { Self::Failure }
    }
}

/// A blackboard entry or a constant.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// What it holds.
    pub value: Value,
    /// How often it has been written, wrapping around.
    pub writes: u32,
}

impl Entry {
    /// Replaces the value, whatever its type was.
    #[inline(always)]
    pub fn set(&mut self, value: Value) {
        if let (Value::Real(old), &Value::Real(new)) = (&mut self.value, &value) {
            *old = new;
            // A real owns nothing, but dropping it would still go through a jump table.
            core::mem::forget(value);
        } else {
            self.value = value;
        }
        self.writes = self.writes.wrapping_add(1);
    }
}

/// What one node remembers between ticks.
#[derive(Clone, Copy, Debug, Default)]
pub struct NodeState {
    pub(crate) status: Status,
    /// Its parallel parent has counted its result.
    pub(crate) counted: bool,
    /// The node has passed its own first phase: a timer runs, a condition held, a child finished.
    pub(crate) latched: bool,
    /// The child that it has reached; for a parallel node, the successes.
    pub(crate) place: u32,
    /// Skips, failures or repeats so far; the items left in a loop; or the writes seen of a watched entry.
    pub(crate) count: u32,
    /// When its timer ends, in microseconds.
    pub(crate) deadline: u64,
}

/// One run of a tree, held in the collections `N` and `E`.
///
/// It must be used only with the program that it was made for.
#[derive(Clone, Debug)]
pub struct State<N, E> {
    pub(crate) nodes: N,
    pub(crate) entries: E,
    /// A node has asked for another pass at once.
    pub(crate) woken: bool,
}

/// An instance that needs no allocator.
pub type FixedInstance<const NODES: usize, const SLOTS: usize> = State<[NodeState; NODES], [Entry; SLOTS]>;

impl<const NODES: usize, const SLOTS: usize> FixedInstance<NODES, SLOTS> {
    /// A fresh instance of a program with this many nodes and slots.
    pub fn new(program: &Program) -> Self {
        let entries = core::array::from_fn(|_| Entry::default());
        let mut state = Self { nodes: [NodeState::default(); NODES], entries, woken: false };
        state.reset(program);
        state
    }
}

impl<N: AsMut<[NodeState]>, E: AsRef<[Entry]> + AsMut<[Entry]>> State<N, E> {
    /// Goes back to the start without halting anything. Patched constants go back too.
    pub fn reset(&mut self, program: &Program) {
        self.nodes.as_mut().fill(NodeState::default());
        for (entry, value) in self.entries.as_mut().iter_mut().zip(program.initial) {
            *entry = Entry { value: value.clone(), writes: value.is_set().into() };
        }
        self.woken = false;
    }

    /// The value of an entry or a constant.
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> &Value {
        &self.entries.as_ref()[slot.index()].value
    }

    /// Writes an entry, or patches a constant for this instance alone.
    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: impl Into<Value>) {
        self.entries.as_mut()[slot.index()].set(value.into());
    }

    /// Ticks the root, and again for as long as a node asks for it: `tickOnce` in BehaviorTree.CPP.
    #[inline(always)]
    pub fn tick<H: Host>(&mut self, program: &Program, host: &mut H, now: Duration) -> Result<Status, Fault> {
        // A tree of plain comparisons and stores is done before an engine is even set up.
        let Some(first) = steps::first_step(program).filter(|_| !H::TRACES) else {
            return Engine::new(program, self, host, now).tick_root(true);
        };
        match steps::follow_plain_steps(program.steps, self.entries.as_mut(), first) {
            end @ Step::FAIL.. => Ok((end == Step::SUCCEED).into()),
            next => Engine::new(program, self, host, now).follow_steps(next),
        }
    }

    /// Ticks the root one time: `tickExactlyOnce` in BehaviorTree.CPP.
    pub fn tick_exactly_once(
        &mut self,
        program: &Program,
        host: &mut impl Host,
        now: Duration,
    ) -> Result<Status, Fault> {
        Engine::new(program, self, host, now).tick_root(false)
    }

    /// Halts every node: `haltTree` in BehaviorTree.CPP. The blackboard stays.
    pub fn halt(&mut self, program: &Program, host: &mut impl Host, now: Duration) -> Result<(), Fault> {
        Engine::new(program, self, host, now).halt_root()
    }
}
