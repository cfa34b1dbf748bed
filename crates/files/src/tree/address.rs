//! The nodes of a tree with their facts, and how an address finds one of them again.

use std::ops::Range;

use foldhash::HashMap;

use super::facts::{Facts, Id, Texts};
use super::search::Search;
use crate::Place;

/// How many of a node's ancestors, besides its tree, an address may be built on.
const MAX_ANCESTORS: usize = 12;

/// The nodes of a file.
#[derive(Debug, Default)]
pub(crate) struct Nodes {
    pub(super) texts: Texts,
    pub(super) nodes: Vec<Facts>,
    /// What the nodes' ranges point into.
    ids: Vec<Id>,
    /// Nodes that could be mistaken for each other, in the order of the file, by the name of their group.
    groups: HashMap<Id, Vec<u32>>,
    /// The group of each place, and the position of its node there.
    owners: Vec<Member>,
}

/// A group's name, and a position in it.
pub(super) type Member = (Id, u32);

impl Nodes {
    /// Keeps some facts, for a node to point to.
    pub(super) fn store(&mut self, ids: impl IntoIterator<Item = Id>) -> Range<u32> {
        let start = self.ids.len() as u32;
        self.ids.extend(ids);
        start..self.ids.len() as u32
    }

    /// Puts the node that is added next into a group.
    pub(super) fn join(&mut self, group: &str) -> Member {
        let group = self.texts.id(&[group]);
        let members = self.groups.entry(group).or_default();
        members.push(self.nodes.len() as u32);
        (group, members.len() as u32 - 1)
    }

    pub(super) fn has_group(&self, group: &str) -> bool {
        self.texts.find(group).is_some_and(|group| self.groups.contains_key(&group))
    }

    pub(super) fn own_next_place(&mut self, member: Member) {
        self.owners.push(member);
    }

    /// Turns each `Node@port` into `Node[fact]@port`.
    pub(super) fn complete_addresses(&self, places: &mut [Place]) {
        let mut search = Search::new(self);
        let mut chosen: HashMap<Id, Vec<Range<u32>>> = HashMap::default();
        for (place, &(group, position)) in places.iter_mut().zip(&self.owners) {
            let facts = &chosen.entry(group).or_insert_with(|| search.describe(&self.groups[&group]))
                [position as usize];
            let facts = search.text(facts);
            place.at.insert_str(place.at.bytes().position(|byte| byte == b'@').unwrap_or_default(), facts);
        }
    }

    pub(super) fn stored(&self, range: &Range<u32>) -> &[Id] {
        &self.ids[range.start as usize..range.end as usize]
    }

    /// Adds what is true of a node, the most telling first, but not its name or which attributes it has.
    pub(super) fn surroundings(&self, node: &Facts, out: &mut Vec<Id>) {
        out.extend(self.stored(&node.own));
        let ancestors = std::iter::successors(node.parent, |&ancestor| self.nodes[ancestor as usize].parent);
        for ancestor in node.tree.into_iter().chain(ancestors.take(MAX_ANCESTORS)) {
            out.extend(self.stored(&self.nodes[ancestor as usize].inherited));
        }
    }

    fn is_true(&self, fact: &str, node: u32) -> bool {
        let (node, mut facts) = (&self.nodes[node as usize], Vec::new());
        let has =
            |name| self.texts.find(name).is_some_and(|name| self.stored(&node.attributes).contains(&name));
        self.surroundings(node, &mut facts);
        facts.extend(node.name);
        match (fact.strip_prefix("with "), fact.strip_prefix("no ")) {
            (_, Some("name")) => node.name.is_none(),
            (Some(attribute), _) => has(attribute),
            (_, Some(attribute)) => !has(attribute),
            _ => self.texts.find(fact).is_some_and(|fact| facts.contains(&fact)),
        }
    }

    /// The places of which all that the address says is true.
    pub fn matching<'a>(&self, at: &str, places: &'a [Place]) -> Vec<&'a Place> {
        let (label, stated, port) = split(at);
        let is_alike = |own: &str| {
            own.starts_with(label) && matches!(split(own), (first, _, last) if (first, last) == (label, port))
        };
        let candidates: Vec<_> =
            places.iter().zip(&self.owners).filter(|(place, _)| is_alike(&place.at)).collect();
        let Some((_, (group, _))) = candidates.first() else { return Vec::new() };
        let mut nodes = self.groups[group].clone();
        for fact in stated {
            if let Some((position, total)) = position(fact) {
                let index = position.checked_sub(1).filter(|_| total == nodes.len());
                nodes = index.and_then(|index| nodes.get(index)).copied().into_iter().collect();
            } else {
                nodes.retain(|&node| self.is_true(fact, node));
            }
        }
        let is_left = |&(group, position): &Member| {
            nodes.binary_search(&self.groups[&group][position as usize]).is_ok()
        };
        candidates.into_iter().filter(|(_, member)| is_left(member)).map(|(place, _)| place).collect()
    }
}

fn position(fact: &str) -> Option<(usize, usize)> {
    let (position, total) = fact.split_once(" of ")?;
    Some((position.parse().ok()?, total.parse().ok()?))
}

/// The node, its facts and the rest of an address.
fn split(at: &str) -> (&str, Vec<&str>, &str) {
    let (label, mut rest) = at.split_at(at.find(['[', '@']).unwrap_or(at.len()));
    let mut facts = Vec::new();
    while let Some((fact, after)) = rest.strip_prefix('[').and_then(|inside| inside.split_once(']')) {
        facts.push(fact);
        rest = after;
    }
    (label, facts, rest)
}

/// `Node@port`, for `Node[fact]@port`.
pub(crate) fn without_facts(at: &str) -> String {
    let (label, _, rest) = split(at);
    format!("{label}{rest}")
}
