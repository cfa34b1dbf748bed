//! The part of the script language that only reads numbers. It is most of what trees compute, and needs
//! neither copies of values nor errors: on meeting anything else it gives `None`, and the evaluator takes over.

use core::cmp::Ordering;

use crate::Entry;
use crate::program::{Comparison, Expr, ExprId, Operator};

/// The value of an expression of numbers that changes nothing.
#[inline(always)]
pub(super) fn compute(expressions: &[Expr], entries: &[Entry], id: ExprId) -> Option<f64> {
    match &expressions[id.0 as usize] {
        Expr::Read(slot) => entries[slot.index()].value.number(),
        compound => compute_compound(expressions, entries, compound),
    }
}

fn compute_compound(expressions: &[Expr], entries: &[Entry], expression: &Expr) -> Option<f64> {
    match *expression {
        Expr::Negate(a) => Some(-compute(expressions, entries, a)?),
        Expr::Not(a) => Some(truth(compute(expressions, entries, a)? == 0.0)),
        Expr::Binary(a, operator, b) => {
            arithmetic(compute(expressions, entries, a)?, operator, compute(expressions, entries, b)?)
        }
        Expr::Compare(a, comparison, b) => {
            let (a, b) = (compute(expressions, entries, a)?, compute(expressions, entries, b)?);
            Some(truth(compare(a, comparison, b)))
        }
        _ => None,
    }
}

/// `None` for the operators on bits and strings.
#[inline(always)]
pub(super) fn arithmetic(a: f64, operator: Operator, b: f64) -> Option<f64> {
    match operator {
        Operator::Add => Some(a + b),
        Operator::Subtract => Some(a - b),
        Operator::Multiply => Some(a * b),
        Operator::Divide => Some(a / b),
        Operator::And => Some(truth(a != 0.0 && b != 0.0)),
        Operator::Or => Some(truth(a != 0.0 || b != 0.0)),
        Operator::Join | Operator::BitAnd | Operator::BitOr | Operator::BitXor => None,
    }
}

#[inline(always)]
pub(super) fn truth(holds: bool) -> f64 {
    u8::from(holds).into()
}

#[inline(always)]
pub(super) fn nearly_equal(a: f64, b: f64) -> bool {
    (a - b).abs() <= f64::from(f32::EPSILON)
}

/// As in BehaviorTree.CPP, an ordering holds unless its opposite does, so NaN passes all four.
#[inline(always)]
pub(super) fn compare(a: f64, comparison: Comparison, b: f64) -> bool {
    let order = a.partial_cmp(&b);
    match comparison {
        Comparison::Equal => nearly_equal(a, b),
        Comparison::NotEqual => !nearly_equal(a, b),
        Comparison::Less => a < b || order.is_none(),
        Comparison::Greater => a > b || order.is_none(),
        Comparison::AtMost => order != Some(Ordering::Greater),
        Comparison::AtLeast => order != Some(Ordering::Less),
    }
}
