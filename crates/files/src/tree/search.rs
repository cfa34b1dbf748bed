//! Chooses the fewest facts that single each node out.

use std::fmt::Write;
use std::ops::Range;

use super::address::Nodes;
use super::facts::{Id, MAX_ATTRIBUTES};

/// The most facts in an address, besides the node's name and its position.
const MAX_FACTS: usize = 3;
/// The kinds of fact that are no text of the file: see [`Search::derived`].
const WITH: usize = 1;
const WITHOUT: usize = 2;
const NAMELESS: usize = 3;

/// What one round of the search knows of a fact. All is 0 between rounds.
#[derive(Clone, Copy, Default)]
struct Tally {
    holders: u32,
    /// The last rival that was counted, from 1, since two ancestors may give one node the same fact.
    last: u32,
    /// From 1, which of the round's narrower sets the fact makes.
    set: u32,
}

/// The search for the facts that tell a group's nodes apart. Here a node is its position in its group.
pub(super) struct Search<'a> {
    nodes: &'a Nodes,
    tallies: Vec<Tally>,
    group: &'a [u32],
    /// The bracketed facts so far.
    said: String,
    /// Every finished description, and each node's part of that.
    written: String,
    described: Vec<Range<u32>>,
    /// The facts of a round's rivals, and where those of each end.
    facts: Vec<Id>,
    ends: Vec<usize>,
}

impl<'a> Search<'a> {
    pub fn new(nodes: &'a Nodes) -> Self {
        Self {
            nodes,
            tallies: vec![Tally::default(); 3 * nodes.texts.len() + 1],
            group: &[],
            said: String::new(),
            written: String::new(),
            described: Vec::new(),
            facts: Vec::new(),
            ends: Vec::new(),
        }
    }

    /// The text of a description.
    pub fn text(&self, description: &Range<u32>) -> &str {
        &self.written[description.start as usize..description.end as usize]
    }

    /// Past the numbers of the texts come the facts `with` each, then `no` each, then `no name`.
    fn derived(&self, kind: usize, text: Id) -> Id {
        (kind * self.nodes.texts.len()) as Id + text
    }

    /// The bracketed facts of each node of a group.
    pub fn describe(&mut self, group: &'a [u32]) -> Vec<Range<u32>> {
        (self.group, self.described) = (group, vec![0..0; group.len()]);
        let all: Vec<u32> = (0..group.len() as u32).collect();
        let nodes = self.nodes;
        let name = |&node: &u32| nodes.nodes[group[node as usize] as usize].name;
        let mut by_name = all.clone();
        by_name.sort_by_key(name);
        for namesakes in by_name.chunk_by(|a, b| name(a) == name(b)) {
            match name(&namesakes[0]) {
                Some(name) => self.saying(name, |search| search.narrow(namesakes, namesakes, MAX_FACTS)),
                None => self.narrow(namesakes, &all, MAX_FACTS),
            }
        }
        std::mem::take(&mut self.described)
    }

    fn saying(&mut self, fact: Id, then: impl FnOnce(&mut Self)) {
        let before = self.said.len();
        let (texts, count) = (&self.nodes.texts, self.nodes.texts.len() as Id);
        let (opening, text) = match (fact / count) as usize {
            WITH => ("[with ", texts.text(fact % count)),
            WITHOUT => ("[no ", texts.text(fact % count)),
            NAMELESS => ("[no ", "name"),
            _ => ("[", texts.text(fact)),
        };
        self.said.extend([opening, text, "]"]);
        then(self);
        self.said.truncate(before);
    }

    /// With the total in it, an address stops matching when a twin is added or removed.
    fn finish(&mut self, node: u32, position: usize, total: usize) {
        let start = self.written.len() as u32;
        self.written += &self.said;
        if total > 1 {
            _ = write!(self.written, "[{} of {total}]", position + 1);
        }
        self.described[node as usize] = start..self.written.len() as u32;
    }

    /// Describes the `wanted` ones among the `rivals`, of which all that has been said is true.
    fn narrow(&mut self, wanted: &[u32], rivals: &[u32], left: usize) {
        let is_open = left > 0 && rivals.len() > 1;
        self.count_facts(if is_open { rivals } else { &[] });
        // Each fact that tells something, with the wanted nodes that take it and the rivals that hold it.
        let mut sets: Vec<(Id, Vec<u32>, Vec<u32>)> = Vec::new();
        let mut position = 0;
        for &node in wanted {
            position += if rivals[position] == node {
                0
            } else {
                rivals[position..].partition_point(|&rival| rival < node)
            };
            let own = if is_open { &self.facts[self.ends[position]..self.ends[position + 1]] } else { &[] };
            let rarest = own
                .iter()
                .map(|&fact| (fact, self.tallies[fact as usize].holders))
                .min_by_key(|&(_, holders)| holders);
            match rarest.filter(|&(_, holders)| (holders as usize) < rivals.len()) {
                Some((fact, 1)) => self.saying(fact, |search| search.finish(node, 0, 1)),
                Some((fact, holders)) => {
                    let set = &mut self.tallies[fact as usize].set;
                    if *set == 0 {
                        sets.push((fact, Vec::new(), Vec::with_capacity(holders as usize)));
                        *set = sets.len() as u32;
                    }
                    sets[*set as usize - 1].1.push(node);
                }
                None => self.finish(node, position, rivals.len()),
            }
            position = (position + 1).min(rivals.len() - 1);
        }
        for (&rival, ends) in rivals.iter().zip(self.ends.windows(2)) {
            for &fact in &self.facts[ends[0]..ends[1]] {
                if let Some(set) = self.tallies[fact as usize].set.checked_sub(1) {
                    sets[set as usize].2.push(rival);
                }
            }
        }
        self.facts.iter().for_each(|&fact| self.tallies[fact as usize] = Tally::default());
        for (fact, wanted, mut holders) in sets {
            holders.dedup();
            self.saying(fact, |search| search.narrow(&wanted, &holders, left - 1));
        }
    }

    /// Lists all that is true of each rival, the most telling first, and counts the holders of each fact.
    fn count_facts(&mut self, rivals: &[u32]) {
        let (nodes, group) = (self.nodes, self.group);
        let rivals = rivals.iter().map(|&rival| &nodes.nodes[group[rival as usize] as usize]);
        let mut attributes: Vec<[Id; 3]> = Vec::new();
        for &attribute in rivals.clone().flat_map(|node| nodes.stored(&node.attributes)) {
            if std::mem::replace(&mut self.tallies[attribute as usize].set, 1) == 0 {
                attributes.push([attribute, self.derived(WITH, attribute), self.derived(WITHOUT, attribute)]);
            }
        }
        attributes.iter().for_each(|&[attribute, ..]| self.tallies[attribute as usize].set = 0);
        attributes.sort_by_key(|&[attribute, ..]| nodes.texts.text(attribute));
        attributes.truncate(MAX_ATTRIBUTES);
        self.facts.clear();
        self.ends.clear();
        self.ends.push(0);
        for (number, node) in (1..).zip(rivals) {
            let (start, own) = (self.facts.len(), nodes.stored(&node.attributes));
            nodes.surroundings(node, &mut self.facts);
            self.facts
                .extend(attributes.iter().map(|[name, with, no]| if own.contains(name) { with } else { no }));
            self.facts.push(node.name.unwrap_or(self.derived(NAMELESS, 0)));
            self.ends.push(self.facts.len());
            for &fact in &self.facts[start..] {
                let tally = &mut self.tallies[fact as usize];
                tally.holders += u32::from(std::mem::replace(&mut tally.last, number) != number);
            }
        }
    }
}
