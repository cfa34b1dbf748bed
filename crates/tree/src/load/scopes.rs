//! Blackboards, resolved while loading: every key of every subtree becomes one slot.

use std::collections::HashMap;

use crate::program::{Expr, ExprId};
use crate::script::Tables;
use crate::{Slot, Tree, Value};

/// The blackboard of one use of a tree.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) own: HashMap<String, Slot>,
    /// Its keys that are other names for keys of the parent.
    pub(super) remapped: HashMap<String, String>,
    /// All its other keys are the parent's too, unless they start with `_`.
    pub(super) shares: bool,
}

/// A tree under construction, at one node.
pub(super) struct Scopes {
    pub(super) tree: Tree,
    /// The blackboards from the root's to that of the current node.
    pub(super) stack: Vec<Scope>,
    /// The numbers written in the current node so far.
    pub(super) numbers: Vec<Slot>,
}

impl Scopes {
    /// A new slot that no key leads to.
    pub(super) fn add_slot(&mut self, value: Value) -> Slot {
        self.tree.initial.push(value);
        self.tree.slot_keys.push(None);
        Slot(self.tree.initial.len() as u32 - 1)
    }

    /// The entry that a key stands for here.
    pub(super) fn entry(&mut self, key: &str) -> Slot {
        let (level, key) = self.owner(key);
        if let Some(&slot) = self.stack[level].own.get(&key) {
            return slot;
        }
        let slot = self.add_slot(Value::Absent);
        self.tree.slot_keys[slot.index()] = Some(key.clone());
        self.stack[level].own.insert(key, slot);
        slot
    }

    /// The entry that a port names, which exists from the start.
    pub(super) fn declared_entry(&mut self, key: &str) -> Slot {
        let slot = self.entry(key);
        if !self.tree.initial(slot).is_set() {
            self.tree.set_initial(slot, Value::Empty);
        }
        slot
    }

    /// Whether a key belongs to the current blackboard, and not to a parent.
    pub(super) fn is_own(&self, key: &str) -> bool {
        self.owner(key).0 + 1 == self.stack.len() && !key.starts_with('@')
    }

    /// The blackboard that holds a key, and its name there.
    fn owner<'a>(&'a self, mut key: &'a str) -> (usize, String) {
        for (level, scope) in self.stack.iter().enumerate().rev() {
            if let Some(rooted) = key.strip_prefix('@') {
                return (0, rooted.into());
            }
            match scope.remapped.get(key) {
                _ if scope.own.contains_key(key) => return (level, key.into()),
                Some(outer) => key = outer,
                None if scope.shares && !key.starts_with('_') => {}
                None => return (level, key.into()),
            }
        }
        (0, key.into())
    }

    fn enum_value(&self, name: &str) -> Option<i64> {
        self.tree.enums.iter().find(|(known, _)| &**known == name).map(|&(_, value)| value)
    }
}

impl Tables for Scopes {
    fn name(&mut self, name: &str) -> Slot {
        match self.enum_value(name) {
            Some(value) => self.add_slot(Value::Real(value as f64)),
            None => self.entry(name),
        }
    }

    fn is_enum(&self, name: &str) -> bool {
        self.enum_value(name).is_some()
    }

    fn literal(&mut self, value: Value) -> Slot {
        let is_number = matches!(value, Value::Integer(_) | Value::Real(_));
        let slot = self.add_slot(value);
        self.numbers.extend(is_number.then_some(slot));
        slot
    }

    fn push(&mut self, expression: Expr) -> ExprId {
        self.tree.expressions.push(expression);
        ExprId(self.tree.expressions.len() as u32 - 1)
    }
}

/// The key in a port's `{key}`; `{=}` and `=` stand for the port's own name.
pub(super) fn pointer<'a>(port: &'a str, written: &'a str) -> Option<&'a str> {
    match written.trim_matches(' ') {
        "{=}" | "=" => Some(port),
        trimmed => trimmed.strip_prefix('{')?.strip_suffix('}').filter(|key| !key.is_empty()),
    }
}

/// A literal of no declared type: a number if it is spelled as one, and else a string.
pub(super) fn by_spelling(written: &str) -> Value {
    let real =
        written.parse().ok().filter(|real: &f64| real.is_finite() && written.contains(['.', 'e', 'E']));
    let number = written.parse().ok().map(Value::Integer).or(real.map(Value::Real));
    number.filter(|_| !written.starts_with('+')).unwrap_or_else(|| written.into())
}
