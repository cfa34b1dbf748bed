//! Writes a tree as Rust source, so that firmware can hold it in flash without an XML reader.

use std::fmt::Debug;

use crate::program::{Expr, Kind, Operator};
use crate::{LoadError, NodeId, Slot, Tree, Value};

impl Tree {
    /// The source of a module for a `no_std` program, usually written by a build script.
    ///
    /// It holds `PROGRAM`, the type `Instance`, and three modules of constants with names in upper case:
    /// `key` (slots of the root blackboard), `number` (the slot of the one number in each named node) and
    /// `kind` (values of [`crate::Leaf::kind`]). A tree that plainly needs an allocator is refused.
    pub fn to_rust(&self) -> Result<String, LoadError> {
        self.refuse_allocation()?;
        let slot = |slot: Slot| ("retrim_tree::Slot", format!("retrim_tree::{slot:?}"));
        let keys = constants(self.keys().map(|(name, key)| (name, slot(key))));
        let numbers = constants(self.nodes().filter_map(|node| match self.numbers(node) {
            &[only] => Some((self.info(node).name.as_deref()?, slot(only))),
            _ => None,
        }));
        let kinds =
            constants(self.host_ids.iter().enumerate().map(|(n, id)| (&**id, ("usize", n.to_string()))));
        let values = self.initial.iter().map(|value| match value {
            Value::Real(real) => format!("Value::Real(f64::from_bits({:#x}))", real.to_bits()),
            value => format!("Value::{value:?}"),
        });
        Ok(format!(
            "pub type Instance = retrim_tree::FixedInstance<{node_count}, {slot_count}>;
pub static PROGRAM: retrim_tree::Program = {{
    #[allow(unused_imports)]
    use retrim_tree::program::{{Comparison::*, Expr::*, Kind::*, Operator::*, Work::*, *}};
    #[allow(unused_imports)]
    use retrim_tree::{{Text, Value}};
    Program {{
        nodes: &[{nodes}],
        ports: &[{ports}],
        guards: &[{guards}],
        expressions: &[{expressions}],
        steps: &[{steps}],
        initial: &[{initial}],
        host_ids: &[{host_ids}],
        enums: &[{enums}],
    }}
}};
#[allow(dead_code)]\npub mod key {{\n{keys}}}
#[allow(dead_code)]\npub mod number {{\n{numbers}}}
#[allow(dead_code)]\npub mod kind {{\n{kinds}}}\n",
            node_count = self.nodes.len(),
            slot_count = self.initial.len(),
            nodes = rows(&self.nodes).replace("Loop(", "Loop(Item::"),
            ports = rows(&self.ports),
            guards = rows(&self.guards),
            expressions = rows(&self.expressions),
            steps = rows(&self.steps),
            initial = values.collect::<Vec<_>>().join(", "),
            host_ids = rows(&self.host_ids),
            enums = rows(&self.enums),
        ))
    }

    fn refuse_allocation(&self) -> Result<(), LoadError> {
        let refuse = |node: NodeId, what: &str| {
            Err(self.info(node).place.error(format!("{what} needs an allocator, so it cannot run on board")))
        };
        if let Some(node) =
            self.nodes().find(|node| matches!(self.nodes[node.index()].kind, Kind::Loop(_, None)))
        {
            return refuse(node, "a queue on the blackboard");
        }
        let is_text = |id: crate::program::ExprId| matches!(self.expressions[id.0 as usize], Expr::Read(slot) if self.initial(slot).text().is_some());
        let joins = self.expressions.iter().any(|&expression| match expression {
            Expr::Binary(a, Operator::Add, b) => is_text(a) || is_text(b),
            Expr::Assign(_, Some(Operator::Add), b) => is_text(b),
            _ => matches!(expression, Expr::Binary(_, Operator::Join, _)),
        });
        if joins { refuse(NodeId(0), "joining strings in this tree's scripts") } else { Ok(()) }
    }
}

/// The tables' `Debug` output is valid Rust once their variants are in scope.
fn rows(table: &[impl Debug]) -> String {
    table.iter().map(|row| format!("\n            {row:?},")).collect()
}

/// One constant for each name; of names that differ only in case or punctuation, the first is kept.
fn constants<'a>(items: impl Iterator<Item = (&'a str, (&'static str, String))>) -> String {
    let mut seen = std::collections::HashSet::new();
    let mut source = String::new();
    for (name, (type_name, value)) in items {
        let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase();
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            name.insert(0, 'N');
        }
        if seen.insert(name.clone()) {
            source += &format!("    pub const {name}: {type_name} = {value};\n");
        }
    }
    source
}
