//! Runs scripts. Arithmetic is in doubles, and `&&` and `||` always evaluate both sides.

use super::numbers::{arithmetic, compare, compute, truth};
use crate::program::{Expr, ExprId, Operator};
use crate::{Cause, Entry, Program, Slot, Value};

pub(super) struct Evaluator<'a> {
    pub(super) program: &'a Program<'a>,
    pub(super) entries: &'a mut [Entry],
}

impl Evaluator<'_> {
    pub(super) fn value(&mut self, mut id: ExprId) -> Result<Value, Cause> {
        loop {
            return match self.program.expressions[id.0 as usize] {
                Expr::Read(slot) => self.read(slot),
                _ if let Some(number) = compute(self.program.expressions, self.entries, id) => {
                    Ok(number.into())
                }
                Expr::Negate(a) => Ok(Value::Real(-self.number(a)?)),
                Expr::Complement(a) => Ok(Value::Real(!(self.number(a)? as i64) as f64)),
                Expr::Not(a) => Ok(truth(self.number(a)? == 0.0).into()),
                Expr::Binary(a, operator, b) => combine(&self.value(a)?, operator, &self.value(b)?),
                Expr::Compare(..) | Expr::Chain(..) => Ok(truth(self.link(id)?.is_some()).into()),
                Expr::Choose(condition, yes, no) => {
                    let condition = self.value(condition)?;
                    let by_text = condition.text().map(|text| !text.is_empty());
                    let holds = by_text.or(condition.to_boolean()).ok_or(Cause::BadOperand)?;
                    self.value(if holds { yes } else { no })
                }
                Expr::Create(slot, new) => self.value(new).and_then(|new| self.store(slot, new)),
                Expr::Assign(slot, ..) if matches!(self.entries[slot.index()].value, Value::Absent) => {
                    Err(Cause::Unset(slot))
                }
                Expr::Assign(slot, operator, new) => {
                    let mut new = self.value(new)?;
                    if let Some(operator) = operator {
                        new = combine(&self.read(slot)?, operator, &new)?;
                    }
                    self.store(slot, new)
                }
                Expr::Then(first, rest) => {
                    self.value(first)?;
                    id = rest;
                    continue;
                }
            };
        }
    }

    /// Runs a script for its effects. Writing a computed number to a real entry copies no value.
    pub(super) fn run(&mut self, mut id: ExprId) -> Result<(), Cause> {
        while let Expr::Then(first, rest) = self.program.expressions[id.0 as usize] {
            self.run_statement(first)?;
            id = rest;
        }
        self.run_statement(id)
    }

    #[inline(always)]
    fn run_statement(&mut self, id: ExprId) -> Result<(), Cause> {
        self.write_number(id).map_or_else(|| self.value(id).map(drop), Ok)
    }

    fn write_number(&mut self, id: ExprId) -> Option<()> {
        let (slot, operator, new) = match self.program.expressions[id.0 as usize] {
            Expr::Create(slot, new) => (slot, None, new),
            Expr::Assign(slot, operator, new) => (slot, operator, new),
            _ => return None,
        };
        let Value::Real(old) = self.entries[slot.index()].value else { return None };
        let new = compute(self.program.expressions, self.entries, new)?;
        let new = operator.map_or(Some(new), |operator| arithmetic(old, operator, new))?;
        self.entries[slot.index()].set(new.into());
        Some(())
    }

    fn read(&self, slot: Slot) -> Result<Value, Cause> {
        let value = &self.entries[slot.index()].value;
        if value.is_set() { Ok(value.clone()) } else { Err(Cause::Unset(slot)) }
    }

    fn number(&mut self, id: ExprId) -> Result<f64, Cause> {
        self.value(id)?.number().ok_or(Cause::BadOperand)
    }

    /// The last operand of a chain of comparisons, if they all hold.
    fn link(&mut self, id: ExprId) -> Result<Option<Value>, Cause> {
        let (left, comparison, right) = match self.program.expressions[id.0 as usize] {
            Expr::Chain(earlier, comparison, right) => (self.link(earlier)?, comparison, right),
            Expr::Compare(left, comparison, right) => (Some(self.value(left)?), comparison, right),
            _ => return Err(Cause::BadOperand),
        };
        let Some(left) = left else { return Ok(None) };
        let right = self.value(right)?;
        let holds = match (left.text(), right.text()) {
            (Some(a), Some(b)) => compare(f64::from(a.cmp(b) as i8), comparison, 0.0),
            _ => {
                let (a, b) =
                    self.lenient_number(&left).zip(self.lenient_number(&right)).ok_or(Cause::BadOperand)?;
                compare(a, comparison, b)
            }
        };
        Ok(holds.then_some(right))
    }

    fn lenient_number(&self, value: &Value) -> Option<f64> {
        let Some(text) = value.text() else { return value.number() };
        let by_word = text.parse().ok().map(|truth: bool| f64::from(u8::from(truth)));
        by_word.or_else(|| spelled_number(self.program, text)).or_else(|| value.to_real())
    }

    /// Writes an entry, which keeps the type that it has, and returns what it then holds.
    pub(super) fn store(&mut self, slot: Slot, new: Value) -> Result<Value, Cause> {
        let whole = || new.to_integer().filter(|_| new.text().is_none());
        let whole = || whole().or_else(|| Value::Real(self.lenient_number(&new)?).to_integer());
        let converted = match &self.entries[slot.index()].value {
            Value::Real(_) => self.lenient_number(&new).map(Value::Real),
            Value::Integer(_) => whole().map(Value::Integer),
            Value::Boolean(_) => whole().map(|n| if n == 0 || n == 1 { (n == 1).into() } else { n.into() }),
            old if old.is_set() && core::mem::discriminant(old) != core::mem::discriminant(&new) => None,
            _ => Some(new),
        };
        let converted = converted.ok_or(Cause::TypeChange(slot))?;
        self.entries[slot.index()].set(converted.clone());
        Ok(converted)
    }
}

/// The number that a whole string spells, or names as an enum value.
pub(super) fn spelled_number(program: &Program, text: &str) -> Option<f64> {
    let named = program.enums.iter().find(|(name, _)| &**name == text).map(|&(_, value)| value as f64);
    named.or_else(|| text.parse().ok().filter(|number: &f64| number.is_finite()))
}

fn combine(left: &Value, operator: Operator, right: &Value) -> Result<Value, Cause> {
    let Some((a, b)) = left.number().zip(right.number()) else {
        let texts = usize::from(left.text().is_some()) + usize::from(right.text().is_some());
        return match (operator, texts) {
            (Operator::Add, 2) | (Operator::Join, 1 | 2) => join(left, right),
            _ => Err(Cause::BadOperand),
        };
    };
    let bits = |apply: fn(i64, i64) -> i64| Some(apply(left.to_integer()?, right.to_integer()?) as f64);
    let result = match operator {
        Operator::BitAnd => bits(|a, b| a & b),
        Operator::BitOr => bits(|a, b| a | b),
        Operator::BitXor => bits(|a, b| a ^ b),
        _ => arithmetic(a, operator, b),
    };
    result.map(Value::Real).ok_or(Cause::BadOperand)
}

#[cfg(feature = "std")]
fn join(left: &Value, right: &Value) -> Result<Value, Cause> {
    let spell = |value: &Value| match value {
        Value::Text(text) => Ok(text.to_string()),
        Value::Real(real) => Ok(format!("{real:.6}")),
        _ => value.to_integer().map(|whole| whole.to_string()).ok_or(Cause::BadOperand),
    };
    let joined = spell(left)? + &spell(right)?;
    if joined.len() > 1 << 16 { Err(Cause::LongText) } else { Ok(joined.as_str().into()) }
}

/// Without an allocator there is nowhere to put a new string.
#[cfg(not(feature = "std"))]
fn join(_: &Value, _: &Value) -> Result<Value, Cause> {
    Err(Cause::BadOperand)
}
