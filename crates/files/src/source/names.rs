//! The names that code gives its values. None holds a tunable number or depends on spacing.

use tree_sitter::Node;

use super::{MAX_DEPTH, Walker, parts};
use crate::Language;

/// Longer code is no name.
const MAX_NAME: usize = 200;

impl Walker<'_> {
    /// A variable as the code writes it, with `.` for `->`, `::` and `["key"]`, and without `self` or `this`.
    pub(super) fn variable(&self, node: Node) -> Option<String> {
        let text = Some(self.text(node)).filter(|text| text.len() <= MAX_NAME)?;
        if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return (!text.is_empty()).then(|| text.into());
        }
        let mut name: String = text.split_whitespace().collect();
        for (old, new) in [
            ("->", "."),
            ("::", "."),
            (":", "."),
            ("[\"", "."),
            ("['", "."),
            ("\"]", ""),
            ("']", ""),
            ("\\", ""),
        ] {
            name = name.replace(old, new);
        }
        let name = name.trim_start_matches(['*', '&', '.']);
        let name = ["self.", "this.", "cls."].iter().find_map(|own| name.strip_prefix(own)).unwrap_or(name);
        Some(name.to_owned()).filter(|name| !name.is_empty())
    }

    /// The name inside a declarator such as `*gains[3]` or `Pid::update(int)`.
    pub(super) fn declared_name<'t>(&self, declarator: Node<'t>) -> Option<String> {
        let inner = |node: &Node<'t>| match node.kind() {
            "reference_declarator" | "parenthesized_declarator" | "attributed_declarator" => {
                node.named_child(0)
            }
            _ => node.child_by_field_name("declarator"),
        };
        self.variable(std::iter::successors(Some(declarator), inner).take(MAX_DEPTH).last()?)
    }

    /// What a class or a function adds to addresses. A constructor adds nothing to its class.
    pub(super) fn scope_name(&self, node: Node, outer: &str) -> String {
        let name = node.child_by_field_name("name").or(node.child_by_field_name("declarator"));
        let name = name.and_then(|name| self.declared_name(name)).unwrap_or_default();
        let is_function = matches!(node.kind(), "function_definition" | "constructor_declaration");
        let (class, last) = name.rsplit_once('.').unwrap_or(("", &name));
        let owner = if class.is_empty() { outer } else { class }.rsplit('.').next();
        if is_function && (last == "__init__" || owner == Some(last)) { class.into() } else { name }
    }

    /// The text of a string that can stand in an address, such as `"max_speed"` or `"--gain"`.
    pub(super) fn label(&self, node: Node) -> Option<&str> {
        let text = self.text(node).strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
        let is_plain = |letter: char| letter.is_alphanumeric() || "_-./~ ".contains(letter);
        let is_name = text.len() <= MAX_NAME && text.chars().all(is_plain) && text.split(' ').count() <= 4;
        Some(text.trim_start_matches(['-', '~']).trim())
            .filter(|name| is_name && name.contains(char::is_alphabetic))
    }

    /// An item's key, if it has one, and its value. A key that cannot be named is empty.
    pub(super) fn entry<'t>(&self, item: Node<'t>) -> (Option<String>, Node<'t>) {
        let field = |name| item.child_by_field_name(name);
        let (key, value) = match item.kind() {
            "pair" => (field("key"), field("value")),
            "keyword_argument" | "field" => (field("name"), field("value")),
            "initializer_pair" => (field("designator"), field("value")),
            // `{"gain", 0.5}` is an entry of a map in C++, and `("gain", 0.5)` declares a parameter of ROS 2.
            "initializer_list" | "tuple"
                if item.named_child_count() == 2
                    && item.named_child(0).is_some_and(|key| self.label(key).is_some()) =>
            {
                (item.named_child(0), item.named_child(1))
            }
            _ => (None, None),
        };
        let value = value.unwrap_or(item);
        let name = |key: Node| match self.label(key) {
            Some(label) => Some(label.to_owned()),
            // `.limits.speed = 1` has a designator for each part.
            None if self.language == Language::C => {
                let designators = parts(item).into_iter().filter(|part| *part != value);
                let names: Option<Vec<_>> =
                    designators.take(MAX_DEPTH).map(|part| self.variable(part)).collect();
                Some(names?.join("."))
            }
            None => Some(self.variable(key)?.replace(['"', '\''], "")),
        };
        (key.map(|key| name(key).unwrap_or_default()), value)
    }

    /// The first variable in a formula, such as `error` in `fabs(error) * 2`.
    pub(super) fn subject(&self, node: Node, depth: usize) -> Option<String> {
        match node.kind() {
            _ if depth > MAX_DEPTH => None,
            "identifier" | "qualified_identifier" => self.variable(node),
            "attribute" | "field_expression" | "field_access" | "dot_index_expression" => self
                .variable(node)
                .filter(|name| !name.contains('('))
                .or_else(|| self.variable(*parts(node).last()?)),
            // Comparisons inside comparisons would make this search quadratic.
            _ if self.text(node).len() > 2 * MAX_DEPTH * MAX_NAME => None,
            _ => {
                let arguments = node.child_by_field_name("arguments");
                arguments
                    .into_iter()
                    .chain(parts(node).into_iter().filter(|part| Some(*part) != arguments))
                    .find_map(|part| self.subject(part, depth + 1))
            }
        }
    }
}
