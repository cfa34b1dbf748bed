//! Which of a ROS 2 parameter file's values a node really gets.
//!
//! `rcl` gathers the blocks of one node name into one list. A key right under `ros__parameters` reuses the first
//! entry of its name there, and a nested key always makes a new one. A node then applies every list whose name
//! matches its own, in the order in which the names first appear, and each list's entries in their order.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{Content, Node};
use crate::findings::Findings;
use crate::{MAX_ADDRESS, Value};

const PARAMETERS: &str = "ros__parameters";
/// Only so many wildcard names are matched against the others, which keeps the work linear.
const MAX_WILDCARDS: usize = 32;

/// One value for one node name.
#[derive(Clone, Copy)]
struct Setting {
    /// Its name's index in `Settings::nodes`.
    node: usize,
    /// Whether its key stands in a map below `ros__parameters`.
    is_nested: bool,
    /// Where the key starts that made its entry in the list.
    entry: usize,
    /// Of two types in one entry, the client libraries take the lower.
    type_order: u8,
    /// Where its key starts.
    start: usize,
}

#[derive(Default)]
struct Settings {
    /// The names of nodes, in the order of their first appearance, each with a leading `/`.
    nodes: Vec<String>,
    node_by_spelling: HashMap<String, usize>,
    by_parameter: HashMap<String, Vec<Setting>>,
}

pub(super) fn is_parameter_file(text: &str) -> bool {
    let names_key = |line: &str| line.split('#').next().is_some_and(|code| code.contains(PARAMETERS));
    text.contains(PARAMETERS) && text.lines().any(names_key)
}

/// Where each key starts whose value no node gets, and where the key starts that overrides it.
pub(super) fn overridden(documents: &[Node], found: &mut Findings) -> HashMap<usize, usize> {
    let mut settings = Settings::default();
    documents.iter().for_each(|document| settings.gather_nodes(document, ""));
    let nodes = &settings.nodes;
    let is_wildcard = |node: &usize| nodes[*node].contains('*');
    let wildcards: Vec<usize> = (0..nodes.len()).filter(is_wildcard).take(MAX_WILDCARDS).collect();
    let names: HashSet<&String> = nodes.iter().filter(|name| !name.contains('*')).collect();
    let named_nodes = |wildcard: usize| names.iter().filter(|name| matches(&nodes[wildcard], name)).count();
    let reach: HashMap<usize, usize> = wildcards.iter().map(|&node| (node, named_nodes(node))).collect();
    let (mut overridden, mut partly) = (HashMap::default(), Vec::new());
    for (parameter, all) in settings.by_parameter.iter_mut().filter(|(_, all)| all.len() > 1) {
        all.sort_by_key(|setting| setting.node);
        for list in all.chunk_by_mut(|a, b| a.node == b.node) {
            let first = list[0].start;
            list.iter_mut().filter(|setting| !setting.is_nested).for_each(|setting| setting.entry = first);
        }
        // The strongest comes first.
        all.sort_by_key(|own| (Reverse((own.node, own.entry)), own.type_order, Reverse(own.start)));
        let (mut by_name, mut live_wildcards) = (HashMap::<&str, usize>::default(), Vec::<Setting>::new());
        for setting in all.iter() {
            let name = &nodes[setting.node];
            let wider = || live_wildcards.iter().find(|wider| matches(&nodes[wider.node], name));
            let mut winner = by_name.get(name.as_str()).copied().or_else(|| Some(wider()?.start));
            if let (None, Some(&reach)) = (winner, reach.get(&setting.node)) {
                let own = by_name.iter().filter(|(other, _)| matches(name, other));
                let (count, first) = (
                    own.clone().filter(|(other, _)| !other.contains('*')).count(),
                    own.map(|(_, &start)| start).min(),
                );
                // A wildcard's value is dead once every node that the file names has its own.
                winner = first.filter(|_| count == reach && reach > 0);
                partly.extend(
                    first.filter(|_| winner.is_none()).map(|first| (setting.start, first, parameter.clone())),
                );
                live_wildcards.push(*setting);
            }
            match winner {
                Some(winner) => _ = overridden.insert(setting.start, winner),
                None => _ = by_name.insert(name, setting.start),
            }
        }
    }
    partly.sort();
    for (start, winner, parameter) in partly {
        let message = format!(
            "this `{parameter}` does not reach the node that has its own on line {}",
            found.line(winner)
        );
        found.warn(found.line(start), message);
    }
    overridden
}

impl Settings {
    /// Keys above `ros__parameters` are namespaces and names of nodes.
    fn gather_nodes(&mut self, node: &Node, name: &str) {
        let Content::Map(entries) = &node.content else { return };
        for (key, start, value) in entries.iter().filter(|_| name.len() <= MAX_ADDRESS) {
            let inner = if name.is_empty() {
                key.to_string()
            } else {
                format!("{}/{key}", name.trim_end_matches('/'))
            };
            match value.content {
                Content::Map(ref parameters) if key == PARAMETERS => {
                    let node = self.node(name);
                    for (key, start, value) in parameters {
                        self.gather_parameters(value, *start, node, key.to_string(), false);
                    }
                }
                Content::Map(_) => self.gather_nodes(value, &inner),
                // ROS 2 refuses a value outside a node, but a launch file may take it out first.
                _ => {
                    let node = self.node("");
                    self.gather_parameters(value, *start, node, format!("/{inner}"), false);
                }
            }
        }
    }

    fn node(&mut self, spelling: &str) -> usize {
        let index = *self.node_by_spelling.entry(spelling.into()).or_insert(self.nodes.len());
        if index == self.nodes.len() {
            self.nodes.push(if spelling.is_empty() {
                "*outside".into()
            } else {
                format!("/{}", spelling.trim_start_matches('/'))
            });
        }
        index
    }

    fn gather_parameters(&mut self, value: &Node, start: usize, node: usize, name: String, is_nested: bool) {
        match &value.content {
            Content::Map(entries) if name.len() <= MAX_ADDRESS => {
                for (key, start, value) in entries {
                    self.gather_parameters(value, *start, node, format!("{name}.{key}"), true);
                }
            }
            content => {
                self.by_parameter.entry(name).or_default().push(Setting {
                    node,
                    is_nested,
                    entry: start,
                    type_order: type_order(content),
                    start,
                });
            }
        }
    }
}

fn type_order(content: &Content) -> u8 {
    match content {
        Content::Value(Value::Switch(_)) => 0,
        Content::Value(Value::Integer(_)) => 1,
        Content::Value(Value::Real(_)) => 2,
        Content::List(items) => {
            items.first().map_or(u8::MAX, |first| type_order(&first.content).saturating_add(4))
        }
        _ => 3,
    }
}

/// Whether a wildcard covers every node that a name does. `*` stands for one part of it, and `**` for any number.
fn matches(wildcard: &str, name: &str) -> bool {
    let parts: Vec<&str> = name.split('/').collect();
    // Whether the wildcard so far can end just before each part.
    let mut reached: Vec<bool> = (0..=parts.len()).map(|index| index == 0).collect();
    for wanted in wildcard.split('/') {
        if wanted == "**" {
            (1..reached.len()).for_each(|index| reached[index] |= reached[index - 1]);
        } else {
            for (index, &part) in parts.iter().enumerate().rev() {
                reached[index + 1] = reached[index] && (wanted == part || (wanted == "*" && part != "**"));
            }
            reached[0] = false;
        }
    }
    reached[parts.len()]
}
