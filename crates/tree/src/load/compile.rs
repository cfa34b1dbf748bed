//! Turns the elements of the main tree into nodes.

use super::catalogue::{BUILTINS, Builtin, Form, Missing, PortRule, version_3_refusal};
use super::library::{Definition, Library};
use super::scopes::{Scope, Scopes, by_spelling, pointer};
use super::{HostKind, LoadError, Loader, shortcuts, suggestion};
use crate::program::{ExprId, Guards, Item, Kind, Node, Port, Rows};
use crate::script::{self, Tables};
use crate::xml::{Attribute, Element};
use crate::{NodeId, NodeInfo, Slot, Status, Tree, Value};

/// The most nodes, with every subtree in place.
const MAX_NODES: usize = 100_000;
/// The most bytes of tags and attributes, with every subtree in place.
const MAX_SOURCE: usize = 8 << 20;
/// The deepest nesting of nodes, through subtrees. It bounds the stack of a tick.
const MAX_DEPTH: usize = 256;
/// Tags that name their node by an `ID` attribute.
const CATEGORIES: [&str; 5] = ["Action", "Condition", "Control", "Decorator", "SubTree"];
const GUARDS: [&str; 8] =
    ["_failureIf", "_successIf", "_skipIf", "_while", "_onSuccess", "_onFailure", "_post", "_onHalted"];

pub(super) struct Compiler<'a> {
    pub(super) loader: &'a Loader,
    pub(super) library: &'a Library<'a>,
    pub(super) scopes: Scopes,
    /// The IDs of the trees from the main one to that of the current node.
    pub(super) within: Vec<&'a str>,
    source_bytes: usize,
}

pub(super) fn compile(loader: &Loader, library: &Library) -> Result<Tree, LoadError> {
    let (id, main) = library.main_tree(loader.main_tree.as_deref())?;
    let tree = Tree {
        host_ids: loader.kinds.iter().map(|(id, _)| id.as_str().into()).collect(),
        enums: loader.enums.iter().map(|(name, value)| (name.as_str().into(), *value)).collect(),
        ..Tree::default()
    };
    let scopes = Scopes { tree, stack: vec![Scope::default()], numbers: Vec::new() };
    let mut compiler = Compiler { loader, library, scopes, within: vec![id], source_bytes: 0 };
    for key in &loader.keys {
        compiler.scopes.entry(key);
    }
    compiler.body(main, 0)?;
    let Scopes { mut tree, stack, .. } = compiler.scopes;
    tree.root_keys = stack.into_iter().flat_map(|root| root.own).collect();
    shortcuts::add(&mut tree);
    Ok(tree)
}

/// The attributes of an element that are ports.
pub(super) fn port_attributes(element: &Element) -> impl Iterator<Item = &Attribute> {
    let is_port = |name: &str| !matches!(name, "name" | "ID") && !name.starts_with('_');
    element.attributes.iter().filter(move |attribute| is_port(&attribute.name))
}

impl<'a> Compiler<'a> {
    /// Compiles the one node at the top of a definition.
    fn body(&mut self, definition: &'a Definition, depth: usize) -> Result<Rows, LoadError> {
        let Element { children, line, .. } = &definition.element;
        if children.len() != 1 {
            let message = format!("<BehaviorTree> must hold exactly one node, not {}", children.len());
            return Err(definition.place(*line).error(message));
        }
        self.siblings(children, definition, depth)
    }

    fn siblings(
        &mut self,
        elements: &'a [Element],
        within: &'a Definition,
        depth: usize,
    ) -> Result<Rows, LoadError> {
        let tree = &mut self.scopes.tree;
        let rows = Rows { first: tree.nodes.len() as u32, count: elements.len() as u32 };
        let (children, ports) = Default::default();
        tree.nodes.resize(
            rows.range().end,
            Node { kind: Kind::SubTree, children, ports, guards: None, shortcut: None },
        );
        tree.infos.resize(rows.range().end, NodeInfo::default());
        for (id, element) in rows.nodes().zip(elements) {
            let place = within.place(element.line);
            self.check_limits(element, depth).map_err(|message| place.error(message))?;
            let subtree = self.node(id, element, within).map_err(|message| place.error(message))?;
            self.scopes.tree.nodes[id.index()].children = match subtree {
                Some((tree_id, definition, scope)) => {
                    self.within.push(tree_id);
                    self.scopes.stack.push(scope);
                    let body = self.body(definition, depth + 1)?;
                    self.scopes.stack.pop();
                    self.within.pop();
                    body
                }
                None => self.siblings(&element.children, within, depth + 1)?,
            };
        }
        Ok(rows)
    }

    pub(super) fn spend(&mut self, element: &Element) {
        let attributes =
            element.attributes.iter().map(|attribute| attribute.name.len() + attribute.value.len());
        self.source_bytes += element.name.len() + attributes.sum::<usize>();
    }

    fn check_limits(&mut self, element: &Element, depth: usize) -> Result<(), String> {
        self.spend(element);
        if depth >= MAX_DEPTH {
            Err(format!("nodes are nested more than {MAX_DEPTH} deep"))
        } else if self.scopes.tree.nodes.len() > MAX_NODES || self.source_bytes > MAX_SOURCE {
            Err(format!(
                "with its subtrees in place, the tree exceeds {MAX_NODES} nodes or {} MB",
                MAX_SOURCE >> 20
            ))
        } else {
            Ok(())
        }
    }

    /// Fills in all of a node but its children. For a subtree, returns what to put in place.
    #[inline(never)]
    fn node(
        &mut self,
        id: NodeId,
        element: &'a Element,
        within: &Definition,
    ) -> Result<Option<(&'a str, &'a Definition, Scope)>, String> {
        let tag = element.name.as_str();
        let kind_id = match element.value("ID") {
            _ if !CATEGORIES.contains(&tag) => tag,
            given => given.ok_or_else(|| format!("<{tag}> needs an `ID`"))?,
        };
        let first_port = self.scopes.tree.ports.len() as u32;
        let mut subtree = None;
        let kind = if tag == "SubTree"
            && let Some(definition) = self.library.trees.get(kind_id)
        {
            subtree = Some((kind_id, definition, self.subtree_scope(kind_id, element, within)?));
            Kind::SubTree
        } else {
            self.kind(kind_id, element, within)?
        };
        let guards = self.guards(element)?;
        let numbers = std::mem::take(&mut self.scopes.numbers);
        let tree = &mut self.scopes.tree;
        let ports = Rows { first: first_port, count: tree.ports.len() as u32 - first_port };
        tree.nodes[id.index()] = Node { kind, ports, guards, ..tree.nodes[id.index()] };
        let (name, place) = (element.value("name").map(Into::into), within.place(element.line));
        tree.infos[id.index()] = NodeInfo { id: kind_id.into(), name, place, numbers };
        Ok(subtree)
    }

    fn kind(&mut self, id: &str, element: &Element, within: &Definition) -> Result<Kind, String> {
        if let Some((_, kind)) = self.loader.kinds.iter().find(|(known, _)| known == id) {
            return self.host_node(id, *kind, element);
        }
        if let Some(builtin) = BUILTINS.iter().find(|builtin| builtin.0 == id && element.name != "SubTree") {
            return self.builtin(builtin, element, within);
        }
        if let Some(refusal) = version_3_refusal(id) {
            return Err(refusal);
        }
        let declared = self.loader.kinds.iter().map(|(id, _)| id.as_str());
        let hint = || suggestion(id, BUILTINS.iter().map(|builtin| builtin.0).chain(declared));
        match element.children.len() {
            0 if self.loader.stand_ins => self.host_node(id, Kind::HostAction, element),
            1 if self.loader.stand_ins && element.name != "Control" => {
                self.host_node(id, Kind::HostGate, element)
            }
            _ if element.name == "SubTree" => {
                let hint = suggestion(id, self.library.trees.keys().map(String::as_str));
                Err(format!("there is no tree with the ID `{id}`{hint}; define it or include its file"))
            }
            0 => Err(format!("unknown leaf `{id}`{}; supply it as an action or a condition", hint())),
            1 if element.name != "Control" => {
                Err(format!("unknown decorator `{id}`{}; supply it as a gate", hint()))
            }
            _ => Err(format!("unknown control node `{id}`{}; only the built-in ones can be run", hint())),
        }
    }

    fn host_node(&mut self, id: &str, kind: HostKind, element: &Element) -> Result<Kind, String> {
        let ids = &mut self.scopes.tree.host_ids;
        let row = ids.iter().position(|known| &**known == id).unwrap_or(ids.len());
        if row == ids.len() {
            ids.push(id.into());
        }
        let kind = kind(row as u32);
        let children = usize::from(matches!(kind, Kind::HostGate(_)));
        check_children(id, children..=children, element)?;
        for Attribute { name, value, .. } in port_attributes(element) {
            let typed = match value.as_str() {
                "true" | "True" | "TRUE" => Value::Boolean(true),
                "false" | "False" | "FALSE" => Value::Boolean(false),
                _ => by_spelling(value),
            };
            self.add_port(name, value, Some(typed));
        }
        Ok(kind)
    }

    /// Binds a port to the entry that it names, or else to `literal`. `None` if there is neither.
    fn add_port(&mut self, name: &str, written: &str, literal: Option<Value>) -> Option<Slot> {
        let (slot, literal) = match pointer(name, written) {
            Some(key) => (self.scopes.declared_entry(key), None),
            None => (self.scopes.literal(literal?), Some(written.into())),
        };
        self.scopes.tree.ports.push(Port { name: name.into(), literal, slot });
        Some(slot)
    }

    fn builtin(&mut self, builtin: &Builtin, element: &Element, within: &Definition) -> Result<Kind, String> {
        let (id, mut kind, ref children, rules) = *builtin;
        check_children(id, children.clone(), element)?;
        let names = || rules.iter().map(|rule| rule.0);
        if let Some(Attribute { name, .. }) =
            port_attributes(element).find(|port| names().all(|n| n != port.name))
        {
            let unknown = || format!("`{id}` has no port `{name}`{}", suggestion(name, names()));
            return Err(version_3_refusal(name).unwrap_or_else(unknown));
        }
        if kind == Kind::RoundRobin && within.unversioned && element.value("wrap_around").is_none() {
            return Err(
                "without BTCPP_format=\"4\" this may be the `RoundRobin` of version 3, which wraps around; \
                        give it a `wrap_around`"
                    .into(),
            );
        }
        for &rule in rules {
            self.builtin_port(id, &mut kind, rule, element.value(rule.0))?;
        }
        Ok(kind)
    }

    fn builtin_port(
        &mut self,
        id: &str,
        kind: &mut Kind,
        rule: PortRule,
        given: Option<&str>,
    ) -> Result<(), String> {
        let (name, form, missing) = rule;
        let written = match (given, missing) {
            (Some(written), _) | (None, Missing::Use(written)) => written,
            (None, Missing::Refuse) => return Err(format!("`{id}` needs the port `{name}`")),
            (None, Missing::Unset) => {
                self.add_port(name, "", Some(Value::Empty));
                return Ok(());
            }
        };
        let key = pointer(name, written);
        let text = Value::from(written);
        let (literal, wanted) = match form {
            Form::Code | Form::Key if key.is_some() => {
                return Err(format!(
                    "`{name}` of `{id}` cannot come from the blackboard; write it without braces"
                ));
            }
            Form::Code => {
                if let Kind::Script(code) | Kind::ScriptCondition(code) | Kind::Precondition(code) = kind {
                    *code = self.script(name, written)?;
                }
                return Ok(());
            }
            Form::Key | Form::Watched => {
                if let Kind::UnsetBlackboard(own) = kind {
                    *own = self.scopes.is_own(written);
                }
                let slot = key
                    .map(|key| self.scopes.declared_entry(key))
                    .unwrap_or_else(|| self.scopes.entry(written));
                self.scopes.tree.ports.push(Port { name: name.into(), literal: None, slot });
                return Ok(());
            }
            Form::Of(item) => (item.convert(&text), describe(item)),
            Form::Milliseconds => {
                (text.to_integer().filter(|time| *time >= 0).map(Value::Integer), "0 or more")
            }
            Form::Status => (Status::named(written).map(|_| text), "SUCCESS, FAILURE, RUNNING or SKIPPED"),
        };
        let refuse = |wanted| format!("`{name}` of `{id}` must be {wanted}, not \"{written:.40}\"");
        let numbers_before = self.scopes.numbers.len();
        self.add_port(name, written, literal).ok_or_else(|| refuse(wanted))?;
        if given.is_none() {
            self.scopes.numbers.truncate(numbers_before);
        }
        if let (Kind::Loop(item, rows), "queue", None) = (kind, name, key) {
            let first = self.scopes.tree.initial.len() as u32;
            for part in written.split_terminator(';') {
                self.scopes.literal(item.convert(&part.into()).ok_or_else(|| refuse("items of its type"))?);
            }
            *rows = Some(Rows { first, count: self.scopes.tree.initial.len() as u32 - first });
        }
        Ok(())
    }

    fn script(&mut self, attribute: &str, code: &str) -> Result<ExprId, String> {
        script::parse(code, &mut self.scopes)
            .map_err(|cause| format!("in {attribute}=\"{code:.60}\": {cause}"))
    }

    fn guards(&mut self, element: &Element) -> Result<Option<u32>, String> {
        let mut scripts = [None; GUARDS.len()];
        for (script, name) in scripts.iter_mut().zip(GUARDS) {
            *script = element.value(name).map(|code| self.script(name, code)).transpose()?;
        }
        let [failure_if, success_if, skip_if, run_while, on_success, on_failure, post, on_halted] = scripts;
        let guards =
            Guards { failure_if, success_if, skip_if, run_while, on_success, on_failure, post, on_halted };
        let table = &mut self.scopes.tree.guards;
        Ok((guards != Guards::default()).then(|| {
            table.push(guards);
            table.len() as u32 - 1
        }))
    }
}

fn describe(item: Item) -> &'static str {
    match item {
        Item::Boolean => "true or false",
        Item::Integer => "a whole number",
        Item::Real => "a number",
        Item::Text => "a string",
    }
}

pub(super) fn check_children(
    id: &str,
    allowed: std::ops::RangeInclusive<usize>,
    element: &Element,
) -> Result<(), String> {
    let wanted = match (*allowed.start(), *allowed.end()) {
        _ if allowed.contains(&element.children.len()) => return Ok(()),
        (least, usize::MAX) => format!("at least {least}"),
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} or {most}"),
    };
    Err(format!("the number of children of `{id}` must be {wanted}, not {}", element.children.len()))
}
