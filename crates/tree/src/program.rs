//! A tree as flat tables in which everything refers to everything else by index.
//!
//! The tables are public only so that [`crate::Tree::to_rust`] can write them as source code.

use core::ops::Range;

use crate::{Text, Value};

/// A node of a tree. The root is 0, and the children of a node are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

/// Where an instance keeps one blackboard entry or one constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub u32);

/// A row of [`Program::expressions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExprId(pub u32);

impl NodeId {
    /// The position in tables that have a row for each node.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Slot {
    /// The position among an instance's entries.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Neighbouring rows of a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    /// The first row.
    pub first: u32,
    /// How many there are.
    pub count: u32,
}

impl Rows {
    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.first as usize..self.first as usize + self.count as usize
    }

    #[inline]
    pub(crate) fn node(self, place: u32) -> NodeId {
        NodeId(self.first + place)
    }

    #[inline]
    pub(crate) fn nodes(self) -> impl DoubleEndedIterator<Item = NodeId> {
        (self.first..self.first + self.count).map(NodeId)
    }
}

/// All that the instances of a tree share.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    /// Indexed by [`NodeId`].
    pub nodes: &'a [Node],
    /// The nodes' ports.
    pub ports: &'a [Port],
    /// The nodes' pre- and post-conditions.
    pub guards: &'a [Guards],
    /// The parts of every script.
    pub expressions: &'a [Expr],
    /// The nodes' shortcuts.
    pub steps: &'a [Step],
    /// What each [`Slot`] holds at the start.
    pub initial: &'a [Value],
    /// The IDs of the host's kinds of node.
    pub host_ids: &'a [Text],
    /// Named integers.
    pub enums: &'a [(Text, i64)],
}

/// One node.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// What it does.
    pub kind: Kind,
    /// Rows of [`Program::nodes`].
    pub children: Rows,
    /// Rows of [`Program::ports`]; for a built-in node, in the order of the catalogue.
    pub ports: Rows,
    /// A row of [`Program::guards`].
    pub guards: Option<u32>,
    /// The first of the [`Program::steps`] that give this node's result without visiting its branches.
    pub shortcut: Option<u32>,
}

/// The kinds of node, named as in XML. The host's kinds carry a row of [`Program::host_ids`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Sequence,
    Fallback,
    AsyncSequence,
    AsyncFallback,
    SequenceWithMemory,
    ReactiveSequence,
    ReactiveFallback,
    Parallel,
    ParallelAll,
    IfThenElse,
    WhileDoElse,
    Switch,
    TryCatch,
    RecoveryNode,
    PipelineSequence,
    RoundRobin,
    RateController,
    Inverter,
    ForceSuccess,
    ForceFailure,
    Repeat,
    RetryUntilSuccessful,
    KeepRunningUntilFailure,
    Timeout,
    Delay,
    RunOnce,
    Precondition(ExprId),
    /// Carries the type of its items and, for a literal queue, the slots that hold them.
    Loop(Item, Option<Rows>),
    SkipUnlessUpdated,
    WaitValueUpdate,
    SubTree,
    AlwaysSuccess,
    AlwaysFailure,
    Script(ExprId),
    ScriptCondition(ExprId),
    SetBlackboard,
    /// Carries whether the entry is the subtree's own; an entry of a parent is left alone.
    UnsetBlackboard(bool),
    Sleep,
    WasEntryUpdated,
    HostCondition(u32),
    HostAction(u32),
    HostGate(u32),
}

/// The type of a port, or of the items of a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Item {
    Boolean,
    Integer,
    Real,
    Text,
}

impl Item {
    pub(crate) fn convert(self, value: &Value) -> Option<Value> {
        match self {
            Self::Boolean => value.to_boolean().map(Value::Boolean),
            Self::Integer => value.to_integer().map(Value::Integer),
            Self::Real => value.to_real().map(Value::Real),
            Self::Text => value.text().map(|_| value.clone()),
        }
    }
}

/// An attribute of a node, bound to an entry or to a constant.
#[derive(Clone, Debug)]
pub struct Port {
    /// The attribute's name.
    pub name: Text,
    /// The attribute's value as written, unless it names an entry.
    pub literal: Option<Text>,
    /// The entry or constant.
    pub slot: Slot,
}

/// The scripts in the attributes `_failureIf` to `_onHalted`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Guards {
    pub failure_if: Option<ExprId>,
    pub success_if: Option<ExprId>,
    pub skip_if: Option<ExprId>,
    pub run_while: Option<ExprId>,
    pub on_success: Option<ExprId>,
    pub on_failure: Option<ExprId>,
    pub post: Option<ExprId>,
    pub on_halted: Option<ExprId>,
}

/// A part of a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expr {
    /// An entry or a constant.
    Read(Slot),
    /// `-a`
    Negate(ExprId),
    /// `~a`
    Complement(ExprId),
    /// `!a`
    Not(ExprId),
    /// `a + b` and the like.
    Binary(ExprId, Operator, ExprId),
    /// `a < b` and the like.
    Compare(ExprId, Comparison, ExprId),
    /// `a < b < c`, whose first part is the comparison `a < b`.
    Chain(ExprId, Comparison, ExprId),
    /// `a ? b : c`
    Choose(ExprId, ExprId, ExprId),
    /// `a := b`
    Create(Slot, ExprId),
    /// `a = b`, or with an operator `a += b` and the like.
    Assign(Slot, Option<Operator>, ExprId),
    /// `a; b`
    Then(ExprId, ExprId),
}

/// The operators between two values, comparisons aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Join,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
}

/// The comparisons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    Greater,
    AtMost,
    AtLeast,
}

/// A leaf of a branch that always finishes within the tick, and the leaf that follows it.
///
/// The composites of such a branch hold no state, so they are compiled away into these jumps.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The leaf.
    pub node: NodeId,
    /// What it does.
    pub work: Work,
    /// The next step after a success, or else [`Step::SUCCEED`] or [`Step::FAIL`].
    pub on_success: u32,
    /// The same after a failure.
    pub on_failure: u32,
}

impl Step {
    /// Ends the branch with success.
    pub const SUCCEED: u32 = u32::MAX;
    /// Ends the branch with failure.
    pub const FAIL: u32 = u32::MAX - 1;
}

/// The commonest scripts, which need no evaluator while their operands are numbers.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// `to := from`
    Store(Slot, Slot),
    /// `a < b`, or `b > a`
    Below(Slot, Slot),
    /// Any other comparison of two slots.
    Test(Slot, Comparison, Slot),
    /// Any other leaf.
    Tick,
}
