//! The shortcut through a branch that always finishes within the tick: jumps from one leaf to the next.

use core::hint::cold_path;

use super::numbers::compare;
use super::{Engine, ROOT, Ticked};
use crate::Status::Success;
use crate::program::{Comparison, Node, Step, Work};
use crate::{Entry, Host, Program, Value};

/// The first step of a tree that is all one such branch.
#[inline(always)]
pub(crate) fn first_step(program: &Program) -> Option<u32> {
    let Node { shortcut, guards, .. } = &program.nodes[ROOT.index()];
    shortcut.filter(|_| guards.is_none())
}

/// Does steps for as long as their operands are plain numbers, and returns the one that comes next.
#[inline(always)]
pub(crate) fn follow_plain_steps(steps: &[Step], entries: &mut [Entry], mut next: u32) -> u32 {
    while let Some(step) = steps.get(next as usize)
        && let Some(succeeded) = work_on_numbers(&step.work, entries)
    {
        next = if succeeded {
            step.on_success
        } else {
            // Not rare, but the hint keeps this a branch, past which the processor can run ahead.
            cold_path();
            step.on_failure
        };
    }
    next
}

/// `None` leaves the step to the evaluator.
#[inline(always)]
fn work_on_numbers(work: &Work, entries: &mut [Entry]) -> Option<bool> {
    // Two tests in turn are quicker than the jump table of a `match`.
    if let Work::Store(to, from) = *work {
        let new = entries.get(from.index())?.value.number()?;
        let entry = entries.get_mut(to.index())?;
        return matches!(entry.value, Value::Real(_)).then(|| entry.set(Value::Real(new))).map(|()| true);
    }
    let number = |slot: crate::Slot| entries.get(slot.index())?.value.number();
    if let Work::Below(a, b) = *work {
        return Some(compare(number(a)?, Comparison::Less, number(b)?));
    }
    cold_path();
    let Work::Test(a, comparison, b) = *work else { return None };
    Some(compare(number(a)?, comparison, number(b)?))
}

impl<H: Host> Engine<'_, H> {
    pub(crate) fn follow_steps(&mut self, mut next: u32) -> Ticked {
        loop {
            next = follow_plain_steps(self.program.steps, self.entries, next);
            let Some(step) = self.program.steps.get(next as usize) else {
                return Ok((next == Step::SUCCEED).into());
            };
            next = if self.leaf(step.node)? == Success { step.on_success } else { step.on_failure };
        }
    }
}
