//! BehaviorTree.CPP trees and Groot2 projects. A value is addressed as `Node[fact]@port`.

mod address;
mod facts;
mod outline;
mod ports;
mod script;
mod search;

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use retrim_tree::xml::{Flat, RawAttribute, Tag};

pub(crate) use address::{Nodes, without_facts};
pub(crate) use facts::shorten;
pub use outline::{Outline, OutlineNode};

use crate::findings::{Findings, Include, append_index, ranks};
use crate::{Error, Typing};
use address::Member;
use facts::{Facts, Id, MAX_ATTRIBUTES};
use ports::{PRECONDITIONS, Role};

/// Room in an address for the facts that are added last.
const ROOM: usize = 40;

/// What an attribute says about its node.
struct Said<'a> {
    /// Preconditions tell the most, and then the order is the alphabet's.
    order: (bool, &'a str),
    name: Id,
    own: Option<Id>,
    inherited: Option<Id>,
}

struct Scanner<'a> {
    flat: &'a Flat<'a>,
    /// The declared type of each port, by node and port.
    types: HashMap<(&'a str, &'a str), ports::Type>,
    version_4: bool,
    found: &'a mut Findings,
    /// Buffers, kept from node to node.
    said: Vec<Said<'a>>,
    outline: String,
}

/// Other programs call their top element `root` too.
pub(crate) fn is_tree(root: Tag) -> bool {
    let is_part = |child: Tag| matches!(child.name, "BehaviorTree" | "TreeNodesModel" | "include");
    root.name == "root" && (root.children().next().is_none() || root.children().any(is_part))
}

pub(crate) fn scan(flat: &Flat, found: &mut Findings) -> Result<(), Error> {
    let root = flat.root();
    let models =
        root.children().filter(|child| child.name == "TreeNodesModel").flat_map(|models| models.children());
    let declared = models.clone().flat_map(|model| model.children().map(move |port| (model, port)));
    let types = (declared.clone())
        .filter_map(|(model, port)| {
            let key = (model.attribute("ID")?.raw, port.attribute("name")?.raw);
            Some((key, ports::Type::declared(&port.value("type")?)?))
        })
        .collect();
    let version_4 = root.value("BTCPP_format").is_some_and(|format| format.trim() != "3");
    let mut scanner = Scanner { flat, types, version_4, found, said: Vec::new(), outline: String::new() };
    for child in root.children() {
        match child.name {
            "include" => scanner.include(child),
            "BehaviorTree" => {
                let nodes = &mut scanner.found.nodes;
                let inherited = child.value("ID").map(|id| nodes.texts.id(&["in ", &shorten(&id)]));
                let (tree, inherited) = (nodes.nodes.len() as u32, nodes.store(inherited));
                nodes.nodes.push(Facts { inherited, ..Facts::default() });
                child.children().try_for_each(|node| scanner.node(node, None, tree))?;
            }
            "TreeNodesModel" if version_4 => child.children().try_for_each(|model| scanner.model(model))?,
            _ => {}
        }
    }
    declared.into_iter().try_for_each(|(model, port)| scanner.default_port(model, port))?;
    found.nodes.complete_addresses(&mut found.places);
    Ok(())
}

impl<'a> Scanner<'a> {
    fn include(&mut self, include: Tag) {
        let line = self.found.line(self.flat.offset(include.name));
        match (include.attribute("path").map(|path| self.flat.decoded(path)), include.value("ros_pkg")) {
            (Some(path), Some(package)) => {
                let (path, cure) =
                    (path.value, "name that file itself to tune it, and load the tuned copy in its place");
                self.found
                    .warn(line, format!("`{path}` is included by ros_pkg `{package}`, not followed; {cure}"));
            }
            (Some(path), None) => {
                self.found.includes.push(Include { path: path.value, span: path.span, line })
            }
            (None, _) => self.found.warn(line, "this include has no `path`"),
        }
    }

    fn node(&mut self, element: Tag<'a>, parent: Option<u32>, tree: u32) -> Result<(), Error> {
        let kind = facts::kind(element);
        let label = facts::label(&kind);
        let member = self.found.nodes.join(&label);
        let child = element.children().next();
        self.said.clear();
        for attribute in element.attributes {
            let text = self.attribute(element, attribute, (&kind, &label), member)?;
            let name = attribute.name;
            if name != "ID" && name != "name" && (!name.starts_with('_') || text == Text::Outline) {
                self.say(attribute, text, child.is_some());
            }
        }
        self.said.sort_by_key(|said| said.order);
        self.said.truncate(MAX_ATTRIBUTES);

        let nodes = &mut self.found.nodes;
        let name = facts::name(element, &kind);
        let name = name.as_deref().map(shorten);
        let over = child.map(|child| {
            let kind = facts::kind(child);
            let name = facts::name(child, &kind);
            nodes.texts.id(&["over ", &name.as_deref().map_or_else(|| facts::label(&kind), shorten)])
        });
        let mut inside =
            |outer: Option<&Cow<str>>| child.and(outer).map(|outer| nodes.texts.id(&["in ", outer]));
        let (in_name, in_kind) = (inside(name.as_ref()), inside(Some(&label)));
        let conditions = self.said.iter().filter_map(|said| said.inherited);
        let facts = Facts {
            name: name.map(|name| nodes.texts.id(&["name=", &name])),
            own: nodes.store(self.said.iter().filter_map(|said| said.own).chain(over)),
            inherited: nodes.store(in_name.into_iter().chain(conditions).chain(in_kind)),
            attributes: nodes.store(self.said.iter().map(|said| said.name)),
            parent,
            tree: Some(tree),
        };
        let node = nodes.nodes.len() as u32;
        nodes.nodes.push(facts);
        element.children().try_for_each(|child| self.node(child, Some(node), tree))
    }

    /// Offers an attribute's values, and tells what is left of it to know the node by.
    fn attribute(
        &mut self,
        element: Tag,
        attribute: &RawAttribute,
        (kind, label): (&str, &str),
        member: Member,
    ) -> Result<Text, Error> {
        let decoded = attribute.raw.contains('&').then(|| self.flat.decoded(attribute));
        let (name, start) = (attribute.name, self.flat.offset(attribute.raw));
        let value = decoded.as_ref().map_or(attribute.raw, |decoded| &decoded.value);
        let locate = |span: Range<usize>| match &decoded {
            Some(decoded) => decoded.source_span(span),
            None => start + span.start..start + span.end,
        };
        let reason = match ports::role(element, kind, name, value, self.version_4) {
            Role::Port => {
                let declared =
                    if self.types.is_empty() { None } else { self.types.get(&(kind, name)).copied() };
                if self.port([label, name], value, locate, declared, member)? {
                    return Ok(Text::Numbers);
                }
                self.found.note_text(value, start);
                None
            }
            Role::Script => {
                let tokens = script::signed_tokens(value);
                let numbers = script::numbers(&tokens);
                let ranks = ranks(numbers.iter().map(|(name, ..)| name));
                for (index, (variable, value, span)) in numbers.into_iter().enumerate() {
                    let mut at = address(&[label, "@", name, ":", &shorten(variable)]);
                    ranks.get(index).into_iter().for_each(|rank| rank.append_to(&mut at));
                    // Nodes that have no such number need not be told apart from this one.
                    let member = self.found.nodes.join(&at);
                    self.found.nodes.own_next_place(member);
                    self.found.offer(at, value, locate(span), Typing::Open)?;
                }
                script::outline(&tokens, &mut self.outline);
                return Ok(Text::Outline);
            }
            Role::Withheld(reason) => Some(reason),
            Role::Remapping => {
                let reason = "without BTCPP_format=\"4\", a SubTree's attribute names a blackboard key";
                self.found.warn(self.found.line(start), format!("`{label}@{name}` is not offered: {reason}"));
                Some(reason)
            }
            Role::Other if name == "name" => return Ok(Text::Whole),
            Role::Other => None,
        };
        if let Some(reason) = reason {
            self.found.withhold(format!("{label}@{name}"), start, reason)?;
        }
        Ok(if ports::literals(value, None).next().is_some() { Text::Numbers } else { Text::Whole })
    }

    fn say(&mut self, attribute: &RawAttribute<'a>, text: Text, has_children: bool) {
        let (texts, key) = (&mut self.found.nodes.texts, shorten(attribute.name));
        let is_precondition = text == Text::Outline && PRECONDITIONS.contains(&attribute.name);
        let text = match text {
            Text::Whole => Some(attribute.value()),
            Text::Outline => Some(self.outline.as_str().into()),
            Text::Numbers => None,
        };
        let text = text.as_deref().map(shorten);
        let passed_down = text.as_ref().filter(|_| is_precondition && has_children);
        self.said.push(Said {
            order: (!is_precondition, attribute.name),
            name: texts.id(&[&key]),
            inherited: passed_down.map(|text| texts.id(&["in ", &key, "=", text])),
            own: text.map(|text| texts.id(&[&key, "=", &text])),
        });
    }

    /// Only a subtree's defaults take effect; those of other nodes come from their C++.
    fn model(&mut self, model: Tag) -> Result<(), Error> {
        if model.name != "SubTree" {
            return Ok(());
        }
        let label = format!("TreeNodesModel/{}", facts::label(&facts::kind(model)));
        let member = self.found.nodes.join(&label);
        self.found.nodes.nodes.push(Facts::default());
        for port in model.children() {
            if let (Some(name), Some(default)) = (port.value("name"), port.attribute("default"))
                && !name.starts_with('_')
            {
                let (default, declared) = (
                    self.flat.decoded(default),
                    port.value("type").and_then(|cpp| ports::Type::declared(&cpp)),
                );
                self.port(
                    [&label, &name],
                    &default.value,
                    |span| default.source_span(span),
                    declared,
                    member,
                )?;
            }
        }
        Ok(())
    }

    /// A port that is left at its default has no bytes to change, so its address gets the cure.
    fn default_port(&mut self, model: Tag, port: Tag) -> Result<(), Error> {
        let (Some(name), Some(default)) = (port.value("name"), port.value("default")) else { return Ok(()) };
        let kind = facts::kind(model);
        let label = facts::label(&kind);
        if model.name == "SubTree"
            || !self.found.nodes.has_group(&label)
            || ports::literals(&default, None).next().is_none()
        {
            return Ok(());
        }
        let cure = format!(
            "where the tree leaves it at its default, add {name}=\"{default}\" to the {label} node first"
        );
        self.found.withhold(format!("{label}@{name}"), self.flat.offset(port.name), cure)
    }

    /// Offers the values in a port's text. Returns whether there were any.
    fn port(
        &mut self,
        [label, name]: [&str; 2],
        text: &str,
        locate: impl Fn(Range<usize>) -> Range<usize>,
        declared: Option<ports::Type>,
        member: Member,
    ) -> Result<bool, Error> {
        let before = self.found.places.len();
        let typing = if declared == Some(ports::Type::Integer) { Typing::WHOLE } else { Typing::Open };
        for ports::Literal { item, value, span } in ports::literals(text, declared) {
            let mut at = address(&[label, "@", name]);
            item.into_iter().for_each(|item| append_index(&mut at, item));
            self.found.nodes.own_next_place(member);
            self.found.offer(at, value, locate(span), typing)?;
        }
        Ok(self.found.places.len() > before)
    }
}

/// What an attribute's text adds to the facts of its node.
#[derive(Clone, Copy, PartialEq)]
enum Text {
    Whole,
    /// A script without its numbers, which is in [`Scanner::outline`].
    Outline,
    /// Nothing, since tuning changes it.
    Numbers,
}

fn address(parts: &[&str]) -> String {
    let mut at = String::with_capacity(ROOM + parts.iter().map(|part| part.len()).sum::<usize>());
    parts.iter().for_each(|part| at += part);
    at
}
