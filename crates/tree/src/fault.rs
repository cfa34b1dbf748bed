//! What can go wrong in a tick: the cases in which BehaviorTree.CPP throws.

use crate::{NodeId, Slot};

/// A tick that could not finish. The instance should be reset before it is ticked again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("node {}: {cause}", node.0)]
pub struct Fault {
    /// Where.
    pub node: NodeId,
    /// Why.
    pub cause: Cause,
}

/// The cause of a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Cause {
    #[error("the entry has no value; set it first, or create it with `:=`")]
    Unset(Slot),
    #[error("the entry keeps the type of its first value; write `1.0`, not `1`, to make it real")]
    TypeChange(Slot),
    #[error("the value does not suit the port that reads it")]
    BadPort(Slot),
    #[error("an operator was given a value of a type that it does not take")]
    BadOperand,
    #[error("the script's value is neither true nor false")]
    NotACondition,
    #[error("a joined string is longer than 65,536 bytes")]
    LongText,
    #[error("its count is larger than the number of its children")]
    Threshold,
    #[error("its condition was skipped, so neither branch applies")]
    SkippedCondition,
    #[error("it returned a status that its kind may not; only actions and gates can be running")]
    BadStatus,
    #[error("the tick does not end; an endless loop needs a child that can be running")]
    Endless,
    #[error("its own code failed")]
    Host,
}

impl Cause {
    /// The entry or constant concerned.
    pub fn slot(self) -> Option<Slot> {
        match self {
            Self::Unset(slot) | Self::TypeChange(slot) | Self::BadPort(slot) => Some(slot),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn at(self, node: NodeId) -> Fault {
        Fault { node, cause: self }
    }
}
