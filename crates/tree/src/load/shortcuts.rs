//! Compiles the branches that always finish within a tick into jumps between their leaves.

use crate::program::{Comparison, Expr, ExprId, Kind, Step, Work};
use crate::{NodeId, Tree};

/// Gives a shortcut to each largest branch that can have one.
pub(super) fn add(tree: &mut Tree) {
    // Children come after their parents, so one pass backwards settles every node.
    let mut instant = vec![false; tree.nodes.len()];
    for (index, node) in tree.nodes.iter().enumerate().rev() {
        let plain = |child: NodeId| instant[child.index()] && tree.nodes[child.index()].guards.is_none();
        instant[index] = is_instant(node.kind) && node.children.nodes().all(plain);
    }
    let mut waiting = vec![NodeId(0)];
    while let Some(id) = waiting.pop() {
        if instant[id.index()] {
            tree.nodes[id.index()].shortcut = Some(link(tree, id, Step::SUCCEED, Step::FAIL));
        } else {
            waiting.extend(tree.nodes[id.index()].children.nodes());
        }
    }
}

/// Whether a node of this kind succeeds or fails at once, provided that its children do.
fn is_instant(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Sequence | Fallback | ReactiveSequence | ReactiveFallback | IfThenElse | WhileDoElse)
        || matches!(kind, Inverter | ForceSuccess | ForceFailure | SubTree | AlwaysSuccess | AlwaysFailure)
        || matches!(kind, Script(_) | ScriptCondition(_) | SetBlackboard | UnsetBlackboard(_))
        || matches!(kind, WasEntryUpdated | HostCondition(_))
}

/// Adds the steps of a branch, given where each result leads, and returns its first step.
fn link(tree: &mut Tree, node: NodeId, on_success: u32, on_failure: u32) -> u32 {
    let (kind, children) = (tree.nodes[node.index()].kind, tree.nodes[node.index()].children);
    let (first, backwards) = (children.node(0), children.nodes().rev());
    match kind {
        Kind::Sequence | Kind::ReactiveSequence | Kind::SubTree => {
            backwards.fold(on_success, |next, child| link(tree, child, next, on_failure))
        }
        Kind::Fallback | Kind::ReactiveFallback => {
            backwards.fold(on_failure, |next, child| link(tree, child, on_success, next))
        }
        Kind::IfThenElse | Kind::WhileDoElse => {
            let then = link(tree, children.node(1), on_success, on_failure);
            let otherwise =
                children.nodes().nth(2).map_or(on_failure, |last| link(tree, last, on_success, on_failure));
            link(tree, first, then, otherwise)
        }
        Kind::Inverter => link(tree, first, on_failure, on_success),
        Kind::ForceSuccess => link(tree, first, on_success, on_success),
        Kind::ForceFailure => link(tree, first, on_failure, on_failure),
        Kind::AlwaysSuccess => on_success,
        Kind::AlwaysFailure => on_failure,
        _ => {
            let work = plain_work(tree, kind).unwrap_or(Work::Tick);
            tree.steps.push(Step { node, work, on_success, on_failure });
            tree.steps.len() as u32 - 1
        }
    }
}

fn plain_work(tree: &Tree, kind: Kind) -> Option<Work> {
    let expression = |id: ExprId| tree.expressions[id.0 as usize];
    let slot = |id| if let Expr::Read(slot) = expression(id) { Some(slot) } else { None };
    match kind {
        Kind::Script(code) => match expression(code) {
            Expr::Create(to, from) | Expr::Assign(to, None, from) => Some(Work::Store(to, slot(from)?)),
            _ => None,
        },
        Kind::ScriptCondition(code) => match expression(code) {
            Expr::Compare(a, Comparison::Less, b) | Expr::Compare(b, Comparison::Greater, a) => {
                Some(Work::Below(slot(a)?, slot(b)?))
            }
            Expr::Compare(a, comparison, b) => Some(Work::Test(slot(a)?, comparison, slot(b)?)),
            _ => None,
        },
        _ => None,
    }
}
